//! The text that a person reads as the name of a field that has no label.

use super::View;
use super::names::tidy;
use super::tree::{Flow, NodeId, NodeKind};
use bucle_core::Rect;
use std::ops::Range;

/// No caption is looked for further from its field than this many nodes.
const REACH: usize = 300;
const MAX_CAPTION: usize = 80;
/// Only a caption as short as this, and this near in pixels, is believed over a placeholder.
const SHORT_CAPTION: usize = 40;
const NEAR: f64 = 40.0;
/// An element no higher than this is one item of a list.
const HIGHEST_ITEM: f64 = 100.0;
/// How many controls are looked at, of those around a field.
const MAX_NEIGHBOURS: usize = 50;

fn are_level(one: Rect, other: Rect) -> bool {
    let shared = one.bottom().min(other.bottom()) - one.y.max(other.y);
    shared > one.height.min(other.height) / 3.0
}

fn are_aligned(one: Rect, other: Rect) -> bool {
    one.x < other.right() && other.x < one.right()
}

fn vertical_gap(one: Rect, other: Rect) -> f64 {
    (one.y - other.bottom()).max(other.y - one.bottom())
}

impl View {
    pub(super) fn caption(&self, field: NodeId) -> Option<String> {
        let words = if self.is_box(field) { self.words_for_box(field) } else { self.words_for_field(field) };
        self.line_of(words?, field)
    }

    /// A caption that is surely one, and not a title or a sentence that happens to come before the field.
    pub(super) fn sure_caption(&self, field: NodeId) -> Option<String> {
        let words = self.words_for_field(field)?;
        let caption = self.line_of(words, field)?;
        let is_short_phrase = caption.chars().count() <= SHORT_CAPTION
            && caption.starts_with(|first: char| !first.is_numeric())
            && !caption.ends_with(['.', '!', '…', '。']);
        let is_in_bar = self.apart_from(words, field).last().is_some_and(|outer| {
            let mut around = self.tree.self_and_ancestors(outer).take(3);
            around.any(|it| self.tree[it].is_any(&["header", "nav"]) || self.semantics[it].role == "toolbar")
        });
        let heads_several = || self.next_field(field).is_some_and(|next| self.words_for_field(next).is_none());
        let is_placed = self.is_beside(words, field)
            || vertical_gap(self.bounds(words), self.bounds(field)) <= NEAR && !heads_several();
        let is_stated = self.tree.closest(words, "label").is_some() || words < field && caption.ends_with([':', '：']);
        let is_likely =
            words < field && is_short_phrase && is_placed && !is_in_bar && self.semantics[field].role != "searchbox";
        ((is_stated || is_likely) && !self.is_title(words)).then_some(caption)
    }

    fn words_for_field(&self, field: NodeId) -> Option<NodeId> {
        let before = self.words_before(field).filter(|words| !self.is_in_other_control(*words, field));
        let after = self.words_after(field).filter(|words| !self.is_in_other_control(*words, field));
        let is_own =
            |words: &NodeId| self.item_of(field).is_some_and(|item| self.is_only_field_in(item, field, *words));
        // A heading over a row of fields is the name of none of them.
        let starts_row = self
            .next_field(field)
            .is_some_and(|next| are_level(self.bounds(next), self.bounds(field)));
        before
            .filter(|words| self.is_beside(*words, field))
            .or_else(|| self.words_over_column(field))
            .or_else(|| {
                after
                    .filter(|words| self.tree.closest(*words, "label").is_some())
                    .filter(is_own)
                    .filter(|_| {
                        !before
                            .as_ref()
                            .is_some_and(|words| is_own(words) || self.tree.closest(*words, "label").is_some())
                    })
            })
            .or(before.filter(|words| !(starts_row && self.is_title(*words))))
            .or(after.filter(|words| self.is_beside(*words, field) && !self.leads_next_field(*words, field)))
            .or_else(|| self.words_on_button_above(field).filter(is_own))
    }

    /// Some forms make each caption a button, which opens a menu for its field.
    fn words_on_button_above(&self, field: NodeId) -> Option<NodeId> {
        let words = self.words_before(field)?;
        let is_above = (-1.0..=NEAR).contains(&(self.bounds(field).y - self.bounds(words).bottom()));
        let is_first =
            self.tree.descendants(self.item_of(field)?).take(REACH).find(|it| self.has_words(*it)) == Some(words);
        let is_on_button = self.apart_from(words, field).any(|outer| self.semantics[outer].role == "button");
        (is_above && is_first && is_on_button).then_some(words)
    }

    /// A box takes its caption from its own item, and from its own line before any other.
    fn words_for_box(&self, field: NodeId) -> Option<NodeId> {
        let item = self.item_of(field)?;
        let is_usable = |words: &NodeId| {
            let is_button = |outer: NodeId| self.semantics[outer].role == "button";
            (self.tree.contains(item, *words) || self.is_beside(*words, field))
                && !self.apart_from(*words, field).any(is_button)
        };
        let before = self.words_before(field).filter(is_usable);
        let after = self.words_after(field).filter(is_usable);
        // An item that ends in its box begins with its title, and a price or a description comes between.
        let title = |words: NodeId| {
            let is_one_item = self.is_only_field_in(item, field, words) && self.bounds(item).height <= HIGHEST_ITEM;
            let mut all = self.tree.descendants(item).take(REACH).filter(|_| is_one_item);
            let first = all.find(|it| self.has_words(*it) && self.text.of_node(*it).contains(char::is_alphabetic));
            first.filter(|first| *first < words && is_usable(first)).unwrap_or(words)
        };
        let Some((before, after)) = before.zip(after) else { return after.or(before.map(title)) };
        let standing = |words: NodeId| {
            let is_prose = !self.is_in_other_control(words, field);
            let has_letters = self.text.of_node(words).contains(char::is_alphabetic);
            (self.is_beside(words, field), self.tree.contains(item, words), has_letters && is_prose, has_letters)
        };
        let leads = match standing(before).cmp(&standing(after)) {
            std::cmp::Ordering::Equal => self.do_captions_lead(field, item, before, after),
            order => order.is_gt(),
        };
        Some(if leads { title(before) } else { after })
    }

    /// Where boxes and texts take turns, the two ends of the run tell which text goes with which box.
    fn do_captions_lead(&self, field: NodeId, item: NodeId, before: NodeId, after: NodeId) -> bool {
        let is_on_line = self.is_beside(after, field);
        let is_in_run = |other: &NodeId| {
            let is_placed = !is_on_line || are_level(self.place_of(*other), self.place_of(field));
            self.is_box(*other) && self.tree.contains(item, *other) && is_placed
        };
        let next = |inner: &NodeId| self.next_field(*inner).filter(is_in_run);
        let previous = |inner: &NodeId| self.previous_field(*inner).filter(is_in_run);
        let first = std::iter::successors(Some(field), previous).take(MAX_NEIGHBOURS).last().unwrap_or(field);
        let last = std::iter::successors(Some(field), next).take(MAX_NEIGHBOURS).last().unwrap_or(field);
        let counts = |words: NodeId, end: NodeId| {
            let is_placed = if is_on_line { self.is_beside(words, end) } else { self.tree.contains(item, words) };
            is_placed && !self.is_title(words) && !self.is_in_other_control(words, end)
        };
        let opens = self.words_before(first).is_some_and(|words| counts(words, first));
        // The last choice may be a field for one's own answer.
        let closes = self.words_after(last).is_some_and(|words| counts(words, last))
            || self
                .next_field(last)
                .is_some_and(|next| are_level(self.place_of(next), self.place_of(last)));
        let gap = |words: NodeId| vertical_gap(self.bounds(words), self.place_of(field));
        match (opens, closes) {
            (true, true) => !is_on_line && gap(before) <= gap(after) + 4.0,
            (opens, _) => opens,
        }
    }

    /// The text that stands over a field, where a row of captions comes before a row of fields.
    fn words_over_column(&self, field: NodeId) -> Option<NodeId> {
        let own = self.bounds(field);
        let mut row = Vec::new();
        for id in (0..field).rev().take(REACH) {
            let is_in_row = || row.first().is_none_or(|first| are_level(self.bounds(*first), self.bounds(id)));
            let is_field = self.is_rival(id, field) && self.tree[id].is_visible();
            if is_field && !(row.is_empty() && are_level(self.bounds(id), own)) || self.has_words(id) && !is_in_row() {
                break;
            }
            row.extend(self.has_words(id).then_some(id));
        }
        let cell = |words: &NodeId| self.apart_from(*words, field).find(|it| self.tree[*it].flow != Flow::Inline);
        let has_columns = row.first().and_then(cell) != row.last().and_then(cell);
        let is_in_row_of_fields = [self.previous_field(field), self.next_field(field)]
            .into_iter()
            .flatten()
            .any(|other| are_level(self.bounds(other), own));
        let is_over = |words: &NodeId| {
            let is_near = (-1.0..=NEAR).contains(&(own.y - self.bounds(*words).bottom()));
            is_near && are_aligned(self.bounds(*words), own) && self.is_free(*words, field)
        };
        row.into_iter()
            .rev()
            .find(is_over)
            .filter(|words| has_columns && is_in_row_of_fields && !self.is_in_other_control(*words, field))
    }

    fn words_before(&self, field: NodeId) -> Option<NodeId> {
        let from = self.previous_field(field).map_or(0, |previous| self.tree[previous].end);
        let words = (from..field).rev().take(REACH).find(|id| self.has_words(*id))?;
        let follows_box = self.previous_field(field).is_some_and(|it| self.is_box(it) && self.is_beside(words, it));
        let is_taken = follows_box && !self.is_beside(words, field);
        (self.is_free(words, field) && !is_taken).then_some(words)
    }

    fn words_after(&self, field: NodeId) -> Option<NodeId> {
        let to = self.next_field(field).unwrap_or(self.tree.len());
        let words = (self.tree[field].end..to).take(REACH).find(|id| self.has_words(*id))?;
        let is_taken = self.leads_next_field(words, field) && !self.is_beside(words, field);
        (self.is_free(words, field) && !is_taken).then_some(words)
    }

    fn leads_next_field(&self, words: NodeId, field: NodeId) -> bool {
        self.next_field(field).is_some_and(|next| self.is_beside(words, next))
    }

    fn has_words(&self, id: NodeId) -> bool {
        self.tree[id].kind == NodeKind::Text && self.text.of_node(id).contains(char::is_alphanumeric)
    }

    /// Whether a text belongs to no other field, and is no message that comes and goes.
    fn is_free(&self, words: NodeId, field: NodeId) -> bool {
        let is_taken = |outer: NodeId| {
            let labelled = self.labels.field_of(outer).filter(|other| self.tree[*other].is_plain_to_see());
            labelled.is_some_and(|other| other != field) || self.tree[outer].has_role(&["alert", "status", "tooltip"])
        };
        let holds_field = |outer: NodeId| {
            let inside = self.controls_within(outer).iter().take(MAX_NEIGHBOURS);
            inside.chain([&outer]).any(|other| self.is_rival(*other, field))
        };
        let span = self.text.span(words);
        let range = self.caption_range(field);
        range.start <= span.start
            && span.end <= range.end
            && self.tree[words].document == self.tree[field].document
            && !self.apart_from(words, field).any(is_taken)
            && !self.apart_from(words, field).last().is_some_and(holds_field)
    }

    /// A text and the elements around it, as far as those do not hold the field too.
    fn apart_from(&self, words: NodeId, field: NodeId) -> impl Iterator<Item = NodeId> {
        self.tree
            .self_and_ancestors(words)
            .take_while(move |outer| !self.tree.contains(*outer, field))
    }

    fn is_in_other_control(&self, words: NodeId, field: NodeId) -> bool {
        self.apart_from(words, field)
            .any(|outer| self.semantics[outer].is_control && !self.tree[outer].is("label"))
    }

    fn is_title(&self, words: NodeId) -> bool {
        let mut around = self.tree.self_and_ancestors(words);
        around.any(|outer| self.semantics[outer].role == "heading" || self.tree[outer].is("legend"))
    }

    /// On one line, in the text or on the screen.
    fn is_beside(&self, words: NodeId, field: NodeId) -> bool {
        let (first, second) = (words.min(field), words.max(field));
        let start = self.text.span(first).end;
        // The break before a text counts as a part of that text.
        let end = self.text.span(second).start + usize::from(second == words);
        let is_hidden = !self.tree[field].is_plain_to_see();
        are_level(self.bounds(words), self.place_of(field))
            || is_hidden && second == words && !self.text.between(start, end).contains('\n')
    }

    /// A styled box may be moved out of sight, and is then where its wrapper is.
    fn place_of(&self, field: NodeId) -> Rect {
        let mut around = self.tree.self_and_ancestors(field).take(3);
        let is_placed = |it: &NodeId| self.tree[*it].is_visible() && self.bounds(*it).bottom() > 0.0;
        self.bounds(around.find(is_placed).unwrap_or(field))
    }

    /// The smallest element around a field that has text besides.
    fn item_of(&self, field: NodeId) -> Option<NodeId> {
        let own = self.text.span(field);
        self.tree.self_and_ancestors(field).find(|outer| {
            let all = self.text.span(*outer);
            let parts = [self.text.between(all.start, own.start), self.text.between(own.end, all.end)];
            parts.iter().any(|part| part.contains(char::is_alphanumeric))
        })
    }

    fn is_only_field_in(&self, item: NodeId, field: NodeId, words: NodeId) -> bool {
        let mut others = [self.previous_field(field), self.next_field(field)].into_iter().flatten();
        self.tree.contains(item, words)
            && !self.tree[item].is_any(&["body", "form"])
            && !others.any(|other| self.tree.contains(item, other))
    }

    /// Whether a control is another field, which has a claim to a caption too.
    fn is_rival(&self, other: NodeId, field: NodeId) -> bool {
        let node = &self.tree[other];
        let takes_value = self.is_box(other)
            || matches!(self.semantics[other].role, "textbox" | "searchbox" | "combobox" | "spinbutton" | "slider")
            || node.input_type() == Some("file");
        self.semantics[other].is_control && takes_value && self.divides(other, field)
    }

    fn divides(&self, other: NodeId, field: NodeId) -> bool {
        let is_nested = self.tree.contains(other, field) || self.tree.contains(field, other);
        // A styled list follows the native one that it replaces, and shares its caption.
        let is_replaced = self.tree[other].is("select") && !self.tree[other].is_plain_to_see();
        !is_nested && !is_replaced
    }

    fn previous_field(&self, field: NodeId) -> Option<NodeId> {
        let earlier = &self.controls[..self.controls.partition_point(|control| *control < field)];
        earlier
            .iter()
            .rev()
            .take(MAX_NEIGHBOURS)
            .copied()
            .find(|other| self.is_rival(*other, field))
    }

    fn next_field(&self, field: NodeId) -> Option<NodeId> {
        let later = &self.controls[self.controls.partition_point(|control| *control < field)..];
        later.iter().take(MAX_NEIGHBOURS).copied().find(|other| self.is_rival(*other, field))
    }

    /// The line that a text is part of, up to the controls on either side.
    fn line_of(&self, words: NodeId, field: NodeId) -> Option<String> {
        let own = self.text.span(words);
        let place = self.controls.partition_point(|control| *control < words);
        let ends_line =
            |other: &&NodeId| !self.tree.contains(**other, words) && (**other == field || self.divides(**other, field));
        let previous = self.controls[..place].iter().rev().take(5).find(ends_line);
        let next = self.controls[place..].iter().take(5).find(ends_line);
        let is_own_box = |outer: &NodeId| {
            self.semantics[*outer].is_control || self.tree[*outer].flow == Flow::Box && !self.is_beside(words, field)
        };
        let outer = self
            .apart_from(words, field)
            .find(is_own_box)
            .map_or(0..usize::MAX, |it| self.text.span(it));
        let from = previous.map_or(0, |control| self.text.span(*control).end).max(outer.start);
        let to = next.map_or(usize::MAX, |control| self.text.span(*control).start).min(outer.end);
        let from = from.max(own.start.saturating_sub(4 * MAX_CAPTION));
        let to = to.min(own.start + 4 * MAX_CAPTION);
        // A text's span begins with the break before it.
        let start = own.end - self.text.between(own.start, own.end).trim_start().len();
        let head = self.text.between(from, start).rsplit(['\n', '\t']).next()?;
        let tail = self.text.between(start, to).split(['\n', '\t']).next()?;
        tidy(&format!("{head}{tail}")).filter(|caption| caption.chars().count() <= MAX_CAPTION)
    }

    /// The part of the page's text that may hold a field's caption. In a table of data, that is its own cell.
    fn caption_range(&self, id: NodeId) -> Range<usize> {
        let Some((cell, row, column)) = self.tables().place_of(&self.tree, id) else { return 0..usize::MAX };
        let own = self.text.span(cell);
        let neighbour = |column: usize| row.slots.get(column).copied().flatten().map(|slot| self.text.span(slot.cell));
        let before = column.checked_sub(1).and_then(neighbour).unwrap_or(own.clone());
        // A form that is laid out as a table has captions and fields by turns.
        let is_form = column % 2 == 1 || self.text.between(before.start, before.end).ends_with(':');
        match row.slots.len() {
            _ if row.header.is_some() => own,
            ..=2 => 0..usize::MAX,
            _ if is_form => before.start..own.end,
            _ if column == 0 => own.start..neighbour(1).map_or(own.end, |after| after.end),
            _ => own,
        }
    }
}
