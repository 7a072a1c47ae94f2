//! What the host enforces whatever the goal, the policies and the page say.
//!
//! [`Grants`] say where a run may go, and the [`Proxy`] holds a browser's connections to that. [`Secrets`] say what may
//! be typed where. [`admit`] checks an action against both, and a [`Redactor`] takes a page's tokens out of a request.
//! The [`Ledger`] keeps the receipts of a job's writes.

mod address;
mod admission;
mod allowlist;
mod free_text;
mod grants;
mod guesses;
mod keys;
mod one_time;
mod origin;
mod proxy;
mod redaction;
mod secrets;
mod upstream;
mod writes;

pub use admission::admit;
pub use free_text::without_credentials;
pub use grants::Grants;
pub use guesses::GuessGuard;
pub use keys::Chord;
pub use one_time::CodeMaker;
pub use origin::{OriginRule, is_same_site, parse_start_url, without_userinfo};
pub use proxy::{ConnectionCheck, Proxy, ProxyPort, Route};
pub use redaction::{Audience, Redactor, credential_masker};
pub use secrets::{Secret, SecretUse, Secrets, check_secret_name};
pub use upstream::Upstream;
pub use writes::{Admission, Entered, Ledger, SharedLedger, Unfinished, WriteAnswer};
