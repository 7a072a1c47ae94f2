//! Takes the login of some sites out of a person's own browser.

use super::Login;
use crate::connection::BROWSER;
use crate::error::Result;
use crate::tabs::Tabs;
use chromiumoxide::cdp::browser_protocol::browser::{SetDownloadBehaviorBehavior, SetDownloadBehaviorParams};
use url::Url;

/// `tabs` is in the person's context. Its tab shows only blank pages, so no site is asked for anything.
pub async fn borrow(tabs: &Tabs, sites: &[Url]) -> Result<Login> {
    // Opening a context has turned the person's downloads off.
    tabs.call(BROWSER, SetDownloadBehaviorParams::new(SetDownloadBehaviorBehavior::Default))
        .await?;
    for site in sites {
        let mut state = tabs.state();
        state.ownership.add_host(site.host_str().unwrap_or_default());
        state.visited_origins.extend([site.origin().ascii_serialization()]);
    }
    super::save(tabs).await
}
