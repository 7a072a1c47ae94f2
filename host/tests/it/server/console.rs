//! The console, in Chromium through Playwright. With BUCLE_SCREENSHOTS set to a folder, each screen is saved there.

use crate::support::service::Service;
use crate::support::*;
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
    let service = Service::start(site, Setup::Alone, &["--policy", "no-personal-data"]);
    let ann = service.tenant("ann", &["--daily-cost", "5", "--max-running", "8"]);
    ann.get("/v1/plugins").is(200);
    let setting = json!({
        "browser": relay::chromium_program(), "server": service.url, "token": ann.token, "site": site.origin,
        "goal": plugin("probe-goal"),
    });
    let mut node = Command::new("node");
    Ran::of(
        node.arg(root().join("host/tests/it/server/console.js"))
            .args([scenario, &setting.to_string()]),
    )
    .ok();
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
