//! Writes down the moves of a run, and makes a recipe of those that worked.

use super::banners::answers_banner;
use super::choices::{self, Appearance};
use super::effects::Watch;
use super::format::{Effect, FORMAT, Locator, Reading, Recipe, Step};
use super::words::{Words, has_digit, has_whole, path_start, percent_encoded, placeholder, words_of};
use super::{answers, locating};
use crate::reply::{Move, Verb};
use crate::targets::Target;
use bucle_sdk::prelude::*;
use std::collections::HashSet;

const MAX_LINES_SEEN: usize = 20_000;
const WORKED_OUT: &str = "its value is neither in the instruction nor a parameter as it was given";

/// A move whose effect is still being watched.
pub struct OpenStep {
    pub step: Step,
    pub watch: Watch,
    control: Option<u64>,
    pub has_failed: bool,
    /// It came from the recipe and had its effect, so it stays as it is written.
    pub is_confirmed: bool,
}

struct ClosedStep {
    step: Step,
    /// It sent a form, which came back filled in and with a warning.
    seems_rejected: bool,
}

#[derive(Default)]
pub struct Learner {
    closed: Vec<ClosedStep>,
    pub open: Option<OpenStep>,
    typed: Vec<(String, String)>,
    first_page: Option<(String, Vec<String>)>,
    lines_seen: HashSet<String>,
    /// Why this run cannot be repeated.
    pub flaw: Option<String>,
}

/// The host itself makes sure that these have their effect.
pub fn enters_data(verb: Verb) -> bool {
    matches!(verb, Verb::Type | Verb::Insert | Verb::Select | Verb::Check | Verb::Uncheck | Verb::Upload)
}

fn is_same_move(one: &Step, other: &Step) -> bool {
    one.action == other.action && one.page == other.page && one.target.is_some() && one.target == other.target
}

impl Learner {
    pub fn see_first_page(&mut self, page: &Page) {
        self.first_page
            .get_or_insert_with(|| (page.url(), page.text().lines().map(Into::into).collect()));
    }

    /// Describes a move of the model's. None for one that only looks or waits.
    pub fn describe(&self, chosen: &Move, target: &Target, page: &Page, words: &Words) -> Option<Step> {
        if matches!(chosen.action, Verb::Wait | Verb::Find | Verb::Read | Verb::Done | Verb::GiveUp) {
            return None;
        }
        let element = target.element();
        let appearance = element.map_or(Appearance::Earlier, |control| self.appearance_of(control, page));
        // A question that the job's own click has raised is a part of the job.
        let is_in_banner = chosen.action == Verb::Click
            && appearance != Appearance::AfterClick
            && element.is_some_and(|control| answers_banner(control, words));
        let mut step = Step {
            action: chosen.action,
            page: words.path_pattern(&page.url()),
            target: None,
            value: None,
            selection: chosen
                .selection
                .as_ref()
                .map(|all| all.iter().map(|option| words.template(option)).collect()),
            optional: is_in_banner,
            needs_model: None,
            effect: Effect::default(),
        };
        let target = element.map(|control| locating::describe(page, control, words)).transpose();
        // Even a step that takes a model keeps its target for now, so that a correction can replace it.
        step.target = target.clone().unwrap_or_default();
        let described = self.value_of(chosen, element, page, words).and_then(|value| {
            step.value = value;
            target?;
            let picks = matches!(chosen.action, Verb::Click | Verb::Check) && !is_in_banner && words.has_parameters();
            match element.zip(step.target.as_ref()).filter(|_| picks) {
                Some((control, locator)) if !choices::is_accounted_for(control, locator, appearance, page, words) => {
                    Err(WORKED_OUT.into())
                }
                _ => Ok(()),
            }
        });
        if let Err(why) = described {
            step = Step { value: None, selection: None, optional: false, needs_model: Some(why), ..step };
        }
        Some(step)
    }

    fn appearance_of(&self, control: &Element, page: &Page) -> Appearance {
        let cause = self
            .open
            .as_ref()
            .filter(|open| !open.step.optional && open.watch.has_brought(control, page));
        match cause.map(|open| open.step.action) {
            Some(Verb::Type | Verb::Insert) => Appearance::AfterTyping,
            Some(Verb::Click | Verb::DoubleClick | Verb::Check | Verb::Press) => Appearance::AfterClick,
            _ => Appearance::Earlier,
        }
    }

    fn value_of(
        &self,
        chosen: &Move,
        element: Option<&Element>,
        page: &Page,
        words: &Words,
    ) -> Result<Option<String>, String> {
        if chosen.has_points() {
            return Err("it was aimed at a point".into());
        }
        let Ok(text) = chosen.text() else { return Ok(None) };
        let template = match chosen.action {
            Verb::Emit => return Err("records are read from the page each time".into()),
            Verb::HandOver => return Err("a person took it".into()),
            Verb::Drag => return Err("a drag depends on where things lie".into()),
            Verb::Click => return Ok(Some(text).filter(|keys| crate::actions::are_modifiers(keys))),
            Verb::DoubleClick | Verb::RightClick | Verb::Hover | Verb::Check | Verb::Uncheck | Verb::Back => {
                return Ok(None);
            }
            Verb::Scroll | Verb::SwitchTab | Verb::CloseTab => return Ok(Some(text)),
            Verb::Press if text.chars().count() > 1 => return Ok(Some(text)),
            Verb::Navigate => {
                let url = page.url();
                let local = text.strip_prefix(&url[..path_start(&url)]).filter(|rest| rest.starts_with('/'));
                let spellings = |value: &str| {
                    vec![value.into(), percent_encoded(value), percent_encoded(value).replace("%20", "+")]
                };
                words.template_with(local.unwrap_or(&text), spellings)
            }
            _ => words.template(&text),
        };
        let is_secret = run::secret_names().iter().any(|name| template.trim() == placeholder(name));
        let is_given = match chosen.action {
            _ if !words.has_parameters() => true,
            Verb::Select if chosen.selection.is_none() && !template.is_empty() => {
                let options = element.map(choices::alternatives_in).unwrap_or_default();
                words.spells_out(&template) && choices::is_given(&template, &options, words)
            }
            Verb::Type | Verb::Insert | Verb::Select | Verb::Press => words.spells_out(&template),
            Verb::Upload => run::file_names().len() == 1 || words.spells_out(&template),
            Verb::Dialog => template.split_once(':').is_none_or(|(_, text)| words.spells_out(text)),
            _ => true,
        };
        if !is_secret && (!is_given || self.may_differ(chosen.action, &words.constant_part(&template), words)) {
            return Err(WORKED_OUT.into());
        }
        Ok(Some(template))
    }

    /// Whether the model seems to have worked a text out, from a parameter, the page or the date.
    fn may_differ(&self, verb: Verb, constant: &str, words: &Words) -> bool {
        let unexplained: Vec<_> = words_of(constant).filter(|word| !words.is_instructed_word(word)).collect();
        let is_choice = matches!(verb, Verb::Select | Verb::Upload);
        let is_derived = |word: &String| words.is_part_of_a_value(word) || has_digit(word) && !is_choice;
        let is_copied = || self.lines_seen.iter().any(|line| has_whole(line, constant.trim()));
        unexplained.iter().any(is_derived)
            || matches!(verb, Verb::Type | Verb::Insert) && !unexplained.is_empty() && is_copied()
    }

    /// Closes the step before, with all that has come of it by now.
    pub fn close(&mut self, page: &Page, words: &Words) {
        let Some(OpenStep { mut step, watch, control, has_failed, is_confirmed }) = self.open.take() else { return };
        // A banner goes when it is answered.
        step.optional = step.optional && control.and_then(|id| page.by_id(id)).is_none_or(|it| it.is("hidden"));
        if !is_confirmed && !step.optional {
            step.effect = if enters_data(step.action) { watch.side_effects(words) } else { watch.effect(page, words) };
        }
        let only_looked = matches!(step.action, Verb::Scroll | Verb::Hover);
        if has_failed || only_looked && !is_confirmed && !watch.has_new_lines(page) {
            return;
        }
        if only_looked || step.action == Verb::Emit {
            step.effect = Effect::default();
        }
        let seems_rejected = !enters_data(step.action) && watch.has_new_alert() && watch.is_form_kept(page);
        self.keep(ClosedStep { step, seems_rejected }, words);
    }

    /// Leaves out what the step shows to have been a detour.
    fn keep(&mut self, new: ClosedStep, words: &Words) {
        let step = &new.step;
        let came_by_link = self.closed.last().is_some_and(|last| {
            let is_link = last.step.target.as_ref().is_some_and(|target| target.role == "link");
            (is_link || last.step.action == Verb::Navigate)
                && last.step.effect.page.is_some()
                && last.step.effect.shows.len() <= 1
        });
        if step.action == Verb::Back && came_by_link {
            self.closed.pop();
            return;
        }
        self.closed
            .retain(|earlier| !(earlier.seems_rejected && is_same_move(&earlier.step, step)));
        let is_filling = |earlier: &&ClosedStep| enters_data(earlier.step.action) || earlier.seems_rejected;
        let form_start = self.closed.len() - self.closed.iter().rev().take_while(is_filling).count();
        let replaced = (form_start..self.closed.len()).find(|index| is_same_move(&self.closed[*index].step, step));
        if let Some(index) = replaced.filter(|_| step.action == Verb::Type) {
            let earlier = self
                .closed
                .remove(index)
                .step
                .value
                .filter(|earlier| Some(earlier) != step.value.as_ref());
            if earlier.is_some_and(|earlier| words.is_instructed(&words.constant_part(&earlier))) {
                self.flaw = Some("a value from the instruction was typed over".into());
            }
        }
        self.closed.push(new);
    }

    /// For a step of the old recipe that was not needed this time.
    pub fn keep_unused(&mut self, step: Step) {
        self.closed.push(ClosedStep { step, seems_rejected: false });
    }

    pub fn see(&mut self, page: &Page) {
        if self.lines_seen.len() < MAX_LINES_SEEN {
            self.lines_seen.extend(page.text().lines().map(Into::into));
        }
    }

    pub fn begin(&mut self, step: Step, chosen: &Move, element: Option<&Element>, page: &Page) {
        let sends =
            chosen.action == Verb::Press && chosen.word() == "enter" || chosen.action == Verb::Click && !step.optional;
        let watch = Watch::begin(page, if sends { self.typed.clone() } else { Vec::new() });
        if let (Verb::Type, Some(field), Ok(text)) = (chosen.action, element, chosen.text()) {
            let name = field.name();
            self.typed.retain(|(earlier, _)| *earlier != name);
            self.typed.push((name, text));
        }
        self.open =
            Some(OpenStep { step, watch, control: element.map(Element::id), has_failed: false, is_confirmed: false });
    }

    /// The error says why the run makes no recipe.
    pub fn recipe(&self, answer: &Value, page: &Page, words: &Words) -> Result<Recipe, String> {
        let mut steps: Vec<_> = self.closed.iter().map(|closed| closed.step.clone()).collect();
        steps
            .iter_mut()
            .filter(|step| step.needs_model.is_some())
            .for_each(|step| step.target = None);
        forget_answer(&mut steps, answer, words);
        mark_coincidences(&mut steps);
        let answer = answers::tie(answer, page, words);
        if steps.iter().all(|step| step.optional) && answer.is_none() {
            return Err("the run took no step and gave no answer".into());
        }
        let starts_with = self.lines_for_unused_parameters(&steps, answer.as_ref(), words);
        leave_boxes_to_model(&mut steps, starts_with.as_deref().unwrap_or_default(), words);
        if let Some(why) = words.doubt.take().or(self.flaw.clone()) {
            return Err(why);
        }
        Ok(Recipe { format: FORMAT, instruction: words.instruction.clone(), starts_with: starts_with?, steps, answer })
    }

    /// A parameter that no step uses has decided something that the recipe cannot see, unless the page is about it.
    fn lines_for_unused_parameters(
        &self,
        steps: &[Step],
        answer: Option<&Reading>,
        words: &Words,
    ) -> Result<Vec<String>, String> {
        let uses = |step: &Step| json!([step.value, step.selection, step.target]).to_string();
        let used = steps.iter().map(uses).collect::<String>() + &json!(answer).to_string();
        let is_left_to_model = steps.iter().any(|step| step.needs_model.is_some());
        let (url, lines) = self.first_page.clone().unwrap_or_default();
        let mut shown = Vec::new();
        for (name, value) in words.in_instruction() {
            let is_in_url = !value.is_empty() && url[path_start(&url)..].contains(&percent_encoded(value));
            if has_whole(&words.constant_part(&words.instruction), value) {
                return Err(format!("the value of {name} is also a word of the instruction"));
            }
            if used.contains(&placeholder(name)) || is_in_url {
                continue;
            }
            let mut patterns = lines.iter().map(|line| words.pattern(line));
            let is_about_it = |line: &String| {
                line.contains(&placeholder(name)) && words.constant_part(line).contains(char::is_alphabetic)
            };
            match patterns.find(is_about_it) {
                _ if steps.is_empty() && answer == Some(&Reading::ByModel) => {}
                Some(line) => shown.push(line),
                None if is_left_to_model && !value.is_empty() => {}
                None => return Err(format!("no step uses the value of {name} as it was given")),
            }
        }
        Ok(shown)
    }
}

/// Where the model takes some step, a parameter may go unused. It may then be a yes or no that decided a box.
fn leave_boxes_to_model(steps: &mut [Step], starts_with: &[String], words: &Words) {
    let used = json!([steps, starts_with]).to_string();
    let has_unused = words.in_instruction().any(|(name, _)| !used.contains(&placeholder(name)));
    if !has_unused || steps.iter().all(|step| step.needs_model.is_none()) {
        return;
    }
    for step in steps {
        let is_fixed =
            |target: &mut Locator| choices::is_box(&target.role) && !words.has_parameter(&json!(target).to_string());
        if step.target.take_if(is_fixed).is_some() {
            step.needs_model = Some("a parameter that no step uses may have decided it".into());
        }
    }
}

/// A line with the answer in it will read otherwise next time.
fn forget_answer(steps: &mut [Step], answer: &Value, words: &Words) {
    match answer {
        Value::String(text) if !has_digit(text) && !words.has_parameter(&words.template(text)) => {
            for effect in steps.iter_mut().map(|step| &mut step.effect) {
                // A confirmation that the model passes on as its answer is still the sign of success.
                let is_only_sign = effect.page.is_none() && effect.shows.len() == 1 && effect.shows[0] == *text;
                effect.shows.retain(|line| is_only_sign || !has_whole(line, text));
            }
        }
        Value::Object(fields) => fields.values().for_each(|field| forget_answer(steps, field, words)),
        _ => {}
    }
}

/// A button or field that is called what was typed may be so by chance, as when a firm is called "Save".
fn mark_coincidences(steps: &mut [Step]) {
    let typed: Vec<_> = steps
        .iter()
        .filter(|step| step.action == Verb::Type)
        .filter_map(|step| step.value.clone())
        .collect();
    for step in steps {
        let is_doubtful = step.target.as_ref().is_some_and(|target| {
            target.name.starts_with("{{")
                && typed.contains(&target.name)
                && matches!(target.role.as_str(), "button" | "textbox")
        });
        if is_doubtful {
            step.target = None;
            step.needs_model = Some("its control had the same name as a value that was typed".into());
        }
    }
}
