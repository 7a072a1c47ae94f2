//! Holds a run to a permit. It uses nothing that another author's policy could not.

mod fields;
mod format;
mod patterns;
#[cfg(test)]
mod tests;

use bucle_sdk::prelude::*;
use bucle_sdk::{Field, Input, Purpose, Request};
use bucle_traffic::origin_of;
use fields::Judge;
use format::{Entry, Permit, Rule};
use patterns::{Row, address_fits};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Settings {
    /// What `--save-permit` wrote. `--permit FILE` adds this policy, with all its settings.
    #[schemars(with = "serde_json::Map<String, Value>")]
    permit: Value,
    /// What messages call it.
    #[serde(default)]
    file: Option<String>,
    /// The run's parameters; for a group, those of each row.
    #[serde(default)]
    rows: Vec<Row>,
}

#[derive(Default)]
struct PermitPolicy {
    permit: Permit,
    rows: Vec<Row>,
}

/// What the run has used up.
#[derive(Default, Deserialize, Serialize)]
struct Used {
    /// For each write that may have gone through, its receipt's number and its place in the permit.
    writes: Vec<(Option<u32>, usize)>,
    downloads: u32,
}

/// A request that may write, as plain data.
#[derive(Default)]
struct Attempt {
    method: String,
    /// Without its query.
    address: String,
    operation: String,
    is_the_jobs: bool,
    fields: Option<Vec<Field>>,
    unseen_inputs: Vec<Input>,
}

/// Without a user, a password or a query.
fn address_of(url: &str) -> String {
    let origin = origin_of(url);
    let (scheme, host) = origin.split_once("://").unwrap_or(("", origin));
    let path = url[origin.len()..].split(['?', '#']).next().unwrap_or_default();
    format!("{scheme}://{}{path}", host.rsplit('@').next().unwrap_or_default())
}

impl Attempt {
    fn of(request: &Request) -> Self {
        let is_socket = request.purpose() == Purpose::Converses;
        Self {
            method: if is_socket { "WEBSOCKET".into() } else { request.method() },
            address: address_of(&request.url()),
            operation: request.operation(),
            is_the_jobs: request.role().as_deref() == Some("job"),
            fields: if is_socket { Some(Vec::new()) } else { request.fields() },
            unseen_inputs: request.unseen_inputs(),
        }
    }
}

impl Policy for PermitPolicy {
    type Settings = Settings;
    const ACTIONS: &[&str] = &[];
    const IGNORES_OTHER_ACTIONS: bool = true;
    const OUTFLOWS: &[&str] = &["request", "download"];
    const OBSERVES: bool = true;

    fn configure(&mut self, Settings { permit, file, mut rows }: Settings) -> Result<()> {
        let unusable = |why| Error::new(format!("cannot use {}: {why}", file.as_deref().unwrap_or("the permit")));
        self.permit = Permit::parse(permit).map_err(unusable)?;
        let is_unknown = |name: &&str| rows.first().is_some_and(|row| !row.contains_key(*name));
        if let Some(name) = self.permit.parameters().into_iter().find(is_unknown) {
            return Err(unusable(format!("it names the parameter {name}, which this run does not have")));
        }
        rows.extend(rows.is_empty().then(Row::new));
        self.rows = rows;
        Ok(())
    }

    fn check_outflow(&self, outflow: &Outflow) -> Result<Verdict> {
        let judged = match outflow.request() {
            Some(request) => self.judge(&request)?.map(drop),
            None => self.judge_download(&used()?),
        };
        Ok(judged.map_or_else(Verdict::deny, |()| Verdict::allow()))
    }

    fn observe(&self, outflow: &Outflow, fate: Fate) -> Result<()> {
        let mut used = used()?;
        match (fate, outflow.request()) {
            (Fate::Sent | Fate::Approved, None) => used.downloads += 1,
            (Fate::Sent | Fate::Approved, Some(request)) => {
                let place = self.judge(&request)?.ok().flatten();
                used.writes.extend(place.map(|place| (request.write_number(), place)));
            }
            (Fate::Ended(write), _) if write.wrote == "no" => used.writes.retain(|it| it.0 != Some(write.number)),
            _ => return Ok(()),
        }
        memory::write(&used)
    }
}

fn used() -> Result<Used> {
    Ok(memory::read()?.unwrap_or_default())
}

impl PermitPolicy {
    fn judge_download(&self, used: &Used) -> Result<(), String> {
        let (most, wanted) = (self.permit.downloads, used.downloads + 1);
        if wanted <= most {
            Ok(())
        } else {
            Err(format!(r#"it allows {most}; "downloads": {wanted} would allow this one"#))
        }
    }

    /// Gives the place of the write that it uses up, if it does, or else why it is refused.
    fn judge(&self, request: &Request) -> Result<Result<Option<usize>, String>> {
        let purpose = request.purpose();
        let address = address_of(&request.url());
        let origin = origin_of(&address);
        if purpose != Purpose::Converses && self.permit.origins.iter().all(|known| known != origin) {
            return Ok(Err(format!(r#"{origin} is not listed; "{origin}" under "origins" would allow that"#)));
        }
        if purpose == Purpose::Reads || request.is_redirected() {
            return Ok(Ok(None));
        }
        Ok(self.judge_write(&Attempt::of(request), &used()?))
    }

    fn judge_write(&self, attempt: &Attempt, used: &Used) -> Result<Option<usize>, String> {
        let writes = self.permit.writes.iter().enumerate().map(|(place, entry)| (Some(place), entry));
        let mut entries: Vec<_> = writes.chain(self.permit.also.iter().map(|entry| (None, entry))).collect();
        entries.retain(|(place, entry)| self.is_for(entry, attempt, place.is_none()));
        entries.sort_by_key(|(place, _)| place.is_some() != attempt.is_the_jobs);
        let mut refusal = None;
        for (place, entry) in entries {
            match self.check(entry, place, attempt, used) {
                Ok(()) => return Ok(place),
                Err(why) => refusal = refusal.or(Some(why)),
            }
        }
        let Attempt { method, address, operation, .. } = attempt;
        let mut line = format!(r#""method": {}, "url": {}"#, json!(method), json!(address));
        line.extend((!operation.is_empty()).then(|| format!(r#", "operation": {}"#, json!(operation))));
        let list = if attempt.is_the_jobs { "writes" } else { "also" };
        Err(refusal.unwrap_or(format!(r#"it is not listed; {{{line}}} under "{list}" would allow it"#)))
    }

    fn is_for(&self, entry: &Entry, attempt: &Attempt, is_side: bool) -> bool {
        // A write's call is one of its fields too, and those all have to be listed.
        let is_call = entry.operation == attempt.operation || entry.operation.is_empty() && !is_side;
        let fits = |row| address_fits(entry.url.trim_end_matches('/'), attempt.address.trim_end_matches('/'), row);
        entry.method.eq_ignore_ascii_case(&attempt.method) && is_call && self.rows.iter().any(fits)
    }

    fn check(&self, entry: &Entry, place: Option<usize>, attempt: &Attempt, used: &Used) -> Result<(), String> {
        let judge = Judge { rows: &self.rows, enters: self.permit.enters.as_deref() };
        let takes_anything = entry.fields.get("*").is_some_and(|rules| rules.0.contains(&Rule::Anything));
        match &attempt.fields {
            Some(fields) => judge.check(entry, fields, place.is_none())?,
            None if takes_anything => {}
            None => return Err(r#"its body cannot be read; "fields": {"*": "*"} would allow any"#.into()),
        }
        let Some(place) = place else { return Ok(()) };
        if !takes_anything {
            judge.check_unseen(&attempt.unseen_inputs)?;
        }
        let wanted = used.writes.iter().filter(|(_, own)| *own == place).count() + 1;
        match entry.times.unwrap_or(1) {
            times if wanted <= times => Ok(()),
            _ => Err(format!(r#"it has been sent as often as it may be; "times": {wanted} would allow it again"#)),
        }
    }
}

export_policy!(PermitPolicy);
