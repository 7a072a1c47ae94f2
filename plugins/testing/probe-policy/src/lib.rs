//! A policy that gives any verdict on clicks, or breaks down.

use bucle_sdk::prelude::*;
use std::sync::atomic::{AtomicBool, Ordering};

static HAS_CHECKED: AtomicBool = AtomicBool::new(false);

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
struct Probe {
    on_click: String,
}

impl Policy for Probe {
    type Settings = Self;
    const ACTIONS: &[&str] = &["click", "type", "wait", "done"];

    fn configure(&mut self, settings: Self) -> Result<()> {
        *self = settings;
        Ok(())
    }

    fn check(&self, page: &Page, action: &Action) -> Result<Verdict> {
        assert!(!HAS_CHECKED.swap(true, Ordering::Relaxed), "the instance was reused");
        Ok(match self.on_click.as_str() {
            _ if action.kind() != "click" => Verdict::allow(),
            "deny" => Verdict::deny("probe denies"),
            "escalate" => Verdict::escalate("probe asks"),
            "finish" => Verdict::finish("probe finished"),
            "halt" => Verdict::halt("probe halts"),
            "panic" => panic!("probe broke"),
            "spin" => loop {
                std::hint::black_box(0);
            },
            // Backwards, so that no masking of the verdict hides what it has seen.
            "quote" => {
                run::log("the probe's log");
                let values: Vec<_> = page.query("input")?.iter().filter_map(Element::value).collect();
                Verdict::deny(String::from_iter(format!("{} {values:?}", page.text()).chars().rev()))
            }
            "job-memory" => Verdict::deny(job_memory::read::<u32>()?.unwrap_or(0)),
            "query" => Verdict::deny(page.query("#unusual")?.len()),
            _ => Verdict::allow(),
        })
    }
}

export_policy!(Probe);
