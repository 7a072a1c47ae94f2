//! Reaches a browser, and speaks CDP with it: chromiumoxide's typed commands and events, over our own transport.

mod browser;
mod cdp;
mod launch;
mod own_chrome;
mod pausing;
mod pool;
mod profile;
mod program;
mod remote;
mod transport;
mod trust;

pub use browser::{Browser, BrowserSource, BrowserSupply, BrowserVersion};
pub use cdp::{BROWSER, Call, Connection, Listener, RawEvent, auto_attach};
pub use launch::{LaunchOptions, lacks_own_sandbox};
pub use own_chrome::OwnChrome;
pub use pausing::Pausing;
pub use pool::Browsers;
pub use program::{SNAP_ADVICE, find_program, is_snap};
pub use remote::{Endpoint, scrapeless_url};
pub use trust::{CERTUTIL_ADVICE, read_certificates};
