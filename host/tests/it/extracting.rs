//! `extract` ends as done only with every record.

use crate::assert_has;
use crate::support::*;
use axum::body::Body;
use axum::http::StatusCode;
use axum::response::{Html, IntoResponse, Response};
use futures_util::StreamExt;

const FIRST: &str = "<p class=row>1<p class=row>2<p><a href=/2>Next</a>";

fn extract(site: &Site, flags: &[&str]) -> Ran {
    site.run(
        &plugin("extract"),
        &[&["--set", "item=.row", "--set", r#"fields={"n": ""}"#, "--max-steps", "60"], flags].concat(),
    )
}

fn numbers(ran: &Ran) -> Vec<u32> {
    let records = ran.result["records"].as_array().into_iter().flatten();
    records.map(|record| record["n"].as_str().unwrap().parse().unwrap()).collect()
}

#[track_caller]
fn finds_all(site: &Site, count: u32) {
    let ran = extract(site, &[]).done();
    assert_eq!(numbers(&ran), Vec::from_iter(1..=count), "{}", ran.printed);
}

#[track_caller]
fn stops_after_two(site: &Site, cause: &str) {
    let ran = extract(site, &[]).ended(1, "gave-up");
    assert_has!(ran.message(), cause, "Records kept: 2");
    assert_eq!(numbers(&ran), [1, 2]);
}

/// The rest comes after a pause, or the connection breaks.
fn in_two_parts(rest: Option<&'static str>) -> Response {
    let first = futures_util::stream::iter([Ok(format!("<p class=row>3</p><!--{}--><p class=row>", " ".repeat(2000)))]);
    let second = futures_util::stream::once(async move {
        tokio::time::sleep(Duration::from_millis(if rest.is_some() { 4500 } else { 200 })).await;
        rest.map(String::from).ok_or(std::io::Error::other("cut"))
    });
    Html(Body::from_stream(first.chain(second))).into_response()
}

#[test]
fn numbered_pagers_are_followed_and_a_column_of_numbers_is_not() {
    let page = |current: u32| {
        let entry = |page: u32| {
            if page == current { format!("<b>{page}</b> ") } else { format!("<a href=/p{page}>{page}</a> ") }
        };
        let window: String = (current.saturating_sub(1).max(1)..=(current + 1).min(4)).map(entry).collect();
        format!(
            "<p class=row>{current}</p><p><a href=/wrong>2</a><br><a href=/wrong>3</a><br><a href=/wrong>5</a></p><nav>{window}</nav>"
        )
    };
    finds_all(&(1..=4).fold(Site::new(page(1)), |site, number| site.page(&format!("/p{number}"), page(number))), 4);
}

#[test]
fn a_pager_of_buttons_is_followed() {
    let page = "<div id=rows></div><div id=pager></div><script>function show(page) { rows.innerHTML = `<p class=row>${page}`; \
        pager.innerHTML = [1, 2, 3].map(n => `<button onclick=show(${n}) class=${n == page ? 'active' : 'other'}>${n}</button>`).join(' ') } show(1)</script>";
    finds_all(&Site::new(page), 3);
}

#[test]
fn later_pages_that_are_out_of_reach_are_no_end() {
    stops_after_two(&Site::new("<p class=row>1<p class=row>2<p>Showing 1–2 of 9"), "1–2 of 9");
    stops_after_two(
        &Site::new("<p class=row>1<p class=row>2<p><a href=/p1>1</a> <b>2</b> … <a href=/p9>9</a>"),
        "up to page 9",
    );
}

#[test]
fn slow_answers_are_waited_for() {
    let more = "<p class=row>1</p><button onclick=\"this.remove(); fetch('/x?delay=6000').then(() => document.body.insertAdjacentHTML('beforeend', '<p class=row>2'))\">Load more</button>";
    finds_all(&Site::new(more), 2);
    finds_all(&Site::new(more.replace("fetch('/x?delay=6000')", "new Promise(go => setTimeout(go, 6000))")), 2);
    finds_all(&Site::new(FIRST).route("/2", |_| in_two_parts(Some("4"))), 4);
}

#[test]
fn a_button_that_brings_nothing_is_warned_of() {
    let ran = extract(&Site::new("<p class=row>1</p><button>Load more</button>"), &[]).done();
    assert_has!(ran.result["output"]["warnings"], "Load more");
}

#[test]
fn a_busy_site_is_tried_again_when_it_says() {
    let asked = std::sync::Arc::new(std::sync::Mutex::new(Vec::new()));
    let times = asked.clone();
    let site = Site::new(FIRST).route("/2", move |count| {
        times.lock().unwrap().push(std::time::Instant::now());
        match count {
            0 => (StatusCode::TOO_MANY_REQUESTS, [("retry-after", "3")], Html("<p class=row>99")).into_response(),
            1 => (StatusCode::BAD_GATEWAY, [("retry-after", "0")]).into_response(),
            _ => Html("<p class=row>3").into_response(),
        }
    });
    finds_all(&site, 3);
    let asked = asked.lock().unwrap();
    assert!(asked[1] - asked[0] >= Duration::from_secs(3));
}

#[test]
fn a_refused_request_for_more_is_tried_again_and_is_no_end() {
    let page = "<p class=row>1<p class=row>2</p><button onclick=\"fetch('/more').then(async answer => { \
        if (answer.ok) this.outerHTML = await answer.text() })\">Load more</button>";
    let failing = |times| {
        Site::new(page).route("/more", move |count| {
            (
                if count < times { StatusCode::SERVICE_UNAVAILABLE } else { StatusCode::OK },
                [("retry-after", "0")],
                "<p class=row>3",
            )
        })
    };
    finds_all(&failing(2), 3);
    stops_after_two(&failing(99), "HTTP status 503");
}

#[test]
fn a_page_that_is_not_the_list_is_named() {
    let site = || Site::new(FIRST);
    stops_after_two(&site().route("/2", |_| (StatusCode::NOT_FOUND, Html("<p class=row>404"))), "HTTP status 404");
    stops_after_two(&site().route("/2", |_| in_two_parts(None)), "was cut off");
    stops_after_two(&site().page("/2", "<input type=password>"), "asks to sign in");
    stops_after_two(&site().page("/2", "<title>Oops</title>Something went wrong"), "(Oops) has no records");
    finds_all(&site().page("/2", "No more results"), 2);
}

const RECYCLED: &str = "<div style=height:300px>Header</div><div id=pane style='height:300px;overflow:auto'><div id=rows style='height:3000px;position:relative'></div></div>\
    <script>(pane.onscroll = () => { const first = Math.floor(pane.scrollTop / 50); rows.innerHTML = Array.from({length: Math.min(7, 60 - first)}, \
    (_, n) => `<div class=row style='position:absolute;top:${(first + n) * 50}px'>${first + n + 1}</div>`).join('') })()</script>";

#[test]
fn recycled_rows_are_all_read_by_selectors_and_by_a_model() {
    finds_all(&Site::new(RECYCLED), 60);
    let site = Site::new(RECYCLED).script(copy_numbers);
    let ran = site
        .run(&plugin("extract"), &["--set", r#"schema={"type": "object"}"#, "--max-steps", "60"])
        .done();
    assert_eq!(numbers(&ran), Vec::from_iter(1..=60));
    assert_eq!(ran.result["output"]["equal"], 0);
}

#[test]
fn equal_lines_are_records_and_an_overlap_of_pages_is_not() {
    let site = Site::new("<p class=row>1<p class=row>1<p class=row>2<p><a href=/2>Next</a>")
        .page("/2", "<p class=row>2<p class=row>3<p class=row>1");
    let ran = extract(&site, &[]).done();
    assert_eq!((numbers(&ran), &ran.result["output"]["equal"]), (vec![1, 1, 2, 3, 1], &json!(1)));
    assert_eq!(numbers(&extract(&site, &["--set", "keep_equal=true"]).done()), [1, 1, 2, 2, 3, 1]);
    assert_eq!(numbers(&extract(&site, &["--set", "key=n"]).done()), [1, 2, 3]);
}

#[test]
fn lines_that_differ_outside_their_fields_are_no_overlap() {
    let site = Site::new("<p class=row>Mon <b>4</b><p><a href=/2>Next</a>").page("/2", "<p class=row>Tue <b>4</b>");
    let ran = site
        .run(&plugin("extract"), &["--set", "item=.row", "--set", r#"fields={"n": "b"}"#])
        .done();
    assert_eq!(numbers(&ran), [4, 4]);
}

#[test]
fn a_pager_that_comes_round_adds_nothing() {
    finds_all(&Site::new(FIRST).page("/2", "<p class=row>3<p class=row>4<p><a href=/>Next</a>"), 4);
}

#[test]
fn equal_lines_are_each_read_once_in_recycled_rows_and_by_a_model() {
    let runs = Vec::from_iter((0..60).map(|row| row / 30));
    let recycled = RECYCLED.replace("${first + n + 1}", "${Math.floor((first + n) / 30)}");
    assert_eq!(numbers(&extract(&Site::new(recycled), &[]).done()), runs);

    let filler = "and so on ".repeat(30);
    let long: String = runs.iter().map(|number| format!("<p>{number}<p>{filler}")).collect();
    let site = Site::new(long).script(copy_numbers);
    assert_eq!(numbers(&site.run(&plugin("extract"), &["--set", r#"schema={"type": "object"}"#]).done()), runs);
    assert!(site.requests().len() > 1);
}

#[test]
fn records_without_their_key_are_all_kept() {
    let site =
        Site::new("<p class=row><b>1</b><p class=row><b>2</b><i></i><p class=row><b>3</b><i></i><p class=row><b>4</b>");
    let schema = r#"schema={"properties": {"sku": {"type": "string"}}}"#;
    for fields in [r#"fields={"n": "b"}"#, r#"fields={"n": "b", "sku": "u"}"#, r#"fields={"n": "b", "sku": "i"}"#] {
        let flags =
            ["--set", "item=.row", "--set", fields, "--set", schema, "--set", "key=sku", "--set", "paging=none"];
        assert_eq!(numbers(&site.run(&plugin("extract"), &flags).done()), [1, 2, 3, 4], "{fields}");
    }
}

#[test]
fn a_selector_that_never_matches_is_a_warning_or_a_fault() {
    let site = Site::new("<p class=row><b>Ann</b>");
    let run = |fields: &str, more: &[&str]| {
        site.run(
            &plugin("extract"),
            &[&["--set", "item=.row", "--set", "paging=none", "--set", &format!("fields={fields}")], more].concat(),
        )
    };
    let both = r#"{"name": "b", "town": ".town"}"#;
    assert_has!(run(both, &[]).done().result["output"]["warnings"], "town");
    assert_has!(
        run(both, &["--set", r#"schema={"required": ["town"]}"#]).ended(1, "gave-up").message(),
        "\"town\" matched nothing"
    );
    let ran = run(r#"{"town": ".town"}"#, &[]).ended(1, "gave-up");
    assert!(ran.result["records"].is_null());
}

#[test]
fn details_are_joined_and_a_missing_page_is_not_passed_over() {
    let row = |number: u32| format!("<p class=row><a href=/d{number}>{number}</a></p>");
    let site = Site::new(row(1) + &row(2) + "<a href=/2>Next</a>").page("/2", row(3));
    let site = (1..=3).fold(site, |site, number| site.page(&format!("/d{number}"), format!("<h1>Town {number}</h1>")));
    let flags = ["--set", "follow=a", "--set", r#"details={"town": "h1"}"#];
    let expected: Value = (1..=3)
        .map(|number| json!({"n": number.to_string(), "town": format!("Town {number}")}))
        .collect();
    assert_eq!(extract(&site, &flags).done().result["records"], expected);
    let ran = extract(&site.route("/d2", |_| (StatusCode::GONE, "Gone")), &flags).ended(1, "gave-up");
    assert_has!(ran.message(), "/d2 answered with HTTP status 410");
    assert_eq!(numbers(&ran), [1, 3]);
}

#[test]
fn a_form_that_leads_to_an_error_is_no_end() {
    let site = Site::new("<p class=row>1<p class=row>2<form method=post action=/2><button>Next</button></form>");
    stops_after_two(
        &site.route("/2", |_| (StatusCode::INTERNAL_SERVER_ERROR, [("retry-after", "0")], "Sorry")),
        "HTTP status 500",
    );
}

#[test]
fn a_slide_show_and_a_button_for_more_do_not_hide_endless_scrolling() {
    let page = "<button>Next</button><div id=rows><p class=row style=height:999px>1</div><button onclick='this.remove(); add()'>Load more</button><script>\
        function add() { rows.innerHTML += `<p class=row style=height:999px>${rows.children.length + 1}` }\
        onscroll = () => [2, 3].includes(rows.children.length) && scrollY + innerHeight > document.body.scrollHeight - 9 && add()</script>";
    finds_all(&Site::new(page), 4);
}

#[test]
fn a_number_that_ticks_makes_no_new_record() {
    let page = "<p class=row>Lamp <i>0</i> s</p>".repeat(4)
        + "<script>let n = 0; setInterval(() => document.querySelectorAll('i').forEach(i => i.textContent = ++n), 300)</script>";
    assert_eq!(extract(&Site::new(page), &["--set", "keep_equal=true"]).done().result["output"]["records"], 4);
}

#[test]
fn a_model_reads_past_a_clock_and_what_fades_in() {
    let filler = "and so on ".repeat(40);
    let rows: String = (1..=30)
        .map(|row| format!("<div style='opacity:0;height:150px'><p>{row}<p>{filler}</div>"))
        .collect();
    let script = "<script>setInterval(() => clock.textContent = `At ${Date.now()}`, 30); const watcher = new IntersectionObserver(all => \
        all.forEach(seen => seen.isIntersecting && (seen.target.style.opacity = 1))); document.querySelectorAll('div').forEach(row => watcher.observe(row))</script>";
    let site = Site::new(format!("<p id=clock>At</p>{rows}{script}")).script(copy_numbers);
    let ran = site
        .run(&plugin("extract"), &["--set", r#"schema={"type": "object"}"#, "--max-steps", "60"])
        .done();
    assert_eq!(numbers(&ran), Vec::from_iter(1..=30));
}

fn copy_numbers(request: &Value) -> Answer {
    let lines = request["messages"][1]["content"][0]["text"].as_str().unwrap().lines();
    let records: Vec<_> = lines.filter(|line| line.parse::<u32>().is_ok()).map(|line| json!({"n": line})).collect();
    json!({"records": records, "next": null}).to_string().into()
}

#[test]
fn rows_that_are_refilled_in_place_are_all_read() {
    let page = format!(
        "<div id=pane style='height:250px;overflow:auto'><div style=height:1500px><div id=rows style='position:sticky;top:0'>{}</div></div></div><script>\
        (pane.onscroll = () => [...rows.children].forEach((row, n) => row.textContent = Math.floor(pane.scrollTop / 50) + n + 1))()</script>",
        "<div class=row style=height:50px></div>".repeat(5)
    );
    finds_all(&Site::new(page), 30);
}
