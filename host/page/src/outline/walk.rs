//! Goes through the page in reading order, and writes what a person would see.

use super::super::View;
use super::super::names::tidy;
use super::super::tables::{CellSlot, TableRow};
use super::super::tree::{Flow, NodeId, NodeKind};
use super::controls::{Describer, Lengths, says};
use super::images;
use super::lines::{Line, Lines};
use bucle_core::Rect;
use bucle_core::text::{clip, squeeze};
use std::collections::HashMap;

/// More nameless twins than this in a row are told as a range of marks.
const MAX_RUN: usize = 12;
/// A row with more text than this, in a table with no header, arranges a page.
const MAX_PLAIN_ROW: usize = 2000;
const MAX_REPEATED: usize = 200;

enum Visit {
    Enter(NodeId),
    Leave(NodeId),
    Blank(Rect),
}

pub struct Walk {
    pub lines: Vec<Line>,
    pub longest: Lengths,
    pub has_covered: bool,
}

/// Nameless controls that read alike, and are not written yet.
struct Twinned {
    text: String,
    members: Vec<(u32, Rect)>,
}

struct Walker<'a> {
    view: &'a View,
    describer: Describer<'a>,
    lines: Lines,
    twinned: Option<Twinned>,
    header_lines: HashMap<NodeId, usize>,
    /// The outline that a model acts on leaves out what is covered, and is sparing with addresses.
    is_for_acting: bool,
    has_covered: bool,
}

impl Walk {
    pub fn over(view: &View, most: Lengths, is_for_acting: bool) -> Self {
        Self::from(view.root(), view, most, is_for_acting)
    }

    pub fn from(root: Option<NodeId>, view: &View, most: Lengths, is_for_acting: bool) -> Self {
        let mut walker = Walker {
            view,
            describer: Describer::new(view, most, is_for_acting),
            lines: Lines::default(),
            twinned: None,
            header_lines: HashMap::new(),
            is_for_acting,
            has_covered: false,
        };
        if let Some(root) = root {
            walker.walk(root);
        }
        Self { lines: walker.lines.into_lines(), longest: walker.describer.longest, has_covered: walker.has_covered }
    }
}

impl Walker<'_> {
    fn walk(&mut self, root: NodeId) {
        let mut visits = vec![Visit::Enter(root)];
        while let Some(visit) = visits.pop() {
            match visit {
                Visit::Blank(area) => self.lines.blank_line(area),
                Visit::Leave(node) => self.leave(node),
                Visit::Enter(node) => {
                    visits.push(Visit::Leave(node));
                    if self.enter(node) {
                        self.push_children(node, &mut visits);
                    }
                }
            }
        }
        self.write_twinned();
    }

    /// Lists that recycle their rows, and code editors, keep them in any order and place them by position.
    fn push_children(&self, node: NodeId, visits: &mut Vec<Visit>) {
        let tree = &self.view.tree;
        let mut children: Vec<_> = tree.children(node).collect();
        let left = children.first().map(|first| tree[*first].bounds.x);
        let are_placed = children
            .iter()
            .all(|child| tree[*child].looks.is_absolute && Some(tree[*child].bounds.x) == left);
        if are_placed {
            children.sort_by(|one, other| tree[*one].bounds.y.total_cmp(&tree[*other].bounds.y));
        }
        // An editor has an element for each line, the empty ones too.
        let are_lines =
            (are_placed || tree[node].is_editor()) && children.len() > 2 && !self.view.text.of_node(node).is_empty();
        let is_empty_line = |child: NodeId| {
            let is_bare = (child..tree[child].end)
                .take(5)
                .all(|inner| tree[inner].is_any(&["div", "span", "br"]) && !self.view.is_listed(inner));
            are_lines && is_bare && tree[child].end - child < 5 && tree[child].is_visible()
        };
        let visit =
            |child: NodeId| if is_empty_line(child) { Visit::Blank(tree[child].bounds) } else { Visit::Enter(child) };
        visits.extend(children.into_iter().rev().map(visit));
    }

    fn separate(&mut self, node: NodeId) {
        match self.view.tree[node].flow {
            Flow::Inline => {}
            Flow::Box | Flow::Cell => self.lines.space(),
            Flow::Block => self.lines.end_block(),
        }
    }

    fn leave(&mut self, node: NodeId) {
        // A run of twins goes on across their boxes.
        if self.twinned.is_none() {
            self.separate(node);
        }
        if self.view.semantics[node].role == "heading" {
            self.lines.prefix.clear();
        }
    }

    fn is_covered(&mut self, node: NodeId) -> bool {
        let is_covered = self.is_for_acting && self.view.is_covered(node);
        self.has_covered |= is_covered;
        is_covered
    }

    /// Returns whether to go on to the node's children.
    fn enter(&mut self, id: NodeId) -> bool {
        let view = self.view;
        let node = &view.tree[id];
        if matches!(node.kind, NodeKind::Text | NodeKind::Pseudo) {
            self.write_text(id);
            return false;
        }
        if self.twinned.is_none() {
            self.separate(id);
        }
        if let Some(row) = view.tables().row(id).filter(|row| self.holds_data(id, row)) {
            self.write_row(id, row);
            return false;
        }
        if view.is_listed(id) && !self.is_covered(view.stand_in(id)) {
            return self.write_control(id);
        }
        if node.is_field() || self.repeats_a_name(id) {
            return false;
        }
        if let Some(text) = images::alternative(view, id) {
            if !self.is_covered(id) {
                self.write_twinned();
                self.lines.push_apart(&text, node.bounds);
            }
            return !view.text.of_node(id).is_empty() && node.is("svg");
        }
        self.announce(id);
        true
    }

    fn write_text(&mut self, id: NodeId) {
        let node = &self.view.tree[id];
        if !node.is_drawn {
            return;
        }
        let is_blank = node.text.chars().all(char::is_whitespace);
        let is_bullet = node.is("::marker") && !node.text.contains(char::is_alphanumeric);
        if is_blank && self.twinned.is_none() && !node.looks.is_unseen {
            self.lines.write(&node.text, node.looks.spacing, node.bounds);
        } else if !is_blank && !is_bullet && self.view.is_legible(id) && !self.is_covered(id) {
            self.write_twinned();
            self.lines.write(&node.text, node.looks.spacing, node.bounds);
        }
    }

    /// A label says nothing that its field's name does not.
    fn repeats_a_name(&self, id: NodeId) -> bool {
        let view = self.view;
        let Some(field) = view.tree[id].is("label").then(|| view.labels.field_of(id)).flatten() else { return false };
        view.is_listed(field)
            && view.listed_within(id).next().is_none()
            && says(&view.name(field), view.text.of_node(id))
    }

    /// Tells what a container is, where that matters.
    fn announce(&mut self, id: NodeId) {
        let view = self.view;
        let node = &view.tree[id];
        if !node.is_visible() || node.looks.is_unseen || self.is_for_acting && view.is_covered(id) {
            return;
        }
        let remark = match view.semantics[id].role {
            "heading" if !self.lines.is_cell => {
                let level = node
                    .attribute("aria-level")
                    .unwrap_or(node.tag.trim_start_matches('h'))
                    .parse()
                    .unwrap_or(2);
                self.write_twinned();
                self.lines.prefix = "#".repeat(usize::clamp(level, 1, 6)) + " ";
                return;
            }
            "dialog" | "alertdialog" => Some(match node.attribute("aria-label").and_then(tidy) {
                Some(name) => format!("(dialog: {name})"),
                None => "(dialog)".into(),
            }),
            _ if node.is("iframe") && view.content_of(id).is_none() => Some("(a frame that could not be read)".into()),
            _ => view.scrolling_of(id),
        };
        if let Some(remark) = remark {
            self.write_twinned();
            self.lines.push_line(&remark, node.bounds, None);
        }
    }

    /// Returns whether its content has to follow.
    fn write_control(&mut self, id: NodeId) -> bool {
        let view = self.view;
        let described = self.describer.describe(id);
        let member = (view.mark(id).unwrap_or(0), view.bounds(view.stand_in(id)));
        let may_be_twinned = described.is_nameless && view.semantics[id].is_plain;
        if let Some(twinned) = self.twinned.as_mut().filter(|twinned| may_be_twinned && twinned.text == described.text)
        {
            twinned.members.push(member);
            return false;
        }
        self.write_twinned();
        if may_be_twinned {
            self.twinned = Some(Twinned { text: described.text, members: vec![member] });
            return false;
        }
        let colon = if described.has_content { ":" } else { "" };
        self.lines
            .push_apart(&format!("[{}] {}{colon}", view.written(member.0), described.text), member.1);
        if let Some(remark) = view.scrolling_of(id).filter(|_| described.has_content) {
            self.lines.push_apart(&remark, member.1);
        }
        described.has_content
    }

    fn write_twinned(&mut self) {
        let Some(Twinned { text, members }) = self.twinned.take() else { return };
        for run in members.chunk_by(|one, next| one.0 + 1 == next.0) {
            let shown = if run.len() > MAX_RUN { &run[..1] } else { run };
            for (mark, area) in shown {
                self.lines.push_apart(&format!("[{}] {text}", self.view.written(*mark)), *area);
            }
            if let Some((last, area)) = run.last().filter(|_| shown.len() < run.len()) {
                let last = self.view.written(*last);
                self.lines
                    .push_apart(&format!("(and {} more like it, up to {last})", run.len() - 1), *area);
            }
        }
        self.lines.end_block();
    }

    fn holds_data(&self, id: NodeId, row: &TableRow) -> bool {
        let is_layout = row.header.is_none() && (row.slots.len() < 2 || self.view.text.span(id).len() > MAX_PLAIN_ROW);
        !self.lines.is_cell && !row.holds_table && !is_layout
    }

    fn write_row(&mut self, id: NodeId, row: &TableRow) {
        let view = self.view;
        self.write_twinned();
        let mut cells: Vec<_> = row
            .slots
            .iter()
            .map(|slot| slot.map(|slot| self.cell(slot)).unwrap_or_default())
            .collect();
        let Some(own) = row.slots.iter().flatten().rfind(|slot| !slot.is_repeat).map(|slot| slot.cell) else { return };
        if cells.iter().all(String::is_empty) {
            return;
        }
        let is_selected = view.tree[id].attribute_is("aria-selected", "true");
        if view.is_listed(id) {
            let state = if is_selected { " selected" } else { "" };
            cells[0] = format!("[{}] row{state} {}", view.written(view.mark(id).unwrap_or(0)), cells[0]);
        }
        let mut text: String = cells
            .iter()
            .map(|cell| if cell.is_empty() { "| ".into() } else { format!("| {cell} ") })
            .collect();
        text.push('|');
        let header = row.header.and_then(|header| self.header_lines.get(&header).copied());
        let line = self.lines.push_line(&text, view.bounds(own), header);
        if row.header.is_none() {
            self.header_lines.insert(id, line);
        }
    }

    /// A cell that spans repeats its text, and not its controls.
    fn cell(&mut self, CellSlot { cell, is_repeat }: CellSlot) -> String {
        let view = self.view;
        let outer = std::mem::replace(&mut self.lines, Lines::for_cell());
        if is_repeat {
            self.write_repeat(cell);
        } else {
            self.walk(cell);
        }
        let text = std::mem::replace(&mut self.lines, outer).into_cell();
        if tidy(&text).is_some() || self.is_for_acting && view.is_covered(cell) {
            return text;
        }
        images::unlabelled_icon(view, cell).unwrap_or_default().replace('|', "\\|")
    }

    fn write_repeat(&mut self, cell: NodeId) {
        const REACH: usize = 50;
        let view = self.view;
        let mut words = String::new();
        for id in view
            .tree
            .descendants(cell)
            .take(REACH)
            .filter(|id| !self.is_for_acting || !view.is_covered(*id))
        {
            match view.tree[id].kind {
                NodeKind::Text if view.is_legible(id) => words += &clip(&view.tree[id].text, MAX_REPEATED),
                NodeKind::Element if view.tree[id].flow != Flow::Inline => {
                    words += &format!(" {} ", images::alternative(view, id).unwrap_or_default());
                }
                _ => {}
            }
        }
        self.lines.push(&clip(&squeeze(&words), MAX_REPEATED), view.bounds(cell));
    }
}
