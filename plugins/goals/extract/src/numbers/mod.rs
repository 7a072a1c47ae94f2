//! Turns what a page writes into numbers, and never into other numbers than it means.

mod columns;
mod languages;
mod numeral;

pub use columns::{Columns, Doubt};
pub use languages::Languages;
pub use numeral::{Numeral, Unread, is_currency};

use bucle_sdk::prelude::*;

/// What stands before the fraction.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Deserialize, JsonSchema)]
#[schemars(inline)]
pub enum DecimalMark {
    #[serde(rename = ".")]
    Point,
    #[serde(rename = ",")]
    Comma,
}

impl DecimalMark {
    pub fn other(self) -> Self {
        if self == Self::Point { Self::Comma } else { Self::Point }
    }
}

/// A text in a record that is to become a number.
#[derive(Clone)]
pub struct Amount {
    /// Where it stands in the record, as a JSON pointer.
    pub pointer: String,
    /// The same for all the values of a field.
    pub column: String,
    pub text: String,
    pub numeral: Result<Numeral, Unread>,
    /// What the language around it uses.
    pub language: Option<DecimalMark>,
    /// What its markup, its type or the model's reading suggests.
    pub suggested: Option<DecimalMark>,
}

impl Amount {
    pub fn new(pointer: String, column: &str, text: &str) -> Self {
        let numeral = Numeral::parse(text);
        Self { pointer, column: column.into(), text: text.into(), numeral, language: None, suggested: None }
    }

    pub fn mark(&self) -> Option<DecimalMark> {
        self.numeral.as_ref().ok()?.mark
    }
}

pub fn pointer_to(parent: &str, name: &str) -> String {
    format!("{parent}/{}", name.replace('~', "~0").replace('/', "~1"))
}
