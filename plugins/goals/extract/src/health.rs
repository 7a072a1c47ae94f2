//! Tells whether a page may be read, and waits or tries again where that can help.

use bucle_sdk::LoadState;
use bucle_sdk::prelude::*;

const MAX_RETRIES: u32 = 3;
const LONGEST_WAIT: f64 = 60.0;
/// A site that asks for a longer pause is not waited for.
const LONGEST_RETRY_AFTER: f64 = 300.0;

pub enum Readiness {
    Ready,
    After(Action),
    Never(String),
}

#[derive(Default)]
pub struct Health {
    retries: u32,
    /// Seconds still to wait before the next try.
    pause: Option<f64>,
    has_waited_for_document: bool,
}

fn is_passing(status: u16) -> bool {
    matches!(status, 0 | 408 | 429 | 500..)
}

impl Health {
    /// A page that a form led to is tried again by going back.
    pub fn check(&mut self, page: &Page, came_by_address: bool) -> Readiness {
        let url = page.url();
        let fault = match (page.status(), page.load_state()) {
            (Some(status @ 400..), _) if !is_passing(status) => {
                return Readiness::Never(format!("{url:.200} answered with HTTP status {status}"));
            }
            (Some(status @ 400..), _) => format!("{url:.200} answered with HTTP status {status}"),
            (_, LoadState::Broken) => format!("{url:.200} was cut off, or did not load"),
            (_, LoadState::Arriving) if std::mem::replace(&mut self.has_waited_for_document, true) => {
                return Readiness::Never(format!("{url:.200} was still loading after {LONGEST_WAIT} s"));
            }
            (_, LoadState::Arriving) => {
                return Readiness::After(Action::wait_until_loaded(LONGEST_WAIT).because("the page is still arriving"));
            }
            _ => {
                self.has_waited_for_document = false;
                return Readiness::Ready;
            }
        };
        self.has_waited_for_document = false;
        match self.back_off(page, &fault) {
            // With a fragment, the browser would only scroll.
            Readiness::Ready if came_by_address => {
                Readiness::After(Action::navigate(url.split('#').next().unwrap_or(&url)).because("trying again"))
            }
            Readiness::Ready => Readiness::After(Action::back().because("trying again")),
            other => other,
        }
    }

    /// For a request of the page's own that has failed. Ready means that the move is to be made again.
    pub fn check_request(&mut self, page: &Page, status: u16) -> Readiness {
        let fault = match status {
            0 => "the page's request for more records broke off".into(),
            _ => format!("the page's request for more records got HTTP status {status}"),
        };
        if is_passing(status) { self.back_off(page, &fault) } else { Readiness::Never(fault) }
    }

    /// What has been tried for has come, so the next trouble gets its own tries.
    pub fn recover(&mut self) {
        *self = Self::default();
    }

    fn back_off(&mut self, page: &Page, fault: &str) -> Readiness {
        let pause = match self.pause {
            Some(pause) => pause,
            None if self.retries >= MAX_RETRIES => {
                return Readiness::Never(format!("{fault}, {} times", MAX_RETRIES + 1));
            }
            None => page.retry_after().unwrap_or(f64::from(1 << self.retries)),
        };
        if pause > LONGEST_RETRY_AFTER {
            return Readiness::Never(format!("{fault}, and the site asks for a pause of {pause:.0} s"));
        }
        if pause <= 0.0 {
            self.pause = None;
            self.retries += 1;
            return Readiness::Ready;
        }
        self.pause = Some(pause - LONGEST_WAIT);
        Readiness::After(Action::wait(pause).because(fault))
    }
}

pub fn asks_to_sign_in(page: &Page) -> bool {
    page.controls().iter().any(|control| control.is("password"))
}
