//! Where a run may go. Each refusal carries the grant that would lift it.

use super::address::{VPN_RANGE, is_in_vpn_range, is_public};
use super::origin::{OriginRule, host_of, literal_address};
use bucle_core::{Fix, Message};
use ipnet::IpNet;
use std::net::IpAddr;
use url::{Host, Url};

#[derive(Debug, Clone)]
pub struct Grants {
    pub(super) origins: Vec<OriginRule>,
    /// The only ones of them that the goal may go to or type in, if its manifest says so.
    pub(super) declared: Option<Vec<OriginRule>>,
    /// No request goes there, whatever is granted.
    pub blocked: Vec<OriginRule>,
    pub(super) private: Vec<OriginRule>,
    pub(super) private_ranges: Vec<IpNet>,
    /// Limits subresources to the granted origins too.
    pub strict: bool,
    pub(super) is_public: fn(IpAddr) -> bool,
}

impl Default for Grants {
    fn default() -> Self {
        Self {
            origins: Vec::new(),
            declared: None,
            blocked: Vec::new(),
            private: Vec::new(),
            private_ranges: Vec::new(),
            strict: false,
            is_public,
        }
    }
}

impl Grants {
    /// A grant from someone who may not open private addresses: a run file, or a tenant.
    pub fn allow(&mut self, rules: impl IntoIterator<Item = OriginRule>) {
        self.origins.extend(rules);
    }

    /// A grant from the operator. A literal address in it is opened, even if it is private.
    pub fn allow_as_operator(&mut self, rules: Vec<OriginRule>) {
        self.allow_private(rules.iter().filter(|rule| rule.is_literal()).cloned());
        self.allow(rules);
    }

    pub fn allow_private(&mut self, rules: impl IntoIterator<Item = OriginRule>) {
        self.private.extend(rules);
    }

    /// Takes an origin, or a range of addresses such as `10.1.0.0/16`.
    pub fn open_private(&mut self, place: &str) -> Result<(), String> {
        match place.trim().parse() {
            Ok(range) => self.private_ranges.push(range),
            Err(_) => self.private.push(place.parse()?),
        }
        Ok(())
    }

    /// A manifest narrows the grants, and never adds to them.
    pub fn hold_goal_to(&mut self, declared: Vec<OriginRule>) {
        self.declared = Some(declared);
    }

    pub fn covers(&self, url: &Url) -> bool {
        self.is_declared(url) && self.origins.iter().any(|rule| rule.matches(url))
    }

    fn is_declared(&self, url: &Url) -> bool {
        self.declared.as_ref().is_none_or(|rules| rules.iter().any(|rule| rule.matches(url)))
    }

    /// For a URL that they do not cover.
    pub(super) fn refusal(&self, what: String, url: &Url) -> Message {
        match self.is_declared(url) {
            true => Message::with_fix(what, Fix::Allow { origin: url.origin().ascii_serialization() }),
            false => format!("{what}, since its goal does not declare that among its `origins`").into(),
        }
    }

    /// Whether it belongs to the same site as a granted origin, by the public suffix list.
    pub fn covers_site(&self, url: &Url) -> bool {
        self.origins.iter().any(|rule| rule.matches(url) || rule.is_at_site_of(url))
    }

    pub fn check_navigation(&self, url: &Url) -> Result<(), Message> {
        if !matches!(url.scheme(), "http" | "https") {
            return Err(format!("only http and https pages can be opened, not {}:", url.scheme()).into());
        }
        if !self.covers(url) {
            let origin = url.origin().ascii_serialization();
            return Err(self.refusal(format!("this run may not go to {origin}"), url));
        }
        self.check_request(url)
    }

    /// What can be told from the URL alone. Only a proxy learns where a name really leads.
    pub fn check_request(&self, url: &Url) -> Result<(), Message> {
        let Some((host, port)) = host_of(url).zip(url.port_or_known_default()) else { return Ok(()) };
        self.check_host(&host, port)?;
        literal_address(&host).map_or(Ok(()), |address| self.check_address(&host, port, address))
    }

    /// Also looks the name up. One that leads nowhere passes.
    pub async fn check_resolved(&self, url: &Url) -> Result<(), Message> {
        self.check_request(url)?;
        let Some((host, port)) = host_of(url).zip(url.port_or_known_default()) else { return Ok(()) };
        let found = tokio::net::lookup_host((host.to_string(), port)).await;
        found
            .into_iter()
            .flatten()
            .try_for_each(|address| self.check_address(&host, port, address.ip()))
    }

    pub(super) fn check_host(&self, host: &Host, port: u16) -> Result<(), Message> {
        if self.blocked.iter().any(|rule| rule.matches_connection(host, port)) {
            return Err(format!("{host}:{port} is blocked").into());
        }
        if !self.strict || self.origins.iter().any(|rule| rule.matches_connection(host, port)) {
            return Ok(());
        }
        let origin = format!("{host}:{port}");
        Err(Message::with_fix(format!("{origin} is not granted"), Fix::AllowDespiteStrictNetwork { origin }))
    }

    pub(super) fn check_address(&self, host: &Host, port: u16, address: IpAddr) -> Result<(), Message> {
        if (self.is_public)(address) || self.private_ranges.iter().any(|range| range.contains(&address)) {
            return Ok(());
        }
        self.check_private(host, port).map_err(|refusal| match host {
            Host::Domain(name) if is_in_vpn_range(address) => {
                let why = format!("{name} leads to {address}, a special address that some VPNs give to every name");
                Message::with_fix(why, Fix::AllowPrivate { origin: VPN_RANGE.into() })
            }
            _ => refusal,
        })
    }

    pub(super) fn check_private(&self, host: &Host, port: u16) -> Result<(), Message> {
        if self.private.iter().any(|rule| rule.matches_connection(host, port)) {
            return Ok(());
        }
        let origin = format!("{host}:{port}");
        Err(Message::with_fix(format!("{origin} is a private address"), Fix::AllowPrivate { origin }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn starting_at(url: &str) -> Grants {
        let mut grants = Grants::default();
        grants.allow_as_operator(OriginRule::around(&url.parse().unwrap()));
        grants
    }

    fn goes(grants: &Grants, url: &str) -> bool {
        grants.check_navigation(&url.parse().unwrap()).is_ok()
    }

    #[test]
    fn the_start_origin_has_a_twin_and_an_upgrade() {
        let plain = starting_at("http://example.com/");
        assert!(goes(&plain, "https://www.example.com/") && goes(&plain, "http://example.com/x"));
        assert!(!goes(&plain, "http://mail.example.com/") && !goes(&plain, "file:///etc/passwd"));
        let secure = starting_at("https://www.example.com/");
        assert!(goes(&secure, "https://example.com/") && !goes(&secure, "http://www.example.com/"));
    }

    #[test]
    fn a_name_behind_a_vpn_is_refused_with_the_range_that_opens_it() {
        let named = Host::Domain("example.com".into());
        let mut grants = Grants::default();
        let refusal = grants.check_address(&named, 443, [198, 19, 0, 7].into()).unwrap_err();
        let Some(Fix::AllowPrivate { origin: range }) = refusal.fix else { panic!("{refusal}") };
        assert!(refusal.text.contains("VPN"));
        grants.open_private(&range).unwrap();
        assert!(grants.check_address(&named, 443, [198, 19, 0, 7].into()).is_ok());
        assert!(grants.check_address(&named, 443, [10, 0, 0, 1].into()).is_err());
    }

    #[test]
    fn only_a_literal_from_the_operator_opens_a_private_address() {
        let loopback = IpAddr::from([127, 0, 0, 1]);
        let named = Host::Domain("example.com".into());
        assert!(goes(&starting_at("http://localhost:81/"), "http://localhost:81/"));
        assert!(starting_at("http://example.com/").check_address(&named, 80, loopback).is_err());

        let mut grants = starting_at("http://127.0.0.1:81/");
        grants.allow_as_operator(vec!["*".parse().unwrap()]);
        grants.allow(["10.0.0.1".parse().unwrap()]);
        assert!(!goes(&grants, "http://127.0.0.1:82/") && !goes(&grants, "http://10.0.0.1/"));
        grants.allow_private(["example.com".parse().unwrap()]);
        assert!(grants.check_address(&named, 80, loopback).is_ok());
    }
}
