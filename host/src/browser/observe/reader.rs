//! Takes snapshots: one per process, all in one round trip, whatever the page's size.

use super::page::{Marks, ProcessSnapshot, STYLES, STYLES_FOR_ACTING, Snapshot, View};
use crate::browser::connection::Call;
use crate::browser::error::Result;
use crate::browser::tabs::Tabs;
use crate::domain::lock;
use chromiumoxide::cdp::browser_protocol::dom::GetFrameOwnerParams;
use chromiumoxide::cdp::browser_protocol::dom_snapshot::CaptureSnapshotParams;
use futures_util::future::join_all;
use std::collections::HashSet;
use std::sync::{Arc, Mutex};
use std::time::Duration;

/// A frame from another site gets this long, so that a spinning advertisement cannot end the run.
const FRAME_PATIENCE: Duration = Duration::from_secs(2);
const MAX_SEPARATE_FRAMES: usize = 64;

/// What a snapshot is for. Each style adds to its cost.
#[derive(Clone, Copy, PartialEq)]
pub enum Detail {
    ForOutline,
    ForActing,
}

/// The reply is read as columns of plain numbers, which is several times faster than the generated type.
pub fn order_snapshot(tabs: &Tabs, session: &str, detail: Detail) -> Call<Snapshot> {
    let is_for_outline = detail == Detail::ForOutline;
    let styles = if is_for_outline { &STYLES[..] } else { &STYLES[..STYLES_FOR_ACTING] };
    let params = CaptureSnapshotParams::new(styles.iter().map(ToString::to_string).collect());
    tabs.send(session, CaptureSnapshotParams { include_paint_order: Some(is_for_outline), ..params })
        .read_as()
}

pub struct Reader {
    tabs: Arc<Tabs>,
    /// Fields that have held a secret, by element id. They are never read again.
    tainted: Mutex<HashSet<u64>>,
    marks: Mutex<Marks>,
}

impl Reader {
    pub fn new(tabs: Arc<Tabs>) -> Self {
        let marks = Mutex::new(Marks::new(tabs.options.references.clone()));
        Self { tabs, tainted: Mutex::default(), marks }
    }

    pub fn taint(&self, field: u64) {
        lock(&self.tainted).insert(field);
    }

    pub fn is_tainted(&self, field: u64) -> bool {
        lock(&self.tainted).contains(&field)
    }

    /// The page as it is now. The browser takes the snapshot itself, so the page's scripts cannot bend it.
    pub async fn snapshot(&self) -> Result<Arc<View>> {
        Ok(self.view_of(self.snapshot_processes(Detail::ForActing).await?))
    }

    pub(super) async fn snapshot_processes(&self, detail: Detail) -> Result<Vec<ProcessSnapshot>> {
        let tabs = &*self.tabs;
        let session = tabs.session()?;
        let top = order_snapshot(tabs, &session, detail);
        let separate = tabs.state().separate_frames();
        let frames = separate.into_iter().take(MAX_SEPARATE_FRAMES).map(|frame| {
            let snapshot = order_snapshot(tabs, &frame.session, detail);
            let owner = tabs.send(&frame.parent_session, GetFrameOwnerParams::new(frame.frame));
            async move {
                let snapshot = tabs.reply_within(snapshot, FRAME_PATIENCE).await.ok()?;
                let owner = tabs.reply_within(owner, FRAME_PATIENCE).await.ok()?.backend_node_id;
                let owner = Some((frame.parent_session, *owner.inner() as u64));
                Some(ProcessSnapshot { session: frame.session, owner, snapshot })
            }
        });
        let frames: Vec<_> = frames.collect();
        let mut processes = vec![ProcessSnapshot { session, owner: None, snapshot: tabs.reply(top).await? }];
        processes.extend(join_all(frames).await.into_iter().flatten());
        Ok(processes)
    }

    pub(super) fn view_of(&self, processes: Vec<ProcessSnapshot>) -> Arc<View> {
        let frames = self.tabs.state().frames.clone();
        Arc::new(View::new(
            processes,
            &frames,
            &self.tabs.options.secrets.masker,
            &lock(&self.tainted),
            &mut lock(&self.marks),
        ))
    }
}
