//! The numbers by which a model names controls. Each stays with its node, and a new page counts from 1 again,
//! unless the run uses references.

use bucle_core::References;
use std::collections::{HashMap, VecDeque};

/// More than there can be tabs.
const MAX_PAGES: usize = 32;
/// Beyond this, the marks of nodes that are not on show are forgotten. They are still never given out again.
const MAX_REMEMBERED: usize = 200_000;

#[derive(Clone, Default)]
struct PageMarks {
    by_element: HashMap<u64, u32>,
    highest: u32,
}

#[derive(Default)]
pub struct Marks {
    references: Option<References>,
    /// By the serial number of the top document, the latest used last.
    pages: VecDeque<(u32, PageMarks)>,
}

impl Marks {
    pub fn new(references: Option<References>) -> Self {
        Self { references, pages: VecDeque::new() }
    }

    /// A copy that gives out the marks which this would, without using them up. References cannot be tried so.
    pub fn for_trial(&self) -> Option<Self> {
        let latest_page = self.pages.back().cloned();
        self.references
            .is_none()
            .then(|| Self { references: None, pages: latest_page.into_iter().collect() })
    }

    pub(super) fn prefix(&self) -> &'static str {
        if self.references.is_some() { References::PREFIX } else { "" }
    }

    /// The marks of these elements.
    pub(super) fn assign(&mut self, page: u32, elements: &[u64]) -> Vec<u32> {
        let known = self.pages.iter().position(|(serial, _)| *serial == page);
        let (_, mut marks) = known.and_then(|place| self.pages.remove(place)).unwrap_or_default();
        let mark_of = |element: &u64| {
            *marks.by_element.entry(*element).or_insert_with(|| {
                marks.highest = marks.highest.saturating_add(1);
                self.references.as_ref().map_or(marks.highest, References::next)
            })
        };
        let assigned: Vec<_> = elements.iter().map(mark_of).collect();
        if marks.by_element.len() > MAX_REMEMBERED {
            marks.by_element = elements.iter().copied().zip(assigned.iter().copied()).collect();
        }
        if self.pages.len() >= MAX_PAGES {
            self.pages.pop_front();
        }
        self.pages.push_back((page, marks));
        assigned
    }
}

#[cfg(test)]
mod tests {
    use super::Marks;

    #[test]
    fn a_mark_stays_with_its_node() {
        let mut marks = Marks::default();
        assert_eq!(marks.assign(1, &[10, 20]), [1, 2]);
        assert_eq!(marks.assign(1, &[30, 20]), [3, 2]);
        assert_eq!(marks.assign(2, &[40]), [1]);
        assert_eq!(marks.assign(1, &[10, 50]), [1, 4]);
    }
}
