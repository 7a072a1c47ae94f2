//! Lets an MCP client or a shell drive a session, and call goals as tools.
//!
//! `transport` and `handler` speak MCP, and `shell` its own lines. `tools` is the table that both offer. `repeats` runs
//! each call apart from its request, and `dispatcher` holds each client's `conversation`, which does the work.

mod acting;
mod action_tools;
mod arguments;
mod calls;
mod changes;
mod config;
mod conversation;
mod dispatcher;
mod goals;
mod handler;
mod log_tools;
mod output;
mod pointer_tools;
mod read_tools;
mod repeats;
mod results;
mod screen;
mod shell;
mod targets;
mod tools;
mod traces;
mod transport;

pub use config::{McpSpec, ServerConfig};
pub use shell::{ShellCall, ShellUpdate, serve_shell};
pub use tools::{Argument, PREFIX, TOOLS, Tool};
pub use transport::{HTTP_PATH, serve_http, serve_stdio};
