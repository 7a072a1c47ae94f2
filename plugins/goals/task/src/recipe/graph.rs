//! A recipe in memory: its steps, each with those that may follow it. Screens are runs of steps with no branch between.

use super::format::{FORMAT, Job, Link, Screen, ScreenKind, Step, StoredRecipe};
use std::collections::BTreeSet;

/// A step's place among the nodes, or none for the end.
pub type Next = Option<usize>;

#[derive(Clone, PartialEq)]
pub struct Node {
    pub step: Step,
    pub kind: ScreenKind,
    pub page: String,
    /// The oldest branch first. It is empty after the last step of a banner or a sign-in.
    pub next: Vec<Next>,
}

impl Node {
    pub fn is_aside(&self) -> bool {
        matches!(self.kind, ScreenKind::Banner | ScreenKind::SignIn)
    }
}

#[derive(Clone, Default, PartialEq)]
pub struct Recipe {
    pub job: Job,
    pub start: Vec<Next>,
    pub nodes: Vec<Node>,
}

impl Recipe {
    /// What may follow a node, or with none, the start.
    pub fn after(&mut self, node: Option<usize>) -> &mut Vec<Next> {
        node.map_or(&mut self.start, |node| &mut self.nodes[node].next)
    }

    pub fn link(&mut self, from: Option<usize>, to: Next) {
        let next = self.after(from);
        if !next.contains(&to) {
            next.push(to);
        }
    }

    pub fn add(&mut self, node: Node) -> usize {
        self.nodes.push(node);
        self.nodes.len() - 1
    }

    fn links_to(&self, node: usize) -> usize {
        self.nodes
            .iter()
            .flat_map(|other| &other.next)
            .chain(&self.start)
            .filter(|to| **to == Some(node))
            .count()
    }

    /// The first steps of its banners or sign-ins.
    pub fn asides(&self, kind: ScreenKind) -> Vec<usize> {
        (0..self.nodes.len())
            .filter(|at| self.nodes[*at].kind == kind && self.links_to(*at) == 0)
            .collect()
    }

    /// These nodes, and all that can follow them.
    pub fn reachable(&self, from: &[Next]) -> BTreeSet<usize> {
        let mut found = BTreeSet::new();
        let mut open: Vec<_> = from.iter().flatten().collect();
        while let Some(node) = open.pop() {
            if found.insert(*node) {
                open.extend(self.nodes[*node].next.iter().flatten());
            }
        }
        found
    }

    pub fn steps(&self) -> impl Iterator<Item = &Step> {
        self.nodes.iter().map(|node| &node.step)
    }

    /// Whether every row takes the same way.
    pub fn is_straight(&self) -> bool {
        self.start.len() <= 1 && self.nodes.iter().all(|node| node.next.len() <= 1)
    }

    /// Whether a request shows that its job is done.
    pub fn has_writes(&self) -> bool {
        self.steps().any(|step| !step.effect.writes.is_empty())
    }

    pub fn of_stored(stored: StoredRecipe) -> Result<Self, String> {
        let firsts: Vec<_> = (stored.screens.iter())
            .scan(0, |count, screen| Some(std::mem::replace(count, *count + screen.steps.len())))
            .collect();
        let linked = |links: &[Link]| {
            let next = |link: &Link| match link {
                Link::End => Ok(None),
                Link::Screen(number) => match number.checked_sub(1).and_then(|at| firsts.get(at)) {
                    Some(first) => Ok(Some(*first)),
                    None => Err(format!("it has no screen {number}")),
                },
            };
            links.iter().map(next).collect::<Result<Vec<_>, _>>()
        };
        let mut recipe = Self { job: stored.job, start: linked(&stored.start)?, nodes: Vec::new() };
        for (number, Screen { kind, page, steps, next }) in (1..).zip(stored.screens) {
            let last = steps.len().checked_sub(1).ok_or(format!("its screen {number} has no step"))?;
            for (at, step) in steps.into_iter().enumerate() {
                let next = if at == last { linked(&next)? } else { vec![Some(recipe.nodes.len() + 1)] };
                recipe.add(Node { step, kind, page: page.clone(), next });
            }
        }
        Ok(recipe)
    }

    /// The next step of the same screen.
    fn continuation(&self, at: usize) -> Option<usize> {
        let node = &self.nodes[at];
        let [Some(next)] = node.next[..] else { return None };
        let is_same = (node.kind, &node.page) == (self.nodes[next].kind, &self.nodes[next].page);
        (is_same && self.links_to(next) == 1 && node.step.effect.page.is_none()).then_some(next)
    }

    pub fn stored(&self) -> StoredRecipe {
        let continued: BTreeSet<_> = (0..self.nodes.len()).filter_map(|at| self.continuation(at)).collect();
        let firsts: Vec<_> = (0..self.nodes.len()).filter(|at| !continued.contains(at)).collect();
        let link = |next: &Next| {
            let place = next.and_then(|node| firsts.iter().position(|first| *first == node));
            place.map_or(Link::End, |place| Link::Screen(place + 1))
        };
        let screen = |first: &usize| {
            let run: Vec<_> = std::iter::successors(Some(*first), |at| self.continuation(*at)).collect();
            let last = &self.nodes[run[run.len() - 1]];
            let steps = run.iter().map(|at| self.nodes[*at].step.clone()).collect();
            Screen { kind: last.kind, page: last.page.clone(), steps, next: last.next.iter().map(link).collect() }
        };
        let start = self.start.iter().map(link).collect();
        StoredRecipe { format: FORMAT, job: self.job.clone(), start, screens: firsts.iter().map(screen).collect() }
    }
}
