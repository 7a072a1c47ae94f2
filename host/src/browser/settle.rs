//! Waits for what an action started, by events alone: settling costs no round trip.

use super::{Context, Trouble};
use crate::domain::Failure;
use serde_json::json;
use tokio::time::{Instant, timeout_at};
use url::Url;

impl Context {
    /// Starts the clocks for the consequences of an action that has just been sent.
    pub(super) fn start_settling(&mut self) {
        self.settle_cap = Instant::now() + self.limits.settle_timeout.0;
        self.state().touch();
    }

    /// Returns once nothing is loading and the page has been quiet, or at the cap, or when a dialog opens.
    pub(super) async fn settle(&mut self) -> Result<(), Trouble> {
        let load_cap = Instant::now() + self.limits.load_timeout.0;
        let watcher = self.watcher.clone();
        let mut was_navigating = false;
        loop {
            let changed = watcher.changed.notified();
            let session = self.tab_session()?;
            let now = Instant::now();
            let (wake_at, quiet_since) = {
                let state = watcher.state();
                let (blocked, navigating) =
                    state.tab().map_or((false, false), |tab| (tab.dialog.is_some(), tab.navigating));
                // A slow server does not use up the time that its page has to settle in.
                if std::mem::replace(&mut was_navigating, navigating) && !navigating {
                    self.settle_cap = (now + self.limits.settle_timeout.0).min(load_cap);
                }
                let quiet_at = (state.last_activity + self.limits.settle_quiet.0).min(self.settle_cap);
                match () {
                    () if blocked => return Ok(()),
                    () if navigating || state.downloads.is_busy() => (load_cap, None),
                    () => match state.busy_until(self.settle_cap).filter(|busy| *busy > now) {
                        Some(busy) => (busy.max(quiet_at), None),
                        None => (quiet_at, Some(state.last_activity)),
                    },
                }
            };
            if wake_at <= now {
                watcher.close_dead_ends();
                return if was_navigating { Err(self.abandon_navigation(&session)) } else { Ok(()) };
            }
            let sooner = quiet_since.map(|since| self.guess_picture(&session, since)).transpose()?.flatten();
            let _ = timeout_at(sooner.unwrap_or(wake_at).min(wake_at), changed).await;
        }
    }

    pub(super) fn abandon_navigation(&self, session: &str) -> Trouble {
        self.send(session, "Page.stopLoading", json!({}));
        self.state().tab_mut().into_iter().for_each(|tab| tab.navigating = false);
        Trouble::failed(
            "load-failed",
            format!("the site did not answer within --load-timeout ({})", self.limits.load_timeout),
        )
    }

    /// Whether something began while the page was being read, which makes that reading stale.
    pub(super) fn is_unsettled(&self) -> bool {
        let state = self.state();
        let is_busy = state.busy_until(self.settle_cap).is_some_and(|until| until > Instant::now());
        is_busy || state.tab().is_some_and(|tab| tab.navigating)
    }

    /// Why the current tab does not show what it was sent to, if it does not.
    pub(super) fn take_load_failure(&self) -> Option<Failure> {
        let state = &mut *self.state();
        let tab = state.tab_mut()?;
        let (status, error, url) = (tab.status.take(), tab.load_error.take(), Url::parse(&tab.url).ok()?);
        if let Some(status @ 400..) = status {
            state.note(format!("the site answered with HTTP status {status}"));
        }
        // An aborted load is a download, an empty answer or a denial, and leaves the page as it was.
        let error = error.filter(|error| error != "net::ERR_ABORTED" && status.is_none());
        state.denial.take().or_else(|| {
            let error = error?;
            let cause = state.unreachable.get(url.host_str()?).filter(|_| error.contains("SOCKS")).unwrap_or(&error);
            Some(Failure::new("load-failed", format!("{} did not load: {cause}", url.origin().ascii_serialization())))
        })
    }

    /// A service worker or a prefetch can serve a page with no request to intercept. It is left before it is read.
    pub(super) async fn leave_ungranted_page(&mut self) -> Result<(), Trouble> {
        let url = self.url().and_then(|url| Url::parse(url.trim_start_matches("blob:")).ok());
        let url = url.filter(|url| !matches!(url.scheme(), "about" | "chrome-error"));
        let Some(Err(why)) = url.map(|url| self.watcher.grants.check_navigation(&url)) else { return Ok(()) };
        self.state().denial = Some(Failure::new("not-granted", why));
        self.call(&self.tab_session()?, "Page.navigate", json!({"url": "about:blank"})).await?;
        self.start_settling();
        self.settle().await
    }
}
