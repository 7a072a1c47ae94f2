//! Which steps may come next for this row, given its blanks and the lines that are left of its group.

use super::Follower;
use crate::recipe::graph::Next;
use crate::recipe::progress::{Progress, Record};
use crate::recipe::words::Words;
use crate::reply::Verb;
use bucle_sdk::prelude::*;

impl Follower {
    pub fn words_for(&self, node: usize, progress: &Progress) -> Words {
        progress.words.at_line(self.line_of(node, progress))
    }

    pub(super) fn line_of(&self, node: usize, progress: &Progress) -> usize {
        let lines = self.step(node).lines;
        if lines.own_values { progress.line + usize::from(lines.advances && self.taken != Some(node)) } else { 0 }
    }

    pub(super) fn is_blank(&self, node: usize, progress: &Progress) -> bool {
        let step = self.step(node);
        let words = self.words_for(node, progress);
        let can_clear = matches!(step.action, Verb::Type | Verb::Check | Verb::Select) && step.value.is_some();
        !step.serves.is_empty()
            && step.serves.iter().all(|name| words.value(name) == Some(""))
            && !(can_clear && run::clears_blanks())
    }

    /// The branches that apply to this row: first what lies over the page, then entries, then the oldest.
    pub(super) fn branches(&self, next: &[Next], progress: &Progress) -> Vec<Next> {
        let has_more = progress.line + 1 < progress.words.line_count();
        let is_for_more = |next: &Next| next.is_some_and(|node| self.step(node).lines.if_more);
        let must_repeat = has_more && next.iter().any(is_for_more);
        let mut branches = next.to_vec();
        branches.retain(|it| is_for_more(it) == must_repeat && it.is_none_or(|node| !self.step(node).instead));
        branches.sort_by_key(|it| {
            it.map(|node| self.step(node))
                .map_or((true, true), |it| (!it.is_in_dialog(), !it.enters_data()))
        });
        branches
    }

    /// The branches, and whatever follows those that can be left out.
    pub fn candidates(&self, progress: &Progress) -> Vec<Next> {
        let mut candidates = Vec::new();
        let mut passed = Vec::new();
        let mut open = self.branches(&self.due, progress);
        open.reverse();
        while let Some(next) = open.pop() {
            let is_blank = next.is_some_and(|node| self.is_blank(node, progress));
            candidates.extend((!is_blank && !candidates.contains(&next)).then_some(next));
            if let Some(node) = next.filter(|node| (is_blank || self.step(*node).optional) && !passed.contains(node)) {
                passed.push(node);
                open.extend(self.branches(&self.recipe.nodes[node].next, progress).into_iter().rev());
            }
        }
        candidates
    }

    pub(super) fn record_of(&self, node: usize, progress: &Progress) -> Record {
        let line = self.line_of(node, progress);
        let node_ref = &self.recipe.nodes[node];
        Record {
            step: node_ref.step.clone(),
            kind: node_ref.kind,
            page: node_ref.page.clone(),
            origin: Some(node),
            line,
            ..Record::default()
        }
    }

    pub(super) fn pass_blanks(&mut self, page: &Page, progress: &mut Progress) {
        for _ in 0..self.recipe.nodes.len() {
            let [Some(node)] = self.branches(&self.due, progress)[..] else { return };
            if !self.is_blank(node, progress) {
                return;
            }
            progress.pass(self.record_of(node, progress), page);
            progress.line += usize::from(self.step(node).lines.advances);
            // An autosave that came after this field in the lesson has the earlier ones too.
            let is_entered =
                |template: &String| progress.entries.open.iter().any(|it| it.template == *template && !it.is_unchanged);
            let writes = self.recipe.nodes[node].step.effect.writes.iter();
            self.owed.extend(writes.filter(|write| write.carries.keys().any(is_entered)).cloned());
            self.due.clone_from(&self.recipe.nodes[node].next);
        }
    }
}
