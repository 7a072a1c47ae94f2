//! Keeps personal data out of what a run hands over. Its reasons never quote what they found.

use bucle_personal::{bank_numbers, card_numbers, email_addresses, phone_numbers};
use bucle_sdk::prelude::*;

type Find = fn(&str) -> Vec<String>;

const KINDS: &[(&str, Find)] = &[
    ("an e-mail address", email_addresses),
    ("a bank account's number", bank_numbers),
    ("a card number", card_numbers),
    ("a phone number", phone_numbers),
];

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct NoPersonalData {
    /// Addresses and numbers that may pass, such as a firm's own. `@example.com` stands for all of a domain's.
    allow: Vec<String>,
}

impl NoPersonalData {
    fn is_allowed(&self, found: &str) -> bool {
        let bare = |text: &str| text.to_lowercase().replace(|letter: char| !letter.is_alphanumeric(), "");
        self.allow
            .iter()
            .map(|allowed| allowed.trim().to_lowercase())
            .any(|allowed| match allowed.find('@') {
                Some(0) => found.ends_with(&allowed),
                Some(_) => found == allowed,
                None => bare(found) == bare(&allowed),
            })
    }

    fn found_in_text(&self, text: &str) -> Option<&'static str> {
        let mut kinds = KINDS.iter();
        kinds
            .find(|(_, find)| find(text).iter().any(|found| !self.is_allowed(found)))
            .map(|(kind, _)| *kind)
    }

    fn found_in(&self, value: &Value) -> Option<&'static str> {
        match value {
            Value::String(text) => self.found_in_text(text),
            Value::Number(number) => self.found_in_text(&number.to_string()),
            Value::Array(items) => items.iter().find_map(|item| self.found_in(item)),
            Value::Object(fields) => fields
                .iter()
                .find_map(|(key, field)| self.found_in_text(key).or_else(|| self.found_in(field))),
            Value::Null | Value::Bool(_) => None,
        }
    }

    fn verdict_on(&self, value: &Value) -> Verdict {
        self.found_in(value)
            .map_or_else(Verdict::allow, |kind| Verdict::deny(format!("it holds {kind}; leave that out")))
    }
}

impl Policy for NoPersonalData {
    type Settings = Self;
    const ACTIONS: &[&str] = &["done"];
    const IGNORES_OTHER_ACTIONS: bool = true;
    const OUTFLOWS: &[&str] = &["record", "log", "memory"];

    fn configure(&mut self, settings: Self) -> Result<()> {
        *self = settings;
        Ok(())
    }

    fn check(&self, _: &Page, action: &Action) -> Result<Verdict> {
        Ok(self.verdict_on(&action.arguments()["output"]))
    }

    fn check_outflow(&self, outflow: &Outflow) -> Result<Verdict> {
        let content = outflow.content();
        Ok(self.verdict_on(&match outflow.kind().as_str() {
            // A log entry quotes JSON, whose escapes would join a letter to the number after them.
            "log" => content.replace("\\n", " ").replace("\\t", " ").into(),
            _ => serde_json::from_str(&content)?,
        }))
    }
}

export_policy!(NoPersonalData);
