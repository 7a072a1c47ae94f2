//! Two equal stamps prove that a page has not changed between them, for a hundredth of a snapshot's cost.
//!
//! Whatever changes how something looks or where it is makes the browser style or lay out the page again, and the
//! browser counts both, out of the page's reach. `scripts/watch.js` sees the rest.

use super::geometry::Point;
use crate::error::{BrowserError, Result, unless_refused};
use crate::tabs::Tabs;
use bucle_page::{ShadowRoots, Snapshot};
use chromiumoxide::cdp::browser_protocol::performance::{EnableParams, GetMetricsParams};
use chromiumoxide::cdp::js_protocol::runtime::{EvaluateParams, ExecutionContextId};
use serde::Deserialize;
use std::collections::BTreeMap;
use std::time::Duration;

/// A listener makes an element a control, and a shadow root is a node.
const COUNTED: [&str; 4] = ["RecalcStyleCount", "LayoutCount", "JSEventListeners", "Nodes"];
const MAX_FRAMES: usize = 16;
/// Whether a page is beyond use is for a snapshot to find out.
const PATIENCE: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, PartialEq)]
pub enum Timing {
    AtNextFrame,
    /// For when a frame has just been drawn.
    AtOnce,
}

#[derive(PartialEq, Deserialize)]
struct DocumentStamp {
    version: f64,
    url: String,
    scroll: Point,
}

pub struct Stamp {
    pub session: String,
    /// Of the top document, whose own stamp leaves it out.
    pub scroll: Point,
    /// By frame.
    documents: BTreeMap<String, DocumentStamp>,
    counts: Vec<f64>,
    has_sought_shadow_roots: bool,
}

impl Stamp {
    /// None where none can be had. It takes two round trips, since a request for the counts overtakes others.
    pub async fn take(tabs: &Tabs, timing: Timing, seeks_shadow_roots: bool) -> Result<Option<Self>> {
        let session = tabs.session()?;
        let (top, worlds) = {
            let state = tabs.state();
            let own = state.frames.iter().filter(|(_, frame)| frame.session == session);
            let worlds: Vec<_> = own.filter_map(|(id, frame)| Some((id.clone(), frame.own_context?))).collect();
            (state.tab().map(|tab| tab.target.clone()).unwrap_or_default(), worlds)
        };
        if worlds.len() > MAX_FRAMES || !tabs.state().separate_frames().is_empty() {
            return Ok(None);
        }
        tabs.send_and_forget(&session, EnableParams::default());
        let order = |(frame, world): (String, i64)| {
            let functions = include_str!("../scripts/watch.js");
            let awaits_frame = timing == Timing::AtNextFrame;
            let source = format!("(() => {{\n{functions}\nreturn stamp({awaits_frame}, {seeks_shadow_roots}); }})()");
            let params = EvaluateParams {
                context_id: Some(ExecutionContextId::new(world)),
                return_by_value: Some(true),
                await_promise: Some(true),
                ..EvaluateParams::new(source)
            };
            (frame, tabs.send(&session, params))
        };
        let mut documents = BTreeMap::new();
        for (frame, call) in worlds.into_iter().map(order).collect::<Vec<_>>() {
            let value = match tabs.reply_within(call, PATIENCE).await {
                Err(BrowserError::Unresponsive) => return Ok(None),
                answer => unless_refused(answer)?.and_then(|answer| answer.result.value),
            };
            let stamp = value.and_then(|value| serde_json::from_value::<DocumentStamp>(value).ok());
            documents.extend(stamp.map(|stamp| (frame, stamp)));
        }
        let Some(scroll) = documents.get_mut(&top).map(|top| std::mem::take(&mut top.scroll)) else { return Ok(None) };
        let metrics = unless_refused(tabs.call(&session, GetMetricsParams {}).await)?.map(|answer| answer.metrics);
        let count = |name: &&str| Some(metrics.as_ref()?.iter().find(|metric| metric.name == *name)?.value);
        let counts: Option<Vec<_>> = COUNTED.iter().map(count).collect();
        Ok(counts.map(|counts| Self {
            session,
            scroll,
            documents,
            counts,
            has_sought_shadow_roots: seeks_shadow_roots,
        }))
    }

    /// Whether it would show every change to what a snapshot, taken just after it, holds.
    pub fn watches_all_of(&self, snapshot: &Snapshot) -> bool {
        let sees_shadow_roots = match snapshot.shadow_roots() {
            ShadowRoots::None => true,
            ShadowRoots::Open => self.has_sought_shadow_roots,
            ShadowRoots::Closed => false,
        };
        sees_shadow_roots
            && snapshot.frames().all(|frame| self.documents.contains_key(frame))
            && snapshot.scroll() == self.scroll
    }

    pub fn is_same_but_for_scrolling(&self, other: &Self) -> bool {
        self.session == other.session && self.documents == other.documents && self.counts == other.counts
    }
}
