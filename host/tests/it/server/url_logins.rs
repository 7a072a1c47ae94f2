//! A password in a start URL is encrypted, or refused.

use crate::assert_has;
use crate::support::service::Service;
use crate::support::*;
use axum::http::StatusCode;
use axum::response::IntoResponse;

/// Each way in which a password gets into the URL.
fn requests(goal: &str, site: &Site) -> [Value; 4] {
    let with = |login: &str| site.origin.replace("//", login) + "/in";
    let request = |url: &str, parameters| json!({"goal": goal, "url": url, "parameters": parameters});
    [
        request(&with("//ann:c4nary@"), json!({})),
        request(&with("ann:c4nary@"), json!({})),
        request(&with("//ann:{{word}}@"), json!({"word": "c4nary"})),
        request("{{link}}", json!({"link": with("//ann:c4nary@")})),
    ]
}

fn assert_none_stored(service: &Service) {
    let stored = service.all_stored();
    assert_eq!(stored.lines().find(|line| line.contains("c4nary")), None);
}

#[test]
fn a_server_without_a_key_refuses_it() {
    let site = Site::new("");
    let mut service = Service::stopped(&site, Setup::Alone, &[]);
    service.secrets_key.clear();
    service.restart();
    let ann = service.tenant("ann", &[]);
    let requests = requests(&ann.upload("probe-goal"), &site);
    for request in &requests {
        assert_has!(ann.call("POST", "/v1/runs", request.clone()).is(409).text(), "BUCLE_SECRETS_KEY");
    }
    assert_none_stored(&service);
    let links = format!("word,link\na,{}\nb,{}", site.origin, requests[0]["url"]);
    ann.put("/v1/files/rows", links);
    for mut run in requests.into_iter().skip(2) {
        run["parameters"] = json!({});
        let refusal = ann.call("POST", "/v1/batches", json!({"rows": "rows", "run": run})).is(409);
        assert_has!(refusal.text(), "BUCLE_SECRETS_KEY");
    }
}

#[test]
fn a_server_with_a_key_uses_it_and_stores_it_encrypted() {
    let site = Site::new("").route("/in", |visit| match visit % 2 {
        0 => (StatusCode::UNAUTHORIZED, [("www-authenticate", "Basic")]).into_response(),
        _ => axum::response::Html("<script>hit('inside')</script>").into_response(),
    });
    let service = Service::start(&site, Setup::Alone, &[]);
    let ann = service.tenant("ann", &[]);
    for request in requests(&ann.upload("probe-goal"), &site) {
        let id = ann.start(request);
        let told = ann.ends(&id, "done").to_string() + &ann.get(&format!("/v1/runs/{id}/job")).text();
        assert!(!told.contains("c4nary") && !told.contains("sealed"), "{told}");
    }
    assert_none_stored(&service);
}
