//! A goal that showed the viewport in one step will likely do so in the next, so that picture is ordered ahead.
//!
//! It is taken while the page is still being watched for quiet, just after a snapshot. It is used only if nothing has
//! stirred since and the step's own snapshot is exactly the same, so it shows what the step reads.

use super::cdp::Call;
use super::page::{Part, Snapshot, View};
use super::{Context, Trouble};
use std::{sync::Arc, time::Duration};
use tokio::time::Instant;

/// Lets a navigation that an action has caused announce itself first.
const HEAD_START: Duration = Duration::from_millis(4);
/// On a larger page, the second snapshot costs more than the early picture saves.
const MAX_NODES: usize = 3000;
const MAX_GUESSES: u32 = 2;

#[derive(Default)]
pub struct Early {
    was_wanted: bool,
    is_wanted: bool,
    call: Option<Call>,
    guess: Option<Guess>,
    guesses: u32,
}

struct Guess {
    at: Instant,
    session: String,
    snapshot: Call,
    picture: Call,
}

impl Early {
    pub fn begin_step(&mut self) {
        *self = Self { was_wanted: self.is_wanted, guess: self.guess.take(), ..Self::default() };
    }

    /// The picture of the viewport, if one has been ordered.
    pub fn take(&mut self) -> Option<Call> {
        self.is_wanted = true;
        self.call.take()
    }
}

impl Context {
    /// Called while only the quiet is waited for. Returns when to call again, if that could help.
    pub(super) fn guess_picture(&mut self, session: &str, last_activity: Instant) -> Result<Option<Instant>, Trouble> {
        let early = &self.early_capture;
        let is_fresh = early.guess.as_ref().is_some_and(|guess| guess.at > last_activity);
        if !early.is_wanted || is_fresh || early.guesses >= MAX_GUESSES || !self.may_capture_early() {
            return Ok(None);
        }
        if !self.view.as_ref().is_some_and(|view| view.size() <= MAX_NODES && view.is_still()) {
            return Ok(None);
        }
        let at = Instant::now();
        if at < last_activity + HEAD_START {
            return Ok(Some(last_activity + HEAD_START));
        }
        let (snapshot, picture) = (self.order_snapshot(session), self.order_capture(None, false)?);
        self.early_capture.guess = Some(Guess { at, session: session.into(), snapshot, picture });
        self.early_capture.guesses += 1;
        Ok(None)
    }

    /// With secrets, a picture has to lie between two snapshots that say what to blank.
    fn may_capture_early(&self) -> bool {
        self.secrets.masker.is_empty()
    }

    /// Reads the page, and sees to it that a picture of the same moment is on its way.
    pub(super) async fn snapshot_with_picture(&mut self) -> Result<Arc<View>, Trouble> {
        let (session, last_activity) = (self.tab_session()?, self.state().last_activity);
        let guess = self.early_capture.guess.take().filter(|it| it.at > last_activity && it.session == session);
        let Some(guess) = guess else {
            self.order_early()?;
            return self.snapshot().await;
        };
        let parts = self.snapshot_parts().await?;
        let earlier = self.reply::<Snapshot>(guess.snapshot).await.ok();
        let is_same = matches!(&parts[..], [Part { snapshot, .. }] if Some(snapshot) == earlier.as_ref());
        let view = self.view_of(parts);
        match is_same && view.is_still() {
            true => self.early_capture.call = Some(guess.picture),
            false => self.order_early()?,
        }
        Ok(view)
    }

    fn order_early(&mut self) -> Result<(), Trouble> {
        if self.early_capture.was_wanted && self.may_capture_early() {
            self.early_capture.call = Some(self.order_capture(None, false)?);
        }
        Ok(())
    }
}
