//! The library's face: runs, sessions, batches and replays.

mod batch;
mod browser;
mod hooks;
mod run;
mod session;

pub use batch::{Batch, BatchOutcome};
pub use hooks::Canceller;
pub use run::Run;
pub use session::{ActionError, Session};

use bucle_core::{Code, Error, Fix, Message, Outcome};
use bucle_runtime::replay::Changes;
use hooks::OnRecord;
use serde_json::Value;
use std::path::Path;

fn error_of(cause: impl Into<Message>) -> Error {
    Error::new(cause.into().worded(as_method))
}

/// What came of replaying a trace.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Replay {
    /// Whether the plugins did what the trace records.
    pub matches: bool,
    /// The recorded outcome if they did, and otherwise one whose message names the first difference.
    pub outcome: Outcome,
}

/// Compiles and runs plugins. Make one and share it: clones are cheap.
#[derive(Clone)]
pub struct Runtime(bucle_runtime::Runtime);

impl Runtime {
    /// Compiled plugins are cached in the same folder as the command line's.
    pub fn new() -> Result<Self, Error> {
        bucle_runtime::Runtime::new().map(Self).map_err(error_of)
    }

    /// Runs to an ending, on a Tokio runtime. Dropping the future ends the run and its browser.
    pub async fn run(&self, run: Run) -> Outcome {
        self.run_with_records(run, |_| {}).await
    }

    /// Like [`run`](Self::run), and passes on each record as the goal emits it.
    pub async fn run_with_records(&self, run: Run, on_record: impl FnMut(Value) + Send + 'static) -> Outcome {
        let Run { spec, callbacks, mistake } = run;
        if let Some(mistake) = mistake {
            return Code::Invalid.because(mistake).into();
        }
        let mut hooks = callbacks.hooks();
        hooks.recorders.insert(0, Box::new(OnRecord(on_record)));
        self.0.run_goal(spec, hooks, callbacks.cancelled()).await
    }

    /// Runs a trace's plugins again, with no browser or model.
    pub async fn replay(&self, trace: impl AsRef<Path>) -> Replay {
        let replayed = bucle_runtime::replay::replay(&self.0, trace.as_ref(), &Changes::default(), as_method).await;
        Replay { matches: replayed.matches, outcome: replayed.outcome }
    }
}

fn as_method(fix: &Fix) -> String {
    match fix {
        Fix::RaiseLimit(limit) => format!("`Limits::{}` raises that", limit.name()),
        Fix::Allow { origin } => format!("`Run::allow({origin:?})` would allow it"),
        Fix::AllowPrivate { origin } => format!("`Run::allow_private({origin:?})` would open it"),
        Fix::AllowDespiteStrictNetwork { origin } => {
            format!("`Run::strict_network` rules it out, and `Run::allow({origin:?})` would allow it")
        }
        Fix::BindSecret { origin, .. } => format!("`Run::secret` for {origin} would allow it"),
        Fix::LetSecretIntoAnyField { .. } => "`Run::secret_for_any_field` would allow it".into(),
        Fix::GiveHttpAuth { origin } => format!("`Run::http_auth` for {origin} would answer it"),
        Fix::TrustCertificate => "if its authority is your own, `Run::trust_cert` would trust it".into(),
        Fix::ShowBrowser => "`Run::headed` would show it".into(),
        Fix::ProvideUpload => "`Run::upload` names one".into(),
        Fix::ReuseDownloads => "`Run::reuse_downloads` would allow it".into(),
        Fix::WriteRecordsToFile => "`Runtime::run_with_records` passes them on one by one".into(),
        Fix::ChooseModelApi => "choose one with `Model::api`".into(),
        Fix::SetUpModel => "give one with `Run::model`".into(),
        Fix::LetPolicyAskModel { policy } => format!("`Run::policy_model({policy:?})` would allow it"),
        Fix::CheckModelKey => "check the key given to `Model::key`".into(),
        Fix::CheckModelAddress => "check the URL and the name given to `Model::new`".into(),
        Fix::GiveModelPrices => "give them with `Model::prices`".into(),
        Fix::ProvideBrowser => "install one, name its program in BUCLE_CHROMIUM, or use `Run::browser`".into(),
        Fix::UseDefaultContext => "try `Run::default_context`".into(),
    }
}
