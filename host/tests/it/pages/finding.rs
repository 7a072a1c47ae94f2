//! Perception, and finding by name.

use super::{clicks, sees};
use crate::assert_has;
use crate::support::*;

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
