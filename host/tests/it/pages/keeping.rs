//! The reading of a large page is kept between steps, and must never be stale.

use crate::assert_has;
use crate::support::*;
use rand::{RngExt, SeedableRng};

const KEPT: &str = "the page is as it was last read";
/// A page with one of these is read afresh every time.
const CLOSED_ROOT: &str =
    "<p id=shut hidden></p><script>shut.attachShadow({mode: 'closed'}).innerHTML = '<i></i>'</script>";

const PAGE: &str = "<!doctype html><style id=sheet>body { margin: 0; height: 9000px } #menu a { visibility: hidden }
    #menu:hover a { visibility: visible } header { position: fixed; top: 0; right: 0 } h2 { position: sticky; top: 40px }</style>
    <div id=menu style='height: 50px; width: 300px; margin-top: 20px'>Menu <a href=#>Item</a></div><header><button>Fixed</button></header>
    <p id=words>Words</p><button id=named>Named</button><span id=plain>Plain</span><a id=fading href=#>Fading</a>
    <input id=field aria-label=Field><input id=box type=checkbox aria-label=Box>
    <select id=list aria-label=List><option>One<option>Two</select><p id=host></p><p id=later></p>
    <div id=pane style='height: 40px; overflow: auto'><div style='height: 900px'><button>In pane</button></div></div>
    <iframe id=frame srcdoc='<button id=inner>Inner</button>'></iframe>
    <section style='height: 2000px'><h2><a href=#>Sticky</a></h2></section>
    <div id=sentinel style='margin-top: 3000px'>End</div><div id=padding></div>
    <script>
    padding.innerHTML = '<b></b>'.repeat(1200);
    host.attachShadow({mode: 'open'}).innerHTML = '<button>Shadow</button>';
    new IntersectionObserver(([seen]) => seen.isIntersecting && sentinel.append(' and more')).observe(sentinel);
    addEventListener('scroll', (event) => event.stopPropagation(), true);
    let n = 0;
    onkeydown = () => changes[n++]();
    </script>";

/// Each changes what a goal sees. `n` counts them.
const CHANGES: &[(&str, &str)] = &[
    ("text", "words.firstChild.data = 'Words s3cret-word ' + n"),
    ("an attribute", "named.ariaLabel = 'Renamed ' + n"),
    ("a style sheet", "sheet.sheet.insertRule(`#named { margin-left: ${n}px }`, sheet.sheet.cssRules.length)"),
    ("a value", "field.value = n"),
    ("a check", "box.checked ^= 1"),
    ("a choice", "list.selectedIndex ^= 1"),
    ("a pane", "pane.scrollTop = 7 * n"),
    ("a frame", "frame.contentDocument.getElementById('inner').ariaLabel = 'Inner ' + n"),
    ("an open shadow root", "host.shadowRoot.firstChild.ariaLabel = 'Shadow ' + n"),
    ("scrolling", "scrollTo(0, 600 + 11 * n)"),
    ("scrolling past what sticks", "scrollTo(0, 3000 + n)"),
    ("lazy content", "scrollTo(0, 5000 + n)"),
    ("scrolling back", "scrollTo(0, 0)"),
    ("a listener", "plain.onclick = () => {}"),
    ("a listener's removal", "plain.onclick = null"),
];

/// What the goal saw at each look, and how often a kept reading served.
fn looks(site: Site, script: Vec<Value>) -> (Vec<Value>, usize) {
    let flags = ["-v", "--max-steps", "500", "--max-stalls", "500", "--secret", "PW@$SITE", "--allow", "$OTHER"];
    let ran = Ran::of(site.probe_command(script.into(), &flags).env("PW", "s3cret-word")).done();
    assert!(!ran.printed.contains("s3cret"));
    let seen = ran.result["output"]["seen"].to_string().replace(&site.origin, "");
    (serde_json::from_str(&seen).unwrap(), ran.printed.matches(KEPT).count())
}

fn with_changes(extra: &str, changes: &[&str]) -> Site {
    let listed: Vec<_> = changes.iter().map(|change| format!("() => {{ {change} }}")).collect();
    let page = format!("{PAGE}{extra}<script>const changes = [{}]</script>", listed.join(",\n"));
    Site::new(page).script(|_| Answer::from("x").after(900))
}

/// Looks until the reading is kept, and then once after each change.
fn pressing(times: usize) -> Vec<Value> {
    let each = [json!(["press", "x"]), json!(["page"])];
    [vec![json!(["log"]), json!(["log"]), json!(["page"])], each.iter().cycle().take(2 * times).cloned().collect()]
        .concat()
}

/// Returns the looks, which are the same whether or not the reading is kept.
fn kept_and_fresh(changes: &[&str]) -> Vec<Value> {
    let (fresh, never) = looks(with_changes(CLOSED_ROOT, changes), pressing(changes.len()));
    let (kept, served) = looks(with_changes("", changes), pressing(changes.len()));
    assert!(never == 0 && served > changes.len(), "{never} and {served}");
    for (number, (kept, fresh)) in kept.iter().zip(&fresh).enumerate() {
        assert_eq!(kept, fresh, "after {:?}", changes[..number].last());
    }
    kept
}

#[test]
fn each_kind_of_change_shows() {
    let seen = kept_and_fresh(&Vec::from_iter(CHANGES.iter().map(|(_, change)| *change)));
    for ((kind, _), pair) in CHANGES.iter().zip(seen.windows(2)) {
        assert_ne!(pair[0], pair[1], "{kind}");
    }
    assert_has!(seen.last().unwrap(), "Words [hidden] 1", "End and more");
}

#[test]
fn kept_and_fresh_readings_agree_over_random_changes() {
    let mut random = rand::rngs::StdRng::seed_from_u64(20);
    let mut pick = || CHANGES.get(random.random_range(0..CHANGES.len() + 3)).map_or("", |(_, change)| change);
    let changes: Vec<_> = (0..30).map(|_| [pick(), pick()].join(";")).collect();
    kept_and_fresh(&Vec::from_iter(changes.iter().map(String::as_str)));
}

#[test]
fn a_hover_an_animation_and_a_closed_shadow_root_show() {
    let changes = [
        "fading.animate({visibility: ['hidden', 'hidden']}, {delay: 700, fill: 'forwards'})",
        "window.root = later.attachShadow({mode: 'closed'}); root.innerHTML = '<button>Sealed</button>'",
        "root.firstChild.ariaLabel = 'Resealed'",
    ];
    let (press, page) = (json!(["press", "x"]), json!(["page"]));
    let more = json!([["click-at", 290, 40], page, press, ["ask", 1, 1], page, press, page, press, page]);
    let (seen, served) = looks(with_changes("", &changes), [pressing(0), more.as_array().unwrap().clone()].concat());
    let shows = |word: &str| Vec::from_iter(seen.iter().map(|look| u8::from(look.to_string().contains(word))));
    assert_eq!(
        ["Item", "Fading", "Sealed", "Resealed"].map(shows),
        [[0, 1, 1, 1, 1], [1, 1, 0, 0, 0], [0, 0, 0, 1, 1], [0, 0, 0, 0, 1]]
    );
    assert!(served > 0);
}

#[test]
fn a_change_in_another_sites_frame_shows() {
    let site = with_changes("<iframe id=far src=$OTHER/far></iframe>", &["far.contentWindow.postMessage(1, '*')"]);
    let site = site.page("/far", "<button id=b>Far</button><script>onmessage = () => b.ariaLabel = 'Further'</script>");
    let (seen, _) =
        looks(site, [pressing(0), vec![json!(["press", "x"]), json!(["ask", 1, 1]), json!(["page"])]].concat());
    assert_has!(seen[0], "Far");
    assert_eq!(Vec::from_iter(seen.iter().map(|look| look.to_string().contains("Further"))), [false, true]);
}

#[test]
fn a_change_in_a_frame_without_scripts_shows() {
    let frame = "<iframe id=mail sandbox=allow-same-origin srcdoc='<button>Mail</button>'></iframe>";
    let (seen, _) =
        looks(with_changes(frame, &["mail.contentDocument.body.firstChild.ariaLabel = 'Post'"]), pressing(1));
    assert_eq!(Vec::from_iter(seen.iter().map(|look| look.to_string().contains("Post"))), [false, true]);
}

#[test]
fn the_picture_from_the_quiet_shows_the_page_as_it_is_read() {
    let page =
        "<!doctype html><style id=sheet>body { height: 9000px; background: rgb(0, 0, 0) }</style><p id=padding><script>
        padding.innerHTML = '<b></b>'.repeat(1200); let n = 0;
        const paint = () => sheet.sheet.cssRules[0].style.background = `rgb(${++n}, 0, 0)`;
        onscrollend = paint</script>";
    let site = Site::new(page).replies((0..5).map(|_| act("scroll", (), "down")));
    assert_has!(site.task(&["-v"]).done().printed, KEPT);
    assert_eq!([0, 1, 2, 3, 4, 5].map(|request| site.image(request).2[0][0]), [0, 1, 2, 3, 4, 5]);
}

#[test]
fn marks_that_were_drawn_ahead_are_those_of_the_page_as_it_is_read() {
    for padding in [0, 1200] {
        let page = format!(
            "<button id=moving>Moving</button><button>Pushed</button><p id=padding><script>
            padding.innerHTML = '<b></b>'.repeat({padding});
            onkeydown = () => moving.style.marginLeft = moving.style.marginLeft ? '' : '300px'</script>"
        );
        let site = Site::new(page).replies((0..4).map(|_| act("press", (), "x")));
        site.task(&["--max-stalls", "20"]).done();
        // The first picture is never drawn ahead.
        let is_as_at_first = [1, 2, 3, 4].map(|request| site.image(request) == site.image(0));
        assert_eq!(is_as_at_first, [false, true, false, true], "with {padding} more elements");
    }
}
