//! Each action does what a person meant, or says why it did nothing.

use super::{clicks, sees};
use crate::assert_has;
use crate::support::*;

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
        "it held \"123\", and is back to what it was"
    );
}

#[test]
fn drives_react_and_a_rich_text_editor() {
    let mut bundler = std::process::Command::new(root().join("node_modules/.bin/esbuild"));
    let app = Ran::of(
        bundler
            .args(["host/tests/pages/app.jsx", "--bundle", "--minify", "--jsx=automatic"])
            .current_dir(root()),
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

#[test]
fn a_button_in_another_sites_frame_with_no_doctype_is_pressed() {
    let site = Site::new("<iframe src=$OTHER/old></iframe>")
        .route("/old", |_| axum::response::Html("<button onclick=\"fetch('/hit?what=sent')\">Send</button>"))
        .replies([click("Send")]);
    site.task(&["--allow", "$OTHER"]).done();
    assert_eq!(site.hits(), ["sent"]);
}

#[test]
fn what_the_pointer_shows_or_hides_by_arriving_is_no_change() {
    let page = "<style>div { width: 400px } .on, :hover > .off { display: none } :hover > .on { display: inline }</style>\
        <div onclick=hit('style')>Ann <i class=off>Monday</i><i class=on>Open</i></div>\
        <div onclick=hit('script') onmouseenter=\"lastChild.remove(); this.append(document.createElement('button')); lastElementChild.append('Bin')\"><b>Bo</b> <u>wrote</u> <i>Friday</i></div>\
        <p><button onclick=hit('tip') onmouseenter=\"insertAdjacentHTML('beforeend', '<i style=position:absolute>Keeps a copy</i>')\">Save</button>\
        <p><button onclick=hit('title') title=Print onmouseenter=\"title = ''\" style=height:20px></button>";
    sees(Site::new(page), clicks(&["Ann", "Bo wrote Friday", "Save", "Print"]), &["style", "script", "tip", "title"]);
}

#[test]
fn a_target_that_means_something_else_under_the_pointer_is_not_clicked() {
    let page = "<style>.on, :hover > .off { display: none } :hover > .on { display: inline }</style>\
        <p><button onclick=hit(1)><i class=off>Look</i><i class=on>Pay now</i></button>\
        <p><button onclick=hit(2) onmouseenter=\"this.append(' all')\">Delete</button>\
        <p onclick=hit(3) onmouseenter=\"firstChild.textContent = 'Bo'\"><b>Ann</b> wrote</p>";
    let prompt = sees(Site::new(page), clicks(&["Look", "Delete", "Ann wrote"]), &[]).last_prompt();
    assert_eq!(prompt.matches("FAILED (page-changed)").count(), 3, "{prompt}");
}
