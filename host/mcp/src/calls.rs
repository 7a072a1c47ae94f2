//! A call runs as a task of its own, since asking a person can take it through several requests.

use super::output::ToolOutput;
use bucle_core::{Ending, Escalation, lock};
use bucle_runtime::session::Approver;
use std::sync::{Arc, Mutex};
use tokio::sync::{mpsc, oneshot};
use tokio_util::sync::{CancellationToken, DropGuard};

const BACKLOG: usize = 64;

pub enum CallUpdate {
    Progress(String),
    /// The sender is closed once the run has stopped waiting.
    Question(Escalation, oneshot::Sender<bool>),
    Finished(ToolOutput),
}

/// The way from a run to the client, for as long as a call is under way.
#[derive(Clone, Default)]
pub struct ClientChannel(Arc<Mutex<Option<mpsc::Sender<CallUpdate>>>>);

impl ClientChannel {
    pub fn connect(&self, news: Option<mpsc::Sender<CallUpdate>>) {
        *lock(&self.0) = news;
    }

    /// A client that does not keep up misses some.
    pub fn tell_progress(&self, text: String) {
        if let Some(news) = &*lock(&self.0) {
            let _ = news.try_send(CallUpdate::Progress(text));
        }
    }
}

#[async_trait::async_trait]
impl Approver for ClientChannel {
    /// Between calls nobody can be asked.
    async fn approve(&mut self, escalation: &Escalation) -> Result<bool, Ending> {
        let Some(news) = lock(&self.0).clone() else { return Ok(false) };
        let (answer, answered) = oneshot::channel();
        let _ = news.send(CallUpdate::Question(escalation.clone(), answer)).await;
        Ok(answered.await.unwrap_or(false))
    }
}

/// Dropping it cancels the call. An action that has begun is still seen to its end.
pub struct ToolCall {
    news: mpsc::Receiver<CallUpdate>,
    /// How many reports of progress the client has had.
    pub reports: u32,
    _cancels: DropGuard,
}

impl ToolCall {
    pub fn start<Work>(
        tasks: &tokio_util::task::TaskTracker,
        cancelled: CancellationToken,
        work: impl FnOnce(mpsc::Sender<CallUpdate>, CancellationToken) -> Work,
    ) -> Self
    where
        Work: Future<Output = ToolOutput> + Send + 'static,
    {
        let (sender, news) = mpsc::channel(BACKLOG);
        let working = work(sender.clone(), cancelled.clone());
        tasks.spawn(async move {
            let output = working.await;
            // A call that waits for a client which never comes back must not hold up the server's end.
            tokio::spawn(async move { drop(sender.send(CallUpdate::Finished(output)).await) });
        });
        Self { news, reports: 0, _cancels: cancelled.drop_guard() }
    }

    pub async fn next(&mut self) -> CallUpdate {
        let lost =
            || CallUpdate::Finished(ToolOutput::error("the call broke off; it may or may not have had its effect"));
        self.news.recv().await.unwrap_or_else(lost)
    }
}
