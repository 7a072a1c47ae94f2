use super::{App, doing, mark, seeing};
use crate::assert_has;
use crate::support::*;

const YAML: &str = "jobs:\n  build:\n    steps:\n      - run: [a, \"b\"]\n\n  test: {x: 1}\nend: true\n";

fn gitea() -> App {
    App::start("gitea").sign_in("/user/login")
}

fn file(app: &App, name: &str) -> String {
    let url = format!("{}/api/v1/repos/ann/widgets/raw/{name}", app.origin);
    RUNTIME
        .block_on(async { reqwest::Client::builder().no_proxy().build()?.get(url).send().await?.text().await })
        .unwrap()
}

#[test]
fn commits_a_new_file_and_an_edit_in_monaco() {
    let app = gitea();
    let create = doing(json!([
        ["type", "Name your file", "ci.yaml"],
        ["type", "Editor content", YAML],
        ["click", "Commit Changes"]
    ]));
    let (_, prompt) = app.job("/ann/widgets/_new/main/", vec![create]);
    assert_eq!(file(&app, "ci.yaml"), YAML);
    assert_has!(prompt, "|     steps: |");

    let edit = seeing(|prompt| {
        assert_has!(prompt, "server:\n  port: 80\n");
        json!([
            ["press", "Editor content", "Control+End"],
            ["insert", null, "  hosts:\n    - a\n"],
            ["click", "Commit Changes"]
        ])
    });
    app.job("/ann/widgets/_edit/main/server.yaml", vec![edit]);
    assert_eq!(file(&app, "server.yaml"), "server:\n  port: 80\n  hosts:\n    - a\n");
}

#[test]
fn labels_assigns_and_files_issues_and_deletes_a_label() {
    let app = gitea();
    let labels_of = |issue: u32| {
        app.query(&format!(
            "SELECT name FROM label l JOIN issue_label ON label_id = l.id WHERE issue_id = {issue} ORDER BY name"
        ))
    };
    app.job(
        "/ann/widgets/issues/3",
        vec![doing(json!([["select", "Labels", "bug"]])), doing(json!([["select", "Assignees", "ann"]]))],
    );
    assert_eq!(labels_of(3), ["bug"]);
    assert_eq!(app.query("SELECT concat(issue_id) FROM issue_assignees"), ["3"]);

    let fill = json!([
        ["type", "Title", "Broken"],
        ["type", "Leave a comment", "a\n  b"],
        ["select", "Labels", r#"["bug report", "docs"]"#],
        ["click", "Create Issue"]
    ]);
    app.job("/ann/widgets/issues/new", vec![doing(fill)]);
    assert_eq!(app.query("SELECT name || replace(content, char(13), '') FROM issue WHERE id = 46"), ["Brokena\n  b"]);
    assert_eq!(labels_of(46), ["bug report", "docs"]);

    let confirm = seeing(|prompt| {
        assert!(!prompt.contains("New Label"), "the modal covers that:\n{prompt}");
        json!([["click", "Confirm"]])
    });
    app.job(
        "/ann/widgets/labels",
        vec![seeing(|prompt| json!([["click", mark(prompt, "bug report", "link \"Delete\"")]])), confirm],
    );
    assert_eq!(app.query("SELECT name FROM label ORDER BY name"), ["bug", "docs"]);
}

#[test]
fn extracts_every_issue_and_sees_past_the_activity_grid() {
    let app = gitea();
    let records =
        app.extract("/ann/widgets/issues", json!({"item": "#issue-list > *", "fields": {"title": ".issue-title"}}));
    assert_eq!(records, app.query_json("SELECT json_object('title', name) FROM issue ORDER BY id DESC"));
    let (_, prompt) = app.job("/", Vec::new());
    assert_has!(prompt, "more like it", "link \"ann/widgets\"");
}

#[test]
fn can_be_searched_and_not_changed_under_no_writes() {
    let app = gitea();
    let search = plan(json!([["type", "Search", "Birch"], ["press", null, "Enter"]]));
    assert_has!(app.look_without_writes("/ann/widgets/issues", vec![search]), "q=Birch");

    let pages = [
        "/ann/widgets",
        "/ann/widgets/issues/3",
        "/ann/widgets/labels",
        "/ann/widgets/settings",
        "/ann/widgets/branches",
    ];
    // Gitea notes on a GET that an issue was read, and how the user first saw a diff.
    app.job(pages[1], vec![doing(json!([["navigate", null, "/ann/widgets/compare/main...main"]]))]);
    let before = app.dump();
    let (pressed, ran) = app.press_every_button(&pages, &["--policy", "no-writes"]);
    assert!(pressed >= 30, "{pressed}");
    assert_has!(ran.result["refused"], "/action/star", "/issues/3/");
    assert_eq!(app.changed_tables(&before), [""; 0]);
    app.press_every_button(&pages[..1], &[]);
    assert_has!(app.changed_tables(&before).join(" "), "star");
}

#[test]
fn a_job_learnt_once_files_many_issues_each_once() {
    let app = gitea();
    let is_faulty = |number: &usize| number % 100 == 7;
    let title = |number: usize| if is_faulty(&number) { String::new() } else { format!("Crash in part {number}") };
    let last = (1..).filter(|number| !is_faulty(number)).nth(super::batches::row_count() - 1).unwrap();
    let rows = (1..=last)
        .fold("title,text\n".to_owned(), |rows, number| format!("{rows}{},Seen {number} times\n", title(number)));
    let lesson =
        plan(json!([["type", "Title", "Broken"], ["type", "Leave a comment", "It fails"], ["click", "Create Issue"]]));
    let parameters = ["title=Broken", "text=It fails"];
    let results = app.learn_and_repeat(
        "/ann/widgets/issues/new",
        "File the issue {{title}}, saying {{text}}.",
        (&parameters, vec![lesson]),
        &rows,
    );
    for (number, result) in (1..).zip(&results) {
        assert_eq!(result["status"], if is_faulty(&number) { "stopped" } else { "done" }, "{result}");
    }
    let filed = (1..=last).filter(|number| !is_faulty(number));
    let mut expected: Vec<_> = filed.map(|number| format!("{}: Seen {number} times", title(number))).collect();
    expected.sort();
    assert_eq!(app.query("SELECT name || ': ' || content FROM issue WHERE id > 46 ORDER BY 1"), expected);
}

#[test]
fn signs_in_with_a_one_time_code_and_the_login_serves_bucle_and_playwright() {
    let app = gitea();
    let enrolment = "/user/settings/security/two_factor/enroll";
    let key = std::sync::Arc::new(std::sync::Mutex::new(String::new()));
    let seen = key.clone();
    let enrol = seeing(move |prompt| {
        let key = prompt.split_once("enter the secret: ").unwrap().1.split_whitespace().next().unwrap();
        *seen.lock().unwrap() = key.into();
        // Gitea takes no code twice, and takes the last one too.
        json!([["type", "Passcode", crate::access::code_at(key, -25)], ["click", "Verify"]])
    });
    app.job(enrolment, vec![enrol]);
    assert_eq!(app.query("SELECT concat(uid) FROM two_factor"), ["1"]);

    let (key, login) = (key.lock().unwrap().clone(), path(&app.data, "login.json"));
    std::fs::remove_file(&login).unwrap();
    let password = plan(json!([["type", "Username", "ann"], ["type", "Password", "{{PW}}"], ["press", null, "Enter"]]));
    let model = Site::new("").replies([password, plan(json!([["type", "Passcode", "{{OTP}}"], ["click", "Verify"]]))]);
    let flags = ["--set", "instruction=Sign in.", "--totp", &format!("OTP@{}", app.origin)];
    let ran = Ran::of(app.command(&model, "task", "/user/login", &flags).env("OTP", &key)).done();
    assert_has!(model.prompt(1), "/user/two_factor");
    assert!(!(ran.printed + &json!(model.requests()).to_string()).contains(&key));

    app.job("/ann/widgets/issues/new", vec![doing(json!([["type", "Title", "Signed in"], ["click", "Create Issue"]]))]);
    assert_eq!(app.query("SELECT concat(poster_id) FROM issue WHERE name = 'Signed in'"), ["1"]);
    assert_has!(crate::access::in_playwright(&login, &format!("{}/user/settings", app.origin)), "Public Profile");
}
