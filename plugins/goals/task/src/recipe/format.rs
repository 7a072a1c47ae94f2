//! A recipe as it is stored. docs/recipes.md describes each field. Every text in it is a template, see `words.rs`.

use crate::reply::Verb;
use bucle_sdk::prelude::*;
use std::collections::BTreeMap;
use std::ops::Not;

pub const FORMAT: u64 = 1;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Recipe {
    pub format: u64,
    pub instruction: String,
    /// Lines of the first page that name a parameter which no step uses.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub starts_with: Vec<String>,
    pub steps: Vec<Step>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub answer: Option<Reading>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Step {
    pub action: Verb,
    /// The path of the page that it is taken on.
    pub page: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub target: Option<Locator>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub value: Option<String>,
    /// For the first of several options: all that are to be selected in the end.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub selection: Option<Vec<String>>,
    /// It answers a banner that is there only sometimes.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub optional: bool,
    /// Why only a model can take it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub needs_model: Option<String>,
    #[serde(default, skip_serializing_if = "Effect::is_empty")]
    pub effect: Effect,
}

/// How a person would find a control.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Locator {
    pub role: String,
    pub name: String,
    #[serde(default, skip_serializing_if = "Not::not")]
    pub in_dialog: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub within: Option<Container>,
    /// A heading of the page that names a parameter.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub heading: Option<String>,
    /// Tells twins apart where nothing that a person sees does.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub attribute: Option<(String, String)>,
}

/// The row or card around a control.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Container {
    pub tag: String,
    /// How far above the control it was, and how many lines it had. A plain `div` has no other limits.
    pub levels: usize,
    pub lines: usize,
    pub holds: Vec<Cell>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Cell {
    /// Its whole text.
    pub text: String,
    /// In a table its column, and else its tag.
    pub place: String,
}

/// What followed a step.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Effect {
    /// The path that it led to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub page: Option<String>,
    /// Lines and messages that were new.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub shows: Vec<String>,
    /// Lines that went, where none came.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub removes: Vec<String>,
    /// Warnings that came too, and may come again.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tolerates: Vec<String>,
    #[serde(skip_serializing_if = "Not::not")]
    pub downloads: bool,
    #[serde(skip_serializing_if = "Not::not")]
    pub changes_page: bool,
    #[serde(skip_serializing_if = "Not::not")]
    pub empties_form: bool,
    /// No line came or went.
    #[serde(skip_serializing_if = "Not::not")]
    pub is_quiet: bool,
}

impl Effect {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

/// Where a run's answer stands on the last page.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "snake_case")]
pub enum Reading {
    /// What lies between two texts in a line, or with `under`, in the line after that one.
    Line {
        under: Option<String>,
        before: String,
        after: String,
    },
    Cell {
        row: Vec<Cell>,
        column: String,
    },
    Number(Box<Reading>),
    Fields(BTreeMap<String, Reading>),
    /// The same, on a page with this heading.
    Headed(String, Box<Reading>),
    /// It could not be tied to the page.
    ByModel,
}
