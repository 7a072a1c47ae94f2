//! Several servers on one database.

use super::hooks::Receiver;
use super::{click_and_think, schedules, slow_site};
use crate::assert_has;
use crate::support::service::Service;
use crate::support::stores::{Postgres, new_database};
use crate::support::*;

#[test]
fn any_replica_answers_for_a_run_on_another() {
    let (site, receiver) = (Site::new(button("Pay", "paid")), Receiver::new(&[], String::new()));
    let service = receiver.service(&site, Setup::OnPostgres, &[]);
    let ann = service.tenant("ann", &[]);
    ann.call("POST", "/v1/webhooks", json!({"url": receiver.origin})).is(201);
    let id = ann.probe(json!(vec![["click", "button"]; 2]), json!({"policies": ["no-payments"], "screenshots": true}));
    ann.when(&id, "waiting");
    let (_other, url) = service.replica();
    let there = ann.at(&url);
    assert_eq!(there.get("/v1/approvals").json["approvals"][0]["id"], id);
    let events = std::thread::scope(|scope| {
        let events = scope.spawn(|| there.get(&format!("/v1/runs/{id}/events")).text());
        there
            .call("POST", &format!("/v1/runs/{id}/approval"), json!({"step": 1, "number": 1, "approve": true}))
            .is(204);
        until("it waits again", || there.run(&id)["escalation"]["step"] == 2);
        there.post(&format!("/v1/runs/{id}/cancel")).is(202);
        events.join().unwrap()
    });
    assert_has!(events, "event: effect", "\"code\":\"cancelled\"");
    assert_has!(there.get(&format!("/v1/runs/{id}/report")).is(200).text(), "base64,");
    let mut kinds =
        Vec::from_iter(receiver.messages(3).iter().map(|message| message["type"].as_str().unwrap().to_owned()));
    kinds.sort();
    assert_eq!(kinds, ["run.ended", "run.waiting", "run.waiting"]);
    assert_eq!((site.hits().len(), receiver.count()), (1, 3));
}

#[test]
fn keys_quotas_and_moments_hold_across_replicas() {
    let site = slow_site(100_000);
    let service = Service::start(&site, Setup::OnPostgres, &[]);
    let others = [service.replica(), service.replica()];
    let ann = service.tenant("ann", &["--max-running", "1", "--max-queued", "4"]);
    let request =
        json!({"goal": ann.upload("probe-goal"), "url": site.origin, "settings": {"script": click_and_think()}});
    let at_once = |key: &(dyn Fn(usize) -> String + Sync)| {
        let clients = [ann.clone(), ann.at(&others[0].1), ann.at(&others[1].1)];
        std::thread::scope(|scope| {
            let (clients, request) = (&clients, &request);
            let send = move |n: usize| {
                clients[n % 3].send("POST", "/v1/runs", &[("idempotency-key", &key(n))], request.to_string().into())
            };
            Vec::from_iter((0..9).map(|n| scope.spawn(move || send(n))))
                .into_iter()
                .map(|sent| sent.join().unwrap())
                .collect::<Vec<_>>()
        })
    };
    let same = at_once(&|_| "k".into());
    assert!(same.iter().all(|reply| reply.status == 202 && reply.json == same[0].json));
    until("it has clicked", || site.hits().len() == 1);
    for _ in 0..2 {
        schedules::add(&ann, json!({"run": request}));
    }
    schedules::bring_on(&service);
    assert_eq!(at_once(&|n| n.to_string()).iter().filter(|reply| reply.status == 202).count(), 2);
    assert_eq!(service.query("SELECT count(*)::text FROM runs GROUP BY schedule ORDER BY 1"), ["1", "1", "3"]);
    assert_eq!(service.query("SELECT id FROM leases").len(), 1);
}

#[test]
fn a_cap_holds_over_a_batch() {
    crate::job_memory::cap_on_a_server(Setup::OnPostgres);
}

#[test]
fn a_frozen_replica_can_neither_act_nor_write() {
    // The click waits for its button, which is enabled while the replica stands still.
    let page = "<button disabled id=b onclick=hit('click')>Go</button><script>\
        setInterval(async () => b.disabled &&= await (await fetch('/ready')).text() != 'yes', 200)</script>";
    let is_ready = std::sync::Arc::new(std::sync::atomic::AtomicBool::new(false));
    let shown = is_ready.clone();
    let site = Site::new(page)
        .route("/ready", move |_| if shown.load(std::sync::atomic::Ordering::Relaxed) { "yes" } else { "no" });
    let mut service =
        Service::start(&site, Setup::OnPostgres, &["--slots=1", "--target-timeout=80s", "--browser-timeout=80s"]);
    let ann = service.tenant("ann", &[]);
    let [frozen, queued] = [(); 2].map(|()| ann.probe(json!([["click", "button"]]), json!({})));
    until("the click is announced", || {
        service.query("SELECT body FROM entries").concat().contains("\"type\":\"intent\"")
    });
    service.server().signal(libc::SIGSTOP);
    is_ready.store(true, std::sync::atomic::Ordering::Relaxed);
    let (_other, url) = service.replica();
    let there = ann.at(&url);
    there.ends(&queued, "done");
    let (ended, trace) = (there.ends(&frozen, "interrupted"), there.trace(&frozen));
    assert_eq!(site.hits().len(), 1);

    service.server().signal(libc::SIGCONT);
    // It exits only once its run has ended.
    service.server().signal(libc::SIGTERM);
    service.server().wait().ok();
    assert_eq!((there.run(&frozen), site.hits().len()), (ended, 1));
    assert!(there.trace(&frozen) == trace);
}

#[test]
fn runs_sit_out_a_crash_of_the_database() {
    let (site, mut postgres) = (slow_site(2000), Postgres::stopped());
    let mut service = Service::stopped(&site, Setup::Alone, &[]);
    service.shared = Some((postgres.start(), format!("file://{}", path(&service.data, ""))));
    service.restart();
    let _other = service.replica();
    let ann = service.tenant("ann", &["--max-running", "1"]);
    let script = json!([["click", "button"], ["ask", 1, 1], ["click", "button"]]);
    let ids = ["1", "2"].map(|run| ann.probe(script.clone(), json!({"url": format!("$SITE/?{run}")})));
    until("the first has clicked", || !site.requests().is_empty());
    postgres.stop();
    assert!(ann.get("/v1/runs").is(503).headers.contains_key("retry-after"));
    // Longer than a lease.
    std::thread::sleep(Duration::from_secs(12));
    assert_eq!(site.hits().len(), 1);
    postgres.start();
    until("it is healthy", || ann.get("/healthz").status == 200);
    ids.iter().for_each(|id| _ = ann.ends(id, "done"));
    assert_eq!(site.hits(), ["?1", "?1", "?2", "?2"]);
}

#[test]
fn a_wrong_store_is_refused_with_its_fix() {
    let service = Service::start(&Site::new(""), Setup::OnPostgres, &[]);
    let ((database, storage), elsewhere) = (service.shared.clone().unwrap(), folder());
    let closed = format!("postgres://ann:c4nary@127.0.0.1:{}/x", free_port());
    let other = format!("file://{}", path(&elsewhere, ""));
    for (flags, told) in [
        (vec!["--database", &database], "needs --storage"),
        (vec!["--database", &database, "--storage", "bucket"], "s3://BUCKET"),
        (vec!["--database", &database, "--storage", &other], "keeps its files elsewhere"),
        (vec!["--database", &new_database(), "--storage", &storage], "another database"),
        (vec!["--database", "mysql://ann:c4nary@127.0.0.1/x", "--storage", &storage], "postgres://"),
        (vec!["--database", &closed, "--storage", &storage], "refused"),
    ] {
        let refused = Ran::of(bucle(&["serve", "--listen", "127.0.0.1:0"]).args(flags));
        assert!(
            refused.exit == 2 && refused.printed.contains(told) && !refused.printed.contains("c4nary"),
            "{}",
            refused.printed
        );
    }
}

#[test]
fn an_installation_moves_once_with_its_queue() {
    let site = slow_site(100_000);
    let mut service = Service::start(&site, Setup::Alone, &["--slots", "1"]);
    let ann = service.tenant("ann", &[]);
    let [cut_off, queued] =
        [click_and_think(), json!([["click", "button"]])].map(|script| ann.probe(script, json!({})));
    let route = schedules::add(&ann, json!({"run": {"goal": "first-author", "url": "$SITE/"}}));
    until("the model is asked", || !site.requests().is_empty());
    let folder = service.store_flags();
    service.migrate();
    ann.ends(&cut_off, "interrupted");
    ann.ends(&queued, "done");
    ann.get(&route).is(200);
    assert_eq!(site.hits().len(), 2);
    assert_has!(Ran::of(bucle(&["serve"]).args(&folder)).printed, "would run twice");
    std::fs::remove_file(service.data.path().join("moved")).unwrap();
    let again = Ran::of(
        bucle(&["migrate"])
            .args(folder)
            .args(service.store_flags())
            .envs(service.variables.clone()),
    );
    assert_has!(again.printed, "has tenants already");
}
