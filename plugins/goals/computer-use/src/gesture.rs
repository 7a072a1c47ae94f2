//! What a person does with mouse and keyboard, in one spelling for all vendors.

use bucle_sdk::prelude::*;

/// A point on screen, in fractions of its width and height.
pub type Spot = (f64, f64);

const LONGEST_PAUSE: f64 = 300.0;
/// The host's limit on one wait.
const LONGEST_WAIT: f64 = 60.0;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Clicks {
    Left,
    Double,
    Triple,
    Right,
    Middle,
}

/// Where a spot is optional, the pointer stays where it is. `keys` are modifiers that are held meanwhile.
#[derive(Debug, Clone, PartialEq)]
pub enum Gesture {
    Click {
        at: Option<Spot>,
        clicks: Clicks,
        keys: Vec<String>,
    },
    Move {
        to: Spot,
    },
    Drag {
        path: Vec<Spot>,
        keys: Vec<String>,
    },
    ButtonDown {
        at: Option<Spot>,
    },
    ButtonUp {
        at: Option<Spot>,
    },
    /// The distance is in fractions of the screen as well.
    Scroll {
        at: Option<Spot>,
        by: (f64, f64),
        keys: Vec<String>,
    },
    ScrollPage {
        by: (f64, f64),
    },
    /// With `replaces`, what the field held is cleared.
    Type {
        text: String,
        replaces: bool,
    },
    Press {
        keys: Vec<String>,
    },
    Hold {
        keys: Vec<String>,
        seconds: f64,
    },
    KeyDown {
        key: String,
    },
    KeyUp {
        key: String,
    },
    Wait {
        seconds: f64,
    },
    Navigate {
        url: String,
    },
    Back,
    Forward,
    Look,
    Zoom {
        from: Spot,
        to: Spot,
    },
    LocatePointer,
    /// Fails when its turn comes, after those before it.
    Impossible {
        why: String,
    },
}

impl Gesture {
    pub fn click(at: Spot, clicks: Clicks) -> Self {
        Self::Click { at: Some(at), clicks, keys: Vec::new() }
    }

    pub fn enter() -> Self {
        Self::Press { keys: vec!["Enter".into()] }
    }

    pub fn pause(seconds: f64) -> Result<Vec<Self>> {
        if !(0.0..=LONGEST_PAUSE).contains(&seconds) {
            return Err(Error::new(format!("a wait takes 0 to {LONGEST_PAUSE} seconds")));
        }
        let waits = (seconds / LONGEST_WAIT).ceil().max(1.0);
        Ok(vec![Self::Wait { seconds: seconds / waits }; waits as usize])
    }

    pub fn hold(keys: Vec<String>, seconds: f64) -> Result<Self> {
        if !(0.0..=LONGEST_WAIT).contains(&seconds) {
            return Err(Error::new(format!("a key can be held for 0 to {LONGEST_WAIT} seconds")));
        }
        Ok(Self::Hold { keys, seconds })
    }
}
