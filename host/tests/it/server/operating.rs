//! Housekeeping, shutdowns and faults of the machine.

use super::{click_and_think, slow_site};
use crate::assert_has;
use crate::support::process::{children, command_line, descendants, is_running};
use crate::support::service::Service;
use crate::support::*;
use std::process::Command;

on_both_databases!(a_browser_is_reused_and_closed_when_idle_and_old_traces_expire, sigterm_drains);

fn a_browser_is_reused_and_closed_when_idle_and_old_traces_expire(setup: Setup) {
    let site = Site::new("<script>hit(document.cookie); document.cookie = 'a=1'</script>");
    let mut service = Service::start(&site, setup, &["--browser-idle", "5s", "--keep", "2s"]);
    let (ann, server) = (service.tenant("ann", &[]), service.performer());
    let mut browsers = Vec::new();
    let ids = [(); 2].map(|()| {
        let run = ann.ends(&ann.probe(json!([]), json!({})), "done");
        browsers.push(children(server));
        run["id"].as_str().unwrap().to_owned()
    });
    assert_eq!((&browsers[0], site.hits()), (&browsers[1], vec![String::new(); 2]));
    until("the browser is closed", || !is_running(browsers[0][0]));
    until("the trace expires", || {
        ann.get(&format!("/v1/runs/{}/trace", ids[0])).status == 410
            && !service.data.path().join("runs").join(&ids[0]).exists()
            && service.query("SELECT kind FROM entries").is_empty()
    });
    ann.ends(&ids[0], "done");
    ann.put("/v1/files/rows", "n\n1").is(204);
    let batch = ann.batch(json!({"rows": "rows", "run": {"goal": "first-author", "url": "$SITE/{{n}}"}}));
    until("a batch's records expire", || ann.get(&format!("/v1/batches/{batch}/results")).status == 410);
    ann.get(&format!("/v1/batches/{batch}/rows")).is(200);
}

#[test]
fn a_models_error_does_not_tell_where_it_is() {
    let site = Site::new("").script(|_| Answer::raw(400, "no such deployment at $SITE"));
    let mut service = Service::start(&site, Setup::Alone, &[]);
    let ann = service.tenant("ann", &[]);
    let message = ann.ends(&ann.probe(json!([["ask", 1, 1]]), json!({})), "model")["message"].to_string();
    assert!(message.contains("400") && !message.contains("127.0.0.1"), "{message}");
    service.server().line_after("no such deployment");
}

#[test]
fn after_a_kill_queued_runs_go_on_and_none_is_repeated() {
    let site = slow_site(2000);
    let mut service = Service::start(&site, Setup::Alone, &["--slots", "1"]);
    let ann = service.tenant("ann", &[]);
    let ids = ["1", "2"].map(|run| ann.probe(click_and_think(), json!({"url": format!("$SITE/?{run}")})));
    until("the first run has clicked", || !site.requests().is_empty());
    service.restart();
    assert_eq!(ann.ends(&ids[0], "interrupted")["steps"], 2);
    assert_has!(ann.get(&format!("/v1/runs/{}/report", ids[0])).is(200).text(), "interrupted", "click button");
    ann.ends(&ids[1], "done");
    assert_eq!(site.hits(), ["?1", "?2"]);
    assert_has!(
        Ran::of(&mut service.command(&["serve", "--data", &path(&service.data, ""), "--listen", "127.0.0.1:0"]))
            .printed,
        "another server"
    );
}

fn sigterm_drains(setup: Setup) {
    let site = slow_site(1500);
    let mut service = Service::start(&site, setup, &["--slots", "1"]);
    let ann = service.tenant("ann", &[]);
    let ids = [(); 2].map(|()| ann.probe(click_and_think(), json!({})));
    until("the first run has clicked", || !site.hits().is_empty());
    let browser = descendants(service.performer());
    service.server().signal(libc::SIGTERM);
    until("it says that it drains", || ann.get("/healthz").status == 503);
    service.server().wait().ok();
    assert_eq!(site.hits().len(), 1);
    until("the browser is gone", || !browser.iter().any(|id| is_running(*id)));
    service.restart();
    ids.iter().for_each(|id| _ = ann.ends(id, "done"));
}

#[test]
fn a_full_disk_gives_a_clear_error_and_corrupts_nothing() {
    let site = slow_site(1500);
    let mut service = Service::stopped(&site, Setup::Alone, &[]);
    // A small file system of its own, in a namespace that ends with the server.
    let script = r#"mount -t tmpfs -o size=40m none "$1" && "$0" tenant add ann --data "$1" && d=$1 && shift && exec "$0" serve --data "$d" "$@""#;
    let inner = service.command(&["--listen", service.url.trim_start_matches("http://")]);
    let mut command = Command::new("unshare");
    command
        .args(["--map-root-user", "--mount", "sh", "-c", script, env!("CARGO_BIN_EXE_bucle"), &path(&service.data, "")])
        .args(inner.get_args());
    command.envs(inner.get_envs().filter_map(|(name, value)| Some((name, value?))));
    service.server.insert(Spawned::start(&mut command)).line_after("listening on");
    let token = format!("bucle_{}", service.server().line_after("bucle_"));
    let (ann, server) = (service.with_token(&token), service.performer());
    assert!(command_line(server).contains("serve"));

    let request = json!({"goal": ann.upload("probe-goal"), "url": "$SITE/", "settings": {"script": [["ask", 1, 1], ["emit", {"a": "x".repeat(9000)}, 9]]}});
    let id = ann.start(request.clone());
    until("the model is asked", || !site.requests().is_empty());
    let filler = format!("/proc/{server}/root{}", path(&service.data, "filler"));
    assert!(std::fs::write(&filler, vec![1; 40 << 20]).is_err());
    assert_has!(ann.call("POST", "/v1/runs", request.clone()).is(507).text(), "disk is full");
    assert_has!(ann.ends(&id, "interrupted")["message"], "cannot record");
    std::fs::remove_file(&filler).unwrap();
    ann.ends(&ann.start(request), "done");
    ann.get(&format!("/v1/runs/{id}/report")).is(200);
    let copy = folder();
    for file in ["bucle.db", "bucle.db-wal"] {
        std::fs::copy(filler.replace("filler", file), copy.path().join(file)).unwrap();
    }
    assert_eq!(stores::query(&path(&copy, "bucle.db"), "PRAGMA integrity_check"), ["ok"]);
}

#[test]
fn a_remote_browser_needs_an_opt_in() {
    let data = folder();
    assert_has!(
        Ran::of(&mut bucle(&["serve", "--data", &path(&data, ""), "--browser", "ws://127.0.0.1:1"])).printed,
        "--allow-remote-browser"
    );
}
