//! `bucle serve`.

macro_rules! in_both_modes {
    ($($test:ident),*) => {
        mod alone {
            $(#[test] fn $test() { super::$test(super::Setup::Alone) })*
        }
        #[cfg(feature = "temporal")]
        mod with_workers {
            $(#[test] fn $test() { super::$test(super::Setup::Cluster) })*
        }
    };
}

macro_rules! on_both_databases {
    ($($test:ident),*) => {
        mod on_sqlite {
            $(#[test] fn $test() { super::$test(super::Setup::Alone) })*
        }
        mod on_postgres {
            $(#[test] fn $test() { super::$test(super::Setup::OnPostgres) })*
        }
    };
}

mod api;
pub mod console;
mod hooks;
mod imposing;
mod jobs;
mod listing;
mod live;
mod operating;
mod replicas;
mod schedules;
mod sessions;
mod sheets;
mod tenancy;
mod url_logins;

use crate::support::*;

/// Clicks, and then waits for a model that takes its time.
pub fn slow_site(milliseconds: u64) -> Site {
    Site::new("<button onclick=hit(location.search)>Go</button>").script(move |_| Answer::from("x").after(milliseconds))
}

pub fn click_and_think() -> Value {
    json!([["click", "button"], ["ask", 1, 1]])
}
