//! Finds secrets in text, in their common encodings, and replaces them.

use super::{Answer, Effect, Element, HIDDEN};
use aho_corasick::{AhoCorasick, AhoCorasickKind};
use base64::{Engine, engine::general_purpose::STANDARD_NO_PAD};
use serde_json::Value;
use std::collections::BTreeSet;
use std::sync::{Arc, PoisonError, RwLock};
use std::{borrow::Cow, ops::Range};

/// A match shorter than this is likely chance. It is left alone where masking would break structure.
const DISTINCTIVE_LENGTH: usize = 6;
/// A secret of one letter would otherwise make a long page many times its size.
const MAX_MATCHES: usize = 20_000;
const MAX_TABLED_BYTES: usize = 1000;

/// Older one-time codes have long expired.
const MAX_CODES: usize = 20;

/// Clones share what they know.
#[derive(Clone, Default)]
pub struct Masker(Option<Arc<RwLock<KnownSecrets>>>);

struct KnownSecrets {
    lasting: Vec<String>,
    codes: Vec<String>,
    finder: AhoCorasick,
}

/// Whether a page could hold this match without knowing the secret.
pub fn may_be_chance(found: &str) -> bool {
    found.len() < DISTINCTIVE_LENGTH || !found.contains(char::is_alphabetic)
}

fn finder_of<'a>(secrets: impl Iterator<Item = &'a String>) -> AhoCorasick {
    let patterns: BTreeSet<_> = secrets.flat_map(|secret| spellings(secret)).collect();
    // The default is a table with hundreds of bytes for each byte of a pattern.
    let is_large = patterns.iter().map(String::len).sum::<usize>() > MAX_TABLED_BYTES;
    let kind = is_large.then_some(AhoCorasickKind::ContiguousNFA);
    let finder = AhoCorasick::builder().ascii_case_insensitive(true).kind(kind).build(patterns);
    finder.expect("secrets are capped far below the automaton's limits")
}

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
    for text in encoded.into_iter().filter(|text| text.len() >= DISTINCTIVE_LENGTH) {
        all.extend([text.replace('+', "-").replace('/', "_"), text]);
    }
    all.retain(|spelling| !spelling.is_empty());
    all.sort();
    all.dedup();
    all
}

/// A text with one layer of percent-encoding undone.
struct Decoded {
    bytes: Vec<u8>,
    /// Which of the bytes were escapes.
    escapes: Vec<usize>,
}

impl Decoded {
    /// None if there is nothing to undo.
    fn of(encoded: &[u8]) -> Option<Self> {
        if !encoded.contains(&b'%') {
            return None;
        }
        let mut decoded = Self { bytes: Vec::with_capacity(encoded.len()), escapes: Vec::new() };
        let mut at = 0;
        while at < encoded.len() {
            let mut byte = [encoded[at]];
            let digits = encoded.get(at + 1..at + 3).filter(|_| encoded[at] == b'%');
            if digits.is_some_and(|digits| hex::decode_to_slice(digits, &mut byte).is_ok()) {
                decoded.escapes.push(decoded.bytes.len());
                at += 2;
            }
            decoded.bytes.push(byte[0]);
            at += 1;
        }
        (!decoded.escapes.is_empty()).then_some(decoded)
    }

    /// Where a stretch of the bytes stood in the encoded text.
    fn source_of(&self, range: Range<usize>) -> Range<usize> {
        let source = |at: usize| at + 2 * self.escapes.partition_point(|escape| *escape < at);
        source(range.start)..source(range.end)
    }
}

/// Joins a match to the last one if they overlap. Past the cap, the last one takes in all the rest.
fn add_match(found: &mut Vec<Range<usize>>, next: Range<usize>) {
    let is_full = found.len() >= MAX_MATCHES;
    match found.last_mut() {
        Some(last) if is_full || next.start < last.end && last.start < next.end => {
            *last = last.start.min(next.start)..last.end.max(next.end);
        }
        _ => found.push(next),
    }
}

impl Masker {
    pub fn new<'a>(secrets: impl IntoIterator<Item = &'a str>) -> Self {
        let mut secrets = secrets.into_iter().filter(|secret| !secret.is_empty()).peekable();
        if secrets.peek().is_none() { Self(None) } else { Self::growing(secrets) }
    }

    /// One that may start with no secret, and takes more.
    pub fn growing<'a>(secrets: impl IntoIterator<Item = &'a str>) -> Self {
        let lasting: Vec<_> = secrets.into_iter().map(str::to_owned).collect();
        let finder = finder_of(lasting.iter());
        Self(Some(Arc::new(RwLock::new(KnownSecrets { lasting, codes: Vec::new(), finder }))))
    }

    pub fn add(&self, secret: &str) {
        let Some(known) = &self.0 else { return };
        let known = &mut *known.write().unwrap_or_else(PoisonError::into_inner);
        if known.lasting.iter().all(|earlier| earlier != secret) {
            known.lasting.push(secret.into());
            known.finder = finder_of(known.lasting.iter().chain(&known.codes));
        }
    }

    /// Masks a one-time code from now on. A masker that has its key is never empty.
    pub fn add_code(&self, code: &str) {
        let Some(known) = &self.0 else { return };
        let known = &mut *known.write().unwrap_or_else(PoisonError::into_inner);
        known.codes.insert(0, code.into());
        known.codes.truncate(MAX_CODES);
        known.finder = finder_of(known.lasting.iter().chain(&known.codes));
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    /// Where secrets stand in a text: in order, and apart.
    pub fn find(&self, text: &str) -> Vec<Range<usize>> {
        let Some(known) = &self.0 else { return Vec::new() };
        let finder = known.read().unwrap_or_else(PoisonError::into_inner).finder.clone();
        let once = Decoded::of(text.as_bytes());
        // Twice, for a URL inside a URL.
        let twice = once.as_ref().and_then(|once| Decoded::of(&once.bytes));
        let layers: Vec<_> = once.iter().chain(&twice).collect();
        let mut in_any_layer = Vec::new();
        for depth in 0..=layers.len() {
            let undone = &layers[..depth];
            let bytes = undone.last().map_or(text.as_bytes(), |layer| &layer.bytes);
            let mut in_layer = Vec::new();
            for hit in finder.find_overlapping_iter(bytes) {
                let range = undone.iter().rev().fold(hit.range(), |range, layer| layer.source_of(range));
                if !is_inside_marker(text, &range) {
                    add_match(&mut in_layer, range);
                }
            }
            in_any_layer.extend(in_layer);
        }
        in_any_layer.sort_by_key(|range| range.start);
        let mut found = Vec::new();
        for range in in_any_layer {
            add_match(&mut found, range);
        }
        found
            .into_iter()
            .map(|range| text.floor_char_boundary(range.start)..text.ceil_char_boundary(range.end))
            .collect()
    }

    pub fn mask<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.mask_from_length(text, 0)
    }

    /// For text whose structure matters more than a chance match of a few characters: origins, model replies.
    pub fn mask_distinctive<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.mask_from_length(text, DISTINCTIVE_LENGTH)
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
        format!("{}{}", self.mask_distinctive(origin), self.mask(rest))
    }

    pub fn mask_in_place(&self, text: &mut String) {
        if let Cow::Owned(masked) = self.mask(text) {
            *text = masked;
        }
    }

    pub fn mask_distinctive_in_place(&self, text: &mut String) {
        if let Cow::Owned(masked) = self.mask_distinctive(text) {
            *text = masked;
        }
    }

    /// Masks the strings in a value, and leaves its keys and numbers as they are.
    pub fn mask_json(&self, value: &mut Value) {
        match value {
            Value::String(text) => self.mask_distinctive_in_place(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.mask_json(item)),
            Value::Object(fields) => fields.values_mut().for_each(|field| self.mask_json(field)),
            _ => {}
        }
    }

    pub fn mask_effect(&self, effect: &mut Effect) {
        for message in effect.messages_mut() {
            self.mask_in_place(&mut message.text);
        }
        effect.notes.iter_mut().for_each(|note| self.mask_in_place(&mut note.subject));
    }

    pub fn mask_answer(&self, answer: &mut Answer) {
        match answer {
            _ if self.is_empty() => {}
            Answer::Overview(overview) => {
                let overview = Arc::make_mut(overview);
                let urls = overview.tabs.iter_mut().map(|tab| &mut tab.url).chain([&mut overview.url]);
                urls.for_each(|url| *url = self.mask_url(url));
                overview.origins.iter_mut().for_each(|origin| self.mask_distinctive_in_place(origin));
                let message = overview.dialog.iter_mut().map(|dialog| &mut dialog.message);
                message.chain([&mut overview.title]).for_each(|text| self.mask_in_place(text));
            }
            Answer::Text(text) => *text = self.mask(text).into(),
            Answer::Elements(elements) => elements.iter_mut().for_each(|one| self.mask_element(one)),
            Answer::Lines(lines) => lines.iter_mut().for_each(|line| self.mask_in_place(line)),
            Answer::Alerts(alerts) => alerts.iter_mut().for_each(|alert| self.mask_in_place(&mut alert.text)),
            Answer::Refused(why) => self.mask_in_place(why),
            Answer::Shown(Some(action)) => {
                self.mask_action(action);
                action.target.iter_mut().for_each(|target| self.mask_element(target));
            }
            // Writes are masked as they are noted.
            Answer::Writes(_) | Answer::Shown(None) => {}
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
        *origin = self.mask_distinctive(origin).into_owned();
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
        assert_eq!(masker.mask_distinctive(r#"{"target": 80}"#), r#"{"target": 80}"#);
        assert_eq!(masker.mask(&masker.mask("PIN 80")), "PIN [hidden]");
    }

    #[test]
    fn overlapping_secrets_leave_no_rest() {
        assert_eq!(Masker::new(["abcdef", "defghi"]).mask("<abcdefghi>"), "<[hidden]>");
    }

    #[test]
    fn a_short_secret_in_a_long_text_takes_bounded_room() {
        let text = "7 %37 ".repeat(500_000);
        let masked = Masker::new(["7"]).mask(&text);
        assert!(!masked.contains('7') && masked.len() < (HIDDEN.len() + 2) * MAX_MATCHES);
    }

    #[test]
    fn long_or_many_secrets_take_bounded_room() {
        let room = |secrets: &[String]| finder_of(secrets.iter()).memory_usage();
        assert_eq!(room(&vec!["a".into(); 100]), room(&["a".into()]));
        let long: String = (0..1000).map(|number| format!("{number:x}-Zy+")).collect();
        assert!(room(std::slice::from_ref(&long)) < 1000 * long.len());
    }

    proptest! {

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
