//! Typing and key presses.

use super::recheck::target_of;
use super::{Acted, delivered};
use crate::browser::cdp::Call;
use crate::browser::observe::Object;
use crate::browser::{Context, Trouble};
use crate::domain::{Action, Element};
use crate::guard::Chord;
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
}

fn key_code_name(chord: &Chord) -> String {
    match chord.key.as_bytes() {
        [letter] if letter.is_ascii_alphabetic() => format!("Key{}", chord.key.to_uppercase()),
        [digit] if digit.is_ascii_digit() => format!("Digit{}", chord.key),
        _ if chord.key_code == 0 => String::new(),
        _ => chord.key.clone(),
    }
}

/// Whether a field holds what was typed, allowing for masks that add spaces or punctuation, or change the case.
fn is_reformatted(typed: &str, held: &str) -> bool {
    let letters = |text: &str| {
        text.chars().filter(|letter| letter.is_alphanumeric()).flat_map(char::to_lowercase).collect::<String>()
    };
    // A lost decimal point or sign makes it another number.
    let keeps_marks = ['.', '-', '@']
        .iter()
        .all(|mark| !typed.contains(*mark) || held.contains(*mark) || letters(typed).len() > 6 && *mark == '-');
    letters(typed) == letters(held) && !letters(typed).is_empty() && keeps_marks
}

impl Context {
    fn key_events(&self, chord: &Chord) -> Result<Vec<Call>, Trouble> {
        let (session, text) = (self.tab_session()?, chord.text());
        let key = text.clone().filter(|_| chord.key != "Enter").unwrap_or_else(|| chord.key.clone());
        let mut event = json!({"type": "keyUp", "modifiers": chord.modifiers, "key": key, "code": key_code_name(chord),
            "windowsVirtualKeyCode": chord.key_code});
        let up = event.clone();
        event["type"] = if text.is_some() { "keyDown" } else { "rawKeyDown" }.into();
        event["text"] = text.unwrap_or_default().into();
        Ok([event, up].map(|event| self.send(&session, "Input.dispatchKeyEvent", event)).into())
    }

    fn insert(&self, text: &str) -> Result<Call, Trouble> {
        Ok(self.send(&self.tab_session()?, "Input.insertText", json!({"text": text})))
    }

    /// A line break is inserted, never pressed: Enter would send the form without any policy having seen that.
    fn keys_for(&self, letter: char) -> Result<Vec<Call>, Trouble> {
        match letter.is_ascii_graphic() {
            true => self.key_events(&Chord::of_character(letter)),
            false => Ok(vec![self.insert(&letter.to_string())?]),
        }
    }

    pub(super) async fn press(&mut self, action: &Action, key: &str) -> Acted {
        let chord: Chord = key.parse().map_err(|why| Trouble::failed("invalid", why))?;
        if action.target.is_some() {
            let (view, node) = self.usable(action).await?;
            if self.run(&self.resolve(&view, node).await?, "takeFocus", json!([])).await? != true {
                return Err(Trouble::failed("wrong-kind", format!("{} cannot take the focus", view.describe(node))));
            }
        } else {
            let view = self.snapshot().await?;
            let seen = action.receiver.as_deref().map(|seen| self.confirm(&view, seen)).transpose()?;
            if self.focused(&view).await? != seen || seen.is_none() && !chord.leaves_field() {
                return Err(Trouble::failed(
                    "page-changed",
                    "the focus is not where it was, or cannot be told; name a target",
                ));
            }
        }
        self.all_delivered(self.key_events(&chord)?).await
    }

    async fn editable(&self, action: &Action) -> Result<(Arc<Element>, Object), Trouble> {
        let seen = action.subject().map_or(target_of(action)?, |subject| subject);
        if !seen.is("editable") {
            let instead = if seen.tag == "select" { "use select" } else { "name a text field, or click it" };
            return Err(Trouble::failed("wrong-kind", format!("{seen} takes no text; {instead}")));
        }
        let (view, node) = self.usable(action).await?;
        let field = view.describe(node);
        if field.is("readonly") || !field.is("editable") {
            return Err(Trouble::failed("read-only", format!("{field} is read-only; a click on it may open a picker")));
        }
        Ok((field, self.resolve(&view, node).await?))
    }

    async fn prepare(&self, field: &Element, object: &Object, text: &str) -> Result<Prepared, Trouble> {
        match self.run(object, "prepareField", json!([text])).await?.as_str() {
            Some("empty") => Ok(Prepared::Empty),
            Some("selected") => Ok(Prepared::Selected),
            Some("set") => Ok(Prepared::Set),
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
        let (field, object) = self.editable(action).await?;
        let text = &if field.tag == "input" {
            text.trim_end_matches(['\r', '\n']).replace('\n', " ")
        } else {
            text.replace("\r\n", "\n")
        };
        let is_typed = |held: &str| {
            if field.tag == "input" { held == text || held == text.trim() } else { squeeze(held) == squeeze(text) }
        };
        let mut held = String::new();
        // At first all but the last letter go in at once. Masks and code boxes need every key.
        for keyed in [1, MAX_KEYED] {
            let prepared = self.prepare(&field, &object, text).await?;
            if prepared != Prepared::Set {
                self.enter(text, keyed, prepared == Prepared::Selected).await?;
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

    fn holds(&self, field: &Element, held: &str) -> String {
        match field.is("password") || self.tainted.contains(&field.id) {
            true => "what it holds is hidden".into(),
            false => format!("it now holds {:?}", clip(&self.secrets.masker.mask(held), 200)),
        }
    }

    /// Replaces the selection. The last `keyed` letters are real key presses, which suggestion lists listen for.
    async fn enter(&self, text: &str, keyed: usize, has_selection: bool) -> Acted {
        let split = text.char_indices().rev().take(keyed).last().map_or(0, |(at, _)| at);
        // A letter outside ASCII may be part of a longer symbol.
        let split = if keyed == 1 && !text[split..].is_ascii() { text.len() } else { split };
        let (inserted, pressed) = text.split_at(split);
        if has_selection && inserted.is_empty() {
            self.all_delivered(self.key_events(&"Delete".parse().map_err(Trouble::Refused)?)?).await?;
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
        let (field, object) = self.editable(action).await?;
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

#[cfg(test)]
mod tests {
    #[test]
    fn formatting_is_not_a_mismatch_but_a_lost_mark_is() {
        assert!(
            super::is_reformatted("4242424242424242", "4242 4242 4242 4242") && super::is_reformatted("ab1", "AB1")
        );
        assert!(
            !super::is_reformatted("1.5", "15")
                && !super::is_reformatted("-3", "3")
                && !super::is_reformatted("abc", "ab")
        );
    }
}
