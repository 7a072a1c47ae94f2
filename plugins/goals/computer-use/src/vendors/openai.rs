//! OpenAI's one call holds a list of actions, with points in the screenshot's pixels.

use super::{Grid, impossible, keys_in, text, unknown};
use crate::gesture::{Clicks, Gesture};
use bucle_sdk::prelude::*;

/// Its `wait` gives no time.
const WAIT_SECONDS: f64 = 2.0;

pub fn gestures(name: &str, arguments: &Value, pixels: Grid) -> Result<Vec<Gesture>> {
    let actions = arguments["actions"]
        .as_array()
        .filter(|_| name == "computer")
        .ok_or_else(|| unknown(name))?;
    let read = actions.iter().map(|action| gesture(action, pixels));
    Ok(read
        .flat_map(|gesture| gesture.map_or_else(impossible, |gesture| vec![gesture]))
        .collect())
}

fn gesture(action: &Value, pixels: Grid) -> Result<Gesture> {
    let spot_of = |point: &Value| pixels.spot(&point["x"], &point["y"]);
    // It names every key in capitals.
    let keys: Vec<_> = keys_in(&action["keys"]).iter().map(|key| key.to_lowercase()).collect();
    let click = |clicks| Ok(Gesture::Click { at: Some(spot_of(action)?), clicks, keys: keys.clone() });
    match text(action, "type")? {
        "click" => match action["button"].as_str().unwrap_or("left") {
            "left" => click(Clicks::Left),
            "right" => click(Clicks::Right),
            "wheel" | "middle" => click(Clicks::Middle),
            "back" => Ok(Gesture::Back),
            "forward" => Ok(Gesture::Forward),
            other => Err(Error::new(format!("the mouse has no button {other:?}"))),
        },
        "double_click" => click(Clicks::Double),
        "move" if keys.is_empty() => Ok(Gesture::Move { to: spot_of(action)? }),
        "move" => Err(Error::new("keys can be held in a click, a drag or a scroll, but not while only moving")),
        "drag" => {
            let path = action["path"].as_array().into_iter().flatten().map(spot_of);
            Ok(Gesture::Drag { path: path.collect::<Result<_>>()?, keys })
        }
        "scroll" => {
            let length = |name: &str| action[name].as_f64().unwrap_or(0.0);
            let by = (length("scroll_x") / pixels.0, length("scroll_y") / pixels.1);
            Ok(Gesture::Scroll { at: Some(spot_of(action)?), by, keys })
        }
        "keypress" => Ok(Gesture::Press { keys }),
        "type" => Ok(Gesture::Type { text: text(action, "text")?.into(), replaces: false }),
        "wait" => Ok(Gesture::Wait { seconds: WAIT_SECONDS }),
        "screenshot" => Ok(Gesture::Look),
        other => Err(unknown(other)),
    }
}
