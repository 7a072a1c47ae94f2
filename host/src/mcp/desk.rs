//! All of a server's conversations and calls.

use super::calls::{ClientLine, ToolCall};
use super::conversation::Conversation;
use super::offer::Offer;
use super::told::Told;
use super::tools::BrowserTool;
use crate::domain::{lock, random_hex};
use serde_json::{Map, Value};
use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};
use tokio::sync::{Semaphore, oneshot};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

const MAX_CONVERSATIONS: usize = 16;
const MAX_GOAL_RUNS: usize = 4;
const MAX_CALLS: usize = 256;
const SWEEP_EVERY: Duration = Duration::from_millis(500);
/// How long calls that were cancelled, and conversations, get to end in good order.
const CLOSING_TIME: Duration = Duration::from_secs(5);

struct Seat {
    conversation: tokio::sync::Mutex<Conversation>,
    last_call: Mutex<Instant>,
}

/// A call that waits for the client to come back with a person's answer.
pub struct ParkedCall {
    pub call: ToolCall,
    pub answer: oneshot::Sender<bool>,
    /// The tool and its arguments, which the client has to repeat.
    pub request: Value,
}

pub struct Desk {
    pub offer: Arc<Offer>,
    seats: Mutex<HashMap<String, Arc<Seat>>>,
    parked: Mutex<HashMap<String, (Instant, ParkedCall)>>,
    goal_runs: Semaphore,
    tasks: TaskTracker,
    closing: CancellationToken,
}

impl Desk {
    pub fn open(offer: Offer) -> Arc<Self> {
        let desk = Arc::new(Self {
            offer: Arc::new(offer),
            seats: Mutex::default(),
            parked: Mutex::default(),
            goal_runs: Semaphore::new(MAX_GOAL_RUNS),
            tasks: TaskTracker::new(),
            closing: CancellationToken::new(),
        });
        let swept = desk.clone();
        tokio::spawn(async move {
            while swept.closing.run_until_cancelled(tokio::time::sleep(SWEEP_EVERY)).await.is_some() {
                swept.sweep();
            }
        });
        desk
    }

    pub fn is_overloaded(&self) -> bool {
        self.tasks.len() >= MAX_CALLS
    }

    pub fn knows(&self, key: &str) -> bool {
        lock(&self.seats).contains_key(key)
    }

    /// A client that never says goodbye gives up its seat once its browser is closed and the seat is needed.
    fn seat_for(&self, key: &str) -> Option<Arc<Seat>> {
        let mut seats = lock(&self.seats);
        if !seats.contains_key(key) && seats.len() >= MAX_CONVERSATIONS {
            let is_spare = |seat: &Seat| seat.conversation.try_lock().is_ok_and(|held| !held.has_page());
            let spare = seats.iter().filter(|(_, seat)| is_spare(seat));
            let oldest = spare.min_by_key(|(_, seat)| *lock(&seat.last_call))?.0.clone();
            self.end(seats.remove(&oldest)?);
        }
        let new_seat = || {
            let conversation = Conversation::new(self.offer.clone()).into();
            Arc::new(Seat { conversation, last_call: Mutex::new(Instant::now()) })
        };
        Some(seats.entry(key.into()).or_insert_with(new_seat).clone())
    }

    /// A conversation takes its calls one at a time. `preface` opens the answer.
    pub fn call_browser(&self, key: &str, name: String, tool: BrowserTool, preface: Option<String>) -> ToolCall {
        let seat = self.seat_for(key);
        let closing = self.closing.clone();
        ToolCall::start(&self.tasks, self.closing.child_token(), |news, cancelled| async move {
            let Some(seat) = seat else {
                return Told::error(format!("{MAX_CONVERSATIONS} browsers are open already; try again later"));
            };
            let Some(mut conversation) = cancelled.run_until_cancelled(seat.conversation.lock()).await else {
                return Told::error("the call was cancelled");
            };
            conversation.line.connect(Some(news));
            // With the client gone, the time that is left is needed for saving its login.
            let used = closing.run_until_cancelled(conversation.use_tool(&name, tool, &cancelled)).await;
            let mut told = used.unwrap_or_else(|| Told::error("the server is closing"));
            conversation.line.connect(None);
            *lock(&seat.last_call) = Instant::now();
            told.lines.splice(..0, preface);
            told
        })
    }

    pub fn call_goal(self: &Arc<Self>, index: usize, arguments: Map<String, Value>) -> ToolCall {
        let desk = self.clone();
        ToolCall::start(&self.tasks, self.closing.child_token(), |news, cancelled| async move {
            let Some(_turn) = cancelled.run_until_cancelled(desk.goal_runs.acquire()).await else {
                return Told::error("the call was cancelled");
            };
            let line = ClientLine::default();
            line.connect(Some(news));
            desk.offer.goals[index]
                .call(&desk.offer.runtime, desk.offer.wording, arguments, line, cancelled)
                .await
        })
    }

    /// Returns the handle that takes it up again, once. It cannot be guessed, so it needs no signature.
    pub fn park(&self, call: ParkedCall) -> String {
        let handle = random_hex::<16>();
        lock(&self.parked).insert(handle.clone(), (Instant::now(), call));
        handle
    }

    pub fn take_parked(&self, handle: &str) -> Option<ParkedCall> {
        lock(&self.parked).remove(handle).map(|(_, call)| call)
    }

    pub fn release(&self, key: &str) {
        if let Some(seat) = lock(&self.seats).remove(key) {
            self.end(seat);
        }
    }

    fn end(&self, seat: Arc<Seat>) {
        self.tasks.spawn(async move { seat.conversation.lock().await.end().await });
    }

    fn sweep(&self) {
        // A late answer still gets the call's result, which says that the approval did not come in time.
        let patience = self.offer.session.limits(None).approval_timeout.0.saturating_mul(10);
        lock(&self.parked).retain(|_, (since, _)| since.elapsed() < patience);
        let idle_timeout = self.offer.idle_timeout.0;
        let is_idle = move |seat: &Seat| lock(&seat.last_call).elapsed() >= idle_timeout;
        for seat in lock(&self.seats).values().filter(|seat| is_idle(seat)) {
            if seat.conversation.try_lock().is_ok_and(|conversation| conversation.has_page()) {
                let seat = seat.clone();
                self.tasks.spawn(async move {
                    let mut conversation = seat.conversation.lock().await;
                    if conversation.has_page() && is_idle(&seat) {
                        conversation.close_idle_browser().await;
                    }
                });
            }
        }
    }

    pub async fn close(&self) {
        self.closing.cancel();
        lock(&self.parked).clear();
        for (_, seat) in lock(&self.seats).drain() {
            self.end(seat);
        }
        self.tasks.close();
        let session = &self.offer.session;
        let saving_time = session.files.save_login.as_ref().map(|_| session.limits(None).load_timeout.0);
        let _ =
            tokio::time::timeout(CLOSING_TIME.saturating_add(saving_time.unwrap_or_default()), self.tasks.wait()).await;
    }
}
