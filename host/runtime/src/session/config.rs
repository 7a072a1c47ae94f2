//! A session's configuration: its plugins, limits and inputs, all fixed before it begins.

use super::JobMemory;
use bucle_core::{
    Code, Ending, Fix, Header, Imposition, Limit, Limits, Masker, Message, ModelApi, OutflowKind, PluginUse, Provided,
    Wording,
};
use bucle_guard::GuessGuard;
use bucle_sandbox::{Delegates, Instance, NO_MODEL, Plugin, PluginError, PluginKind};
use serde_json::{Map, Value};
use std::sync::Arc;
use std::time::SystemTime;
use url::Url;

/// A plugin with its settings.
#[derive(Clone)]
pub struct PluginSetup {
    pub plugin: Arc<Plugin>,
    pub settings: Map<String, Value>,
    /// For a policy: its verdicts are recorded, and not enforced.
    pub monitor: bool,
    pub imposed: Option<Imposition>,
    pub delegates: Delegates,
    pub may_ask_model: bool,
    /// False for a plugin in a trace of the first release, whose host filled in none.
    pub gets_defaults: bool,
    /// Where it came from, as the operator would name it.
    pub source: String,
}

impl PluginSetup {
    pub fn name(&self) -> &str {
        &self.plugin.manifest.name
    }

    pub fn asks_operator(&self) -> bool {
        self.imposed.is_some_and(|imposed| !imposed.tenant_approves)
    }

    pub fn full_settings(&self) -> Map<String, Value> {
        if self.gets_defaults { self.plugin.manifest.with_defaults(&self.settings) } else { self.settings.clone() }
    }

    /// An instance that has accepted the settings. `clock` holds its readings, in a replay.
    pub async fn start(
        &self,
        kind: PluginKind,
        limits: &Limits,
        seed: &str,
        clock: Option<Vec<u64>>,
    ) -> Result<Instance, Ending> {
        let name = self.name();
        if self.plugin.kind() != kind {
            return Err(Code::Invalid.because(format!("{name} is a {}, not a {kind}", self.plugin.kind())));
        }
        self.plugin
            .manifest
            .check_settings(&self.settings)
            .map_err(|error| Code::Invalid.because(error))?;
        let mut instance = Instance::new(&self.plugin, limits, seed);
        instance.set_delegates(self.delegates.clone());
        instance.replay_clock(clock);
        match instance.configure(&self.full_settings()).await {
            Ok(()) => Ok(instance),
            Err(PluginError::Failed(why)) => Err(Code::Invalid.because(format!("{name} refuses its settings: {why}"))),
            Err(error) => Err(Code::Invalid.because(error.said_of(format!("the {kind} {name}")))),
        }
    }

    fn check_delegates(&self) -> Result<(), Ending> {
        let lacks_model = |delegate: &&Arc<Plugin>| delegate.manifest.needs_model && !self.plugin.manifest.asks_model;
        let Some(delegate) = self.delegates.values().find(lacks_model) else { return Ok(()) };
        let (name, delegate) = (self.name(), &delegate.manifest.name);
        Err(Code::Invalid.because(format!(
            "{name} hands steps to {delegate}, which asks the model, and does not declare `asks_model`"
        )))
    }

    fn for_header(&self) -> PluginUse {
        PluginUse {
            name: self.name().into(),
            version: self.plugin.manifest.version.clone(),
            digest: self.plugin.digest.clone(),
            settings: self.settings.clone(),
            monitor: self.monitor,
            may_ask_model: self.may_ask_model,
            imposed: self.imposed,
            delegates: self
                .delegates
                .iter()
                .map(|(name, plugin)| (name.clone(), plugin.digest.clone()))
                .collect(),
        }
    }
}

/// A trace replays under the rules that it was recorded under.
#[derive(Clone, Copy, PartialEq)]
pub enum Rules {
    /// Those of trace version 1.
    FirstRelease,
    Current,
}

pub struct SessionConfig {
    pub url: String,
    /// None where a client drives the session.
    pub goal: Option<PluginSetup>,
    /// What policies are told in place of a goal's settings, where there is no goal.
    pub client_settings: Map<String, Value>,
    pub policies: Vec<PluginSetup>,
    pub limits: Limits,
    pub provided: Provided,
    pub masker: Masker,
    /// Masks only what a page has been given. That much is kept from imposed policies too.
    pub given_secrets: Masker,
    pub job_memory: Arc<dyn JobMemory>,
    pub guesses: GuessGuard,
    /// Every guest's randomness derives from this.
    pub seed: String,
    /// Takes a screenshot in steps where the goal takes none, for people to look at.
    pub screenshots: bool,
    pub rules: Rules,
    pub wording: Wording,
}

impl SessionConfig {
    pub fn goal(&self) -> Result<&PluginSetup, Ending> {
        self.goal.as_ref().ok_or_else(|| Code::Invalid.because("the run has no goal"))
    }

    pub fn goal_settings(&self) -> &Map<String, Value> {
        self.goal.as_ref().map_or(&self.client_settings, |goal| &goal.settings)
    }

    /// The goal's `instruction`, be it given or its default.
    pub fn instruction(&self) -> Option<String> {
        let settings = self
            .goal
            .as_ref()
            .map_or_else(|| self.client_settings.clone(), PluginSetup::full_settings);
        settings.get("instruction")?.as_str().map(Into::into)
    }

    /// Finds whatever is wrong with the plugins or their settings, and returns the goal's instance.
    pub async fn start_plugins(&self, goal_clock: Option<Vec<u64>>) -> Result<Instance, Ending> {
        let goal = self.goal()?.start(PluginKind::Goal, &self.limits, &self.seed, goal_clock).await?;
        // With a recipe to follow, or a person to show it one, it may get by without.
        if self
            .provided
            .recipe
            .as_ref()
            .is_none_or(|recipe| recipe.is_empty() && !self.provided.has_teacher)
        {
            self.check_model_for(self.goal()?)?;
        }
        self.check_secrets_for(self.goal()?)?;
        self.goal()?.check_delegates()?;
        self.check_policies().await?;
        Ok(goal)
    }

    fn check_secrets_for(&self, goal: &PluginSetup) -> Result<(), Ending> {
        let mut needed = goal.plugin.manifest.secrets.iter();
        let Some(name) = needed.find(|name| !self.provided.secret_names.contains(name)) else { return Ok(()) };
        let origin = Url::parse(&self.url).map_or("ORIGIN".into(), |url| url.origin().ascii_serialization());
        let why = format!("{} needs the secret {name}", goal.name());
        Err(Code::Invalid.because(Message::with_fix(why, Fix::BindSecret { name: name.clone(), origin })))
    }

    /// The steps that the goal asks for, where that is more than it gets.
    pub fn steps_withheld(&self) -> Option<u32> {
        let asked = self.goal.as_ref()?.plugin.manifest.max_steps?;
        (u64::from(asked) > self.limits.max_steps.0).then_some(asked)
    }

    pub async fn check_policies(&self) -> Result<(), Ending> {
        for policy in &self.policies {
            policy.start(PluginKind::Policy, &self.limits, &self.seed, Some(Vec::new())).await?;
            self.check_model_for(policy)?;
        }
        Ok(())
    }

    fn check_model_for(&self, setup: &PluginSetup) -> Result<(), Ending> {
        let name = setup.name();
        let lacks_tools = setup.plugin.manifest.needs_computer_use && self.provided.model_api == ModelApi::Chat;
        let (lack, fix) = match setup.plugin.manifest.needs_model {
            true if self.limits.rules_out_model() => ("may make no model calls", Fix::RaiseLimit(Limit::MaxModelCalls)),
            true if self.provided.model.is_none() => (NO_MODEL, Fix::SetUpModel),
            true if !setup.may_ask_model => {
                ("it has no leave to ask one", Fix::LetPolicyAskModel { policy: name.into() })
            }
            _ if lacks_tools => {
                let why = format!("{name} needs a vendor's computer-use model, which chat completions do not reach");
                return Err(Code::Invalid.because(Message::with_fix(why, Fix::ChooseModelApi)));
            }
            _ => return Ok(()),
        };
        Err(Code::Invalid.because(Message::with_fix(format!("{name} needs a model, and {lack}"), fix)))
    }

    /// No policy is asked before a person's click, so a tenant could click its way past the operator's.
    pub fn check_for_take_over(&self) -> anyhow::Result<()> {
        const INPUT: [&str; 10] =
            ["click", "double-click", "drag", "type", "press", "select", "upload", "dialog", "navigate", "back"];
        for policy in self.policies.iter().filter(|policy| policy.imposed.is_some() && !policy.monitor) {
            let manifest = &policy.plugin.manifest;
            let judges_input = !manifest.ignores_other_actions || INPUT.iter().any(|kind| manifest.understands(kind));
            let name = policy.name();
            anyhow::ensure!(
                !judges_input,
                "the operator's policy {name} judges each click, so nobody can take this browser over"
            );
        }
        Ok(())
    }

    pub fn has_imposed_policy(&self) -> bool {
        self.policies.iter().any(|policy| policy.imposed.is_some())
    }

    /// Whether any policy wants to be asked about outflows of this kind.
    pub fn judges(&self, kind: OutflowKind) -> bool {
        self.policies.iter().any(|policy| policy.plugin.manifest.outflows.contains(&kind))
    }

    /// Whether requests and downloads wait for a decision.
    pub fn holds_requests(&self) -> bool {
        self.judges(OutflowKind::Request) || self.judges(OutflowKind::Download) || self.provided.is_rehearsal
    }

    pub fn may_refuse_requests(&self) -> bool {
        let is_enforced = |it: &PluginSetup| !it.monitor && it.plugin.manifest.outflows.contains(&OutflowKind::Request);
        self.policies.iter().any(is_enforced) || self.provided.is_rehearsal
    }

    pub(super) fn header(&self) -> Header {
        Header {
            host_version: env!("CARGO_PKG_VERSION").into(),
            started_at: humantime::format_rfc3339_seconds(SystemTime::now()).to_string(),
            url: self.url.clone(),
            goal: self.goal.as_ref().map_or_else(PluginUse::client, PluginSetup::for_header),
            policies: self.policies.iter().map(PluginSetup::for_header).collect(),
            limits: self.limits.clone(),
            provided: self.provided.clone(),
            seed: self.seed.clone(),
            has_requests: self.holds_requests(),
            has_receipts: true,
        }
    }
}
