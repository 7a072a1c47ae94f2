//! Runs one check of one policy, in a fresh instance.

use super::access::PolicyAccess;
use super::input::{PageCredentials, PolicyInput, Subject};
use crate::session::config::PluginSetup;
use crate::session::parts::SessionParts;
use bucle_core::{Caller, Code, Ending, Event, Fate, Outflow, OutflowKind, PageRequest, Verdict};
use bucle_sandbox::{Instance, PluginError};
use std::sync::{Arc, Mutex, OnceLock};

/// A policy of a run.
pub struct LoadedPolicy {
    pub slot: usize,
    pub setup: PluginSetup,
    /// Names it in the job's memory, apart from a tenant's policy or a second one of its name.
    pub key: String,
    memory: Arc<Mutex<String>>,
    /// Its part of the job's memory. That is current only while the engine holds the whole.
    pub job_memory: Option<Arc<Mutex<String>>>,
    /// Why it missed what came of an outflow. Its memory is wrong from then on, so it denies everything.
    lapse: OnceLock<String>,
}

impl LoadedPolicy {
    /// The policy at a place in a run's list.
    pub fn new(all: &[PluginSetup], place: usize) -> Self {
        let setup = all[place].clone();
        let name_of = |it: &PluginSetup| format!("{}{}", if it.imposed.is_some() { "imposed " } else { "" }, it.name());
        // From the end, where the operator's come after a run file's: theirs have the same keys in every run.
        let key = match all[place + 1..].iter().filter(|later| name_of(later) == name_of(&setup)).count() {
            0 => name_of(&setup),
            namesakes => format!("{} {}", name_of(&setup), namesakes + 1),
        };
        let job_memory = setup.plugin.manifest.job_memory.then(Arc::default);
        Self { slot: place + 1, setup, key, memory: Arc::default(), job_memory, lapse: OnceLock::new() }
    }

    /// Why it could not count an outflow for the job's other runs.
    pub fn failure_to_count(&self) -> Option<String> {
        let why = self.lapse.get().filter(|_| self.job_memory.is_some() && !self.setup.monitor)?;
        Some(format!("{}: {why}", self.setup.name()))
    }

    fn is_imposed(&self) -> bool {
        self.setup.imposed.is_some()
    }

    fn own_view(&self, outflow: &Outflow) -> Outflow {
        match outflow {
            Outflow::Request(request) if self.is_imposed() => {
                let mut own = PageRequest::clone(request.for_imposed.as_ref().unwrap_or(request));
                // Where the tenant answers for this policy, the tenant's approval counts.
                own.follows_approval |= request.follows_approval && !self.setup.asks_operator();
                Outflow::Request(own.into())
            }
            other => other.clone(),
        }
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
        if self.is_imposed() && parts.decisions.replays_unchanged(self.slot) {
            return Ok(());
        }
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
            job_memory: self.job_memory.clone(),
            is_imposed: self.is_imposed(),
            origins_read: parts.boundary.origins_read(),
            sees_page: false,
            may_ask_model: false,
            credentials: credentials.clone(),
        });
        let observing = async {
            instance.configure(&self.setup.full_settings()).await?;
            instance.observe(access, &self.own_view(outflow), fate).await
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
        if text.is_empty() || self.is_imposed() || outflow.kind() == OutflowKind::Log {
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
        // It may quote even a short secret from the page.
        if let Verdict::Escalate { why } | Verdict::Deny { why } | Verdict::Halt { why } = &mut verdict
            && self.is_imposed()
        {
            parts.config.masker.mask_in_place(why);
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
            job_memory: self.job_memory.clone(),
            is_imposed: self.is_imposed(),
            origins_read: input.origins_read.clone(),
            sees_page: matches!(input.subject, Subject::Action(_)),
            may_ask_model: policy.may_ask_model && !is_quiet,
            credentials: input.credentials.clone(),
        });
        let checked = async {
            instance.configure(&policy.full_settings()).await?;
            match input.subject {
                Subject::Action(action) => {
                    instance
                        .check(access, input.unmasked_action.filter(|_| self.is_imposed()).unwrap_or(action))
                        .await
                }
                Subject::Outflow(outflow) => instance.check_outflow(access, &self.own_view(outflow)).await,
            }
        };
        let checked = checked.await;
        if !is_quiet && !self.is_imposed() {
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
