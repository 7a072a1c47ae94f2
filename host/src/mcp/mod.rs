//! Lets an MCP client drive a session, and call goals as tools.
//!
//! `transport` and `handler` speak the protocol, and `calls` runs each call apart from its request. `desk` holds each
//! client's `conversation`, which does the work in `acting` and `looking`.

mod acting;
mod calls;
mod changes;
mod conversation;
mod desk;
mod goals;
mod handler;
mod looking;
mod offer;
mod targets;
mod told;
mod tools;
mod traces;
mod transport;

pub use offer::{McpSpec, Offer};
pub use transport::{HTTP_PATH, serve_http, serve_stdio};
