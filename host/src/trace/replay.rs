//! Runs the real plugins against a journal, and names the first place where they depart from it.

use super::{Trace, plugin_file};
use crate::domain::{
    Action, Answer, Code, Effect, Ending, Event, Failure, Outcome, PluginUse, Prompt, Question, Reply, Shot, Verdict,
    lock,
};
use crate::run::{self, Closing, Entry, Part, Plan, Recorder, Stage};
use crate::sandbox::{Plugin, Sandbox};
use crate::text::clip;
use anyhow::Context;
use serde::Serialize;
use serde_json::Value;
use std::collections::HashMap;
use std::path::Path;
use std::sync::{Arc, Mutex};

/// What to do differently from the recorded run.
#[derive(Default)]
pub struct Changes {
    pub goal: Option<Arc<Plugin>>,
    /// As typed: their types come from the goal that is replayed.
    pub settings: Vec<(String, String)>,
    /// One with the name of a recorded policy takes its place. The others only give their opinion.
    pub policies: Vec<Part>,
}

/// What a policy that was not in the run would have said.
#[derive(Clone, Serialize)]
pub struct Opinion {
    pub step: u32,
    pub policy: String,
    pub action: String,
    #[serde(flatten)]
    pub verdict: Verdict,
}

#[derive(Serialize)]
pub struct Replayed {
    #[serde(flatten)]
    pub outcome: Outcome,
    /// Whether the plugins did what the trace records.
    pub matches: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub verdicts: Vec<Opinion>,
}

impl From<Ending> for Replayed {
    fn from(ending: Ending) -> Self {
        Self { outcome: ending.into(), matches: false, verdicts: Vec::new() }
    }
}

pub async fn replay(folder: &Path, sandbox: &Sandbox, changes: &Changes) -> Replayed {
    let prepared = async {
        let trace = Arc::new(Trace::open(folder, |_| true)?);
        anyhow::Ok((plan(&trace, sandbox, changes).await?, trace))
    };
    let (plan, trace) = match prepared.await {
        Ok(prepared) => prepared,
        Err(error) => return Code::Invalid.because(error).into(),
    };
    let opinions = Arc::<Mutex<Vec<Opinion>>>::default();
    let comparer =
        Comparer { trace: trace.clone(), opinions: opinions.clone(), records: Vec::new(), action: String::new() };
    let stage = Recorded { trace: trace.clone(), step: 0, asks: 0, answers: HashMap::new() };
    let ours = run::execute(plan, Box::new(stage), vec![Box::new(comparer)], std::future::pending()).await;
    let verdicts = std::mem::take(&mut *lock(&opinions));
    let ending = |outcome: &Outcome| format!("{} {} {}", outcome.code, outcome.output, outcome.message);
    let outcome = match &trace.outcome {
        _ if matches!(ours.code, Code::Diverged | Code::Invalid) => ours,
        Some(recorded)
            if ours.code == RAN_OUT
                || (ours.code, &ours.output, ours.steps) == (recorded.code, &recorded.output, recorded.steps) =>
        {
            return Replayed { outcome: recorded.clone(), matches: true, verdicts };
        }
        Some(recorded) => {
            Outcome { steps: ours.steps, ..differs(ours.steps, "the ending", &ending(recorded), &ending(&ours)).into() }
        }
        None => {
            let why = format!(
                "the trace is truncated in step {}: its run was killed, or the file cut; it matches up to there",
                ours.steps
            );
            Outcome { steps: ours.steps, ..Code::Interrupted.because(why).into() }
        }
    };
    Replayed { outcome, matches: false, verdicts }
}

async fn plan(trace: &Trace, sandbox: &Sandbox, changes: &Changes) -> anyhow::Result<Plan> {
    let header = trace.header.clone();
    let part = async |used: &PluginUse, other: Option<Arc<Plugin>>| {
        let plugin = match other {
            Some(plugin) => plugin,
            None => {
                let loading =
                    async { sandbox.load(trace.file(&plugin_file(&used.digest))?.into(), &header.limits).await };
                loading.await.with_context(|| format!("cannot use the trace's copy of {}", clip(&used.name, 64)))?
            }
        };
        anyhow::Ok(Part { plugin, settings: used.settings.clone(), monitor: used.monitor })
    };
    let mut goal = part(&header.goal, changes.goal.clone()).await?;
    // Another goal altogether has no use for these settings.
    let (is_same_goal, known) = (goal.name() == header.goal.name, goal.plugin.manifest.settings["properties"].clone());
    goal.settings.retain(|key, _| is_same_goal || known.get(key).is_some());
    for (key, text) in &changes.settings {
        goal.settings.insert(key.clone(), goal.plugin.manifest.setting_from_text(key, text)?);
    }
    let mut policies = Vec::new();
    for used in &header.policies {
        let successor = changes.policies.iter().find(|policy| policy.name() == used.name);
        let mut policy = part(used, successor.map(|policy| policy.plugin.clone())).await?;
        policy.settings.extend(successor.into_iter().flat_map(|policy| policy.settings.clone()));
        policies.push(policy);
    }
    let added = changes.policies.iter().filter(|policy| header.policies.iter().all(|used| used.name != policy.name()));
    policies.extend(added.map(|policy| Part { monitor: true, ..policy.clone() }));
    let (mut limits, masker) = (header.limits, Default::default());
    // The journal says where the run's time ran out.
    limits.timeout.0 = limits.timeout.0.max(crate::domain::Limits::default().timeout.0);
    Ok(Plan {
        url: header.url,
        goal,
        policies,
        limits,
        provided: header.provided,
        masker,
        seed: header.seed,
        screenshots: false,
    })
}

/// Ends a replay that has used up a journal whose run was ended from outside. No plugin can cause this code.
const RAN_OUT: Code = Code::Cancelled;

fn differs(step: u32, what: &str, recorded: &str, replayed: &str) -> Ending {
    // Long texts are shown from just before where they part.
    let common = recorded.bytes().zip(replayed.bytes()).take_while(|(a, b)| a == b).count();
    let excerpt = |text: &str| match text.floor_char_boundary(common.saturating_sub(100)) {
        0 => clip(text.trim(), 400),
        start => format!("…{}", clip(&text[start..], 400)),
    };
    Code::Diverged.because(format!(
        "step {step} differs in {what}\n  recorded: {}\n  replayed: {}",
        excerpt(recorded),
        excerpt(replayed)
    ))
}

impl Trace {
    /// For something that the replay needs and the journal lacks: either the journal has ended, or the two differ.
    fn lacks(&self, step: u32, otherwise: impl FnOnce() -> Ending) -> Ending {
        let by_plugins = [Code::Done, Code::GaveUp, Code::MaxSteps, Code::Stuck, Code::Halted, Code::Plugin];
        let ended_from_outside = self.outcome.as_ref().is_none_or(|outcome| !by_plugins.contains(&outcome.code));
        if step >= self.last_step() && ended_from_outside {
            RAN_OUT.because("the trace ends here")
        } else {
            otherwise()
        }
    }

    /// What the recorded run did in a step, to show beside what the replay does.
    fn deed_in(&self, step: u32) -> String {
        let proposed = self
            .events(step)
            .find_map(|event| if let Event::Proposal { summary, .. } = event { Some(summary.clone()) } else { None });
        proposed
            .or_else(|| self.outcome.as_ref().map(|outcome| format!("the run ended ({})", outcome.code)))
            .unwrap_or_default()
    }
}

struct Recorded {
    trace: Arc<Trace>,
    step: u32,
    asks: usize,
    answers: HashMap<String, Answer>,
}

impl Recorded {
    fn find<T>(&self, wanted: &str, pick: impl FnMut(&Event) -> Option<T>) -> Result<T, Ending> {
        let otherwise = || differs(self.step, "what happens next", &self.trace.deed_in(self.step), wanted);
        self.trace.events(self.step).find_map(pick).ok_or_else(|| self.trace.lacks(self.step, otherwise))
    }

    fn effect(&self) -> Result<Effect, Ending> {
        self.find("the action is performed", |event| {
            if let Event::Effect { effect, .. } = event { Some(effect.clone()) } else { None }
        })
    }
}

#[async_trait::async_trait]
impl Stage for Recorded {
    async fn open(&mut self) -> Result<Vec<String>, Ending> {
        self.effect().map(|effect| effect.notes)
    }

    fn begin_step(&mut self, step: u32) -> Result<(), Ending> {
        (self.step, self.asks) = (step, 0);
        let answers = self.trace.events(step).filter_map(|event| match event {
            Event::Answer { question, answer, .. } => Some((question.key(), answer.clone())),
            _ => None,
        });
        self.answers = answers.collect();
        self.find("another step begins", |event| matches!(event, Event::Step).then_some(()))
    }

    async fn answer(&mut self, question: &Question) -> Result<Answer, Ending> {
        let met = |id: u64| {
            self.answers.values().flat_map(|answer| answer.clone().into_elements()).find(|element| element.id == id)
        };
        let derived = || match question {
            Question::ById { id } => met(*id),
            // A changed goal may aim at another element. What matters then is the comparison that follows.
            Question::Receiver { id } => met(*id),
            _ => None,
        };
        let known = self.answers.get(&question.key()).cloned().or_else(|| Some(Answer::Elements(vec![derived()?])));
        let wanted = format!("a question that the trace cannot answer: {}", clip(&question.key(), 300));
        known.map_or_else(|| self.find(&wanted, |_| None), Ok)
    }

    async fn screenshot(&mut self, _: Shot) -> Result<Option<String>, Ending> {
        Ok(None)
    }

    async fn ask_model(&mut self, prompt: &Prompt, _: &[Option<Arc<str>>]) -> Result<Reply, Ending> {
        self.asks += 1;
        let (mut prompts, mut replies) = (1.., 1..);
        let recorded = self.find("the model is asked", |event| match event {
            Event::Prompt { prompt } if prompts.next() == Some(self.asks) => Some(prompt.clone()),
            _ => None,
        })?;
        if *recorded != *prompt {
            let spelt = |it: &Prompt| {
                format!(
                    "{}\n{:?}",
                    it.transcript(),
                    (it.temperature, it.max_reply_tokens, it.schema.as_ref().map(Value::to_string))
                )
            };
            return Err(differs(self.step, "the prompt", &spelt(&recorded), &spelt(prompt)));
        }
        self.find("the model replies", |event| match event {
            Event::Reply { reply, .. } if replies.next() == Some(self.asks) => Some(reply.clone()),
            _ => None,
        })
    }

    async fn approve(&mut self, _: &str) -> Result<bool, Ending> {
        self.find(
            "a person is asked",
            |event| if let Event::Approval { approved } = event { Some(*approved) } else { None },
        )
    }

    /// What the guards refused is in the recorded effect.
    fn admit(&self, _: &Action) -> Result<(), Failure> {
        Ok(())
    }

    async fn perform(&mut self, _: &Action) -> Result<Effect, Ending> {
        self.effect()
    }

    fn clock(&self, wanted: usize) -> Option<Vec<u64>> {
        let readings = self.trace.events(self.step).find_map(|event| match event {
            Event::Call { slot, clock, .. } if *slot == wanted => Some(clock.clone()),
            _ => None,
        });
        Some(readings.unwrap_or_default())
    }

    async fn close(&mut self, _: &mut Ending) -> Closing {
        Closing::default()
    }
}

/// Holds what the plugins do against what they did.
struct Comparer {
    trace: Arc<Trace>,
    opinions: Arc<Mutex<Vec<Opinion>>>,
    /// Emitted in this step.
    records: Vec<Value>,
    action: String,
}

impl Comparer {
    fn compare_proposal(&mut self, step: u32, action: &Action) -> Result<(), Ending> {
        let spelt = |action: &Action| {
            format!(
                "{action} {}",
                serde_json::json!({"deed": action.deed, "element": action.target.as_ref().map(|it| it.id)})
            )
        };
        let proposed = self
            .trace
            .events(step)
            .find_map(|event| if let Event::Proposal { action, .. } = event { Some(action) } else { None });
        let otherwise = || differs(step, "the action", &self.trace.deed_in(step), &action.to_string());
        let proposed = proposed.ok_or_else(|| self.trace.lacks(step, otherwise))?;
        if !proposed.does_the_same_as(action) {
            let look_alike = proposed.to_string() == action.to_string();
            return Err(if look_alike {
                differs(step, "the action", &spelt(proposed), &spelt(action))
            } else {
                otherwise()
            });
        }
        let emitted = self
            .trace
            .events(step)
            .filter_map(|event| if let Event::Record { record } = event { Some(record.clone()) } else { None });
        let (recorded, replayed) = (Value::from_iter(emitted), Value::from(std::mem::take(&mut self.records)));
        if recorded == replayed {
            Ok(())
        } else {
            Err(differs(step, "the records", &recorded.to_string(), &replayed.to_string()))
        }
    }

    fn compare_verdict(&self, step: u32, wanted: usize, policy: &str, verdict: &Verdict) -> Result<(), Ending> {
        let recorded = self.trace.events(step).find_map(|event| match event {
            Event::Verdict { slot, verdict, .. } if *slot == wanted => Some(verdict),
            _ => None,
        });
        let otherwise =
            |recorded: &str| differs(step, &format!("the verdict of {policy}"), recorded, &verdict.to_string());
        match recorded {
            // The wording of a reason may change, between plugins and between hosts.
            Some(recorded)
                if recorded == verdict
                    || recorded.rank() == verdict.rank() && !matches!(verdict, Verdict::Finish { .. }) =>
            {
                Ok(())
            }
            Some(recorded) => Err(otherwise(&recorded.to_string())),
            None => Err(self.trace.lacks(step, || otherwise("none"))),
        }
    }
}

#[async_trait::async_trait]
impl Recorder for Comparer {
    async fn record(&mut self, Entry { step, event, .. }: &Entry) -> Result<(), Ending> {
        match event {
            Event::Record { record } => self.records.push(record.clone()),
            Event::Proposal { action, summary } => {
                self.action.clone_from(summary);
                self.compare_proposal(*step, action)?;
            }
            Event::Verdict { policy, slot, verdict, .. } if *slot > self.trace.header.policies.len() => {
                let (policy, action, verdict) = (policy.clone(), self.action.clone(), verdict.clone());
                lock(&self.opinions).push(Opinion { step: *step, policy, action, verdict });
            }
            Event::Verdict { policy, slot, verdict, .. } => self.compare_verdict(*step, *slot, policy, verdict)?,
            _ => {}
        }
        Ok(())
    }
}
