//! Many dialogs are a plain backdrop and a box, with nothing in the markup to say so.

use super::page::{NodeId, View};
use super::{Context, Trouble};
use futures_util::future::try_join_all;

const MAX_TESTED: usize = 20;

impl Context {
    /// Those of the nodes that are not behind a backdrop. It costs round trips only on a page that may have one.
    pub(super) async fn unveiled(&self, view: &View, nodes: &[NodeId]) -> Result<Vec<NodeId>, Trouble> {
        let (viewport, _) = view.viewport_and_extent(self.screen());
        let mut veils = view.veils(viewport);
        veils.retain(|veil| nodes.iter().any(|node| !view.encloses(*veil, *node)));
        if veils.is_empty() || nodes.len() > MAX_TESTED {
            return Ok(nodes.to_vec());
        }
        let edges = [viewport.x + 1.0, viewport.right() - 2.0].map(|x| self.node_at(view, x, viewport.centre().1));
        let edges = try_join_all(edges).await?;
        veils.retain(|veil| edges.iter().flatten().any(|hit| view.encloses(*veil, *hit)));
        let tests: Vec<_> = nodes.iter().map(|node| self.is_behind(view, &veils, *node)).collect();
        let verdicts = nodes.iter().zip(try_join_all(tests).await?);
        Ok(verdicts.filter(|(_, is_behind)| !is_behind).map(|(node, _)| *node).collect())
    }

    async fn is_behind(&self, view: &View, veils: &[NodeId], node: NodeId) -> Result<bool, Trouble> {
        let (viewport, _) = view.viewport_and_extent(self.screen());
        Ok(match view.bounds(view.stand_in(node)).intersection(&viewport).map(|part| part.centre()) {
            _ if veils.iter().all(|veil| view.encloses(*veil, node)) => false,
            Some((x, y)) => {
                let layer = self.node_at(view, x, y).await?.and_then(|hit| view.layer_of(hit));
                layer.is_some_and(|layer| !view.encloses(layer, node))
            }
            None => view.layer_of(node).is_none(),
        })
    }
}
