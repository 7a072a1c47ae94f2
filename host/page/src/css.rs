//! CSS selectors, matched against the redacted tree. They see through shadow roots, and within each frame.

use super::View;
use super::tree::{Node, NodeId, NodeKind};
use cssparser::ToCss;
use selectors::attr::{AttrSelectorOperation, CaseSensitivity, NamespaceConstraint};
use selectors::context::{MatchingContext, MatchingForInvalidation, MatchingMode, NeedsSelectorFlags, QuirksMode};
use selectors::parser::{NonTSPseudoClass, ParseRelative, PseudoElement, SelectorParseError, SelectorParseErrorKind};
use selectors::{Element, OpaqueElement, SelectorImpl, SelectorList, bloom::BloomFilter, matching};
use std::{cell::Cell, fmt};

const MAX_LENGTH: usize = 2000;
const MAX_BRACKETS: usize = 24;
/// Nested `:has()` can be made to run for ever, so walking the tree has a budget.
const MAX_MOVES: u64 = 20_000_000;
/// `:has()` recurses into the tree, whose depth a page chooses.
const MAX_DEPTH: usize = 300;

impl View {
    pub fn query(&self, css: &str, within: Option<u64>) -> Result<Vec<NodeId>, String> {
        if css.len() > MAX_LENGTH || css.matches('(').count() > MAX_BRACKETS {
            return Err(format!("a selector may have {MAX_LENGTH} bytes and {MAX_BRACKETS} brackets at most"));
        }
        let parsed = SelectorList::parse(&CssDialect, &mut cssparser::Parser::new(css), ParseRelative::No);
        let list = parsed.map_err(|_| format!("{css:?} is not a CSS selector that Bucle supports"))?;
        let scope = within.map(|id| self.by_id(id).ok_or("the element is gone")).transpose()?;
        let walk = CssWalk { view: self, moves: Cell::new(0) };
        let mut caches = Default::default();
        let mode = MatchingMode::Normal;
        let quirks = QuirksMode::NoQuirks;
        let mut context =
            MatchingContext::new(mode, None, &mut caches, quirks, NeedsSelectorFlags::No, MatchingForInvalidation::No);
        context.scope_element = scope.map(|id| Cursor { walk: &walk, id }.opaque());
        let candidates = scope.map_or(0..self.tree.len(), |scope| self.tree.descendants(scope));
        let candidates = candidates.filter_map(|id| walk.element(id));
        let found = candidates
            .filter(|it| matching::matches_selector_list(&list, *it, &mut context))
            .map(|it| it.id)
            .collect();
        if walk.moves.get() > MAX_MOVES {
            Err(format!("{css:?} takes too long to match on this page"))
        } else {
            Ok(found)
        }
    }
}

struct CssWalk<'a> {
    view: &'a View,
    moves: Cell<u64>,
}

impl CssWalk<'_> {
    fn element(&self, id: NodeId) -> Option<Cursor<'_>> {
        self.moves.set(self.moves.get() + 1);
        (self.moves.get() <= MAX_MOVES && self.view.tree[id].kind == NodeKind::Element)
            .then_some(Cursor { walk: self, id })
    }
}

#[derive(Clone, Copy)]
struct Cursor<'a> {
    walk: &'a CssWalk<'a>,
    id: NodeId,
}

impl fmt::Debug for Cursor<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.id.fmt(f)
    }
}

impl<'a> Cursor<'a> {
    fn node(&self) -> &'a Node {
        &self.walk.view.tree[self.id]
    }
}

#[derive(Debug, Clone)]
struct CssDialect;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
struct Word(String);

impl From<&str> for Word {
    fn from(word: &str) -> Self {
        Self(word.into())
    }
}

impl AsRef<str> for Word {
    fn as_ref(&self) -> &str {
        &self.0
    }
}

impl ToCss for Word {
    fn to_css<W: fmt::Write>(&self, out: &mut W) -> fmt::Result {
        out.write_str(&self.0)
    }
}

impl precomputed_hash::PrecomputedHash for Word {
    fn precomputed_hash(&self) -> u32 {
        self.0.bytes().fold(0, |hash: u32, byte| hash.wrapping_mul(31).wrapping_add(byte.into()))
    }
}

impl PseudoElement for Word {}

impl NonTSPseudoClass for Word {
    fn is_active_or_hover(&self) -> bool {
        false
    }

    fn is_user_action_state(&self) -> bool {
        false
    }
}

impl SelectorImpl for CssDialect {
    type ExtraMatchingData<'a> = ();
    type AttrValue = Word;
    type Identifier = Word;
    type LocalName = Word;
    type NamespaceUrl = Word;
    type NamespacePrefix = Word;
    type BorrowedNamespaceUrl = Word;
    type BorrowedLocalName = Word;
    type NonTSPseudoClass = Word;
    type PseudoElement = Word;
}

impl selectors::Parser<'_> for CssDialect {
    type Impl = Self;
    type Error = SelectorParseErrorKind;

    fn parse_is_and_where(&self) -> bool {
        true
    }

    fn parse_has(&self) -> bool {
        true
    }

    fn parse_nth_child_of(&self) -> bool {
        true
    }

    fn parse_non_ts_pseudo_class(&self, name: &str) -> Result<Word, SelectorParseError> {
        let known = ["checked", "disabled", "enabled", "required", "link", "any-link", "visible"];
        let known = known.into_iter().find(|known| known.eq_ignore_ascii_case(name));
        known
            .map(Word::from)
            .ok_or(SelectorParseError::custom(SelectorParseErrorKind::UnsupportedPseudoClassOrElement))
    }
}

impl Element for Cursor<'_> {
    type Impl = CssDialect;

    fn opaque(&self) -> OpaqueElement {
        OpaqueElement::new(self.node())
    }

    fn parent_element(&self) -> Option<Self> {
        self.walk.element(self.node().parent?)
    }

    fn prev_sibling_element(&self) -> Option<Self> {
        self.walk.element(self.node().previous_element?)
    }

    fn next_sibling_element(&self) -> Option<Self> {
        let tree = &self.walk.view.tree;
        let end = tree[self.node().parent?].end;
        let after = |node: &NodeId| Some(tree[*node].end).filter(|next| *next < end);
        self.walk
            .element(std::iter::successors(after(&self.id), after).find(|node| tree[*node].kind == NodeKind::Element)?)
    }

    fn first_element_child(&self) -> Option<Self> {
        let tree = &self.walk.view.tree;
        let depth = tree.self_and_ancestors(self.id).count();
        self.walk.moves.set(self.walk.moves.get() + depth as u64 / 8);
        self.walk.element(
            tree.children(self.id)
                .find(|child| tree[*child].kind == NodeKind::Element && depth < MAX_DEPTH)?,
        )
    }

    fn has_local_name(&self, name: &Word) -> bool {
        self.node().is(&name.0)
    }

    fn is_same_type(&self, other: &Self) -> bool {
        self.node().tag == other.node().tag
    }

    fn attr_matches(&self, _: &NamespaceConstraint<&Word>, name: &Word, test: &AttrSelectorOperation<&Word>) -> bool {
        self.node()
            .attributes
            .iter()
            .any(|(key, value)| key.eq_ignore_ascii_case(&name.0) && test.eval_str(value))
    }

    fn has_id(&self, id: &Word, _: CaseSensitivity) -> bool {
        self.node().attribute("id") == Some(&id.0)
    }

    fn has_class(&self, class: &Word, _: CaseSensitivity) -> bool {
        self.node()
            .attribute("class")
            .is_some_and(|classes| classes.split_ascii_whitespace().any(|it| it == class.0))
    }

    fn match_non_ts_pseudo_class(&self, class: &Word, _: &mut MatchingContext<CssDialect>) -> bool {
        let node = self.node();
        let view = self.walk.view;
        let is_form_control = node.is_field() || node.is_any(&["button", "option", "optgroup", "fieldset"]);
        match class.0.as_str() {
            "checked" => node.is_checked,
            "disabled" => is_form_control && view.is_disabled(self.id),
            "enabled" => is_form_control && !view.is_disabled(self.id),
            "required" => node.has("required"),
            "visible" => node.is_visible(),
            _ => self.is_link(),
        }
    }

    fn is_link(&self) -> bool {
        self.node().is_any(&["a", "area"]) && self.node().has("href")
    }

    fn is_empty(&self) -> bool {
        let tree = &self.walk.view.tree;
        tree.children(self.id).all(|child| tree[child].kind == NodeKind::Pseudo)
    }

    fn is_root(&self) -> bool {
        self.node()
            .parent
            .is_some_and(|parent| self.walk.view.tree[parent].kind == NodeKind::Document)
    }

    fn is_html_element_in_html_document(&self) -> bool {
        true
    }

    fn has_namespace(&self, _: &Word) -> bool {
        true
    }

    // The tree is flat: shadow roots, slots, parts and pseudo-elements cannot be selected.

    fn parent_node_is_shadow_root(&self) -> bool {
        false
    }

    fn containing_shadow_host(&self) -> Option<Self> {
        None
    }

    fn is_pseudo_element(&self) -> bool {
        false
    }

    fn match_pseudo_element(&self, _: &Word, _: &mut MatchingContext<CssDialect>) -> bool {
        false
    }

    fn is_html_slot_element(&self) -> bool {
        false
    }

    fn has_custom_state(&self, _: &Word) -> bool {
        false
    }

    fn imported_part(&self, _: &Word) -> Option<Word> {
        None
    }

    fn is_part(&self, _: &Word) -> bool {
        false
    }

    fn apply_selector_flags(&self, _: matching::ElementSelectorFlags) {}

    fn add_element_unique_hashes(&self, _: &mut BloomFilter) -> bool {
        false
    }
}
