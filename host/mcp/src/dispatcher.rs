//! Routes tool calls to conversations and goal runs, and closes idle ones.

use super::arguments::BrowserTool;
use super::calls::ToolCall;
use super::config::ServerConfig;
use super::conversation::Conversation;
use super::output::ToolOutput;
use super::repeats::{CLIENT_PATIENCE, CallKey, Calls};
use super::results::{LongResults, READ_RESULT};
use super::tools::Tool;
use bucle_core::{lock, random_hex};
use serde_json::{Map, Value, json};
use std::collections::HashMap;
use std::sync::{Arc, Mutex, atomic::Ordering};
use std::time::{Duration, Instant};
use tokio::sync::{Semaphore, oneshot};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

const MAX_CONVERSATIONS: usize = 16;
const MAX_GOAL_RUNS: usize = 4;
const MAX_CALLS: usize = 256;
const SWEEP_EVERY: Duration = Duration::from_millis(500);
/// How long calls that were cancelled, and conversations, get to end in good order.
const CLOSING_TIME: Duration = Duration::from_secs(5);

struct ClientSlot {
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

pub struct Dispatcher {
    pub config: Arc<ServerConfig>,
    slots: Mutex<HashMap<String, Arc<ClientSlot>>>,
    parked: Mutex<HashMap<String, (Instant, ParkedCall)>>,
    goal_runs: Semaphore,
    calls: Calls,
    results: LongResults,
    tasks: TaskTracker,
    closing: CancellationToken,
}

fn texts_in(value: &Value) -> Vec<String> {
    match value {
        Value::String(text) => vec![text.clone()],
        Value::Array(items) => items.iter().flat_map(texts_in).collect(),
        Value::Object(fields) => fields.keys().cloned().chain(fields.values().flat_map(texts_in)).collect(),
        other => vec![other.to_string()],
    }
}

impl Dispatcher {
    pub fn open(config: ServerConfig) -> Arc<Self> {
        let dispatcher = Arc::new(Self {
            config: Arc::new(config),
            slots: Mutex::default(),
            parked: Mutex::default(),
            goal_runs: Semaphore::new(MAX_GOAL_RUNS),
            calls: Calls::default(),
            results: LongResults::default(),
            tasks: TaskTracker::new(),
            closing: CancellationToken::new(),
        });
        let swept = dispatcher.clone();
        tokio::spawn(async move {
            while swept.closing.run_until_cancelled(tokio::time::sleep(SWEEP_EVERY)).await.is_some() {
                swept.sweep();
            }
        });
        dispatcher
    }

    /// Masking would tell a client which of the texts that it sent is a secret.
    fn is_guessing(&self, arguments: &Map<String, Value>) -> bool {
        let texts: Vec<_> = arguments.values().flat_map(texts_in).collect();
        let is_guess = self
            .config
            .guesses
            .guessed_in(&Vec::from_iter(texts.iter().map(String::as_str)))
            .is_some();
        self.config.is_guessed_at.fetch_or(is_guess, Ordering::Relaxed) || is_guess
    }

    /// None for a tool that does not exist. `conversation` gives a browser's tool its key, and the words that open its
    /// answer.
    pub fn call(
        self: &Arc<Self>,
        name: &str,
        arguments: Map<String, Value>,
        conversation: impl FnOnce(&BrowserTool) -> Result<(String, Option<String>), String>,
    ) -> Option<ToolCall> {
        let goals = &self.config.goals;
        let started = if self.is_guessing(&arguments) {
            Err("a client has spelt out a secret, so this server takes no more calls".into())
        } else if self.tasks.len() >= MAX_CALLS {
            Err("too many calls are under way; try again later".into())
        } else if let Some(index) = goals.iter().position(|goal| goal.name == name) {
            Ok(self.call_goal(index, arguments))
        } else if name == READ_RESULT && !goals.is_empty() {
            self.results.read(&arguments).map(ToolCall::answered)
        } else {
            BrowserTool::read(Tool::called(name)?, &arguments).and_then(|tool| {
                let (key, preface) = conversation(&tool)?;
                Ok(self.call_browser(key, name.into(), arguments, tool, preface))
            })
        };
        Some(started.unwrap_or_else(|why| ToolCall::answered(ToolOutput::error(why))))
    }

    pub fn knows(&self, key: &str) -> bool {
        lock(&self.slots).contains_key(key)
    }

    /// A client that never says goodbye gives up its slot once its browser is closed and the slot is needed.
    fn slot_for(&self, key: &str) -> Option<Arc<ClientSlot>> {
        let mut slots = lock(&self.slots);
        if !slots.contains_key(key) && slots.len() >= MAX_CONVERSATIONS {
            let is_spare = |slot: &ClientSlot| slot.conversation.try_lock().is_ok_and(|held| !held.has_page());
            let spare = slots.iter().filter(|(_, slot)| is_spare(slot));
            let oldest = spare.min_by_key(|(_, slot)| *lock(&slot.last_call))?.0.clone();
            self.end(slots.remove(&oldest)?);
        }
        let new_slot = || {
            let conversation = Conversation::new(self.config.clone()).into();
            Arc::new(ClientSlot { conversation, last_call: Mutex::new(Instant::now()) })
        };
        Some(slots.entry(key.into()).or_insert_with(new_slot).clone())
    }

    /// A conversation takes its calls one at a time. `preface` opens the answer.
    fn call_browser(
        &self,
        key: String,
        name: String,
        arguments: Map<String, Value>,
        tool: BrowserTool,
        preface: Option<String>,
    ) -> ToolCall {
        let slot = self.slot_for(&key);
        let key = CallKey { scope: key, request: json!([name, arguments]), is_repeat_after: CLIENT_PATIENCE };
        let closing = self.closing.clone();
        self.calls.start(&self.tasks, &self.closing, key, |line, cancelled| async move {
            let Some(slot) = slot else {
                return ToolOutput::error(format!("{MAX_CONVERSATIONS} browsers are open already; try again later"));
            };
            let Some(mut conversation) = cancelled.run_until_cancelled(slot.conversation.lock()).await else {
                return ToolOutput::error("the call was cancelled");
            };
            conversation.line.follow(Some(line));
            // With the client gone, the time that is left is needed for saving its login.
            let used = closing.run_until_cancelled(conversation.use_tool(&name, tool, &cancelled)).await;
            let mut output = used.unwrap_or_else(|| ToolOutput::error("the server is closing"));
            conversation.line.follow(None);
            *lock(&slot.last_call) = Instant::now();
            output.lines.splice(..0, preface);
            output
        })
    }

    fn call_goal(self: &Arc<Self>, index: usize, arguments: Map<String, Value>) -> ToolCall {
        let dispatcher = self.clone();
        let mut request = json!([index, arguments]);
        request.sort_all_objects();
        let key = CallKey { scope: request.to_string(), request, is_repeat_after: Duration::ZERO };
        self.calls.start(&self.tasks, &self.closing, key, |line, cancelled| async move {
            let Some(_turn) = cancelled.run_until_cancelled(dispatcher.goal_runs.acquire()).await else {
                return ToolOutput::error("the call was cancelled");
            };
            let Self { config, results, .. } = &*dispatcher;
            config.goals[index]
                .call(&config.runtime, config.wording, results, arguments, line, cancelled)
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
        if let Some(slot) = lock(&self.slots).remove(key) {
            self.end(slot);
        }
    }

    fn end(&self, slot: Arc<ClientSlot>) {
        self.tasks.spawn(async move { slot.conversation.lock().await.end().await });
    }

    fn sweep(&self) {
        // A late answer still gets the call's result, which says that the approval did not come in time.
        let patience = self.config.session.limits(None).approval_timeout.0.saturating_mul(10);
        lock(&self.parked).retain(|_, (since, _)| since.elapsed() < patience);
        let idle_timeout = self.config.idle_timeout.0;
        let is_idle = move |slot: &ClientSlot| lock(&slot.last_call).elapsed() >= idle_timeout;
        for slot in lock(&self.slots).values().filter(|slot| is_idle(slot)) {
            if slot.conversation.try_lock().is_ok_and(|conversation| conversation.has_page()) {
                let slot = slot.clone();
                self.tasks.spawn(async move {
                    let mut conversation = slot.conversation.lock().await;
                    if conversation.has_page() && is_idle(&slot) {
                        conversation.close_idle_browser().await;
                    }
                });
            }
        }
    }

    pub async fn close(&self) {
        self.closing.cancel();
        lock(&self.parked).clear();
        for (_, slot) in lock(&self.slots).drain() {
            self.end(slot);
        }
        self.tasks.close();
        let session = &self.config.session;
        let saving_time = session.files.save_login.as_ref().map(|_| session.limits(None).load_timeout.0);
        let _ =
            tokio::time::timeout(CLOSING_TIME.saturating_add(saving_time.unwrap_or_default()), self.tasks.wait()).await;
    }
}
