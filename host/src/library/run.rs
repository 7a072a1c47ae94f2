//! Describes a run, a method at a time.

use super::hooks::{Callbacks, Canceller};
use bucle_core::{Escalation, LimitOverrides, RunEvent};
use bucle_guard::SecretUse;
use bucle_model::Model;
use bucle_runtime::{Author, PermitSource, PluginSource, PluginSpec, RunSpec, SecretSpec, Setting};
use serde_json::{Map, Value};
use std::{path::PathBuf, sync::Arc, time::Duration};

/// Describes a run. Nothing is checked until it starts; a mistake then ends it as
/// [`Code::Invalid`](crate::Code::Invalid).
#[derive(Clone)]
pub struct Run {
    pub(super) spec: RunSpec,
    pub(super) callbacks: Callbacks,
    /// The first argument that could not be taken.
    pub(super) mistake: Option<String>,
}

impl Run {
    /// `goal` is a bundled name, a path to a `.wasm` file or an `oci://` reference.
    /// A `url` with a literal private address opens that address.
    pub fn new(goal: impl Into<String>, url: impl Into<String>) -> Self {
        let spec = RunSpec::new(PluginSpec::named(goal), Author::Operator.gives(url));
        Self { spec, callbacks: Callbacks::default(), mistake: None }
    }

    /// A run with no goal, for [`Runtime::open`](crate::Runtime::open). Your program chooses each action.
    pub fn without_goal(url: impl Into<String>) -> Self {
        let mut run = Self::new("", url);
        run.spec.goal.source = PluginSource::Client;
        run
    }

    /// Sets one of the goal's settings.
    pub fn set(mut self, key: &str, value: impl Into<Value>) -> Self {
        self.spec.goal.settings.push((key.into(), Setting::Json(value.into())));
        self
    }

    /// Adds a policy. Whatever it escalates is denied, unless there is an [`approver`](Self::approver).
    pub fn policy(self, policy: impl Into<String>) -> Self {
        self.policy_with(policy, Map::new())
    }

    /// Adds a policy with its settings, a JSON object.
    pub fn policy_with(self, policy: impl Into<String>, settings: impl Into<Value>) -> Self {
        self.add_policy(PluginSpec::named(policy), settings.into())
    }

    /// Adds a policy whose verdicts are recorded and not enforced.
    pub fn monitor(self, policy: impl Into<String>) -> Self {
        self.monitor_with(policy, Map::new())
    }

    /// Adds such a policy with its settings, a JSON object.
    pub fn monitor_with(self, policy: impl Into<String>, settings: impl Into<Value>) -> Self {
        self.add_policy(PluginSpec { monitor: true, ..PluginSpec::named(policy) }, settings.into())
    }

    /// Lets the policy of this name ask the model, at the run's expense. A bundled one needs no leave.
    pub fn policy_model(mut self, name: impl Into<String>) -> Self {
        self.spec.policies.model_users.push(name.into());
        self
    }

    /// Refuses a plugin from a registry unless it is signed by the public key in this file, or by another such key.
    pub fn trust_key(mut self, file: impl Into<PathBuf>) -> Self {
        self.spec.trusted_keys.push(file.into());
        self
    }

    /// Gives `{{name}}` in the URL and in settings a value.
    pub fn param(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.spec.parameters.push((name.into(), value.into()));
        self
    }

    /// Follows the recipe in this file. A run that ends as done writes or mends it.
    pub fn recipe(mut self, file: impl Into<PathBuf>) -> Self {
        self.spec.files.recipe = Some(file.into());
        self
    }

    /// Refuses every origin, write and download that the permit in this file does not list.
    pub fn permit(mut self, file: impl Into<PathBuf>) -> Self {
        self.spec.permits.enforced.push(PermitSource::File(file.into()));
        self
    }

    /// Saves what the run did as a permit, if it ends as done. A permit that the file holds is joined with it.
    pub fn save_permit(mut self, file: impl Into<PathBuf>) -> Self {
        self.spec.permits.learns = true;
        self.spec.permits.file = Some(file.into());
        self
    }

    /// Does the job up to its first write, holds that, and ends as [`Code::Rehearsed`](crate::Code::Rehearsed).
    pub fn rehearse(mut self) -> Self {
        self.spec.permits.is_rehearsal = true;
        self
    }

    /// Lets the run navigate to, and type in, an origin or a wildcard such as `*.example.com`.
    pub fn allow(mut self, origin: impl Into<String>) -> Self {
        self.spec.allow.push(Author::Operator.gives(origin));
        self
    }

    /// Lets pages connect to an origin, or a range such as `10.1.0.0/16`, although its address is private.
    pub fn allow_private(mut self, origin: impl Into<String>) -> Self {
        self.spec.allow_private.push(origin.into());
        self
    }

    /// Limits subresources to the granted origins too.
    pub fn strict_network(mut self) -> Self {
        self.spec.strict_network = true;
        self
    }

    /// Provides a secret for password fields of one origin.
    pub fn secret(self, name: &str, origin: &str, value: impl Into<String>) -> Self {
        self.add_secret(name, origin, value.into(), SecretUse::PasswordField)
    }

    /// Provides a secret for any field of one origin.
    pub fn secret_for_any_field(self, name: &str, origin: &str, value: impl Into<String>) -> Self {
        self.add_secret(name, origin, value.into(), SecretUse::AnyField)
    }

    /// Answers one origin's HTTP authentication.
    pub fn http_auth(self, origin: &str, user: &str, password: &str) -> Self {
        self.add_secret("http_auth", origin, format!("{user}:{password}"), SecretUse::HttpAuth)
    }

    /// Provides a secret that types the current one-time code. `key` is an `otpauth://` address, or the key alone.
    pub fn totp(self, name: &str, origin: &str, key: impl Into<String>) -> Self {
        self.add_secret(name, origin, key.into(), SecretUse::OneTimeCode)
    }

    /// Sets limits, as in `.limits(Limits::default().max_cost(0.05))`. Those that it leaves out stay as they are.
    pub fn limits(mut self, limits: LimitOverrides) -> Self {
        match limits.check() {
            Ok(()) => self.spec.limits = limits.or(&self.spec.limits),
            Err(why) => self.mistake = self.mistake.or(Some(why)),
        }
        self
    }

    /// Sets any limit by its name in run files, as in `.limit("max_memory", "64MiB")`.
    pub fn limit(mut self, name: &str, value: impl Into<Value>) -> Self {
        match LimitOverrides::from_map(Map::from_iter([(name.into(), value.into())])) {
            Ok(limit) => self.spec.limits = limit.or(&self.spec.limits),
            Err(error) => self.mistake = self.mistake.or(Some(error.to_string())),
        }
        self
    }

    /// Limits the number of steps.
    pub fn max_steps(self, steps: u32) -> Self {
        self.limit("max_steps", steps)
    }

    /// Limits the run's time.
    pub fn timeout(self, timeout: Duration) -> Self {
        self.limit("timeout", timeout.as_secs_f64())
    }

    /// Sets the model. Without one, the goal is told that there is none.
    pub fn model(mut self, model: Model) -> Self {
        self.spec.model = Some(model);
        self
    }

    /// Adds a file that the goal may upload. The goal knows it by its file name.
    pub fn upload(mut self, file: impl Into<PathBuf>) -> Self {
        self.spec.files.uploads.push(file.into());
        self
    }

    /// Lets the goal upload those files of a folder that the run's parameters name.
    pub fn upload_dir(mut self, folder: impl Into<PathBuf>) -> Self {
        self.spec.files.upload_dir = Some(folder.into());
        self
    }

    /// Has a blank parameter empty its field, where it would otherwise leave it as it is.
    pub fn clear_blanks(mut self) -> Self {
        self.spec.sheet.clears_blanks = true;
        self
    }

    /// Keeps downloads in this folder. Without one they are reported, and not kept.
    pub fn downloads(mut self, folder: impl Into<PathBuf>) -> Self {
        self.spec.files.downloads = Some(folder.into());
        self
    }

    /// Lets the goal upload the files that the run has downloaded.
    pub fn reuse_downloads(mut self) -> Self {
        self.spec.files.reuse_downloads = true;
        self
    }

    /// Starts with the login in a Playwright storage-state file, an extension's list of cookies, or a `cookies.txt`.
    pub fn login(mut self, file: impl Into<PathBuf>) -> Self {
        self.spec.files.login = Some(file.into());
        self
    }

    /// Saves the login as a storage-state file, if the run ends as done.
    pub fn save_login(mut self, file: impl Into<PathBuf>) -> Self {
        self.spec.files.save_login = Some(file.into());
        self
    }

    /// Records a trace in this folder.
    pub fn trace(mut self, folder: impl Into<PathBuf>) -> Self {
        self.spec.files.trace = Some(folder.into());
        self
    }

    /// Adds a screenshot to the trace in steps where the goal takes none.
    pub fn screenshots(mut self) -> Self {
        self.spec.screenshots = true;
        self
    }

    /// Decides on each action or outflow that a policy escalates. No answer within the limit `approval_timeout` is a no.
    pub fn approver<F>(mut self, decide: impl Fn(Escalation) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = bool> + Send + 'static,
    {
        self.callbacks.approver = Some(Arc::new(move |escalation| Box::pin(decide(escalation))));
        self
    }

    /// Hears of each event as it happens, with secrets masked. The run waits for it, so it should not block.
    pub fn on_event(mut self, listen: impl Fn(RunEvent) + Send + Sync + 'static) -> Self {
        self.callbacks.on_event = Some(Arc::new(listen));
        self
    }

    /// Lets this canceller stop the run. Unlike dropping its future, that still gives an outcome and a whole trace.
    pub fn canceller(mut self, canceller: &Canceller) -> Self {
        self.callbacks.canceller = canceller.clone();
        self
    }

    fn add_policy(mut self, policy: PluginSpec, settings: Value) -> Self {
        match settings {
            Value::Object(settings) => self.spec.policies.list.push(policy.with_json(settings)),
            _ => self.mistake = self.mistake.or(Some("a policy's settings must be a JSON object".into())),
        }
        self
    }

    fn add_secret(mut self, name: &str, origin: &str, value: String, purpose: SecretUse) -> Self {
        self.spec
            .secrets
            .push(SecretSpec { name: name.into(), origin: origin.into(), value: value.into(), purpose });
        self
    }
}
