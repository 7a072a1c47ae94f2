use crate::{Action, Error, Fate, Outflow, Page, Result, Verdict};
use schemars::{JsonSchema, generate::SchemaSettings};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;

/// Pursues something, one action at a time. One value lives for the whole run, so it can keep state.
pub trait Goal: Default + 'static {
    /// What `--set` and run files can set. Doc comments on its fields become the help text.
    type Settings: DeserializeOwned + JsonSchema;

    /// Lowers the default step limit. Only the operator can raise it.
    const MAX_STEPS: Option<u32> = None;

    /// Makes a run without a model fail before any page opens.
    const NEEDS_MODEL: bool = false;

    /// The same, for a run whose model has no [`computer`](crate::computer) tool.
    const NEEDS_COMPUTER_USE: bool = false;

    /// Lets it ask the model. A goal that needs one may do so anyway.
    const ASKS_MODEL: bool = false;

    /// Lets it upload the files that a run is given.
    const UPLOADS: bool = false;

    /// Has its downloads kept.
    const DOWNLOADS: bool = false;

    /// The origins that it needs besides the start page's, or `"*"` for all that a run is granted.
    const ORIGINS: &'static [&'static str] = &[];

    /// The goals that it may [hand steps to](crate::delegate): bundled names, or `oci://` references with a digest.
    const DELEGATES: &'static [&'static str] = &[];

    /// The names of the secrets that it cannot do without. A run that lacks one fails before any page opens.
    const SECRETS: &'static [&'static str] = &[];

    /// A JSON Schema for its result, which `bucle plugin inspect` shows. See [`schema_of`](crate::schema_of).
    fn output_schema() -> Option<Value> {
        None
    }

    /// Receives the settings, before the first step. An error refuses them.
    fn configure(&mut self, _settings: Self::Settings) -> Result<()> {
        Ok(())
    }

    /// Looks at the page and proposes an action.
    fn step(&mut self, page: &Page) -> Result<Action>;

    /// Tells one of its recipes in words, for `bucle recipe show` and for a batch. It can use nothing of a run.
    fn explain(_recipe: &str) -> Result<Explanation> {
        Err(Error::new("it cannot tell its recipes in words"))
    }
}

/// A recipe, for the person who uses it.
#[derive(Debug, Default)]
pub struct Explanation {
    /// All of it, in plain words.
    pub text: String,
    /// A sentence for each case in which it takes a model.
    pub needs_model: Vec<String>,
}

/// Judges a goal's actions, and what leaves a run. Each check gets a fresh value; [`memory`](crate::memory) lasts.
pub trait Policy: Default + 'static {
    /// What `--policy-set` and run files can set.
    type Settings: DeserializeOwned + JsonSchema;

    /// The kinds of action that it understands. The host denies all others, unless this holds `"*"`.
    const ACTIONS: &'static [&'static str];

    /// Lets other kinds of action pass unasked, instead of having them denied.
    const IGNORES_OTHER_ACTIONS: bool = false;

    /// The kinds of outflow that it judges: `request`, `download`, `record`, `prompt`, `log`, `memory`.
    const OUTFLOWS: &'static [&'static str] = &[];

    /// Has [`observe`](Self::observe) called.
    const OBSERVES: bool = false;

    /// Makes a run fail before any page opens, unless it has a model and the operator lets the policy ask it.
    const NEEDS_MODEL: bool = false;

    /// Lets it ask the model where the operator allows that. A policy that needs one may do so anyway.
    const ASKS_MODEL: bool = false;

    /// Gives it a [`job_memory`](crate::job_memory).
    const JOB_MEMORY: bool = false;

    /// Receives the settings, before the check. An error refuses them.
    fn configure(&mut self, _settings: Self::Settings) -> Result<()> {
        Ok(())
    }

    /// Judges one proposal. An error denies it.
    fn check(&self, _page: &Page, _action: &Action) -> Result<Verdict> {
        Err(Error::new("it lists ACTIONS, and has no `check`"))
    }

    /// Judges one outflow of a kind in [`OUTFLOWS`](Self::OUTFLOWS). An error denies it.
    fn check_outflow(&self, _outflow: &Outflow) -> Result<Verdict> {
        Err(Error::new("it lists OUTFLOWS, and has no `check_outflow`"))
    }

    /// Is told what came of an outflow, before the next is judged. A request that only reads is left out, unless it was
    /// refused or approved. After an error, the policy denies everything.
    fn observe(&self, _outflow: &Outflow, _fate: Fate) -> Result<()> {
        Err(Error::new("it sets OBSERVES, and has no `observe`"))
    }
}

/// The JSON Schema of a type, as a manifest holds it.
pub fn schema_of<T: JsonSchema>() -> Value {
    let settings = SchemaSettings::draft2020_12().with(|settings| settings.inline_subschemas = true);
    settings.into_generator().into_root_schema_for::<T>().to_value()
}

/// For a plugin that takes no settings.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NoSettings {}

/// Exports a [`Goal`]. Its name, version and description are those of the crate.
#[macro_export]
macro_rules! export_goal {
    ($goal:ty) => {
        $crate::__export!(goal, export_goal_bindings, $crate::glue::GoalExport<$goal>, $goal);
    };
}

/// Exports a [`Policy`]. Its name, version and description are those of the crate.
#[macro_export]
macro_rules! export_policy {
    ($policy:ty) => {
        $crate::__export!(policy, export_policy_bindings, $crate::glue::PolicyExport<$policy>, $policy);
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __export {
    ($world:ident, $bindings:ident, $export:ty, $plugin:ty) => {
        const _: () = {
            impl $crate::glue::Package for $plugin {
                const NAME: &'static str = env!("CARGO_PKG_NAME");
                const VERSION: &'static str = env!("CARGO_PKG_VERSION");
                const DESCRIPTION: &'static str = env!("CARGO_PKG_DESCRIPTION");
            }
            type Export = $export;
            // Native linkers refuse the exported names, and native builds serve only tests.
            #[cfg(target_family = "wasm")]
    $crate::bindings::$world::$bindings!(Export with_types_in $crate::bindings::$world);
            #[cfg(target_family = "wasm")]
    $crate::bindings::lifecycle::export_lifecycle_bindings!(Export with_types_in $crate::bindings::lifecycle);
            // Keeps the plugin's code from counting as dead there.
            #[cfg(not(target_family = "wasm"))]
            let _ = Export::default;
        };
    };
}
