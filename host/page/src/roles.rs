//! What each element is, and which ones a person can operate.

use super::View;
use super::labels::Labels;
use super::text::PageText;
use super::tree::{Node, NodeId, NodeKind, Tree};

const CONTROL_ROLES: &[&str] = &[
    "button",
    "link",
    "checkbox",
    "radio",
    "switch",
    "tab",
    "menuitem",
    "menuitemcheckbox",
    "menuitemradio",
    "option",
    "treeitem",
    "combobox",
    "textbox",
    "searchbox",
    "slider",
    "spinbutton",
];
const OTHER_ROLES: &[&str] = &[
    "alert",
    "alertdialog",
    "article",
    "banner",
    "cell",
    "columnheader",
    "dialog",
    "form",
    "grid",
    "gridcell",
    "group",
    "heading",
    "img",
    "list",
    "listbox",
    "listitem",
    "main",
    "menu",
    "navigation",
    "region",
    "row",
    "rowheader",
    "search",
    "status",
    "table",
    "tablist",
    "tabpanel",
    "toolbar",
    "tooltip",
    "tree",
];
/// A listener on something with more text than this is there for its descendants.
const MAX_CLICKABLE_TEXT: usize = 400;
pub const MAX_NAME: usize = 200;

#[derive(Clone, Copy, Default)]
pub struct Semantics {
    pub role: &'static str,
    pub is_control: bool,
    /// A control only by its listener or its cursor.
    pub is_plain: bool,
    pub is_disabled: bool,
    /// It, or something around it, listens for clicks.
    pub may_react: bool,
    in_widget: bool,
    in_editor: bool,
    in_drawn_list: bool,
    /// The length of the text of the nearest control around it that has a role.
    widget_text: Option<usize>,
}

fn role_of(node: &Node) -> &'static str {
    let mut stated = node.attribute("role").unwrap_or_default().split_whitespace();
    let known = |word: &str| CONTROL_ROLES.iter().chain(OTHER_ROLES).find(|role| role.eq_ignore_ascii_case(word));
    match (stated.find_map(known), &*node.tag, node.input_type()) {
        (Some(role), ..) if CONTROL_ROLES.contains(role) => role,
        (_, _, Some("hidden")) => "generic",
        (_, _, Some("button" | "submit" | "reset" | "image" | "file")) | (_, "button" | "summary", _) => "button",
        (_, _, Some(kind @ ("checkbox" | "radio"))) => kind,
        (_, _, Some("range")) => "slider",
        (_, _, Some("number")) => "spinbutton",
        (_, _, Some("search")) => "searchbox",
        (_, _, Some(_)) | (_, "textarea", _) => "textbox",
        (_, "select", _) => "combobox",
        (_, "a" | "area", _) if node.has("href") || node.has("xlink:href") => "link",
        _ if node.is_editor() => "textbox",
        (Some(role), ..) => role,
        (_, "h1" | "h2" | "h3" | "h4" | "h5" | "h6", _) => "heading",
        (_, "option", _) => "option",
        (_, "img", _) => "img",
        (_, "dialog", _) => "dialog",
        (_, "li", _) => "listitem",
        (_, "tr", _) => "row",
        (_, "td", _) => "cell",
        (_, "th", _) => "columnheader",
        _ => "generic",
    }
}

/// Whether its markup says that a script acts on it, though the listener is further out.
fn is_scripted_link(node: &Node) -> bool {
    let binds = |name: &str| name.ends_with("click") || matches!(name, "href" | "data-href" | "data-action");
    node.is("a") && !node.has("name") || node.attributes.iter().any(|(name, _)| binds(name))
}

pub fn classify(tree: &Tree, text: &PageText, labels: &Labels) -> Vec<Semantics> {
    let mut all: Vec<Semantics> = Vec::with_capacity(tree.len());
    for (id, node) in tree.nodes.iter().enumerate() {
        let parent = node.parent.filter(|_| node.kind != NodeKind::Document);
        let around = parent.map(|parent| all[parent]).unwrap_or_default();
        let may_react = around.may_react || node.listens;
        if node.kind != NodeKind::Element {
            all.push(Semantics { role: "generic", is_control: false, is_plain: false, may_react, ..around });
            continue;
        }
        let role = role_of(node);
        // Styled lists keep their value in a field that is for the form alone.
        let is_for_forms =
            role == "textbox" && node.attribute_is("aria-hidden", "true") && node.attribute_is("tabindex", "-1");
        let shows_choice = role == "textbox" && around.in_drawn_list && !node.is_field() && !node.is_editor();
        let is_widget = CONTROL_ROLES.contains(&role) && !is_for_forms && !shows_choice;
        let is_label = labels.field_of(id).is_some();
        // A row that listens may have its cursor set on its cells, and only under the pointer.
        let has_parents_cursor =
            |parent: NodeId| tree[parent].has_pointer_cursor || role == "cell" && tree[parent].listens;
        let starts_pointer = node.has_pointer_cursor && !parent.is_some_and(has_parents_cursor);
        let fills_widget = around.widget_text == Some(text.of_node(id).len());
        let has_text = !text.of_node(id).is_empty();
        // In a row with a pointer cursor, the cursor does not set a link apart. A tab's or an option's link is that control,
        // and so is the face of a drawn list.
        let stands_for_widget = fills_widget || around.role == "combobox";
        let is_inner_link = node.has_pointer_cursor && is_scripted_link(node) && !stands_for_widget;
        // A list often gives the focus to the cell that holds an option's text.
        let is_focusable =
            node.attribute("tabindex").is_some_and(|order| !order.starts_with('-')) && !(fills_widget && has_text);
        // The browser counts every label as listening.
        let invites = node.listens && (!node.is("label") || node.has("onclick"))
            || starts_pointer
            || is_inner_link
            || is_focusable
            || node.attribute_is("draggable", "true")
            || node.has("ondblclick");
        // Inside a link or a label, only a listener of its own makes an element a second control.
        let is_own = !around.in_editor
            && !is_label
            && !is_for_forms
            && (!around.in_widget || node.listens && text.of_node(id).is_empty() && !node.is("img"));
        let is_plain = !is_widget && invites && is_own && !node.is_any(&["html", "body", "form"]) && !node.is_frame();
        let can_be_disabled =
            node.is_field() || node.is_any(&["button", "fieldset", "option", "optgroup"]) || node.tag.contains('-');
        all.push(Semantics {
            role,
            is_control: is_widget || is_plain,
            is_plain,
            is_disabled: around.is_disabled && !node.is("legend")
                || can_be_disabled && node.has("disabled")
                || node.attribute_is("aria-disabled", "true"),
            may_react,
            in_widget: around.in_widget || is_label || matches!(role, "button" | "link"),
            in_editor: around.in_editor || node.is_editor(),
            in_drawn_list: around.in_drawn_list || role == "combobox",
            widget_text: if is_widget { Some(text.of_node(id).len()) } else { around.widget_text },
        });
    }
    demote_wrappers(tree, text, &mut all);
    all
}

/// What a node and its descendants amount to.
#[derive(Clone, Copy, Default)]
struct Content {
    controls: usize,
    fields: usize,
    /// Text that is neither a field's nor a label's.
    has_prose: bool,
}

/// Frameworks listen on their root for all that is inside it, and on the frame around a field to focus that.
fn demote_wrappers(tree: &Tree, text: &PageText, all: &mut [Semantics]) {
    let mut contents = vec![Content::default(); tree.len()];
    for id in (0..tree.len()).rev() {
        let node = &tree[id];
        let inside = contents[id];
        let own = &mut all[id];
        let delegates = inside.controls > 3 || text.span(id).len() > MAX_CLICKABLE_TEXT;
        let fills_page = inside.controls > 0 && node.parent.is_some_and(|parent| tree[parent].is("body"));
        let frames_field = inside.fields == 1 && !inside.has_prose;
        if own.is_plain && (frames_field || (delegates || fills_page) && !node.has_pointer_cursor) {
            own.is_control = false;
            own.is_plain = false;
        } else if own.is_plain && own.role == "generic" {
            own.role = "clickable";
        }
        let is_field = own.is_control && matches!(own.role, "textbox" | "searchbox" | "combobox" | "spinbutton");
        let has_prose = inside.has_prose || node.kind == NodeKind::Text && !text.of_node(id).is_empty();
        if let Some(around) = node.parent.map(|parent| &mut contents[parent]) {
            around.controls += inside.controls + usize::from(own.is_control);
            around.fields += if is_field { 1 } else { inside.fields };
            around.has_prose |= has_prose && !is_field && !node.is_any(&["label", "legend"]);
        }
    }
}

impl View {
    pub fn is_disabled(&self, node: NodeId) -> bool {
        self.semantics[node].is_disabled
    }

    pub(super) fn is_box(&self, node: NodeId) -> bool {
        matches!(self.semantics[node].role, "checkbox" | "radio" | "switch")
    }

    /// Whether it has a state that checking can set.
    pub fn is_checkable(&self, node: NodeId) -> bool {
        self.is_box(node)
            || matches!(self.semantics[node].role, "menuitemcheckbox" | "menuitemradio")
            || ["aria-checked", "aria-pressed"].iter().any(|state| self.tree[node].has(state))
    }

    /// Whether anything may be a control by its listener alone.
    pub fn has_listening_controls(&self) -> bool {
        self.controls
            .iter()
            .any(|control| self.semantics[*control].is_plain && self.tree[*control].listens)
    }

    pub fn is_editable(&self, node: NodeId) -> bool {
        if self.is_editor_input(node) {
            return true;
        }
        let node = &self.tree[node];
        let takes_text =
            |kind| !["hidden", "button", "submit", "reset", "image", "file", "checkbox", "radio"].contains(&kind);
        node.input_type().map_or(node.is("textarea") || node.is_editor(), takes_text)
    }

    /// The nearest control around a node; for a label, its field.
    fn control_around(&self, node: NodeId) -> Option<NodeId> {
        self.tree
            .self_and_ancestors(node)
            .find_map(|outer| self.labels.field_of(outer).or(self.semantics[outer].is_control.then_some(outer)))
    }

    /// What really gets a click on this node.
    pub fn receiver(&self, node: NodeId) -> NodeId {
        // A plain element inside a button or link passes the click on to it.
        let widget = self.semantics[node].in_widget.then(|| {
            let is_widget = |outer: &NodeId| self.semantics[*outer].is_control && !self.semantics[*outer].is_plain;
            self.tree
                .self_and_ancestors(node)
                .find_map(|outer| self.labels.field_of(outer).or(Some(outer).filter(is_widget)))
        });
        let is_vague = |control: &NodeId| {
            self.semantics[*control].is_plain
                && self.text.span(*control).len() > MAX_NAME
                && !self.text.of_node(node).is_empty()
        };
        widget
            .flatten()
            .or_else(|| self.control_around(node).filter(|control| !is_vague(control)))
            .unwrap_or(node)
    }

    /// Whether a pointer that lands on `hit` works `target`, and no other control inside it.
    pub fn reaches(&self, hit: NodeId, target: NodeId) -> bool {
        for node in self.tree.self_and_ancestors(hit) {
            match self.labels.field_of(node) {
                _ if node == target => return true,
                Some(field) => return field == target,
                None if self.is_frame(node) => return false,
                None if self.semantics[node].is_control && self.receiver(node) != self.receiver(target) => {
                    return false;
                }
                None => {}
            }
        }
        false
    }

    /// Whether `hit` is the target or lies within it, whatever controls are in between.
    pub fn is_within(&self, hit: NodeId, target: NodeId) -> bool {
        self.tree.contains(target, hit) && self.tree[hit].document == self.tree[target].document && !self.is_frame(hit)
    }

    /// The outermost thing above `hit` that is not around the target too: the banner, not a word in it.
    pub fn cover(&self, hit: NodeId, target: NodeId) -> NodeId {
        let own = self
            .tree
            .self_and_ancestors(hit)
            .take_while(|node| !self.tree.contains(*node, target) && *node != target);
        own.filter(|node| self.tree[*node].kind == NodeKind::Element).last().unwrap_or(hit)
    }
}
