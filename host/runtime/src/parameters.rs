//! Fills in `{{name}}`, once: a value is never expanded again.

use super::spec::{Author, Given, RunSpec, Setting};
use anyhow::{bail, ensure};
use bucle_core::text::{clip, suggest};
use percent_encoding::utf8_percent_encode;
use serde_json::Value;
use std::collections::BTreeSet;
use std::ops::Range;

const MAX_NAME: usize = 64;

#[derive(Clone, Default)]
pub struct Parameters {
    values: Vec<(String, String)>,
    /// These stay as they are, for the goal to have filled in by the host.
    secret_names: Vec<String>,
}

fn is_name(text: &str) -> bool {
    let is_plain = text.chars().all(|letter| letter.is_alphanumeric() || "_- .".contains(letter));
    is_plain && (1..=MAX_NAME).contains(&text.len())
}

/// Each `{{name}}` in a text: where it stands, and the name.
fn placeholders(text: &str) -> impl Iterator<Item = (Range<usize>, &str)> {
    text.match_indices("}}").filter_map(|(close, _)| {
        let near = text.ceil_char_boundary(close.saturating_sub(2 * MAX_NAME));
        let open = near + text[near..close].rfind("{{")?;
        let name = text[open + 2..close].trim();
        is_name(name).then_some((open..close + 2, name))
    })
}

impl Parameters {
    pub fn of(spec: &RunSpec) -> anyhow::Result<Self> {
        let secret_names: Vec<_> = spec.secrets.iter().map(|secret| secret.name.clone()).collect();
        let is_secret = |name: &str| secret_names.iter().any(|secret| secret == name);
        for (index, (name, value)) in spec.parameters.iter().enumerate() {
            ensure!(is_name(name), "a parameter's name is letters, digits, spaces, - or _, not {:?}", clip(name, 100));
            ensure!(!is_secret(name), "{name} is both a secret and a parameter; rename one");
            let is_new = spec.parameters[..index].iter().all(|(earlier, _)| earlier != name);
            ensure!(is_new, "the parameter {name} is given twice; keep one");
            if let Some((_, secret)) = placeholders(value).find(|(_, inner)| is_secret(inner)) {
                bail!("the value of {name} names the secret {secret}, which no parameter may");
            }
        }
        Ok(Self { values: spec.parameters.clone(), secret_names })
    }

    pub fn is_empty(&self) -> bool {
        self.values.is_empty()
    }

    pub fn fill(&self, template: &str) -> anyhow::Result<String> {
        self.fill_with(template, |_, value| value.into())
    }

    fn fill_with(&self, template: &str, written: impl Fn(usize, &str) -> String) -> anyhow::Result<String> {
        let mut filled = String::new();
        let mut copied = 0;
        let is_to_fill = |name: &str| !self.is_empty() && self.secret_names.iter().all(|secret| secret != name);
        for (place, name) in placeholders(template).filter(|(_, name)| is_to_fill(name)) {
            let Some((_, value)) = self.values.iter().find(|(known, _)| known == name) else {
                let hint = suggest(name, self.values.iter().map(|(known, _)| known.as_str()));
                bail!("no parameter is given for {{{{{name}}}}}; {hint}");
            };
            filled += &template[copied..place.start];
            filled += &written(place.start, value);
            copied = place.end;
        }
        Ok(filled + &template[copied..])
    }

    /// Fills the strings in a value, so that no parameter can change its shape.
    pub fn fill_json(&self, value: &mut Value) -> anyhow::Result<()> {
        match value {
            Value::String(text) => *text = self.fill(text)?,
            Value::Array(items) => items.iter_mut().try_for_each(|item| self.fill_json(item))?,
            Value::Object(fields) => fields.values_mut().try_for_each(|field| self.fill_json(field))?,
            _ => {}
        }
        Ok(())
    }

    /// Values are percent-encoded, except one that the address begins with. Where a value has a say in the origin, the
    /// address is no longer the operator's own, and opens nothing private.
    pub fn fill_url(&self, url: &Given) -> anyhow::Result<Given> {
        let template = url.text.trim();
        let encoded = |at: usize, value: &str| match at {
            0 => value.trim().into(),
            _ => utf8_percent_encode(value, bucle_core::net::RESERVED).to_string(),
        };
        let text = self.fill_with(template, encoded)?;
        let host_start = template.find("://").map_or(0, |at| at + 3);
        let origin_end = template[host_start..].find(['/', '?', '#']).map_or(template.len(), |at| host_start + at);
        let is_spelt_out = text == template || placeholders(template).all(|(place, _)| place.start >= origin_end);
        Ok(Given { text, by: if is_spelt_out { url.by } else { Author::Parameter } })
    }
}

impl RunSpec {
    /// The names in `{{…}}` that a run has yet to be given values for, as far as its URL and settings spell them out.
    pub fn parameter_names(&self) -> BTreeSet<String> {
        let plugins = self.policies.list.iter().chain([&self.goal]);
        let settings = plugins.flat_map(|plugin| &plugin.settings).map(|(_, setting)| match setting {
            Setting::Json(value) => value.to_string(),
            Setting::Text(given) => given.text.clone(),
            Setting::Verbatim(_) => String::new(),
        });
        let of_policies = self.policies.settings.iter().map(|setting| setting.text.clone());
        let mut names = BTreeSet::new();
        for text in settings.chain(of_policies).chain([self.url.text.clone()]) {
            names.extend(placeholders(&text).map(|(_, name)| name.to_owned()));
        }
        names.retain(|name| self.secrets.iter().all(|secret| secret.name != *name));
        names.retain(|name| self.parameters.iter().all(|(given, _)| given != name));
        names
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn given(values: &[(&str, &str)]) -> Parameters {
        let values = values.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect();
        Parameters { values, secret_names: vec!["KEY".into()] }
    }

    #[test]
    fn a_value_is_filled_in_once() {
        let parameters = given(&[("a", "{{b}}"), ("b", "2")]);
        assert_eq!(
            parameters.fill(r#"{"x":{"y":"{{a}} {{ b }} {{KEY}}"}}"#).unwrap(),
            r#"{"x":{"y":"{{b}} 2 {{KEY}}"}}"#
        );
        assert!(parameters.fill("{{c}}").unwrap_err().to_string().contains("{{c}}"));
        assert_eq!(given(&[]).fill("{{c}}").unwrap(), "{{c}}");
    }

    #[test]
    fn only_an_origin_that_is_spelt_out_is_the_operators() {
        let parameters = given(&[("name", "A&B/ü"), ("port", "81"), ("link", "http://10.0.0.1/?a=b")]);
        for (template, filled, by) in [
            ("http://localhost/?q={{name}}", "http://localhost/?q=A%26B%2F%C3%BC", Author::Operator),
            ("http://localhost:{{port}}/", "http://localhost:81/", Author::Parameter),
            ("{{link}}", "http://10.0.0.1/?a=b", Author::Parameter),
        ] {
            let url = parameters.fill_url(&Author::Operator.gives(template)).unwrap();
            assert_eq!((url.text.as_str(), url.by), (filled, by));
        }
    }
}
