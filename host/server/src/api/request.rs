//! What a tenant asks for. Whatever can be found wrong with it is found now, not once it has waited in the queue.

use super::{ApiResult, problem::Problem};
use crate::Server;
use crate::job::{Choice, Job, check_item_name, limits_schema};
use crate::store::{ItemKind, Tenant};
use crate::url_login::UrlLogin;
use crate::wording::for_tenants;
use bucle_core::{Ending, LimitOverrides};
use bucle_runtime::{RunSpec, catalog::split_pin};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use std::{collections::BTreeMap, mem::take};

const MAX_POLICIES: usize = 16;
const MAX_LISTED: usize = 100;
const MAX_URL: usize = 8 << 10;

#[derive(Clone, Default, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(deny_unknown_fields)]
pub struct RunRequest {
    /// A bundled goal's name, or the digest or name of one that you uploaded. It is needed unless `job` is given.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    #[schema(example = "first-author")]
    goal: String,
    /// The page to start on, likewise.
    #[serde(default, skip_serializing_if = "String::is_empty")]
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
    #[schema(schema_with = limits_schema)]
    limits: Map<String, Value>,
    /// Takes a screenshot in steps where the goal takes none.
    #[serde(default)]
    screenshots: bool,
    // A request is known again by its hash, which these must not change while they are unused.
    /// Values for `{{name}}` in the URL and in settings.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    parameters: BTreeMap<String, String>,
    /// The name of a recipe to follow. A run that ends as done stores or mends it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    recipe: Option<String>,
    /// The name of a saved login to start with.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    login: Option<String>,
    /// The name to save the login under, if the run ends as done.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    save_login: Option<String>,
    /// The names of stored files that the run may upload.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    uploads: Vec<String>,
    /// Lets the run upload what it has downloaded.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    reuse_downloads: bool,
    /// A permit. The run is refused every origin, write and download that it does not list.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Object>)]
    permit: Option<Value>,
    /// Adds the `permit` for what the run did to its result, if it ends as done.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    save_permit: bool,
    /// Does the job up to its first write, holds that, and ends with the code `rehearsed`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    rehearse: bool,
    /// Lets the goal ask you to work the browser in the live view, as for a CAPTCHA.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    hand_over: bool,
    /// Asks no model. Where the `recipe` does not know the way, you show it in the live view.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    teach: bool,
    /// The name of a saved job to run. Only `parameters`, `save_permit`, `rehearse`, `teach` and `again` go with it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) job: Option<String>,
    /// Runs a saved job although it has written with these parameters before. Otherwise that is refused.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(super) again: bool,
}

/// A policy by its name or digest, alone or with settings.
#[derive(Clone, Serialize, Deserialize, utoipa::ToSchema)]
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

impl RunRequest {
    /// The saved job's request, with what this one adds.
    pub(super) fn laid_over(mut self, mut saved: Self) -> ApiResult<Self> {
        saved.job = self.job.take();
        saved.parameters.append(&mut self.parameters);
        saved.save_permit |= take(&mut self.save_permit);
        saved.rehearse |= take(&mut self.rehearse);
        saved.teach |= take(&mut self.teach);
        self.again = false;
        let why =
            "only `parameters`, `save_permit`, `rehearse`, `teach` and `again` go with `job`; save the rest in the job";
        (json!(self) == json!(Self::default()))
            .then_some(saved)
            .ok_or_else(|| Problem::invalid(why))
    }

    fn check_sizes_and_names(&self) -> ApiResult<()> {
        if self.goal.is_empty() || self.url.is_empty() {
            return Err(Problem::invalid("give a `goal` and a `url`, or the name of a saved `job`"));
        }
        let longest_list = self
            .allow
            .len()
            .max(self.secrets.len())
            .max(self.uploads.len())
            .max(self.parameters.len());
        if self.policies.len() > MAX_POLICIES || longest_list > MAX_LISTED || self.url.len() > MAX_URL {
            let lists = format!("{MAX_LISTED} origins, secrets, uploads or parameters");
            return Err(Problem::invalid(format!(
                "a run takes {MAX_POLICIES} policies, {lists}, and a URL of 8 KiB at most"
            )));
        }
        if self.teach && self.recipe.is_none() {
            return Err(Problem::invalid("`teach` needs a `recipe`, which is the name to store the lesson under"));
        }
        let mut names = self.uploads.iter().chain(&self.recipe).chain(&self.login).chain(&self.save_login);
        names.try_for_each(|name| check_item_name(name)).map_err(Problem::invalid)
    }
}

impl Server {
    pub(super) async fn job_for(&self, tenant: &Tenant, request: RunRequest) -> ApiResult<Job> {
        let request = self.spelt_out(tenant, request).await?;
        request.check_sizes_and_names()?;
        let limits = LimitOverrides::from_map(request.limits).map_err(Problem::invalid)?;
        if let Some((limit, most)) = limits.first_above(&self.settings.limits) {
            let why = format!("a run may only lower a limit, and this server's `{}` is {most}", limit.name());
            return Err(Problem::invalid(why));
        }
        let goal = self.choose(tenant, &request.goal, request.settings, false).await?;
        let mut policies = Vec::new();
        for policy in request.policies {
            policies.push(match policy {
                PolicyRequest::Name(name) => self.choose(tenant, &name, Map::new(), false).await?,
                PolicyRequest::Full { policy, settings, monitor } => {
                    self.choose(tenant, &policy, settings, monitor).await?
                }
            });
        }
        if !request.secrets.is_empty() || request.login.is_some() || request.save_login.is_some() {
            self.vault()?;
        }
        if (request.hand_over || request.teach) && self.live_vault().is_none() {
            return Err(Problem::conflict(super::live::NO_KEY));
        }
        self.check_uploads(tenant, &request.uploads).await?;
        let RunRequest { url, allow, strict_network, secrets, screenshots, parameters, .. } = request;
        let RunRequest { recipe, login, save_login, uploads, reuse_downloads, permit, save_permit, rehearse, .. } =
            request;
        let mut job = Job {
            goal,
            url: url.clone(),
            sealed_url: None,
            sealed_parameters: BTreeMap::new(),
            policies,
            allow,
            strict_network,
            secrets,
            limits,
            screenshots,
            parameters,
            recipe,
            login,
            save_login,
            uploads,
            reuse_downloads,
            permit,
            save_permit,
            rehearse,
            hand_over: request.hand_over,
            teach: request.teach,
            saved_job: request.job,
        };
        self.seal_url_login(tenant, &mut job, &url)?;
        Ok(job)
    }

    pub(super) async fn checked_job(&self, tenant: &Tenant, request: RunRequest) -> ApiResult<Job> {
        let job = self.job_for(tenant, request).await?;
        self.check_spec(&self.spec_for(tenant, &job).await?).await.map_err(Problem::invalid)?;
        Ok(job)
    }

    /// `given_url` is as the tenant wrote it.
    pub(super) fn seal_url_login(&self, tenant: &Tenant, job: &mut Job, given_url: &str) -> ApiResult<()> {
        let Some(login) = UrlLogin::take_from(job, given_url) else { return Ok(()) };
        let why = "a user or password in the URL cannot be stored safely; remove it, or ask the operator to set \
                   BUCLE_SECRETS_KEY";
        let vault = self.vault.as_ref().ok_or_else(|| Problem::conflict(why))?;
        Ok(login.seal_into(job, vault, tenant.id)?)
    }

    pub(super) async fn spec_for(&self, tenant: &Tenant, job: &Job) -> ApiResult<RunSpec> {
        let assignment = self.assign(tenant.id, job.clone(), self.settings.limits.clone()).await;
        let assignment =
            assignment.map_err(|error| error.downcast::<Ending>().map_or_else(Problem::from, Problem::invalid))?;
        Ok(self.runner.spec(assignment, &self.store).await?)
    }

    /// The error is for the tenant.
    pub(super) async fn check_spec(&self, spec: &RunSpec) -> Result<(), String> {
        // Workers bring their own model.
        let has_model = self.runner.model.is_some() || self.settings.worker_token.is_some();
        let checked = async { self.runner.runtime.plan(spec, for_tenants).await?.dry_run(has_model).await }.await;
        checked.map(drop).map_err(|why| why.worded(for_tenants))
    }

    async fn choose(
        &self,
        tenant: &Tenant,
        reference: &str,
        settings: Map<String, Value>,
        monitor: bool,
    ) -> ApiResult<Choice> {
        let plugin = self.plugin_for(tenant, reference).await?;
        let name = plugin.manifest.name.clone();
        let mut delegates = BTreeMap::new();
        for delegate in &plugin.manifest.delegates {
            // A server asks no registry, so the digest has to be that of a file which the tenant has uploaded.
            let own = split_pin(delegate).1.map_or(delegate.clone(), |hash| format!("sha256:{hash}"));
            let lacking =
                |_| Problem::invalid(format!("{name} hands steps to {delegate}; upload the plugin with that digest"));
            delegates.insert(delegate.clone(), self.plugin_for(tenant, &own).await.map_err(lacking)?.digest.clone());
        }
        Ok(Choice { name, digest: plugin.digest.clone(), settings, monitor, imposed: None, delegates })
    }

    async fn check_uploads(&self, tenant: &Tenant, names: &[String]) -> ApiResult<()> {
        if names.is_empty() {
            return Ok(());
        }
        let owner = tenant.id;
        let stored = self.store.read(move |db| db.items(owner, ItemKind::File)).await?;
        match names.iter().find(|name| stored.iter().all(|file| file.name != **name)) {
            Some(name) => Err(no_file(name)),
            None => Ok(()),
        }
    }
}

pub fn no_file(name: &str) -> Problem {
    Problem::invalid(format!("you have no file {name:?}; store it with PUT /v1/files/NAME"))
}
