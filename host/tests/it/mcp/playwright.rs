//! What a client that knows Playwright MCP expects.

use super::*;
use crate::assert_has;

#[test]
fn arguments_may_come_as_strings() {
    let site = Site::new(
        "<form onsubmit=\"hit([...new FormData(this).values()]); return false\"><label>Count <input name=c></label>\
         <label>Size <select name=s><option>S<option>M</select></label><label>City <input name=t></label><button>Send</button></form>",
    );
    let mut client = Client::new(&site, &[]);
    client.opens(&site.origin);
    client.does("fill_form", json!({"fields": r#"[{"target": "City", "value": "Oslo"}]"#}));
    client.does("select_option", json!({"target": "Size", "values": "M"}));
    client.does("type", json!({"target": "Count", "element": "the count", "text": 12, "submit": "True"}));
    client.does("tabs", json!({"action": "select", "index": "0"}));
    assert_eq!(site.hits(), ["12,M,Oslo"]);
}

#[test]
fn parts_patterns_keys_and_several_files() {
    let files = folder();
    let [first, second] = ["a.txt", "b.txt"].map(|name| path(&files, name));
    for file in [&first, &second] {
        std::fs::write(file, "x").unwrap();
    }
    let site = Site::new(
        "<script>const names = (files) => hit([...files].map((file) => file.name))</script>\
         <nav aria-label=Menu><a href=/a>Alpha</a></nav><p>Order 1042<p>Order 1043<p>Order none\
         <p><label>Code <input onkeydown=\"event.key.length == 1 && !event.ctrlKey && hit(event.key)\"></label>\
         <p><label>Scans <input type=file multiple onchange=names(this.files)></label>\
         <p ondragover='return false' ondrop='names(event.dataTransfer.files); return false'>Drop here",
    );
    let mut client = Client::new(&site, &["--upload", &first, "--upload", &second]);
    client.opens(&site.origin);
    let part = client.does("snapshot", json!({"target": "Alpha", "boxes": true}));
    assert!(part.contains("Alpha") && !part.contains("1042"), "{part}");
    let found = client.does("find", json!({"regex": r"/order \d+/i", "maxResults": 1}));
    assert!(found.contains("match: 2") && found.contains("1042") && !found.contains("1043"), "{found}");
    client.does("type", json!({"target": "Code", "text": "xy", "slowly": true}));
    client.does("file_upload", json!({"target": "Scans", "paths": ["a.txt", "b.txt"]}));
    client.does("drop", json!({"target": "Drop here", "paths": ["b.txt"]}));
    until("the drop has arrived", || site.hits().len() == 4);
    assert_eq!(site.hits(), ["x", "y", "a.txt,b.txt", "b.txt"]);
}

#[test]
fn the_screen_can_change_and_the_mouse_takes_points() {
    let site = Site::new(
        "<style>@media (prefers-color-scheme: light) { b { display: none } }</style><b>Night</b><p id=w></p>\
         <script>(onresize = () => w.textContent = 'Width ' + innerWidth)()</script>\
         <button style='position: absolute; left: 200px; top: 200px; width: 50px; height: 50px' onclick=hit(event.clientX)>Go</button>",
    );
    assert!(!Client::new(&site, &[]).list().to_string().contains("mouse_click_xy"));
    let mut client = Client::new(&site, &["--caps", "vision", "--device", "Pixel 7", "--headless", "--isolated"]);
    assert_has!(client.list(), "mouse_click_xy");
    let page = client.opens(&site.origin);
    assert!(page.contains("Width 412") && !page.contains("Night"), "{page}");
    assert_has!(client.does("resize", json!({"width": 700, "height": 500})), "Width 700");
    assert_has!(client.does("emulate_media", json!({"colorScheme": "dark"})), "Night");
    assert_has!(client.fails("mouse_click_xy", json!({"x": 900, "y": 10})), "700 by 500");
    client.does("mouse_click_xy", json!({"x": 220, "y": 220}));
    assert_eq!(site.hits(), ["220"]);
}

#[test]
fn localhost_is_one_flag_away_and_a_block_outranks_it() {
    let site = Site::new("<h1>Mine</h1><img src=$FORBIDDEN/pixel>");
    let with = |flags: &[&str]| Client::over_stdio(bucle(&["mcp"]).args(flags), "auto", None);
    assert_has!(with(&[]).fails("navigate", json!({"url": site.other})), "--allow-localhost");
    assert_has!(with(&["--allow-localhost", "--blocked-origins", &site.forbidden]).opens(&site.other), "Mine");
    assert!(site.trespasses().is_empty());
    with(&["--allow-localhost"]).opens(&site.other);
    assert!(!site.trespasses().is_empty());
}

#[test]
fn the_official_typescript_client_does_a_job() {
    let site =
        Site::new("<form method=post action=/buy><label>Item <input name=item></label><button>Buy now</button></form>")
            .page("/buy", "Thank you");
    let mut command = Command::new("node");
    command
        .arg(root().join("host/tests/it/mcp/client.js"))
        .arg(env!("CARGO_BIN_EXE_bucle"))
        .arg(&site.origin);
    let told = Ran::of(command.env("BUCLE_CACHE_DIR", scratch().join("cache"))).ok().result;
    assert_eq!(site.bodies(), ["item=Lamp"]);
    assert_has!(told["approved"], "Thank you");
    assert_has!(told["unanswered"], "FAILED");
    assert_eq!(told["withdrawn"], 1);
}
