//! Reaches a browser, and speaks CDP with it: chromiumoxide's typed commands and events, over our own transport.

mod browser;
mod cdp;
mod launch;
mod pausing;
mod pool;
mod remote;
mod transport;

pub use browser::{Browser, BrowserSource, BrowserSupply};
pub use cdp::{BROWSER, Call, Connection, Listener, RawEvent, auto_attach};
pub use launch::lacks_own_sandbox;
pub use pausing::Pausing;
pub use pool::Browsers;
pub use remote::scrapeless_url;
