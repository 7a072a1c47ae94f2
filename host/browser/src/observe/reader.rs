//! Takes snapshots: one per process, all in one round trip, whatever the page's size. That of a large page is kept
//! for as long as stamps prove it true.

use super::geometry::measure_all;
use super::stamp::{Stamp, Timing};
use crate::connection::Call;
use crate::error::Result;
use crate::tabs::Tabs;
use bucle_core::{HIDDEN, Masker, lock};
use bucle_page::{Frame, Marks, ProcessSnapshot, STYLES, STYLES_FOR_ACTING, ShadowRoots, Snapshot, View};
use chromiumoxide::cdp::browser_protocol::dom::GetFrameOwnerParams;
use chromiumoxide::cdp::browser_protocol::dom_snapshot::CaptureSnapshotParams;
use futures_util::future::join_all;
use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

/// A frame from another site gets this long, so that a spinning advertisement cannot end the run.
const FRAME_PATIENCE: Duration = Duration::from_secs(2);
const MAX_SEPARATE_FRAMES: usize = 64;
const MAX_FLOATERS: usize = 200;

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

pub async fn snapshot_processes(tabs: &Tabs, detail: Detail) -> Result<Vec<ProcessSnapshot>> {
    let session = tabs.session()?;
    tabs.count_elements();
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

struct CachedView {
    stamp: Stamp,
    process: ProcessSnapshot,
    view: Arc<View>,
}

pub struct Reader {
    tabs: Arc<Tabs>,
    marks: Mutex<Marks>,
    kept: Mutex<Option<CachedView>>,
    /// What the last reading found. Only a large page is stamped.
    shadow_roots: Mutex<ShadowRoots>,
    is_large: AtomicBool,
}

impl Reader {
    pub fn new(tabs: Arc<Tabs>) -> Self {
        let marks = Mutex::new(Marks::new(tabs.options.references.clone()));
        Self {
            tabs,
            marks,
            kept: Mutex::default(),
            shadow_roots: Mutex::new(ShadowRoots::None),
            is_large: AtomicBool::new(false),
        }
    }

    pub fn taint(&self, field: u64) {
        lock(&self.tabs.tainted).insert(field);
        lock(&self.kept).take();
    }

    pub fn forget(&self) {
        lock(&self.kept).take();
    }

    /// Input may have made the page remove a listener, which the browser counts only once it has collected it.
    pub fn note_input(&self) {
        lock(&self.kept).take_if(|kept| kept.view.has_listening_controls());
    }

    pub fn is_tainted(&self, field: u64) -> bool {
        lock(&self.tabs.tainted).contains(&field)
    }

    /// The page as it is now. The browser takes the snapshot itself, so the page's scripts cannot bend it.
    pub async fn snapshot(&self) -> Result<Arc<View>> {
        let is_kept = lock(&self.kept).is_some();
        if is_kept && let Some(view) = self.kept_at(self.stamp(Timing::AtNextFrame).await?.as_ref()).await? {
            return Ok(view);
        }
        Ok(self.view_of(&snapshot_processes(&self.tabs, Detail::ForActing).await?))
    }

    pub(super) fn is_page_large(&self) -> bool {
        self.is_large.load(Ordering::Relaxed)
    }

    /// None where it would be of no use.
    pub(super) async fn stamp(&self, timing: Timing) -> Result<Option<Stamp>> {
        let shadow_roots = *lock(&self.shadow_roots);
        if !self.is_page_large() || shadow_roots == ShadowRoots::Closed {
            return Ok(None);
        }
        // A stamp that vouches for no earlier reading need not wait: what it misses only outdates the next one.
        let timing = if lock(&self.kept).is_some() { timing } else { Timing::AtOnce };
        Stamp::take(&self.tabs, timing, shadow_roots == ShadowRoots::Open).await
    }

    /// The page in full, as it was at a stamp that has just been taken, or later.
    pub(super) async fn read_at(&self, stamp: Option<Stamp>) -> Result<Arc<View>> {
        match self.kept_at(stamp.as_ref()).await? {
            Some(view) => Ok(view),
            None => self.read_afresh(stamp).await,
        }
    }

    pub(super) async fn read_afresh(&self, stamp: Option<Stamp>) -> Result<Arc<View>> {
        Ok(self.take_in(snapshot_processes(&self.tabs, Detail::ForOutline).await?, stamp))
    }

    /// Makes a view of snapshots in full, and keeps it if the stamp from just before them can vouch for it.
    pub(super) fn take_in(&self, mut processes: Vec<ProcessSnapshot>, stamp: Option<Stamp>) -> Arc<View> {
        let view = self.view_of(&processes);
        self.is_large.store(view.is_large(), Ordering::Relaxed);
        *lock(&self.shadow_roots) = processes.first().map_or(ShadowRoots::None, |top| top.snapshot.shadow_roots());
        let only = processes.pop().filter(|_| processes.is_empty() && view.is_large());
        let watched = stamp.zip(only).filter(|(stamp, only)| stamp.watches_all_of(&only.snapshot));
        *lock(&self.kept) = watched.map(|(stamp, process)| CachedView { stamp, process, view: view.clone() });
        view
    }

    /// The same `Arc` as before if nothing at all has changed. What is no longer true is dropped.
    pub(super) async fn kept_at(&self, now: Option<&Stamp>) -> Result<Option<Arc<View>>> {
        let taken = lock(&self.kept).take();
        let still_true = taken.zip(now).filter(|(kept, now)| kept.stamp.is_same_but_for_scrolling(now));
        let Some((mut kept, now)) = still_true else { return Ok(None) };
        let snapshot = &mut kept.process.snapshot;
        if snapshot.scroll() != now.scroll {
            let floaters = snapshot.floaters();
            if floaters.len() > MAX_FLOATERS {
                return Ok(None);
            }
            let boxes =
                measure_all(&self.tabs, &now.session, floaters.iter().map(|floater| floater.backend_id)).await?;
            let placed = boxes.map(|boxes| Vec::from_iter(floaters.into_iter().zip(boxes)));
            if placed.and_then(|placed| snapshot.scroll_to(now.scroll, &placed)).is_none() {
                return Ok(None);
            }
            kept.view = self.view_of(std::slice::from_ref(&kept.process));
        }
        tracing::debug!("the page is as it was last read");
        Ok(Some(lock(&self.kept).insert(kept).view.clone()))
    }

    /// Makes a view that leaves no trace, since its snapshot may prove outdated.
    pub(super) fn on_trial(&self) -> Option<impl FnOnce(&ProcessSnapshot) -> View + use<>> {
        let mut marks = lock(&self.marks).for_trial()?;
        let tainted = lock(&self.tabs.tainted).clone();
        let tabs = self.tabs.clone();
        Some(move |process: &ProcessSnapshot| {
            let frames = tabs.state().frames.clone();
            View::new(std::slice::from_ref(process), &frames, &tabs.options.secrets.masker, &tainted, &mut marks)
        })
    }

    /// A new reading that masks no text. It hides the fields that `masked` hides, and leaves no trace.
    pub(super) async fn read_unmasked(&self, masked: &View) -> Result<View> {
        const FIELDS: &str = "textarea, input:not([type=submit]):not([type=button])";
        let processes = snapshot_processes(&self.tabs, Detail::ForOutline).await?;
        let fields = masked.describe_all(&masked.query(FIELDS, None).unwrap_or_default()).into_elements();
        let mut hidden = lock(&self.tabs.tainted).clone();
        hidden.extend(fields.iter().filter(|field| field.value.as_deref() == Some(HIDDEN)).map(|field| field.id));
        let mut marks = lock(&self.marks).for_trial().unwrap_or_default();
        let frames = self.tabs.state().frames.clone();
        Ok(View::new(&processes, &frames, &Masker::default(), &hidden, &mut marks))
    }

    fn view_of(&self, processes: &[ProcessSnapshot]) -> Arc<View> {
        let frames = self.tabs.state().frames.clone();
        self.view_in(processes, &frames)
    }

    /// `frames` are those of the snapshots' time.
    pub fn view_in(&self, processes: &[ProcessSnapshot], frames: &HashMap<String, Frame>) -> Arc<View> {
        Arc::new(View::new(
            processes,
            frames,
            &self.tabs.options.secrets.masker,
            &lock(&self.tabs.tainted),
            &mut lock(&self.marks),
        ))
    }
}
