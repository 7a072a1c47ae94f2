//! Turns the model's moves into actions.

use crate::reply::{Move, Verb, unpacked};
use crate::settings::Points;
use crate::targets::{self, Point, Target};
use bucle_schema::Schema;
use bucle_sdk::prelude::*;

const MODIFIERS: &[&str] = &["control", "ctrl", "shift", "alt", "meta", "cmd", "command", "option"];

pub fn action_for(chosen: &Move, target: &Target, page: &Page, points: Points) -> Result<Action> {
    let element = || target.element().ok_or(Error::new("this action needs a \"target\""));
    let pointer = |on_element: fn(&Element) -> Action, at_point: fn(f64, f64) -> Action| match target {
        Target::Point((x, y), _) => Ok(at_point(*x, *y)),
        _ => element().map(on_element),
    };
    Ok(match chosen.action {
        Verb::Click => with_keys(pointer(Action::click, Action::click_at)?, &chosen.word()),
        Verb::DoubleClick => pointer(Action::double_click, Action::double_click_at)?,
        Verb::RightClick => pointer(Action::right_click, Action::right_click_at)?,
        Verb::Hover => pointer(Action::hover, Action::hover_at)?,
        Verb::Drag => drag(chosen, target, page, points).unwrap_or_else(Action::skip),
        Verb::Check => Action::set_checked(element()?, true),
        Verb::Uncheck => Action::set_checked(element()?, false),
        Verb::Type if chosen.is_literal => Action::fill(element()?, &chosen.text()?),
        Verb::Type => fill(element()?, &chosen.text()?)?,
        Verb::Insert => insert(target.element(), &chosen.text()?)?,
        Verb::Select => select(element()?, chosen)?,
        Verb::Press => Action::press(target.element(), &chosen.text()?),
        Verb::Upload => Action::upload(element()?, &chosen.text()?),
        Verb::Scroll => scroll(target.element(), &chosen.word())?,
        Verb::Navigate => Action::navigate(&chosen.text()?),
        Verb::Back => Action::back(),
        Verb::Wait => Action::wait(chosen.seconds()),
        Verb::Dialog => answer_dialog(&chosen.text()?)?,
        Verb::SwitchTab => Action::switch_tab(chosen.tab()?),
        Verb::CloseTab => Action::close_tab(chosen.tab()?),
        Verb::HandOver => Action::hand_over(chosen.text()?),
        Verb::GiveUp => Action::give_up(chosen.text().unwrap_or_else(|_| "the model gave no reason".into())),
        Verb::Find | Verb::Read | Verb::Emit | Verb::Done => {
            return Err(Error::new("this is no action in the browser"));
        }
    })
}

/// A strict endpoint lets `value` be a string only, so a structured result arrives as JSON inside one.
pub fn result(value: &Value, schema: Option<&Schema>) -> Result<Value> {
    let Some(schema) = schema else { return Ok(unpacked(value)) };
    let inner = value.as_str().and_then(|text| serde_json::from_str::<Value>(text).ok());
    let result = inner.filter(|_| schema.check(value).is_err()).unwrap_or_else(|| value.clone());
    schema
        .check(&result)
        .map_err(|fault| Error::new(format!("the result does not fit its schema: {fault}")))?;
    Ok(result)
}

fn keys_in(value: &str) -> Vec<String> {
    let keys = value.split(|letter: char| !letter.is_alphanumeric()).filter(|key| !key.is_empty());
    keys.map(str::to_lowercase).collect()
}

/// Models also fill a click's value with what they click, which is no key.
pub fn are_modifiers(value: &str) -> bool {
    let keys = keys_in(value);
    !keys.is_empty() && keys.iter().all(|key| MODIFIERS.contains(&key.as_str()))
}

fn with_keys(click: Action, value: &str) -> Action {
    if are_modifiers(value) { click.holding(&keys_in(value).join("+")) } else { click }
}

fn select(list: &Element, chosen: &Move) -> Result<Action> {
    match &chosen.selection {
        None => Ok(Action::select(list, &chosen.text()?)),
        Some(all) if all.len() > 1 && list.tag() == "select" && list.attribute("multiple").is_none() => {
            Ok(Action::skip(format!("{list} takes only one option")))
        }
        Some(_) => Ok(Action::select_only(list, &chosen.text()?)),
    }
}

fn placeholder(secret: &str) -> String {
    format!("{{{{{secret}}}}}")
}

fn insert(field: Option<&Element>, text: &str) -> Result<Action> {
    match run::secret_names().iter().any(|name| text.contains(&placeholder(name))) {
        true => Err(Error::new("a secret cannot be inserted; type it as the whole value")),
        false => Ok(Action::insert(field, text)),
    }
}

fn fill(field: &Element, text: &str) -> Result<Action> {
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

fn centre(element: &Element) -> Point {
    let area = element.bounds();
    (area.x + area.width / 2.0, area.y + area.height / 2.0)
}

fn drag(chosen: &Move, target: &Target, page: &Page, points: Points) -> Result<Action> {
    let path_in = |value: &Value| -> Result<Vec<Point>> {
        let listed = value.as_array().filter(|_| value[0].is_array()).into_iter().flatten();
        listed.map(|point| targets::locate(point, page, points)).collect()
    };
    let mut path = path_in(&chosen.target)?;
    if path.is_empty() {
        path.extend(match target {
            Target::Nothing => None,
            Target::Element(element) => Some(centre(element)),
            Target::Point(point, _) => Some(*point),
        });
    }
    path.extend(path_in(&unpacked(&chosen.value))?);
    path.dedup();
    if path.len() > 1 {
        return Ok(Action::drag_along(&path));
    }
    let (x, y) = path.pop().ok_or(Error::new("this action needs a \"target\""))?;
    let onto = chosen.text()?;
    let distance = onto.trim_matches(['[', ']']).split_once(',');
    if let Some((Ok(dx), Ok(dy))) = distance.map(|(dx, dy)| (dx.trim().parse::<i32>(), dy.trim().parse::<i32>())) {
        return Ok(match target {
            Target::Element(source) => Action::drag_by(source, dx, dy),
            _ => Action::drag_along(&[(x, y), (x + f64::from(dx), y + f64::from(dy))]),
        });
    }
    let numbered = onto.trim().parse().ok().and_then(|number| targets::marked(page, number));
    let destination = numbered.map_or_else(|| page.find_one(&onto, "drag"), Ok)?;
    Ok(match target {
        Target::Element(source) => Action::drag(source, &destination),
        _ => Action::drag_along(&[(x, y), centre(&destination)]),
    })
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
