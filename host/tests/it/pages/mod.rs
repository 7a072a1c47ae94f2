//! Real pages.

mod acting;
mod captions;
mod clipping;
mod downloads;
mod finding;
mod huge;
mod keeping;
mod outline;
mod plans;
mod settling;
mod telling;
mod verbs;
mod widgets;

use crate::support::*;

/// Runs `task` and checks all that the page saw happen.
#[track_caller]
fn sees(site: Site, replies: Vec<Answer>, hits: &[&str]) -> Site {
    let site = site.replies(replies);
    let ran = site.task(&["--allow", "$OTHER", "--max-stalls", "20"]).done();
    assert_eq!(site.hits(), hits, "{}", ran.printed);
    site
}

fn clicks(names: &[&str]) -> Vec<Answer> {
    names.iter().map(|name| click(name)).collect()
}
