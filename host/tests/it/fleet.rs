//! Faults between server, Temporal and workers. Every accepted run gets one ending, and no click happens twice.

use crate::assert_has;
use crate::server::{click_and_think, slow_site};
use crate::support::service::{Service, Temporal, WORKER_TOKEN};
use crate::support::*;
use std::process::Command;

fn twice() -> Value {
    json!([["click", "button"], ["ask", 1, 1], ["click", "button"]])
}

fn ends_once(service: &Service, id: &str) {
    let journal = service
        .query(&format!("SELECT body FROM entries JOIN runs ON run = seq WHERE id = '{id}'"))
        .concat();
    assert_eq!([r#""type":"start""#, r#""type":"end""#].map(|event| journal.matches(event).count()), [1, 1]);
}

#[test]
fn a_killed_workers_run_is_interrupted_even_with_no_worker_left() {
    let site = slow_site(2000);
    let mut service = Service::start(&site, Setup::WithWorkers, &[]);
    let ann = service.tenant("ann", &[]);
    let id = ann.probe(twice(), json!({"url": "$SITE/?lost"}));
    until("it has clicked", || !site.requests().is_empty());
    service.workers.clear();
    let queued = ann.probe(click_and_think(), json!({"url": "$SITE/?next"}));
    assert_has!(ann.ends(&id, "interrupted")["message"], "worker was lost");
    assert_eq!(ann.run(&queued)["status"], "queued");
    service.add_worker(&[]);
    ann.ends(&queued, "done");
    assert_eq!(site.hits(), ["?lost", "?next"]);
    ends_once(&service, &id);
}

#[test]
fn a_frozen_worker_does_nothing_when_it_wakes_and_an_unopened_run_is_tried_again() {
    let site = slow_site(2000);
    let mut service = Service::start(&site, Setup::WithWorkers, &[]);
    let ann = service.tenant("ann", &[]);
    let id = ann.probe(twice(), json!({"url": "$SITE/?frozen"}));
    until("it has clicked", || !site.requests().is_empty());
    service.workers[0].signal(libc::SIGSTOP);
    // The frozen worker's open poll takes this one, and never begins it.
    let unopened = ann.probe(click_and_think(), json!({"url": "$SITE/?again"}));
    ann.ends(&id, "interrupted");
    service.add_worker(&[]);
    ann.ends(&unopened, "done");
    service.workers[0].signal(libc::SIGCONT);
    service.workers[0].line_after(&format!("run {id} ended"));
    assert_eq!(site.hits(), ["?frozen", "?again"]);
    ann.ends(&id, "interrupted");
    [id, unopened].iter().for_each(|id| ends_once(&service, id));
}

#[test]
fn runs_outlive_a_restart_of_the_server_and_of_temporal() {
    let site = slow_site(1500);
    let mut service = Service::start(&site, Setup::WithWorkers, &["--slots", "1"]);
    let ann = service.tenant("ann", &[]);
    let ids = ["1", "2", "3"].map(|run| ann.probe(twice(), json!({"url": format!("$SITE/?{run}")})));
    until("the first has clicked", || site.requests().len() == 1);
    service.restart();
    until("the second has clicked", || site.requests().len() == 2);
    service.temporal.as_mut().unwrap().restart();
    for id in &ids {
        ann.ends(id, "done");
        ends_once(&service, id);
    }
    assert_eq!(site.hits(), ["?1", "?1", "?2", "?2", "?3", "?3"]);
    assert_eq!(ann.get("/v1/tenant").json["spending"][0]["model_calls"], 3);
}

#[test]
fn a_run_goes_on_while_temporal_stands_still() {
    let site = slow_site(30_000);
    let service = Service::start(&site, Setup::WithWorkers, &[]);
    let (ann, temporal) = (service.tenant("ann", &[]), &service.temporal.as_ref().unwrap().process);
    let id = ann.probe(twice(), json!({}));
    until("it has clicked", || !site.requests().is_empty());
    temporal.signal(libc::SIGSTOP);
    std::thread::sleep(Duration::from_secs(22));
    temporal.signal(libc::SIGCONT);
    ann.ends(&id, "done");
    assert_eq!(site.hits().len(), 2);
}

#[test]
fn a_workers_run_outlasts_its_replica_on_postgres() {
    let site = slow_site(22_000);
    let mut service = Service::stopped(&site, Setup::Cluster, &[]);
    service.restart();
    let ann = service.tenant("ann", &[]);
    let id = ann.probe(json!([["show", 1], ["click", "button"]]), json!({}));
    until("the first replica has it", || service.query("SELECT id FROM leases") == [id.as_str()]);
    let (_other, url) = service.replica();
    service.add_worker(&["--server", &url]);
    until("the model is asked", || !site.requests().is_empty());
    service.server = None;
    ann.at(&url).ends(&id, "done");
    assert_eq!(site.hits().len(), 1);
    ends_once(&service, &id);
}

#[test]
fn a_worker_drains_and_temporal_learns_only_the_runs_id() {
    let site =
        slow_site(2000).page("/private-page", "<input type=password><button onclick=hit(1)>Canary words</button>");
    let mut service = Service::start(&site, Setup::WithWorkers, &[]);
    let ann = service.tenant("ann", &[]);
    ann.call("PUT", "/v1/secrets/PW", json!({"value": "c4nary-value", "origin": "$SITE"}))
        .is(204);
    let script = json!([["secret", "input", "PW"], ["show", 1], ["click", "button"], ["page"]]);
    let id = ann.probe(script, json!({"url": "$SITE/private-page", "secrets": ["PW"]}));
    until("the model is asked", || !site.requests().is_empty());
    service.workers[0].signal(libc::SIGTERM);
    service.workers[0].wait().ok();
    assert_has!(ann.ends(&id, "done"), "Canary words");

    let address = &service.temporal.as_ref().unwrap().address;
    let arguments = [
        "workflow",
        "show",
        "--follow",
        "--detailed",
        "--workflow-id",
        &id,
        "--address",
        address,
        "--namespace",
        Temporal::NAMESPACE,
    ];
    let history = Ran::of(Command::new("temporal").args(arguments)).ok().stdout;
    assert_has!(history, id, "maximumAttempts: 1");
    assert!(
        history.len() < 8000 && ["c4nary", "Canary", "private-page"].iter().all(|word| !history.contains(word)),
        "{history}"
    );
}

#[test]
fn a_worker_waits_for_temporal_to_listen() {
    let mut service = Service::start(&Site::new(""), Setup::WithWorkers, &[]);
    service.temporal.as_mut().unwrap().process.kill();
    let mut worker = Spawned::start(&mut service.command(&["worker", "--server", &service.url]));
    worker.line_after("waiting for Temporal");
    service.temporal.as_mut().unwrap().restart();
    worker.line_after("working");
}

#[test]
fn a_worker_needs_the_token_and_a_known_protocol() {
    let service = Service::start(&Site::new(""), Setup::WithWorkers, &[]);
    let refused = Ran::of(service.command(&["worker", "--server", &service.url]).env("BUCLE_WORKER_TOKEN", "wrong"));
    assert!(refused.exit == 2 && refused.printed.contains("BUCLE_WORKER_TOKEN"), "{}", refused.printed);
    assert_has!(
        service
            .with_token(WORKER_TOKEN)
            .send("GET", "/internal/hello", &[("bucle-protocol", "999")], Vec::new())
            .is(409)
            .text(),
        "upgrade the servers first"
    );
}

#[test]
fn connects_with_tls_and_an_api_key() {
    let mut service = Service::stopped(&Site::new(""), Setup::WithWorkers, &[]);
    service.restart();
    let ((certificate, acceptor), upstream) =
        (relay::tls(&[b"h2"]), service.temporal.as_ref().unwrap().address.clone());
    let listener = RUNTIME.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
    let (address, sent) = (
        format!("localhost:{}", listener.local_addr().unwrap().port()),
        std::sync::Arc::new(std::sync::Mutex::new(Vec::new())),
    );
    let seen = sent.clone();
    RUNTIME.spawn(async move {
        while let Ok((client, _)) = listener.accept().await {
            let (acceptor, upstream, seen) = (acceptor.clone(), upstream.clone(), seen.clone());
            tokio::spawn(async move {
                let (from_client, to_client) = tokio::io::split(acceptor.accept(client).await?);
                let from_client = Tap(from_client, seen);
                tokio::io::copy_bidirectional(
                    &mut tokio::io::join(from_client, to_client),
                    &mut tokio::net::TcpStream::connect(upstream).await?,
                )
                .await
            });
        }
    });
    let flags = [
        "worker",
        "--server",
        &service.url,
        "--temporal",
        &address,
        "--temporal-ca",
        certificate.path().to_str().unwrap(),
    ];
    // HTTP/2's Huffman code spells each X as the byte 0xfc, at some offset in bits.
    let _worker = Spawned::start(service.command(&flags).env("TEMPORAL_API_KEY", "X".repeat(40)));
    let ann = service.tenant("ann", &[]);
    ann.ends(&ann.probe(json!([]), json!({})), "done");
    let is_key =
        |run: &[u8]| run.iter().all(|byte| *byte == run[0]) && (0..8).any(|bits| run[0].rotate_left(bits) == 0xfc);
    assert!(sent.lock().unwrap().windows(38).any(is_key));
}

/// Keeps a copy of what is read.
struct Tap<R>(R, std::sync::Arc<std::sync::Mutex<Vec<u8>>>);

impl<R: tokio::io::AsyncRead + Unpin> tokio::io::AsyncRead for Tap<R> {
    fn poll_read(
        mut self: std::pin::Pin<&mut Self>,
        context: &mut std::task::Context<'_>,
        buffer: &mut tokio::io::ReadBuf<'_>,
    ) -> std::task::Poll<std::io::Result<()>> {
        let (before, polled) = (buffer.filled().len(), std::pin::Pin::new(&mut self.0).poll_read(context, buffer));
        self.1.lock().unwrap().extend_from_slice(&buffer.filled()[before..]);
        polled
    }
}

#[test]
fn a_cap_holds_over_a_batch_on_workers() {
    crate::job_memory::cap_on_a_server(Setup::WithWorkers);
}
