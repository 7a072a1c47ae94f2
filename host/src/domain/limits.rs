//! Every limit, declared once for flags, run files, the API and traces.

use super::{Count, Dollars, Size, Span};
use serde::{Deserialize, Serialize};

macro_rules! limits {
    (
        always { $($name:ident: $unit:ident = $default:literal, $help:literal;)* }
        optional { $($(#[$extra:meta])* $cap:ident: $cap_unit:ident, $cap_help:literal;)* }
    ) => {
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
            /// Each of these, or the ceiling's where that is lower.
            pub fn within(self, ceiling: &Self) -> Self {
                Self {
                    $($name: if ceiling.$name < self.$name { ceiling.$name } else { self.$name },)*
                    $($cap: self.$cap.filter(|own| ceiling.$cap.is_none_or(|most| *own < most)).or(ceiling.$cap),)*
                }
            }
        }

        /// The limits that someone chose to set.
        #[derive(Debug, Clone, Default, Serialize, Deserialize, clap::Args)]
        #[serde(deny_unknown_fields)]
        pub struct LimitOverrides {
            $(
                #[arg(long, value_name = value_name!($unit), help_heading = "Limits")]
                #[arg(help = concat!($help, " [default: ", $default, "]"))]
                #[serde(skip_serializing_if = "Option::is_none")]
                pub $name: Option<$unit>,
            )*
            $(
                $(#[$extra])*
                #[arg(long, value_name = value_name!($cap_unit), help_heading = "Limits", help = $cap_help)]
                #[serde(skip_serializing_if = "Option::is_none")]
                pub $cap: Option<$cap_unit>,
            )*
        }

        impl LimitOverrides {
            pub const NAMES: &[&str] = &[$(stringify!($name),)* $(stringify!($cap),)*];

            /// These, and `fallback` where they are silent.
            pub fn or(&self, fallback: &Self) -> Self {
                Self { $($name: self.$name.or(fallback.$name),)* $($cap: self.$cap.or(fallback.$cap),)* }
            }

            pub fn applied_to(&self, base: &Limits) -> Limits {
                Limits { $($name: self.$name.unwrap_or(base.$name),)* $($cap: self.$cap.or(base.$cap),)* }
            }

            /// The first limit that is set higher than in `ceiling`, and its value there.
            pub fn first_above(&self, ceiling: &Limits) -> Option<(&'static str, String)> {
                $(if self.$name > Some(ceiling.$name) {
                    return Some((stringify!($name), ceiling.$name.to_string()));
                })*
                $(if let Some(most) = ceiling.$cap.filter(|most| self.$cap > Some(*most)) {
                    return Some((stringify!($cap), most.to_string()));
                })*
                None
            }
        }
    };
}

macro_rules! value_name {
    (Count) => {
        "N"
    };
    (Size) => {
        "SIZE"
    };
    (Span) => {
        "TIME"
    };
    (Dollars) => {
        "USD"
    };
}

limits! {
    always {
        max_steps: Count = "25", "Steps per run; a goal may suggest fewer";
        timeout: Span = "10m", "Time per run";
        max_stalls: Count = "5", "Failures in a row, or repeats of one action on one page, that count as stuck";
        max_asks: Count = "3", "Questions to the model per step";
        model_timeout: Span = "120s", "Time per model request";
        max_reply_size: Size = "4MiB", "Size of a model's reply";
        max_prompt_size: Size = "1MiB", "Prompt text per step";
        max_images: Count = "8", "Screenshots in prompts per step";
        max_screenshot_height: Count = "4000", "Height of a screenshot, in pixels";
        max_plugin_size: Size = "64MiB", "Size of a plugin file";
        max_memory: Size = "128MiB", "Memory per plugin instance, over all its memories and tables";
        max_fuel: Count = "5e9", "Fuel, roughly instructions, per call of a plugin";
        call_timeout: Span = "10s", "Time per call of a plugin, without its waits for browser and model";
        max_call_size: Size = "4MiB", "Bytes in one call between plugin and host";
        max_step_size: Size = "64MiB", "Bytes that the host holds for a plugin within one call";
        max_handles: Count = "100000", "Live handles per step";
        max_log_size: Size = "64KiB", "A plugin's log per step";
        max_records_size: Size = "1GiB", "Records per run";
        max_download_size: Size = "256MiB", "Downloads per run";
        settle_quiet: Span = "50ms", "Quiet after which a page counts as settled";
        settle_timeout: Span = "3s", "Longest wait for a page to settle";
        target_timeout: Span = "2s", "Wait for a target to become usable";
        load_timeout: Span = "30s", "Wait for a site's first answer, a download or a browser to start";
        browser_timeout: Span = "15s", "Time per call to the browser";
        approval_timeout: Span = "2m", "Wait for a person's answer to an escalation";
    }
    optional {
        max_cost: Dollars, "Spending on the model per run";
        #[arg(visible_alias = "max-tokens")]
        max_total_tokens: Count, "Input and output tokens per run";
    }
}

impl LimitOverrides {
    /// From a table of names and values, with errors that name the limit.
    pub fn from_map(table: serde_json::Map<String, serde_json::Value>) -> anyhow::Result<Self> {
        table.into_iter().try_fold(Self::default(), |all, (name, value)| {
            let name = name.replace('-', "_");
            let hint = || crate::text::suggest(&name, Self::NAMES.iter().copied());
            anyhow::ensure!(
                Self::NAMES.contains(&name.as_str()),
                "unknown limit `{}`; {}",
                crate::text::clip(&name, 100),
                hint()
            );
            let one = serde_json::from_value::<Self>(serde_json::json!({&name: value}));
            Ok(one.map_err(|error| anyhow::anyhow!("the limit `{name}`: {error}"))?.or(&all))
        })
    }
}
