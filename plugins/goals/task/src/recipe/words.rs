//! Templates: texts in which `{{name}}` stands for a parameter's value, and `{#}` for any number.

use bucle_sdk::prelude::*;
use std::cell::Cell;
use std::ops::Range;

const ANY_NUMBER: &str = "{#}";
/// In a path, a segment that differs from record to record.
const ANY_SEGMENT: &str = "*";
/// Words count as the same if they begin alike for this long, as "customer" and "Customers" do.
const STEM: usize = 5;
/// A value of this length is in a message by no chance, even with an ending or a prefix joined to it.
const TELLING_LENGTH: usize = 4;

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

/// Thai, Lao, Tibetan, Burmese, Khmer, Japanese and Chinese put no spaces between words, and Korean none before a particle.
fn is_unspaced(letter: char) -> bool {
    matches!(
        letter as u32,
        0xe00..=0x109f | 0x1100..=0x11ff | 0x1780..=0x17ff | 0x2e80..=0x9fff | 0xac00..=0xd7af | 0xf900..=0xfaff | 0xff66..=0xff9f | 0x20000..=0x3ffff
    )
}

fn are_one_word(left: char, right: char) -> bool {
    [left, right].iter().all(|letter| letter.is_alphanumeric() && !is_unspaced(*letter))
}

fn are_one_number(left: char, right: char) -> bool {
    left.is_numeric() && right.is_numeric()
}

/// Where a value stands in a text, and is not joined to what is next to it.
fn places<'a>(
    text: &'a str,
    value: &'a str,
    are_joined: fn(char, char) -> bool,
) -> impl Iterator<Item = Range<usize>> + 'a {
    let is_seam = move |at: usize| {
        let sides = text[..at].chars().next_back().zip(text[at..].chars().next());
        sides.is_none_or(|(left, right)| !are_joined(left, right))
    };
    text.match_indices(value)
        .map(|(at, found)| at..at + found.len())
        .filter(move |place| !place.is_empty() && is_seam(place.start) && is_seam(place.end))
}

pub fn has_whole(text: &str, value: &str) -> bool {
    places(text, value, are_one_word).next().is_some()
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

    pub fn has_parameters(&self) -> bool {
        !self.parameters.is_empty()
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
        self.with_names(text, spellings, usize::MAX)
    }

    /// A value of `inside_from` characters or more counts inside a word too.
    fn with_names(&self, text: &str, spellings: impl Fn(&str) -> Vec<String>, inside_from: usize) -> String {
        let mut found: Vec<(Range<usize>, &str)> = Vec::new();
        for (name, value) in &self.parameters {
            for spelling in spellings(value) {
                let are_joined = if spelling.chars().count() < inside_from { are_one_word } else { are_one_number };
                for place in places(text, &spelling, are_joined) {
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
        let template = self.with_names(&squeezed(text), |value| vec![squeezed(value)], TELLING_LENGTH);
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
        let instruction = squeezed(&self.constant_part(&self.instruction)).to_lowercase();
        has_whole(&instruction, word)
            || words_of(&instruction).any(|own| is_plural(&own, word) || is_plural(word, &own))
    }

    /// Whether the instruction has these words in this order. "IN" and "No" are not its "in" and "no".
    pub fn names(&self, text: &str) -> bool {
        let phrase = squeezed(text.trim_matches(|letter: char| !letter.is_alphanumeric()));
        let instruction = squeezed(&self.constant_part(&self.instruction));
        match phrase.chars().count() {
            0 => false,
            1 | 2 => has_whole(&instruction, &phrase),
            _ => self.is_instructed_word(&phrase.to_lowercase()),
        }
    }

    /// Whether all of a template is parameters, and words of the instruction.
    pub fn spells_out(&self, template: &str) -> bool {
        self.pieces(template).iter().all(|piece| match piece {
            Piece::Text(text) => !text.contains(char::is_alphanumeric) || self.names(text),
            Piece::Value(_) => true,
        })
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
    fn a_value_is_found_where_no_space_sets_it_apart() {
        for (value, text, expected) in [
            ("山田", "顧客山田を保存しました", "顧客{{v}}を保存しました"),
            ("Bo", "已添加Bo客户", "已添加{{v}}客户"),
            ("김철수", "김철수님을 추가", "{{v}}님을 추가"),
            ("สมชาย", "บันทึกสมชายแล้ว", "บันทึก{{v}}แล้ว"),
            ("Oslo", "Tallennettu Oslossa", "Tallennettu {{v}}ssa"),
            ("2041", "INV2041 of 120415", "INV{{v}} of {#}"),
        ] {
            assert_eq!(words(&[("v", value)]).pattern(text), expected);
        }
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
