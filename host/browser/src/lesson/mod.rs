//! Watches a person do a job, and tells it as the actions that a goal could have proposed.
//!
//! The person waits for nobody, so the run follows behind. `captures` reads the page all the time, `input` makes a queue
//! of gestures from what `scripts/teacher.js` reports, and `steps` gives each to the goal with the page as it was just
//! before. Writes and navigations wait in the same queue, so the ledger sees them after the gesture that caused them.

mod captures;
mod input;
mod secrets;
mod steps;

pub use captures::Capture;
pub use secrets::SECRET_NAMES;
pub use steps::{ShownStep, follow, next_step};

use crate::network::RequestPaused;
use crate::observe::Surroundings;
use crate::tabs::Tabs;
use bucle_core::Verb;
use captures::Node;
use futures_util::future::BoxFuture;
use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use tokio::time::Instant;
use tokio_util::task::AbortOnDropHandle;

/// A run that is this far behind the person has lost them.
const MAX_QUEUE: usize = 500;

pub type Rows = Vec<Vec<(String, String)>>;

/// The person's side of a lesson.
pub trait Teacher: Send + Sync {
    /// Asks them to do the job with these values. Resolves to whether they say that they have.
    fn teach(&self, why: &str, rows: &Rows) -> BoxFuture<'static, bool>;
}

#[derive(Clone)]
pub struct Teaching {
    pub teacher: Arc<dyn Teacher>,
    /// The run's parameters, for each row that it stands for.
    pub rows: Rows,
}

#[derive(Clone)]
struct Gesture {
    verb: Verb,
    node: Option<Node>,
    /// The last capture before it, and the first after.
    before: Option<Arc<Capture>>,
    after: Option<Arc<Capture>>,
    /// What fields have been given since `before`.
    typed: Vec<(Node, String)>,
    surroundings: Surroundings,
    announcements: Vec<String>,
}

enum Queued {
    Gesture(Box<Gesture>),
    /// With its session.
    Request(String, Box<RequestPaused>),
    End(Verb),
}

#[derive(Default)]
pub struct Lesson {
    queue: VecDeque<Queued>,
    /// It may still change: a text grows, and a press may become a drag.
    open: Option<Gesture>,
    /// Typing that a request has closed, and that may go on.
    interrupted: Option<Gesture>,
    /// The gesture that the goal is looking at has not reached the ledger yet.
    is_showing: bool,
    has_ended: bool,
    /// No goal follows it. It is heard only so that passwords are masked before the page sends them.
    is_overheard: bool,
    /// What no picture of the page shows: its last alert, and the options of a native list that is open.
    pub alert: Option<String>,
    pub open_list: Vec<String>,
    latest: Option<Arc<Capture>>,
    typed: Vec<(Node, String, Instant)>,
    nodes: HashMap<(String, i64, u64), Node>,
    secrets: secrets::TypedSecrets,
    /// The text that the person has selected since their last gesture.
    answer: String,
    /// When the person or the page last did something that can cause a navigation.
    last_cause: Option<Instant>,
    /// Where the tab is going in its history, within one origin, and whether the script has told of that.
    traversal: (Option<String>, bool),
    /// The address of the tab's page before this one.
    earlier_url: String,
    /// How often the page may have changed in a way that only the person's input shows.
    stirs: u64,
    _tasks: Vec<AbortOnDropHandle<()>>,
}

pub fn begin(tabs: &Arc<Tabs>, why: &str) {
    let Some(Teaching { teacher, rows }) = &tabs.options.teaching else { return };
    let (teaching, own) = (teacher.teach(why, rows), tabs.clone());
    let ending = async move {
        let is_done = teaching.await;
        if let Some(lesson) = &mut own.state().lesson {
            lesson.end(is_done, &own);
        }
        own.wake();
    };
    let mut state = tabs.state();
    let tasks = [tokio::spawn(ending), tokio::spawn(captures::keep_capturing(tabs.clone()))];
    state.lesson = Some(Lesson { _tasks: tasks.map(AbortOnDropHandle::new).into(), ..Lesson::default() });
    tabs.set_up_for_person(&state);
}

/// For a hand-over.
pub fn overhear(tabs: &Tabs) {
    tabs.state().lesson = Some(Lesson { is_overheard: true, ..Lesson::default() });
}

pub fn end_overhearing(tabs: &Tabs) {
    let lesson = tabs.state().lesson.take_if(|lesson| lesson.is_overheard);
    lesson.into_iter().for_each(|mut lesson| lesson.close_gesture(tabs));
}

/// For what a person does outside the page.
pub fn note(tabs: &Tabs, verb: Verb) {
    let state = &mut *tabs.state();
    if let Some(mut lesson) = state.lesson.take() {
        lesson.add(tabs, state, verb, None);
        state.lesson = Some(lesson);
    }
    tabs.wake();
}

/// The run takes the browser back. Requests that still wait go their usual way.
pub fn end(tabs: &Arc<Tabs>) {
    let state = &mut *tabs.state();
    let Some(lesson) = state.lesson.take() else { return };
    tabs.set_up_for_person(state);
    for queued in lesson.queue {
        if let Queued::Request(session, paused) = queued {
            tabs.judge_and_record(state, &session, *paused);
        }
    }
}

impl Lesson {
    fn close_gesture(&mut self, tabs: &Tabs) {
        self.interrupted = None;
        if let Some(gesture) = self.open.take() {
            self.enqueue(gesture, tabs, true);
        }
    }

    fn enqueue(&mut self, mut gesture: Gesture, tabs: &Tabs, is_whole: bool) {
        self.secrets.conceal(&mut gesture, tabs, is_whole);
        if !self.is_overheard {
            self.queue.push_back(Queued::Gesture(gesture.into()));
        }
    }

    fn end(&mut self, is_done: bool, tabs: &Tabs) {
        self.close_gesture(tabs);
        self.has_ended = true;
        let output = Some(std::mem::take(&mut self.answer)).filter(|text| !text.is_empty()).into();
        self.queue.push_back(Queued::End(match is_done {
            true => Verb::Done { output, verified: false },
            false => Verb::GiveUp { why: "the person did not finish the job".into(), code: None },
        }));
    }

    /// Gives a request back unless it has to wait for the gestures before it.
    pub fn hold(&mut self, tabs: &Tabs, session: &str, paused: RequestPaused) -> Option<RequestPaused> {
        if !paused.may_write_or_navigate() {
            return Some(paused);
        }
        // A page may send what has been typed so far.
        if let Some(gesture) = self.open.take() {
            self.interrupted = matches!(gesture.verb, Verb::Type { .. }).then(|| gesture.clone());
            self.enqueue(gesture, tabs, false);
        }
        if self.queue.is_empty() && !self.is_showing || self.queue.len() >= MAX_QUEUE {
            return Some(paused);
        }
        self.queue.push_back(Queued::Request(session.into(), paused.into()));
        None
    }
}
