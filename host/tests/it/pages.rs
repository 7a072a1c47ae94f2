//! Perception, finding and actions on real pages.

use crate::assert_has;
use crate::support::*;

/// Runs `task` and checks all that the page saw happen.
#[track_caller]
fn sees(site: Site, replies: Vec<Answer>, hits: &[&str]) -> Site {
    let site = site.replies(replies);
    let ran = site.task(&["--allow", "$OTHER", "--max-stalls", "20"]).done();
    assert_eq!(site.hits(), hits, "{}", ran.printed);
    site
}

fn clicks(names: &[&str]) -> Vec<Answer> {
    names.iter().map(|name| click(name)).collect()
}

#[test]
fn ranks_as_a_person_would() {
    let page = format!(
        "<h1>Login</h1><p>Until next time</p><a href=/>Login</a><form onsubmit=\"hit('in');return false\"><input type=submit value=Login></form>\
         <span hidden>{}</span>{}{}{}<button aria-label=Search onclick=hit('search')>⌕</button><input placeholder=Search>\
         <button disabled>Pay</button>{}<div onclick=hit('outer')><button onclick=\"hit('inner');event.stopPropagation()\">Both</button></div>\
         <ul onclick=hit(event.target.textContent)><li>Apple<li>Pear</ul>{}<h2>Sign up</h2>{}<p>Continue</p>{}",
        button("Save", "hidden"),
        button("Save all", "all"),
        button("Save", "save"),
        button("Next →", "next"),
        button("Pay", "pay"),
        button("Apple pie", "pie"),
        button("Sign up now", "up"),
        button("Continue to cart", "cart"),
    );
    let names = ["Login", "save", "next", "Search", "Pay", "Both", "Apple", "Sign up", "Continue", "Save all button"];
    sees(
        Site::new(page),
        clicks(&names),
        &["in", "save", "next", "search", "pay", "inner", "Apple", "up", "cart", "all"],
    );
}

#[test]
fn ties_are_reported_and_links_to_one_url_are_not_a_tie() {
    let page = format!(
        "<p>Ann {}<p>Bo {}<p><a href=#>Edit</a><a href=#>Edit</a><a href=/two>More</a><a href='$SITE/two'>More</a>",
        button("Delete", "ann"),
        button("Delete", "bo")
    );
    let site = Site::new(page).page("/two", "<script>hit('two')</script>");
    let site = sees(
        site,
        vec![click("Delete"), act("click", 2, ()), click("Edit"), click("Nothing"), click("More")],
        &["bo", "two"],
    );
    assert_has!(
        site.last_prompt(),
        "2 elements are called \"Delete\"",
        "Bo Delete",
        "2 elements are called \"Edit\"",
        "nothing on the page"
    );
}

#[test]
fn a_modal_and_a_collapsed_menu_decide_between_twins() {
    let page = format!(
        "<div style='height:0;overflow:hidden'>{}</div>{}{}<dialog id=d>{}</dialog><button onclick=d.showModal()>Open</button>",
        button("Help", "folded"),
        button("Help", "help"),
        button("OK", "behind"),
        button("OK", "modal")
    );
    sees(Site::new(page), clicks(&["Help", "Open", "OK"]), &["help", "modal"]);
}

#[test]
fn fields_are_found_by_whatever_names_them() {
    let page = "<body onchange='hit(event.target.name+event.target.value)'><h2>Email</h2><label>Email * <input name=a></label>\
        <div><label for=u>User</label><input id=u name=b></div><div><label for=u>Password</label><input name=c type=password></div>\
        <table><tr><td>Street:<td><input name=d><tr><td>Zip<td><input name=e placeholder=00000></table>\
        <span id=l>Phone</span><p><input aria-labelledby=l name=f><p><input type=checkbox name=g> Remember me <input type=checkbox name=h> Spam";
    let typing = ["Email", "User", "Password", "street", "Zip", "Phone"].map(|field| act("type", field, "1"));
    sees(
        Site::new(page),
        [typing.to_vec(), clicks(&["Remember me"])].concat(),
        &["a1", "b1", "c1", "d1", "e1", "f1", "gon"],
    );
}

#[test]
fn perceives_frames_shadow_roots_and_listeners_in_reading_order() {
    let page = "<title>T</title>one <b>two</b><div><template shadowrootmode=closed><p>three <slot></slot></p><button disabled>shut</button></template>four</div>\
        <iframe src=/same></iframe><iframe style='border:0;position:absolute;left:400px;top:300px' src='$OTHER/cross'></iframe><p hidden>never\
        <div id=plain>plain</div><table><tr><td>a<td>b</table><script>plain.addEventListener('click', () => {})</script>";
    let site = Site::new(page)
        .page("/same", "<input type=checkbox checked aria-label=five>five")
        .page("/cross", "<body style=margin:0><input value=v aria-label=six>six");
    let seen = site
        .probe(json!([["page"], ["query", "input:checked, div button"], ["query", "a >"]]), &["--allow", "$OTHER"])
        .done()
        .result["output"]["seen"]
        .clone();
    assert_eq!(seen[0][2], "one two\nthree four\nshut\nfive\nsix\nplain\na\tb");
    let controls: Vec<_> = seen[0][3]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| json!([it["mark"], it["role"], it["name"], it["value"], it["states"]]))
        .collect();
    let expected = json!([
        [1, "button", "shut", null, ["disabled"]],
        [2, "checkbox", "five", null, ["checked"]],
        [3, "textbox", "six", "v", ["editable"]],
        [4, "clickable", "plain", null, []]
    ]);
    assert_eq!(json!(controls), expected);
    assert_eq!(
        json!([seen[0][3][2]["origin"], seen[0][3][2]["x"], seen[0][3][2]["y"]]),
        json!([site.other, 400.0, 300.0])
    );
    assert_eq!(seen[1].as_array().unwrap().len(), 2);
    assert_has!(seen[2], "not a CSS selector");
}

#[test]
fn acts_in_nested_scaled_and_scrolled_frames() {
    let outer = "<div style=height:1500px></div><iframe style='transform:scale(.5);border:9px solid;padding:20px;height:400px' src='$OTHER/middle'></iframe>";
    let middle =
        format!("<div style=height:600px></div>{}<iframe src='$SITE/inner'></iframe>", button("Middle", "middle"));
    let inner = "<div><template shadowrootmode=closed><input placeholder=Deep onkeydown=\"if(event.key=='Enter')hit(value)\"><button onclick=hit('in')>Inner</button></template></div>";
    let site = Site::new(outer).page("/middle", middle).page("/inner", inner);
    sees(
        site,
        vec![click("Middle"), click("Inner"), act("type", "Deep", "ñ"), act("press", (), "Enter")],
        &["middle", "in", "ñ"],
    );
}

#[test]
fn redefined_built_ins_change_nothing() {
    let page = "<input placeholder=Name id=n><button onclick='hit(n.value)'>Go</button><script>const broken = () => { throw 1 };\
        for (const name of ['getBoundingClientRect', 'getAttribute', 'scrollIntoView', 'matches', 'querySelectorAll']) Element.prototype[name] = broken;\
        HTMLElement.prototype.focus = HTMLInputElement.prototype.select = JSON.stringify = Array.from = window.Promise = window.MutationObserver = broken;\
        window.setTimeout = window.requestAnimationFrame = window.getComputedStyle = broken; document.title = 'half \\ud83c'</script>";
    sees(Site::new(page), vec![act("type", "Name", "Ann"), click("Go")], &["Ann"]);
}

#[test]
fn marks_are_in_the_picture_and_not_in_the_page() {
    let page = format!(
        "<body style=padding:50px>{}<script>onload = () => new MutationObserver(() => hit('touched')).observe(document, {{subtree: true, childList: true, attributes: true}})</script>",
        button("Go", "go")
    );
    let site = sees(Site::new(page), vec![act("click", 1, ())], &["go"]);
    assert!(site.image(0).2.contains(&[20, 90, 200]));
}

#[test]
fn uses_an_uncovered_point_or_names_the_cover() {
    let page = "<body style=margin:0><button style='width:200px;height:40px' onclick=hit('half')>Half</button><button onclick=hit('all')>All</button>\
        <div style='position:fixed;left:40px;top:0;width:600px;height:60px;background:#888' onclick=hit('veil')>We use <b>cookies</b></div>";
    let site = sees(Site::new(page), clicks(&["Half", "All"]), &["half"]);
    assert_has!(site.last_prompt(), "FAILED (covered)", "We use cookies");
}

#[test]
fn gets_past_sticky_headers_and_into_panes() {
    let page = format!(
        "<div style='position:fixed;top:0;height:200px;width:100%;background:#888'></div><div style=height:1000px></div>{}\
        <div style='height:100px;overflow:auto'><div style=height:900px></div>{}</div><div style=height:3000px></div><script>scrollTo(0, 950)</script>",
        button("Under", "under"),
        button("Deep", "deep")
    );
    sees(Site::new(page), clicks(&["Under", "Deep"]), &["under", "deep"]);
}

#[test]
fn waits_for_a_target_to_rest_and_to_be_enabled() {
    let page = "<style>@keyframes slide { from { margin-left: 900px } }</style><button id=a onclick=\"hit(a.getAnimations().length); setTimeout(() => b.disabled = false, 900)\">Moving</button>\
        <p><button id=b disabled onclick=hit('b')>Later</button><button disabled>Never</button><button onclick=\"a.style.animation = 'slide 1.5s linear'\">Start</button>";
    let site = sees(Site::new(page), clicks(&["Start", "Moving", "Later", "Never"]), &["0", "b"]);
    assert_has!(site.last_prompt(), "FAILED (disabled)");
}

#[test]
fn a_target_that_changes_meanwhile_is_not_clicked() {
    let page = "<button onmouseover=\"textContent = 'Pay now'\" onclick=hit('paid')>Details</button>";
    assert_has!(sees(Site::new(page), clicks(&["Details"]), &[]).last_prompt(), "page-changed", "Pay now");
}

#[test]
fn other_pointer_actions() {
    let page = "<style>#m a { display: none } #m:hover a { display: block } body { margin: 0 }</style><canvas width=400 height=100 onclick='hit(event.offsetX+\",\"+event.offsetY)'></canvas>\
        <div id=m>Menu<a href=# onclick=hit('item')>Item</a></div><p ondblclick=hit('double') oncontextmenu=hit('right')>Word</p>";
    let replies = vec![
        act("click", json!([120, 30]), ()),
        act("click", json!([5000, 30]), ()),
        act("hover", "Menu", ()),
        click("Item"),
        act("double-click", "Word", ()),
        act("right-click", "Word", ()),
    ];
    assert_has!(
        sees(Site::new(page), replies, &["120,30", "item", "double", "right"]).prompt(2),
        "outside the screenshot"
    );
}

#[test]
fn points_are_converted_from_the_models_scale() {
    let page = "<body style=margin:0><div style=height:5000px onclick='hit(event.pageX+\",\"+event.pageY)'></div><script>scrollTo(0, 1000)</script>";
    let site = Site::new(page).replies([act("click", json!([500, 100]), ())]);
    site.task(&["--set", "points=thousandths"]).done();
    assert_eq!(site.hits(), ["640,1090"]);
    assert_eq!(
        site.probe(json!([["click-at", 9, 99_999], ["click-at", 9, 4000]]), &[]).done().result["output"]["outcomes"],
        json!(["no-target", "ok"])
    );
    assert_eq!(site.hits()[1], "9,4000");
}

#[test]
fn drags_natively_and_by_mouse() {
    let page = "<p draggable=true ondragstart=\"event.dataTransfer.setData('text', 'card')\">Card</p>\
        <p style=height:80px ondragover=event.preventDefault() ondrop=\"hit(event.dataTransfer.getData('text'))\">Done</p>\
        <p style=user-select:none onmousedown='window.from = event.x' onmouseup='hit(event.x - from)'>Knob</p>";
    sees(Site::new(page), vec![act("drag", "Card", "Done"), act("drag", "Knob", "120,0")], &["card", "120"]);
}

#[test]
fn special_fields_take_their_values_or_say_why_not() {
    let page = "<body onchange='hit(event.target.value)'><label>Day <input type=date></label><label>At <input type=time></label><label>Level <input type=range max=10></label>\
        <input type=checkbox id=c value=box style=display:none><label for=c>Agree</label><label>Size <select><option>S<option disabled>M<option value=l>Large (UK)</select></label>\
        <label>Count <input type=number></label><label>Fixed <input readonly></label>";
    let replies = vec![
        act("type", "Day", "2030-01-02"),
        act("type", "Day", "2/1/2030"),
        act("type", "At", "18:30"),
        act("type", "Level", "7"),
        act("type", "Level", "70"),
        click("Agree"),
        act("select", "Size", "large"),
        act("select", "Size", "M"),
        act("select", "Size", "XL"),
        act("type", "Count", "many"),
        act("type", "Fixed", "x"),
    ];
    let site = sees(Site::new(page), replies, &["2030-01-02", "18:30", "7", "box", "l"]);
    assert_has!(
        site.last_prompt(),
        "a date like",
        "within its range",
        "is disabled",
        "there are: S | M | Large (UK)",
        "takes a number",
        "read-only"
    );
}

#[test]
fn typed_text_is_read_back() {
    let page = "<form onsubmit=\"hit('sent');return false\"><label>Code <input maxlength=3></label></form><label>Bio <textarea id=t>old</textarea></label>\
        <label>Keys <input id=k oninput=\"if (event.data?.length > 1) value = ''\"></label><button onclick='hit(t.value + k.value)'>Send</button>";
    let replies = vec![
        act("type", "Code", "12345\n"),
        act("type", "Bio", "a\nb 🇪🇸"),
        act("type", "Keys", "abc"),
        click("Send"),
        act("type", "Bio", ""),
        click("Send"),
    ];
    assert_has!(
        sees(Site::new(page), replies, &["a\nb 🇪🇸abc", "abc"]).prompt(1),
        "value-mismatch",
        "now holds \"123\""
    );
}

#[test]
fn drives_react_and_a_rich_text_editor() {
    let mut bundler = std::process::Command::new(root().join("node_modules/.bin/esbuild"));
    let app = Ran::of(
        bundler.args(["host/tests/pages/app.jsx", "--bundle", "--minify", "--jsx=automatic"]).current_dir(root()),
    )
    .ok()
    .stdout;
    let site = Site::new("<div id=root></div><script src=/app.js></script>").page("/app.js", app);
    let replies = vec![
        act("type", "Name", "Ann"),
        act("type", "Card", "42424242"),
        act("type", "Day", "2030-01-02"),
        act("type", "Level", "5"),
        act("select", "Plan", "Pro"),
        click("Agree"),
        act("type", "Note", "Hello there"),
        click("Send"),
    ];
    let site = sees(site, replies, &["Ann|4242 4242|2030-01-02|5|pro|true|Hello there"]);
    assert!(!site.last_prompt().contains("FAILED ("));
}

#[test]
fn scrolls_the_pane_that_a_person_would() {
    let page = "<body style='margin:0;overflow:hidden'><div aria-label=Side style='float:left;width:200px;height:300px;overflow:auto' onscroll=hit('side')><div style=height:2000px></div></div>\
        <div style='height:100vh;overflow:auto' onscroll=hit('main')><div style=height:5000px></div></div>";
    let site = sees(
        Site::new(page),
        vec![act("scroll", (), "down"), act("scroll", "Side", "bottom"), act("scroll", "Side", "down")],
        &["main", "side"],
    );
    assert_has!(site.last_prompt(), "FAILED (at-end)");
}

#[test]
fn dialogs() {
    let page = "<button onclick=\"alert('Saved'); hit('on')\">Save</button><button onclick=\"hit(confirm('Sure?'))\">Wipe</button><button onclick=\"hit(prompt('Name?'))\">Ask</button>";
    let replies = vec![
        click("Save"),
        click("Wipe"),
        act("back", (), ()),
        act("dialog", (), "dismiss"),
        click("Ask"),
        act("dialog", (), "accept: Ann"),
        act("dialog", (), "accept"),
    ];
    let site = sees(Site::new(page), replies, &["on", "false", "Ann"]);
    assert_has!(site.prompt(2), "alert: Saved", "confirm dialog must be answered first: Sure?");
    assert_has!(site.last_prompt(), "dialog-open", "no-dialog");
}

#[test]
fn tabs_and_history() {
    let site = Site::new(format!(
        "<a target=_blank href=/two?delay=300>Open</a><a href=/two>Leave</a>{}",
        button("Home", "home")
    ));
    let site = site.page("/two", button("Inside", "inside") + "<button onclick=window.close()>Close</button>");
    let replies = vec![
        act("back", (), ()),
        click("Open"),
        click("Inside"),
        act("switch-tab", (), "1"),
        click("Home"),
        act("close-tab", (), "2"),
        act("close-tab", (), "1"),
        click("Open"),
        click("Close"),
        click("Leave"),
        act("back", (), ()),
        click("Home"),
        act("navigate", (), "two"),
        click("Inside"),
    ];
    assert_has!(
        sees(site, replies, &["inside", "home", "home", "inside"]).last_prompt(),
        "no-history",
        "tab 2 is now",
        "last tab"
    );
}

#[test]
fn uploads_only_what_the_operator_named() {
    let files = folder();
    std::fs::write(path(&files, "cv.txt"), "hello").unwrap();
    let page = "<body onchange='hit(event.target.files[0].name + event.target.files[0].size)'><label>CV <input type=file hidden></label>\
        <input type=file id=f hidden><button onclick=f.click()>Attach</button>";
    let site = Site::new(page).replies([
        act("upload", "CV", "/etc/passwd"),
        act("upload", "CV", "cv.txt"),
        act("upload", "Attach", "cv.txt"),
    ]);
    site.task(&["--upload", &path(&files, "cv.txt")]).done();
    assert_eq!(site.hits(), ["cv.txt5", "cv.txt5"]);
    assert_has!(site.last_prompt(), "--upload");
}

#[test]
fn downloads_are_reported_safely_named_and_capped() {
    let kept = folder();
    let site = Site::new("<a href='/file?name=../.x;y.txt'>Get</a><a target=_blank href='/file?name=b'>Tab</a>")
        .page("/file", "x".repeat(400));
    let site = site.replies(clicks(&["Get", "Tab", "Get"]));
    let ran = site.task(&["--downloads", &path(&kept, "in"), "--max-download-size", "1000"]).done();
    assert_has!(site.last_prompt(), "downloaded \"x_y.txt\" (400 bytes)", "downloaded \"b\"", "--max-download-size");
    assert_eq!(kept.path().join("in").read_dir().unwrap().count(), 2, "{}", ran.printed);
}

#[test]
fn waits_for_what_an_action_started() {
    let page = "<script>const load = (n) => fetch('/x?delay=' + n).then((answer) => answer.text())</script>\
        <button onclick=\"load(400).then(() => load(401)).then(() => out.append('Arr' + 'ived'))\">More</button><p id=out></p><a href=/two?delay=3500>Slow</a>";
    let site = sees(
        Site::new(page).page("/two", "Second <script src=/s.js?delay=300></script>page"),
        clicks(&["More", "More", "Slow"]),
        &[],
    );
    assert_has!(site.prompt(2), "ArrivedArrived");
    assert_has!(site.prompt(3), "Second page");
}

#[test]
fn polling_streams_and_tickers_do_not_hold_a_run_up() {
    let page = "<p id=clock></p><script>setInterval(() => fetch('/x?delay=150&t=' + Date.now()), 100); setInterval(() => clock.textContent = Math.random(), 16);\
        new EventSource('/stream')</script><button onclick=\"fetch('/stream'); hit('go')\">Go</button>";
    let site = Site::new(page).replies(clicks(&["Go", "Go"]));
    // A step that waited for the cap would use up the run's time.
    site.task(&["--settle-timeout", "5m", "--timeout", "60s"]).done();
    assert_eq!(site.hits(), ["go", "go"]);
}

#[test]
fn a_spinning_frame_of_another_site_costs_only_itself() {
    let site = Site::new(button("Go", "go") + "<p><iframe src='$OTHER/ad'></iframe>")
        .page("/ad", "<script>onload = () => setTimeout(() => { for (;;); })</script>");
    assert_eq!(
        site.probe(json!([["click", "button"]]), &["--allow", "$OTHER"]).done().result["output"]["outcomes"],
        json!(["ok"])
    );
    assert_eq!(site.hits(), ["go"]);
}

#[test]
fn a_very_deep_page_and_a_costly_selector_do_no_harm() {
    let page = "<div id=d hidden></div><script>let at = d; for (let i = 0; i < 1500; i++) at = at.appendChild(document.createElement('div'))</script>";
    let seen = Site::new(page)
        .probe(
            json!([["query", "p:has(:has(a))"], ["query", ":has(a) :has(b) b"], ["query", ":not(".repeat(300)]]),
            &[],
        )
        .done();
    assert_has!(seen.result["output"]["seen"][2], "at most");
}

#[test]
fn a_run_that_gets_nowhere_is_stopped() {
    for target in ["Missing", "Idle"] {
        let site = Site::new("<button>Idle</button>").script(move |_| click(target));
        assert_has!(site.task(&[]).ended(1, "stuck").message(), "--max-stalls");
        assert_eq!(site.requests().len(), 5);
    }
}

#[test]
fn a_new_tab_without_a_page_is_closed_and_a_written_one_is_used() {
    let page = "<a target=_blank href=$FORBIDDEN/>Empty</a><button onclick=\"window.open('').document.write('<button onclick=opener.hit(1)>In</button>')\">Write</button>";
    let site = Site::new(page).replies(clicks(&["Empty", "Write", "In"]));
    let ran = site.task(&["--allow", "$FORBIDDEN"]).done();
    assert_eq!(site.hits(), ["1"], "{}", ran.printed);
}

#[test]
fn a_click_on_a_container_does_not_press_a_control_inside_it() {
    let site = Site::new(
        "<div style=width:90px><button aria-label=Wipe style='width:90px;height:40px;display:block' onclick=hit(1)></button></div>",
    );
    assert_eq!(site.probe(json!([["click", "div"]]), &[]).done().result["output"]["outcomes"], json!(["covered"]));
    assert!(site.hits().is_empty());
}
