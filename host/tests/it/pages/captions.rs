//! Fields without a label are named as a person would read the page.

use super::sees;
use crate::support::*;

/// Each case is a section of one page, with the names that its fields must have.
#[track_caller]
fn are_named(cases: &[(String, &[&str])]) {
    let page: String = cases.iter().map(|(html, _)| format!("<section><h2>Title</h2>{html}</section>")).collect();
    let queries: Vec<_> = (1..=cases.len())
        .map(|place| json!(["query", format!("section:nth-of-type({place}) :is(input, [role=switch])")]))
        .collect();
    let result = Site::new(page).probe(queries.into(), &["--max-steps", "99"]).done().result;
    let mut wrong = Vec::new();
    for ((html, wanted), seen) in cases.iter().zip(result["output"]["seen"].as_array().unwrap()) {
        let names: Vec<_> = seen.as_array().unwrap().iter().map(|field| field["name"].as_str().unwrap()).collect();
        wrong.extend((names != *wanted).then(|| format!("{names:?} in {html}")));
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn a_caption_may_be_a_button() {
    are_named(&[(for_each_town("<div><div><button>@</button></div><div><input></div></div>"), TOWNS)]);
}

const TOWNS: &[&str] = &["Lima", "Oslo", "Rome"];

fn for_each_town(template: &str) -> String {
    TOWNS.iter().map(|town| template.replace('@', town)).collect()
}

#[test]
fn a_box_is_named_after_its_own_item() {
    let items = [
        "<div style=display:flex>#<span>@</span></div>",
        "<div style=display:flex><span>@</span>#</div>",
        "<div style=display:flex><b>@</b><i>Far away</i>#<button>Remove</button></div>",
        "<div style='display:flex;cursor:pointer'><div>#</div><div><div>@</div><small>Far away</small></div></div>",
        "<div style=display:flex>#<span style=cursor:pointer>@</span></div>",
        "<li>#<a href=/x>@</a> 3 km</li>",
        "<li>@ # <a href=/x>Edit</a></li>",
        "<div>#<div>@</div></div>",
        "<div><div>@</div>#</div>",
        "<div>@</div>#",
        "#<div>@</div>",
        "# @ ",
        "@ # ",
        "@ #<br>",
        "# @<br>",
    ];
    let switch = "<span role=switch style='display:inline-block;width:20px;height:14px'></span>";
    for field in ["<input type=checkbox>", "<input type=radio>", switch] {
        let mut cases: Vec<_> = items.iter().map(|item| (for_each_town(item), TOWNS)).collect();
        let grid =
            |item| format!("<div style='display:grid;grid-template-columns:99px 99px'>{}</div>", for_each_town(item));
        cases.push((grid("#<span>@</span>"), TOWNS));
        cases.push((grid("<span>@</span>#"), TOWNS));
        cases.push((format!("Town: {}", for_each_town("# @ ")), TOWNS));
        cases.push(("<ul><li># Lima<li>#<li># Rome</ul>".into(), &["Lima", "", "Rome"]));
        cases.iter_mut().for_each(|(html, _)| *html = html.replace('#', field));
        are_named(&cases);
    }
}

#[test]
fn a_caption_outranks_a_placeholder() {
    let items = [
        "<div><label style=display:block>@</label>#</div>",
        "<div>@</div>#",
        "<p>@ #</p>",
        "<div style=display:flex><div style=width:300px>@</div><div>#<small>Optional</small></div></div>",
        "<div><div>@</div><div>#<span>km</span></div></div>",
        "<div>#<label>@</label></div>",
    ];
    let mut cases: Vec<_> = items.iter().map(|item| (for_each_town(item), TOWNS)).collect();
    let columns = for_each_town("<div>@</div>") + &for_each_town("#");
    cases.push((format!("<div style='display:grid;grid-template-columns:1fr 1fr 1fr'>{columns}</div>"), TOWNS));
    cases
        .iter_mut()
        .for_each(|(html, _)| *html = html.replace('#', "<input placeholder=0.0>"));
    are_named(&cases);
}

#[test]
fn a_placeholder_outranks_what_is_no_caption() {
    are_named(&[
        ("<input placeholder=Mail>".into(), &["Mail"]),
        ("<p>We will write to you.</p><input placeholder=Mail>".into(), &["Mail"]),
        ("<p>Sign in</p><p><input placeholder=Mail><p><input placeholder=Code>".into(), &["Mail", "Code"]),
        ("<nav>Acme <input placeholder=Search></nav>".into(), &["Search"]),
        ("<p>12 results <input placeholder=Filter>".into(), &["Filter"]),
        ("<p role=alert>Try again</p><input placeholder=Mail>".into(), &["Mail"]),
    ]);
}

#[test]
fn a_field_is_found_by_its_caption_before_another_by_its_placeholder() {
    let page = "<body oninput=hit(event.target.name)><p>Nickname <input name=a placeholder=Name><p>Name <input name=b placeholder=Ann>";
    for name in ["Name", "Ann"] {
        sees(Site::new(page), vec![act("type", name, "x")], &["b"]);
    }
}

#[test]
fn checking_goes_to_the_box_among_namesakes() {
    let page = "<h2 onclick=hit('title')>Paid</h2><a href=#>Paid</a><button>Paid</button><input type=radio aria-label=Paid onclick=hit('radio')>\
        <p><a href=#>Late</a><p><label><input type=checkbox checked onclick=hit(checked)>Late (3)</label>";
    sees(Site::new(page), vec![act("check", "Paid", ()), act("uncheck", "Late", ())], &["radio", "false"]);
}

#[test]
fn a_fields_second_label_does_not_name_the_button_after_it() {
    let page =
        "<label for=t>Text</label><input id=t><label for=t>Markup works here</label><input type=submit value=Save>";
    let site = Site::new(page);
    site.task(&[]).done();
    crate::assert_has!(site.outline(0), "button \"Save\"");
}
