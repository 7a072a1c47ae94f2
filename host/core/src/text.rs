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

/// Drops the letters that draw nothing, with which a page can tell a model what no person sees. Private-use letters
/// go too: icon fonts draw their pictures with them.
pub fn without_invisible_letters(text: &str) -> String {
    if text.bytes().all(|byte| matches!(byte, b' '..=b'~')) {
        return text.into();
    }
    let mut kept = String::with_capacity(text.len());
    for letter in text.chars() {
        let is_kept = match letter {
            '\n' | '\t' => true,
            // One joiner belongs to Persian and Indic spelling, and to emoji.
            '\u{200c}' | '\u{200d}' => {
                kept.ends_with(|last: char| !last.is_ascii() && !"\u{200c}\u{200d}".contains(last))
            }
            '\u{ad}' | '\u{34f}' | '\u{61c}' | '\u{115f}' | '\u{1160}' | '\u{180e}' | '\u{3164}' | '\u{feff}'
            | '\u{ffa0}' => false,
            '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2060}'..='\u{206f}' | '\u{fe00}'..='\u{fe0f}' => {
                false
            }
            '\u{e000}'..='\u{f8ff}' | '\u{e0000}'.. => false,
            _ => !letter.is_control(),
        };
        if is_kept {
            kept.push(letter);
        }
    }
    kept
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
