use super::*;
use crate::assert_has;

const FORM: &str = "<form onsubmit=\"hit([...new FormData(this).values()]); return false\">\
    <p><label>City <input name=c></label><p><label>Street <input name=s></label>\
    <p><label>Size <select name=z><option>S<option>M</select></label>\
    <p><label>Tags <select name=t multiple><option selected>a<option>b<option>c</select></label>\
    <p><label><input type=checkbox name=g> Gift</label><p><button>Send</button></form>";

#[test]
fn both_transports_fill_a_form_in_both_revisions() {
    let site = Site::new(FORM);
    let (_server, url) = listening(server(&site, &[]));
    for (mode, version) in MODES.into_iter().zip(["2025-11-25", "2026-07-28"]) {
        for mut client in [Client::over_stdio(&server(&site, &[]), mode, None), Client::over_http(&url, mode, None)] {
            assert_eq!(client.list()["version"], version);
            let page = client.opens(&site.origin);
            let fields = json!([
                {"target": reference(&page, "textbox \"City\""), "name": "the city", "type": "textbox", "value": "Oslo"},
                {"target": "Size", "value": "M"},
                {"target": "Gift", "type": "checkbox", "value": "true"},
            ]);
            client.does("fill_form", json!({"fields": fields}));
            client.does("select_option", json!({"target": "Tags", "values": ["b", "c"]}));
            client.does("type", json!({"target": "Street", "text": "Kai 1", "submit": true}));
        }
    }
    assert_eq!(site.hits(), ["Oslo,Kai 1,M,b,c,on"; 4]);
}

#[test]
fn the_list_is_short_and_says_which_tools_only_read() {
    let listed = Client::new(&Site::new(""), &[]).list()["tools"].clone();
    // The benchmark counts its tokens, which take about three characters each.
    assert!(listed.to_string().len() < 7000, "{}", listed.to_string().len());
    let readers = listed
        .as_array()
        .unwrap()
        .iter()
        .filter(|tool| tool["annotations"]["readOnlyHint"] == true);
    let readers: Vec<_> = readers.map(|tool| &tool["name"].as_str().unwrap()[8..]).collect();
    assert_eq!(
        readers,
        ["snapshot", "find", "wait_for", "take_screenshot", "read_download", "console_messages", "network_requests"]
    );
}

#[test]
fn an_action_tells_only_what_changed_and_an_old_reference_hits_nothing() {
    let prose = "<p>A line that stays as it is.".repeat(20);
    let site = Site::new(format!("<p id=n>none</p><button onclick=\"n.textContent = 'one'\">Add</button>{prose}"))
        .page("/two", button("Wipe", "wipe"));
    let mut client = Client::new(&site, &[]);
    let old = reference(&client.opens(&site.origin), "button \"Add\"");
    let told = client.clicks(&old);
    assert_has!(told, "performed", "- none\n+ one");
    assert!(!told.contains("stays"), "{told}");
    assert_has!(client.clicks(&old), "unchanged");
    assert_has!(client.does("snapshot", json!({})), "stays");

    for is_new_browser in [false, true] {
        if is_new_browser {
            client.does("close", json!({}));
        }
        client.opens(&site.fill("$SITE/two"));
        assert_has!(client.fails("click", json!({"target": old})), "not on the page");
    }
    assert!(site.hits().is_empty());
    client.clicks("Wipe");
    assert_eq!(site.hits(), ["wipe"]);
}

#[test]
fn pointer_keys_dialogs_and_tabs() {
    let site = Site::new(
        "<p onmouseover=\"hit('over')\">Tip</p><button ondblclick=\"hit('twice')\" oncontextmenu=\"hit('menu')\" \
         onclick=\"event.shiftKey && hit('shift')\" onkeydown=\"event.key == 'x' && hit('key')\">Many</button>\
         <p draggable=true>Card</p><p ondragover=\"return false\" ondrop=\"hit('drop')\">Bin</p>\
         <button onclick=\"hit(prompt('Name?'))\">Ask</button>",
    )
    .page("/two", "<h1>Second</h1><a href=/>Home</a>");
    let mut client = Client::new(&site, &[]);
    client.opens(&site.origin);
    client.does("hover", json!({"target": "Tip"}));
    client.does("click", json!({"target": "Many", "doubleClick": true}));
    client.does("click", json!({"target": "Many", "button": "right"}));
    client.does("click", json!({"target": "Many", "modifiers": ["Shift"]}));
    client.does("press_key", json!({"key": "x"}));
    client.does("drag", json!({"startTarget": "Card", "endTarget": "Bin"}));
    assert_has!(client.clicks("Ask"), "dialog", "Name?");
    assert_has!(client.fails("click", json!({"target": "Many"})), "dialog");
    client.does("handle_dialog", json!({"accept": true, "promptText": "Ann"}));
    assert_eq!(site.hits(), ["over", "twice", "menu", "shift", "key", "drop", "Ann"]);

    assert_has!(client.does("tabs", json!({"action": "new", "url": "/two"})), "Tab 1 (current)", "# Second");
    client.clicks("Home");
    assert_has!(client.does("navigate_back", json!({})), "# Second");
    assert_has!(client.does("tabs", json!({"action": "select", "index": 0})), "Tab 0 (current)", "Many");
    client.does("tabs", json!({"action": "close", "index": 1}));
    assert!(!client.does("tabs", json!({"action": "list"})).contains("Tab 1"));
}

#[test]
fn files_long_pages_waits_and_pictures() {
    let files = folder();
    std::fs::write(path(&files, "cv.txt"), "A life.").unwrap();
    let site = Site::new(format!(
        "<input type=file id=f hidden onchange=\"hit(this.files[0].name)\"><button onclick=f.click()>Attach</button>\
         <a href='/file?name=a.txt'>Get</a><p id=s>Idle</p><button onclick=\"setTimeout(() => s.textContent = 'Ready', 4000)\">Go</button>\
         {}<p>The needle",
        "<p>Hay and more hay.".repeat(200)
    ))
    .page("/file", "x".repeat(600) + "tail");
    let flags = ["--upload", &path(&files, "cv.txt"), "--downloads", &path(&files, "got"), "--page-budget", "600"];
    let mut client = Client::new(&site, &flags);
    assert!(!client.opens(&site.origin).contains("needle"));
    assert_has!(client.does("find", json!({"text": "needle"})), "The needle");
    client.clicks("Attach");
    client.fails("file_upload", json!({"paths": ["/etc/passwd"]}));
    client.does("file_upload", json!({"paths": ["cv.txt"]}));
    assert_eq!(site.hits(), ["cv.txt"]);

    assert_has!(client.clicks("Get"), "downloaded \"a.txt\"");
    assert_has!(client.does("read_download", json!({"name": "a.txt"})), "offset 600");
    assert_has!(client.does("read_download", json!({"name": "a.txt", "offset": 600})), "\ntail");

    client.fails("wait_for", json!({"text": "Ready", "time": 0.2}));
    client.clicks("Go");
    assert_has!(client.does("wait_for", json!({"text": "Ready", "textGone": "Idle"})), "is there");
    assert_has!(client.does("scroll", json!({"direction": "bottom"})), "needle");
    let picture = client.call("browser_take_screenshot", json!({"fullPage": true}));
    assert_has!(picture["text"], "cut to 1280 by 4000");
    assert!(picture["images"][0].as_str().unwrap().starts_with("iVBOR"));
}

#[test]
fn bad_arguments_and_many_failures_end_nothing() {
    let site = Site::new(button("Save", "first") + &button("Save", "second") + FORM);
    let mut client = Client::new(&site, &["--max-steps", "2", "--timeout", "1s"]);
    assert_has!(client.fails("snapshot", json!({})), "browser_navigate");
    client.opens(&site.origin);
    let fields = json!([{"target": "Size", "value": "XL"}, {"target": "City", "value": "Oslo"}]);
    for (tool, arguments, told) in [
        ("click", json!({}), "target"),
        ("click", json!({"target": [3]}), "bad arguments"),
        ("click", json!({"target": "Send", "dobleClick": true}), "doubleClick"),
        ("snapshot", json!({"depth": 2}), "no `depth`"),
        ("tabs", json!({"action": "list", "url": "/"}), "goes with new"),
        ("find", json!({"regex": "("}), "pattern"),
        ("click", json!({"target": "#save"}), "elements are called"),
        ("click", json!({"target": "Cancel"}), "nothing on the page"),
        ("navigate", json!({"url": "file:///etc/passwd"}), "only http"),
        ("navigate", json!({"url": "javascript:hit(1)"}), "only http"),
        ("press_key", json!({"key": "NoSuchKey"}), "FAILED"),
        ("wait_for", json!({"time": -1}), "seconds"),
        ("wait_for", json!({}), "give `time`"),
        ("tabs", json!({"action": "select", "index": 9}), "counted from 0"),
        ("snapshot", json!({"filename": "/tmp/page"}), "no tool writes"),
        ("fill_form", json!({"fields": fields}), "NOT DONE"),
    ] {
        assert_has!(client.fails(tool, arguments), told);
    }
    for _ in 0..6 {
        client.fails("navigate_back", json!({}));
    }
    assert_has!(client.call("browser_evaluate", json!({}))["protocol_error"], "no tool");
    client.clicks("e2");
    assert_eq!(site.hits(), ["second"]);
}

#[test]
fn a_download_that_comes_late_can_be_read_and_outlasts_its_browser() {
    let files = folder();
    let late = "setTimeout(() => { location = '/file?name=a.txt'; setTimeout(() => document.body.append('Sent'), 500) }, 3500)";
    let site = Site::new(format!("<button onclick=\"{late}\">Export</button>")).page("/file", "the figures");
    let mut client = Client::new(&site, &["--downloads", &path(&files, "got")]);
    client.opens(&site.origin);
    client.clicks("Export");
    client.does("wait_for", json!({"text": "Sent"}));
    assert_has!(client.does("read_download", json!({"name": "a.txt"})), "the figures");
    client.does("close", json!({}));
    client.opens(&site.origin);
    assert_has!(client.does("read_download", json!({"name": "a.txt"})), "the figures");
}

#[test]
fn an_answer_tells_what_came_of_a_write() {
    let site =
        Site::new("<button onclick=\"fetch('/save', {method: 'POST'}); this.textContent = 'Saved'\">Save</button>")
            .route("/save", |_| axum::http::StatusCode::BAD_GATEWAY);
    let mut client = Client::new(&site, &[]);
    client.opens(&site.origin);
    assert_has!(client.clicks("Save"), "/save failed with HTTP status 502", "it may have been saved");
}
