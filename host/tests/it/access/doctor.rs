use super::*;
use crate::assert_has;
use axum::http::StatusCode;
use std::os::unix::fs::PermissionsExt;

#[test]
fn it_checks_each_part_and_gives_the_fix() {
    let endpoint = serving(|_, headers| match header(headers, "authorization") {
        "Bearer right" => json!({"data": [{"id": "small"}]}).to_string().into_response(),
        _ => StatusCode::UNAUTHORIZED.into_response(),
    });
    let doctor = |model: &str, key: &str| {
        let mut command = bucle(&["doctor", "--model-url", &endpoint, "--model", model]);
        command.env("BUCLE_MODEL_KEY", key);
        command
    };
    let sound = Ran::of(&mut doctor("small", "right")).ok().stdout;
    assert_has!(
        sound,
        "starts, as ",
        "ok      model",
        "ok      cache",
        "ok      Python",
        "ok      JavaScript",
        "ok      certificates"
    );
    assert_has!(Ran::of(&mut doctor("smal", "right")).ok().stdout, "warning model", "--model");

    let with_shell = Ran::of(
        doctor("small", "right")
            .env("DISPLAY", ":0")
            .env("BUCLE_CHROMIUM", "/chrome-headless-shell"),
    );
    assert!(
        with_shell
            .stdout
            .lines()
            .any(|line| line.contains("window: ") && !line.contains("headless"))
    );

    let empty = folder();
    let mut bare = doctor("small", "wrong");
    let ran = Ran::of(
        bare.env("PATH", empty.path())
            .env("BUCLE_CHROMIUM", "/missing")
            .env("BUCLE_CACHE_DIR", "/dev/null/cache"),
    );
    assert_eq!(ran.exit, 1);
    assert_has!(
        ran.stdout,
        "BROKEN  browser",
        "BUCLE_MODEL_KEY",
        "BUCLE_CACHE_DIR",
        "rustup.rs",
        "pip install",
        "Node.js 20",
        "libnss3-tools"
    );
}

#[test]
fn a_browser_that_does_not_start_or_is_too_old_gets_the_same_advice_in_a_run() {
    let old = "python3 -c \"import json, os, sys\nfor call in filter(None, os.read(3, 9999).split(b'\\0')):\n  \
        os.write(4, json.dumps({'id': json.loads(call)['id'], 'result': {'product': 'Chrome/99.0.1'}}).encode() + b'\\0')\"; sleep 9";
    let files = folder();
    for (script, told) in [
        ("echo 'FATAL: No usable sandbox!' >&2; seq 500 >&2", "AppArmor"),
        ("exit 1; exec /snap/bin/chromium", "from a snap"),
        (old, "Chrome/99.0.1 is too old"),
    ] {
        let program = path(&files, "chromium");
        // Written by another process, so that no fork of this one holds it open.
        Ran::of(Command::new("sh").args(["-c", "printf '#!/bin/sh\\n%s\\n' \"$1\" >\"$0\"", &program, script])).ok();
        std::fs::set_permissions(&program, PermissionsExt::from_mode(0o755)).unwrap();
        assert_has!(Ran::of(bucle(&["doctor"]).env("BUCLE_CHROMIUM", &program)).stdout, told);
        assert_has!(
            Ran::of(Site::new("").task_command(&[]).env("BUCLE_CHROMIUM", &program))
                .ended(3, "browser")
                .message(),
            told
        );
    }
}
