//! Decides what "1.250" or "(45)" means, by the other values of its field, and else by language.

use super::{Amount, DecimalMark, Numeral, Unread, languages};
use bucle_sdk::prelude::*;
use std::collections::{HashMap, HashSet};

/// Prices in these are not written with a decimal comma and three places.
const COMMA_GROUPS: [char; 5] = ['$', '£', '¥', '₹', '₩'];

/// Why a text gives no number.
pub enum Doubt {
    /// A later value may settle it.
    Open(String),
    Final(String),
}

/// A list of many shops' prices writes each currency its own way.
#[derive(PartialEq, Eq, Hash)]
struct Usage {
    language: Option<DecimalMark>,
    currency: Option<char>,
    mark: DecimalMark,
}

impl Usage {
    fn of(amount: &Amount, numeral: &Numeral, mark: DecimalMark) -> Self {
        Self { language: amount.language, currency: numeral.currency, mark }
    }

    fn bears_on(&self, amount: &Amount, numeral: &Numeral) -> bool {
        self.language == amount.language && self.currency.zip(numeral.currency).is_none_or(|(one, other)| one == other)
    }
}

#[derive(Default)]
struct Column {
    /// What its unambiguous values show.
    shown: HashSet<Usage>,
    /// What values were read by for want of those.
    assumed: HashSet<Usage>,
    has_unbracketed: bool,
}

#[derive(Default)]
pub struct Columns {
    /// The operator's word, which outranks all else.
    stated: Option<DecimalMark>,
    by_name: HashMap<String, Column>,
    /// Set once a value has belied how earlier ones were read.
    pub contradiction: Option<String>,
}

fn unanimous(mut marks: impl Iterator<Item = DecimalMark>) -> Option<DecimalMark> {
    marks.next().filter(|first| marks.all(|mark| mark == *first))
}

fn negated(number: &Value) -> Value {
    number
        .as_i64()
        .map_or_else(|| number.as_f64().map(|number| -number).into(), |number| (-number).into())
}

impl Columns {
    pub fn new(stated: Option<DecimalMark>) -> Self {
        Self { stated, ..Self::default() }
    }

    pub fn observe(&mut self, amount: &Amount) {
        let Ok(numeral) = &amount.numeral else { return };
        let column = self.by_name.entry(amount.column.clone()).or_default();
        column.has_unbracketed |= !numeral.is_bracketed;
        let Some(mark) = numeral.mark.filter(|_| !numeral.is_ambiguous()) else { return };
        if column.assumed.iter().any(|usage| usage.bears_on(amount, numeral) && usage.mark != mark) {
            self.contradiction = Some(format!(
                "{:?} has the value \"{:.40}\", so earlier ones may be misread; set `decimal_mark`",
                amount.column, amount.text
            ));
        }
        column.shown.insert(Usage::of(amount, numeral, mark));
    }

    /// None for a text without digits, which is the schema's to judge.
    pub fn number(&mut self, amount: &Amount) -> Result<Option<Value>, Doubt> {
        let told = |what: &str| format!("the value \"{:.40}\" of {:?} {what}", amount.text, amount.column);
        let numeral = match &amount.numeral {
            Ok(numeral) => numeral,
            Err(Unread::NoDigits) => return Ok(None),
            Err(Unread::Masked) => return Err(Doubt::Final(told("is masked, since it matches a secret"))),
            Err(Unread::Unclear) => {
                return Err(Doubt::Final(told(
                    "is not one exact number; make the field a string, or narrow its selector",
                )));
            }
        };
        let column = self.by_name.entry(amount.column.clone()).or_default();
        let mark = match numeral.is_ambiguous() {
            true => self.stated.or_else(|| column.decimal_mark(amount, numeral)),
            false => Some(DecimalMark::Point),
        };
        let open = || Doubt::Open(told("may have thousands or decimals; set `decimal_mark`"));
        let number = numeral.with(mark.ok_or_else(open)?);
        match numeral.is_bracketed {
            true if column.has_unbracketed => Ok(Some(negated(number))),
            true if numeral.looks_like_money => {
                Err(Doubt::Open(told("may be negative or not; make the field a string")))
            }
            _ => Ok(Some(number.clone())),
        }
    }
}

impl Column {
    fn decimal_mark(&mut self, amount: &Amount, numeral: &Numeral) -> Option<DecimalMark> {
        let mut shown = self.shown.iter().filter(|usage| usage.bears_on(amount, numeral)).peekable();
        if shown.peek().is_some() {
            return unanimous(shown.map(|usage| usage.mark));
        }
        let mark = match numeral.mark {
            Some(DecimalMark::Comma) if amount.text.trim_start_matches(['-', '(']).starts_with(COMMA_GROUPS) => {
                DecimalMark::Point
            }
            _ => {
                let of_locale = run::locale().and_then(|tag| languages::mark_of(&tag));
                unanimous([amount.language, of_locale, amount.suggested].into_iter().flatten())?
            }
        };
        self.assumed.insert(Usage::of(amount, numeral, mark));
        Some(mark)
    }
}
