//! What becomes of a job and its recipe when saving goes wrong.

use super::*;
use crate::assert_has;

/// A site whose model does the lesson, and calls `meanwhile` before its first reply.
fn teaching(meanwhile: impl Fn() + Send + 'static) -> Site {
    let mut replies = lesson().into_iter();
    Site::new(form()).script(move |_| {
        meanwhile();
        replies.next().unwrap_or_else(|| act("done", (), ()))
    })
}

#[test]
fn a_job_stays_done_if_its_recipe_and_login_cannot_be_saved() {
    let job = Job::new(ADD);
    let gone = job.files.path().to_owned();
    let site = teaching(move || drop(std::fs::remove_dir_all(&gone)));
    let mut command = job.command("run", &site.origin, ACME);
    let ran = Ran::of(site.with_model(&mut command).args(["--save-login", &job.file("login.json")])).done();
    assert_eq!(site.hits(), ["Acme/Oslo"]);
    assert_eq!(ran.result["unsaved"], json!(["recipe", "login"]));
    assert_eq!(ran.result["recipe"]["saved"], false);
    assert_has!(ran.message(), "the recipe was not saved", "the login was not saved");
}

#[test]
fn a_recipe_that_another_run_saved_meanwhile_is_kept() {
    let theirs =
        Job::learnt(ADD, &form().replace("Save<", "Store<"), [&lesson()[..2], &[click("Store")]].concat(), ACME);
    let job = Job::new(ADD);
    let (from, to) = (theirs.file("recipe.json"), job.file("recipe.json"));
    let ran = job.with_model(&teaching(move || drop(std::fs::copy(&from, &to))), ACME).done();
    assert_eq!(job.recipe(), theirs.recipe());
    assert_eq!(ran.result["unsaved"], json!(["recipe"]));
    assert_has!(ran.message(), "changed since this run began");
}
