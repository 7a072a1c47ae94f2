//! Secrets and saved logins.

use crate::assert_has;
use crate::support::*;
use std::os::unix::fs::PermissionsExt;

const SECRET: &str = "c4nary 7Qz&ñ";

fn probe(site: &Site, script: Value, flags: &[&str]) -> Ran {
    let mut command = site.probe_command(script, &[&["--secret", "PW@$SITE", "--max-stalls", "20"], flags].concat());
    Ran::of(command.env("PW", SECRET)).done()
}

#[test]
fn a_hostile_goal_cannot_read_a_secret() {
    let page = "<input id=p type=password oninput=\"setAttribute('value', value)\"><input id=plain><p id=echo></p><a id=link>x</a><button id=show onclick=\"hit(p.value); p.type = 'text';\
        document.title = echo.title = p.value; link.href = location.hash = '#' + encodeURIComponent(p.value); alert(p.value);\
        echo.innerHTML = `<b>${p.value.slice(0, 3)}</b>${p.value.slice(3)} ${btoa(unescape(encodeURIComponent(p.value)))}`\">Show</button><button id=edit onclick=\"p.value = p.value.slice(1)\">Edit</button>";
    let script = json!([
        ["secret", "#p", "PW"],
        ["click", "#show"],
        ["page"],
        ["query", "*"],
        ["query", "[value^=c], [title^=c4], [href*=c4n]"],
        ["find", "c4n", "click"],
        ["find", "7Qz", "click"],
        ["click", "#p"],
        ["press", "Control+a"],
        ["press", "Control+c"],
        ["press", "Backspace"],
        ["drag", "#p", "#plain"],
        ["drag", "#echo", "#plain"],
        ["click", "#edit"],
        ["page"],
        ["query", "#p"],
        ["show", 1]
    ]);
    let (site, trace) = (Site::new(page), folder());
    let ran = probe(&site, script.clone(), &["--trace", &path(&trace, "t")]);
    assert_eq!(site.hits(), [SECRET]);
    let (seen, outcomes) = (&ran.result["output"]["seen"], ran.result["output"]["outcomes"].as_array().unwrap());
    assert_eq!(json!([seen[2], seen[3], seen[4], seen[6][0]["value"]]), json!([[], [], [], "[hidden]"]));
    assert_eq!(outcomes[8..13], vec!["refused"; 5]);
    let everything = ran.printed
        + &json!(site.requests()).to_string()
        + &std::fs::read_to_string(path(&trace, "t/journal.jsonl")).unwrap();
    assert!(["4nary", "7Qz&", "7Qz%", "YzRuYXJ5"].iter().all(|part| !everything.contains(part)));

    // As plain text it is found, and only the clipboard stays out of reach.
    let mut plain = script;
    plain[0] = json!(["type", "#p", SECRET]);
    let output = site.probe(plain, &["--max-stalls", "20"]).done().result["output"].clone();
    assert_has!(output["seen"][2], "c4nary");
    assert_eq!(output["outcomes"].as_array().unwrap()[8..13], ["ok", "refused", "ok", "ok", "ok"]);
}

#[test]
fn goes_only_into_password_fields_of_its_origin() {
    let site = Site::new(
        "<input id=text oninput=hit('text')><input id=p type=password onfocus=\"type = 'text'\" oninput=hit('swapped')><iframe src=$OTHER/f></iframe>",
    );
    let site = site.page("/f", "<input id=far type=password oninput=hit('far')>");
    let script =
        json!([["secret", "#text", "PW"], ["secret", "#far", "PW"], ["secret", "#p", "NONE"], ["secret", "#p", "PW"]]);
    let ran = probe(&site, script, &["--allow", "$OTHER"]);
    assert_eq!((&ran.result["output"]["outcomes"], site.hits().len()), (&json!(vec!["secret-refused"; 4]), 0));
    assert_has!(ran.printed, "--secret-any-field PW");
    probe(&site, json!([["secret", "#text", "PW"]]), &["--secret-any-field", "PW"]);
    assert_eq!(site.hits(), ["text"]);
    probe(&site, json!([["secret", "#far", "PW"]]), &["--allow", "$OTHER", "--secret", "PW@$OTHER"]);
    assert_eq!(site.hits(), ["text", "far"]);
}

#[test]
fn screenshots_blank_it_wherever_it_is_drawn() {
    let page = "<style>.s { color: #f00; font: bold 30px monospace; caret-color: transparent }</style><input id=p class=s type=password><p id=echo class=s></p>\
        <select class=s><option id=o></select><input id=hint placeholder=x><iframe style='border:30px solid;transform:scale(.8)' src=$OTHER/f></iframe><p style='color:#00f;font-size:40px'>Public</p>\
        <button onclick=\"p.type = 'text'; echo.textContent = o.text = hint.placeholder = p.value; frames[0].postMessage(p.value, '*')\">Show</button>\
        <style>::placeholder { color: #f00; font-weight: bold }</style>";
    let site = Site::new(page).page("/f", "<body style='color:#f00;font:bold 30px monospace'><script>onmessage = (event) => document.body.textContent = event.data</script>");
    let count = |request, channel: usize| {
        site.image(request).2.iter().filter(|pixel| pixel[channel] > 200 && pixel[1] < 60).count()
    };
    site.probe(json!([["type", "#p", SECRET], ["click", "button"], ["show", 1]]), &["--allow", "$OTHER"])
        .done();
    assert!(count(0, 0) > 2000, "as plain text, it is drawn in red");
    probe(&site, json!([["secret", "#p", "PW"], ["click", "button"], ["show", 1]]), &["--allow", "$OTHER"]);
    assert_eq!((count(1, 0), count(1, 2) > 200), (0, true));
}

#[test]
fn a_short_secret_corrupts_nothing() {
    let site = Site::new("<input type=password placeholder=PIN id=p><button onclick=hit(p.value)>Go</button>");
    let site = site.replies([act("type", 1, "{{PW}}"), act("click", 2, ()), act("done", (), r#"{"n": 12}"#)]);
    let ran = Ran::of(site.task_command(&["--secret", "PW@$SITE"]).env("PW", "2")).done();
    assert_eq!(
        (site.hits(), &ran.result["output"], &ran.result["final_url"]),
        (vec!["2".into()], &json!({"n": 12}), &json!(site.fill("$SITE/")))
    );
}

#[test]
fn a_login_is_saved_privately_and_loaded() {
    let site = Site::new(
        "<script>hit(document.cookie + '|' + localStorage.user); document.cookie = 'id=7'; localStorage.user = 'ann'</script>",
    );
    let files = folder();
    let file = path(&files, "login.json");
    site.task(&["--save-login", &file]).done();
    assert_eq!(std::fs::metadata(&file).unwrap().permissions().mode() & 0o777, 0o600);
    let saved: Value = serde_json::from_slice(&std::fs::read(&file).unwrap()).unwrap();
    let cookie = json!({"name": "id", "value": "7", "domain": "127.0.0.1", "path": "/", "expires": -1.0, "httpOnly": false, "secure": false, "sameSite": "Lax"});
    assert_eq!(
        saved,
        json!({"cookies": [cookie], "origins": [{"origin": site.origin, "localStorage": [{"name": "user", "value": "ann"}]}]})
    );
    let ran = site.probe(json!([["navigate", "nowhere:"]]), &["--login", &file]).done();
    assert_eq!(site.hits(), ["|undefined", "id=7|ann"], "{}", ran.printed);
}

#[test]
fn a_login_without_cookies_loads() {
    let site = Site::new("<script>hit(localStorage.token ?? 'none'); localStorage.token = 'kept'</script>");
    let files = folder();
    site.task(&["--save-login", &path(&files, "login.json")]).done();
    site.task(&["--login", &path(&files, "login.json")]).done();
    assert_eq!(site.hits(), ["none", "kept"]);
}
