//! Makes a recipe of a lesson, or adds to a recipe what the model has mended. Mending never takes a step away.

use super::cleaning::{check_nothing_is_lost, cleaned};
use super::format::{Reading, ScreenKind, Step};
use super::graph::{Next, Node, Recipe};
use super::habits::without_habits;
use super::progress::Record;
use super::shaping::{self, Loop};
use super::sight::Sight;
use super::steps::OPTION_ROLES;
use super::values::{key_of, truth};
use super::wire::SentValue;
use super::words::{Words, has_digit, has_whole, names_in, path_start, percent_encoded, placeholder};
use crate::reply::Verb;
use bucle_sdk::Write;
use bucle_sdk::prelude::*;

/// A run that has ended as done.
pub struct Lesson<'a> {
    pub records: Vec<Record>,
    pub writes: &'a [Write],
    pub values: &'a [SentValue],
    pub words: &'a Words,
    pub first_page: &'a Sight,
    pub start_url: &'a str,
    pub answer: &'a Value,
    pub reading: Option<Reading>,
    pub was_signed_out: bool,
}

fn node_of(Record { step, kind, page, .. }: Record) -> Node {
    Node { step, kind, page, next: Vec::new() }
}

pub fn is_in_address(value: &str, url: &str) -> bool {
    !value.is_empty() && has_whole(&url[path_start(url)..], &percent_encoded(value))
}

/// Adds steps one after the other, and returns the first and the last.
fn add_chain(recipe: &mut Recipe, records: Vec<Record>) -> Option<(usize, usize)> {
    let nodes: Vec<_> = records.into_iter().map(|record| recipe.add(node_of(record))).collect();
    nodes.windows(2).for_each(|pair| recipe.link(Some(pair[0]), Some(pair[1])));
    nodes.first().copied().zip(nodes.last().copied())
}

/// Moves banners and sign-ins out of the job's order.
fn add_asides(recipe: &mut Recipe, records: &mut Vec<Record>) {
    let mut chain = Vec::new();
    for record in records.extract_if(.., |it| matches!(it.kind, ScreenKind::Banner | ScreenKind::SignIn)) {
        let is_last = record.step.can_send();
        chain.extend(record.origin.is_none().then_some(record));
        if is_last {
            let chain = std::mem::take(&mut chain);
            let is_known =
                |it: &Record| recipe.nodes.iter().any(|node| node.is_aside() && node.step.is_same_move(&it.step));
            if !chain.iter().all(is_known) {
                add_chain(recipe, chain);
            }
        }
    }
}

impl Lesson<'_> {
    fn shaped(&mut self, has_writes: bool) -> Result<Vec<Record>, String> {
        let mut records = cleaned(without_habits(std::mem::take(&mut self.records), self.writes), self.writes)?;
        shaping::mark_sign_ins(&mut records, self.writes, self.was_signed_out, self.words);
        shaping::attach_writes(&mut records, self.writes, self.values, self.words);
        check_nothing_is_lost(&records, self.writes)?;
        let has_writes = has_writes || records.iter().any(|it| !it.step.effect.writes.is_empty());
        shaping::mark_sending(&mut records, has_writes);
        shaping::join_helpers(&mut records);
        for record in &mut records {
            forget_answer(&mut record.step, self.answer, self.words);
        }
        mark_coincidences(&mut records);
        if !self.words.all_values().iter().any(|(_, value)| is_in_address(value, self.start_url)) {
            forget_early_headings(&mut records);
        }
        self.words.doubt().map_or(Ok(records), Err)
    }

    /// The error says why the run makes no recipe.
    pub fn recipe(mut self) -> Result<Recipe, String> {
        let mut records = self.shaped(false)?;
        add_implied_steps(&mut records);
        let mut recipe = Recipe::default();
        let is_job = |it: &Record| matches!(it.kind, ScreenKind::Page | ScreenKind::Dialog);
        let (mut records, mut asides): (Vec<_>, Vec<_>) = records.into_iter().partition(is_job);
        if records.is_empty() && self.reading.is_none() {
            return Err("the run took no step and gave no answer".into());
        }
        let repeating = shaping::fold_lines(&mut records, self.words)?;
        let chain = add_chain(&mut recipe, records);
        recipe.link(None, chain.map(|(first, _)| first));
        recipe.link(chain.map(|(_, last)| last), None);
        if let Some(Loop { first_end, start, end }) = repeating {
            let both = [vec![Some(start)], recipe.nodes[end].next.clone()].concat();
            recipe.nodes[first_end].next.clone_from(&both);
            recipe.nodes[end].next = both;
        }
        add_asides(&mut recipe, &mut asides);
        recipe.job.instruction = self.words.instruction.clone();
        recipe.job.answer = self.reading.take();
        self.account_for_parameters(&mut recipe)?;
        Ok(recipe)
    }

    /// A parameter that no step uses has decided something that the recipe cannot see, unless the page is about it.
    fn account_for_parameters(&self, recipe: &mut Recipe) -> Result<(), String> {
        let words = self.words;
        let in_answer = json!(recipe.job.answer).to_string();
        let is_left_to_model = recipe.steps().any(|step| step.needs_model.is_some())
            || recipe.nodes.is_empty() && recipe.job.answer == Some(Reading::ByModel);
        // A person may have gone by a column that no step names.
        let is_fixed =
            |step: &Step| step.parameters().is_empty() && (step.enters_data() || step.has_role(OPTION_ROLES));
        let has_fixed_entry = recipe.nodes.iter().any(|node| !node.is_aside() && is_fixed(&node.step));
        for (name, value) in words.in_instruction() {
            let is_word_too = truth(value).is_none() && has_whole(&words.constant_part(&words.instruction), value);
            let uses = recipe.steps().filter(|step| step.parameters().contains(name)).count();
            if is_word_too && uses > 1 {
                return Err(format!("the value of {name} is also a word of the instruction"));
            }
            if uses > 0 || in_answer.contains(&placeholder(name)) || is_in_address(value, self.start_url) {
                continue;
            }
            let is_about_it = |line: &String| {
                line.contains(&placeholder(name)) && words.constant_part(line).contains(char::is_alphabetic)
            };
            if value.is_empty() || truth(value).is_some() {
                recipe.job.unlearnt.insert(name.clone(), key_of(value));
            } else if let Some(line) = self.first_page.lines.iter().map(|line| words.pattern(line)).find(is_about_it) {
                recipe.job.starts_with.push(line);
            } else if words.is_by_person && words.is_only_a_list() && !has_fixed_entry {
                recipe.job.unused.push(name.clone());
            } else if words.is_by_person {
                recipe.job.unlearnt.insert(name.clone(), key_of(value));
            } else if !is_left_to_model {
                return Err(format!("no step uses the value of {name} as it was given"));
            }
        }
        Ok(())
    }

    pub fn mended(mut self, mut recipe: Recipe) -> Result<Recipe, String> {
        // After a rejection the model does things for this row's sake, which other rows must not get.
        let is_redo = |(at, it): (usize, &Record)| {
            let is_earlier =
                |earlier: &Record| earlier.origin == it.origin && earlier.line == it.line && !earlier.has_failed;
            it.is_models && it.origin.is_some() && it.step.can_send() && self.records[..at].iter().any(is_earlier)
        };
        let has_redone = self.records.iter().enumerate().any(is_redo);
        let mut records = self.shaped(recipe.has_writes())?;
        add_asides(&mut recipe, &mut records);
        let is_for_all = |step: &Step| !step.serves.is_empty() && step.needs_model.is_none();
        records.retain(|it| it.origin.is_some() || !has_redone || is_for_all(&it.step));
        let mut previous = None;
        let mut stretch = Vec::new();
        for record in records {
            let Some(node) = record.origin else {
                stretch.push(record);
                continue;
            };
            let entered: Vec<_> = stretch.iter().filter_map(|it: &Record| it.step.value.clone()).collect();
            add_branch(&mut recipe, previous, std::mem::take(&mut stretch), Some(node))?;
            refine(&mut recipe.nodes[node].step, &record, &entered);
            previous = Some(node);
        }
        add_branch(&mut recipe, previous, stretch, None)?;
        let used: Vec<_> = recipe.steps().flat_map(Step::parameters).collect();
        recipe.job.unlearnt.retain(|name, _| !used.contains(name));
        recipe.job.unused.retain(|name| !used.contains(name));
        Ok(recipe)
    }
}

/// Takes in what the model has shown by taking a step of the recipe's, after steps that entered these values.
fn refine(step: &mut Step, taken: &Record, entered: &[String]) {
    if let (Some(own), Some(later)) = (&mut step.convert, &taken.step.convert) {
        own.refine(later);
    }
    if let (Some(own), Some(survey)) = (&mut step.sends, &taken.survey) {
        own.moved.extend(survey.moved.iter().filter(|it| entered.contains(it)).cloned());
        own.gone.extend(survey.gone.iter().filter(|it| entered.contains(it)).cloned());
    }
}

fn add_branch(recipe: &mut Recipe, from: Option<usize>, mut stretch: Vec<Record>, to: Next) -> Result<(), String> {
    let skips_write = recipe
        .reachable(&recipe.clone().after(from).clone())
        .iter()
        .any(|node| recipe.nodes[*node].step.writes());
    if to.is_none() && skips_write && !stretch.iter().any(|it| it.step.writes()) {
        return Err("the model ended the run where the recipe had stopped, without mending it".into());
    }
    // Steps that a blank leaves out can stand in every row's way.
    let is_in_series =
        to.is_some() && stretch.iter().all(|it| !it.step.serves.is_empty() && it.stands_in_for.is_none());
    for record in &mut stretch {
        if let Some(usual) = record.stands_in_for.map(|node| &recipe.nodes[node].step) {
            record.step.lines = usual.lines;
            record.step.sends = record.step.sends.take().or(usual.sends.clone());
        }
    }
    let known = recipe.nodes.len();
    let Some((first, last)) = add_chain(recipe, stretch) else { return Ok(()) };
    if is_in_series {
        let links = recipe.nodes[..known].iter_mut().flat_map(|node| &mut node.next).chain(&mut recipe.start);
        links.filter(|link| **link == to).for_each(|link| *link = Some(first));
    } else {
        recipe.link(from, Some(first));
    }
    recipe.link(Some(last), to);
    Ok(())
}

/// Each goes before the last form that held its value.
fn add_implied_steps(records: &mut Vec<Record>) {
    for at in (0..records.len()).rev() {
        for step in std::mem::take(&mut records[at].implied) {
            let is_used = records
                .iter()
                .any(|it| it.step.parameters().iter().any(|name| step.serves.contains(name)));
            let sending = records[at..].iter().position(|it| it.step.can_send()).map_or(at, |later| at + later);
            if !is_used && records[sending].step.sends.is_some() {
                let Record { kind, page, line, .. } = records[sending].clone();
                records.insert(sending, Record { step, kind, page, line, ..Record::default() });
            }
        }
    }
}

/// A line with the answer in it will read otherwise next time.
fn forget_answer(step: &mut Step, answer: &Value, words: &Words) {
    match answer {
        Value::String(text) if !has_digit(text) && !words.has_parameter(&words.template(text)) => {
            let effect = &mut step.effect;
            // A confirmation that the model passes on as its answer is still the sign of success.
            let is_only_sign = effect.page.is_none() && effect.shows.len() == 1 && effect.shows[0] == *text;
            effect.shows.retain(|line| is_only_sign || !has_whole(line, text));
        }
        Value::Object(fields) => fields.values().for_each(|field| forget_answer(step, field, words)),
        _ => {}
    }
}

/// Until a value has been used, every row sees the same pages. A heading that has a value which is entered later has it
/// by chance.
fn forget_early_headings(records: &mut [Record]) {
    let entered: Vec<_> = records.iter().flat_map(|it| it.step.serves.clone()).collect();
    let mut by_chance = Vec::new();
    let mut is_early = true;
    for Record { step, is_models, .. } in records {
        if let Some(target) = step.target.as_mut().filter(|_| *is_models) {
            let is_chance = |heading: &mut String| {
                by_chance.contains(heading) || is_early && names_in(heading).iter().all(|name| entered.contains(name))
            };
            let heading = target.heading.take_if(is_chance);
            by_chance.extend(heading);
        }
        is_early &= step.parameters().is_empty();
    }
}

/// A field or a form's button that is called what was typed is so by chance, as when a firm is called "Save".
fn mark_coincidences(records: &mut [Record]) {
    let typed: Vec<_> = records
        .iter()
        .filter(|it| it.step.action == Verb::Type)
        .filter_map(|it| it.step.value.clone())
        .collect();
    for Record { step, submits, .. } in records.iter_mut().filter(|it| it.is_models) {
        let is_named_so = step
            .target
            .as_ref()
            .is_some_and(|it| it.name.starts_with("{{") && typed.contains(&it.name));
        if is_named_so && (step.has_role(&["textbox"]) || step.has_role(&["button"]) && (*submits || step.writes())) {
            step.target = None;
            step.needs_model = Some("its control had the same name as a value that was typed".into());
        }
    }
}
