//! Hands records over, and accounts for those that it leaves out.

use crate::HIDDEN;
use crate::numbers::{Columns, Doubt};
use crate::rows::{Row, fingerprint};
use crate::settings::Settings;
use bucle_schema::Schema;
use bucle_sdk::prelude::*;
use std::collections::{HashSet, VecDeque};

const MAX_LOGGED: usize = 20;
/// How many records may wait for a later value to tell what a number means.
const MAX_HELD: usize = 2000;

#[derive(Default)]
pub struct Output {
    schema: Option<Schema>,
    key: Vec<String>,
    keeps_equal: bool,
    most: usize,
    columns: Columns,
    held: VecDeque<Row>,
    /// How many records were left out for a value that could not be read, and the first reason.
    unread: Option<(usize, String)>,
    /// How many were kept with a secret masked in their text.
    masked: usize,
    /// Fingerprints of keys, so that memory does not grow with the records' content.
    seen: HashSet<u64>,
    kept: usize,
    equal: usize,
    invalid: usize,
    /// By a policy.
    refused: usize,
}

impl Output {
    pub fn new(schema: Option<Schema>, settings: &Settings) -> Self {
        let most = settings.max_records.unwrap_or(usize::MAX);
        let columns = Columns::new(settings.decimal_mark);
        Self { schema, key: settings.key.clone(), keeps_equal: settings.keep_equal, most, columns, ..Self::default() }
    }

    pub fn kept(&self) -> usize {
        self.kept
    }

    /// How many more records are wanted.
    pub fn room(&self) -> usize {
        (self.most - self.kept).saturating_sub(self.held.len())
    }

    /// A row's numbers tell how to read those of the rows around it.
    pub fn observe(&mut self, row: &Row) {
        row.amounts.iter().for_each(|amount| self.columns.observe(amount));
    }

    pub fn keep(&mut self, row: Row) {
        self.observe(&row);
        self.held.push_back(row);
        self.release(MAX_HELD);
    }

    /// Hands over the records that are settled, in order. No more than `most_held` go on waiting.
    pub fn release(&mut self, most_held: usize) {
        while let Some(mut row) = self.held.pop_front().filter(|_| self.kept < self.most) {
            match self.settle(&mut row) {
                Ok(()) => self.hand_over(&row.record),
                Err(Doubt::Open(_)) if self.held.len() < most_held => return self.held.push_front(row),
                Err(Doubt::Open(why) | Doubt::Final(why)) => self.unread.get_or_insert((0, why)).0 += 1,
            }
        }
    }

    fn settle(&mut self, row: &mut Row) -> Result<(), Doubt> {
        for amount in &row.amounts {
            if let Some((number, slot)) = self.columns.number(amount)?.zip(row.record.pointer_mut(&amount.pointer)) {
                *slot = number;
            }
        }
        Ok(())
    }

    fn hand_over(&mut self, record: &Value) {
        // Where the run has no secrets, the page itself says so.
        let is_masked = record.to_string().contains(HIDDEN) && !run::secret_names().is_empty();
        self.masked += usize::from(is_masked);
        if let Some(fault) = self.schema.as_ref().and_then(|schema| schema.check(record).err()) {
            return self.leave_out(&fault.to_string());
        }
        if !is_masked && !self.keeps_equal && self.key_of(record).is_some_and(|key| !self.seen.insert(key)) {
            return self.count_equal();
        }
        match run::emit(record) {
            Ok(()) => self.kept += 1,
            Err(_) => self.refused += 1,
        }
    }

    /// Records that lack a part of their key are not known to be the same.
    fn key_of(&self, record: &Value) -> Option<u64> {
        let parts: Vec<_> = self.key.iter().map(|field| &record[field]).collect();
        let is_blank = |part: &&Value| {
            part.is_null() || part.as_str().is_some_and(|text| text.trim().is_empty()) || **part == json!([])
        };
        (!parts.is_empty() && !parts.iter().any(is_blank)).then(|| fingerprint(&parts))
    }

    pub fn count_equal(&mut self) {
        self.equal += 1;
    }

    pub fn leave_out(&mut self, why: &str) {
        self.invalid += 1;
        if self.invalid <= MAX_LOGGED {
            run::log(format!("left out a record: {why:.300}"));
        }
    }

    pub fn finish(&mut self, mut faults: Vec<String>, mut warnings: Vec<String>) -> Action {
        self.release(0);
        let Self { kept, equal, invalid, refused, masked, .. } = *self;
        faults.extend(
            self.unread
                .take()
                .map(|(count, why)| format!("{count} of the records are left out: {why}")),
        );
        faults.extend(self.columns.contradiction.take());
        if masked > 0 {
            faults.push(format!("{masked} of the records have {HIDDEN} where their text matches a secret"));
        }
        if refused > 0 {
            warnings.push(format!("a policy refused {refused} of the records"));
        }
        for warning in &warnings {
            run::log(format!("warning: {warning}"));
        }
        if !faults.is_empty() {
            return Action::give_up(format!(
                "{}. Records kept: {kept}; dropped as equal: {equal}, as invalid: {invalid}",
                faults.join("; ")
            ));
        }
        let mut summary = json!({"records": kept, "invalid": invalid, "equal": equal});
        if !warnings.is_empty() {
            summary["warnings"] = warnings.into();
        }
        match (kept, invalid) {
            (0, _) if refused > 0 => Action::give_up(format!("a policy refused all {refused} records")),
            (0, 0) if self.most > 0 => Action::give_up("no record was found; check the URL and the selectors"),
            (0, 1..) => Action::give_up(format!("none of the {invalid} records fits the schema; the log says why")),
            _ => Action::done(&summary),
        }
    }
}
