//! Templates: texts in which `{{name}}` stands for a parameter's value, `{#}` for any number and `{*}` for any text.

use super::values::truth;
use bucle_sdk::prelude::*;
use std::cell::RefCell;
use std::ops::Range;
use std::rc::Rc;

pub use super::paths::{is_at, is_near, path_start};

const ANY_NUMBER: &str = "{#}";
const ANY_TEXT: &str = "{*}";
const CONDITIONS: &[&str] = &["if", "when", "unless", "whether", "otherwise", "wenn", "falls", "si"];
/// Words count as the same if they begin alike for this long, as "customer" and "Customers" do.
const STEM: usize = 5;
/// A value of this length is in a message by no chance, even with an ending or a prefix joined to it.
const TELLING_LENGTH: usize = 4;

type Values = Vec<(String, String)>;

#[derive(Clone, Default)]
pub struct Words {
    /// Names and values, the longest value first.
    parameters: Values,
    /// Those of each row, where a run stands for a group.
    rows: Rc<Vec<Values>>,
    /// With its parameters unfilled.
    pub instruction: String,
    /// A person leads, and needs no instruction to say what is the same in every row.
    pub is_by_person: bool,
    /// Set once a text had a value that could stand for two things.
    doubt: Rc<RefCell<Option<String>>>,
}

/// How much of the text on one side of a parameter may differ.
#[derive(Clone, Copy)]
pub enum Slack {
    None,
    /// All beyond the next word or mark.
    Word,
    /// All beyond the next mark.
    Any,
}

/// The names in a template's braces.
pub fn names_in(template: &str) -> Vec<String> {
    template
        .split("{{")
        .skip(1)
        .filter_map(|rest| Some(rest.split_once("}}")?.0.to_owned()))
        .collect()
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
        Self::new(run::rows(), settings["instruction"].as_str().unwrap_or_default())
    }

    /// It has the first row's values.
    pub fn new(rows: Vec<Values>, instruction: &str) -> Self {
        let instruction = instruction.trim().replace("{{ ", "{{").replace(" }}", "}}");
        Self { rows: Rc::new(rows), instruction, ..Self::default() }.at_line(0)
    }

    fn with_values(&self, mut parameters: Values) -> Self {
        parameters.sort_by_key(|(_, value)| std::cmp::Reverse(value.len()));
        Self { parameters, ..self.clone() }
    }

    pub fn line_count(&self) -> usize {
        self.rows.len()
    }

    pub fn at_line(&self, line: usize) -> Self {
        self.with_values(self.rows.get(line).cloned().unwrap_or_default())
    }

    /// People fill what a whole group shares into its first row only.
    pub fn at_line_or_first(&self, line: usize) -> Self {
        let first = self.at_line(0);
        let mut values = self.at_line(line).parameters;
        for (name, value) in values.iter_mut().filter(|(_, value)| value.is_empty()) {
            *value = first.value(name).unwrap_or_default().into();
        }
        self.with_values(values)
    }

    pub fn with_value(&self, name: &str, value: &str) -> Self {
        let others = self.parameters.iter().filter(|(other, _)| other != name).cloned();
        self.with_values(others.chain([(name.into(), value.into())]).collect())
    }

    pub fn value(&self, name: &str) -> Option<&str> {
        self.parameters.iter().find(|(known, _)| known == name).map(|(_, value)| value.as_str())
    }

    pub fn all_values(&self) -> Values {
        self.rows.concat()
    }

    pub fn doubt(&self) -> Option<String> {
        self.doubt.take()
    }

    pub fn is_in_instruction(&self, name: &str) -> bool {
        self.instruction.contains(&placeholder(name))
    }

    /// Whether a label has a word of the parameter's name, or of what the instruction says just before it.
    pub fn resembles(&self, name: &str, label: &str) -> bool {
        let lead = self.instruction.split(&placeholder(name)).next().filter(|_| self.is_in_instruction(name));
        let clause = lead.and_then(|lead| lead.rsplit(['.', ',', ';', '}']).next()).unwrap_or_default();
        let said: Vec<_> = words_of(clause).filter(|word| word.len() > 3 && word != "with").collect();
        let own = words_of(name).filter(|word| word.len() > 2).chain(said.into_iter().rev().take(2));
        let begin_alike = |one: &str, other: &str| {
            one == other || one.len().min(other.len()) > 3 && (one.starts_with(other) || other.starts_with(one))
        };
        own.into_iter().any(|word| words_of(label).any(|other| begin_alike(&word, &other)))
    }

    /// The one parameter that passes a test. Among several, the label of the control decides.
    pub fn only_parameter(&self, label: &str, passes: impl Fn(&str, &str) -> bool) -> Option<String> {
        let mut names: Vec<_> = self
            .parameters
            .iter()
            .filter(|(name, cell)| passes(name, cell))
            .map(|(name, _)| name)
            .collect();
        if names.len() > 1 {
            names.retain(|name| self.resembles(name, label));
        }
        if names.len() > 1 {
            names.retain(|name| words_of(name).all(|word| words_of(label).any(|other| other == word)));
        }
        names.pop().filter(|_| names.is_empty()).cloned()
    }

    /// Whether the instruction names something only under a condition.
    pub fn is_conditional(&self, text: &str) -> bool {
        let instruction = self.constant_part(&self.instruction).to_lowercase();
        let mut naming = instruction.split(['.', ';']).filter(|sentence| has_whole(sentence, &plain(text)));
        naming.any(|sentence| words_of(sentence).any(|word| CONDITIONS.contains(&word.as_str())))
    }

    /// Whether it only lists a sheet's columns, and so does not say that each is needed.
    pub fn is_only_a_list(&self) -> bool {
        !self.constant_part(&self.instruction).contains(char::is_alphabetic)
    }

    pub fn has_conditions(&self) -> bool {
        words_of(&self.constant_part(&self.instruction)).any(|word| CONDITIONS.contains(&word.as_str()))
    }

    /// Whether a heading only echoes what a field of its page holds, as a title does while it is typed.
    pub fn is_typed_here(&self, heading: &str, page: &Page) -> bool {
        let values: Vec<_> = names_in(heading).iter().filter_map(|name| self.value(name)).collect();
        let is_typed_in = |attempt: &run::Attempt| {
            attempt.kind == "type"
                && attempt.url == page.url()
                && values.iter().any(|value| attempt.summary.contains(value))
        };
        run::history().iter().any(is_typed_in)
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

    /// For what was typed into a field. Its label decides between parameters that have the same value.
    pub fn template_for(&self, text: &str, label: &str) -> String {
        if let Some(name) = self.only_parameter(label, |_, cell| !cell.is_empty() && squeezed(cell) == squeezed(text)) {
            return placeholder(&name);
        }
        let template = self.template(text);
        for name in names_in(&template) {
            let is_twin = |(other, value): &&(String, String)| *other != name && Some(&**value) == self.value(&name);
            if let Some((other, _)) = self.parameters.iter().find(is_twin) {
                self.doubt.replace(Some(format!("{name} and {other} have the same value")));
            }
        }
        template
    }

    /// For what a page calls something, in whatever letter case. A short value, or a yes or no, is there by chance
    /// unless it is a number and all of the text.
    pub fn name_template(&self, text: &str) -> String {
        let lower = text.to_lowercase();
        let spellings = |value: &str| {
            let is_telling = value.chars().count() > 2 && truth(value).is_none()
                || !value.is_ascii()
                || value == text && truth(value).is_none();
            let is_number = has_digit(value) && (value == text || value.len() > 1);
            let place = lower.find(&squeezed(value).to_lowercase()).filter(|_| lower.len() == text.len());
            let as_shown = place.and_then(|at| text.get(at..at + squeezed(value).len()));
            as_shown
                .into_iter()
                .chain([value])
                .filter(|_| is_telling || is_number)
                .map(str::to_owned)
                .collect()
        };
        self.template_with(text, spellings)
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
                    if !found.iter().any(|(taken, _)| taken.start < place.end && place.start < taken.end) {
                        found.push((place, name));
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

    /// For a message: a template that also lets its numbers differ.
    pub fn pattern(&self, text: &str) -> String {
        let spellings = |value: &str| Vec::from_iter(Some(squeezed(value)).filter(|_| truth(value).is_none()));
        self.numbers_left_open(&self.with_names(&squeezed(text), spellings, TELLING_LENGTH))
    }

    pub fn numbers_left_open(&self, template: &str) -> String {
        let mut pattern = String::new();
        for piece in template.split_inclusive("}}") {
            let (text, name) = piece.split_at(piece.rfind("{{").unwrap_or(piece.len()));
            pattern += &without_numbers(text);
            pattern += name;
        }
        pattern
    }

    /// Lets the text before the first parameter and after the last one differ.
    pub fn loosened(&self, template: &str, before: Slack, after: Slack) -> String {
        let (Some(start), Some(end)) = (template.find("{{"), template.rfind("}}").map(|at| at + 2)) else {
            return template.into();
        };
        let kept = |outwards: Vec<char>, slack: Slack| {
            let mark = outwards.iter().take_while(|letter| !letter.is_alphanumeric()).count();
            let is_only_space = outwards[..mark].iter().all(|letter| *letter == ' ');
            let word = outwards[mark..].iter().take_while(|letter| letter.is_alphanumeric()).count();
            match slack {
                Slack::Word if is_only_space => mark + word,
                Slack::Word | Slack::Any if mark > 0 => mark,
                _ => outwards.len(),
            }
        };
        let (head, tail) = (&template[..start], &template[end..]);
        let dropped = head.chars().count() - kept(head.chars().rev().collect(), before);
        let head_kept: String = head.chars().skip(dropped).collect();
        let tail_kept: String = tail.chars().take(kept(tail.chars().collect(), after)).collect();
        let open = |is_cut: bool| if is_cut { ANY_TEXT } else { "" };
        format!("{}{head_kept}{}{tail_kept}{}", open(dropped > 0), &template[start..end], open(tail_kept != tail))
    }

    /// A pattern without what it leaves open, and the marks that set that off.
    pub fn tightened(&self, pattern: &str) -> String {
        let is_mark = |letter: char| !letter.is_alphanumeric() && !"{}".contains(letter);
        let pattern = pattern.strip_prefix(ANY_TEXT).map_or(pattern, |rest| rest.trim_start_matches(is_mark));
        pattern
            .strip_suffix(ANY_TEXT)
            .map_or(pattern, |rest| rest.trim_end_matches(is_mark))
            .replace(ANY_NUMBER, "")
    }

    pub fn has_values_of(&self, pattern: &str, text: &str) -> bool {
        let text = squeezed(text).to_lowercase();
        names_in(pattern)
            .iter()
            .filter_map(|name| self.value(name))
            .all(|value| text.contains(&squeezed(value).to_lowercase()))
    }

    /// Whether a whole text fits, in any letter case.
    pub fn fits(&self, pattern: &str, text: &str) -> bool {
        let mut parts = vec![Part::Text(String::new())];
        for piece in self.pieces(pattern) {
            let mut add = |text: &str, then: Option<Part>| {
                if let Some(Part::Text(last)) = parts.last_mut() {
                    *last += &text.to_lowercase();
                }
                parts.extend(then.into_iter().flat_map(|open| [open, Part::Text(String::new())]));
            };
            match piece {
                Piece::Value(value) => add(&squeezed(value), None),
                Piece::Text(text) => text.split_inclusive('}').for_each(|chunk| match chunk.strip_suffix(ANY_NUMBER) {
                    Some(before) => add(before, Some(Part::Number)),
                    None => add(chunk.trim_end_matches(ANY_TEXT), chunk.ends_with(ANY_TEXT).then_some(Part::Any)),
                }),
            }
        }
        match &parts[..] {
            [Part::Text(whole)] => plain(whole) == plain(text),
            _ => fits_parts(&parts, &squeezed(text).to_lowercase()) || self.is_tight(pattern, text),
        }
    }

    fn is_tight(&self, pattern: &str, text: &str) -> bool {
        plain(&self.fill(&self.tightened(pattern))) == plain(text)
    }

    /// None if the text does not fit. It is closer if it has nothing but the values, and those in their own letter case.
    pub fn closeness(&self, pattern: &str, text: &str) -> Option<u8> {
        let has_case = || {
            names_in(pattern)
                .iter()
                .filter_map(|name| self.value(name))
                .all(|it| text.contains(&squeezed(it)))
        };
        let is_whole = || !pattern.contains(ANY_TEXT) || !self.has_parameter(pattern) || self.is_tight(pattern, text);
        self.fits(pattern, text).then(|| 1 + 2 * u8::from(is_whole()) + u8::from(has_case()))
    }

    /// Those with the highest closeness.
    pub fn closest<T>(&self, ranked: impl Iterator<Item = (T, Option<u8>)>) -> Vec<T> {
        let ranked: Vec<_> = ranked.filter(|(_, rank)| rank.is_some()).collect();
        let top = ranked.iter().map(|(_, rank)| *rank).max().flatten();
        ranked.into_iter().filter(|(_, rank)| *rank == top).map(|(item, _)| item).collect()
    }

    /// Whether a text has a value that no name has taken the place of, as in another letter case.
    pub fn leaks(&self, template: &str) -> bool {
        let rest = self.constant_part(template).to_lowercase();
        let is_telling = |value: &&String| value.len() > 2 && truth(value).is_none();
        self.parameters
            .iter()
            .map(|(_, value)| value)
            .filter(is_telling)
            .any(|it| has_whole(&rest, &it.trim().to_lowercase()))
    }

    /// The parameters whose values have this text in them.
    pub fn with_part(&self, text: &str) -> Vec<String> {
        let has_it = |(_, value): &&(String, String)| !text.trim().is_empty() && plain(value).contains(&plain(text));
        self.parameters.iter().filter(has_it).map(|(name, _)| name.clone()).collect()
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

    /// Whether a part of an address is made from a value, as a slug is.
    pub fn is_made_from_value(&self, segment: &str) -> bool {
        let letters = |text: &str| words_of(text).collect::<String>();
        let own = letters(segment);
        let has_value = |(_, value): &(String, String)| {
            let first_word = words_of(value).find(|word| word.len() >= TELLING_LENGTH);
            let value = letters(value);
            own == value && !value.is_empty()
                || value.len() >= 3 && own.contains(&value)
                || first_word.is_some_and(|it| own.contains(&it))
        };
        self.parameters.iter().any(has_value)
    }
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

enum Part {
    Text(String),
    Number,
    Any,
}

fn fits_parts(parts: &[Part], text: &str) -> bool {
    match parts {
        [] => text.is_empty(),
        [Part::Text(own), rest @ ..] => text.strip_prefix(own).is_some_and(|after| fits_parts(rest, after)),
        [Part::Number, rest @ ..] => number_length(text) > 0 && fits_parts(rest, &text[number_length(text)..]),
        [Part::Any, rest @ ..] => text
            .char_indices()
            .map(|(at, _)| at)
            .chain([text.len()])
            .any(|at| fits_parts(rest, &text[at..])),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(values: &[(&str, &str)]) -> Words {
        Words::new(vec![values.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect()], "")
    }

    #[test]
    fn a_value_counts_only_as_a_whole() {
        let learnt = words(&[("name1", "Ann"), ("full", "Ann Lee"), ("count", "2")]);
        let pattern = learnt.pattern("Ann Lee and Annika gave Ann 2 of 1,250.");
        assert_eq!(pattern, "{{full}} and Annika gave {{name1}} {{count}} of {#}.");
        let later = words(&[("name1", "Bo {#}"), ("full", "{{count}}"), ("count", "31")]);
        assert!(later.fits(&pattern, "{{count}} AND Annika gave Bo {#} 31 of 7."));
        assert!(!later.fits(&pattern, "{{count}} and Annika gave Bo 5 31 of 7."));
        assert!(!later.fits("{{count}}", "310") && !learnt.fits("{{name1}}", "Ann Lee"));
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
    fn two_parameters_with_one_value_raise_a_doubt_unless_the_label_tells() {
        let words = words(&[("from", "Oslo"), ("to", "Oslo")]);
        assert_eq!((words.template_for("Oslo", "Travelling from"), words.doubt()), ("{{from}}".into(), None));
        words.template_for("Oslo", "City");
        assert!(words.doubt().is_some());
    }

    #[test]
    fn the_rest_of_a_title_may_differ_and_a_whole_one_comes_first() {
        let pattern = words(&[("what", "Flour")]).loosened("{{what}} 10kg bag", Slack::Any, Slack::Any);
        let later = words(&[("what", "Sugar")]);
        let pick =
            |titles: &[&'static str]| later.closest(titles.iter().map(|it| (*it, later.closeness(&pattern, it))));
        assert_eq!(pick(&["Sugarcane 1kg", "Sugar 5kg box"]), ["Sugar 5kg box"]);
        assert_eq!(pick(&["Sugar 5kg box", "SUGAR"]), ["SUGAR"]);
        assert_eq!(later.loosened("Edit {{what}} (Oslo)", Slack::Word, Slack::Word), "Edit {{what}} ({*}");
    }
}
