//! While the model leads: says which of the recipe's steps its moves are, and when the recipe can go on.

use super::evidence::Stop;
use super::following::Follower;
use super::format::{ScreenKind, Step};
use super::progress::{Progress, Record};
use bucle_sdk::prelude::*;

pub struct Takeover {
    pub stop: Stop,
    /// The step that was performed and has not had its effect.
    performed: Option<usize>,
    /// Something has been entered since, so sending the form again is no repeat.
    has_corrected: bool,
    moves: usize,
    /// The model's last move was one of the recipe's steps, or took the place of one.
    pub is_on_track: bool,
    /// That move is the step that the recipe goes on from.
    resumes_at: Option<usize>,
}

impl Takeover {
    pub fn new(stop: Stop, performed: Option<usize>) -> Self {
        Self { stop, performed, has_corrected: false, moves: 0, is_on_track: false, resumes_at: None }
    }

    /// Whether the recipe is to try again, now that the model has done something.
    pub fn may_hand_back(&self) -> bool {
        self.moves > 0 && self.performed.is_none()
    }

    /// Notes which step a move is, before it is made. The error says why it must not be.
    pub fn place(&mut self, record: &mut Record, follower: &Follower, progress: &Progress) -> Result<(), &'static str> {
        let made = &record.step;
        let is_redo = self.performed.filter(|node| follower.step(*node).is_same_move(made));
        // Where a request shows the write, the host holds a repeat back.
        if is_redo.is_some_and(|node| follower.step(node).saves) && !self.has_corrected {
            return Err("that was done already, and doing it again could save or send something twice");
        }
        let is_models_own = |step: &Step| {
            let role = |step: &Step| step.target.as_ref().map(|target| target.role.clone());
            let is_alike =
                step.target.is_none() || !made.enters_data() && role(step) == role(made) && made.needs_model.is_some();
            step.needs_model.is_some() && step.action == made.action && is_alike
        };
        let is_it = |node: &usize| follower.step(*node).is_same_move(made) || is_models_own(follower.step(*node));
        let due = follower.candidates(progress).into_iter().flatten().find(is_it);
        let is_known = |node: &usize| made.target.is_some() && follower.step(*node).is_same_move(made);
        let later = follower.recipe.reachable(&follower.due).into_iter().find(is_known);
        self.resumes_at = is_redo.or(due).or(later.filter(|_| made.can_send()));
        record.origin = self.resumes_at.or_else(|| (0..follower.recipe.nodes.len()).find(is_known));
        self.has_corrected |= made.enters_data();

        let unused = progress.unused();
        let mut awaited = unused
            .iter()
            .filter(|(name, cell)| !cell.is_empty() && follower.recipe.job.unlearnt.contains_key(name));
        if let (Some((name, _)), None, None, Some(_)) =
            (awaited.next(), awaited.next(), record.origin, &made.needs_model)
        {
            record.step.serves = vec![name.clone()];
        }
        record.step.instead = self.performed.is_some() && self.moves == 0 && record.origin.is_none();
        if let Some(kind) = record
            .origin
            .map(|node| follower.recipe.nodes[node].kind)
            .filter(|it| *it != ScreenKind::Page)
        {
            record.kind = kind;
        }
        Ok(())
    }

    /// To be called once the move is over.
    pub fn weigh(&mut self, follower: &mut Follower, progress: &mut Progress, page: &Page) {
        self.is_on_track = false;
        let Some(made) = progress.records.last().filter(|record| !record.has_failed).cloned() else { return };
        self.moves += 1;
        if let Some(node) = self.resumes_at.take().or_else(|| self.stand_in(&made, follower, progress, page)) {
            if let Some(record) = progress.records.last_mut().filter(|record| record.origin.is_none()) {
                record.stands_in_for = Some(node);
            }
            // A value that the model has entered in another form counts as used too.
            let words = follower.words_for(node, progress);
            let used = follower
                .step(node)
                .parameters()
                .into_iter()
                .filter_map(|name| Some((name.clone(), words.value(&name)?.into())));
            progress.used.extend(used);
            (follower.due, follower.taken, follower.avoided) =
                (follower.recipe.nodes[node].next.clone(), Some(node), None);
            (self.performed, self.is_on_track) = (None, true);
            return;
        }
        follower.taken = None;
        // What lay over a control may have gone.
        follower.avoided.take_if(|_| made.step.can_send() && self.stop.code == "page-changed");
        if let Some(node) = self.performed.filter(|node| follower.judge(*node, &progress.watch, progress).is_ok()) {
            follower.confirm(node, progress);
            (self.performed, self.is_on_track) = (None, true);
        }
    }

    /// The step that was due, if the move did the same with another control.
    fn stand_in(&self, made: &Record, follower: &Follower, progress: &Progress, page: &Page) -> Option<usize> {
        let is_done_by_it = |node: &usize| {
            let due = follower.step(*node);
            let has_effect = || match due.writes() || due.effect.downloads {
                true => follower.judge(*node, &progress.watch, progress).is_ok(),
                false => {
                    progress.watch.has_changed()
                        && follower.is_next_in_sight(*node, page, progress)
                        && !follower.is_in_sight(*node, page, progress)
                }
            };
            let is_for_same_value =
                due.serves == made.step.serves && (!due.serves.is_empty() || due.value == made.step.value);
            match due.enters_data() {
                true => made.step.enters_data() && is_for_same_value,
                false => due.action == made.step.action && due.value == made.step.value && has_effect(),
            }
        };
        let candidates = follower.candidates(progress).into_iter().flatten();
        candidates
            .filter(|_| self.performed.is_none() && made.origin.is_none())
            .find(is_done_by_it)
    }
}
