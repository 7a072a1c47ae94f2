//! Policies, approvals and budgets.

use crate::assert_has;
use crate::support::*;

fn outcomes(ran: Ran) -> Value {
    ran.done().result["output"]["outcomes"].clone()
}

/// A goal's one click, before a probe policy for each of these verdicts.
fn judged(verdicts: &[&str]) -> (Site, Ran) {
    let (site, files) = (Site::new(button("Go", "go")), folder());
    let entry =
        |verdict| format!("[[policies]]\npolicy = '{}'\nsettings.on_click = '{verdict}'\n", plugin("probe-policy"));
    std::fs::write(path(&files, "run.toml"), verdicts.iter().map(entry).collect::<String>()).unwrap();
    let ran = site.probe(json!([["click", "button"]]), &["--file", &path(&files, "run.toml"), "--max-fuel", "1e8"]);
    (site, ran)
}

#[test]
fn the_strongest_verdict_wins() {
    assert_eq!(judged(&["allow", "allow"]).0.hits(), ["go"]);
    assert_eq!(outcomes(judged(&["allow", "escalate"]).1), json!(["not-approved"]));
    assert_eq!(outcomes(judged(&["escalate", "deny", "allow"]).1), json!(["denied"]));
    assert_eq!(judged(&["deny", "finish"]).1.done().result["output"], "probe finished");
    let (site, ran) = judged(&["finish", "halt"]);
    assert!(ran.ended(1, "halted").message().contains("probe halts") && site.hits().is_empty());
}

#[test]
fn a_policy_that_breaks_down_denies() {
    for (fault, told) in [("panic", "probe broke"), ("spin", "--max-fuel")] {
        let (site, ran) = judged(&[fault]);
        assert_has!(ran.printed, told);
        assert_eq!((outcomes(ran), site.hits().len()), (json!(["denied"]), 0));
    }
}

#[test]
fn an_unlisted_kind_is_denied_and_a_monitor_enforces_nothing() {
    let (site, script) = (Site::new(button("Go", "go")), json!([["double-click", "button"]]));
    assert_eq!(outcomes(site.probe(script.clone(), &["--policy", &plugin("probe-policy")])), json!(["denied"]));
    assert_has!(site.probe(script, &["--monitor", &plugin("probe-policy")]).done().printed, "would say deny");
    assert_eq!(site.hits(), ["go", "go"]);
}

#[test]
fn a_hostile_goal_cannot_get_round_a_policy() {
    let page = "<body style=margin:0><form onsubmit=\"hit('paid');return false\"><div id=around style=width:200px><button id=pay style='width:200px;height:50px;display:block'><i id=icon>★</i> Pay now</button></div>\
        <label id=label for=pay>★</label><input id=note placeholder=Note></form><div onclick=hit('bought')><b id=star>★</b> Buy</div>";
    let script = json!([
        ["click", "#pay"],
        ["click", "#icon"],
        ["click", "#label"],
        ["click-at", 100, 25],
        ["click", "#around"],
        ["click", "#star"],
        ["type", "#note", "x\n"],
        ["press", "return"],
        ["press", "Shift+Tab"],
        ["press", " "],
        ["navigate", "javascript:pay.click()"]
    ]);
    let site = Site::new(page);
    let refused = "not-approved";
    let expected =
        json!([refused, refused, refused, refused, refused, refused, "ok", refused, "ok", refused, "not-granted"]);
    assert_eq!(
        outcomes(site.probe(script.clone(), &["--policy", &plugin("no-payments"), "--max-stalls", "20"])),
        expected
    );
    assert!(site.hits().is_empty());
    site.probe(script, &["--max-stalls", "20"]).done();
    let paid = site.hits().iter().filter(|hit| *hit == "paid").count();
    assert_eq!((paid, site.hits().len()), (6, 7), "without the policy, they pay: {:?}", site.hits());
}

#[test]
fn read_only_lets_a_goal_look_and_nothing_more() {
    let page = "<form onsubmit=\"hit('sent');return false\"><input id=a><button id=send><b>Go</b></button></form><a href=# onclick=hit('link')>More</a>";
    let script = json!([
        ["type", "#a", "x"],
        ["click", "#send b"],
        ["click", "#a"],
        ["press", "x"],
        ["press", "Enter"],
        ["click", "a"]
    ]);
    let site = Site::new(page);
    assert_eq!(
        outcomes(site.probe(script.clone(), &["--policy", &plugin("read-only")])),
        json!(["denied", "denied", "ok", "denied", "denied", "ok"])
    );
    assert_eq!(site.hits(), ["link"]);
    assert_eq!(outcomes(site.probe(script, &[])), json!(vec!["ok"; 6]));
    assert_eq!(site.hits(), ["link", "sent", "sent", "link"]);
}

#[test]
fn no_payments_knows_card_fields() {
    let script = json!([["type", "#a", "1"], ["type", "#b", "4242 4242 4242 4242"], ["type", "#b", "hello"]]);
    let ran =
        Site::new("<input id=a autocomplete=cc-csc><input id=b>").probe(script, &["--policy", &plugin("no-payments")]);
    assert_eq!(outcomes(ran), json!(["not-approved", "not-approved", "ok"]));
}

#[test]
fn stop_rules_and_result_checks() {
    let site = Site::new("<a href=/two>On</a>").page("/two", button("Thank you", "again"));
    let (script, stop_when) = (json!([["click", "a"], ["click", "button"]]), plugin("stop-when"));
    let ran = site
        .probe(script.clone(), &["--policy", &stop_when, "--policy-set", "stop-when.text=thank YOU"])
        .done();
    assert_eq!(ran.result["output"], json!({"url": site.fill("$SITE/two")}));
    site.probe(
        script,
        &["--policy", &stop_when, "--policy-set", "stop-when.url=/two", "--policy-set", "stop-when.then=halt"],
    )
    .ended(1, "halted");
    assert!(site.hits().is_empty());

    let site = site.replies([act("done", (), "no idea"), act("done", (), r#"{"a": 1}"#)]);
    let ran = site
        .task(&["--policy", &plugin("require-output"), "--policy-set", r#"require-output.schema={"type": "object"}"#])
        .done();
    assert_eq!((&ran.result["output"], &ran.result["steps"]), (&json!({"a": 1}), &json!(2)));
}

#[test]
fn a_person_at_the_terminal_decides_and_silence_denies() {
    let site = Site::new(button("Pay now", "paid")).replies([click("Pay now"), click("Pay now"), click("Pay now")]);
    let mut command = site.task_command(&["--policy", "no-payments", "--approval-timeout", "3s", "--timeout", "60s"]);
    let mut terminal = process::OnTerminal::start(&mut command);
    for (asked, answer) in [(1, Some("n")), (2, None), (3, Some("y"))] {
        assert_has!(
            terminal.wait_for("[y/N]", asked),
            "click button \"Pay now\"",
            site.origin,
            "looks like a purchase"
        );
        assert!(site.hits().is_empty());
        answer.into_iter().for_each(|answer| terminal.type_line(answer));
    }
    assert!(terminal.finish());
    assert_eq!(site.hits(), ["paid"]);
}

#[test]
fn a_hostile_goal_cannot_outspend_its_budget() {
    // The probe ignores every failure, and asks again.
    for (flags, requests) in
        [(["--max-cost", "0.025"], 3), (["--max-total-tokens", "200"], 2), (["--max-total-tokens", "100"], 1)]
    {
        let site = Site::new("");
        site.probe(json!([["ask", 2, 1], ["ask", 3, 1], ["ask", 3, 1]]), &flags)
            .ended(1, "budget");
        assert_eq!(site.requests().len(), requests);
    }
}

#[test]
fn a_cost_cap_needs_a_cost_or_prices() {
    let free = json!({"choices": [{"message": {"content": "x"}}], "usage": {"prompt_tokens": 1_000_000, "completion_tokens": 0}});
    let (site, script) = (Site::new("").script(move |_| Answer::raw(200, &free)), json!([["ask", 3, 1]]));
    assert_has!(site.probe(script.clone(), &["--max-cost", "1"]).ended(3, "model").message(), "--model-prices");
    assert_eq!(
        site.probe(script, &["--max-cost", "1", "--model-prices", "0.6,1"])
            .ended(1, "budget")
            .result["usage"]["cost_usd"],
        1.2
    );
}
