//! Finds the browser that a person has open, and connects to it with their consent.

use super::cdp::Connection;
use super::remote::{self, Endpoint};
use anyhow::{Context, bail, ensure};
use bucle_core::files::{blocking, read_capped};
use std::io;
use std::path::Path;
use std::time::{Duration, SystemTime};

/// A browser writes this into its data folder while debugging is on, and may leave it behind.
const PORT_FILE: &str = "DevToolsActivePort";
const ADVICE: &str = "open it, go to chrome://inspect/#remote-debugging, and turn on \"Allow remote debugging\". That \
    takes version 144 or later";

#[derive(Clone)]
pub struct OwnChrome {
    /// A make or a data folder; empty for whichever is open.
    pub wanted: String,
}

/// When it began to listen, and where.
fn announced_in(folder: &Path) -> Option<(SystemTime, String)> {
    let file = folder.join(PORT_FILE);
    let text = String::from_utf8(read_capped(&file, 1000).ok()?).ok()?;
    let (port, path) = text.trim().split_once('\n')?;
    let port: u16 = port.trim().parse().ok().filter(|_| path.starts_with('/'))?;
    Some((file.metadata().ok()?.modified().ok()?, format!("ws://127.0.0.1:{port}{path}")))
}

impl OwnChrome {
    /// The latest first.
    fn addresses(&self) -> anyhow::Result<Vec<String>> {
        let mut folders = bucle_os::browsers::data_folders(&self.wanted);
        if folders.is_empty() {
            let given = Path::new(&self.wanted).canonicalize();
            let given =
                given.with_context(|| format!("{} is not chrome, chromium, edge, brave or a folder", self.wanted))?;
            // The browser's own page shows the path of a profile, which lies inside the data folder.
            folders = given.ancestors().take(2).map(Into::into).collect();
        }
        let mut found = Vec::from_iter(folders.iter().filter_map(|folder| announced_in(folder)));
        found.sort();
        Ok(found.into_iter().rev().map(|(_, address)| address).collect())
    }

    /// Each connection makes the browser ask its person, so none is made just to look.
    pub(super) async fn connect(&self, patience: Duration) -> anyhow::Result<Connection> {
        let this = self.clone();
        for address in blocking(move || this.addresses()).await? {
            let error = match remote::connect(&Endpoint::new(&address, &[])?, patience).await {
                Ok(connection) => return Ok(connection),
                Err(error) => error,
            };
            let is_gone = error
                .downcast_ref()
                .is_some_and(|cause: &io::Error| cause.kind() == io::ErrorKind::ConnectionRefused);
            ensure!(is_gone, "your browser did not allow the connection; try again, and choose Allow when it asks");
        }
        bail!("no browser of yours is open for debugging; {ADVICE}")
    }
}
