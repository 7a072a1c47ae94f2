//! Sends each schedule's request at its moments, as its tenant would, and compares the runs that come of it.

use super::schedules::{Notify, ScheduleRequest};
use super::{ApiResult, problem::Problem};
use crate::Server;
use crate::changes::Changes;
use crate::job::TenantId;
use crate::store::{Firing, Queued, RunRow, Store, StoredSchedule, Submission, Tenant, WebhookEvent};
use bucle_core::Code;
use bucle_core::files::blocking;
use serde_json::{Value, json};
use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;
use tokio::task::JoinHandle;

/// Of the records that are kept to compare the next run with.
const MAX_BASELINE: usize = 16 << 20;

impl ScheduleRequest {
    pub(super) fn firing(&self, stored: &StoredSchedule, next_at: Option<i64>) -> Firing {
        Firing {
            schedule: stored.id.clone(),
            revision: stored.revision,
            next_at,
            is_compared: self.notify == Notify::Change,
        }
    }

    fn key_fields(&self, run: Option<&RunRow>) -> Vec<String> {
        let setting = run.and_then(|run| run.job.goal.settings.get("key")).cloned().unwrap_or_default();
        let own = Some(self.key.clone()).filter(|key| !key.is_empty());
        let of_run = || {
            setting
                .as_str()
                .map(|field| vec![field.into()])
                .or(serde_json::from_value(setting.clone()).ok())
        };
        own.or_else(of_run).unwrap_or_default()
    }
}

/// Its records, or else its answer as one. The inner error says why it cannot be compared.
fn records_of(store: &Store, run: Option<RunRow>) -> anyhow::Result<Result<Vec<Value>, &'static str>> {
    let Some((seq, outcome)) = run.filter(|run| !run.is_expired).and_then(|run| Some((run.seq, run.outcome?))) else {
        return Ok(Err("it is gone"));
    };
    if outcome.code != Code::Done {
        return Ok(Err("it did not end as done"));
    }
    let (mut records, mut bytes) = (Vec::new(), 0);
    store.each_record(seq, |record| {
        bytes += record.to_string().len();
        records.extend((bytes <= MAX_BASELINE).then_some(record));
        Ok(())
    })?;
    if records.is_empty() && !outcome.output.is_null() {
        records.push(json!({"output": outcome.output}));
    }
    Ok(if bytes > MAX_BASELINE { Err("its records have over 16 MiB") } else { Ok(records) })
}

impl Server {
    pub(crate) async fn tend_schedules(self: Arc<Self>) {
        let mut tasks = HashMap::<String, JoinHandle<()>>::new();
        while !self.draining.is_cancelled() {
            tasks.retain(|_, task| !task.is_finished());
            for (tenant, id) in self.store.read(|db| db.schedules_to_tend()).await.unwrap_or_default() {
                let server = self.clone();
                tasks.entry(id.clone()).or_insert_with(|| {
                    tokio::spawn(async move {
                        // Its moment stays due.
                        if server.tend(tenant, id).await.is_err() {
                            tokio::time::sleep(Duration::from_secs(3)).await;
                        }
                    })
                });
            }
            tokio::time::sleep(Duration::from_secs(1)).await;
        }
    }

    async fn tend(self: &Arc<Self>, owner: TenantId, id: String) -> ApiResult<()> {
        let found = self.store.read(move |db| Ok(db.tenant(owner)?.zip(db.schedule(owner, &id)?))).await?;
        let Some((tenant, schedule)) = found else { return Ok(()) };
        let Some(schedule) = self.compared(schedule).await?.filter(|schedule| schedule.is_due) else { return Ok(()) };
        let request = ScheduleRequest::of(&schedule)?;
        // Counted from now, so that of the moments that were missed only one is made up.
        let firing = request.firing(&schedule, request.moment_after(schedule.now).ok());
        let failure = match schedule.is_going {
            true => None,
            false => Some(match self.fire(tenant, request, firing.clone()).await {
                Ok(Queued::As(_)) => return Ok(()),
                Ok(Queued::Unsafe(why)) => why,
                Ok(_) => "your queue is full".into(),
                Err(problem) => problem.lasting_cause().map(String::from).ok_or(problem)?,
            }),
        };
        let skipping = self.store.write(owner, move |db| {
            let why = failure.as_deref().unwrap_or("what it started last had not ended");
            if db.note_skipped(&firing, &format!("its last moment was skipped: {why}"))? && failure.is_some() {
                db.announce(owner, WebhookEvent::ScheduleFailed, json!({"id": firing.schedule, "message": why}))?;
            }
            Ok(())
        });
        Ok(skipping.await?)
    }

    pub(super) async fn fire(
        self: &Arc<Self>,
        tenant: Tenant,
        request: ScheduleRequest,
        firing: Firing,
    ) -> ApiResult<Queued> {
        let submission =
            Submission { firing: Some(firing), ..self.submission(&tenant, &Default::default(), Value::Null)? };
        match (request.run, request.batch) {
            (Some(run), _) => self.submit_run(tenant, submission, run).await,
            (_, Some(batch)) => self.submit_batch(tenant, submission, batch).await,
            _ => Err(Problem::invalid("it has neither a run nor a batch")),
        }
    }

    /// The schedule as it is once its last run has been compared, if that is due.
    pub(super) async fn compared(&self, schedule: StoredSchedule) -> anyhow::Result<Option<StoredSchedule>> {
        if !schedule.needs_comparison || schedule.is_going {
            return Ok(Some(schedule));
        }
        let (store, request) = (self.store.clone(), ScheduleRequest::of(&schedule)?);
        let (owner, id, run) =
            (schedule.tenant, schedule.id.clone(), schedule.last_started.clone().unwrap_or_default());
        let comparing = blocking(move || {
            let (last, baseline) = store.read_blocking(|db| Ok((db.run(owner, &run)?, db.baseline(&id)?)))?;
            let key = request.key_fields(last.as_ref());
            let records = match records_of(&store, last)? {
                Ok(records) => records,
                Err(why) => return Ok((None, None, Some(format!("its last run was not compared: {why}")))),
            };
            let kept = json!(records).to_string();
            let before = baseline.map(|baseline| serde_json::from_str(&baseline)).transpose()?;
            let mut changes = before.and_then(|before| Changes::between(before, records, &key).message());
            changes
                .iter_mut()
                .for_each(|changes| (changes["id"], changes["run"]) = (json!(id), json!(run)));
            anyhow::Ok((Some(kept), changes, None))
        });
        let (baseline, changes, note) = comparing.await?;
        let noting = self.store.write(owner, move |db| {
            db.note_compared(&schedule, baseline, changes, note)?;
            db.schedule(owner, &schedule.id)
        });
        noting.await
    }
}
