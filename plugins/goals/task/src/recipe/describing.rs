//! Turns a move of the model's into a step, with parameters in place of the row's values.

use super::banners::answers_banner;
use super::calendar::{Calendar, day_on};
use super::choices::{self, Appearance};
use super::format::{Locator, Step};
use super::locating;
use super::steps::OPTION_ROLES;
use super::values::{self, Conversion};
use super::words::{
    Words, has_digit, has_whole, names_in, path_start, percent_encoded, placeholder, plain, squeezed, words_of,
};
use crate::reply::{Move, Verb};
use bucle_sdk::prelude::*;
use chrono::Datelike;
use std::collections::HashSet;

pub const WORKED_OUT: &str = "its value is neither in the instruction nor a parameter's";

/// A move, and where it stands in the lesson.
pub struct Describer<'a> {
    pub page: &'a Page,
    pub words: &'a Words,
    pub chosen: &'a Move,
    pub element: Option<&'a Element>,
    pub appearance: Appearance,
    /// The name of the control that brought this one, as a list brings its options.
    pub opener: &'a str,
    pub lines_seen: &'a HashSet<String>,
}

pub fn is_secret(template: &str) -> bool {
    run::secret_names().iter().any(|name| template.trim() == placeholder(name))
}

/// What a field is called, to a person and in the markup.
pub fn label_of(field: &Element) -> String {
    format!("{} {}", field.name(), field.attribute("name").unwrap_or_default())
}

impl Describer<'_> {
    pub fn step(&self) -> Step {
        let mut step = Step { action: self.chosen.action, ..Step::default() };
        let is_box = |control: &&Element| matches!(control.role().as_str(), "checkbox" | "switch");
        if let Some(control) = self.element.filter(is_box).filter(|_| step.action == Verb::Click) {
            step.action = if control.is("checked") { Verb::Uncheck } else { Verb::Check };
        }
        if let Some(name) = self.date_picked().filter(|_| step.action == Verb::Click) {
            let value = Some(placeholder(&name));
            return Step { value, convert: Some(Conversion::Day), serves: vec![name], ..step };
        }
        let target = self.element.map(|control| locating::describe(self.page, control, self.words)).transpose();
        // Even a step that takes a model keeps its target, by which the model's move is known again.
        step.target = target.clone().unwrap_or_default();
        if let Some(dialog) = self.page.dialog().filter(|_| step.action == Verb::Dialog) {
            let name = self.words.pattern(&dialog.message);
            step.target = Some(Locator { role: "dialog".into(), name, ..Locator::default() });
        }
        match target.and_then(|_| self.bind(&mut step)) {
            Ok(()) => {
                let picks = step.has_role(OPTION_ROLES)
                    || self.appearance == Appearance::AfterTyping && !self.leads_on()
                    || self.appearance == Appearance::AfterClick && self.is_in_popup_list();
                let in_name = step
                    .target
                    .iter()
                    .filter(|_| picks || step.enters_data())
                    .flat_map(|it| names_in(&it.name));
                let in_value = step.value.iter().filter(|_| step.enters_data()).flat_map(|value| names_in(value));
                step.serves = in_value.chain(in_name).filter(|name| self.words.value(name).is_some()).collect();
                step
            }
            Err(why) => Step { action: step.action, target: step.target, needs_model: Some(why), ..Step::default() },
        }
    }

    /// A search's result opens a record, where a suggestion fills a field.
    fn leads_on(&self) -> bool {
        self.element
            .is_none_or(|it| it.link().is_some_and(|link| !link.ends_with('#')) || it.role() == "button")
    }

    /// Where each option is a button in a list of its own.
    fn is_in_popup_list(&self) -> bool {
        let is_listed = |button: &Element| {
            let is_its_item = |item: Element| item.tag() == "li" && squeezed(&item.text()) == squeezed(&button.name());
            button.tag() == "li" || button.parent().is_some_and(|outer| outer.tag() == "ul" || is_its_item(outer))
        };
        self.element.is_some_and(|it| it.role() == "button" && is_listed(it))
    }

    pub fn is_in_banner(&self) -> bool {
        // A question that the job's own click has raised is a part of the job.
        self.chosen.action == Verb::Click
            && self.appearance != Appearance::AfterClick
            && self.element.is_some_and(|control| answers_banner(control, self.words))
    }

    /// The parameter whose day this is in a calendar.
    fn date_picked(&self) -> Option<String> {
        let day = day_on(self.element?)?;
        let calendar = Calendar::around(self.element?)?;
        let is_it =
            |cell: &str| values::dates_in(cell).iter().any(|(date, _)| date.day() == day && calendar.shows(*date));
        self.words.only_parameter(self.opener, |_, cell| is_it(cell))
    }

    /// The error says why only a model can take the step.
    fn bind(&self, step: &mut Step) -> Result<(), String> {
        if self.chosen.has_points() && self.element.is_none_or(|it| it.mark().is_none()) {
            return Err("it was aimed at a point".into());
        }
        let takes_control = self.chosen.target_kind().is_some() && step.action != Verb::Press;
        if self.words.is_by_person && takes_control && self.element.is_none() {
            return Err("its control was gone before it could be read".into());
        }
        let text = self.chosen.text().unwrap_or_default();
        match step.action {
            Verb::Emit => return Err("records are read from the page each time".into()),
            Verb::HandOver => return Err("a person took it".into()),
            Verb::Drag => return Err("a drag depends on where things lie".into()),
            Verb::Click | Verb::Check | Verb::Uncheck => {
                step.value =
                    Some(text).filter(|keys| step.action == Verb::Click && crate::actions::are_modifiers(keys));
                if let Some(control) = self.element.filter(|_| self.words.has_parameters() && !self.is_in_banner()) {
                    choices::bind_click(step, control, self)?;
                }
            }
            Verb::DoubleClick | Verb::RightClick | Verb::Hover | Verb::Back => {}
            Verb::Scroll | Verb::SwitchTab | Verb::CloseTab => step.value = Some(text),
            Verb::Press if text.chars().count() > 1 => step.value = Some(text),
            Verb::Select => choices::bind_option(step, &text, self)?,
            Verb::Navigate => step.value = Some(self.address(&text)?),
            _ => self.bind_text(step, &text)?,
        }
        Ok(())
    }

    fn address(&self, text: &str) -> Result<String, String> {
        let url = self.page.url();
        let local = text.strip_prefix(&url[..path_start(&url)]).filter(|rest| rest.starts_with('/'));
        let spellings =
            |value: &str| vec![value.into(), percent_encoded(value), percent_encoded(value).replace("%20", "+")];
        let template = self.words.template_with(local.unwrap_or(text), spellings);
        if self.may_differ(&template) { Err(WORKED_OUT.into()) } else { Ok(template) }
    }

    fn bind_text(&self, step: &mut Step, text: &str) -> Result<(), String> {
        let words = self.words;
        let label = self.element.map(label_of).unwrap_or_default();
        if is_secret(text) {
            step.value = Some(text.trim().into());
            return Ok(());
        }
        let is_whole = |name: &str, cell: &str| match step.action {
            Verb::Upload => values::parts_of(cell) == values::parts_of(text) && !text.is_empty(),
            _ => text.is_empty() && cell.is_empty() && words.resembles(name, &label),
        };
        let template = match (self.converted(text, &label), words.only_parameter(&label, is_whole)) {
            (Some((template, conversion)), _) => {
                step.convert = Some(conversion);
                template
            }
            (_, Some(name)) => placeholder(&name),
            _ => words.template_for(text, &label),
        };
        let is_given = match step.action {
            _ if !words.has_parameters() || words.is_by_person => true,
            Verb::Upload => run::file_names().len() == 1 || words.spells_out(&template),
            Verb::Dialog => template.split_once(':').is_none_or(|(_, answer)| words.spells_out(answer)),
            _ => words.spells_out(&template),
        };
        if !is_given || step.action != Verb::Upload && self.may_differ(&template) {
            return Err(WORKED_OUT.into());
        }
        step.value = Some(template);
        Ok(())
    }

    /// The template of a text that holds a date or a number, and what was done to that.
    fn converted(&self, text: &str, label: &str) -> Option<(String, Conversion)> {
        let field = self.element.filter(|_| matches!(self.chosen.action, Verb::Type | Verb::Insert))?;
        let hint = field.attribute("placeholder").unwrap_or_default();
        let is_number_field = field.attribute("type").as_deref() == Some("number");
        let learn = |cell: &str| {
            let as_number = || Some((values::learn_number(cell, text, is_number_field)?, text.to_owned()));
            values::learn_date(cell, text, &hint).or_else(as_number)
        };
        let name = self.words.only_parameter(label, |_, cell| learn(cell).is_some())?;
        let (conversion, written) = learn(self.words.value(&name)?)?;
        let template = self.words.with_value(&name, &written).template_for(text, label);
        (names_in(&template) == [name]).then_some((template, conversion))
    }

    /// Whether the model seems to have worked a text out, from a parameter, the page or the date.
    fn may_differ(&self, template: &str) -> bool {
        let constant = self.words.constant_part(template);
        let unexplained: Vec<_> = words_of(&constant).filter(|word| !self.words.is_instructed_word(word)).collect();
        let is_derived = |word: &String| self.words.is_part_of_a_value(word) || has_digit(word);
        let is_copied = || self.lines_seen.iter().any(|line| has_whole(line, constant.trim()));
        let is_typed = matches!(self.chosen.action, Verb::Type | Verb::Insert);
        if self.words.is_by_person {
            let is_date = !values::dates_in(constant.trim()).is_empty();
            let is_of_value = !self.words.with_part(&constant).is_empty() && constant.trim().len() > 1;
            let is_looked_up = has_digit(&constant) && (!is_typed || constant.trim().len() > 2 && is_copied());
            return !unexplained.is_empty() && (is_date || is_of_value || is_looked_up);
        }
        unexplained.iter().any(is_derived) || is_typed && !unexplained.is_empty() && is_copied()
    }
}

/// Steps for parameters whose values a form holds already, so that the model left their fields alone.
pub fn implied_steps(page: &Page, words: &Words, unused: &[(String, String)]) -> Vec<Step> {
    let controls = if unused.is_empty() { Vec::new() } else { page.controls() };
    let implied = |(name, cell): &(String, String)| {
        let action_on = |control: &Element| {
            let is_its = || words.resembles(name, &label_of(control));
            let holds_it = control.value().is_some_and(|held| plain(&held) == plain(cell));
            match control.role().as_str() {
                "checkbox" | "switch" => {
                    (values::truth(cell) == Some(control.is("checked")) && is_its()).then_some(Verb::Check)
                }
                "radio" => (control.is("checked") && plain(&control.name()) == plain(cell)).then_some(Verb::Click),
                _ if !holds_it || control.is("readonly") || control.is("disabled") => None,
                _ if control.tag() == "select" => Some(Verb::Select),
                _ => (control.is("editable") && control.role() != "combobox" && is_its()).then_some(Verb::Type),
            }
        };
        let fitting: Vec<_> = controls.iter().filter_map(|control| Some((control, action_on(control)?))).collect();
        let [(control, action)] = fitting[..] else { return None };
        let target = locating::describe(page, control, words).ok()?;
        let convert = values::learn_date(cell, cell, "")
            .filter(|_| action == Verb::Type)
            .map(|(conversion, _)| conversion);
        let value = (action != Verb::Click).then(|| placeholder(name));
        let step = Step { action, target: Some(target), value, convert, serves: vec![name.clone()], ..Step::default() };
        step.parameters().contains(name).then_some(step)
    };
    unused.iter().filter(|(_, cell)| !cell.is_empty()).filter_map(implied).collect()
}
