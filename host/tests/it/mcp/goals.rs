use super::*;
use crate::assert_has;

fn result_in(answer: &Value) -> Value {
    serde_json::from_str(answer["text"].as_str().unwrap()).unwrap_or_else(|_| panic!("{answer}"))
}

#[test]
fn a_goal_is_a_tool_with_its_settings_and_progress_within_the_grants() {
    let site = Site::new(button("Save", "saved")).replies([click("Save"), act("done", (), "fine")]);
    let mut client = Client::over_stdio(site.with_model(&mut server(&site, &["--tool", "task"])), "auto", None);
    let listed = client.list()["tools"].as_array().unwrap().last().unwrap().clone();
    assert_eq!(listed["inputSchema"]["required"], json!(["instruction", "url"]));

    let answer = client.call("task", json!({"url": site.origin, "instruction": "Save."}));
    assert_eq!((&answer["error"], &result_in(&answer)["output"]), (&json!(false), &json!("fine")));
    assert_has!(answer["progress"][0], "click button");
    assert_eq!(site.hits(), ["saved"]);

    for (arguments, told) in [
        (json!({"url": site.forbidden, "instruction": "Go."}), "may not go"),
        (json!({"url": site.origin, "instruction": "Go.", "allow": "*"}), "no setting"),
        (json!({"instruction": "Go."}), "`url`"),
    ] {
        let answer = client.call("task", arguments);
        assert_eq!(answer["error"], true);
        assert_has!(answer["text"], told);
    }
    assert!(site.trespasses().is_empty());
}

#[test]
fn a_cancelled_call_ends_its_run() {
    for mode in MODES {
        let site = Site::new("").script(|_| act("wait", (), "1"));
        let files = folder();
        let command = || {
            let mut command = server(&site, &["--tool", "task", "--max-steps", "999", "--trace", &path(&files, "")]);
            site.with_model(&mut command);
            command
        };
        let (_server, url) = listening(command());
        let clients = [Client::over_stdio(&command(), mode, None), Client::over_http(&url, mode, None)];
        for (number, mut client) in (1..).zip(clients) {
            let arguments = json!({"url": site.origin, "instruction": "Wait."});
            assert_eq!(client.order(json!({"tool": "task", "arguments": arguments, "patience": 4}))["gave_up"], true);
            let journal = path(&files, &format!("task-{number}/journal.jsonl"));
            until("the run is cancelled", || {
                std::fs::read_to_string(&journal).is_ok_and(|it| it.contains("\"cancelled\""))
            });
        }
    }
}

#[test]
fn a_learnt_job_is_one_call_with_no_model() {
    let page = "<label>City <input id=c></label><button onclick=\"hit(c.value); document.body.append('Saved ' + c.value)\">Save</button>";
    let site = Site::new(page).replies([plan(json!([["type", "City", "Oslo"], ["click", "Save"]]))]);
    let files = folder();
    let run_file = path(&files, "add-city.toml");
    let content = "goal = 'task'\nurl = '$SITE'\nrecipe = 'add-city.json'\n[settings]\ninstruction = 'Save {{city}}.'";
    std::fs::write(&run_file, site.fill(content)).unwrap();
    site.run("task", &["--file", &run_file, "--param", "city=Oslo"]).done();

    let mut client = Client::new(&site, &["--tool", &run_file]);
    let listed = client.list()["tools"].as_array().unwrap().last().unwrap().clone();
    assert_eq!(
        (&listed["description"], &listed["inputSchema"]["required"]),
        (&json!("Save {{city}}."), &json!(["city"]))
    );
    let result = result_in(&client.call("add-city", json!({"city": "Turin"})));
    assert_eq!((&result["status"], &result["usage"]["model_calls"]), (&json!("done"), &json!(0)));
    assert_eq!(client.call("add-city", json!({"city": "Rome", "url": "x"}))["error"], true);
    assert_eq!(site.hits(), ["Oslo", "Turin"]);
}

#[test]
fn a_cap_holds_over_the_session_and_the_goals_of_one_server() {
    let page = "<button onclick='fetch(`/add`, {method: `POST`})'>Add</button>";
    let site = Site::new(page);
    let flags = ["--policy=write-cap", "--policy-set=write-cap.writes=2", "--tool", &plugin("probe-goal")];
    let mut client = Client::new(&site, &flags);
    client.opens(&site.origin);
    client.clicks("Add");
    for _ in 0..2 {
        client.call("probe-goal", json!({"url": site.origin, "script": [["click", "button"]]}));
    }
    assert_eq!(site.writes().len(), 2);
}
