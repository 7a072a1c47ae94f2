//! Calls into a plugin, each within its limits.

use super::bindings::{GoalPlugin, OutflowPolicyPlugin, PolicyPlugin};
use super::guest::Guest;
use super::imports::PageHandle;
use super::{Linked, Plugin, PluginError, RunAccess};
use crate::domain::{Action, Limit, Limits, Outflow, Verdict};
use crate::text::one_line;
use serde_json::{Map, Value};
use std::{sync::Arc, time::Duration};
use wasmtime::component::Resource;
use wasmtime::{Store, UpdateDeadline};

enum Exports {
    Goal(GoalPlugin),
    Policy(PolicyPlugin),
    OutflowPolicy(OutflowPolicyPlugin),
}

/// What a plugin left behind since the last look.
#[derive(Default)]
pub struct CallRecord {
    pub log: String,
    pub clock: Vec<u64>,
    pub own_time: Duration,
}

pub struct Instance {
    store: Store<Guest>,
    linked: Linked,
    exports: Option<Exports>,
    record: CallRecord,
}

/// Runs `$call` under the limits on fuel, handles and time. Fuel alone would not stop a guest that sleeps.
macro_rules! limited {
    ($instance:ident, $call:expr) => {{
        let watchdog = $instance.arm();
        let result = tokio::select! {
            biased;
            result = $call => result,
            fault = watchdog => Err(fault.into()),
        };
        $instance.disarm(result)
    }};
}

/// Calls a function of `lifecycle`, for which each world has a type of its own.
macro_rules! lifecycle {
    ($instance:ident, $exports:expr, $function:ident($($argument:expr)?)) => {
        match $exports {
            Exports::Goal(world) => {
                limited!($instance, world.bucle_plugin_lifecycle().$function(&mut $instance.store $(, $argument)?))
            }
            Exports::Policy(world) => {
                limited!($instance, world.bucle_plugin_lifecycle().$function(&mut $instance.store $(, $argument)?))
            }
            Exports::OutflowPolicy(world) => {
                limited!($instance, world.bucle_plugin_lifecycle().$function(&mut $instance.store $(, $argument)?))
            }
        }
    };
}

fn failed(message: String) -> PluginError {
    PluginError::Failed(one_line(&message, 2000))
}

impl Instance {
    /// `seed` determines all the randomness that the guest gets.
    pub fn new(plugin: &Plugin, limits: &Limits, seed: &str) -> Self {
        Self::of(&plugin.linked, limits, seed)
    }

    fn of(linked: &Linked, limits: &Limits, seed: &str) -> Self {
        let engine = match linked {
            Linked::Goal(goal) => goal.engine(),
            Linked::Policy(policy) => policy.engine(),
            Linked::OutflowPolicy(policy) => policy.engine(),
        };
        let mut store = Store::new(engine, Guest::new(limits, seed));
        store.limiter(|guest| guest);
        store.set_hostcall_fuel(limits.max_call_size.0 as usize);
        store.epoch_deadline_callback(|_| Ok(UpdateDeadline::YieldCustom(1, Box::pin(tokio::task::yield_now()))));
        Self { store, linked: linked.clone(), exports: None, record: CallRecord::default() }
    }

    /// In a replay: the clock readings for the calls up to the next [`Self::take_record`].
    pub fn replay_clock(&mut self, readings: Option<Vec<u64>>) {
        self.store.data().clock.load(readings);
    }

    pub fn take_record(&mut self) -> CallRecord {
        CallRecord { clock: self.store.data().clock.take(), ..std::mem::take(&mut self.record) }
    }

    fn arm(&mut self) -> impl Future<Output = PluginError> + use<> {
        /// Leaves room for the guest's WASI handles, and lets the host's own count give the message.
        const SPARE_HANDLES: usize = 1000;
        let Guest { limits, stopwatch, expired, .. } = self.store.data();
        let fuel = limits.max_fuel.0;
        let time = limits.call_timeout;
        let stopwatch = stopwatch.clone();
        self.store
            .set_max_component_handles(limits.max_handles.0 as usize + expired + SPARE_HANDLES);
        self.store.set_fuel(fuel).expect("fuel is switched on");
        self.store.set_epoch_deadline(1);
        stopwatch.restart();
        async move {
            while let Some(left) = time.0.checked_sub(stopwatch.elapsed()) {
                tokio::time::sleep(left.max(super::TICK)).await;
            }
            PluginError::limit("time per call", time, Limit::CallTimeout)
        }
    }

    fn disarm<T>(&mut self, result: wasmtime::Result<T>) -> Result<T, PluginError> {
        let guest = self.store.data();
        let log = guest.log.take();
        let last_words = &log[log.ceil_char_boundary(log.len().saturating_sub(600))..];
        let result = result.map_err(|error| PluginError::from_trap(error, &guest.limits, last_words));
        self.record.own_time += guest.stopwatch.elapsed();
        self.record.log = format!("{}\n{log}", self.record.log).trim().to_owned();
        result
    }

    async fn instantiate(&mut self) -> Result<Exports, PluginError> {
        match self.linked.clone() {
            Linked::Goal(goal) => limited!(self, goal.instantiate_async(&mut self.store)).map(Exports::Goal),
            Linked::Policy(policy) => limited!(self, policy.instantiate_async(&mut self.store)).map(Exports::Policy),
            Linked::OutflowPolicy(policy) => {
                limited!(self, policy.instantiate_async(&mut self.store)).map(Exports::OutflowPolicy)
            }
        }
    }

    pub(super) async fn describe(linked: &Linked, limits: &Limits) -> Result<String, PluginError> {
        let mut this = Self::of(linked, limits, "");
        this.replay_clock(Some(Vec::new()));
        let exports = this.instantiate().await?;
        lifecycle!(this, &exports, call_describe())
    }

    pub async fn configure(&mut self, settings: &Map<String, Value>) -> Result<(), PluginError> {
        let json = serde_json::to_string(settings).unwrap_or_default();
        let exports = self.instantiate().await?;
        let accepted = lifecycle!(self, &exports, call_configure(&json));
        self.exports = Some(exports);
        accepted?.map_err(failed)
    }

    /// The argument of a call: a handle that the guest may only borrow.
    fn lend_for_call<R: 'static>(&mut self, value: impl std::any::Any + Send) -> Result<Resource<R>, PluginError> {
        let lent = self.store.data_mut().lend::<R>(value);
        let lent = lent.map_err(|error| PluginError::from_trap(error, &self.store.data().limits, ""))?;
        Ok(Resource::new_borrow(lent.rep()))
    }

    pub async fn step(&mut self, access: Arc<dyn RunAccess>) -> Result<Action, PluginError> {
        let Some(Exports::Goal(goal)) = self.exports.take() else { return Err(failed("it is no goal".into())) };
        self.store.data_mut().step.access = Some(access);
        let page = self.lend_for_call(PageHandle)?;
        let proposed = limited!(self, goal.bucle_plugin_goal().call_step(&mut self.store, page))?.map_err(failed)?;
        self.exports = Some(Exports::Goal(goal));
        let guest = self.store.data_mut();
        let action = guest.get::<Action>(&proposed)?.clone();
        guest.end_step();
        // The page and the action are no longer the guest's to drop.
        guest.expired = guest.expired.saturating_sub(2);
        Ok(action)
    }

    pub async fn check(&mut self, access: Arc<dyn RunAccess>, action: &Action) -> Result<Verdict, PluginError> {
        self.store.data_mut().step.access = Some(access);
        let page = self.lend_for_call(PageHandle)?;
        let action = self.lend_for_call(action.clone())?;
        let verdict = match self.exports.take() {
            Some(Exports::Policy(world)) => {
                limited!(self, world.bucle_plugin_policy().call_check(&mut self.store, page, action))?
            }
            Some(Exports::OutflowPolicy(world)) => {
                limited!(self, world.bucle_plugin_policy().call_check(&mut self.store, page, action))?
            }
            _ => return Err(failed("it is no policy".into())),
        };
        Ok(self.store.data_mut().get::<Verdict>(&verdict.map_err(failed)?)?.clone())
    }

    pub async fn check_outflow(
        &mut self,
        access: Arc<dyn RunAccess>,
        outflow: &Outflow,
    ) -> Result<Verdict, PluginError> {
        let Some(Exports::OutflowPolicy(world)) = self.exports.take() else {
            return Err(failed("it judges no outflows".into()));
        };
        self.store.data_mut().step.access = Some(access);
        let outflow = self.lend_for_call(outflow.clone())?;
        let verdict = limited!(self, world.bucle_plugin_outflow_policy().call_check_outflow(&mut self.store, outflow))?;
        Ok(self.store.data_mut().get::<Verdict>(&verdict.map_err(failed)?)?.clone())
    }
}
