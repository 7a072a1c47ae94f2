//! Takes what looks like a page's credentials out of text that has no fields, such as a console's.

use super::redaction::{has_token, is_credential_name};
use bucle_core::HIDDEN;
use regex::{Captures, Regex};
use std::sync::LazyLock;

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the pattern is valid")
}

static NAME: LazyLock<Regex> = LazyLock::new(|| pattern(r#"([\w-]+)\]?["']?\s*[:=]\s*|(?i:(bearer|basic))\s+"#));
static VALUE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"^(?:"[^"]*"|'[^']*'|(?i:(?:bearer|basic)\s+)?[^\s&,;"'{}()]+)"#));
static WORD: LazyLock<Regex> = LazyLock::new(|| pattern(r"eyJ[\w.-]{10,}|[\w+-]{20,}={0,2}"));
static USERINFO: LazyLock<Regex> = LazyLock::new(|| pattern(r"://[^/\s]*@"));

pub fn without_credentials(text: &str) -> String {
    let mut kept = String::new();
    let mut rest = text;
    while let Some(found) = NAME.captures(rest) {
        let is_credential = found.get(1).is_none_or(|name| is_credential_name(name.as_str()));
        let (head, tail) = rest.split_at(found.get_match().end());
        let value = VALUE.find(tail).filter(|_| is_credential);
        kept.extend([head, value.map_or("", |_| HIDDEN)]);
        rest = &tail[value.map_or(0, |value| value.end())..];
    }
    let named = kept + rest;
    let hide = |word: &Captures| match has_token(&word[0]) || word[0].starts_with("eyJ") {
        true => HIDDEN.to_owned(),
        false => word[0].to_owned(),
    };
    USERINFO.replace_all(&WORD.replace_all(&named, hide), "://").into()
}

#[cfg(test)]
mod tests {
    #[test]
    fn credentials_go_and_the_rest_stays() {
        for (text, expected) in [
            ("cart is undefined at app.js:12", "cart is undefined at app.js:12"),
            ("https://a.test/x?page=2&access_token=abc#sid=7", "https://a.test/x?page=2&access_token=[hidden]"),
            (r#"{"user": "ann", "password": "a b"}"#, r#"{"user": "ann", "password": [hidden]}"#),
            ("Authorization: Bearer abc then", "Authorization: [hidden] then"),
            ("sent Bearer abc", "sent Bearer [hidden]"),
            ("/reset/9f8e7d6c5b4a39281706f5e4/go eyJhbGciOiJub25l.e30.x", "/reset/[hidden]/go [hidden]"),
            ("https://ann:pw@a.test/", "https://a.test/"),
        ] {
            assert_eq!(super::without_credentials(text), expected);
        }
    }
}
