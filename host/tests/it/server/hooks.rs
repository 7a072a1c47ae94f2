//! Other systems at the server's edge: webhooks, a trace collector and a generated client, each by stock tools.

use crate::assert_has;
use crate::support::service::{Client, Service};
use crate::support::*;
use axum::body::Bytes;
use axum::http::{HeaderMap, StatusCode, Uri};
use std::process::Command;
use std::sync::{Arc, Mutex};

on_both_databases!(a_webhook_reaches_only_what_a_run_could_and_410_turns_it_off, a_cancelled_batch_is_one_message);

in_both_modes!(webhooks_are_signed_and_retried_across_a_restart, a_run_is_exported_without_its_content);

/// Keeps each request as JSON, with its body in hex.
pub struct Receiver {
    pub origin: String,
    got: Arc<Mutex<Vec<Value>>>,
}

impl Receiver {
    /// It answers with these statuses in turn, and then with 200.
    pub fn new(statuses: &'static [u16], redirect: String) -> Self {
        let listener = RUNTIME.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let receiver = Self { origin: format!("http://{}", listener.local_addr().unwrap()), got: Arc::default() };
        let got = receiver.got.clone();
        let handler = async move |uri: Uri, headers: HeaderMap, body: Bytes| {
            let headers =
                Value::from_iter(headers.iter().map(|(name, value)| (name.as_str(), value.to_str().unwrap())));
            let mut got = got.lock().unwrap();
            got.push(json!({"path": uri.path(), "headers": headers, "body": hex::encode(body)}));
            (StatusCode::from_u16(*statuses.get(got.len() - 1).unwrap_or(&200)).unwrap(), [("location", redirect)])
        };
        RUNTIME.spawn(async { axum::serve(listener, axum::Router::new().fallback(handler)).await });
        receiver
    }

    fn first(&self, count: usize) -> Vec<Value> {
        eventually("the requests come", || self.got.lock().unwrap().get(..count).map(Vec::from))
    }

    /// Their bodies.
    pub fn messages(&self, count: usize) -> Vec<Value> {
        let body =
            |request: Value| serde_json::from_slice(&hex::decode(request["body"].as_str().unwrap()).unwrap()).unwrap();
        self.first(count).into_iter().map(body).collect()
    }

    pub fn count(&self) -> usize {
        self.got.lock().unwrap().len()
    }

    pub fn service(&self, site: &Site, setup: Setup, variables: &[(&'static str, &str)]) -> Service {
        let mut service = Service::stopped(site, setup, &[]);
        service.model_flags.extend(["--allow-private".into(), self.origin.clone()]);
        service.variables.extend(variables.iter().map(|(name, value)| (*name, value.to_string())));
        service.restart();
        if setup.has_workers() {
            service.add_worker(&[]);
        }
        service
    }
}

fn stock_tool(arguments: &[&str]) -> Ran {
    let mut python = Command::new(std::env::var("CLIENTS_PYTHON").expect("scripts/test installs the tools"));
    Ran::of(python.arg("-B").arg(root().join("host/tests/it/server/stock_tools.py")).args(arguments))
}

fn deliveries(tenant: &Client, webhook: &Value, is_wanted: impl Fn(&Value) -> bool) -> Value {
    let path = format!("/v1/webhooks/{}/deliveries", webhook["id"].as_str().unwrap());
    eventually("the attempt is noted", || Some(tenant.get(&path).is(200).json["deliveries"].take()).filter(&is_wanted))
}

fn webhooks_are_signed_and_retried_across_a_restart(setup: Setup) {
    let site = Site::new(button("Pay", "paid"));
    let receiver = Receiver::new(&[200, 500], String::new());
    let mut service = receiver.service(&site, setup, &[]);
    let (ann, bo) = (service.tenant("ann", &[]), service.tenant("bo", &[]));
    let webhook = ann.call("POST", "/v1/webhooks", json!({"url": receiver.origin})).is(201).json;
    let secret = webhook["secret"].as_str().unwrap();
    let verified = |request: &Value| stock_tool(&["verify", secret, &request.to_string()]);
    bo.ends(&bo.probe(json!([]), json!({})), "done");
    let id = ann.probe(json!([["click", "button"]]), json!({"policies": ["no-payments"]}));

    let waiting = verified(&receiver.first(1)[0]).ok().result;
    let data = &waiting["data"];
    assert_eq!((&waiting["type"], &data["id"]), (&json!("run.waiting"), &json!(id)));
    assert!((1..=120).contains(&data["seconds_left"].as_u64().unwrap()));
    let answer = json!({"step": data["step"], "number": data["number"], "approve": true});
    ann.call("POST", &format!("/v1/runs/{id}/approval"), answer).is(204);
    deliveries(&ann, &webhook, |all| all[0]["last_result"] == "answered 500 Internal Server Error");
    service.restart();

    let [_, refused, taken] = &receiver.first(3)[..] else { unreachable!() };
    assert_eq!(refused["headers"]["webhook-id"], taken["headers"]["webhook-id"]);
    let ended = verified(taken).ok().result;
    assert_eq!(json!([ended["type"], ended["data"]["id"], ended["data"]["code"]]), json!(["run.ended", id, "done"]));
    let forged = json!({"headers": taken["headers"], "body": hex::encode("{}")});
    assert_has!(verified(&forged).printed, "No matching signature");
    assert_eq!(deliveries(&ann, &webhook, |all| all[0]["state"] == "delivered").as_array().unwrap().len(), 2);
    assert!(!ann.get("/v1/webhooks").text().contains(secret));

    let route = format!("/v1/webhooks/{}", webhook["id"].as_str().unwrap());
    let rotated = ann.post(&format!("{route}/rotate")).is(200).json;
    ann.post(&format!("{route}/test")).is(202);
    for secret in [secret, rotated["secret"].as_str().unwrap()] {
        stock_tool(&["verify", secret, &receiver.first(4)[3].to_string()]).ok();
    }
}

fn a_cancelled_batch_is_one_message(setup: Setup) {
    let (site, receiver) = (super::slow_site(100_000), Receiver::new(&[], String::new()));
    let service = receiver.service(&site, setup, &[]);
    let ann = service.tenant("ann", &["--max-queued", "3000"]);
    ann.call("POST", "/v1/webhooks", json!({"url": receiver.origin})).is(201);
    ann.put("/v1/files/rows", String::from_iter((0..=3000).map(|n| format!("n{n}\n"))))
        .is(204);
    let run =
        json!({"goal": ann.upload("probe-goal"), "url": "$SITE/?{{n0}}", "settings": {"script": [["ask", 1, 1]]}});
    let batch = ann.batch(json!({"run": run, "rows": "rows"}));
    for round in 1..=2 {
        until("a row is under way", || site.requests().len() == round);
        ann.post(&format!("/v1/batches/{batch}/cancel")).is(202);
        let messages = receiver.messages(2 * round);
        let ended = messages.iter().rfind(|message| message["type"] == "batch.ended").unwrap();
        assert_eq!((&ended["data"]["rows"]["left"], receiver.count()), (&json!(2999), 2 * round));
        ann.call("POST", &format!("/v1/batches/{batch}/resume"), json!({})).is(202);
    }
}

fn a_webhook_reaches_only_what_a_run_could_and_410_turns_it_off(setup: Setup) {
    let site = Site::new("");
    let receiver = Receiver::new(&[307, 410], site.fill("$FORBIDDEN/"));
    let mut service = receiver.service(&site, setup, &[]);
    let ann = service.tenant("ann", &[]);
    assert_has!(ann.call("POST", "/v1/webhooks", json!({"url": "$FORBIDDEN/"})).is(422).text(), "private address");
    let webhook = ann.call("POST", "/v1/webhooks", json!({"url": receiver.origin})).is(201).json;
    let test = || {
        ann.call("POST", &format!("/v1/webhooks/{}/test", webhook["id"].as_str().unwrap()), json!(null))
            .is(202)
    };
    test();
    assert_eq!(deliveries(&ann, &webhook, |all| all[0]["state"] == "failed")[0]["attempts"], 2);
    until("it is off", || ann.get("/v1/webhooks").json["webhooks"][0]["disabled"] == true);

    // The operator closes the address after the webhook was added.
    service.model_flags.truncate(2);
    service.restart();
    test();
    assert_has!(deliveries(&ann, &webhook, |all| all[0]["attempts"] == 1)[0]["last_result"], "private address");
    assert_eq!((receiver.got.lock().unwrap().len(), site.trespasses().len()), (2, 0));
}

fn a_run_is_exported_without_its_content(setup: Setup) {
    let site =
        Site::new("<title>c4nary</title><button>c4nary</button>").replies([click("c4nary"), act("done", (), "c4nary")]);
    let collector = Receiver::new(&[], String::new());
    let variables = [
        ("OTEL_EXPORTER_OTLP_ENDPOINT", collector.origin.as_str()),
        ("OTEL_EXPORTER_OTLP_HEADERS", "x-team=a%20b"),
        ("OTEL_BSP_SCHEDULE_DELAY", "600000"),
    ];
    let mut service = collector.service(&site, setup, &variables);
    let ann = service.tenant("ann", &[]);
    let id = ann.start(json!({"goal": "task", "url": "$SITE/?c4nary", "settings": {"instruction": "c4nary"}}));
    assert_eq!(ann.ends(&id, "done")["output"], "c4nary");
    service.server().signal(libc::SIGTERM);

    let request = &collector.first(1)[0];
    assert_eq!((&request["path"], &request["headers"]["x-team"]), (&json!("/v1/traces"), &json!("a b")));
    let decoded = stock_tool(&["spans", &request.to_string()]).ok();
    assert!(!decoded.stdout.contains("c4nary"), "{}", decoded.stdout);
    assert_has!(decoded.stdout, id, "service.name", "gen_ai.provider.name");
    assert_eq!(decoded.stdout.matches("gen_ai.usage.input_tokens").count(), 2, "once for each call");
    let spans = decoded.result["resourceSpans"][0]["scopeSpans"][0]["spans"].as_array().unwrap();
    let parent_of = |name: &str| {
        let child = spans.iter().find(|span| span["name"].as_str().unwrap().starts_with(name)).expect(name);
        spans
            .iter()
            .find(|span| span["spanId"] == child["parentSpanId"])
            .map(|span| span["name"].as_str().unwrap())
    };
    assert_eq!(["act click", "chat", "step", "run"].map(parent_of), [Some("step"), Some("step"), Some("run"), None]);
}

#[test]
fn a_protocol_that_cannot_be_spoken_is_refused_at_the_start() {
    let site = Site::new("");
    let service = Service::stopped(&site, Setup::Alone, &[]);
    let mut serve = service.command(&["serve", "--data", &path(&service.data, "")]);
    let ran = Ran::of(
        serve
            .env("OTEL_EXPORTER_OTLP_ENDPOINT", &site.origin)
            .env("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc"),
    );
    assert!(ran.exit == 2 && ran.printed.contains("http/protobuf"), "{}", ran.printed);
}

#[test]
fn a_generated_client_does_a_tenants_work() {
    let site = Site::new("<li><b>Assam</b><li><b>Ceylon</b>");
    let service = Service::start(&site, Setup::Alone, &[]);
    let ann = service.tenant("ann", &[]);
    let document = ann.get("/openapi.json").json;
    for (path, operations) in document["paths"].as_object().unwrap() {
        for operation in operations.as_object().unwrap().values() {
            let bodies = operation["responses"].as_object().unwrap().values().chain([&operation["requestBody"]]);
            let mut contents =
                bodies.filter_map(|body| body["content"].as_object()).flat_map(|by_type| by_type.values());
            assert!(
                contents.all(|content| content["schema"].as_object().is_some_and(|schema| !schema.is_empty())),
                "{path}"
            );
        }
    }
    let work = folder();
    let ran =
        stock_tool(&["client", &service.url, &ann.token, &site.origin, &plugin("probe-policy"), &path(&work, "")]);
    assert_has!(ran.ok().stdout, "all went well");
}
