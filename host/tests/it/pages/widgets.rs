//! The ways in which component libraries build their controls.

use super::{clicks, sees};
use crate::assert_has;
use crate::support::*;

const OPTIONS: &str = "<ul id=menu hidden onclick='hit(event.target.textContent); hidden = true'><li role=option>Apple<li role=option>Cherry</ul>";

#[test]
fn a_list_box_is_read_clicked_and_selected_from() {
    let page = "<select multiple aria-label=Fruit onchange='hit(selectedOptions.length)'><option>Apple<option>Pear<option>Cherry</select>";
    let site = sees(Site::new(page), vec![click("Pear"), act("select", "Fruit", "Cherry")], &["1", "2"]);
    assert_has!(site.last_prompt(), "\"Apple\"\n", "\"Pear\" selected", "\"Cherry\" selected");
}

#[test]
fn a_drawn_list_is_one_control_and_can_be_selected_from() {
    let page = format!(
        "<main><label id=l>Fruit</label><div onclick=void(0)><div role=combobox aria-labelledby=l style=height:30px onclick='menu.hidden = false'></div>\
        <input aria-hidden=true tabindex=-1 style=opacity:0></div></main>{OPTIONS}"
    );
    let site =
        sees(Site::new(page), vec![act("select", "Fruit", "cherry"), act("select", "Fruit", "Plum")], &["Cherry"]);
    assert_has!(site.prompt(0), "Outline:\nFruit\n[1] combobox \"Fruit\"\n</page-data>");
    assert_has!(site.last_prompt(), "0 options are called \"Plum\": Apple | Cherry");
}

#[test]
fn a_long_list_is_searched_and_a_speck_of_an_input_is_clicked_through_its_frame() {
    let page = format!(
        "<input role=combobox aria-label=Search oninput='menu.hidden = false'>\
        <p onmousedown=hit('opened')>Pick one <input role=combobox aria-label=Speck style='position:relative;left:-900px;scale:.01'></p>{OPTIONS}"
    );
    sees(Site::new(page), vec![act("select", "Search", "Apple"), click("Speck")], &["Apple", "opened"]);
}

#[test]
fn a_replaced_native_list_is_selected_from_and_its_replacement_clicked() {
    let page = "<label for=f>Fruit</label><select id=f aria-hidden=true style='width:1px;height:1px;position:absolute' onchange=hit(value)>\
        <option>Apple<option>Cherry</select><span role=combobox onclick=hit('opened')>Apple</span>";
    sees(Site::new(page), vec![act("select", "Fruit", "Cherry"), click("Fruit")], &["Cherry", "opened"]);
}

#[test]
fn a_code_fills_its_boxes_and_a_full_field_spills_into_no_other() {
    let boxes = "<input maxlength=1 oninput=nextElementSibling?.focus()>".repeat(4);
    let page = format!(
        "<p>Code {boxes}<p>Area <input maxlength=3 oninput='if (value.length == 3) nextElementSibling.focus()'><input>\
        <button onclick=\"hit([...document.querySelectorAll('input')].map((it) => it.value))\">Send</button>"
    );
    let replies = vec![act("type", "Code", "1234"), act("type", "Area", "55566"), click("Send")];
    let site = sees(Site::new(page), replies, &["1,2,3,4,,"]);
    assert_has!(site.last_prompt(), "text=\"1234\": ok", "value-mismatch");
}

#[test]
fn fields_that_open_on_focus_and_editors_in_frames_take_text() {
    let page = "<label>User <input id=u readonly onfocus=\"removeAttribute('readonly')\"></label>\
        <iframe id=f srcdoc='<body contenteditable aria-label=Body>old'></iframe><button onclick='hit(u.value + f.contentDocument.body.innerText)'>Send</button>";
    sees(Site::new(page), vec![act("type", "User", "ann"), act("type", "Body", "new"), click("Send")], &["annnew"]);
}

#[test]
fn a_code_editor_gets_its_text_once() {
    let page = "<div><div style='height:0;overflow:hidden'><textarea aria-label=Code spellcheck=false autocapitalize=off \
        onkeydown=\"if (event.ctrlKey && event.key == 'a') code.textContent = ''\" oninput=\"code.textContent += value; value = ''\"></textarea></div>\
        <pre id=code>old</pre></div><button onclick=hit(code.textContent)>Run</button>";
    let site = sees(Site::new(page), vec![act("type", "Code", "a = 1\nb"), click("Run")], &["a = 1\nb"]);
    assert_has!(site.last_prompt(), "text=\"a = 1\\nb\": ok");
}

#[test]
fn image_maps_icons_and_words_under_a_wide_listener_are_clicked() {
    let page = "<img usemap=#m width=400 height=100 src=\"data:image/svg+xml,<svg xmlns='http://www.w3.org/2000/svg'/>\">\
        <map name=m><area shape=circle coords=330,20,6 alt=East href=# onclick=hit('east')></map>\
        <p><i class='icon icon-trash' style='display:block;width:20px;height:20px' onclick=hit('trash')></i>\
        <div onclick=hit(event.target.localName)><a>More</a></div>";
    sees(Site::new(page), clicks(&["East", "trash", "More"]), &["east", "trash", "a"]);
}

#[test]
fn pages_are_told_of_a_mouse_and_it_rests_on_a_menu() {
    let page = format!(
        "<style>#m {{ display: none }} @media (hover: hover) {{ #m.open {{ display: block }} }}</style>\
        <p onmouseenter=\"setTimeout(() => m.className = 'open', 150)\">Menu</p><div id=m>{}</div>",
        button("Item", "item")
    );
    sees(Site::new(page), vec![act("hover", "Menu", ()), click("Item")], &["item"]);
}

#[test]
fn a_wide_right_to_left_page_is_hit_where_it_is_drawn() {
    let page = format!(
        "<html dir=rtl><div style=width:4000px>{}<p style=float:left>{}</div>",
        button("Near", "near"),
        button("Far", "far")
    );
    sees(Site::new(page), clicks(&["Near", "Far"]), &["near", "far"]);
}

#[test]
fn a_plain_backdrop_decides_between_twins_and_stops_typing() {
    let page = format!(
        "<label>Name <input oninput=hit('typed')></label>{}<div style='position:fixed;inset:0;background:#8888'>Cookies</div>\
        <div style='position:fixed;top:300px;left:300px'><label>Note <input oninput=hit('noted')></label>{}</div>",
        button("Save", "behind"),
        button("Save", "front")
    );
    let replies = vec![act("type", "Name", "x"), act("type", "Note", "x"), click("Save")];
    assert_has!(sees(Site::new(page), replies, &["noted", "front"]).last_prompt(), "is covered by div \"Cookies\"");
}

#[test]
fn closed_drawers_and_later_slides_are_no_twins_but_scrolled_rows_are() {
    let (stowed, shown, row) = (button("Buy", "stowed"), button("Buy", "shown"), button("Edit", "row"));
    let page = format!(
        "<nav style='position:fixed;left:100%'>{stowed}</nav>\
        <div style='width:300px;overflow:hidden'><div style='display:grid;grid:auto/300px 300px'>{shown}{stowed}</div></div>\
        <div style='height:50px;overflow:auto'>{row}<p style=height:500px></p>{row}</div>"
    );
    assert_has!(sees(Site::new(page), clicks(&["Buy", "Edit"]), &["shown"]).last_prompt(), "2 elements are called");
}

#[test]
fn a_button_that_an_error_message_moves_is_still_clicked() {
    let page = format!(
        "<label>Mail <input onblur='fault.hidden = false'></label><p id=fault hidden style=height:60px>Wrong<p>{}",
        button("Go", "go")
    );
    sees(Site::new(page), vec![act("type", "Mail", "x"), click("Go")], &["go"]);
}

#[test]
fn a_redrawn_target_is_used_only_if_all_around_it_is_the_same() {
    let page = "<div id=rows></div><script>const draw = (name) => rows.innerHTML = `<p>${name}<p><button onclick=hit(rows.innerText[0])>Delete</button>`;\
        const redrawOnMove = (name) => onmousemove = () => { onmousemove = null; draw(name) };\
        draw('Ann'); redrawOnMove('Ann'); onclick = () => redrawOnMove('Bob')</script>";
    assert_has!(sees(Site::new(page), clicks(&["Delete", "Delete"]), &["A"]).last_prompt(), "page-changed");
}

#[test]
fn a_menu_that_grows_under_the_pointer_has_been_hovered() {
    let page = "<style>li ul { display: none } li:hover ul { display: block }</style><li>Shop<ul><li onclick=hit(1)>Shoes</ul>";
    let site = sees(Site::new(page), vec![act("hover", "Shop", ()), click("Shoes")], &["1"]);
    assert!(!site.last_prompt().contains("FAILED ("));
}

#[test]
fn a_form_that_the_browser_holds_back_says_why() {
    let page = "<form onsubmit=hit(1)><label>Mail <input required></label><button>Send</button></form>";
    assert_has!(sees(Site::new(page), clicks(&["Send"]), &[]).last_prompt(), "not sent: \"Mail\" is required");
}

#[test]
fn the_face_of_a_drawn_list_does_not_cover_it() {
    let list = "<div role=combobox aria-label=Labels style='cursor:pointer;position:relative' onclick=hit('list')>\
        <a style=display:block>Labels</a><div role=option style=position:absolute>bug</div></div>";
    let site = Site::new(list);
    site.probe(json!([["click", "[role=combobox]"]]), &[]).done();
    assert_eq!(site.hits(), ["list"]);
}
