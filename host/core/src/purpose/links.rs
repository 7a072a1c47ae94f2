//! Links that change something, although they are followed with a GET.

use crate::PageRequest;

const DESTRUCTIVE_WORDS: &[&str] = &["delete", "destroy", "remove", "trash", "purge", "erase", "wipe", "truncate"];
const ACTION_FIELDS: &[&str] = &["action", "_action", "@action", "op", "cmd", "do", "task"];
/// In lower case, with letters only.
const TOKEN_FIELDS: &[&str] = &[
    "wpnonce",
    "csrf",
    "csrftoken",
    "csrfmiddlewaretoken",
    "xsrf",
    "xsrftoken",
    "authenticitytoken",
    "requestverificationtoken",
    "formtoken",
    "sesskey",
];

fn destructive_word(name: &str) -> Option<&'static str> {
    let first = name.split(|letter: char| !letter.is_ascii_lowercase()).next()?;
    DESTRUCTIVE_WORDS.iter().copied().find(|word| first == *word)
}

/// What shows a GET to be a write. An image or a script of such a name is none.
pub fn sign_of_write(request: &PageRequest) -> Option<String> {
    if !matches!(request.resource_type.as_str(), "document" | "xhr" | "fetch") {
        return None;
    }
    let fields = request.query_fields();
    let named = fields.iter().filter(|(name, _)| ACTION_FIELDS.contains(&name.as_str()));
    let in_query = named.filter_map(|(_, action)| destructive_word(action)).next();
    // `/posts/7/delete` is an action, and `/help/delete` may be a page about it.
    let path = request.url.split('?').next().unwrap_or_default();
    let parts: Vec<_> = path.trim_end_matches('/').split('/').skip(3).collect();
    let is_id = |part: &&str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
    let has_id = parts.iter().any(is_id) || fields.iter().any(|(name, _)| name == "id");
    let names_action = |word: &&str| parts.iter().rev().take(2).any(|part| part.trim_end_matches(".php") == *word);
    let in_path = DESTRUCTIVE_WORDS.iter().copied().find(names_action).filter(|_| has_id);
    if let Some(word) = in_query.or(in_path) {
        return Some(format!("a GET that says {word:?}"));
    }
    // Scripts put their token on every request, also on those that read.
    let is_token = |(name, value): &(String, String)| {
        let letters = name.to_lowercase().replace(|letter: char| !letter.is_alphabetic(), "");
        TOKEN_FIELDS.contains(&letters.as_str()) && !value.is_empty()
    };
    (request.resource_type == "document" && fields.iter().any(is_token)).then(|| "a GET with a forgery token".into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_plain_signs_count() {
        for (kind, place, is_write) in [
            ("document", "/posts?action=delete&id=7", true),
            ("xhr", "/admin?do=removeUser", true),
            ("document", "/posts/7/delete/", true),
            ("document", "/remove.php?id=7", true),
            ("document", "/subscribe?_wpnonce=5f2a", true),
            ("xhr", "/suggest?csrf_token=5f2a&q=a", false),
            ("document", "/search?q=delete&action=find", false),
            ("document", "/posts?action=deleted", false),
            ("document", "/help/delete", false),
            ("document", "/blog/2031/delete-your-account", false),
            ("image", "/icons/16/delete", false),
        ] {
            let url = format!("https://a.test{place}");
            let request = PageRequest { url, resource_type: kind.into(), ..PageRequest::default() };
            assert_eq!(sign_of_write(&request).is_some(), is_write, "{place}");
        }
    }
}
