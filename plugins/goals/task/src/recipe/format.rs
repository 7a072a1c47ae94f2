//! A recipe as it is stored. docs/recipe-format.md describes each field. Its texts are templates, see `words.rs`.

use super::values::Conversion;
use crate::reply::Verb;
use bucle_sdk::prelude::*;
use std::collections::BTreeMap;

pub const FORMAT: u64 = 2;

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct StoredRecipe {
    pub format: u64,
    #[serde(flatten)]
    pub job: Job,
    pub start: Vec<Link>,
    pub screens: Vec<Screen>,
}

/// What a recipe knows besides its screens.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Job {
    pub instruction: String,
    /// Lines of the first page that name a parameter which no step uses.
    #[serde(default, skip_serializing_if = "is_default")]
    pub starts_with: Vec<String>,
    /// Parameters that have needed no step so far, each with the value that needs none: blank, "yes" or "no".
    #[serde(default, skip_serializing_if = "is_default")]
    pub unlearnt: BTreeMap<String, String>,
    /// Columns that the person who showed the job made no use of.
    #[serde(default, skip_serializing_if = "is_default")]
    pub unused: Vec<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub answer: Option<Reading>,
}

/// A screen's number, from 1, or "end".
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Link {
    End,
    #[serde(untagged)]
    Screen(usize),
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Screen {
    #[serde(default, skip_serializing_if = "is_default")]
    pub kind: ScreenKind,
    /// The path that it was met at.
    pub page: String,
    pub steps: Vec<Step>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub next: Vec<Link>,
}

/// Banners and sign-ins have no place in the job's order. They are dealt with whenever they come.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ScreenKind {
    #[default]
    Page,
    Dialog,
    Banner,
    SignIn,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Step {
    pub action: Verb,
    #[serde(skip_serializing_if = "is_default")]
    pub target: Option<Locator>,
    #[serde(skip_serializing_if = "is_default")]
    pub value: Option<String>,
    /// For the first of several options: all that are to be selected in the end.
    #[serde(skip_serializing_if = "is_default")]
    pub selection: Option<Vec<String>>,
    /// What becomes of its parameter's value first.
    #[serde(skip_serializing_if = "is_default")]
    pub convert: Option<Conversion>,
    /// It is left out where all these parameters are blank.
    #[serde(skip_serializing_if = "is_default")]
    pub serves: Vec<String>,
    /// It is left out where its control is not there.
    #[serde(skip_serializing_if = "is_default")]
    pub optional: bool,
    /// It is taken only where the step before has not had its usual effect.
    #[serde(skip_serializing_if = "is_default")]
    pub instead: bool,
    /// Its key takes a suggestion, which has to be the value that was typed.
    #[serde(skip_serializing_if = "is_default")]
    pub picks: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub lines: LineUse,
    /// Set if the entered values leave their fields with it, and so are checked before.
    #[serde(skip_serializing_if = "is_default")]
    pub sends: Option<Sending>,
    /// It stands for a write, on a site where no request shows one.
    #[serde(skip_serializing_if = "is_default")]
    pub saves: bool,
    /// The seconds that its effect and the next control get, beyond the usual.
    #[serde(skip_serializing_if = "is_default")]
    pub patience: u32,
    /// Why only a model can take it.
    #[serde(skip_serializing_if = "is_default")]
    pub needs_model: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub effect: Effect,
}

/// A step's part in a job for a group of rows.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct LineUse {
    /// It is taken if and only if a row is left.
    #[serde(skip_serializing_if = "is_default")]
    pub if_more: bool,
    /// It moves on to the next row.
    #[serde(skip_serializing_if = "is_default")]
    pub advances: bool,
    /// Its values are the current row's, and not the first's.
    #[serde(skip_serializing_if = "is_default")]
    pub own_values: bool,
}

/// Values that were no longer in their fields as they were entered, by their templates.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Sending {
    /// The page showed them elsewhere, as it does a chip or an order's line.
    #[serde(skip_serializing_if = "is_default")]
    pub moved: Vec<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub gone: Vec<String>,
}

/// How a person would find a control.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Locator {
    pub role: String,
    pub name: String,
    #[serde(skip_serializing_if = "is_default")]
    pub in_dialog: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub within: Option<Container>,
    /// A heading of the page that names a parameter.
    #[serde(skip_serializing_if = "is_default")]
    pub heading: Option<String>,
    /// Tells twins apart where nothing that a person sees does.
    #[serde(skip_serializing_if = "is_default")]
    pub attribute: Option<(String, String)>,
    /// Finds a field whose name has changed.
    #[serde(skip_serializing_if = "is_default")]
    pub key: Option<(String, String)>,
    /// Among fields that nothing else tells apart: its place from 0, and how many there are.
    #[serde(skip_serializing_if = "is_default")]
    pub place: Option<(usize, usize)>,
    /// Each row of a group has the next of these twins, from this place on.
    #[serde(skip_serializing_if = "is_default")]
    pub first_place: Option<usize>,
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

/// What followed a step, the strongest evidence first.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Effect {
    #[serde(skip_serializing_if = "is_default")]
    pub writes: Vec<ExpectedWrite>,
    #[serde(skip_serializing_if = "is_default")]
    pub downloads: bool,
    /// The path that it led to.
    #[serde(skip_serializing_if = "is_default")]
    pub page: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub empties_form: bool,
    /// The page after it had a password field, so that is no sign of being signed out.
    #[serde(skip_serializing_if = "is_default")]
    pub has_password: bool,
    /// Lines that went, where none came.
    #[serde(skip_serializing_if = "is_default")]
    pub removes: Vec<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub changes_page: bool,
    /// No line came or went.
    #[serde(skip_serializing_if = "is_default")]
    pub is_quiet: bool,
    /// Lines and messages that were new.
    #[serde(skip_serializing_if = "is_default")]
    pub shows: Vec<String>,
    /// Warnings that came too, and may come again.
    #[serde(skip_serializing_if = "is_default")]
    pub tolerates: Vec<String>,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ExpectedWrite {
    pub method: String,
    pub path: String,
    #[serde(skip_serializing_if = "is_default")]
    pub operation: String,
    #[serde(skip_serializing_if = "is_default")]
    pub is_form: bool,
    /// The kind of its answer.
    pub answer: String,
    #[serde(skip_serializing_if = "is_default")]
    pub redirect: Option<String>,
    /// The template of each value, with the fields that held it.
    #[serde(skip_serializing_if = "is_default")]
    pub carries: BTreeMap<String, Vec<String>>,
    /// The step made this call more than once, so one of them may lack a value.
    #[serde(skip_serializing_if = "is_default")]
    pub is_repeated: bool,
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
