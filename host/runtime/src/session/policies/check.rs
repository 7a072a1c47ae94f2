//! Runs one check of one policy, in a fresh instance.

use super::input::{PageCredentials, PolicyInput, Subject};
use crate::session::config::PluginSetup;
use crate::session::parts::SessionParts;
use bucle_core::{
    Answer, Attempt, Caller, Code, Ending, Event, Failure, FailureCode, Fate, Outflow, OutflowKind, Prompt, Provided,
    Question, Reply, Shot, Verdict, lock,
};
use bucle_sandbox::{Instance, PluginError, Refusable, RunAccess};
use serde_json::{Map, Value};
use std::sync::{Arc, Mutex, OnceLock};

const MAX_MEMORY: usize = 64 << 10;

/// A policy of a run.
pub struct LoadedPolicy {
    pub slot: usize,
    pub setup: PluginSetup,
    memory: Arc<Mutex<String>>,
    /// Why it missed what came of an outflow. Its memory is wrong from then on, so it denies everything.
    lapse: OnceLock<String>,
}

impl LoadedPolicy {
    pub fn new(slot: usize, setup: PluginSetup) -> Self {
        Self { slot, setup, memory: Arc::default(), lapse: OnceLock::new() }
    }

    pub fn applies_to(&self, input: &PolicyInput) -> bool {
        let manifest = &self.setup.plugin.manifest;
        match input.subject {
            _ if input.except == Some(self.slot) => false,
            Subject::Action(action) => !manifest.ignores_other_actions || manifest.understands(&action.verb.kind()),
            Subject::Outflow(outflow) => manifest.outflows.contains(&outflow.kind()),
        }
    }

    pub fn observes(&self, outflow: &Outflow) -> bool {
        let manifest = &self.setup.plugin.manifest;
        manifest.observes && manifest.outflows.contains(&outflow.kind())
    }

    /// The call gets no clock and no model, so a trace need hold nothing of it.
    pub async fn observe(&self, parts: &Arc<SessionParts>, outflow: &Outflow, fate: &Fate) -> Result<(), Ending> {
        let config = &parts.config;
        let mut instance = Instance::new(&self.setup.plugin, &config.limits, &format!("{}/{}", config.seed, self.slot));
        instance.replay_clock(Some(Vec::new()));
        let credentials = match outflow {
            Outflow::Request(request) => PageCredentials::of(request.clone(), Arc::default()),
            Outflow::Text(..) => PageCredentials::default(),
        };
        let access = Arc::new(PolicyAccess {
            parts: parts.clone(),
            caller: Caller { slot: self.slot, topic: None },
            memory: self.memory.clone(),
            origins_read: parts.boundary.origins_read(),
            sees_page: false,
            may_ask_model: false,
            credentials: credentials.clone(),
        });
        let observing = async {
            instance.configure(&self.setup.full_settings()).await?;
            instance.observe(access, outflow, fate).await
        };
        match observing.await {
            Ok(()) => {}
            Err(PluginError::Ended(ending)) => return Err(ending),
            Err(error) => {
                let why = error.said_of("the policy").worded(config.wording);
                self.lapse.get_or_init(|| credentials.masker().mask_distinctive(&why).into_owned());
            }
        }
        let mut text = instance.take_record().log;
        if text.is_empty() || outflow.kind() == OutflowKind::Log {
            return Ok(());
        }
        credentials.masker().mask_distinctive_in_place(&mut text);
        parts.log.record(Event::Log { plugin: self.setup.name().into(), text }).await
    }

    /// Gives the verdict, and records it.
    pub async fn judge(&self, parts: &Arc<SessionParts>, input: &PolicyInput<'_>) -> Result<Verdict, Ending> {
        let caller = Caller { slot: self.slot, topic: input.key() };
        let mut verdict = match parts.decisions.unrepeatable_verdict(&caller) {
            Some(recorded) => recorded,
            None => self.check(parts, &caller, input).await?,
        };
        if verdict != Verdict::Allow {
            input.credentials.masker().mask_verdict(&mut verdict);
        }
        // New wording must not change what a replayed goal is told.
        let recorded = parts.decisions.recorded_verdict(&caller).filter(|recorded| recorded.is_like(&verdict));
        let verdict = recorded.unwrap_or(verdict);
        let event = Event::Verdict {
            policy: self.setup.name().into(),
            slot: self.slot,
            monitor: self.setup.monitor,
            verdict: verdict.clone(),
            topic: input.topic.clone(),
        };
        if !input.is_about_log() {
            parts.log.record(event).await?;
        } else if verdict != Verdict::Allow {
            parts.log.record_unscreened(event).await?;
        }
        Ok(verdict)
    }

    async fn check(
        &self,
        parts: &Arc<SessionParts>,
        caller: &Caller,
        input: &PolicyInput<'_>,
    ) -> Result<Verdict, Ending> {
        let SessionParts { config, log, decisions, .. } = &**parts;
        let policy = &self.setup;
        if let Subject::Action(action) = input.subject
            && let kind = action.verb.kind()
            && !policy.plugin.manifest.understands(&kind)
        {
            return Ok(Verdict::Deny {
                why: format!("it does not list `{kind}` among the actions that it understands"),
            });
        }
        if let Some(why) = self.lapse.get() {
            return Ok(Verdict::Deny { why: format!("{why}, as it was told of an earlier outflow") });
        }
        let mut seed = format!("{}/{}/{}", config.seed, log.step(), self.slot);
        seed.extend(caller.topic.iter().map(|key| format!("/{key}")));
        let mut instance = Instance::new(&policy.plugin, &config.limits, &seed);
        // Whatever a check of a log entry recorded would be a log entry again, so it gets no clock, log or model.
        let is_quiet = input.is_about_log();
        instance.replay_clock(if is_quiet { Some(Vec::new()) } else { decisions.clock(caller) });
        let access = Arc::new(PolicyAccess {
            parts: parts.clone(),
            caller: caller.clone(),
            memory: self.memory.clone(),
            origins_read: input.origins_read.clone(),
            sees_page: matches!(input.subject, Subject::Action(_)),
            may_ask_model: policy.may_ask_model && !is_quiet,
            credentials: input.credentials.clone(),
        });
        let checked = async {
            instance.configure(&policy.full_settings()).await?;
            match input.subject {
                Subject::Action(action) => instance.check(access, action).await,
                Subject::Outflow(outflow) => instance.check_outflow(access, outflow).await,
            }
        };
        let checked = checked.await;
        if !is_quiet {
            let mut call = instance.take_record();
            if !call.log.is_empty() {
                input.credentials.masker().mask_distinctive_in_place(&mut call.log);
            }
            parts.record_call(caller, policy, call).await?;
        }
        match checked {
            Ok(Verdict::Finish { .. }) if matches!(input.subject, Subject::Outflow(_)) => {
                Ok(Verdict::Deny { why: "a policy can finish a run on an action only".into() })
            }
            Ok(verdict) => Ok(verdict),
            Err(PluginError::Ended(ending)) if ending.code == Code::Diverged && policy.monitor => {
                Ok(Verdict::Unanswerable { why: ending.message.text })
            }
            Err(PluginError::Ended(ending)) => Err(ending),
            Err(error) => Ok(Verdict::Deny { why: error.said_of("the policy").worded(config.wording) }),
        }
    }
}

struct PolicyAccess {
    parts: Arc<SessionParts>,
    caller: Caller,
    memory: Arc<Mutex<String>>,
    origins_read: Vec<String>,
    /// An outflow can be judged while the browser is in the middle of an action, and answers nothing.
    sees_page: bool,
    may_ask_model: bool,
    credentials: PageCredentials,
}

#[async_trait::async_trait]
impl RunAccess for PolicyAccess {
    async fn answer(&self, question: Question) -> Result<Answer, Ending> {
        if self.sees_page { self.parts.boundary.answer(question).await } else { Ok(Answer::Overview(Arc::default())) }
    }

    async fn picture(&self, _: Shot) -> Result<Option<Arc<str>>, Ending> {
        Ok(None)
    }

    fn has_model(&self) -> bool {
        self.may_ask_model && self.provided().model.is_some()
    }

    async fn ask_model(&self, mut prompt: Arc<Prompt>) -> Refusable<Reply> {
        self.credentials.masker().mask_prompt(Arc::make_mut(&mut prompt));
        self.parts.ask_model(&self.caller, prompt).await.map(Ok)
    }

    async fn reject_reply(&self, why: String) -> Result<(), Ending> {
        self.parts.log.record(Event::Rejection { why }).await
    }

    async fn emit(&self, _: Value) -> Refusable<()> {
        Ok(Err(Failure::new(FailureCode::Refused, "a policy has no records")))
    }

    async fn history(&self) -> Vec<Arc<Attempt>> {
        if self.sees_page { self.parts.boundary.history().await } else { Vec::new() }
    }

    fn recall(&self) -> Option<String> {
        Some(lock(&self.memory).clone())
    }

    async fn remember(&self, json: String) -> Refusable<()> {
        if json.len() > MAX_MEMORY {
            return Ok(Err(Failure::new(FailureCode::Refused, format!("a policy's memory holds {MAX_MEMORY} bytes"))));
        }
        *lock(&self.memory) = json;
        Ok(Ok(()))
    }

    fn origins_read(&self) -> Vec<String> {
        self.origins_read.clone()
    }

    fn steps_left(&self) -> u32 {
        self.parts.steps_left()
    }

    fn provided(&self) -> &Provided {
        &self.parts.config.provided
    }

    fn goal_settings(&self) -> &Map<String, Value> {
        self.parts.config.goal_settings()
    }

    fn instruction(&self) -> Option<String> {
        self.parts.config.instruction()
    }
}
