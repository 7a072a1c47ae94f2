//! A call runs as a task of its own, since asking a person can take it through several requests.

use super::output::ToolOutput;
use bucle_core::{Ending, Escalation, lock};
use bucle_runtime::session::Approver;
use std::sync::{Arc, Mutex};
use tokio::sync::{mpsc, oneshot};
use tokio_util::sync::DropGuard;

pub enum CallUpdate {
    Progress(String),
    /// The sender is closed once the run has stopped waiting.
    Question(Escalation, oneshot::Sender<bool>),
    Finished(ToolOutput),
}

/// The way from a run to the client, for as long as a call is under way.
#[derive(Clone, Default)]
pub struct ClientChannel(Arc<Mutex<Option<Route>>>);

enum Route {
    Direct(mpsc::Sender<CallUpdate>),
    Via(ClientChannel),
}

impl ClientChannel {
    pub fn connect(&self, news: mpsc::Sender<CallUpdate>) {
        *lock(&self.0) = Some(Route::Direct(news));
    }

    /// Leads wherever `other` does, from now until it is given none.
    pub fn follow(&self, other: Option<Self>) {
        *lock(&self.0) = other.map(Route::Via);
    }

    fn sender(&self) -> Option<mpsc::Sender<CallUpdate>> {
        match lock(&self.0).as_ref()? {
            Route::Direct(sender) => Some(sender.clone()),
            Route::Via(other) => other.sender(),
        }
    }

    /// A client that does not keep up misses some.
    pub fn tell_progress(&self, text: String) {
        if let Some(news) = self.sender() {
            let _ = news.try_send(CallUpdate::Progress(text));
        }
    }
}

#[async_trait::async_trait]
impl Approver for ClientChannel {
    /// Between calls nobody can be asked.
    async fn approve(&mut self, escalation: &Escalation) -> Result<bool, Ending> {
        let Some(news) = self.sender() else { return Ok(false) };
        let (answer, answered) = oneshot::channel();
        let _ = news.send(CallUpdate::Question(escalation.clone(), answer)).await;
        Ok(answered.await.unwrap_or(false))
    }
}

/// Dropping the last one cancels the call. An action that has begun is still seen to its end.
pub struct ToolCall {
    news: mpsc::Receiver<CallUpdate>,
    /// How many reports of progress the client has had.
    pub reports: u32,
    _interest: Option<Arc<DropGuard>>,
}

impl ToolCall {
    pub fn new(news: mpsc::Receiver<CallUpdate>, interest: Option<Arc<DropGuard>>) -> Self {
        Self { news, reports: 0, _interest: interest }
    }

    /// One that takes no work.
    pub fn answered(output: ToolOutput) -> Self {
        let (sender, news) = mpsc::channel(1);
        let _ = sender.try_send(CallUpdate::Finished(output));
        Self::new(news, None)
    }

    pub async fn next(&mut self) -> CallUpdate {
        self.news
            .recv()
            .await
            .unwrap_or_else(|| CallUpdate::Finished(ToolOutput::error("the call has ended")))
    }
}
