//! Usage, retries, long runs and the other goals, over each API.

use super::endpoint::*;
use super::shop;
use crate::assert_has;
use crate::support::service::Service;
use crate::support::*;
use crate::traces::replay;

#[test]
fn the_endpoints_refuse_what_the_vendors_would() {
    for (api, list) in [("openai", "input"), ("anthropic", "messages"), ("gemini", "contents")] {
        let endpoint = Endpoint::new(api, [calls([click_at(api, 640, 450)])]);
        endpoint.run(&shop(), &[]).done();
        let [first, second] = &endpoint.requests()[..] else { panic!() };
        let echo = &second[list][1];
        let reply = json!({"output": [echo], "content": echo["content"], "candidates": [{"content": echo}]});
        let refusal = |edit: &dyn Fn(&mut Value)| {
            let mut request = second.clone();
            edit(&mut request);
            refusal_of(
                json!({"api": api, "request": request, "headers": endpoint.last_headers(), "earlier": [[first, reply]]}),
            )
        };
        let replacing = |request: &mut Value, old: &str, new: &str| {
            *request = request.to_string().replace(old, new).parse().unwrap()
        };
        assert_eq!(refusal(&|_| {}), None);
        assert_has!(refusal(&|request| request[list][0]["colour"] = 1.into()).unwrap_or_default(), "colour");
        assert!(refusal(&|request| replacing(request, "c2VhbGVk", "b3RoZXIh")).is_some(), "{api}");
        assert!(refusal(&|request| drop(request[list].as_array_mut().unwrap().pop())).is_some(), "{api}");
        // The same picture, said to be 66,816 pixels wide.
        let widened = refusal(&|request| replacing(request, "SUhEUgAABQAA", "SUhEUgABBQAA"));
        assert_eq!(widened.is_some_and(|why| why.contains("too large")), api != "gemini", "{api}");
    }
}

#[test]
fn usage_retries_and_replay() {
    for api in APIS {
        let files = folder();
        let overloaded =
            Turn::Raw(529, json!({"type": "error", "error": {"type": "overloaded_error", "message": "later"}}));
        let (site, endpoint) =
            (shop(), Endpoint::new(api, [overloaded, Turn::Ponders, calls([click_at(api, 640, 450)])]));
        let flags = ["--model-prices", "10,100,1", "--reasoning-effort", "LOW", "--trace", &path(&files, "trace")];
        let ran = endpoint.run(&site, &flags).done();
        let usage = json!({"model_calls": 3, "input_tokens": 300, "cached_tokens": 180, "output_tokens": 30, "cost_usd": 0.00438});
        assert_eq!((&ran.result["usage"], site.hits()), (&usage, vec!["bought".into()]), "{api}");
        assert_has!(endpoint.requests()[1].to_string().to_lowercase(), "okens\":8000", "\"low\"");
        assert_has!(endpoint.requests()[3], "okens\":32000");

        assert_eq!(replay(&path(&files, "trace"), &[]).done().result["matches"], true);
        assert!(!all_bytes_in(files.path()).contains("c2VhbGVk"));
        Ran::of(&mut bucle(&["report", &path(&files, "trace"), "--out", &path(&files, "report.html")])).ok();
        assert_has!(std::fs::read_to_string(path(&files, "report.html")).unwrap(), "answer to a call", "Finished.");
    }
}

#[test]
fn budgets_and_lasting_faults_end_the_run() {
    let buying = Endpoint::new("gemini", [calls([click_at("gemini", 640, 450)])]);
    buying.run(&shop(), &["--max-total-tokens", "100"]).ended(1, "budget");
    let blocked = json!({"functionCall": {"name": "click", "args": {"x": 500, "y": 500, "safety_decision": {"decision": "block", "explanation": "never"}}}});
    for (api, status, body, told) in [
        (
            "openai",
            200,
            json!({"status": "failed", "output": [], "error": {"code": "invalid_image", "message": "blurred"}}),
            "blurred",
        ),
        (
            "openai",
            200,
            json!({"status": "incomplete", "output": [], "incomplete_details": {"reason": "content_filter"}}),
            "content_filter",
        ),
        ("anthropic", 200, json!({"content": [{"type": "text", "text": "Sure"}], "stop_reason": "refusal"}), "refused"),
        (
            "anthropic",
            402,
            json!({"type": "error", "error": {"type": "billing_error", "message": "empty"}}),
            "add credit",
        ),
        ("gemini", 200, json!({"promptFeedback": {"blockReason": "SAFETY"}}), "SAFETY"),
        ("gemini", 200, json!({"candidates": [{"finishReason": "STOP", "content": {"parts": [blocked]}}]}), "never"),
    ] {
        let (site, endpoint) = (shop(), Endpoint::new(api, [Turn::Raw(status, body)]));
        assert_has!(endpoint.run(&site, &[]).ended(3, "model").message(), told);
        assert_eq!((endpoint.requests().len(), site.hits().len()), (1, 0));
    }
}

#[test]
fn a_long_run_drops_old_pictures_as_its_vendor_allows() {
    for (api, look, turns, most) in
        [("openai", "screenshot", 14, 12), ("anthropic", "screenshot", 42, 40), ("gemini", "take_screenshot", 5, 3)]
    {
        let endpoint = Endpoint::new(api, vec![calls([json!([look])]); turns]);
        endpoint.run(&Site::new(""), &["--max-steps", "50", "--viewport", "400x300"]).done();
        let counts: Vec<_> = (0..=turns)
            .map(|n| endpoint.pictures(n).iter().filter(|size| **size == (400, 300)).count())
            .collect();
        assert_eq!((counts[most - 1], counts[most], counts.iter().max()), (most, 3, Some(&most)), "{api}");
        assert_eq!(endpoint.requests()[most - 1].get("thinking"), None);
    }
}

#[test]
fn task_and_extract_work_over_each_api() {
    for api in APIS {
        let point = if api == "gemini" { [500, 500] } else { [640, 450] };
        let replies = [
            says("no JSON"),
            says(json!({"action": "click", "target": point})),
            says(json!({"action": "done", "value": "ok"})),
        ];
        let (site, endpoint) = (shop(), Endpoint::new(api, replies));
        Ran::of(&mut endpoint.command("task", &site.origin, &["--set", "max_reply_tokens=777"])).done();
        assert_eq!(site.hits(), ["bought"], "{api}");
        assert_has!(endpoint.requests()[2].to_string().to_lowercase(), "okens\":777", "schema\":{");

        let records = json!([{"label": "Pay now"}]);
        let endpoint = Endpoint::new(api, [says(json!({"records": records, "next": null}))]);
        let schema = r#"schema={"type": "object", "properties": {"label": {"type": "string"}}}"#;
        assert_eq!(
            Ran::of(&mut endpoint.command("extract", &site.origin, &["--set", schema])).done().result["records"],
            records
        );
    }
}

#[test]
fn each_model_gets_the_fields_that_its_vendor_advises() {
    let site = shop();
    for (api, model, field, is_sent) in [
        ("gemini", "gemini-2.5-flash", "temperature", true),
        ("gemini", "gemini-3.8-flash", "temperature", false),
        ("openai", "gpt-5.4", "\"original\"", true),
        ("openai", "gpt-4.1", "\"original\"", false),
        ("anthropic", "claude-sonnet-5-5", "cache_control", true),
    ] {
        let endpoint = Endpoint::new(api, [says(json!({"action": "done"}))]);
        Ran::of(&mut endpoint.command("task", &site.origin, &["--model", model])).done();
        assert_eq!(endpoint.requests()[0].to_string().contains(field), is_sent, "{model}");
    }
}

#[test]
fn over_chat_a_reply_that_was_all_reasoning_is_asked_for_with_more_room() {
    let site = shop().replies([Answer::completion(Value::Null, "length"), act("click", json!([500, 500]), ())]);
    let mut command =
        bucle(&["run", "task", "--url", &site.origin, "--set=instruction=x", "--json", "--reasoning-effort=high"]);
    Ran::of(
        command
            .args(["--model-url", &site.model_url()])
            .env("BUCLE_MODEL_KEY", process::MODEL_KEY),
    )
    .done();
    let caps: Vec<_> = site.requests().iter().map(|request| request["max_tokens"].clone()).collect();
    assert_eq!(caps, [4000, 16_000, 16_000]);
    assert_eq!(site.requests()[0]["reasoning_effort"], "high");
    // The default model gives points in thousandths.
    assert_eq!(site.hits(), ["bought"]);
}

fn a_tenant_approves_a_safety_check(setup: Setup) {
    let site = shop();
    let endpoint = Endpoint::new("gemini", [Turn::Flagged(json!([click_at("gemini", 640, 450)]))]);
    let mut service = Service::stopped(&site, setup, &[]);
    service.model_flags = endpoint.flags().map(String::from).into();
    service.restart();
    if setup.has_workers() {
        service.add_worker(&[]);
    }
    let ann = service.tenant("ann", &[]);
    let id = ann.start(json!({"goal": "computer-use", "url": "$SITE/", "settings": {"instruction": "Buy."}}));
    let waiting = eventually("it waits", || Some(ann.run(&id)["escalation"].clone()).filter(Value::is_object));
    assert_has!(waiting, "Pay now", "It may buy something.");
    let approval = json!({"approve": true, "step": waiting["step"], "number": waiting["number"]});
    assert!(ann.call("POST", &format!("/v1/runs/{id}/approval"), approval).status < 300);
    assert_eq!((&ann.ends(&id, "done")["usage"]["cached_tokens"], site.hits()), (&json!(120), vec!["bought".into()]));
}

#[test]
fn on_a_server() {
    a_tenant_approves_a_safety_check(Setup::Alone);
}

#[cfg(feature = "temporal")]
mod with_workers {
    #[test]
    fn on_a_server() {
        super::a_tenant_approves_a_safety_check(super::Setup::WithWorkers);
    }
}
