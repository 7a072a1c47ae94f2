//! One run in progress. A driver looks at the page and proposes actions; everything else happens here, so no driver
//! can go round the policies, the guards, the history or the trace.

mod goal;
mod history;
mod judge;
mod live;
mod plan;
mod recorder;
mod resolve;
mod seam;
mod stage;

pub use goal::drive_goal;
pub use live::{Approver, Live, LiveSetup};
pub use plan::{Plan, PluginSetup, Rules};
pub use recorder::{Recorder, TraceRecorder};
pub use stage::{Closing, Stage};

use crate::domain::{Action, Code, Effect, Ending, Event, Failure, FailureCode, Outcome, Verb};
use seam::Seam;
use std::sync::Arc;
use std::time::Instant;

/// Any method's error is the run's ending, success included. Pass it to [`Session::finish`].
pub struct Session {
    plan: Arc<Plan>,
    seam: Arc<Seam>,
}

impl Session {
    pub fn new(plan: Plan, stage: Box<dyn Stage>, recorders: Vec<Box<dyn Recorder>>) -> Self {
        let plan = Arc::new(plan);
        Self { seam: Arc::new(Seam::new(plan.clone(), stage, recorders)), plan }
    }

    /// Records the run's start, and opens its first page.
    pub async fn start(&self) -> Result<(), Ending> {
        self.seam.record(Event::Start(Box::new(self.plan.header()))).await?;
        self.seam.open_start_page().await
    }

    /// From here on, questions are answered from a new look at the page.
    pub async fn begin_step(&self) -> Result<(), Ending> {
        self.seam.begin_step().await
    }

    /// Takes an action past the policies and the guards, performs it if they let it, and tells what came of it.
    pub async fn propose(&self, proposed: Action) -> Result<Effect, Ending> {
        let action = resolve::resolve(proposed, &self.seam).await?;
        self.seam.record_proposal(&action).await?;
        let started = Instant::now();
        let refusal = judge::judge(&self.plan, &self.seam, &action).await?;
        let effect = match (refusal, &action.verb) {
            (Some(refusal), _) => refusal.into(),
            (None, Verb::Done { output, verified }) => {
                return Err(Ending { output: Box::new(output.clone()), verified: *verified, ..Code::Done.because("") });
            }
            (None, Verb::GiveUp { why }) => return Err(Code::GaveUp.because(why.as_str())),
            (None, Verb::Skip { why }) => Failure::new(FailureCode::NoAction, why.as_str()).into(),
            (None, _) => self.seam.perform(&action).await?,
        };
        self.seam.conclude(&action, effect, started.elapsed()).await
    }

    /// Lets go of the browser, and records the ending.
    pub async fn finish(self, ending: Ending) -> Outcome {
        self.seam.finish(ending).await
    }
}
