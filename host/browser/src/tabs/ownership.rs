//! The default context may be a person's own. A run takes only the tabs, workers and cookies that it has brought about.

use bucle_guard::is_same_site;
use std::collections::HashSet;
use url::Url;

const MAX_HOSTS: usize = 1000;

#[derive(Default)]
pub struct Ownership {
    /// Tabs that the run has created, and is yet to attach to.
    pub(super) created: HashSet<String>,
    /// The action under way can open a link in a new tab. Such a tab names no opener.
    pub may_open_tab: bool,
    /// Those that the run's tabs were sent to, redirects included, or that its login has cookies for.
    pub(super) hosts: HashSet<String>,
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
