//! Downloads are listed, read and, with leave, uploaded.

use crate::assert_has;
use crate::support::*;

fn offering(name: &'static str, content: Vec<u8>) -> Site {
    let kind = if name.ends_with(".pdf") { "application/pdf" } else { "application/octet-stream" };
    let page = format!("<a href=/{name}>File</a><input type=file aria-label=Attachment onchange='hit(files[0].name)'>");
    Site::new(page).route(&format!("/{name}"), move |_| ([("content-type", kind)], content.clone()))
}

fn sample(name: &str) -> Vec<u8> {
    std::fs::read(root().join("host/tests/pages").join(name)).unwrap()
}

fn read(name: &'static str, content: Vec<u8>, flags: &[&str]) -> String {
    let files = folder();
    let site = offering(name, content).replies([click("File"), act("read", (), name)]);
    let ran = site.task(&[&["--downloads", &path(&files, "")], flags].concat()).done();
    assert_eq!(ran.result["downloads"][0]["name"], name);
    assert!(std::path::Path::new(ran.result["downloads"][0]["path"].as_str().unwrap()).is_file());
    site.last_prompt()
}

#[test]
fn a_pdf_a_spreadsheet_and_text_are_read() {
    assert_has!(read("bill.pdf", sample("bill.pdf"), &[]), "Amount due 318.40");
    assert_has!(
        read("stock.xlsx", sample("stock.xlsx"), &[]),
        "# Stock\n| Item | Count | Checked |\n| Bolts |  | 2030-01-15 |"
    );
    let utf16 = "\u{feff}name;town\r\nÅsa;Oslo".encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_has!(read("list.csv", utf16, &[]), "name;town\nÅsa;Oslo");
}

#[test]
fn what_cannot_be_read_is_told_and_the_run_goes_on() {
    assert_has!(read("cut.pdf", sample("bill.pdf")[..200].to_vec(), &[]), "cannot read \"cut.pdf\"");
    assert_has!(read("photo.png", vec![0x89, 0, 1, 0], &[]), "no PDF, spreadsheet or text file");
    assert_has!(read("bill.pdf", sample("bill.pdf"), &["--max-read-size", "100"]), "--max-read-size");
}

#[test]
fn a_long_download_is_read_in_parts_masked_and_replayed() {
    let files = folder();
    let text: String = (0..300).map(|line| format!("line {line}\n")).collect();
    let site = offering("log.txt", (text + "key hunter2-secret\n").into());
    let site = site.replies([
        click("File"),
        act("read", (), "log.txt"),
        act("read", (), "log.txt"),
        act("read", (), "../trace/journal.jsonl"),
    ]);
    let flags = ["--trace", &path(&files, "trace"), "--secret", "PW@$SITE", "--set", "page_budget=2000"];
    Ran::of(site.task_command(&flags).env("PW", "hunter2-secret")).done();
    assert!(site.prompt(2).contains("line 0\n") && !site.prompt(2).contains("line 299"));
    assert_has!(site.prompt(3), "line 299\nkey [hidden]");
    assert_has!(site.prompt(4), "no download is called");
    assert_eq!(Ran::of(&mut bucle(&["replay", &path(&files, "trace"), "--json"])).done().result["matches"], true);
}

#[test]
fn a_download_is_uploaded_only_with_leave() {
    for (flags, hits) in [(&["--reuse-downloads"][..], &["a.txt"][..]), (&[], &[])] {
        let files = folder();
        let site = offering("a.txt", b"text".into()).replies([click("File"), act("upload", "Attachment", "a.txt")]);
        site.task(&[&["--downloads", &path(&files, "")], flags].concat()).done();
        assert_eq!(site.hits(), hits);
        assert_eq!(site.last_prompt().contains("--reuse-downloads would allow it"), hits.is_empty());
    }
}

/// A file of 2 kB a second. It stalls after `chunks` of them if `promised` is more.
fn trickling(chunks: usize, promised: usize) -> Site {
    use futures_util::{StreamExt, stream};
    Site::new("<a href=/export>Export</a>").route("/export", move |_| {
        let sent = stream::iter(0..chunks).then(|_| async {
            tokio::time::sleep(Duration::from_secs(1)).await;
            Ok::<_, std::io::Error>("x".repeat(2000))
        });
        let body = axum::body::Body::from_stream(sent.chain(stream::pending().take(promised - chunks)));
        ([("content-disposition", "attachment; filename=a.csv"), ("content-type", "text/csv")], body)
    })
}

#[test]
fn done_waits_for_a_slow_download() {
    let files = folder();
    let site = trickling(10, 10).replies([click("Export")]);
    let ran = site.task(&["--downloads", &path(&files, ""), "--load-timeout", "6s"]).done();
    assert_has!(site.prompt(1), "\"a.csv\" is still downloading");
    assert_eq!(ran.result["downloads"][0]["bytes"], 20_000);
}

#[test]
fn done_is_sent_back_if_a_download_stalls() {
    let files = folder();
    let trace = path(&files, "trace");
    let site = trickling(2, 3).replies([click("Export"), act("done", (), ()), act("give_up", (), "no file")]);
    let ran = site.task(&["--trace", &trace, "--load-timeout", "6s"]).ended(1, "gave-up");
    assert_has!(site.prompt(2), "FAILED", "the download of \"a.csv\" failed");
    assert_eq!(ran.result["downloads"], json!([]));
    assert_eq!(Ran::of(&mut bucle(&["replay", &trace, "--json"])).result["matches"], true);
}

#[test]
fn a_download_is_no_failure_however_it_begins() {
    let ways = [
        "<a href=/bill download>Bill</a>",
        "<a href=/bill download target=_blank>Bill</a>",
        "<a href='/redirect?to=/bill' download>Bill</a>",
        "<a href=/hop>Bill</a>",
        "<a href=/hop target=_blank>Bill</a>",
        "<a href=/refresh>Bill</a>",
    ];
    for way in ways {
        let files = folder();
        let site = Site::new(way)
            .route("/bill", |_| ([("content-type", "text/csv")], "owed: 7"))
            .page("/hop", "<script>location = '/bill'</script>")
            .page("/refresh", "<meta http-equiv=refresh content='0;/bill'>")
            .replies([click("Bill")]);
        let ran = site.task(&["--downloads", &path(&files, "")]).done();
        assert_eq!(ran.result["downloads"][0]["bytes"], 7, "{way}");
        assert!(!site.prompt(1).contains("FAILED"), "{way}: {}", site.prompt(1));
    }
}
