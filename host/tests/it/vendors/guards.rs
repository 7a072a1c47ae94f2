//! Policies, safety checks and keys, with a vendor's model.

use super::endpoint::*;
use super::shop;
use crate::assert_has;
use crate::support::process::{MODEL_KEY, OnTerminal};
use crate::support::*;
use crate::traces::replay;

#[test]
fn a_policy_sees_the_element_under_the_point_or_the_focus() {
    for api in APIS {
        let turns = [calls([click_at(api, 640, 450)]), calls([click_at(api, 640, 130), typing("x\n")])];
        let (site, endpoint) = (shop(), Endpoint::new(api, turns.clone()));
        let ran = endpoint.run(&site, &["--policy", "no-payments", "--policy", "read-only"]).done();
        assert_eq!(site.hits(), [""; 0]);
        assert_has!(endpoint.told(), "click button \"Pay now\"", "no-payments", "type textbox", "read-only");
        assert_has!(ran.printed, "Pay now");
        Endpoint::new(api, turns).run(&site, &[]).done();
        assert_eq!(site.hits(), ["bought", "sent x|"]);
    }
}

#[test]
fn a_safety_check_takes_a_person() {
    for api in ["openai", "gemini"] {
        let files = folder();
        let look = json!([if api == "openai" { "screenshot" } else { "take_screenshot" }]);
        for call in [click_at(api, 640, 450), look] {
            let (site, alone) = (shop(), Endpoint::new(api, [Turn::Flagged(json!([call]))]));
            assert_has!(alone.run(&site, &[]).ended(1, "halted").message(), "It may buy something.");
            assert_eq!((site.hits().len(), alone.requests().len()), (0, 1));
        }

        let (site, watched) = (shop(), Endpoint::new(api, [Turn::Flagged(json!([click_at(api, 640, 450)]))]));
        let mut person =
            OnTerminal::start(&mut watched.command("computer-use", &site.origin, &["--trace", &path(&files, "trace")]));
        assert_has!(person.wait_for("[y/N]", 1), "click button \"Pay now\"", "It may buy something.");
        assert_eq!(site.hits(), [""; 0]);
        person.type_line("y");
        assert!(person.finish());
        assert_eq!(site.hits(), ["bought"]);
        assert_has!(watched.requests()[1], "acknowledge");
        replay(&path(&files, "trace"), &[]).done();
    }
}

#[test]
fn a_call_that_a_policy_denied_is_not_acknowledged_either() {
    let endpoint = Endpoint::new("openai", [Turn::Flagged(json!([typing("x")]))]);
    endpoint
        .run(&Site::new("<input autofocus>"), &["--policy", "read-only"])
        .ended(1, "halted");
    assert_eq!(endpoint.requests().len(), 1);
}

#[test]
fn the_middle_button_pastes_nowhere() {
    let middle = |y| calls([json!(["middle_click", {"coordinate": [640, y]}])]);
    let (site, endpoint) = (shop(), Endpoint::new("anthropic", [middle(130), middle(630)]));
    endpoint.run(&site, &[]).done();
    assert_eq!(endpoint.told().matches("would paste").count(), 1);
    until("the link has opened", || site.hits() == ["two"]);
}

#[test]
fn a_refused_answer_goes_back_to_the_model() {
    let endpoint = Endpoint::new("anthropic", [says("It is ann@example.test"), says("It is Ann's.")]);
    assert_eq!(endpoint.run(&shop(), &["--policy", "no-personal-data"]).done().result["output"], "It is Ann's.");
    assert_has!(endpoint.told(), "not accepted: no-personal-data");
}

#[test]
fn a_vendors_key_goes_nowhere_else_and_a_header_comes_from_the_environment() {
    let site = shop();
    let endpoint =
        Endpoint::new("openai", [Turn::Raw(401, json!({"error": {"message": format!("{MODEL_KEY} is wrong")}}))]);
    let run = |flags: &[&str]| {
        let mut command = endpoint.command("computer-use", &site.origin, flags);
        Ran::of(command.env_remove("BUCLE_MODEL_KEY").env("OPENAI_API_KEY", MODEL_KEY))
    };
    assert_has!(run(&[]).ended(3, "model").message(), "401");
    assert_eq!(endpoint.requests().len(), 0);
    let azure = ["--model-header", "api-key=OPENAI_API_KEY"];
    assert_has!(run(&azure).ended(3, "model").message(), "[hidden] is wrong");
    run(&azure).done();
    assert!(endpoint.last_headers()["authorization"].is_null());
    let mistaken = run(&["--model-header", &format!("api-key={MODEL_KEY}")]).ended(2, "invalid");
    assert!(!mistaken.printed.contains(MODEL_KEY));
}

#[test]
fn chat_completions_are_refused_before_any_page_opens() {
    let site = shop();
    assert_has!(site.run("computer-use", &["--set", "instruction=x"]).ended(2, "invalid").message(), "--model-api");
    assert_eq!(site.visits(), 0);
}
