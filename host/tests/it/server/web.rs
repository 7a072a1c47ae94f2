//! The web page, in Chromium.

use crate::assert_has;
use crate::support::service::Service;
use crate::support::*;

#[test]
fn the_web_page_signs_in_starts_watches_and_approves() {
    let site = Site::new(button("Pay &lt;i>now", "paid")).replies([click("Pay")]);
    let service = Service::start(&site, false, &[]);
    let ann = service.tenant("ann", &[]);
    ann.get("/v1/plugins").is(200);
    // Bucle drives its own page. Each step waits for its cue.
    let mut steps = std::collections::VecDeque::from([
        ("Token", act("type", "Token", "{{TOKEN}}")),
        ("Token", click("Sign in")),
        ("New run", act("type", "Start URL", site.origin.clone())),
        ("New run", act("select", "Goal", "task")),
        ("plain language", act("type", "instruction", "Pay.")),
        ("Policies", click("no-payments")),
        ("phrases", click("Start")),
        ("wants to click button \\\"Pay <i>now", click("Approve")),
        ("task: done", click("Spending")),
        ("$0.0200", click("Runs")),
        ("Started", act("done", (), ())),
    ]);
    let driver = Site::new("").script(move |request| {
        let page = request["messages"][1]["content"][0]["text"]
            .to_string()
            .split("\\nOutline:")
            .last()
            .unwrap()
            .to_owned();
        if page.contains(steps[0].0) && !page.contains("No screenshot") {
            steps.pop_front().unwrap().1
        } else {
            act("wait", (), "0.5")
        }
    });
    let flags = ["--url", &service.url, "--secret", &format!("TOKEN@{}", service.url), "--max-steps", "80"];
    Ran::of(driver.task_command(&flags).env("TOKEN", &ann.token)).done();
    assert_has!(driver.last_prompt(), format!("task | {}", site.origin));
    assert_eq!(site.hits(), ["paid"]);
}
