//! A named pipe stands for a socket. Its name is random and kept in the socket's file, so no other user can take it
//! first. By default only its creator and administrators can write to a pipe.

use std::{io, path::Path, time::Duration};
use tokio::net::TcpStream;
use tokio::net::windows::named_pipe::ServerOptions;
use windows_sys::Win32::Foundation::ERROR_PIPE_BUSY;

pub use std::fs::File as LocalClient;
pub use tokio::net::windows::named_pipe::NamedPipeServer as LocalStream;

pub struct LocalListener {
    name: String,
    waiting: LocalStream,
}

impl LocalListener {
    pub fn bind(path: &Path) -> io::Result<Self> {
        let mut random = [0; 16];
        getrandom::fill(&mut random).map_err(|error| io::Error::other(error.to_string()))?;
        let name = format!(r"\\.\pipe\bucle-{}", hex::encode(random));
        let waiting = ServerOptions::new().first_pipe_instance(true).create(&name)?;
        std::fs::write(path, &name)?;
        Ok(Self { name, waiting })
    }

    /// Each client takes an instance of the pipe, also one that has left again.
    pub async fn accept(&mut self) -> io::Result<LocalStream> {
        let connected = self.waiting.connect().await;
        let stream = std::mem::replace(&mut self.waiting, ServerOptions::new().create(&self.name)?);
        connected.map(|()| stream)
    }
}

pub fn connect_locally(path: &Path) -> io::Result<LocalClient> {
    let name = std::fs::read_to_string(path)?;
    for _ in 0..1000 {
        match LocalClient::options().read(true).write(true).open(&name) {
            Err(error) if error.raw_os_error() == Some(ERROR_PIPE_BUSY.cast_signed()) => {}
            opened => return opened,
        }
        std::thread::sleep(Duration::from_millis(5));
    }
    Err(io::ErrorKind::TimedOut.into())
}

pub fn set_send_timeout(_: &TcpStream, _: Duration) {}
