//! Boxes and switches that are to end up in a given state.

use super::target::{RetryDelay, Target};
use crate::error::{BrowserError, Result};
use bucle_core::{Element, FailureCode};

fn is_in_state(element: &Element, wanted: bool) -> bool {
    element.is("checked") == wanted && !element.is("mixed")
}

pub async fn needs_click(target: &Target<'_>, wanted: bool) -> Result<bool> {
    let view = target.reader.snapshot().await?;
    let node = view.receiver(target.confirm(&view)?);
    let element = view.describe(node);
    if !view.is_checkable(node) {
        return Err(BrowserError::failed(
            FailureCode::WrongKind,
            format!("{element} is no box or switch; click it instead"),
        ));
    }
    if element.role.ends_with("radio") && element.is("checked") && !wanted {
        return Err(BrowserError::failed(FailureCode::Invalid, format!("{element} is unchecked by checking another")));
    }
    Ok(!is_in_state(&element, wanted))
}

/// A page may refuse the change, or take it back once its server has.
pub async fn check_state(target: &Target<'_>, wanted: bool) -> Result<()> {
    let subject = target.subject()?;
    let mut patience = RetryDelay::new(target.tabs.limits().target_timeout.0);
    loop {
        let view = match target.reader.snapshot().await {
            Err(BrowserError::Dialog | BrowserError::Refused(_)) => Default::default(),
            view => view?,
        };
        let Some(node) = view.by_id(subject.id).or_else(|| view.redrawn(&target.seen, subject.id)) else {
            target
                .tabs
                .state()
                .note(format!("{subject} was clicked, and its state could not be read afterwards"));
            return Ok(());
        };
        if is_in_state(&view.describe(node), wanted) {
            return Ok(());
        }
        let state = if wanted { "checked" } else { "unchecked" };
        patience
            .retry(BrowserError::failed(
                FailureCode::ValueMismatch,
                format!("{subject} was clicked, and is not {state}"),
            ))
            .await?;
    }
}
