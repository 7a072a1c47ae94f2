//! `then` goes on while all is well, and says what it dropped when it is not.

use super::sees;
use crate::assert_has;
use crate::support::*;

/// `on_bad` is what the page does about the address "bad". Others are accepted, which clears the field.
fn two_entries(first: &str, on_bad: &str, hits: &[&str]) -> String {
    let page = format!(
        "<p id=said></p><form onsubmit=\"hit(mail.value); if (mail.value == 'bad') {{ {on_bad} }} else {{ mail.value = ''; said.textContent = 'One was added.' }} return false\">\
        <input id=mail aria-label=Email><button>Add</button></form>"
    );
    let entries =
        plan(json!([["type", "Email", first], ["click", "Add"], ["type", "Email", "second"], ["click", "Add"]]));
    sees(Site::new(page), vec![entries], hits).last_prompt()
}

#[test]
fn a_plan_goes_on_past_an_accepted_form() {
    assert!(!two_entries("good", "", &["good", "second"]).contains("NOT DONE"));
}

#[test]
fn a_plan_stops_at_each_sign_of_a_rejected_form() {
    for on_bad in [
        "mail.value = ''; said.role = 'alert'; said.textContent = 'No.'",
        "mail.value = ''; mail.ariaInvalid = true",
        "mail.value = ''; said.style.color = '#c00'; said.textContent = 'Not an address'",
        "mail.value = ''; said.className = 'errorlist'; said.textContent = 'No.'",
        "said.textContent = 'That one is taken.'",
    ] {
        assert_has!(two_entries("bad", on_bad, &["bad"]), "NOT DONE", "type \"Email\" \"second\"; click \"Add\"");
    }
}

#[test]
fn what_a_plan_cannot_do_is_told() {
    let replies = vec![
        plan(json!([["click", "One"], ["click", "Zebra"], ["click", "One"]])),
        plan(json!([["click", "Nothing"], ["click", 1]])),
        plan(json!([["click", "One"], ["done"]])),
    ];
    let prompt = sees(Site::new(button("One", "1")), replies, &["1", "1"]).last_prompt();
    assert_has!(
        prompt,
        "called \"Zebra\": click \"Zebra\"; click \"One\"",
        "this step failed: click 1",
        "a look at the page first: done"
    );
}
