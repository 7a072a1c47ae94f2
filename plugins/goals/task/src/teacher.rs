//! A person stands where the model stood: what they do in the browser becomes the same moves.

use crate::reply::{Move, Verb};
use bucle_sdk::prelude::*;

/// None for what is no move.
pub fn move_of(shown: &Action) -> Option<Move> {
    let arguments = shown.arguments();
    let argument = |name: &str| arguments[name].clone();
    let (action, value) = match shown.kind().as_str() {
        "click" => (Verb::Click, argument("keys")),
        "double-click" => (Verb::DoubleClick, Value::Null),
        "drag" => (Verb::Drag, Value::Null),
        "type" => {
            (Verb::Type, arguments["secret"].as_str().map_or(argument("text"), |it| format!("{{{{{it}}}}}").into()))
        }
        "press" => (Verb::Press, argument("key")),
        "select" => (Verb::Select, argument("option")),
        "upload" => (Verb::Upload, argument("file")),
        "navigate" => (Verb::Navigate, argument("url")),
        "back" => (Verb::Back, Value::Null),
        "switch-tab" => (Verb::SwitchTab, argument("tab").to_string().into()),
        "close-tab" => (Verb::CloseTab, argument("tab").to_string().into()),
        "dialog" => match (arguments["accept"] == true, arguments["text"].as_str()) {
            (true, Some(text)) => (Verb::Dialog, format!("accept: {text}").into()),
            (true, None) => (Verb::Dialog, "accept".into()),
            (false, _) => (Verb::Dialog, "dismiss".into()),
        },
        _ => return None,
    };
    let whole = Move { action, target: Value::Null, value, selection: None, is_exact: true, is_literal: false };
    if arguments["only"] == true { whole.one_for_each_option().into_iter().next() } else { Some(whole) }
}
