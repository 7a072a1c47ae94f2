//! The grants as response headers, by which a browser with no proxy holds its own pages to them.

use super::Grants;
use super::origin::{Hosts, OriginRule, Ports, host_of, literal_address};
use ipnet::IpNet;
use url::{Host, Url};

impl OriginRule {
    /// As in `*.example.com:8080`.
    fn place(&self) -> String {
        let host = match &self.hosts {
            Hosts::Any => "*".into(),
            Hosts::Below(parent) => format!("*.{parent}"),
            Hosts::Exactly(host) => host.to_string(),
        };
        match self.ports {
            Ports::Any => format!("{host}:*"),
            Ports::Usual => host,
            Ports::Exactly(port) => format!("{host}:{port}"),
        }
    }

    fn url_patterns(&self) -> [String; 2] {
        // A colon begins a group in a URL pattern, and the header doubles each backslash.
        let place = match self.place().rsplit_once(']') {
            Some((address, port)) => format!("{}]{port}", address.replace(':', r"\\:")),
            None => self.place(),
        };
        ["http", "https"].map(|scheme| format!("{scheme}://{place}"))
    }
}

/// A pattern can end only at a whole byte, so this may be wider than the range. Interception checks the rest.
fn range_pattern(range: &IpNet) -> Option<String> {
    let IpNet::V4(range) = range else { return None };
    let bytes = range.network().octets().into_iter().take((range.prefix_len() / 8).max(1).into());
    let parts: Vec<_> = bytes.map(|byte| byte.to_string()).collect();
    Some(format!("*://{}{}:*", parts.join("."), if parts.len() < 4 { ".*" } else { "" }))
}

impl Grants {
    /// Whether the operator has opened it as a private place.
    pub fn is_opened(&self, url: &Url) -> bool {
        let Some((host, port)) = host_of(url).zip(url.port_or_known_default()) else { return false };
        let is_in_range = |address| self.private_ranges.iter().any(|range| range.contains(&address));
        self.check_private(&host, port).is_ok() || literal_address(&host).is_some_and(is_in_range)
    }

    fn takes_any_name(&self) -> bool {
        !self.strict || self.origins.iter().any(|rule| rule.hosts == Hosts::Any)
    }

    /// The rules that name their places. A private address counts only if it has been opened.
    fn named_places(&self) -> impl Iterator<Item = &OriginRule> {
        let is_open = |host: &Host, rule: &OriginRule| {
            let port = if let Ports::Exactly(port) = rule.ports { port } else { 80 };
            let is_whole = rule.ports != Ports::Any || self.private.contains(rule);
            literal_address(host).is_none_or(|address| {
                (self.is_public)(address) || is_whole && self.check_address(host, port, address).is_ok()
            })
        };
        let granted = self.origins.iter().filter(move |rule| match &rule.hosts {
            Hosts::Any => false,
            Hosts::Below(_) => true,
            Hosts::Exactly(host) => is_open(host, rule),
        });
        granted.chain(self.private.iter().filter(|_| self.takes_any_name()))
    }

    /// The value of `Connection-Allowlist`.
    pub fn connection_allowlist(&self) -> String {
        let mut patterns: Vec<_> = self.named_places().flat_map(OriginRule::url_patterns).collect();
        if self.takes_any_name() {
            // A pattern cannot leave anything out. A public name has a dot and ends in a letter, and no address does.
            patterns.extend(('a'..='z').map(|last| format!("*://*.*{last}:*")));
            patterns.extend(self.private_ranges.iter().filter_map(range_pattern));
        }
        patterns.sort();
        patterns.dedup();
        let quoted = String::from_iter(patterns.iter().map(|pattern| format!(" \"{pattern}\"")));
        format!("(response-origin{quoted});redirects=allow;webrtc=block")
    }

    /// The WebSockets that it names, as sources of a content security policy.
    pub fn socket_sources(&self) -> Vec<String> {
        let sources = |rule: &OriginRule| ["ws", "wss"].map(|scheme| format!("{scheme}://{}", rule.place()));
        self.named_places().flat_map(sources).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_is_granted_and_open_is_listed() {
        let mut grants = Grants { strict: true, ..Grants::default() };
        grants.allow(["*.example.com", "10.0.0.1", "localhost:*"].map(|rule| rule.parse().unwrap()));
        grants.allow_as_operator(vec!["http://[::1]:81".parse().unwrap()]);
        grants.open_private("192.168.4.0/22").unwrap();
        let strict = r#""http://*.example.com" "http://[\\:\\:1]:81" "https://*.example.com" "https://[\\:\\:1]:81""#;
        assert_eq!(grants.connection_allowlist(), format!("(response-origin {strict});redirects=allow;webrtc=block"));
        grants.strict = false;
        let open = grants.connection_allowlist();
        assert!(
            open.contains(r#""*://*.*m:*""#) && open.contains(r#""*://192.168.*:*""#) && !open.contains("10.0.0.1")
        );
    }
}
