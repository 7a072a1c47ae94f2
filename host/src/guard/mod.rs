//! What the host enforces whatever the goal, the policies and the page say.

mod address;
mod admission;
mod grants;
mod guesses;
mod keys;
mod mask;
mod mask_events;
mod origin;
mod proxy;
mod secrets;

pub use admission::admit;
pub use grants::Grants;
pub use guesses::GuessGuard;
pub use keys::Chord;
pub use mask::Masker;
pub use origin::{OriginRule, parse_start_url};
pub use proxy::{ConnectionCheck, Proxy};
pub use secrets::{Secret, Secrets, check_secret_name};
