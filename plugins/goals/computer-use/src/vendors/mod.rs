//! Reads each vendor's calls as gestures.

mod anthropic;
mod gemini;
mod openai;

use crate::gesture::{Gesture, Spot};
use bucle_sdk::computer::Call;
use bucle_sdk::prelude::*;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Vendor {
    #[default]
    OpenAi,
    Anthropic,
    Gemini,
}

/// The screen's width and height in the units of a vendor's points.
#[derive(Clone, Copy)]
pub struct Grid(pub f64, pub f64);

impl Vendor {
    pub fn of_run() -> Result<Self> {
        match run::model_api().as_str() {
            "openai" => Ok(Self::OpenAi),
            "anthropic" => Ok(Self::Anthropic),
            "gemini" => Ok(Self::Gemini),
            other => Err(Error::new(format!("it does not know the computer tool of the API {other}"))),
        }
    }

    /// `pixels` is the size of the model's screenshots.
    pub fn gestures(self, call: &Call, pixels: Grid) -> Vec<Gesture> {
        let read = match self {
            Self::OpenAi => openai::gestures(&call.name, &call.arguments, pixels),
            Self::Anthropic => anthropic::gestures(&call.name, &call.arguments, pixels),
            Self::Gemini => gemini::gestures(&call.name, &call.arguments, pixels),
        };
        read.unwrap_or_else(impossible)
    }
}

fn impossible(error: Error) -> Vec<Gesture> {
    vec![Gesture::Impossible { why: error.to_string() }]
}

fn unknown(name: &str) -> Error {
    Error::new(format!("this browser has no action {name:?}"))
}

impl Grid {
    fn spot(self, x: &Value, y: &Value) -> Result<Spot> {
        let Self(width, height) = self;
        let (x, y) = x.as_f64().zip(y.as_f64()).ok_or(Error::new("a point needs two numbers, x and y"))?;
        if !(0.0..width).contains(&x) || !(0.0..height).contains(&y) {
            return Err(Error::new(format!("({x}, {y}) is outside the screen, which measures {width} by {height}")));
        }
        Ok((x / width, y / height))
    }

    fn distance(self, direction: &str, length: f64) -> Result<(f64, f64)> {
        match direction.to_lowercase().as_str() {
            "up" => Ok((0.0, -length / self.1)),
            "down" => Ok((0.0, length / self.1)),
            "left" => Ok((-length / self.0, 0.0)),
            "right" => Ok((length / self.0, 0.0)),
            _ => Err(Error::new("a direction is up, down, left or right")),
        }
    }
}

fn text<'a>(arguments: &'a Value, name: &str) -> Result<&'a str> {
    arguments[name].as_str().ok_or_else(|| Error::new(format!("`{name}` must be a text")))
}

/// From a list of keys, or a chord in one text.
fn keys_in(keys: &Value) -> Vec<String> {
    let chords = keys.as_array().map_or(std::slice::from_ref(keys), Vec::as_slice);
    chords.iter().filter_map(Value::as_str).flat_map(crate::keys::split).collect()
}
