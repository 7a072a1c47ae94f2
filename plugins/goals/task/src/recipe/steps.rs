//! What can be said of a step by itself.

use super::format::{Locator, Step};
use super::values::Conversion;
use super::words::{Words, names_in};
use crate::reply::Verb;
use bucle_sdk::prelude::*;

pub const OPTION_ROLES: &[&str] = &["option", "radio", "menuitemradio", "menuitemcheckbox"];

impl Locator {
    /// The parameters that say which control it is.
    pub fn parameters(&self) -> Vec<String> {
        let cells = self.within.iter().flat_map(|container| &container.holds).map(|cell| &cell.text);
        let attribute = self.attribute.iter().map(|(_, value)| value);
        cells
            .chain([&self.name])
            .chain(&self.heading)
            .chain(attribute)
            .flat_map(|text| names_in(text))
            .collect()
    }
}

impl Step {
    /// The host itself makes sure that these have their effect.
    pub fn enters_data(&self) -> bool {
        matches!(self.action, Verb::Type | Verb::Insert | Verb::Select | Verb::Check | Verb::Uncheck | Verb::Upload)
            || self.convert == Some(Conversion::Day)
    }

    /// Whether a page could take it as the word to save.
    pub fn can_send(&self) -> bool {
        matches!(self.action, Verb::Click | Verb::DoubleClick | Verb::Press | Verb::Dialog | Verb::Drag)
            && !self.enters_data()
    }

    pub fn has_role(&self, roles: &[&str]) -> bool {
        self.target.as_ref().is_some_and(|target| roles.contains(&target.role.as_str()))
    }

    pub fn is_in_dialog(&self) -> bool {
        self.action == Verb::Dialog || self.target.as_ref().is_some_and(|target| target.in_dialog)
    }

    pub fn writes(&self) -> bool {
        self.saves || !self.effect.writes.is_empty()
    }

    pub fn parameters(&self) -> Vec<String> {
        let in_values = self.value.iter().chain(self.selection.iter().flatten()).flat_map(|text| names_in(text));
        let mut names: Vec<_> = in_values.chain(self.target.iter().flat_map(Locator::parameters)).collect();
        names.extend(self.serves.iter().filter(|_| self.needs_model.is_some()).cloned());
        names.dedup();
        names
    }

    /// The same action on the same control, whatever the value. For a step that picks, the control is its value.
    pub fn is_same_move(&self, other: &Self) -> bool {
        let is_box = |step: &Self| matches!(step.action, Verb::Check | Verb::Uncheck);
        let name = |step: &Self| {
            let Locator { role, name, in_dialog, within, attribute, place, .. } = step.target.clone()?;
            Some((role, name, in_dialog, within.map(|container| container.holds), attribute, place.map(|it| it.0)))
        };
        (self.action == other.action || is_box(self) && is_box(other))
            && name(self) == name(other)
            && (self.value == other.value || self.enters_data() && self.target.is_some())
    }

    /// As in `type "Acme" into textbox "Name"`. Without `words`, parameters keep their braces.
    pub fn told(&self, words: Option<&Words>) -> String {
        let filled = |text: &str| words.map_or_else(|| text.to_owned(), |words| words.fill(text)).replace("{*}", "…");
        let value = self
            .value
            .as_deref()
            .map(|value| format!("{:?}", crate::journal::clip(&filled(value), 80)));
        let mut control = String::new();
        if let Some(target) = &self.target {
            control = match filled(&target.name).trim_matches('…') {
                "" => format!("the unnamed {}", target.role),
                _ => format!("{} {:?}", target.role, filled(&target.name)),
            };
            let marks = target.within.iter().flat_map(|container| &container.holds);
            control.extend(marks.map(|mark| format!(" beside {:?}", filled(&mark.text))));
        }
        let verb = json!(self.action).as_str().unwrap_or_default().to_owned();
        match (self.action, value) {
            (_, Some(value)) if self.convert == Some(Conversion::Day) => format!("pick {value} in the calendar"),
            (Verb::Check, Some(value)) => format!("tick or untick {control} by {value}"),
            (Verb::Type | Verb::Insert | Verb::Upload, Some(value)) => format!("{verb} {value} into {control}"),
            (_, Some(value)) if control.is_empty() => format!("{verb} {value}"),
            (_, Some(value)) => format!("{verb} {value} in {control}"),
            (_, None) => format!("{verb} {control}").trim().into(),
        }
    }
}
