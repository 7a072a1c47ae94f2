//! Performs actions. Each either does what a person would have meant, or says why it did nothing.

mod aim;
mod forms;
mod geometry;
mod keyboard;
mod navigation;
mod pointer;
mod recheck;
mod reformatting;
mod typing;

use super::observe::OBJECT_GROUP;
use super::{Context, Trouble};
use crate::domain::{Action, Deed, Effect, Ending, Failure};
use crate::text::clip;
use pointer::Button;
use serde_json::json;
use std::time::Duration;

type Acted = Result<(), Trouble>;

/// Once input has gone out, a page that navigates, closes or opens a dialog has answered it.
fn delivered<T>(result: Result<T, Trouble>) -> Acted {
    match result {
        Ok(_) | Err(Trouble::Dialog | Trouble::Refused(_)) => Ok(()),
        Err(trouble) => Err(trouble),
    }
}

impl Context {
    /// Performs an action once, and waits for what it started.
    pub async fn perform(&mut self, action: &Action) -> Result<Effect, Ending> {
        let tab = self.state().current;
        self.state().begin_action();
        let acted = self.act(action).await;
        self.start_settling();
        let settled = match acted {
            Err(Trouble::Lost(_) | Trouble::Unresponsive) => Ok(()),
            _ => self.settle_and_release().await,
        };
        let failure = match acted.and(settled) {
            Ok(()) => None,
            Err(Trouble::Failed(failure)) => Some(failure),
            Err(Trouble::Dialog) => Some(Failure::new("dialog-open", "a dialog blocks the page; answer it first")),
            Err(Trouble::Refused(why)) => {
                Some(Failure::new("page-changed", format!("the page changed meanwhile ({why})")))
            }
            Err(trouble) => return Err(trouble.ending(&self.limits)),
        };
        let mut effect = Effect { failure: self.take_load_failure().or(failure), notes: self.state().take_notes() };
        let now = self.state().current;
        if now != tab && !matches!(action.deed, Deed::SwitchTab { .. }) {
            effect.notes.push(format!("tab {now} is now the current one"));
        }
        self.secrets.masker.mask_effect(&mut effect);
        effect.notes.iter_mut().for_each(|note| *note = clip(note, 1000));
        effect.failure.iter_mut().for_each(|failure| failure.message = clip(&failure.message, 2000));
        Ok(effect)
    }

    async fn settle_and_release(&mut self) -> Acted {
        self.send(&self.tab_session()?, "Runtime.releaseObjectGroup", json!({"objectGroup": OBJECT_GROUP}));
        self.settle().await?;
        self.leave_ungranted_page().await
    }

    async fn act(&mut self, action: &Action) -> Acted {
        let is_blocked = self.state().tab().is_some_and(|tab| tab.dialog.is_some());
        match &action.deed {
            Deed::Dialog { accept, text } => self.answer_dialog(*accept, text.as_deref()).await,
            Deed::CloseTab { tab } => self.close_tab(*tab).await,
            _ if is_blocked => Err(Trouble::Dialog),
            Deed::Click { x, y } => self.click(action, x.zip(*y), Button::Left, 1).await,
            Deed::DoubleClick => self.click(action, None, Button::Left, 2).await,
            Deed::RightClick => self.click(action, None, Button::Right, 1).await,
            Deed::Hover => self.hover(action).await,
            Deed::Drag { dx, dy } => self.drag(action, dx.zip(*dy)).await,
            Deed::Type { secret: Some(name), .. } => self.type_secret(action, name).await,
            Deed::Type { text, .. } => self.type_text(action, text.as_deref().unwrap_or_default()).await,
            Deed::Press { key } => self.press(action, key).await,
            Deed::Select { option } => self.select(action, option).await,
            Deed::Upload { file } => self.upload(action, file).await,
            Deed::Scroll { dx, dy } => self.scroll(action, *dx, *dy).await,
            Deed::Navigate { url } => self.navigate(url).await,
            Deed::Back => self.back().await,
            Deed::Wait { seconds } => self.wait(Duration::from_secs_f64(*seconds)).await,
            Deed::SwitchTab { tab } => self.switch_tab(*tab),
            Deed::Skip { .. } | Deed::Done { .. } | Deed::GiveUp { .. } => Ok(()),
        }
    }
}
