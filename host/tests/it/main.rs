//! Tests of the real binary, with real Chromium, components and servers. `scripts/test` installs what they need.

mod apps;
mod architecture;
mod authoring;
mod browsers;
mod extracting;
mod faults;
#[cfg(feature = "temporal")]
mod fleet;
mod goals;
mod library;
mod model;
mod network;
mod pages;
mod policies;
mod promises;
mod sandbox;
mod secrets;
mod server;
mod support;
mod traces;
