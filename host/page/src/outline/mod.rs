//! The outline: the page's text and controls in reading order, as a model reads it. docs/outline.md has the format.

mod budget;
mod controls;
mod images;
mod lines;
mod links;
mod search;
mod twins;
mod walk;

pub use search::search;

use super::{NodeId, View};
use bucle_core::Rect;
use controls::Lengths;
use walk::Walk;

const COVERED: &str = "(a dialog or overlay covers the rest of the page)\n";

impl View {
    /// What is not covered, in at most `budget` characters, from around the viewport.
    pub fn outline(&self, budget: usize, viewport: Rect) -> String {
        let mut walk = Walk::over(self, Lengths::WHOLE, true);
        let brief = Lengths::within(budget);
        // One long list or value must not push the rest of the screen out.
        if budget::cost_of_all(&walk.lines) > budget && walk.longest.exceed(brief) {
            walk = Walk::over(self, brief, true);
        }
        let remark = if walk.has_covered { COVERED } else { "" };
        budget::fit(walk.lines, budget.saturating_sub(remark.len()), viewport) + remark
    }

    /// One element and what is in it, from its top.
    pub fn outline_of(&self, node: NodeId, budget: usize) -> String {
        let lines = Walk::from(Some(node), self, Lengths::within(budget), false).lines;
        budget::fit(lines, budget, Rect { height: 1.0, ..self.bounds(node) })
    }

    /// All of it, with what a modal covers.
    pub fn whole_outline(&self) -> String {
        Walk::over(self, Lengths::WHOLE, false)
            .lines
            .into_iter()
            .map(|line| line.text + "\n")
            .collect()
    }
}
