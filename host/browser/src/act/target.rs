//! The page can change while the model thinks. Just before acting, the target must still be what the policies saw.

use crate::error::{BrowserError, Result};
use crate::observe::script::NodeHandle;
use crate::observe::{Observer, Reader};
use crate::tabs::Tabs;
use bucle_core::{Action, Element, FailureCode};
use bucle_page::{NodeId, View};
use std::{sync::Arc, time::Duration};
use tokio::time::Instant;

/// An action's target, and the means to find it again.
pub struct Target<'a> {
    pub tabs: &'a Tabs,
    pub reader: &'a Reader,
    /// The page that the action was chosen on.
    pub seen: Arc<View>,
    pub action: &'a Action,
}

pub fn page_changed(why: String) -> BrowserError {
    BrowserError::failed(FailureCode::PageChanged, why)
}

impl<'a> Target<'a> {
    pub fn of(observer: &'a Observer, action: &'a Action) -> Self {
        Self { tabs: &observer.tabs, reader: &observer.reader, seen: observer.seen(), action }
    }

    /// What the goal aimed at.
    pub fn element(&self) -> Result<&'a Element> {
        let element = self.action.target.as_deref();
        element.ok_or_else(|| BrowserError::failed(FailureCode::NoTarget, "there is no element to act on"))
    }

    /// What gets the input.
    pub fn subject(&self) -> Result<&'a Element> {
        self.action.receiver.as_deref().map_or_else(|| self.element(), Ok)
    }

    pub async fn handle(&self, view: &View, node: NodeId) -> Result<NodeHandle<'a>> {
        NodeHandle::of(self.tabs, view, node).await
    }

    /// Finds an element again, and makes sure that it still means the same.
    pub fn find_again(&self, view: &View, seen: &Element) -> Result<NodeId> {
        let node = view.by_id(seen.id).or_else(|| view.redrawn(&self.seen, seen.id));
        let node = node.ok_or_else(|| page_changed(format!("{seen} is no longer on the page")))?;
        let mut now = view.describe(node);
        self.tabs.options.secrets.masker.mask_element(&mut now);
        // An element that has been hidden meanwhile is named from its markup, and fails for being hidden.
        let is_hovered = || view.differs_only_by_hover(node, &self.seen, seen.id);
        let is_renamed = now.name != seen.name && (seen.is("hidden") || !now.is("hidden")) && !is_hovered();
        // A row that gains a button under the pointer counts as that button's wrapper, and listens as before.
        let is_wrapper_now = || seen.role == "clickable" && now.role == "generic" && is_hovered();
        let does_the_same = (now.role == seen.role || is_wrapper_now())
            && now.origin == seen.origin
            && now.link == seen.link
            && now.is("submits") == seen.is("submits")
            && now.form_button == seen.form_button;
        if is_renamed || !does_the_same {
            return Err(page_changed(format!("{seen} has changed since it was chosen; it is now {now}")));
        }
        Ok(node)
    }

    /// Finds the target again, and makes sure that the same control would get input aimed at it.
    pub fn confirm(&self, view: &View) -> Result<NodeId> {
        let element = self.element()?;
        let node = self.find_again(view, element)?;
        let receiver = self
            .action
            .receiver
            .as_deref()
            .map_or(Ok(node), |receiver| self.find_again(view, receiver))?;
        if view.receiver(node) != receiver {
            return Err(page_changed(format!("{element} now belongs to another control")));
        }
        Ok(node)
    }
}

/// The pauses between looks at a target that is not usable yet.
pub struct RetryDelay {
    deadline: Instant,
    pub attempts: usize,
}

impl RetryDelay {
    pub fn new(total: Duration) -> Self {
        Self { deadline: Instant::now() + total, attempts: 0 }
    }

    /// Pauses before another attempt, or gives the obstacle back if the time is up.
    pub async fn retry(&mut self, obstacle: BrowserError) -> Result<()> {
        const PAUSES_MS: [u64; 5] = [20, 20, 50, 100, 200];
        // A slow machine must not use up the time before the first few tries.
        if Instant::now() >= self.deadline && self.attempts >= 2 {
            return Err(obstacle);
        }
        tokio::time::sleep(Duration::from_millis(PAUSES_MS[self.attempts.min(PAUSES_MS.len() - 1)])).await;
        self.attempts += 1;
        Ok(())
    }
}

/// Why a person could not use the element yet. Waiting may help.
pub fn obstacle(view: &View, node: NodeId, needs_enabled: bool) -> Option<BrowserError> {
    if !view.is_usable(node) {
        return Some(BrowserError::failed(FailureCode::NotVisible, format!("{} is hidden", view.describe(node))));
    }
    let receiver = view.receiver(node);
    if needs_enabled && view.is_disabled(receiver) {
        return Some(BrowserError::failed(FailureCode::Disabled, format!("{} is disabled", view.describe(receiver))));
    }
    None
}
