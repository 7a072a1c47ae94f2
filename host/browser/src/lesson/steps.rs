//! Gives the goal one gesture in each step, and then tells the ledger of it.

use super::{Capture, Gesture, Lesson, Queued};
use crate::act::note_shown;
use crate::error::{BrowserError, Result};
use crate::observe::{Observer, Reader, Surroundings};
use crate::tabs::{State, Tabs};
use bucle_core::{Action, Verb};
use bucle_page::{NodeId, View};
use std::{sync::Arc, time::Duration};
use tokio::time::timeout;

/// For the first capture that can have a control which had only just come.
const CAPTURE_TIME: Duration = Duration::from_secs(2);
const LAST_WRITES_TIME: Duration = Duration::from_secs(60);

pub struct ShownStep {
    pub action: Action,
    /// None at the lesson's end, when the page is read as it is.
    pub page: Option<(Arc<View>, Surroundings)>,
    pub announcements: Vec<String>,
}

/// Waits for the person, for as long as the run may take. None if nobody is teaching.
pub async fn next_step(tabs: &Arc<Tabs>, reader: &Reader) -> Result<Option<ShownStep>> {
    if tabs.state().lesson.as_ref().is_none_or(|lesson| lesson.is_overheard) {
        return Ok(None);
    }
    // What leaves meanwhile is still the doing of the step before.
    let step = tabs.ledger().step;
    tabs.ledger().step = step.saturating_sub(1);
    let take = |state: &mut State| match (&state.lost, &mut state.lesson) {
        (Some(why), _) => Some(Err(BrowserError::Lost(why.clone()))),
        (None, lesson) => lesson.as_mut().and_then(Lesson::take_next).map(Ok),
    };
    let shown = match tabs.until(take).await? {
        Queued::Gesture(gesture) => Some(as_step(tabs, reader, *gesture).await),
        Queued::End(verb) => {
            super::end(tabs);
            tabs.wait_for_writes(LAST_WRITES_TIME).await;
            Some(ShownStep { action: verb.into(), page: None, announcements: Vec::new() })
        }
        Queued::Request(..) => None,
    };
    tabs.ledger().step = step;
    Ok(shown)
}

impl Lesson {
    fn take_next(&mut self) -> Option<Queued> {
        let place = self.queue.iter().position(|queued| !matches!(queued, Queued::Request(..)))?;
        self.is_showing = true;
        self.queue.remove(place)
    }
}

async fn as_step(tabs: &Tabs, reader: &Reader, gesture: Gesture) -> ShownStep {
    let view_of = |capture: &Arc<Capture>| reader.view_in(&capture.processes, &capture.frames);
    let mut view = match &gesture.before {
        Some(capture) if gesture.surroundings.dialog.is_none() => view_of(capture),
        _ => Arc::default(),
    };
    let mut target = target_in(&view, &gesture).await;
    let is_hidden = |node: NodeId| !view.is_usable(node) && !matches!(gesture.verb, Verb::Upload { .. });
    if gesture.node.is_some()
        && target.is_none_or(is_hidden)
        && let Some(later) = capture_after(tabs, &gesture).await.as_ref().map(view_of)
        && let Some(node) = target_in(&later, &gesture).await.filter(|node| later.is_usable(*node))
    {
        (view, target) = (later, Some(node));
    }
    for (field, text) in &gesture.typed {
        if let Some(node) = field.find_in(&view).await {
            view.assume_value(node, text);
        }
    }
    let Gesture { mut verb, surroundings, announcements, .. } = gesture;
    let target = target.map(|node| view.describe(node));
    match (&verb, &target) {
        (Verb::Type { secret: Some(_), .. }, Some(field)) => reader.taint(field.id),
        // People click twice on what takes one click.
        (Verb::DoubleClick { .. }, Some(control)) if matches!(&*control.role, "button" | "link" | "checkbox") => {
            verb = Verb::click(None);
        }
        _ => {}
    }
    ShownStep {
        action: Action { target, is_shown: true, ..verb.into() },
        page: Some((view, surroundings)),
        announcements,
    }
}

/// The control that a model would have named.
async fn target_in(view: &View, gesture: &Gesture) -> Option<NodeId> {
    let node = gesture.node.as_ref()?.find_in(view).await?;
    Some(if matches!(gesture.verb, Verb::Type { .. } | Verb::Press { .. }) { node } else { view.receiver(node) })
}

async fn capture_after(tabs: &Tabs, gesture: &Gesture) -> Option<Arc<Capture>> {
    let newer = |state: &mut State| {
        let latest = state.lesson.as_ref()?.latest.clone();
        let is_new = latest.as_ref().map(Arc::as_ptr) != gesture.before.as_ref().map(Arc::as_ptr);
        (is_new || state.is_navigating()).then_some(latest)
    };
    match &gesture.after {
        Some(after) => Some(after.clone()),
        None => timeout(CAPTURE_TIME, tabs.until(newer)).await.ok()?,
    }
}

/// Lets what a gesture has sent go out, and waits for what comes of it, or for the next gesture.
pub async fn follow(observer: &Observer, action: &Action) -> Result<()> {
    let tabs = &observer.tabs;
    note_shown(observer, action);
    {
        let state = &mut *tabs.state();
        let Some(lesson) = &mut state.lesson else { return Ok(()) };
        lesson.is_showing = false;
        let count = lesson.queue.iter().take_while(|queued| matches!(queued, Queued::Request(..))).count();
        for queued in Vec::from_iter(lesson.queue.drain(..count)) {
            if let Queued::Request(session, paused) = queued {
                tabs.judge_and_record(state, &session, *paused);
            }
        }
    }
    tabs.start_settling();
    let has_gone_on = |state: &mut State| state.lesson.as_ref().is_none_or(|it| !it.queue.is_empty()).then_some(());
    tokio::select! {
        settled = tabs.settle(|_| Ok(None)) => settled,
        () = tabs.until(has_gone_on) => Ok(()),
    }
}
