//! The host's own checks on an action, after the policies and before the browser.

use super::{Chord, Grants, Secrets};
use crate::domain::{Action, Deed, Element, Failure, HIDDEN};
use url::Url;

pub fn admit(action: &Action, grants: &Grants, secrets: &Secrets) -> Result<(), Failure> {
    let subject = action.subject().map(|subject| &**subject);
    let may_enter = |field: Option<&Element>| field.map_or(Ok(()), |field| check_frame(field, grants));
    match &action.deed {
        Deed::Navigate { url } => {
            let url = Url::parse(url).map_err(|error| Failure::new("invalid", format!("that is no URL: {error}")))?;
            grants.check_navigation(&url).map_err(|why| Failure::new("not-granted", why))
        }
        Deed::Type { secret: Some(name), .. } => {
            may_enter(subject)?;
            subject.map_or(Ok(()), |field| secrets.for_field(name, field).map(drop))
        }
        Deed::Type { .. } | Deed::Select { .. } | Deed::Upload { .. } => may_enter(subject),
        Deed::Drag { .. } => may_enter(action.destination.as_deref()),
        Deed::Press { key } => {
            let chord: Chord = key.parse().map_err(|why| Failure::new("invalid", why))?;
            // The clipboard is shared by all of a browser's contexts, and could carry a secret out of its field.
            if chord.uses_clipboard() {
                return Err(Failure::new("refused", "clipboard keys are never allowed; type the text instead"));
            }
            if chord.leaves_field() {
                return Ok(());
            }
            // An edited secret would no longer be recognised when the page shows it.
            let holds_secret = subject.is_some_and(|field| field.value.as_deref() == Some(HIDDEN));
            if holds_secret && !secrets.masker.is_empty() && chord.key != "Enter" {
                return Err(Failure::new("refused", "a hidden value cannot be edited by key; type to replace it"));
            }
            may_enter(subject)
        }
        _ => Ok(()),
    }
}

fn check_frame(field: &Element, grants: &Grants) -> Result<(), Failure> {
    let origin = &field.origin;
    let fix = match Url::parse(origin) {
        Ok(url) if grants.covers(&url) => return Ok(()),
        Ok(_) => format!("--allow {origin} would allow it"),
        Err(_) => "a frame without an origin cannot be granted".into(),
    };
    Err(Failure::new("not-granted", format!("nothing may be entered in a frame of {origin}; {fix}")))
}
