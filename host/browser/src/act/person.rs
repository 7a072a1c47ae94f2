//! The input of a person who works the page through its pictures.

use super::keyboard::{insert, press, press_named, type_letter};
use super::mouse::{Mouse, all_delivered};
use super::navigation::{switch_tab, turn_page};
use super::upload::whole_paths;
use crate::error::{BrowserError, Result};
use crate::lesson;
use crate::tabs::Tabs;
use bucle_core::Verb;
use bucle_guard::Chord;
use chromiumoxide::cdp::browser_protocol::dom::{BackendNodeId, SetFileInputFilesParams};
use chromiumoxide::cdp::browser_protocol::page::HandleJavaScriptDialogParams;
use serde::{Deserialize, Serialize};

/// Points are in the picture's pixels.
#[derive(Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case", deny_unknown_fields)]
pub enum PersonInput {
    Move {
        x: u16,
        y: u16,
        #[serde(default)]
        is_pressed: bool,
    },
    /// `count` is 2 for the second press of a double click.
    Press {
        x: u16,
        y: u16,
        count: Option<u8>,
    },
    Release {
        x: u16,
        y: u16,
        count: Option<u8>,
    },
    Wheel {
        x: u16,
        y: u16,
        dx: i32,
        dy: i32,
    },
    /// Such as `Enter` or `Control+a`.
    Key {
        key: String,
    },
    Text {
        text: String,
    },
    /// By its place among the frame's `options`.
    Choose {
        option: usize,
    },
    Dialog {
        accept: bool,
        text: Option<String>,
    },
    /// Of the frame's `files`.
    Upload {
        files: Vec<String>,
    },
    Tab {
        id: u32,
    },
    Back,
    /// Gives the browser back.
    Finish {
        done: bool,
    },
}

pub async fn give_input(tabs: &Tabs, input: PersonInput) -> Result<()> {
    let mouse = Mouse::new(tabs)?;
    let at = |x: u16, y: u16| (f64::from(x), f64::from(y));
    let clicks = |count: Option<u8>| i64::from(count.unwrap_or(1).clamp(1, 3));
    let is_passing = matches!(input, PersonInput::Move { .. } | PersonInput::Release { .. });
    let (listed, chooser) = if is_passing { (0, None) } else { tabs.state().close_popups() };
    match input {
        PersonInput::Move { x, y, is_pressed: true } => all_delivered(tabs, [mouse.move_pressed(at(x, y))]).await,
        PersonInput::Move { x, y, .. } => all_delivered(tabs, [mouse.move_to(at(x, y))]).await,
        PersonInput::Press { x, y, count } => {
            // A finger comes from nowhere, and a lesson looks an element up as the pointer arrives.
            all_delivered(tabs, [mouse.move_to(at(x, y))]).await?;
            all_delivered(tabs, [mouse.press(at(x, y), clicks(count))]).await
        }
        PersonInput::Release { x, y, count } => all_delivered(tabs, [mouse.release(at(x, y), clicks(count))]).await,
        PersonInput::Wheel { x, y, dx, dy } => all_delivered(tabs, [mouse.wheel(at(x, y), (dx, dy))]).await,
        PersonInput::Key { key } => match key.parse::<Chord>().map_err(BrowserError::Refused)? {
            // Other runs may share the browser's clipboard.
            chord if chord.uses_clipboard() => Ok(()),
            chord => press(tabs, &chord).await,
        },
        PersonInput::Text { text } => match text.parse() {
            Ok(' ') => press_named(tabs, "Space").await,
            Ok(letter) => type_letter(tabs, letter).await,
            Err(_) => insert(tabs, &text).await,
        },
        PersonInput::Choose { option } if option < listed => choose(tabs, option).await,
        PersonInput::Dialog { accept, text } => {
            tabs.send_and_forget(&tabs.session()?, HandleJavaScriptDialogParams { accept, prompt_text: text });
            Ok(())
        }
        PersonInput::Upload { files } => {
            let Some(chooser) = chooser else { return Ok(()) };
            let paths = files.iter().filter_map(|name| tabs.options.uploads.get(name).cloned()).collect();
            let paths = whole_paths(paths).await.map_err(|error| BrowserError::Refused(error.to_string()))?;
            let backend_node_id = Some(BackendNodeId::new(chooser.backend_id as i64));
            let files = SetFileInputFilesParams { backend_node_id, ..SetFileInputFilesParams::new(paths) };
            tabs.call(&chooser.session, files).await.map(drop)
        }
        PersonInput::Tab { id } => {
            lesson::note(tabs, Verb::SwitchTab { tab: id });
            switch_tab(tabs, id)
        }
        PersonInput::Back => turn_page(tabs, false).await,
        PersonInput::Choose { .. } | PersonInput::Finish { .. } => Ok(()),
    }
}

/// No picture shows a native list while it is open, but it takes keys. The page then gets one trusted change.
async fn choose(tabs: &Tabs, option: usize) -> Result<()> {
    let keys = ["Home"].into_iter().chain(std::iter::repeat_n("ArrowDown", option)).chain(["Enter"]);
    futures_util::future::try_join_all(keys.map(|key| press_named(tabs, key))).await.map(drop)
}
