//! Launching, connecting, and losing a browser.

use crate::assert_has;
use crate::support::process::{command_line, descendants, is_running, signal_process};
use crate::support::relay::{Chromium, Quirk, Relay};
use crate::support::*;

/// A run that is waiting for its model, and its browser's processes.
fn thinking(temporary: &tempfile::TempDir) -> (Spawned, Vec<u32>) {
    let site = Site::new(button("Go", "go")).replies([click("Go").after(4000)]);
    let run = Spawned::start(site.task_command(&[]).env("TMPDIR", temporary.path()));
    until("the model is asked", || !site.requests().is_empty());
    let browser = descendants(run.child.id());
    assert!(browser.len() > 2);
    (run, browser)
}

#[test]
fn ctrl_c_gives_a_result_and_leaves_nothing() {
    let temporary = folder();
    let (mut run, browser) = thinking(&temporary);
    assert!(
        !std::fs::read_to_string(format!("/proc/{}/environ", browser[0]))
            .unwrap()
            .contains("BUCLE_MODEL_KEY")
    );
    run.signal(libc::SIGINT);
    assert_eq!(run.wait().ended(1, "cancelled").result["steps"], 1);
    until("the browser is gone", || !browser.iter().any(|id| is_running(*id)));
    assert_eq!(temporary.path().read_dir().unwrap().count(), 0);
}

#[test]
fn the_browser_dies_with_a_killed_host_and_the_next_run_clears_up() {
    let temporary = folder();
    let (mut run, browser) = thinking(&temporary);
    run.kill();
    until("the browser is gone", || !browser.iter().any(|id| is_running(*id)));
    Ran::of(bucle(&["demo"]).env("TMPDIR", temporary.path())).ok();
    assert_eq!(temporary.path().read_dir().unwrap().count(), 0);
}

#[test]
fn the_guards_proxy_serves_no_other_process() {
    use std::io::{Read, Write};
    let temporary = folder();
    let (mut run, _) = thinking(&temporary);
    let files = std::fs::read_dir(format!("/proc/{}/fd", run.child.id())).unwrap();
    let sockets: Vec<_> = files.flatten().filter_map(|file| file.path().read_link().ok()).collect();
    let table = std::fs::read_to_string("/proc/net/tcp").unwrap();
    let mut rows = table.lines().map(|line| line.split_whitespace().collect::<Vec<_>>());
    let listening = rows
        .find(|row| row[3] == "0A" && sockets.contains(&format!("socket:[{}]", row[9]).into()))
        .unwrap();
    let port = u16::from_str_radix(listening[1].split_once(':').unwrap().1, 16).unwrap();

    let mut stranger = std::net::TcpStream::connect(("127.0.0.1", port)).unwrap();
    let greeted = stranger.write_all(&[5, 1, 0]).and_then(|()| stranger.read_exact(&mut [0; 2]));
    assert!(greeted.is_err());
    // The browser's own click gets through it.
    assert_eq!(run.wait().done().result["network_guard"], "proxy");
}

#[test]
fn a_crashed_page_or_browser_ends_the_run() {
    for (victim, told) in
        [("--type=renderer", "the page crashed"), ("--remote-debugging-pipe", "the browser has exited")]
    {
        let temporary = folder();
        let (mut run, browser) = thinking(&temporary);
        browser
            .iter()
            .filter(|id| command_line(**id).contains(victim))
            .for_each(|id| signal_process(*id, libc::SIGKILL));
        assert_has!(run.wait().ended(3, "browser").message(), told);
    }
}

#[test]
fn a_spinning_page_ends_the_run() {
    let site = Site::new("<button onclick='hit(1);for(;;);'>Go</button>").script(|_| click("Go"));
    assert_has!(site.task(&["--browser-timeout", "3s"]).ended(3, "browser").message(), "spinning", "--browser-timeout");
    assert_eq!(site.hits(), ["1"]);
}

#[test]
fn a_frozen_browser_gets_the_blame_and_is_replaced() {
    let files = folder();
    std::fs::write(path(&files, "rows.csv"), "n\n1\n2\n").unwrap();
    let site = Site::new(button("Go", "go")).replies([click("Go").after(1500), click("Go")]);
    let mut command = bucle(&["batch", "task", "--url", &site.origin, "--set", "instruction=Go to {{n}}."]);
    command.args(["--rows", &path(&files, "rows.csv"), "--results", &path(&files, "results.jsonl")]);
    let mut batch = Spawned::start(site.with_model(&mut command).args(["--browser-timeout", "5s"]));
    until("the model is asked", || !site.requests().is_empty());
    let frozen = descendants(batch.child.id());
    frozen.iter().for_each(|id| signal_process(*id, libc::SIGSTOP));
    batch.wait();
    let rows = last_words(&path(&files, "results.jsonl"));
    assert_has!(rows[0]["message"], "the browser itself is frozen");
    assert_eq!((&rows[1]["status"], site.hits()), (&json!("done"), vec!["go".into()]));
    until("the frozen browser is gone", || !frozen.iter().any(|id| is_running(*id)));
}

#[test]
fn what_cannot_start_or_load_says_why() {
    let site = Site::new("");
    assert_has!(
        Ran::of(site.task_command(&[]).env("PATH", "/nowhere").env_remove("BUCLE_CHROMIUM"))
            .ended(3, "browser")
            .message(),
        "BUCLE_CHROMIUM"
    );
    assert_has!(
        Ran::of(site.task_command(&[]).env("BUCLE_CHROMIUM", "false"))
            .ended(3, "browser")
            .message(),
        "did not start"
    );
    assert_has!(
        site.task(&["--url", &format!("http://127.0.0.1:{}/", free_port())])
            .ended(3, "browser")
            .message(),
        "refused"
    );
    assert_has!(
        site.task(&["--url", "$SITE/?delay=60000", "--load-timeout", "3s"])
            .ended(3, "browser")
            .message(),
        "--load-timeout"
    );
    assert_has!(site.task(&["--url", "$SITE/redirect?to=$FORBIDDEN/"]).ended(3, "browser").message(), "--allow");
}

fn through(relay: &Relay, site: &Site, flags: &[&str]) -> Ran {
    let mut command = site.task_command(&[&["--browser", &relay.url], flags].concat());
    let ran = Ran::of(command.env("SSL_CERT_FILE", relay.certificate.path()));
    assert!(!ran.printed.contains(Relay::TOKEN), "{}", ran.printed);
    ran
}

#[test]
fn works_through_a_tls_relay_with_odd_frames() {
    let (chromium, site) = (Chromium::start(), Site::new(button("Go", "go")).replies([click("Go")]));
    assert_eq!(
        through(&Relay::start(&chromium, Quirk::OddFrames), &site, &[]).done().result["network_guard"],
        "allowlist"
    );
    assert_eq!(site.hits(), ["go"]);
    let untrusted = site.task(&["--browser", &Relay::start(&chromium, Quirk::None).url]).ended(3, "browser");
    assert!(untrusted.message().contains("certificate") && !untrusted.printed.contains(Relay::TOKEN));
}

#[test]
fn a_hosted_browser_is_reached_through_the_machines_proxy() {
    use tokio::io::{AsyncReadExt, AsyncWriteExt};
    let (chromium, site) = (Chromium::start(), Site::new("Home"));
    let relay = Relay::start(&chromium, Quirk::None);
    let port = url::Url::parse(&relay.url).unwrap().port().unwrap();
    let proxy = RUNTIME.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
    let address = format!("http://{}", proxy.local_addr().unwrap());
    let tunnel = RUNTIME.spawn(async move {
        let (mut client, mut head) = (proxy.accept().await?.0, [0; 2048]);
        let length = client.read(&mut head).await?;
        client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await?;
        let mut provider = tokio::net::TcpStream::connect(("127.0.0.1", port)).await?;
        let _ = tokio::io::copy_bidirectional(&mut client, &mut provider).await;
        std::io::Result::Ok(String::from_utf8_lossy(&head[..length]).into_owned())
    });
    let mut command = site.task_command(&["--browser", "wss://browser.test/"]);
    Ran::of(command.env("SSL_CERT_FILE", relay.certificate.path()).env("HTTPS_PROXY", address)).done();
    assert_has!(RUNTIME.block_on(tunnel).unwrap().unwrap(), "CONNECT browser.test:443");
}

#[test]
fn no_row_starts_in_a_hosted_session_that_could_end_before_it() {
    let (chromium, site, files) = (Chromium::start(), Site::new("Home"), folder());
    std::fs::write(path(&files, "rows.csv"), "name\na\nb\nc\n").unwrap();
    for (lifetime, sessions) in [(60, 3), (3600, 1)] {
        let relay = Relay::start(&chromium, Quirk::None);
        let mut command = bucle(&[
            "batch",
            &plugin("task"),
            "--url",
            &site.origin,
            "--set=instruction=See {{name}}.",
            "--timeout=60s",
        ]);
        command.args(["--rows", &path(&files, "rows.csv"), "--results", &path(&files, &format!("{lifetime}.jsonl"))]);
        command.args(["--browser", &format!("{}&sessionTTL={lifetime}", relay.url)]);
        Ran::of(site.with_model(&mut command).env("SSL_CERT_FILE", relay.certificate.path())).ok();
        assert_eq!(relay.sessions.load(std::sync::atomic::Ordering::Relaxed), sessions);
    }
}

#[test]
fn a_lost_socket_ends_the_run_and_repeats_nothing() {
    for quirk in [Quirk::Drops, Quirk::GoesSilent] {
        let chromium = Chromium::start();
        let site = Site::new(button("Go", "go")).script(|_| click("Go"));
        let ran = through(&Relay::start(&chromium, quirk), &site, &["--browser-timeout", "5s"]).ended(3, "browser");
        assert_eq!((site.hits().len() <= 1, site.requests().len()), (true, 1), "{}", ran.printed);
    }
}

#[test]
fn each_run_has_its_own_context_unless_it_asks_for_the_default() {
    let (chromium, site) =
        (Chromium::start(), Site::new("<script>hit(document.cookie); document.cookie = 'a=1'</script>"));
    let http = format!("http://{}", chromium.endpoint.split('/').nth(2).unwrap());
    for flags in [&[][..], &[], &["--default-context"], &["--default-context"]] {
        site.task(&[&["--browser", &http], flags].concat()).done();
    }
    assert_eq!(site.hits(), ["", "", "", "a=1"]);
}

#[test]
fn a_run_in_the_default_context_keeps_to_its_own_tabs_and_sites() {
    let chromium = Chromium::start();
    let http = format!("http://{}", chromium.endpoint.split('/').nth(2).unwrap());
    let ask = |method, path: &str| {
        let _runtime = RUNTIME.enter();
        let request = reqwest::Client::builder()
            .no_proxy()
            .build()
            .unwrap()
            .request(method, format!("{http}{path}"));
        RUNTIME.block_on(async { request.send().await.unwrap().json::<Value>().await.unwrap() })
    };
    let tabs = move || {
        let targets = ask(reqwest::Method::GET, "/json");
        let pages = targets.as_array().unwrap().iter().filter(|target| target["type"] == "page");
        pages.map(|page| page["id"].to_string()).collect::<std::collections::BTreeSet<_>>()
    };
    let site = Site::new("<a href=/popup target=_blank>Popup</a><script>document.cookie = 'of=run'</script>")
        .page("/popup", "<a href=$FORBIDDEN/>Away</a>")
        .page("/private", "My diary<script>document.cookie = 'of=person'; hit('open')</script>");
    ask(reqwest::Method::PUT, &site.fill("/json/new?$OTHER/private"));
    until("the person's tab is open", || !site.hits().is_empty());
    let before = tabs();

    // A link that is opened with a key held names no opener, and must be guarded all the same.
    let held = json!({"action": "click", "target": "Away", "value": "Control"}).to_string();
    let site = site.replies([click("Popup"), held.into()]);
    let files = folder();
    let login = path(&files, "login.json");
    site.task(&["--browser", &http, "--default-context", "--save-login", &login]).done();
    assert_has!(site.prompt(1), "Away");
    assert_has!(site.prompt(2), "may not go");
    assert!(!site.last_prompt().contains("/private") && site.trespasses().is_empty());
    let saved = std::fs::read_to_string(login).unwrap();
    assert!(saved.contains("\"run\"") && !saved.contains("person"), "{saved}");
    until("only the person's tabs are left", || tabs() == before);
}

#[test]
fn commands_do_not_grow_with_the_page() {
    let chromium = Chromium::start();
    let commands = |controls: usize| {
        let (site, relay) = (
            Site::new(button("Go", "go") + &"<a href=#>x</a> ".repeat(controls)),
            Relay::start(&chromium, Quirk::None),
        );
        through(&relay, &site.replies([click("Go")]), &[]).done();
        relay
            .methods
            .lock()
            .unwrap()
            .iter()
            .filter(|method| method.starts_with("DOM") || method.starts_with("Runtime"))
            .count()
    };
    assert!(commands(3000) <= commands(3) + 10);
}

#[test]
fn a_remote_browser_gets_the_files_content() {
    let (chromium, files) = (Chromium::start(), folder());
    std::fs::write(path(&files, "cv.txt"), "hello").unwrap();
    let site = Site::new("<label>CV <input type=file onchange='files[0].text().then(hit)'></label>")
        .replies([act("upload", "CV", "cv.txt"), act("wait", (), "0.5")]);
    site.task(&["--browser", &chromium.endpoint, "--upload", &path(&files, "cv.txt")]).done();
    assert_eq!(site.hits(), ["hello"]);
}

#[test]
fn a_remote_browsers_downloads_are_kept() {
    let (chromium, files) = (Chromium::start(), folder());
    let made = "const url = self.URL.createObjectURL(new Blob(['made'])); \
        Object.assign(document.createElement('a'), {href: url, download: 'made.txt'}).click(); self.URL.revokeObjectURL(url)";
    let site = Site::new(format!("<a href=/bill>Bill</a><button onclick=\"{made}\">Export</button>"))
        .route("/bill", |_| ([("content-disposition", "attachment; filename=bill.bin")], vec![0u8, 255, 7]))
        .replies([click("Bill"), click("Export")]);
    site.task(&["--browser", &chromium.endpoint, "--downloads", &path(&files, "")]).done();
    let kept = ["bill.bin", "made.txt"].map(|name| std::fs::read(path(&files, name)).unwrap());
    assert_eq!(kept, [vec![0, 255, 7], b"made".to_vec()]);
}

#[test]
fn a_remote_browsers_download_of_several_chunks_arrives_in_order() {
    const BYTES: usize = 7 << 20;
    let content = || Vec::from_iter((0..BYTES).map(|at| (at % 251) as u8));
    let (chromium, files) = (Chromium::start(), folder());
    let made = format!(
        "const url = self.URL.createObjectURL(new Blob([new Uint8Array({BYTES}).map((_, at) => at % 251)])); \
         Object.assign(document.createElement('a'), {{href: url, download: 'made.bin'}}).click()"
    );
    let site = Site::new(format!("<a href=/bill>Bill</a><button onclick=\"{made}\">Export</button>"))
        .route("/bill", move |_| ([("content-disposition", "attachment; filename=bill.bin")], content()))
        .replies([click("Bill"), click("Export")]);
    site.task(&["--browser", &chromium.endpoint, "--downloads", &path(&files, "")]).done();
    for name in ["bill.bin", "made.bin"] {
        assert!(std::fs::read(path(&files, name)).unwrap() == content(), "{name}");
    }
}

#[test]
fn a_run_that_counts_on_the_whole_guard_is_refused_an_old_browser() {
    let (chromium, site) = (Chromium::start(), Site::new(""));
    let on_old_browser = |flags: &[&str]| through(&Relay::start(&chromium, Quirk::IsOld), &site, flags);
    for flags in [&["--strict-network"][..], &["--policy", "no-writes"], &["--rehearse"]] {
        assert_has!(on_old_browser(flags).ended(3, "browser").message(), "Chromium 152 or later");
    }
    assert_eq!(site.visits(), 0);
    assert_eq!(on_old_browser(&[]).done().result["network_guard"], "interception");
}

#[test]
fn a_browser_that_cannot_be_guarded_opens_no_page() {
    let chromium = Chromium::start();
    let site = Site::new("");
    let refused = through(&Relay::start(&chromium, Quirk::RefusesInterception), &site, &[]).ended(3, "browser");
    assert_has!(refused.message(), "the network guard");
    assert_eq!(site.visits(), 0);
    through(&Relay::start(&chromium, Quirk::None), &site, &[]).done();
    assert!(site.visits() > 0);
}

#[test]
fn workers_worklets_and_webgl_work_in_both_kinds_of_browser() {
    let page = "<script>async function go() {
        const heard = (port) => new Promise((resolve) => port.onmessage = resolve);
        await heard(new Worker('/worker.js')); hit('worker');
        await heard(new SharedWorker('/shared.js').port); hit('shared');
        await new OfflineAudioContext(1, 128, 44100).audioWorklet.addModule('/empty.js'); hit('worklet');
        await navigator.serviceWorker.register('/empty.js'); await navigator.serviceWorker.ready; hit('service');
        if (document.createElement('canvas').getContext('webgl')) hit('webgl');
        document.body.append('Fin' + 'ished');
    }</script><button onclick=go()>Go</button>";
    let chromium = Chromium::start();
    for flags in [&[][..], &["--browser", &chromium.endpoint]] {
        let mut first = Some(click("Go"));
        let site = Site::new(page)
            .page("/worker.js", "postMessage(1)")
            .page("/shared.js", "onconnect = (event) => event.ports[0].postMessage(1)")
            .script(move |request| match request.to_string().contains("Finished") {
                true => act("done", (), ()),
                false => first.take().unwrap_or_else(|| act("wait", (), "0.5")),
            });
        site.task(flags).done();
        assert_eq!(site.hits()[..4], ["worker", "shared", "worklet", "service"]);
        // Whether a remote browser has WebGL is up to whoever started it.
        assert!(site.hits().len() == 5 || !flags.is_empty());
    }
}
