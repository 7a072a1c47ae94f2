//! What a step brought about: noted when it is learnt, and demanded when it is repeated.

use super::format::Effect;
use super::locating::headings;
use super::words::{Words, is_at, squeezed};
use crate::journal::alerts_of;
use bucle_sdk::Alert;
use bucle_sdk::prelude::*;
use std::collections::{HashMap, HashSet};

/// More new lines than this are a list or a page, whose lines are data.
const FEW_LINES: usize = 3;
const MAX_LINE: usize = 300;
const MESSAGES: &str = "[role=status], [role=alert], [aria-live], output, .success, .message, .toast, .notice, .flash, \
    .alert, [class*=-success], [class*=flash-]";

fn lines_of(text: &str) -> Vec<String> {
    text.lines().map(squeezed).filter(|line| !line.is_empty()).collect()
}

/// The lines of `these` beyond those of `those`, counting repeats.
fn beyond(these: &[String], those: &[String]) -> Vec<String> {
    let mut known: HashMap<&str, usize> = HashMap::new();
    for line in those {
        *known.entry(line).or_default() += 1;
    }
    let mut is_known = |line: &str| known.get_mut(line).filter(|count| **count > 0).map(|count| *count -= 1).is_some();
    these.iter().filter(|line| !is_known(line)).cloned().collect()
}

/// Follows the page from just before a step.
pub struct Watch {
    url: String,
    lines: Vec<String>,
    alerts: Vec<Alert>,
    /// The name and value of each field that was typed into before it.
    typed: Vec<(String, String)>,
    /// Messages that came, whether or not they are still there.
    heard: Vec<String>,
    /// What went wrong besides, such as a failed request.
    troubles: Vec<String>,
    has_downloaded: bool,
    has_changed: bool,
}

impl Watch {
    pub fn begin(page: &Page, typed: Vec<(String, String)>) -> Self {
        Self {
            url: page.url(),
            lines: lines_of(&page.text()),
            alerts: alerts_of(page),
            typed,
            heard: Vec::new(),
            troubles: Vec::new(),
            has_downloaded: false,
            has_changed: false,
        }
    }

    /// To be called once in each later step.
    pub fn listen(&mut self, page: &Page) {
        let Some(last) = run::last_attempt() else { return };
        self.has_changed |= last.changed_page;
        let is_news = |alert: &Alert| !alert.is_old && (alert.is_gone || !self.alerts.contains(alert));
        self.heard
            .extend(alerts_of(page).into_iter().filter(is_news).map(|alert| squeezed(&alert.text)));
        self.heard.extend(page.dialog().map(|dialog| squeezed(&dialog.message)));
        for fact in last.facts {
            match fact.kind.as_str() {
                "alert" => self.heard.push(squeezed(&fact.subject)),
                "download" => self.has_downloaded = true,
                "tab" | "download-pending" | "write" => {}
                _ => self.troubles.push(fact.message),
            }
        }
        let mut seen = HashSet::new();
        self.heard.retain(|message| seen.insert(message.clone()));
    }

    pub fn has_new_alert(&self) -> bool {
        !self.heard.is_empty()
    }

    pub fn has_new_lines(&self, page: &Page) -> bool {
        !beyond(&lines_of(&page.text()), &self.lines).is_empty()
    }

    /// Whether a control's words have come since, without a change of page.
    pub fn has_brought(&self, control: &Element, page: &Page) -> bool {
        let came = beyond(&lines_of(&page.text()), &self.lines);
        let own = lines_of(&control.text());
        page.url() == self.url && own.first().is_some_and(|own| came.iter().any(|line| line.contains(own)))
    }

    /// Many forms reject in plain words alone. What they have in common is that they come back filled in.
    pub fn is_form_kept(&self, page: &Page) -> bool {
        let controls = if self.typed.is_empty() { Vec::new() } else { page.controls() };
        let is_kept = |(name, text): &(String, String)| {
            controls
                .iter()
                .any(|field| !text.is_empty() && field.name() == *name && field.value().as_ref() == Some(text))
        };
        self.typed.iter().any(is_kept)
    }

    /// For a step whose own success the host has checked, such as typing: only the warnings that came with it.
    pub fn side_effects(&self, words: &Words) -> Effect {
        Effect { tolerates: patterns(self.heard.iter().chain(&self.troubles), words), ..Effect::default() }
    }

    pub fn effect(&self, page: &Page, words: &Words) -> Effect {
        let mut effect =
            Effect { downloads: self.has_downloaded, tolerates: patterns(&self.troubles, words), ..Effect::default() };
        effect.shows = patterns(&self.heard, words);
        if page.dialog().is_some() {
            return effect;
        }
        let lines = lines_of(&page.text());
        let came = beyond(&lines, &self.lines);
        let went = beyond(&self.lines, &lines);
        let path = words.path_pattern(&page.url());
        let has_moved = page.url().split('#').next() != self.url.split('#').next();
        effect.page = has_moved.then_some(path);
        let messages: Vec<_> = (page.query(MESSAGES).unwrap_or_default().iter())
            .filter(|message| !message.is("hidden"))
            .flat_map(|message| lines_of(&message.text()))
            .collect();
        let told: Vec<_> = came.iter().filter(|line| messages.contains(line)).cloned().collect();
        let is_small_change = !has_moved && came.len() <= FEW_LINES && went.len() <= FEW_LINES;
        let telling = match () {
            () if !told.is_empty() || !effect.shows.is_empty() => told,
            () if is_small_change => came.clone(),
            () => headings(page).into_iter().filter(|heading| came.contains(heading)).take(1).collect(),
        };
        effect.shows.extend(patterns(&telling, words).into_iter().take(FEW_LINES));
        effect.shows.dedup();
        if effect.shows.is_empty() && !has_moved {
            // The rest of a row that went is its record's data.
            let named = went.iter().map(|line| words.pattern(line)).filter(|line| words.has_parameter(line));
            let is_bare = |line: &String| !words.constant_part(line).contains(char::is_alphabetic);
            effect.removes = named.filter(is_bare).take(1).collect();
            effect.is_quiet = came.is_empty() && went.is_empty();
            effect.changes_page = !effect.is_quiet;
        }
        effect.empties_form = !self.typed.is_empty() && !self.is_form_kept(page);
        effect
    }

    /// A message that did not come when the step was learnt. Waiting does not help then.
    pub fn surprise(&self, expected: &Effect, words: &Words) -> Option<String> {
        let is_expected =
            |told: &&String| expected.shows.iter().chain(&expected.tolerates).any(|it| words.fits(it, told));
        // Where the page confirms the step, a request that failed was not the one that mattered.
        let troubles = self.troubles.iter().filter(|_| expected.shows.is_empty());
        // The first often says only that something is wrong, and the next what.
        let surprises = self.heard.iter().chain(troubles).filter(|told| !is_expected(told));
        let quoted: Vec<_> = surprises.take(FEW_LINES).map(|told| format!("{told:?}")).collect();
        (!quoted.is_empty()).then(|| format!("the page says {}", quoted.join(", ")))
    }

    /// What has not happened yet.
    pub fn lack(&self, expected: &Effect, page: &Page, words: &Words) -> Option<String> {
        let needs_lines =
            !expected.shows.is_empty() || !expected.removes.is_empty() || expected.changes_page || expected.is_quiet;
        let lines = if needs_lines { lines_of(&page.text()) } else { self.lines.clone() };
        let came = beyond(&lines, &self.lines);
        let went = beyond(&self.lines, &lines);
        let is_among = |pattern: &str, all: &[String]| all.iter().any(|line| words.fits(pattern, line));
        let unseen = expected.shows.iter().find(|line| !is_among(line, &came) && !is_among(line, &self.heard));
        let left = expected.removes.iter().find(|line| !is_among(line, &went));
        // A change that was learnt without a word for it was no short message.
        let is_a_remark = (1..=FEW_LINES).contains(&came.len()) && went.is_empty();
        let lack = match (unseen, left, &expected.page) {
            (Some(line), ..) => format!("the page does not show {:?}", words.fill(line)),
            (_, Some(line), _) => format!("the page still shows {:?}", words.fill(line)),
            (.., Some(path)) if !is_at(path, &page.url()) || page.url() == self.url && !self.has_changed => {
                format!("it did not lead to {path}")
            }
            _ if expected.downloads && !self.has_downloaded => "nothing was downloaded".into(),
            _ if expected.empties_form && self.is_form_kept(page) => "the form still holds what was typed".into(),
            _ if expected.changes_page && came.is_empty() && went.is_empty() => "nothing on the page changed".into(),
            _ if (expected.is_quiet || expected.changes_page) && is_a_remark => {
                "the page answered in another way".into()
            }
            _ => return None,
        };
        let news = came.first().filter(|_| came.len() <= FEW_LINES).map(|line| format!("; it says {line:?}"));
        Some(lack + &news.unwrap_or_default())
    }
}

fn patterns<'a>(lines: impl IntoIterator<Item = &'a String>, words: &Words) -> Vec<String> {
    let short = lines.into_iter().filter(|line| line.len() <= MAX_LINE);
    short.map(|line| words.pattern(line)).filter(|pattern| !words.leaks(pattern)).collect()
}
