//! Carries out an instruction given in plain language.

mod lists;
mod moves;
mod prompt;

use bucle_schema::Schema;
use bucle_sdk::prelude::*;
use lists::Picking;
use moves::{Aim, Move, Reply};
use serde_json::Map;
use std::collections::VecDeque;

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Settings {
    /// What to do, in plain language.
    instruction: String,
    /// A JSON Schema that the result must fit.
    #[serde(default)]
    result_schema: Option<Map<String, Value>>,
    /// The most characters of page text, and again of controls, that one prompt holds.
    #[serde(default = "default_page_budget")]
    page_budget: usize,
    /// How the model gives points: in the screenshot's pixels, or in thousandths of its sides, as Gemini does.
    #[serde(default)]
    points: Points,
}

fn default_page_budget() -> usize {
    12_000
}

#[derive(Default, Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Points {
    #[default]
    Pixels,
    Thousandths,
}

#[derive(Default)]
struct Task {
    settings: Settings,
    result_schema: Option<Schema>,
    reply_schema: Value,
    /// The rest of the last reply's actions.
    queued: VecDeque<(Move, Aim)>,
    picking: Option<Picking>,
    /// What the model saw in each step, which is all that it remembers of earlier pages.
    observations: Vec<String>,
}

impl Goal for Task {
    type Settings = Settings;
    const NEEDS_MODEL: bool = true;

    fn configure(&mut self, mut settings: Settings) -> Result<()> {
        if settings.instruction.trim().is_empty() {
            return Err(Error::new("`instruction` is empty: say what to do"));
        }
        self.result_schema = settings.result_schema.take().map(Schema::new).transpose()?;
        self.settings = settings;
        self.reply_schema = moves::schema();
        Ok(())
    }

    fn step(&mut self, page: &Page) -> Result<Action> {
        let (action, observation) = match self.next_queued(page) {
            Some(action) => (action, String::new()),
            None => self.ask(page)?,
        };
        self.observations.push(observation);
        Ok(action)
    }
}

impl Task {
    /// The plan holds only while each action works and the page stays the one that it was made for.
    fn next_queued(&mut self, page: &Page) -> Option<Action> {
        if self.queued.is_empty() && self.picking.is_none() {
            return None;
        }
        let last = run::last_attempt()?;
        let on_course = last.failure.is_none() && last.notes.is_empty() && last.url == page.url();
        let action = on_course.then(|| self.go_on(page)).flatten();
        if action.is_none() {
            (self.queued, self.picking) = Default::default();
        }
        action.map(|action| action.because("planned with the last reply"))
    }

    fn go_on(&mut self, page: &Page) -> Option<Action> {
        let (action, rest) = match self.picking.take() {
            Some(picking) => picking.advance(page),
            None => {
                let (planned, aim) = self.queued.pop_front()?;
                self.begin(&planned, aim.find(page, &planned).ok()?, page).ok()?
            }
        };
        self.picking = rest;
        Some(action)
    }

    fn ask(&mut self, page: &Page) -> Result<(Action, String)> {
        let controls = page.controls();
        let answer = Chat::new(&prompt::instructions(self))
            .text(&prompt::situation(self, page, &controls))
            .screenshot(page.screen().with_marks())
            .ask_with_schema(&self.reply_schema, |reply: Reply| {
                // An unknown or ambiguous name goes into the history, so that the model gets a fresh look.
                let action = match Aim::of(&reply.first, &controls).and_then(|aim| aim.find(page, &reply.first)) {
                    Ok(target) => self.begin(&reply.first, target, page)?,
                    Err(error) => (Action::skip(error), None),
                };
                Ok((action, reply))
            });
        let ((action, picking), reply) = match answer {
            Err(error) if error.is_unusable_replies() => return Ok((Action::skip(error), String::new())),
            answer => answer?,
        };
        self.picking = picking;
        let planned = reply.then.into_iter().flatten().take_while(Move::can_be_planned);
        self.queued = planned
            .map_while(|later| Aim::of(&later, &controls).ok().map(|aim| (later, aim)))
            .collect();
        let observation = prompt::clip(&reply.observation.unwrap_or_default(), 500);
        run::log(&observation);
        Ok((action.because(reply.reason.unwrap_or_default()), observation))
    }
}

export_goal!(Task);
