//! How a control reads in the outline.

use super::super::View;
use super::super::roles::MAX_NAME;
use super::super::tree::{NodeId, Spacing};
use super::links::{Links, letters};
use super::twins::{Twins, difference};
use bucle_core::text::{clip, squeeze};
use std::cell::OnceCell;
use std::collections::HashMap;

/// Options that take more characters than this are told once for each page.
const FEW_OPTIONS: usize = 80;
const UNTOLD_STATES: &[&str] = &["editable", "password", "submits", "hidden"];

/// The lengths of a control's parts, in characters.
#[derive(Clone, Copy, Default)]
pub struct Lengths {
    value: usize,
    options: usize,
    link: usize,
}

impl Lengths {
    pub const WHOLE: Self = Self { value: usize::MAX, options: usize::MAX, link: usize::MAX };

    /// What is left of each on a page that is over its budget.
    pub fn within(budget: usize) -> Self {
        Self { value: budget / 3, options: 400, link: 120 }
    }

    pub fn exceed(self, most: Self) -> bool {
        self.value > most.value || self.options > most.options || self.link > most.link
    }
}

pub struct Described {
    /// All that follows the mark.
    pub text: String,
    /// Whether there is more inside it than `text` says.
    pub has_content: bool,
    pub is_nameless: bool,
}

pub struct Describer<'a> {
    view: &'a View,
    links: Links,
    twins: OnceCell<Twins<'a>>,
    /// The mark of the first list that has each long set of options.
    options_told: HashMap<String, u32>,
    most: Lengths,
    pub longest: Lengths,
}

fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

/// Whether a name has all the letters of a text, in order.
pub fn says(name: &str, text: &str) -> bool {
    name == text || text.len() <= 4 * MAX_NAME && letters(name).contains(&letters(text))
}

fn cut(text: &str, most: usize, longest: &mut usize) -> String {
    *longest = text.len().max(*longest);
    if text.len() <= most { text.into() } else { clip(text, most) }
}

impl<'a> Describer<'a> {
    pub fn new(view: &'a View, most: Lengths, is_for_acting: bool) -> Self {
        Self {
            view,
            links: Links::of(view, is_for_acting),
            twins: OnceCell::new(),
            options_told: HashMap::new(),
            most,
            longest: Lengths::default(),
        }
    }

    pub fn describe(&mut self, id: NodeId) -> Described {
        let view = self.view;
        let node = &view.tree[id];
        let name = view.name(id);
        let shown = if node.is_field() { "" } else { view.text.of_node(id) };
        let has_controls = view.listed_within(id).next().is_some();
        let has_content =
            has_controls || node.is_editor() && !shown.is_empty() || shown.len() > MAX_NAME || self.holds_code(id);
        let mut text = view.semantics[id].role.to_owned();
        // A name that is made of the content would only say it twice.
        let repeats_content = has_content && !shown.is_empty() && says(&name, &clip(shown, 30));
        if !name.is_empty() && (!repeats_content || view.semantics[id].role == "combobox") {
            text += &format!(" {}", quoted(&clip(&name, if repeats_content { 30 } else { usize::MAX })));
        }
        let link = view.destination(id);
        let is_nameless = name.is_empty() && !has_content;
        if is_nameless {
            let hint = self.twins.get_or_init(|| Twins::of(view)).hint(view, id);
            text += &format!(" ({})", if hint.is_empty() { &node.tag } else { hint.as_str() });
        } else if let Some(twin) = link.is_none().then(|| self.twin_beside(id, &name)).flatten() {
            text.extend(difference(view, id, twin).map(|hint| format!(" ({hint})")));
        }
        if view.is_code_editor(id) {
            text += " (editor, may hold more lines)";
        }
        if !has_content && !says(&name, shown) {
            let label = if view.is_drawn_list(id) { "value" } else { "text" };
            let legible = if view.has_illegible_text(id) { view.legible_text(id) } else { squeeze(shown) };
            text.extend((!says(&name, &legible)).then(|| format!(" {label}={}", quoted(&legible))));
        }
        if !has_content {
            text += &self.field_parts(id, &name);
        }
        text += &self.states(id);
        if let Some(link) = link.and_then(|link| self.links.target(&link, &name)) {
            text += &format!(" → {}", cut(&link, self.most.link, &mut self.longest.link));
        }
        Described { text, has_content, is_nameless }
    }

    /// A name would lose its indentation.
    fn holds_code(&self, id: NodeId) -> bool {
        const REACH: usize = 200;
        let view = self.view;
        let keeps_spaces = |inner: NodeId| view.tree[inner].looks.spacing == Spacing::Kept;
        let has_lines = view.semantics[id].is_plain && view.text.of_node(id).contains('\n');
        has_lines && view.tree.descendants(id).take(REACH).any(keeps_spaces)
    }

    /// Twins elsewhere differ by the text around them.
    fn twin_beside(&self, id: NodeId, name: &str) -> Option<NodeId> {
        let view = self.view;
        let place = view.controls.binary_search(&id).ok()?;
        let is_twin = |other: &NodeId| {
            let between = view
                .text
                .between(view.text.span(id.min(*other)).end, view.text.span(id.max(*other)).start);
            let is_in_same_cell = || view.tree.closest(id, "td") == view.tree.closest(*other, "td");
            between.trim().is_empty()
                && view.text.of_node(*other) == view.text.of_node(id)
                && view.is_listed(*other)
                && is_in_same_cell()
                && view.name(*other) == name
        };
        [place.wrapping_sub(1), place + 1]
            .iter()
            .filter_map(|place| view.controls.get(*place))
            .copied()
            .find(is_twin)
    }

    fn field_parts(&mut self, id: NodeId, name: &str) -> String {
        let view = self.view;
        let node = &view.tree[id];
        let mut text = String::new();
        let has_own_role = |kind: &&str| ["text", "search", "number", "range"].contains(kind);
        if let Some(kind) = node
            .input_type()
            .filter(|kind| *kind == "file" || view.is_editable(id) && !has_own_role(kind))
        {
            text += &format!(" type={kind}");
        }
        // The unseen field of a code editor holds a scrap of the text at most.
        let value = view.value(id).filter(|value| !value.is_empty() && !view.is_editor_input(id));
        match (value, node.attribute("placeholder")) {
            (Some(value), _) => {
                text += &format!(" value={}", quoted(&cut(&value, self.most.value, &mut self.longest.value)))
            }
            (None, Some(example)) if !says(name, example) => {
                text += &format!(" placeholder={}", quoted(&clip(example, MAX_NAME)))
            }
            _ => {}
        }
        let options: Vec<_> = view.options(id).map(|option| quoted(&option.label)).collect();
        let options = options.join(",");
        if let Some(first) = self.options_told.get(&options) {
            text += &format!(" options as in {}", view.written(*first));
            // This makes an outline that is over its budget be written again, with each list's own options.
            self.longest.options = usize::MAX;
        } else if !options.is_empty() {
            text += &format!(" options=({})", cut(&options, self.most.options, &mut self.longest.options));
            // An outline that is cut may have lost the first list.
            if options.len() > FEW_OPTIONS && self.most.options == usize::MAX {
                self.options_told.extend(view.mark(id).map(|mark| (options, mark)));
            }
        }
        text
    }

    fn states(&self, id: NodeId) -> String {
        let view = self.view;
        let node = &view.tree[id];
        let mut states = view.states(id);
        states.retain(|state| !UNTOLD_STATES.contains(&state.as_str()));
        if node.is("select") && node.has("multiple") {
            states.push("multiple".into());
        }
        // A styled box is transparent, and what is drawn in its place is not.
        if view.tree[view.stand_in(id)].looks.is_unseen && !node.is_field() {
            states.push("unseen".into());
        }
        states.iter().map(|state| format!(" {state}")).collect()
    }
}
