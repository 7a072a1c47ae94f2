//! Calls that a client gives up on, and results that are too long for it.

use super::*;
use crate::assert_has;

#[test]
fn a_job_that_was_given_up_after_its_write_is_not_done_again_unawares() {
    let site = Site::new("<button onclick='fetch(`/add`, {method: `POST`})'>Add</button>");
    let mut client = Client::new(&site, &["--tool", &plugin("probe-goal")]);
    let arguments = json!({"url": site.origin, "script": [["click", "button"], ["navigate", "/?delay=20000"]]});
    let mut call_briefly =
        |patience: u32| client.order(json!({"tool": "probe-goal", "arguments": arguments, "patience": patience}));
    while site.writes().is_empty() {
        assert_eq!(call_briefly(5)["gave_up"], true);
    }
    assert_has!(call_briefly(60)["text"].as_str().unwrap(), "earlier, equal call", "\"wrote\":\"yes\"");
    assert_eq!(site.writes().len(), 1);
    call_briefly(10);
    until("the third call has run", || site.writes().len() == 2);
}

#[test]
fn a_second_call_joins_one_that_nobody_cancelled() {
    let site = Site::new("<button onclick='fetch(`/add`, {method: `POST`})'>Add</button>");
    let (_server, url) = listening(server(&site, &["--tool", &plugin("probe-goal")]));
    let arguments = json!({"url": site.origin, "script": [["click", "button"], ["navigate", "/?delay=4000"]]});
    let [mut first, mut second] = [(); 2].map(|()| Client::over_http(&url, "auto", None));
    second.list();
    let order = json!({"tool": "probe-goal", "arguments": arguments, "patience": 120});
    writeln!(first.process.stdin.as_mut().unwrap(), "{order}").unwrap();
    until("the first has written", || !site.writes().is_empty());
    assert_has!(second.order(order)["text"].as_str().unwrap(), "earlier, equal call", "\"status\":\"done\"");
    assert_eq!(site.writes().len(), 1);
}

#[test]
fn a_long_result_is_read_in_parts() {
    let site = Site::new(String::from_iter((0..900).map(|n| format!("<p><b>{n} {}</b>", "é".repeat(40)))));
    let mut client = Client::new(&site, &["--tool", "extract"]);
    let answer = client.call("extract", json!({"url": site.origin, "item": "p", "fields": r#"{"text": "b"}"#}));
    let short: Value = answer["text"].as_str().unwrap().parse().unwrap();
    assert_eq!((&short["status"], &short["too_long"]["left_out"]), (&json!("done"), &json!(["records"])));
    let mut whole = String::new();
    while whole.len() < short["too_long"]["bytes"].as_u64().unwrap() as usize {
        let part = client.call("read_result", json!({"id": short["too_long"]["id"], "offset": whole.len()}));
        let text = part["text"].as_str().unwrap();
        assert!(text.len() < 41_000);
        whole += text.lines().last().unwrap();
    }
    assert_eq!(whole.parse::<Value>().unwrap()["records"].as_array().unwrap().len(), 900);
}
