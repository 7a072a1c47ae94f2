//! Lets a goal do anything on a page, and stops whatever the page would send to change something.

use bucle_sdk::prelude::*;
use bucle_traffic::{Purpose, Sent, origin_of};
use wildmatch::WildMatch;

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct NoWrites {
    /// Further requests that only read, such as `POST /search`, `POST https://api.example.com/v1/*/query` or
    /// `WEBSOCKET wss://example.com`.
    reads: Vec<String>,
}

/// A setting's method, which is POST unless it says another, and its path or URL.
fn parts_of(read: &str) -> (String, &str) {
    match read.trim().split_once(char::is_whitespace) {
        Some((method, place)) => (method.to_uppercase(), place.trim()),
        None if read.trim().starts_with("ws") => ("WEBSOCKET".into(), read.trim()),
        None => ("POST".into(), read.trim()),
    }
}

impl NoWrites {
    fn is_listed(&self, sent: &Sent, purpose: &Purpose) -> bool {
        let method = if *purpose == Purpose::Converses { "WEBSOCKET" } else { &sent.method };
        // Whether a WebSocket is encrypted is not known.
        let unschemed =
            |url: &str| url.split_once("://").map_or(url, |(_, rest)| rest).trim_end_matches('/').to_owned();
        let address = unschemed(&format!("{}{}", origin_of(&sent.url), sent.path()));
        self.reads.iter().map(|read| parts_of(read)).any(|(listed_method, place)| {
            let own = if place.starts_with('/') { sent.path().trim_end_matches('/') } else { &address };
            listed_method == method && WildMatch::new(&unschemed(place)).matches(own)
        })
    }
}

impl Policy for NoWrites {
    type Settings = Self;
    const ACTIONS: &[&str] = &[];
    const IGNORES_OTHER_ACTIONS: bool = true;
    const OUTFLOWS: &[&str] = &["request"];

    fn configure(&mut self, settings: Self) -> Result<()> {
        for read in &settings.reads {
            let (_, place) = parts_of(read);
            if !place.starts_with('/') && !place.contains("://") || place.contains('?') {
                return Err(Error::new(format!(
                    "{read:?} should be a method and a path with no query, as in `POST /search`"
                )));
            }
        }
        *self = settings;
        Ok(())
    }

    fn check_outflow(&self, outflow: &Outflow) -> Result<Verdict> {
        let sent = Sent::of(outflow)?;
        let purpose = sent.purpose();
        // Listing an endpoint for its queries does not open it to mutations, nor to a POST that calls itself a DELETE.
        let is_disguised = matches!(&purpose, Purpose::Writes(kind) if !kind.ends_with(&sent.method));
        let what = match purpose {
            Purpose::Reads => return Ok(Verdict::allow()),
            _ if !is_disguised && self.is_listed(&sent, &purpose) => return Ok(Verdict::allow()),
            Purpose::Writes(kind) => kind,
            Purpose::Unclear => format!("a {} that is not listed in `reads`", sent.method),
            Purpose::Converses => "a WebSocket".into(),
        };
        Ok(Verdict::deny(format!("this run may change nothing, which rules out {what}")))
    }
}

export_policy!(NoWrites);
