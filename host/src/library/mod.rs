//! The library's way to start runs.

mod browser;
mod hooks;
mod run;

pub use hooks::Canceller;
pub use run::Run;

use crate::domain::{Code, Fix, Outcome};
use crate::runtime::{Hooks, Runtime};
use hooks::OnRecord;
use serde_json::Value;

impl Runtime {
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
        let mut hooks = Hooks::new(as_method);
        hooks.recorders = vec![Box::new(OnRecord(on_record)), Box::new(callbacks.clone())];
        hooks.approver = Some(Box::new(callbacks.clone()));
        self.run_goal(spec, hooks, callbacks.cancelled()).await
    }
}

fn as_method(fix: &Fix) -> String {
    match fix {
        Fix::RaiseLimit(limit) => format!("`Run::limit` with {:?} raises that", limit.name()),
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
