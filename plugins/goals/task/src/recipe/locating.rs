//! Describes a control as a person would, and finds it again only if exactly one fits.

use super::containers::{ancestors, container_of, is_in_dialog, is_row, lies_in};
use super::format::Locator;
use super::words::{Words, has_digit, plain, squeezed, without_numbers};
use bucle_sdk::prelude::*;

/// In the order in which they tend to outlast a redesign.
const TELLING_ATTRIBUTES: &[&str] = &["href", "name", "id"];

pub enum Miss {
    /// It may yet come.
    None,
    Several(usize),
}

fn namesakes(page: &Page, locator: &Locator, words: &Words) -> Vec<Element> {
    let mut controls = page.controls();
    controls.retain(|control| control.role() == locator.role && words.fits(&locator.name, &control.name()));
    controls.retain(|control| is_in_dialog(control) == locator.in_dialog);
    controls
}

/// Links that lead to the same place are one, and so are a form's equal buttons above and below it.
fn do_the_same(one: &Element, other: &Element) -> bool {
    let link = |control: &Element| control.link().filter(|link| link.starts_with("http") && !link.contains('#'));
    let is_plain =
        |control: &Element| control.attribute("data-url").is_none() && control.attribute("onclick").is_none();
    let sending = |button: &Element| {
        let form = ancestors(button).find(|outer| outer.tag() == "form").filter(|_| button.is("submits"))?;
        let is_in_row = ancestors(button).take_while(|outer| outer.id() != form.id()).any(|outer| is_row(&outer));
        (!is_in_row).then(|| (form.id(), ["name", "value", "formaction", "form"].map(|name| button.attribute(name))))
    };
    let lead_alike =
        link(one).is_some() && link(one) == link(other) || sending(one).is_some() && sending(one) == sending(other);
    one.id() == other.id() || lead_alike && is_plain(one) && is_plain(other)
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
    let mut patterns = headings(page).into_iter().map(|heading| words.pattern(&heading));
    patterns.find(|pattern| words.has_parameter(pattern) && !words.leaks(pattern))
}

pub fn has_heading(page: &Page, pattern: &str, words: &Words) -> bool {
    headings(page).iter().any(|heading| words.fits(pattern, heading))
}

pub fn find(page: &Page, locator: &Locator, words: &Words) -> Result<Element, Miss> {
    if locator.heading.as_ref().is_some_and(|heading| !has_heading(page, heading, words)) {
        return Err(Miss::None);
    }
    let mut fitting = namesakes(page, locator, words);
    if let Some(container) = &locator.within {
        fitting.retain(|control| lies_in(control, container, words));
    }
    if let Some((name, template)) = &locator.attribute {
        fitting.retain(|control| control.attribute(name) == Some(words.fill(template)));
    }
    match &fitting[..] {
        [] => Err(Miss::None),
        [first, rest @ ..] if rest.iter().all(|other| do_the_same(first, other)) => Ok(fitting.swap_remove(0)),
        all => Err(Miss::Several(all.len())),
    }
}

/// A link or tab such as "Issues 45" counts something.
fn name_of(control: &Element, words: &Words) -> String {
    let name = words.template(&squeezed(&control.name()));
    let counted = name.rsplit_once(' ').filter(|(label, count)| {
        let count = count.trim_matches(['(', ')']);
        let is_count = count.parse::<u32>().is_ok() && !words.is_instructed_word(count);
        is_count && label.ends_with('s') && !has_digit(label) && matches!(control.role().as_str(), "link" | "tab")
    });
    counted.map_or(name.clone(), |(label, count)| format!("{label} {}", without_numbers(count)))
}

/// The error says why the control could not be found again with certainty.
pub fn describe(page: &Page, control: &Element, words: &Words) -> Result<Locator, String> {
    let mut locator = Locator {
        role: control.role(),
        name: name_of(control, words),
        in_dialog: is_in_dialog(control),
        heading: heading_with_parameter(page, words),
        ..Locator::default()
    };
    let mut twins = namesakes(page, &locator, words);
    twins.retain(|twin| !do_the_same(control, twin));
    locator.within = container_of(control, &twins, words);
    if locator.within.is_none() && (!twins.is_empty() || locator.name.is_empty()) {
        locator.attribute = telling_attribute(control, &twins, words);
    }
    let is_named_by_data = ancestors(control).any(|outer| is_row(&outer)) && control.link().is_some();
    let is_explained = words.has_parameter(&locator.name) || words.is_instructed(&locator.name);
    let is_tied = locator.within.is_some() || locator.attribute.is_some();
    if !is_tied && (is_named_by_data && !is_explained || plain(&locator.name).is_empty()) {
        return Err("nothing in the instruction or the parameters says why it was that control".into());
    }
    match find(page, &locator, words) {
        Ok(found) if do_the_same(&found, control) => Ok(locator),
        _ => Err("its control cannot be told from others by its name, its row or a parameter".into()),
    }
}

/// One with a number in it tells a position or a record, and would mean another one next time.
fn telling_attribute(control: &Element, twins: &[Element], words: &Words) -> Option<(String, String)> {
    let is_record = !twins.is_empty()
        && ancestors(control).any(|outer| is_row(&outer) || matches!(outer.tag().as_str(), "li" | "article"));
    TELLING_ATTRIBUTES.iter().find_map(|name| {
        let value = control.attribute(name)?;
        let template = words.template(&value);
        let is_own = twins.iter().all(|twin| twin.attribute(name).as_ref() != Some(&value));
        let is_steady = !has_digit(&words.constant_part(&template)) && !words.leaks(&template);
        (is_own && is_steady && (!is_record || words.has_parameter(&template))).then(|| (name.to_string(), template))
    })
}
