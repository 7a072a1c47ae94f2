//! Tells the answer to a cookie banner, which a recipe may skip, from a step of the job, which it may not.

use super::containers::{MAX_CARD_LINES, MAX_LEVELS, PAGE_TAGS, ancestors, is_in_dialog, is_row, line_count};
use super::words::Words;
use bucle_sdk::prelude::*;

const COOKIE: &str = "cookie";
/// A job's own forms use these too.
const LEGAL_WORDS: &[&str] = &["consent", "gdpr"];
/// A click on anything else enters data.
const ANSWERING_ROLES: &[&str] = &["button", "link", "clickable", "generic"];

pub fn can_answer(role: &str) -> bool {
    ANSWERING_ROLES.contains(&role)
}

/// What lies around a control, as long as that is small and no form.
fn notice_around(control: &Element) -> Vec<Element> {
    let is_small = |outer: &Element| !PAGE_TAGS.contains(&outer.tag().as_str()) && line_count(outer) <= MAX_CARD_LINES;
    let around: Vec<_> = ancestors(control).take(MAX_LEVELS).take_while(is_small).collect();
    if around.iter().any(is_row) {
        return Vec::new();
    }
    let is_form = |outer: &Element| {
        outer
            .query("input:not([type]), [type=text], textarea, h1")
            .is_ok_and(|all| !all.is_empty())
    };
    around.into_iter().take_while(|outer| !is_form(outer)).collect()
}

fn labels_of(part: &Element) -> String {
    ["id", "class", "aria-label"]
        .map(|name| part.attribute(name).unwrap_or_default())
        .concat()
        .to_lowercase()
}

fn speaks_of(part: &Element, word: &str) -> bool {
    labels_of(part).contains(word) || part.text().to_lowercase().contains(word)
}

/// Enough to know a banner again, once a recipe has it.
pub fn may_be_in_banner(control: &Element) -> bool {
    let notice = notice_around(control);
    let mut parts = notice.iter().chain([control]);
    parts.any(|part| LEGAL_WORDS.iter().chain([&COOKIE]).any(|word| speaks_of(part, word)))
}

/// Whether it answers a notice about cookies that stands apart from the job's form and records.
pub fn answers_banner(control: &Element, words: &Words) -> bool {
    let notice = notice_around(control);
    let parts = || notice.iter().chain([control]);
    let is_about_record = parts().any(|part| words.has_parameter(&words.name_template(&part.text())));
    let is_in_job = ancestors(control).any(|outer| match outer.tag().as_str() {
        "form" => notice.iter().all(|part| part.id() != outer.id()),
        tag => matches!(tag, "main" | "article" | "fieldset"),
    });
    let is_marked = |word: &str| parts().any(|part| labels_of(part).contains(word));
    let is_set_apart = |word: &str| is_marked(word) || is_in_dialog(control);
    let is_spoken_of = |word: &str| parts().any(|part| speaks_of(part, word));
    let is_asked_for = LEGAL_WORDS.iter().any(|word| words.instruction.to_lowercase().contains(word));
    let is_about_cookies = is_spoken_of(COOKIE) && (!is_in_job || is_set_apart(COOKIE));
    let is_about_consent =
        !is_in_job && !is_asked_for && LEGAL_WORDS.iter().any(|word| is_spoken_of(word) && is_set_apart(word));
    can_answer(&control.role()) && !is_about_record && (is_about_cookies || is_about_consent)
}
