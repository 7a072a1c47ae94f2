//! The page can change while the model thinks. Just before acting, the target must still be what the policies saw.

use super::aim::Purpose;
use crate::browser::page::{NodeId, View};
use crate::browser::{Context, Trouble};
use crate::domain::{Action, Element};
use std::{sync::Arc, time::Duration};
use tokio::time::Instant;

pub fn target_of(action: &Action) -> Result<&Element, Trouble> {
    action.target.as_deref().ok_or_else(|| Trouble::failed("no-target", "there is no element to act on"))
}

/// The pauses between looks at a target that is not usable yet.
pub struct Patience {
    deadline: Instant,
    pub attempts: usize,
}

impl Patience {
    pub fn new(total: Duration) -> Self {
        Self { deadline: Instant::now() + total, attempts: 0 }
    }

    /// Pauses before another attempt, or gives the obstacle back if the time is up.
    pub async fn retry(&mut self, obstacle: Trouble) -> Result<(), Trouble> {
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
pub fn obstacle(view: &View, node: NodeId, needs_enabled: bool) -> Option<Trouble> {
    match () {
        () if !view.is_usable(node) => {
            Some(Trouble::failed("not-visible", format!("{} is hidden", view.describe(node))))
        }
        () if needs_enabled && view.is_disabled(view.receiver(node)) => {
            Some(Trouble::failed("disabled", format!("{} is disabled", view.describe(view.receiver(node)))))
        }
        () => None,
    }
}

impl Context {
    /// Finds an element again, and makes sure that it still means the same.
    pub(super) fn confirm(&self, view: &View, seen: &Element) -> Result<NodeId, Trouble> {
        let node = view
            .by_id(seen.id)
            .or_else(|| view.redrawn(self.view.as_deref()?, seen.id))
            .ok_or_else(|| Trouble::failed("page-changed", format!("{seen} is no longer on the page")))?;
        let mut now = view.describe(node);
        self.secrets.masker.mask_element(&mut now);
        // An element that has been hidden meanwhile is named from its markup, and fails for being hidden.
        let is_renamed = now.name != seen.name && (seen.is("hidden") || !now.is("hidden"));
        let meaning = |it: &Element| {
            (it.role.clone(), it.origin.clone(), it.link.clone(), it.is("submits"), it.form_button.clone())
        };
        match is_renamed || meaning(&now) != meaning(seen) {
            true => {
                Err(Trouble::failed("page-changed", format!("{seen} has changed since it was chosen; it is now {now}")))
            }
            false => Ok(node),
        }
    }

    /// Confirms the target, and that the same control would get input aimed at it.
    pub(super) fn confirm_action(&self, view: &View, action: &Action) -> Result<NodeId, Trouble> {
        let target = target_of(action)?;
        let node = self.confirm(view, target)?;
        let receiver = action.receiver.as_deref().map_or(Ok(node), |receiver| self.confirm(view, receiver))?;
        match view.receiver(node) == receiver {
            true => Ok(node),
            false => Err(Trouble::failed("page-changed", format!("{target} now belongs to another control"))),
        }
    }

    /// Waits until the element that gets the input is visible and enabled, for actions that need no pointer.
    pub(super) async fn usable(&mut self, action: &Action) -> Result<(Arc<View>, NodeId), Trouble> {
        let mut patience = Patience::new(self.limits.target_timeout.0);
        loop {
            let view = self.snapshot().await?;
            let node = view.receiver(self.confirm_action(&view, action)?);
            match obstacle(&view, node, true) {
                Some(obstacle) => patience.retry(obstacle).await?,
                // A label or a list of suggestions over a field does not stop typing, but a dialog does.
                None if self.unveiled(&view, &[node]).await?.is_empty() => {
                    let (_, view) = self.aim(action, Purpose::Hover, None).await?;
                    return self.confirm_action(&view, action).map(|node| (view.clone(), view.receiver(node)));
                }
                None => return Ok((view, node)),
            }
        }
    }
}
