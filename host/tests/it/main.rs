//! Tests of the real binary, with real Chromium, components and servers. `scripts/test` installs what they need.

mod access;
mod apps;
mod authoring;
mod browsers;
mod compatibility;
mod declarations;
mod extracting;
mod extracting_numbers;
mod faults;
#[cfg(feature = "temporal")]
mod fleet;
mod goals;
mod job_memory;
mod library;
mod mcp;
mod messages;
mod model;
mod network;
mod outflows;
mod packages;
mod pages;
mod permits;
mod policies;
mod privacy;
mod receipts;
mod recipes;
mod requests;
mod sandbox;
mod secrets;
mod server;
mod sharing;
mod support;
mod traces;
mod vendors;
