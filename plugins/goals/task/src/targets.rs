//! From what the model calls a target to what is on the page.

use crate::likeness::Likeness;
use crate::reply::{Move, Verb};
use crate::settings::Points;
use bucle_sdk::prelude::*;

pub type Point = (f64, f64);

/// A target in a form that outlives the step.
pub enum Aim {
    Nothing,
    /// `likeness` finds it again if the page has redrawn it.
    Control {
        id: u64,
        likeness: Option<Likeness>,
    },
    Unknown(String),
    Name(String),
    Point,
}

pub enum Target {
    Nothing,
    Element(Element),
    /// With whatever is there.
    Point(Point, Option<Element>),
}

impl Target {
    pub fn element(&self) -> Option<&Element> {
        match self {
            Self::Nothing => None,
            Self::Element(element) => Some(element),
            Self::Point(_, element) => element.as_ref(),
        }
    }
}

pub fn marked(page: &Page, number: f64) -> Option<Element> {
    page.controls().into_iter().find(|control| control.mark().map(f64::from) == Some(number))
}

/// A point of the screenshot as a point of the page.
pub fn locate(point: &Value, page: &Page, points: Points) -> Result<Point> {
    let [x, y]: [f64; 2] = serde_json::from_value(point.clone()).map_err(|_| Error::new("a point is [x, y]"))?;
    let screen = page.screen();
    let (width, height) = match points {
        Points::Pixels => screen.size(),
        Points::Thousandths => (1000, 1000),
    };
    screen
        .locate(x / f64::from(width), y / f64::from(height))
        .ok_or(Error::new("that point is outside the screenshot"))
}

impl Aim {
    pub fn of(chosen: &Move, page: &Page) -> Self {
        match &chosen.target {
            _ if chosen.target_kind().is_none() => Self::Nothing,
            Value::Number(number) => match number.as_f64().and_then(|number| marked(page, number)) {
                Some(control) => Self::Control { id: control.id(), likeness: None },
                None => Self::Unknown(format!("no control has number {number}")),
            },
            // Models often name the page itself as what to scroll.
            Value::String(name) if chosen.action == Verb::Scroll && is_the_page(name) => Self::Nothing,
            Value::String(name) if !name.trim().is_empty() => Self::Name(name.clone()),
            Value::Array(_) => Self::Point,
            _ => Self::Nothing,
        }
    }

    pub fn for_later(chosen: &Move, page: &Page) -> Self {
        match Self::of(chosen, page) {
            Self::Control { id, .. } => {
                Self::Control { id, likeness: page.by_id(id).and_then(|control| Likeness::of(&control, page)) }
            }
            other => other,
        }
    }

    pub fn find(&self, page: &Page, chosen: &Move, points: Points) -> Result<Target> {
        match self {
            Self::Nothing => Ok(Target::Nothing),
            Self::Control { id, likeness } => {
                let control = page.by_id(*id).or_else(|| likeness.as_ref()?.find(page));
                control.map(Target::Element).ok_or(Error::new("that control is gone"))
            }
            Self::Unknown(why) => Err(Error::new(why)),
            Self::Name(name) => named(page, name, chosen.target_kind().unwrap_or("click")).map(Target::Element),
            Self::Point => {
                // A path may be given whole as the target.
                let first = chosen.target.get(0).filter(|first| first.is_array()).unwrap_or(&chosen.target);
                let (x, y) = locate(first, page, points)?;
                Ok(Target::Point((x, y), page.at(x, y)))
            }
        }
    }
}

/// The name in a target that is spelt like a line of the outline: `[4] button "Save"`, or `button 'Save'`.
fn quoted_name(target: &str) -> Option<&str> {
    let (role, rest) = target.split_at(target.find(['"', '\''])?);
    let (quote, rest) = rest.split_at(1);
    let is_role = role.split_whitespace().filter(|word| !word.starts_with('[')).count() <= 1;
    rest.trim_end().strip_suffix(quote).filter(|name| is_role && !name.is_empty())
}

fn named(page: &Page, name: &str, kind: &str) -> Result<Element> {
    page.find_one(name, kind).or_else(|error| match quoted_name(name) {
        Some(inner) if page.find(name, kind).is_empty() => page.find_one(inner, kind),
        _ => Err(Error::new(format!("{error}; a control's number is the surest target"))),
    })
}

fn is_the_page(name: &str) -> bool {
    matches!(name.trim().to_lowercase().as_str(), "page" | "the page" | "window" | "body" | "document" | "screen")
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_target_may_be_spelt_as_in_the_outline() {
        for (target, name) in [
            ("[4] button \"Save\"", Some("Save")),
            ("link 'Ann's page'", Some("Ann's page")),
            ("Ann's page", None),
            ("the one below \"Save\"", None),
            ("textbox \"\"", None),
        ] {
            assert_eq!(super::quoted_name(target), name, "{target}");
        }
    }
}
