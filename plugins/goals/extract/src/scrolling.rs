//! Scrolls a list. A jump to the end is quickest, but a list that draws only the rows in sight has to be gone through.

use crate::rows::fingerprint;
use bucle_sdk::prelude::*;
use std::collections::HashSet;

/// Less than a whole screen, so that a row at the edge is seen whole once.
const SCREENFUL: f64 = 0.9;
/// If fewer rows than this are gone after a jump, they may have been a clock or a spinner.
const VANISHED: usize = 3;
/// Markup that lists use when they recycle their rows.
const RECYCLING: &str = "[aria-rowcount], [data-index][style], [style*=translateY], \
    [style*=absolute][style*=top] + [style*=absolute][style*=top]";

/// The items of a page. None where a model reads it.
type Items<'a> = Option<&'a [Element]>;

#[derive(Default)]
pub struct Scroller {
    /// What was drawn before a jump to the end.
    before_jump: Option<HashSet<u64>>,
    /// The place of the last item then.
    place_before_jump: Option<i64>,
    /// Whether that is items or lines. A run that learns its selectors goes from one to the other.
    jumped_with_items: bool,
    /// The list has to be scrolled a screen at a time.
    pub is_gradual: bool,
    pub is_at_bottom: bool,
    was_probed: bool,
}

fn drawn_rows(page: &Page, items: Items) -> HashSet<u64> {
    match items {
        Some(items) => items.iter().map(|item| fingerprint(&item.text())).collect(),
        None => page.text().lines().map(|line| fingerprint(&line)).collect(),
    }
}

/// How far down the list each item stands, wherever its pane is scrolled to.
pub fn places(items: &[Element]) -> impl Iterator<Item = i64> {
    const MAX_LEVELS: usize = 8;
    let around = std::iter::successors(items.first().and_then(Element::parent), Element::parent);
    let boxes: Vec<_> = around.take(MAX_LEVELS).map(|outer| outer.bounds()).collect();
    let content = boxes
        .windows(2)
        .find(|pair| pair[0].height > pair[1].height + 1.0 && pair[1].height > 0.0);
    let top = content.map_or(0.0, |pair| pair[0].y);
    items.iter().map(move |item| (item.bounds().y - top).round() as i64)
}

fn last(items: Items<'_>) -> Option<&Element> {
    items?.last()
}

fn by_pixels(items: Items, dy: i32) -> Action {
    last(items).map_or_else(|| Action::scroll(0, dy), |item| Action::scroll_within(item, 0, dy))
}

impl Scroller {
    pub fn is_midway(&self) -> bool {
        self.is_gradual && !self.is_at_bottom
    }

    /// A list with a pager may recycle its rows as well. Finding out takes a step, so it is done once, on suspicion.
    pub fn wants_probe(&mut self, page: &Page) -> bool {
        let is_first_time = !std::mem::replace(&mut self.was_probed, true);
        is_first_time && !self.is_gradual && page.query(RECYCLING).is_ok_and(|found| !found.is_empty())
    }

    pub fn jump(&mut self, page: &Page, items: Items) -> Action {
        self.jumped_with_items = items.is_some();
        self.before_jump = Some(drawn_rows(page, items));
        self.place_before_jump = items.filter(|items| items.len() >= VANISHED).and_then(|items| places(items).max());
        by_pixels(items, i32::MAX).because("looking for more records")
    }

    /// If the rows before a jump are gone after it, those in between were never drawn.
    pub fn has_skipped_rows(&mut self, page: &Page, items: Items) -> bool {
        let items = items.filter(|_| self.jumped_with_items);
        let vanished = self
            .before_jump
            .take()
            .map_or(0, |before| before.difference(&drawn_rows(page, items)).count());
        // Rows that read alike show it only by where they stand.
        let has_moved_on = |last| items.and_then(|items| places(items).min()).is_some_and(|first| first > last);
        self.place_before_jump.take().is_some_and(has_moved_on) || vanished >= VANISHED
    }

    pub fn start_at_top(&mut self, items: Items) -> Action {
        self.is_gradual = true;
        self.is_at_bottom = false;
        by_pixels(items, -i32::MAX).because("the list draws only the rows in sight")
    }

    /// While rows keep coming, the last one goes to where the first one is, which is drawn for sure.
    pub fn onward(&self, items: Items, has_new_rows: bool) -> Action {
        let tops = || items.into_iter().flatten().map(|item| item.bounds().y);
        let drawn = tops().fold(f64::MIN, f64::max) - tops().fold(f64::MAX, f64::min);
        let action = match drawn >= 1.0 && has_new_rows {
            true => by_pixels(items, drawn as i32),
            false => Action::scroll_screens(last(items), 0.0, SCREENFUL),
        };
        action.because("on to the following rows")
    }

    pub fn back_a_screen(&mut self, items: Items) -> Action {
        self.is_at_bottom = false;
        Action::scroll_screens(last(items), 0.0, -SCREENFUL)
    }
}
