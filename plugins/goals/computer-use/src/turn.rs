//! Works through one turn's calls, an action per step, and answers each truthfully.

use crate::gesture::Gesture;
use crate::hands::Hands;
use crate::news::News;
use crate::vendors::{Grid, Vendor};
use bucle_sdk::Screenshot;
use bucle_sdk::computer::{self, Call};
use bucle_sdk::prelude::*;
use std::collections::VecDeque;

/// Anthropic's models are trained on these very words.
const NOT_EXECUTED: &str = "Not executed: an earlier computer action in this turn failed.";
/// With the one after the last call, this stays within the host's default for a step.
const MAX_LOOKS: usize = 6;

/// A call, as far as it is still to be done.
struct OpenCall {
    gestures: VecDeque<Gesture>,
    reason: String,
    performed: usize,
    /// What the model is told of it.
    remarks: Vec<String>,
    has_failed: bool,
}

#[derive(Default)]
pub struct Turn {
    pub vendor: Vendor,
    pub news: News,
    hands: Hands,
    calls: VecDeque<OpenCall>,
    /// Set while the first call's action is with the host. It holds the remark that goes with a success.
    awaited: Option<Option<String>>,
    has_failed: bool,
    looks: usize,
}

impl Turn {
    pub fn begin(&mut self, calls: &[Call], words: &str, page: &Page) {
        let (width, height) = page.screen().size();
        let open = calls.iter().map(|call| OpenCall {
            gestures: self.vendor.gestures(call, Grid(width.into(), height.into())).into(),
            reason: call.arguments["intent"].as_str().unwrap_or(words).into(),
            performed: 0,
            remarks: Vec::new(),
            has_failed: false,
        });
        self.calls = open.collect();
        self.has_failed = false;
        self.looks = 0;
    }

    pub fn begins_with_input(&self) -> bool {
        let first = self.calls.front().and_then(|call| call.gestures.front());
        first.is_some_and(|gesture| !matches!(gesture, Gesture::Look | Gesture::Zoom { .. }))
    }

    /// Takes in what came of the last action.
    pub fn listen(&mut self) {
        let Some((remark, attempt)) = self.awaited.take().zip(run::last_attempt()) else { return };
        let Some(call) = self.calls.front_mut() else { return };
        call.remarks.extend(attempt.facts.iter().map(|fact| self.hands.retell(fact)));
        let Some(failure) = attempt.failure else {
            call.performed += 1;
            call.remarks.extend(remark);
            return;
        };
        let what = if attempt.kind == "skip" { "An action".into() } else { attempt.summary };
        call.remarks.push(format!("{what} failed: {}", failure.message));
        if call.performed > 0 || !call.gestures.is_empty() {
            let dropped = call.gestures.len();
            call.remarks.push(format!(
                "Of this call, {} steps before it were done, and {dropped} after it were not.",
                call.performed
            ));
        }
        call.has_failed = true;
        call.gestures.clear();
        self.hands.let_go();
    }

    /// None once every call has its answer.
    pub fn next_action(&mut self, page: &Page) -> Result<Option<Action>> {
        let mut picture = None;
        while let Some(call) = self.calls.front_mut() {
            let Some(gesture) = call.gestures.pop_front().filter(|_| !self.has_failed) else {
                self.answer_first(picture.take(), page)?;
                continue;
            };
            let motion = self.hands.make(gesture, page).unwrap_or_else(|why| Action::skip(why).into());
            for later in motion.rest.into_iter().rev() {
                call.gestures.push_front(later);
            }
            if let Some(action) = motion.action {
                self.awaited = Some(motion.remark);
                return Ok(Some(action.because(&call.reason)));
            }
            call.performed += 1;
            call.remarks.extend(motion.remark);
            picture = motion.picture;
        }
        Ok(None)
    }

    fn answer_first(&mut self, mut picture: Option<Screenshot>, page: &Page) -> Result<()> {
        let Some(mut call) = self.calls.pop_front() else { return Ok(()) };
        let is_last = self.calls.is_empty();
        if self.has_failed {
            call.remarks = vec![NOT_EXECUTED.into()];
        }
        self.has_failed |= call.has_failed;
        let mut failed = self.has_failed;
        let needs_picture = self.vendor == Vendor::OpenAi && self.looks < MAX_LOOKS;
        picture = picture.or_else(|| needs_picture.then(|| page.screen()));
        if picture.is_some() && !is_last {
            self.looks += 1;
            if self.looks > MAX_LOOKS {
                picture = None;
                failed = true;
                call.remarks
                    .push("This turn has had too many pictures; the last call's result has one.".into());
            }
        }
        // Gemini takes a text beside its answers for a new request of the user's.
        if is_last && self.vendor == Vendor::Gemini {
            call.remarks.extend(self.news.since_last_time(page));
        }
        if call.remarks.is_empty() && self.vendor == Vendor::Anthropic {
            call.remarks.push("OK".into());
        }
        let picture = picture.or_else(|| is_last.then(|| page.screen()));
        computer::answer(&call.remarks.join("\n"), failed, picture.as_ref())
    }
}
