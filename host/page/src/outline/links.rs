//! Where a link leads, in few tokens. On a page full of links, their addresses would cost more than its text.

use super::super::View;
use bucle_core::text::clip;
use std::collections::HashSet;
use url::{Position, Url};

/// A page with more links than this gets the economical form.
const FEW_LINKS: usize = 6;
/// With more than this, a name in words is taken to say enough about a plain address on the same site.
const MANY_LINKS: usize = 20;
const LONGEST: usize = 44;

pub struct Links {
    page: Option<Url>,
    /// How many links there are to be economical about.
    count: usize,
    previous: String,
    told: HashSet<(String, String)>,
}

pub fn letters(text: &str) -> String {
    text.chars()
        .filter(|letter| letter.is_alphanumeric())
        .flat_map(char::to_lowercase)
        .collect()
}

impl Links {
    pub fn of(view: &View, may_economise: bool) -> Self {
        let links = view.controls.iter().filter(|control| view.semantics[**control].role == "link");
        Self {
            page: view.url().and_then(|url| Url::parse(url).ok()),
            count: if may_economise { links.count() } else { 0 },
            previous: String::new(),
            told: HashSet::new(),
        }
    }

    /// An address that resolves against the page's own. None for one that would say nothing new.
    pub fn target(&mut self, link: &str, name: &str) -> Option<String> {
        let (Some(page), Ok(url)) = (&self.page, Url::parse(link)) else { return Some(link.into()) };
        let is_shared = |end: Position| url.has_host() && url[..end] == page[..end];
        let start = match url.scheme() {
            "data" => return Some("data:".into()),
            _ if url.fragment().is_some() && is_shared(Position::AfterQuery) => Position::AfterQuery,
            _ if url.query().is_some() && url.path() != "/" && is_shared(Position::AfterPath) => Position::AfterPath,
            _ if is_shared(Position::BeforePath) => Position::BeforePath,
            _ => Position::BeforeScheme,
        };
        let short = &url[start..];
        if self.count <= FEW_LINKS {
            return Some(short.into());
        }
        let is_repeated =
            std::mem::replace(&mut self.previous, link.into()) == link || !self.told.insert((name.into(), link.into()));
        let last_part = letters(short.trim_end_matches('/').rsplit('/').next().unwrap_or_default());
        let is_spelt_by_name = short.starts_with(['/', '#'])
            && url.query().is_none()
            && !last_part.is_empty()
            && letters(name).starts_with(&last_part);
        let is_plain =
            short.starts_with('/') && !short.contains(|letter: char| letter.is_ascii_digit() || ".?".contains(letter));
        let is_described =
            self.count > MANY_LINKS && is_plain && name.chars().filter(|letter| letter.is_alphabetic()).count() >= 4;
        if is_repeated || is_spelt_by_name || is_described {
            return None;
        }
        let folder = &page.path()[..page.path().rfind('/').map_or(0, |slash| slash + 1)];
        let below = short
            .strip_prefix(folder)
            .filter(|rest| folder.len() > 1 && rest.starts_with(char::is_alphanumeric));
        let relative = below.map_or_else(|| short.into(), |rest| format!("./{rest}"));
        Some(clip(&relative, start_of_hash(&relative).map_or(LONGEST, |start| LONGEST.min(start + 4))))
    }
}

/// A hash costs a token for nearly every letter.
fn start_of_hash(address: &str) -> Option<usize> {
    const SHORTEST: usize = 24;
    address.as_bytes().windows(SHORTEST).position(|run| run.iter().all(u8::is_ascii_hexdigit))
}
