//! Holds a request's fields against the rules of an entry.

use crate::format::{Entry, Rule};
use crate::patterns::{Row, filled, name_fits, names_in};
use bucle_sdk::prelude::*;
use bucle_sdk::{Field, Input};
use std::collections::BTreeMap;

/// A value as short as this turns up in other fields by chance.
const SHORT: usize = 3;
const MAX_QUOTED: usize = 60;

pub struct Judge<'a> {
    pub rows: &'a [Row],
    pub enters: Option<&'a [String]>,
}

fn truth(text: &str) -> Option<bool> {
    match text.trim().to_lowercase().as_str() {
        "yes" | "y" | "true" | "on" | "1" | "x" | "ja" | "oui" | "sí" | "si" | "✓" => Some(true),
        "no" | "n" | "false" | "off" | "0" | "nein" | "non" => Some(false),
        _ => None,
    }
}

fn squeezed(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

fn quoted(text: &str) -> String {
    let start: String = text.chars().take(MAX_QUOTED).collect();
    json!(if start.len() < text.len() { start + "…" } else { start }).to_string()
}

/// Whether a yes/no field says yes; none for any other. A form may send a hidden "0" along with its box.
fn state_of(values: &[&Field]) -> Option<bool> {
    let state = |field: &&Field| {
        let is_box = field.inputs.iter().all(|input| input.kind == "ticked") && !field.inputs.is_empty();
        truth(&field.value).or(field.value.is_empty().then_some(false)).or(is_box.then_some(true))
    };
    values.iter().map(state).try_fold(false, |so_far, own| Some(so_far | own?))
}

impl Judge<'_> {
    fn cells(&self, name: &str) -> impl Iterator<Item = &str> {
        self.rows.iter().filter_map(move |row| Some(row.get(name)?.trim()))
    }

    fn is_listed(&self, input: &Input) -> bool {
        let is_it = |template: &String| self.rows.iter().any(|row| filled(template, row).as_ref() == Some(&input.text));
        self.enters.is_some_and(|all| all.iter().any(is_it))
    }

    /// It is the row's, a beginning of that as for a search, or something that the clean run entered too.
    fn is_explained(&self, input: &Input) -> bool {
        let begins = |cell: &String| cell.to_lowercase().starts_with(&input.text.to_lowercase());
        let is_beginning = input.kind == "typed" && self.rows.iter().flat_map(Row::values).any(begins);
        !input.parameters.is_empty() || self.is_listed(input) || is_beginning
    }

    /// The row's values also stand in fields that the page derives, such as a slug or the address to return to.
    fn is_left_to_page(&self, field: &Field) -> bool {
        let is_copy = |input: &Input| {
            input.text.chars().count() > SHORT && input.parameters.iter().any(|name| field.parameters.contains(name))
        };
        !field.is_own && field.inputs.iter().all(|input| self.is_explained(input) && !is_copy(input))
    }

    fn fits_template(&self, template: &str, field: &Field, row: &Row) -> bool {
        let Some(wanted) = filled(template, row).map(|text| squeezed(&text)) else { return false };
        let held = squeezed(&field.value);
        let names = names_in(template);
        // A blank cell leaves a field as it is.
        let is_blank = !names.is_empty() && names.iter().all(|name| row[*name].trim().is_empty());
        let has_page_changed_case = !names.is_empty()
            && held.to_lowercase() == wanted.to_lowercase()
            && field.inputs.iter().all(|input| input.kind != "typed" || squeezed(&input.text) != held);
        held == wanted || has_page_changed_case || is_blank && self.is_left_to_page(field)
    }

    fn comes_from(&self, name: &str, field: &Field) -> bool {
        let is_named = |names: &[String]| names.iter().any(|own| own == name);
        let has_value = is_named(&field.parameters) || field.inputs.iter().any(|input| is_named(&input.parameters));
        // The value's own words may have been entered elsewhere.
        let is_part = |input: &Input| !field.is_own && self.cells(name).any(|cell| cell.contains(&input.text));
        has_value && field.inputs.iter().all(|input| self.is_explained(input) || is_part(input))
            || self.cells(name).any(str::is_empty) && (field.value.is_empty() || self.is_left_to_page(field))
    }

    /// A box may send any word. One that the row wants ticked, and that came so, has no input to show for it.
    fn is_ticked_already(&self, name: &str, field: &Field) -> bool {
        let is_word = field.value.starts_with(char::is_alphabetic) && truth(&field.value).is_none();
        is_word && field.inputs.is_empty() && self.cells(name).any(|cell| truth(cell) == Some(true))
    }

    fn is_yes_no(&self, rule: &Rule) -> bool {
        matches!(rule, Rule::From(name) if self.cells(name).any(|cell| truth(cell).is_some()))
    }

    fn accepts(&self, rule: &Rule, field: &Field) -> bool {
        match rule {
            Rule::Anything => true,
            Rule::LeftToPage => self.is_left_to_page(field),
            Rule::YesNo(_) => false,
            Rule::Equals(text) => field.value == *text,
            Rule::Template(template) => self.rows.iter().any(|row| self.fits_template(template, field, row)),
            Rule::From(name) => self.comes_from(name, field) || self.is_ticked_already(name, field),
        }
    }

    fn accepts_all(&self, rules: &[&Rule], values: &[&Field]) -> bool {
        let wants = |rule: &Rule, state| match rule {
            Rule::YesNo(wanted) => *wanted == state,
            Rule::From(name) => self
                .cells(name)
                .any(|cell| truth(cell).or(cell.is_empty().then_some(false)) == Some(state)),
            _ => false,
        };
        let absent = Field::default();
        let mut each = values.iter().copied().chain(values.is_empty().then_some(&absent));
        state_of(values).is_some_and(|state| rules.iter().any(|rule| wants(rule, state)))
            || each.all(|field| rules.iter().any(|rule| self.accepts(rule, field)))
    }

    /// A side request may leave any field out. The error names the field, and the line that would allow it.
    pub fn check(&self, entry: &Entry, fields: &[Field], is_side: bool) -> Result<(), String> {
        let mut by_name = BTreeMap::<&str, Vec<&Field>>::new();
        fields.iter().for_each(|field| by_name.entry(&field.name).or_default().push(field));
        for name in entry.fields.keys().filter(|name| !is_side && !name.contains('*')) {
            by_name.entry(name).or_default();
        }
        // What the run entered says most about a refusal.
        let mut by_name = Vec::from_iter(by_name);
        by_name.sort_by_key(|(_, values)| values.iter().all(|field| field.inputs.is_empty()));
        for (name, values) in by_name {
            let rules: Vec<_> = match entry.fields.get(name) {
                Some(rules) => rules.0.iter().collect(),
                None => entry
                    .fields
                    .iter()
                    .filter(|(it, _)| name_fits(it, name))
                    .flat_map(|(_, it)| &it.0)
                    .collect(),
            };
            // An empty object or list has no parts, and goes by its own name.
            let has_parts = entry
                .fields
                .keys()
                .any(|it| it.strip_prefix(name).is_some_and(|rest| rest.starts_with('.')));
            let is_emptied =
                has_parts && values.iter().all(|field| field.inputs.is_empty() && field.value.len() <= "null".len());
            // In JSON, an application may send only what has changed.
            let is_unchanged = values.is_empty() && name.contains('.') && rules.iter().any(|rule| self.is_yes_no(rule));
            if is_emptied || is_unchanged || !rules.is_empty() && self.accepts_all(&rules, &values) {
                continue;
            }
            let unfit = values.iter().find(|field| rules.iter().all(|rule| !self.accepts(rule, field)));
            let (fault, rule) = match unfit {
                None => ("is missing".into(), "null".into()),
                Some(field) if rules.is_empty() => ("is not listed".into(), rule_for(field)),
                Some(field) => (format!("holds {}", quoted(&field.value)), rule_for(field)),
            };
            return Err(format!("its field {} {fault}; {}: {rule} would allow that", quoted(name), quoted(name)));
        }
        Ok(())
    }

    /// The request may hold them as ids, or changed beyond recognition.
    pub fn check_unseen(&self, inputs: &[Input]) -> Result<(), String> {
        match inputs.iter().find(|input| self.enters.is_some() && !self.is_explained(input)) {
            Some(input) => Err(format!(
                "the run has entered {0}, which the write may hold; {0} under \"enters\" would allow that",
                quoted(&input.text)
            )),
            None => Ok(()),
        }
    }
}

fn rule_for(field: &Field) -> String {
    let entered = field.inputs.iter().flat_map(|input| &input.parameters).next();
    match entered {
        Some(name) if field.inputs.len() == 1 => json!({"from": name}).to_string(),
        _ if field.inputs.is_empty() => "null".into(),
        _ => quoted(&field.value),
    }
}
