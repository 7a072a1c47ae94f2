//! Visits each item's own page. That begins once the whole list has been read, since going back can lose one's place.

use crate::HIDDEN;
use crate::by_selectors::Fields;
use crate::health::{Health, Readiness, asks_to_sign_in};
use crate::numbers::Languages;
use crate::output::Output;
use crate::rows::Row;
use bucle_sdk::LoadState;
use bucle_sdk::prelude::*;
use serde_json::Map;
use std::collections::VecDeque;

/// So many pages in a row that cannot be read mean that the rest cannot either.
const MAX_FAILURES_IN_A_ROW: usize = 3;

#[derive(Default)]
pub struct Details {
    fields: Fields,
    waiting: VecDeque<Row>,
    /// The record whose page is open.
    current: Option<Row>,
    health: Health,
    has_waited: bool,
    failures: Vec<String>,
    failures_in_a_row: usize,
    with_link: usize,
    without_link: usize,
}

pub fn link_in(item: &Element, follow: &str) -> Result<Option<String>> {
    let css = follow.trim().trim_end_matches("@href");
    let inside = if css.is_empty() { Vec::new() } else { item.query(css)? };
    // The item may be the link itself.
    let link = inside.iter().find_map(Element::link).or_else(|| item.link());
    Ok(link.filter(|link| link.starts_with("http")))
}

impl Details {
    pub fn new(selectors: &Map<String, Value>) -> Self {
        Self { fields: Fields::new(selectors), ..Self::default() }
    }

    pub fn fields(&self) -> &Fields {
        &self.fields
    }

    pub fn waiting(&self) -> usize {
        self.waiting.len()
    }

    pub fn add(&mut self, row: Row) {
        self.waiting.push_back(row);
    }

    /// The next action, or none once every record has been handed over.
    pub fn step(&mut self, page: &Page, schema: &Value, output: &mut Output) -> Result<Option<Action>> {
        if self.current.is_some()
            && let Some(action) = self.read_page(page, schema, output)?
        {
            return Ok(Some(action));
        }
        while output.room() > 0 && self.failures_in_a_row < MAX_FAILURES_IN_A_ROW {
            let Some(mut row) = self.waiting.pop_front() else { break };
            let Some(link) = row.link.take() else {
                self.without_link += 1;
                output.keep(row.joined(self.fields.blank(schema)));
                continue;
            };
            self.with_link += 1;
            if link.contains(HIDDEN) {
                self.failures.push(format!("the link {link:.200} is masked, since it matches a secret"));
                continue;
            }
            self.current = Some(row);
            self.has_waited = false;
            self.health.recover();
            return Ok(Some(
                Action::navigate(&link).because(format!("its details; {} more to go", self.waiting.len())),
            ));
        }
        Ok(None)
    }

    fn read_page(&mut self, page: &Page, schema: &Value, output: &mut Output) -> Result<Option<Action>> {
        let last = run::last_attempt();
        // A page that was refused, or was a download, leaves the one before it on show.
        let refusal = last.as_ref().and_then(|last| match &last.failure {
            Some(failure) => (page.load_state() != LoadState::Broken).then(|| failure.message.clone()),
            None => last
                .facts
                .iter()
                .find(|fact| fact.kind.starts_with("download"))
                .map(|fact| fact.message.clone()),
        });
        let readiness = refusal.map_or_else(|| self.health.check(page, true), Readiness::Never);
        let details = match readiness {
            Readiness::After(action) => return Ok(Some(action)),
            Readiness::Never(why) => Err(why),
            Readiness::Ready => Ok(page
                .query(":root")?
                .first()
                .map(|root| self.fields.read(root, schema, &mut Languages::of(page)))
                .transpose()?
                .unwrap_or_default()),
        };
        let is_blank = details.as_ref().is_ok_and(|details| details.record.is_null());
        let is_fetching = details.is_ok() && page.load_state() == LoadState::Fetching;
        if (is_blank || is_fetching) && !std::mem::replace(&mut self.has_waited, true) {
            let wait = if is_fetching { Action::wait_until_loaded(15.0) } else { Action::wait(1.0) };
            return Ok(Some(wait.because("the details may still come")));
        }
        let row = self.current.take().unwrap_or_default();
        let details = match details {
            Ok(_) if is_blank && asks_to_sign_in(page) => Err(format!("{:.200} asks to sign in", page.url())),
            Ok(_) if is_blank => Ok(self.fields.blank(schema)),
            other => other,
        };
        match details {
            Ok(details) => {
                self.failures_in_a_row = 0;
                output.keep(row.joined(details));
            }
            Err(why) => {
                self.failures_in_a_row += 1;
                self.failures.push(why);
            }
        }
        Ok(None)
    }

    pub fn faults(&self) -> Option<String> {
        if self.with_link == 0 && self.without_link > 0 {
            return Some("`follow` matched no link in any item".into());
        }
        let missing = self.failures.len() + self.waiting.len();
        Some(format!("{missing} records are left out for want of their details: {}", self.failures.first()?))
    }
}
