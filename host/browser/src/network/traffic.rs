//! Tells the requests that an action started from polling and streams.

use super::fetches::Fetches;
use super::wire::{RequestSent, ResponseReceived};
use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::{Duration, SystemTime};
use tokio::time::Instant;

const AWAITED_TYPES: &[&str] = &["XHR", "Fetch", "Script", "Stylesheet", "Image", "Font"];
const STREAM_TYPES: &[&str] = &["text/event-stream", "application/x-ndjson", "multipart/x-mixed-replace"];
/// A body without a length that is still arriving this long after its headers is taken for a stream.
const BODY_TIME: Duration = Duration::from_millis(1000);
/// Twins that start closer together than this come from one piece of code, not from a timer.
const BURST: Duration = Duration::from_millis(15);
const MAX_TRACKED: usize = 5000;

pub struct AwaitedRequest {
    pub session: String,
    pub frame: String,
    pub loader: String,
    signature: u64,
    give_up_at: Option<Instant>,
}

#[derive(Clone, Copy)]
struct Sighting {
    action: u64,
    at: Instant,
    /// How often it came with no new action to explain it.
    unprompted: u32,
}

#[derive(Default)]
pub struct Traffic {
    awaited: HashMap<String, AwaitedRequest>,
    seen: HashMap<u64, Sighting>,
    action: u64,
    is_acting: bool,
    pub fetches: Fetches,
}

/// Whether a word is the present time or a random number. Any other long number says which record is meant.
fn is_stamp(key: &str, word: &str) -> bool {
    const CACHE_BUSTERS: &[&str] = &["_", "cb", "cachebuster", "nocache", "nonce", "rand", "random", "rnd"];
    const DAY: f64 = 86_400.0;
    if word.bytes().filter(u8::is_ascii_digit).count() < 9 {
        return false;
    }
    let key = key.to_ascii_lowercase();
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs_f64();
    let is_now = |number: f64| [1.0, 1e3, 1e6].iter().any(|per_second| (number / per_second - now).abs() < DAY);
    let is_made_up = word.parse().is_ok_and(|number| word.starts_with("0.") || is_now(number));
    CACHE_BUSTERS.contains(&key.as_str()) || is_made_up && !key.ends_with("id")
}

/// Equal for repeats of a request, whatever their cache-busting timestamps and random numbers.
fn signature(event: &RequestSent) -> u64 {
    let request = &event.request;
    let mut hasher = DefaultHasher::new();
    let (path, query) = request.url.split_once('?').unwrap_or((&request.url, ""));
    (&request.method, path).hash(&mut hasher);
    for part in [query, &request.post_data] {
        let mut key = "";
        for word in part.split(|letter: char| !letter.is_alphanumeric() && !"_.".contains(letter)) {
            if !is_stamp(key, word) {
                word.hash(&mut hasher);
            }
            key = if word.is_empty() { key } else { word };
        }
    }
    // A button may fetch the same URL as a timer does, but from other code.
    for site in event.initiator.stack.call_frames.iter().take(20) {
        site.hash(&mut hasher);
    }
    hasher.finish()
}

impl Traffic {
    pub fn begin_action(&mut self, is_wait: bool) {
        self.fetches.begin_action(is_wait);
        self.awaited.clear();
        self.action += 1;
        self.is_acting = true;
    }

    pub fn end_action(&mut self) {
        self.is_acting = false;
    }

    pub fn on_new_page(&mut self) {
        self.fetches.on_new_page();
        self.seen.clear();
    }

    /// Returns whether it is the action's doing.
    pub fn on_request(&mut self, session: &str, event: RequestSent) -> bool {
        // A worker's script has no loader, and its end is reported elsewhere.
        let is_awaited_type = AWAITED_TYPES.contains(&event.resource_type.as_str());
        if !is_awaited_type || event.loader_id.is_empty() || event.redirect_response.is_some() {
            return false;
        }
        if self.seen.len() >= MAX_TRACKED {
            self.seen.clear();
        }
        let signature = signature(&event);
        let now = Instant::now();
        let earlier = self.seen.get(&signature).copied();
        let repeats = earlier.is_some_and(|earlier| earlier.action == self.action && now - earlier.at > BURST);
        let unprompted = earlier.map_or(0, |earlier| earlier.unprompted) + u32::from(repeats);
        self.seen.insert(signature, Sighting { action: self.action, at: now, unprompted });
        if unprompted > 0 {
            self.awaited.retain(|_, request| request.signature != signature || unprompted < 2);
            if unprompted >= 2 {
                self.fetches.forget_polling(signature);
            }
        } else if self.is_acting && self.awaited.len() < MAX_TRACKED {
            self.fetches.on_request(&event, signature);
            let request = AwaitedRequest {
                session: session.into(),
                frame: event.frame_id,
                loader: event.loader_id,
                signature,
                give_up_at: None,
            };
            self.awaited.insert(event.request_id, request);
            return true;
        }
        false
    }

    /// Returns a note for the history, if a request for data has failed.
    pub fn on_response(&mut self, event: &ResponseReceived) -> Option<String> {
        let is_stream = STREAM_TYPES.contains(&event.response.mime_type.as_str());
        if let Some(request) = self.awaited.get_mut(&event.request_id) {
            request.give_up_at = match is_stream {
                true => Some(Instant::now()),
                false => event.response.header("content-length").is_none().then(|| Instant::now() + BODY_TIME),
            };
        }
        self.fetches.on_response(event, is_stream)
    }

    /// Whether the request was awaited.
    pub fn on_end(&mut self, request_id: &str) -> bool {
        self.awaited.remove(request_id).is_some()
    }

    pub fn forget(&mut self, is_gone: impl Fn(&AwaitedRequest) -> bool) {
        self.awaited.retain(|_, request| !is_gone(request));
    }

    pub fn busy_until(&self, cap: Instant) -> Option<Instant> {
        self.awaited.values().map(|request| request.give_up_at.unwrap_or(cap)).max()
    }
}
