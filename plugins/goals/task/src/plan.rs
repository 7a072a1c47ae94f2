//! The moves that a reply planned ahead, and the signs of trouble that end them.

use crate::reply::{Move, Verb};
use crate::targets::Aim;
use bucle_sdk::Rect;
use bucle_sdk::prelude::*;
use std::collections::{HashSet, VecDeque};

const MAX_TOLD: usize = 12;

#[derive(Default)]
pub struct Plan {
    queued: VecDeque<(Move, Aim)>,
    /// What the screenshot showed, which the plan's points refer to.
    screen: Option<Rect>,
    /// The name and value of each field that has been typed into since a form was last sent.
    typed: Vec<(String, String)>,
    /// If the last action sent a form, the page's lines before it.
    before_sending: Option<HashSet<String>>,
}

impl Plan {
    pub fn new(moves: Vec<Move>, page: &Page) -> Self {
        let with_aim = |later: Move| {
            let aim = Aim::for_later(&later, page);
            (later, aim)
        };
        Self { queued: moves.into_iter().map(with_aim).collect(), screen: Some(page.viewport()), ..Self::default() }
    }

    pub fn next(&mut self) -> Option<(Move, Aim)> {
        self.queued.pop_front()
    }

    pub fn selects_more_from(&self, chosen: &Move) -> bool {
        self.queued
            .front()
            .is_some_and(|(next, _)| next.action == Verb::Select && next.target == chosen.target)
    }

    /// Takes note of a move that is about to be made.
    pub fn follow(&mut self, chosen: &Move, element: Option<&Element>, page: &Page) {
        if self.queued.is_empty() {
            return;
        }
        let sends_form = match chosen.action {
            Verb::Click => element.is_some_and(|button| button.is("submits")),
            Verb::Press => chosen.word() == "enter",
            _ => false,
        };
        if sends_form {
            self.before_sending = Some(page.text().lines().map(Into::into).collect());
        }
        if let (Verb::Type, Some(field), Ok(text)) = (chosen.action, element, chosen.text()) {
            self.typed.push((field.name(), text));
        }
    }

    /// The error says why the next move must not be made.
    pub fn check_next(&mut self, page: &Page, next: &Move, new_alert: bool) -> Result<()> {
        let Some(last) = run::last_attempt() else { return Ok(()) };
        let is_rejected = self.is_form_rejected(page);
        // Only what concerns the page is trouble, and a write that has not gone through.
        let has_news = last.facts.iter().any(|fact| match fact.kind.as_str() {
            "write" => run::writes()
                .iter()
                .any(|write| write.number.to_string() == fact.subject && !write.is_answered()),
            kind => kind != "download",
        });
        let signs = [
            (last.failure.is_some(), "this step failed"),
            (new_alert, "the page shows an alert"),
            (is_rejected, "the form seems to have been rejected: it still holds what was typed"),
            (has_news, "of what this step brought"),
            (page.dialog().is_some() && next.action != Verb::Dialog, "a dialog is open"),
            (last.url.trim_end_matches('#') != page.url().trim_end_matches('#'), "the address has changed"),
            (next.has_points() && self.screen != Some(page.viewport()), "the screen has moved"),
            (matches!(next.action, Verb::Done | Verb::GiveUp), "an ending needs a look at the page first"),
        ];
        signs
            .into_iter()
            .find(|(shows, _)| *shows)
            .map_or(Ok(()), |(_, why)| Err(Error::new(why)))
    }

    /// Many forms say so in plain words alone. What they have in common is that they come back filled in, with more text.
    fn is_form_rejected(&mut self, page: &Page) -> bool {
        let Some(before) = self.before_sending.take() else { return false };
        let typed = std::mem::take(&mut self.typed);
        let controls = page.controls();
        let is_kept = |(name, text): &(String, String)| {
            !text.is_empty()
                && controls.iter().any(|field| field.name() == *name && field.value().as_ref() == Some(text))
        };
        let warns = || page.alert_details().iter().any(|alert| !alert.is_old);
        let says_more = || page.text().lines().any(|line| !before.contains(line)) || warns();
        typed.iter().any(is_kept) && says_more()
    }

    /// Drops `next` and the moves after it, and returns the words for the history.
    pub fn abandon(&mut self, next: &Move, why: &Error) -> String {
        let rest = std::mem::take(self).queued;
        let mut told: Vec<_> = [next]
            .into_iter()
            .chain(rest.iter().map(|(later, _)| later))
            .take(MAX_TOLD)
            .map(Move::to_string)
            .collect();
        if rest.len() >= MAX_TOLD {
            told.push(format!("and {} more", rest.len() + 1 - MAX_TOLD));
        }
        format!("NOT DONE, dropped from the plan because {why}: {}", told.join("; "))
    }
}
