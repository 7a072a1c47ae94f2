//! Patterns over origins.

use std::{net::IpAddr, str::FromStr};
use url::{Host, Url};

#[derive(Debug, Clone, PartialEq)]
pub(super) enum Hosts {
    Any,
    Below(String),
    Exactly(Host),
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Ports {
    Any,
    Usual,
    Exactly(u16),
}

/// `https://example.com`, `example.com` for both schemes, `*.example.com`, `localhost:*`, or `*`.
#[derive(Debug, Clone, PartialEq)]
pub struct OriginRule {
    /// Whether it is https; none for both schemes.
    secure: Option<bool>,
    pub(super) hosts: Hosts,
    pub(super) ports: Ports,
}

/// A final dot names the same host.
pub fn host_of(url: &Url) -> Option<Host> {
    Host::parse(url.host_str()?.trim_end_matches('.')).ok()
}

/// Whether two URLs have one registrable domain, by the Public Suffix List, or else one host.
pub fn is_same_site(one: &Url, other: &Url) -> bool {
    let site = |url: &Url| match host_of(url)? {
        Host::Domain(name) => Some(Host::Domain(psl::domain_str(&name).unwrap_or(&name).to_owned())),
        address => Some(address),
    };
    site(one).is_some_and(|own| site(other) == Some(own))
}

pub fn is_localhost(name: &str) -> bool {
    name == "localhost" || name.ends_with(".localhost")
}

/// The address that a host stands for without any lookup.
pub fn literal_address(host: &Host) -> Option<IpAddr> {
    match host {
        Host::Ipv4(address) => Some((*address).into()),
        Host::Ipv6(address) => Some((*address).into()),
        Host::Domain(name) => is_localhost(name).then(|| [127, 0, 0, 1].into()),
    }
}

pub fn parse_start_url(text: &str) -> Result<Url, String> {
    let url = Url::parse(text.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let url = url.filter(|url| host_of(url).is_some());
    url.ok_or("the start URL must be a whole http or https address, such as https://example.com/".into())
}

/// Works on a template too, which may be no URL yet.
pub fn without_userinfo(url: &str) -> String {
    let Some((scheme, rest)) = url.split_once("://") else { return url.into() };
    let authority = rest.split(['/', '?', '#']).next().unwrap_or_default();
    format!("{scheme}://{}", &rest[authority.rfind('@').map_or(0, |at| at + 1)..])
}

impl OriginRule {
    /// A start URL's origin, its `www.` twin, and their upgrades to https.
    pub fn around(start: &Url) -> Vec<Self> {
        let Some(host) = host_of(start) else { return Vec::new() };
        let twin = match &host {
            Host::Domain(name) if name.contains('.') && !is_localhost(name) => {
                Some(Host::Domain(name.strip_prefix("www.").map_or_else(|| format!("www.{name}"), str::to_owned)))
            }
            _ => None,
        };
        let secure = (start.scheme() == "https").then_some(true);
        let ports = start.port().map_or(Ports::Usual, Ports::Exactly);
        [host]
            .into_iter()
            .chain(twin)
            .map(|host| Self { secure, hosts: Hosts::Exactly(host), ports })
            .collect()
    }

    /// Whether it spells out an address or `localhost`, so that whoever wrote it knew where it leads.
    pub fn is_literal(&self) -> bool {
        matches!(&self.hosts, Hosts::Exactly(host) if literal_address(host).is_some())
    }

    pub fn matches(&self, url: &Url) -> bool {
        let secure = matches!(url.scheme(), "https" | "wss");
        let place = host_of(url).zip(url.port_or_known_default());
        place.is_some_and(|(host, port)| self.matches_with(secure, &host, port))
    }

    pub(super) fn is_at_site_of(&self, url: &Url) -> bool {
        let host = match &self.hosts {
            Hosts::Any => return true,
            Hosts::Below(parent) => parent.clone(),
            Hosts::Exactly(host) => host.to_string(),
        };
        Url::parse(&format!("http://{host}")).is_ok_and(|own| is_same_site(&own, url))
    }

    /// A proxy does not see the scheme.
    pub fn matches_connection(&self, host: &Host, port: u16) -> bool {
        self.matches_with(false, host, port) || self.matches_with(true, host, port)
    }

    fn matches_with(&self, secure: bool, host: &Host, port: u16) -> bool {
        let port_fits = match self.ports {
            Ports::Any => true,
            Ports::Usual => port == if secure { 443 } else { 80 },
            Ports::Exactly(wanted) => port == wanted,
        };
        let host_fits = match (&self.hosts, host) {
            (Hosts::Any, _) => true,
            (Hosts::Below(parent), Host::Domain(name)) => {
                name.strip_suffix(parent).is_some_and(|sub| sub.ends_with('.'))
            }
            (Hosts::Below(_), _) => false,
            (Hosts::Exactly(wanted), _) => host == wanted,
        };
        port_fits && host_fits && self.secure.is_none_or(|wanted| wanted == secure)
    }
}

impl FromStr for OriginRule {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let invalid =
            || format!("`{text}` is not an origin; write it like https://example.com or *.example.com, with no path");
        let lower = text.trim().to_lowercase();
        let (secure, rest) = match lower.split_once("://") {
            Some(("https", rest)) => (Some(true), rest),
            Some(("http", rest)) => (Some(false), rest),
            Some(_) => return Err(invalid()),
            None => (None, lower.as_str()),
        };
        let rest = rest.strip_suffix('/').unwrap_or(rest);
        let (host, ports) = match rest.rsplit_once(':').filter(|_| !rest.ends_with(']')) {
            Some((host, "*")) => (host, Ports::Any),
            Some((host, port)) => (host, Ports::Exactly(port.parse().map_err(|_| invalid())?)),
            None => (rest, if rest == "*" { Ports::Any } else { Ports::Usual }),
        };
        let parse = |host: &str| Host::parse(host.trim_end_matches('.')).ok().filter(|_| !host.contains(['*', ',']));
        let hosts = match (host, host.strip_prefix("*.").map(parse)) {
            ("*", _) => Hosts::Any,
            (_, Some(Some(Host::Domain(parent)))) => Hosts::Below(parent),
            _ => Hosts::Exactly(parse(host).ok_or_else(invalid)?),
        };
        Ok(Self { secure, hosts, ports })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    fn allows(rule: &str, url: &str) -> bool {
        rule.parse::<OriginRule>().unwrap().matches(&url.parse().unwrap())
    }

    #[test]
    fn scheme_and_port_count() {
        assert!(allows("example.com", "http://EXAMPLE.com./a") && allows("example.com", "https://example.com:443"));
        assert!(
            !allows("https://example.com", "http://example.com") && !allows("example.com", "http://example.com:81")
        );
        assert!(
            allows("[::1]:*", "http://[::1]:9") && allows("127.0.0.1", "http://0x7f.1") && allows("*", "http://a.b:9")
        );
        assert!(allows("bücher.de", "https://xn--bcher-kva.de"));
    }

    #[test]
    fn a_public_suffix_is_no_site() {
        for (one, other, expected) in [
            ("https://shop.example.co.uk", "http://api.example.co.uk.:81", true),
            ("https://example.com", "https://a.b.example.com", true),
            ("http://localhost:1", "http://localhost:2", true),
            ("https://example.co.uk", "https://adverts.co.uk", false),
            ("https://ann.github.io", "https://bo.github.io", false),
            ("http://10.0.0.1", "http://127.0.0.1", false),
        ] {
            assert_eq!(is_same_site(&one.parse().unwrap(), &other.parse().unwrap()), expected, "{one} {other}");
        }
    }

    #[test]
    fn only_a_user_and_password_are_taken_out() {
        assert_eq!(without_userinfo("https://ann:p@ss@{{host}}/a@b?c@d"), "https://{{host}}/a@b?c@d");
        assert_eq!(without_userinfo("https://a.test/a@b"), "https://a.test/a@b");
    }

    #[test]
    fn refuses_what_is_no_origin() {
        for text in
            ["", "file://x", "https://a.com/path", "a*.com", "*.*.com", "a.com:x", "u@a.com", "*.1.2.3.4", "a,b"]
        {
            assert!(text.parse::<OriginRule>().is_err(), "{text}");
        }
    }

    proptest! {

        #[test]
        fn lookalikes_never_match(name in "[a-w]{1,9}\\.(com|org)", other in "[a-w]{1,9}") {
            let wildcard = format!("*.{name}");
            for url in [
                format!("https://{other}{name}/"),
                format!("https://{name}.{other}.net/"),
                format!("https://{name}@{other}.net/"),
                format!("https://{other}.net/{name}"),
                format!("https://{other}.net\\@{name}/"),
                format!("https://{other}.net#.{name}"),
            ] {
                prop_assert!(!allows(&name, &url) && !allows(&wildcard, &url), "{}", url);
            }
            let below = format!("https://{other}.{name}/x");
            let apex = format!("https://{name}/x");
            prop_assert!(allows(&wildcard, &below) && !allows(&name, &below));
            prop_assert!(allows(&name, &apex) && !allows(&wildcard, &apex));
        }

        #[test]
        fn any_text_parses_or_is_named_in_the_error(text in "[a-z*:/.\\[\\]0-9é ]{0,20}") {
            prop_assert!(text.parse::<OriginRule>().err().is_none_or(|error| error.contains(&text)));
        }
    }
}
