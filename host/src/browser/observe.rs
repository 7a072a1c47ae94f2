//! Reads the page: one snapshot per process, all in one round trip, whatever the page's size.

use super::cdp::Call;
use super::page::{self, NodeId, View};
use super::{Context, Trouble};
use crate::domain::{Answer, Ending, Overview, Question, TabInfo};
use crate::text::clip;
use futures_util::future::join_all;
use serde_json::{Value, json};
use std::{sync::Arc, time::Duration};

/// A frame from another site gets this long, so that a spinning advertisement cannot end the run.
const FRAME_PATIENCE: Duration = Duration::from_secs(2);
const MAX_SEPARATE_FRAMES: usize = 64;
/// Handles to nodes are released together, after each action.
pub const OBJECT_GROUP: &str = "bucle";

impl Context {
    /// Forgets the last step's reading.
    pub fn begin_step(&mut self) {
        self.view = None;
        self.early_capture.begin_step();
    }

    pub async fn answer(&mut self, question: &Question) -> Result<Answer, Ending> {
        let view = self.view().await.map_err(|trouble| trouble.ending(&self.limits))?;
        let found = match question {
            Question::Overview => return Ok(Answer::Overview(Arc::new(self.overview(&view)))),
            Question::Text => return Ok(Answer::Text(view.text().into())),
            Question::Controls => Ok(view.controls().to_vec()),
            Question::Find { name, kind } => match view.find(name, kind) {
                ties if ties.len() > 1 => {
                    self.unveiled(&view, &ties).await.map(|front| if front.is_empty() { ties } else { front })
                }
                found => Ok(found),
            },
            Question::Query { css, within } => match view.query(css, *within) {
                Ok(found) => Ok(found),
                Err(why) => return Ok(Answer::Refused(why)),
            },
            Question::ById { id } => Ok(view.by_id(*id).into_iter().collect()),
            Question::Receiver { id } => Ok(view.by_id(*id).map(|node| view.receiver(node)).into_iter().collect()),
            Question::At { x, y } => self.node_at(&view, *x, *y).await.map(Vec::from_iter),
            Question::Focused => self.focused(&view).await.map(Vec::from_iter),
        };
        match found {
            Ok(nodes) => Ok(view.describe_all(&nodes)),
            Err(Trouble::Refused(_) | Trouble::Dialog) => Ok(Answer::Elements(Vec::new())),
            Err(trouble) => Err(trouble.ending(&self.limits)),
        }
    }

    fn overview(&self, view: &View) -> Overview {
        let state = self.state();
        let address = |url: &str| clip(&self.secrets.masker.mask_url(url), 16_000);
        let tabs = state.tabs.iter().map(|tab| TabInfo {
            id: tab.id,
            url: address(&tab.url),
            current: tab.id == state.current,
        });
        let (url, mut dialog) = state.tab().map(|tab| (address(&tab.url), tab.dialog.clone())).unwrap_or_default();
        dialog.iter_mut().for_each(|dialog| dialog.message = clip(&self.secrets.masker.mask(&dialog.message), 10_000));
        let (viewport, extent) = view.viewport_and_extent(self.screen());
        let fingerprint =
            view.fingerprint((&url, state.current, state.tabs.len(), dialog.as_ref().map(|it| &it.message)));
        Overview { url, title: view.title(), viewport, extent, dialog, tabs: tabs.collect(), fingerprint }
    }

    /// This step's reading of the page.
    pub(super) async fn view(&mut self) -> Result<Arc<View>, Trouble> {
        const ATTEMPTS: u32 = 5;
        let mut attempt = 0;
        while self.view.is_none() {
            attempt += 1;
            if self.is_unsettled() || attempt > 1 {
                match self.settle().await {
                    Ok(()) | Err(Trouble::Failed(_)) => {}
                    Err(trouble) => return Err(trouble),
                }
            }
            match self.read_page().await {
                Ok(_) if self.is_unsettled() && attempt < ATTEMPTS => {}
                Ok(view) => self.view = Some(view),
                Err(Trouble::Dialog) => self.view = Some(Arc::default()),
                // It raced a navigation.
                Err(Trouble::Refused(_)) if attempt < ATTEMPTS => self.start_settling(),
                Err(trouble) => return Err(trouble),
            }
        }
        if attempt > 0 {
            self.state().end_action();
        }
        Ok(self.view.clone().unwrap_or_default())
    }

    async fn read_page(&mut self) -> Result<Arc<View>, Trouble> {
        self.leave_ungranted_page().await?;
        self.bring_to_front()?;
        let view = self.snapshot_with_picture().await?;
        // A new tab's first page can arrive before the tab reports its events.
        if let Some(url) = view.url().filter(|url| url.starts_with("http") && self.url().is_none()) {
            self.state().tab_mut().into_iter().for_each(|tab| tab.url = url.into());
            return Err(Trouble::Refused("the tab has only just loaded".into()));
        }
        Ok(view)
    }

    /// A tab behind its popup draws no frames, so screenshots and pointer events stall there.
    fn bring_to_front(&mut self) -> Result<(), Trouble> {
        let current = self.state().current;
        if std::mem::replace(&mut self.front_tab, current) != current {
            self.send(&self.tab_session()?, "Page.bringToFront", json!({}));
        }
        Ok(())
    }

    /// The page as it is now. The browser takes the snapshot itself, so the page's scripts cannot bend it.
    pub(super) async fn snapshot(&self) -> Result<Arc<View>, Trouble> {
        Ok(self.view_of(self.snapshot_parts().await?))
    }

    pub(super) fn order_snapshot(&self, session: &str) -> Call {
        self.send(session, "DOMSnapshot.captureSnapshot", json!({"computedStyles": page::STYLES}))
    }

    pub(super) async fn snapshot_parts(&self) -> Result<Vec<page::Part>, Trouble> {
        let session = self.tab_session()?;
        let top = self.order_snapshot(&session);
        let separate = self.state().separate_frames().into_iter().take(MAX_SEPARATE_FRAMES);
        let calls: Vec<_> = separate
            .map(|(own, frame, parent)| {
                (
                    self.order_snapshot(&own),
                    self.send(&parent, "DOM.getFrameOwner", json!({"frameId": frame})),
                    own,
                    parent,
                )
            })
            .collect();
        let mut parts = vec![page::Part { session, owner: None, snapshot: self.reply(top).await? }];
        let frames = calls.into_iter().map(|(snapshot, owner, session, parent)| async move {
            let snapshot = self.reply_within(snapshot, FRAME_PATIENCE).await.ok()?;
            let owner = self.reply_within::<Value>(owner, FRAME_PATIENCE).await.ok()?["backendNodeId"].as_u64()?;
            Some(page::Part { session, owner: Some((parent, owner)), snapshot })
        });
        parts.extend(join_all(frames).await.into_iter().flatten());
        Ok(parts)
    }

    pub(super) fn view_of(&self, parts: Vec<page::Part>) -> Arc<View> {
        let frames = self.state().frames.clone();
        Arc::new(View::new(parts, &frames, &self.secrets.masker, &self.tainted))
    }

    /// A handle to a node in our own world.
    pub(super) async fn resolve(&self, view: &View, node: NodeId) -> Result<Object, Trouble> {
        self.resolve_in(view, node, view.backend_id(node)).await
    }

    pub(super) async fn resolve_in(&self, view: &View, neighbour: NodeId, backend_id: u64) -> Result<Object, Trouble> {
        let document = view.document_of(neighbour);
        let session = document.session.clone();
        let world = match document.own_context {
            Some(world) => world.into(),
            None => {
                let created =
                    self.call(&session, "Page.createIsolatedWorld", json!({"frameId": document.frame})).await?;
                created["executionContextId"].clone()
            }
        };
        let params = json!({"backendNodeId": backend_id, "executionContextId": world, "objectGroup": OBJECT_GROUP});
        let id = self.call(&session, "DOM.resolveNode", params).await?["object"]["objectId"].clone();
        Ok(Object { session, id })
    }

    /// Calls a function of `scripts/element.js` on a node.
    pub(super) async fn run(&self, object: &Object, function: &str, arguments: Value) -> Result<Value, Trouble> {
        Ok(self.run_script(object, function, arguments, true).await?["value"].clone())
    }

    async fn run_script(
        &self,
        object: &Object,
        function: &str,
        arguments: Value,
        by_value: bool,
    ) -> Result<Value, Trouble> {
        let source = format!(
            "function (arguments_) {{\n{}\nreturn {function}(this, ...arguments_); }}",
            include_str!("scripts/element.js")
        );
        let params = json!({"functionDeclaration": source, "objectId": object.id, "arguments": [{"value": arguments}],
            "returnByValue": by_value, "awaitPromise": true, "objectGroup": OBJECT_GROUP, "userGesture": true});
        let answer = self.call(&object.session, "Runtime.callFunctionOn", params).await?;
        match answer["exceptionDetails"].is_null() {
            true => Ok(answer["result"].clone()),
            false => {
                Err(Trouble::Refused(answer["result"]["description"].as_str().unwrap_or("a script failed").into()))
            }
        }
    }

    /// Follows the focus through shadow roots and frames.
    pub(super) async fn focused(&self, view: &View) -> Result<Option<NodeId>, Trouble> {
        const MAX_DEPTH: usize = 32;
        let (mut focused, mut root) = (None, view.root().map(|root| (root, view.backend_id(root))));
        for _ in 0..MAX_DEPTH {
            let Some((neighbour, backend_id)) = root else { break };
            let object = self.resolve_in(view, neighbour, backend_id).await?;
            let active = self.run_script(&object, "activeElement", json!([]), false).await?;
            let Some(active) = active.get("objectId") else { break };
            let described = self.call(&object.session, "DOM.describeNode", json!({"objectId": active})).await?;
            let described = &described["node"];
            let found = described["backendNodeId"].as_u64().and_then(|id| view.by_backend_id(&object.session, id));
            // The focus is on a node that came after the snapshot.
            let Some(node) = found else { return Ok(None) };
            let shadow = Some(&described["shadowRoots"][0]).filter(|shadow| shadow["shadowRootType"] != "user-agent");
            let in_frame = view.content_of(node).map(|document| (document, view.backend_id(document)));
            root = in_frame.or_else(|| Some((node, shadow?["backendNodeId"].as_u64()?)));
            focused = Some(node);
        }
        // Keys would go to a frame whose origin and content are unknown.
        Ok(focused.filter(|node| !view.is_frame(*node)))
    }
}

pub struct Object {
    pub session: String,
    pub id: Value,
}
