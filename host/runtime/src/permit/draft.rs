//! Gathers what a run sends, and makes a permit of it. Nothing that a goal says goes into it.

use super::format::{Entry, Permit};
use super::rules::Learner;
use bucle_core::{PageRequest, Purpose, RequestField, RequestRole, Write, Wrote};
use serde_json::Value;
use std::collections::BTreeSet;
use url::Url;

const MAX_ORIGINS: usize = 200;
const MAX_WRITES: usize = 1000;
const MAX_SIDE_ENTRIES: usize = 200;

pub struct PermitDraft {
    rows: Vec<Vec<(String, String)>>,
    start_path: String,
    permit: Permit,
    /// The job's writes by their numbers. Which of them count is known only at the end.
    writes: Vec<(u32, Entry)>,
    /// The writes whose bodies could not be read.
    unreadable: BTreeSet<String>,
    /// Those of the latest request that carried something of the run's.
    earlier_fields: Vec<RequestField>,
}

impl PermitDraft {
    pub fn new(rows: Vec<Vec<(String, String)>>, start_url: Option<&Url>) -> Self {
        let start_path = start_url.map(Url::path).unwrap_or_default().into();
        Self {
            rows,
            start_path,
            permit: Permit::empty(),
            writes: Vec::new(),
            unreadable: BTreeSet::new(),
            earlier_fields: Vec::new(),
        }
    }

    /// For a request that has been let through, with secrets masked.
    pub fn add(&mut self, request: &PageRequest) {
        if request.is_download() {
            self.permit.downloads += 1;
            return;
        }
        let Ok(url) = Url::parse(&request.url) else { return };
        if request.purpose() == Purpose::Converses {
            let (method, url) = ("WEBSOCKET".into(), request.url.clone());
            return self.add_side(Entry { method, url, operation: String::new(), times: None, fields: [].into() });
        }
        if self.permit.origins.len() < MAX_ORIGINS {
            self.permit.origins.insert(request.origin());
        }
        let Some(details) = request.details.as_ref().filter(|details| !details.is_redirected) else { return };
        let is_listed = self.permit.origins.contains(&request.origin());
        let is_the_jobs = details.role == RequestRole::Job;
        let Some(fields) = details.fields.as_ref().filter(|_| is_listed && self.writes.len() < MAX_WRITES) else {
            return self
                .unreadable
                .extend((is_the_jobs && self.unreadable.len() < 5).then(|| request.summary()));
        };
        let mut learner = Learner { rows: &self.rows, start_path: &self.start_path, enters: BTreeSet::new() };
        // With no parameter, only what an earlier write has made can differ from run to run.
        let keeps_ids = is_the_jobs && self.rows.is_empty() && self.writes.is_empty();
        let mut entry = Entry {
            method: request.method.clone(),
            url: learner.address(&url, keeps_ids),
            operation: details.operation.clone(),
            times: is_the_jobs.then_some(1),
            fields: if is_the_jobs { learner.fields_of_write(fields) } else { learner.fields_of_side_request(fields) },
        };
        if fields.iter().any(|field| !field.inputs.is_empty()) {
            let earlier = std::mem::replace(&mut self.earlier_fields, fields.clone());
            for name in Learner::dropped_fields(&earlier, fields) {
                entry.fields.entry(name).or_default();
            }
        }
        learner.note_entered(details.unseen_inputs.iter().filter(|_| is_the_jobs));
        self.permit.enters.get_or_insert_default().extend(learner.enters);
        match details.number {
            Some(number) => self.writes.push((number, entry)),
            None => self.add_side(entry),
        }
    }

    fn add_side(&mut self, entry: Entry) {
        if self.permit.also.len() < MAX_SIDE_ENTRIES {
            entry.add_to(&mut self.permit.also, u32::max);
        }
    }

    /// Also returns what the permit lacks. `receipts` are the job's writes as they stand at the end.
    pub fn finish(mut self, receipts: &[Write]) -> (Permit, Option<String>) {
        for (number, mut entry) in self.writes {
            match receipts.iter().find(|write| write.number == number) {
                Some(write) if write.wrote == Wrote::No => {}
                Some(_) => entry.add_to(&mut self.permit.writes, u32::saturating_add),
                // It turned out to be the page's own, which comes on a timer.
                None => {
                    entry.times = None;
                    entry
                        .fields
                        .values_mut()
                        .filter(|rule| rule.is_boolean())
                        .for_each(|rule| *rule = Value::Null);
                    entry.add_to(&mut self.permit.also, u32::max);
                }
            }
        }
        let lacking = Vec::from_iter(self.unreadable).join(", ");
        let lack = format!("the permit does not allow {lacking}, whose body cannot be read");
        (self.permit, (!lacking.is_empty()).then_some(lack))
    }
}
