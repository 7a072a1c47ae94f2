//! Traces, replay and the report.

use crate::assert_has;
use crate::model::{quotes, sighting};
use crate::support::*;
use sha2::Digest;

fn record(trace: &str) -> Ran {
    let replies = ["not json".into(), sighting("Albert Einstein", "click"), sighting("Ada Lovelace", "done")];
    quotes()
        .replies(replies.map(Answer::from))
        .run("first-author", &["--trace", trace, "--policy", "read-only"])
        .done()
}

pub fn replay(trace: &str, flags: &[&str]) -> Ran {
    Ran::of(bucle(&["replay", trace, "--json"]).args(flags).env("PATH", "/nowhere"))
}

#[test]
fn replays_offline_and_names_the_first_difference() {
    let folder = folder();
    let trace = path(&folder, "t");
    let (mut recorded, replayed) = (record(&trace).result, replay(&trace, &[]).done().result);
    recorded["matches"] = true.into();
    assert_eq!(recorded, replayed);
    assert_has!(
        replay(&trace, &["--set", "author=Nobody"]).ended(1, "diverged").message(),
        "step 1",
        "recorded: click link \"Next →\"",
        "replayed: done"
    );
    assert_has!(
        replay(&trace, &["--set", "next=Onward"]).ended(1, "diverged").message(),
        "the prompt",
        "\"Next\"",
        "\"Onward\""
    );
    replay(&trace, &["--goal", &plugin("probe-goal")]).ended(1, "diverged");
    assert_has!(
        quotes().run("first-author", &["--trace", &trace]).ended(2, "invalid").message(),
        "already holds a trace"
    );
}

#[test]
fn any_recorded_ending_replays_with_exit_zero() {
    let folder = folder();
    let site = Site::new(button("Pay", "paid")).script(|_| click("Pay"));
    for (code, flags) in [
        ("max-steps", &["--max-steps", "2"][..]),
        ("budget", &["--max-cost", "0.015"]),
        ("stuck", &["--policy", "no-payments"]),
        ("timeout", &["--timeout", "50ms"]),
    ] {
        let trace = path(&folder, code);
        site.task(&[flags, &["--trace", &trace]].concat()).ended(1, code);
        replay(&trace, &[]).ended(0, code);
    }
    site.probe(json!([["panic", "x"]]), &["--trace", &path(&folder, "panic")])
        .ended(3, "plugin");
    replay(&path(&folder, "panic"), &[]).ended(0, "plugin");
}

#[test]
fn tells_what_a_new_policy_would_have_said() {
    let folder = folder();
    let trace = path(&folder, "t");
    Site::new(button("Buy", "buy") + "Thanks")
        .probe(json!([["click", "button"]]), &["--trace", &trace])
        .done();
    let flags = [
        "--policy",
        "no-payments",
        "--policy",
        "stop-when",
        "--policy-set",
        "stop-when.text=thanks",
        "--policy",
        &plugin("probe-policy"),
        "--policy-set",
        "probe-policy.on_click=query",
    ];
    let verdicts = replay(&trace, &flags).ended(1, "diverged").result["verdicts"].clone();
    let said: Vec<_> = verdicts.as_array().unwrap().iter().map(|it| it["verdict"].clone()).collect();
    assert_eq!(said, ["escalate", "finish", "unanswerable", "allow", "allow", "allow"]);
}

#[test]
fn a_folder_of_traces_is_a_suite_with_junit_output() {
    let folder = folder();
    record(&path(&folder, "a"));
    quotes()
        .replies([sighting("Albert Einstein", "done").into()])
        .run("first-author", &["--trace", &path(&folder, "b<&"), "--set", "author=Nobody"])
        .done();
    replay(&path(&folder, ""), &[]).done();
    replay(&path(&folder, ""), &["--set", "author=Nobody", "--junit", &path(&folder, "junit.xml")])
        .ended(1, "diverged");
    assert_has!(
        std::fs::read_to_string(path(&folder, "junit.xml")).unwrap(),
        "tests=\"2\" failures=\"1\"",
        "b&lt;&amp;",
        "<failure message=\"step 1"
    );
}

#[test]
fn a_killed_run_leaves_a_trace_that_opens() {
    let (folder, site) = (folder(), Site::new("<button onclick='hit(1);for(;;);'>Go</button>").replies([click("Go")]));
    let trace = path(&folder, "t");
    let mut run = Spawned::start(&mut site.task_command(&["--trace", &trace]));
    until("the click arrives", || !site.hits().is_empty());
    run.kill();
    assert_has!(replay(&trace, &[]).ended(3, "interrupted").message(), "truncated in step 1");
    Ran::of(&mut bucle(&["report", &trace])).ok();
    assert_has!(
        std::fs::read_to_string(path(&folder, "t/report.html")).unwrap(),
        "Unfinished",
        "Whether it took effect is unknown"
    );
}

/// Makes a journal's sums fit again, as a forger would.
fn resum(journal: &str) -> String {
    let (mut lines, mut sum) = (journal.lines(), String::new());
    let first = lines.next().unwrap().to_owned() + "\n";
    lines.fold(first, |all, line| {
        sum = hex::encode(&sha2::Sha256::digest(format!("{sum}{}", &line[26..]))[..8]);
        format!("{all}{{\"sum\":\"{sum}\",{}\n", &line[26..])
    })
}

#[test]
fn damage_gets_a_clear_message_and_no_path_leaves_the_folder() {
    let folder = folder();
    let (trace, file) = (path(&folder, "t"), path(&folder, "t/journal.jsonl"));
    record(&trace);
    let journal = std::fs::read_to_string(&file).unwrap();
    for (damaged, exit, told) in [
        (journal[..journal.len() / 2].to_owned(), 3, "truncated"),
        (journal[..20].to_owned(), 2, "truncated"),
        (journal.replace("Ada Lovelace", "Eve Lovelace"), 2, "edited"),
        (journal.replacen("\"version\":3", "\"version\":4", 1), 2, "upgrade"),
        (resum(&journal.replace("sha256:", "sha256:../../")), 2, "cannot be part of a trace"),
    ] {
        std::fs::write(&file, damaged).unwrap();
        let ran = replay(&trace, &[]);
        assert!(ran.exit == exit && ran.message().contains(told), "{}", ran.printed);
    }
    std::fs::write(&file, &journal).unwrap();
    std::fs::rename(path(&folder, "t/screenshots"), path(&folder, "outside")).unwrap();
    std::os::unix::fs::symlink(path(&folder, "outside"), path(&folder, "t/screenshots")).unwrap();
    std::os::unix::fs::symlink(path(&folder, "victim"), path(&folder, "t/report.html")).unwrap();
    Ran::of(&mut bucle(&["report", &trace])).ok();
    let report = std::fs::read_to_string(path(&folder, "t/report.html")).unwrap();
    assert!(
        report.contains("not a file inside") && !report.contains("base64,") && !folder.path().join("victim").exists()
    );
}

#[test]
fn the_report_shows_everything_and_keeps_text_as_text() {
    const HOSTILE: &str = "\"'></pre><img id=injected src=x onerror=hit(1)>";
    let folder = folder();
    let label = HOSTILE.replace('<', "&lt;");
    let reply = json!({"observation": HOSTILE, "action": "click", "target": 1, "reason": HOSTILE}).to_string();
    let site = Site::new(button(&format!("Pay {label}"), "x")).replies([
        HOSTILE.into(),
        reply.into(),
        act("done", (), HOSTILE),
    ]);
    site.task(&["--trace", &path(&folder, "t"), "--policy", "no-payments"]).done();
    Ran::of(&mut bucle(&["report", &path(&folder, "t")])).ok();

    let viewer = Site::new(std::fs::read_to_string(path(&folder, "t/report.html")).unwrap());
    let script =
        json!([["page"], ["query", "#injected"], ["query", "figure img:visible"], ["query", ".target:visible"]]);
    let seen = viewer.probe(script, &[]).done().result["output"]["seen"].clone();
    assert!(seen[0][2].as_str().unwrap().starts_with("Done\n2 steps"));
    assert_has!(
        seen[0][2].as_str().unwrap(),
        HOSTILE,
        "no-payments · escalate",
        "not approved",
        "holds no JSON object",
        "$0.0300"
    );
    assert_eq!([1, 2, 3].map(|query| seen[query].as_array().unwrap().len()), [0, 2, 1]);
}

#[test]
fn a_policy_that_only_words_its_verdict_anew_still_matches() {
    let folder = folder();
    let trace = path(&folder, "t");
    let site = Site::new(button("Pay", "paid")).replies([click("Pay")]);
    site.task(&["--trace", &trace, "--policy", "no-payments"]).done();
    let journal = std::fs::read_to_string(path(&folder, "t/journal.jsonl")).unwrap();
    let reworded = journal
        .replace("looks like a purchase", "may cost money")
        .replace("did not get it", "got none");
    assert!(reworded.contains("may cost money") && reworded.contains("got none"));
    std::fs::write(path(&folder, "t/journal.jsonl"), resum(&reworded)).unwrap();
    replay(&trace, &[]).done();
}

/// The most memory that a command took, in KiB. What `wait4` tells would include this process's own.
fn peak_memory(arguments: &[&str]) -> i64 {
    let mut child = bucle(arguments).stdout(std::process::Stdio::null()).spawn().unwrap();
    let mut peak = 0;
    while child.try_wait().unwrap().is_none() {
        let status = std::fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap();
        let told = status
            .split_once("VmHWM:")
            .and_then(|(_, rest)| rest.split_whitespace().next()?.parse().ok());
        peak = told.unwrap_or(peak);
        std::thread::sleep(Duration::from_millis(1));
    }
    assert!(child.wait().unwrap().success() && peak > 0);
    peak
}

#[test]
fn replay_and_report_do_not_hold_the_whole_journal() {
    let folder = folder();
    let site = Site::new("");
    let [short, long] = [4, 40].map(|steps| {
        let trace = path(&folder, &steps.to_string());
        let script = json!(vec![json!(["ask", 1, 1_000_000]); steps]);
        site.probe(script, &["--trace", &trace, "--max-steps", "50"]).done();
        [peak_memory(&["replay", &trace]), peak_memory(&["report", &trace])]
    });
    // The longer journal has 36 MB more.
    assert!(long[0] < short[0] + 15_000 && long[1] < short[1] + 15_000, "{short:?} KiB, then {long:?}");
}
