//! Many dialogs are a plain backdrop and a box, with nothing in the markup to say so.

use super::geometry::node_at;
use crate::error::{BrowserError, Result};
use crate::tabs::Tabs;
use bucle_core::Rect;
use bucle_page::{Cover, NodeId, View};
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
    let hits = at_edges(tabs, view, viewport).await?;
    backdrops.retain(|backdrop| hits.iter().flatten().any(|hit| view.encloses(*backdrop, *hit)));
    let tests: Vec<_> = nodes.iter().map(|node| is_behind(tabs, view, &backdrops, *node)).collect();
    let tested = nodes.iter().zip(try_join_all(tests).await?);
    Ok(tested.filter(|(_, is_behind)| !is_behind).map(|(node, _)| *node).collect())
}

/// Tells the view whether a modal covers it. That takes round trips only on a page that may have one.
pub async fn find_cover(tabs: &Tabs, view: &View) -> Result<()> {
    if view.knows_cover() {
        return Ok(());
    }
    match probe_for_cover(tabs, view).await {
        // The view may serve later steps, which ask again.
        Err(BrowserError::Refused(_) | BrowserError::Dialog) => {}
        cover => view.set_cover(cover?),
    }
    Ok(())
}

async fn probe_for_cover(tabs: &Tabs, view: &View) -> Result<Option<Cover>> {
    let (viewport, _) = view.viewport_and_extent(tabs.screen());
    let candidates = view.possible_covers(viewport);
    if candidates.is_empty() {
        return Ok(None);
    }
    let Some(cover) = view.likely_cover(&candidates, &at_edges(tabs, view, viewport).await?, viewport) else {
        return Ok(None);
    };
    // The snapshot's order puts a background with a negative `z-index` above the text that is drawn on it.
    let hits = try_join_all(view.points_under(&cover).into_iter().map(|(x, y)| node_at(tabs, view, x, y))).await?;
    let is_background = hits.into_iter().flatten().any(|hit| view.lies_under(hit, &cover));
    Ok((!is_background).then_some(cover))
}

/// What is on top at the left and right edges of the screen, short of a scroll bar.
async fn at_edges(tabs: &Tabs, view: &View, viewport: Rect) -> Result<Vec<Option<NodeId>>> {
    let edges = [viewport.x + 1.0, viewport.right() - 20.0].map(|x| node_at(tabs, view, x, viewport.centre().1));
    try_join_all(edges).await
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
