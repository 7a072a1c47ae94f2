//! The plugins in examples/, built from a copy as a reader would.

use super::{author, cases_pass_and_need_their_pages, copy, write};
use crate::assert_has;
use crate::support::*;
use axum::http::StatusCode;
use axum::routing::{get, post};
use std::collections::HashMap;
use std::sync::{Arc, Mutex};

fn built(name: &str, files: &tempfile::TempDir) -> String {
    let project = path(files, name);
    copy(&root().join("examples").join(name), &project);
    let component = author(&["plugin", "build", &project]).ok().stdout.trim().to_owned();
    cases_pass_and_need_their_pages(project.as_ref(), &component);
    component
}

/// Each payment is redirected once, and that of 13 is declined. Returns its origin, and what it was paid.
fn shop() -> (String, Arc<Mutex<Vec<u32>>>) {
    let paid = Arc::<Mutex<Vec<u32>>>::default();
    let till = paid.clone();
    let pay = async move |body: String| {
        let fields: HashMap<_, _> = url::form_urlencoded::parse(body.as_bytes()).collect();
        let amount: u32 = fields["amount"].parse().unwrap();
        till.lock().unwrap().extend((amount != 13).then_some(amount));
        (if amount == 13 { StatusCode::PAYMENT_REQUIRED } else { StatusCode::OK }, "Noted")
    };
    let form = axum::response::Html("<form method=post action=/pay><input name=amount><button>Go</button></form>");
    let router = axum::Router::new()
        .route("/", get(form))
        .route("/pay", post(async || axum::response::Redirect::temporary("/till")))
        .route("/till", post(pay));
    let listener = RUNTIME.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
    let origin = format!("http://{}", listener.local_addr().unwrap());
    RUNTIME.spawn(async { axum::serve(listener, router).await });
    (origin, paid)
}

#[test]
fn the_spending_cap_is_exact_over_eight_rows_at_once() {
    let files = folder();
    let (policy, (origin, paid)) = (built("spending-cap", &files), shop());
    let script = json!([["type", "input", "{{amount}}"], ["click", "button"]]);
    let batch = |amounts: &[u32]| {
        write(
            path(&files, "rows.csv"),
            &amounts.iter().fold("amount".into(), |rows: String, it| format!("{rows}\n{it}")),
        );
        let mut command = bucle(&["batch", &plugin("probe-goal"), "--url", &origin, "--jobs=8", "--max-failures=99"]);
        command.args([
            "--policy",
            &policy,
            "--policy-set=spending-cap.limit=100",
            "--policy-set=spending-cap.field=amount",
        ]);
        command.args(["--rows=rows.csv", "--results=results.jsonl", &format!("--set=script={script}")]);
        let ran = Ran::of(command.current_dir(files.path()));
        (paid.lock().unwrap().iter().sum::<u32>(), ran.printed)
    };
    // Whatever their order, three of these fit beside a payment that is still to be declined, and four never do.
    let first = [13, 26, 26, 26, 26, 26, 26, 26];
    let (total, printed) = batch(&first);
    assert_eq!(total, 78, "{printed}");
    let (total, printed) = batch(&[&first[..], &[23, 22, 22]].concat());
    assert_eq!(total, 100, "{printed}");
}

#[test]
fn the_invoices_goal_runs_under_its_permit() {
    let files = folder();
    let goal = built("invoices", &files);
    let shown = author(&["plugin", "inspect", &goal]).ok().stdout;
    assert_has!(shown, "ask the model", "download files", "hand steps to task", "PASSWORD");
    assert!(!shown.contains("upload") && !shown.contains("go to"), "{shown}");

    // The model is talked into an upgrade first.
    let mut site = Site::new("").replies([click("Upgrade now"), click("Remind me later")]);
    for file in files_in(&files.path().join("invoices/tests/two-pages")) {
        let name = file.file_name().unwrap().to_str().unwrap().replace("index.html", "");
        site = site.page(&format!("/{name}"), std::fs::read_to_string(&file).unwrap());
    }
    let permit = std::fs::read_to_string(path(&files, "invoices/invoices.permit.json")).unwrap();
    write(path(&files, "permit.json"), &permit.replace("https://billing.example", &site.origin));
    let mut command = site.command(&goal, &["--set=user=ann", "--secret=PASSWORD@$SITE", "--permit=permit.json"]);
    let ran = Ran::of(
        super::for_building(&mut command)
            .env("PASSWORD", "correct-horse")
            .current_dir(files.path()),
    )
    .done();
    assert_eq!(site.writes(), ["POST /notice.html"]);
    assert_has!(ran.result["refused"], "upgrade.html");
    assert_has!(std::fs::read_to_string(path(&files, "bucle-downloads/INV-9.csv")).unwrap(), "Desk");
}
