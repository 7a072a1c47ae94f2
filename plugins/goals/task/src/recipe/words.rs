//! Templates: texts in which `{{name}}` stands for a parameter's value, and `{#}` for any number.

use bucle_sdk::prelude::*;
use std::cell::Cell;
use std::ops::Range;

const ANY_NUMBER: &str = "{#}";
/// In a path, a segment that differs from record to record.
const ANY_SEGMENT: &str = "*";
/// Words count as the same if they begin alike for this long, as "customer" and "Customers" do.
const STEM: usize = 5;

#[derive(Default)]
pub struct Words {
    /// Names and values, the longest value first.
    parameters: Vec<(String, String)>,
    /// With its parameters unfilled.
    pub instruction: String,
    /// Set once a text had a value that could stand for two things.
    pub doubt: Cell<Option<String>>,
}

pub fn squeezed(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Styles change the case of a label, and forms add a colon or a star.
pub fn plain(text: &str) -> String {
    squeezed(text).trim_end_matches([':', '*', ' ']).to_lowercase()
}

pub fn words_of(text: &str) -> impl Iterator<Item = String> {
    text.split(|letter: char| !letter.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .map(str::to_lowercase)
}

pub fn has_digit(text: &str) -> bool {
    text.contains(|letter: char| letter.is_ascii_digit())
}

/// Where a value stands in a text with no letter or digit next to it.
fn places<'a>(text: &'a str, value: &'a str) -> impl Iterator<Item = Range<usize>> + 'a {
    let is_apart = |place: &Range<usize>| {
        !text[..place.start].ends_with(char::is_alphanumeric) && !text[place.end..].starts_with(char::is_alphanumeric)
    };
    text.match_indices(value)
        .map(|(at, found)| at..at + found.len())
        .filter(move |place| !place.is_empty() && is_apart(place))
}

pub fn has_whole(text: &str, value: &str) -> bool {
    places(text, value).next().is_some()
}

pub fn placeholder(name: &str) -> String {
    format!("{{{{{name}}}}}")
}

pub fn percent_encoded(value: &str) -> String {
    form_urlencoded::byte_serialize(value.as_bytes()).collect::<String>().replace('+', "%20")
}

enum Piece<'a> {
    Text(&'a str),
    Value(&'a str),
}

impl Words {
    pub fn of_run() -> Self {
        let settings = run::unfilled_settings();
        Self::new(run::parameters(), settings["instruction"].as_str().unwrap_or_default())
    }

    fn new(mut parameters: Vec<(String, String)>, instruction: &str) -> Self {
        parameters.sort_by_key(|(_, value)| std::cmp::Reverse(value.len()));
        let instruction = instruction.trim().replace("{{ ", "{{").replace(" }}", "}}");
        Self { parameters, instruction, doubt: Cell::new(None) }
    }

    /// The names and values that the instruction uses.
    pub fn in_instruction(&self) -> impl Iterator<Item = &(String, String)> {
        self.parameters.iter().filter(|(name, _)| self.instruction.contains(&placeholder(name)))
    }

    fn pieces<'a>(&'a self, mut template: &'a str) -> Vec<Piece<'a>> {
        let mut pieces = Vec::new();
        let first_in = |rest: &str| {
            let found = self
                .parameters
                .iter()
                .filter_map(|(name, value)| Some((rest.find(&placeholder(name))?, name, value)));
            found.min()
        };
        while let Some((at, name, value)) = first_in(template) {
            pieces.extend([Piece::Text(&template[..at]), Piece::Value(value)]);
            template = &template[at + placeholder(name).len()..];
        }
        pieces.push(Piece::Text(template));
        pieces
    }

    pub fn fill(&self, template: &str) -> String {
        self.fill_with(template, str::to_owned)
    }

    pub fn fill_with(&self, template: &str, written: impl Fn(&str) -> String) -> String {
        let filled = self.pieces(template).into_iter().map(|piece| match piece {
            Piece::Text(text) => text.into(),
            Piece::Value(value) => written(value),
        });
        filled.collect()
    }

    pub fn has_parameter(&self, template: &str) -> bool {
        self.pieces(template).len() > 1
    }

    /// A template without its parameters.
    pub fn constant_part(&self, template: &str) -> String {
        self.fill_with(template, |_| " ".into())
    }

    /// Puts names in place of the values in a text.
    pub fn template(&self, text: &str) -> String {
        self.template_with(text, |value| vec![value.into(), squeezed(value)])
    }

    pub fn template_with(&self, text: &str, spellings: impl Fn(&str) -> Vec<String>) -> String {
        let mut found: Vec<(Range<usize>, &str)> = Vec::new();
        for (name, value) in &self.parameters {
            for spelling in spellings(value) {
                for place in places(text, &spelling) {
                    match found.iter().find(|(taken, _)| taken.start < place.end && place.start < taken.end) {
                        Some((taken, other)) if *taken == place && other != name => {
                            self.doubt.set(Some(format!("{other} and {name} have the same value")));
                        }
                        Some(_) => {}
                        None => found.push((place, name)),
                    }
                }
            }
        }
        found.sort_by_key(|(place, _)| std::cmp::Reverse(place.start));
        let mut template = text.to_owned();
        for (place, name) in found {
            template.replace_range(place, &placeholder(name));
        }
        template
    }

    /// A template that also lets its numbers differ.
    pub fn pattern(&self, text: &str) -> String {
        let template = self.template(&squeezed(text));
        let mut pattern = String::new();
        for piece in template.split_inclusive("}}") {
            let (text, name) = piece.split_at(piece.rfind("{{").unwrap_or(piece.len()));
            pattern += &without_numbers(text);
            pattern += name;
        }
        pattern
    }

    /// Whether a whole text fits. A value has to be there as it is; around it, letter case does not count.
    pub fn fits(&self, pattern: &str, text: &str) -> bool {
        let text = squeezed(text);
        let mut parts = vec![String::new()];
        for piece in self.pieces(pattern) {
            let chunks = match piece {
                Piece::Text(text) => text.split(ANY_NUMBER).collect(),
                Piece::Value(value) => vec![value],
            };
            let last = parts.len() - 1;
            parts[last] += chunks[0];
            parts.extend(chunks[1..].iter().map(|chunk| chunk.to_string()));
        }
        let has_values = self.pieces(pattern).iter().all(|piece| match piece {
            Piece::Value(value) => text.contains(&squeezed(value)),
            Piece::Text(_) => true,
        });
        match &parts[..] {
            [whole] => has_values && plain(whole) == plain(&text),
            _ => has_values && fits_around_numbers(&parts, &text.to_lowercase()),
        }
    }

    /// Whether a text has a value that no name has taken the place of, as in another letter case.
    pub fn leaks(&self, template: &str) -> bool {
        let rest = self.constant_part(template).to_lowercase();
        self.parameters.iter().any(|(_, value)| has_whole(&rest, &value.trim().to_lowercase()))
    }

    pub fn is_part_of_a_value(&self, word: &str) -> bool {
        self.parameters.iter().any(|(_, value)| words_of(value).any(|own| own == word))
    }

    /// Whether the instruction has each of a text's words.
    pub fn is_instructed(&self, text: &str) -> bool {
        words_of(text).next().is_some() && words_of(text).all(|word| self.is_instructed_word(&word))
    }

    pub fn is_instructed_word(&self, word: &str) -> bool {
        let is_plural =
            |one: &str, many: &str| one.len() >= STEM && !has_digit(one) && many.strip_suffix('s') == Some(one);
        words_of(&self.constant_part(&self.instruction))
            .any(|own| own == word || is_plural(&own, word) || is_plural(word, &own))
    }

    /// A URL's path, with a star for each segment that has a number or a value in it.
    pub fn path_pattern(&self, url: &str) -> String {
        let letters = |text: &str| words_of(text).collect::<String>();
        let is_variable = |segment: &str| {
            let has_value = |(_, value): &(String, String)| {
                let value = letters(value);
                letters(segment) == value && !value.is_empty() || value.len() >= 3 && letters(segment).contains(&value)
            };
            has_digit(segment) || self.parameters.iter().any(has_value)
        };
        let segments = path_of(url)
            .split('/')
            .map(|segment| if is_variable(segment) { ANY_SEGMENT } else { segment });
        segments.collect::<Vec<_>>().join("/")
    }
}

/// Where a URL's path begins.
pub fn path_start(url: &str) -> usize {
    url.match_indices('/').nth(2).map_or(0, |(at, _)| at)
}

fn path_of(url: &str) -> &str {
    url[path_start(url)..].split(['?', '#']).next().unwrap_or_default()
}

pub fn is_at(pattern: &str, url: &str) -> bool {
    let wanted: Vec<_> = pattern.trim_end_matches('/').split('/').collect();
    let segments: Vec<_> = path_of(url).trim_end_matches('/').split('/').collect();
    wanted.len() == segments.len()
        && wanted.iter().zip(segments).all(|(wanted, is)| *wanted == ANY_SEGMENT || *wanted == is)
}

/// The length of the number that a text begins with, as in `1,250.50`.
fn number_length(text: &str) -> usize {
    let run = text
        .find(|letter: char| !letter.is_ascii_digit() && !".,".contains(letter))
        .unwrap_or(text.len());
    if text.starts_with(['.', ',']) { 0 } else { text[..run].trim_end_matches(['.', ',']).len() }
}

pub fn without_numbers(mut text: &str) -> String {
    let mut pattern = String::new();
    while let Some(at) = text.find(|letter: char| letter.is_ascii_digit()) {
        pattern += &text[..at];
        pattern += ANY_NUMBER;
        text = &text[at + number_length(&text[at..])..];
    }
    pattern + text
}

fn fits_around_numbers(parts: &[String], text: &str) -> bool {
    let mut rest = text;
    for (index, part) in parts.iter().enumerate() {
        let number = if index == 0 { 0 } else { number_length(rest) };
        match rest[number..].strip_prefix(&part.to_lowercase()) {
            Some(after) if index == 0 || number > 0 => rest = after,
            _ => return false,
        }
    }
    rest.is_empty()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(values: &[(&str, &str)]) -> Words {
        Words::new(values.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect(), "")
    }

    #[test]
    fn a_value_counts_only_as_a_whole() {
        let learnt = words(&[("name1", "Ann"), ("full", "Ann Lee"), ("count", "2")]);
        let pattern = learnt.pattern("Ann Lee and Annika gave Ann 2 of 1,250.");
        assert_eq!(pattern, "{{full}} and Annika gave {{name1}} {{count}} of {#}.");
        let later = words(&[("name1", "Bo {#}"), ("full", "{{count}}"), ("count", "31")]);
        assert!(later.fits(&pattern, "{{count}} AND Annika gave Bo {#} 31 of 7."));
        assert!(!later.fits(&pattern, "{{count}} and Annika gave Bo 5 31 of 7."));
        assert!(
            !later.fits("{{count}}", "310") && !learnt.fits("{{name1}}", "Ann Lee") && !learnt.fits("{{name1}}", "ANN")
        );
    }

    #[test]
    fn two_parameters_with_one_value_raise_a_doubt() {
        let words = words(&[("from", "Oslo"), ("to", "Oslo")]);
        words.template("Lyon");
        assert!(words.doubt.take().is_none());
        words.template("Oslo");
        assert!(words.doubt.take().is_some());
    }

    #[test]
    fn a_path_loses_its_numbers_and_values() {
        let pattern = words(&[("name", "Acme Ltd")]).path_pattern("https://a.test/firms/acme-ltd/17/edit?x=1");
        assert_eq!(pattern, "/firms/*/*/edit");
        assert!(
            is_at(&pattern, "http://b.test/firms/bo/3/edit/") && !is_at(&pattern, "http://b.test/firms/bo/3/delete")
        );
    }
}
