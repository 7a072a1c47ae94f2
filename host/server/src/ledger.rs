//! Records a run's events and spending, wherever it runs, and enforces the tenant's quotas.

use super::Server;
use super::active::{ActiveRun, RunProgress, unrecordable};
use super::store::{Spending, Tenant, WebhookEvent};
use bucle_core::files::blocking;
use bucle_core::{Code, Ending, Entry, Event, Outcome, lock};
use percent_encoding::utf8_percent_encode;
use std::{sync::Arc, time::Duration};

impl Server {
    /// `admit` sees the run's state last, under its lock, and says whether the entry is new.
    pub(super) async fn record(
        &self,
        run: &Arc<ActiveRun>,
        entry: Entry,
        admit: impl FnOnce(&RunProgress) -> Result<bool, Ending> + Send + 'static,
    ) -> Result<(), Ending> {
        let tenant = run.tenant;
        match &entry.event {
            Event::Start(_) | Event::Intent | Event::Writing if run.cancelled.is_cancelled() => {
                return Err(Code::Cancelled.because("the run was cancelled"));
            }
            Event::Step => self.check_storage(run, 0).await?,
            Event::Prompt { .. } => {
                let (tenant, spent) = self.standing_of(run).await?;
                tenant.quotas.check_spending(&spent).map_err(|why| Code::Budget.because(why))?;
            }
            _ => {}
        }
        let usage = match &entry.event {
            Event::Reply { reply, .. } => Some(reply.usage),
            _ => None,
        };
        let is_escalation = matches!(entry.event, Event::Escalation { .. });
        let run = run.clone();
        let recorded = run.clone();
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
        if !appending.await? {
            return Ok(());
        }
        if let Some(usage) = usage {
            self.store.call(move |db| db.add_spending(tenant, &usage)).await.map_err(unrecordable)?;
        }
        if is_escalation {
            self.announce_approval(&recorded).await.map_err(unrecordable)?;
        }
        Ok(())
    }

    pub(super) async fn announce_approval(&self, run: &ActiveRun) -> anyhow::Result<()> {
        if run.open_approval(true).is_some() {
            tracing::warn!("run {} waits for the operator; `bucle approvals list` shows it", run.id);
        }
        let Some(approval) = run.open_approval(false) else { return Ok(()) };
        let tenant = run.tenant;
        self.store
            .call(move |db| db.announce(tenant, WebhookEvent::RunWaiting, serde_json::json!(approval)))
            .await?;
        self.deliveries_owed.notify_one();
        Ok(())
    }

    async fn standing_of(&self, run: &ActiveRun) -> Result<(Tenant, Spending), Ending> {
        let id = run.tenant;
        let found = self.store.call(move |db| Ok((db.tenant(id)?, db.spent_today(id)?)));
        let (tenant, spent) = found.await.map_err(unrecordable)?;
        Ok((tenant.ok_or_else(|| Code::Cancelled.because("the tenant has been removed"))?, spent))
    }

    /// Counts the tenant's runs in progress, and `more` bytes.
    pub(super) async fn check_storage(&self, run: &ActiveRun, more: u64) -> Result<(), Ending> {
        let (tenant, _) = self.standing_of(run).await?;
        let in_progress: u64 = self.active_of(tenant.id).iter().map(|run| run.progress().bytes()).sum();
        tenant
            .quotas
            .check_storage(tenant.stored + in_progress + more)
            .map_err(|why| Code::Budget.because(why))
    }

    /// Gives a run its final state. It can be called more than once; the first outcome stands.
    pub(super) async fn finish(&self, run: &Arc<ActiveRun>, mut outcome: Outcome) {
        for file in &mut outcome.downloads {
            file.path =
                format!("/v1/runs/{}/downloads/{}", run.id, utf8_percent_encode(&file.name, bucle_core::net::RESERVED));
        }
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
            if let Some(telemetry) = &self.telemetry {
                telemetry.export(run, &outcome);
            }
        }
        run.finished.cancel();
        run.changed.notify_waiters();
        self.wake.notify_one();
        self.deliveries_owed.notify_one();
    }
}
