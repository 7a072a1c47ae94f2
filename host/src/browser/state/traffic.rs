//! Tells the requests that an action started from polling and streams.

use super::text;
use serde_json::Value;
use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::Duration;
use tokio::time::Instant;

const AWAITED_TYPES: &[&str] = &["XHR", "Fetch", "Script", "Stylesheet", "Image", "Font"];
/// A body without a length that is still arriving this long after its headers is taken for a stream.
const BODY_TIME: Duration = Duration::from_millis(1000);
/// Twins that start closer together than this come from one piece of code, not from a timer.
const BURST: Duration = Duration::from_millis(15);
const MAX_TRACKED: usize = 5000;

pub struct Request {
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
    awaited: HashMap<String, Request>,
    seen: HashMap<u64, Sighting>,
    action: u64,
    is_acting: bool,
}

/// Equal for repeats of a request, whatever their cache-busting timestamps and random numbers.
fn signature(event: &Value) -> u64 {
    let (request, mut hasher) = (&event["request"], DefaultHasher::new());
    for part in [text(request, "method"), text(request, "url"), text(request, "postData")] {
        let is_stamp = |word: &&str| word.len() >= 9 && word.bytes().filter(u8::is_ascii_digit).count() >= 9;
        part.split(|letter: char| !letter.is_alphanumeric())
            .filter(|word| !is_stamp(word))
            .for_each(|word| word.hash(&mut hasher));
    }
    // A button may fetch the same URL as a timer does, but from other code.
    for frame in event["initiator"]["stack"]["callFrames"].as_array().into_iter().flatten().take(20) {
        (frame["lineNumber"].as_u64(), frame["columnNumber"].as_u64()).hash(&mut hasher);
    }
    hasher.finish()
}

impl Traffic {
    pub fn begin_action(&mut self) {
        self.awaited.clear();
        (self.action, self.is_acting) = (self.action + 1, true);
    }

    pub fn end_action(&mut self) {
        self.is_acting = false;
    }

    pub fn on_new_page(&mut self) {
        self.seen.clear();
    }

    pub fn on_request(&mut self, session: &str, event: &Value) {
        // A worker's script has no loader, and its end is reported elsewhere.
        let loader = text(event, "loaderId");
        if !AWAITED_TYPES.contains(&text(event, "type")) || loader.is_empty() || !event["redirectResponse"].is_null() {
            return;
        }
        if self.seen.len() >= MAX_TRACKED {
            self.seen.clear();
        }
        let (signature, now) = (signature(event), Instant::now());
        let earlier = self.seen.get(&signature).copied();
        let repeats = earlier.is_some_and(|earlier| earlier.action == self.action && now - earlier.at > BURST);
        let unprompted = earlier.map_or(0, |earlier| earlier.unprompted) + u32::from(repeats);
        self.seen.insert(signature, Sighting { action: self.action, at: now, unprompted });
        if unprompted > 0 {
            self.awaited.retain(|_, request| request.signature != signature || unprompted < 2);
        } else if self.is_acting && self.awaited.len() < MAX_TRACKED {
            let (session, frame, loader) = (session.into(), text(event, "frameId").into(), loader.into());
            self.awaited.insert(
                text(event, "requestId").into(),
                Request { session, frame, loader, signature, give_up_at: None },
            );
        }
    }

    pub fn on_response(&mut self, event: &Value) {
        let response = &event["response"];
        let mut headers = response["headers"].as_object().into_iter().flat_map(|headers| headers.keys());
        let has_length = headers.any(|name| name.eq_ignore_ascii_case("content-length"));
        if let Some(request) = self.awaited.get_mut(text(event, "requestId")) {
            request.give_up_at = match text(response, "mimeType") {
                "text/event-stream" | "application/x-ndjson" | "multipart/x-mixed-replace" => Some(Instant::now()),
                _ => (!has_length).then(|| Instant::now() + BODY_TIME),
            };
        }
    }

    /// Whether the request was awaited.
    pub fn on_end(&mut self, event: &Value) -> bool {
        self.awaited.remove(text(event, "requestId")).is_some()
    }

    pub fn forget(&mut self, is_gone: impl Fn(&Request) -> bool) {
        self.awaited.retain(|_, request| !is_gone(request));
    }

    pub fn busy_until(&self, cap: Instant) -> Option<Instant> {
        self.awaited.values().map(|request| request.give_up_at.unwrap_or(cap)).max()
    }
}
