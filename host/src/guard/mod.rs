//! What the host enforces whatever the goal, the policies and the page say.

mod address;
mod admission;
mod grants;
mod guesses;
mod keys;
mod mask;
mod mask_events;
mod one_time;
mod origin;
mod peer;
mod proxy;
mod redaction;
mod secrets;
mod upstream;

pub use admission::admit;
pub use grants::Grants;
pub use guesses::GuessGuard;
pub use keys::Chord;
pub use mask::{Masker, may_be_chance};
pub use one_time::CodeMaker;
pub use origin::{OriginRule, is_same_site, parse_start_url, without_userinfo};
pub use proxy::{ConnectionCheck, Proxy, Route};
pub use redaction::{Audience, Redactor, credential_masker};
pub use secrets::{Secret, SecretUse, Secrets, check_secret_name};
pub use upstream::Upstream;
