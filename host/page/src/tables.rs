//! Tables and ARIA grids as rows of columns.

use super::tree::{Node, NodeId, NodeKind, Tree};
use std::collections::HashMap;

const MAX_COLUMNS: usize = 500;
/// Spans multiply, so a small page could otherwise fill the memory.
const MAX_SLOTS: usize = 2_000_000;

/// One column of one row. A cell that spans several is in each of them.
#[derive(Clone, Copy)]
pub struct CellSlot {
    pub cell: NodeId,
    pub is_repeat: bool,
}

pub struct TableRow {
    pub slots: Vec<Option<CellSlot>>,
    /// The row that heads its columns. A header has none.
    pub header: Option<NodeId>,
    /// A row around another table arranges the page, and holds no data.
    pub holds_table: bool,
}

#[derive(Default)]
pub struct Tables {
    rows: HashMap<NodeId, TableRow>,
    /// Each cell's row and first column.
    places: HashMap<NodeId, (NodeId, usize)>,
    slots: usize,
}

/// A table as the markup has it.
#[derive(Default)]
struct Markup {
    table: NodeId,
    rows: Vec<(NodeId, Vec<NodeId>)>,
    rows_with_tables: Vec<NodeId>,
}

fn is_table(node: &Node) -> bool {
    node.is("table") && !node.has_role(&["presentation", "none"]) || node.has_role(&["table", "grid", "treegrid"])
}

fn is_cell(node: &Node) -> bool {
    node.is_any(&["td", "th"]) || node.has_role(&["cell", "gridcell", "columnheader", "rowheader"])
}

fn number(cell: &Node, names: &[&str]) -> Option<usize> {
    names.iter().find_map(|name| cell.attribute(name)?.trim().parse().ok())
}

fn read_markup(tree: &Tree) -> Vec<Markup> {
    let mut finished = Vec::new();
    let mut open: Vec<Markup> = Vec::new();
    for (id, node) in tree.nodes.iter().enumerate().filter(|(_, node)| node.kind == NodeKind::Element) {
        while let Some(closed) = open.pop_if(|markup| !tree.contains(markup.table, id)) {
            finished.push(closed);
        }
        if let Some(markup) = open.last_mut() {
            let row = markup.rows.last_mut().filter(|(row, _)| tree.contains(*row, id));
            match row {
                Some((row, _)) if (is_table(node) || node.is("table")) && node.has_box() => {
                    markup.rows_with_tables.push(*row)
                }
                Some((_, cells))
                    if is_cell(node)
                        && node.has_box()
                        && !cells.last().is_some_and(|last| tree.contains(*last, id)) =>
                {
                    cells.push(id);
                }
                None if node.is("tr") || node.has_role(&["row"]) => markup.rows.push((id, Vec::new())),
                _ => {}
            }
        }
        if is_table(node) {
            open.push(Markup { table: id, ..Markup::default() });
        }
    }
    finished.extend(open);
    finished
}

fn is_header(tree: &Tree, row: NodeId, cells: &[NodeId]) -> bool {
    let heads = |cell: &NodeId| {
        tree[*cell].is("th") && !tree[*cell].attribute_is("scope", "row") || tree[*cell].has_role(&["columnheader"])
    };
    let is_in_head = tree[row].parent.is_some_and(|group| tree[group].is("thead"));
    // The corner of a cross table is often a plain cell. A row of filters under the titles is no header.
    let is_corner = |cell: &NodeId| {
        tree.descendants(*cell)
            .all(|inner| tree[inner].text.trim().is_empty() && !tree[inner].is_field())
    };
    let has_titles = cells.iter().any(|cell| !is_corner(cell))
        && tree.descendants(row).filter(|inner| tree[*inner].is_field()).count() <= 1;
    cells.len() > 1
        && has_titles
        && (is_in_head || cells.iter().any(heads) && cells.iter().all(|cell| heads(cell) || is_corner(cell)))
}

impl Tables {
    pub fn of(tree: &Tree) -> Self {
        let mut tables = Self::default();
        for markup in read_markup(tree) {
            tables.lay_out(tree, markup);
        }
        tables
    }

    fn lay_out(&mut self, tree: &Tree, Markup { rows, rows_with_tables, .. }: Markup) {
        // A span of 100 is how pages say "all columns".
        let widest = rows.iter().map(|(_, cells)| cells.len()).max().unwrap_or(0).max(2);
        // For each column, the cell that reaches down into it, and for how many more rows.
        let mut reaching: Vec<(NodeId, usize)> = Vec::new();
        let mut header = None;
        let mut group = None;
        for (row, cells) in rows {
            if cells.is_empty() || self.slots > MAX_SLOTS {
                continue;
            }
            if tree[row].is("tr") && std::mem::replace(&mut group, tree[row].parent) != tree[row].parent {
                reaching.clear();
            }
            let mut slots: Vec<_> = reaching
                .iter()
                .map(|&(cell, left)| (left > 0).then_some(CellSlot { cell, is_repeat: true }))
                .collect();
            for (_, left) in &mut reaching {
                *left = left.saturating_sub(1);
            }
            let mut column = 0;
            for &cell in &cells {
                let stated = number(&tree[cell], &["aria-colindex"]).filter(|index| *index <= MAX_COLUMNS);
                column = column.max(stated.unwrap_or(0).saturating_sub(1));
                while slots.get(column).is_some_and(Option::is_some) {
                    column += 1;
                }
                let across = number(&tree[cell], &["colspan", "aria-colspan"])
                    .unwrap_or(1)
                    .clamp(1, widest.min(MAX_COLUMNS));
                // A span of 0 reaches to the end of its group of rows.
                let below = number(&tree[cell], &["rowspan", "aria-rowspan"]).unwrap_or(1).wrapping_sub(1);
                let across = if column > MAX_COLUMNS { 1 } else { across };
                slots.resize(slots.len().max(column + across), None);
                reaching.resize(slots.len(), (cell, 0));
                self.places.insert(cell, (row, column));
                for offset in 0..across {
                    slots[column + offset] = Some(CellSlot { cell, is_repeat: offset > 0 });
                    reaching[column + offset] = (cell, below);
                }
                column += across;
            }
            while slots.pop_if(|slot| slot.is_none()).is_some() {}
            while reaching.pop_if(|(_, left)| *left == 0).is_some() {}
            self.slots += slots.capacity();
            let heads = is_header(tree, row, &cells);
            let holds_table = rows_with_tables.binary_search(&row).is_ok();
            self.rows.insert(row, TableRow { slots, header: header.filter(|_| !heads), holds_table });
            if heads {
                header = Some(row);
            }
        }
    }

    pub fn row(&self, node: NodeId) -> Option<&TableRow> {
        self.rows.get(&node)
    }

    /// The cell around a node, its row and its column.
    pub fn place_of(&self, tree: &Tree, node: NodeId) -> Option<(NodeId, &TableRow, usize)> {
        let (cell, (row, column)) =
            tree.self_and_ancestors(node).find_map(|outer| Some((outer, self.places.get(&outer)?)))?;
        Some((cell, self.rows.get(row)?, *column))
    }

    /// The cell that heads a column of a row.
    pub fn heading(&self, row: &TableRow, column: usize) -> Option<NodeId> {
        Some((*self.rows.get(&row.header?)?.slots.get(column)?)?.cell)
    }
}
