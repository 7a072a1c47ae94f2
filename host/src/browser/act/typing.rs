//! Fills fields, and reads them back.

use super::recheck::target_of;
use super::reformatting::is_reformatted;
use super::{Acted, delivered};
use crate::browser::observe::Object;
use crate::browser::{Context, Trouble};
use crate::domain::{Action, Element};
use crate::text::{clip, squeeze};
use serde_json::json;
use std::sync::Arc;

/// Longer texts are not tried again key by key.
const MAX_KEYED: usize = 500;

/// How a field stands once it has been prepared.
#[derive(PartialEq)]
enum Prepared {
    Empty,
    Selected,
    /// It has a picker, and already holds the value.
    Set,
    /// It begins a row of boxes that take one letter each.
    Boxes,
}

fn read_only(field: &Element) -> Trouble {
    Trouble::failed("read-only", format!("{field} is read-only; a click on it may open a picker"))
}

impl Context {
    /// The field, a handle to it, and whether it is a code editor's.
    async fn editable(&mut self, action: &Action) -> Result<(Arc<Element>, Object, bool), Trouble> {
        let seen = action.subject().map_or(target_of(action)?, |subject| subject);
        if !seen.is("editable") {
            let instead = if seen.tag == "select" { "use select" } else { "name a text field, or click it" };
            return Err(Trouble::failed("wrong-kind", format!("{seen} takes no text; {instead}")));
        }
        let (view, node) = self.usable(action).await?;
        let field = view.describe(node);
        self.has_typed = true;
        // Forms that fend off autofill lift `readonly` on focus, so that attribute is judged afterwards.
        let may_open = field.tag == "input" && field.attributes.contains_key("readonly");
        if field.is("readonly") && !may_open || !field.is("editable") {
            return Err(read_only(&field));
        }
        Ok((field, self.resolve(&view, node).await?, view.is_editor_input(node)))
    }

    async fn prepare(&self, field: &Element, object: &Object, text: &str) -> Result<Prepared, Trouble> {
        match self.run(object, "prepareField", json!([text])).await?.as_str() {
            Some("empty") => Ok(Prepared::Empty),
            Some("selected") => Ok(Prepared::Selected),
            Some("set") => Ok(Prepared::Set),
            Some("boxes") => Ok(Prepared::Boxes),
            Some("read-only") => Err(read_only(field)),
            Some("malformed") => {
                let form = match field.attributes.get("type").map(|kind| kind.to_lowercase()).as_deref() {
                    Some("date") => "a date like 2030-12-31",
                    Some("time") => "a time like 18:30",
                    Some("datetime-local") => "a date and time like 2030-12-31T18:30",
                    Some("month") => "a month like 2030-12",
                    Some("week") => "a week like 2030-W07",
                    Some("color") => "a colour like #00aaff",
                    Some("range") => "a number within its range and on one of its steps",
                    _ => "a number",
                };
                Err(Trouble::failed("invalid", format!("{field} takes {form}")))
            }
            _ => Err(Trouble::failed(
                "not-focusable",
                format!("{field} does not take the focus; something may be in front of it"),
            )),
        }
    }

    async fn read_back(&self, object: &Object) -> Result<Option<String>, Trouble> {
        match self.run(object, "readBack", json!([])).await {
            Ok(held) => Ok(held.as_str().map(str::to_owned)),
            other => delivered(other).map(|()| None),
        }
    }

    pub(super) async fn type_text(&mut self, action: &Action, text: &str) -> Acted {
        let (field, object, is_code_editor) = self.editable(action).await?;
        let text = &if field.tag == "input" {
            text.trim_end_matches(['\r', '\n']).replace('\n', " ")
        } else {
            text.replace("\r\n", "\n")
        };
        if is_code_editor {
            return self.type_code(&field, &object, text).await;
        }
        let room = field.attributes.get("maxlength").and_then(|most| most.trim().parse().ok());
        // A full field may pass the focus on, and a last key would land in the next one.
        let overflows = room.is_some_and(|room: usize| text.chars().count() > room);
        let is_typed = |held: &str| {
            if field.tag == "input" { held == text || held == text.trim() } else { squeeze(held) == squeeze(text) }
        };
        let mut held = String::new();
        // At first all but the last letter go in at once. Masks need every key.
        for keyed in [usize::from(!overflows), MAX_KEYED] {
            let prepared = self.prepare(&field, &object, text).await?;
            match prepared {
                Prepared::Set => {}
                Prepared::Boxes => return self.fill_boxes(&field, &object, text).await,
                _ => self.enter(text, keyed, prepared == Prepared::Selected).await?,
            }
            // A page that has replaced the field, or moved on, has taken the text.
            let Some(now) = self.read_back(&object).await? else { return Ok(()) };
            held = now;
            if is_typed(&held)
                || is_reformatted(text, &held)
                || prepared == Prepared::Set && held.starts_with(text.trim())
            {
                break;
            }
            let kept_focus = self.run(&object, "hasFocus", json!([])).await? == true;
            if keyed == MAX_KEYED || text.chars().count() > MAX_KEYED || prepared == Prepared::Set || !kept_focus {
                return Err(Trouble::failed(
                    "value-mismatch",
                    format!("{field} did not take the text; {}", self.holds(&field, &held)),
                ));
            }
        }
        if !is_typed(&held) {
            self.state().note(format!("the page reformatted the text; {}", self.holds(&field, &held)));
        }
        Ok(())
    }

    async fn fill_boxes(&self, first: &Element, object: &Object, text: &str) -> Acted {
        for (place, letter) in text.chars().enumerate() {
            if self.run(object, "focusBox", json!([place])).await? != true {
                break;
            }
            self.all_delivered(self.keys_for(letter)?).await?;
        }
        match self.run(object, "readBoxes", json!([])).await {
            Ok(serde_json::Value::String(held)) if !held.to_lowercase().starts_with(&text.to_lowercase()) => {
                let why = format!("the row of boxes from {first} did not take the text; {}", self.holds(first, &held));
                Err(Trouble::failed("value-mismatch", why))
            }
            other => delivered(other),
        }
    }

    /// Only the editor knows its content, so that is selected by key, and cannot be read back.
    async fn type_code(&self, field: &Element, object: &Object, text: &str) -> Acted {
        self.prepare(field, object, text).await?;
        self.strike("Control+a").await?;
        self.enter(text, 0, true).await?;
        self.state().note("a code editor cannot be read back; check what it shows".into());
        Ok(())
    }

    fn holds(&self, field: &Element, held: &str) -> String {
        match field.is("password") || self.tainted.contains(&field.id) {
            true => "what it holds is hidden".into(),
            false => format!("it now holds {:?}", clip(&self.secrets.masker.mask(held), 200)),
        }
    }

    /// Replaces the selection. The last `keyed` letters are real key presses, which suggestion lists listen for.
    async fn enter(&self, text: &str, keyed: usize, has_selection: bool) -> Acted {
        let split = text.char_indices().rev().take(keyed).last().map_or(text.len(), |(at, _)| at);
        // A letter outside ASCII may be part of a longer symbol.
        let split = if keyed == 1 && !text[split..].is_ascii() { text.len() } else { split };
        let (inserted, pressed) = text.split_at(split);
        if has_selection && inserted.is_empty() {
            self.strike("Delete").await?;
        }
        if !inserted.is_empty() {
            self.all_delivered(vec![self.insert(inserted)?]).await?;
        }
        for letter in pressed.chars() {
            self.all_delivered(self.keys_for(letter)?).await?;
        }
        Ok(())
    }

    pub(super) async fn type_secret(&mut self, action: &Action, name: &str) -> Acted {
        let (field, object, _) = self.editable(action).await?;
        let secret = self.secrets.for_field(name, &field)?.clone();
        // The script that prepares a field needs no more than a stand-in for the text.
        if self.prepare(&field, &object, "").await? == Prepared::Set {
            return Err(Trouble::failed("secret-refused", format!("{field} has a picker, and takes no secret")));
        }
        self.tainted.insert(field.id);
        let typed = self.run(&object, "typeSecret", json!([secret.expose(), secret.origin, secret.any_field])).await?;
        if typed != true {
            return Err(Trouble::failed(
                "secret-refused",
                format!("{field} changed or lost the focus; nothing was typed"),
            ));
        }
        match self.read_back(&object).await? {
            Some(held) if held.trim() != secret.expose().trim() && !is_reformatted(secret.expose(), &held) => {
                // What is left would be part of the secret, which masking does not recognise.
                let has_rest = self.prepare(&field, &object, "").await? == Prepared::Selected;
                self.enter("", 0, has_rest).await?;
                Err(Trouble::failed(
                    "value-mismatch",
                    format!("{field} did not take the whole secret, and was emptied"),
                ))
            }
            _ => Ok(()),
        }
    }
}
