//! Follows the page from just before a step, and says what was new.

use super::format::Effect;
use super::sight::{Message, Sight, Tone, is_negative, tone_of};
use super::words::{Words, squeezed, words_of};
use bucle_sdk::run::Fact;
use std::collections::HashMap;
use std::rc::Rc;

/// More new lines than this are a list or a page, whose lines are data.
pub const FEW_LINES: usize = 3;
const MAX_LINE: usize = 300;

/// The lines of `these` beyond those of `those`, counting repeats.
pub fn beyond(these: &[String], those: &[String]) -> Vec<String> {
    let mut known: HashMap<&str, usize> = HashMap::new();
    for line in those {
        *known.entry(line).or_default() += 1;
    }
    let mut is_known = |line: &str| known.get_mut(line).filter(|count| **count > 0).map(|count| *count -= 1).is_some();
    these.iter().filter(|line| !is_known(line)).cloned().collect()
}

/// Whether a message says what a learnt one did. It may name other things, and must not deny it.
pub fn is_similar(pattern: &str, text: &str, words: &Words) -> bool {
    let learnt = words.constant_part(pattern);
    let wanted: Vec<_> = words_of(&learnt).collect();
    let shown: Vec<_> = words_of(text).collect();
    let shared = wanted.iter().filter(|word| shown.contains(word)).count();
    let has_values = words.has_values_of(pattern, text);
    let is_denied = is_negative(&words.constant_part(&words.pattern(text))) != is_negative(&learnt);
    words.fits(pattern, text) || shared > 0 && shared * 10 >= wanted.len() * 7 && has_values && !is_denied
}

#[derive(Clone, Default)]
pub struct Watch {
    pub before: Rc<Sight>,
    pub now: Rc<Sight>,
    /// The host's step in which it began.
    pub first_step: u32,
    /// The name and text of each field that was typed into before it.
    pub typed: Vec<(String, String)>,
    /// Messages that came, whether or not they are still there.
    pub heard: Vec<Message>,
    /// What the host saw go wrong, such as a failed request.
    pub troubles: Vec<String>,
    /// The browser refused to send the form, and why.
    pub invalid: Option<String>,
    pub has_downloaded: bool,
    pub is_downloading: bool,
}

impl Watch {
    pub fn begin(before: Rc<Sight>, first_step: u32, typed: Vec<(String, String)>) -> Self {
        Self { now: before.clone(), before, first_step, typed, ..Self::default() }
    }

    /// To be called once in each later step.
    pub fn listen(&mut self, now: Rc<Sight>, facts: &[Fact]) {
        // A form that has come back may say again what it said before.
        let is_redrawn = now.fields.first().map(|field| field.id) != self.before.fields.first().map(|field| field.id);
        let is_news = |message: &&Message| {
            message.is_gone || is_redrawn && message.tone != Tone::Neutral || !self.before.messages.contains(message)
        };
        let mut news: Vec<_> = now.messages.iter().filter(is_news).cloned().collect();
        let said = |text: &str, tone| Message { text: squeezed(text), tone, is_gone: true };
        news.extend(now.dialog.iter().map(|question| said(question, Tone::Neutral)));
        for fact in facts {
            match fact.kind.as_str() {
                "alert" => news.push(said(&fact.subject, tone_of(&fact.subject, Tone::Bad))),
                "download" => self.has_downloaded = true,
                "download-pending" => self.is_downloading = true,
                "form-invalid" => self.invalid = Some(fact.message.clone()),
                "request-failed" | "request-blocked" | "http-status" | "download-failed" => {
                    self.troubles.push(fact.message.clone());
                }
                _ => {}
            }
        }
        for message in news {
            if self.heard.iter().all(|known| known.text != message.text) {
                self.heard.push(message);
            }
        }
        self.now = now;
    }

    pub fn came(&self) -> Vec<String> {
        beyond(&self.now.lines, &self.before.lines)
    }

    pub fn went(&self) -> Vec<String> {
        beyond(&self.before.lines, &self.now.lines)
    }

    pub fn has_moved(&self) -> bool {
        self.now.url.split('#').next() != self.before.url.split('#').next()
    }

    pub fn has_changed(&self) -> bool {
        self.now != self.before || !self.heard.is_empty() || self.has_downloaded
    }

    pub fn has_heard(&self, tone: Tone) -> bool {
        self.heard.iter().any(|message| message.tone == tone)
    }

    /// Many forms reject in plain words alone. What they have in common is that they come back filled in.
    pub fn is_form_kept(&self) -> bool {
        let is_kept = |(name, text): &(String, String)| {
            self.now
                .fields
                .iter()
                .any(|field| !text.is_empty() && field.name == *name && field.value == *text)
        };
        self.typed.iter().any(is_kept)
    }

    /// Filled in or not.
    pub fn is_form_back(&self) -> bool {
        !self.typed.is_empty() && self.typed.iter().all(|(name, _)| self.now.fields.iter().any(|it| it.name == *name))
    }

    /// The page has only complaints.
    pub fn has_complaint(&self) -> bool {
        self.invalid.is_some() || self.has_heard(Tone::Bad) && !self.has_heard(Tone::Good)
    }

    /// What the site said, as the end of a message: its complaints, or else whatever little is new.
    pub fn site_words(&self) -> String {
        let with_tone = |tone| self.heard.iter().filter(move |it| it.tone == tone).map(|it| it.text.clone());
        let mut told: Vec<_> = self.invalid.iter().cloned().chain(with_tone(Tone::Bad)).collect();
        if told.is_empty() {
            told = with_tone(Tone::Neutral).collect();
        }
        if told.is_empty() {
            told = Some(self.came()).filter(|came| came.len() <= FEW_LINES).unwrap_or_default();
        }
        let quoted: Vec<_> = told.iter().take(4).map(|text| format!("{:?}", crate::journal::clip(text, 250))).collect();
        if quoted.is_empty() { String::new() } else { format!("; the site says {}", quoted.join(", ")) }
    }

    /// What the page has shown of the step, for a recipe. Its writes are added later.
    pub fn effect(&self, words: &Words) -> Effect {
        let patterns = |lines: Vec<String>| {
            let short = lines.iter().filter(|line| line.len() <= MAX_LINE);
            Vec::from_iter(short.map(|line| words.pattern(line)).filter(|it| !words.leaks(it)).take(FEW_LINES))
        };
        let with_tone = |tone| Vec::from_iter(self.heard.iter().filter(|it| it.tone == tone).map(|it| it.text.clone()));
        let (came, went) = (self.came(), self.went());
        let is_small_change = !self.has_moved() && came.len() <= FEW_LINES && went.len() <= FEW_LINES;
        let new_headings = self
            .now
            .headings
            .iter()
            .filter(|heading| came.contains(heading))
            .take(1)
            .cloned()
            .collect();
        let signs = [
            with_tone(Tone::Good),
            with_tone(Tone::Neutral),
            if is_small_change { came.clone() } else { new_headings },
        ];
        let shows = patterns(signs.into_iter().find(|lines| !lines.is_empty()).unwrap_or_default());
        let mut effect = Effect {
            downloads: self.has_downloaded || self.is_downloading,
            tolerates: patterns([with_tone(Tone::Bad), self.troubles.clone()].concat()),
            shows,
            ..Effect::default()
        };
        if self.now.dialog.is_some() {
            return effect;
        }
        effect.page = self.has_moved().then(|| words.path_pattern(&self.now.url));
        effect.empties_form = !self.typed.is_empty() && !self.is_form_kept();
        effect.has_password = self.now.passwords() > 0;
        if effect.shows.is_empty() && effect.page.is_none() && self.before.dialog.is_none() {
            // The rest of a row that went is its record's data.
            let named = went.iter().map(|line| words.pattern(line)).filter(|line| words.has_parameter(line));
            effect.removes = named
                .filter(|line| !words.constant_part(line).contains(char::is_alphabetic))
                .take(1)
                .collect();
            effect.is_quiet = came.is_empty() && went.is_empty();
            effect.changes_page = !effect.is_quiet;
        }
        effect
    }
}
