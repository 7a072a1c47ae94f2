//! Handling text that came from someone else.

/// At most `most` characters, with an ellipsis where it was cut.
pub fn clip(text: &str, most: usize) -> String {
    text.char_indices()
        .nth(most)
        .map_or_else(|| text.to_owned(), |(end, _)| format!("{}…", &text[..end]))
}

/// Runs of white space become one space.
pub fn squeeze(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Removes escape sequences, and whatever else could move a terminal's cursor or reorder a line.
pub fn printable(text: &str) -> String {
    let mut clean = String::with_capacity(text.len());
    let mut letters = text.chars();
    while let Some(letter) = letters.next() {
        match letter {
            '\x1b' => match letters.next() {
                Some('[') => {
                    letters.find(|last| ('@'..='~').contains(last));
                }
                Some(']' | 'P' | '_' | '^') => {
                    letters.find(|last| matches!(last, '\x07' | '\\' | '\n'));
                }
                _ => {}
            },
            '\n' | '\t' => clean.push(letter),
            _ if is_unprintable(letter) => {}
            _ => clean.push(letter),
        }
    }
    clean
}

/// Control characters, and those that change the direction of text.
pub fn is_unprintable(letter: char) -> bool {
    letter.is_control() || matches!(letter, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// One printable line, so that foreign text cannot pose as a line of ours.
pub fn one_line(text: &str, most: usize) -> String {
    clip(&squeeze(&printable(text)), most)
}

/// A hint for a misspelt name: the nearest known one, or else all of them.
pub fn suggest<'a>(wrong: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let known: Vec<_> = known.into_iter().take(200).collect();
    let wrong = clip(wrong, 100).to_lowercase();
    let likeness = |name: &str| strsim::jaro_winkler(&wrong, &clip(name, 100).to_lowercase());
    match known.iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b))) {
        Some(nearest) if likeness(nearest) > 0.8 => format!("did you mean `{nearest}`?"),
        Some(_) => format!("expected one of: {}", clip(&known.join(", "), 600)),
        None => "none is expected".into(),
    }
}

/// An error and its causes, in one line.
pub fn with_causes(error: &dyn std::error::Error) -> String {
    let mut parts: Vec<_> = std::iter::successors(Some(error), |error| error.source())
        .map(|e| e.to_string())
        .collect();
    parts.dedup_by(|cause, outer| outer.ends_with(cause.as_str()));
    parts.join(": ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_are_removed_whole() {
        assert_eq!(printable("\x1b[31mred\x1b[0m\r\x1b]0;title\x07 \u{9b}\u{202e}é\n"), "red é\n");
    }

    #[test]
    fn suggests_only_what_is_near() {
        assert_eq!(suggest("max_stpes", ["max_steps", "url"]), "did you mean `max_steps`?");
        assert_eq!(suggest("zzz", ["max_steps", "url"]), "expected one of: max_steps, url");
    }
}
