//! The model's reply, and its translation into actions.

use crate::lists::Picking;
use crate::{Points, Task};
use bucle_sdk::prelude::*;
use bucle_sdk::reply;

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Verb {
    Click,
    DoubleClick,
    RightClick,
    Hover,
    Drag,
    Type,
    Select,
    Press,
    Upload,
    Scroll,
    Navigate,
    Back,
    Wait,
    Dialog,
    SwitchTab,
    CloseTab,
    Done,
    GiveUp,
}

#[derive(Deserialize)]
pub struct Move {
    action: Verb,
    #[serde(default)]
    target: Value,
    #[serde(default)]
    value: Value,
}

#[derive(Deserialize)]
pub struct Reply {
    pub observation: Option<String>,
    #[serde(flatten)]
    pub first: Move,
    pub then: Option<Vec<Move>>,
    pub reason: Option<String>,
}

pub fn schema() -> Value {
    let action = reply::schema_for::<Verb>();
    let point = json!({"type": "array", "items": {"type": "number"}});
    let target = json!({"anyOf": [{"type": "integer"}, {"type": "string"}, point, {"type": "null"}]});
    let value = json!({"type": ["string", "null"]});
    let later = json!({"type": "object", "properties": {"action": action, "target": target, "value": value}});
    reply::strict(json!({"type": "object", "properties": {
        "observation": {"type": "string"}, "action": action, "target": target, "value": value,
        "reason": {"type": "string"}, "then": {"type": "array", "items": later},
    }}))
}

/// A target in a form that outlives the step, since numbers can shift as a form is filled.
pub enum Aim {
    Nothing,
    Id(u64),
    Name(String),
}

impl Aim {
    pub fn of(chosen: &Move, controls: &[Element]) -> Result<Self> {
        if chosen.target_kind().is_none() {
            return Ok(Self::Nothing);
        }
        match &chosen.target {
            Value::Number(number) => {
                let control = controls.iter().find(|control| control.mark().map(f64::from) == number.as_f64());
                control
                    .map(|control| Self::Id(control.id()))
                    .ok_or(Error::new(format!("no control has number {number}")))
            }
            Value::String(name) if !name.trim().is_empty() => Ok(Self::Name(name.clone())),
            _ => Ok(Self::Nothing),
        }
    }

    pub fn find(&self, page: &Page, chosen: &Move) -> Result<Option<Element>> {
        match self {
            Self::Nothing => Ok(None),
            Self::Id(id) => page.by_id(*id).map(Some).ok_or(Error::new("that control is gone")),
            // Models often name the page itself as what to scroll.
            Self::Name(name) if chosen.action == Verb::Scroll && is_the_page(name) => Ok(None),
            Self::Name(name) => page.find_one(name, chosen.target_kind().unwrap_or("click")).map(Some),
        }
    }
}

fn is_the_page(name: &str) -> bool {
    matches!(name.trim().to_lowercase().as_str(), "page" | "the page" | "window" | "body" | "document" | "screen")
}

impl Move {
    /// An ending rests on what the page shows afterwards, so it cannot be planned ahead.
    pub fn can_be_planned(&self) -> bool {
        !matches!(self.action, Verb::Done | Verb::GiveUp) && !self.target.is_array()
    }

    /// The kind of action to look its target up for, if it takes one.
    fn target_kind(&self) -> Option<&'static str> {
        match self.action {
            Verb::Click | Verb::DoubleClick | Verb::RightClick => Some("click"),
            Verb::Hover => Some("hover"),
            Verb::Drag => Some("drag"),
            Verb::Type => Some("type"),
            Verb::Select => Some("select"),
            Verb::Press => Some("press"),
            Verb::Upload => Some("upload"),
            Verb::Scroll => Some("scroll"),
            _ => None,
        }
    }

    fn text(&self) -> Result<String> {
        match &self.value {
            Value::Null => Err(Error::new("this action needs a \"value\"")),
            Value::String(text) => Ok(text.clone()),
            other => Ok(other.to_string()),
        }
    }

    fn word(&self) -> String {
        self.text().unwrap_or_default().trim().to_lowercase()
    }

    fn tab(&self) -> Result<u32> {
        let number = self.word().parse().ok().or_else(|| self.target.as_u64()?.try_into().ok());
        number.ok_or(Error::new("\"value\" must be a tab's number"))
    }
}

impl Task {
    /// A move's first action, and the rest of it if it picks from a list that the page draws.
    pub fn begin(&self, chosen: &Move, element: Option<Element>, page: &Page) -> Result<(Action, Option<Picking>)> {
        let list = element.as_ref().filter(|_| chosen.action == Verb::Select);
        match list.and_then(|list| Picking::start(list, &chosen.text().ok()?)) {
            Some(picking) => Ok(picking.advance(page)),
            None => Ok((self.action_for(chosen, element, page)?, None)),
        }
    }

    fn action_for(&self, chosen: &Move, element: Option<Element>, page: &Page) -> Result<Action> {
        let target = || element.as_ref().ok_or(Error::new("this action needs a \"target\""));
        Ok(match chosen.action {
            Verb::Click if chosen.target.is_array() => self.click_point(&chosen.target, page)?,
            Verb::Click => Action::click(target()?),
            Verb::DoubleClick => Action::double_click(target()?),
            Verb::RightClick => Action::right_click(target()?),
            Verb::Hover => Action::hover(target()?),
            Verb::Drag => drag(target()?, &chosen.text()?, page).unwrap_or_else(Action::skip),
            Verb::Type => fill(target()?, &chosen.text()?)?,
            Verb::Select => Action::select(target()?, &chosen.text()?),
            Verb::Press => Action::press(element.as_ref(), &chosen.text()?),
            Verb::Upload => Action::upload(target()?, &chosen.text()?),
            Verb::Scroll => scroll(element.as_ref(), &chosen.word())?,
            Verb::Navigate => Action::navigate(&chosen.text()?),
            Verb::Back => Action::back(),
            Verb::Wait => {
                Action::wait(chosen.word().trim_end_matches(char::is_alphabetic).trim().parse().unwrap_or(1.0))
            }
            Verb::Dialog => answer_dialog(&chosen.text()?)?,
            Verb::SwitchTab => Action::switch_tab(chosen.tab()?),
            Verb::CloseTab => Action::close_tab(chosen.tab()?),
            Verb::Done => Action::done(&self.result(&chosen.value)?),
            Verb::GiveUp => Action::give_up(chosen.text().unwrap_or_else(|_| "the model gave no reason".into())),
        })
    }

    fn click_point(&self, point: &Value, page: &Page) -> Result<Action> {
        let [x, y]: [f64; 2] = serde_json::from_value(point.clone())?;
        let screen = page.screen();
        let (width, height) = match self.settings.points {
            Points::Pixels => (screen.area().width, screen.area().height),
            Points::Thousandths => (1000.0, 1000.0),
        };
        let (x, y) = screen
            .locate(x / width, y / height)
            .ok_or(Error::new("that point is outside the screenshot"))?;
        Ok(Action::click_at(x, y))
    }

    /// A strict endpoint lets `value` be a string only, so a structured result arrives as JSON inside one.
    fn result(&self, value: &Value) -> Result<Value> {
        let inner = value.as_str().and_then(|text| serde_json::from_str::<Value>(text).ok());
        let Some(schema) = &self.result_schema else {
            return Ok(inner
                .filter(|inner| inner.is_object() || inner.is_array())
                .unwrap_or_else(|| value.clone()));
        };
        let result = inner.filter(|_| schema.check(value).is_err()).unwrap_or_else(|| value.clone());
        schema
            .check(&result)
            .map_err(|fault| Error::new(format!("the result does not fit its schema: {fault}")))?;
        Ok(result)
    }
}

fn fill(field: &Element, text: &str) -> Result<Action> {
    let placeholder = |name: &str| format!("{{{{{name}}}}}");
    let secrets = run::secret_names();
    match secrets.iter().find(|name| text.contains(&placeholder(name))) {
        Some(name) if text.trim() == placeholder(name) => Ok(Action::fill_secret(field, name)),
        Some(_) => Err(Error::new("a secret must be the whole value")),
        None => {
            // Typing a misspelt secret's name into a login form would count as a wrong password.
            let named = text.trim().strip_prefix("{{").and_then(|rest| rest.strip_suffix("}}"));
            let named = named.filter(|_| !secrets.is_empty() || field.is("password"));
            Ok(named.map_or_else(|| Action::fill(field, text), |name| Action::fill_secret(field, name)))
        }
    }
}

fn drag(source: &Element, onto: &str, page: &Page) -> Result<Action> {
    let distance = onto.trim_matches(['[', ']']).split_once(',');
    if let Some((Ok(dx), Ok(dy))) = distance.map(|(dx, dy)| (dx.trim().parse(), dy.trim().parse())) {
        return Ok(Action::drag_by(source, dx, dy));
    }
    let number = onto.trim().parse().ok();
    let numbered = page.controls().into_iter().find(|control| number.is_some() && control.mark() == number);
    Ok(Action::drag(source, &numbered.map_or_else(|| page.find_one(onto, "drag"), Ok)?))
}

fn scroll(pane: Option<&Element>, direction: &str) -> Result<Action> {
    /// Less than a whole screen, so that a line at the edge is seen whole once.
    const SCREENFUL: f64 = 0.9;
    let to_the_end = |dy| pane.map_or_else(|| Action::scroll(0, dy), |pane| Action::scroll_within(pane, 0, dy));
    Ok(match direction {
        "down" | "" => Action::scroll_screens(pane, 0.0, SCREENFUL),
        "up" => Action::scroll_screens(pane, 0.0, -SCREENFUL),
        "right" => Action::scroll_screens(pane, SCREENFUL, 0.0),
        "left" => Action::scroll_screens(pane, -SCREENFUL, 0.0),
        "bottom" => to_the_end(i32::MAX),
        "top" => to_the_end(-i32::MAX),
        _ => return Err(Error::new("scroll takes \"up\", \"down\", \"left\", \"right\", \"top\" or \"bottom\"")),
    })
}

fn answer_dialog(answer: &str) -> Result<Action> {
    let (choice, text) = answer
        .split_once(':')
        .map_or((answer, None), |(choice, text)| (choice, Some(text.trim())));
    match choice.trim().to_lowercase().as_str() {
        "accept" => Ok(Action::answer_dialog(true, text)),
        "dismiss" => Ok(Action::answer_dialog(false, None)),
        _ => Err(Error::new("dialog takes \"accept\" or \"dismiss\"")),
    }
}
