//! Collects records from a paged or endlessly scrolling list, by CSS selectors or with a model.
//!
//! It ends as done only at the end of the list. Whatever keeps it from getting there is named, and the records so far
//! are kept.

mod by_model;
mod by_selectors;
mod details;
mod health;
mod learning;
mod output;
mod outside;
mod pagers;
mod paging;
mod portions;
mod remarks;
mod reply_schema;
mod rows;
mod scrolling;
mod settings;

use bucle_schema::Schema;
use bucle_sdk::prelude::*;
use by_selectors::Fields;
use details::Details;
use health::{Health, Readiness};
use learning::Selectors;
use output::Output;
use paging::{Onward, Paging, Sighting};
use portions::Portions;
use rows::{Layout, Row, Rows};
use settings::Settings;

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
}

/// Also says how many queries and elements that took.
fn read_item(item: &Element, fields: &mut Fields, schema: &Value, settings: &Settings) -> Result<(Row, usize)> {
    let record = fields.read(item, schema)?;
    let link = settings.follow.as_deref().map(|follow| details::link_in(item, follow)).transpose()?;
    let looks = fields.take_looks() + if link.is_some() { 2 } else { 0 };
    Ok((Row { record, link: link.flatten() }, looks))
}

impl Extract {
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
                let read = |item: &Element| read_item(item, &mut self.fields, &self.schema, &self.settings);
                let Some(rows) = self.portions.read(items, read)? else {
                    return Ok(Onward::By(Action::wait(0.0).because("this page has more items to read")));
                };
                Some(rows)
            }
            None => self
                .reader
                .read(page, &self.schema, self.settings.instruction.as_deref(), self.paging.awaits_page())?
                .map(Row::all),
        };
        let has_turned = self.paging.take_has_turned();
        let is_empty = rows.as_ref().map_or(self.rows.is_empty(), Vec::is_empty);
        let fresh = rows.map(|rows| self.rows.fresh(rows, has_turned)).unwrap_or_default();
        let count = fresh.len();
        self.rows_read += count;
        let mut has_new = false;
        for row in fresh {
            self.lesson.iter_mut().for_each(|records| records.push(row.record.clone()));
            has_new |= self.rows.is_first_of_its_kind(&row);
            self.take(row)?;
        }
        run::log(format!("{count} new records, {} kept so far", self.output.kept() + self.details.waiting()));

        if !self.reader.has_more() && !is_empty {
            self.learn_selectors(page)?;
        }
        if self.output.room() <= self.details.waiting() {
            return Ok(Onward::Ended);
        }
        let sighting = Sighting {
            items: items.as_deref(),
            has_more_rows: count > 0,
            has_new,
            is_empty,
            total: self.rows_read,
            fades_in: self.reader.fades_in(),
            pauses: self.portions.take_pauses(),
        };
        if self.reader.has_more() {
            self.paging.take_note(&sighting);
            return Ok(Onward::By(Action::wait(0.0).because("this page has more text to read")));
        }
        if self.reader.is_cut() {
            return Ok(Onward::Blocked("the page is too long to read whole; use selectors".into()));
        }
        let learnt_next = self.learnt_next.as_deref().filter(|name| !page.find(name, "click").is_empty());
        let next_link = if self.settings.item.is_some() { learnt_next } else { self.reader.next_link() };
        Ok(self.paging.advance(page, &self.settings, next_link, &sighting, &mut self.health))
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
        let read = |item: &Element| Ok(read_item(item, &mut self.fields, &self.schema, &self.settings)?.0);
        let rows = items.iter().map(read).collect::<Result<_>>()?;
        self.rows = Rows::default();
        for row in self.rows.fresh(rows, false) {
            self.rows.is_first_of_its_kind(&row);
        }
        Ok(())
    }

    fn take(&mut self, row: Row) -> Result<()> {
        if row.record.is_null() {
            self.output.leave_out("no selector matched in it");
        } else if self.settings.follow.is_some() {
            self.details.add(row);
        } else {
            self.output.keep(row.record)?;
        }
        Ok(())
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
        let mut warnings = Vec::from_iter(self.paging.doubt.take());
        for fields in [&self.fields, self.details.fields()] {
            let unmatched = fields.unmatched();
            let is_required =
                |name: &&str| self.schema["required"].as_array().is_some_and(|all| all.contains(&json!(name)));
            let is_fault = unmatched.len() == fields.count() || unmatched.iter().any(is_required);
            let told = unmatched.iter().map(|name| format!("the selector of the field {name:?} matched nothing"));
            if is_fault { faults.extend(told) } else { warnings.extend(told) }
        }
        self.output.finish(faults, warnings)
    }
}

export_goal!(Extract);
