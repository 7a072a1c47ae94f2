//! What is known of a context from its events alone: tabs, frames, dialogs, and whether anything is going on.

use super::BLANK;
use super::debounce::Debounces;
use super::document::DocumentLoads;
use super::holds::Holds;
use super::ownership::Ownership;
use super::page_log::PageLog;
use super::receipts::OpenWrites;
use crate::lesson::Lesson;
use crate::network::{Downloads, Traffic};
use bucle_core::{Dialog, Failure, Loading, Message, Note, NoteKind};
use bucle_page::Frame;
use chromiumoxide::cdp::browser_protocol::input::DragData;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::time::Duration;
use tokio::time::Instant;

const MAX_NOTES: usize = 10;
const MAX_UNREACHABLE_HOSTS: usize = 200;
/// How long an announced navigation or tab may take to show itself.
const ANNOUNCEMENT: Duration = Duration::from_millis(750);

#[derive(Default)]
pub struct Tab {
    pub id: u32,
    /// Also the id of its top frame.
    pub target: String,
    pub session: String,
    pub url: String,
    pub dialog: Option<Dialog>,
    /// Its requests are intercepted, and it has been let run.
    pub is_guarded: bool,
    /// It has asked for a new document and not yet got it. The browser holds commands back meanwhile.
    pub is_navigating: bool,
    /// The browser has said that its top frame loads, and will say when that stops.
    pub(super) is_loading: bool,
    /// Its document has begun to arrive, and has not been read to its end.
    pub is_parsing: bool,
    /// Its first navigation brought no page. Such a tab is never drawn.
    pub is_dead_end: bool,
    /// Of the latest navigation, until that has been told.
    pub status: Option<u16>,
    pub load_error: Option<String>,
    pub(super) deliveries: DocumentLoads,
    /// In its top document, when that was last read.
    pub(super) elements: u32,
}

/// A tab, or a frame with a process of its own.
pub struct TargetSession {
    pub tab: u32,
    /// The frame at its root.
    pub frame: String,
    /// For a frame, the session that holds its `<iframe>`.
    pub parent: Option<String>,
}

pub struct SeparateFrame {
    pub session: String,
    pub frame: String,
    pub parent_session: String,
}

/// A file field that asked for a file.
pub struct FileChooser {
    pub session: String,
    pub backend_id: u64,
}

pub struct State {
    pub tabs: Vec<Tab>,
    pub current: u32,
    pub(super) tabs_opened: u32,
    pub(super) sessions: HashMap<String, TargetSession>,
    pub frames: HashMap<String, Frame>,
    pub(super) documents_seen: u32,
    /// Frames that began to load since the last action began.
    pub(super) loading: HashSet<String>,
    pub(super) traffic: Traffic,
    pub last_activity: Instant,
    /// Until when the last action's consequences are waited for.
    pub(super) settle_cap: Instant,
    /// A navigation or a new tab was announced, and gets until then to begin.
    pub(super) expecting_until: Option<Instant>,
    /// Text was typed into a field that may answer after a pause, and gets until then to do so.
    pub suggesting_until: Option<Instant>,
    /// That field says that it has suggestions, and does not merely look like one that might.
    pub promises_suggestions: bool,
    /// What stirred before this needs no quiet: the page had put nothing off, or the action left it to the next.
    pub(super) idle_at: Option<Instant>,
    /// The last action did so.
    pub(super) owes_quiet: bool,
    pub(super) debounces: Debounces,
    pub(super) has_had_worker: bool,
    /// What the page has announced since it was last read.
    pub announcements: Vec<String>,
    notes: Vec<Note>,
    /// A navigation that the grants or a policy stopped.
    pub(super) denial: Option<Failure>,
    /// Why the proxy last failed to reach each host.
    pub(super) unreachable: HashMap<String, Message>,
    pub file_chooser: Option<FileChooser>,
    pub drag_data: Option<DragData>,
    pub downloads: Downloads,
    pub(super) remote: super::remote::RemoteGuard,
    pub visited_origins: BTreeSet<String>,
    /// While a login is loaded or saved, pages are answered blank by the host.
    pub is_stubbing: bool,
    /// Set while the tab shows such a page.
    pub(super) stub_origin: Option<String>,
    /// The run is over, and nothing of its pages may leave.
    pub(super) is_leaving: bool,
    /// Something may have stayed in the context that emptying it does not reach.
    pub(super) has_residue: bool,
    /// Its cache has a script, style or image that is for one user.
    pub(super) has_private_files: bool,
    pub has_given_login: bool,
    /// The latest requests that were given HTTP credentials. A second challenge means that those are wrong.
    pub(super) challenged: std::collections::VecDeque<String>,
    pub(super) holds: Holds,
    pub(super) open_writes: OpenWrites,
    pub ownership: Ownership,
    pub page_log: PageLog,
    /// Set while a person leads.
    pub lesson: Option<Lesson>,
    pub lost: Option<Message>,
}

impl State {
    /// Forgets what a person's next input dismisses. Returns how many options were listed, and which field asked for files.
    pub fn close_popups(&mut self) -> (usize, Option<FileChooser>) {
        let listed = self.lesson.as_mut().map_or(0, |lesson| {
            lesson.alert = None;
            std::mem::take(&mut lesson.open_list).len()
        });
        (listed, self.file_chooser.take())
    }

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
            settle_cap: Instant::now(),
            expecting_until: None,
            suggesting_until: None,
            promises_suggestions: false,
            idle_at: None,
            owes_quiet: false,
            debounces: Debounces::default(),
            has_had_worker: false,
            announcements: Vec::new(),
            notes: Vec::new(),
            denial: None,
            unreachable: HashMap::new(),
            file_chooser: None,
            drag_data: None,
            downloads,
            remote: Default::default(),
            visited_origins: BTreeSet::new(),
            is_stubbing: false,
            stub_origin: None,
            is_leaving: false,
            has_residue: false,
            has_private_files: false,
            has_given_login: false,
            challenged: Default::default(),
            holds: Holds::default(),
            open_writes: OpenWrites::default(),
            ownership: Ownership::default(),
            page_log: PageLog::default(),
            lesson: None,
            lost: None,
        }
    }

    pub fn tab(&self) -> Option<&Tab> {
        self.tabs.iter().find(|tab| tab.id == self.current)
    }

    pub fn tab_mut(&mut self) -> Option<&mut Tab> {
        self.tabs.iter_mut().find(|tab| tab.id == self.current)
    }

    pub fn tab_of(&mut self, session: &str) -> Option<&mut Tab> {
        let id = self.sessions.get(session)?.tab;
        self.tabs.iter_mut().find(|tab| tab.id == id)
    }

    pub fn tab_with_top_frame(&mut self, frame: &str) -> Option<&mut Tab> {
        self.tabs.iter_mut().find(|tab| tab.target == frame)
    }

    pub(super) fn is_current(&self, session: &str) -> bool {
        self.sessions.get(session).is_some_and(|session| session.tab == self.current)
    }

    /// Whether a dialog waits for its answer.
    pub fn is_blocked(&self) -> bool {
        self.tab().is_some_and(|tab| tab.dialog.is_some())
    }

    pub fn is_navigating(&self) -> bool {
        self.tab().is_some_and(|tab| tab.is_navigating)
    }

    pub fn loading(&self) -> Loading {
        let of_tab = |tab: &Tab| tab.deliveries.loading(tab.is_parsing || tab.is_navigating, &self.traffic.fetches);
        self.tab().map(of_tab).unwrap_or_default()
    }

    /// The current tab's frames that have a process of their own.
    pub fn separate_frames(&self) -> Vec<SeparateFrame> {
        let own = self.sessions.iter().filter(|(_, target)| target.tab == self.current);
        own.filter_map(|(session, target)| {
            let parent_session = target.parent.clone()?;
            Some(SeparateFrame { session: session.clone(), frame: target.frame.clone(), parent_session })
        })
        .collect()
    }

    /// The origins of what can be read now: the current tab's frames, and the downloads.
    pub fn origins_in_reach(&self) -> Vec<String> {
        let frames = self.frames.values().filter(|frame| self.is_current(&frame.session));
        let mut origins = self.downloads.origins.clone();
        origins.extend(frames.filter_map(|frame| frame.origin.clone()));
        origins.into_iter().filter(|origin| origin != "null").collect()
    }

    pub(super) fn add_tab(&mut self, session: &str, target: String) {
        self.tabs_opened += 1;
        let id = self.tabs_opened;
        if !self.tabs.is_empty() {
            self.stub_origin = None;
            self.expect_navigation();
        }
        self.sessions
            .insert(session.into(), TargetSession { tab: id, frame: target.clone(), parent: None });
        self.tabs
            .push(Tab { id, target, session: session.into(), url: BLANK.into(), ..Tab::default() });
        self.current = id;
    }

    /// The newest of the others takes the place of the current one.
    pub fn remove_tab(&mut self, id: u32) {
        self.tabs.retain(|tab| tab.id != id);
        match self.tabs.last() {
            Some(newest) if self.current == id => self.current = newest.id,
            Some(_) => {}
            None => self.lost = Some("the page closed the last tab".into()),
        }
        self.touch();
    }

    pub(super) fn expect_navigation(&mut self) {
        self.expecting_until = Some(Instant::now() + ANNOUNCEMENT);
    }

    pub(super) fn remember_unreachable(&mut self, host: String, why: Message) {
        if self.unreachable.len() >= MAX_UNREACHABLE_HOSTS {
            self.unreachable.clear();
        }
        self.unreachable.insert(host, why);
    }

    pub(super) fn note_idle(&mut self, at: Instant) {
        self.idle_at = Some(at);
        if at >= self.last_activity && !self.promises_suggestions {
            self.suggesting_until = None;
        }
    }

    pub fn touch(&mut self) {
        self.last_activity = Instant::now();
    }

    /// Notes are cut only after they have been masked, so each is kept whole or not at all.
    pub fn note(&mut self, note: impl Into<Note>) {
        let note = note.into();
        if self.notes.len() < MAX_NOTES && note.message.text.len() < 100_000 && !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }

    /// A message from `scripts/activity.js`.
    pub(super) fn on_activity(&mut self, message: &str) {
        match message.split_once(':') {
            Some(("note", note)) => self.note(note),
            Some(("invalid", why)) => self.note(NoteKind::FormInvalid.note(why)),
            Some(("announced", text)) if self.announcements.len() < MAX_NOTES => self.announcements.push(text.into()),
            Some(("person", _)) => {}
            Some(("listed", _)) => self.suggesting_until = None,
            _ => self.touch(),
        }
    }

    pub fn take_notes(&mut self) -> Vec<Note> {
        std::mem::take(&mut self.notes)
    }

    /// From here on, what starts is taken to be the action's doing.
    pub fn begin_action(&mut self, is_wait: bool) {
        if let Some(earlier) = self.denial.take() {
            self.note(NoteKind::RequestBlocked.note(earlier.message));
        }
        self.loading.clear();
        self.traffic.begin_action(is_wait);
        self.suggesting_until = None;
        self.file_chooser = None;
        self.drag_data = None;
    }

    pub fn end_action(&mut self) {
        self.traffic.end_action();
        self.ownership.may_open_tab = false;
    }

    /// Until when something that the last action started is worth waiting for.
    pub(super) fn busy_until(&self) -> Option<Instant> {
        let cap = self.settle_cap;
        let loading = (!self.loading.is_empty() || self.holds.waiting > 0).then_some(cap);
        [loading, self.traffic.busy_until(cap), self.expecting_until, self.suggesting_until]
            .into_iter()
            .flatten()
            .max()
            .map(|end| end.min(cap))
    }
}
