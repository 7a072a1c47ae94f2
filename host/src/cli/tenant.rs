//! `bucle tenant`. It works on the store, whether or not a server is running.

use super::Exit;
use super::support::flags::PolicyFlags;
use super::support::output::{json_line, say};
use super::support::store_flags::StoreFlags;
use anyhow::{Context, ensure};
use bucle_core::text::suggest;
use bucle_core::{Count, Dollars, Imposition, Limits, Size};
use bucle_runtime::Runtime;
use bucle_sandbox::PluginKind;
use bucle_server::Choice;
use bucle_server::store::{Quotas, Store, Tenant};

#[derive(clap::Args)]
pub struct Named {
    /// The tenant's name
    #[arg(value_name = "NAME")]
    name: String,
    #[command(flatten)]
    store: StoreFlags,
}

#[derive(clap::Args)]
pub struct QuotaFlags {
    /// Runs in progress at a time; 4 for a new tenant
    #[arg(long, value_name = "N")]
    max_running: Option<Count>,
    /// Runs in the queue; 1000 for a new tenant
    #[arg(long, value_name = "N")]
    max_queued: Option<Count>,
    /// Plugins, files, results and traces; 5GiB for a new tenant
    #[arg(long, value_name = "SIZE")]
    max_storage: Option<Size>,
    /// Spending per day, in UTC
    #[arg(long, value_name = "USD")]
    daily_cost: Option<Dollars>,
    /// Tokens per day, in UTC
    #[arg(long, value_name = "N")]
    daily_tokens: Option<Count>,
    /// Lifts both daily quotas
    #[arg(long, conflicts_with_all = ["daily_cost", "daily_tokens"])]
    no_daily_quota: bool,
}

impl QuotaFlags {
    fn applied_to(&self, base: Quotas) -> Quotas {
        Quotas {
            max_running: self.max_running.unwrap_or(base.max_running),
            max_queued: self.max_queued.unwrap_or(base.max_queued),
            max_storage: self.max_storage.unwrap_or(base.max_storage),
            daily_cost: self.daily_cost.or(base.daily_cost).filter(|_| !self.no_daily_quota),
            daily_tokens: self.daily_tokens.or(base.daily_tokens).filter(|_| !self.no_daily_quota),
        }
    }
}

#[derive(clap::Args)]
pub struct ImposeFlags {
    #[command(flatten)]
    policies: PolicyFlags,
    /// Has the tenant answer the escalations of the policy called NAME, in your place; repeatable
    #[arg(long, value_name = "NAME", help_heading = "Policies")]
    tenant_approves: Vec<String>,
}

#[derive(clap::Subcommand)]
pub enum Command {
    /// Adds a tenant, and prints its token
    Add {
        #[command(flatten)]
        tenant: Named,
        #[command(flatten)]
        quotas: QuotaFlags,
    },
    /// Shows the tenants and their quotas
    List {
        #[command(flatten)]
        store: StoreFlags,
        /// Prints a JSON array
        #[arg(long)]
        json: bool,
    },
    /// Changes a tenant's quotas
    Limit {
        #[command(flatten)]
        tenant: Named,
        #[command(flatten)]
        quotas: QuotaFlags,
    },
    /// Replaces the policies that are added to all of a tenant's runs
    Impose {
        #[command(flatten)]
        tenant: Named,
        #[command(flatten)]
        policies: ImposeFlags,
    },
    /// Prints a new token for a tenant; the old one stops working
    Rotate(Named),
    /// Removes a tenant with all that it has stored, and ends its runs
    Remove(Named),
}

async fn find(Named { name, store }: &Named) -> anyhow::Result<(Store, Tenant)> {
    let store = store.open_existing().await?;
    let all = store.read(|db| db.tenants()).await?;
    let hint = suggest(name, all.iter().map(|tenant| tenant.name.as_str()));
    let tenant = all.into_iter().find(|tenant| tenant.name == *name);
    Ok((store, tenant.with_context(|| format!("there is no tenant {name}; {hint}"))?))
}

/// Checks the operator's policies and copies them into the store.
pub async fn impose(flags: &ImposeFlags, store: &Store, limits: &Limits) -> anyhow::Result<Vec<Choice>> {
    let ImposeFlags { policies: flags, tenant_approves } = flags;
    let mut policies = Runtime::new()?.load_policies(&flags.specs().await?, &flags.trust.keys, limits).await?;
    for name in tenant_approves {
        let hint = suggest(name, policies.iter().map(|policy| policy.name()));
        let is_imposed = policies.iter().any(|policy| policy.name() == name);
        ensure!(is_imposed, "--tenant-approves names {name}, which is not imposed here; {hint}");
    }
    for policy in &mut policies {
        policy.imposed = Some(Imposition { tenant_approves: tenant_approves.iter().any(|name| name == policy.name()) });
        policy
            .start(PluginKind::Policy, limits, "", None)
            .await
            .map_err(|ending| ending.message)?;
        store.keep_plugin_file(&policy.plugin.bytes).await?;
    }
    Ok(policies.iter().map(Into::into).collect())
}

fn describe(tenant: &Tenant) -> String {
    let Quotas { max_running, max_queued, max_storage, daily_cost, daily_tokens } = &tenant.quotas;
    let mut parts = vec![format!(
        "{}: up to {max_running} running and {max_queued} queued, {} bytes of {max_storage}",
        tenant.name, tenant.stored
    )];
    parts.extend(daily_cost.map(|most| format!("{most} a day")));
    parts.extend(daily_tokens.map(|most| format!("{most} tokens a day")));
    parts.extend(tenant.policies.iter().map(|policy| format!("policy {}", policy.name)));
    parts.join(", ")
}

async fn update(store: &Store, tenant: Tenant) -> anyhow::Result<()> {
    let described = describe(&tenant);
    store.write(tenant.id, move |db| db.update_tenant(&tenant)).await?;
    Ok(say(described)?)
}

pub async fn run(command: Command) -> Exit {
    match command {
        Command::Add { tenant: Named { name, store }, quotas } => {
            let quotas = quotas.applied_to(Quotas::default());
            say(store.open().await?.transact(move |db| db.add_tenant(&name, &quotas)).await?)?;
        }
        Command::List { store, json } => {
            let tenants = store.open_existing().await?.read(|db| db.tenants()).await?;
            match json {
                true => say(json_line(&tenants))?,
                false => tenants.iter().map(describe).try_for_each(say)?,
            }
        }
        Command::Limit { tenant, quotas } => {
            let (store, tenant) = find(&tenant).await?;
            update(&store, Tenant { quotas: quotas.applied_to(tenant.quotas), ..tenant }).await?;
        }
        Command::Impose { tenant, policies } => {
            let (store, tenant) = find(&tenant).await?;
            let policies = impose(&policies, &store, &Limits::default()).await?;
            update(&store, Tenant { policies, ..tenant }).await?;
        }
        Command::Rotate(tenant) => {
            let (store, tenant) = find(&tenant).await?;
            say(store.write(tenant.id, move |db| db.rotate_token(tenant.id)).await?)?;
        }
        Command::Remove(tenant) => {
            let (store, tenant) = find(&tenant).await?;
            store.write(tenant.id, move |db| db.remove_tenant(tenant.id)).await?;
            store.purge_removed_tenants().await?;
        }
    }
    Ok(0)
}
