//! Follows a recipe: sees which of the steps that may come next is on the page, takes it, and checks its effect.

mod asides;
mod branches;
mod checks;

use super::entries::Entries;
use super::evidence::{Evidence, Finding, Obstacle, Stop};
use super::format::{ExpectedWrite, ScreenKind, Step};
use super::graph::{Next, Recipe};
use super::moves::{self, Resolved};
use super::progress::Progress;
use super::watch::Watch;
use super::{Annotations, NextMove, locating};
use crate::reply::Move;
use bucle_sdk::prelude::*;
use std::collections::VecDeque;

#[derive(Default)]
pub struct Follower {
    pub recipe: Recipe,
    /// What may come next.
    pub due: Vec<Next>,
    /// The step whose effect is awaited.
    pub taken: Option<usize>,
    /// The step that the last obstacle was met at.
    pub concerned: Option<usize>,
    /// A step that has failed, and is not to be tried again at once.
    pub avoided: Option<usize>,
    /// A write that the site is known not to have taken, until the host has been told.
    pub rejected: Option<(u32, bool)>,
    further_options: VecDeque<Move>,
    /// Writes that the page makes by itself, some time after an entry.
    owed: Vec<ExpectedWrite>,
    asides_taken: Vec<usize>,
    has_started_over: bool,
    /// A sign-in may have led elsewhere than the start page.
    may_be_astray: bool,
    has_left_field: bool,
}

fn not_yet<T>(code: &'static str, why: impl Into<String>) -> Finding<T> {
    Err(Obstacle::NotYet(Stop::new(code, why)))
}

impl Follower {
    pub fn new(recipe: Recipe) -> Self {
        Self { due: recipe.start.clone(), recipe, ..Self::default() }
    }

    pub fn step(&self, node: usize) -> &Step {
        &self.recipe.nodes[node].step
    }

    pub fn advance(&mut self, page: &Page, progress: &mut Progress) -> Finding<NextMove> {
        if let Some(node) = self.taken {
            self.concerned = Some(node);
            if progress.has_last_failed() {
                return self.after_failure(node, page, progress);
            }
            if let Some(option) = self.further_options.pop_front() {
                let list = self
                    .step(node)
                    .target
                    .as_ref()
                    .and_then(|it| locating::find(page, it, &progress.words).ok());
                progress.is_acting = true;
                return list.map_or_else(
                    || not_yet("page-changed", "its list is gone"),
                    |it| Ok(NextMove::Make(option, Some(it), Annotations::default())),
                );
            }
            match self.judge(node, &progress.watch, progress) {
                Ok(()) => self.confirm(node, progress),
                Err(obstacle) => return self.find_way_round(node, obstacle, page, progress),
            }
        }
        self.take_next(page, progress)
    }

    /// Entries are checked by the host as they are made, and their writes at the end.
    pub fn judge(&self, node: usize, watch: &Watch, progress: &Progress) -> Finding {
        let step = self.step(node);
        if step.enters_data() || self.recipe.nodes[node].is_aside() {
            return Ok(());
        }
        let writes = if step.writes() { run::writes() } else { Vec::new() };
        let values = Entries::sent_values(&progress.entries.open);
        Evidence { watch, writes: &writes, values: &values, words: &self.words_for(node, progress) }.judge(step)
    }

    pub fn confirm(&mut self, node: usize, progress: &mut Progress) {
        let step = &self.recipe.nodes[node].step;
        let is_changed = progress.entries.all.last().is_some_and(|entry| !entry.is_unchanged);
        self.owed
            .extend(step.effect.writes.iter().filter(|_| step.enters_data() && is_changed).cloned());
        if step.can_send() && step.writes() && (step.effect.empties_form || step.effect.page.is_some()) {
            progress.entries.open.clear();
        }
        self.taken = None;
        self.due.clone_from(&self.recipe.nodes[node].next);
        if self.due.is_empty() {
            self.start_over(progress);
        }
    }

    fn after_failure(&mut self, node: usize, page: &Page, progress: &mut Progress) -> Finding<NextMove> {
        let failure = run::last_attempt().and_then(|last| last.failure);
        let (code, message) = failure.map(|failure| (failure.code, failure.message)).unwrap_or_default();
        self.taken = None;
        self.further_options.clear();
        self.avoided = Some(node);
        progress.line -= usize::from(self.step(node).lines.advances);
        let column = self
            .step(node)
            .serves
            .first()
            .map(|name| format!("for the column {name}, "))
            .unwrap_or_default();
        let stop = |code| Stop::new(code, format!("{column}{message}"));
        match code.as_str() {
            // Another branch, or a banner, may be what lies over it.
            "covered" => self.take_next(page, progress).map_err(|_| Obstacle::Final(stop("page-changed"))),
            // The page is still drawing itself, or fetching a list's options.
            "no-option" | "page-changed" | "not-visible" | "moving" => {
                self.avoided = None;
                Err(Obstacle::NotYet(stop(if code == "no-option" { "not-found" } else { "page-changed" })))
            }
            "ambiguous" | "no-action" => Err(Obstacle::Final(stop("not-found"))),
            "value-mismatch" | "invalid" => Err(Obstacle::Final(stop("bad-value"))),
            "denied" | "not-approved" | "not-granted" | "refused" | "secret-refused" => Err(Obstacle::Final(stop(""))),
            _ => Err(Obstacle::Final(stop("page-changed"))),
        }
    }

    /// For a step that has not had its usual effect.
    fn find_way_round(
        &mut self,
        node: usize,
        obstacle: Obstacle,
        page: &Page,
        progress: &mut Progress,
    ) -> Finding<NextMove> {
        let (Obstacle::NotYet(stop) | Obstacle::Final(stop)) = &obstacle else { return Err(obstacle) };
        let certain = stop.rejected.filter(|(_, is_certain)| *is_certain);
        let writes = run::writes();
        let is_void =
            |write: &bucle_sdk::Write| write.wrote == "no" || certain.is_some_and(|(number, _)| number == write.number);
        let has_sign_in = !self.recipe.asides(ScreenKind::SignIn).is_empty();
        if stop.code == "signed-out"
            && has_sign_in
            && !self.has_started_over
            && self.recipe.has_writes()
            && writes.iter().all(is_void)
        {
            self.rejected = certain;
            self.has_started_over = true;
            self.asides_taken.clear();
            self.taken = None;
            self.start_over(progress);
            return self.take_next(page, progress);
        }
        if writes
            .iter()
            .any(|write| write.step >= progress.watch.first_step && write.wrote == "maybe")
        {
            return Err(obstacle);
        }
        for next in self.recipe.nodes[node].next.clone().into_iter().flatten() {
            if self.step(next).instead
                && let Ok(resolved) = self.resolve(next, page, progress)
            {
                self.rejected = certain;
                return self.take(next, resolved, page, progress);
            }
            if self.has_happened(next, progress) {
                self.confirm(next, progress);
                return self.take_next(page, progress);
            }
        }
        Err(obstacle)
    }

    /// Whether the step before has had this one's effect already, as when the site did not ask "Are you sure?".
    fn has_happened(&self, node: usize, progress: &Progress) -> bool {
        let step = self.step(node);
        let has_evidence = !step.effect.writes.is_empty() || step.saves && !step.effect.shows.is_empty();
        step.is_in_dialog() && step.can_send() && has_evidence && self.judge(node, &progress.watch, progress).is_ok()
    }

    fn resolve(&self, node: usize, page: &Page, progress: &Progress) -> Finding<Resolved> {
        if let Some(why) = &self.step(node).needs_model {
            return Err(Obstacle::Final(Stop::new("", format!("it takes a model, since {why}"))));
        }
        if self.avoided == Some(node) {
            return Err(Obstacle::Final(Stop::new("page-changed", "it has failed")));
        }
        moves::resolve(&self.recipe.nodes[node], page, &self.words_for(node, progress), self.line_of(node, progress))
    }

    fn take_next(&mut self, page: &Page, progress: &mut Progress) -> Finding<NextMove> {
        progress.close(page);
        self.pass_blanks(page, progress);
        if let Some(control) = self.banner(page, progress) {
            self.avoided = None;
            return Ok(NextMove::Aside(Action::click(&control).because("from the recipe").remembered()));
        }
        if progress.records.is_empty() {
            let is_absent = |line: &&String| !page.text().lines().any(|shown| progress.words.fits(line, shown));
            if let Some(line) = self.recipe.job.starts_with.iter().find(is_absent) {
                let lack = format!("the first page does not show {:?}", progress.words.fill(line));
                return self.sign_in(page, progress).unwrap_or_else(|| not_yet("not-found", lack));
            }
        }
        let mut obstacle = None;
        for next in self.candidates(progress) {
            let found = match next {
                Some(node) => self.resolve(node, page, progress).map(Some),
                None => Ok(None),
            };
            match (next, found) {
                (Some(node), Ok(Some(resolved))) => return self.take(node, resolved, page, progress),
                (Some(node), Err(_)) if self.has_happened(node, progress) => {
                    self.confirm(node, progress);
                    return self.take_next(page, progress);
                }
                (Some(node), Err(_)) if self.step(node).optional => {}
                (_, Err(own)) => obstacle = obstacle.or(Some((next, own))),
                _ => obstacle = obstacle.or_else(|| self.finish(page, progress).err().map(|own| (None, own))),
            }
            if next.is_none()
                && let Ok(finish) = self.finish(page, progress)
            {
                return Ok(finish);
            }
        }
        let (node, obstacle) =
            obstacle.unwrap_or((None, Obstacle::Final(Stop::new("page-changed", "no step follows"))));
        self.concerned = node;
        self.sign_in(page, progress).unwrap_or_else(|| Err(explained(obstacle, page, progress)))
    }

    fn take(&mut self, node: usize, resolved: Resolved, page: &Page, progress: &mut Progress) -> Finding<NextMove> {
        self.concerned = Some(node);
        let (moves, control) = match resolved {
            Resolved::Approach(button) => {
                return Ok(NextMove::Aside(Action::click(&button).because("from the recipe")));
            }
            Resolved::Step(moves, control) => (moves, control),
        };
        if self.step(node).writes() && self.step(node).can_send() {
            self.check_all_is_used(&[Some(node)], progress)?;
        }
        if let Some(action) = self.look_before_sending(node, page, progress)? {
            return Ok(NextMove::Aside(action));
        }
        self.further_options = moves.into();
        let first = self
            .further_options
            .pop_front()
            .ok_or(Obstacle::Final(Stop::new("bad-value", "it has no value")))?;
        self.taken = None;
        let record = self.record_of(node, progress);
        progress.begin(record, &first, control.as_ref(), page);
        progress.line += usize::from(self.step(node).lines.advances);
        self.due = vec![Some(node)];
        self.taken = Some(node);
        self.avoided = None;
        self.has_left_field = false;
        self.may_be_astray &= self.recipe.nodes[node].is_aside();
        let annotations = Annotations {
            stands_for_write: self.step(node).saves,
            defers_quiet: self.can_defer_quiet(node, page, progress),
            required_values: self.required_values(node, progress),
        };
        Ok(NextMove::Make(first, control, annotations))
    }

    pub fn is_in_sight(&self, node: usize, page: &Page, progress: &Progress) -> bool {
        self.resolve(node, page, progress).is_ok()
    }

    pub fn is_next_in_sight(&self, node: usize, page: &Page, progress: &Progress) -> bool {
        self.recipe.nodes[node]
            .next
            .iter()
            .flatten()
            .any(|next| self.is_in_sight(*next, page, progress))
    }
}

/// A control may be missing because the site has refused the step before, or wants a sign-in.
fn explained(obstacle: Obstacle, page: &Page, progress: &mut Progress) -> Obstacle {
    let Obstacle::NotYet(stop) = obstacle else { return obstacle };
    let has_password = progress.sight(page).passwords() == 1;
    let is_after_click = progress.records.last().is_some_and(|last| last.step.can_send());
    let watch = &progress.watch;
    Obstacle::NotYet(match () {
        () if has_password && stop.code == "page-changed" && watch.typed.is_empty()
            || has_password && watch.has_moved() =>
        {
            Stop::new("signed-out", format!("the site asks for a sign-in{}", watch.site_words()))
        }
        () if is_after_click && watch.has_complaint() && stop.code == "page-changed" => {
            Stop::new("rejected", format!("the step before was refused{}", watch.site_words()))
        }
        () => match page.status().filter(|status| *status >= 400) {
            Some(status) => Stop { why: format!("{}; the page came with HTTP status {status}", stop.why), ..stop },
            None => stop,
        },
    })
}
