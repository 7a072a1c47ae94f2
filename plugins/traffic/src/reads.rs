//! Tells the requests that only read from all others, with the help of a policy's `reads` setting.

use crate::{Sent, origin_of};
use bucle_sdk::{Error, Purpose, Result};
use wildmatch::WildMatch;

/// A setting's method, which is POST unless it says another, and its path or URL.
fn parts_of(read: &str) -> (String, &str) {
    match read.trim().split_once(char::is_whitespace) {
        Some((method, place)) => (method.to_uppercase(), place.trim()),
        None if read.trim().starts_with("ws") => ("WEBSOCKET".into(), read.trim()),
        None => ("POST".into(), read.trim()),
    }
}

pub fn check(reads: &[String]) -> Result<()> {
    for read in reads {
        let (_, place) = parts_of(read);
        if !place.starts_with('/') && !place.contains("://") || place.contains('?') {
            return Err(Error::new(format!(
                "{read:?} should be a method and a path with no query, as in `POST /search`"
            )));
        }
    }
    Ok(())
}

fn is_listed(reads: &[String], sent: &Sent, purpose: &Purpose) -> bool {
    let method = if *purpose == Purpose::Converses { "WEBSOCKET" } else { &sent.method };
    // Whether a WebSocket is encrypted is not known.
    let unschemed = |url: &str| url.split_once("://").map_or(url, |(_, rest)| rest).trim_end_matches('/').to_owned();
    let address = unschemed(&format!("{}{}", origin_of(&sent.url), sent.path()));
    reads.iter().map(|read| parts_of(read)).any(|(listed_method, place)| {
        let own = if place.starts_with('/') { sent.path().trim_end_matches('/') } else { &address };
        listed_method == method && WildMatch::new(&unschemed(place)).matches(own)
    })
}

/// What kind of request it is, if it could change something.
pub fn possible_write(reads: &[String], sent: &Sent) -> Option<String> {
    let purpose = sent.purpose.clone();
    // Listing an endpoint for its queries does not open it to mutations, nor to a POST that calls itself a DELETE.
    let is_disguised = matches!(&purpose, Purpose::Writes(kind) if kind.split(' ').all(|word| word != sent.method));
    match purpose {
        Purpose::Reads => None,
        _ if !is_disguised && is_listed(reads, sent, &purpose) => None,
        Purpose::Writes(kind) => Some(kind),
        Purpose::Converses => Some("a WebSocket".into()),
        _ => Some(format!("a {} that is not listed in `reads`", sent.method)),
    }
}
