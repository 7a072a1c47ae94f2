//! Patterns over servers. The scheme does not count, since a WebSocket's is not known.

use url::{Host, Url};

#[derive(Clone, Copy, PartialEq)]
enum Port {
    /// 80 or 443.
    Usual,
    Exactly(u16),
    Any,
}

/// `example.com`, `https://example.com:8443`, `*.example.com` or `localhost:*`. An origin is one too.
#[derive(PartialEq)]
pub struct Rule {
    host: String,
    has_subdomains: bool,
    port: Port,
}

impl Rule {
    pub fn parse(text: &str) -> Option<Self> {
        let text = text.trim();
        let rest = text.split_once("://").map_or(text, |(_, rest)| rest);
        let server = rest.split(['/', '?', '#']).next()?;
        let below = server.strip_prefix("*.");
        let any_port = below.unwrap_or(server).strip_suffix(":*");
        let url = Url::parse(&format!("http://{}", any_port.or(below).unwrap_or(server))).ok()?;
        let host = url.host_str()?.trim_end_matches('.');
        let port = match url.port() {
            _ if any_port.is_some() => Port::Any,
            None | Some(443) => Port::Usual,
            Some(port) => Port::Exactly(port),
        };
        let is_name = matches!(url.host(), Some(Host::Domain(_)));
        let is_usable = !host.is_empty() && !host.contains(['*', ',', '"', '\'', ';']) && (is_name || below.is_none());
        is_usable.then(|| Self { host: host.into(), has_subdomains: below.is_some(), port })
    }

    fn has_host(&self, origin: &Self) -> bool {
        match self.has_subdomains {
            true => origin
                .host
                .strip_suffix(&self.host)
                .is_some_and(|sub| sub.is_empty() || sub.ends_with('.')),
            false => self.host.trim_start_matches("www.") == origin.host.trim_start_matches("www."),
        }
    }

    pub fn covers(&self, origin: &Self) -> bool {
        self.has_host(origin) && (self.port == Port::Any || self.port == origin.port)
    }

    /// Whether what is read there must stay. A rule that names no port protects its hosts on every port.
    pub fn protects(&self, origin: &Self) -> bool {
        self.covers(origin) || self.port == Port::Usual && self.has_host(origin)
    }

    /// Whether protected data may go there. A wildcard names a whole domain, and another rule one server.
    pub fn encloses(&self, origin: &Self) -> bool {
        if self.has_subdomains { self.protects(origin) } else { self.covers(origin) }
    }
}

#[cfg(test)]
mod tests {
    use super::Rule;

    fn rule(text: &str) -> Rule {
        Rule::parse(text).unwrap()
    }

    #[test]
    fn a_rule_covers_its_origin_however_it_is_typed() {
        let covers = |one, other| rule(one).covers(&rule(other));
        assert!(covers(" HTTPS://Mail.example.com/inbox", "wss://mail.example.com:443"));
        assert!(covers("*.example.com", "https://a.b.example.com") && covers("example.com", "https://www.example.com"));
        assert!(
            covers("xn--bcher-kva.test:81", "http://xn--bcher-kva.test.:81") && covers("[0::1]:*", "http://[::1]:9")
        );
        assert!(!covers("*.example.com", "https://badexample.com") && !covers("a.test:81", "http://a.test:82"));
        assert!(!covers("a.test", "https://a.test@b.test"));
        assert!(
            ["", "*", "a*.test", "a.test,b.test", "a.test:x"]
                .iter()
                .all(|text| Rule::parse(text).is_none())
        );
    }

    #[test]
    fn a_rule_without_a_port_protects_every_port() {
        let origin = rule("https://mail.example.com:8443");
        assert!(rule("*.example.com").protects(&origin) && rule("*.example.com").encloses(&origin));
        assert!(rule("mail.example.com").protects(&origin) && !rule("mail.example.com").encloses(&origin));
        assert!(!rule("*.example.com:81").protects(&origin));
    }
}
