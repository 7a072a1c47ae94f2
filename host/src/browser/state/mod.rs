//! What is known of a context from its events alone: tabs, frames, dialogs, and whether anything is going on.

mod events;
mod interception;
mod targets;
mod traffic;

pub use targets::auto_attach;

use super::cdp::Connection;
use super::downloads::Downloads;
use crate::domain::{Dialog, Failure, lock};
use crate::guard::Grants;
use serde_json::Value;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::{Arc, Mutex, MutexGuard};
use tokio::sync::Notify;
use tokio::time::Instant;
use traffic::Traffic;

/// Our scripts run in a world of their own, where the page's changes to built-ins do not reach.
const WORLD: &str = "bucle";
const MAX_NOTES: usize = 10;

pub struct Tab {
    pub id: u32,
    /// Also the id of its top frame.
    pub target: String,
    pub session: String,
    pub url: String,
    pub dialog: Option<Dialog>,
    /// It has asked for a new document and not yet got it. The browser holds commands back meanwhile.
    pub navigating: bool,
    /// Its first navigation brought no page. Such a tab is never drawn.
    pub is_dead_end: bool,
    pub status: Option<u64>,
    pub load_error: Option<String>,
}

struct Session {
    tab: u32,
    /// The frame at its root.
    frame: String,
    /// For a frame in a process of its own, the session that holds its `<iframe>`.
    parent: Option<String>,
}

/// The document that a frame shows now.
#[derive(Clone, Default)]
pub struct Frame {
    pub session: String,
    /// Differs for each document of a run, since node ids repeat between processes.
    pub serial: u32,
    pub origin: Option<String>,
    page_context: Option<i64>,
    pub own_context: Option<i64>,
}

pub struct State {
    pub tabs: Vec<Tab>,
    pub current: u32,
    tabs_opened: u32,
    sessions: HashMap<String, Session>,
    pub frames: HashMap<String, Frame>,
    documents_seen: u32,
    /// Frames that began to load since the last action began.
    loading: HashSet<String>,
    traffic: Traffic,
    pub last_activity: Instant,
    /// A navigation or a new tab was announced, and gets until then to begin.
    expecting_until: Option<Instant>,
    notes: Vec<String>,
    /// A navigation that the grants stopped.
    pub denial: Option<Failure>,
    /// Why the proxy last failed to reach each host.
    pub unreachable: HashMap<String, String>,
    pub file_chooser: Option<(String, u64)>,
    pub drag_data: Option<Value>,
    pub downloads: Downloads,
    pub visited_origins: BTreeSet<String>,
    /// While a login is loaded or saved, pages are answered blank by the host.
    pub stubbing: bool,
    pub lost: Option<String>,
}

impl State {
    pub fn new(downloads: Downloads) -> Self {
        Self {
            tabs: Vec::new(),
            current: 0,
            tabs_opened: 0,
            sessions: HashMap::new(),
            frames: HashMap::new(),
            documents_seen: 0,
            loading: HashSet::new(),
            traffic: Traffic::default(),
            last_activity: Instant::now(),
            expecting_until: None,
            notes: Vec::new(),
            denial: None,
            unreachable: HashMap::new(),
            file_chooser: None,
            drag_data: None,
            downloads,
            visited_origins: BTreeSet::new(),
            stubbing: false,
            lost: None,
        }
    }

    pub fn tab(&self) -> Option<&Tab> {
        self.tabs.iter().find(|tab| tab.id == self.current)
    }

    pub fn tab_mut(&mut self) -> Option<&mut Tab> {
        self.tabs.iter_mut().find(|tab| tab.id == self.current)
    }

    fn tab_of(&mut self, session: &str) -> Option<&mut Tab> {
        let id = self.sessions.get(session)?.tab;
        self.tabs.iter_mut().find(|tab| tab.id == id)
    }

    fn tab_with_top_frame(&mut self, frame: &str) -> Option<&mut Tab> {
        self.tabs.iter_mut().find(|tab| tab.target == frame)
    }

    fn is_current(&self, session: &str) -> bool {
        self.sessions.get(session).is_some_and(|session| session.tab == self.current)
    }

    /// The current tab's frames that have a process of their own: session, frame and parent session.
    pub fn separate_frames(&self) -> Vec<(String, String, String)> {
        let own = self.sessions.iter().filter(|(_, session)| session.tab == self.current);
        own.filter_map(|(id, session)| Some((id.clone(), session.frame.clone(), session.parent.clone()?))).collect()
    }

    pub fn touch(&mut self) {
        self.last_activity = Instant::now();
    }

    /// Notes are cut only after they have been masked, so each is kept whole or not at all.
    pub fn note(&mut self, note: String) {
        if self.notes.len() < MAX_NOTES && note.len() < 100_000 && !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }

    pub fn take_notes(&mut self) -> Vec<String> {
        std::mem::take(&mut self.notes)
    }

    /// From here on, what starts is taken to be the action's doing.
    pub fn begin_action(&mut self) {
        if let Some(earlier) = self.denial.take() {
            self.note(earlier.message);
        }
        self.loading.clear();
        self.traffic.begin_action();
        (self.file_chooser, self.drag_data) = (None, None);
    }

    pub fn end_action(&mut self) {
        self.traffic.end_action();
    }

    /// Until when something that the last action started is worth waiting for, if that is before `cap`.
    pub fn busy_until(&self, cap: Instant) -> Option<Instant> {
        let loading = (!self.loading.is_empty()).then_some(cap);
        [loading, self.traffic.busy_until(cap), self.expecting_until]
            .into_iter()
            .flatten()
            .max()
            .map(|end| end.min(cap))
    }
}

/// Keeps a [`State`] up to date, and guards each new target before it runs.
pub struct Watcher {
    pub connection: Connection,
    pub context_id: String,
    pub grants: Arc<Grants>,
    /// With a proxy on every connection, only navigations need intercepting.
    pub has_proxy: bool,
    pub viewport: (u32, u32),
    pub state: Arc<Mutex<State>>,
    pub changed: Notify,
}

impl Watcher {
    pub fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }

    /// Waits for as long as it takes: callers bring the deadline.
    pub async fn until<T>(&self, mut found: impl FnMut(&mut State) -> Option<T>) -> T {
        loop {
            let changed = self.changed.notified();
            if let Some(found) = found(&mut self.state()) {
                return found;
            }
            changed.await;
        }
    }
}

fn text<'a>(value: &'a Value, key: &str) -> &'a str {
    value[key].as_str().unwrap_or_default()
}
