//! Tests of the real binary, with real Chromium, components and servers. `scripts/test` installs what they need.

mod authoring;
mod browsers;
#[cfg(feature = "temporal")]
mod fleet;
mod goals;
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
