//! Takes in what a run reports, whoever performs it, and holds that against the tenant's quotas.

use super::active::{ActiveRun, RunProgress, unrecordable};
use super::job::Assignment;
use super::{Server, vault};
use crate::domain::Entry;
use crate::domain::{Code, Count, Dollars, Ending, Event, LimitOverrides, Outcome, lock};
use crate::files::blocking;
use anyhow::Context;
use std::{sync::Arc, time::Duration};

impl Server {
    pub(super) async fn assignment(&self, run: &ActiveRun) -> Result<Assignment, Ending> {
        let id = run.id.clone();
        let tenant_id = run.tenant;
        let found = self.store.call(move |db| {
            Ok((db.job(&id)?, db.tenant(tenant_id)?, db.secrets(tenant_id)?, db.spent_today(tenant_id)?))
        });
        let (Some(mut job), Some(tenant), stored, spent) = found.await.map_err(unrecordable)? else {
            return Err(Code::Cancelled.because("the tenant has been removed"));
        };
        tenant.quotas.check_spending(&spent).map_err(|why| Code::Budget.because(why))?;
        // Imposed now, so that a policy also covers the runs that were queued before it.
        job.policies.splice(0..0, self.settings.policies.iter().chain(&tenant.policies).cloned());
        let open = |name: &String| {
            let secret = stored.iter().find(|secret| secret.name == *name).context("it has been deleted")?;
            let value = self
                .vault
                .as_ref()
                .and_then(|key| key.open(&secret.sealed, &vault::binding(tenant_id, name, &secret.origin)));
            let value = value.context("the server no longer has the key that it was stored with; store it again")?;
            anyhow::Ok(super::job::OpenSecret {
                name: name.clone(),
                origin: secret.origin.clone(),
                any_field: secret.any_field,
                value,
            })
        };
        let secrets = job
            .secrets
            .iter()
            .map(|name| open(name).with_context(|| format!("cannot use the secret {name}")));
        let secrets = secrets
            .collect::<anyhow::Result<_>>()
            .map_err(|error: anyhow::Error| Code::Invalid.because(error))?;
        // As a limit of the run, a daily cap also refuses an endpoint that reports no cost.
        let max_cost = tenant.quotas.daily_cost.map(|most| Dollars(most.0 - spent.cost_usd));
        let max_total_tokens = tenant.quotas.daily_tokens.map(|most| Count(most.0 - spent.tokens));
        let left = LimitOverrides { max_cost, max_total_tokens, ..LimitOverrides::default() };
        Ok(Assignment {
            tenant: tenant_id,
            job,
            limits: left.applied_to(&self.settings.limits).within(&self.settings.limits),
            secrets,
        })
    }

    /// `admit` sees the run's state last, under its lock, and says whether the entry is new.
    pub(super) async fn record(
        &self,
        run: &Arc<ActiveRun>,
        entry: Entry,
        admit: impl FnOnce(&RunProgress) -> Result<bool, Ending> + Send + 'static,
    ) -> Result<(), Ending> {
        let tenant = run.tenant;
        match &entry.event {
            Event::Start(_) | Event::Intent if run.cancelled.is_cancelled() => {
                return Err(Code::Cancelled.because("the run was cancelled"));
            }
            Event::Step | Event::Prompt { .. } => {
                self.check_quotas(run, matches!(entry.event, Event::Prompt { .. })).await?
            }
            _ => {}
        }
        let usage = match &entry.event {
            Event::Reply { reply, .. } => Some(reply.usage),
            _ => None,
        };
        let run = run.clone();
        let appending = blocking(move || {
            let progress = &mut *run.progress();
            if progress.outcome.is_some() {
                return Err(Code::Interrupted.because("the server has already ended this run"));
            }
            let is_new = admit(progress)?;
            if is_new {
                run.append(progress, &entry).map_err(unrecordable)?;
            }
            Ok(is_new)
        });
        match (appending.await?, usage) {
            (true, Some(usage)) => {
                self.store.call(move |db| db.add_spending(tenant, &usage)).await.map_err(unrecordable)
            }
            _ => Ok(()),
        }
    }

    async fn check_quotas(&self, run: &ActiveRun, is_spending: bool) -> Result<(), Ending> {
        let id = run.tenant;
        let (tenant, spent) = self
            .store
            .call(move |db| Ok((db.tenant(id)?, db.spent_today(id)?)))
            .await
            .map_err(unrecordable)?;
        let tenant = tenant.ok_or_else(|| Code::Cancelled.because("the tenant has been removed"))?;
        let own: Vec<_> = lock(&self.active).values().filter(|other| other.tenant == id).cloned().collect();
        let checked = match is_spending {
            true => tenant.quotas.check_spending(&spent),
            false => tenant
                .quotas
                .check_storage(tenant.stored + own.iter().map(|run| run.progress().bytes()).sum::<u64>()),
        };
        checked.map_err(|why| Code::Budget.because(why))
    }

    /// Gives a run its final state. It can be called more than once; the first outcome stands.
    pub(super) async fn finish(&self, run: &Arc<ActiveRun>, outcome: Outcome) {
        let sealed = run.clone();
        let (outcome, unrecorded) = blocking(move || sealed.seal(outcome)).await;
        loop {
            let id = run.id.clone();
            let outcome = outcome.clone();
            let bytes = run.progress().bytes();
            match self.store.call(move |db| db.finish_run(&id, &outcome, bytes, &unrecorded)).await {
                Ok(()) => break,
                Err(error) => tracing::error!("cannot store the end of run {}, and will try again: {error:#}", run.id),
            }
            if self.store.on_disk(|store| store.give_up_reserve()).await.is_err() {
                tokio::time::sleep(Duration::from_secs(2)).await;
            }
        }
        if lock(&self.active).remove(&run.id).is_some() {
            *lock(&self.endings).entry(outcome.code.to_string()).or_default() += 1;
            tracing::info!("run {} ended: {} after {} steps", run.id, outcome.code, outcome.steps);
        }
        run.finished.cancel();
        run.changed.notify_waiters();
        self.wake.notify_one();
    }
}
