//! Performs actions. Each either does what a person would have meant, or says why it did nothing.

mod aim;
mod drag;
mod keyboard;
mod lists;
mod mouse;
mod navigation;
mod pointer;
mod reformatting;
mod scroll;
mod target;
mod typing;
mod upload;

use super::error::{BrowserError, Result};
use super::observe::Observer;
use crate::domain::{Action, Verb};
use mouse::Button;
use pointer::Click;
use std::time::Duration;
use target::Target;

/// What one action has to know of those before it.
#[derive(Default)]
pub struct Actor {
    /// Whether anything was typed since the last click.
    has_typed: bool,
}

impl Actor {
    pub async fn act(&mut self, observer: &Observer, action: &Action) -> Result<()> {
        let tabs = &*observer.tabs;
        let target = &Target { tabs, reader: &observer.reader, seen: observer.seen(), action };
        let is_blocked = tabs.state().is_blocked();
        self.has_typed |= matches!(action.verb, Verb::Type { .. });
        match &action.verb {
            Verb::Dialog { accept, text } => navigation::answer_dialog(tabs, &target.seen, *accept, text.clone()).await,
            Verb::CloseTab { tab } => navigation::close_tab(tabs, *tab).await,
            _ if is_blocked => Err(BrowserError::Dialog),
            Verb::Click { x, y } => self.click(target, Click { point: x.zip(*y), ..Click::default() }).await,
            Verb::DoubleClick => self.click(target, Click { is_double: true, ..Click::default() }).await,
            Verb::RightClick => self.click(target, Click { button: Button::Right, ..Click::default() }).await,
            Verb::Hover => pointer::hover(target).await,
            Verb::Drag { dx, dy } => drag::drag(target, dx.zip(*dy)).await,
            Verb::Type { secret: Some(name), .. } => typing::type_secret(target, name).await,
            Verb::Type { text, .. } => typing::type_text(target, text.as_deref().unwrap_or_default()).await,
            Verb::Press { key } => typing::press(target, key).await,
            Verb::Select { option } => lists::select(target, option).await,
            Verb::Upload { file } => upload::upload(target, file).await,
            Verb::Scroll { dx, dy, screens } => scroll::scroll(target, (*dx, *dy), *screens).await,
            Verb::Navigate { url } => navigation::navigate(tabs, url).await,
            Verb::Back => navigation::back(tabs).await,
            Verb::Wait { seconds } => navigation::wait(tabs, Duration::from_secs_f64(*seconds)).await,
            Verb::SwitchTab { tab } => navigation::switch_tab(tabs, *tab),
            Verb::Skip { .. } | Verb::Done { .. } | Verb::GiveUp { .. } => Ok(()),
        }
    }

    async fn click(&mut self, target: &Target<'_>, click: Click) -> Result<()> {
        pointer::click(target, Click { leaves_field: std::mem::take(&mut self.has_typed), ..click }).await
    }
}
