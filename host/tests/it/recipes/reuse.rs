//! The rows of a batch share a warm context, and nothing of one row reaches the next.

use crate::support::*;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

/// Reports what it finds of an earlier row, and then leaves its own name everywhere.
const STORING: &str = "<script src=/app.js></script><p>Page</p><script>
    const row = location.search, keep = () => {
        localStorage.row = sessionStorage.row = window.name = row; document.cookie = 'row=' + row };
    const ask = (url) => { const request = new XMLHttpRequest(); request.open('GET', url, false); request.send();
        return request.responseText };
    const found = [localStorage.row, sessionStorage.row, name, document.cookie, ask('/basket')];
    found.push(...navigation.entries().map(({url}) => new URL(url).search).filter((query) => query != row));
    keep(); onpagehide = keep; setInterval(keep, 5);
    const opening = indexedDB.open('rows');
    let isNew = false;
    opening.onupgradeneeded = () => { isNew = true };
    opening.onsuccess = () => { hit(found.join('') + (isNew ? '' : 'database')); document.body.append('Ready') };
    </script>";

/// Returns what each row found, and how often the script was fetched.
fn three_rows(more: &str, basket_caching: &'static str) -> (Vec<String>, usize) {
    let fetches = Arc::new(AtomicUsize::new(0));
    let counted = fetches.clone();
    let site = Site::new(format!("{STORING}{more}"))
        .page("/frame", "<script>if (localStorage.row) hit('frame'); localStorage.row = 1</script>")
        .page("/worker.js", "fetch('/dated')")
        .route("/draft", |_| axum::response::Redirect::permanent("/empty"))
        .route("/dated", |_| [("cache-control", "no-cache"), ("last-modified", "Mon, 01 Jan 2024 00:00:00 GMT")])
        .route("/own.js", |_| [("cache-control", "private, max-age=600")])
        .route("/varying.js", |_| [("cache-control", "max-age=600"), ("vary", "Accept, Cookie")])
        .route("/basket", move |count| ([("cache-control", basket_caching)], count.to_string()))
        .route("/app.js", move |_| {
            counted.fetch_add(1, Ordering::Relaxed);
            ([("cache-control", "max-age=3600"), ("content-type", "text/javascript")], "")
        });
    let files = folder();
    std::fs::write(path(&files, "rows.csv"), "n\na\nb\nc\n").unwrap();
    let mut command = bucle(&["batch", &plugin("probe-goal"), "--url", &format!("{}/?{{{{n}}}}", site.origin)]);
    command.args(["--rows", &path(&files, "rows.csv"), "--results", &path(&files, "results.jsonl")]);
    command.args(["--set", "script=[]", "--settle-quiet", "500ms", "--allow", &site.other]);
    Ran::of(&mut command).ok();
    (site.hits(), fetches.load(Ordering::Relaxed))
}

#[test]
fn scripts_stay_cached_and_storage_does_not() {
    assert_eq!(three_rows("", "no-cache"), (vec!["0".into(), "1".into(), "2".into()], 1));
}

#[test]
fn a_context_that_could_remember_a_row_is_not_handed_on() {
    for (more, caching) in [
        ("", "private, max-age=600"),
        ("<iframe src=$OTHER/frame></iframe>", "no-cache"),
        ("<script>ask('/draft')</script>", "no-cache"),
        ("<script>ask('/dated')</script>", "no-cache"),
        ("<script src=/own.js></script>", "no-cache"),
        ("<script src=/varying.js></script>", "no-cache"),
        ("<script>open('/empty').close()</script>", "no-cache"),
        ("<script>new Worker('/worker.js')</script>", "no-cache"),
    ] {
        assert_eq!(three_rows(more, caching), (vec!["0".into(), "1".into(), "2".into()], 3), "{more} {caching}");
    }
}
