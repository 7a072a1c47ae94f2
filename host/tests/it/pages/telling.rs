//! What happens out of a snapshot's sight is told too.

use super::sees;
use crate::assert_has;
use crate::support::*;
use axum::http::StatusCode;

#[test]
fn the_date_and_an_error_status_are_told() {
    let site = Site::new("").route("/", |_| (StatusCode::FORBIDDEN, "Shop"));
    let before = chrono::Local::now().date_naive();
    site.task(&[]).done();
    let dates = [before, chrono::Local::now().date_naive()];
    assert!(dates.iter().any(|date| site.prompt(0).contains(&format!("Today: {date}\n"))));
    assert_has!(site.outline(0), "HTTP status 403");
}

#[test]
fn suggestions_are_waited_for_and_a_combobox_is_pressed_first() {
    let page = "<input role=combobox aria-label=Town onmousedown='window.isOpen = true' oninput=\"clearTimeout(window.timer); \
        timer = setTimeout(() => window.isOpen && fetch('/x').then(() => towns.innerHTML = '<li role=option>Lisbon'), 600)\"><ul id=towns></ul>";
    assert_has!(sees(Site::new(page), vec![act("type", "Town", "Lis")], &[]).outline(1), "option \"Lisbon\"");
}

#[test]
fn a_toast_that_came_and_went_is_told_unless_nobody_could_see_it() {
    let page = "<button onclick=\"for (const region of [seen, unseen]) setTimeout(() => { region.textContent = region.id + ' message'; \
        setTimeout(() => region.textContent = '', 700) }, 300)\">Save</button><div id=seen role=status></div><div id=unseen role=status style=opacity:0></div>";
    let prompt = sees(Site::new(page), vec![plan(json!([["click", "Save"], ["wait", null, "2"]]))], &[]).last_prompt();
    assert_has!(prompt, "shown for a moment: seen message");
    assert!(!prompt.contains("unseen message"), "{prompt}");
}

#[test]
fn the_browsers_own_dialogs_are_told() {
    let page = "<button onclick=\"Object.assign(document.createElement('input'), {type: 'file'}).click()\">Attach</button>\
        <button onclick=print()>Print</button><a href=/private>Private</a>";
    let site = Site::new(page)
        .route("/private", |_| (StatusCode::UNAUTHORIZED, [("www-authenticate", "Basic realm=x")], "No"));
    let prompt = sees(site, vec![click("Attach"), click("Print"), click("Private")], &[]).last_prompt();
    assert_has!(prompt, "a file chooser opened", "the print dialog", "asked for a user name and password");
    assert!(!prompt.contains("nothing on the page changed"), "{prompt}");
}

#[test]
fn a_save_that_the_server_refused_is_not_ok() {
    let save = |path: &str| {
        format!("<button onclick=\"this.textContent = 'Saved'; fetch('{path}', {{method: 'POST'}})\">{path}</button>")
    };
    let site = Site::new(save("/good") + &save("/bad")).route("/bad", |_| StatusCode::INTERNAL_SERVER_ERROR);
    let prompt = sees(site, vec![click("/good"), click("/bad")], &[]).last_prompt();
    assert_has!(
        prompt,
        "/good was answered with HTTP status 200",
        "\"/bad\": performed\n   the page's request POST /bad failed with HTTP status 500"
    );
}

#[test]
fn notes_stay_whole_beyond_the_steps_that_are_shown() {
    let notes: String = (0..200).map(|number| format!("INV-{number} ")).collect();
    let first = json!({"observation": notes, "action": "wait", "value": "0", "then": vec![json!({"action": "wait", "value": "0"}); 31]});
    let site = Site::new("").replies([first.to_string().into()]);
    site.task(&["--max-steps", "40"]).done();
    assert_has!(site.last_prompt(), notes);
}

#[test]
fn a_second_look_can_refuse_done_and_the_result_says_that_it_was_taken() {
    let check = |complete| json!({"evidence": "the box is empty", "complete": complete}).to_string().into();
    let site = Site::new("").replies([act("done", (), "a"), check(false), act("done", (), "b"), check(true)]);
    let result = site.task(&["--set", "verify=true"]).done().result;
    assert_eq!((&result["output"], &result["verified"]), (&json!("b"), &json!(true)));
    assert_has!(site.prompt(2), "found the task incomplete: the box is empty");
    assert_eq!(Site::new("").task(&[]).done().result["verified"], false);
}
