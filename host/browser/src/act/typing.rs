//! Fills fields, and reads them back.

use super::editors;
use super::field::{Field, Prepared, mismatch};
use super::keyboard;
use super::pointer::{Click, click};
use super::reformatting::is_reformatted;
use super::target::Target;
use crate::error::{BrowserError, Result};
use crate::observe::script;
use bucle_core::text::squeeze;
use bucle_core::{Element, FailureCode, HIDDEN, NoteKind};
use serde_json::json;
use std::time::Duration;
use tokio::time::Instant;

/// Longer texts are not tried again key by key.
const MAX_KEYED: usize = 500;
/// Pages wait for a pause in the typing before they look for suggestions, few of them longer than this.
const LONGEST_DEBOUNCE: Duration = Duration::from_millis(1100);

pub async fn type_text(target: &Target<'_>, text: &str) -> Result<()> {
    let mut field = Field::of(target).await?;
    let text = as_field_takes_it(&field.element, text);
    if field.is_code_editor {
        return editors::replace(&field, &text).await;
    }
    if field.element.role == "combobox" && !field.element.is("expanded") {
        // Some open their list only on a press. One that cannot be pressed may still take the text.
        match click(target, Click::default()).await {
            Ok(()) | Err(BrowserError::Failed(_)) => {}
            Err(error) => return Err(error),
        }
    }
    let expect_suggestions = || target.tabs.state().suggesting_until = Some(Instant::now() + LONGEST_DEBOUNCE);
    if (promises_suggestions(&field.element) || may_suggest(&field.element)) && !target.action.is_hurried {
        target.tabs.state().promises_suggestions = promises_suggestions(&field.element);
        expect_suggestions();
    }
    fill(&mut field, &text).await?;
    // The pause counts from the last key, unless the page has answered already.
    if target.tabs.state().suggesting_until.is_some() {
        expect_suggestions();
    }
    Ok(())
}

fn as_field_takes_it(field: &Element, text: &str) -> String {
    match field.tag.as_str() {
        "input" => text.trim_end_matches(['\r', '\n']).replace('\n', " "),
        _ => text.replace("\r\n", "\n"),
    }
}

fn promises_suggestions(field: &Element) -> bool {
    const STATED: &[&str] = &["aria-autocomplete", "aria-controls", "aria-owns", "aria-haspopup", "list"];
    field.role == "combobox" || STATED.iter().any(|name| field.attributes.contains_key(*name))
}

fn may_suggest(field: &Element) -> bool {
    const WORDS: &[&str] = &["search", "filter", "autocomplete", "typeahead", "suggest"];
    let described = ["class", "id", "name", "placeholder"]
        .iter()
        .filter_map(|name| field.attributes.get(*name));
    let mut descriptions = described.chain([&field.name]).map(|text| text.to_lowercase());
    field.role == "searchbox" || descriptions.any(|text| WORDS.iter().any(|word| text.contains(word)))
}

fn holds_exactly(field: &Element, held: &str, text: &str) -> bool {
    match field.tag.as_str() {
        "input" => held == text || held == text.trim(),
        "textarea" => held.trim_end() == text.trim_end() || held == text.trim(),
        // A rich editor turns line breaks into paragraphs, which read back with other spacing.
        _ => squeeze(held) == squeeze(text),
    }
}

async fn fill(field: &mut Field<'_>, text: &str) -> Result<()> {
    let length = text.chars().count();
    let room = field.element.attributes.get("maxlength").and_then(|most| most.trim().parse().ok());
    // A full field may pass the focus on, and a last key would land in the next one.
    let overflows = room.is_some_and(|room: usize| length > room);
    // At first all but the last letter go in at once. Masks need every key.
    let mut keyed = if field.target.action.is_keyed { MAX_KEYED } else { usize::from(!overflows) };
    let mut is_retry = false;
    loop {
        let prepared = field.prepare_for_text(text, is_retry).await?;
        match prepared {
            Prepared::Set => {}
            Prepared::Boxes => return fill_boxes(field, text, false).await,
            _ => field.enter(text, keyed, prepared == Prepared::Selected).await?,
        }
        let Some(held) = field.read_back("readBack").await? else { return Ok(()) };
        if holds_exactly(&field.element, &held, text) {
            return Ok(());
        }
        if is_reformatted(text, &held) || prepared == Prepared::Set && held.starts_with(text.trim()) {
            field.target.tabs.state().note(
                NoteKind::Reformatted
                    .note(format!("the page reformatted the text; {}", field.describe_content(&held, "it now holds"))),
            );
            return Ok(());
        }
        let may_retry = keyed < MAX_KEYED && length <= MAX_KEYED && prepared != Prepared::Set;
        if !may_retry || !field.handle.run::<bool>("hasFocus", json!([])).await? {
            return Err(undo(field, &held).await);
        }
        (keyed, is_retry) = (MAX_KEYED, true);
    }
}

/// Part of a text is worse than none, since a form would send it.
async fn undo(field: &Field<'_>, held: &str) -> BrowserError {
    let is_restored = field.handle.run("restoreField", json!([])).await.unwrap_or(false);
    let content = match is_restored {
        true => field.describe_content(held, "it held") + ", and is back to what it was",
        false => field.describe_content(held, "it could not be set back, and held"),
    };
    mismatch(format!("{} did not take the text; {content}", field.element))
}

/// With `is_secret`, no box can be read afterwards.
pub async fn fill_boxes(field: &Field<'_>, text: &str, is_secret: bool) -> Result<()> {
    for (place, letter) in text.chars().enumerate() {
        if !field.handle.run::<bool>("focusBox", json!([place])).await? {
            let why = format!("the row of boxes from {} took only the first {place} letters", field.element);
            return Err(mismatch(why));
        }
        if is_secret {
            let Target { tabs, reader, .. } = field.target;
            let view = reader.snapshot().await?;
            let focused = script::focused(tabs, &view).await?.map(|node| view.describe(node));
            let own = focused.filter(|focused| focused.origin == field.element.origin);
            reader.taint(
                own.ok_or_else(|| mismatch(format!("the row of boxes from {} lost the focus", field.element)))?
                    .id,
            );
        }
        keyboard::type_letter(field.target.tabs, letter).await?;
    }
    match field.read_back("readBoxes").await? {
        Some(held) if !held.to_lowercase().starts_with(&text.to_lowercase()) => {
            let content = field.describe_content(&held, "it now holds");
            Err(mismatch(format!("the row of boxes from {} did not take the text; {content}", field.element)))
        }
        _ => Ok(()),
    }
}

pub async fn insert(target: &Target<'_>, text: &str) -> Result<()> {
    let field = Field::of(target).await?;
    let element = &field.element;
    // An edited secret would no longer be recognised when the page shows it.
    if target.reader.is_tainted(element.id) || element.value.as_ref().is_some_and(|value| value.contains(HIDDEN)) {
        return Err(BrowserError::failed(
            FailureCode::Refused,
            "nothing can be inserted into a hidden value; type to replace it",
        ));
    }
    let text = as_field_takes_it(element, text);
    let Some(before) = field.handle.run::<Option<String>>("prepareCaret", json!([])).await? else {
        return Err(BrowserError::failed(FailureCode::NotFocusable, format!("{element} does not take the focus")));
    };
    if field.is_code_editor {
        return editors::insert(&field, &text).await;
    }
    keyboard::insert(target.tabs, &text).await?;
    match field.read_back("readBack").await? {
        Some(held) if held == before && before != text || !squeeze(&held).contains(&squeeze(&text)) => {
            Err(undo(&field, &held).await)
        }
        _ => Ok(()),
    }
}
