//! What a driver needs that is no plugin: a client, which looks and acts when it likes, and for as long as it likes.

use super::{CloseReason, Session};
use bucle_browser::Emulation;
use bucle_core::{
    Answer, Ending, Event, Outflow, OutflowKind, Overview, PageRequest, Question, RequestRole, Shot, Write,
    WriteDetails, lock,
};
use bucle_sandbox::Refusable;
use std::sync::Arc;

const IMAGINED_WRITES: u32 = 1_000_000;

impl Session {
    /// Records the start. The first step opens a browser, on a blank page.
    pub async fn start_blank(&self) -> Result<(), Ending> {
        self.config().check_policies().await?;
        self.parts.log.record(Event::Start(Box::new(self.config().header()))).await
    }

    /// Notes in the trace what the client asked for.
    pub async fn note(&self, text: String) -> Result<(), Ending> {
        self.parts.log.record(Event::Log { plugin: "client".into(), text }).await
    }

    /// Takes a new look at the page, within the same step.
    pub async fn look_again(&self) -> Result<(), Ending> {
        self.requests.check()?;
        self.parts.boundary.forget_page(self.parts.log.step()).await
    }

    /// Changes the screen that pages see. That is no action, since it enters nothing.
    pub async fn emulate(&self, emulation: Emulation) -> Result<(), Ending> {
        self.parts.boundary.emulate(emulation).await?;
        self.look_again().await
    }

    pub async fn overview(&self) -> Result<Arc<Overview>, Ending> {
        self.parts.boundary.overview().await
    }

    pub async fn answer(&self, question: Question) -> Result<Answer, Ending> {
        self.parts.boundary.answer(question).await
    }

    /// A PNG in base64. None while a dialog is open.
    pub async fn picture(&self, shot: Shot) -> Result<Option<Arc<str>>, Ending> {
        self.parts.boundary.picture(shot).await
    }

    /// What a client is told goes to its model, so the policies judge it as a prompt.
    pub async fn judge_tool_output(&self, text: &str) -> Refusable<()> {
        self.engine.judge_text(OutflowKind::Prompt, text).await
    }

    /// Puts an outflow before the policies, and sends nothing. A request that may write counts as the job's, and with a
    /// `status` the policies are told of that answer.
    pub async fn judge_outflow(&self, outflow: &Outflow, status: Option<u16>) -> Refusable<()> {
        match outflow {
            Outflow::Request(request) => {
                // Apart from the numbers of the writes that the page really sends.
                let number = IMAGINED_WRITES + self.parts.log.step();
                let details = self.parts.ledger.as_ref().and_then(|ledger| lock(ledger).details_of(request));
                let details =
                    details.map(|details| WriteDetails { role: RequestRole::Job, number: Some(number), ..details });
                let verdict = self.engine.judge_request(PageRequest { details, ..(**request).clone() }).await?;
                if let Some(status) = status {
                    self.engine.report_ended(Write::imagined(number, request, status).into()).await?;
                }
                Ok(verdict)
            }
            Outflow::Text(kind, text) => self.engine.judge_text(*kind, text).await,
        }
    }

    /// The policies keep their memory, and the trace goes on.
    pub async fn close_browser(&self, why: CloseReason) -> Result<(), Ending> {
        // After a halt, no login is saved.
        let halt = self.requests.check();
        self.parts
            .boundary
            .close_browser(if halt.is_ok() { why } else { CloseReason::Broken })
            .await
            .and(halt)
    }
}
