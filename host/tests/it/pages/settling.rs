//! What a run waits for, and when it stops waiting.

use super::{clicks, sees};
use crate::assert_has;
use crate::support::*;

#[test]
fn waits_for_what_an_action_started() {
    let page = "<script>const load = (n) => fetch('/x?delay=' + n).then((answer) => answer.text())</script>\
        <button onclick=\"load(400).then(() => load(401)).then(() => out.append('Arr' + 'ived'))\">More</button><p id=out></p><a href=/two?delay=3500>Slow</a>";
    let site = sees(
        Site::new(page).page("/two", "Second <script src=/s.js?delay=300></script>page"),
        clicks(&["More", "More", "Slow"]),
        &[],
    );
    assert_has!(site.prompt(2), "ArrivedArrived");
    assert_has!(site.prompt(3), "Second page");
}

#[test]
fn polling_streams_and_tickers_do_not_hold_a_run_up() {
    let page = "<p id=clock></p><script>setInterval(() => fetch('/x?delay=150&t=' + Date.now()), 100); setInterval(() => clock.textContent = Math.random(), 16);\
        new EventSource('/stream')</script><button onclick=\"fetch('/stream'); hit('go')\">Go</button>";
    let site = Site::new(page).replies(clicks(&["Go", "Go"]));
    // A step that waited for the cap would use up the run's time.
    site.task(&["--settle-timeout", "5m", "--timeout", "60s"]).done();
    assert_eq!(site.hits(), ["go", "go"]);
}

#[test]
fn a_spinning_frame_of_another_site_costs_only_itself() {
    let site = Site::new(button("Go", "go") + "<p><iframe src='$OTHER/ad'></iframe>")
        .page("/ad", "<script>onload = () => setTimeout(() => { for (;;); })</script>");
    assert_eq!(
        site.probe(json!([["click", "button"]]), &["--allow", "$OTHER"]).done().result["output"]["outcomes"],
        json!(["ok"])
    );
    assert_eq!(site.hits(), ["go"]);
}

#[test]
fn a_run_that_gets_nowhere_is_stopped() {
    for target in ["Missing", "Idle"] {
        let site = Site::new("<button>Idle</button>").script(move |_| click(target));
        assert_has!(site.task(&[]).ended(1, "stuck").message(), "--max-stalls");
        assert_eq!(site.requests().len(), 5);
    }
}

#[test]
fn the_picture_shows_what_the_text_says_after_a_change_that_nothing_reports() {
    let page = "<div id=host></div><button onclick='setTimeout(turn, 35)'>Turn</button><script>const root = host.attachShadow({mode: 'closed'}); let turns = 0;\
        const turn = () => root.innerHTML = `<p style='height:300px;background:rgb(0,${++turns * 10},0)'>Turn number ${turns}`; turn()</script>";
    let site = sees(Site::new(page), clicks(&["Turn"; 5]), &[]);
    for step in 1..=5 {
        let told: u8 = site.prompt(step).split("Turn number ").nth(1).unwrap()[..1].parse().unwrap();
        // The picture may be the later of the two, but never the earlier.
        assert!((told..=6).any(|turns| site.image(step).2.contains(&[0, turns * 10, 0])), "step {step}");
    }
}

#[test]
fn requests_that_differ_in_a_long_id_are_each_waited_for() {
    for address in ["'/x/' + id + '?delay=200'", "'/x?delay=200&order=' + id", "'/x?delay=200&id=' + Date.now()"] {
        let page = format!(
            "<button onclick=load()>Load</button><p id=out></p><script>async function load() {{\
            for (const id of [4006381333931, 4006381333932, 4006381333933]) await (await fetch({address})).text();\
            out.append('Arr' + 'ived') }}</script>"
        );
        let site = ["1", "2", "3"]
            .iter()
            .fold(Site::new(page), |site, end| site.page(&format!("/x/400638133393{end}"), ""));
        assert_has!(sees(site, clicks(&["Load"]), &[]).outline(1), "Arrived");
    }
}

#[test]
fn an_application_that_has_drawn_nothing_yet_is_waited_for() {
    let later = "setTimeout(() => document.body.innerHTML = '<button>New</button>', 900)";
    let page = format!("<main></main><script>{later}</script>");
    assert_has!(sees(Site::new(page), vec![], &[]).outline(0), "button \"New\"");
    let page = format!("<button onclick=\"this.remove(); {later}\">Open</button><main></main>");
    assert_has!(sees(Site::new(page), clicks(&["Open"]), &[]).outline(1), "button \"New\"");
}

#[test]
fn an_application_that_stays_blank_is_not_shown_as_an_empty_page() {
    let site = Site::new("<main></main>");
    site.task(&["--settle-timeout", "300ms"]).done();
    assert_has!(site.outline(0), "shows nothing, and may still be loading");
}

#[test]
fn the_quiet_ends_early_only_if_the_page_has_put_nothing_off() {
    for (later, is_waited_for) in [
        ("", false),
        ("setTimeout(() => {}, 5000)", true),
        ("requestAnimationFrame(() => {})", true),
        ("requestIdleCallback(() => {})", true),
        ("out.animate({opacity: [0, 1]}, 5000)", true),
    ] {
        let site = Site::new(format!("<input aria-label=Name oninput=\"{later}\"><p id=out>Out</p>"));
        // Under load the page's answer can come after the quiet, and then counts for nothing.
        let typing = Value::from_iter((0..10).map(|number| json!(["type", "input", number.to_string()])));
        let ran = site.probe(typing, &["-v", "--max-stalls", "20"]).done();
        assert_eq!(!ran.printed.contains("the page has put nothing off"), is_waited_for, "{later}");
    }
}

#[test]
fn a_form_is_sent_only_once_its_script_has_taken_in_the_text() {
    const COPYING: &str =
        "oninput=\"clearTimeout(window.timer); timer = setTimeout(() => copy.value = 'copied', 400)\"";
    for (field, is_waited_for) in [
        (format!("<form method=post><div id=field contenteditable {COPYING}></div>"), true),
        (format!("<form method=post><input id=field {COPYING}>"), true),
        (format!("<form><input id=field name=text {COPYING}>"), true),
        (format!("<form method=post><input id=field name=text {COPYING}>"), false),
    ] {
        let site =
            Site::new(format!("{field}<input id=copy type=hidden><button type=button onclick=hit(copy.value)>Save"));
        let ran = site.probe(json!([["type", "#field", "Ada"], ["click", "button"]]), &["-v"]).done();
        match is_waited_for {
            true => assert_eq!(site.hits(), ["copied"], "{field}"),
            false => assert!(!ran.printed.contains("may still have to take in")),
        }
    }
}
