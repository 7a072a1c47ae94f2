//! Accepting a run. Whatever can be found wrong with it is found now, not once it has waited in the queue.

use super::extract::JsonBody;
use super::{ApiResult, Shared, problem::Problem};
use crate::domain::{LimitOverrides, sha256};
use crate::server::job::{Choice, Job};
use crate::server::runner::PluginFiles;
use crate::server::store::{NewRun, Queued, Store, Tenant};
use crate::server::wording::for_tenants;
use crate::server::{Costly, Server, on_own_thread};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::{Json, extract::State};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use std::time::SystemTime;

const MAX_POLICIES: usize = 16;
const MAX_LISTED: usize = 100;
const MAX_DEPTH: usize = 64;

#[derive(Serialize, Deserialize, utoipa::ToSchema)]
#[serde(deny_unknown_fields)]
pub struct RunRequest {
    /// A bundled goal's name, or the digest of one that you uploaded.
    #[schema(example = "first-author")]
    goal: String,
    /// The page to start on.
    #[schema(example = "http://localhost:8000/")]
    url: String,
    #[serde(default)]
    #[schema(value_type = Object)]
    settings: Map<String, Value>,
    #[serde(default)]
    policies: Vec<PolicyRequest>,
    /// More origins or wildcards that the run may navigate to and type in.
    #[serde(default)]
    allow: Vec<String>,
    /// Limits subresources to the granted origins too.
    #[serde(default)]
    strict_network: bool,
    /// The names of stored secrets that the run may use.
    #[serde(default)]
    secrets: Vec<String>,
    /// Limits below the server's, such as `{"max_steps": 5, "timeout": "90s"}`.
    #[serde(default)]
    #[schema(value_type = Object)]
    limits: Map<String, Value>,
    /// Takes a screenshot in steps where the goal takes none.
    #[serde(default)]
    screenshots: bool,
}

/// A policy by its name or digest, alone or with settings.
#[derive(Serialize, Deserialize, utoipa::ToSchema)]
#[serde(
    untagged,
    deny_unknown_fields,
    expecting = "a policy is a name, or an object with `policy`, `settings` and `monitor`"
)]
pub enum PolicyRequest {
    Name(String),
    Full {
        policy: String,
        #[serde(default)]
        #[schema(value_type = Object)]
        settings: Map<String, Value>,
        /// Records its verdicts without enforcing them.
        #[serde(default)]
        monitor: bool,
    },
}

#[derive(Serialize, utoipa::ToSchema)]
pub struct Accepted {
    id: String,
}

/// Queues a run. Once this has answered, the run is never lost.
#[utoipa::path(post, path = "/v1/runs", request_body = RunRequest,
    params(("Idempotency-Key" = Option<String>, Header, description = "A repeat with this key and body gets the same run")),
    responses((status = 202, description = "Queued", body = Accepted)))]
pub async fn start_run(
    State(server): Shared,
    tenant: Tenant,
    headers: HeaderMap,
    JsonBody(request): JsonBody<RunRequest>,
) -> ApiResult<Response> {
    let key = headers
        .get("idempotency-key")
        .map(|key| key.to_str().ok().filter(|key| (1..=255).contains(&key.len())));
    let key = key
        .map(|key| {
            key.map(str::to_owned)
                .ok_or_else(|| Problem::invalid("an Idempotency-Key is 1 to 255 ASCII characters"))
        })
        .transpose()?;
    let mut canonical = serde_json::json!(request);
    if crate::domain::json_depth(&canonical) > MAX_DEPTH {
        return Err(Problem::invalid(format!("the request is nested more than {MAX_DEPTH} deep")));
    }
    canonical.sort_all_objects();
    let owner = tenant.id;
    let request_hash = sha256(canonical.to_string().as_bytes());
    // A repeat gets its run even if a quota has filled up since.
    let repeated_key = key.clone();
    let hash = request_hash.clone();
    let found = server
        .store
        .call(move |db| Ok((db.earlier_request(owner, repeated_key.as_deref(), &hash)?, db.spent_today(owner)?)));
    let queued = match found.await? {
        (Some(earlier), _) => earlier,
        (None, spent) => {
            let until_midnight = 86_400 - SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs() % 86_400;
            tenant.quotas.check_spending(&spent).map_err(|why| Problem::later(why, until_midnight))?;
            tenant.quotas.check_storage(tenant.stored).map_err(|why| Problem::later(why, 3600))?;
            let turn = server.take_turn(&tenant, Costly::Check).await?;
            let checker = server.clone();
            let applicant = tenant.clone();
            let job = on_own_thread(async move { (checker.check(&applicant, request).await, turn).0 }).await??;
            let imposed = server
                .settings
                .policies
                .iter()
                .chain(&tenant.policies)
                .map(|policy| policy.digest.clone())
                .collect();
            let new = NewRun { job, idempotency_key: key, request_hash, imposed };
            server.store.on_disk(Store::restore_reserve).await?;
            server.store.call(move |db| db.queue_run(&tenant, &new)).await?
        }
    };
    server.wake.notify_one();
    match queued {
        Queued::As(id) => {
            Ok((StatusCode::ACCEPTED, [(header::LOCATION, format!("/v1/runs/{id}"))], Json(Accepted { id }))
                .into_response())
        }
        Queued::KeyReused => Err(Problem::invalid("this Idempotency-Key was used for a different request")),
        Queued::QueueFull => Err(Problem::later("your queue is full; wait for runs to finish, or cancel some", 5)),
    }
}

impl Server {
    async fn check(&self, tenant: &Tenant, request: RunRequest) -> ApiResult<Job> {
        let RunRequest { goal, url, settings, policies, allow, strict_network, secrets, limits, screenshots } = request;
        if policies.len() > MAX_POLICIES || allow.len().max(secrets.len()) > MAX_LISTED || url.len() > 8192 {
            return Err(Problem::invalid(format!(
                "a run takes {MAX_POLICIES} policies, {MAX_LISTED} origins or secrets, and a URL of 8 KiB at most"
            )));
        }
        let limits = LimitOverrides::from_map(limits).map_err(Problem::invalid)?;
        if let Some((limit, most)) = limits.first_above(&self.settings.limits) {
            let why = format!("a run may only lower a limit, and this server's `{}` is {most}", limit.name());
            return Err(Problem::invalid(why));
        }
        let goal = self.choose(tenant, &goal, settings, false).await?;
        let mut chosen = Vec::new();
        for policy in policies {
            chosen.push(match policy {
                PolicyRequest::Name(name) => self.choose(tenant, &name, Map::new(), false).await?,
                PolicyRequest::Full { policy, settings, monitor } => {
                    self.choose(tenant, &policy, settings, monitor).await?
                }
            });
        }
        self.check_secrets(tenant, &secrets).await?;
        let job = Job { goal, url, policies: chosen, allow, strict_network, secrets, limits, screenshots };

        let spec = self.runner.spec(job.clone(), self.settings.limits.clone(), &self.store).await?;
        // Workers bring their own model.
        let has_model = self.runner.model.is_some() || self.settings.worker_token.is_some();
        let checked = self.runner.runtime.check(&spec, has_model, for_tenants).await;
        checked.map_err(|why| Problem::invalid(why.worded(for_tenants)))?;
        Ok(job)
    }

    async fn choose(
        &self,
        tenant: &Tenant,
        reference: &str,
        settings: Map<String, Value>,
        monitor: bool,
    ) -> ApiResult<Choice> {
        let plugin = self.plugin_for(tenant, reference).await?;
        Ok(Choice { name: plugin.manifest.name.clone(), digest: plugin.digest.clone(), settings, monitor })
    }

    async fn check_secrets(&self, tenant: &Tenant, names: &[String]) -> ApiResult<()> {
        if names.is_empty() {
            return Ok(());
        }
        self.vault()?;
        let owner = tenant.id;
        let stored = self.store.call(move |db| db.secrets(owner)).await?;
        match names.iter().find(|name| stored.iter().all(|secret| secret.name != **name)) {
            Some(name) => {
                Err(Problem::invalid(format!("you have no secret {name:?}; store it with PUT /v1/secrets/NAME")))
            }
            None => Ok(()),
        }
    }
}

#[async_trait::async_trait]
impl PluginFiles for Store {
    async fn plugin(&self, digest: &str) -> anyhow::Result<Vec<u8>> {
        self.read_plugin_file(digest).await
    }
}
