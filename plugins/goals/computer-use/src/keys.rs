//! The vendors' names of keys. The host knows the usual ones in any letter case.

const MODIFIERS: &[(&str, &[&str])] = &[
    ("Alt", &["alt", "option"]),
    ("Control", &["control", "ctrl", "controlormeta"]),
    ("Meta", &["meta", "cmd", "command", "super", "win"]),
    ("Shift", &["shift"]),
];

/// As X11 calls them, which is how Claude has learnt them.
const X11_NAMES: &[(&str, &str)] = &[
    ("minus", "-"),
    ("plus", "+"),
    ("equal", "="),
    ("period", "."),
    ("comma", ","),
    ("slash", "/"),
    ("backslash", "\\"),
    ("semicolon", ";"),
    ("apostrophe", "'"),
    ("grave", "`"),
    ("bracketleft", "["),
    ("bracketright", "]"),
    ("prior", "PageUp"),
    ("next", "PageDown"),
];

pub fn modifier(key: &str) -> Option<&'static str> {
    let lower = key.trim().to_lowercase();
    let name = lower.trim_end_matches("_l").trim_end_matches("_r");
    MODIFIERS
        .iter()
        .find(|(_, spellings)| spellings.contains(&name))
        .map(|(modifier, _)| *modifier)
}

fn spelt(key: &str) -> &str {
    let named = X11_NAMES.iter().find(|(name, _)| name.eq_ignore_ascii_case(key));
    modifier(key).or(named.map(|(_, key)| *key)).unwrap_or(key)
}

/// The keys of a chord such as `ctrl+shift+a` or `ctrl++`.
pub fn split(chord: &str) -> Vec<String> {
    let mut keys = Vec::new();
    let mut rest = chord;
    while let Some((first, others)) = rest.split_once('+').filter(|(first, _)| !first.is_empty()) {
        keys.push(first.trim().to_owned());
        rest = others;
    }
    keys.extend((!rest.is_empty()).then(|| rest.to_owned()));
    keys
}

/// One text for the host, with the modifiers first. The `A` of `Control+A` names a key, and is no capital.
pub fn chord<'a>(keys: impl IntoIterator<Item = &'a String>) -> String {
    let (mut names, others): (Vec<_>, Vec<_>) =
        keys.into_iter().map(|key| spelt(key)).partition(|key| modifier(key).is_some());
    names.sort_unstable();
    names.dedup();
    let is_shortcut = !names.is_empty();
    let others = others
        .iter()
        .map(|key| if is_shortcut && key.len() == 1 { key.to_lowercase() } else { (*key).into() });
    names.into_iter().map(String::from).chain(others).collect::<Vec<_>>().join("+")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn chords_get_one_spelling() {
        for (given, wanted) in [
            ("CTRL+A", "Control+a"),
            ("shift+Control_L+minus", "Control+Shift+-"),
            ("ctrl++", "Control++"),
            ("a+ctrl", "Control+a"),
            ("A", "A"),
            ("Next", "PageDown"),
        ] {
            assert_eq!(chord(&split(given)), wanted);
        }
    }
}
