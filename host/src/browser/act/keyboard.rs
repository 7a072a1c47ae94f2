//! Key presses.

use super::Acted;
use crate::browser::cdp::Call;
use crate::browser::{Context, Trouble};
use crate::domain::Action;
use crate::guard::Chord;
use serde_json::json;

fn key_code_name(chord: &Chord) -> String {
    match chord.key.as_bytes() {
        [letter] if letter.is_ascii_alphabetic() => format!("Key{}", chord.key.to_uppercase()),
        [digit] if digit.is_ascii_digit() => format!("Digit{}", chord.key),
        _ if chord.key_code == 0 => String::new(),
        _ => chord.key.clone(),
    }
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

    pub(super) async fn strike(&self, key: &str) -> Acted {
        self.all_delivered(self.key_events(&key.parse().map_err(Trouble::Refused)?)?).await
    }

    pub(super) fn insert(&self, text: &str) -> Result<Call, Trouble> {
        Ok(self.send(&self.tab_session()?, "Input.insertText", json!({"text": text})))
    }

    /// A line break is inserted, never pressed: Enter would send the form without any policy having seen that.
    pub(super) fn keys_for(&self, letter: char) -> Result<Vec<Call>, Trouble> {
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
}
