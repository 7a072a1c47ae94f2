//! Styled controls hide the real field, and draw something else in its place.

use super::View;
use super::tree::{Node, NodeId};

impl Node {
    fn takes_raw_text(&self) -> bool {
        self.attribute_is("spellcheck", "false") && self.has("autocapitalize")
    }

    /// Not transparent, a speck, or pushed off the page.
    pub fn is_plain_to_see(&self) -> bool {
        self.is_visible()
            && !self.is_faint
            && self.bounds.area() > 16.0
            && self.bounds.width.min(self.bounds.height) > 2.0
            && self.bounds.right() > 0.0
            && self.bounds.bottom() > 0.0
    }
}

impl View {
    /// What a person sees of an element.
    pub fn stand_in(&self, node: NodeId) -> NodeId {
        let own = &self.tree[node];
        let is_seen = own.is_plain_to_see();
        if !is_seen && matches!(own.input_type(), Some("checkbox" | "radio" | "file")) {
            return self.visible_label(node).unwrap_or(node);
        }
        let is_list_input = !is_seen && own.is("input") && self.semantics[node].role == "combobox" && own.is_drawn;
        if is_list_input && own.bounds.area() <= 16.0 || self.is_editor_input(node) {
            let mut around = self.tree.self_and_ancestors(node).skip(1).take(3);
            return around.find(|outer| self.tree[*outer].is_plain_to_see()).unwrap_or(node);
        }
        if self.semantics[node].is_plain && !own.has_pointer_cursor && is_seen {
            return self.holder_of_text(node);
        }
        // A link around floated or positioned content has no box of its own.
        let has_no_box = own.bounds.area() == 0.0 && self.semantics[node].is_control && !own.is_field();
        let content =
            has_no_box.then(|| self.tree.descendants(node).take(50).find(|inner| self.tree[*inner].is_visible()));
        content.flatten().unwrap_or(node)
    }

    /// A listener may be there for a descendant. The innermost one with all of the text suits both.
    fn holder_of_text(&self, node: NodeId) -> NodeId {
        let text = self.text.of_node(node);
        let holds_all = |inner: &NodeId| {
            self.is_element(*inner)
                && self.text.of_node(*inner).len() == text.len()
                && self.tree[*inner].is_plain_to_see()
        };
        let holders = self.tree.descendants(node).take(if text.is_empty() { 0 } else { 20 }).filter(holds_all);
        holders.take_while(|inner| !self.semantics[*inner].is_control).last().unwrap_or(node)
    }

    /// Code editors draw their text themselves, and take keys through an unseen field that does not hold it.
    pub fn is_editor_input(&self, node: NodeId) -> bool {
        let own = &self.tree[node];

        // With an EditContext, the field is an element that says it takes text and is not editable.
        let is_field =
            own.is("textarea") || self.semantics[node].role == "textbox" && !own.is_field() && !own.is_editor();
        let is_empty_context = !own.is("textarea") && own.end == node + 1;
        // The wrapper around the field may have no height. A copy that only measures text cannot be tabbed to.
        let takes_keys = own.has_box() && !own.attribute_is("tabindex", "-1");
        is_field && takes_keys && own.takes_raw_text() && (!own.is_plain_to_see() || is_empty_context)
    }

    pub fn is_code_editor(&self, node: NodeId) -> bool {
        self.is_editor_input(node) || self.tree[node].is_editor() && self.tree[node].takes_raw_text()
    }

    pub fn visible_label(&self, node: NodeId) -> Option<NodeId> {
        let activates = |label: &NodeId| self.tree[*label].is_visible() && self.labels.field_of(*label) == Some(node);
        self.labels.of_field(node).iter().copied().find(activates)
    }

    /// The image that an `<area>` is part of.
    pub fn image_of(&self, node: NodeId) -> Option<NodeId> {
        self.images.get(&node).copied()
    }

    pub fn is_usable(&self, node: NodeId) -> bool {
        self.tree[self.stand_in(node)].is_visible()
    }
}
