//! Collects records from a paged or endlessly scrolling list, by CSS selectors or with a model.
//!
//! It ends as done only at the end of the list. Whatever keeps it from getting there is named, and the records so far
//! are kept.

mod by_model;
mod by_selectors;
mod details;
mod health;
mod learning;
mod numbers;
mod output;
mod outside;
mod pagers;
mod paging;
mod portions;
mod remarks;
mod repeats;
mod reply_schema;
mod rows;
mod scrolling;
mod settings;
mod sources;

use bucle_schema::Schema;
use bucle_sdk::prelude::*;
use by_selectors::Fields;
use details::Details;
use health::{Health, Readiness};
use learning::Selectors;
use numbers::{Languages, Unread};
use output::Output;
use paging::{Onward, PageReading, Paging};
use portions::Portions;
use repeats::{Arrival, Repeats};
use rows::{Layout, Row, Rows};
use settings::Settings;

/// What the host puts in the place of a secret.
const HIDDEN: &str = "[hidden]";
/// On a longer page, looking at each item's links would take steps of its own.
const MAX_ADDRESSED_ITEMS: usize = 2000;

#[derive(Default)]
struct Extract {
    settings: Settings,
    /// Null without a schema.
    schema: Value,
    fields: Fields,
    reader: by_model::Reader,
    health: Health,
    paging: Paging,
    portions: Portions,
    rows: Rows,
    repeats: Repeats,
    layout: Layout,
    rows_read: usize,
    details: Details,
    output: Output,
    /// Set once the list has been left: nothing if it ended, or else what kept its rest out of reach.
    end_of_list: Option<Result<()>>,
    has_looked_for_recipe: bool,
    /// The model's records of the first page, while selectors are to be learnt from them.
    lesson: Option<Vec<Value>>,
    /// The link to the next page that selectors were learnt with.
    learnt_next: Option<String>,
}

impl Goal for Extract {
    type Settings = Settings;
    const ASKS_MODEL: bool = true;
    const DOWNLOADS: bool = true;
    const ORIGINS: &[&str] = &["*"];

    fn configure(&mut self, mut settings: Settings) -> Result<()> {
        settings.check()?;
        let schema = settings.schema.take().map(Schema::new).transpose()?;
        self.schema = schema.as_ref().map(|schema| schema.source().clone()).unwrap_or_default();
        self.output = Output::new(schema, &settings);
        self.fields = Fields::new(&settings.fields);
        self.details = Details::new(&settings.details);
        self.settings = settings;
        Ok(())
    }

    fn step(&mut self, page: &Page) -> Result<Action> {
        let action = self.next_action(page);
        if action.is_err() || run::steps_left() == 0 {
            self.output.release(0);
        }
        action
    }
}

impl Extract {
    fn next_action(&mut self, page: &Page) -> Result<Action> {
        if let Some(dialog) = page.dialog() {
            return Ok(Action::answer_dialog(false, None).because(dialog.message));
        }
        if self.end_of_list.is_none() {
            match self.read_list(page)? {
                Onward::By(action) => return Ok(action),
                Onward::Ended => self.end_of_list = Some(Ok(())),
                Onward::Blocked(why) => self.end_of_list = Some(Err(Error::new(why))),
            }
        }
        match self.details.step(page, &self.schema, &mut self.output)? {
            Some(action) => Ok(action),
            None => Ok(self.finish()),
        }
    }

    fn read_list(&mut self, page: &Page) -> Result<Onward> {
        match self.health.check(page, self.paging.came_by_address()) {
            Readiness::Ready => {}
            Readiness::After(action) => return Ok(Onward::By(action)),
            Readiness::Never(why) => return Ok(Onward::Blocked(why)),
        }
        if !std::mem::replace(&mut self.has_looked_for_recipe, true)
            && let Some(why) = self.take_up_recipe(page)?
        {
            return Ok(Onward::Blocked(why));
        }
        let mut items = self.settings.item.as_ref().map(|item| page.query(item)).transpose()?;
        if let Some(items) = &mut items {
            items.retain(|item| !item.is("hidden"));
        }
        let is_unchanged = items.as_ref().is_some_and(|items| self.layout.is_unchanged(page, items));
        let is_unchanged = is_unchanged && !self.rows.is_empty() && !self.paging.awaits_page();
        let is_unchanged = is_unchanged && !self.portions.is_midway();
        if let Some(rewind) = self.paging.rewind_if_rows_were_skipped(page, items.as_deref(), is_unchanged) {
            self.rows.start_page_over();
            return Ok(Onward::By(rewind));
        }
        let rows = match &items {
            Some(_) if is_unchanged => None,
            Some(items) => {
                let read = item_reader(page, items.len(), &mut self.fields, &self.schema, &self.settings);
                let Some(rows) = self.portions.read(items, read)? else {
                    return Ok(Onward::By(Action::wait(0.0).because("this page has more items to read")));
                };
                Some(rows)
            }
            None => {
                let instruction = self.settings.instruction.as_deref();
                self.reader.read(page, &self.schema, instruction, self.paging.awaits_page())?
            }
        };
        let is_empty = rows.as_ref().map_or(self.rows.is_empty(), Vec::is_empty);
        let count = rows.map_or(0, |rows| self.take_reading(rows, items.as_deref()));
        self.rows_read += count;
        run::log(format!("{count} new records, {} kept so far", self.output.kept() + self.details.waiting()));

        if !self.reader.has_more() && !is_empty {
            self.learn_selectors(page)?;
        }
        if self.output.room() <= self.details.waiting() {
            return Ok(Onward::Ended);
        }
        let page_reading = PageReading {
            items: items.as_deref(),
            has_more_rows: count > 0,
            is_empty,
            total: self.rows_read,
            fades_in: self.reader.fades_in(),
            pauses: self.portions.take_pauses(),
        };
        if self.reader.has_more() {
            self.paging.take_note(&page_reading);
            return Ok(Onward::By(Action::wait(0.0).because("this page has more text to read")));
        }
        if self.reader.is_cut() {
            return Ok(Onward::Blocked("the page is too long to read whole; use selectors".into()));
        }
        let learnt_next = self.learnt_next.as_deref().filter(|name| !page.find(name, "click").is_empty());
        let next_link = if self.settings.item.is_some() { learnt_next } else { self.reader.next_link() };
        let onward = self.paging.advance(page, &self.settings, next_link, &page_reading, &mut self.health);
        if self.paging.take_has_rewound() {
            self.rows.start_page_over();
        }
        Ok(onward)
    }

    /// Passes on the rows that have not been seen before, and returns how many they are.
    fn take_reading(&mut self, mut rows: Vec<Row>, items: Option<&[Element]>) -> usize {
        let is_gradual = self.paging.is_gradual();
        let is_new_page = self.rows_read == 0 || self.paging.has_turned() && self.rows.turn_if_replaced(&rows);
        match (items, is_gradual) {
            (Some(items), true) => {
                rows.iter_mut().zip(scrolling::places(items)).for_each(|(row, at)| row.place = Some(at))
            }
            // The outline has only what is drawn, so a place in it says nothing.
            (None, true) => rows.iter_mut().for_each(|row| row.place = None),
            (None, false) => self.reader.went_back_to.into_iter().for_each(|start| self.rows.start_over_from(start)),
            (Some(_), false) => {}
        }
        let slides = is_gradual || items.is_none();
        let fresh = self.rows.fresh(rows, slides);
        let arrival = match (is_new_page, slides) {
            (true, _) => Arrival::NewPage,
            (false, true) => Arrival::Further,
            (false, false) => Arrival::Appended,
        };
        let repeats = self.repeats.find(&fresh, arrival, |row| is_record(row, &self.schema, &self.settings));
        let count = repeats.iter().filter(|is_repeat| !**is_repeat).count();
        fresh.iter().for_each(|row| self.output.observe(row));
        for (row, is_repeat) in fresh.into_iter().zip(repeats) {
            self.lesson.iter_mut().for_each(|records| records.push(row.record.clone()));
            match is_repeat && (count == 0 || !self.settings.keep_equal) {
                true => self.output.count_equal(),
                false => self.take(row),
            }
        }
        count
    }

    /// Returns why the list cannot be read, if it cannot.
    fn take_up_recipe(&mut self, page: &Page) -> Result<Option<String>> {
        if !memory::is_available() || self.settings.item.is_some() {
            return Ok(None);
        }
        match Selectors::stored(&self.schema)?.filter(|_| self.settings.instruction.is_none()) {
            Some(selectors) if selectors.fit(page, &self.schema) => self.use_selectors(selectors),
            Some(_) if !run::has_model() => {
                return Ok(Some(
                    "the recipe's selectors do not fit this page, and there is no model to mend them".into(),
                ));
            }
            _ => self.lesson = Some(Vec::new()),
        }
        Ok(None)
    }

    fn use_selectors(&mut self, selectors: Selectors) {
        self.fields = Fields::new(&selectors.fields);
        self.settings.item = Some(selectors.item);
        self.learnt_next = selectors.next;
    }

    fn learn_selectors(&mut self, page: &Page) -> Result<()> {
        let Some(records) = self.lesson.take() else { return Ok(()) };
        // Selectors take every item, and an instruction may want only some, which this page need not show.
        let learnt = match self.settings.instruction {
            Some(_) => Err("an `instruction` takes the model to judge each record"),
            None => Selectors::learn(page, &records, &self.schema, self.reader.next_link()),
        };
        let selectors = match learnt {
            Ok(selectors) => selectors,
            Err(why) => {
                run::log(format!("warning: no recipe is written from this run: {why}"));
                return Ok(());
            }
        };
        if let Err(why) = memory::write(&selectors) {
            run::log(format!("warning: no recipe is written from this run: {why}"));
        }
        let items = page
            .query(&selectors.item)?
            .into_iter()
            .filter(|item| !item.is("hidden"))
            .collect::<Vec<_>>();
        self.use_selectors(selectors);
        // This page has been passed on, and must be known again as the selectors read it.
        let mut read = item_reader(page, items.len(), &mut self.fields, &self.schema, &self.settings);
        let rows = items.iter().map(move |item| Ok(read(item)?.0)).collect::<Result<_>>()?;
        self.rows = Rows::default();
        self.repeats = Repeats::default();
        let rows = self.rows.fresh(rows, false);
        self.repeats
            .find(&rows, Arrival::NewPage, |row| is_record(row, &self.schema, &self.settings));
        Ok(())
    }

    fn take(&mut self, row: Row) {
        if row.record.is_null() {
            self.output.leave_out("no selector matched in it");
        } else if self.settings.follow.is_some() {
            self.details.add(row);
        } else {
            self.output.keep(row);
        }
    }

    fn finish(&mut self) -> Action {
        let mut faults: Vec<_> = self
            .end_of_list
            .take()
            .and_then(Result::err)
            .map(|why| why.to_string())
            .into_iter()
            .collect();
        faults.extend(self.details.faults());
        if self.reader.has_met_masked_number {
            faults.push("a number on the page is masked in part, since it matches a secret".into());
        }
        let mut warnings = Vec::from_iter(self.paging.doubt.take());
        for fields in [&self.fields, self.details.fields()] {
            let unmatched = fields.unmatched();
            let is_required = |name: &&str| reply_schema::is_required(&self.schema, name);
            let is_fault = unmatched.len() == fields.count() || unmatched.iter().any(is_required);
            let told = unmatched.iter().map(|name| format!("the selector of the field {name:?} matched nothing"));
            if is_fault { faults.extend(told) } else { warnings.extend(told) }
        }
        self.output.finish(faults, warnings)
    }
}

/// Reads an item of a page with `count` of them, and says how many queries and elements that took.
fn item_reader(
    page: &Page,
    count: usize,
    fields: &mut Fields,
    schema: &Value,
    settings: &Settings,
) -> impl FnMut(&Element) -> Result<(Row, usize)> {
    let mut languages = Languages::of(page);
    move |item| {
        let mut row = fields.read(item, schema, &mut languages)?;
        let mut looks = fields.take_looks();
        row.node = Some(item.id());
        row.text = rows::fingerprint(&(item.text(), item.attribute("id")));
        if let Some(follow) = &settings.follow {
            row.link = details::link_in(item, follow)?;
            looks += 2;
        }
        if count <= MAX_ADDRESSED_ITEMS {
            row.address = repeats::address_of(item);
            looks += 2;
        }
        Ok((row, looks))
    }
}

/// False for a heading, a footer or an advertisement that the selector of the items matches too.
fn is_record(row: &Row, schema: &Value, settings: &Settings) -> bool {
    let is_missing = |name: &String| row.record.get(name).is_none() && reply_schema::is_required(schema, name);
    let has_words_for_number = row.amounts.iter().any(|amount| matches!(amount.numeral, Err(Unread::NoDigits)));
    !row.record.is_null() && !has_words_for_number && !settings.fields.keys().any(is_missing)
}

export_goal!(Extract);
