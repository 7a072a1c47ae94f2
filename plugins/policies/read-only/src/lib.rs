//! Lets a goal look around, and refuses whatever enters or sends data.

use bucle_sdk::prelude::*;
use bucle_traffic::{Sent, reads};

const MOVING_KEYS: &[&str] = &["Tab", "Shift+Tab", "Escape", "PageUp", "PageDown"];
/// These change a slider, a list or a group of radio buttons.
const ARROW_KEYS: &[&str] = &["ArrowUp", "ArrowDown", "ArrowLeft", "ArrowRight", "Home", "End"];
const VALUE_ROLES: &[&str] = &["checkbox", "radio", "switch", "slider", "spinbutton", "combobox", "listbox", "option"];

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct ReadOnly {
    /// Also refuses clicks on any control but a link, since a button's script can change things.
    links_only: bool,
    /// Further requests that only read, such as `POST /search`, `POST https://api.example.com/v1/*/query` or
    /// `WEBSOCKET wss://example.com`.
    reads: Vec<String>,
}

impl Policy for ReadOnly {
    type Settings = Self;
    const ACTIONS: &[&str] = &[
        "click",
        "double-click",
        "right-click",
        "hover",
        "drag",
        "type",
        "press",
        "select",
        "upload",
        "scroll",
        "navigate",
        "back",
        "wait",
        "dialog",
        "switch-tab",
        "close-tab",
        "hand-over",
        "skip",
        "done",
        "give-up",
    ];
    const OUTFLOWS: &[&str] = &["request"];

    fn configure(&mut self, settings: Self) -> Result<()> {
        reads::check(&settings.reads)?;
        *self = settings;
        Ok(())
    }

    fn check(&self, _: &Page, action: &Action) -> Result<Verdict> {
        let target = action.target();
        let arguments = action.arguments();
        let holds_value = target
            .as_ref()
            .is_some_and(|t| VALUE_ROLES.contains(&t.role().as_str()) || t.value().is_some());
        let refused = match action.kind().as_str() {
            "type" | "select" | "upload" | "drag" => Some("entering data"),
            "dialog" if arguments["accept"] == true => Some("confirming a dialog"),
            "press" => match arguments["key"].as_str().unwrap_or_default() {
                key if MOVING_KEYS.contains(&key) || (ARROW_KEYS.contains(&key) && !holds_value) => None,
                "Enter" if target.is_some_and(|target| target.link().is_some()) => None,
                _ => Some("this key"),
            },
            "click" | "double-click" => target.and_then(|target| self.objection_to_click(&target)),
            _ => None,
        };
        Ok(refused.map_or_else(Verdict::allow, rule_out))
    }

    fn check_outflow(&self, outflow: &Outflow) -> Result<Verdict> {
        let write = reads::possible_write(&self.reads, &Sent::of(outflow)?);
        Ok(write.as_deref().map_or_else(Verdict::allow, rule_out))
    }
}

fn rule_out(what: &str) -> Verdict {
    Verdict::deny(format!("this run is read-only, which rules out {what}"))
}

impl ReadOnly {
    fn objection_to_click(&self, target: &Element) -> Option<&'static str> {
        match target.role().as_str() {
            _ if target.is("submits") => Some("sending a form"),
            "checkbox" | "radio" | "switch" | "slider" | "option" => Some("changing a field"),
            _ if self.links_only && target.link().is_none() => Some("clicking anything but a link"),
            _ => None,
        }
    }
}

export_policy!(ReadOnly);
