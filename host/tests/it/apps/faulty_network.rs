//! Batches behind a faulty proxy, killed at random moments and retried until nothing more runs.

use super::App;
use super::batches::row_count;
use crate::support::faulty::FaultyProxy;
use crate::support::*;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

const SEED: u64 = 3;
const FAULTY_POSTS: f64 = 0.25;
const FAULTY_READS: f64 = 0.005;
const ROWS_PER_KILL: usize = 25;
const MAX_PASSES: usize = 30;

fn behind_proxy(name: &str, sign_in_page: &str) -> (App, FaultyProxy) {
    let mut app = App::start(name);
    let proxy = FaultyProxy::start(&app.origin, SEED);
    app.origin = proxy.origin.clone();
    (app.sign_in(sign_in_page), proxy)
}

/// The job enters `{{name}}` and `{{text}}`, and `saved` selects both, with a comma between.
fn run_and_check(app: &App, proxy: &FaultyProxy, page: &str, instruction: &str, saved: &str) {
    let rows: Vec<_> = (1..=row_count())
        .map(|number| format!("Entry {number},post{number}@example.test"))
        .collect();
    let mut batch = app.batch(page, instruction, &format!("name,text\n{}\n", rows.join("\n")));
    batch.args(["--max-failures", "1000"]);
    let results = path(&app.data, "results.jsonl");
    let lines = || std::fs::read_to_string(&results).map_or(0, |text| text.lines().count());
    proxy.set_rates(FAULTY_POSTS, FAULTY_READS);

    let mut random = StdRng::seed_from_u64(SEED);
    let kills = (rows.len() / ROWS_PER_KILL).max(2);
    for _ in 0..kills {
        // A row leaves two or three lines.
        let moment = lines() + random.random_range(3..2 * rows.len() / kills);
        let mut running = Spawned::start(&mut batch);
        (lines()..moment).for_each(|count| until("the batch goes on", || lines() > count));
        std::thread::sleep(Duration::from_millis(random.random_range(0..500)));
        running.kill();
    }
    batch.arg("--retry");
    let runs_more = |_: &usize| {
        let before = lines();
        batch.output().unwrap();
        lines() > before
    };
    assert!((0..MAX_PASSES).take_while(runs_more).count() < MAX_PASSES, "some row never ends");
    until("the last write has arrived", || proxy.is_idle());

    let (saved, results) = (app.query(saved), last_words(&results));
    assert_eq!(results.len(), rows.len());
    let (mut done, mut in_doubt, mut saved_in_doubt) = (0, 0, 0);
    for (row, result) in rows.iter().zip(&results) {
        let times = saved.iter().filter(|saved| *saved == row).count();
        match (result["status"] == "done", result["wrote"].as_str().unwrap(), times) {
            (true, "yes", 1) => done += 1,
            (false, "maybe", 0 | 1) | (false, "yes", 1) => {
                in_doubt += 1;
                saved_in_doubt += times;
            }
            _ => panic!("{row} is there {times} times: {result}"),
        }
    }
    assert_eq!(saved.len(), done + saved_in_doubt, "{saved:?}");
    let faults = proxy.faults();
    println!(
        "{page}: {faults} faults, {kills} kills; {done} done, {in_doubt} in doubt, {saved_in_doubt} of those saved"
    );
    assert!(faults > 0 && done > 0);
}

const FIRST: &[&str] = &["name=Ada", "text=first@example.test"];

#[test]
fn django_gets_no_row_twice() {
    let (app, proxy) = behind_proxy("django", "/admin/login/");
    let (page, instruction) = ("/admin/shop/customer/add/", "Add the customer {{name}} with {{text}}.");
    let lesson = plan(json!([["type", "Name", "Ada"], ["type", "Email", "first@example.test"], ["click", "Save"]]));
    app.learn(page, instruction, FIRST, vec![lesson]);
    run_and_check(&app, &proxy, page, instruction, "SELECT name || ',' || email FROM shop_customer WHERE id > 242");
}

#[test]
fn gitea_gets_no_row_twice() {
    let (app, proxy) = behind_proxy("gitea", "/user/login");
    let (page, instruction) = ("/ann/widgets/issues/new", "File the issue {{name}}, saying {{text}}.");
    let moves = [["type", "Title", "Ada"], ["type", "Leave a comment", "first@example.test"]];
    app.learn(page, instruction, FIRST, vec![plan(json!([moves[0], moves[1], ["click", "Create Issue"]]))]);
    run_and_check(&app, &proxy, page, instruction, "SELECT name || ',' || content FROM issue WHERE id > 46");
}
