//! The lines of a table, whatever its format, and the limits on their size.

use anyhow::ensure;

pub const MAX_LINES: usize = 1 << 20;
pub const MAX_COLUMNS: usize = 1 << 14;
const MAX_CELLS: usize = 5_000_000;
const MAX_TEXT: usize = 128 << 20;
/// Begins a cell that holds an error such as `#N/A`. It matters only in a column that is used.
pub const FAULTY: char = '\0';

/// Counts what is held in memory, since a small file can stand for far more.
#[derive(Default)]
pub struct CellBudget {
    cells: usize,
    bytes: usize,
}

impl CellBudget {
    pub fn take(&mut self, text: &str) -> anyhow::Result<()> {
        self.cells += 1;
        self.bytes += text.len();
        ensure!(self.cells <= MAX_CELLS, "it has more than {MAX_CELLS} cells; split it, or remove unused columns");
        ensure!(
            self.bytes <= MAX_TEXT,
            "its cells hold more than {} MiB of text; split it, or remove unused columns",
            MAX_TEXT >> 20
        );
        Ok(())
    }
}

/// A line of a file. Only filled cells are kept, so one far to the right costs no more than any other.
#[derive(Clone)]
pub struct SourceLine {
    pub number: usize,
    /// How many cells separated text has in it, empty ones included. A workbook does not say.
    pub width: Option<usize>,
    /// A repeated header stood before it, so the gap to the line before is no empty line.
    pub follows_header: bool,
    /// In the order of their columns.
    cells: Vec<(usize, Box<str>)>,
}

impl SourceLine {
    pub fn new(number: usize, width: Option<usize>) -> Self {
        Self { number, width, follows_header: false, cells: Vec::new() }
    }

    fn index_of(&self, column: usize) -> Result<usize, usize> {
        self.cells.binary_search_by_key(&column, |(at, _)| *at)
    }

    pub fn cell(&self, column: usize) -> &str {
        self.index_of(column).map_or("", |index| &self.cells[index].1)
    }

    pub fn set(&mut self, column: usize, text: &str) {
        match (self.index_of(column), text.is_empty()) {
            (Ok(index), true) => drop(self.cells.remove(index)),
            (Ok(index), false) => self.cells[index].1 = text.into(),
            (Err(_), true) => {}
            (Err(index), false) => self.cells.insert(index, (column, text.into())),
        }
    }

    /// The filled cells, each with its column.
    pub fn filled(&self) -> impl DoubleEndedIterator<Item = (usize, &str)> + Clone {
        self.cells.iter().map(|(column, text)| (*column, &**text))
    }

    pub fn filled_count(&self) -> usize {
        self.cells.len()
    }

    /// How many cells are filled from one column to another, both included.
    pub fn filled_between(&self, left: usize, right: usize) -> usize {
        let before = |column| self.index_of(column).unwrap_or_else(|index| index);
        before(right + 1) - before(left)
    }
}

/// As a spreadsheet calls it: `B3`. Columns count from 0, and lines from 1.
pub fn cell_name(column: usize, line: usize) -> String {
    let places = std::iter::successors(Some(column), |rest| (rest / 26).checked_sub(1));
    places.fold(line.to_string(), |name, rest| format!("{}{name}", char::from(b'A' + (rest % 26) as u8)))
}
