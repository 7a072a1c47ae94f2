//! Builds the frozen source against today's SDK.

#[rustfmt::skip]
#[allow(dead_code, clippy::type_complexity, reason = "it lists signatures, and is never edited")]
#[path = "../../../../host/tests/fixtures/0.1/api/plugin.rs"]
mod plugin;

#[rustfmt::skip]
#[allow(dead_code, clippy::type_complexity, reason = "it lists signatures, and is never edited")]
#[path = "../../../../host/tests/fixtures/0.2/api/plugin.rs"]
mod added_in_0_2;
