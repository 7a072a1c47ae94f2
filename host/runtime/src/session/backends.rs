//! What a session talks to: a real browser, model and approver, or a trace that stands in for them.

use bucle_browser::Emulation;
use bucle_core::{
    Action, Answer, Attempt, Caller, Claims, Code, Download, Effect, Ending, Escalation, Failure, JobDocuments,
    PageRequest, Prompt, Question, Receipt, Reply, Shot, Usage, Verdict, Write, Wrote,
};
use std::sync::Arc;

/// What a run learns at its end.
#[derive(Default)]
pub struct CloseReport {
    pub final_url: Option<String>,
    pub downloads: Vec<Download>,
    pub network_guard: Option<String>,
    pub has_saved_recipe: bool,
    /// Each kind of thing that could not be saved, and why.
    pub unsaved: Vec<(&'static str, String)>,
    /// What the saved login lacks.
    pub login_gaps: Vec<String>,
    /// None where no browser was asked.
    pub wrote: Option<Wrote>,
    pub writes: Vec<Receipt>,
    pub retry_after: Option<f64>,
}

/// Why a browser is closed while its session goes on.
#[derive(Clone, Copy, PartialEq)]
pub enum CloseReason {
    /// The next one is signed in as this one was.
    Idle,
    Asked,
    Broken,
}

/// The browser, which does one thing at a time.
#[async_trait::async_trait]
pub trait BrowserBackend: Send {
    async fn open_start_page(&mut self) -> Result<Effect, Ending>;
    async fn begin_step(&mut self, step: u32) -> Result<(), Ending>;
    async fn answer(&mut self, question: &Question) -> Result<Answer, Ending>;
    /// A PNG in base64.
    async fn screenshot(&mut self, shot: Shot) -> Result<Option<String>, Ending>;
    /// The host's own guards.
    fn admit(&self, action: &Action) -> Result<(), Failure>;
    async fn perform(&mut self, action: &Action) -> Result<Effect, Ending>;
    /// Waits for what the job has begun, its writes and downloads. Returns an effect if some of it failed, and an
    /// error if the driver has been told so before, and nothing was saved.
    async fn finish_work(&mut self) -> Result<Option<Effect>, Ending>;
    /// Lets go of everything, and saves the login and `recipe` if the run is done.
    async fn close(&mut self, code: Code, recipe: Option<String>) -> CloseReport;

    /// For imposed policies, which a replay does not ask.
    async fn answer_unmasked(&mut self, question: &Question) -> Result<Answer, Ending> {
        self.answer(question).await
    }

    /// Takes what a goal says of earlier writes into the receipts.
    fn apply(&self, _claims: &Claims) {}

    /// Holds for this browser and those that take its place.
    async fn emulate(&mut self, _emulation: Emulation) -> Result<(), Ending> {
        Ok(())
    }

    /// The next step opens another.
    async fn close_browser(&mut self, _why: CloseReason) -> Result<(), Ending> {
        Ok(())
    }

    /// Lets a replay put the recorded words into the history, so that new wording changes no prompt.
    fn restore_wording(&self, _attempt: &mut Attempt) {}
}

/// A request as a trace holds it.
pub struct PastRequest {
    pub topic: String,
    pub request: Arc<PageRequest>,
    pub origins_read: Vec<String>,
}

/// What a replay brings before the policies again.
pub enum PastTraffic {
    Request(PastRequest),
    Receipt(Box<Write>),
}

/// The model and the person. They are apart from the browser backend, since a request is judged while an action is under way.
#[async_trait::async_trait]
pub trait DecisionBackend: Send + Sync {
    async fn ask_model(&self, caller: &Caller, prompt: &Prompt, images: &[Option<Arc<str>>]) -> Result<Reply, Ending>;
    async fn approve(&self, escalation: &Escalation, topic: Option<&str>) -> Result<bool, Ending>;
    fn usage(&self) -> Usage;

    /// The clock readings for a plugin's call in this step; none for the real clock.
    fn clock(&self, _caller: &Caller) -> Option<Vec<u64>> {
        None
    }

    /// In a replay, what a policy said in the recorded run.
    fn recorded_verdict(&self, _caller: &Caller) -> Option<Verdict> {
        None
    }

    /// In a replay, the same for a policy that is unchanged, if it is imposed or has seen values that the trace hides.
    fn unrepeatable_verdict(&self, _caller: &Caller) -> Option<Verdict> {
        None
    }

    /// Whether this is a replay, and the policy in this slot is the recorded one.
    fn replays_unchanged(&self, _slot: usize) -> bool {
        false
    }

    /// In a replay, the job's memory as these verdicts found it.
    fn recorded_job_memory(&self, _topic: &str) -> JobDocuments {
        JobDocuments::new()
    }

    /// In a replay, this step's requests that are yet to be judged again: those before its proposal, or all.
    fn take_past_requests(&self, _until_proposal: bool) -> Vec<PastTraffic> {
        Vec::new()
    }
}
