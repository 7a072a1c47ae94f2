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

/// The city reaches the request only by way of a script, which takes this long to copy it.
fn copying_shop(sending: &str, milliseconds: u32) -> Site {
    let page = format!(
        "<h1>New customer</h1><form id=f method=post action=/save {sending}><label>Name <input name=name></label>\
         <label>City <input id=c oninput='setTimeout(() => copy.value = c.value, {milliseconds})'></label>\
         <input type=hidden id=copy name=city><button>Save</button></form>"
    );
    Site::new(page).page("/save", "<h1>Customer saved</h1>")
}

#[test]
fn a_write_that_lacks_a_value_does_not_leave() {
    const BY_SCRIPT: &str = "onsubmit=\"event.preventDefault(); fetch('/save', {method: 'POST', \
        body: new URLSearchParams(new FormData(f))}).then(() => f.outerHTML = 'Customer saved')\"";
    for sending in ["", BY_SCRIPT] {
        let job = Job::new(ADD);
        job.with_model(&copying_shop(sending, 0).replies(lesson()), ACME).done();
        let repeat = |site: &Site| Ran::of(&mut job.command("run", &site.origin, BOREALIS));

        let quick = copying_shop(sending, 0);
        repeat(&quick).done();
        assert_eq!(quick.bodies(), ["name=Borealis&city=Lyon"]);

        let slow = copying_shop(sending, 60_000);
        let ran = repeat(&slow);
        assert_eq!(slow.writes(), [""; 0], "{sending}");
        assert_eq!(json!([ran.result["code"], ran.result["wrote"]]), json!(["bad-value", "no"]), "{}", ran.printed);
        assert_has!(ran.message(), "the page left out \"Lyon\"");
    }
}

#[test]
fn a_page_that_saves_its_values_one_by_one_is_not_held() {
    let page = format!(
        "{FIELDS}<button onclick=\"(async () => {{ for (const it of [n, c]) await fetch('/save', {{method: 'POST', \
         body: new URLSearchParams({{text: it.value}})}}); m.textContent = 'Customer saved' }})()\">Save</button>"
    );
    let shop = || Site::new(&page).page("/save", "OK");
    let job = Job::new(ADD);
    job.with_model(&shop().replies(lesson()), ACME).done();
    let site = shop();
    Ran::of(&mut job.command("run", &site.origin, BOREALIS)).done();
    assert_eq!(site.bodies(), ["text=Borealis", "text=Lyon"]);
}
