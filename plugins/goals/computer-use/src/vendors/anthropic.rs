//! Anthropic's toolset names the action in the call, and its older tools in `action`. Points are in pixels.

use super::{Grid, keys_in, text, unknown};
use crate::gesture::{Clicks, Gesture, Spot};
use bucle_sdk::prelude::*;

const PIXELS_PER_NOTCH: f64 = 100.0;
const MAX_REPEATS: u64 = 100;

pub fn gestures(name: &str, input: &Value, pixels: Grid) -> Result<Vec<Gesture>> {
    let name = if name == "computer" { text(input, "action")? } else { name };
    let spot = |key: &str| pixels.spot(&input[key][0], &input[key][1]);
    let at = || (!input["coordinate"].is_null()).then(|| spot("coordinate")).transpose();
    let keys = || keys_in(&input["text"]);
    let click = |clicks| Ok::<_, Error>(Gesture::Click { at: at()?, clicks, keys: keys() });
    let seconds = input["duration"].as_f64().unwrap_or(1.0);
    let gesture = match name {
        "left_click" => click(Clicks::Left)?,
        "right_click" => click(Clicks::Right)?,
        "middle_click" => click(Clicks::Middle)?,
        "double_click" => click(Clicks::Double)?,
        "triple_click" => click(Clicks::Triple)?,
        "left_click_drag" => Gesture::Drag { path: vec![spot("start_coordinate")?, spot("coordinate")?], keys: keys() },
        "mouse_move" => Gesture::Move { to: spot("coordinate")? },
        "left_mouse_down" => Gesture::ButtonDown { at: at()? },
        "left_mouse_up" => Gesture::ButtonUp { at: at()? },
        "scroll" => {
            let length = input["scroll_amount"].as_f64().unwrap_or(1.0) * PIXELS_PER_NOTCH;
            Gesture::Scroll { at: at()?, by: pixels.distance(text(input, "scroll_direction")?, length)?, keys: keys() }
        }
        "type" => Gesture::Type { text: text(input, "text")?.into(), replaces: false },
        "key" => return presses(text(input, "text")?, input["repeat"].as_u64().unwrap_or(1)),
        "hold_key" => Gesture::hold(keys(), seconds)?,
        "wait" => return Gesture::pause(seconds),
        "zoom" => zoom(&input["region"], pixels)?,
        "screenshot" => Gesture::Look,
        "cursor_position" => Gesture::LocatePointer,
        other => return Err(unknown(other)),
    };
    Ok(vec![gesture])
}

/// As for xdotool, chords with spaces between them are pressed in turn.
fn presses(chords: &str, repeats: u64) -> Result<Vec<Gesture>> {
    if !(1..=MAX_REPEATS).contains(&repeats) {
        return Err(Error::new(format!("`repeat` runs from 1 to {MAX_REPEATS}")));
    }
    let tight = chords.replace(" + ", "+");
    let mut chords: Vec<_> = tight.split_whitespace().collect();
    if chords.is_empty() {
        chords.push(&tight);
    }
    let all = (0..repeats).flat_map(|_| &chords);
    Ok(all.map(|chord| Gesture::Press { keys: crate::keys::split(chord) }).collect())
}

fn zoom(region: &Value, pixels: Grid) -> Result<Gesture> {
    let from = pixels.spot(&region[0], &region[1])?;
    // The far corner may lie on the screen's edge.
    let to: Spot = (region[2].as_f64().unwrap_or(0.0) / pixels.0, region[3].as_f64().unwrap_or(0.0) / pixels.1);
    if to.0 <= from.0 || to.1 <= from.1 || to.0 > 1.0 || to.1 > 1.0 {
        return Err(Error::new("a region is [left, top, right, bottom], within the screen"));
    }
    Ok(Gesture::Zoom { from, to })
}
