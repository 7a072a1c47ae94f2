//! The host's own checks on an action, after the policies and before the browser.

use super::{Chord, Grants, Secrets};
use bucle_core::{Action, Element, Failure, FailureCode, HIDDEN, Verb};
use url::Url;

pub fn admit(action: &Action, grants: &Grants, secrets: &Secrets) -> Result<(), Failure> {
    let subject = action.subject().map(|subject| &**subject);
    let may_enter = |field: Option<&Element>| field.map_or(Ok(()), |field| check_frame(field, grants));
    match &action.verb {
        Verb::Navigate { url, .. } => {
            let url = Url::parse(url)
                .map_err(|error| Failure::new(FailureCode::Invalid, format!("that is no URL: {error}")))?;
            grants.check_navigation(&url).map_err(|why| Failure::new(FailureCode::NotGranted, why))
        }
        Verb::Type { secret: Some(name), .. } => {
            may_enter(subject)?;
            subject.map_or(Ok(()), |field| secrets.for_field(name, field).map(drop))
        }
        Verb::Type { .. } | Verb::Select { .. } | Verb::Upload { .. } => may_enter(subject),
        Verb::Drag { .. } => may_enter(action.destination.as_deref()),
        Verb::Press { key, .. } => {
            let chord: Chord = key.parse().map_err(|why| Failure::new(FailureCode::Invalid, why))?;
            // The clipboard is shared by all of a browser's contexts, and could carry a secret out of its field.
            if chord.uses_clipboard() {
                return Err(Failure::new(
                    FailureCode::Refused,
                    "clipboard keys are never allowed; type the text instead",
                ));
            }
            if chord.leaves_field() {
                return Ok(());
            }
            // An edited secret would no longer be recognised when the page shows it.
            let holds_secret = subject.is_some_and(|field| field.value.as_deref() == Some(HIDDEN));
            if holds_secret && !secrets.masker.is_empty() && chord.key != "Enter" {
                return Err(Failure::new(
                    FailureCode::Refused,
                    "a hidden value cannot be edited by key; type to replace it",
                ));
            }
            may_enter(subject)
        }
        _ => Ok(()),
    }
}

fn check_frame(field: &Element, grants: &Grants) -> Result<(), Failure> {
    let origin = &field.origin;
    let refusal = format!("nothing may be entered in a frame of {origin}");
    let message = match Url::parse(origin) {
        Ok(url) if grants.covers(&url) => return Ok(()),
        Ok(url) => grants.refusal(refusal, &url),
        Err(_) => format!("{refusal}; a frame without an origin cannot be granted").into(),
    };
    Err(Failure::new(FailureCode::NotGranted, message))
}
