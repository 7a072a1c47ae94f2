//! Finds a model's records again in the text that it read. A model may copy "1.250 €" as 1.25.

use crate::HIDDEN;
use crate::numbers::{Amount, DecimalMark, Numeral, Unread, is_currency, pointer_to};
use crate::reply_schema::{resolved, wants_number};
use crate::rows::Row;
use bucle_sdk::prelude::*;

/// A number as the page writes it, without its sign.
struct Token<'a> {
    at: usize,
    text: &'a str,
    numeral: Numeral,
}

fn tokens(text: &str) -> Vec<Token<'_>> {
    let is_part = |letter: char| letter.is_numeric() || ".,'’".contains(letter) || is_currency(letter);
    let mut tokens = Vec::new();
    let mut end = 0;
    while let Some(at) = text[end..].find(is_part).map(|found| end + found) {
        end = text[at..].find(|letter| !is_part(letter)).map_or(text.len(), |length| at + length);
        let is_mark = text[..at].ends_with('[') && text[end..].starts_with(']');
        if !is_mark && !text[..at].ends_with(HIDDEN) && !text[end..].starts_with(HIDDEN) {
            tokens.extend(Numeral::parse(&text[at..end]).map(|numeral| Token { at, text: &text[at..end], numeral }));
        }
    }
    tokens
}

/// Whether a secret has matched a part of some number.
pub fn has_masked_number(text: &str) -> bool {
    let is_digit = |letter: char| letter.is_ascii_digit();
    text.match_indices(HIDDEN).any(|(at, _)| {
        text[..at].trim_end_matches(['.', ',']).ends_with(is_digit)
            || text[at + HIDDEN.len()..].trim_start_matches(['.', ',']).starts_with(is_digit)
    })
}

pub struct Source<'a> {
    text: &'a str,
    /// Where the text begins in the page's outline.
    offset: usize,
    tokens: Vec<Token<'a>>,
    schema: &'a Value,
    language: Option<DecimalMark>,
    /// Records come in order, so the next is looked for from here.
    cursor: usize,
    /// Where the current record stands.
    anchor: Option<usize>,
}

impl<'a> Source<'a> {
    pub fn new(text: &'a str, offset: usize, schema: &'a Value, language: Option<DecimalMark>) -> Self {
        Self { text, offset, tokens: tokens(text), schema, language, cursor: 0, anchor: None }
    }

    pub fn row(&mut self, record: Value) -> Row {
        let texts = record.as_object().into_iter().flatten().filter_map(|(_, value)| value.as_str());
        let found = texts.filter_map(|text| Some((text.len(), self.cursor + self.text[self.cursor..].find(text)?)));
        let longest = found.filter(|(length, _)| *length > 0).max();
        self.anchor = longest.map(|(_, at)| at);
        self.cursor = longest.map_or(self.cursor, |(length, at)| at + length);
        let mut amounts = Vec::new();
        self.collect(&record, self.schema, "", "", &mut amounts);
        Row { record, amounts, place: self.anchor.map(|at| (self.offset + at) as i64), ..Row::default() }
    }

    fn collect(&mut self, value: &Value, schema: &Value, pointer: &str, column: &str, amounts: &mut Vec<Amount>) {
        let schema = resolved(schema, self.schema);
        match value {
            Value::Object(fields) => {
                for (name, inner) in fields {
                    self.collect(inner, &schema["properties"][name], &pointer_to(pointer, name), name, amounts);
                }
            }
            Value::Array(items) => {
                for (index, item) in items.iter().enumerate() {
                    self.collect(item, &schema["items"], &format!("{pointer}/{index}"), column, amounts);
                }
            }
            Value::String(text) if wants_number(schema) => {
                amounts.push(Amount { language: self.language, ..Amount::new(pointer.into(), column, text) });
            }
            _ => amounts.extend(value.as_f64().and_then(|number| self.amount(number, pointer, column))),
        }
    }

    /// None for a number that the model has worked out.
    fn amount(&mut self, number: f64, pointer: &str, column: &str) -> Option<Amount> {
        let fitting = self
            .tokens
            .iter()
            .filter_map(|token| Some((token, token.numeral.mark_that_gives(number)?)));
        let nearest = fitting.min_by_key(|(token, _)| match self.anchor {
            Some(anchor) => (false, token.at.abs_diff(anchor)),
            None => (token.at < self.cursor, token.at.abs_diff(self.cursor)),
        });
        let Some((token, mark)) = nearest else {
            let masked = Amount { numeral: Err(Unread::Masked), ..Amount::new(pointer.into(), column, HIDDEN) };
            return has_masked_number(self.text).then_some(masked);
        };
        if self.anchor.is_none() {
            self.anchor = Some(token.at);
            self.cursor = token.at + token.text.len();
        }
        // To take a point for a decimal one is mere copying. Any other reading is the model's judgement.
        let is_copied = mark == DecimalMark::Point && token.numeral.mark == Some(mark);
        let text = format!("{}{}", if number < 0.0 { "-" } else { "" }, token.text);
        let amount = Amount::new(pointer.into(), column, &text);
        Some(Amount { language: self.language, suggested: (!is_copied).then_some(mark), ..amount })
    }
}
