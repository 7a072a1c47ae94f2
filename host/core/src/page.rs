//! Questions about the page, and their answers.

use serde::{Deserialize, Serialize};
use std::{collections::BTreeMap, sync::Arc};

/// Stands in for a secret, and for the content of a password field.
pub const HIDDEN: &str = "[hidden]";

/// CSS pixels from the top left of the page.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Rect {
    pub x: f64,
    pub y: f64,
    pub width: f64,
    pub height: f64,
}

impl Rect {
    pub fn right(&self) -> f64 {
        self.x + self.width
    }

    pub fn bottom(&self) -> f64 {
        self.y + self.height
    }

    pub fn area(&self) -> f64 {
        self.width * self.height
    }

    pub fn centre(&self) -> (f64, f64) {
        (self.x + self.width / 2.0, self.y + self.height / 2.0)
    }

    pub fn contains(&self, x: f64, y: f64) -> bool {
        (self.x..self.right()).contains(&x) && (self.y..self.bottom()).contains(&y)
    }

    pub fn shifted(&self, dx: f64, dy: f64) -> Self {
        Self { x: self.x + dx, y: self.y + dy, ..*self }
    }

    pub fn grown(&self, by: f64) -> Self {
        Self { x: self.x - by, y: self.y - by, width: self.width + 2.0 * by, height: self.height + 2.0 * by }
    }

    /// The smallest one that holds both.
    pub fn around(&self, other: &Self) -> Self {
        let x = self.x.min(other.x);
        let y = self.y.min(other.y);
        Self { x, y, width: self.right().max(other.right()) - x, height: self.bottom().max(other.bottom()) - y }
    }

    pub fn intersection(&self, other: &Self) -> Option<Self> {
        let x = self.x.max(other.x);
        let y = self.y.max(other.y);
        let width = self.right().min(other.right()) - x;
        let height = self.bottom().min(other.bottom()) - y;
        (width > 0.0 && height > 0.0).then_some(Self { x, y, width, height })
    }
}

/// All that a plugin can learn about an element. The WIT describes each field.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Element {
    pub id: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mark: Option<u32>,
    pub role: String,
    pub tag: String,
    pub name: String,
    pub text: String,
    pub context: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub value: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub options: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub states: Vec<String>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub attributes: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub link: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub form_button: Option<String>,
    pub bounds: Rect,
    pub origin: String,
}

impl Element {
    pub fn is(&self, state: &str) -> bool {
        self.states.iter().any(|held| held == state)
    }

    pub fn is_file_field(&self) -> bool {
        self.tag == "input" && self.attributes.get("type").is_some_and(|kind| kind.eq_ignore_ascii_case("file"))
    }

    /// Roughly the memory that it takes.
    pub fn weight(&self) -> usize {
        let listed = self.attributes.values().chain(&self.options).chain(&self.value).chain(&self.link);
        400 + self.name.len() + self.text.len() + listed.map(|text| text.len() + 48).sum::<usize>()
    }
}

impl std::fmt::Display for Element {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let role = if self.role == "generic" { &self.tag } else { &self.role };
        write!(f, "{role} {:?}", crate::text::clip(&self.name, 80))
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Dialog {
    pub kind: String,
    pub message: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct TabInfo {
    pub id: u32,
    pub url: String,
    pub current: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum AlertTiming {
    Shown,
    /// It came and went after the last action.
    Fleeting,
    /// It came and went before the last action.
    Earlier,
}

/// A warning that the page shows, or an announcement that it has shown.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Alert {
    pub text: String,
    pub timing: AlertTiming,
}

impl std::fmt::Display for Alert {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let lead_in = match self.timing {
            AlertTiming::Shown => "",
            AlertTiming::Fleeting => "shown for a moment: ",
            AlertTiming::Earlier => "shown before the last action: ",
        };
        write!(f, "{lead_in}{}", self.text)
    }
}

/// How much of a page has come. The WIT describes each.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum LoadState {
    Arriving,
    Fetching,
    Broken,
    #[default]
    #[serde(other)]
    Complete,
}

impl std::fmt::Display for LoadState {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

/// How the site has answered. The WIT describes each field.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Loading {
    pub state: LoadState,
    pub status: Option<u16>,
    pub failed_request: Option<u16>,
    pub retry_after: Option<f64>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Overview {
    pub url: String,
    pub title: String,
    pub viewport: Rect,
    pub extent: Rect,
    pub dialog: Option<Dialog>,
    pub tabs: Vec<TabInfo>,
    pub loading: Loading,
    pub today: String,
    /// Those of the page's frames, and of the run's downloads.
    pub origins: Vec<String>,
    /// Equal for pages that look the same.
    pub fingerprint: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "about", rename_all = "kebab-case")]
pub enum Question {
    Overview,
    Text,
    Controls,
    /// Without a budget, the whole one.
    Outline {
        budget: Option<u32>,
    },
    Search {
        words: String,
        budget: u32,
    },
    /// The outline of one element.
    Part {
        id: u64,
        budget: u32,
    },
    /// What the console has shown, and what has been requested, since the page was loaded or with `all` ever. Only a
    /// client's session keeps these.
    Console {
        all: bool,
    },
    Requests {
        all: bool,
        with_static: bool,
    },
    Alerts,
    AlertDetails,
    Downloads,
    Writes,
    DownloadText {
        name: String,
    },
    Find {
        name: String,
        kind: String,
    },
    Query {
        css: String,
        within: Option<u64>,
    },
    At {
        x: f64,
        y: f64,
    },
    ById {
        id: u64,
    },
    ByMark {
        mark: u32,
    },
    Focused,
    /// What the person who teaches the job did on this page.
    Shown,
    Parent {
        id: u64,
    },
    /// The control that gets a click on this element.
    Receiver {
        id: u64,
    },
}

impl Question {
    /// The part of it that the asker worded.
    pub fn text_mut(&mut self) -> Option<&mut String> {
        match self {
            Self::Search { words: text, .. }
            | Self::DownloadText { name: text }
            | Self::Find { name: text, .. }
            | Self::Query { css: text, .. } => Some(text),
            _ => None,
        }
    }

    /// Equal for equal questions.
    pub fn key(&self) -> String {
        serde_json::to_string(self).unwrap_or_default()
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Answer {
    Overview(Arc<Overview>),
    Text(Arc<str>),
    Elements(Vec<Arc<Element>>),
    Lines(Vec<String>),
    Alerts(Vec<Alert>),
    Writes(Vec<super::Write>),
    Shown(Option<Box<super::Action>>),
    Refused(String),
}

impl Answer {
    pub fn into_elements(self) -> Vec<Arc<Element>> {
        match self {
            Self::Elements(elements) => elements,
            _ => Vec::new(),
        }
    }

    pub fn into_lines(self) -> Vec<String> {
        match self {
            Self::Lines(lines) => lines,
            _ => Vec::new(),
        }
    }

    pub fn into_alerts(self) -> Vec<Alert> {
        match self {
            Self::Alerts(alerts) => alerts,
            _ => Vec::new(),
        }
    }

    pub fn into_overview(self) -> Arc<Overview> {
        match self {
            Self::Overview(overview) => overview,
            _ => Arc::default(),
        }
    }
}
