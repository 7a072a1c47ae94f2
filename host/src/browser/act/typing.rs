//! Fills fields, and reads them back.

use super::aim::usable;
use super::keyboard;
use super::reformatting::is_reformatted;
use super::target::{Target, page_changed};
use crate::browser::error::{BrowserError, Result, delivered};
use crate::browser::observe::script::{NodeHandle, focused};
use crate::domain::{Element, FailureCode};
use crate::guard::Chord;
use crate::text::{clip, squeeze};
use serde::Deserialize;
use serde_json::json;
use std::sync::Arc;

/// Longer texts are not tried again key by key.
const MAX_KEYED: usize = 500;

/// How a field stands once it has been prepared.
#[derive(PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Prepared {
    Empty,
    Selected,
    /// It has a picker, and already holds the value.
    Set,
    /// It begins a row of boxes that take one letter each.
    Boxes,
    ReadOnly,
    Malformed,
    Unfocused,
}

fn read_only(field: &Element) -> BrowserError {
    BrowserError::failed(FailureCode::ReadOnly, format!("{field} is read-only; a click on it may open a picker"))
}

fn mismatch(why: String) -> BrowserError {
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

struct Field<'a> {
    target: &'a Target<'a>,
    element: Arc<Element>,
    handle: NodeHandle<'a>,
    is_code_editor: bool,
}

impl<'a> Field<'a> {
    async fn of(target: &'a Target<'a>) -> Result<Self> {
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
            is_code_editor: view.is_editor_input(node),
        })
    }

    async fn prepare(&self, text: &str) -> Result<Prepared> {
        let field = &self.element;
        match self.handle.run("prepareField", json!([text])).await? {
            Prepared::ReadOnly => Err(read_only(field)),
            Prepared::Malformed => {
                Err(BrowserError::failed(FailureCode::Invalid, format!("{field} takes {}", expected_form(field))))
            }
            Prepared::Unfocused => {
                let why = format!("{field} does not take the focus; something may be in front of it");
                Err(BrowserError::failed(FailureCode::NotFocusable, why))
            }
            ready => Ok(ready),
        }
    }

    /// None if the page has replaced the field, or moved on.
    async fn read_back(&self, function: &str) -> Result<Option<String>> {
        match self.handle.run(function, json!([])).await {
            Ok(held) => Ok(held),
            failed => delivered(failed).map(|()| None),
        }
    }

    fn describe_content(&self, held: &str) -> String {
        if self.element.is("password") || self.target.reader.is_tainted(self.element.id) {
            return "what it holds is hidden".into();
        }
        format!("it now holds {:?}", clip(&self.target.tabs.options.secrets.masker.mask(held), 200))
    }

    /// Replaces the selection. The last `keyed` letters are real key presses, which suggestion lists listen for.
    async fn enter(&self, text: &str, keyed: usize, has_selection: bool) -> Result<()> {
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

    fn holds_exactly(&self, held: &str, text: &str) -> bool {
        if self.element.tag == "input" { held == text || held == text.trim() } else { squeeze(held) == squeeze(text) }
    }

    async fn fill(&self, text: &str) -> Result<()> {
        let length = text.chars().count();
        let room = self.element.attributes.get("maxlength").and_then(|most| most.trim().parse().ok());
        // A full field may pass the focus on, and a last key would land in the next one.
        let overflows = room.is_some_and(|room: usize| length > room);
        // At first all but the last letter go in at once. Masks need every key.
        let mut keyed = usize::from(!overflows);
        loop {
            let prepared = self.prepare(text).await?;
            match prepared {
                Prepared::Set => {}
                Prepared::Boxes => return self.fill_boxes(text).await,
                _ => self.enter(text, keyed, prepared == Prepared::Selected).await?,
            }
            let Some(held) = self.read_back("readBack").await? else { return Ok(()) };
            if self.holds_exactly(&held, text) {
                return Ok(());
            }
            if is_reformatted(text, &held) || prepared == Prepared::Set && held.starts_with(text.trim()) {
                self.target
                    .tabs
                    .state()
                    .note(format!("the page reformatted the text; {}", self.describe_content(&held)));
                return Ok(());
            }
            let may_retry = keyed < MAX_KEYED && length <= MAX_KEYED && prepared != Prepared::Set;
            if !may_retry || !self.handle.run::<bool>("hasFocus", json!([])).await? {
                return Err(mismatch(format!(
                    "{} did not take the text; {}",
                    self.element,
                    self.describe_content(&held)
                )));
            }
            keyed = MAX_KEYED;
        }
    }

    async fn fill_boxes(&self, text: &str) -> Result<()> {
        for (place, letter) in text.chars().enumerate() {
            if !self.handle.run::<bool>("focusBox", json!([place])).await? {
                break;
            }
            keyboard::type_letter(self.target.tabs, letter).await?;
        }
        match self.read_back("readBoxes").await? {
            Some(held) if !held.to_lowercase().starts_with(&text.to_lowercase()) => {
                let content = self.describe_content(&held);
                Err(mismatch(format!("the row of boxes from {} did not take the text; {content}", self.element)))
            }
            _ => Ok(()),
        }
    }

    /// Only the editor knows its content, so that is selected by key, and cannot be read back.
    async fn fill_code(&self, text: &str) -> Result<()> {
        self.prepare(text).await?;
        keyboard::press_named(self.target.tabs, "Control+a").await?;
        self.enter(text, 0, true).await?;
        self.target.tabs.state().note("a code editor cannot be read back; check what it shows");
        Ok(())
    }
}

pub async fn type_text(target: &Target<'_>, text: &str) -> Result<()> {
    let field = Field::of(target).await?;
    let text = match field.element.tag.as_str() {
        "input" => text.trim_end_matches(['\r', '\n']).replace('\n', " "),
        _ => text.replace("\r\n", "\n"),
    };
    if field.is_code_editor { field.fill_code(&text).await } else { field.fill(&text).await }
}

pub async fn type_secret(target: &Target<'_>, name: &str) -> Result<()> {
    let field = Field::of(target).await?;
    let element = &field.element;
    let refused = |why: String| BrowserError::failed(FailureCode::SecretRefused, why);
    let secret = target.tabs.options.secrets.for_field(name, element)?;
    // The script that prepares a field needs no more than a stand-in for the text.
    if field.prepare("").await? == Prepared::Set {
        return Err(refused(format!("{element} has a picker, and takes no secret")));
    }
    target.reader.taint(element.id);
    if !field
        .handle
        .run::<bool>("typeSecret", json!([secret.expose(), secret.origin, secret.any_field]))
        .await?
    {
        return Err(refused(format!("{element} changed or lost the focus; nothing was typed")));
    }
    match field.read_back("readBack").await? {
        Some(held) if held.trim() != secret.expose().trim() && !is_reformatted(secret.expose(), &held) => {
            // What is left would be part of the secret, which masking does not recognise.
            let has_rest = field.prepare("").await? == Prepared::Selected;
            field.enter("", 0, has_rest).await?;
            Err(mismatch(format!("{element} did not take the whole secret, and was emptied")))
        }
        _ => Ok(()),
    }
}

pub async fn press(target: &Target<'_>, key: &str) -> Result<()> {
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
    keyboard::press(target.tabs, &chord).await
}
