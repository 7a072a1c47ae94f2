//! Gathers words and controls into lines, and remembers where on the page each is.

use super::super::tree::Spacing;
use bucle_core::Rect;
use bucle_core::text::without_invisible_letters;

#[derive(Clone, Default)]
pub struct Line {
    pub text: String,
    pub top: f64,
    pub bottom: f64,
    /// For a row of a table, the line of its header.
    pub header: Option<usize>,
}

#[derive(Default)]
pub struct Lines {
    finished: Vec<Line>,
    current: Line,
    wants_space: bool,
    /// A block has ended. What follows gets a line of its own, unless it stands beside that block.
    wants_break: bool,
    right: f64,
    /// Goes before the next thing that is written, as a heading's `#` does.
    pub prefix: String,
    /// In a cell, everything stays on one line.
    pub is_cell: bool,
}

impl Lines {
    pub fn for_cell() -> Self {
        Self { is_cell: true, ..Self::default() }
    }

    pub fn space(&mut self) {
        self.wants_space = true;
    }

    pub fn end_block(&mut self) {
        self.wants_space = true;
        self.wants_break = !self.is_cell;
    }

    /// Whether something at this place goes on in the current line, as the columns of a list without a table do.
    fn is_beside(&self, area: Rect) -> bool {
        const TALLEST_LINE: f64 = 48.0;
        let Line { top, bottom, .. } = self.current;
        let is_level = (top..bottom).contains(&area.centre().1) && (bottom - top).max(area.height) <= TALLEST_LINE;
        is_level && area.x >= self.right - 1.0 && self.prefix.is_empty()
    }

    /// Keeps an empty line, where that is part of the text.
    pub fn blank_line(&mut self, area: Rect) {
        self.break_line();
        if !self.is_cell && self.finished.last().is_some_and(|last| !last.text.is_empty()) {
            self.finished.push(Line { top: area.y, bottom: area.bottom(), ..Line::default() });
        }
    }

    pub fn break_line(&mut self) {
        self.wants_break = false;
        if self.is_cell {
            return self.space();
        }
        let mut line = std::mem::take(&mut self.current);
        line.text = without_invisible_letters(line.text.trim_end());
        if !line.text.trim().is_empty() {
            self.finished.push(line);
        }
    }

    /// Adds text as it is.
    pub fn push(&mut self, text: &str, area: Rect) {
        if std::mem::take(&mut self.wants_break) && !self.current.text.is_empty() {
            if self.is_beside(area) {
                self.current.text.push('\t');
            } else {
                self.break_line();
            }
        }
        self.right = area.right();
        let line = &mut self.current;
        if line.text.is_empty() {
            line.top = area.y;
            line.bottom = area.bottom();
        } else if self.wants_space && !line.text.ends_with([' ', '\t']) {
            line.text.push(' ');
        }
        self.wants_space = false;
        line.top = line.top.min(area.y);
        line.bottom = line.bottom.max(area.bottom());
        line.text += &std::mem::take(&mut self.prefix);
        line.text += text;
    }

    /// Adds something that is set off from its neighbours, such as a control.
    pub fn push_apart(&mut self, text: &str, area: Rect) {
        self.space();
        self.push(text, area);
        self.space();
    }

    /// Adds a line of its own, and returns its place.
    pub fn push_line(&mut self, text: &str, area: Rect, header: Option<usize>) -> usize {
        self.break_line();
        self.push(text, area);
        self.current.header = header;
        self.break_line();
        self.finished.len().saturating_sub(1)
    }

    /// Adds the content of a text node.
    pub fn write(&mut self, text: &str, spacing: Spacing, area: Rect) {
        if spacing == Spacing::Collapsed {
            return self.write_words(text, area);
        }
        let count = text.split('\n').count();
        let height = area.height / count as f64;
        for (place, line) in text.split('\n').enumerate() {
            let area = Rect { y: area.y + place as f64 * height, height, ..area };
            if place > 0 {
                self.keep_line_break(area);
            }
            if line.is_empty() && (1..count - 1).contains(&place) {
                self.blank_line(area);
            }
            match spacing {
                Spacing::Kept if !line.is_empty() => self.push(&line.replace('\u{a0}', " "), area),
                _ => self.write_words(line, area),
            }
        }
    }

    fn keep_line_break(&mut self, area: Rect) {
        if self.is_cell && !self.current.text.is_empty() {
            self.push("\\n", area);
        } else {
            self.break_line();
        }
    }

    /// No-break spaces stay, since editors indent with them.
    fn write_words(&mut self, text: &str, area: Rect) {
        for (place, word) in text.split(|letter: char| letter.is_ascii_whitespace()).enumerate() {
            self.wants_space |= place > 0;
            if word.contains('\u{a0}') {
                self.push(&word.replace('\u{a0}', " "), area);
            } else if !word.is_empty() {
                self.push(word, area);
            }
        }
    }

    pub fn into_cell(self) -> String {
        self.current.text.trim_end().trim_end_matches("\\n").replace('|', "\\|")
    }

    pub fn into_lines(mut self) -> Vec<Line> {
        self.break_line();
        self.finished
    }
}
