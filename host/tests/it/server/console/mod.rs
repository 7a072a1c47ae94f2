//! The console, in Chromium through Playwright. With BUCLE_SCREENSHOTS set to a folder, each screen is saved there.

use crate::support::service::Service;
use crate::support::*;
use axum::{http::StatusCode, response::Html};
use std::process::Command;

fn shop(paying: &str) -> Site {
    let tea = |(name, price)| format!("<li><b>{name}</b> <i>{price}</i>");
    let teas = [("Assam", "4.20"), ("Ceylon &lt;gold>", "5.10"), ("Darjeeling", "7.90")]
        .map(tea)
        .concat();
    let style = "<style>body { font: 32px/2 sans-serif; margin: 60px } button { font: inherit }</style>";
    let front = format!("{style}<h1>Tea shop</h1><ul>{teas}</ul><a href='/file?name=prices.txt'>Price list</a> ");
    Site::new(front + &button(paying, "paid")).page("/file", "Assam 4.20")
}

fn play(scenario: &str, site: &Site) {
    play_on(scenario, &Service::start(site, Setup::Alone, &["--policy", "no-personal-data"]), &site.origin);
}

pub fn play_on(scenario: &str, service: &Service, site: &str) {
    let ann = service.tenant("ann", &["--daily-cost", "5", "--max-running", "8", "--max-queued", "10000"]);
    ann.get("/v1/plugins").is(200);
    let browser = match scenario {
        "firefox" => json!(std::env::var("FIREFOX").expect("scripts/test installs Firefox")),
        _ => json!(relay::chromium_program()),
    };
    let setting = json!({
        "browser": browser, "server": service.url, "token": ann.token, "site": site,
        "goal": plugin("probe-goal"),
    });
    let mut node = Command::new("node");
    node.arg(root().join(format!("host/tests/it/server/console/{scenario}.js")));
    Ran::of(node.arg(setting.to_string())).ok();
}

#[test]
fn every_screen_works_at_two_widths_and_passes_axe() {
    let site = shop("Pay now").replies([click("Price list"), click("Pay")]);
    play("screens", &site);
    assert_eq!(site.hits(), ["paid"]);
}

#[test]
fn it_keeps_its_state_and_tells_of_faults() {
    play("faults", &shop("Pay &lt;i>now"));
}

#[test]
fn it_approves_one_run_of_two_and_guards_what_is_stored() {
    let site = Site::new("<button onclick=hit(location.search)>Pay now</button>");
    play("mistakes", &site);
    assert_eq!(site.hits(), ["?Assam"]);
}

#[test]
fn a_job_is_taught_rehearsed_and_run_and_its_rows_corrected() {
    let statuses = [200, 200, 422, 502];
    let countries = "<select name=country><option><option>Norway<option>United Kingdom</select>";
    let fields = format!("<label>Name <input name=name></label><label>Country {countries}</label>");
    let site = Site::new(format!("<form method=post action=/save>{fields}<button>Save</button></form>"))
        .replies([act("type", "Name", "Acme"), act("select", "Country", "Norway"), click("Save")])
        .route("/save", move |count| {
            let status = StatusCode::from_u16(*statuses.get(count).unwrap_or(&200)).unwrap();
            (status, Html(if status.is_success() { "Saved" } else { "<p role=alert>That name is too short" }))
        });
    play("sheet", &site);
    let saved = site
        .bodies()
        .into_iter()
        .enumerate()
        .filter(|(at, _)| statuses.get(*at).is_none_or(|it| *it == 200));
    let saved = Vec::from_iter(saved.map(|(_, body)| body.replace("name=", "").replace("&country=Norway", "")));
    assert_eq!(saved, ["Acme", "Ed&country=United+Kingdom", "Di", "Bob", "Cy", "Fay"]);
}

#[test]
fn large_lists_are_drawn_in_parts_and_an_idle_page_asks_nothing() {
    play("large", &Site::new(""));
}

#[test]
fn each_screen_says_when_it_cannot_be_read() {
    play("failing", &Site::new(""));
}

#[test]
fn a_write_is_watched_and_approved_in_firefox() {
    let form = "<form method=post action=/save><input name=tea value=Assam><button>Order</button></form>";
    let site = Site::new(form).page("/save", "Ordered").replies([click("Order")]);
    play("firefox", &site);
    assert_eq!(site.bodies(), ["tea=Assam"]);
}
