//! `bucle serve`.

mod api;
mod operating;
mod web;

use crate::support::*;

/// Clicks, and then waits for a model that takes its time.
pub fn slow_site(milliseconds: u64) -> Site {
    Site::new("<button onclick=hit(location.search)>Go</button>").script(move |_| Answer::from("x").after(milliseconds))
}

pub fn click_and_think() -> Value {
    json!([["click", "button"], ["ask", 1, 1]])
}
