//! Takes a recipe's steps in turn. A step runs only if exactly one control fits, and counts only if its effect shows.

use super::banners::{can_answer, may_be_in_banner};
use super::format::{Reading, Recipe, Step};
use super::learning::{Learner, OpenStep, enters_data};
use super::locating::{self, Miss};
use super::words::{Words, is_at, percent_encoded, plain};
use super::{NextMove, answers};
use crate::reply::{Move, Verb};
use crate::targets::Target;
use bucle_sdk::LoadState;
use bucle_sdk::prelude::*;

/// The waits, in seconds, for a control or an effect that comes late.
const PAUSES: &[f64] = &[0.2, 0.8, 2.0];
const LOADING_TIME: f64 = 20.0;

pub struct Follower {
    pub recipe: Recipe,
    /// The step to take next.
    next: usize,
    /// The step whose effect is awaited.
    taken: Option<usize>,
    /// Optional steps that have been passed, and whose banner may still come.
    armed: Vec<usize>,
    pauses: usize,
    /// The step to take again, since something lay over its control.
    is_covered: bool,
}

/// Why the recipe does not go on.
pub struct Mismatch {
    pub why: String,
    /// The step was performed, so taking it again could do something twice.
    pub performed: Option<Box<Step>>,
}

enum Obstacle {
    /// It may pass.
    NotYet(String),
    Final(String),
}

impl Follower {
    pub fn new(mut recipe: Recipe) -> Self {
        // Release 0.2 took any box near the word "consent" for a banner's.
        for step in &mut recipe.steps {
            step.optional &= step.target.as_ref().is_some_and(|target| can_answer(&target.role));
        }
        Self { recipe, next: 0, taken: None, armed: Vec::new(), pauses: 0, is_covered: false }
    }

    pub fn advance(&mut self, page: &Page, learner: &mut Learner, words: &Words) -> Result<NextMove, Mismatch> {
        let attempt = self.check_taken(page, learner, words).and_then(|()| self.take_next(page, learner, words));
        let why = match attempt {
            Ok(next) => return Ok(next),
            Err(Obstacle::NotYet(_)) if self.pauses < PAUSES.len() => return Ok(NextMove::Wait(self.pause(page))),
            Err(Obstacle::NotYet(why) | Obstacle::Final(why)) => why,
        };
        self.pauses = 0;
        let taken = self.taken.take();
        let place = match self.recipe.steps.get(taken.unwrap_or(self.next)) {
            Some(step) => format!("at step {}, {}", taken.unwrap_or(self.next) + 1, told(step, words)),
            None => "at its end".into(),
        };
        let performed = taken.map(|index| Box::new(self.recipe.steps[index].clone()));
        let doubt = if performed.is_some() { "the step was performed, but " } else { "" };
        Err(Mismatch { why: format!("the recipe stopped {place}: {doubt}{why}"), performed })
    }

    fn pause(&mut self, page: &Page) -> Action {
        self.pauses += 1;
        let is_loading = matches!(page.load_state(), LoadState::Arriving | LoadState::Fetching);
        let wait =
            if is_loading { Action::wait_until_loaded(LOADING_TIME) } else { Action::wait(PAUSES[self.pauses - 1]) };
        wait.because("the page is not yet as the recipe knows it")
    }

    fn check_taken(&mut self, page: &Page, learner: &mut Learner, words: &Words) -> Result<(), Obstacle> {
        let (Some(index), Some(open)) = (self.taken, &mut learner.open) else { return Ok(()) };
        if open.has_failed {
            let failure = run::last_attempt().and_then(|last| last.failure);
            let (code, message) = failure.map(|failure| (failure.code, failure.message)).unwrap_or_default();
            self.taken = None;
            self.next = index;
            self.is_covered = code == "covered";
            let has_banner = self.is_covered && self.banner(page, words).is_some();
            return if has_banner { Ok(()) } else { Err(Obstacle::Final(message)) };
        }
        if let Some(surprise) = open.watch.surprise(&open.step.effect, words) {
            return Err(Obstacle::Final(surprise));
        }
        if let Some(lack) = open.watch.lack(&open.step.effect, page, words) {
            return Err(Obstacle::NotYet(lack));
        }
        open.is_confirmed = true;
        self.taken = None;
        self.pauses = 0;
        Ok(())
    }

    fn banner(&self, page: &Page, words: &Words) -> Option<(usize, Element)> {
        self.armed.iter().find_map(|index| {
            let control = locating::find(page, self.recipe.steps[*index].target.as_ref()?, words).ok()?;
            may_be_in_banner(&control).then_some((*index, control))
        })
    }

    fn take_next(&mut self, page: &Page, learner: &mut Learner, words: &Words) -> Result<NextMove, Obstacle> {
        learner.close(page, words);
        while let Some(step) = self.recipe.steps.get(self.next).filter(|step| step.optional) {
            learner.keep_unused(step.clone());
            self.armed.push(self.next);
            self.next += 1;
        }
        if let Some((index, control)) = self.banner(page, words) {
            self.armed.retain(|armed| *armed != index);
            return Ok(NextMove::Wait(Action::click(&control).because("from the recipe").remembered()));
        }
        self.is_covered = false;
        self.check_start(page, words)?;
        let Some(step) = self.recipe.steps.get(self.next).cloned() else { return self.answer(page, words) };
        if let Some(why) = &step.needs_model {
            return Err(Obstacle::Final(format!("it takes a model, since {why}")));
        }
        if !is_at(&step.page, &page.url()) {
            return Err(Obstacle::NotYet(format!("this is not the page {}", step.page)));
        }
        let control = step.target.as_ref().map(|locator| locating::find(page, locator, words)).transpose();
        let control = control.map_err(|miss| match miss {
            Miss::None => Obstacle::NotYet("no control fits".into()),
            Miss::Several(count) => Obstacle::Final(format!("{count} controls fit")),
        })?;
        let chosen = move_for(&step, words);
        if control
            .as_ref()
            .is_some_and(|list| step.action == Verb::Select && has_only_loose_option(list, &chosen))
        {
            return Err(Obstacle::Final("no option is called exactly that".into()));
        }
        learner.begin(step, &chosen, control.as_ref(), page);
        self.taken = Some(self.next);
        self.next += 1;
        self.pauses = 0;
        Ok(NextMove::Make(chosen, control.map_or(Target::Nothing, Target::Element)))
    }

    fn check_start(&self, page: &Page, words: &Words) -> Result<(), Obstacle> {
        let is_start = self.recipe.steps[..self.next].iter().all(|step| step.optional);
        let is_absent = |line: &&String| !page.text().lines().any(|shown| words.fits(line, shown));
        match self.recipe.starts_with.iter().filter(|_| is_start).find(is_absent) {
            Some(line) => Err(Obstacle::NotYet(format!("the first page does not show {:?}", words.fill(line)))),
            None => Ok(()),
        }
    }

    fn answer(&self, page: &Page, words: &Words) -> Result<NextMove, Obstacle> {
        match &self.recipe.answer {
            None => Ok(NextMove::Finish(Value::Null)),
            Some(Reading::ByModel) => Err(Obstacle::Final(
                "all its steps were performed, but the answer is tied to no place on the page".into(),
            )),
            Some(reading) => {
                let answer = answers::read(reading, page, words).map(NextMove::Finish);
                answer
                    .ok_or(Obstacle::NotYet("all its steps were performed, but the answer is not where it was".into()))
            }
        }
    }

    /// Whether the recipe can go on after a move of the model's: it did the next step's job, or cleared the way for it.
    pub fn is_mended_by(&mut self, made: &OpenStep, page: &Page, words: &Words) -> bool {
        let Some(due) = self.recipe.steps.get(self.next).filter(|_| !made.has_failed) else { return false };
        let effect = &due.effect;
        let has_sign =
            !effect.shows.is_empty() || effect.page.is_some() || effect.downloads || !effect.removes.is_empty();
        let has_effect = || made.watch.surprise(effect, words).or(made.watch.lack(effect, page, words)).is_none();
        let is_alike = made.step.action == due.action && made.step.value == due.value;
        // Two boxes are told apart by nothing but their names.
        let later = &self.recipe.steps[self.next + 1..];
        let is_a_later_one = made.step.target.is_some() && later.iter().any(|step| step.target == made.step.target);
        let needs_no_sign = enters_data(due.action)
            || due.action == Verb::Emit
            || due.target.is_some() && due.target == made.step.target;
        if is_alike && !is_a_later_one && (has_sign || needs_no_sign) && (enters_data(due.action) || has_effect()) {
            self.next += 1;
            self.is_covered = false;
            return true;
        }
        self.is_covered && made.step.optional
    }

    pub fn is_at_end(&self) -> bool {
        self.next >= self.recipe.steps.len()
    }
}

fn move_for(step: &Step, words: &Words) -> Move {
    let fill = |template: &String| match step.action {
        Verb::Navigate if !template.starts_with("{{") => words.fill_with(template, percent_encoded),
        _ => words.fill(template),
    };
    Move {
        action: step.action,
        target: Value::Null,
        value: step.value.as_ref().map(fill).into(),
        selection: step.selection.as_ref().map(|all| all.iter().map(fill).collect()),
        is_exact: true,
        is_literal: step.value.as_ref().is_some_and(|template| words.has_parameter(template)),
    }
}

/// The host would settle for an option that merely has the words.
fn has_only_loose_option(list: &Element, chosen: &Move) -> bool {
    let wanted = plain(&chosen.word());
    let labels: Vec<_> = list.options().iter().map(|label| plain(label)).collect();
    !wanted.is_empty() && !labels.contains(&wanted) && labels.iter().any(|label| label.contains(&wanted))
}

fn told(step: &Step, words: &Words) -> String {
    let mut told = json!(step.action).as_str().unwrap_or_default().to_owned();
    if let Some(target) = &step.target {
        told += &format!(" {} {:?}", target.role, words.fill(&target.name));
        let marks = target.within.iter().flat_map(|container| &container.holds);
        told.extend(marks.map(|mark| format!(" beside {:?}", words.fill(&mark.text))));
    }
    told
}
