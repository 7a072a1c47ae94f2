//! `extract` gives the number that a page means, or stops.

use crate::assert_has;
use crate::support::*;

const SCHEMA: &str = r#"schema={"type": "object", "properties": {"n": {"type": "number"}}}"#;
const SELECTORS: [&str; 4] = ["--set", "item=.row", "--set", r#"fields={"n": ""}"#];

fn list(language: &str, texts: &[&str]) -> String {
    let rows: String = texts.iter().map(|text| format!("<p class=row>{text}</p>")).collect();
    format!("<html lang='{language}'>{rows}")
}

fn extract(site: &Site, flags: &[&str]) -> Ran {
    Ran::of(site.command(&plugin("extract"), &[&["--set", SCHEMA], flags].concat()).env("PIN", "1234"))
}

fn by_selectors(page: &str, flags: &[&str]) -> Ran {
    extract(&Site::new(page), &[&SELECTORS[..], &["--set", "paging=none"], flags].concat())
}

fn values(ran: &Ran) -> Value {
    ran.result["records"]
        .as_array()
        .into_iter()
        .flatten()
        .map(|record| record["n"].clone())
        .collect()
}

#[test]
fn the_column_the_language_or_the_locale_tells_thousands_from_decimals() {
    for (page, flags, expected) in [
        (list("de", &["1.250 €"]), &[][..], json!([1250])),
        (list("de-CH", &["1.250"]), &[], json!([1.25])),
        (list("en", &["1.250 €", "980,50 €", "$3.50"]), &[], json!([1250, 980.5, 3.5])),
        (list("en", &["1.250"]) + "<div lang=de><p class=row>1.250</div>", &[], json!([1.25, 1250])),
        (list("", &["1.250"]), &["--locale", "de-DE"], json!([1250])),
        (list("en", &["1.250"]), &["--set", "decimal_mark=,"], json!([1250])),
        (list("", &["$1,250", "($45.00)"]), &[], json!([1250, -45.0])),
    ] {
        assert_eq!(values(&by_selectors(&page, flags).done()), expected, "{page}");
    }
}

#[test]
fn what_stays_ambiguous_stops_the_run() {
    for (page, flags, told) in [
        (list("", &["1.250", "7"]), &[][..], "set `decimal_mark`"),
        (list("en", &["1.250", "7"]), &["--locale", "de-DE"], "set `decimal_mark`"),
        (list("en", &["1.2k", "7"]), &[], "is not one exact number"),
    ] {
        let ran = by_selectors(&page, flags).ended(1, "gave-up");
        assert_has!(ran.message(), told);
        assert_eq!(values(&ran), json!([7]));
    }
}

#[test]
fn a_later_page_settles_a_number_or_belies_it() {
    let run = |language| {
        let first = list(language, &["1.250", "7"]) + "<a href=/2>Next</a>";
        extract(&Site::new(first).page("/2", list(language, &["9,50"])), &SELECTORS)
    };
    assert_eq!(values(&run("").done()), json!([1250, 7, 9.5]));
    assert_has!(run("en").ended(1, "gave-up").message(), "earlier ones may be misread");
}

fn by_model(page: String, read: Value, flags: &[&str]) -> Ran {
    let records: Vec<_> = read.as_array().unwrap().iter().map(|number| json!({"n": number})).collect();
    let site = Site::new(page).replies([json!({"records": records, "next": null}).to_string().into()]);
    extract(&site, &[&["--set", "paging=none"], flags].concat())
}

#[test]
fn a_models_numbers_are_held_against_the_page_and_replay_keeps_the_locale() {
    let files = folder();
    let trace = path(&files, "trace");
    let flags = ["--locale", "de", "--trace", &trace];
    let ran = by_model(list("", &["Sofa 1.250 €", "Rug -7 €"]), json!([1.25, -7]), &flags).done();
    assert_eq!(values(&ran), json!([1250, -7]));
    Ran::of(&mut bucle(&["replay", &trace, "--json"])).done();
}

#[test]
fn a_secret_that_matches_by_chance_changes_no_number() {
    let secret = ["--secret", "PIN@$SITE"];
    let page = list("en", &["1234.50", "912345", "0.12", "345", "7"]);
    assert_eq!(values(&by_selectors(&page, &[]).done()), json!([1234.5, 912345, 0.12, 345, 7]));
    for ran in [by_selectors(&page, &secret), by_model(page.clone(), json!([0.5, 95, 7]), &secret)] {
        let ran = ran.ended(1, "gave-up");
        assert_has!(ran.message(), "matches a secret");
        assert_eq!(values(&ran), json!([7]));
        assert!(!ran.message().contains("1234"));
    }
    let site = Site::new(&page);
    let mut as_text = site.command(&plugin("extract"), &[&SELECTORS[..], &secret].concat());
    assert_has!(Ran::of(as_text.env("PIN", "1234")).ended(1, "gave-up").message(), "matches a secret");
}
