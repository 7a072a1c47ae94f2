//! Handles to nodes in our own world, and the functions of `scripts/element.js` on them.

use crate::error::{BrowserError, Result};
use crate::tabs::Tabs;
use bucle_page::{NodeId, View};
use chromiumoxide::cdp::browser_protocol::dom::{BackendNodeId, DescribeNodeParams, ResolveNodeParams, ShadowRootType};
use chromiumoxide::cdp::browser_protocol::page::CreateIsolatedWorldParams;
use chromiumoxide::cdp::js_protocol::runtime::{
    CallArgument, CallFunctionOnParams, ExecutionContextId, ReleaseObjectGroupParams, RemoteObject, RemoteObjectId,
};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

/// Handles are released together, after each action.
const OBJECT_GROUP: &str = "bucle";

pub fn release_all(tabs: &Tabs) -> Result<()> {
    tabs.send_and_forget(&tabs.session()?, ReleaseObjectGroupParams::new(OBJECT_GROUP));
    Ok(())
}

pub struct NodeHandle<'a> {
    tabs: &'a Tabs,
    pub session: String,
    pub id: RemoteObjectId,
}

impl<'a> NodeHandle<'a> {
    pub async fn of(tabs: &'a Tabs, view: &View, node: NodeId) -> Result<Self> {
        Self::beside(tabs, view, node, view.backend_id(node)).await
    }

    /// For a node that the view lacks, in the same document as one that it has.
    pub async fn beside(tabs: &'a Tabs, view: &View, neighbour: NodeId, backend_id: u64) -> Result<Self> {
        let document = view.document_of(neighbour);
        let session = document.session.clone();
        let world = match document.own_context {
            Some(world) => ExecutionContextId::new(world),
            None => {
                tabs.call(&session, CreateIsolatedWorldParams::new(document.frame.clone()))
                    .await?
                    .execution_context_id
            }
        };
        let params = ResolveNodeParams {
            backend_node_id: Some(BackendNodeId::new(backend_id as i64)),
            execution_context_id: Some(world),
            object_group: Some(OBJECT_GROUP.into()),
            node_id: None,
        };
        let id = tabs.call(&session, params).await?.object.object_id;
        Ok(Self { tabs, session, id: id.ok_or(BrowserError::Refused("the node is gone".into()))? })
    }

    /// Calls a function with the node as its first argument, and `arguments`, a JSON list, after it.
    pub async fn run<T: DeserializeOwned>(&self, function: &str, arguments: Value) -> Result<T> {
        let returned = self.evaluate(function, arguments, true).await?.value.unwrap_or_default();
        serde_json::from_value(returned).map_err(|_| BrowserError::Refused(format!("{function} gave an odd result")))
    }

    /// For a function that may return another node of the same document.
    pub async fn follow(&self, function: &str) -> Result<Option<Self>> {
        let id = self.evaluate(function, json!([]), false).await?.object_id;
        Ok(id.map(|id| Self { tabs: self.tabs, session: self.session.clone(), id }))
    }

    async fn evaluate(&self, function: &str, arguments: Value, by_value: bool) -> Result<RemoteObject> {
        let functions = include_str!("../scripts/element.js");
        let source = format!("function (arguments_) {{\n{functions}\nreturn {function}(this, ...arguments_); }}");
        let params = CallFunctionOnParams {
            object_id: Some(self.id.clone()),
            arguments: Some(vec![CallArgument { value: Some(arguments), ..Default::default() }]),
            return_by_value: Some(by_value),
            await_promise: Some(true),
            object_group: Some(OBJECT_GROUP.into()),
            user_gesture: Some(true),
            ..CallFunctionOnParams::new(source)
        };
        let answer = self.tabs.call(&self.session, params).await?;
        match answer.exception_details {
            None => Ok(answer.result),
            Some(_) => Err(BrowserError::Refused(answer.result.description.unwrap_or("a script failed".into()))),
        }
    }
}

/// Follows the focus through shadow roots and frames.
pub async fn focused(tabs: &Tabs, view: &View) -> Result<Option<NodeId>> {
    const MAX_DEPTH: usize = 32;
    let mut focused = None;
    let mut root = view.root().map(|root| (root, view.backend_id(root)));
    for _ in 0..MAX_DEPTH {
        let Some((neighbour, backend_id)) = root else { break };
        let handle = NodeHandle::beside(tabs, view, neighbour, backend_id).await?;
        let Some(active) = handle.evaluate("activeElement", json!([]), false).await?.object_id else { break };
        let described = DescribeNodeParams { object_id: Some(active), ..Default::default() };
        let described = tabs.call(&handle.session, described).await?.node;
        // Without a match, the focus is on a node that came after the snapshot.
        let Some(node) = view.by_backend_id(&handle.session, *described.backend_node_id.inner() as u64) else {
            return Ok(None);
        };
        let mut shadow_roots = described.shadow_roots.into_iter().flatten();
        let shadow_root = shadow_roots.find(|shadow| shadow.shadow_root_type != Some(ShadowRootType::UserAgent));
        let in_frame = view.content_of(node).map(|document| (document, view.backend_id(document)));
        root = in_frame.or(shadow_root.map(|shadow| (node, *shadow.backend_node_id.inner() as u64)));
        focused = Some(node);
    }
    // Keys would go to a frame whose origin and content are unknown.
    Ok(focused.filter(|node| !view.is_frame(*node)))
}
