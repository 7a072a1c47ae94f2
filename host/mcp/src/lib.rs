//! Lets an MCP client drive a session, and call goals as tools.
//!
//! `transport` and `handler` speak the protocol, and `calls` runs each call apart from its request. `dispatcher` holds
//! each client's `conversation`, which does the work in `action_tools` and `read_tools`.

mod action_tools;
mod calls;
mod changes;
mod config;
mod conversation;
mod dispatcher;
mod goals;
mod handler;
mod output;
mod read_tools;
mod targets;
mod tools;
mod traces;
mod transport;

pub use config::{McpSpec, ServerConfig};
pub use transport::{HTTP_PATH, serve_http, serve_stdio};
