//! Many dialogs are a plain backdrop and a box, with nothing in the markup to say so.

use super::geometry::node_at;
use super::page::{NodeId, View};
use crate::browser::error::Result;
use crate::browser::tabs::Tabs;
use futures_util::future::try_join_all;

const MAX_TESTED: usize = 20;

/// Those of the nodes that are not behind a backdrop. It costs round trips only on a page that may have one.
pub async fn in_front(tabs: &Tabs, view: &View, nodes: &[NodeId]) -> Result<Vec<NodeId>> {
    let (viewport, _) = view.viewport_and_extent(tabs.screen());
    let mut backdrops = view.backdrops(viewport);
    backdrops.retain(|backdrop| nodes.iter().any(|node| !view.encloses(*backdrop, *node)));
    if backdrops.is_empty() || nodes.len() > MAX_TESTED {
        return Ok(nodes.to_vec());
    }
    let edges = [viewport.x + 1.0, viewport.right() - 2.0].map(|x| node_at(tabs, view, x, viewport.centre().1));
    let at_edges = try_join_all(edges).await?;
    backdrops.retain(|backdrop| at_edges.iter().flatten().any(|hit| view.encloses(*backdrop, *hit)));
    let tests: Vec<_> = nodes.iter().map(|node| is_behind(tabs, view, &backdrops, *node)).collect();
    let tested = nodes.iter().zip(try_join_all(tests).await?);
    Ok(tested.filter(|(_, is_behind)| !is_behind).map(|(node, _)| *node).collect())
}

async fn is_behind(tabs: &Tabs, view: &View, backdrops: &[NodeId], node: NodeId) -> Result<bool> {
    if backdrops.iter().all(|backdrop| view.encloses(*backdrop, node)) {
        return Ok(false);
    }
    let (viewport, _) = view.viewport_and_extent(tabs.screen());
    let Some(shown) = view.bounds(view.stand_in(node)).intersection(&viewport) else {
        return Ok(view.layer_of(node).is_none());
    };
    let (x, y) = shown.centre();
    let top_layer = node_at(tabs, view, x, y).await?.and_then(|hit| view.layer_of(hit));
    Ok(top_layer.is_some_and(|layer| !view.encloses(layer, node)))
}
