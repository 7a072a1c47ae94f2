//! Turns a step into a move for this row, if the page has exactly one control for it.

use super::calendar::Calendar;
use super::evidence::{Finding, Obstacle, Stop};
use super::format::Step;
use super::graph::Node;
use super::locating::{self, Miss};
use super::values::{Conversion, date_of, parts_of, truth};
use super::watch::is_similar;
use super::words::{Words, is_near, percent_encoded, plain};
use crate::reply::{Move, Verb};
use bucle_sdk::prelude::*;

const IS_NEEDED: &str = "is blank, and the job needs it to find its record";

pub enum Resolved {
    /// The step's moves, of which only a list of options has several, and their control.
    Step(Vec<Move>, Option<Element>),
    /// A click that leads up to it, such as turning a calendar's page.
    Approach(Element),
}

fn plain_move(action: Verb, value: Option<String>) -> Move {
    Move { action, target: Value::Null, value: value.into(), selection: None, is_exact: true, is_literal: true }
}

fn bad_value(name: &str, words: &Words, fault: &str) -> Obstacle {
    let cell = words.value(name).unwrap_or_default();
    Obstacle::Final(Stop::new("bad-value", format!("{cell:?} in the column {name} {fault}")))
}

/// The row's values as this step needs them.
pub fn converted(step: &Step, words: &Words) -> Finding<Words> {
    let name = step.serves.first().cloned().or_else(|| step.parameters().into_iter().next());
    let Some((conversion, name)) = step.convert.as_ref().zip(name) else { return Ok(words.clone()) };
    match words.value(&name).unwrap_or_default() {
        "" => Ok(words.clone()),
        cell => conversion
            .apply(cell)
            .map(|value| words.with_value(&name, &value))
            .map_err(|fault| bad_value(&name, words, &fault)),
    }
}

pub fn check_finds_record(step: &Step, words: &Words) -> Finding {
    let blank = step.target.as_ref().and_then(|target| locating::blank_in(target, words));
    blank.map_or(Ok(()), |name| Err(bad_value(&name, words, IS_NEEDED)))
}

fn missing(step: &Step, words: &Words, what: &str) -> Stop {
    let names = step
        .target
        .iter()
        .flat_map(|target| target.parameters())
        .chain(step.serves.iter().cloned());
    let cells = names.filter_map(|name| Some(format!("{:?} in the column {name}", words.value(&name)?)));
    let is_by_value = step.target.as_ref().is_some_and(|target| !target.parameters().is_empty()) || what == "option";
    match cells.take(1).next().filter(|_| is_by_value) {
        Some(cell) => Stop::new("not-found", format!("the page has no {what} for {cell}")),
        None => Stop::new("page-changed", format!("no {what} fits")),
    }
}

pub fn resolve(node: &Node, page: &Page, row: &Words, line: usize) -> Finding<Resolved> {
    let step = &node.step;
    let not_here = |why: String| Err(Obstacle::NotYet(Stop::new("page-changed", why)));
    match (page.dialog(), step.action == Verb::Dialog) {
        (Some(dialog), true) if step.target.as_ref().is_none_or(|it| is_similar(&it.name, &dialog.message, row)) => {
            return Ok(Resolved::Step(vec![plain_move(step.action, step.value.as_ref().map(|it| row.fill(it)))], None));
        }
        (Some(dialog), _) => {
            return Err(Obstacle::Final(Stop::new("page-changed", format!("the page asks {:?}", dialog.message))));
        }
        (None, true) => return not_here("the page asks no question".into()),
        (None, false) if !is_near(&node.page, &page.url(), row) => {
            return not_here(format!("this is not the page {}", node.page));
        }
        (None, false) => {}
    }
    let words = &converted(step, row)?;
    if step.convert == Some(Conversion::Day) {
        return pick_day(step, page, words);
    }
    let control = step
        .target
        .as_ref()
        .map(|locator| locating::find_for_line(page, locator, words, line))
        .transpose();
    let control = control.map_err(|miss| match miss {
        Miss::None => Obstacle::NotYet(missing(step, row, if step.serves.is_empty() { "control" } else { "choice" })),
        Miss::Blank(name) => bad_value(&name, row, IS_NEEDED),
        Miss::Several(count) => {
            // One of them may be on its way out, with its dialog.
            let code = missing(step, row, "control").code;
            Obstacle::NotYet(Stop::new(code, format!("{count} controls fit, and nothing tells which is meant")))
        }
    })?;
    if control.as_ref().is_some_and(|it| it.is("disabled")) {
        return not_here("its control is disabled".into());
    }
    if step.picks {
        return pick_suggestion(step, page, words, control);
    }
    Ok(Resolved::Step(moves_of(step, control.as_ref(), words)?, control))
}

fn moves_of(step: &Step, control: Option<&Element>, words: &Words) -> Finding<Vec<Move>> {
    let template = step.value.as_deref().unwrap_or_default();
    let text = words.fill(template);
    let one = |action, value| Ok(vec![plain_move(action, value)]);
    match step.action {
        Verb::Check if step.value.is_some() => match truth(&text).or(text.is_empty().then_some(false)) {
            Some(is_yes) => one(if is_yes { Verb::Check } else { Verb::Uncheck }, None),
            None => Err(bad_value(&step.parameters()[0], words, "is neither yes nor no")),
        },
        Verb::Select => options_of(step, control, words),
        Verb::Upload if !run::file_names().contains(&text) => {
            let names = parts_of(&text);
            match (names.iter().find(|name| !run::file_names().contains(name)), step.serves.first()) {
                (Some(_), Some(name)) => Err(bad_value(name, words, "names no file that this run may upload")),
                _ if names.len() > 1 => one(step.action, Some(json!(names).to_string())),
                _ => one(step.action, Some(text)),
            }
        }
        Verb::Navigate if !template.starts_with("{{") => {
            one(step.action, Some(words.fill_with(template, percent_encoded)))
        }
        action => {
            let value = step.value.as_ref().map(|_| text);
            Ok(vec![Move { is_literal: words.has_parameter(template), ..plain_move(action, value) }])
        }
    }
}

fn options_of(step: &Step, list: Option<&Element>, words: &Words) -> Finding<Vec<Move>> {
    let template = step.value.as_deref().unwrap_or_default();
    let labels = list.filter(|list| list.tag() == "select").map(Element::options).unwrap_or_default();
    let cell = words.fill(&words.tightened(template));
    let takes_several = list.is_some_and(|list| list.attribute("multiple").is_some());
    let is_list =
        step.convert == Some(Conversion::List) || takes_several && !labels.iter().any(|it| plain(it) == plain(&cell));
    if is_list && step.selection.is_none() {
        let chosen = Move { selection: None, ..plain_move(Verb::Select, Some(json!(parts_of(&cell)).to_string())) };
        return Ok(chosen.one_for_each_option());
    }
    let fitting = words.closest(labels.iter().map(|label| (label, words.closeness(template, label))));
    // A list that the page draws may fetch what its native one lacks, and the host also goes by an option's value.
    let has_loose_one = labels.iter().any(|label| plain(label).contains(&plain(&cell)));
    let is_empty = list.is_some_and(|list| list.tag() == "select")
        && labels.iter().all(|label| label.is_empty())
        && step.patience > 0;
    let option = match &fitting[..] {
        [only, rest @ ..] if rest.iter().all(|other| other == only) => (*only).clone(),
        [] if cell.is_empty() || !has_loose_one && !is_empty => cell,
        _ => return Err(Obstacle::NotYet(missing(step, words, "option"))),
    };
    let selection = step
        .selection
        .as_ref()
        .map(|all| all.iter().map(|it| words.fill(it)).filter(|it| !it.is_empty()).collect());
    Ok(vec![Move { selection, is_exact: !template.contains("{*}"), ..plain_move(Verb::Select, Some(option)) }])
}

/// The key would take the first suggestion, which may be another record.
fn pick_suggestion(step: &Step, page: &Page, words: &Words, field: Option<Element>) -> Finding<Resolved> {
    let typed = field
        .as_ref()
        .and_then(Element::value)
        .or_else(|| page.focused()?.value())
        .unwrap_or_default();
    let mut options = page.controls();
    options.retain(|option| option.role() == "option" && option.tag() != "option");
    let has_others = options.iter().any(|option| plain(&option.name()).starts_with(&plain(&typed)));
    match options.into_iter().find(|option| plain(&option.name()) == plain(&typed)) {
        Some(option) => Ok(Resolved::Step(vec![plain_move(Verb::Click, None)], Some(option))),
        None if has_others => Err(Obstacle::NotYet(missing(step, words, "option"))),
        None => Ok(Resolved::Step(vec![plain_move(step.action, step.value.clone())], field)),
    }
}

fn pick_day(step: &Step, page: &Page, words: &Words) -> Finding<Resolved> {
    let name = step.parameters().into_iter().next().unwrap_or_default();
    let date =
        date_of(words.value(&name).unwrap_or_default(), None).map_err(|fault| bad_value(&name, words, &fault))?;
    match Calendar::on(page).and_then(|calendar| calendar.next_click(date)) {
        Some((day, true)) => Ok(Resolved::Step(vec![plain_move(Verb::Click, Some(date.to_string()))], Some(day))),
        Some((button, false)) => Ok(Resolved::Approach(button)),
        None => Err(Obstacle::NotYet(Stop::new("page-changed", format!("no calendar leads to {date}")))),
    }
}
