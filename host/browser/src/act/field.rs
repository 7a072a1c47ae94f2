//! A field that is about to be typed into.

use super::aim::usable;
use super::keyboard;
use super::target::Target;
use crate::error::{BrowserError, Result, delivered};
use crate::observe::script::NodeHandle;
use bucle_core::text::clip;
use bucle_core::{Element, FailureCode};
use serde::Deserialize;
use serde_json::json;
use std::sync::Arc;

/// How a field stands once it has been prepared.
#[derive(PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Prepared {
    Empty,
    Selected,
    /// It has a picker, and already holds the value.
    Set,
    /// It begins a row of boxes that take one letter each.
    Boxes,
    ReadOnly,
    Malformed,
    Unfocused,
    /// It went out of sight as it got the focus.
    Swapped,
}

fn read_only(field: &Element) -> BrowserError {
    BrowserError::failed(FailureCode::ReadOnly, format!("{field} is read-only; a click on it may open a picker"))
}

pub fn mismatch(why: String) -> BrowserError {
    BrowserError::failed(FailureCode::ValueMismatch, why)
}

fn expected_form(field: &Element) -> &'static str {
    match field.attributes.get("type").map(|kind| kind.to_lowercase()).as_deref() {
        Some("date") => "a date like 2030-12-31",
        Some("time") => "a time like 18:30",
        Some("datetime-local") => "a date and time like 2030-12-31T18:30",
        Some("month") => "a month like 2030-12",
        Some("week") => "a week like 2030-W07",
        Some("color") => "a colour like #00aaff",
        Some("range") => "a number within its range and on one of its steps",
        _ => "a number",
    }
}

pub struct Field<'a> {
    pub target: &'a Target<'a>,
    pub element: Arc<Element>,
    pub handle: NodeHandle<'a>,
    pub is_code_editor: bool,
}

impl<'a> Field<'a> {
    pub async fn of(target: &'a Target<'a>) -> Result<Self> {
        let seen = target.subject()?;
        if !seen.is("editable") {
            let instead = if seen.tag == "select" { "use select" } else { "name a text field, or click it" };
            return Err(BrowserError::failed(FailureCode::WrongKind, format!("{seen} takes no text; {instead}")));
        }
        let (view, node) = usable(target).await?;
        let element = view.describe(node);
        // Forms that fend off autofill lift `readonly` on focus, so that attribute is judged afterwards.
        let may_open = element.tag == "input" && element.attributes.contains_key("readonly");
        if element.is("readonly") && !may_open || !element.is("editable") {
            return Err(read_only(&element));
        }
        Ok(Self {
            target,
            element,
            handle: target.handle(&view, node).await?,
            is_code_editor: view.is_code_editor(node),
        })
    }

    /// If the page swaps the field for another, that one is typed into from here on.
    pub async fn prepare_for_text(&mut self, text: &str, is_retry: bool) -> Result<Prepared> {
        let prepared = self.handle.run("prepareField", json!([text, is_retry])).await?;
        if prepared == Prepared::Swapped
            && let Some(stand_in) = self.handle.follow("standIn").await?
        {
            self.handle = stand_in;
            return self.prepare(text, is_retry).await;
        }
        self.checked(prepared)
    }

    pub async fn prepare(&self, text: &str, is_retry: bool) -> Result<Prepared> {
        self.checked(self.handle.run("prepareField", json!([text, is_retry])).await?)
    }

    fn checked(&self, prepared: Prepared) -> Result<Prepared> {
        let field = &self.element;
        match prepared {
            Prepared::ReadOnly => Err(read_only(field)),
            Prepared::Malformed => {
                Err(BrowserError::failed(FailureCode::Invalid, format!("{field} takes {}", expected_form(field))))
            }
            Prepared::Unfocused | Prepared::Swapped => {
                let why = format!("{field} does not take the focus; something may be in front of it");
                Err(BrowserError::failed(FailureCode::NotFocusable, why))
            }
            ready => Ok(ready),
        }
    }

    /// None if the page has replaced the field, or moved on.
    pub async fn read_back(&self, function: &str) -> Result<Option<String>> {
        match self.handle.run(function, json!([])).await {
            Ok(held) => Ok(held),
            failed => delivered(failed).map(|()| None),
        }
    }

    pub fn describe_content(&self, held: &str, lead: &str) -> String {
        if self.element.is("password") || self.target.reader.is_tainted(self.element.id) {
            return format!("{lead} something hidden");
        }
        format!("{lead} {:?}", clip(&self.target.tabs.options.secrets.masker.mask(held), 200))
    }

    /// Replaces the selection. The last `keyed` letters are real key presses, which suggestion lists listen for.
    pub async fn enter(&self, text: &str, keyed: usize, has_selection: bool) -> Result<()> {
        let tabs = self.target.tabs;
        let split = text.char_indices().rev().take(keyed).last().map_or(text.len(), |(at, _)| at);
        // A letter outside ASCII may be part of a longer symbol.
        let split = if keyed == 1 && !text[split..].is_ascii() { text.len() } else { split };
        let (inserted, pressed) = text.split_at(split);
        if !inserted.is_empty() {
            keyboard::insert(tabs, inserted).await?;
        } else if has_selection {
            keyboard::press_named(tabs, "Delete").await?;
        }
        for letter in pressed.chars() {
            keyboard::type_letter(tabs, letter).await?;
        }
        Ok(())
    }
}
