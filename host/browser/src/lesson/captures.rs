//! Reads the page again whenever it may have changed, so that there is a reading from just before each gesture.

use super::{Lesson, Queued};
use crate::observe::{Detail, snapshot_processes};
use crate::tabs::{State, Tabs};
use bucle_page::{Frame, NodeId, ProcessSnapshot, View};
use chromiumoxide::cdp::js_protocol::runtime::{
    EvaluateParams, ExecutionContextId, SerializationOptions, SerializationOptionsSerialization,
};
use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared};
use serde_json::Value;
use std::{collections::HashMap, sync::Arc, time::Duration};
use tokio::time::{Instant, sleep, timeout};

/// A fade changes no markup, so even a quiet page is read this often.
const LONGEST_PAUSE: Duration = Duration::from_millis(700);
const SHORTEST_PAUSE: Duration = Duration::from_millis(30);
const LOOKUP_TIME: Duration = Duration::from_secs(1);
const MAX_NODES: usize = 2000;

/// Most are never looked at, so a view is made only for one that is.
pub struct Capture {
    pub processes: Vec<ProcessSnapshot>,
    pub frames: HashMap<String, Frame>,
    pub(super) ordered_at: Instant,
}

/// An element that the script has named.
#[derive(Clone)]
pub struct Node {
    /// Its session, the script's context, and the script's number for it.
    key: (String, i64, u64),
    backend_id: Shared<BoxFuture<'static, Option<u64>>>,
}

impl PartialEq for Node {
    fn eq(&self, other: &Self) -> bool {
        self.key == other.key
    }
}

impl Node {
    /// Ids repeat between documents, so the script's context has to be the same too.
    pub async fn find_in(&self, view: &View) -> Option<NodeId> {
        let backend_id = timeout(LOOKUP_TIME, self.backend_id.clone()).await.ok()??;
        let node = view.by_backend_id(&self.key.0, backend_id)?;
        Some(node).filter(|node| view.document_of(*node).own_context == Some(self.key.1))
    }
}

impl Lesson {
    /// Asks for its id at once: the page may be gone when that is needed.
    pub(super) fn look_up(&mut self, tabs: &Tabs, key: (String, i64, u64)) -> Node {
        if self.nodes.len() >= MAX_NODES {
            self.nodes.clear();
        }
        let ask = |key: &(String, i64, u64)| {
            let shallow = SerializationOptions {
                max_depth: Some(0),
                ..SerializationOptions::new(SerializationOptionsSerialization::Deep)
            };
            let params = EvaluateParams {
                context_id: Some(ExecutionContextId::new(key.1)),
                serialization_options: Some(shallow),
                ..EvaluateParams::new(format!("bucleNode({})", key.2))
            };
            let reply = tabs.send(&key.0, params).read_as::<Value>();
            let id = async { reply.await.ok()?["result"]["deepSerializedValue"]["value"]["backendNodeId"].as_u64() };
            Node { key: key.clone(), backend_id: id.boxed().shared() }
        };
        self.nodes.entry(key).or_insert_with_key(ask).clone()
    }

    fn store(&mut self, capture: Arc<Capture>) {
        let queued = self.queue.iter_mut().filter_map(|queued| match queued {
            Queued::Gesture(gesture) => Some(&mut **gesture),
            _ => None,
        });
        for gesture in queued.chain(&mut self.open) {
            gesture.after.get_or_insert_with(|| capture.clone());
        }
        self.typed.retain(|(.., at)| *at >= capture.ordered_at);
        self.latest = Some(capture);
    }
}

pub async fn keep_capturing(tabs: Arc<Tabs>) {
    let changes = |state: &State| (state.last_activity, state.lesson.as_ref().map(|lesson| lesson.stirs));
    loop {
        let (ordered_at, known) = (Instant::now(), changes(&tabs.state()));
        // The browser would answer only from the next page, which is not there yet.
        if !tabs.state().is_navigating()
            && let Ok(processes) = snapshot_processes(&tabs, Detail::ForOutline).await
        {
            let state = &mut *tabs.state();
            let capture = Capture { processes, frames: state.frames.clone(), ordered_at };
            state
                .lesson
                .iter_mut()
                .zip([capture])
                .for_each(|(lesson, capture)| lesson.store(capture.into()));
        }
        tabs.wake();
        // The page stands still while it is read, so it gets at least as long for itself.
        sleep(ordered_at.elapsed().clamp(SHORTEST_PAUSE, LONGEST_PAUSE / 2)).await;
        let _ = timeout(LONGEST_PAUSE, tabs.until(|state| (changes(state) != known).then_some(()))).await;
    }
}
