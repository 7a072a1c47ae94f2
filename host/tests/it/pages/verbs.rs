//! Checking, inserting, selecting several, points, and code editors.

use super::sees;
use crate::assert_has;
use crate::support::*;

#[test]
fn check_clicks_only_if_needed_and_makes_sure() {
    let page = "<label><input type=checkbox checked onclick=hit('paid')>Paid</label><label><input type=checkbox onclick='return false'>Stuck</label>\
        <div role=switch aria-checked=false onclick=\"hit('dark'); ariaChecked = true\">Dark</div><button onclick=hit('button')>Go</button>";
    let replies = ["Paid", "Dark", "Stuck", "Go"].map(|name| act("check", name, ())).into_iter().chain([act(
        "uncheck",
        "Paid",
        (),
    )]);
    let site = sees(Site::new(page), replies.collect(), &["dark", "paid"]);
    assert_has!(site.last_prompt(), "it was so already", "was clicked, and is not checked", "is no box or switch");
}

#[test]
fn a_policy_of_the_first_release_judges_the_new_verbs_as_the_old_kinds() {
    let page = "<label><input type=checkbox onclick=hit('box')>Paid</label><input aria-label=Note oninput=hit('text')>\
        <select multiple aria-label=Tags onchange=hit('list')><option>a</select>";
    let replies = || vec![act("check", "Paid", ()), act("insert", "Note", "x"), act("select", "Tags", r#"["a"]"#)];
    sees(Site::new(page), replies(), &["box", "text", "list"]);
    let site = Site::new(page).replies(replies());
    let plugins = files_in(&root().join("host/tests/fixtures/0.1/task-trace/plugins"));
    let policy = plugins.iter().min_by_key(|file| file.metadata().unwrap().len()).unwrap();
    let ran = site.task(&["--monitor", policy.to_str().unwrap(), "--policy", "read-only"]).done();
    assert!(site.hits().is_empty() && !ran.printed.contains("does not list"), "{}", ran.printed);
}

#[test]
fn insert_keeps_the_rest_and_stays_out_of_a_field_that_held_a_secret() {
    let page = "<textarea id=t aria-label=File>a: 1</textarea><input id=p type=password aria-label=Key><button onclick='hit(t.value + p.value.length)'>Send</button>";
    let site = Site::new(page).replies([
        act("insert", "File", "0"),
        act("press", (), "Home"),
        act("insert", (), "# "),
        act("type", "Key", "{{PW}}"),
        act("insert", (), "x"),
        click("Send"),
    ]);
    Ran::of(site.task_command(&["--secret", "PW@$SITE"]).env("PW", "hunter2!")).done();
    assert_eq!(site.hits(), ["# a: 108"]);
    assert_has!(site.last_prompt(), "nothing can be inserted into a hidden value");
}

#[test]
fn a_secret_gets_no_allowance_for_reformatting() {
    let page = |script: &str| {
        format!(
            "<input id=p type=password aria-label=Key oninput='{script}'><button onclick=hit(p.value.length)>Send</button>"
        )
    };
    for (script, length) in [("", "8"), ("value = value.toUpperCase()", "0")] {
        let site = Site::new(page(script)).replies([act("type", "Key", "{{PW}}"), click("Send")]);
        Ran::of(site.task_command(&["--secret", "PW@$SITE"]).env("PW", "hunter2!")).done();
        assert_eq!(site.hits(), [length]);
    }
}

#[test]
fn failed_typing_leaves_what_was_there() {
    let page = "<input id=n aria-label=Count value=7 oninput=\"value = value.replace(/\\D/g, '')\"><button onclick=hit(n.value)>Send</button>";
    sees(Site::new(page), vec![act("type", "Count", "1.5 or 2"), click("Send")], &["7"]);
}

#[test]
fn no_field_is_found_by_what_it_holds() {
    let page = "<input aria-label=Search value=Fjord onclick=hit('field')>";
    assert_has!(
        sees(Site::new(page), vec![click("Fjord"), click("Search")], &["field"]).last_prompt(),
        "nothing on the page is called"
    );
}

#[test]
fn a_list_becomes_the_whole_selection() {
    let page = "<select id=s multiple aria-label=Tags><option selected>a<option>b<option>c</select>\
        <select aria-label=Size onchange='selectedIndex = 0'><option>S<option>M</select><button onclick='hit([...s.selectedOptions].map(o => o.text))'>Send</button>";
    let replies = vec![
        act("select", "Tags", r#"["b", "c"]"#),
        click("Send"),
        act("select", "Tags", "[]"),
        click("Send"),
        act("select", "Size", r#"["S", "M"]"#),
        act("select", "Size", "M"),
    ];
    assert_has!(
        sees(Site::new(page), replies, &["b,c", ""]).last_prompt(),
        "takes only one option",
        "did not keep that option"
    );
}

#[test]
fn a_list_that_is_drawn_anew_as_it_gets_the_focus_takes_its_option() {
    let page = "<input aria-label=Name onblur='s.innerHTML = s.innerHTML'>\
        <select id=s aria-label=Size onchange=hit(value)><option>S<option>M</select>";
    sees(Site::new(page), vec![act("type", "Name", "Ann"), act("select", "Size", "M")], &["M"]);
}

#[test]
fn a_field_that_is_swapped_for_another_as_it_gets_the_focus_takes_its_text() {
    let page = "<input aria-label=Price onfocus='hidden = true; n.hidden = false; setTimeout(() => n.focus())'>\
        <input id=n type=number value=7 hidden><button onclick=hit(n.value)>Save</button>";
    sees(Site::new(page), vec![act("type", "Price", "12"), click("Save")], &["12"]);
}

#[test]
fn rows_faces_and_icons_of_a_component_library_can_be_clicked_by_their_names() {
    let page = "<style>tr:hover td {cursor: pointer} i::after {content: 'check'}</style>\
        <table><tr onclick=hit('row')><td>Oslo<td>Acme<td>Gold</table>\
        <p onclick=hit('list')><input readonly placeholder=Tier style=pointer-events:none></p>\
        <button data-tooltip=57v10DBDTL9R2VMPrgoJn onclick=hit('saved')><i></i></button>";
    sees(Site::new(page), vec![click("Acme"), click("Tier"), click("check")], &["row", "list", "saved"]);
}

#[test]
fn a_drawn_list_is_searched_and_a_menu_is_closed_after_the_choice() {
    let page = "<a href=# onclick=\"hit('decoy')\">Fjord</a>\
        <span role=combobox aria-label=Customer aria-expanded=false onclick='ariaExpanded = true; popup.hidden = false; draw()'>…</span>\
        <div id=popup hidden><input id=words type=search oninput='setTimeout(draw, 300)'><ul id=list></ul></div>\
        <div role=combobox aria-expanded=false onclick=\"if (event.target.href) return hit(event.target.text); \
        ariaExpanded = menu.hidden; if (menu.hidden = !menu.hidden) hit('applied')\">Labels<div id=menu hidden><a href=#>bug</a> <a href=#>docs</a></div></div>\
        <script>function draw() { list.innerHTML = ['Acme', 'Fjord Metals', 'Fjord'].filter(name => name.includes(words.value)).slice(0, 2)\
        .map(name => `<li role=option onclick=\"hit('${name}'); popup.hidden = true; popup.previousSibling.ariaExpanded = false\">${name}`).join('') }</script>";
    let replies = vec![act("select", "Customer", "Fjord"), act("select", "Labels", r#"["bug", "docs"]"#)];
    sees(Site::new(page), replies, &["Fjord", "bug", "docs", "applied"]);
}

#[test]
fn every_pointer_action_takes_a_point() {
    let page = "<body style='margin:0;height:400px'><script>for (const type of ['dblclick', 'contextmenu']) addEventListener(type, e => hit(`${type} ${e.x},${e.y}`));\
        onclick = e => e.ctrlKey && e.shiftKey && hit('keys'); onmousemove = e => [[33, 44], [150, 200]].some(([x, y]) => e.x == x && e.y == y) && hit(`${e.buttons} at ${e.x}`);\
        onmouseup = e => e.x == 300 && hit('dropped')</script>";
    let replies = vec![plan(json!([
        ["double-click", [10, 20]],
        ["right-click", [20, 30]],
        ["hover", [33, 44]],
        ["click", [5, 5], "Control+Shift"],
        ["drag", [100, 100], "[[150, 200], [300, 100]]"],
        ["drag", [250, 50], "50,0"],
    ]))];
    sees(
        Site::new(page),
        replies,
        &["dblclick 10,20", "contextmenu 20,30", "0 at 33", "keys", "1 at 150", "dropped", "dropped"],
    );
}

#[test]
fn an_editor_gets_the_text_as_it_is_and_is_read_back() {
    let editor = |pasted: &str| {
        format!(
            "<div style='width:400px;height:99px'><div style='height:0;overflow:hidden'><textarea aria-label=Code spellcheck=false autocapitalize=off \
            onpaste=\"shown.textContent = event.clipboardData.getData('text/plain'){pasted}; return false\" \
            oncopy=\"event.clipboardData.setData('text/plain', shown.textContent); return false\"></textarea></div><pre id=shown>old</pre></div>\
            <button onclick=hit(shown.textContent)>Commit</button>"
        )
    };
    let replies = || vec![act("type", "Code", "a:\n  b: 1"), click("Commit")];
    sees(Site::new(editor("")), replies(), &["a:\n  b: 1"]);
    let site = sees(Site::new(editor(".replace('  ', '')")), replies(), &["old"]);
    assert_has!(site.last_prompt(), "FAILED (value-mismatch)");
}

#[test]
fn records_are_handed_over_once() {
    let site = Site::new("").replies([act("emit", (), r#"[{"a": 1}, 2]"#), act("emit", (), r#"[{"a": 1}, {"a": 2}]"#)]);
    assert_eq!(site.task(&[]).done().result["records"], json!([{"a": 1}, {"a": 2}]));
}

#[test]
fn model_calls_can_be_the_limit() {
    let waits = || plan(json!(vec![json!(["wait", null, "0"]); 9]));
    let ran = Site::new("")
        .replies([waits(), waits(), waits()])
        .task(&["--max-model-calls", "4"])
        .done();
    assert_eq!(ran.result["steps"], 28);
    let ran = Site::new("")
        .replies([waits(), waits()])
        .task(&["--max-model-calls", "2"])
        .ended(1, "budget");
    assert_has!(ran.message(), "--max-model-calls");
}

#[test]
fn a_native_drag_needs_to_carry_no_data() {
    let page = "<p draggable=true>Card</p><p ondragover='return false' ondrop=hit('dropped') style=height:80px>Bin</p>";
    sees(Site::new(page), vec![act("drag", "Card", "Bin")], &["dropped"]);
}

#[test]
fn a_secret_is_kept_from_code_boxes_and_cannot_be_probed_in_an_editor() {
    let editor = |shown: &str| {
        format!(
            "<div style='width:400px;height:99px'><textarea aria-label=Code spellcheck=false autocapitalize=off style=opacity:0 \
            onpaste=\"hit('pasted'); return false\"></textarea><pre>key={shown}</pre></div>"
        )
    };
    let boxes = "<p>".to_owned() + &"<input maxlength=1 oninput=hit('box')>".repeat(6);
    for (shown, hits) in [("harmless", &["pasted"][..]), ("483920", &[])] {
        let site =
            Site::new(editor(shown) + &boxes).replies([act("insert", "Code", "key=4"), act("type", 2, "{{PIN}}")]);
        Ran::of(
            site.task_command(&["--secret", "PIN@$SITE", "--secret-any-field", "PIN"])
                .env("PIN", "483920"),
        )
        .done();
        assert_eq!(site.hits(), hits);
        assert_has!(site.last_prompt(), "which take no secret");
    }
}

#[test]
fn boxes_that_take_only_part_of_a_code_are_a_failure() {
    let page = format!("<p oninput='innerHTML += \"\"'>{}", "<input maxlength=1>".repeat(4));
    assert_has!(sees(Site::new(page), vec![act("type", 1, "1234")], &[]).last_prompt(), "took only the first 1");
}
