//! Carries out an instruction with a vendor's own computer tool.

mod gesture;
mod hands;
mod keys;
mod news;
mod turn;
mod vendors;

use bucle_sdk::computer;
use bucle_sdk::prelude::*;
use turn::Turn;
use vendors::Vendor;

const GIVING_UP: &str = "GIVE UP";

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Settings {
    /// What to do, in plain language.
    instruction: String,
    /// The most tokens in one reply, reasoning included. The host raises it if a reply breaks off.
    #[serde(default = "default_max_reply_tokens")]
    max_reply_tokens: u32,
}

fn default_max_reply_tokens() -> u32 {
    8000
}

/// What the next message to the model is.
#[derive(Default)]
enum Due {
    #[default]
    Task,
    Answers,
    /// Its last turn had no calls, and did not end the run.
    Objection,
}

#[derive(Default)]
struct ComputerUse {
    settings: Settings,
    turn: Turn,
    due: Due,
}

impl Goal for ComputerUse {
    type Settings = Settings;
    const UPLOADS: bool = true;
    const DOWNLOADS: bool = true;
    const ORIGINS: &[&str] = &["*"];
    const NEEDS_COMPUTER_USE: bool = true;

    fn configure(&mut self, settings: Settings) -> Result<()> {
        if settings.instruction.trim().is_empty() {
            return Err(Error::new("`instruction` is empty: say what to do"));
        }
        self.settings = settings;
        Ok(())
    }

    fn step(&mut self, page: &Page) -> Result<Action> {
        self.turn.listen();
        if let Some(action) = self.turn.next_action(page)? {
            return Ok(action);
        }
        let reply = match self.send(page) {
            Ok(reply) => reply,
            Err(refusal) => return Ok(Action::give_up(format!("the model cannot be asked: {refusal}"))),
        };
        if reply.calls.is_empty() {
            self.due = Due::Objection;
            return Ok(conclusion(&reply));
        }
        self.due = Due::Answers;
        self.turn.begin(&reply.calls, &reply.text, page);
        // A look is taken in a step of its own, so it shows the page as it is after the model's thinking.
        let first = if self.turn.begins_with_input() { self.turn.next_action(page)? } else { None };
        Ok(first.unwrap_or_else(|| Action::wait(0.0).because(reply.text)))
    }
}

impl ComputerUse {
    fn send(&mut self, page: &Page) -> Result<computer::Turn> {
        let mut lines = Vec::new();
        match self.due {
            Due::Task => {
                self.turn.vendor = Vendor::of_run()?;
                computer::begin(&instructions(), self.settings.max_reply_tokens);
                lines.push(self.settings.instruction.clone());
            }
            Due::Objection => {
                let failure = run::last_attempt().and_then(|attempt| attempt.failure);
                lines.extend(failure.map(|failure| format!("Your reply was not accepted: {}", failure.message)));
            }
            Due::Answers if self.turn.vendor == Vendor::Gemini => return computer::send("", None),
            Due::Answers => return computer::send(&self.turn.news.since_last_time(page).join("\n"), None),
        }
        lines.extend(self.turn.news.since_last_time(page));
        computer::send(&lines.join("\n\n"), Some(&page.screen()))
    }
}

fn instructions() -> String {
    let mut text = include_str!("instructions.txt").to_owned();
    let secrets: Vec<_> = run::secret_names().iter().map(|name| format!("{{{{{name}}}}}")).collect();
    if !secrets.is_empty() {
        text += &format!("To enter a secret, type one of these alone, with its braces: {}\n", secrets.join(", "));
    }
    text + &format!("Today is {}.", run::today())
}

fn conclusion(reply: &computer::Turn) -> Action {
    let text = reply.text.trim();
    if reply.truncated {
        return Action::skip("the model's reply was cut off, and nothing in it was done");
    }
    if text.is_empty() {
        return Action::skip("the model's reply had no action and no answer");
    }
    match reason_for_giving_up(text) {
        Some(why) => Action::give_up(why),
        None => Action::done(text),
    }
}

/// The words count at the start of a line, where an answer that merely quotes them does not have them.
fn reason_for_giving_up(text: &str) -> Option<&str> {
    let line_starts = [0].into_iter().chain(text.match_indices('\n').map(|(at, _)| at + 1));
    let mut lines = line_starts.map(|at| text[at..].trim_start_matches(['#', '*', '_', '>', '-', '"', ' ']));
    lines.find_map(|line| {
        let (words, rest) = line.split_at_checked(GIVING_UP.len())?;
        let is_marked = rest.trim_start_matches('*').starts_with(':') && words.eq_ignore_ascii_case(GIVING_UP);
        (is_marked || words == GIVING_UP).then(|| rest.trim_start_matches([':', '*', ' ']))
    })
}

export_goal!(ComputerUse);
