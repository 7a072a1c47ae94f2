//! Collects records from a paged or endlessly scrolling list, by CSS selectors or with a model.

mod by_model;
mod by_selectors;
mod paging;

use bucle_schema::Schema;
use bucle_sdk::prelude::*;
use paging::{Pager, Paging};
use serde_json::Map;
use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct Settings {
    /// A JSON Schema for one record. It may be left out when `fields` is given.
    schema: Option<Map<String, Value>>,
    /// A CSS selector for the element that holds one record. With it, no model is needed.
    item: Option<String>,
    /// For each field, a selector inside the item: "css" takes the text, "css@name" an attribute.
    fields: Map<String, Value>,
    /// The link to the following page, as a CSS selector or by name. By default the usual names are tried.
    next: Option<String>,
    /// How the list goes on.
    paging: Paging,
    /// The fields that tell records apart. By default, all of them.
    key: Vec<String>,
    /// Stops after this many records.
    max_records: Option<usize>,
    /// Tells the model which records are wanted.
    instruction: Option<String>,
}

#[derive(Default)]
struct Extract {
    settings: Settings,
    schema: Option<Schema>,
    /// Fingerprints of every record met, so that memory does not grow with their content.
    seen: HashSet<u64>,
    emitted: usize,
    invalid: usize,
    reader: by_model::Reader,
    pager: Pager,
}

impl Goal for Extract {
    type Settings = Settings;

    fn configure(&mut self, mut settings: Settings) -> Result<()> {
        self.schema = settings.schema.take().map(Schema::new).transpose()?;
        if settings.item.is_some() == settings.fields.is_empty() {
            return Err(Error::new("`item` and `fields` go together: set both, or neither to use a model"));
        }
        if settings.item.is_none() && self.schema.is_none() {
            return Err(Error::new("set `schema` to extract with a model, or `item` and `fields` to use selectors"));
        }
        if let Some((name, _)) = settings.fields.iter().find(|(_, selector)| !selector.is_string()) {
            return Err(Error::new(format!("the field {name:?} needs a CSS selector, as a string")));
        }
        let declared = |name: &&String| {
            settings.fields.contains_key(*name)
                || self
                    .schema
                    .as_ref()
                    .is_some_and(|schema| schema.source()["properties"].get(name).is_some())
        };
        if let Some(name) = settings.key.iter().find(|name| !declared(name)) {
            return Err(Error::new(format!("`key` names {name:?}, which is no field of the record")));
        }
        self.settings = settings;
        Ok(())
    }

    fn step(&mut self, page: &Page) -> Result<Action> {
        if let Some(dialog) = page.dialog() {
            return Ok(Action::answer_dialog(false, None).because(dialog.message));
        }
        let schema = self.schema.as_ref().map_or(&Value::Null, Schema::source);
        let items = self.settings.item.as_ref().map(|item| page.query(item)).transpose()?;
        let records = match &items {
            Some(items) => by_selectors::read(items, &self.settings.fields, schema)?,
            None => self.reader.read(page, schema, self.settings.instruction.as_deref())?,
        };
        let known = self.seen.len();
        records.into_iter().try_for_each(|record| self.keep(record))?;
        let fresh = self.seen.len() - known;
        run::log(format!("{fresh} new records, {} kept so far", self.emitted));

        if self.is_full() {
            return Ok(self.finish());
        }
        if self.reader.has_more() {
            return Ok(Action::wait(0.0).because("this page has more text to read"));
        }
        let last_item = items.iter().flatten().rfind(|item| !item.is("hidden"));
        let next = self.settings.next.as_deref().or(self.reader.next_link());
        let onward = self.pager.advance(page, self.settings.paging, next, last_item, fresh > 0);
        Ok(onward.unwrap_or_else(|| self.finish()))
    }
}

impl Extract {
    fn is_full(&self) -> bool {
        self.settings.max_records.is_some_and(|most| self.emitted >= most)
    }

    fn keep(&mut self, record: Value) -> Result<()> {
        let fault = self.schema.as_ref().and_then(|schema| schema.check(&record).err());
        let mut identity = DefaultHasher::new();
        // A faulty record must not use up the key of its repaired twin.
        match self.settings.key.as_slice() {
            key if key.is_empty() || fault.is_some() => record.hash(&mut identity),
            key => key.iter().for_each(|field| record[field].hash(&mut identity)),
        }
        if self.is_full() || !self.seen.insert(identity.finish()) {
            return Ok(());
        }
        if let Some(fault) = fault {
            self.invalid += 1;
            if self.invalid <= 20 {
                run::log(format!("left out a record: {fault:.300}"));
            }
            return Ok(());
        }
        self.emitted += 1;
        run::emit(&record)
    }

    fn finish(&self) -> Action {
        match (self.emitted, self.invalid) {
            (0, 0) => Action::give_up("no record was found; check the URL and the selectors"),
            (0, invalid) => Action::give_up(format!("none of the {invalid} records fits the schema; the log says why")),
            (records, invalid) => Action::done(&json!({"records": records, "invalid": invalid})),
        }
    }
}

export_goal!(Extract);
