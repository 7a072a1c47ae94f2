//! Learns a job from the model or a person once, and then repeats it with none. Where the page no longer fits, it never guesses:
//! the model mends that step, or the run stops.
//!
//! `describing`, `habits`, `cleaning`, `shaping` and `learning` make a `graph` of a lesson. `following` walks it, with `moves`
//! to find each control, `entries` to look before sending, and `evidence` to judge each step. `mending` brings a run
//! back from the model. What judges and learns works on plain data, such as a `sight` of the page.

mod answers;
mod banners;
mod calendar;
mod choices;
mod cleaning;
mod containers;
mod describing;
mod entries;
mod evidence;
mod explaining;
mod following;
mod format;
mod graph;
mod habits;
mod learning;
mod legacy;
mod locating;
mod mending;
mod moves;
mod paths;
mod patience;
mod progress;
mod shaping;
mod sight;
mod steps;
#[cfg(test)]
mod tests;
mod values;
mod watch;
mod wire;
mod words;

pub use explaining::explain;

use crate::reply::{Move, Verb};
use bucle_sdk::prelude::*;
use entries::Entries;
use evidence::{Obstacle, Stop};
use following::Follower;
use format::FORMAT;
use graph::Recipe;
use learning::Lesson;
use mending::Takeover;
use patience::Patience;
use progress::Progress;
use words::Words;

/// What the recipe says to do now.
pub enum NextMove {
    /// With its control.
    Make(Move, Option<Element>, Annotations),
    /// An action that is no step: a wait, a look, or the answer to a banner.
    Aside(Action),
    Finish(Value),
}

/// What the host is told of a step's action.
#[derive(Default)]
pub struct Annotations {
    stands_for_write: bool,
    defers_quiet: bool,
    required_values: Vec<(format::ExpectedWrite, Vec<String>)>,
}

/// Why it takes a model from here.
pub struct Halt {
    /// Empty for none but `gave-up`.
    pub code: &'static str,
    pub why: String,
    pub is_news: bool,
}

impl Halt {
    /// Anything else is the row's own fault, or leaves a write in doubt.
    pub fn is_for_want_of_steps(&self) -> bool {
        matches!(self.code, "" | "page-changed" | "signed-out")
    }
}

/// A run's way along its recipe.
pub struct RecipeRun {
    progress: Progress,
    follower: Option<Follower>,
    /// Set while the model leads.
    takeover: Option<Takeover>,
    patience: Patience,
    was_signed_out: bool,
    /// For the next action.
    annotations: Annotations,
    forbids_repeats: bool,
}

fn read_recipe(stored: Value) -> Result<Recipe> {
    let read = match stored["format"].as_u64() {
        Some(format) if format > FORMAT => {
            return Err(Error::new(format!("the recipe has format {format}, from a newer Bucle")));
        }
        Some(1) => serde_json::from_value(stored)
            .and_then(legacy::FirstFormat::upgraded)
            .map_err(|it| it.to_string()),
        _ => serde_json::from_value(stored).map_err(|it| it.to_string()).and_then(Recipe::of_stored),
    };
    let advice = "name another file, or delete it to learn the job again";
    read.map_err(|why| Error::new(format!("the file is no recipe for `task` ({why}); {advice}")))
}

impl RecipeRun {
    /// None for a run without a recipe file.
    pub fn of_run() -> Result<Option<Self>> {
        if !memory::is_available() {
            return Ok(None);
        }
        let words = Words::of_run();
        let is_for_groups = |recipe: &Recipe| recipe.steps().any(|step| step.lines.if_more);
        let found = match memory::read()?.map(read_recipe).transpose()? {
            None => Err("there is no recipe yet".into()),
            Some(recipe) if recipe.job.instruction != words.instruction => {
                Err(format!("the recipe is for another instruction: {:?}", recipe.job.instruction))
            }
            Some(recipe) if words.line_count() > 1 && !is_for_groups(&recipe) => {
                Err("the recipe was learnt from a single row, and this group has several".into())
            }
            Some(recipe) => Ok(Follower::new(recipe)),
        };
        Ok(Some(Self {
            progress: Progress::new(words),
            takeover: found.as_ref().err().map(|why: &String| Takeover::new(Stop::new("", why), None)),
            follower: found.ok(),
            patience: Patience::default(),
            was_signed_out: false,
            annotations: Annotations::default(),
            forbids_repeats: false,
        }))
    }

    /// To be called first in each step.
    pub fn listen(&mut self, page: &Page) {
        self.progress.listen(page, self.takeover.is_some());
    }

    /// The move that is under way takes another action.
    pub fn go_on_acting(&mut self) {
        self.progress.is_acting = true;
    }

    pub fn is_following(&self) -> bool {
        self.takeover.is_none()
    }

    /// Adds to an action what the host has to know of it, and of the run's writes.
    pub fn annotate(&mut self, mut action: Action) -> Action {
        if let Some((write, is_certain)) = self.follower.as_mut().and_then(|follower| follower.rejected.take()) {
            action = action.after_rejection(write, is_certain);
        }
        if std::mem::take(&mut self.forbids_repeats) {
            action = action.forbidding_repeats();
        }
        let annotations = std::mem::take(&mut self.annotations);
        if annotations.defers_quiet {
            action = action.deferring_quiet();
        }
        for (write, values) in &annotations.required_values {
            action = action.requiring_values(&write.method, &write.path, &write.operation, values);
        }
        if annotations.stands_for_write { action.standing_for_write() } else { action }
    }

    /// To be called once when a move of the model's is over.
    pub fn weigh_models_move(&mut self, page: &Page) {
        if let (Some(follower), Some(takeover)) = (&mut self.follower, &mut self.takeover) {
            takeover.weigh(follower, &mut self.progress, page);
        }
    }

    pub fn advance(&mut self, page: &Page) -> Result<NextMove, Halt> {
        let old_halt = |it: &Takeover| Halt { code: it.stop.code, why: it.stop.why.clone(), is_news: false };
        let follower = match (&mut self.follower, &mut self.takeover) {
            (Some(follower), None) => follower,
            (Some(follower), Some(takeover)) if takeover.may_hand_back() => follower,
            (_, takeover) => {
                return Err(takeover.as_ref().map(old_halt).unwrap_or(Halt {
                    code: "",
                    why: String::new(),
                    is_news: false,
                }));
            }
        };
        let obstacle = match follower.advance(page, &mut self.progress) {
            Ok(mut next) => {
                if let NextMove::Make(.., annotations) = &mut next {
                    self.annotations = std::mem::take(annotations);
                    self.patience
                        .begin_step(follower.taken, follower.taken.map_or(0, |node| follower.step(node).patience));
                }
                self.takeover = None;
                return Ok(next);
            }
            Err(obstacle) => obstacle,
        };
        // Unless the model has just taken one of the recipe's own steps, it goes on with no pause.
        if let Some(takeover) = self.takeover.as_ref().filter(|takeover| !takeover.is_on_track) {
            return Err(old_halt(takeover));
        }
        let stop = match (self.patience.pause(&obstacle, page), obstacle) {
            (Some(wait), _) => return Ok(NextMove::Aside(wait)),
            (None, Obstacle::Writing) => Stop::new("unconfirmed", "its write got no answer"),
            (None, Obstacle::NotYet(stop) | Obstacle::Final(stop)) => stop,
        };
        self.patience = Patience::default();
        let place = follower.concerned.map_or("at its end".into(), |node| {
            format!(
                "at step {}, {}",
                node + 1,
                follower.step(node).told(Some(&follower.words_for(node, &self.progress)))
            )
        });
        let performed = follower.taken.take();
        let doubt = if performed.is_some() { "the step was performed, but " } else { "" };
        let why = format!("the recipe stopped {place}: {doubt}{}", stop.why);
        let code = stop.code;
        follower.rejected = stop.rejected;
        self.was_signed_out |= code == "signed-out";
        self.forbids_repeats = true;
        self.takeover = Some(Takeover::new(Stop { why: why.clone(), ..stop }, performed));
        self.progress.show_to_model(page);
        Err(Halt { code, why, is_news: true })
    }

    /// Takes note of a move of the model's that `act` is about to make, unless it could do something twice.
    pub fn lead(
        &mut self,
        chosen: &Move,
        element: Option<&Element>,
        page: &Page,
        act: impl FnOnce() -> Result<Action>,
    ) -> Result<(Action, bool)> {
        if matches!(chosen.action, Verb::Wait | Verb::Find | Verb::Read) {
            if let Some(last) = self.progress.records.last_mut().filter(|_| chosen.action == Verb::Wait) {
                last.waited += chosen.seconds();
            }
            return Ok((act()?, false));
        }
        self.progress.close(page);
        let mut record = self.progress.describe(chosen, element, page);
        if let (Some(follower), Some(takeover)) = (&self.follower, &mut self.takeover) {
            let placed = takeover.place(&mut record, follower, &self.progress);
            if let (Err(refusal), false) = (placed, self.progress.words.is_by_person) {
                return Ok((Action::skip(refusal), false));
            }
            self.annotations.stands_for_write =
                record.step.can_send() && !follower.recipe.has_writes() && record.kind != format::ScreenKind::Banner;
        }
        let action = act()?;
        self.progress.begin(record, chosen, element, page);
        Ok((action, true))
    }

    /// From here on a person leads. What they enter from no parameter is meant for every row.
    pub fn hand_to_person(&mut self) {
        self.progress.words.is_by_person = true;
    }

    /// Whether a write of the model's may still be to come, which the lesson has to see.
    pub fn may_still_write(&self) -> bool {
        let typed_in = self.progress.records.iter().rfind(|it| it.step.enters_data()).map(|it| it.span.start);
        let writes = run::writes();
        let is_sent = |step: u32| writes.iter().any(|write| write.step >= step && !write.carries.is_empty());
        writes.iter().any(|write| write.is_pending) || typed_in.is_some_and(|step| !is_sent(step))
    }

    /// Why the model's word that the job is done cannot be taken: the recipe knows what doing it sends.
    pub fn objection(&self) -> Option<Halt> {
        let takeover = self.takeover.as_ref()?;
        let recipe = &self.follower.as_ref().filter(|follower| follower.recipe.has_writes())?.recipe;
        let has_values = recipe.steps().flat_map(|step| &step.effect.writes).any(|write| !write.carries.is_empty());
        let is_saved = run::writes()
            .iter()
            .any(|write| write.is_answered() && (!has_values || !write.carries.is_empty()));
        let why = format!("the site has confirmed no write of this job; {}", takeover.stop.why);
        let code = if takeover.stop.code.is_empty() { "unconfirmed" } else { takeover.stop.code };
        (!is_saved).then_some(Halt { code, why, is_news: true })
    }

    /// Writes the recipe for a run that is about to end with this answer, if it has learnt anything. The error says
    /// why it makes none.
    pub fn save(&mut self, answer: &Value, page: &Page) -> Result<(), String> {
        let progress = &mut self.progress;
        progress.close(page);
        let known = self.follower.as_ref().map(|follower| &follower.recipe);
        let Some(first_page) = progress.first_page.as_ref() else { return Ok(()) };
        let mut reading = known.is_none().then(|| answers::tie(answer, page, &progress.words)).flatten();
        if reading
            .take_if(|it| progress.words.is_by_person && *it == format::Reading::ByModel)
            .is_some()
        {
            run::log("warning: the selected text has no label to find it by, so the recipe gives no answer");
        }
        let lesson = Lesson {
            records: progress.records.clone(),
            writes: &run::writes(),
            values: &Entries::sent_values(&progress.entries.all),
            words: &progress.words,
            first_page,
            start_url: &run::start_url(),
            answer,
            reading,
            was_signed_out: self.was_signed_out,
        };
        let learnt = match known {
            Some(_) if !progress.records.iter().any(|record| record.is_models) => return Ok(()),
            Some(recipe) => lesson.mended(recipe.clone()),
            None => lesson.recipe(),
        };
        learnt.and_then(|recipe| {
            for case in explaining::cases_for_model(&recipe) {
                run::log(format!("the recipe takes a model: {case}"));
            }
            if known == Some(&recipe) {
                Ok(())
            } else {
                memory::write(&recipe.stored()).map_err(|error| error.to_string())
            }
        })
    }
}
