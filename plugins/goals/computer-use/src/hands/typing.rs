//! Text goes to whatever has the focus. A tab or a line break in it is a key of its own, which policies judge.

use super::{Hands, Motion, Unseen};
use crate::gesture::Gesture;
use bucle_sdk::prelude::*;

/// Fields that take their value whole.
const PICKED_TYPES: &[&str] = &["date", "time", "datetime-local", "month", "week", "color", "range"];
const HIDDEN: &str = "[hidden]";

fn placeholder(secret: &str) -> String {
    format!("{{{{{secret}}}}}")
}

/// The secret that a text stands for. A misspelt name counts too, since typing it would be a wrong password.
fn secret_in(text: &str, field: &Element) -> Result<Option<String>> {
    let secrets = run::secret_names();
    let named = text.trim().strip_prefix("{{").and_then(|rest| rest.strip_suffix("}}"));
    match named.filter(|name| !name.contains('{')) {
        Some(name) if !secrets.is_empty() || field.is("password") => Ok(Some(name.into())),
        _ if secrets.iter().any(|name| text.contains(&placeholder(name))) => {
            Err(Error::new("a secret must be typed alone, as the field's whole value"))
        }
        _ => Ok(None),
    }
}

fn enter_into(field: &Element, text: &str, replaces: bool) -> Result<Motion> {
    if let Some(name) = secret_in(text, field)? {
        return Ok(Action::fill_secret(field, &name).into());
    }
    let held = field.value().unwrap_or_default();
    if held == HIDDEN {
        let remark = "A hidden value cannot be added to, so the text has replaced it.";
        return Ok(Motion { remark: Some(remark.into()), ..Action::fill(field, text).into() });
    }
    let is_picked = field
        .attribute("type")
        .is_some_and(|kind| PICKED_TYPES.contains(&kind.to_lowercase().as_str()));
    // Filling presses keys, which masks and suggestions listen for.
    let is_whole = replaces || field.tag() == "input" && (held.is_empty() || is_picked);
    Ok(if is_whole { Action::fill(field, text) } else { Action::insert(None, text) }.into())
}

fn press(letter: char) -> Gesture {
    Gesture::Press { keys: vec![if letter == '\n' { "Enter".into() } else { letter.into() }] }
}

impl Hands {
    pub(super) fn type_text(&mut self, text: &str, replaces: bool, page: &Page) -> Result<Motion> {
        let text = text.replace("\r\n", "\n");
        let field = page.focused().filter(|field| field.is("editable") || field.tag() == "select");
        let has_lines =
            self.unseen.is_none() && field.as_ref().is_some_and(|field| field.is("editable") && field.tag() != "input");
        let is_key = |letter: char| !has_lines && matches!(letter, '\t' | '\n');
        let (words, later) = text.split_at(text.find(is_key).unwrap_or(text.len()));
        let mut later = later.chars();
        let mut rest = Vec::from_iter(later.next().map(press));
        if !later.as_str().is_empty() {
            rest.push(Gesture::Type { text: later.as_str().into(), replaces: false });
        }
        let motion =
            if words.is_empty() && !replaces { Motion::default() } else { self.enter(words, replaces, field, page)? };
        Ok(Motion { rest: motion.rest.into_iter().chain(rest).collect(), ..motion })
    }

    fn enter(&mut self, words: &str, replaces: bool, field: Option<Element>, page: &Page) -> Result<Motion> {
        let still_there = |id: u64| page.by_id(id).ok_or(Error::new("what was clicked is no longer on the page"));
        match (&mut self.unseen, field) {
            (Some(Unseen::AddressBar { text }), _) => {
                text.push_str(words);
                Ok(Motion::default())
            }
            (Some(Unseen::List { id, has_choice }), _) => {
                *has_choice = true;
                Ok(Action::select(&still_there(*id)?, words).into())
            }
            (&mut Some(Unseen::FileChooser { id }), _) => {
                self.unseen = Some(Unseen::Closed);
                Ok(Action::upload(&still_there(id)?, words.trim()).into())
            }
            (_, Some(list)) if list.tag() == "select" => Ok(Action::select(&list, words).into()),
            (_, Some(field)) => {
                self.unseen = None;
                enter_into(&field, words, replaces)
            }
            // A page's own shortcut.
            (_, None) if words.chars().count() == 1 => {
                Ok(Motion { rest: words.chars().map(press).collect(), ..Motion::default() })
            }
            (_, None) => Err(Error::new("no field has the focus, so nothing was typed; click one first")),
        }
    }
}
