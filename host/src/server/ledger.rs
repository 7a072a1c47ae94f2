//! Takes in what a run reports, whoever performs it, and holds that against the tenant's quotas.

use super::active::ActiveRun;
use super::job::Assignment;
use super::{Server, log, vault};
use crate::domain::{Code, Count, Dollars, Ending, Event, LimitOverrides, Outcome, lock, sha256};
use crate::run::Entry;
use crate::trace::write_new;
use anyhow::Context;
use std::time::Duration;

fn unrecordable(error: impl std::fmt::Display) -> Ending {
    log(format!("cannot record a run: {error:#}"));
    Code::Interrupted.because(format!("the server cannot record the run: {error}"))
}

impl Server {
    pub(super) async fn assignment(&self, run: &ActiveRun) -> Result<Assignment, Ending> {
        let (id, tenant_id) = (run.id.clone(), run.tenant);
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
        let secrets =
            job.secrets.iter().map(|name| open(name).with_context(|| format!("cannot use the secret {name}")));
        let secrets = secrets.collect::<anyhow::Result<_>>().map_err(|error| Code::Invalid.because(error))?;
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
        run: &ActiveRun,
        entry: &Entry,
        admit: impl FnOnce(&super::active::Progress) -> Result<bool, Ending>,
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
        {
            let progress = &mut *run.progress();
            if progress.outcome.is_some() {
                return Err(Code::Interrupted.because("the server has already ended this run"));
            }
            if !admit(progress)? {
                return Ok(());
            }
            run.append(progress, entry).map_err(unrecordable)?;
        }
        match &entry.event {
            &Event::Reply { reply: crate::domain::Reply { usage, .. }, .. } => {
                self.store.call(move |db| db.add_spending(tenant, &usage)).await.map_err(unrecordable)
            }
            _ => Ok(()),
        }
    }

    async fn check_quotas(&self, run: &ActiveRun, is_spending: bool) -> Result<(), Ending> {
        let id = run.tenant;
        let (tenant, spent) =
            self.store.call(move |db| Ok((db.tenant(id)?, db.spent_today(id)?))).await.map_err(unrecordable)?;
        let tenant = tenant.ok_or_else(|| Code::Cancelled.because("the tenant has been removed"))?;
        let own: Vec<_> = lock(&self.active).values().filter(|other| other.tenant == id).cloned().collect();
        let checked = match is_spending {
            true => tenant.quotas.check_spending(&spent),
            false => {
                tenant.quotas.check_storage(tenant.stored + own.iter().map(|run| run.progress().bytes()).sum::<u64>())
            }
        };
        checked.map_err(|why| Code::Budget.because(why))
    }

    pub(super) fn store_screenshot(&self, run: &ActiveRun, png: &[u8]) -> Result<(), Ending> {
        let path = run.folder.join(format!("screenshots/{}.png", sha256(png)));
        if !path.exists() {
            write_new(&path, png).map_err(unrecordable)?;
            run.progress().screenshot_bytes += png.len() as u64;
        }
        Ok(())
    }

    /// Gives a run its final state. It can be called more than once; the first outcome stands.
    pub(super) async fn finish(&self, run: &ActiveRun, outcome: Outcome) {
        let (outcome, unrecorded) = run.seal(outcome);
        loop {
            let (id, outcome, bytes) = (run.id.clone(), outcome.clone(), run.progress().bytes());
            match self.store.call(move |db| db.finish_run(&id, &outcome, bytes, &unrecorded)).await {
                Ok(()) => break,
                Err(error) => log(format!("cannot store the end of run {}, and will try again: {error:#}", run.id)),
            }
            if !self.store.give_up_reserve() {
                tokio::time::sleep(Duration::from_secs(2)).await;
            }
        }
        if lock(&self.active).remove(&run.id).is_some() {
            *lock(&self.endings).entry(outcome.code.to_string()).or_default() += 1;
            log(format!("run {} ended: {} after {} steps", run.id, outcome.code, outcome.steps));
        }
        run.finished.cancel();
        run.changed.notify_waiters();
        self.wake.notify_one();
    }
}
