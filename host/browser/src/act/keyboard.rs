//! Key events and inserted text, which go to whatever has the focus.

use super::mouse::all_delivered;
use crate::error::{BrowserError, Result};
use crate::tabs::Tabs;
use bucle_guard::Chord;
use chromiumoxide::cdp::browser_protocol::input::{DispatchKeyEventParams, DispatchKeyEventType, InsertTextParams};
use chromiumoxide::keys::{KeyDefinition, USKEYBOARD_LAYOUT};
use std::time::Duration;

/// Where a key is on a US keyboard. The table also has the number pad's, which people type with less.
fn definition(chord: &Chord) -> Option<&'static KeyDefinition> {
    let name = if chord.key == "Space" { " " } else { &chord.key };
    let keys = USKEYBOARD_LAYOUT.iter().filter(|key| key.key == name);
    keys.min_by_key(|key| key.code.starts_with("Numpad"))
}

pub async fn press(tabs: &Tabs, chord: &Chord) -> Result<()> {
    let session = tabs.session()?;
    all_delivered(tabs, down_and_up(tabs, chord)?.map(|event| tabs.send(&session, event).into_receipt())).await
}

/// The key does not repeat, since the focus could move on to something that no policy has seen.
pub async fn hold(tabs: &Tabs, chord: &Chord, time: Duration) -> Result<()> {
    let session = tabs.session()?;
    let [down, up] = down_and_up(tabs, chord)?;
    all_delivered(tabs, [tabs.send(&session, down).into_receipt()]).await?;
    tokio::time::sleep(time).await;
    all_delivered(tabs, [tabs.send(&session, up).into_receipt()]).await
}

fn down_and_up(tabs: &Tabs, chord: &Chord) -> Result<[DispatchKeyEventParams; 2]> {
    // On macOS, selecting all is Command+A, and the menu bar's doing.
    let selects_all_on_mac =
        tabs.is_on_mac() && matches!(chord.to_string().to_lowercase().as_str(), "control+a" | "meta+a");
    let chord = &if selects_all_on_mac { "Meta+a".parse().map_err(BrowserError::Refused)? } else { chord.clone() };
    let commands = selects_all_on_mac.then(|| vec!["selectAll".into()]);
    let text = chord.text();
    let definition = definition(chord);
    let up = DispatchKeyEventParams {
        modifiers: Some(chord.modifiers.into()),
        key: text.clone().filter(|_| chord.key != "Enter").or(Some(chord.key.clone())),
        code: definition.map(|key| key.code.into()),
        windows_virtual_key_code: definition.map(|key| key.key_code),
        ..DispatchKeyEventParams::new(DispatchKeyEventType::KeyUp)
    };
    let kind = if text.is_some() { DispatchKeyEventType::KeyDown } else { DispatchKeyEventType::RawKeyDown };
    let down = DispatchKeyEventParams { r#type: kind, text, commands, ..up.clone() };
    Ok([down, up])
}

pub async fn press_named(tabs: &Tabs, name: &str) -> Result<()> {
    press(tabs, &name.parse().map_err(BrowserError::Refused)?).await
}

pub async fn insert(tabs: &Tabs, text: &str) -> Result<()> {
    all_delivered(tabs, [tabs.send(&tabs.session()?, InsertTextParams::new(text)).into_receipt()]).await
}

/// A line break is inserted, never pressed: Enter would send the form without any policy having seen that.
pub async fn type_letter(tabs: &Tabs, letter: char) -> Result<()> {
    if letter.is_ascii_graphic() {
        press(tabs, &Chord::of_character(letter)).await
    } else {
        insert(tabs, &letter.to_string()).await
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_are_those_of_the_main_block() {
        for (name, code, key_code) in [
            ("Enter", "Enter", 13),
            ("Space", "Space", 32),
            ("7", "Digit7", 55),
            ("-", "Minus", 189),
            ("End", "End", 35),
            ("Delete", "Delete", 46),
            ("F5", "F5", 116),
        ] {
            let found = definition(&name.parse().unwrap()).unwrap();
            assert_eq!((found.code, found.key_code), (code, key_code), "{name}");
        }
    }
}
