//! Code editors. They indent typed text again and close its brackets, but take pasted text as it is. The events carry
//! the text themselves: the browser's clipboard is shared between contexts, and is never used.

use super::field::{Field, mismatch};
use super::keyboard;
use super::target::RetryDelay;
use crate::error::{BrowserError, Result};
use bucle_core::text::squeeze;
use bucle_core::{FailureCode, HIDDEN};
use serde_json::json;

/// How an editor's content compares with a text.
enum Reading {
    Same,
    Differs(String),
    Unreadable,
}

pub async fn replace(field: &Field<'_>, text: &str) -> Result<()> {
    if !field.handle.run::<bool>("takeFocus", json!([])).await? {
        return Err(BrowserError::failed(
            FailureCode::NotFocusable,
            format!("{} does not take the focus", field.element),
        ));
    }
    let earlier = select_and_copy(field).await?;
    paste(field, text).await?;
    let mut patience = RetryDelay::new(field.target.tabs.limits().target_timeout.0);
    loop {
        let held = match read(field, text, earlier.is_some()).await? {
            Reading::Same => return Ok(()),
            Reading::Differs(held) => held,
            Reading::Unreadable => {
                field
                    .target
                    .tabs
                    .state()
                    .note("this code editor cannot be read back; check what it shows");
                return Ok(());
            }
        };
        let content = field.describe_content(&held, "it held");
        let restored = if earlier.is_some() { ", and was given its old text again" } else { "" };
        // Some editors paste a moment later.
        let Err(error) = patience
            .retry(mismatch(format!("{} did not take the text; {content}{restored}", field.element)))
            .await
        else {
            continue;
        };
        if let Some(earlier) = earlier {
            select_and_copy(field).await?;
            paste(field, &earlier).await?;
        }
        return Err(error);
    }
}

pub async fn insert(field: &Field<'_>, text: &str) -> Result<()> {
    // Text that is put into the middle of a secret would keep it from being recognised.
    if drawn_text(field).await?.contains(HIDDEN) {
        return Err(BrowserError::failed(
            FailureCode::Refused,
            "nothing can be inserted into an editor that shows a secret",
        ));
    }
    paste(field, text).await?;
    // Copying would move the caret, so only what is drawn can tell.
    let drawn = drawn_text(field).await?;
    if !text.lines().last().is_none_or(|last| squeeze(&drawn).contains(&squeeze(last))) {
        field
            .target
            .tabs
            .state()
            .note("the code editor does not show the inserted text; check what it holds");
    }
    Ok(())
}

/// Masked, or comparing it with a text would test a guess at part of a secret.
async fn drawn_text(field: &Field<'_>) -> Result<String> {
    let drawn: String = field.handle.run("drawnText", json!([])).await?;
    Ok(field.target.tabs.options.secrets.masker.mask(&drawn).into())
}

/// None from an editor that gives nothing to a copy.
async fn select_and_copy(field: &Field<'_>) -> Result<Option<String>> {
    keyboard::press_named(field.target.tabs, "Control+a").await?;
    field.handle.run("copySelection", json!([])).await
}

async fn paste(field: &Field<'_>, text: &str) -> Result<()> {
    if text.is_empty() {
        return keyboard::press_named(field.target.tabs, "Delete").await;
    }
    if !field.handle.run::<bool>("pasteText", json!([text])).await? {
        keyboard::insert(field.target.tabs, text).await?;
    }
    Ok(())
}

/// An editor draws only the lines in sight, so a copy of everything is the surer reading.
async fn read(field: &Field<'_>, text: &str, answers_copy: bool) -> Result<Reading> {
    let drawn = drawn_text(field).await?;
    if !answers_copy && shows(&drawn, text) {
        return Ok(Reading::Same);
    }
    let copied = select_and_copy(field).await?;
    keyboard::press_named(field.target.tabs, "Control+End").await?;
    Ok(match copied.map(|copied| copied.replace("\r\n", "\n")) {
        // With nothing selected, an editor copies its line with the break.
        Some(copied) if copied == text || text.is_empty() && copied == "\n" => Reading::Same,
        Some(copied) => Reading::Differs(copied),
        None if text.is_empty() && answers_copy => Reading::Same,
        None if drawn.trim().is_empty() => Reading::Unreadable,
        None => Reading::Differs(drawn),
    })
}

/// Whether the drawn lines are those of the text, but for blank ones and the numbers in the gutter.
fn shows(drawn: &str, text: &str) -> bool {
    fn lines(text: &str) -> Vec<&str> {
        let is_telling =
            |line: &&str| line.contains(|letter: char| !letter.is_ascii_digit() && !letter.is_whitespace());
        text.lines().map(str::trim_end).filter(is_telling).collect()
    }
    lines(drawn) == lines(text) && text.lines().all(|line| drawn.contains(line.trim()))
}
