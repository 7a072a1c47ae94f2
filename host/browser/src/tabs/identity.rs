//! Gives each tab, frame and worker the run's user agent, locale and time zone.

use super::Tabs;
use crate::error::{BrowserError, Result};
use bucle_core::Identity;
use chromiumoxide::cdp::browser_protocol::emulation::{SetLocaleOverrideParams, SetTimezoneOverrideParams};
use chromiumoxide::cdp::browser_protocol::network::SetUserAgentOverrideParams;

impl Tabs {
    /// A process takes a locale and a zone once, and refuses them for its other targets, so no answer is waited for.
    pub(super) fn present_identity(&self, session: &str) {
        let identity = &self.options.identity;
        // A bare headless browser sends no language. A provider's fingerprint is left as it is.
        let lacks_language = !self.has_proxy && self.make.user_agent.contains("HeadlessChrome");
        let wants_language = identity.locale.is_some() || lacks_language;
        if identity.user_agent.is_some() || wants_language {
            // An empty one leaves the browser's own in place.
            let agent = SetUserAgentOverrideParams::new(identity.user_agent.clone().unwrap_or_default());
            let accept_language = wants_language.then(|| identity.languages());
            self.send_and_forget(session, SetUserAgentOverrideParams { accept_language, ..agent });
        }
        if identity.locale.is_some() {
            self.send_and_forget(session, SetLocaleOverrideParams { locale: identity.locale.clone() });
        }
        if let Some(zone) = &identity.timezone {
            self.send_and_forget(session, SetTimezoneOverrideParams::new(zone));
        }
    }

    /// The run's time zone, if the browser knows none of that name.
    pub async fn unknown_timezone(&self) -> Result<Option<&str>> {
        let Identity { timezone: Some(zone), .. } = &self.options.identity else { return Ok(None) };
        match self.call(&self.session()?, SetTimezoneOverrideParams::new(zone)).await {
            Err(BrowserError::Refused(why)) if why.contains("Invalid") => Ok(Some(zone)),
            Ok(_) | Err(BrowserError::Refused(_)) => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// Whether the browser runs on macOS, wherever the host does.
    pub fn is_on_mac(&self) -> bool {
        self.make.user_agent.contains("Macintosh")
    }
}
