//! Each limit, kept and broken, by real guests.

use crate::assert_has;
use crate::support::*;

#[track_caller]
fn limit(flags: &[&str], keeps: Value, breaks: Value) {
    let site = Site::new("<button>One</button>");
    site.probe(keeps, flags).done();
    assert_has!(site.probe(breaks, flags).ended(3, "plugin").message(), "probe-goal", flags[0]);
}

#[test]
fn fuel() {
    limit(&["--max-fuel", "1e7"], json!([["spin", 500_000], ["spin", 500_000]]), json!([["spin", 4e9 as u64]]));
}

#[test]
fn time_per_call() {
    limit(&["--call-timeout", "500ms", "--max-fuel", "1e15"], json!([["spin", 1000]]), json!([["spin", u32::MAX]]));
}

#[test]
fn waiting_for_the_model_is_not_the_plugins_time() {
    Site::new("")
        .script(|_| Answer::from("x").after(1500))
        .probe(json!([["ask", 1, 1]]), &["--call-timeout", "1s"])
        .done();
}

#[test]
fn memory() {
    limit(&["--max-memory", "16MiB"], json!([["allocate", 8 << 20]]), json!([["allocate", 16 << 20]]));
}

#[test]
fn handles_count_for_their_step_only() {
    let keeps = json!([["hoard", 1900], ["hoard", 1900], ["hoard", 1900], ["drop-kept"]]);
    limit(&["--max-handles", "2000"], keeps, json!([["hoard", 2001]]));
}

#[test]
fn bytes_in_one_call() {
    limit(&["--max-call-size", "64KiB"], json!([["result", 60_000]]), json!([["result", 70_000]]));
    assert_has!(
        Site::new("").probe(json!([["result", 40 << 20]]), &["--max-memory", "1GiB"]).message(),
        "--max-call-size"
    );
}

#[test]
fn bytes_held_per_step() {
    let emit = |count| json!([["emit", {"a": "x".repeat(1000)}, count]]);
    limit(&["--max-step-size", "64KiB"], emit(10), emit(100));
    limit(&["--max-records-size", "64KiB"], emit(10), emit(100));
}

#[test]
fn log() {
    limit(
        &["--max-log-size", "1KiB"],
        json!([["log", "123456789", 100], ["log", "123456789", 100]]),
        json!([["log", "123456789", 103]]),
    );
}

#[test]
fn asks() {
    limit(&["--max-asks", "2"], json!([["ask", 2, 1], ["ask", 2, 1]]), json!([["ask", 3, 1]]));
}

#[test]
fn prompt() {
    limit(&["--max-prompt-size", "1KiB"], json!([["ask", 1, 1000]]), json!([["ask", 1, 1100]]));
    limit(&["--max-images", "2"], json!([["show", 2]]), json!([["show", 3]]));
}

#[test]
fn a_tall_screenshot_is_cut_and_the_prompt_says_so() {
    let site = Site::new("<div style='height:50000px'><p style='width:200px;height:50px'>Hello</p></div>");
    site.probe(json!([["show", 1], ["show-region", "p"]]), &[]).done();
    assert_eq!((site.image(0).1, site.image(1).0, site.image(1).1), (4000, 200, 50));
    assert!(site.prompt(0).contains("cut after 4000 px") && !site.prompt(1).contains("cut"));
}

#[test]
fn a_panic_shows_its_message_without_escapes() {
    let ran = Site::new("")
        .probe(json!([["panic", "\x1b[2Jout of \x1b]0;x\x07ideas"]]), &[])
        .ended(3, "plugin");
    assert_has!(ran.message(), "probe-goal", "out of ideas");
    assert!(!ran.printed.contains('\x1b'));
}

#[test]
fn a_stale_element_ends_the_run() {
    assert_has!(
        Site::new("<button>One</button>")
            .probe(json!([["hoard", 1], ["use-kept"]]), &[])
            .ended(3, "plugin")
            .message(),
        "stale"
    );
}

/// A goal in WebAssembly text, whose `describe` and `configure` work and whose `step` traps.
fn component(imports: &str, inside: &str) -> String {
    format!(
        r#"(component {imports}
        (import "bucle:plugin/browser@1.0.0" (instance $browser (export "page" (type (sub resource))) (export "action" (type (sub resource)))))
        (alias export $browser "page" (type $page)) (alias export $browser "action" (type $action))
        (core module $main (memory (export "memory") 1) {inside}
          (data (i32.const 8) "\20\00\00\00\0e\00\00\00") (data (i32.const 32) "{{\"name\":\"wat\"}}")
          (func (export "realloc") (param i32 i32 i32 i32) (result i32) i32.const 1024)
          (func (export "describe") (result i32) i32.const 8)
          (func (export "configure") (param i32 i32) (result i32) i32.const 64)
          (func (export "step") (param i32) (result i32) unreachable))
        (core instance $main (instantiate $main))
        (alias core export $main "memory" (core memory $memory)) (alias core export $main "realloc" (core func $realloc))
        (func $describe (result string) (canon lift (core func $main "describe") (memory $memory)))
        (func $configure (param "settings" string) (result (result (error string)))
          (canon lift (core func $main "configure") (memory $memory) (realloc $realloc)))
        (func $step (param "page" (borrow $page)) (result (result (own $action) (error string)))
          (canon lift (core func $main "step") (memory $memory)))
        (instance $lifecycle (export "describe" (func $describe)) (export "configure" (func $configure)))
        (instance $goal (export "step" (func $step)))
        (export "bucle:plugin/lifecycle@1.0.0" (instance $lifecycle)) (export "bucle:plugin/goal@1.0.0" (instance $goal)))"#
    )
}

fn run_text(text: &str, flags: &[&str]) -> Ran {
    let folder = folder();
    std::fs::write(path(&folder, "it.wasm"), wat::parse_str(text).unwrap()).unwrap();
    Site::new("").run(&path(&folder, "it.wasm"), flags)
}

#[test]
fn memory_is_summed_over_all_memories() {
    let two_of =
        |pages| run_text(&component("", &format!("(memory {pages}) (memory {pages})")), &["--max-memory", "16MiB"]);
    assert_has!(two_of(100).ended(3, "plugin").message(), "unreachable");
    assert_has!(two_of(200).ended(2, "invalid").message(), "it.wasm", "--max-memory");
}

#[test]
fn a_sleeping_guest_meets_the_time_limit() {
    let sleeps = |nanoseconds: u64| {
        let sleeper = format!(
            r#"(import "wasi:io/poll@0.2.0" (instance $poll (export "pollable" (type $p (sub resource)))
              (export "[method]pollable.block" (func (param "self" (borrow $p))))))
            (alias export $poll "pollable" (type $pollable))
            (import "wasi:clocks/monotonic-clock@0.2.0" (instance $clock
              (export "subscribe-duration" (func (param "when" u64) (result (own $pollable))))))
            (core func $timer (canon lower (func $clock "subscribe-duration")))
            (core func $block (canon lower (func $poll "[method]pollable.block")))
            (core module $sleeper (import "" "timer" (func $timer (param i64) (result i32))) (import "" "block" (func $block (param i32)))
              (func $sleep (call $block (call $timer (i64.const {nanoseconds})))) (start $sleep))
            (core instance (instantiate $sleeper (with "" (instance (export "timer" (func $timer)) (export "block" (func $block))))))"#
        );
        run_text(&component(&sleeper, ""), &["--call-timeout", "1s"])
    };
    assert_has!(sleeps(1_000_000).ended(3, "plugin").message(), "unreachable");
    assert_has!(sleeps(3_600_000_000_000).ended(2, "invalid").message(), "it.wasm", "--call-timeout");
}

#[test]
fn files_that_are_no_plugin_are_named() {
    let unknown = component(r#"(import "bucle:plugin/teleport@1.0.0" (instance (export "go" (func))))"#, "");
    for (text, flags, told) in [
        ("(module)", &[][..], "core module"),
        ("(component)", &[], "another world"),
        (&unknown, &[], "bucle:plugin/teleport"),
        (&component("", ""), &["--max-plugin-size", "100"], "--max-plugin-size"),
    ] {
        assert_has!(run_text(text, flags).ended(2, "invalid").message(), "it.wasm", told);
    }
}

#[test]
fn compiled_code_is_cached_and_a_damaged_copy_is_replaced() {
    let cache = folder();
    let inspect = || Ran::of(bucle(&["plugin", "inspect", "read-only"]).env("BUCLE_CACHE_DIR", cache.path())).ok();
    inspect();
    let file = cache.path().join("compiled").read_dir().unwrap().next().unwrap().unwrap().path();
    let written = file.metadata().unwrap().modified().unwrap();
    inspect();
    assert_eq!(file.metadata().unwrap().modified().unwrap(), written);
    std::fs::write(&file, "damaged").unwrap();
    inspect();
    assert!(file.metadata().unwrap().len() > 1000);
}
