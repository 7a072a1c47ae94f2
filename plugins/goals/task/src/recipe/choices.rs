//! Tells whether the instruction and the parameters account for a choice. If not, the model worked it out, and another
//! row may need another.

use super::containers::{ancestors, is_row};
use super::format::Locator;
use super::words::{Words, plain};
use bucle_sdk::prelude::*;

const OPTION_ROLES: &[&str] = &["option", "radio", "menuitemradio", "menuitemcheckbox"];
const OPTIONS: &str = "[type=radio], [role=radio], [role=option], [role=menuitemradio], [aria-pressed]";
const MAX_LEVELS: usize = 4;

/// How a control came to be on the page.
#[derive(Clone, Copy, PartialEq)]
pub enum Appearance {
    Earlier,
    AfterTyping,
    AfterClick,
}

pub fn is_box(role: &str) -> bool {
    OPTION_ROLES.contains(&role) || matches!(role, "checkbox" | "switch")
}

/// The options of a list that rule each other out. One that repeats the list's name is only its prompt.
pub fn alternatives_in(list: &Element) -> Vec<String> {
    let mut options = list.options();
    options.retain(|option| list.attribute("multiple").is_none() && plain(option) != plain(&list.name()));
    options
}

/// An instruction that names several options has left the choice to the model.
pub fn is_given(template: &str, alternatives: &[String], words: &Words) -> bool {
    let is_rival = |other: &String| plain(other) != plain(template) && words.names(other);
    words.has_parameter(template) || words.names(template) && !alternatives.iter().any(is_rival)
}

/// False for one of several options that nothing but the model's judgement speaks for.
pub fn is_accounted_for(
    control: &Element,
    locator: &Locator,
    appearance: Appearance,
    page: &Page,
    words: &Words,
) -> bool {
    if !is_option(control, appearance, page) {
        return true;
    }
    let group = ancestors(control)
        .take(MAX_LEVELS)
        .find_map(|outer| outer.query(OPTIONS).ok().filter(|options| options.len() > 1));
    let name = control.attribute("name");
    let rivals = group
        .iter()
        .flatten()
        .filter(|other| other.attribute("name") == name && control.role() != "checkbox");
    let alternatives: Vec<_> = rivals.map(Element::name).collect();
    // The one box in the row that a parameter names stands for that row.
    let picks_record = locator.within.as_ref().is_some_and(|container| {
        let own = ancestors(control)
            .nth(container.levels - 1)
            .and_then(|outer| outer.query("input, [aria-checked]").ok());
        container.holds.iter().any(|cell| words.has_parameter(&cell.text)) && own.is_some_and(|all| all.len() <= 1)
    });
    picks_record || is_given(&locator.name, &alternatives, words)
}

fn is_option(control: &Element, appearance: Appearance, page: &Page) -> bool {
    let is_listed = || {
        let mut around = ancestors(control).take(2);
        control.tag() == "li" || around.any(|outer| outer.tag() == "li" || outer.role() == "listbox" || is_row(&outer))
    };
    match control.role().as_str() {
        role if OPTION_ROLES.contains(&role) => true,
        "checkbox" => shares_name(control, page),
        _ if control.tag() == "label" => labels_radio_button(control, page),
        "button" if control.attribute("aria-pressed").is_some() => true,
        "button" => appearance == Appearance::AfterTyping && is_listed(),
        "link" | "menuitem" | "treeitem" => appearance == Appearance::AfterTyping,
        "clickable" | "generic" | "listitem" => {
            appearance == Appearance::AfterTyping || appearance == Appearance::AfterClick && is_listed()
        }
        _ => false,
    }
}

/// Boxes under one name are the options of one field.
fn shares_name(control: &Element, page: &Page) -> bool {
    let name = control.attribute("name");
    let boxes = page.query("[type=checkbox][name]").unwrap_or_default();
    boxes.iter().any(|other| other.id() != control.id() && other.attribute("name") == name)
}

fn labels_radio_button(label: &Element, page: &Page) -> bool {
    match label.attribute("for") {
        Some(id) => page
            .query("[type=radio]")
            .is_ok_and(|all| all.iter().any(|it| it.attribute("id").as_ref() == Some(&id))),
        None => label.query("[type=radio]").is_ok_and(|inside| !inside.is_empty()),
    }
}
