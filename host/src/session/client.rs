//! What a driver needs that is no plugin: a client, which looks and acts when it likes, and for as long as it likes.

use super::{Parting, Session};
use crate::domain::{Answer, Ending, Event, Outflow, OutflowKind, Overview, Question, Shot};
use crate::sandbox::Refusable;
use std::sync::Arc;

impl Session {
    /// Records the start. The first step opens a browser, on a blank page.
    pub async fn start_blank(&self) -> Result<(), Ending> {
        self.plan().check_policies().await?;
        self.parts.log.record(Event::Start(Box::new(self.plan().header()))).await
    }

    /// Notes in the trace what the client asked for.
    pub async fn note(&self, text: String) -> Result<(), Ending> {
        self.parts.log.record(Event::Log { plugin: "client".into(), text }).await
    }

    /// Takes a new look at the page, within the same step.
    pub async fn look_again(&self) -> Result<(), Ending> {
        self.requests.check()?;
        self.parts.seam.forget_page(self.parts.log.step()).await
    }

    pub async fn overview(&self) -> Result<Arc<Overview>, Ending> {
        self.parts.seam.overview().await
    }

    pub async fn answer(&self, question: Question) -> Result<Answer, Ending> {
        self.parts.seam.answer(question).await
    }

    /// A PNG in base64. None while a dialog is open.
    pub async fn picture(&self, shot: Shot) -> Result<Option<Arc<str>>, Ending> {
        self.parts.seam.picture(shot).await
    }

    /// What a client is told goes to its model, so the policies judge it as a prompt.
    pub async fn judge_telling(&self, text: &str) -> Refusable<()> {
        self.judge.judge_text(OutflowKind::Prompt, text).await
    }

    /// Puts an outflow before the policies, and sends nothing.
    pub async fn judge_outflow(&self, outflow: &Outflow) -> Refusable<()> {
        match outflow {
            Outflow::Request(request) => self.judge.judge_request((**request).clone()).await,
            Outflow::Text(kind, text) => self.judge.judge_text(*kind, text).await,
        }
    }

    /// The policies keep their memory, and the trace goes on.
    pub async fn close_browser(&self, why: Parting) -> Result<(), Ending> {
        // After a halt, no login is saved.
        let halt = self.requests.check();
        self.parts
            .seam
            .close_browser(if halt.is_ok() { why } else { Parting::Broken })
            .await
            .and(halt)
    }
}
