//! A batch's results file: whose it is, and what a power cut leaves of it.

use super::*;
use crate::assert_has;
use std::os::unix::fs::PermissionsExt;

const ROWS: [&str; 4] = ["name,city\n", "Bo,Bern\n", "Cy,Cork\n", "Di,Graz\n"];

#[test]
fn another_jobs_done_rows_do_not_count() {
    let job = Job::of_form();
    let (trial, real) = (Site::new(form()), Site::new(form()));
    let run = |url: &str, flags: &[&str]| Ran::of(&mut job.batch(url, &ROWS[..2].concat(), flags));
    // With no row done, a mistake in the command can be put right.
    run(&Site::new("").origin, &[]).ended(1, "gave-up");
    run(&trial.origin, &["--retry"]).done();
    assert_has!(run(&real.origin, &["--retry"]).ended(2, "invalid").message(), "another goal, URL or settings");
    std::fs::write(job.file("eve.json"), "[]").unwrap();
    assert_has!(run(&trial.origin, &["--login", &job.file("eve.json")]).ended(2, "invalid").message(), "another login");
    run(&trial.origin, &["--retry", "--max-steps=9"]).done();
    assert_eq!((trial.hits().len(), real.visits()), (1, 0));
}

#[test]
fn they_are_private_to_their_user() {
    let job = Job::of_form();
    let site = Site::new(form());
    let results = job.file("results.jsonl");
    for _ in 0..2 {
        Ran::of(&mut job.batch(&site.origin, &ROWS[..2].concat(), &[])).done();
        assert_eq!(std::fs::metadata(&results).unwrap().permissions().mode() & 0o777, 0o600);
        std::fs::set_permissions(&results, PermissionsExt::from_mode(0o644)).unwrap();
    }
}

#[test]
fn results_that_end_in_zeros_go_on_and_repeat_no_row() {
    let job = Job::of_form();
    let site = Site::new(form());
    let results = job.file("results.jsonl");
    Ran::of(&mut job.batch(&site.origin, &ROWS[..3].concat(), &[])).done();
    let whole = std::fs::read(&results).unwrap();
    let lengths: Vec<_> = whole.split_inclusive(|byte| *byte == b'\n').map(<[u8]>::len).collect();
    for (lost, added, second) in [
        (lengths[3], 0, "interrupted"),
        (lengths[3] - 20, 200, "interrupted"),
        (lengths[2] + lengths[3], 0, "interrupted"),
        (0, 4096, "done"),
    ] {
        std::fs::write(&results, [&whole[..whole.len() - lost], &vec![0; lost + added]].concat()).unwrap();
        let before = site.hits().len();
        Ran::of(&mut job.batch(&site.origin, &ROWS.concat(), &[]));
        assert_eq!(job.statuses(), ["done", second, "done"], "{lost} {added}");
        assert_eq!(site.hits()[before..], ["Di/Graz"]);
    }
}
