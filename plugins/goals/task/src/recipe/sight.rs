//! A page as plain data, as far as it can tell what came of a step.

use super::words::{squeezed, words_of};
use crate::journal::alerts_of;
use bucle_sdk::prelude::*;

const MESSAGES: &str = "[role=status], [role=alert], [aria-live], output, .success, .message, .toast, .notice, .flash, \
    .alert, .warning, .confirmation, [class*=-success], [class*=flash-]";
const MAX_MESSAGE: usize = 300;
const GOOD_CLASSES: &[&str] = &["success", "positive", "confirm"];
const GOOD_WORDS: &[&str] =
    &["saved", "added", "created", "updated", "changed", "successfully", "success", "thank", "thanks"];
const NEGATIONS: &[&str] = &[
    "not", "no", "never", "t", "cannot", "unable", "failed", "error", "invalid", "already", "nicht", "kein", "fehler",
    "pas", "erreur", "non",
];

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Tone {
    Good,
    Neutral,
    Bad,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Message {
    pub text: String,
    pub tone: Tone,
    /// It came and went since the last step.
    #[serde(default)]
    pub is_gone: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Field {
    pub id: u64,
    pub name: String,
    pub value: String,
    pub is_password: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Sight {
    pub url: String,
    pub status: Option<u16>,
    /// The question of an open dialog.
    pub dialog: Option<String>,
    pub lines: Vec<String>,
    pub headings: Vec<String>,
    pub messages: Vec<Message>,
    pub fields: Vec<Field>,
}

pub fn lines_of(text: &str) -> Vec<String> {
    text.lines().map(squeezed).filter(|line| !line.is_empty()).collect()
}

pub fn is_negative(text: &str) -> bool {
    words_of(text).any(|word| NEGATIONS.contains(&word.as_str()))
}

/// Success is often announced as an alert too.
pub fn tone_of(text: &str, otherwise: Tone) -> Tone {
    let says_success = words_of(text).any(|word| GOOD_WORDS.contains(&word.as_str())) && !is_negative(text);
    if says_success { Tone::Good } else { otherwise }
}

fn messages_of(page: &Page) -> Vec<Message> {
    let mut messages = Vec::<Message>::new();
    let mut good = Vec::new();
    for element in page.query(MESSAGES).unwrap_or_default().iter().filter(|element| !element.is("hidden")) {
        let text = element.text();
        let class = element.attribute("class").unwrap_or_default();
        if GOOD_CLASSES.iter().any(|word| class.contains(word)) && element.mark().is_none() {
            good.push(squeezed(&text));
        }
        if text.len() > 4 * MAX_MESSAGE || element.role() == "button" {
            continue;
        }
        // Such as the one that closes it.
        let controls = element.query("button, a[href='#']").unwrap_or_default();
        let lines = lines_of(&text)
            .into_iter()
            .filter(|line| controls.iter().all(|it| squeezed(&it.text()) != *line));
        messages.extend(lines.map(|text| Message { tone: tone_of(&text, Tone::Neutral), text, is_gone: false }));
    }
    for alert in alerts_of(page).into_iter().filter(|alert| !alert.is_old) {
        let text = squeezed(&alert.text);
        messages.retain(|line| !text.contains(&line.text));
        let tone = tone_of(&text, if alert.is_gone { Tone::Neutral } else { Tone::Bad });
        messages.push(Message { text, tone, is_gone: alert.is_gone });
    }
    for message in &mut messages {
        if good
            .iter()
            .any(|text| !text.is_empty() && (text.contains(&message.text) || message.text.contains(text)))
        {
            message.tone = Tone::Good;
        }
    }
    messages.retain(|message| message.text.len() <= 2 * MAX_MESSAGE && message.text.contains(char::is_alphabetic));
    messages.dedup();
    messages
}

impl Sight {
    pub fn of(page: &Page) -> Self {
        let field = |control: &Element| {
            let value = control.value()?;
            Some(Field { id: control.id(), name: control.name(), value, is_password: control.is("password") })
        };
        Self {
            url: page.url(),
            status: page.status(),
            dialog: page.dialog().map(|dialog| squeezed(&dialog.message)),
            lines: lines_of(&page.text()),
            headings: super::locating::headings(page),
            messages: messages_of(page),
            fields: page.controls().iter().filter_map(field).collect(),
        }
    }

    pub fn passwords(&self) -> usize {
        self.fields.iter().filter(|field| field.is_password).count()
    }
}
