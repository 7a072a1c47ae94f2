//! Runs one goal inside another's step, in an instance of its own.

use crate::bindings::{browser, delegation};
use crate::guest::Guest;
use crate::{Delegates, Instance, PluginError};
use bucle_core::text::one_line;
use serde_json::{Map, Value};
use wasmtime::{Result, component::Resource};

#[derive(Default)]
pub struct Delegation {
    pub goals: Delegates,
    pub seed: String,
    pub begun: u32,
    /// With its name.
    pub current: Option<(String, Box<Instance>)>,
}

/// What sets a delegate apart from a goal that has the run to itself.
pub struct Errand {
    /// The places in the run's history of the steps that it was asked for.
    pub own_steps: Vec<usize>,
    pub settings: Map<String, Value>,
    /// How often the model had been asked at the end of its last step.
    pub asks: u64,
}

impl Guest {
    /// The delegate's time and log count as the caller's. The inner error is the delegate's fault.
    fn account_for<T>(
        &mut self,
        name: &str,
        delegate: &mut Instance,
        result: Result<T, PluginError>,
    ) -> Result<Result<T, String>> {
        let call = delegate.take_log_and_time();
        self.stopwatch.add(call.own_time);
        if !call.log.is_empty() {
            self.log.append(format!("{name}: {}\n", call.log).as_bytes())?;
        }
        match result {
            Err(ended @ PluginError::Ended(_)) => Err(ended.into()),
            other => Ok(other.map_err(|error| error.said_of(name).text)),
        }
    }
}

impl delegation::Host for Guest {
    async fn begin(&mut self, goal: String, settings: String) -> Result<Result<(), String>> {
        self.access()?;
        self.delegation.current = None;
        let Some(plugin) = self.delegation.goals.get(&goal).cloned() else {
            return Ok(Err(format!("it does not declare {:?} among its `delegates`", one_line(&goal, 200))));
        };
        let manifest = &plugin.manifest;
        let Ok(Value::Object(settings)) = self.parse_json(&settings)? else {
            return Ok(Err(format!("the settings for {} must be a JSON object", manifest.name)));
        };
        if let Err(error) = manifest.check_settings(&settings) {
            return Ok(Err(error.to_string()));
        }
        self.delegation.begun += 1;
        let seed = format!("{}/delegate-{}", self.delegation.seed, self.delegation.begun);
        let mut delegate = Box::new(Instance::with_clock(&plugin, &self.limits, &seed, self.clock.clone()));
        let full_settings = manifest.with_defaults(&settings);
        delegate.guest().may_ask_model &= self.may_ask_model;
        delegate.guest().errand = Some(Errand { own_steps: Vec::new(), settings, asks: 0 });
        let configured = self.stopwatch.excluding(delegate.configure(&full_settings)).await;
        let configured = self.account_for(&manifest.name, &mut delegate, configured)?;
        self.delegation.current = configured.is_ok().then(|| (manifest.name.clone(), delegate));
        Ok(configured)
    }

    async fn step(&mut self) -> Result<Result<Resource<browser::Action>, String>> {
        let access = self.access()?;
        let Some((name, mut delegate)) = self.delegation.current.take() else {
            return Ok(Err("no delegate has begun, or it has failed".into()));
        };
        let place = access.history().await.len();
        delegate.guest().errand.iter_mut().for_each(|errand| errand.own_steps.push(place));
        // The two share the step's asks.
        delegate.guest().step.asks = self.step.asks;
        let proposed = self.stopwatch.excluding(delegate.step(access)).await;
        let guest = delegate.guest();
        self.step.asks = guest
            .step
            .asks
            .max(guest.errand.as_ref().filter(|_| proposed.is_ok()).map_or(0, |it| it.asks));
        match self.account_for(&name, &mut delegate, proposed)? {
            Ok(action) => {
                self.delegation.current = Some((name, delegate));
                self.hold(serde_json::to_string(&action.verb)?.len())?;
                self.lend(action).map(Ok)
            }
            Err(why) => Ok(Err(why)),
        }
    }
}
