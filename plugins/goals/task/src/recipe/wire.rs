//! The writes that a step is expected to cause, held against the run's receipts.

use super::format::ExpectedWrite;
use super::words::{Words, is_at, plain, without_numbers};
use bucle_sdk::Write;

/// A receipt cuts a long value.
const COMPARED_LETTERS: usize = 500;

/// A text that a step has typed or uploaded, and that a write has to carry if it did in the lesson.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct SentValue {
    pub template: String,
    pub text: String,
}

impl SentValue {
    /// The fields that hold it. The numbers in their names count a form's lines.
    pub fn fields_in(&self, write: &Write) -> Vec<String> {
        let start = |text: &str| plain(text).chars().take(COMPARED_LETTERS).collect::<String>();
        let holding = write.carries.iter().filter(|(_, value)| start(value) == start(&self.text));
        holding.map(|(field, _)| without_numbers(field)).collect()
    }
}

impl ExpectedWrite {
    pub fn of(write: &Write, values: &[SentValue], words: &Words) -> Self {
        let mut expected = Self {
            method: write.method.clone(),
            path: words.path_pattern(&write.url),
            operation: write.operation.clone(),
            is_form: write.is_form,
            answer: write.answer_kind.clone().unwrap_or_default(),
            redirect: write.redirect.as_ref().map(|url| words.path_pattern(url)),
            ..Self::default()
        };
        for value in values {
            for field in value.fields_in(write).into_iter().filter(|field| !words.leaks(field)) {
                let fields = expected.carries.entry(value.template.clone()).or_default();
                fields.extend((!fields.contains(&field)).then_some(field));
            }
        }
        expected
    }

    pub fn is_same_call(&self, other: &Self) -> bool {
        (&self.method, &self.path, &self.operation) == (&other.method, &other.path, &other.operation)
    }

    pub fn has_address_of(&self, write: &Write, words: &Words) -> bool {
        (&self.method, &self.operation, self.is_form) == (&write.method, &write.operation, write.is_form)
            && is_at(&self.path, &write.url, words)
    }

    /// The texts that no write of this call may leave without.
    pub fn required_values(&self, values: &[SentValue]) -> Vec<String> {
        // A script may send a list in parts, though the lesson's was too short to show that. A form cannot.
        let is_single = |value: &SentValue| values.iter().filter(|it| it.template == value.template).count() == 1;
        let is_required = |value: &&SentValue| {
            let is_due = self.carries.contains_key(&value.template) && value.text.contains(char::is_alphanumeric);
            is_due && !self.is_repeated && (self.is_form || is_single(value))
        };
        values.iter().filter(is_required).map(|value| value.text.clone()).collect()
    }

    /// The first value that none of these writes has where the lesson's had it.
    pub fn lost_value<'a>(&self, writes: &[&Write], values: &'a [SentValue]) -> Option<&'a SentValue> {
        let is_lost = |value: &&SentValue| {
            let Some(fields) = self.carries.get(&value.template) else { return false };
            let is_carried = |write: &&Write| value.fields_in(write).iter().any(|field| fields.contains(field));
            value.text.contains(char::is_alphanumeric) && !writes.iter().any(is_carried)
        };
        values.iter().find(is_lost)
    }
}

/// As in `POST /customers`.
pub fn told(write: &Write) -> String {
    format!("{} {}", write.method, &write.url[super::words::path_start(&write.url)..])
}
