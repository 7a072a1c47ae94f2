//! Key chords in one spelling, so that guards, policies and the browser all mean the same key.

use std::{fmt, str::FromStr};

const MODIFIERS: [(&str, &[&str]); 4] = [
    ("Alt", &["alt", "option"]),
    ("Control", &["control", "ctrl", "controlormeta"]),
    ("Meta", &["meta", "cmd", "command", "super", "win"]),
    ("Shift", &["shift"]),
];
const CONTROL_OR_META: u8 = 0b0110;
const SHIFT: u8 = 0b1000;

/// Each named key with its other spellings.
const NAMED: &[(&str, &[&str])] = &[
    ("Backspace", &[]),
    ("Tab", &["\t"]),
    ("Enter", &["return", "numpadenter", "kpenter", "\n", "\r"]),
    ("Escape", &["esc"]),
    ("Space", &[" ", "spacebar"]),
    ("PageUp", &["pgup"]),
    ("PageDown", &["pgdn"]),
    ("End", &[]),
    ("Home", &[]),
    ("ArrowLeft", &["left"]),
    ("ArrowUp", &["up"]),
    ("ArrowRight", &["right"]),
    ("ArrowDown", &["down"]),
    ("Insert", &["ins"]),
    ("Delete", &["del"]),
    MODIFIERS[0],
    MODIFIERS[1],
    MODIFIERS[2],
    MODIFIERS[3],
];

#[derive(Debug, Clone, PartialEq)]
pub struct Chord {
    /// Alt 1, Control 2, Meta 4, Shift 8, as the browser counts them.
    pub modifiers: u8,
    /// A name such as `Enter`, or one character.
    pub key: String,
}

impl Chord {
    pub fn of_character(letter: char) -> Self {
        Self { modifiers: 0, key: letter.into() }
    }

    /// The bits of modifiers alone, as in `Control+Shift`.
    pub fn modifiers_in(keys: &str) -> Result<u8, String> {
        let chord = format!("{}+a", keys.trim().replace(',', "+")).parse::<Self>();
        let unknown =
            |_| format!("{:?} cannot be held; name Control, Shift, Alt or Meta", bucle_core::text::clip(keys, 40));
        chord.map(|chord| chord.modifiers).map_err(unknown)
    }

    /// The text that it enters, if any.
    pub fn text(&self) -> Option<String> {
        match self.key.as_str() {
            _ if self.modifiers & !SHIFT != 0 => None,
            "Enter" => Some("\r".into()),
            "Space" => Some(" ".into()),
            key if key.chars().count() > 1 => None,
            key => Some(if self.modifiers == SHIFT { key.to_uppercase() } else { key.into() }),
        }
    }

    pub fn uses_clipboard(&self) -> bool {
        let command = self.modifiers & CONTROL_OR_META != 0;
        match self.key.to_lowercase().as_str() {
            "c" | "x" | "v" => command,
            "insert" => self.modifiers != 0,
            "delete" => self.modifiers & SHIFT != 0,
            _ => false,
        }
    }

    /// Whether it only moves the focus away.
    pub fn leaves_field(&self) -> bool {
        self.modifiers & !SHIFT == 0 && matches!(self.key.as_str(), "Tab" | "Escape")
    }
}

impl FromStr for Chord {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let unknown = || {
            format!("{:?} is no key; name one such as Enter, ArrowDown or Control+a", bucle_core::text::clip(text, 40))
        };
        let mut modifiers = 0;
        let mut rest = if text.len() > 1 { text.trim() } else { text };
        while let Some((first, others)) = rest.split_once('+').filter(|(first, _)| !first.is_empty()) {
            let spelt = first.trim().to_lowercase();
            modifiers |= 1
                << MODIFIERS
                    .iter()
                    .position(|(_, names)| names.contains(&spelt.as_str()))
                    .ok_or_else(unknown)?;
            rest = others.trim();
        }
        let spelt = if rest.len() > 1 { rest.to_lowercase().replace([' ', '_', '-'], "") } else { rest.to_owned() };
        let named = NAMED
            .iter()
            .find(|(name, others)| name.to_lowercase() == spelt || others.contains(&spelt.as_str()));
        let function = spelt.strip_prefix('f').and_then(|number| number.parse::<u32>().ok());
        let mut letters = rest.chars();
        match (named, function, letters.next(), letters.next()) {
            (Some((name, _)), ..) => Ok(Self { modifiers, key: (*name).into() }),
            (_, Some(number @ 1..=12), ..) => Ok(Self { modifiers, key: format!("F{number}") }),
            (.., Some(letter), None) if !letter.is_control() => Ok(Self { modifiers, ..Self::of_character(letter) }),
            _ => Err(unknown()),
        }
    }
}

impl fmt::Display for Chord {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut held = MODIFIERS.iter().enumerate().filter(|(bit, _)| self.modifiers & (1 << bit) != 0);
        held.try_for_each(|(_, (name, _))| write!(f, "{name}+"))?;
        f.write_str(&self.key)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn has_one_spelling() {
        for (typed, spelt) in [
            ("return", "Enter"),
            ("\n", "Enter"),
            ("shift + CTRL+page down", "Control+Shift+PageDown"),
            ("ctrl++", "Control++"),
            ("f5", "F5"),
            ("ctrl", "Control"),
            ("ñ", "ñ"),
        ] {
            assert_eq!(typed.parse::<Chord>().unwrap().to_string(), spelt);
        }
        assert!(
            ["", "hello", "Hyper+a", "Control+", "\u{3}"]
                .iter()
                .all(|typed| typed.parse::<Chord>().is_err())
        );
    }

    #[test]
    fn knows_the_clipboard_keys() {
        let uses_clipboard = |typed: &&str| typed.parse::<Chord>().unwrap().uses_clipboard();
        assert!(
            ["ctrl+C", "Cmd+v", "Control+Shift+V", "ctrl+x", "shift+ins", "ctrl+Insert", "Shift+Del"]
                .iter()
                .all(uses_clipboard)
        );
        assert!(!["c", "Control+a", "Delete"].iter().any(uses_clipboard));
    }
}
