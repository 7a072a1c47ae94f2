//! Gemini's newer and legacy functions. Points run from 0 to 999 on each side.

use super::{Grid, keys_in, text, unknown};
use crate::gesture::{Clicks, Gesture};
use bucle_sdk::prelude::*;

const GRID: Grid = Grid(1000.0, 1000.0);
const DEFAULT_PIXELS: f64 = 300.0;
const DEFAULT_MAGNITUDE: f64 = 800.0;

pub fn gestures(name: &str, args: &Value, pixels: Grid) -> Result<Vec<Gesture>> {
    let spot = || GRID.spot(&args["x"], &args["y"]);
    let at = || (!args["x"].is_null()).then(spot).transpose();
    let typed = |replaces| Ok::<_, Error>(Gesture::Type { text: text(args, "text")?.into(), replaces });
    let enter = |by_default| args["press_enter"].as_bool().unwrap_or(by_default).then(Gesture::enter);
    let gesture = match name {
        "click" | "click_at" => Gesture::click(spot()?, Clicks::Left),
        "double_click" => Gesture::click(spot()?, Clicks::Double),
        "triple_click" => Gesture::click(spot()?, Clicks::Triple),
        "middle_click" => Gesture::click(spot()?, Clicks::Middle),
        "right_click" => Gesture::click(spot()?, Clicks::Right),
        "mouse_down" => Gesture::ButtonDown { at: at()? },
        "mouse_up" => Gesture::ButtonUp { at: at()? },
        "move" | "hover_at" => Gesture::Move { to: spot()? },
        "type" => return Ok([typed(false)?].into_iter().chain(enter(false)).collect()),
        "type_text_at" => {
            let replaces = args["clear_before_typing"].as_bool().unwrap_or(true);
            return Ok([Gesture::click(spot()?, Clicks::Left), typed(replaces)?]
                .into_iter()
                .chain(enter(true))
                .collect());
        }
        "scroll" | "scroll_at" | "scroll_document" => {
            let direction = text(args, "direction")?;
            let by = match (args["magnitude_in_pixels"].as_f64(), args["magnitude"].as_f64()) {
                (Some(length), _) => pixels.distance(direction, length)?,
                (None, None) if name == "scroll" => pixels.distance(direction, DEFAULT_PIXELS)?,
                (None, magnitude) => GRID.distance(direction, magnitude.unwrap_or(DEFAULT_MAGNITUDE))?,
            };
            match at()? {
                Some(spot) => Gesture::Scroll { at: Some(spot), by, keys: Vec::new() },
                None => Gesture::ScrollPage { by },
            }
        }
        "drag_and_drop" => {
            let either = |newer: &str, legacy: &str| args.get(newer).unwrap_or(&args[legacy]);
            let start = GRID.spot(either("start_x", "x"), either("start_y", "y"))?;
            let end = GRID.spot(either("end_x", "destination_x"), either("end_y", "destination_y"))?;
            Gesture::Drag { path: vec![start, end], keys: Vec::new() }
        }
        "press_key" => Gesture::Press { keys: keys_in(&args["key"]) },
        "hotkey" | "key_combination" => Gesture::Press { keys: keys_in(&args["keys"]) },
        "key_down" => Gesture::KeyDown { key: text(args, "key")?.into() },
        "key_up" => Gesture::KeyUp { key: text(args, "key")?.into() },
        "wait" => return Gesture::pause(args["seconds"].as_f64().unwrap_or(1.0)),
        "wait_5_seconds" => Gesture::Wait { seconds: 5.0 },
        "take_screenshot" | "open_web_browser" => Gesture::Look,
        "navigate" => Gesture::Navigate { url: text(args, "url")?.into() },
        "go_back" => Gesture::Back,
        "go_forward" => Gesture::Forward,
        "search" => return Err(Error::new("this browser has no search engine of its own; navigate to an address")),
        other => return Err(unknown(other)),
    };
    Ok(vec![gesture])
}
