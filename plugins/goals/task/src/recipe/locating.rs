//! Describes a control as a person would, and finds it again only if exactly one fits.

use super::containers::{ancestors, closeness_in, container_of, is_in_dialog, is_row};
use super::format::Locator;
use super::steps::OPTION_ROLES;
use super::words::{Slack, Words, has_digit, names_in, plain, squeezed, without_numbers};
use bucle_sdk::prelude::*;

/// In the order in which they tend to outlast a redesign.
const TELLING_ATTRIBUTES: &[&str] =
    &["href", "name", "id", "data-testid", "data-test", "data-action", "title", "class"];
const FIELD_ROLES: &[&str] =
    &["textbox", "searchbox", "spinbutton", "combobox", "listbox", "checkbox", "switch", "slider"];
/// What is no control of its own, and can be clicked all the same.
const TEXT: &str = "text";

pub enum Miss {
    /// It may yet come.
    None,
    Several(usize),
    /// The parameter that would say which is blank.
    Blank(String),
}

fn role_of(element: &Element) -> String {
    if element.mark().is_some() || element.tag() == "input" { element.role() } else { TEXT.into() }
}

fn name_of(element: &Element) -> String {
    squeezed(
        &Some(element.name())
            .filter(|name| !name.is_empty() || element.mark().is_some())
            .unwrap_or_else(|| element.text()),
    )
}

fn is_field(locator: &Locator) -> bool {
    FIELD_ROLES.contains(&locator.role.as_str())
}

fn of_role(page: &Page, locator: &Locator, words: &Words) -> Vec<Element> {
    let mut found = page.controls();
    found.retain(|control| control.role() == locator.role);
    if locator.role == TEXT || found.is_empty() {
        // The host also finds a hidden file field, by its label.
        let kind = if locator.role == TEXT { "click" } else { "upload" };
        found = page.find(&words.fill(&words.tightened(&locator.name)), kind);
        found.retain(|it| {
            if locator.role == TEXT { !it.is("hidden") } else { it.attribute("type").as_deref() == Some("file") }
        });
    }
    found
}

/// Each control that the name fits, and how closely. A count in a name may have changed, or gone.
fn namesakes(page: &Page, locator: &Locator, words: &Words) -> Vec<(Element, u8)> {
    let closeness = |control: &Element| {
        let name = name_of(control);
        let uncounted = |text: &str| plain(&without_numbers(text).replace("{#}", "").replace("()", ""));
        let is_counted = locator.name.contains("{#}") && uncounted(&words.fill(&locator.name)) == uncounted(&name);
        words.closeness(&locator.name, &name).or(is_counted.then_some(0))
    };
    let fitting = of_role(page, locator, words)
        .into_iter()
        .filter_map(|control| Some((closeness(&control)?, control)));
    fitting
        .filter(|(_, control)| is_in_dialog(control) == locator.in_dialog)
        .map(|(rank, control)| (control, rank))
        .collect()
}

/// Links that lead to the same place are one, and so are a form's equal buttons above and below it.
fn do_the_same(one: &Element, other: &Element) -> bool {
    let link = |control: &Element| control.link().filter(|link| link.starts_with("http") && !link.ends_with('#'));
    let script = |control: &Element| ["data-url", "onclick"].map(|name| control.attribute(name));
    let sending = |button: &Element| {
        let form = ancestors(button).find(|outer| outer.tag() == "form").filter(|_| button.is("submits"))?;
        let is_in_row = ancestors(button).take_while(|outer| outer.id() != form.id()).any(|outer| is_row(&outer));
        (!is_in_row).then(|| (form.id(), ["name", "value", "formaction", "form"].map(|name| button.attribute(name))))
    };
    let lead_alike =
        || link(one).is_some() && link(one) == link(other) || sending(one).is_some() && sending(one) == sending(other);
    let is_inside = |inner: &Element, outer: &Element| ancestors(inner).take(3).any(|it| it.id() == outer.id());
    one.id() == other.id()
        || script(one) == script(other) && lead_alike()
        || is_inside(one, other)
        || is_inside(other, one)
}

pub fn headings(page: &Page) -> Vec<String> {
    let all = page.query("h1, h2").unwrap_or_default();
    all.iter()
        .filter(|heading| !heading.is("hidden"))
        .map(|heading| squeezed(&heading.text()))
        .collect()
}

/// The heading that says whose page this is.
pub fn heading_with_parameter(page: &Page, words: &Words) -> Option<String> {
    let templates = headings(page).into_iter().map(|heading| words.name_template(&heading));
    let mut patterns = templates.map(|it| words.numbers_left_open(&words.loosened(&it, Slack::Word, Slack::Word)));
    patterns.find(|pattern| words.has_parameter(pattern) && !words.leaks(pattern))
}

pub fn has_heading(page: &Page, pattern: &str, words: &Words) -> bool {
    let is_blank = |name: &String| words.value(name) == Some("");
    names_in(pattern).iter().any(is_blank) || headings(page).iter().any(|heading| words.fits(pattern, heading))
}

pub fn find(page: &Page, locator: &Locator, words: &Words) -> Result<Element, Miss> {
    find_for_line(page, locator, words, 0)
}

/// A parameter that says which control is meant, and that this row leaves blank.
pub fn blank_in(locator: &Locator, words: &Words) -> Option<String> {
    let identifying = Locator { heading: None, ..locator.clone() }.parameters();
    identifying.into_iter().find(|name| words.value(name) == Some(""))
}

/// `line` counts the rows of a group.
pub fn find_for_line(page: &Page, locator: &Locator, words: &Words, line: usize) -> Result<Element, Miss> {
    if let Some(name) = blank_in(locator, words) {
        return Err(Miss::Blank(name));
    }
    if locator.heading.as_ref().is_some_and(|heading| !has_heading(page, heading, words)) {
        return Err(Miss::None);
    }
    let has =
        |control: &Element, (name, template): &(String, String)| control.attribute(name) == Some(words.fill(template));
    let mut named = namesakes(page, locator, words);
    if let Some(key) = locator.key.as_ref().filter(|_| named.is_empty()) {
        named = of_role(page, locator, words)
            .into_iter()
            .filter(|control| has(control, key))
            .map(|it| (it, 0))
            .collect();
    }
    let mut fitting = words.closest(named.into_iter().map(|(control, rank)| {
        let around = locator
            .within
            .as_ref()
            .map_or(Some(0), |container| closeness_in(&control, container, words));
        let is_marked = locator.attribute.as_ref().is_none_or(|attribute| has(&control, attribute));
        (control, around.filter(|_| is_marked).map(|own| own + rank))
    }));
    let place = match (locator.first_place, locator.place) {
        (Some(first), _) => Some(first + line),
        (_, Some((_, count))) if count != fitting.len() => return Err(Miss::None),
        (_, place) => place.map(|(place, _)| place),
    };
    match (&fitting[..], place) {
        (all, Some(place)) if place < all.len() => Ok(fitting.swap_remove(place)),
        ([], _) | (_, Some(_)) => Err(Miss::None),
        ([first, rest @ ..], _) if rest.iter().all(|other| do_the_same(first, other)) => Ok(fitting.swap_remove(0)),
        (all, _) => Err(Miss::Several(all.len())),
    }
}

/// What stands around a parameter in a name is the record's own, unless its neighbours have the same. A number is a
/// count, unless it tells the control from another.
fn name_pattern(page: &Page, control: &Element, words: &Words) -> String {
    let role = role_of(control);
    let name = name_of(control);
    if FIELD_ROLES[..3].contains(&role.as_str()) {
        // An editor may be called what it holds.
        return if control.value().is_some_and(|held| !held.is_empty() && squeezed(&held) == name) {
            "{*}".into()
        } else {
            name
        };
    }
    let template = words.name_template(&name);
    let others = || {
        page.controls()
            .into_iter()
            .filter(|it| it.role() == role && it.id() != control.id())
            .map(|it| name_of(&it))
    };
    let is_in_record = ancestors(control).any(|outer| is_row(&outer));
    if let (Some((before, _)), Some((_, after))) = (template.split_once("{{"), template.rsplit_once("}}")) {
        let is_shared = others().any(|other| other.starts_with(before) && other.ends_with(after) && other != name);
        let is_data = is_in_record && role != "button" || role == TEXT || OPTION_ROLES.contains(&role.as_str());
        let loosened = words.loosened(&template, if is_data { Slack::Any } else { Slack::None }, Slack::Any);
        return words.numbers_left_open(if is_shared { &template } else { &loosened });
    }
    let is_count =
        has_digit(&name) && name.contains(char::is_alphabetic) && !is_in_record && !words.is_instructed(&name);
    let is_telling = || others().any(|other| without_numbers(&other) == without_numbers(&name));
    if is_count && !FIELD_ROLES.contains(&role.as_str()) && !is_telling() { without_numbers(&name) } else { name }
}

/// The error says why the control could not be found again with certainty.
pub fn describe(page: &Page, control: &Element, words: &Words) -> Result<Locator, String> {
    // A row is named after all its cells, and only one of them says whose it is.
    let is_value = |part: &Element| {
        let template = words.name_template(&squeezed(&part.text()));
        part.mark().is_none() && words.has_parameter(&template) && words.constant_part(&template).trim().is_empty()
    };
    let parts = if is_row(control) { control.query("td, td *").unwrap_or_default() } else { Vec::new() };
    if let Some(locator) = parts
        .iter()
        .rfind(|part| is_value(part))
        .and_then(|part| describe(page, part, words).ok())
    {
        return Ok(locator);
    }
    let mut locator = Locator {
        role: role_of(control),
        name: name_pattern(page, control, words),
        in_dialog: is_in_dialog(control),
        heading: heading_with_parameter(page, words).filter(|it| !words.is_typed_here(it, page)),
        ..Locator::default()
    };
    let all = words.closest(namesakes(page, &locator, words).into_iter().map(|(control, rank)| (control, Some(rank))));
    let place = all.iter().position(|it| it.id() == control.id()).map(|place| (place, all.len()));
    let twins: Vec<_> = all.into_iter().filter(|twin| !do_the_same(control, twin)).collect();
    let is_field = is_field(&locator);
    let is_in_row = ancestors(control).any(|outer| is_row(&outer));
    if !words.has_parameter(&locator.name) || !twins.is_empty() {
        locator.within = container_of(control, &twins, words);
    }
    if locator.within.is_none() && (!twins.is_empty() || locator.name.is_empty() && !is_field) {
        locator.attribute = telling_attribute(control, &twins, words);
        // Which box of a list is ticked is a choice, where the order of a form's fields is not.
        let table_of = |control: &Element| ancestors(control).find(is_row)?.parent().map(|table| table.id());
        let shares_table = is_in_row && twins.iter().any(|twin| table_of(twin) == table_of(control));
        let is_listed = shares_table && matches!(locator.role.as_str(), "checkbox" | "switch");
        locator.place = place.filter(|_| locator.attribute.is_none() && is_field && !is_listed);
    }
    if is_field && twins.is_empty() && locator.within.is_none() {
        // A list that the page draws is often called what it holds.
        let keys =
            if control.tag() == "input" || control.tag() == "textarea" { &["name"][..] } else { &["name", "id"] };
        let steady = |name: &&str| {
            Some((name.to_string(), control.attribute(name).filter(|it| !has_digit(it) && !words.leaks(it))?))
        };
        locator.key = keys
            .iter()
            .find_map(steady)
            .filter(|_| !matches!(locator.role.as_str(), "checkbox" | "switch"));
    }
    let is_named_by_data = is_in_row && (control.link().is_some() || locator.role == TEXT);
    let is_explained =
        words.has_parameter(&locator.name) || words.is_instructed(&locator.name) || !words.has_parameters();
    let is_tied = locator.within.is_some() || locator.attribute.is_some();
    if !is_tied && (is_named_by_data && !is_explained || plain(&locator.name).is_empty() && !is_field) {
        return Err("nothing in the instruction or the parameters says why it was that control".into());
    }
    match find(page, &locator, words) {
        Ok(found) if do_the_same(&found, control) => Ok(locator),
        _ => Err("its control cannot be told from others by its name, its row or a parameter".into()),
    }
}

/// One with a number in it tells a position or a record, and would mean another one next time.
fn telling_attribute(control: &Element, twins: &[Element], words: &Words) -> Option<(String, String)> {
    let is_record = |control: &Element| {
        let outer = ancestors(control).find(|outer| is_row(outer) || matches!(outer.tag().as_str(), "li" | "article"));
        outer.and_then(|outer| outer.parent()).map(|list| list.id())
    };
    let is_among_records =
        is_record(control).is_some() && twins.iter().any(|twin| is_record(twin) == is_record(control));
    TELLING_ATTRIBUTES.iter().find_map(|name| {
        let value = control.attribute(name)?;
        let template = words.name_template(&value);
        let is_own = twins.iter().all(|twin| twin.attribute(name).as_ref() != Some(&value));
        let is_steady = !has_digit(&words.constant_part(&template)) && !words.leaks(&template);
        let is_for_record = !is_among_records || words.has_parameter(&template) || control.name().is_empty();
        (is_own && is_steady && is_for_record).then(|| (name.to_string(), template))
    })
}
