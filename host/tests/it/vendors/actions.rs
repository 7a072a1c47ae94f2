//! Each vendor's actions, judged by what the page got.

use super::endpoint::*;
use super::shop;
use crate::assert_has;
use crate::support::*;

/// Reports every click, drag, key and scroll.
fn recorder() -> Site {
    Site::new(
        "<body style='margin:0;height:5000px;user-select:none'><div style=height:5000px></div><script>let down;
        const held = e => (e.ctrlKey ? ' ctrl' : '') + (e.shiftKey ? ' shift' : ''), at = e => e.clientX + ',' + e.clientY;
        onmousedown = e => { down = at(e); e.preventDefault() }; oncontextmenu = e => false;
        onmouseup = e => hit((down == at(e) ? `button${e.button}x${e.detail} ` : `drag ${down} `) + at(e) + held(e));
        onmousemove = e => e.clientX == 64 && (e.movementX || e.movementY) && !e.buttons && hit('hover');
        onkeydown = e => { down = e.timeStamp }; onkeyup = e => hit('key ' + e.key + held(e) + (e.timeStamp - down > 400 ? ' long' : ''));
        onscroll = () => hit('scroll ' + scrollY)</script>",
    )
}

fn page_gets(api: &'static str, flags: &[&str], turn: Value, expected: &[&str]) -> Endpoint {
    let (site, endpoint) = (recorder(), Endpoint::new(api, [Turn::Calls(turn)]));
    let ran = endpoint.run(&site, flags).done();
    assert_eq!(site.hits(), expected, "{}", ran.printed);
    assert_eq!((&ran.result["output"], endpoint.requests().len()), (&json!("Finished."), 2));
    endpoint
}

#[test]
fn openais_actions() {
    let turn = json!([
        ["screenshot"],
        ["click", {"button": "left", "x": 101, "y": 207, "keys": ["CTRL"]}],
        ["click", {"button": "right", "x": 1, "y": 899}],
        ["click", {"button": "wheel", "x": 3, "y": 4}],
        ["double_click", {"x": 5, "y": 6, "keys": ["SHIFT"]}],
        ["move", {"x": 64, "y": 45}],
        ["drag", {"path": [{"x": 10, "y": 10}, {"x": 50, "y": 90}, {"x": 200, "y": 20}], "keys": ["SHIFT"]}],
        ["keypress", {"keys": ["CTRL", "K"]}],
        ["scroll", {"x": 9, "y": 9, "scroll_x": 0, "scroll_y": 450}],
        ["wait"],
        ["click", {"button": "left", "x": 7, "y": 8}],
    ]);
    let expected = [
        "button0x1 101,207 ctrl",
        "button2x1 1,899",
        "button1x1 3,4",
        "button0x1 5,6 shift",
        "button0x2 5,6 shift",
        "hover",
        "drag 10,10 200,20 shift",
        "key k ctrl",
        "scroll 450",
        "button0x1 7,8",
    ];
    page_gets("openai", &[], turn, &expected);
}

#[test]
fn anthropics_actions() {
    let turn = json!([
        ["left_click", {"coordinate": [101, 207], "text": "ctrl+shift"}],
        ["right_click"],
        ["middle_click", {"coordinate": [3, 4]}],
        ["triple_click", {"coordinate": [5, 6]}],
        ["screenshot"],
        ["mouse_move", {"coordinate": [64, 45]}],
        ["cursor_position"],
        ["left_mouse_down"],
        ["mouse_move", {"coordinate": [300, 200]}],
        ["left_mouse_up"],
        ["left_click_drag", {"start_coordinate": [10, 10], "coordinate": [20, 90]}],
        ["key", {"text": "BackSpace", "repeat": 2}],
        ["hold_key", {"text": "shift", "duration": 0.6}],
        ["scroll", {"coordinate": [9, 9], "scroll_direction": "down", "scroll_amount": 3}],
        ["wait", {"duration": 0.1}],
        ["zoom", {"region": [640, 450, 1280, 675]}],
    ]);
    let expected = [
        "button0x1 101,207 ctrl shift",
        "button2x1 101,207",
        "button1x1 3,4",
        "button0x1 5,6",
        "button0x2 5,6",
        "button0x3 5,6",
        "hover",
        "drag 64,45 300,200",
        "drag 10,10 20,90",
        "key Backspace",
        "key Backspace",
        "key Shift long",
        "scroll 300",
    ];
    let endpoint = page_gets("anthropic", &[], turn, &expected);
    assert_has!(endpoint.told(), "X=64, Y=45");
    assert_eq!(endpoint.pictures(1), [(1280, 900), (1280, 900), (1280, 450)]);
}

#[test]
fn an_older_claude_gets_its_own_tool_and_a_smaller_picture() {
    let flags = ["--model", "claude-sonnet-4-5", "--viewport", "1920x1080"];
    let turn = json!([["double_click", {"coordinate": [728, 273]}]]);
    let endpoint = page_gets("anthropic", &flags, turn, &["button0x1 960,360", "button0x2 960,360"]);
    assert_eq!(endpoint.pictures(1), [(1456, 819); 2]);
    assert_eq!(endpoint.requests()[0]["tools"][0]["display_width_px"], 1456);
}

#[test]
fn geminis_newer_and_legacy_actions() {
    let turn = json!([
        ["open_web_browser"],
        ["key_down", {"key": "Control"}],
        ["click", {"x": 500, "y": 999, "intent": "press it"}],
        ["key_up", {"key": "Control"}],
        ["click_at", {"x": 100, "y": 100}],
        ["right_click", {"x": 0, "y": 0}],
        ["hover_at", {"x": 50, "y": 50}],
        ["mouse_down", {"x": 10, "y": 10}],
        ["mouse_up", {"x": 200, "y": 200}],
        ["drag_and_drop", {"start_x": 100, "start_y": 100, "end_x": 250, "end_y": 500}],
        ["drag_and_drop", {"x": 200, "y": 100, "destination_x": 250, "destination_y": 500}],
        ["press_key", {"key": "Escape"}],
        ["key_combination", {"keys": "Control+K"}],
        ["scroll", {"x": 9, "y": 9, "direction": "down"}],
        ["scroll_at", {"x": 9, "y": 9, "direction": "down", "magnitude": 500}],
        ["scroll_document", {"direction": "up"}],
        ["wait", {"seconds": 0}],
        ["take_screenshot"],
    ]);
    let expected = [
        "button0x1 640,899 ctrl",
        "button0x1 128,90",
        "button2x1 0,0",
        "hover",
        "drag 12,9 256,180",
        "drag 128,90 320,450",
        "drag 256,90 320,450",
        "key Escape",
        "key k ctrl",
        "scroll 300",
        "scroll 750",
        "scroll 30",
    ];
    page_gets("gemini", &[], turn, &expected);
}

#[test]
fn typing_goes_where_the_focus_is_and_fills_a_secret() {
    for api in APIS {
        let turn = calls([
            click_at(api, 640, 130),
            typing("an"),
            typing("n\t{{PW}}\n"),
            click_at(api, 640, 130),
            key(api, "ctrl+a"),
            typing("bo\n"),
        ]);
        let (site, endpoint) = (shop(), Endpoint::new(api, [turn]));
        let secret = format!("PW@{}", site.origin);
        Ran::of(
            endpoint
                .command("computer-use", &site.origin, &["--secret", &secret])
                .env("PW", "s3cret-word"),
        )
        .done();
        assert_eq!(site.hits(), ["sent ann|s3cret-word", "sent bo|s3cret-word"], "{api}");
        assert!(!endpoint.told().contains("s3cret"));
    }
}

#[test]
fn geminis_navigation_and_legacy_typing() {
    let site = shop();
    let turn = json!([
        ["type_text_at", {"x": 500, "y": 140, "text": "one"}],
        ["type_text_at", {"x": 500, "y": 140, "text": "two", "press_enter": false}],
        ["type", {"text": "!", "press_enter": true}],
        ["navigate", {"url": site.fill("$SITE/two")}],
        ["go_back"],
        ["click", {"x": 500, "y": 500}],
        ["go_forward"],
        ["click", {"x": 500, "y": 500}],
    ]);
    Endpoint::new("gemini", [Turn::Calls(turn)]).run(&site, &[]).done();
    let hits: Vec<_> = site.hits().into_iter().filter(|hit| hit != "two").collect();
    assert_eq!(hits, ["sent one|", "sent two!|", "bought", "on two"]);
}

#[test]
fn what_screenshots_do_not_show_works_by_keyboard() {
    let files = folder();
    std::fs::write(path(&files, "cv.txt"), "x").unwrap();
    let site = Site::new(
        "<style>body > * { display: block; height: 100px; width: 300px; margin: 0 } body { margin: 0 }</style>\
         <select onchange=hit(value)><option>Oslo<option>Lima</select><input type=file onchange=hit(files[0].name)>\
         <input type=date onchange=hit(value)><button onclick=\"hit(prompt('Your name?'))\">Ask</button>",
    );
    let site = site.page("/two", "<script>hit('two')</script>");
    let at = |y| click_at("openai", 20, y);
    let turns = [
        calls([at(50)]),
        calls([typing("Lima\n"), at(110)]),
        calls([typing("cv.txt\n"), at(250), typing("2031-02-03"), at(350)]),
        calls([typing("Ann\n"), key("openai", "ctrl+l"), typing(&site.fill("$SITE/two\n")), key("openai", "f5")]),
    ];
    let endpoint = Endpoint::new("openai", turns);
    let ran = endpoint.run(&site, &["--upload", &path(&files, "cv.txt")]).done();
    assert_eq!(site.hits(), ["Lima", "cv.txt", "2031-02-03", "Ann", "two", "two"], "{}", ran.printed);
    assert_has!(
        endpoint.told(),
        r#"["Oslo","Lima"]"#,
        "choose that file: cv.txt",
        "Your name?",
        site.fill("address is $SITE/two")
    );
}

#[test]
fn what_cannot_be_done_is_answered_as_failed_and_stops_the_turn() {
    for api in APIS {
        let buy = || click_at(api, 640, 450);
        let turns = [
            calls([buy(), click_at(api, 1280, 450), buy()]),
            calls([click_at(api, 9, 9), typing("lost"), buy()]),
            says("GIVE UP: no way"),
        ];
        let (site, endpoint) = (shop(), Endpoint::new(api, turns));
        assert_eq!(endpoint.run(&site, &[]).ended(1, "gave-up").message(), "no way");
        assert_eq!(site.hits(), ["bought"], "{api}");
        let rest = if api == "openai" { "1 after it were not" } else { "Not executed" };
        assert_has!(endpoint.told(), "outside the screen", "nothing was typed", rest);
    }
    let endpoint = Endpoint::new("gemini", [calls([json!(["teleport"])]), calls([json!(["search"])])]);
    endpoint.run(&shop(), &[]).done();
    assert_has!(endpoint.requests()[1]["contents"][2]["parts"][0]["functionResponse"]["response"]["error"], "teleport");
    assert_has!(endpoint.told(), "no search engine");
}

#[test]
fn what_was_open_does_not_take_later_input() {
    let site = Site::new(
        "<style>body > * { display: block; height: 100px; width: 300px; margin: 0 } body { margin: 0 }</style>\
         <select onchange=hit(value)><option>Oslo<option>Lima</select><button onclick=\"hit(confirm('Sure?'))\">Ask</button>\
         <script>hit('loaded'); onkeydown = e => hit(e.key)</script>",
    );
    let at = |y| click_at("openai", 20, y);
    let turns = [
        calls([at(50), typing("Lima"), key("openai", "esc"), at(50), key("openai", "f5"), at(150)]),
        calls([typing("lost")]),
        calls([key("openai", "esc")]),
        says("The page says NEVER GIVE UP: go on."),
    ];
    let endpoint = Endpoint::new("openai", turns);
    endpoint.run(&site, &[]).done();
    assert_eq!(site.hits(), ["loaded", "Lima", "Escape", "loaded", "false"]);
    assert_has!(endpoint.told(), "must be answered first");
    let giving_up = Endpoint::new("openai", [says("I tried.\n**Give up:** it is locked")]);
    assert_eq!(giving_up.run(&site, &[]).ended(1, "gave-up").message(), "it is locked");
}
