//! Presses a key where the policies were told that it would go.

use super::aim::usable;
use super::keyboard;
use super::target::{Target, page_changed};
use crate::error::{BrowserError, Result, delivered};
use crate::observe::script::focused;
use bucle_core::FailureCode;
use bucle_guard::Chord;
use serde_json::json;
use std::time::Duration;

pub async fn press(target: &Target<'_>, key: &str, held_for: Option<Duration>) -> Result<()> {
    let chord: Chord = key.parse().map_err(|why: String| BrowserError::failed(FailureCode::Invalid, why))?;
    if target.action.target.is_some() {
        let (view, node) = usable(target).await?;
        if !target.handle(&view, node).await?.run::<bool>("takeFocus", json!([])).await? {
            return Err(BrowserError::failed(
                FailureCode::WrongKind,
                format!("{} cannot take the focus", view.describe(node)),
            ));
        }
    } else {
        let view = target.reader.snapshot().await?;
        let seen = target.action.receiver.as_deref().map(|seen| target.find_again(&view, seen)).transpose()?;
        if focused(target.tabs, &view).await? != seen || seen.is_none() && !chord.leaves_field() {
            return Err(page_changed("the focus is not where it was, or cannot be told; name a target".into()));
        }
    }
    match held_for {
        Some(time) => keyboard::hold(target.tabs, &chord, time).await,
        None => keyboard::press(target.tabs, &chord).await,
    }
}

/// Unlike Tab, it opens no picker of the next field, and types nothing into an editor.
pub async fn leave_field(target: &Target<'_>) -> Result<()> {
    let Some(node) = target.action.subject().and_then(|field| target.seen.by_id(field.id)) else { return Ok(()) };
    match target.handle(&target.seen, node).await {
        Ok(field) => delivered(field.run::<()>("dropFocus", json!([])).await),
        // It has been redrawn, and has lost the focus with that.
        Err(BrowserError::Refused(_)) => Ok(()),
        Err(error) => Err(error),
    }
}
