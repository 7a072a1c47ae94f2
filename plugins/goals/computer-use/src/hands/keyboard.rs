//! Keys, also those that are meant for the browser and would never reach it from the page.

use super::{Hands, Motion, Unseen};
use crate::gesture::Gesture;
use crate::keys;
use bucle_sdk::prelude::*;

pub fn open(address: &str) -> Result<Action> {
    let address = address.trim();
    if address.is_empty() || address.contains(' ') && !address.contains('/') {
        return Err(Error::new("that is no address, and this browser has no search engine"));
    }
    let is_complete = address.contains("://") || address.starts_with('/') || address.starts_with("about:");
    Ok(if is_complete { Action::navigate(address) } else { Action::navigate(&format!("https://{address}")) })
}

fn tab_after(shift: isize, page: &Page) -> Result<u32> {
    let tabs = page.tabs();
    let current = tabs.iter().position(|tab| tab.is_current).ok_or(Error::new("no tab is open"))?;
    Ok(tabs[(current as isize + shift).rem_euclid(tabs.len() as isize) as usize].id)
}

impl Hands {
    pub(super) fn chord(&self, keys: &[String]) -> String {
        keys::chord(self.held_keys.iter().chain(keys))
    }

    /// One spelling for all that mean the same to the browser.
    fn shortcut(&self, keys: &[String]) -> String {
        let lower = self.chord(keys).to_lowercase();
        lower
            .replace("meta+", "control+")
            .replace("arrow", "")
            .replace("return", "enter")
            .replace('_', "")
    }

    pub(super) fn press(&mut self, keys: &[String], page: &Page) -> Result<Motion> {
        Ok(match (self.shortcut(keys).as_str(), self.unseen.take()) {
            ("control+l" | "alt+d" | "f6", _) | ("control+a", Some(Unseen::AddressBar { .. })) => {
                self.unseen = Some(Unseen::AddressBar { text: String::new() });
                Motion::saying("The address bar has the focus. Type an address, and press Enter.")
            }
            ("enter", Some(Unseen::AddressBar { text })) => open(&text)?.into(),
            ("escape" | "esc", Some(Unseen::List { has_choice: true, .. } | Unseen::Closed)) => {
                Action::press(None, "Escape").into()
            }
            ("escape" | "esc", Some(_)) => Motion::default(),
            (_, Some(Unseen::AddressBar { .. })) => return Err(Error::new("that key left the address bar unused")),
            (_, Some(Unseen::FileChooser { .. })) => return Err(Error::new("that key closed the file chooser")),
            // The choice has been made, and Enter would only open it again.
            ("enter", Some(Unseen::List { .. } | Unseen::Closed)) => Motion::default(),
            ("alt+left", _) => Action::back().into(),
            ("alt+right", _) => Action::forward().into(),
            ("f5" | "control+r" | "control+shift+r", _) => {
                // With its fragment, the address would only scroll the page.
                Action::navigate(page.url().split('#').next().unwrap_or_default()).into()
            }
            ("control+tab" | "control+pagedown", _) => Action::switch_tab(tab_after(1, page)?).into(),
            ("control+shift+tab" | "control+pageup", _) => Action::switch_tab(tab_after(-1, page)?).into(),
            ("control+w", _) => Action::close_tab(tab_after(0, page)?).into(),
            ("control+t" | "control+n", _) => {
                return Err(Error::new("no empty tab can be opened; Control+L opens an address in this one"));
            }
            (shortcut, Some(list @ Unseen::List { id, .. })) => {
                self.unseen = Some(list).filter(|_| !shortcut.ends_with("tab"));
                Action::press(page.by_id(id).as_ref(), &self.chord(keys)).into()
            }
            _ => Action::press(None, &self.chord(keys)).into(),
        })
    }

    pub(super) fn key_down(&mut self, key: String, page: &Page) -> Result<Motion> {
        if keys::modifier(&key).is_some() {
            self.held_keys.push(key);
            return Ok(Motion::saying("It is held during the next clicks and keys."));
        }
        let remark = "Only a modifier can stay down, so this key was pressed and released.";
        Ok(Motion { remark: Some(remark.into()), ..self.press(&[key], page)? })
    }

    pub(super) fn key_up(&mut self, key: &str) -> Motion {
        self.held_keys.retain(|held| keys::modifier(held) != keys::modifier(key));
        Motion::default()
    }

    pub(super) fn answer_dialog(&mut self, gesture: Gesture, takes_text: bool) -> Result<Motion> {
        let typed = match self.unseen.take() {
            Some(Unseen::Prompt { text }) => Some(text),
            _ => None,
        };
        let shortcut = if let Gesture::Press { keys } = &gesture { self.shortcut(keys) } else { String::new() };
        match (gesture, shortcut.as_str()) {
            (_, "enter") => Ok(Action::answer_dialog(true, typed.as_deref()).into()),
            (_, "escape" | "esc") => Ok(Action::answer_dialog(false, None).into()),
            (Gesture::Type { text, .. }, _) if takes_text || text == "\n" => {
                let line = text.trim_end_matches('\n');
                self.unseen = Some(Unseen::Prompt { text: typed.unwrap_or_default() + line });
                Ok(Motion { rest: Vec::from_iter(text.ends_with('\n').then(Gesture::enter)), ..Motion::default() })
            }
            (gesture, _) => {
                self.unseen = typed.map(|text| Unseen::Prompt { text });
                match gesture {
                    Gesture::Look => Ok(Motion::default()),
                    _ => Err(Error::new("a dialog is open, and must be answered first")),
                }
            }
        }
    }
}
