//! An element as plugins get it.

use super::View;
use super::tree::{NodeId, NodeKind};
use bucle_core::text::{clip, squeeze};
use bucle_core::{Answer, Element, lock};
use std::sync::Arc;

const MAX_TEXT: usize = 100_000;
const MAX_CONTROL_TEXT: usize = 2000;
const MAX_ATTRIBUTE: usize = 4096;
const MAX_OPTIONS: usize = 1000;
/// Nested elements repeat each other's text, so an answer can be far larger than its page.
const MAX_ANSWER_BYTES: usize = 48 << 20;

pub struct ListOption {
    pub label: String,
    pub value: String,
    pub is_disabled: bool,
    pub is_selected: bool,
}

impl View {
    pub fn describe_all(&self, nodes: &[NodeId]) -> Answer {
        let mut weight = 0;
        let described = nodes.iter().map(|node| self.describe(*node)).take_while(|element| {
            weight += element.weight();
            weight <= MAX_ANSWER_BYTES
        });
        let elements: Vec<_> = described.collect();
        if elements.len() < nodes.len() && nodes != self.controls {
            return Answer::Refused(format!(
                "{} elements match, which is too much to return; be more specific",
                nodes.len()
            ));
        }
        Answer::Elements(elements)
    }

    pub fn parent_element(&self, id: NodeId) -> Option<NodeId> {
        self.tree
            .self_and_ancestors(id)
            .skip(1)
            .find(|outer| self.tree[*outer].kind == NodeKind::Element)
    }

    pub fn describe(&self, id: NodeId) -> Arc<Element> {
        if let Some(known) = lock(&self.described).get(&id) {
            return known.clone();
        }
        let node = &self.tree[id];
        let mark = self.mark(id);
        let attributes = node
            .attributes
            .iter()
            .take(100)
            .map(|(name, value)| (clip(&name.to_lowercase(), 200), clip(value, MAX_ATTRIBUTE)));
        let element = Arc::new(Element {
            id: self.tree.id(id),
            mark,
            role: self.semantics[id].role.into(),
            tag: clip(&node.tag, 200),
            name: self.name(id),
            text: self.own_text(id, if mark.is_some() { MAX_CONTROL_TEXT } else { MAX_TEXT }),
            context: self.context(id),
            value: self.value(id),
            options: self.options(id).take(MAX_OPTIONS).map(|option| option.label).collect(),
            states: self.states(id),
            attributes: attributes.collect(),
            link: self.link(id),
            form_button: self.form_of(id).map(|form| self.form_button(form)),
            bounds: self.bounds(self.stand_in(id)),
            origin: self.document_of(id).origin.clone(),
        });
        lock(&self.described).insert(id, element.clone());
        element
    }

    /// For a field that was typed into after the snapshot.
    pub fn assume_value(&self, id: NodeId, value: &str) {
        let element = Element { value: Some(clip(value, MAX_TEXT)), ..(*self.describe(id)).clone() };
        lock(&self.described).insert(id, element.into());
    }

    fn own_text(&self, id: NodeId, most: usize) -> String {
        let shown = self.text.of_node(id);
        if self.tree[id].lays_out_text() || !shown.is_empty() {
            return clip(shown, most);
        }
        let texts = self
            .tree
            .descendants(id)
            .take(2000)
            .map(|inner| &self.tree[inner])
            .filter(|it| it.kind == NodeKind::Text);
        squeeze(&texts.flat_map(|text| text.text.chars()).take(most).collect::<String>())
    }

    pub(super) fn value(&self, id: NodeId) -> Option<String> {
        let node = &self.tree[id];
        let value = match node.input_type() {
            Some("checkbox" | "radio" | "submit" | "button" | "reset" | "image") => return None,
            Some("file") => node.value.as_deref()?.rsplit('\\').next()?,
            _ if node.is("select") => {
                let chosen = self.options(id).filter(|option| option.is_selected).take(MAX_OPTIONS);
                return Some(chosen.map(|option| option.label).collect::<Vec<_>>().join(", "));
            }
            _ if node.is_field() || node.is("input") => node.value.as_deref().unwrap_or_default(),
            _ if node.is_editor() => self.text.of_node(id),
            _ => node.attribute("aria-valuetext").or(node.attribute("aria-valuenow"))?,
        };
        Some(clip(value, MAX_TEXT))
    }

    /// The options of a native list, in the browser's order.
    pub fn options(&self, id: NodeId) -> impl Iterator<Item = ListOption> {
        let inside = if self.tree[id].is("select") { self.tree.descendants(id) } else { 0..0 };
        inside.filter(|inner| self.tree[*inner].is("option")).map(|option| {
            let node = &self.tree[option];
            let text = || squeeze(&self.content(option));
            let label = node
                .attribute("label")
                .filter(|label| !label.is_empty())
                .map_or_else(text, |label| clip(label, MAX_ATTRIBUTE));
            let value = node.attribute("value").map_or_else(|| label.clone(), |value| clip(value, MAX_ATTRIBUTE));
            ListOption { label, value, is_disabled: self.is_disabled(option), is_selected: node.is_checked }
        })
    }

    pub(super) fn states(&self, id: NodeId) -> Vec<String> {
        let node = &self.tree[id];
        let aria = |name: &str| node.attribute_is(name, "true");
        let is_open = self.tree[id]
            .parent
            .filter(|_| node.is("summary"))
            .map(|details| self.tree[details].has("open"));
        let states = [
            ("hidden", !self.is_usable(id) && self.text.of_node(id).is_empty()),
            ("disabled", self.is_disabled(id)),
            ("readonly", node.is_field() && node.has("readonly") || aria("aria-readonly")),
            ("required", node.has("required") || aria("aria-required")),
            ("editable", self.is_editable(id)),
            ("checked", node.is("input") && node.is_checked || aria("aria-checked") || aria("aria-pressed")),
            ("mixed", node.attribute_is("aria-checked", "mixed")),
            ("selected", node.is("option") && node.is_checked || aria("aria-selected")),
            ("expanded", aria("aria-expanded") || is_open == Some(true)),
            ("collapsed", node.attribute_is("aria-expanded", "false") || is_open == Some(false)),
            ("invalid", aria("aria-invalid")),
            ("current", node.has("aria-current") && !node.attribute_is("aria-current", "false")),
            ("password", node.input_type() == Some("password")),
            ("submits", self.submits(id)),
        ];
        states
            .into_iter()
            .filter(|(_, holds)| *holds)
            .map(|(state, _)| state.to_owned())
            .collect()
    }

    pub(super) fn link(&self, id: NodeId) -> Option<String> {
        let href = self.tree[id].attribute("href").filter(|href| href.len() <= 4 * MAX_ATTRIBUTE)?;
        let url = url::Url::options().base_url(self.document_of(id).base_url.as_ref()).parse(href).ok()?;
        Some(clip(url.as_str(), 8 * MAX_ATTRIBUTE))
    }

    fn form_of(&self, id: NodeId) -> Option<NodeId> {
        let named = self.tree[id]
            .attribute("form")
            .and_then(|form| self.labels.by_html_id(&self.tree, id, form));
        named.or_else(|| self.tree.closest(id, "form"))
    }

    /// Whether it is a field that goes out as it stands. A form that says neither where nor how is left to a script.
    pub fn is_sent_by_form(&self, id: NodeId) -> bool {
        let is_real = |form: NodeId| self.tree[form].has("action") || self.tree[form].has("method");
        self.tree[id].is_any(&["input", "textarea"])
            && self.tree[id].has("name")
            && self.form_of(id).is_some_and(is_real)
    }

    pub(super) fn submits(&self, id: NodeId) -> bool {
        let node = &self.tree[id];
        let is_submit_button =
            node.is("button") && !node.attribute_is("type", "button") && !node.attribute_is("type", "reset");
        (is_submit_button || matches!(node.input_type(), Some("submit" | "image"))) && self.form_of(id).is_some()
    }

    fn form_button(&self, form: NodeId) -> String {
        let find = || {
            let names_form = |node: &NodeId| self.tree[*node].has("form") && self.form_of(*node) == Some(form);
            let outside = self
                .controls
                .iter()
                .copied()
                .filter(|_| self.tree[form].has("id"))
                .take(5000)
                .filter(names_form);
            let button = self.tree.descendants(form).chain(outside).find(|node| self.submits(*node));
            // A label can name a button differently from what it shows.
            let spelt = |(name, shown): (String, &str)| {
                if name.contains(shown) { name } else { format!("{name} ({})", clip(shown, 200)) }
            };
            button
                .map(|button| (self.name(button), self.text.of_node(button)))
                .map(spelt)
                .unwrap_or_default()
        };
        lock(&self.form_buttons).entry(form).or_insert_with(find).clone()
    }
}
