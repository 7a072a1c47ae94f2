//! What one tenant does costs the others nothing.

use super::slow_site;
use crate::assert_has;
use crate::support::service::Service;
use crate::support::*;
use std::io::{Read, Write};
use std::net::TcpStream;

on_both_databases!(a_deleted_plugin_counts_until_its_file_is_gone);

in_both_modes!(a_removed_tenant_gives_up_its_slot);

fn connect(service: &Service) -> TcpStream {
    let stream = TcpStream::connect(service.url.trim_start_matches("http://")).unwrap();
    stream.set_read_timeout(Some(Duration::from_secs(20))).unwrap();
    stream
}

/// Returns the connection once its answer has begun.
fn begin(service: &Service, path: &str, token: &str) -> TcpStream {
    let mut stream = connect(service);
    write!(stream, "GET {path} HTTP/1.1\r\nhost: x\r\nauthorization: Bearer {token}\r\n\r\n").unwrap();
    let mut status = [0; 12];
    stream.read_exact(&mut status).unwrap();
    assert_eq!(&status, b"HTTP/1.1 200");
    stream
}

fn is_open(stream: &mut TcpStream) -> bool {
    stream.set_nonblocking(true).unwrap();
    stream
        .read_to_end(&mut Vec::new())
        .is_err_and(|error| error.kind() == std::io::ErrorKind::WouldBlock)
}

fn a_removed_tenant_gives_up_its_slot(setup: Setup) {
    // Its model would answer only after the test has given up.
    let site = slow_site(110_000);
    let service = Service::start(&site, setup, &["--slots", "1"]);
    let (eve, ann) = (service.tenant("eve", &[]), service.tenant("ann", &[]));
    let doomed = [(); 2].map(|()| eve.probe(json!([["ask", 1, 1], ["click", "button"]]), json!({})));
    until("the model is asked", || !site.requests().is_empty());
    let behind = ann.probe(json!([]), json!({}));
    let mut stream = begin(&service, &format!("/v1/runs/{}/events", doomed[0]), &eve.token);
    let mut bystander = begin(&service, &format!("/v1/runs/{behind}/events"), &ann.token);
    service.manage(&["rotate", "eve"]);
    until("the old token's stream ends", || !is_open(&mut stream));
    assert!(is_open(&mut bystander) && ann.run(&behind)["status"] == "queued");

    service.manage(&["remove", "eve"]);
    ann.ends(&behind, "done");
    assert_eq!((site.hits().len(), site.requests().len()), (0, 1));
    assert_eq!(service.tenant("eve", &[]).get("/v1/runs").is(200).json["runs"], json!([]));
}

#[test]
fn others_are_served_while_a_large_tenant_is_removed() {
    const RUNS: i64 = 100_000;
    let service = Service::start(&Site::new(""), Setup::Alone, &[]);
    let (_, ann) = (service.tenant("eve", &[]), service.tenant("ann", &[]));
    service.query(&format!(
        "WITH RECURSIVE counted(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM counted WHERE n < {RUNS})
        INSERT INTO runs (id, tenant, request_hash, state, row_bytes, job) SELECT n, 1, '', 'finished', 500, '{{}}' FROM counted"
    ));
    let left = || service.query("SELECT CAST(count(*) AS TEXT) FROM runs")[0].parse::<i64>().unwrap();
    let mut removal = Spawned::start(&mut bucle(&["tenant", "remove", "eve", "--data", &path(&service.data, "")]));
    until("it is under way", || left() < RUNS);
    for _ in 0..10 {
        ann.put("/v1/files/a", "x").is(204);
    }
    assert!(left() > 0, "the other tenant had to wait for all of it");
    removal.wait().ok();
    assert_eq!(left(), 0);
}

fn a_deleted_plugin_counts_until_its_file_is_gone(setup: Setup) {
    let service = Service::start(&Site::new(""), setup, &[]);
    let (ann, bo) = (service.tenant("ann", &[]), service.tenant("bo", &[]));
    let size = std::fs::metadata(plugin("probe-goal")).unwrap().len();
    let digest = bo.upload("probe-goal");
    let file = service.data.path().join(format!("plugins/{}.wasm", &digest[7..]));
    let id = ann.probe(json!([]), json!({}));
    ann.ends(&id, "done");
    for tenant in [&ann, &bo] {
        tenant.call("DELETE", &format!("/v1/plugins/{digest}"), json!(null)).is(204);
        tenant.call("POST", "/v1/runs", json!({"goal": digest, "url": "$SITE/"})).is(404);
    }
    let stored = || [&ann, &bo].map(|tenant| tenant.get("/v1/tenant").json["stored_bytes"].as_u64().unwrap());
    assert!(stored()[0] > size && stored()[1] == 0 && file.exists());
    ann.call("DELETE", &format!("/v1/runs/{id}"), json!(null)).is(204);
    assert!(stored() == [0, 0] && !file.exists());
}

#[test]
fn a_runs_secrets_have_a_size_together() {
    let service = Service::start(&Site::new(""), Setup::Alone, &[]);
    let ann = service.tenant("ann", &[]);
    let names = ["A", "B", "C", "D", "E"];
    for name in names {
        ann.call("PUT", &format!("/v1/secrets/{name}"), json!({"value": name.repeat(8000), "origin": "$SITE"}))
            .is(204);
    }
    let start = |names: &[&str]| {
        ann.call("POST", "/v1/runs", json!({"goal": "first-author", "url": "$SITE/", "secrets": names}))
    };
    assert_has!(start(&names).is(422).text(), "32KiB together");
    start(&names[..1]).is(202);
}

#[test]
fn at_the_cap_whoever_has_the_most_connections_loses_one() {
    let site = slow_site(110_000);
    let service = Service::start(&site, Setup::Alone, &["--max-connections", "20"]);
    let (ann, eve) = (service.tenant("ann", &[]), service.tenant("eve", &[]));
    let id = ann.probe(json!([["ask", 1, 1]]), json!({}));
    let mut watching = begin(&service, &format!("/v1/runs/{id}/events"), &ann.token);
    let mut idle: Vec<_> = (0..40).map(|_| connect(&service)).collect();
    let mut hoarded: Vec<_> = (0..40).map(|_| begin(&service, "/v1/runs", &eve.token)).collect();
    ann.run(&id);
    let open = |streams: &mut [TcpStream]| streams.iter_mut().map(is_open).filter(|is_open| *is_open).count();
    until("the cap holds", || open(&mut idle) + open(&mut hoarded) < 20);
    assert!(is_open(&mut watching) && open(&mut idle) > 0);
    until("those that say nothing are cut off", || open(&mut idle) == 0);
    assert!(is_open(&mut watching));
}

#[cfg(target_os = "linux")]
#[test]
fn the_queue_waits_while_descriptors_are_short() {
    let mut service = Service::start(&Site::new(""), Setup::Alone, &[]);
    let ann = service.tenant("ann", &[]);
    ann.upload("probe-goal");
    let server = service.server().child.id().to_string();
    let limit = |most: &str| Ran::of(std::process::Command::new("prlimit").args(["--pid", &server, most])).ok();
    limit("--nofile=50:");
    let id = ann.probe(json!([]), json!({}));
    service.server().line_after("file descriptors are in use");
    assert_eq!(ann.run(&id)["status"], "queued");
    limit("--nofile=1024:");
    ann.ends(&id, "done");
}
