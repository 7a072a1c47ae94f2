//! Addresses, as far as they say which page or which call it is.

use super::words::{Words, has_digit, percent_encoded};

/// In a path, a segment that differs from record to record.
const ANY_SEGMENT: &str = "*";

/// Where a URL's path begins.
pub fn path_start(url: &str) -> usize {
    url.match_indices('/').nth(2).map_or(0, |(at, _)| at)
}

fn segments(path: &str) -> Vec<&str> {
    path.trim_end_matches('/').split('/').collect()
}

fn path_of(url: &str) -> &str {
    url[path_start(url)..].split(['?', '#']).next().unwrap_or_default()
}

impl Words {
    /// A URL's path, in which a value is one segment even if the site has left its slashes as they are.
    fn path_in(&self, url: &str) -> String {
        let joined = |path: String, (_, value): &(String, String)| {
            let whole = percent_encoded(value);
            path.replace(&format!("/{}", whole.replace("%2F", "/")), &format!("/{whole}"))
        };
        let with_inner_slash =
            self.in_instruction().filter(|(_, value)| value.contains('/') && !value.starts_with('/'));
        with_inner_slash.fold(path_of(url).into(), joined)
    }

    /// A percent sign makes it count as having a digit.
    fn is_variable(&self, segment: &str) -> bool {
        has_digit(segment) || self.is_made_from_value(segment)
    }

    /// A URL's path, with a star for each segment that has a number or a value in it.
    pub fn path_pattern(&self, url: &str) -> String {
        let path = self.path_in(url);
        let all = path
            .split('/')
            .map(|segment| if self.is_variable(segment) { ANY_SEGMENT } else { segment });
        all.collect::<Vec<_>>().join("/")
    }

    /// A site makes names up, and only a later one may have a number.
    fn fits_segment(&self, wanted: &str, segment: &str) -> bool {
        wanted == ANY_SEGMENT || wanted == segment || self.is_variable(segment)
    }
}

pub fn is_at(pattern: &str, url: &str, words: &Words) -> bool {
    let path = words.path_in(url);
    let (wanted, own) = (segments(pattern), segments(&path));
    wanted.len() == own.len() && wanted.iter().zip(own).all(|(wanted, segment)| words.fits_segment(wanted, segment))
}

/// For a screen, which is known by its controls: only the start of its address has to fit.
pub fn is_near(pattern: &str, url: &str, words: &Words) -> bool {
    let wanted = segments(pattern);
    let start = &wanted[..wanted.len() - usize::from(wanted.len() > 2)];
    start
        .iter()
        .zip(segments(&words.path_in(url)))
        .all(|(wanted, segment)| words.fits_segment(wanted, segment))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_loses_its_numbers_and_values() {
        let words = Words::new(vec![vec![("name".into(), "Acme Ltd".into())]], "");
        let pattern = words.path_pattern("https://a.test/firms/acme-ltd/17/edit?x=1");
        assert_eq!(pattern, "/firms/*/*/edit");
        assert!(is_at(&pattern, "http://b.test/firms/bo/3/edit/", &words));
        assert!(!is_at(&pattern, "http://b.test/firms/bo/3/delete", &words));
        assert!(is_near("/tree/untitled.txt", "http://b.test/tree/other.txt", &words));
        assert!(!is_near("/customers/add", "http://b.test/suppliers/add", &words));
    }

    #[test]
    fn a_value_with_a_slash_is_one_segment() {
        let words = Words::new(vec![vec![("name".into(), "Q3/Q4 review".into())]], "Open {{name}}.");
        assert!(is_at("/plans/*", "http://a.test/plans/Q3/Q4%20review", &words));
        assert!(!is_at("/plans/*", "http://a.test/plans/Q3/delete", &words));
    }
}
