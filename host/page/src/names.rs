//! What a person would call an element.

use super::View;
use super::roles::MAX_NAME;
use super::tree::{Flow, NodeId, NodeKind};
use bucle_core::text::{clip, squeeze, without_invisible_letters};

/// No name is looked for further into an element than this many nodes.
const REACH: usize = 300;

pub(super) fn tidy(text: &str) -> Option<String> {
    let kept = without_invisible_letters(&text[..text.floor_char_boundary(20 * MAX_NAME)]);
    Some(clip(&squeeze(&kept), MAX_NAME)).filter(|name| !name.is_empty())
}

impl View {
    pub fn name(&self, id: NodeId) -> String {
        let node = &self.tree[id];
        let attribute = |name: &str| tidy(node.attribute(name)?);
        let takes_input = node.is_field() || node.is_editor();
        let own = || match node.input_type() {
            Some("submit") => attribute("value").or(Some("Submit".into())),
            Some("reset") => attribute("value").or(Some("Reset".into())),
            Some("button" | "image") => attribute("alt").or_else(|| attribute("value")),
            _ if takes_input => self.column_name(id).or_else(|| {
                let example =
                    ["placeholder", "aria-placeholder", "data-placeholder"].into_iter().find_map(attribute)?;
                self.sure_caption(id).or(Some(example))
            }),
            _ => attribute("alt").or_else(|| tidy(&self.content(id))),
        };
        // Scripts that draw their own tooltips keep the text in an attribute of their own.
        let tooltip = || {
            let is_tooltip = |name: &str| {
                name.starts_with("data-")
                    && ["tooltip", "tooltip-content", "title", "tip"].iter().any(|end| name.ends_with(end))
            };
            // Others keep an id there, which is new each time.
            let is_id = |text: &str| {
                text.len() >= 16 && text.bytes().all(|it| it.is_ascii_alphanumeric() || b"-_".contains(&it))
            };
            node.attributes
                .iter()
                .filter(|(name, text)| is_tooltip(name) && !is_id(text))
                .find_map(|(_, text)| tidy(text))
        };
        let beside = || {
            (takes_input || self.is_box(id) || self.semantics[id].role == "slider")
                .then(|| self.column_name(id).or_else(|| self.caption(id)))?
        };
        self.stated_name(id)
            .or_else(|| self.replaced_list(id).map(|list| self.name(list)).filter(|name| !name.is_empty()))
            .or_else(own)
            .or_else(|| attribute("title"))
            .or_else(beside)
            .or_else(tooltip)
            .or_else(|| self.decoration(id).filter(|_| !takes_input))
            .unwrap_or_default()
    }

    /// The name that ARIA or a label gives it.
    pub(super) fn stated_name(&self, id: NodeId) -> Option<String> {
        self.referenced_name(id)
            .or_else(|| tidy(self.tree[id].attribute("aria-label")?))
            .or_else(|| self.label_text(id))
    }

    /// Other things that it could be called, beside its name.
    pub(super) fn aliases(&self, id: NodeId) -> Vec<String> {
        let node = &self.tree[id];
        let stated = ["aria-label", "title", "alt"].into_iter().filter_map(|name| node.attribute(name));
        let is_button = matches!(node.input_type(), Some("submit" | "button" | "reset"));
        let shown = if is_button {
            node.attribute("value")
        } else {
            (!self.is_editable(id) && !self.is_drawn_list(id)).then(|| self.text.of_node(id))
        };
        stated.chain(shown).filter_map(tidy).chain(self.label_text(id)).collect()
    }

    /// What a person falls back on for a field: the text beside it, its placeholder, or its name in the markup.
    pub(super) fn hints(&self, id: NodeId) -> Vec<String> {
        let node = &self.tree[id];
        let takes_input = node.is_field() || node.is_editor() || self.semantics[id].role == "combobox";
        // The text beside a box that has a name of its own is as likely the next item's.
        let is_named =
            if self.is_box(id) { self.stated_name(id).is_some() } else { !self.labels.of_field(id).is_empty() };
        let caption = (takes_input && !is_named).then(|| self.caption(id)).flatten();
        let is_nameless = takes_input || self.text.of_node(id).is_empty();
        let markup = ["name", "id"].into_iter().filter_map(|name| node.attribute(name).filter(|_| is_nameless));

        let icon = node.attribute("class").filter(|_| !takes_input && self.name(id).is_empty());
        markup
            .chain(icon)
            .chain(node.attribute("placeholder"))
            .filter_map(tidy)
            .chain(caption)
            .collect()
    }

    fn referenced_name(&self, id: NodeId) -> Option<String> {
        let references = self.tree[id].attribute("aria-labelledby")?.split_whitespace().take(10);
        let sources = references.filter_map(|reference| self.labels.by_html_id(&self.tree, id, reference));
        // A drawn list often names its own choice among its labels.
        let sources =
            sources.filter(|source| !self.is_drawn_list(id) || !self.tree.contains(id, *source) || *source == id);
        tidy(&sources.map(|source| self.content(source)).collect::<Vec<_>>().join(" "))
    }

    fn label_text(&self, id: NodeId) -> Option<String> {
        tidy(
            &self
                .labels
                .of_field(id)
                .iter()
                .take(10)
                .map(|label| self.content(*label))
                .collect::<Vec<_>>()
                .join(" "),
        )
    }

    /// The text inside an element as a screen reader speaks it. A hidden element is read from its markup.
    pub(super) fn content(&self, id: NodeId) -> String {
        let is_shown = self.tree[id].lays_out_text();
        let end = self.tree[id].end.min(id + REACH);
        let mut text = String::new();
        let mut at = id + 1;
        let mut box_ends = Vec::new();
        while at < end && text.len() < 20 * MAX_NAME {
            let node = &self.tree[at];
            while box_ends.pop_if(|end| *end <= at).is_some() {
                text.push(' ');
            }
            let is_heard = node.is_drawn || !is_shown;
            let stated = node
                .attribute("aria-label")
                .or(node.attribute("alt"))
                .filter(|stated| !stated.trim().is_empty());
            let is_silent = node.attribute_is("aria-hidden", "true")
                || node.is_field()
                || node.is_any(&["script", "style"])
                || node.is_frame();
            let is_svg_title = node.parent.is_some_and(|parent| self.tree[parent].is("title"));
            at = match stated {
                _ if is_silent => node.end,
                Some(stated) if is_heard => {
                    text.extend([" ", &clip(stated, MAX_NAME), " "]);
                    node.end
                }
                _ => at + 1,
            };
            if node.kind == NodeKind::Text && (is_heard || is_svg_title) {
                text.push_str(&node.text[..node.text.floor_char_boundary(20 * MAX_NAME)]);
            } else if node.flow != Flow::Inline {
                text.push(' ');
                box_ends.push(node.end);
            }
        }
        text
    }

    /// The last resort: text that CSS generates or that is hidden from screen readers, or a title further in.
    fn decoration(&self, id: NodeId) -> Option<String> {
        let inside = || self.tree.descendants(id).take(REACH).map(|inner| &self.tree[inner]);
        let drawn = inside()
            .filter(|node| node.is_drawn && !node.is("::marker"))
            .map(|node| clip(&node.text, MAX_NAME));
        tidy(&drawn.collect::<String>()).or_else(|| inside().find_map(|node| tidy(node.attribute("title")?)))
    }

    /// The title of the column that a field is in.
    fn column_name(&self, id: NodeId) -> Option<String> {
        let (_, row, column) = self.tables().place_of(&self.tree, id)?;
        tidy(&self.content(self.tables().heading(row, column)?))
    }

    /// The text around an element, from the smallest block that has more to say than it and a few buttons do.
    pub(super) fn context(&self, id: NodeId) -> String {
        let own = self.text.span(id);
        let is_telling = |outer: &NodeId| {
            const FEW: usize = 4;
            let controls = self.controls_within(*outer);
            let others = controls.iter().filter(|other| {
                controls.len() <= FEW && !self.tree.contains(**other, id) && !self.tree.contains(id, **other)
            });
            let of_buttons: usize = others
                .filter(|other| self.destination(**other).is_none())
                .map(|other| self.text.span(*other).len())
                .sum();
            self.tree[*outer].flow == Flow::Block && self.text.span(*outer).len() > own.len() + of_buttons + 2
        };
        let Some(around) = self.tree.self_and_ancestors(id).take(12).find(is_telling) else { return String::new() };
        let around = self.text.span(around);
        let start = around.start.max(own.start.saturating_sub(60));
        let end = around.end.min(own.end.min(own.start + 40) + 30);
        squeeze(self.text.between(start, end))
    }
}
