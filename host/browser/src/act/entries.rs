//! Tells the ledger what an action is about to enter, so that it can be found in the page's requests.

use super::target::Target;
use bucle_core::{Element, HIDDEN, InputKind, Verb};
use bucle_guard::Entered;
use std::collections::HashSet;

const OPTION_ROLES: &[&str] = &["option", "menuitemradio", "menuitemcheckbox"];
/// These move on, and leave a field's value as it is.
const PASSING_KEYS: &[&str] = &["Tab", "Shift+Tab", "Enter", "Escape"];

/// A password that is being set comes with a second field, or is marked as new.
fn is_for_signing_in(target: &Target, field: &Element) -> bool {
    let is_new = field
        .attributes
        .get("autocomplete")
        .is_some_and(|purpose| purpose.contains("new-password"));
    let passwords = target.seen.query("input[type=password]", None).unwrap_or_default();
    let shown = passwords.into_iter().filter(|node| !target.seen.describe(*node).is("hidden"));
    !is_new && shown.count() <= 1
}

/// Tells the ledger of an action that is about to be performed.
pub fn note(target: &Target) {
    let entered = entered_by(target);
    let is_judged = target.tabs.options.gate.is_some() && target.action.verb.is_input();
    let buttons = is_judged.then(|| button_names(target));
    let mut ledger = target.tabs.ledger();
    entered.into_iter().for_each(|entered| ledger.enter(entered));
    if let Some(buttons) = buttons {
        ledger.buttons = buttons;
    }
}

fn button_names(target: &Target) -> HashSet<String> {
    const MAX_BUTTONS: usize = 200;
    let buttons = target.seen.query("button[name], input[type=submit][name]", None).unwrap_or_default();
    let name_of = |node| target.seen.describe(node).attributes.get("name").cloned();
    buttons.into_iter().take(MAX_BUTTONS).filter_map(name_of).collect()
}

fn click_on_box(control: &Element, wanted: Option<bool>) -> Option<Entered> {
    let is_ticked = control.is("checked");
    let mut entered = match (control.role.as_str(), control.tag == "input") {
        _ if wanted == Some(is_ticked) => return None,
        ("checkbox" | "radio", true) if !is_ticked => Entered::ticked(control),
        ("checkbox", true) => Entered::gesture(InputKind::Ticked, &control.name, control),
        ("radio", false) => Entered::chosen(&control.name, None),
        _ => return None,
    };
    entered.replaces = true;
    Some(entered)
}

/// A list's option is noted where it is chosen, since only there its value is known.
fn entered_by(target: &Target) -> Vec<Entered> {
    let control = target.action.subject().map(|subject| &**subject);
    let takes_keys = |field: &Element| field.value.is_some() || matches!(field.role.as_str(), "checkbox" | "radio");
    let mut entered = match (&target.action.verb, control) {
        (Verb::Type { secret: Some(_), .. }, _) => Entered::secret(control),
        (Verb::Type { text: Some(text), .. } | Verb::Dialog { text: Some(text), .. }, _) => {
            Entered::typed(text, control)
        }
        (Verb::Upload { file, .. }, _) => {
            let names = super::upload::names_in(file, target.tabs);
            return names
                .iter()
                .map(|name| Entered::chosen(name.rsplit('/').next().unwrap_or(name), control))
                .collect();
        }
        (Verb::Click { .. }, Some(option)) if OPTION_ROLES.contains(&option.role.as_str()) => {
            Entered::chosen(&option.name, None)
        }
        (Verb::Click { checked, .. }, Some(control)) => return Vec::from_iter(click_on_box(control, *checked)),
        (Verb::Press { key, leave: false, .. }, Some(field))
            if takes_keys(field) && !PASSING_KEYS.iter().any(|passing| key.eq_ignore_ascii_case(passing)) =>
        {
            let key = if field.is("password") { HIDDEN } else { key };
            return vec![Entered::gesture(InputKind::Key, key, field)];
        }
        _ => return Vec::new(),
    };
    entered.replaces = matches!(target.action.verb, Verb::Type { insert: false, .. });
    let is_code = |field: &Element| field.attributes.get("autocomplete").is_some_and(|it| it == "one-time-code");
    let is_totp = matches!(&target.action.verb, Verb::Type { secret: Some(name), .. }
        if control.is_some_and(|field| target.tabs.options.secrets.for_field(name, field).is_ok_and(|it| it.codes.is_some())));
    entered.is_credential = control
        .is_some_and(|field| (field.is("password") || is_code(field) || is_totp) && is_for_signing_in(target, field));
    entered.is_hidden |= entered.is_credential;
    vec![entered]
}
