//! The links of an image map have no boxes of their own, so they get their part of the image's.

use super::tree::{Node, NodeId, Tree};
use bucle_core::Rect;
use std::collections::HashMap;

const MAX_MAPS: usize = 50;

/// Places each `<area>` on its image, and returns the image of each.
pub fn place_areas(tree: &mut Tree) -> HashMap<NodeId, NodeId> {
    let maps: Vec<_> = (0..tree.len()).filter(|node| tree[*node].is("map")).take(MAX_MAPS).collect();
    let mut images = HashMap::new();
    for map in maps {
        let name = tree[map].attribute("name").or(tree[map].attribute("id"));
        let uses_map = |node: &Node| {
            let used = node.attribute("usemap").and_then(|used| used.strip_prefix('#'));
            used.is_some() && used == name && node.is_visible() && node.document == tree[map].document
        };
        let Some(image) = tree.nodes.iter().position(uses_map) else { continue };
        let whole = tree[image].bounds;
        let window = tree[image].window;
        for id in tree.descendants(map) {
            let area = &mut tree.nodes[id];
            if let Some(bounds) = area.is("area").then(|| part(area, whole)).flatten() {
                area.bounds = bounds;
                area.window = window;
                area.is_drawn = true;
                images.insert(id, image);
            }
        }
    }
    images
}

fn part(area: &Node, image: Rect) -> Option<Rect> {
    let numbers = area.attribute("coords").unwrap_or_default().split([',', ' ']);
    let mut numbers: Vec<f64> = numbers.filter_map(|number| number.parse::<f64>().ok()).collect();
    match numbers[..] {
        _ if area.attribute_is("shape", "default") => return Some(image),
        [x, y, radius] => numbers = vec![x - radius, y - radius, x + radius, y + radius],
        _ => {}
    }
    let span = |axis: usize| {
        let values = numbers.iter().copied().skip(axis).step_by(2);
        values.clone().reduce(f64::min).zip(values.reduce(f64::max))
    };
    let ((x, right), (y, bottom)) = (span(0)?, span(1)?);
    Rect { x, y, width: right - x, height: bottom - y }
        .shifted(image.x, image.y)
        .intersection(&image)
}
