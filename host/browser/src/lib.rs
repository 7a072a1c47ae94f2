//! Chromium over CDP.
//!
//! `connection` carries typed commands and events. `tabs` follows one context's events, with `network` for what its
//! pages request. `observe` reads the page, `act` works it, and a [`Context`] puts these together for one run.
//! `lesson` watches a person work the page, and `screen` shows it to one who is elsewhere.

mod act;
mod connection;
mod context;
mod error;
mod lesson;
mod login;
mod network;
mod observe;
mod options;
mod screen;
mod tabs;

pub use act::PersonInput;
pub use connection::{
    Browser, BrowserSource, BrowserSupply, Browsers, CERTUTIL_ADVICE, Endpoint, LaunchOptions, OwnChrome, SNAP_ADVICE,
    find_program, is_snap, lacks_own_sandbox, read_certificates, scrapeless_url,
};
pub use context::Context;
pub use lesson::{Rows, SECRET_NAMES, Teacher, Teaching};
pub use login::Login;
pub use network::{Gate, HeldRequest, WriteAhead, WriteAheadRequest};
pub use options::{ContextOptions, check_viewport};
pub use screen::{Frame, Screen};
pub use tabs::{Emulation, SpareContexts};
