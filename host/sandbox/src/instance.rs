//! Calls into a plugin, each within its limits.

use super::bindings::exports::{goal, lifecycle, outflow_observer, outflow_policy, policy, recipe_reader};
use super::guest::Guest;
use super::imports::PageHandle;
use super::wasi::Clock;
use super::{Plugin, PluginError, PluginKind, RunAccess};
use bucle_core::text::one_line;
use bucle_core::{Action, Fate, Limit, Limits, Outflow, Verdict};
use serde_json::{Map, Value};
use std::{collections::BTreeMap, sync::Arc, time::Duration};
use wasmtime::component::{InstancePre, Resource};
use wasmtime::{Store, UpdateDeadline};

pub use recipe_reader::Explanation;

/// The goals that a goal may hand steps to, by its names for them.
pub type Delegates = BTreeMap<String, Arc<Plugin>>;

/// A component with its imports resolved, and the places of its exports.
#[derive(Clone)]
pub(super) struct Linked {
    component: InstancePre<Guest>,
    lifecycle: lifecycle::GuestIndices,
    goal: Option<goal::GuestIndices>,
    policy: Option<policy::GuestIndices>,
    outflow_policy: Option<outflow_policy::GuestIndices>,
    observer: Option<outflow_observer::GuestIndices>,
    recipe_reader: Option<recipe_reader::GuestIndices>,
}

impl Linked {
    pub fn new(component: InstancePre<Guest>, kind: PluginKind) -> wasmtime::Result<Self> {
        let is_goal = kind == PluginKind::Goal;
        Ok(Self {
            lifecycle: lifecycle::GuestIndices::new(&component)?,
            goal: is_goal.then(|| goal::GuestIndices::new(&component)).transpose()?,
            policy: (!is_goal).then(|| policy::GuestIndices::new(&component)).transpose()?,
            outflow_policy: outflow_policy::GuestIndices::new(&component).ok().filter(|_| !is_goal),
            observer: outflow_observer::GuestIndices::new(&component).ok(),
            recipe_reader: recipe_reader::GuestIndices::new(&component).ok(),
            component,
        })
    }

    pub fn kind(&self) -> PluginKind {
        if self.goal.is_some() { PluginKind::Goal } else { PluginKind::Policy }
    }

    pub fn judges_outflows(&self) -> bool {
        self.outflow_policy.is_some()
    }

    async fn instantiate(&self, store: &mut Store<Guest>) -> wasmtime::Result<Exports> {
        let instance = self.component.instantiate_async(&mut *store).await?;
        Ok(Exports {
            lifecycle: self.lifecycle.load(&mut *store, &instance)?,
            goal: self.goal.as_ref().map(|it| it.load(&mut *store, &instance)).transpose()?,
            policy: self.policy.as_ref().map(|it| it.load(&mut *store, &instance)).transpose()?,
            outflow_policy: self.outflow_policy.as_ref().map(|it| it.load(&mut *store, &instance)).transpose()?,
            observer: self.observer.as_ref().map(|it| it.load(&mut *store, &instance)).transpose()?,
            recipe_reader: self.recipe_reader.as_ref().map(|it| it.load(&mut *store, &instance)).transpose()?,
        })
    }
}

struct Exports {
    lifecycle: lifecycle::Guest,
    goal: Option<goal::Guest>,
    policy: Option<policy::Guest>,
    outflow_policy: Option<outflow_policy::Guest>,
    observer: Option<outflow_observer::Guest>,
    recipe_reader: Option<recipe_reader::Guest>,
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

fn failed(message: String) -> PluginError {
    PluginError::Failed(one_line(&message, 2000))
}

impl Instance {
    /// `seed` determines all the randomness that the guest gets.
    pub fn new(plugin: &Plugin, limits: &Limits, seed: &str) -> Self {
        Self::with_clock(plugin, limits, seed, Clock::default())
    }

    pub(super) fn with_clock(plugin: &Plugin, limits: &Limits, seed: &str, clock: Clock) -> Self {
        let mut guest = Guest::new(limits, seed, clock);
        guest.may_ask_model = plugin.manifest.asks_model;
        Self::of(&plugin.linked, guest)
    }

    pub fn set_delegates(&mut self, delegates: Delegates) {
        self.guest().delegation.goals = delegates;
    }

    pub(super) fn guest(&mut self) -> &mut Guest {
        self.store.data_mut()
    }

    /// Leaves the clock's readings, which a delegate shares with its caller.
    pub(super) fn take_log_and_time(&mut self) -> CallRecord {
        std::mem::take(&mut self.record)
    }

    fn of(linked: &Linked, guest: Guest) -> Self {
        let mut store = Store::new(linked.component.engine(), guest);
        store.limiter(|guest| guest);
        store.set_hostcall_fuel(store.data().limits.max_call_size.0 as usize);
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
        limited!(self, self.linked.instantiate(&mut self.store))
    }

    pub(super) async fn describe(linked: &Linked, limits: &Limits) -> Result<String, PluginError> {
        let mut this = Self::of(linked, Guest::new(limits, "", Clock::default()));
        this.replay_clock(Some(Vec::new()));
        let exports = this.instantiate().await?;
        limited!(this, exports.lifecycle.call_describe(&mut this.store))
    }

    /// None for a goal that cannot tell its recipes.
    pub async fn explain(&mut self, recipe: &str) -> Result<Option<Explanation>, PluginError> {
        let Some(reader) = self.instantiate().await?.recipe_reader else { return Ok(None) };
        limited!(self, reader.call_explain(&mut self.store, recipe))?.map(Some).map_err(failed)
    }

    pub async fn configure(&mut self, settings: &Map<String, Value>) -> Result<(), PluginError> {
        let json = serde_json::to_string(settings).unwrap_or_default();
        let exports = self.instantiate().await?;
        let accepted = limited!(self, exports.lifecycle.call_configure(&mut self.store, &json));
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
        let exports = self.exports.take();
        let goal = exports
            .as_ref()
            .and_then(|it| it.goal.as_ref())
            .ok_or_else(|| failed("it is no goal".into()))?;
        self.store.data_mut().step.access = Some(access);
        let page = self.lend_for_call(PageHandle)?;
        let proposed = limited!(self, goal.call_step(&mut self.store, page))?.map_err(failed)?;
        self.exports = exports;
        let guest = self.store.data_mut();
        let action = guest.get::<Action>(&proposed)?.clone();
        if let Some(errand) = &mut guest.errand {
            errand.asks = guest.step.asks;
        }
        guest.end_step();
        // The page and the action are no longer the guest's to drop.
        guest.expired = guest.expired.saturating_sub(2);
        Ok(action)
    }

    pub async fn check(&mut self, access: Arc<dyn RunAccess>, action: &Action) -> Result<Verdict, PluginError> {
        self.store.data_mut().step.access = Some(access);
        let page = self.lend_for_call(PageHandle)?;
        let action = self.lend_for_call(action.clone())?;
        let policy = self
            .exports
            .take()
            .and_then(|it| it.policy)
            .ok_or_else(|| failed("it is no policy".into()))?;
        let verdict = limited!(self, policy.call_check(&mut self.store, page, action))?;
        Ok(self.store.data_mut().get::<Verdict>(&verdict.map_err(failed)?)?.clone())
    }

    pub async fn observe(
        &mut self,
        access: Arc<dyn RunAccess>,
        outflow: &Outflow,
        fate: &Fate,
    ) -> Result<(), PluginError> {
        let Some(observer) = self.exports.take().and_then(|it| it.observer) else {
            return Err(failed("it does not export bucle:plugin/outflow-observer".into()));
        };
        self.store.data_mut().step.access = Some(access);
        let outflow = self.lend_for_call(outflow.clone())?;
        let fate = self.lend_for_call(fate.clone())?;
        limited!(self, observer.call_observe(&mut self.store, outflow, fate))?.map_err(failed)
    }

    pub async fn check_outflow(
        &mut self,
        access: Arc<dyn RunAccess>,
        outflow: &Outflow,
    ) -> Result<Verdict, PluginError> {
        let Some(policy) = self.exports.take().and_then(|it| it.outflow_policy) else {
            return Err(failed("it judges no outflows".into()));
        };
        self.store.data_mut().step.access = Some(access);
        let outflow = self.lend_for_call(outflow.clone())?;
        let verdict = limited!(self, policy.call_check_outflow(&mut self.store, outflow))?;
        Ok(self.store.data_mut().get::<Verdict>(&verdict.map_err(failed)?)?.clone())
    }
}
