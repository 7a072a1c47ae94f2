//! Connects the traits to the generated exports. Public for the export macros only.
#![allow(missing_docs)]

use crate::bindings::goal::exports::bucle::plugin::{goal, recipe_reader};
use crate::bindings::lifecycle::exports::bucle::plugin::lifecycle;
use crate::bindings::policy::exports::bucle::plugin::{outflow_observer, outflow_policy, policy};
use crate::bindings::{browser, outflows, verdicts};
use crate::{Action, Fate, Goal, Outflow, Page, Policy, Result};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use std::{any::Any, cell::RefCell};

pub trait Package {
    const NAME: &'static str;
    const VERSION: &'static str;
    const DESCRIPTION: &'static str;
}

#[derive(Default)]
pub struct GoalExport<G>(pub G);

#[derive(Default)]
pub struct PolicyExport<P>(pub P);

thread_local! {
    static CONFIGURED: RefCell<Option<Box<dyn Any>>> = const { RefCell::new(None) };
}

fn describe<P: Package, S: JsonSchema>() -> Value {
    let settings = crate::schema_of::<S>();
    json!({"name": P::NAME, "version": P::VERSION, "description": P::DESCRIPTION, "settings": settings})
}

fn configure<P: Default + 'static, S: DeserializeOwned>(
    settings: &str,
    apply: fn(&mut P, S) -> Result<()>,
) -> Result<(), String> {
    // On wasm32-unknown-unknown a panic is a bare trap, and its message would be lost.
    std::panic::set_hook(Box::new(|panic| crate::run::log(panic)));
    let mut plugin = P::default();
    apply(&mut plugin, serde_json::from_str(settings).map_err(|error| error.to_string())?)
        .map_err(|error| error.to_string())?;
    CONFIGURED.set(Some(Box::new(plugin)));
    Ok(())
}

fn with_configured<P: 'static, T>(call: impl FnOnce(&mut P) -> Result<T>) -> Result<T, String> {
    CONFIGURED.with_borrow_mut(|plugin| {
        let plugin = plugin.as_mut().and_then(|plugin| plugin.downcast_mut()).ok_or("not configured")?;
        call(plugin).map_err(|error| error.to_string())
    })
}

impl<G: Goal + Package> lifecycle::Guest for GoalExport<G> {
    fn describe() -> String {
        let mut manifest = describe::<G, G::Settings>();
        manifest["max_steps"] = json!(G::MAX_STEPS);
        manifest["needs_model"] = json!(G::NEEDS_MODEL || G::NEEDS_COMPUTER_USE);
        manifest["needs_computer_use"] = json!(G::NEEDS_COMPUTER_USE);
        manifest["asks_model"] = json!(G::ASKS_MODEL);
        manifest["uploads"] = json!(G::UPLOADS);
        manifest["downloads"] = json!(G::DOWNLOADS);
        manifest["origins"] = json!(G::ORIGINS);
        manifest["delegates"] = json!(G::DELEGATES);
        manifest["secrets"] = json!(G::SECRETS);
        manifest["output"] = json!(G::output_schema());
        manifest.to_string()
    }

    fn configure(settings: String) -> Result<(), String> {
        configure(&settings, G::configure)
    }
}

impl<G: Goal> goal::Guest for GoalExport<G> {
    fn step(page: &browser::Page) -> Result<browser::Action, String> {
        with_configured(|goal: &mut G| match goal.step(Page::borrowed(page)) {
            Err(error) if error.is_unusable_replies() => Ok(Action::give_up(error).0),
            proposal => Ok(proposal?.0),
        })
    }
}

impl<G: Goal> recipe_reader::Guest for GoalExport<G> {
    fn explain(recipe: String) -> Result<recipe_reader::Explanation, String> {
        let crate::Explanation { text, needs_model } = G::explain(&recipe).map_err(|error| error.to_string())?;
        Ok(recipe_reader::Explanation { text, needs_model })
    }
}

impl<P: Policy + Package> lifecycle::Guest for PolicyExport<P> {
    fn describe() -> String {
        let mut manifest = describe::<P, P::Settings>();
        manifest["actions"] = json!(P::ACTIONS);
        manifest["ignores_other_actions"] = json!(P::IGNORES_OTHER_ACTIONS);
        manifest["outflows"] = json!(P::OUTFLOWS);
        manifest["observes"] = json!(P::OBSERVES);
        manifest["needs_model"] = json!(P::NEEDS_MODEL);
        manifest["asks_model"] = json!(P::ASKS_MODEL);
        manifest["job_memory"] = json!(P::JOB_MEMORY);
        manifest.to_string()
    }

    fn configure(settings: String) -> Result<(), String> {
        configure(&settings, P::configure)
    }
}

impl<P: Policy> policy::Guest for PolicyExport<P> {
    fn check(page: &browser::Page, action: &browser::Action) -> Result<verdicts::Verdict, String> {
        with_configured(|policy: &mut P| Ok(policy.check(Page::borrowed(page), Action::borrowed(action))?.0))
    }
}

impl<P: Policy> outflow_policy::Guest for PolicyExport<P> {
    fn check_outflow(outflow: &outflows::Outflow) -> Result<verdicts::Verdict, String> {
        with_configured(|policy: &mut P| Ok(policy.check_outflow(Outflow::borrowed(outflow))?.0))
    }
}

impl<P: Policy> outflow_observer::Guest for PolicyExport<P> {
    fn observe(outflow: &outflows::Outflow, fate: &outflows::Fate) -> Result<(), String> {
        with_configured(|policy: &mut P| policy.observe(Outflow::borrowed(outflow), Fate::read(fate)))
    }
}
