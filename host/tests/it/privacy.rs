//! What a run leaves on disk is its user's alone, and holds none of the page's credentials.

use crate::support::*;
use std::os::unix::fs::PermissionsExt;

#[test]
fn all_that_a_run_writes_is_private() {
    let files = folder();
    let at = |name| path(&files, name);
    let site = Site::new("<a href='/file?name=bill.csv'>Bill</a>")
        .page("/file", "7")
        .replies([click("Bill")]);
    let flags = ["--trace", &at("trace"), "--downloads", &at("files"), "--recipe", &at("job.json")];
    let ran = site.task(&[&flags[..], &["--save-login", &at("login.json")]].concat()).done();
    assert_eq!(ran.result["recipe"]["saved"], true);
    Ran::of(&mut bucle(&["report", &at("trace")])).ok();
    Ran::of(&mut bucle(&["report", &at("trace"), "--out", &at("report.html")])).ok();
    let selectors = ["--set", "item=a", "--set", r#"fields={"name":""}"#, "--set", "paging=none"];
    for name in ["records.csv", "records.jsonl"] {
        site.run("extract", &[&selectors[..], &["--out", &at(name)]].concat()).done();
    }

    let mut written = files_in(files.path());
    written.extend([at("trace").into(), at("files").into()]);
    assert!(written.iter().any(|file| file.ends_with("files/bill.csv")), "{written:?}");
    written.retain(|file| file.metadata().unwrap().permissions().mode() & 0o077 != 0);
    assert!(written.is_empty(), "others can read {written:?}");
}
