//! Turns gestures into actions, and remembers what a mouse and a keyboard would.

mod keyboard;
mod mouse;
mod typing;

use crate::gesture::{Gesture, Spot};
use bucle_sdk::prelude::*;
use bucle_sdk::{Rect, Screenshot};

/// What a gesture comes to.
#[derive(Default)]
pub struct Motion {
    pub action: Option<Action>,
    /// For the model, unless the action fails.
    pub remark: Option<String>,
    /// In place of the whole screen.
    pub picture: Option<Screenshot>,
    /// What is left of the gesture for later steps.
    pub rest: Vec<Gesture>,
}

impl From<Action> for Motion {
    fn from(action: Action) -> Self {
        Self { action: Some(action), ..Self::default() }
    }
}

impl Motion {
    fn saying(remark: impl Into<String>) -> Self {
        Self { remark: Some(remark.into()), ..Self::default() }
    }
}

/// A part of the browser that screenshots do not show, and that takes the next text.
enum Unseen {
    AddressBar {
        text: String,
    },
    List {
        id: u64,
        has_choice: bool,
    },
    FileChooser {
        id: u64,
    },
    Prompt {
        text: String,
    },
    /// A file chooser that has got its file.
    Closed,
}

#[derive(Default)]
pub struct Hands {
    pointer: Spot,
    /// Where the pointer has been since the button went down.
    stroke: Option<Vec<Spot>>,
    held_keys: Vec<String>,
    unseen: Option<Unseen>,
    last_clicked: Option<u64>,
    url: String,
}

fn on_page((across, down): Spot, page: &Page) -> (f64, f64) {
    /// Keeps a whole pixel whole, despite the rounding of a fraction.
    const SLACK: f64 = 1e-6;
    let screen = page.viewport();
    (screen.x + (across * screen.width + SLACK).floor(), screen.y + (down * screen.height + SLACK).floor())
}

impl Hands {
    pub fn make(&mut self, gesture: Gesture, page: &Page) -> Result<Motion> {
        if let Some(dialog) = page.dialog() {
            return self.answer_dialog(gesture, dialog.kind == "prompt");
        }
        // What was open belongs to the page that it was opened on.
        let last_url = std::mem::replace(&mut self.url, page.url());
        if last_url != self.url || matches!(gesture, Gesture::Navigate { .. } | Gesture::Back | Gesture::Forward) {
            self.unseen = None;
        }
        Ok(match gesture {
            Gesture::Click { at, clicks, keys } => self.click(at, clicks, &keys, page),
            Gesture::Move { to } => self.move_to(to, page),
            Gesture::Drag { path, keys } => self.drag(&path, &keys, page),
            Gesture::ButtonDown { at } => self.press_button(at),
            Gesture::ButtonUp { at } => self.release_button(at, page)?,
            Gesture::Scroll { at, by, keys } => self.scroll(at, by, &keys, page),
            Gesture::ScrollPage { by } => Action::scroll_screens(None, by.0, by.1).into(),
            Gesture::Type { text, replaces } => self.type_text(&text, replaces, page)?,
            Gesture::Press { keys } => self.press(&keys, page)?,
            Gesture::Hold { keys, seconds } => Action::press_for(&self.chord(&keys), seconds).into(),
            Gesture::KeyDown { key } => self.key_down(key, page)?,
            Gesture::KeyUp { key } => self.key_up(&key),
            Gesture::Wait { seconds } => Action::wait(seconds).into(),
            Gesture::Navigate { url } => keyboard::open(&url)?.into(),
            Gesture::Back => Action::back().into(),
            Gesture::Forward => Action::forward().into(),
            Gesture::Look => Motion { picture: Some(page.screen()), ..Motion::default() },
            Gesture::Zoom { from, to } => Motion { picture: Some(zoomed(from, to, page)), ..Motion::default() },
            Gesture::LocatePointer => {
                let (width, height) = page.screen().size();
                let (across, down) = self.pointer;
                Motion::saying(format!("X={:.0}, Y={:.0}", across * f64::from(width), down * f64::from(height)))
            }
            Gesture::Impossible { why } => return Err(Error::new(why)),
        })
    }

    /// The host's note on an action, as far as this model can act on it.
    pub fn retell(&mut self, fact: &run::Fact) -> String {
        let Some(id) = self.last_clicked.filter(|_| fact.kind == "file-chooser") else {
            return fact.message.clone();
        };
        let files = run::file_names();
        if files.is_empty() {
            return "That asks for a file, and the operator has provided none.".into();
        }
        self.unseen = Some(Unseen::FileChooser { id });
        format!("A file chooser is open. Type one of these names to choose that file: {}", files.join(", "))
    }

    /// After a failure nothing stays half done.
    pub fn let_go(&mut self) {
        self.stroke = None;
        self.held_keys.clear();
    }
}

fn zoomed(from: Spot, to: Spot, page: &Page) -> Screenshot {
    let (x, y) = on_page(from, page);
    let (right, bottom) = on_page(to, page);
    let area = Rect { x, y, width: (right - x).max(1.0), height: (bottom - y).max(1.0) };
    page.region(area).magnified(1.0 / (to.0 - from.0).max(to.1 - from.1))
}
