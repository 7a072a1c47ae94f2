//! Ends the quiet after typing or scrolling early, if the page has put nothing off. The quiet is there for timers, and
//! `scripts/idle.js` can tell that none was set. A click may start work that it cannot see, as in a database.

use super::Tabs;
use crate::error::Result;
use bucle_core::{Action, Limits, Verb};
use chromiumoxide::cdp::js_protocol::runtime::{EvaluateParams, ExecutionContextId};
use futures_util::future::try_join_all;
use std::sync::Arc;
use tokio::time::{Instant, timeout};

const MAX_FRAMES: usize = 4;

pub struct IdleMark {
    /// The session and our world of each frame that was marked.
    worlds: Vec<(String, i64)>,
    at: Instant,
}

fn evaluation(expression: &str, world: i64) -> EvaluateParams {
    EvaluateParams {
        context_id: Some(ExecutionContextId::new(world)),
        await_promise: Some(true),
        return_by_value: Some(true),
        ..EvaluateParams::new(expression)
    }
}

fn is_plain(action: &Action) -> bool {
    matches!(action.verb, Verb::Type { .. } | Verb::Scroll { .. } | Verb::Press { leave: true, .. })
}

impl Tabs {
    /// None where an answer may also come from a worker or a socket.
    fn worlds_to_ask(&self) -> Option<Vec<(String, i64)>> {
        let state = self.state();
        let frames = state.frames.values().filter(|frame| state.is_current(&frame.session));
        let worlds: Vec<_> = frames
            .map(|frame| Some((frame.session.clone(), frame.own_context?)))
            .collect::<Option<_>>()?;
        let is_alone = !state.has_had_worker && !state.open_writes.has_sockets();
        (is_alone && (1..=MAX_FRAMES).contains(&worlds.len())).then_some(worlds)
    }

    /// An operator who has asked for a longer quiet gets all of it.
    fn may_shorten_quiet(&self) -> bool {
        self.limits().settle_quiet.0 <= Limits::default().settle_quiet.0
    }

    /// To be called before each action.
    pub fn mark_for_idleness(&self, action: &Action) -> Option<IdleMark> {
        // The earlier mark stays, so that the timers of the action before count too.
        let owes_quiet = std::mem::take(&mut self.state().owes_quiet);
        if !is_plain(action) || !self.may_shorten_quiet() {
            return None;
        }
        let worlds = self.worlds_to_ask()?;
        for (session, world) in worlds.iter().filter(|_| !owes_quiet) {
            self.send_and_forget(session, evaluation("bucleMark()", *world));
        }
        Some(IdleMark { worlds, at: Instant::now() })
    }

    /// Leaves the quiet to the next action. To be called once settling has begun.
    pub fn defer_quiet(&self) {
        if self.may_shorten_quiet() {
            tracing::debug!("the quiet is left to the next action");
            let mut state = self.state();
            state.idle_at = Some(Instant::now());
            state.owes_quiet = true;
        }
    }

    /// A click or a key could send the form, so a quiet that was left to it comes first.
    pub async fn make_up_for_quiet(&self, action: &Action) -> Result<()> {
        if is_plain(action) || !self.state().owes_quiet {
            return Ok(());
        }
        self.state().idle_at = None;
        self.settle(|_| Ok(None)).await
    }

    /// To be called once settling has begun. Whatever stirs after that gets its quiet as usual.
    pub fn watch_for_idleness(self: &Arc<Self>, IdleMark { worlds, at }: IdleMark) {
        let (tabs, asked_at) = (self.clone(), Instant::now());
        let calls = Vec::from_iter(
            worlds
                .iter()
                .map(|(session, world)| self.send(session, evaluation("bucleIsIdle()", *world))),
        );
        tokio::spawn(async move {
            let Ok(Ok(answers)) = timeout(tabs.limits().settle_quiet.0, try_join_all(calls)).await else { return };
            let is_idle = answers.iter().all(|answer| answer.result.value == Some(true.into()));
            if is_idle && tabs.worlds_to_ask().is_some_and(|now| now.len() == worlds.len()) {
                tracing::debug!("the page has put nothing off");
                tabs.state().note_idle(asked_at);
                tabs.state().debounces.rule_out(at, asked_at);
                tabs.wake();
            }
        });
    }
}
