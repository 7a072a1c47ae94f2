//! Ties a choice to the instruction or to a parameter. Any other is the model's own, and another row may need another.

use super::containers::{ancestors, is_row};
use super::describing::{Describer, WORKED_OUT, label_of};
use super::format::{Locator, Step};
use super::steps::OPTION_ROLES;
use super::values::{Conversion, key_of, parts_of, truth};
use super::words::{Slack, Words, has_digit, placeholder, plain};
use crate::reply::Verb;
use bucle_sdk::prelude::*;

const OPTIONS: &str = "[type=radio], [role=radio], [role=option], [role=menuitemradio], [aria-pressed]";
const MAX_LEVELS: usize = 4;
/// A box with one of these beside it is ticked for every row.
const CONSENT_WORDS: &[&str] = &["agree", "accept", "consent", "terms", "confirm", "understand"];

/// How a control came to be on the page.
#[derive(Clone, Copy, PartialEq)]
pub enum Appearance {
    Earlier,
    AfterTyping,
    AfterClick,
}

/// An instruction that names several options, or names one under a condition, has left the choice to the model.
fn is_given(template: &str, alternatives: &[String], words: &Words) -> bool {
    let is_rival = |other: &String| plain(other) != plain(template) && words.names(other);
    words.is_by_person || words.names(template) && !words.is_conditional(template) && !alternatives.iter().any(is_rival)
}

/// The parameter that decided an option which does not spell it, and the table that begins with this row.
fn table_for(option: &str, alternatives: &[String], label: &str, words: &Words) -> Option<(String, Conversion)> {
    let is_word = |text: &str| truth(text).filter(|_| !has_digit(text));
    let agrees = |_: &str, cell: &str| is_word(option).is_some() && truth(cell) == truth(option);
    let is_its = |name: &str, cell: &str| !cell.is_empty() && words.resembles(name, label);
    let name = words.only_parameter(label, agrees).or_else(|| words.only_parameter(label, is_its))?;
    let cell = words.value(&name)?;
    let others = alternatives.iter().filter(|other| agrees(&name, cell) && is_word(other).is_some());
    let options = others
        .map(|other| (key_of(other), other.clone()))
        .chain([(key_of(cell), option.to_owned())]);
    Some((name.clone(), Conversion::Table(options.collect())))
}

/// For the choice of an option in a list.
pub fn bind_option(step: &mut Step, text: &str, at: &Describer) -> Result<(), String> {
    let words = at.words;
    let label = at.element.map(label_of).unwrap_or_default();
    if let Some(all) = &at.chosen.selection {
        let is_listed = |_: &str, cell: &str| parts_of(&plain(cell)) == Vec::from_iter(all.iter().map(|it| plain(it)));
        if let Some(name) = words.only_parameter(&label, is_listed) {
            (step.value, step.convert) = (Some(placeholder(&name)), Some(Conversion::List));
            return Ok(());
        }
        if words.is_by_person && all.len() > 1 {
            return Err(WORKED_OUT.into());
        }
        step.selection = Some(all.iter().map(|option| words.name_template(option)).collect());
    }
    let mut alternatives = at.element.map(Element::options).unwrap_or_default();
    // One that repeats the list's name is only its prompt.
    alternatives.retain(|option| at.element.is_some_and(|list| plain(option) != plain(&list.name())));
    // The host takes a part of a label for the whole.
    let has_it = |option: &&String| plain(option).contains(&plain(text));
    let is_label = alternatives.iter().any(|option| plain(option) == plain(text));
    let option = alternatives.iter().find(has_it).filter(|_| !is_label).map_or(text, String::as_str);
    let is_whole = |_: &str, cell: &str| {
        !cell.is_empty() && plain(cell) == plain(option) && (truth(cell).is_none() || has_digit(cell))
    };
    let template = words
        .only_parameter(&label, is_whole)
        .map_or_else(|| words.name_template(option), |it| placeholder(&it));
    let is_single = at.chosen.selection.is_none() && at.element.is_none_or(|list| list.attribute("multiple").is_none());
    let rivals = if is_single { &alternatives[..] } else { &[] };
    step.value = Some(match table_for(option, &alternatives, &label, words) {
        _ if words.has_parameter(&template) => words.loosened(&template, Slack::Any, Slack::Any),
        _ if !words.has_parameters() || option.is_empty() => template,
        Some((name, table)) => {
            step.convert = Some(table);
            placeholder(&name)
        }
        None if is_given(&template, rivals, words) => template,
        None => return Err(WORKED_OUT.into()),
    });
    Ok(())
}

/// For a click, which is a choice if it is on a box or on one of several options.
pub fn bind_click(step: &mut Step, control: &Element, at: &Describer) -> Result<(), String> {
    let words = at.words;
    let is_box = matches!(control.role().as_str(), "checkbox" | "switch");
    let Some(locator) = step.target.as_mut().filter(|_| is_box || is_option(control, at.appearance, at.page)) else {
        return Ok(());
    };
    if words.has_parameter(&locator.name) || picks_record(control, locator, words) {
        return Ok(());
    }
    if is_box {
        return bind_box(step, control, at);
    }
    let group = ancestors(control)
        .take(MAX_LEVELS)
        .find_map(|outer| outer.query(OPTIONS).ok().filter(|all| all.len() > 1));
    let name = control.attribute("name");
    let alternatives: Vec<_> = group
        .iter()
        .flatten()
        .filter(|it| it.attribute("name") == name)
        .map(Element::name)
        .collect();
    let label = format!("{} {} {}", at.opener, name.unwrap_or_default(), legend_of(control));
    match table_for(&control.name(), &alternatives, &label, words) {
        Some((name, table)) => {
            locator.name = placeholder(&name);
            step.convert = Some(table);
        }
        None if is_given(&locator.name, &alternatives, words) => {}
        None => return Err(WORKED_OUT.into()),
    }
    Ok(())
}

fn legend_of(option: &Element) -> String {
    let title = |outer: Element| match outer.tag().as_str() {
        "fieldset" => outer.query("legend").ok()?.first().map(Element::text),
        _ => matches!(outer.role().as_str(), "radiogroup" | "group" | "listbox").then(|| outer.name()),
    };
    ancestors(option).take(2 * MAX_LEVELS).find_map(title).unwrap_or_default()
}

fn bind_box(step: &mut Step, control: &Element, at: &Describer) -> Result<(), String> {
    let words = at.words;
    let label = label_of(control);
    let is_ticked = step.action == Verb::Check;
    let is_consent = || {
        let around = format!("{label} {}", control.context()).to_lowercase();
        control.is("required") || CONSENT_WORDS.iter().any(|word| around.contains(word))
    };
    let is_its = |name: &str, cell: &str| truth(cell).is_some() && words.resembles(name, &label);
    let boxes = || {
        at.page
            .controls()
            .into_iter()
            .filter(|other| matches!(other.role().as_str(), "checkbox" | "switch"))
    };
    let is_spare = |name: &str, cell: &str| {
        truth(cell) == Some(is_ticked)
            && !has_digit(cell)
            && !boxes().any(|other| words.resembles(name, &label_of(&other)))
    };
    let name = match words.only_parameter(&label, is_its) {
        Some(name) => name,
        None if words.is_by_person => match words.only_parameter("", is_spare).filter(|_| !is_consent()) {
            Some(name) => name,
            None => return Ok(()),
        },
        None if is_given(&control.name(), &[], words) || is_consent() || has_instructed_caption(control, words) => {
            return Ok(());
        }
        None => words.only_parameter("", is_spare).ok_or(WORKED_OUT)?,
    };
    // As where "active: no" ticks "Disabled".
    if words.value(&name).and_then(truth) != Some(is_ticked) {
        step.convert = Some(Conversion::Table([("yes".into(), "no".into()), ("no".into(), "yes".into())].into()));
    }
    (step.action, step.value) = (Verb::Check, Some(placeholder(&name)));
    Ok(())
}

/// A box's own label is often a sentence, and people call it by the caption of its row or group.
fn has_instructed_caption(control: &Element, words: &Words) -> bool {
    let is_alone = |outer: &Element| outer.query("[type=checkbox], [aria-checked]").is_ok_and(|all| all.len() == 1);
    let around = ancestors(control).take(MAX_LEVELS).take_while(is_alone);
    let mut captions = around.flat_map(|outer| outer.query("th, legend").unwrap_or_default());
    captions.any(|caption| words.is_instructed(&caption.text()) && !words.has_conditions())
}

/// The one box in the row that a parameter names stands for that row.
fn picks_record(control: &Element, locator: &Locator, words: &Words) -> bool {
    locator.within.as_ref().is_some_and(|container| {
        let own = ancestors(control)
            .nth(container.levels - 1)
            .and_then(|outer| outer.query("input, [aria-checked]").ok());
        let is_for_value = |name: &str, cell: &str| truth(cell).is_some() && words.resembles(name, &label_of(control));
        container.holds.iter().any(|cell| words.has_parameter(&cell.text))
            && own.is_some_and(|all| all.iter().filter(|it| !it.is("hidden")).count() <= 1)
            && words.only_parameter("", is_for_value).is_none()
    })
}

fn is_option(control: &Element, appearance: Appearance, page: &Page) -> bool {
    let is_listed = || {
        let mut around = ancestors(control).take(2);
        control.tag() == "li" || around.any(|outer| outer.tag() == "li" || outer.role() == "listbox" || is_row(&outer))
    };
    match control.role().as_str() {
        role if OPTION_ROLES.contains(&role) => true,
        _ if control.tag() == "label" => labels_radio_button(control, page),
        "button" if control.attribute("aria-pressed").is_some() => true,
        "button" => appearance == Appearance::AfterTyping && is_listed(),
        "link" | "menuitem" | "treeitem" => appearance == Appearance::AfterTyping,
        // A menu of commands looks the same, unless it hangs from a list.
        "clickable" | "generic" | "listitem" => {
            appearance == Appearance::AfterTyping
                || appearance == Appearance::AfterClick && is_listed() && !is_in_menu(control)
        }
        _ => false,
    }
}

fn is_in_menu(control: &Element) -> bool {
    ancestors(control)
        .take(MAX_LEVELS)
        .any(|outer| matches!(outer.role().as_str(), "menu" | "navigation" | "menubar"))
}

fn labels_radio_button(label: &Element, page: &Page) -> bool {
    match label.attribute("for") {
        Some(id) => page
            .query("[type=radio]")
            .is_ok_and(|all| all.iter().any(|it| it.attribute("id").as_ref() == Some(&id))),
        None => label.query("[type=radio]").is_ok_and(|inside| !inside.is_empty()),
    }
}
