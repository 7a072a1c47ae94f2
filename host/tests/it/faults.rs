//! A run's surroundings fail, and it says so.

use crate::assert_has;
use crate::support::process::MODEL_KEY;
use crate::support::*;
use std::io::Read;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

/// Prints this many records of about 200 bytes.
fn printing(site: &Site, records: usize) -> Command {
    let script = json!([["emit", {"text": "x".repeat(200)}, records]]);
    let mut command =
        bucle(&["run", &plugin("probe-goal"), "--url", &site.origin, "--set", &format!("script={script}")]);
    command.stdin(Stdio::null()).stderr(Stdio::null());
    command
}

fn exit_of(child: &mut Child) -> Option<i32> {
    eventually("the process ends", || child.try_wait().unwrap()).code()
}

fn full_disk() -> std::fs::File {
    std::fs::File::create("/dev/full").unwrap()
}

#[test]
fn output_that_is_lost_is_no_success() {
    let site = Site::new("");
    assert_eq!(printing(&site, 1).output().unwrap().status.code(), Some(0));
    assert_eq!(printing(&site, 1).stdout(full_disk()).status().unwrap().code(), Some(3));
    assert_eq!(printing(&site, 1).arg("--json").stdout(full_disk()).status().unwrap().code(), Some(3));
    let mut closed = printing(&site, 1).stdout(Stdio::piped()).spawn().unwrap();
    drop(closed.stdout.take());
    assert_eq!(exit_of(&mut closed), Some(3));
    assert_eq!(bucle(&["completions", "bash"]).stdout(full_disk()).output().unwrap().status.code(), Some(3));
}

#[test]
fn an_unread_pipe_outlasts_neither_the_timeout_nor_a_signal() {
    let site = Site::new("");
    let mut timed = printing(&site, 2000).args(["--timeout", "5s"]).stdout(Stdio::piped()).spawn().unwrap();
    let mut signalled = printing(&site, 2000).stdout(Stdio::piped()).spawn().unwrap();
    signalled.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
    process::signal_process(signalled.id(), libc::SIGTERM);
    assert!(matches!(exit_of(&mut signalled), Some(1 | 3)));
    assert_ne!(exit_of(&mut timed), Some(0));
}

#[test]
fn a_full_disk_leaves_no_half_record() {
    const ROOM: u64 = 40 << 20;
    let site = Site::new("");
    let files = folder();
    for name in ["out.jsonl", "out.csv"] {
        let script = json!([["emit", {"text": "x".repeat(100_000)}, 500]]);
        let mut command = site.probe_command(script, &["--out", &path(&files, name), "--max-fuel", "1e11"]);
        // SAFETY: both calls are safe after a fork. A limit on file size fails writes the way that a full disk does.
        unsafe {
            command.pre_exec(|| {
                libc::signal(libc::SIGXFSZ, libc::SIG_IGN);
                libc::setrlimit(libc::RLIMIT_FSIZE, &libc::rlimit { rlim_cur: ROOM, rlim_max: ROOM });
                Ok(())
            })
        };
        assert_has!(Ran::of(&mut command).ended(3, "interrupted").message(), "cannot keep the records");
        let written = std::fs::read_to_string(path(&files, name)).unwrap();
        assert!(written.len() as u64 > ROOM - 100_100 && written.ends_with('\n'), "{name}");
    }
}

#[test]
fn a_page_that_is_still_loading_is_not_shown_as_empty() {
    let site = Site::new("<script src=/slow.js?delay=5000></script><p>Arrived");
    site.task(&[]).done();
    assert_has!(site.prompt(0), "Arrived");
    let stalled = Site::new("<script src=/slow.js?delay=60000></script><p>Arrived");
    assert_has!(
        stalled.task(&["--load-timeout", "4s"]).ended(3, "browser").message(),
        "still loading",
        "--load-timeout"
    );
}

#[test]
fn a_failed_start_can_be_tried_again_in_the_same_trace_folder() {
    let site = Site::new("");
    let trace = folder();
    let flags = ["--trace", &path(&trace, "")];
    Ran::of(site.task_command(&flags).env("BUCLE_CHROMIUM", "false")).ended(3, "browser");
    site.task(&flags).done();
    crate::traces::replay(&path(&trace, ""), &[]).done();
    assert_has!(site.task(&flags).ended(2, "invalid").message(), "already holds a trace");
}

#[test]
fn a_trace_that_is_just_starting_is_not_replaced() {
    let site = Site::new("");
    let trace = folder();
    let _first = Spawned::start(&mut site.task_command(&["--trace", &path(&trace, ""), "--url", "$SITE/?delay=60000"]));
    until("its journal has begun", || all_bytes_in(trace.path()).contains("host_version"));
    site.task(&["--trace", &path(&trace, "")]).ended(2, "invalid");
}

#[test]
fn one_stall_allows_a_step_that_works() {
    let working = Site::new("<button onclick=this.remove()>Go</button>").replies([click("Go")]);
    working.task(&["--max-stalls", "1"]).done();
    let idle = Site::new("<button>Go</button>").script(|_| click("Go"));
    assert_eq!(idle.task(&["--max-stalls", "1"]).ended(1, "stuck").result["steps"], 2);
}

#[test]
fn the_log_tells_what_happens_and_holds_no_secret() {
    const SECRET: &str = "c4nary-in-the-log";
    let page = "<input type=password placeholder=Password oninput='hit(document.title = value)'>";
    let logged = |flags: &[&str], filter: &str| {
        let site = Site::new(page).replies([act("type", "Password", "{{PW}}")]);
        let mut command = site.task_command(&[&["--secret", "PW@$SITE"], flags].concat());
        let printed = Ran::of(command.env("PW", SECRET).env("RUST_LOG", filter)).done().printed;
        assert_eq!(site.hits(), [SECRET]);
        assert!(!printed.contains(SECRET) && !printed.contains(MODEL_KEY), "{printed}");
        printed
    };
    assert!(!logged(&[], "").contains("DEBUG"));
    assert_has!(logged(&["-v"], ""), "DEBUG", "\"title\":\"[hidden]\"");
    assert_has!(logged(&[], "trace"), "sending Runtime.callFunctionOn");
}
