//! Hands records over, and accounts for those that it leaves out.

use crate::rows::fingerprint;
use crate::settings::Settings;
use bucle_schema::Schema;
use bucle_sdk::prelude::*;
use std::collections::HashSet;

const MAX_LOGGED: usize = 20;

#[derive(Default)]
pub struct Output {
    schema: Option<Schema>,
    key: Vec<String>,
    keeps_equal: bool,
    most: usize,
    /// Fingerprints, so that memory does not grow with the records' content.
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
        Self { schema, key: settings.key.clone(), keeps_equal: settings.keep_equal, most, ..Self::default() }
    }

    pub fn kept(&self) -> usize {
        self.kept
    }

    /// How many more records are wanted.
    pub fn room(&self) -> usize {
        self.most - self.kept
    }

    pub fn keep(&mut self, record: Value) -> Result<()> {
        if self.room() == 0 {
            return Ok(());
        }
        if let Some(fault) = self.schema.as_ref().and_then(|schema| schema.check(&record).err()) {
            self.leave_out(&fault.to_string());
            return Ok(());
        }
        let identity = match self.key.is_empty() {
            true => fingerprint(&record),
            false => fingerprint(&self.key.iter().map(|field| &record[field]).collect::<Vec<_>>()),
        };
        if !self.seen.insert(identity) && !self.keeps_equal {
            self.equal += 1;
            return Ok(());
        }
        match run::emit(&record) {
            Ok(()) => self.kept += 1,
            Err(_) => self.refused += 1,
        }
        Ok(())
    }

    pub fn leave_out(&mut self, why: &str) {
        self.invalid += 1;
        if self.invalid <= MAX_LOGGED {
            run::log(format!("left out a record: {why:.300}"));
        }
    }

    pub fn finish(&self, faults: Vec<String>, mut warnings: Vec<String>) -> Action {
        let Self { kept, equal, invalid, refused, .. } = *self;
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
