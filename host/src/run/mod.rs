//! The loop. The command line, the server, its workers and replays all share it.

mod history;
mod judge;
mod live;
mod resolve;
mod seam;

pub use live::{Approver, Live};

use crate::domain::{
    Action, Answer, Code, Deed, Effect, Ending, Event, Failure, Header, Limits, Outcome, PluginUse, Prompt, Provided,
    Question, Reply, Shot, Usage,
};
use crate::guard::Masker;
use crate::sandbox::{Fault, Instance, Kind, Oracle, Plugin};
use seam::Seam;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use std::sync::Arc;
use std::time::{Instant, SystemTime};

/// A plugin with its settings.
#[derive(Clone)]
pub struct Part {
    pub plugin: Arc<Plugin>,
    pub settings: Map<String, Value>,
    pub monitor: bool,
}

impl Part {
    pub fn name(&self) -> &str {
        &self.plugin.manifest.name
    }

    /// An instance that has accepted the settings. `clock` holds its readings, in a replay.
    pub async fn start(
        &self,
        kind: Kind,
        limits: &Limits,
        seed: &str,
        clock: Option<Vec<u64>>,
    ) -> Result<Instance, Ending> {
        let name = self.name();
        if self.plugin.kind() != kind {
            return Err(Code::Invalid.because(format!("{name} is a {}, not a {kind}", self.plugin.kind())));
        }
        self.plugin.manifest.check_settings(&self.settings).map_err(|error| Code::Invalid.because(error))?;
        let mut instance = Instance::new(&self.plugin, limits, seed);
        instance.replay_clock(clock);
        match instance.configure(&self.settings).await {
            Ok(()) => Ok(instance),
            Err(Fault::Failed(why)) => Err(Code::Invalid.because(format!("{name} refuses its settings: {why}"))),
            Err(fault) => Err(Code::Invalid.because(format!("the {kind} {name} {fault}"))),
        }
    }

    fn usage(&self, masker: &Masker) -> PluginUse {
        let mut settings = self.settings.clone();
        settings.values_mut().for_each(|value| masker.mask_json(value));
        let (version, digest) = (self.plugin.manifest.version.clone(), self.plugin.digest.clone());
        PluginUse { name: self.name().into(), version, digest, settings, monitor: self.monitor }
    }
}

pub struct Plan {
    pub url: String,
    pub goal: Part,
    pub policies: Vec<Part>,
    pub limits: Limits,
    pub provided: Provided,
    pub masker: Masker,
    pub seed: String,
    /// Takes a screenshot in steps where the goal takes none, for people to look at.
    pub screenshots: bool,
}

impl Plan {
    /// The default limits, with the step limit that a goal suggests if it is lower.
    pub fn default_limits(goal: &Plugin, mut defaults: Limits) -> Limits {
        let suggested = goal.manifest.max_steps.map_or(u64::MAX, |steps| steps.max(1).into());
        defaults.max_steps.0 = defaults.max_steps.0.min(suggested);
        defaults
    }

    /// Finds whatever is wrong with the plugins or their settings, and returns the goal's instance.
    pub async fn check(&self, clock: Option<Vec<u64>>) -> Result<Instance, Ending> {
        let goal = self.goal.start(Kind::Goal, &self.limits, &self.seed, clock).await?;
        if self.goal.plugin.manifest.needs_model && self.provided.model.is_none() {
            return Err(Code::Invalid.because(format!(
                "{} needs a model, and {}",
                self.goal.name(),
                crate::model::HOW_TO_SET_UP
            )));
        }
        for policy in &self.policies {
            policy.start(Kind::Policy, &self.limits, &self.seed, Some(Vec::new())).await?;
        }
        Ok(goal)
    }

    fn header(&self) -> Header {
        Header {
            host_version: env!("CARGO_PKG_VERSION").into(),
            started_at: humantime::format_rfc3339_seconds(SystemTime::now()).to_string(),
            url: self.masker.mask_url(&self.url),
            goal: self.goal.usage(&self.masker),
            policies: self.policies.iter().map(|policy| policy.usage(&self.masker)).collect(),
            limits: self.limits.clone(),
            provided: self.provided.clone(),
            seed: self.seed.clone(),
        }
    }
}

/// What a run learns at its end.
#[derive(Default)]
pub struct Closing {
    pub final_url: Option<String>,
    pub usage: Usage,
    pub network_guard: Option<String>,
}

/// The world that a run acts in: a browser and a model, or a trace of them.
#[async_trait::async_trait]
pub trait Stage: Send {
    /// Opens the start page, and returns notes on that.
    async fn open(&mut self) -> Result<Vec<String>, Ending>;
    fn begin_step(&mut self, step: u32) -> Result<(), Ending>;
    async fn answer(&mut self, question: &Question) -> Result<Answer, Ending>;
    /// A PNG in base64.
    async fn screenshot(&mut self, shot: Shot) -> Result<Option<String>, Ending>;
    async fn ask_model(&mut self, prompt: &Prompt, images: &[Option<Arc<str>>]) -> Result<Reply, Ending>;
    async fn approve(&mut self, request: &str) -> Result<bool, Ending>;
    /// The host's own guards.
    fn admit(&self, action: &Action) -> Result<(), Failure>;
    async fn perform(&mut self, action: &Action) -> Result<Effect, Ending>;
    /// The clock readings for a plugin's call in this step; none for the real clock.
    fn clock(&self, slot: usize) -> Option<Vec<u64>>;
    /// Lets go of everything. It may change the ending, if that fails.
    async fn close(&mut self, ending: &mut Ending) -> Closing;
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Entry {
    pub at_ms: u64,
    pub step: u32,
    #[serde(flatten)]
    pub event: Event,
}

/// Hears of everything in a run. An error ends the run, so nothing happens that could not be recorded.
#[async_trait::async_trait]
pub trait Recorder: Send {
    async fn record(&mut self, entry: &Entry) -> Result<(), Ending>;

    /// Whether it wants screenshots, and enough of each page to judge it by later.
    fn is_trace(&self) -> bool {
        false
    }

    async fn store_screenshot(&mut self, _file: &str, _png: &[u8]) -> Result<(), Ending> {
        Ok(())
    }
}

fn milliseconds(time: std::time::Duration) -> f64 {
    time.as_micros() as f64 / 1000.0
}

/// Runs a plan to its end. `interruption` ends it early, with whatever it resolves to.
pub async fn execute(
    plan: Plan,
    stage: Box<dyn Stage>,
    recorders: Vec<Box<dyn Recorder>>,
    interruption: impl Future<Output = Ending>,
) -> Outcome {
    let seam = Arc::new(Seam::new(&plan, stage, recorders));
    let ending = tokio::select! {
        biased;
        ending = interruption => ending,
        () = tokio::time::sleep(plan.limits.timeout.0) => {
            Code::Timeout.because(format!("the run took its {}; --timeout raises that", plan.limits.timeout))
        }
        Err(ending) = drive(&plan, &seam) => ending,
    };
    seam.finish(ending).await
}

async fn drive(plan: &Plan, seam: &Arc<Seam>) -> Result<std::convert::Infallible, Ending> {
    let mut goal = plan.check(seam.clock(0).await).await?;
    seam.tell(Event::Start(Box::new(plan.header()))).await?;
    seam.note_call(0, &plan.goal, goal.take_record()).await?;
    seam.open().await?;
    for _ in 0..plan.limits.max_steps.0 {
        seam.begin_step().await?;
        goal.replay_clock(seam.clock(0).await);
        let proposed = goal.step(seam.clone()).await;
        seam.note_call(0, &plan.goal, goal.take_record()).await?;
        let proposed = proposed.map_err(|fault| match fault {
            Fault::Ended(ending) => ending,
            fault => Code::Plugin.because(format!("the goal {} {fault}", plan.goal.name())),
        })?;
        let action = resolve::resolve(proposed, seam).await?;
        seam.propose(&action, plan.screenshots).await?;
        let started = Instant::now();
        let effect = match (judge::judge(plan, seam, &action).await?, &action.deed) {
            (Some(refusal), _) => refusal.into(),
            (None, Deed::Done { output }) => return Err(Ending { output: output.clone(), ..Code::Done.because("") }),
            (None, Deed::GiveUp { why }) => return Err(Code::GaveUp.because(why)),
            (None, Deed::Skip { why }) => Failure::new("no-action", why).into(),
            (None, _) => seam.perform(&action).await?,
        };
        seam.conclude(&action, effect, started.elapsed()).await?;
    }
    Err(Code::MaxSteps
        .because(format!("the goal did not finish in {} steps; --max-steps raises that", plan.limits.max_steps)))
}
