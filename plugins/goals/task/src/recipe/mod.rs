//! Learns a job from the model once, and then repeats it with none. Where the page no longer fits, it never guesses:
//! the model mends that step, or the run stops.

mod answers;
mod banners;
mod choices;
mod containers;
mod effects;
mod following;
mod format;
mod learning;
mod locating;
mod words;

use crate::reply::{Move, Verb};
use crate::targets::Target;
use bucle_sdk::prelude::*;
use following::{Follower, Mismatch};
use format::{FORMAT, Recipe, Step};
use learning::Learner;
use words::Words;

/// What the recipe says to do now.
pub enum NextMove {
    Make(Move, Target),
    /// An action that is no step: a wait, or the answer to a banner.
    Wait(Action),
    Finish(Value),
}

/// A run's way along its recipe.
pub struct RecipeRun {
    words: Words,
    learner: Learner,
    follower: Option<Follower>,
    /// Set while the model leads.
    mismatch: Option<Mismatch>,
    /// The model's latest move has brought the run back onto the recipe.
    is_mended: bool,
    moves_since_mismatch: usize,
    /// The last action belongs to the open step.
    is_acting: bool,
}

fn stored_recipe() -> Result<Option<Recipe>> {
    let Some(stored) = memory::read::<Value>()? else { return Ok(None) };
    let advice = "name another file, or delete it to learn the job again";
    match stored["format"].as_u64() {
        Some(format) if format > FORMAT => {
            Err(Error::new(format!("the recipe has format {format}, from a newer Bucle")))
        }
        _ => serde_json::from_value(stored)
            .map_err(|error| Error::new(format!("the file is no recipe for `task` ({error}); {advice}"))),
    }
}

impl RecipeRun {
    /// None for a run without a recipe file.
    pub fn of_run() -> Result<Option<Self>> {
        if !memory::is_available() {
            return Ok(None);
        }
        let words = Words::of_run();
        let (follower, why) = match stored_recipe()? {
            Some(recipe) if recipe.instruction == words.instruction => (Some(Follower::new(recipe)), None),
            Some(recipe) => (None, Some(format!("the recipe is for another instruction: {:?}", recipe.instruction))),
            None => (None, Some("there is no recipe yet".into())),
        };
        let mismatch = why.map(|why| Mismatch { why, performed: None });
        Ok(Some(Self {
            words,
            learner: Learner::default(),
            follower,
            mismatch,
            is_mended: false,
            moves_since_mismatch: 0,
            is_acting: false,
        }))
    }

    /// To be called first in each step.
    pub fn listen(&mut self, page: &Page) {
        self.learner.see_first_page(page);
        if self.mismatch.is_some() {
            self.learner.see(page);
        }
        let was_acting = std::mem::take(&mut self.is_acting);
        let Some(open) = &mut self.learner.open else { return };
        open.watch.listen(page);
        open.has_failed |= was_acting && run::last_attempt().is_some_and(|last| last.failure.is_some());
    }

    /// The move that is under way takes another action.
    pub fn go_on_acting(&mut self) {
        self.is_acting = true;
    }

    pub fn is_following(&self) -> bool {
        self.mismatch.is_none()
    }

    /// To be called once when a move of the model's is over.
    pub fn weigh_models_move(&mut self, page: &Page) {
        if let (Some(follower), Some(open), Some(_)) = (&mut self.follower, &self.learner.open, &self.mismatch) {
            self.is_mended = follower.is_mended_by(open, page, &self.words);
        }
    }

    /// The error says why it takes a model from here, and whether that is news.
    pub fn advance(&mut self, page: &Page) -> Result<NextMove, (String, bool)> {
        if std::mem::take(&mut self.is_mended) {
            self.mismatch = None;
        }
        let follower = match (&self.mismatch, &mut self.follower) {
            (None, Some(follower)) => follower,
            (mismatch, _) => {
                return Err((mismatch.as_ref().map(|mismatch| mismatch.why.clone()).unwrap_or_default(), false));
            }
        };
        match follower.advance(page, &mut self.learner, &self.words) {
            Ok(next) => {
                self.is_acting = matches!(next, NextMove::Make(..));
                Ok(next)
            }
            Err(mismatch) => {
                self.moves_since_mismatch = 0;
                self.learner.see(page);
                Err((self.mismatch.insert(mismatch).why.clone(), true))
            }
        }
    }

    /// Describes a move of the model's, unless it would only repeat a step that may have worked.
    pub fn describe(&self, chosen: &Move, target: &Target, page: &Page) -> Result<Option<Step>> {
        let step = self.learner.describe(chosen, target, page, &self.words);
        let performed = self
            .mismatch
            .as_ref()
            .and_then(|mismatch| mismatch.performed.as_ref())
            .filter(|_| self.moves_since_mismatch == 0);
        match (&step, performed) {
            (Some(step), Some(performed))
                if matches!(step.action, Verb::Click | Verb::Press)
                    && step.action == performed.action
                    && step.target == performed.target =>
            {
                Err(Error::new("that was done already, and doing it again could save or send something twice"))
            }
            _ => Ok(step),
        }
    }

    /// Takes note of a move of the model's that is about to be made.
    pub fn begin(&mut self, step: Step, chosen: &Move, target: &Target, page: &Page) {
        self.learner.close(page, &self.words);
        self.learner.begin(step, chosen, target.element(), page);
        self.moves_since_mismatch += 1;
        self.is_mended = false;
        self.is_acting = true;
    }

    /// Writes the recipe for a run that is about to end with this answer, if it has learnt anything.
    pub fn save(&mut self, answer: &Value, page: &Page, has_asked_model: bool) {
        if !has_asked_model {
            return;
        }
        let has_warning = self
            .learner
            .open
            .as_ref()
            .is_some_and(|open| open.watch.has_new_alert() && open.watch.is_form_kept(page));
        let is_cut_short = self.follower.as_ref().is_some_and(|follower| !follower.is_at_end());
        let is_unmended = self.mismatch.as_ref().is_some_and(|mismatch| {
            self.moves_since_mismatch == 0 && (is_cut_short || mismatch.performed.is_some() && has_warning)
        });
        self.learner.close(page, &self.words);
        let recipe = match is_unmended {
            true => Err("the model ended the run where the recipe had stopped, without mending it".into()),
            false => self.learner.recipe(answer, page, &self.words),
        };
        let saved = recipe.and_then(|recipe| {
            for (number, step) in (1..).zip(&recipe.steps) {
                step.needs_model
                    .iter()
                    .for_each(|why| run::log(format!("the recipe's step {number} takes a model, since {why}")));
            }
            let is_new = self.follower.as_ref().is_none_or(|follower| follower.recipe != recipe);
            if is_new { memory::write(&recipe).map_err(|error| error.to_string()) } else { Ok(()) }
        });
        if let Err(why) = saved {
            run::log(format!("warning: no recipe is written from this run: {why}"));
        }
    }
}
