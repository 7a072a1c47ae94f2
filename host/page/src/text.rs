//! The page's visible text. Each node's text is a stretch of it, so asking for one costs no walk.

use super::tree::{Flow, NodeId, NodeKind, Tree};
use std::ops::Range;

#[derive(Default)]
pub struct PageText {
    all: String,
    spans: Vec<Range<usize>>,
}

/// What stands between two words, from the weakest up.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Gap {
    None,
    Space,
    Tab,
    Line,
}

impl From<Flow> for Gap {
    fn from(flow: Flow) -> Self {
        match flow {
            Flow::Inline => Self::None,
            Flow::Box => Self::Space,
            Flow::Cell => Self::Tab,
            Flow::Block => Self::Line,
        }
    }
}

struct TextWriter {
    text: String,
    gap: Gap,
}

impl TextWriter {
    fn widen(&mut self, gap: Gap) {
        if gap > self.gap {
            self.gap = gap;
        }
    }

    fn write(&mut self, text: &str, keeps_lines: bool) {
        for letter in text.chars() {
            match letter {
                '\n' if keeps_lines => self.widen(Gap::Line),
                '\u{ad}' | '\u{200b}' | '\u{feff}' => {}
                _ if letter.is_whitespace() => self.widen(Gap::Space),
                _ => {
                    match std::mem::replace(&mut self.gap, Gap::None) {
                        _ if self.text.is_empty() => {}
                        Gap::None => {}
                        Gap::Space => self.text.push(' '),
                        Gap::Tab => self.text.push('\t'),
                        Gap::Line => self.text.push('\n'),
                    }
                    self.text.push(letter);
                }
            }
        }
    }
}

impl PageText {
    pub fn of(tree: &Tree) -> Self {
        let mut writer = TextWriter { text: String::new(), gap: Gap::None };
        let (mut spans, mut open): (Vec<Range<usize>>, Vec<NodeId>) = (Vec::with_capacity(tree.len()), Vec::new());
        let mut preformatted_until = 0;
        for id in 0..=tree.len() {
            while let Some(closed) = open.pop_if(|node| tree[*node].end <= id) {
                spans[closed].end = writer.text.len();
                writer.widen(tree[closed].flow.into());
            }
            let Some(node) = tree.nodes.get(id) else { break };
            spans.push(writer.text.len()..writer.text.len());
            open.push(id);
            writer.widen(node.flow.into());
            if node.is("pre") {
                preformatted_until = preformatted_until.max(node.end);
            }
            if node.kind == NodeKind::Text && node.is_drawn {
                writer.write(&node.text, id < preformatted_until);
            }
        }
        Self { all: writer.text, spans }
    }

    pub fn all(&self) -> &str {
        &self.all
    }

    pub fn span(&self, node: NodeId) -> Range<usize> {
        self.spans[node].clone()
    }

    pub fn of_node(&self, node: NodeId) -> &str {
        self.all[self.span(node)].trim()
    }

    /// The text between two offsets, which need not fall on characters.
    pub fn between(&self, start: usize, end: usize) -> &str {
        let end = self.all.floor_char_boundary(end);
        &self.all[self.all.ceil_char_boundary(start).min(end)..end]
    }
}
