//! Performs actions. Each either does what a person would have meant, or says why it did nothing.

mod aim;
mod boxes;
mod drag;
mod editors;
mod entries;
mod field;
mod keyboard;
mod keys;
mod lists;
mod mouse;
mod navigation;
mod person;
mod pointer;
mod reformatting;
mod scroll;
mod secrets;
mod target;
mod typing;
mod upload;

pub use person::{PersonInput, give_input};

use super::error::{BrowserError, Result};
use super::observe::Observer;
use bucle_core::{Action, FailureCode, Verb};
use bucle_guard::Chord;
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

/// Tells the ledger what a person has entered.
pub fn note_shown(observer: &Observer, action: &Action) {
    let target = &Target::of(observer, action);
    entries::note(target);
    if let Verb::Select { option, only } = &action.verb {
        lists::note_chosen(target, option, *only);
    }
}

fn held(keys: &Option<String>) -> Result<u8> {
    let modifiers = keys.as_deref().map_or(Ok(0), Chord::modifiers_in);
    modifiers.map_err(|why| BrowserError::failed(FailureCode::Invalid, why))
}

impl Actor {
    pub async fn act(&mut self, observer: &Observer, action: &Action) -> Result<()> {
        let tabs = &*observer.tabs;
        let target = &Target::of(observer, action);
        let is_blocked = tabs.state().is_blocked();
        self.has_typed |= matches!(action.verb, Verb::Type { .. });
        // A wait is for the answer to the action before it.
        if !matches!(action.verb, Verb::Wait { .. }) {
            observer.note_old_announcements();
        }
        entries::note(target);
        match &action.verb {
            Verb::Dialog { accept, text } => navigation::answer_dialog(tabs, &target.seen, *accept, text.clone()).await,
            Verb::CloseTab { tab } => navigation::close_tab(tabs, *tab).await,
            _ if is_blocked => Err(BrowserError::Dialog),
            Verb::Click { checked: Some(wanted), .. } if !boxes::needs_click(target, *wanted).await? => Ok(()),
            Verb::Click { keys, middle, .. } => {
                let button = if *middle { Button::Middle } else { Button::Left };
                self.click(target, Click { button, modifiers: held(keys)?, ..Click::default() }).await
            }
            Verb::DoubleClick { keys, triple, .. } => {
                let repeats = if *triple { 2 } else { 1 };
                self.click(target, Click { repeats, modifiers: held(keys)?, ..Click::default() }).await
            }
            Verb::RightClick { keys, .. } => {
                self.click(target, Click { button: Button::Right, modifiers: held(keys)?, ..Click::default() })
                    .await
            }
            Verb::Hover { .. } => pointer::hover(target).await,
            Verb::Drag { dx, dy, path, keys } => drag::drag(target, dx.zip(*dy), path.as_deref(), held(keys)?).await,
            Verb::Type { secret: Some(name), .. } => secrets::type_secret(target, name).await,
            Verb::Type { text, insert: true, .. } => typing::insert(target, text.as_deref().unwrap_or_default()).await,
            Verb::Type { text, .. } => typing::type_text(target, text.as_deref().unwrap_or_default()).await,
            Verb::Press { leave: true, .. } => keys::leave_field(target).await,
            Verb::Press { key, seconds, .. } => keys::press(target, key, seconds.map(Duration::from_secs_f64)).await,
            Verb::Select { option, only } => lists::select(target, option, *only).await,
            Verb::Upload { file, drop: true } => upload::drop_on(target, file).await,
            Verb::Upload { file, .. } => upload::upload(target, file).await,
            Verb::Scroll { dx, dy, screens, keys, .. } => {
                scroll::scroll(target, (*dx, *dy), *screens, held(keys)?).await
            }
            Verb::Navigate { url, in_new_tab } => {
                if *in_new_tab {
                    tabs.open_further_tab().await?;
                }
                navigation::navigate(tabs, url).await
            }
            Verb::Back { forward } => navigation::turn_page(tabs, *forward).await,
            Verb::Wait { seconds, until_written: true, .. } => {
                tabs.wait_for_writes(Duration::from_secs_f64(*seconds)).await;
                Ok(())
            }
            Verb::Wait { seconds, until_loaded, .. } => {
                navigation::wait(tabs, Duration::from_secs_f64(*seconds), *until_loaded).await
            }
            Verb::SwitchTab { tab } => navigation::switch_tab(tabs, *tab),
            Verb::HandOver { .. } | Verb::Skip { .. } | Verb::Done { .. } | Verb::GiveUp { .. } => Ok(()),
        }
    }

    /// Once the page has settled, makes sure of what the action promised.
    pub async fn check_effect(&self, observer: &Observer, action: &Action) -> Result<()> {
        match action.verb {
            Verb::Click { checked: Some(wanted), .. } => {
                boxes::check_state(&Target::of(observer, action), wanted).await
            }
            _ => Ok(()),
        }
    }

    async fn click(&mut self, target: &Target<'_>, click: Click) -> Result<()> {
        let leaves_field = std::mem::take(&mut self.has_typed);
        pointer::click(target, Click { point: target.action.verb.point(), leaves_field, ..click }).await
    }
}
