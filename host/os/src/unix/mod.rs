//! Linux and macOS.

mod files;
mod processes;
mod sockets;
mod terminal;

pub use files::*;
pub use processes::*;
pub use sockets::*;
pub use terminal::*;
