//! Windows.

mod files;
mod processes;
mod sockets;
mod terminal;

pub use files::*;
pub use processes::*;
pub use sockets::*;
pub use terminal::*;

/// For a call that fails with zero.
fn checked(returned: windows_sys::core::BOOL) -> std::io::Result<()> {
    if returned == 0 { Err(std::io::Error::last_os_error()) } else { Ok(()) }
}
