//! Clients give up on a call after a minute or so, often without a word, and their model then calls again. That second
//! call finds the first, so the job is not done twice.

use super::calls::{CallUpdate, ClientChannel, ToolCall};
use super::output::ToolOutput;
use bucle_core::lock;
use serde_json::Value;
use std::collections::HashMap;
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;
use tokio::sync::{mpsc, watch};
use tokio::time::Instant;
use tokio_util::sync::{CancellationToken, DropGuard};
use tokio_util::task::TaskTracker;

/// Half the shortest time after which a known client gives up.
pub const CLIENT_PATIENCE: Duration = Duration::from_secs(30);
const KEPT_FOR: Duration = Duration::from_secs(600);
const MAX_KEPT: usize = 512;

/// What tells a repeated call.
pub struct CallKey {
    /// Of the calls with one scope, only the last is known.
    pub scope: String,
    pub request: Value,
    /// An equal call that comes sooner is meant as another, as with two clicks on one button.
    pub is_repeat_after: Duration,
}

#[derive(Clone)]
struct Ended {
    output: ToolOutput,
    at: Instant,
    /// The client may not have seen the output.
    was_given_up: bool,
}

struct Earlier {
    request: Value,
    began: Instant,
    /// It is cancelled once no request waits for it.
    interest: Weak<DropGuard>,
    line: ClientChannel,
    ended: watch::Receiver<Option<Ended>>,
    /// A repeat that was not cancelled has had its result, so the next equal call is meant.
    is_told: Arc<Mutex<bool>>,
}

impl Earlier {
    fn is_repeated_by(&self, key: &CallKey) -> bool {
        let is_open = match &*self.ended.borrow() {
            None => self.began.elapsed() >= key.is_repeat_after || self.interest.strong_count() == 0,
            Some(ended) => ended.was_given_up && ended.output.may_have_written && !*lock(&self.is_told),
        };
        is_open && self.request == key.request
    }
}

#[derive(Default)]
pub struct Calls(Mutex<HashMap<String, Earlier>>);

impl Calls {
    /// Starts `work`, unless an earlier call does the same. It gets the way to the client, and its cancellation.
    pub fn start<Work: Future<Output = ToolOutput> + Send + 'static>(
        &self,
        tasks: &TaskTracker,
        closing: &CancellationToken,
        key: CallKey,
        work: impl FnOnce(ClientChannel, CancellationToken) -> Work,
    ) -> ToolCall {
        let mut calls = lock(&self.0);
        let is_full = calls.len() >= MAX_KEPT;
        let is_of_use = |ended: &Ended| ended.was_given_up && ended.at.elapsed() < KEPT_FOR && !is_full;
        calls.retain(|_, earlier| earlier.ended.borrow().as_ref().is_none_or(is_of_use));
        if let Some(earlier) = calls.get(&key.scope).filter(|earlier| earlier.is_repeated_by(&key)) {
            return wait_for(earlier, earlier.interest.upgrade(), true);
        }
        let cancelled = closing.child_token();
        let interest = Arc::new(cancelled.clone().drop_guard());
        let (end, ended) = watch::channel(None);
        let (began, line) = (Instant::now(), ClientChannel::default());
        let working = work(line.clone(), cancelled.clone());
        let new = Earlier {
            request: key.request,
            began,
            interest: Arc::downgrade(&interest),
            line,
            ended,
            is_told: Arc::default(),
        };
        let call = wait_for(&new, Some(interest), false);
        calls.insert(key.scope, new);
        tasks.spawn(async move {
            let output = working.await;
            let was_given_up = cancelled.is_cancelled() || began.elapsed() >= CLIENT_PATIENCE;
            end.send_replace(Some(Ended { output, at: Instant::now(), was_given_up }));
        });
        call
    }
}

/// The latest request gets the call's questions and progress.
fn wait_for(earlier: &Earlier, interest: Option<Arc<DropGuard>>, is_repeat: bool) -> ToolCall {
    const BACKLOG: usize = 64;
    let (sender, news) = mpsc::channel(BACKLOG);
    earlier.line.connect(sender.clone());
    let (mut ended, is_told, asked_at) = (earlier.ended.clone(), earlier.is_told.clone(), Instant::now());
    tokio::spawn(async move {
        let ended = ended.wait_for(Option::is_some).await.ok().and_then(|ended| ended.clone());
        let lost = || ToolOutput::error("the call broke off; it may or may not have had its effect");
        let mut output = ended.map_or_else(lost, |ended| ended.output);
        if is_repeat {
            let remark = "This is the result of your earlier, equal call, which was not run again. Call once more to run it anew.";
            output.lines.insert(0, remark.into());
        }
        if sender.send(CallUpdate::Finished(output)).await.is_ok() && is_repeat {
            *lock(&is_told) |= asked_at.elapsed() < CLIENT_PATIENCE;
        }
    });
    ToolCall::new(news, interest)
}
