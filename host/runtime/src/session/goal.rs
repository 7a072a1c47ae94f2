//! The driver that lets a goal choose each action.

use super::Session;
use bucle_core::{Caller, Code, Ending, Fix, Limit, Limits, Message, Outcome};
use bucle_sandbox::{NO_MODEL, PluginError};
use std::convert::Infallible;

/// Runs the session's goal to an ending. `interruption` ends it early, with whatever it resolves to.
pub async fn drive_goal(session: Session, interruption: impl Future<Output = Ending>) -> Outcome {
    let timeout = session.config().limits.timeout;
    let ending = tokio::select! {
        biased;
        ending = interruption => ending,
        () = tokio::time::sleep(timeout.0) => {
            Code::Timeout.because(Message::at_limit(format!("the run took its {timeout}"), Limit::Timeout))
        }
        ending = session.halted() => ending,
        Err(ending) = take_steps(&session) => ending,
    };
    session.finish(ending).await
}

async fn take_steps(session: &Session) -> Result<Infallible, Ending> {
    let parts = &session.parts;
    let config = session.config();
    let setup = config.goal()?;
    let mut goal = config.start_plugins(parts.decisions.clock(&Caller::GOAL)).await?;
    session.start().await?;
    parts.record_call(&Caller::GOAL, setup, goal.take_record()).await?;

    for _ in 0..config.limits.max_steps.0 {
        session.begin_step().await?;
        goal.replay_clock(parts.decisions.clock(&Caller::GOAL));
        let proposed = goal.step(session.access.clone()).await;
        parts.record_call(&Caller::GOAL, setup, goal.take_record()).await?;
        let action = proposed.map_err(|error| ending_for(error, setup.name(), &config.limits))?;
        session.propose(action).await?;
    }
    let mut why = format!("the goal did not finish in {} steps", config.limits.max_steps);
    why.extend(config.steps_withheld().map(|asked| format!(", and asks for {asked}")));
    Err(Code::MaxSteps.because(Message::at_limit(why, Limit::MaxSteps)))
}

fn ending_for(error: PluginError, goal: &str, limits: &Limits) -> Ending {
    let mut message = error.said_of(format!("the goal {goal}"));
    match error {
        PluginError::Ended(ending) => return ending,
        PluginError::Failed(why) if why.ends_with(NO_MODEL) => {
            message.fix =
                Some(if limits.rules_out_model() { Fix::RaiseLimit(Limit::MaxModelCalls) } else { Fix::SetUpModel });
        }
        _ => {}
    }
    Code::Plugin.because(message)
}
