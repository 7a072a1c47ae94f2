//! Turns a stored job into an assignment: all that a runner needs, secrets included.

use super::Server;
use super::job::{Assignment, Choice, Job, OpenSecret, TenantId};
use super::store::{Claim, ItemKind};
use super::vault::{binding, binding_for};
use anyhow::bail;
use bucle_core::text::clip;
use bucle_core::{Code, Count, Dollars, Ending, LimitOverrides, Limits, Size};

/// What finds secrets in a page takes a thousand times their size.
const MAX_SECRETS_SIZE: Size = Size(32 << 10);

fn invalid(why: String) -> Ending {
    Code::Invalid.because(why)
}

impl Server {
    /// An error that is an `Ending` says how the run ends.
    pub(super) async fn assignment(&self, claim: &Claim) -> anyhow::Result<Assignment> {
        let (id, owner) = (claim.id.clone(), claim.tenant);
        let found = self
            .store
            .read(move |db| Ok((db.run(owner, &id)?, db.tenant(owner)?, db.spent_today(owner)?)));
        let (Some(row), Some(tenant), spent) = found.await? else { bail!(Claim::lost()) };
        tenant.quotas.check_spending(&spent).map_err(|why| Code::Budget.because(why))?;
        let mut job = row.job;
        // Imposed now, so that a policy also covers the runs that were queued before it.
        let as_imposed =
            |policy: &Choice| Choice { imposed: Some(policy.imposed.unwrap_or_default()), ..policy.clone() };
        job.policies.splice(0..0, self.imposed_on(&tenant).map(as_imposed));
        let left = LimitOverrides {
            // As a limit of the run, a daily cap also refuses an endpoint that reports no cost.
            max_cost: tenant.quotas.daily_cost.map(|most| Dollars(most.0 - spent.cost_usd)),
            max_total_tokens: tenant.quotas.daily_tokens.map(|most| Count(most.0 - spent.tokens)),
            ..LimitOverrides::default()
        };
        let limits = left.applied_to(&self.settings.limits).within(&self.settings.limits);
        Ok(Assignment { is_row: row.batch.is_some(), ..self.assign(owner, job, limits).await? })
    }

    /// It ends as `invalid` where the job names something that the tenant does not have.
    pub(super) async fn assign(&self, tenant: TenantId, mut job: Job, limits: Limits) -> anyhow::Result<Assignment> {
        for (name, sealed) in std::mem::take(&mut job.sealed_parameters) {
            let sealed = hex::decode(sealed).unwrap_or_default();
            let value = self.unseal(&sealed, &binding_for(tenant, "parameter", &job.url), "the URL's password")?;
            job.parameters.insert(name, value);
        }
        if let Some(sealed) = job.sealed_url.take() {
            let sealed = hex::decode(sealed).unwrap_or_default();
            job.url = self.unseal(&sealed, &binding_for(tenant, "url", &job.url), "the URL's password")?;
        }
        let mut login = None;
        if let Some(name) = &job.login {
            let missing = || invalid(format!("you have no login {name:?}; store it with PUT /v1/logins/NAME"));
            let sealed = self.store.read_item(tenant, ItemKind::Login, name).await?.ok_or_else(missing)?;
            login = Some(self.unseal(&sealed, &binding_for(tenant, "login", name), &format!("the login {name}"))?);
        }
        let mut recipe = None;
        if let Some(name) = &job.recipe {
            let stored = self.store.read_item(tenant, ItemKind::Recipe, name).await?;
            recipe = Some(String::from_utf8_lossy(&stored.unwrap_or_default()).into());
        }
        let secrets = self.open_secrets(tenant, &job.secrets).await?;
        Ok(Assignment { tenant, job, limits, secrets, login, recipe, is_row: false })
    }

    async fn open_secrets(&self, tenant: TenantId, names: &[String]) -> anyhow::Result<Vec<OpenSecret>> {
        let mut opened: Vec<OpenSecret> = Vec::new();
        if names.is_empty() {
            return Ok(opened);
        }
        let stored = self.store.read(move |db| db.secrets(tenant)).await?;
        for name in names {
            let missing = || format!("you have no secret {:?}; store it with PUT /v1/secrets/NAME", clip(name, 100));
            let secret = stored.iter().find(|secret| secret.name == *name).ok_or_else(|| invalid(missing()))?;
            let value =
                self.unseal(&secret.sealed, &binding(tenant, name, &secret.origin), &format!("the secret {name}"))?;
            let origin = secret.origin.clone();
            opened.push(OpenSecret {
                name: name.clone(),
                origin,
                any_field: secret.any_field,
                kind: secret.kind,
                value,
            });
        }
        if opened.iter().map(|secret| secret.value.len() as u64).sum::<u64>() > MAX_SECRETS_SIZE.0 {
            bail!(invalid(format!("a run's secrets may hold {MAX_SECRETS_SIZE} together; list fewer")));
        }
        Ok(opened)
    }

    fn unseal(&self, sealed: &[u8], binding: &str, what: &str) -> Result<String, Ending> {
        let lost = "the server no longer has the key that it was stored with; store it again";
        let opened = self.vault.as_ref().and_then(|vault| vault.open(sealed, binding));
        opened.ok_or_else(|| invalid(format!("cannot use {what}: {lost}")))
    }
}
