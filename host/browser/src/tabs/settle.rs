//! Waits for what an action started, by events alone: settling costs no round trip.

use super::Tabs;
use crate::error::{BrowserError, Result};
use bucle_core::{Failure, FailureCode, Limit, Message, NoteKind};
use chromiumoxide::cdp::browser_protocol::page::StopLoadingParams;
use std::time::Duration;
use tokio::time::{Instant, timeout_at};
use url::Url;

/// What the wait is for just now.
enum Awaiting {
    /// Something is on its way, and gets until then.
    Loading(Instant),
    /// Nothing has stirred since `since`.
    Quiet { since: Instant, until: Instant },
}

impl Tabs {
    /// Starts the clocks for the consequences of an action that has just been sent.
    pub fn start_settling(&self) {
        let mut state = self.state();
        state.settle_cap = Instant::now() + self.limits().settle_timeout.0;
        state.touch();
    }

    /// Returns once nothing is loading and the page has been quiet, or at the cap, or when a dialog opens.
    ///
    /// `meanwhile` can use the quiet. It is told since when that has lasted, and says when to call it again.
    pub async fn settle(&self, mut meanwhile: impl FnMut(Instant) -> Result<Option<Instant>>) -> Result<()> {
        let mut load_cap = Instant::now() + self.limits().load_timeout.0;
        let mut excused = self.state().holds.excused;
        let mut was_navigating = false;
        loop {
            let changed = self.changed.notified();
            let session = self.session()?;
            let Some(awaiting) = self.awaiting(load_cap, &mut was_navigating) else { return Ok(()) };
            let (Awaiting::Loading(until) | Awaiting::Quiet { until, .. }) = awaiting;
            if until <= Instant::now() {
                let extension = self.excused_since(&mut excused).await;
                if !extension.is_zero() {
                    load_cap += extension;
                    self.start_settling();
                    continue;
                }
                self.close_dead_ends();
                return if was_navigating { Err(self.abandon_navigation(&session)) } else { Ok(()) };
            }
            let sooner = match awaiting {
                Awaiting::Quiet { since, .. } => meanwhile(since)?,
                Awaiting::Loading(_) => None,
            };
            let _ = timeout_at(sooner.unwrap_or(until).min(until), changed).await;
        }
    }

    /// None while a dialog is open.
    fn awaiting(&self, load_cap: Instant, was_navigating: &mut bool) -> Option<Awaiting> {
        let now = Instant::now();
        let mut state = self.state();
        let is_navigating = state.is_navigating();
        // A slow server does not use up the time that its page has to settle in.
        if std::mem::replace(was_navigating, is_navigating) && !is_navigating {
            state.settle_cap = (now + self.limits().settle_timeout.0).min(load_cap);
        }
        if state.is_blocked() {
            return None;
        }
        if is_navigating || state.downloads.is_busy() {
            return Some(Awaiting::Loading(load_cap));
        }
        let is_idle = state.idle_at.is_some_and(|at| at >= state.last_activity);
        let quiet = if is_idle { Duration::ZERO } else { self.limits().settle_quiet.0 };
        let quiet_at = (state.last_activity + quiet).min(state.settle_cap);
        Some(match state.busy_until().filter(|busy| *busy > now) {
            Some(busy) => Awaiting::Loading(busy.max(quiet_at)),
            None => Awaiting::Quiet { since: state.last_activity, until: quiet_at },
        })
    }

    /// Done once the page has settled, since a download is announced only after its navigation has ended.
    fn close_dead_ends(&self) {
        let mut state = self.state();
        let dead_ends: Vec<_> = state.tabs.iter().filter(|tab| tab.is_dead_end).map(|tab| tab.target.clone()).collect();
        for frame in dead_ends {
            self.close_if_blank(&mut state, &frame);
        }
    }

    pub fn abandon_navigation(&self, session: &str) -> BrowserError {
        self.send_and_forget(session, StopLoadingParams {});
        if let Some(tab) = self.state().tab_mut() {
            tab.is_navigating = false;
        }
        let why = format!("the site did not answer within {}", self.limits().load_timeout);
        BrowserError::failed(FailureCode::LoadFailed, Message::at_limit(why, Limit::LoadTimeout))
    }

    /// Whether something began while the page was being read, which makes that reading stale.
    pub fn is_unsettled(&self) -> bool {
        let state = self.state();
        state.is_navigating() || state.busy_until().is_some_and(|until| until > Instant::now())
    }

    /// Why the current tab does not show what it was sent to, if it does not.
    pub fn take_load_failure(&self) -> Option<Failure> {
        let mut state = self.state();
        let tab = state.tab_mut()?;
        let status = tab.status.take();
        let error = tab.load_error.take();
        let url = Url::parse(&tab.url).ok()?;
        if let Some(status @ 400..) = status {
            state.note(
                NoteKind::HttpStatus
                    .note(format!("the site answered with HTTP status {status}"))
                    .about(status),
            );
        }
        if let Some(denial) = state.denial.take() {
            return Some(denial);
        }
        // An aborted load is a download, an empty answer or a denial, and leaves the page as it was.
        let error = error.filter(|error| error != "net::ERR_ABORTED" && status.is_none())?;
        let from_proxy = state.unreachable.get(url.host_str()?).filter(|_| error.contains("SOCKS"));
        let cause = from_proxy.cloned().unwrap_or(error.into());
        let origin = url.origin().ascii_serialization();
        Some(Failure::new(FailureCode::LoadFailed, cause.after(format!("{origin} did not load: "))))
    }

    /// A service worker or a prefetch can serve a page with no request to intercept. It is left before it is read.
    pub async fn leave_ungranted_page(&self) -> Result<()> {
        let url = self.url().and_then(|url| Url::parse(url.trim_start_matches("blob:")).ok());
        let url = url.filter(|url| !matches!(url.scheme(), "about" | "chrome-error"));
        let Some(Err(why)) = url.map(|url| self.options.grants.check_navigation(&url)) else { return Ok(()) };
        self.state().denial = Some(Failure::new(FailureCode::NotGranted, why));
        self.show_blank_page().await?;
        self.start_settling();
        self.settle(|_| Ok(None)).await
    }
}
