//! What a run has done so far, whether the recipe or the model led.

use super::choices::Appearance;
use super::describing::{Describer, implied_steps, is_secret};
use super::entries::{Content, Entries, Entry};
use super::format::{ScreenKind, Sending, Step};
use super::habits::{Habit, complete_text};
use super::sight::{Sight, lines_of};
use super::steps::OPTION_ROLES;
use super::values::Conversion;
use super::watch::Watch;
use super::wire::SentValue;
use super::words::{Words, plain};
use crate::reply::{Move, Verb};
use bucle_sdk::prelude::*;
use std::collections::HashSet;
use std::ops::Range;
use std::rc::Rc;

const MAX_LINES_SEEN: usize = 20_000;

/// One step as it was taken.
#[derive(Clone, Default)]
pub struct Record {
    pub step: Step,
    pub kind: ScreenKind,
    pub page: String,
    /// The recipe's step that it is.
    pub origin: Option<usize>,
    /// The recipe's step in whose place it was taken.
    pub stands_in_for: Option<usize>,
    /// The model took it, or a person in its place.
    pub is_models: bool,
    /// Set for a person's.
    pub habit: Option<Habit>,
    pub line: usize,
    /// The host's steps that belong to it.
    pub span: Range<u32>,
    pub waited: f64,
    pub has_failed: bool,
    pub has_changed_page: bool,
    /// It brought a line, a field or a question.
    pub has_shown_more: bool,
    /// Its form came back filled in, with complaints alone.
    pub seems_rejected: bool,
    pub led_to_error: bool,
    /// The step before brought its control onto the page.
    pub was_brought: bool,
    pub is_in_new_search_box: bool,
    pub submits: bool,
    pub is_in_calendar: bool,
    /// It typed the only password of its page, or a code.
    pub gives_credential: bool,
    /// What had become of the entries before it, if there were any.
    pub survey: Option<Sending>,
    pub dropped: Vec<SentValue>,
    pub implied: Vec<Step>,
}

#[derive(Default)]
pub struct Progress {
    /// With the first row's values.
    pub words: Words,
    pub records: Vec<Record>,
    pub entries: Entries,
    /// Of the last step that could have an effect.
    pub watch: Watch,
    /// The row of a group that is being entered.
    pub line: usize,
    /// Each parameter that a step has used, with the value.
    pub used: HashSet<(String, String)>,
    pub first_page: Option<Rc<Sight>>,
    is_watching: bool,
    /// The last action belongs to the last record.
    pub is_acting: bool,
    control: Option<u64>,
    sight: Option<(u32, Rc<Sight>)>,
    lines_seen: HashSet<String>,
    /// Where the open entries were made.
    form_url: String,
    /// The latest page, and the options that it showed before any step. Those are records, and no suggestions.
    listed: (String, HashSet<u64>),
}

impl Progress {
    pub fn new(words: Words) -> Self {
        Self { words, ..Self::default() }
    }

    pub fn sight(&mut self, page: &Page) -> Rc<Sight> {
        let step = run::step();
        self.sight.take_if(|(seen_in, _)| *seen_in != step);
        self.sight.get_or_insert_with(|| (step, Rc::new(Sight::of(page)))).1.clone()
    }

    /// To be called first in each step.
    pub fn listen(&mut self, page: &Page, is_model_leading: bool) {
        if is_model_leading {
            self.show_to_model(page);
        }
        let Some(last) = run::last_attempt() else { return };
        if self.is_watching {
            let sight = self.sight(page);
            self.watch.listen(sight, &last.facts);
        }
        let was_acting = std::mem::take(&mut self.is_acting);
        let Some(record) = self.records.last_mut().filter(|_| was_acting && last.failure.is_some()) else { return };
        // A form that got no answer was sent all the same.
        let has_sent = run::writes().iter().any(|write| write.step >= record.span.start && write.is_form);
        if !has_sent && !std::mem::replace(&mut record.has_failed, true) && record.step.enters_data() {
            self.entries.open.pop();
            self.entries.all.pop();
        }
    }

    /// Notes what the model could copy a value from.
    pub fn show_to_model(&mut self, page: &Page) {
        let sight = self.sight(page);
        if self.lines_seen.len() < MAX_LINES_SEEN {
            self.lines_seen.extend(sight.lines.iter().cloned());
        }
        self.first_page.get_or_insert(sight);
    }

    pub fn has_last_failed(&self) -> bool {
        self.records.last().is_some_and(|record| record.has_failed)
    }

    fn appearance_of(&self, control: &Element) -> Appearance {
        let cause = self
            .records
            .last()
            .filter(|it| self.is_watching && it.kind != ScreenKind::Banner && !self.watch.has_moved());
        let own = lines_of(&control.text());
        let is_new = || own.first().is_some_and(|own| self.watch.came().iter().any(|line| line.contains(own)));
        match cause.filter(|_| is_new()).map(|record| record.step.action) {
            Some(Verb::Type | Verb::Insert) => Appearance::AfterTyping,
            Some(Verb::Click | Verb::DoubleClick | Verb::Check | Verb::Press) => Appearance::AfterClick,
            _ => Appearance::Earlier,
        }
    }

    /// Describes a move of the model's. In a group, a value of the next row moves on to that.
    pub fn describe(&mut self, chosen: &Move, element: Option<&Element>, page: &Page) -> Record {
        let appearance = element.map_or(Appearance::Earlier, |control| self.appearance_of(control));
        let opener = self
            .records
            .last()
            .and_then(|last| last.step.target.as_ref())
            .filter(|_| appearance != Appearance::Earlier);
        let opener = opener.map(|target| target.name.clone()).unwrap_or_default();
        let describe = |line: usize| {
            let words = &self.words.at_line_or_first(line);
            let describer =
                Describer { page, words, chosen, element, appearance, opener: &opener, lines_seen: &self.lines_seen };
            (describer.step(), describer.is_in_banner())
        };
        let (mut step, is_in_banner) = describe(self.line);
        let mut line = self.line;
        let is_again = |step: &Step| {
            let since_entry = self.records.iter().filter(|it| it.line == self.line && !it.has_failed);
            step.enters_data() && since_entry.into_iter().any(|it| it.step.value == step.value && it.step.enters_data())
        };
        if line + 1 < self.words.line_count() && (step.parameters().is_empty() || is_again(&step)) {
            let (next, _) = describe(line + 1);
            if !next.parameters().is_empty() {
                (step, line) = (next, line + 1);
            }
        }
        let sight = self.sight(page);
        let typed_before = self.entries.open.last().filter(|_| step.action == Verb::Press).map(|it| plain(it.text()));
        let is_suggested =
            |text: String| options_of(page).any(|it| plain(&it.name()) == text && !self.listed.1.contains(&it.id()));
        step.picks = matches!(chosen.word().as_str(), "enter" | "tab") && typed_before.is_some_and(is_suggested);
        let is_password = element.is_some_and(|field| field.is("password"));
        let is_hidden = step.action == Verb::Type && (is_password || step.value.as_deref().is_some_and(is_secret));
        let mut record = Record {
            kind: if is_in_banner {
                ScreenKind::Banner
            } else if step.is_in_dialog() {
                ScreenKind::Dialog
            } else {
                ScreenKind::Page
            },
            page: self.words.path_pattern(&sight.url),
            is_models: true,
            habit: self.words.is_by_person.then(|| self.habit_of(chosen, element, line)),
            line,
            was_brought: appearance != Appearance::Earlier,
            is_in_new_search_box: element.is_some_and(|field| {
                let is_new = self.watch.before.fields.iter().all(|it| it.id != field.id());
                field.role() == "searchbox" && self.is_watching && is_new && !self.watch.has_moved()
            }),
            submits: element.is_some_and(|control| control.is("submits")),
            is_in_calendar: step.action != Verb::Type
                && element.is_some_and(|it| super::calendar::Calendar::around(it).is_some()),
            gives_credential: is_hidden && sight.passwords() <= 1,
            step,
            ..Record::default()
        };
        if record.step.can_send() && !record.step.has_role(OPTION_ROLES) {
            let words = self.words.at_line_or_first(line);
            let is_same_page = sight.url == self.form_url;
            record.survey =
                (!self.entries.open.is_empty()).then(|| self.entries.survey(page, &sight, is_same_page, &words));
            let on_this_page = record.survey.iter().filter(|_| is_same_page);
            record.dropped = on_this_page.flat_map(|survey| self.entries.dropped(survey, page)).collect();
            record.implied = implied_steps(page, &words, &self.unused());
        }
        record
    }

    fn habit_of(&self, chosen: &Move, element: Option<&Element>, line: usize) -> Habit {
        let typed = chosen.text().ok().filter(|_| chosen.action == Verb::Type).unwrap_or_default();
        Habit {
            is_on_text_field: element.is_some_and(|field| field.is("editable") && !field.is("readonly")),
            group: element.filter(|it| it.role() == "radio").and_then(|button| button.attribute("name")),
            part_of: self.words.at_line_or_first(line).with_part(&typed),
        }
    }

    /// The instruction's parameters whose values no step has used, in any row.
    pub fn unused(&self) -> Vec<(String, String)> {
        let mut unused = self.words.all_values();
        unused.retain(|pair| !self.used.contains(pair) && self.words.is_in_instruction(&pair.0));
        unused
    }

    /// Ends the last record, with all that has come of it by now.
    pub fn close(&mut self, page: &Page) {
        let Some(record) = self.records.last_mut().filter(|record| record.span.is_empty()) else { return };
        record.span.end = run::step().max(record.span.start + 1);
        let words = self.words.at_line_or_first(record.line);
        if !record.has_failed {
            let used = record
                .step
                .parameters()
                .into_iter()
                .filter_map(|name| Some((words.value(&name)?.to_owned(), name)));
            self.used.extend(used.map(|(value, name)| (name, value)));
        }
        if !self.is_watching {
            return;
        }
        let watch = &self.watch;
        record.has_changed_page = watch.has_changed();
        let has_new_field = watch.now.fields.iter().any(|new| watch.before.fields.iter().all(|old| old.id != new.id));
        record.has_shown_more = has_new_field || watch.now.dialog.is_some() || !watch.came().is_empty();
        record.seems_rejected = record.step.can_send() && watch.has_complaint() && watch.is_form_kept();
        record.led_to_error = watch.has_moved() && watch.now.status.is_some_and(|status| status >= 400);
        // A banner goes when it is answered.
        if record.kind == ScreenKind::Banner
            && self.control.and_then(|id| page.by_id(id)).is_some_and(|it| !it.is("hidden"))
        {
            record.kind = ScreenKind::Page;
        }
        if record.is_models && !record.step.enters_data() && record.kind != ScreenKind::Banner {
            record.step.effect = watch.effect(&words);
        }
        let has_written = || {
            run::writes()
                .iter()
                .any(|it| it.step >= record.span.start && it.wrote == "yes" && !it.carries.is_empty())
        };
        let has_left = watch.has_moved() && !watch.is_form_back();
        if record.step.can_send() && !record.seems_rejected && (has_left || !watch.is_form_kept() && has_written()) {
            self.entries.open.clear();
        }
    }

    /// Takes note of a move that is about to be made. `chosen` has the row's values.
    pub fn begin(&mut self, mut record: Record, chosen: &Move, element: Option<&Element>, page: &Page) {
        self.close(page);
        let step = &record.step;
        record.span = run::step()..0;
        if record.is_models {
            self.line = record.line;
        }
        self.is_acting = true;
        self.control = element.map(Element::id);
        if self.listed.0 != page.url() {
            self.listed = (page.url(), options_of(page).map(|it| it.id()).collect());
        }
        self.is_watching = record.is_models || !step.enters_data();
        if self.is_watching {
            let typed = if step.can_send() { self.entries.typed() } else { Vec::new() };
            self.watch = Watch::begin(self.sight(page), record.span.start, typed);
        }
        if record.habit.is_some() && !step.enters_data() {
            complete_text(&mut self.records, &mut self.entries, step, &self.words.at_line_or_first(record.line));
        }
        let follows_typing = self.records.last().is_some_and(|last| last.step.action == Verb::Type);
        if step.picks || follows_typing && step.action == Verb::Click && !step.serves.is_empty() {
            self.entries.note_picked();
        }
        if step.enters_data() {
            self.form_url = page.url();
            self.entries.add(entry_of(&record, chosen, element));
        }
        self.records.push(record);
    }

    /// For a step of the recipe that this row does not need.
    pub fn pass(&mut self, record: Record, page: &Page) {
        self.close(page);
        self.records.push(Record { span: run::step()..run::step() + 1, waited: 0.0, ..record });
    }
}

fn entry_of(record: &Record, chosen: &Move, field: Option<&Element>) -> Entry {
    let step = &record.step;
    let text = chosen.text().unwrap_or_default();
    let template = step
        .value
        .clone()
        .or_else(|| step.target.as_ref().map(|it| it.name.clone()))
        .unwrap_or_default();
    let is_native_list =
        field.is_some_and(|list| list.tag() == "select" && list.options().iter().any(|it| plain(it) == plain(&text)));
    let is_unreadable = is_secret(&template) || field.is_some_and(|field| field.is("password"));
    let content = match step.action {
        Verb::Check | Verb::Uncheck => {
            Content::Tick(chosen.action == Verb::Check || chosen.action == Verb::Click && step.action == Verb::Check)
        }
        Verb::Select if is_native_list => Content::Choice(text.clone()),
        Verb::Type if !is_unreadable => Content::Text(text.clone()),
        Verb::Upload => Content::Elsewhere(text.clone()),
        _ if step.convert == Some(Conversion::Day) => Content::Elsewhere(text.clone()),
        _ => Content::Elsewhere(String::new()),
    };
    let held = field.and_then(Element::value);
    Entry {
        is_unchanged: match &content {
            Content::Tick(is_ticked) => field.is_some_and(|field| field.is("checked") == *is_ticked),
            _ => held.is_some_and(|held| super::values::is_same(&text, &held)),
        },
        content,
        template,
        locator: step.target.clone(),
        id: field.filter(|_| step.convert != Some(Conversion::Day)).map(Element::id),
        field_name: field.map(Element::name).unwrap_or_default(),
        line: record.line,
        is_picked: false,
        is_retyped: false,
        has_left: false,
    }
}

fn options_of(page: &Page) -> impl Iterator<Item = Element> {
    page.controls().into_iter().filter(|control| control.role() == "option")
}
