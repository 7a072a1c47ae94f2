//! The methods of a run that choose its browser, and how that presents itself.

use super::run::Run;
use std::path::PathBuf;

impl Run {
    /// Uses the browser at a `ws`, `wss` or `http` endpoint, instead of launching one.
    pub fn browser(mut self, endpoint: impl Into<String>) -> Self {
        self.spec.browser.endpoint = Some(endpoint.into());
        self
    }

    /// Uses that browser's default context instead of a new one.
    pub fn default_context(mut self) -> Self {
        self.spec.browser.use_default_context = true;
        self
    }

    /// Sets the size of the screen, which is 1280 by 900 otherwise.
    pub fn viewport(mut self, width: u32, height: u32) -> Self {
        self.spec.browser.viewport = Some((width, height));
        self
    }

    /// Sends a header when connecting to a remote browser.
    pub fn browser_header(mut self, name: &str, value: impl Into<String>) -> Self {
        self.spec.browser.headers.push((name.into(), value.into().into()));
        self
    }

    /// Sets the user agent of every tab, frame and worker.
    pub fn user_agent(mut self, agent: impl Into<String>) -> Self {
        self.spec.browser.identity.user_agent = Some(agent.into());
        self
    }

    /// Sets their locale, such as `de-DE`.
    pub fn locale(mut self, locale: impl Into<String>) -> Self {
        self.spec.browser.identity.locale = Some(locale.into());
        self
    }

    /// Sets their time zone, such as `Europe/Berlin`.
    pub fn timezone(mut self, zone: impl Into<String>) -> Self {
        self.spec.browser.identity.timezone = Some(zone.into());
        self
    }

    /// Trusts the certificates or authorities in a PEM or DER file too.
    pub fn trust_cert(mut self, file: impl Into<PathBuf>) -> Self {
        self.spec.browser.trusted.push(file.into());
        self
    }

    /// Sends all page traffic through an `http://` or `socks5://` proxy, behind the network guard.
    pub fn proxy(mut self, url: impl Into<String>) -> Self {
        self.spec.browser.proxy = Some(url.into().into());
        self
    }

    /// Shows the browser. With an [`approver`](Self::approver), a goal can then hand it over to a person.
    pub fn headed(mut self) -> Self {
        self.spec.browser.is_headed = true;
        self
    }
}
