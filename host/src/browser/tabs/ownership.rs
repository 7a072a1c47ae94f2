//! The default context may be a person's own. A run takes only the tabs, workers and cookies that it has brought about.

use super::Tabs;
use super::state::State;
use crate::guard::is_same_site;
use chromiumoxide::cdp::browser_protocol::target::TargetInfo;
use std::collections::HashSet;
use tokio::time::Instant;
use url::Url;

const MAX_HOSTS: usize = 1000;

#[derive(Default)]
pub struct Ownership {
    /// Tabs that the run has created, and is yet to attach to.
    pub(super) created: HashSet<String>,
    /// The action under way can open a link in a new tab. Such a tab names no opener.
    pub may_open_tab: bool,
    /// Those that the run's tabs were sent to, redirects included, or that its login has cookies for.
    hosts: HashSet<String>,
}

impl Ownership {
    pub fn add_host(&mut self, host: &str) {
        if self.hosts.len() < MAX_HOSTS {
            self.hosts.insert(host.trim_start_matches('.').into());
        }
    }

    /// Whether a cookie's domain belongs to one of the run's sites.
    pub fn covers(&self, domain: &str) -> bool {
        let url = |host: &str| Url::parse(&format!("http://{}", host.trim_start_matches('.'))).ok();
        let Some(of_cookie) = url(domain) else { return false };
        self.hosts.iter().filter_map(|host| url(host)).any(|own| is_same_site(&own, &of_cookie))
    }
}

impl Tabs {
    /// For a target that has just appeared in the context.
    pub(super) fn owns(&self, state: &mut State, target: &TargetInfo) -> bool {
        if !self.options.use_default_context || state.ownership.created.remove(target.target_id.inner()) {
            return true;
        }
        if target.r#type == "page" {
            let is_announced = state.expecting_until.is_some_and(|until| until > Instant::now());
            return match &target.opener_id {
                Some(opener) => state.holds.has_sender(opener.inner()),
                None => state.ownership.may_open_tab || is_announced,
            };
        }
        let Ok(url) = Url::parse(&target.url) else { return false };
        let origin = Some(url.origin().ascii_serialization());
        let is_of_frame = state.frames.values().any(|frame| frame.origin == origin);
        is_of_frame || url.host_str().is_some_and(|host| state.ownership.hosts.contains(host))
    }
}
