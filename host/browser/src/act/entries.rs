//! Tells the ledger what an action is about to enter, so that it can be found in the page's requests.

use super::target::Target;
use bucle_core::{Element, Verb};
use bucle_guard::Entered;

const OPTION_ROLES: &[&str] = &["option", "menuitemradio", "menuitemcheckbox"];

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

/// A list's option is noted where it is chosen, since only there its value is known.
pub fn entered_by(target: &Target) -> Vec<Entered> {
    let control = target.action.subject().map(|subject| &**subject);
    let mut entered = match (&target.action.verb, control) {
        (Verb::Type { secret: Some(_), .. }, _) => Entered::secret(control),
        (Verb::Type { text: Some(text), .. } | Verb::Dialog { text: Some(text), .. }, _) => {
            Entered::typed(text, control)
        }
        (Verb::Upload { file }, _) => {
            let names = super::upload::names_in(file, target.tabs);
            return names
                .iter()
                .map(|name| Entered::chosen(name.rsplit('/').next().unwrap_or(name), control))
                .collect();
        }
        (Verb::Click { .. }, Some(option)) if OPTION_ROLES.contains(&option.role.as_str()) => {
            Entered::chosen(&option.name, None)
        }
        (Verb::Click { checked: None | Some(true), .. }, Some(choice))
            if choice.tag == "input"
                && matches!(choice.role.as_str(), "checkbox" | "radio")
                && !choice.is("checked") =>
        {
            Entered::ticked(choice)
        }
        _ => return Vec::new(),
    };
    let is_code = |field: &Element| field.attributes.get("autocomplete").is_some_and(|it| it == "one-time-code");
    let is_totp = matches!(&target.action.verb, Verb::Type { secret: Some(name), .. }
        if control.is_some_and(|field| target.tabs.options.secrets.for_field(name, field).is_ok_and(|it| it.codes.is_some())));
    entered.is_credential = control
        .is_some_and(|field| (field.is("password") || is_code(field) || is_totp) && is_for_signing_in(target, field));
    entered.is_hidden |= entered.is_credential;
    vec![entered]
}
