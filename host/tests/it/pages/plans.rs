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
        "called \"Zebra\"",
        ": click \"Zebra\"; click \"One\"",
        "this step failed: click 1",
        "a look at the page first: done"
    );
}

#[test]
fn a_toast_from_before_a_plan_is_told_and_does_not_stop_it() {
    let page = "<script>const toast = (text, from, to) => setTimeout(() => { const shown = document.createElement('p');\
        shown.textContent = text; stack.append(shown); setTimeout(() => shown.remove(), to - from) }, from)</script>\
        <button onclick=\"toast('One', 0, 1200); toast('Two', 0, 1500); toast('Late', 1700, 2000)\">Start</button>\
        <div id=stack role=status></div><button onclick=hit(1)>Next</button>";
    let replies = vec![click("Start"), plan(json!([["click", "Next"], ["click", "Next"]])).after(3000)];
    let prompt = sees(Site::new(page), replies, &["1", "1"]).last_prompt();
    assert_has!(prompt, "shown before the last action: Late");
    assert!(!prompt.contains("action: Two"), "{prompt}");
}

#[test]
fn the_rest_of_a_stack_of_alerts_does_not_stop_a_plan() {
    let page = "<div role=alert><p id=one>First saved<p>Second saved</div><button onclick='hit(1); window.one?.remove()'>Next</button>";
    sees(Site::new(page), vec![plan(json!([["click", "Next"], ["click", "Next"]]))], &["1", "1"]);
}

#[test]
fn data_in_red_does_not_stop_a_plan() {
    let page = "<style>.red, .text-danger { color: #c00 }</style><button onclick='hit(1); data.hidden = false'>Show</button><div id=data hidden>\
        <table><tr><td>Ann<td class=red>Not paid yet<tr><td>Bo<td><span class=text-danger>Overdue</span><tr class=error><td>Cy<td>Failed</table>\
        <ul><li>Di <b class=red>three days late</b></ul><p class=red>-12.50 EUR</p>\
        <div><div><b>Tea</b><p class=red>Out of stock</p></div><div><b>Rice</b><p>In stock</p></div></div></div>";
    sees(Site::new(page), vec![plan(json!([["click", "Show"], ["click", "Show"]]))], &["1", "1"]);
}

#[test]
fn red_words_beside_a_field_in_a_row_stop_a_plan() {
    let page = "<table><tr><td>Ann<td><input><td id=fault style=color:red></table>\
        <button onclick=\"hit(1); fault.textContent = 'Too long'\">Save</button>";
    sees(Site::new(page), vec![plan(json!([["click", "Save"], ["click", "Save"]]))], &["1"]);
}

#[test]
fn a_plan_finds_a_redrawn_control_unless_it_belongs_to_another_record() {
    let page = "<div id=app></div><script>let owner = 'Ann'; const draw = () => app.innerHTML = `<h2>${owner}</h2>\
        <p>Order one <button onclick=\"hit('one')\">Ship</button><p>Order two <button onclick=\"hit('two')\">Ship</button>\
        <p>Account <button onclick=hit(owner)>Close</button><p><button onclick=\"owner = 'Bo'\">Other</button>`;\
        draw(); onclick = draw</script>";
    let by_marks = plan(json!([["click", 1], ["click", 2], ["click", 3], ["click", "Other"], ["click", 3]]));
    assert_has!(sees(Site::new(page), vec![by_marks], &["one", "two", "Ann"]).last_prompt(), "that control is gone");
}
