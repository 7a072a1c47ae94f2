//! Finds the narrowest rule for each field of a write that the same job's other rows will still satisfy.

use super::format::add_rules;
use bucle_core::text::squeeze;
use bucle_core::{Input, InputKind, RequestField};
use serde_json::{Value, json};
use std::collections::{BTreeMap, BTreeSet};

/// A value as short as this turns up in other fields by chance.
const SHORT: usize = 3;

pub struct Learner<'a> {
    pub rows: &'a [Vec<(String, String)>],
    pub start_path: &'a str,
    /// What the run entered from no parameter, and no rule pins.
    pub enters: BTreeSet<String>,
}

fn truth(text: &str) -> Option<bool> {
    match text.trim().to_lowercase().as_str() {
        "yes" | "y" | "true" | "on" | "1" | "x" | "ja" | "oui" | "sí" | "si" | "✓" => Some(true),
        "no" | "n" | "false" | "off" | "0" | "nein" | "non" => Some(false),
        _ => None,
    }
}

/// The text of a page must not pass for a rule.
fn fixed(text: &str) -> Value {
    if text == "*" || text.contains("{{") { json!({"equals": text}) } else { json!(text) }
}

/// Forms number their lines, and other records have more or fewer.
fn without_numbers(name: &str) -> String {
    let mut general = String::new();
    for letter in name.chars() {
        let letter = if letter.is_ascii_digit() { '*' } else { letter };
        general.extend((letter != '*' || !general.ends_with('*')).then_some(letter));
    }
    general
}

impl Learner<'_> {
    pub fn values(&self) -> impl Iterator<Item = (&str, &str)> {
        let all = self.rows.iter().flatten().map(|(name, value)| (name.as_str(), value.trim()));
        all.filter(|(_, value)| !value.is_empty())
    }

    /// The text with `{{name}}` for each value that is in it as whole words; none if there is none.
    pub fn template(&self, text: &str) -> Option<String> {
        let mut template = String::new();
        let mut rest = text;
        let mut is_word_start = true;
        while let Some(letter) = rest.chars().next() {
            let is_here = |(_, value): &(&str, &str)| {
                let after = rest.strip_prefix(value).filter(|_| value.chars().count() > 1 || *value == text);
                is_word_start && after.is_some_and(|after| !after.starts_with(char::is_alphanumeric))
            };
            let length = match self.values().filter(is_here).max_by_key(|(_, value)| value.len()) {
                Some((name, value)) => {
                    template += &format!("{{{{{name}}}}}");
                    value.len()
                }
                None => {
                    template.push(letter);
                    letter.len_utf8()
                }
            };
            is_word_start = !rest[..length].ends_with(char::is_alphanumeric);
            rest = &rest[length..];
        }
        (template != text && !text.contains("{{")).then_some(template)
    }

    pub fn note_entered<'a>(&mut self, inputs: impl IntoIterator<Item = &'a Input>) {
        for input in inputs.into_iter().filter(|input| input.parameters.is_empty()) {
            self.enters.insert(self.template(&input.text).unwrap_or_else(|| input.text.clone()));
        }
    }

    /// The rule for a box or a yes/no field; none for any other.
    fn yes_no_rule(&self, values: &[&RequestField]) -> Option<Value> {
        let inputs = || values.iter().flat_map(|field| &field.inputs);
        if inputs().any(|input| input.kind != InputKind::Ticked || !input.parameters.is_empty()) {
            return None;
        }
        let is_box = inputs().next().is_some();
        let state_of = |field: &&RequestField| {
            truth(&field.value).or((!field.inputs.is_empty()).then_some(!field.value.is_empty()))
        };
        let state = values.iter().map(state_of).try_fold(false, |so_far, own| Some(so_far | own?))?;
        let letters = |text: &str| text.to_lowercase().replace(|letter: char| !letter.is_alphabetic(), "");
        let label = letters(&String::from_iter(inputs().map(|it| &*it.text).chain([&*values[0].name])));
        let agreeing: Vec<_> = self.values().filter(|(_, cell)| truth(cell) == Some(state)).collect();
        let alike = agreeing.iter().find(|(name, _)| name.len() > 2 && label.contains(&letters(name)));
        let words: Vec<_> = agreeing.iter().filter(|(_, cell)| cell.parse::<u8>().is_err()).collect();
        let only = words.first().copied().filter(|_| is_box && words.len() == 1);
        // A 0 or 1 that the page put there may be a count or an id.
        let is_worded = values.iter().all(|field| field.value.len() > 1 && truth(&field.value).is_some());
        let is_plain_box = is_box && values.iter().all(|field| field.value.is_empty() || truth(&field.value).is_some());
        // Such a box says whether another field is filled in, as "Due" does beside a date.
        let is_switch =
            (is_box || is_worded) && self.values().any(|(name, _)| letters(name) == letters(&values[0].name));
        match alike.or(only) {
            _ if is_switch && alike.is_none() => Some(json!([true, false])),
            Some((name, _)) => Some(json!({"from": name})),
            None => (is_worded || is_plain_box).then_some(json!(state)),
        }
    }

    fn rules_for_parameter(&self, field: &RequestField, name: &str, input: &Input) -> Value {
        let is_verbatim = self.values().any(|(own, cell)| own == name && squeeze(cell) == squeeze(&field.value));
        let is_sure = field.is_own || field.value.chars().count() > SHORT;
        let from = json!({"from": name});
        match () {
            () if is_verbatim && is_sure && input.kind == InputKind::Typed && !field.is_figure => {
                json!(format!("{{{{{name}}}}}"))
            }
            () if field.is_own || is_sure && (is_verbatim || field.is_figure) => from,
            // What a page derives from a value may not show it in every row.
            () => json!([from, null]),
        }
    }

    fn rules_for(&mut self, field: &RequestField) -> Vec<Value> {
        let pinned = || self.template(&field.value).map_or_else(|| fixed(&field.value), Value::from);
        let is_whole = |input: &Input| input.kind == InputKind::Typed && squeeze(&input.text) == squeeze(&field.value);
        let is_composed = field.inputs.iter().any(|input| input.parameters.is_empty() && is_whole(input));
        if field.is_command || is_composed {
            // A 1 that was typed is also the first record's id.
            let may_be_chance = !field.is_command && !field.is_own && field.value.chars().count() <= SHORT;
            return [pinned()].into_iter().chain(may_be_chance.then_some(Value::Null)).collect();
        }
        let named = field
            .inputs
            .iter()
            .flat_map(|input| input.parameters.iter().map(move |name| (name, input)));
        let rules: Vec<_> = named.map(|(name, input)| self.rules_for_parameter(field, name, input)).collect();
        if !rules.is_empty() {
            self.note_entered(&field.inputs);
            return rules;
        }
        let is_choice = |input: &Input| input.text.eq_ignore_ascii_case(&field.value);
        if field.is_own || field.inputs.iter().any(is_choice) {
            return vec![fixed(&field.value)];
        }
        self.note_entered(&field.inputs);
        // A form that sends its record's name along says whose it is.
        let is_distinct = field.value.chars().count() > SHORT && truth(&field.value).is_none();
        let record = field.parameters.first().filter(|_| is_distinct);
        vec![record.map_or(Value::Null, |name| json!({"from": name}))]
    }

    pub fn fields_of_write(&mut self, fields: &[RequestField]) -> BTreeMap<String, Value> {
        let mut by_name = BTreeMap::<&str, Vec<&RequestField>>::new();
        fields.iter().for_each(|field| by_name.entry(&field.name).or_default().push(field));
        let yes_no_rules = Vec::from_iter(by_name.values().filter_map(|values| self.yes_no_rule(values)));
        let is_shared = |rule: &Value| rule.is_object() && yes_no_rules.iter().filter(|it| *it == rule).count() > 1;
        let mut learnt = BTreeMap::new();
        for (name, values) in by_name {
            let rules = match self.yes_no_rule(&values) {
                // Beside a box, a hidden field of nearly its name may only say that the form has it.
                Some(rule) if is_shared(&rule) && values.iter().all(|field| field.inputs.is_empty()) => {
                    vec![rule, Value::Null]
                }
                Some(rule) => vec![rule],
                None => values.iter().flat_map(|field| self.rules_for(field)).collect(),
            };
            let is_general = self.rows.len() > 1 || rules.iter().all(Value::is_null);
            let name = if is_general { without_numbers(name) } else { name.into() };
            rules.into_iter().for_each(|rule| add_rules(&mut learnt, name.clone(), rule));
        }
        learnt
    }

    /// A form that is fetched again as it is filled in may lose hidden fields, which another row's still has.
    pub fn dropped_fields(earlier: &[RequestField], now: &[RequestField]) -> Vec<String> {
        let names = BTreeSet::from_iter(now.iter().map(|field| &field.name));
        let (kept, dropped): (Vec<_>, Vec<_>) = earlier.iter().partition(|field| names.contains(&field.name));
        let is_same_form = kept.len() > 2 * dropped.len();
        let dropped = dropped
            .into_iter()
            .filter(|field| is_same_form && field.inputs.is_empty() && !field.is_command);
        dropped.map(|field| without_numbers(&field.name)).collect()
    }

    /// What the page put in differs each time, so only the outermost names are held.
    pub fn fields_of_side_request(&mut self, fields: &[RequestField]) -> BTreeMap<String, Value> {
        let mut learnt = BTreeMap::new();
        for field in fields {
            if field.inputs.is_empty() && !field.is_command {
                let outermost = field.name.find(['.', '[']).map(|end| format!("{}*", &field.name[..=end]));
                add_rules(&mut learnt, without_numbers(outermost.as_ref().unwrap_or(&field.name)), Value::Null);
                continue;
            }
            let rules = self.rules_for(field).into_iter().chain((!field.is_command).then_some(Value::Null));
            rules.for_each(|rule| add_rules(&mut learnt, field.name.clone(), rule));
        }
        learnt
    }
}
