//! A snapshot as the browser gives it, and what scrolling does to one.

use super::styles::{POSITION, STYLES};
use bucle_core::Rect;
use serde::de::{SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use std::collections::HashMap;
use std::sync::Arc;

const ELEMENT: u8 = 1;
/// The browser lays out in fractions of this size.
const UNITS_PER_PIXEL: f64 = 64.0;

pub struct ProcessSnapshot {
    pub session: String,
    /// The session and node of its frame element; none for the top.
    pub owner: Option<(String, u64)>,
    pub snapshot: Snapshot,
}

/// The answer to `DOMSnapshot.captureSnapshot`: columns of numbers, most of which point into `strings`.
#[derive(PartialEq, Deserialize)]
pub struct Snapshot {
    pub(super) documents: Vec<RawDocument>,
    pub(super) strings: Vec<Arc<str>>,
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct RawDocument {
    #[serde(rename = "documentURL")]
    pub(super) url: i64,
    #[serde(rename = "baseURL")]
    pub(super) base_url: i64,
    pub(super) title: i64,
    pub(super) frame_id: i64,
    pub(super) nodes: Columns,
    pub(super) layout: Layout,
    pub(super) scroll_offset_x: f64,
    pub(super) scroll_offset_y: f64,
    pub(super) content_width: f64,
    pub(super) content_height: f64,
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Columns {
    pub(super) parent_index: Vec<i64>,
    pub(super) node_type: Vec<u8>,
    pub(super) node_name: Vec<i64>,
    pub(super) node_value: Vec<i64>,
    pub(super) backend_node_id: Vec<u64>,
    pub(super) attributes: Vec<Vec<i64>>,
    pub(super) text_value: Sparse,
    pub(super) input_value: Sparse,
    pub(super) input_checked: Sparse,
    pub(super) option_selected: Sparse,
    pub(super) content_document_index: Sparse,
    pub(super) pseudo_type: Sparse,
    pub(super) is_clickable: Sparse,
    shadow_root_type: Sparse,
}

/// A column that few nodes have a value in.
#[derive(Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Sparse {
    pub(super) index: Vec<usize>,
    pub(super) value: Vec<i64>,
}

impl Sparse {
    pub fn get(&self, node: usize) -> Option<i64> {
        self.index.binary_search(&node).ok().map(|at| self.value.get(at).copied().unwrap_or(-1))
    }
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Layout {
    pub(super) node_index: Vec<usize>,
    pub(super) styles: Vec<StyleList>,
    pub(super) bounds: Vec<[f64; 4]>,
    pub(super) text: Vec<i64>,
    pub(super) paint_orders: Vec<u32>,
}

/// One box's styles, as places among the strings. A huge page has a million, so none has an allocation of its own.
#[derive(PartialEq)]
pub struct StyleList(pub(super) [i32; STYLES.len()]);

impl<'de> Deserialize<'de> for StyleList {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_seq(Self([-1; STYLES.len()]))
    }
}

impl<'de> Visitor<'de> for StyleList {
    type Value = Self;

    fn expecting(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str("a list of numbers")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut given: A) -> Result<Self, A::Error> {
        let mut slots = self.0.iter_mut();
        while let Some(place) = given.next_element()? {
            slots.next().into_iter().for_each(|slot| *slot = place);
        }
        Ok(self)
    }
}

/// The least open kind that a page has.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum ShadowRoots {
    None,
    Open,
    Closed,
}

/// An element of the top document that does not simply move with the page when that is scrolled.
pub struct FixedElement {
    pub backend_id: u64,
    node: usize,
    bounds: [f64; 4],
}

impl Snapshot {
    fn text(&self, index: i64) -> &str {
        usize::try_from(index)
            .ok()
            .and_then(|index| self.strings.get(index))
            .map_or("", |text| text)
    }

    pub fn frames(&self) -> impl Iterator<Item = &str> {
        self.documents.iter().map(|document| self.text(document.frame_id))
    }

    pub fn scroll(&self) -> (f64, f64) {
        self.documents
            .first()
            .map(|top| (top.scroll_offset_x, top.scroll_offset_y))
            .unwrap_or_default()
    }

    pub fn shadow_roots(&self) -> ShadowRoots {
        let kind = |index: &i64| match self.text(*index) {
            "user-agent" => ShadowRoots::None,
            "open" => ShadowRoots::Open,
            _ => ShadowRoots::Closed,
        };
        let kinds = self
            .documents
            .iter()
            .flat_map(|document| &document.nodes.shadow_root_type.value)
            .map(kind);
        kinds.max().unwrap_or(ShadowRoots::None)
    }

    pub fn floaters(&self) -> Vec<FixedElement> {
        let Some(RawDocument { nodes, layout, .. }) = self.documents.first() else { return Vec::new() };
        // These are placed apart from whatever is around them.
        let may_be_on_top_layer = |node: usize| {
            let mut attribute_names = nodes.attributes.get(node).into_iter().flatten().step_by(2);
            nodes.node_name.get(node).is_some_and(|name| self.text(*name) == "DIALOG")
                || attribute_names.any(|name| self.text(*name) == "popover")
        };
        let floater = |(place, &node): (usize, &usize)| {
            let is_first_box = place == 0 || layout.node_index[place - 1] != node;
            let floats = match self.text(layout.styles.get(place)?.0[POSITION].into()) {
                "fixed" | "sticky" => true,
                "absolute" => may_be_on_top_layer(node),
                _ => false,
            };
            let found = FixedElement {
                backend_id: *nodes.backend_node_id.get(node)?,
                node,
                bounds: *layout.bounds.get(place)?,
            };
            (floats && is_first_box && nodes.node_type.get(node) == Some(&ELEMENT)).then_some(found)
        };
        layout.node_index.iter().enumerate().filter_map(floater).collect()
    }

    /// Takes each floater with its place on the screen. None, and no change, if one has another size than it had.
    pub fn scroll_to(&mut self, (x, y): (f64, f64), placed: &[(FixedElement, Rect)]) -> Option<()> {
        let in_units = |pixels: f64| (pixels * UNITS_PER_PIXEL).round() / UNITS_PER_PIXEL;
        let shift_of = |(floater, shown): &(FixedElement, Rect)| {
            let [left, top, width, height] = floater.bounds;
            let has_its_size = (shown.width - width).abs().max((shown.height - height).abs()) < 1.0;
            has_its_size.then(|| (floater.node, (in_units(shown.x + x - left), in_units(shown.y + y - top))))
        };
        let own_shifts: HashMap<_, _> = placed.iter().map(shift_of).collect::<Option<_>>()?;
        let top = self.documents.first_mut()?;
        let mut shifts: Vec<(f64, f64)> = Vec::with_capacity(top.nodes.parent_index.len());
        for (node, parent) in top.nodes.parent_index.iter().enumerate() {
            let inherited = usize::try_from(*parent).ok().and_then(|parent| shifts.get(parent));
            shifts.push(own_shifts.get(&node).or(inherited).copied().unwrap_or_default());
        }
        for (node, bounds) in top.layout.node_index.iter().zip(&mut top.layout.bounds) {
            let (dx, dy) = shifts.get(*node).copied().unwrap_or_default();
            bounds[0] += dx;
            bounds[1] += dy;
        }
        top.scroll_offset_x = x;
        top.scroll_offset_y = y;
        Some(())
    }
}
