//! A huge page is read, or its size is named as the cause.

use crate::assert_has;
use crate::support::*;

const IMPATIENT: [&str; 2] = ["--browser-timeout", "3s"];

/// Hidden elements count as any others, and cost the test little.
fn with_elements(count: u32, on_click: &str) -> Site {
    let padding = format!("<p hidden id=padding></p><script>padding.innerHTML = '<b></b>'.repeat({count})</script>");
    Site::new(format!("<button onclick=\"{on_click}\">Work</button>{padding}")).replies([click("Work")])
}

#[test]
fn a_huge_page_gets_more_time() {
    let slow = "const end = Date.now() + 5000; while (Date.now() < end); hit('worked')";
    let huge = with_elements(150_000, slow);
    huge.task(&IMPATIENT).done();
    assert_eq!(huge.hits(), ["worked"]);
    assert_has!(with_elements(10, slow).task(&IMPATIENT).ended(3, "browser").message(), "spinning", "within 3s");
}

#[test]
fn a_huge_page_that_gives_no_answer_is_blamed_for_its_size() {
    let ran = with_elements(60_000, "for (;;);").task(&IMPATIENT).ended(3, "browser");
    assert_has!(ran.message(), "the page is huge, with 600", "within 6s", "--browser-timeout");
}

#[test]
fn extract_reads_a_huge_page_over_several_steps_and_goes_on() {
    const ROWS: u64 = 1100;
    let row = |number: u64| format!("<p class=row><b>{number}</b></p>");
    let first: String = (1..=ROWS).map(row).collect();
    let site = Site::new(format!("{first}<a href=/2>Next</a>")).page("/2", row(ROWS + 1));
    let fields: serde_json::Map<_, _> = (0..50).map(|field| (format!("f{field}"), json!("b"))).collect();
    let fields = format!("fields={}", Value::from(fields));
    let ran = site
        .run(&plugin("extract"), &["--set", "item=.row", "--set", &fields, "--call-timeout", "1m"])
        .done();
    let records = ran.result["records"].as_array().unwrap();
    let numbers = records.iter().map(|record| record["f49"].as_str().unwrap().parse::<u64>().unwrap());
    assert_eq!(Vec::from_iter(numbers), Vec::from_iter(1..=ROWS + 1));
    assert_eq!(ran.printed.matches("this page has more items to read").count(), 1);
}

#[test]
fn extract_finds_the_pager_without_listing_a_huge_lists_own_controls() {
    let rows = "<li><a href=/wrong>Next</a> and some more words, to make it a record".repeat(10_001);
    for pager in ["<li><a href=/2>Next</a></ul>", "</ul><span onclick=\"location = '/2'\">Next</span>"] {
        let site = Site::new(format!("<ul>{rows}{pager}")).page("/2", "<li><a>Last</a>");
        let flags =
            ["--set", "item=li", "--set", r#"fields={"link": "a"}"#, "--max-handles", "15000", "--call-timeout", "1m"];
        let ran = site.run(&plugin("extract"), &flags).done();
        assert_eq!(ran.result["records"].as_array().unwrap().last().unwrap()["link"], "Last", "{pager}");
    }
}
