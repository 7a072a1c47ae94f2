//! What a driver proposes.

use super::{Claims, Code, Element};
use crate::text::clip;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use std::{fmt, sync::Arc};

/// The most seconds that one action waits or holds a key.
pub const LONGEST_WAIT: f64 = 60.0;

/// An action's kind and arguments, as the WIT documents them.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Verb {
    /// `keys` are modifiers to hold. With `checked`, a box is clicked only to get it into that state.
    Click {
        x: Option<f64>,
        y: Option<f64>,
        keys: Option<String>,
        checked: Option<bool>,
        #[serde(default, skip_serializing_if = "is_false")]
        middle: bool,
    },
    DoubleClick {
        x: Option<f64>,
        y: Option<f64>,
        keys: Option<String>,
        #[serde(default, skip_serializing_if = "is_false")]
        triple: bool,
    },
    RightClick {
        x: Option<f64>,
        y: Option<f64>,
        keys: Option<String>,
    },
    Hover {
        x: Option<f64>,
        y: Option<f64>,
    },
    Drag {
        dx: Option<i32>,
        dy: Option<i32>,
        path: Option<Vec<(f64, f64)>>,
        keys: Option<String>,
    },
    Type {
        text: Option<String>,
        secret: Option<String>,
        /// At the caret, where it would otherwise replace the content.
        #[serde(default, skip_serializing_if = "is_false")]
        insert: bool,
    },
    Press {
        key: String,
        /// How long the key stays down.
        seconds: Option<f64>,
        /// The focus leaves its field as with Tab, and goes nowhere.
        #[serde(default, skip_serializing_if = "is_false")]
        leave: bool,
    },
    Select {
        option: String,
        #[serde(default, skip_serializing_if = "is_false")]
        only: bool,
    },
    /// With `drop`, the file is let go over the target.
    Upload {
        file: String,
        #[serde(default, skip_serializing_if = "is_false")]
        drop: bool,
    },
    /// With `screens`, the distance is counted in the scrolled pane's own size, across and down.
    Scroll {
        dx: i32,
        dy: i32,
        screens: Option<(f64, f64)>,
        x: Option<f64>,
        y: Option<f64>,
        keys: Option<String>,
    },
    Navigate {
        url: String,
        #[serde(default, skip_serializing_if = "is_false")]
        in_new_tab: bool,
    },
    Back {
        #[serde(default, skip_serializing_if = "is_false")]
        forward: bool,
    },
    Wait {
        seconds: f64,
        #[serde(default, skip_serializing_if = "is_false")]
        until_loaded: bool,
        #[serde(default, skip_serializing_if = "is_false")]
        until_written: bool,
    },
    Dialog {
        accept: bool,
        text: Option<String>,
    },
    SwitchTab {
        tab: u32,
    },
    CloseTab {
        tab: u32,
    },
    /// Waits while a person uses the browser. With `teach`, the following steps are what they do there.
    HandOver {
        why: String,
        #[serde(default, skip_serializing_if = "is_false")]
        teach: bool,
    },
    Skip {
        why: String,
    },
    Done {
        output: Value,
        #[serde(default, skip_serializing_if = "is_false")]
        verified: bool,
    },
    GiveUp {
        why: String,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        code: Option<Code>,
    },
}

fn is_false(flag: &bool) -> bool {
    !flag
}

impl Verb {
    /// These take a point of the page, or none to go by the action's target.
    pub fn click(point: Option<(f64, f64)>) -> Self {
        let (x, y) = point.unzip();
        Self::Click { x, y, keys: None, checked: None, middle: false }
    }

    pub fn double_click(point: Option<(f64, f64)>) -> Self {
        let (x, y) = point.unzip();
        Self::DoubleClick { x, y, keys: None, triple: false }
    }

    pub fn right_click(point: Option<(f64, f64)>) -> Self {
        let (x, y) = point.unzip();
        Self::RightClick { x, y, keys: None }
    }

    pub fn scroll(point: Option<(f64, f64)>, (dx, dy): (i32, i32), screens: Option<(f64, f64)>) -> Self {
        let (x, y) = point.unzip();
        Self::Scroll { dx, dy, screens, x, y, keys: None }
    }

    pub fn set_checked(checked: bool) -> Self {
        Self::Click { x: None, y: None, keys: None, checked: Some(checked), middle: false }
    }

    pub fn drag(distance: Option<(i32, i32)>, path: Option<Vec<(f64, f64)>>) -> Self {
        let (dx, dy) = distance.unzip();
        Self::Drag { dx, dy, path, keys: None }
    }

    pub fn press(key: String) -> Self {
        Self::Press { key, seconds: None, leave: false }
    }

    pub fn wait(seconds: f64) -> Self {
        Self::Wait { seconds, until_loaded: false, until_written: false }
    }

    /// Whether it gives the page something to act on. Looking around does not.
    pub fn is_input(&self) -> bool {
        matches!(
            self,
            Self::Click { .. }
                | Self::DoubleClick { .. }
                | Self::RightClick { .. }
                | Self::Drag { .. }
                | Self::Type { .. }
                | Self::Press { .. }
                | Self::Select { .. }
                | Self::Upload { .. }
                | Self::Dialog { .. }
                | Self::HandOver { .. }
        )
    }

    /// The place for the modifiers that are held meanwhile, if it has one.
    pub fn keys_mut(&mut self) -> Option<&mut Option<String>> {
        match self {
            Self::Click { keys, .. }
            | Self::DoubleClick { keys, .. }
            | Self::RightClick { keys, .. }
            | Self::Drag { keys, .. }
            | Self::Scroll { keys, .. } => Some(keys),
            _ => None,
        }
    }

    /// The point of the page at which it begins, where the driver chose one.
    pub fn point(&self) -> Option<(f64, f64)> {
        match self {
            Self::Click { x, y, .. }
            | Self::DoubleClick { x, y, .. }
            | Self::RightClick { x, y, .. }
            | Self::Scroll { x, y, .. }
            | Self::Hover { x, y } => x.zip(*y),
            Self::Drag { path, .. } => path.as_ref()?.first().copied(),
            _ => None,
        }
    }

    pub fn kind_and_arguments(&self) -> (String, Map<String, Value>) {
        let Ok(Value::Object(mut fields)) = serde_json::to_value(self) else { return Default::default() };
        let kind = fields
            .shift_remove("kind")
            .and_then(|kind| kind.as_str().map(str::to_owned))
            .unwrap_or_default();
        fields.retain(|name, value| !value.is_null() || name == "output");
        (kind, fields)
    }

    /// Every free text in it, apart from a result.
    pub fn texts_mut(&mut self) -> Vec<&mut String> {
        match self {
            Self::Type { text, secret, .. } => text.iter_mut().chain(secret).collect(),
            Self::Dialog { text, .. } => text.iter_mut().collect(),
            Self::Press { key: text, .. }
            | Self::Select { option: text, .. }
            | Self::Upload { file: text, .. }
            | Self::Navigate { url: text, .. }
            | Self::HandOver { why: text, .. }
            | Self::Skip { why: text }
            | Self::GiveUp { why: text, .. } => vec![text],
            other => other.keys_mut().into_iter().flatten().collect(),
        }
    }

    pub fn kind(&self) -> String {
        self.kind_and_arguments().0
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Action {
    #[serde(rename = "deed")]
    pub verb: Verb,
    /// What the goal aimed at.
    pub target: Option<Arc<Element>>,
    /// What would really get the input, where that is not the target: the button around it, a label's field.
    pub receiver: Option<Arc<Element>>,
    pub destination: Option<Arc<Element>>,
    pub reason: String,
    /// The goal took it from its memory.
    #[serde(default, skip_serializing_if = "is_false")]
    pub is_remembered: bool,
    /// More typing follows, and the page's timers are waited for after that.
    #[serde(default, skip_serializing_if = "is_false")]
    pub defers_quiet: bool,
    /// A person has done it already, so it is only noted. Only the host sets this.
    #[serde(default, skip_serializing_if = "is_false")]
    pub is_shown: bool,
    #[serde(default, skip_serializing_if = "Claims::is_empty")]
    pub claims: Claims,
    /// The driver goes on without a look, so suggestions are not waited for.
    #[serde(skip)]
    pub is_hurried: bool,
    /// Text is typed key by key.
    #[serde(skip)]
    pub is_keyed: bool,
}

impl From<Verb> for Action {
    fn from(verb: Verb) -> Self {
        Self {
            verb,
            target: None,
            receiver: None,
            destination: None,
            reason: String::new(),
            is_remembered: false,
            defers_quiet: false,
            is_shown: false,
            claims: Claims::default(),
            is_hurried: false,
            is_keyed: false,
        }
    }
}

impl Action {
    /// The element that policies judge.
    pub fn subject(&self) -> Option<&Arc<Element>> {
        self.receiver.as_ref().or(self.target.as_ref())
    }

    /// Whether both act on the same elements.
    pub fn aims_like(&self, other: &Self) -> bool {
        let ids = |action: &Self| [&action.target, &action.destination].map(|element| element.as_ref().map(|e| e.id));
        ids(self) == ids(other)
    }

    /// For the person who has to decide on it: the element that would get the input, whatever the goal aimed at, where
    /// that leads, and every argument uncut.
    pub fn in_full(&self) -> String {
        let (kind, arguments) = self.verb.kind_and_arguments();
        let mut parts = vec![kind];
        if let Some(subject) = self.subject() {
            parts.push(subject.to_string());
            parts.extend(subject.link.iter().map(|link| format!("→ {link}")));
        }
        parts.extend(self.destination.iter().map(|destination| format!("onto {destination}")));
        parts.extend(arguments.iter().map(|(name, value)| format!("{name}={value}")));
        parts.join(" ")
    }
}

impl fmt::Display for Action {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (kind, arguments) = self.verb.kind_and_arguments();
        f.write_str(&kind)?;
        if let Some(target) = self.target.as_ref().filter(|target| !target.name.is_empty()).or(self.subject()) {
            write!(f, " {target}")?;
        }
        if let Some(destination) = &self.destination {
            write!(f, " onto {destination}")?;
        }
        let mut shown = arguments
            .iter()
            .filter(|(name, value)| !matches!(name.as_str(), "why" | "screens") && !value.is_null());
        shown.try_for_each(|(name, value)| write!(f, " {name}={}", clip(&value.to_string(), 200)))
    }
}
