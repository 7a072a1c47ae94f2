//! What the model is shown of a page.

use crate::assert_has;
use crate::support::*;

const ICON: &str = "width=16 height=16 src='data:image/svg+xml,<svg xmlns=\"http://www.w3.org/2000/svg\"/>'";

pub fn outline(page: &str) -> String {
    let site = Site::new(page);
    site.task(&[]).done();
    site.outline(0)
}

/// Each case is a part of one page, so that they share a run.
#[track_caller]
pub fn reads(cases: &[(&str, &str, &str)]) {
    let page: String = cases.iter().map(|(name, html, _)| format!("<h6>{name}</h6><div>{html}</div>")).collect();
    let outline = outline(&page);
    let parts: Vec<_> = outline.split("###### ").skip(1).collect();
    let without_marks = |part: &str| {
        let pieces = part
            .split('[')
            .map(|piece| piece.trim_start_matches(|letter: char| letter.is_ascii_digit()));
        pieces.collect::<Vec<_>>().join("[")
    };
    let expected: Vec<_> = cases.iter().map(|(name, _, text)| format!("{name}\n{text}\n")).collect();
    let wrong: Vec<_> = parts
        .iter()
        .map(|part| without_marks(part))
        .zip(&expected)
        .filter(|(got, wanted)| got != *wanted)
        .collect();
    assert!(wrong.is_empty() && parts.len() == cases.len(), "{wrong:#?}\n{outline}");
}

#[test]
fn tables_keep_their_columns() {
    reads(&[
        ("empty", "<table><tr><th>A<th>B<th>C<tr><td>1<td>&nbsp;<td>3</table>", "| A | B | C |\n| 1 | | 3 |"),
        ("spans", "<table><tr><td rowspan=2>N<td colspan=2>W<tr><td>a<td>b</table>", "| N | W | W |\n| N | a | b |"),
        ("blocks and bars", "<table><tr><td><p>a<p>b<td>x|y</table>", "| a b | x\\|y |"),
        ("hidden column", "<table><tr><td>a<td hidden>b<td style=visibility:hidden>c<td>d</table>", "| a | | d |"),
        (
            "icons",
            &format!("<table><tr><td><img alt=Yes {ICON}><td><svg class=cross width=9 height=9></svg></table>"),
            "| Yes | (icon: cross) |",
        ),
        (
            "grid",
            "<div role=grid><div role=row><div role=gridcell>a</div><div role=gridcell aria-colindex=3>c</div></div></div>",
            "| a | | c |",
        ),
        ("layout", "<table><tr><td>Menu<td><p>Intro<table><tr><td>a<td>b</table></table>", "Menu\nIntro\n| a | b |"),
        ("columns without a table", "<div style=display:flex><p>Ann<p>Oslo</div><p>Bo", "Ann\tOslo\nBo"),
    ]);
}

#[test]
fn fields_are_named_by_label_or_column() {
    reads(&[
        (
            "column",
            "<table><tr><th>Name<th>City<tr><td>Acme<td><input placeholder=Oslo></table>",
            "| Name | City |\n| Acme | [] textbox \"City\" placeholder=\"Oslo\" |",
        ),
        (
            "untitled column",
            "<table><tr><th>Name<th><tr><td>Acme<td><input type=checkbox name=pick></table>",
            "| Name | |\n| Acme | [] checkbox (pick) |",
        ),
        ("form as a table", "<table><tr><td>Town:<td><input></table>", "| Town: | [] textbox \"Town:\" |"),
        (
            "label once",
            "<label for=a>Zip</label> <input id=a value=1 required>",
            "[] textbox \"Zip\" value=\"1\" required",
        ),
        (
            "heading over a row",
            "<h3>9 rows</h3><input name=column><input name=value>",
            "### 9 rows\n[] textbox (column) [] textbox (value)",
        ),
    ]);
}

#[test]
fn a_control_is_listed_once_and_told_from_its_twins() {
    let squares = "<i class=day onclick=0 style='display:inline-block;width:9px;height:9px'></i>".repeat(3);
    reads(&[
        ("in prose", "See <a href=/terms?v=2>terms</a> first", "See [] link \"terms\" → /terms?v=2 first"),
        ("wrapped", "<span onclick=0><button aria-label=Add><i onclick=0>+</i></button></span>", "[] button \"Add\""),
        (
            "nameless",
            "<button class='btn x pen'></button><button class='btn x bin'></button>",
            "[] button (pen btn) [] button (bin btn)",
        ),
        (
            "named",
            "<button level=1>H</button><button level=2>H</button>",
            "[] button \"H\" (level=1) [] button \"H\" (level=2)",
        ),
        ("says more", "<button aria-label=Cart>3 items</button>", "[] button \"Cart\" text=\"3 items\""),
        ("few squares", &squares, "[] clickable (day) [] clickable (day) [] clickable (day)"),
        (
            "replaced list",
            "<select aria-label=Fruit aria-hidden=true style='width:1px;height:1px;position:absolute'></select>\
            <span role=combobox aria-labelledby=c><span id=c role=textbox aria-readonly=true>Pear</span></span>",
            "[] combobox \"Fruit\" value=\"Pear\"",
        ),
    ]);
    assert_eq!(
        outline(&(squares.repeat(100) + "<p>End")),
        "[1] clickable (day) (and 299 more like it, up to 300)\nEnd\n"
    );
}

#[test]
fn what_nobody_could_see_is_left_out() {
    let styled = |css: &str| format!("a<div style='{css}'>unseen</div>");
    let behind = "<div style=position:relative><div style='position:absolute;inset:0;background:#000'></div>\
        <p style='position:relative;color:#fff'>seen</div>";
    reads(&[
        ("transparent", &styled("opacity:0"), "a"),
        ("off the page", &styled("position:absolute;left:-9999px"), "a"),
        ("tiny", &styled("font-size:1px"), "a"),
        ("clipped", &styled("width:1px;height:1px;overflow:hidden"), "a"),
        ("white on white", &styled("color:#fefefe"), "a"),
        ("closed drawer", &styled("position:fixed;left:100vw;top:0"), "a"),
        ("letters", "a&#xE0041;&#x200B;b", "ab"),
        ("white on a box behind it", behind, "seen"),
        ("hidden from screen readers only", "<p aria-hidden=true>seen", "seen"),
        ("still a name", "<button><span style=opacity:0>Close</span></button>", "[] button \"Close\""),
        (
            "beyond a box that clips",
            "<div style='overflow:hidden;white-space:nowrap'>a <span style=margin-left:1300px>seen</span></div>",
            "a seen",
        ),
    ]);
}

#[test]
fn indentation_and_panes_are_kept() {
    let lines = "<div style='position:relative;height:60px'><div style='position:absolute;top:40px'>&nbsp;&nbsp;b</div>\
        <div style='position:absolute;top:0'>a:</div><div style='position:absolute;top:20px;height:20px;width:9px'></div></div>";
    reads(&[
        ("pre", "<pre>a:\n\n    b: 1</pre>", "a:\n\n    b: 1"),
        ("placed lines", lines, "a:\n\n  b"),
        (
            "pane",
            "<div style='height:100px;overflow:auto'><p style='height:900px;margin:0'>Top</div>",
            "(a pane that scrolls, at 0 to 100 of 900 px)\nTop",
        ),
    ]);
}

#[test]
fn only_what_really_covers_the_page_hides_it() {
    let with = |layer: &str| outline(&format!("<button>Behind</button>{layer}"));
    let backdrop = "position:fixed;inset:0;background:#0008";
    for modal in [
        format!("<div style='{backdrop}'></div><div style='position:fixed;top:99px'><button>Inside</button></div>"),
        "<dialog id=d><button>Inside</button></dialog><script>d.showModal()</script>".into(),
    ] {
        let outline = with(&modal);
        assert_has!(outline, "Inside", "covers the rest");
        assert!(!outline.contains("Behind"), "{outline}");
    }
    let harmless = format!(
        "<div style='{backdrop};pointer-events:none'></div><div style='{backdrop};z-index:-1'></div>\
        <dialog open style='position:fixed;bottom:0'>Cookies</dialog>"
    );
    assert_eq!(with(&harmless), "[1] button \"Behind\"\n(dialog)\nCookies\n");
}

#[test]
fn a_mark_stays_with_its_node() {
    let page = "<button onclick=\"this.before(Object.assign(document.createElement('button'), {textContent: 'New'}))\">Add</button>";
    let site = Site::new(page).replies([act("click", 1, ())]);
    site.task(&[]).done();
    assert_eq!(site.outline(1), "[2] button \"New\" [1] button \"Add\"\n");
}

#[test]
fn only_the_budget_cuts_and_find_reaches_the_rest() {
    let rows: String = (0..900)
        .map(|row| format!("<tr><td>Row {row}<td><button onclick=hit({row})>Go</button>"))
        .collect();
    let note = "long ".repeat(300) + "end";
    let site = Site::new(format!("<textarea aria-label=Note>{note}</textarea><table><tr><th>Name<th>Do{rows}</table>"));
    let site = site.replies([act("find", (), "row 870"), act("click", 872, ())]);
    site.task(&["--set", "page_budget=6000"]).done();
    assert!(site.outline(0).chars().count() <= 6000 && !site.prompt(0).contains("Row 870"));
    assert_has!(site.outline(0), note, "| Row 0 |", "(cut to fit the budget: ");
    assert_has!(site.prompt(1), "| Name | Do |\n…\n| Row 870 | [872] button \"Go\" |");
    assert_eq!(site.hits(), ["870"]);
    assert_has!(site.outline(2), "| Name | Do |", "| Row 870 |");
}

#[test]
fn find_cannot_test_a_guess_at_a_secret() {
    let site = Site::new("<p>Key: hunter2-secret, harmless")
        .replies([act("find", (), "hunter2"), act("find", (), "harmless")]);
    Ran::of(site.task_command(&["--secret", "PW@$SITE"]).env("PW", "hunter2-secret")).done();
    assert_has!(site.prompt(1), "No line of the page has these words");
    assert_has!(site.prompt(2), "Lines with these words: 1.\nKey: [hidden], harmless");
}

#[test]
fn marks_hide_no_text() {
    let count_ink = |tag: &str| {
        let line = format!(
            "<div style='font:bold 15px/16px sans-serif'><{tag} href=/ style='color:#0ff;text-decoration:none'>Slow parser in a wide link 45</{tag}></div>"
        );
        let site = Site::new(line.repeat(6));
        site.task(&["--viewport", "400x200"]).done();
        let pixels = site.image(0).2;
        [[0, 255, 255], [20, 90, 200]].map(|colour| pixels.iter().filter(|pixel| **pixel == colour).count())
    };
    let [plain, no_marks] = count_ink("span");
    let [marked, marks] = count_ink("a");
    assert!(plain > 0 && marked * 100 >= plain * 97, "{marked} of {plain}");
    assert!(no_marks == 0 && marks > 0);
}

#[test]
fn a_side_panel_covers_nothing_and_a_lopsided_table_costs_little() {
    let panel = "<dialog open style='position:fixed;inset:0 0 0 auto;width:320px;height:100%;margin:0'>Help</dialog>";
    let table = format!("<table><tr>{}{}</table>", "<td>".repeat(3000), "<tr><td>".repeat(3000));
    assert_has!(
        outline(&format!("<button>Behind</button>{panel}{table}<table><tr><td>a<td>b</table>")),
        "Behind",
        "| a | b |"
    );
}

#[test]
fn a_page_full_of_links_and_lists_is_sparing_and_find_is_not() {
    let list = format!(
        "<select aria-label=Size>{}</select>",
        (0..30).map(|size| format!("<option>{size}")).collect::<String>()
    );
    let links = format!("<a href=/help/>Questions</a><a href=/c/{}>Fix</a>", "0af".repeat(13))
        + &"<a href=/ann>Ann</a>".repeat(20);
    let code = "<div onclick=0><pre>a:\n  b</pre></div>";
    let site = Site::new(format!("{list}{list}<p>{links}</p>{code}")).replies([act("find", (), "Questions")]);
    site.task(&[]).done();
    assert_has!(
        site.outline(0),
        "options as in 1",
        "[3] link \"Questions\" [4] link \"Fix\" → /c/0af0… [5]",
        "a:\n  b"
    );
    assert_has!(site.prompt(1), "\"Questions\" → /help/", "0af".repeat(13));
}

#[test]
fn a_link_without_an_address_has_a_mark_under_a_pointer_cursor() {
    reads(&[
        (
            "table",
            "<table><tr style=cursor:pointer><td><a>N-7</a><td><span data-action=pay>Pay</span></table>",
            "| [] row [] clickable \"N-7\" | [] clickable \"Pay\" |",
        ),
        ("card", "<div style=cursor:pointer>Ann <a>Edit</a></div>", "[] clickable: Ann [] clickable \"Edit\""),
        ("tab", "<div role=tab style=cursor:pointer><a>Home</a></div>", "[] tab \"Home\""),
        ("focused part", "<div role=option><span tabindex=0>Ann</span></div>", "[] option \"Ann\""),
        ("no pointer", "<a>Here</a>", "Here"),
    ]);
}
