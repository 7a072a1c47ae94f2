//! What all of the host's own clients share.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC};
use std::borrow::Cow;
use url::{Host, Url};

/// All but the characters that mean nothing anywhere in a URL.
pub const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// Must come before any TLS client. An embedding program's own choice of provider is kept.
#[allow(deprecated, reason = "the alternative to ring adds minutes of C and assembly to every build")]
pub fn install_tls() {
    let _ = rustls::crypto::ring::default_provider().install_default();
}

pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        host => host == Some(Host::Domain("localhost")),
    }
}

/// Takes `user:password` out of a URL, and decodes it.
pub fn take_userinfo(url: &mut Url) -> Option<Vec<u8>> {
    if url.username().is_empty() && url.password().is_none() {
        return None;
    }
    let login = format!("{}:{}", url.username(), url.password().unwrap_or_default());
    let _ = url.set_username("").and(url.set_password(None));
    Some(percent_encoding::percent_decode_str(&login).collect())
}

/// A client for one endpoint. It follows no redirect, which could carry a key elsewhere.
pub fn http_client(endpoint: &Url) -> reqwest::Result<reqwest::Client> {
    client_builder(endpoint).build()
}

pub fn client_builder(endpoint: &Url) -> reqwest::ClientBuilder {
    install_tls();
    let mut builder = reqwest::Client::builder().redirect(reqwest::redirect::Policy::none());
    if is_loopback(endpoint) {
        builder = builder.no_proxy();
    }
    // Loading the system's certificates takes longer than a step.
    if endpoint.scheme() == "http" {
        builder = builder.tls_certs_only([]);
    }
    builder.user_agent(concat!("bucle/", env!("CARGO_PKG_VERSION")))
}

/// The body, or none if it is larger than `most`.
pub async fn read_body(response: &mut reqwest::Response, most: u64) -> reqwest::Result<Option<Vec<u8>>> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        if (body.len() + chunk.len()) as u64 > most {
            return Ok(None);
        }
        body.extend_from_slice(&chunk);
    }
    Ok(Some(body))
}

/// Replaces escapes for half an emoji, which JavaScript writes into JSON and Rust's strings cannot hold.
pub fn mend_surrogates(json: &str) -> Cow<'_, str> {
    let unit_at = |at: usize| u16::from_str_radix(json.get(at..at + 6)?.strip_prefix("\\u")?, 16).ok();
    let mut mended = Cow::Borrowed(json);
    let mut at = 0;
    while let Some(escape) = json[at..].find('\\').map(|offset| at + offset) {
        at = match (unit_at(escape), unit_at(escape + 6)) {
            (Some(0xd800..=0xdbff), Some(0xdc00..=0xdfff)) => escape + 12,
            (Some(0xd800..=0xdfff), _) => {
                mended.to_mut().replace_range(escape..escape + 6, "\\ufffd");
                escape + 6
            }
            _ => json.ceil_char_boundary(escape + 2),
        };
    }
    mended
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_lone_surrogates_are_replaced() {
        let mended = super::mend_surrogates(r#""\ud83c\ud83c\udf89 \\ud83c \udf89\é\"#);
        assert_eq!(mended, r#""\ufffd\ud83c\udf89 \\ud83c \ufffd\é\"#);
    }
}
