//! Every limit, declared once for flags, run files, the API and traces.

use super::units::Quantity;
use super::{Allowance, Count, Dollars, Size, Span};
use crate::text::{clip, suggest};
use anyhow::{anyhow, bail, ensure};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// What a front end needs in order to offer a limit.
pub struct LimitInfo {
    /// As run files and the API spell it.
    pub name: &'static str,
    /// Stands for a value, as in `SIZE`.
    pub placeholder: &'static str,
    pub default: Option<&'static str>,
    pub help: &'static str,
}

macro_rules! limits {
    (
        always { $($limit:ident, $name:ident: $unit:ident = $default:literal, $help:literal;)* }
        optional { $($cap_limit:ident, $cap:ident: $cap_unit:ident, $cap_help:literal;)* }
    ) => {
        /// Names one limit.
        #[derive(Debug, Clone, Copy, PartialEq)]
        pub enum Limit {
            $($limit,)*
            $($cap_limit,)*
        }

        impl Limit {
            pub const ALL: &[Self] = &[$(Self::$limit,)* $(Self::$cap_limit,)*];

            pub fn info(self) -> LimitInfo {
                match self {
                    $(Self::$limit => LimitInfo {
                        name: stringify!($name),
                        placeholder: $unit::PLACEHOLDER,
                        default: Some($default),
                        help: $help,
                    },)*
                    $(Self::$cap_limit => LimitInfo {
                        name: stringify!($cap),
                        placeholder: $cap_unit::PLACEHOLDER,
                        default: None,
                        help: $cap_help,
                    },)*
                }
            }
        }

        /// The limits in force for a run. A later release never lowers a default, nor raises one that costs money.
        #[derive(Debug, Clone, Serialize, Deserialize)]
        #[serde(default)]
        pub struct Limits {
            $(pub $name: $unit,)*
            $(pub $cap: Option<$cap_unit>,)*
        }

        impl Default for Limits {
            fn default() -> Self {
                Self { $($name: $default.parse().expect("a default is well formed"),)* $($cap: None,)* }
            }
        }

        impl Limits {
            /// Those above their default, with their value.
            pub fn raised(&self) -> Vec<(Limit, String)> {
                let defaults = Self::default();
                let mut raised = Vec::new();
                $(if self.$name > defaults.$name {
                    raised.push((Limit::$limit, self.$name.to_string()));
                })*
                raised
            }

            pub fn text_of(&self, limit: Limit) -> Option<String> {
                match limit {
                    $(Limit::$limit => Some(self.$name.to_string()),)*
                    $(Limit::$cap_limit => self.$cap.map(|most| most.to_string()),)*
                }
            }

            /// Those that have no default, and are set.
            pub fn budgets(&self) -> Vec<(Limit, String)> {
                [$(self.$cap.map(|most| (Limit::$cap_limit, most.to_string())),)*].into_iter().flatten().collect()
            }

            /// Each of these, or the ceiling's where that is lower.
            pub fn within(self, ceiling: &Self) -> Self {
                Self {
                    $($name: if ceiling.$name < self.$name { ceiling.$name } else { self.$name },)*
                    $($cap: self.$cap.filter(|own| ceiling.$cap.is_none_or(|most| *own < most)).or(ceiling.$cap),)*
                }
            }
        }

        /// The limits that someone chose to set. Each method sets one.
        #[derive(Debug, Clone, Default, Serialize, Deserialize)]
        #[serde(deny_unknown_fields)]
        pub struct LimitOverrides {
            $(#[doc(hidden)] #[serde(skip_serializing_if = "Option::is_none")] pub $name: Option<$unit>,)*
            $(#[doc(hidden)] #[serde(skip_serializing_if = "Option::is_none")] pub $cap: Option<$cap_unit>,)*
        }

        impl From<&Limits> for LimitOverrides {
            fn from(limits: &Limits) -> Self {
                Self { $($name: Some(limits.$name),)* $($cap: limits.$cap,)* }
            }
        }

        impl LimitOverrides {
            $(
                #[doc = concat!($help, ". The default is ", $default, ".")]
                pub fn $name(self, most: <$unit as Quantity>::Plain) -> Self {
                    Self { $name: Some($unit(most)), ..self }
                }
            )*
            $(
                #[doc = concat!($cap_help, ".")]
                pub fn $cap(self, most: <$cap_unit as Quantity>::Plain) -> Self {
                    Self { $cap: Some($cap_unit(most)), ..self }
                }
            )*
        }

        #[doc(hidden)]
        impl LimitOverrides {
            /// Refuses what a flag could not be set to, such as a count of zero.
            pub fn check(&self) -> Result<(), String> {
                let texts = [
                    $((Limit::$limit, self.$name.map(|most| most.to_string())),)*
                    $((Limit::$cap_limit, self.$cap.map(|most| most.to_string())),)*
                ];
                let mut given = texts.into_iter().filter_map(|(limit, text)| Some((limit, text?)));
                given.try_for_each(|(limit, text)| {
                    Self::default().set(limit, &text).map_err(|why| format!("the limit `{}`: {why}", limit.name()))
                })
            }

            /// Sets a limit to a value as a person types it.
            pub fn set(&mut self, limit: Limit, text: &str) -> Result<(), String> {
                match limit {
                    $(Limit::$limit => self.$name = Some(text.parse()?),)*
                    $(Limit::$cap_limit => self.$cap = Some(text.parse()?),)*
                }
                Ok(())
            }

            /// These, and `fallback` where they are silent.
            pub fn or(&self, fallback: &Self) -> Self {
                Self { $($name: self.$name.or(fallback.$name),)* $($cap: self.$cap.or(fallback.$cap),)* }
            }

            pub fn applied_to(&self, base: &Limits) -> Limits {
                Limits { $($name: self.$name.unwrap_or(base.$name),)* $($cap: self.$cap.or(base.$cap),)* }
            }

            /// The first limit that is set higher than in `ceiling`, and its value there.
            pub fn first_above(&self, ceiling: &Limits) -> Option<(Limit, String)> {
                $(if self.$name > Some(ceiling.$name) {
                    return Some((Limit::$limit, ceiling.$name.to_string()));
                })*
                $(if let Some(most) = ceiling.$cap.filter(|most| self.$cap > Some(*most)) {
                    return Some((Limit::$cap_limit, most.to_string()));
                })*
                None
            }
        }
    };
}

limits! {
    always {
        MaxSteps, max_steps: Count = "25", "Steps per run; a goal may suggest fewer";
        Timeout, timeout: Span = "10m", "Time per run";
        MaxStalls, max_stalls: Count = "5", "Failures in a row, or repeats of one action on one page, that count as stuck";
        MaxAsks, max_asks: Count = "3", "Questions to the model per step";
        ModelTimeout, model_timeout: Span = "120s", "Time per model request";
        MaxReplySize, max_reply_size: Size = "4MiB", "Size of a model's reply";
        MaxPromptSize, max_prompt_size: Size = "1MiB", "Prompt text per step";
        MaxImages, max_images: Count = "8", "Screenshots in prompts per step";
        MaxScreenshotHeight, max_screenshot_height: Count = "4000", "Height of a screenshot, in pixels";
        MaxPluginSize, max_plugin_size: Size = "64MiB", "Size of a plugin file";
        MaxMemory, max_memory: Size = "128MiB", "Memory per plugin instance, over all its memories and tables";
        MaxFuel, max_fuel: Count = "5e9", "Fuel, roughly instructions, per call of a plugin";
        CallTimeout, call_timeout: Span = "10s", "Time per call of a plugin, without its waits for browser and model";
        MaxCallSize, max_call_size: Size = "4MiB", "Bytes in one call between plugin and host";
        MaxStepSize, max_step_size: Size = "64MiB", "Bytes that the host holds for a plugin within one call";
        MaxHandles, max_handles: Count = "100000", "Live handles per step";
        MaxLogSize, max_log_size: Size = "64KiB", "A plugin's log per step";
        MaxRecordsSize, max_records_size: Size = "1GiB", "Records per run";
        MaxRecipeSize, max_recipe_size: Size = "1MiB", "Size of a recipe";
        MaxDownloadSize, max_download_size: Size = "256MiB", "Downloads per run";
        MaxReadSize, max_read_size: Size = "32MiB", "Size of a download whose text a goal reads";
        ReadTimeout, read_timeout: Span = "30s", "Time to get the text out of a download";
        SettleQuiet, settle_quiet: Span = "50ms", "Quiet after which a page counts as settled";
        SettleTimeout, settle_timeout: Span = "3s", "Longest wait for a page to settle";
        TargetTimeout, target_timeout: Span = "2s", "Wait for a target to become usable";
        LoadTimeout, load_timeout: Span = "30s", "Wait for a site's first answer, a download's next bytes or a browser to start";
        BrowserTimeout, browser_timeout: Span = "15s", "Time per call to the browser";
        ApprovalTimeout, approval_timeout: Span = "2m", "Wait for a person's answer to an escalation";
    }
    optional {
        MaxCost, max_cost: Dollars, "Spending on the model per run";
        MaxTotalTokens, max_total_tokens: Count, "Input and output tokens per run";
        MaxModelCalls, max_model_calls: Allowance, "Model calls per run, or 0 for no model; the default step limit becomes ten times this";
    }
}

impl Limits {
    pub fn rules_out_model(&self) -> bool {
        self.max_model_calls == Some(Allowance(0))
    }
}

impl Limit {
    pub fn name(self) -> &'static str {
        self.info().name
    }

    pub fn named(name: &str) -> Option<Self> {
        let name = name.replace('-', "_");
        Self::ALL.iter().copied().find(|limit| limit.name() == name)
    }
}

impl LimitOverrides {
    /// From a table of names and values, with errors that name the limit.
    pub fn from_map(table: Map<String, Value>) -> anyhow::Result<Self> {
        let mut overrides = Self::default();
        let mut given = Vec::new();
        for (name, value) in table {
            let Some(limit) = Limit::named(&name) else {
                let hint = suggest(&name, Limit::ALL.iter().map(|limit| limit.name()));
                bail!("unknown limit `{}`; {hint}", clip(&name, 100));
            };
            ensure!(!given.contains(&limit), "the limit `{}` is given twice; keep one", limit.name());
            given.push(limit);
            let text = match value {
                Value::Null => continue,
                Value::String(text) => text,
                other => other.to_string(),
            };
            overrides
                .set(limit, &text)
                .map_err(|why| anyhow!("the limit `{}`: {why}", limit.name()))?;
        }
        Ok(overrides)
    }
}
