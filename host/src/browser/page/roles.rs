//! What each element is, and which ones a person can operate.

use super::View;
use super::labels::Labels;
use super::text::Text;
use super::tree::{Kind, Node, NodeId, Tree};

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

pub fn classify(tree: &Tree, text: &Text, labels: &Labels) -> Vec<Semantics> {
    let mut all: Vec<Semantics> = Vec::with_capacity(tree.len());
    for (id, node) in tree.nodes.iter().enumerate() {
        let parent = node.parent.filter(|_| node.kind != Kind::Document);
        let around = parent.map(|parent| all[parent]).unwrap_or_default();
        let may_react = around.may_react || node.listens;
        if node.kind != Kind::Element {
            all.push(Semantics { role: "generic", is_control: false, is_plain: false, may_react, ..around });
            continue;
        }
        let role = role_of(node);
        let is_widget = CONTROL_ROLES.contains(&role);
        let is_label = labels.field_of(id).is_some();
        let starts_pointer = node.has_pointer_cursor && !parent.is_some_and(|parent| tree[parent].has_pointer_cursor);
        let is_focusable = node.attribute("tabindex").is_some_and(|order| !order.starts_with('-'));
        let invites = node.listens
            || starts_pointer
            || is_focusable
            || node.attribute_is("draggable", "true")
            || node.has("ondblclick");
        // Inside a link or a label, only a listener of its own makes an element a second control.
        let is_own = !around.in_editor
            && !is_label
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
        });
    }
    // Frameworks listen on their root for all that is inside it.
    let mut controls_inside = vec![0usize; tree.len()];
    for id in (0..tree.len()).rev() {
        let delegates = controls_inside[id] > 3 || text.span(id).len() > MAX_CLICKABLE_TEXT;
        let fills_page = controls_inside[id] > 0 && tree[id].parent.is_some_and(|parent| tree[parent].is("body"));
        if all[id].is_plain && (delegates || fills_page) && !tree[id].has_pointer_cursor {
            (all[id].is_control, all[id].is_plain) = (false, false);
        } else if all[id].is_plain && all[id].role == "generic" {
            all[id].role = "clickable";
        }
        if let Some(parent) = tree[id].parent {
            controls_inside[parent] += controls_inside[id] + usize::from(all[id].is_control);
        }
    }
    all
}

impl View {
    /// What a person sees of an element: a styled checkbox is hidden, and drawn by its label.
    pub fn stand_in(&self, node: NodeId) -> NodeId {
        let own = &self.tree[node];
        let is_seen = own.is_visible()
            && !own.is_faint
            && own.bounds.area() > 16.0
            && own.bounds.right() > 0.0
            && own.bounds.bottom() > 0.0;
        if !is_seen && matches!(own.input_type(), Some("checkbox" | "radio" | "file")) {
            return self.visible_label(node).unwrap_or(node);
        }
        // A link around floated or positioned content has no box of its own.
        let has_no_box = own.bounds.area() == 0.0 && self.semantics[node].is_control && !own.is_field();
        let content =
            has_no_box.then(|| self.tree.descendants(node).take(50).find(|inner| self.tree[*inner].is_visible()));
        content.flatten().unwrap_or(node)
    }

    pub fn visible_label(&self, node: NodeId) -> Option<NodeId> {
        let activates = |label: &NodeId| self.tree[*label].is_visible() && self.labels.field_of(*label) == Some(node);
        self.labels.of_field(node).iter().copied().find(activates)
    }

    pub fn is_usable(&self, node: NodeId) -> bool {
        self.tree[self.stand_in(node)].is_visible()
    }

    pub fn is_disabled(&self, node: NodeId) -> bool {
        self.semantics[node].is_disabled
    }

    pub fn is_editable(&self, node: NodeId) -> bool {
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
        widget.flatten().or_else(|| self.control_around(node).filter(|control| !is_vague(control))).unwrap_or(node)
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
        let own =
            self.tree.self_and_ancestors(hit).take_while(|node| !self.tree.contains(*node, target) && *node != target);
        own.filter(|node| self.tree[*node].kind == Kind::Element).last().unwrap_or(hit)
    }
}
