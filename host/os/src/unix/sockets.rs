//! Sockets between one user's processes, and the options of others.

use std::{io, path::Path, time::Duration};
use tokio::net::{TcpStream, UnixListener};

pub use std::os::unix::net::UnixStream as LocalClient;
pub use tokio::net::UnixStream as LocalStream;

pub struct LocalListener(UnixListener);

impl LocalListener {
    /// The path has to be in a private folder. Removing it keeps further clients away.
    pub fn bind(path: &Path) -> io::Result<Self> {
        UnixListener::bind(path).map(Self)
    }

    /// Fails for another user's process. No client is lost if the future is dropped.
    pub async fn accept(&mut self) -> io::Result<LocalStream> {
        let (stream, _) = self.0.accept().await?;
        let is_own = stream.peer_cred()?.uid() == super::files::user();
        is_own.then_some(stream).ok_or_else(|| io::ErrorKind::PermissionDenied.into())
    }
}

pub fn connect_locally(path: &Path) -> io::Result<LocalClient> {
    LocalClient::connect(path)
}

/// Cuts off a peer that takes nothing for this long. Only Linux can.
#[cfg_attr(not(target_os = "linux"), expect(unused_variables))]
pub fn set_send_timeout(stream: &TcpStream, time: Duration) {
    #[cfg(target_os = "linux")]
    let _ = socket2::SockRef::from(stream).set_tcp_user_timeout(Some(time));
}
