//! `bucle plugin test`.

use super::{author, cases_pass_and_need_their_pages, write};
use crate::assert_has;
use crate::support::*;

#[test]
fn each_bundled_plugin_has_cases() {
    let listed = author(&["plugin", "list", "--json"]).ok().result;
    for bundled in listed.as_array().unwrap() {
        let name = bundled["name"].as_str().unwrap();
        let kind = if bundled["kind"] == "goal" { "goals" } else { "policies" };
        cases_pass_and_need_their_pages(&root().join(format!("plugins/{kind}/{name}")), name);
    }
}

/// Returns what is printed, and the JUnit report.
fn failing(tested: &str, cases: &[&str]) -> (String, String) {
    let project = folder();
    for (index, case) in cases.iter().enumerate() {
        write(path(&project, &format!("tests/{index}/case.toml")), case);
        write(
            path(&project, &format!("tests/{index}/index.html")),
            "<ul><li><b>Assam</b></ul><button>Pay now</button>",
        );
    }
    let ran = author(&["plugin", "test", &path(&project, ""), "--plugin", tested, "--junit", &path(&project, "r.xml")]);
    assert_eq!(ran.exit, 1, "{}", ran.printed);
    assert_has!(ran.stdout, format!("\n0 passed, {} failed", cases.len()));
    (ran.stdout, std::fs::read_to_string(path(&project, "r.xml")).unwrap())
}

#[test]
fn a_goals_case_fails_with_the_difference() {
    let settings = "settings = { item = 'li', fields = { name = 'b' } }\n";
    let cases = [
        "expect.records = [{ name = '<Ceylon>' }]",
        "expect.code = 'gave-up'",
        "replies = ['x']\nexpect = {}",
        "expect.ouptut = 1",
        "start = 'lost.html'\nexpect = {}",
        "limits.max_steps = 100.000\nexpect = {}",
        "",
    ];
    let cases = cases.map(|case| format!("{settings}{case}"));
    let (printed, report) = failing("extract", &Vec::from_iter(cases.iter().map(String::as_str)));
    assert_has!(
        printed,
        "-     \"name\": \"<Ceylon>\"",
        "+     \"name\": \"Assam\"",
        "expected to end as gave-up, and ended as done"
    );
    assert_has!(
        printed,
        "1 of the model's replies",
        "unknown field `ouptut`",
        "lost.html is missing",
        "ambiguous",
        "[expect]"
    );
    assert_has!(report, r#"tests="7" failures="3" errors="4""#, "&lt;Ceylon&gt;");
    let (printed, _) = failing("task", &["replies = []\nsettings.instruction = 'x'\nexpect = {}"]);
    assert_has!(printed, "once more than the case has replies");
}

#[test]
fn a_policys_case_fails_with_each_verdict() {
    let checks = "checks = [
        { action = 'click', target = 'Pay now', verdict = 'allow' },
        { action = 'click', target = 'Pay now', verdict = 'escalate', reason = 'tea' },
        { action = 'click', target = 'Pay later', verdict = 'allow' },
        { action = 'press', arguments = { key = 'Tab', kee = 1 }, verdict = 'allow' },
        { request = 'GET /', verdict = 'deny' },
        { action = 'wait', arguments = { seconds = -1 }, verdict = 'allow' },
    ]";
    let (printed, _) = failing("no-payments", &[checks]);
    assert_has!(
        printed,
        "check 1: click button \"Pay now\": expected allow, and got escalate",
        "check 2",
        "check 3: nothing on the page"
    );
    assert_has!(printed, "no argument `kee`", "check 5: GET $SITE/: expected deny, and got allow");
    assert_has!(printed, "check 6: `seconds` is 0 to 60");
    let crashing = ["", ", reason = 'policy'"].map(|reason| {
        format!("settings.on_click = 'panic'\nchecks = [{{ action = 'click', target = 'Pay now', verdict = 'deny'{reason} }}]")
    });
    let (printed, _) = failing(&plugin("probe-policy"), &[&crashing[0], &crashing[1]]);
    assert_has!(printed, "expected deny, and got deny: the policy crashed");
}

#[test]
fn a_project_without_cases_does_not_pass() {
    let ran = author(&["plugin", "test", &path(&folder(), ""), "--plugin", "task"]);
    assert!(ran.exit == 2 && ran.printed.contains("has no cases"), "{}", ran.printed);
}
