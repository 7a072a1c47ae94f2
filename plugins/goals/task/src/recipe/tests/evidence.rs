use super::{from, write};
use crate::recipe::evidence::{Evidence, Obstacle};
use crate::recipe::format::Step;
use crate::recipe::watch::Watch;
use crate::recipe::wire::SentValue;
use crate::recipe::words::Words;
use bucle_sdk::Write;
use bucle_sdk::prelude::*;
use std::rc::Rc;

fn form(messages: Value) -> Value {
    json!({"url": "https://shop.test/add", "lines": ["New customer"], "messages": messages,
        "fields": [{"id": 1, "name": "Name", "value": "Bo"}]})
}

fn list(messages: Value) -> Value {
    json!({"url": "https://shop.test/list", "lines": ["Customers", "Bo"], "messages": messages})
}

fn said(text: &str, tone: &str) -> Value {
    json!([{"text": text, "tone": tone}])
}

/// Of a click whose write had this kind of answer in the lesson: "ok", "writing", or the code of the stop.
fn verdict(learnt_answer: &str, writes: &[Write], page: Value) -> &'static str {
    let step: Step = from(json!({"action": "click", "effect": {"shows": ["{{name}} is on the list"],
        "writes": [{"method": "POST", "path": "/add", "is_form": true, "answer": learnt_answer, "redirect": "/list",
            "carries": {"{{name}}": ["name"]}}]}}));
    let mut watch = Watch::begin(Rc::new(from(form(json!([])))), 2, vec![("Name".into(), "Bo".into())]);
    watch.listen(Rc::new(from(page)), &[]);
    let words = Words::new(vec![vec![("name".into(), "Bo".into())]], "Add {{name}}.");
    let values = [SentValue { template: "{{name}}".into(), text: "Bo".into() }];
    match (Evidence { watch: &watch, writes, values: &values, words: &words }).judge(&step) {
        Ok(()) => "ok",
        Err(Obstacle::Writing) => "writing",
        Err(Obstacle::NotYet(stop) | Obstacle::Final(stop)) => stop.code,
    }
}

#[test]
fn a_write_that_was_taken_needs_no_word_from_the_page() {
    for messages in [json!([]), said("Tip of the day", "neutral"), said("Bo is on the list", "neutral")] {
        assert_eq!(verdict("redirect", &[write(json!({}))], list(messages)), "ok");
    }
}

#[test]
fn no_page_makes_up_for_a_write_that_was_not_taken() {
    let messages = [json!([]), said("Bo is on the list", "neutral"), said("Saved", "good")];
    for page in messages.into_iter().flat_map(|messages| [form(messages.clone()), list(messages)]) {
        for (changes, expected) in [
            (json!({"outcome": "failed", "status": 500}), "rejected"),
            (json!({"outcome": "failed", "status": 401}), "signed-out"),
            (json!({"outcome": "unanswered", "status": null}), "unconfirmed"),
            (json!({"outcome": "unanswered", "is_pending": true}), "writing"),
            (json!({"carries": [["note", "Bo"]]}), "bad-value"),
            (json!({"carries": [["name", "Bob"]]}), "bad-value"),
            (json!({"url": "https://shop.test/preview"}), "page-changed"),
            (json!({"step": 1}), "page-changed"),
        ] {
            assert_eq!(verdict("redirect", &[write(changes.clone())], page.clone()), expected, "{changes} {page}");
        }
    }
}

#[test]
fn a_form_that_comes_back_or_a_sign_in_is_no_success() {
    let came_back = write(json!({"status": 200, "answer_kind": "page", "redirect": null}));
    assert_eq!(verdict("redirect", &[came_back], form(json!([]))), "rejected");
    let sign_in = json!({"url": "https://shop.test/login", "fields": [{"id": 7, "is_password": true}]});
    assert_eq!(verdict("redirect", &[write(json!({"redirect": sign_in["url"]}))], sign_in), "signed-out");
}

#[test]
fn the_wording_decides_where_both_answers_lead_back_to_the_form() {
    for (line, expected) in [("Bo is on the list", "ok"), ("Bo exists; choose another name", "rejected")] {
        let page = json!({"url": "https://shop.test/list", "lines": [line], "fields": [{"id": 9, "name": "Name"}]});
        assert_eq!(verdict("redirect", &[write(json!({}))], page), expected, "{line}");
    }
}

#[test]
fn the_wording_decides_where_both_answers_are_a_page() {
    let writes = [write(json!({"status": 200, "answer_kind": "page", "redirect": null}))];
    for (text, expected) in
        [("Bo is on the list", "ok"), ("Bo is not on the list", "rejected"), ("Ada is on the list", "rejected")]
    {
        assert_eq!(verdict("page", &writes, list(said(text, "neutral"))), expected, "{text}");
    }
}
