//! The loop and the model client, through `first-author`.

use crate::assert_has;
use crate::support::process::MODEL_KEY;
use crate::support::*;

pub fn quotes() -> Site {
    let page = |author: &str| {
        format!(
            "<div class=quote>Next time. <small class=author>{author}</small></div><div class=quote><small class=author>Jane Austen</small></div><input placeholder=Search oninput=hit(value)><a href=/two>Next →</a><div style=height:1500px></div>"
        )
    };
    Site::new(page("Albert Einstein")).page("/two", page("Ada Lovelace"))
}

pub fn sighting(author: &str, action: &str) -> String {
    json!({"first_quote_author": author, "action": action, "target": "Next", "reason": "because"}).to_string()
}

fn next() -> Answer {
    sighting("Albert Einstein", "click").into()
}

fn done() -> Answer {
    sighting("ADA LOVELACE", "done").into()
}

fn reaches_page_two(replies: Vec<Answer>) -> Site {
    let (count, site) = (replies.len(), quotes().replies(replies));
    let ran = site.run(&plugin("first-author"), &[]).done();
    assert_eq!(
        (&ran.result["steps"], &ran.result["output"]),
        (&json!(2), &json!({"first_quote_author": "Ada Lovelace"}))
    );
    assert_eq!((ran.result["final_url"].as_str(), site.requests().len()), (Some(&*site.fill("$SITE/two")), count));
    site
}

#[test]
fn asks_for_the_fact_first_on_a_fresh_full_page() {
    let site = reaches_page_two(vec![next(), done()]);
    let request = &site.requests()[0];
    assert_eq!(
        (&request["model"], &request["temperature"], &request["max_tokens"]),
        (&json!("scripted"), &json!(0.0), &json!(2000))
    );
    assert_eq!(request["response_format"]["json_schema"]["schema"]["required"][0], "first_quote_author");
    assert_has!(request["response_format"].to_string(), r#""enum":["Next""#);
    assert!(!site.prompt(0).contains("Einstein"));
    assert!(site.image(0).0 == 1280 && site.image(0).1 > 1500 && site.image(0) != site.image(1));
}

#[test]
fn an_unusable_or_contradicted_reply_is_asked_for_again() {
    let cut_off = Answer::completion(sighting("Albert Einstein", "click").into(), "length");
    let site = reaches_page_two(vec![cut_off, sighting("Jane Austen", "done").into(), next(), done()]);
    assert_has!(site.prompt(2), "cut off", "not by \"Jane Austen\"");
    reaches_page_two(vec![
        sighting("Albert Einstein", "done").into(),
        sighting("Albert Einstein", "jump").into(),
        next(),
        done(),
    ]);
}

#[test]
fn the_fact_ends_the_run_whatever_the_action() {
    reaches_page_two(vec![next(), sighting("Ada Lovelace", "click").into()]);
}

#[test]
fn gives_up_on_a_model_that_stays_wrong() {
    let site = quotes().script(|_| sighting("Nobody", "done").into());
    site.run("first-author", &[]).ended(1, "gave-up");
    assert_eq!(site.requests().len(), 3);
}

#[test]
fn types_and_scrolls_and_stops_after_four_steps() {
    let typing = json!({"first_quote_author": "Albert Einstein", "action": "type", "target": "Search", "value": "x"});
    let scroll = || Answer::from(sighting("Albert Einstein", "scroll"));
    let site = quotes().replies([typing.to_string().into(), scroll(), scroll(), scroll()]);
    let ran = site.run("first-author", &[]).ended(1, "max-steps");
    assert_eq!(
        (site.hits(), &ran.result["usage"]),
        (
            vec!["x".into()],
            &json!({"model_calls": 4, "input_tokens": 400, "cached_tokens": 0, "output_tokens": 40, "cost_usd": 0.04})
        )
    );
    assert_has!(ran.printed, "at-end");
}

#[test]
fn transient_faults_are_retried() {
    let inside = Answer::raw(200, json!({"error": {"code": 502}}));
    let in_parts = Answer::completion(json!([{"type": "text", "text": sighting("Albert Einstein", "click")}]), "stop");
    reaches_page_two(vec![Answer::raw(429, ""), inside, Answer::completion(Value::Null, "stop"), in_parts, done()]);
}

#[test]
fn a_refused_field_is_dropped_or_swapped_once() {
    let refusal = |message: &str| Answer::raw(400, json!({"error": {"message": message}}));
    let refusals =
        ["Unsupported parameter: 'max_tokens'", "'temperature' does not support 0", "response_format is invalid"];
    let site = reaches_page_two(refusals.map(refusal).into_iter().chain([next(), done()]).collect());
    let keys: Vec<_> = site.requests()[4].as_object().unwrap().keys().cloned().collect();
    assert_eq!(keys, ["model", "messages", "max_completion_tokens"]);
}

#[test]
fn lasting_faults_end_the_run_without_the_key() {
    for (answer, requests, flags, told) in [
        (
            Answer::raw(401, json!({"error": {"message": format!("bad key {MODEL_KEY}")}})),
            1,
            &[][..],
            "BUCLE_MODEL_KEY",
        ),
        (Answer::raw(429, json!({"error": {"type": "insufficient_quota"}})), 1, &[], "429"),
        (Answer::raw(503, "down"), 4, &[], "down"),
        ("x".repeat(5000).into(), 1, &["--max-reply-size", "4KiB"], "--max-reply-size"),
        (next().after(30_000), 4, &["--model-timeout", "500ms"], "--model-timeout"),
    ] {
        let site = quotes().script(move |_| answer.clone());
        let ran = site.run("first-author", flags).ended(3, "model");
        assert_has!(ran.message(), told);
        assert!(site.requests().len() == requests && !ran.printed.contains(MODEL_KEY), "{}", ran.printed);
    }
}

#[test]
fn a_silent_model_meets_the_runs_deadline() {
    quotes()
        .script(|_| next().after(600_000))
        .run("first-author", &["--timeout", "2s"])
        .ended(1, "timeout");
}

#[test]
fn openrouters_key_goes_nowhere_else() {
    let site = quotes().replies([next(), done()]);
    let mut command = site.command("first-author", &[]);
    assert_has!(
        Ran::of(command.env_remove("BUCLE_MODEL_KEY").env("OPENROUTER_API_KEY", MODEL_KEY))
            .ended(3, "model")
            .message(),
        "401"
    );
}

#[test]
fn the_demo_needs_no_model_and_says_so() {
    let ran = Ran::of(&mut bucle(&["demo"])).ok();
    assert_has!(ran.printed, "done after 2 steps", "/page/2/", "read from the page", "OPENROUTER_API_KEY");
    assert!(!ran.printed.contains('\x1b'));
}

#[test]
fn bad_input_is_refused_before_any_page_opens() {
    let site = quotes();
    for (goal, flags, told) in [
        ("frist-author", &[][..], "did you mean `first-author`"),
        ("first-author", &["--set", "autor=x"], "did you mean `author`"),
        ("first-author", &["--max-steps", "many"], "--max-steps"),
        ("first-author", &["--url", "file:///etc/passwd"], "http or https"),
        ("first-author", &["--secret", "UNSET_NAME@$SITE"], "UNSET_NAME"),
        ("first-author", &["--policy", "stop-when"], "set `url`, `text` or both"),
        ("first-author", &["--browser", "scrapeless"], "SCRAPELESS_API_KEY"),
        ("read-only", &[], "is a policy, not a goal"),
        ("task", &[], "needs the setting `instruction`"),
        ("extract", &["--set", "max_records=few"], "of type integer"),
    ] {
        assert_has!(site.run(goal, flags).ended(2, "invalid").message(), told);
    }
    let without_model =
        Ran::of(&mut bucle(&["run", "task", "--url", &site.origin, "--set", "instruction=x", "--json"]));
    assert_has!(without_model.ended(2, "invalid").message(), "OPENROUTER_API_KEY");
    assert_eq!(site.visits(), 0);
}

#[test]
fn the_library_runs_the_same_loop() {
    let site = quotes().replies([next(), done()]);
    let run = bucle::Run::new("first-author", &site.origin).policy("read-only").max_steps(2);
    let run = run.model(bucle::Model::new(&site.model_url(), "scripted").unwrap().key(MODEL_KEY));
    let outcome = RUNTIME
        .block_on(RUNTIME.spawn(async { bucle::Runtime::new().unwrap().run(run).await }))
        .unwrap();
    assert_eq!((outcome.code, outcome.steps, outcome.usage.model_calls), (bucle::Code::Done, 2, 2), "{outcome:?}");
}

#[test]
fn a_model_that_refuses_pictures_is_asked_without_them_from_then_on() {
    let has_picture = |request: &Value| request.to_string().contains("image_url");
    for (vision, pictures, code) in
        [("auto", vec![true, false, false], "done"), ("never", vec![false; 2], "done"), ("always", vec![true], "model")]
    {
        let mut replies = [click("Go"), act("done", (), ())].into_iter();
        let site = Site::new(button("Go", "go")).script(move |request| match has_picture(request) {
            true => Answer::raw(400, json!({"error": {"message": "smol is not a multimodal model"}})),
            false => replies.next().unwrap(),
        });
        assert_eq!(site.task(&["--set", &format!("vision={vision}")]).result["code"], code);
        assert_eq!(Vec::from_iter(site.requests().iter().map(has_picture)), pictures, "{vision}");
        assert_eq!(site.last_prompt().contains("no screenshot"), vision != "always");
    }
}
