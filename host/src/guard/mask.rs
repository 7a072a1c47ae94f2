//! Finds secrets in text, in their common encodings, and replaces them.

use crate::domain::{Answer, Effect, Element, HIDDEN};
use aho_corasick::AhoCorasick;
use base64::{Engine, engine::general_purpose::STANDARD_NO_PAD};
use serde_json::Value;
use std::{borrow::Cow, ops::Range, sync::Arc};

/// A match shorter than this is likely chance. It is left alone where masking would break structure.
const TELLING_LENGTH: usize = 6;

#[derive(Clone, Default)]
pub struct Masker(Option<AhoCorasick>);

fn spellings(secret: &str) -> Vec<String> {
    let json = Value::from(secret).to_string();
    let json = json[1..json.len() - 1].to_owned();
    let escape = |unit: u16| u8::try_from(unit).ok().filter(u8::is_ascii).map(|byte| char::from(byte).to_string());
    let ascii_json = json
        .encode_utf16()
        .map(|unit| escape(unit).unwrap_or_else(|| format!("\\u{unit:04x}")))
        .collect();
    let html = secret.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    let mut all = vec![secret.into(), secret.to_uppercase(), secret.to_lowercase(), crate::text::squeeze(secret)];
    all.extend(["'", "&#39;", "&#x27;"].map(|quote| html.replace('"', "&quot;").replace('\'', quote)));
    all.extend([secret.replace(' ', "+"), json, ascii_json, html]);

    let mut encoded = vec![hex::encode(secret), STANDARD_NO_PAD.encode(secret)];
    // Inside a longer text, base64 depends on where the secret starts; the characters at its edges are shared.
    for offset in 0..3 {
        let shifted = STANDARD_NO_PAD.encode([&[0; 2][..offset], secret.as_bytes()].concat());
        encoded.extend(shifted.get((offset * 8).div_ceil(6)..(offset + secret.len()) * 8 / 6).map(str::to_owned));
    }
    for text in encoded.into_iter().filter(|text| text.len() >= TELLING_LENGTH) {
        all.extend([text.replace('+', "-").replace('/', "_"), text]);
    }
    all.retain(|spelling| !spelling.is_empty());
    all
}

/// Undoes one layer of percent-encoding. `offsets` says where each byte began in the original, plus its end.
fn percent_decoded(bytes: &[u8], offsets: &[usize]) -> Option<(Vec<u8>, Vec<usize>)> {
    let mut decoded = Vec::new();
    let mut starts = Vec::new();
    let mut at = 0;
    while at < bytes.len() {
        let mut byte = [bytes[at]];
        let digits = bytes.get(at + 1..at + 3).filter(|_| bytes[at] == b'%');
        let is_escape = digits.is_some_and(|digits| hex::decode_to_slice(digits, &mut byte).is_ok());
        decoded.push(byte[0]);
        starts.push(offsets[at]);
        at += if is_escape { 3 } else { 1 };
    }
    starts.push(offsets[bytes.len()]);
    (decoded.len() < bytes.len()).then_some((decoded, starts))
}

impl Masker {
    pub fn new<'a>(secrets: impl IntoIterator<Item = &'a str>) -> Self {
        let patterns: Vec<_> = secrets.into_iter().flat_map(spellings).collect();
        let finder = || AhoCorasick::builder().ascii_case_insensitive(true).build(&patterns);
        Self((!patterns.is_empty()).then(|| finder().expect("secrets are capped far below the automaton's limits")))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    /// Where secrets stand in a text: in order, and apart.
    pub fn find(&self, text: &str) -> Vec<Range<usize>> {
        let Some(finder) = &self.0 else { return Vec::new() };
        let mut found: Vec<_> = finder.find_overlapping_iter(text).map(|found| found.range()).collect();
        let mut layer = text
            .contains('%')
            .then(|| (text.as_bytes().to_vec(), (0..=text.len()).collect::<Vec<_>>()));
        // Twice, for a URL inside a URL.
        for _ in 0..2 {
            layer = layer.and_then(|(bytes, offsets)| percent_decoded(&bytes, &offsets));
            if let Some((bytes, offsets)) = &layer {
                found.extend(finder.find_overlapping_iter(bytes).map(|hit| offsets[hit.start()]..offsets[hit.end()]));
            }
        }
        found.retain(|range| !is_inside_marker(text, range));
        found.sort_by_key(|range| range.start);
        found.dedup_by(|later, earlier| {
            let overlaps = later.start < earlier.end;
            if overlaps {
                earlier.end = earlier.end.max(later.end);
            }
            overlaps
        });
        found
            .into_iter()
            .map(|range| text.floor_char_boundary(range.start)..text.ceil_char_boundary(range.end))
            .collect()
    }

    pub fn mask<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.mask_from_length(text, 0)
    }

    /// For text whose structure matters more than a chance match of a few characters: origins, model replies.
    pub fn mask_telling<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.mask_from_length(text, TELLING_LENGTH)
    }

    fn mask_from_length<'a>(&self, text: &'a str, shortest: usize) -> Cow<'a, str> {
        let mut masked = String::new();
        let mut copied = 0;
        for range in self.find(text).into_iter().filter(|range| range.len() >= shortest) {
            masked.extend([&text[copied.min(range.start)..range.start], HIDDEN]);
            copied = range.end;
        }
        if copied == 0 { text.into() } else { (masked + &text[copied..]).into() }
    }

    pub fn mask_url(&self, url: &str) -> String {
        let path = url.match_indices('/').nth(2).map_or(0, |(at, _)| at);
        // A secret can hold the slash at which the URL is split.
        let spans_split = self.find(url).iter().any(|found| found.start < path && path < found.end);
        let (origin, rest) = url.split_at(if spans_split || url[..path].contains('@') { 0 } else { path });
        format!("{}{}", self.mask_telling(origin), self.mask(rest))
    }

    pub fn mask_in_place(&self, text: &mut String) {
        if let Cow::Owned(masked) = self.mask(text) {
            *text = masked;
        }
    }

    /// Masks the strings in a value, and leaves its keys and numbers as they are.
    pub fn mask_json(&self, value: &mut Value) {
        match value {
            Value::String(text) => *text = self.mask_telling(text).into_owned(),
            Value::Array(items) => items.iter_mut().for_each(|item| self.mask_json(item)),
            Value::Object(fields) => fields.values_mut().for_each(|field| self.mask_json(field)),
            _ => {}
        }
    }

    pub fn mask_effect(&self, effect: &mut Effect) {
        for message in effect.messages_mut() {
            self.mask_in_place(&mut message.text);
        }
    }

    pub fn mask_answer(&self, answer: &mut Answer) {
        match answer {
            _ if self.is_empty() => {}
            Answer::Overview(overview) => {
                let overview = Arc::make_mut(overview);
                let urls = overview.tabs.iter_mut().map(|tab| &mut tab.url).chain([&mut overview.url]);
                urls.for_each(|url| *url = self.mask_url(url));
                let message = overview.dialog.iter_mut().map(|dialog| &mut dialog.message);
                message.chain([&mut overview.title]).for_each(|text| self.mask_in_place(text));
            }
            Answer::Text(text) => *text = self.mask(text).into(),
            Answer::Elements(elements) => elements.iter_mut().for_each(|one| self.mask_element(one)),
            Answer::Lines(lines) => lines.iter_mut().for_each(|line| self.mask_in_place(line)),
            Answer::Refused(why) => self.mask_in_place(why),
        }
    }

    pub fn mask_element(&self, element: &mut Arc<Element>) {
        if self.is_empty() {
            return;
        }
        let Element { name, text, context, value, options, attributes, link, form_button, origin, .. } =
            Arc::make_mut(element);
        let listed = options.iter_mut().chain(attributes.values_mut()).chain(value).chain(form_button);
        listed.chain([name, text, context]).for_each(|text| self.mask_in_place(text));
        link.iter_mut().for_each(|link| *link = self.mask_url(link));
        *origin = self.mask_telling(origin).into_owned();
    }
}

/// Text is masked more than once, and a secret such as "den" must not eat into the marker.
fn is_inside_marker(text: &str, range: &Range<usize>) -> bool {
    let mut starts = range.end.saturating_sub(HIDDEN.len())..=range.start;
    starts.any(|start| text.as_bytes()[start..].starts_with(HIDDEN.as_bytes()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use base64::engine::general_purpose::{STANDARD, URL_SAFE};
    use percent_encoding::{CONTROLS, NON_ALPHANUMERIC, utf8_percent_encode};
    use proptest::prelude::*;

    #[test]
    fn a_short_secret_leaves_structure_alone() {
        let masker = Masker::new(["80", "den"]);
        assert_eq!(masker.mask_url("http://a.test:8080/?pin=80"), "http://a.test:8080/?pin=[hidden]");
        assert_eq!(masker.mask_telling(r#"{"target": 80}"#), r#"{"target": 80}"#);
        assert_eq!(masker.mask(&masker.mask("PIN 80")), "PIN [hidden]");
    }

    #[test]
    fn overlapping_secrets_leave_no_rest() {
        assert_eq!(Masker::new(["abcdef", "defghi"]).mask("<abcdefghi>"), "<[hidden]>");
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn every_common_encoding_is_masked_whole(secret in "[a-z][a-zA-Z0-9 &\"<+/ñ你]{7,20}[a-z]", around in "[.;→ ]{0,5}") {
            let masker = Masker::new([secret.as_str()]);
            let percent = utf8_percent_encode(&secret, NON_ALPHANUMERIC).to_string();
            for encoded in [
                secret.clone(),
                secret.to_uppercase(),
                utf8_percent_encode(&secret, CONTROLS).to_string(),
                url::form_urlencoded::byte_serialize(secret.as_bytes()).collect(),
                percent.replace('%', "%25"),
                percent,
                secret.replace('"', "\\\""),
                secret.replace('&', "&amp;").replace('<', "&lt;"),
                hex::encode_upper(&secret),
                STANDARD_NO_PAD.encode(&secret),
            ] {
                let text = format!("{around}{encoded}{around}");
                prop_assert_eq!(masker.mask(&text), format!("{around}{HIDDEN}{around}"));
            }
        }

        #[test]
        fn base64_is_masked_at_any_offset(secret in "[ -~]{8,20}", user in "[a-z]{0,6}") {
            let masker = Masker::new([secret.as_str()]);
            for engine in [STANDARD, URL_SAFE] {
                let header = engine.encode(format!("{user}:{secret}!"));
                let left = masker.mask(&header).len() - HIDDEN.len();
                prop_assert!(left <= header.len() - secret.len() * 4 / 3 + 2);
            }
        }

        #[test]
        fn other_text_is_untouched(text in "[%0-9a-f é]{0,40}") {
            prop_assert_eq!(Masker::new(["zebra-crossing"]).mask(&text), text.as_str());
        }
    }
}
