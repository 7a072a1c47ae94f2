//! Turns the address of a write into one that fits the same job's other rows.

use super::rules::Learner;
use percent_encoding::percent_decode_str;
use url::Url;

/// A word such as `v2` or `oauth2` is shorter.
const SHORTEST_TOKEN: usize = 8;

fn is_id(text: &str) -> bool {
    let digits = text.bytes().filter(u8::is_ascii_digit).count();
    let has_number = text.split(['-', '_']).any(|word| word.parse::<u64>().is_ok());
    has_number || digits > 0 && text.len() >= SHORTEST_TOKEN || digits >= 2
}

/// `issue7` and `7.json` keep what is around their number.
fn with_star(segment: &str) -> String {
    let (stem, ending) = segment.split_at(segment.find('.').unwrap_or(segment.len()));
    let word = stem.trim_end_matches(|letter: char| letter.is_ascii_digit());
    let is_numbered = word.len() > 2 && word.len() < stem.len() && word.chars().all(|it| it.is_ascii_lowercase());
    match () {
        () if is_numbered && !matches!(word, "oauth" | "saml") => format!("{word}*{ending}"),
        () if is_id(stem) => format!("*{ending}"),
        () => segment.into(),
    }
}

impl Learner<'_> {
    /// With `keeps_ids`, every run of the job goes to this very address.
    pub fn address(&self, url: &Url, keeps_ids: bool) -> String {
        let start: Vec<_> = self.start_path.split('/').collect();
        let segments: Vec<_> = url.path().split('/').collect();
        let general = |pair: &[&str]| {
            let text = percent_decode_str(pair[1]).decode_utf8_lossy();
            let letters = |text: &str| text.to_lowercase().replace(|letter: char| !letter.is_alphanumeric(), "");
            let is_slug = || self.values().any(|(_, value)| value.len() > 3 && letters(value) == letters(&text));
            let is_fixed = keeps_ids || start.windows(2).any(|own| own == pair);
            match self.template(&text) {
                Some(template) if !text.contains(['*', '%', '/']) => template,
                _ if is_slug() && !is_fixed => "*".into(),
                _ if is_fixed => pair[1].replace('*', "%2A"),
                _ => with_star(&pair[1].replace('*', "%2A")),
            }
        };
        let path = segments.windows(2).map(|pair| format!("/{}", general(pair)));
        url.origin().ascii_serialization() + &String::from_iter(path)
    }
}
