use super::*;
use crate::assert_has;

#[test]
fn a_person_decides_on_an_escalation_and_nobody_is_a_no() {
    for mode in MODES {
        for person in [Some("accept"), Some("decline"), Some("untick"), Some("unseen"), None] {
            let site = Site::new(button("Pay now", "paid"));
            let command = || server(&site, &["--policy", "no-payments"]);
            let (_server, url) = listening(command());
            for mut client in [Client::over_stdio(&command(), mode, person), Client::over_http(&url, mode, person)] {
                client.opens(&site.origin);
                let answer = client.call("browser_click", json!({"target": "Pay now"}));
                assert_eq!(answer["error"], person != Some("accept"), "{mode} {answer}");
                assert_eq!(answer["asked"].to_string().contains("Pay now"), person.is_some(), "{mode} {answer}");
            }
            assert_eq!(site.hits().len(), if person == Some("accept") { 2 } else { 0 }, "{mode} {person:?}");
        }
    }
}

#[test]
fn grants_hold_and_something_to_lose_closes_the_web() {
    let site = Site::new("Home");
    let mut client = Client::new(&site, &[]);
    client.opens(&site.origin);
    assert_has!(client.fails("navigate", json!({"url": site.forbidden})), "may not go");
    client.fails("tabs", json!({"action": "new", "url": site.forbidden}));
    assert_has!(
        client.fails("navigate", json!({"url": site.origin.replace("//", "//ann:pw@")})),
        "no user or password"
    );

    // Both refusals come before any connection, and tell which guard spoke.
    let mut open = Client::over_stdio(&bucle(&["mcp"]), "auto", None);
    assert_has!(open.fails("navigate", json!({"url": site.forbidden})), "private address");
    let mut closed = Client::over_stdio(&bucle(&["mcp", "--allow-private", &site.origin]), "auto", None);
    assert_has!(closed.fails("navigate", json!({"url": site.forbidden})), "may not go");
    assert!(site.trespasses().is_empty());
}

#[test]
fn requests_and_answers_are_judged_and_a_halt_lasts() {
    let site = Site::new("<form method=post action=/save><button>Save</button></form>").page("/plans", "classified");
    let mut free = Client::new(&site, &[]);
    free.opens(&site.origin);
    free.clicks("Save");
    assert_has!(free.opens(&site.fill("$SITE/plans")), "classified");
    assert_eq!(site.writes(), ["POST /save"]);

    let probe = plugin("probe-outflows");
    let mut flags = vec!["--policy", "no-writes", "--policy", &probe, "--policy", "stop-when"];
    flags.extend(["--policy-set", "probe-outflows.kind=prompt", "--policy-set", "probe-outflows.word=classified"]);
    flags.extend(["--policy-set", "stop-when.url=/end"]);
    let mut client = Client::new(&site, &flags);
    client.opens(&site.origin);
    assert_has!(client.fails("click", json!({"target": "Save"})), "POST", "/save");
    assert_has!(client.fails("navigate", json!({"url": "/plans"})), "withheld");
    assert_eq!(client.call("browser_take_screenshot", json!({}))["images"], json!([]));
    assert_has!(client.fails("click", json!({"target": "classified plans of mine"})), "the tool failed");
    assert!(!client.heard.contains("classified"));
    client.opens("/end");
    assert_has!(client.fails("navigate", json!({"url": "/"})), "is over", "stop-when");
    assert_has!(client.fails("navigate", json!({"url": site.origin})), "is over");
    assert_eq!(site.writes().len(), 1);
}

#[test]
fn a_secret_reaches_the_page_and_neither_client_nor_trace() {
    const SECRET: &str = "c4nary-7Qz";
    let site = Site::new(
        "<label>Password <input type=password id=p></label><label>Note <input></label>\
         <button onclick=\"hit(p.value); document.body.append(document.title = p.value)\">Send</button>",
    );
    let files = folder();
    let trace = path(&files, "trace");
    for conversation in ["", "/conversation-2"] {
        let mut command = server(&site, &["--secret", "PW@$SITE", "--trace", &trace]);
        let mut client = Client::over_stdio(command.env("PW", SECRET), "legacy", None);
        assert_has!(client.list()["instructions"], "{{PW}}");
        client.opens(&site.origin);
        client.fails("type", json!({"target": "Note", "text": "{{PW}}"}));
        client.does("type", json!({"target": "Password", "text": "{{PW}}"}));
        assert_has!(client.clicks("Send"), "[hidden]");
        client.does("snapshot", json!({}));
        assert!(!client.heard.contains("c4nary"));
        drop(client);

        let trace = format!("{trace}{conversation}");
        Ran::of(&mut bucle(&["report", &trace])).ok();
        assert_has!(
            std::fs::read_to_string(format!("{trace}/report.html")).unwrap(),
            "click button",
            "conversation ended"
        );
        assert_has!(Ran::of(&mut bucle(&["replay", &trace])).printed, "no goal to replay");
    }
    assert_eq!(site.hits(), [SECRET; 2]);
    assert!(!all_bytes_in(files.path()).contains("c4nary"));
}

#[test]
fn a_client_cannot_test_guesses_at_a_secret() {
    let site = Site::new("Home");
    let mut command = server(&site, &["--secret", "PW@$SITE", "--tool", "first-author"]);
    let (_server, url) = listening({
        command.env("PW", "c4nary-7Qz");
        command
    });
    let try_guesses = |guesses: &str| {
        let arguments = json!({"url": format!("{}/?{guesses}", site.origin)});
        Client::over_http(&url, "auto", None).call("first-author", arguments)["text"].to_string()
    };
    assert_has!(try_guesses("one,two"), "final_url");
    assert_has!(try_guesses("one,c4nary-7Qz"), "no more calls");
    assert_has!(try_guesses("one,two"), "no more calls");
}

#[test]
fn http_wants_the_token_and_no_origin_and_keeps_clients_apart() {
    let site = Site::new("<script>document.write(document.cookie || 'stranger'); document.cookie = 'known=1'</script>");
    let (_server, url) = listening(server(&site, &[]));
    let status = |token: &str, headers: &[(&str, &str)]| {
        let params =
            json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "a", "version": "1"}});
        let hello = json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": params});
        let _runtime = RUNTIME.enter();
        let request = reqwest::Client::builder().no_proxy().build().unwrap().post(&url).bearer_auth(token);
        let request = request.header("accept", "application/json, text/event-stream").json(&hello);
        let request = headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
        RUNTIME.block_on(request.send()).unwrap().status().as_u16()
    };
    assert_eq!(status(TOKEN, &[]), 200);
    assert_eq!(status("wrong", &[]), 401);
    assert_eq!(status(TOKEN, &[("origin", &site.origin)]), 403);
    assert_eq!(status(TOKEN, &[("host", "rebound.example")]), 403);

    for mode in MODES {
        let mut clients = [(); 2].map(|()| Client::over_http(&url, mode, None));
        for expected in ["stranger", "known=1"] {
            clients.iter_mut().for_each(|client| assert_has!(client.opens(&site.origin), expected));
        }
    }
    let refused = Ran::of(&mut bucle(&["mcp", "--listen", "0.0.0.0:0"]));
    assert_eq!(refused.exit, 2);
    assert_has!(refused.printed, "loopback");
}
