//! What the model may reply.

use bucle_sdk::prelude::*;
use bucle_sdk::reply;

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Verb {
    #[default]
    Click,
    DoubleClick,
    RightClick,
    Hover,
    Drag,
    Check,
    Uncheck,
    Type,
    Insert,
    Select,
    Press,
    Upload,
    Scroll,
    Find,
    Read,
    Emit,
    Navigate,
    Back,
    Wait,
    Dialog,
    SwitchTab,
    CloseTab,
    // Offered only where it can work.
    #[schemars(skip)]
    HandOver,
    Done,
    GiveUp,
}

#[derive(Clone, Deserialize)]
pub struct Move {
    pub action: Verb,
    #[serde(default)]
    pub target: Value,
    #[serde(default)]
    pub value: Value,
    /// For the first of several options: all that are to be selected in the end.
    #[serde(skip)]
    pub selection: Option<Vec<String>>,
    /// An option has to be called exactly so.
    #[serde(skip)]
    pub is_exact: bool,
    /// Its text is a parameter's value, and names no secret whatever it looks like.
    #[serde(skip)]
    pub is_literal: bool,
}

#[derive(Deserialize)]
pub struct Reply {
    pub observation: Option<String>,
    #[serde(flatten)]
    pub first: Move,
    pub then: Option<Vec<Move>>,
    pub reason: Option<String>,
}

pub fn schema(can_hand_over: bool, takes_points: bool, has_tabs: bool) -> Value {
    let mut action = reply::schema_for::<Verb>();
    if let Some(verbs) = action["enum"].as_array_mut().filter(|_| can_hand_over) {
        verbs.push(json!(Verb::HandOver));
    }
    // Small models take a page's own tabs for the browser's.
    if let Some(verbs) = action["enum"].as_array_mut().filter(|_| !has_tabs) {
        verbs.retain(|verb| *verb != json!(Verb::SwitchTab));
    }
    let point = json!({"type": "array", "items": {"type": "number"}});
    let mut kinds = Vec::from(["integer", "string", "null"].map(|kind| json!({"type": kind})));
    kinds.extend(takes_points.then_some(point));
    let target = json!({"anyOf": kinds});
    let value = json!({"type": ["string", "null"]});
    let later = json!({"type": "object", "properties": {"action": action, "target": target, "value": value}});
    reply::strict(json!({"type": "object", "properties": {
        "observation": {"type": "string"}, "action": action, "target": target, "value": value,
        "reason": {"type": "string"}, "then": {"type": "array", "items": later},
    }}))
}

impl Reply {
    /// All its moves in order, with one for each option of a list. There is at least one.
    pub fn moves(&self) -> Vec<Move> {
        let all = [&self.first].into_iter().chain(self.then.iter().flatten());
        all.flat_map(Move::one_for_each_option).collect()
    }
}

/// A strict endpoint lets `value` be a string only, so a list arrives as JSON inside one.
pub fn unpacked(value: &Value) -> Value {
    let inner = value.as_str().and_then(|text| serde_json::from_str(text).ok());
    inner
        .filter(|inner: &Value| inner.is_array() || inner.is_object())
        .unwrap_or_else(|| value.clone())
}

fn as_text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), Into::into)
}

impl Move {
    pub fn one_for_each_option(&self) -> Vec<Self> {
        let (Verb::Select, Value::Array(options)) = (self.action, unpacked(&self.value)) else {
            return vec![self.clone()];
        };
        let options: Vec<_> = options.iter().map(as_text).collect();
        let first = options.first().cloned().unwrap_or_default();
        let others = options
            .iter()
            .skip(1)
            .map(|option| Self { value: option.as_str().into(), ..self.clone() });
        [Self { value: first.into(), selection: Some(options.clone()), ..self.clone() }]
            .into_iter()
            .chain(others)
            .collect()
    }

    pub fn has_points(&self) -> bool {
        self.target.is_array() || self.action == Verb::Drag && unpacked(&self.value)[0].is_array()
    }

    /// The kind of action to look its target up for, if it takes one.
    pub fn target_kind(&self) -> Option<&'static str> {
        match self.action {
            Verb::Click | Verb::DoubleClick | Verb::RightClick => Some("click"),
            Verb::Check | Verb::Uncheck => Some("check"),
            Verb::Hover => Some("hover"),
            Verb::Drag => Some("drag"),
            Verb::Type | Verb::Insert => Some("type"),
            Verb::Select => Some("select"),
            Verb::Press => Some("press"),
            Verb::Upload => Some("upload"),
            Verb::Scroll => Some("scroll"),
            _ => None,
        }
    }

    pub fn text(&self) -> Result<String> {
        match &self.value {
            Value::Null => Err(Error::new("this action needs a \"value\"")),
            value => Ok(as_text(value)),
        }
    }

    /// For an action that takes no target, where models put its value too.
    pub fn words(&self) -> Result<String> {
        self.text().or_else(|error| self.target.as_str().map(Into::into).ok_or(error))
    }

    pub fn word(&self) -> String {
        self.text().unwrap_or_default().trim().to_lowercase()
    }

    pub fn seconds(&self) -> f64 {
        self.word().trim_end_matches(char::is_alphabetic).trim().parse().unwrap_or(1.0)
    }

    pub fn tab(&self) -> Result<u32> {
        let number = self.word().parse().ok().or_else(|| self.target.as_u64()?.try_into().ok());
        number.ok_or(Error::new("\"value\" must be a tab's number"))
    }
}

/// As in `type "Email" "ann@example.com"`.
impl std::fmt::Display for Move {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.action.serialize(&mut *f)?;
        for part in [&self.target, &self.value].into_iter().filter(|part| !part.is_null()) {
            write!(f, " {:.80}", part.to_string())?;
        }
        Ok(())
    }
}
