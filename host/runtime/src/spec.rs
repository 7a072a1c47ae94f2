//! A run as plain data. Flags, run files, API bodies, the library and traces all become one of these.

use crate::PermitSpec;
use crate::session::JobMemory;
use anyhow::{Error, ensure};
use bucle_browser::{BrowserSource, Endpoint, LaunchOptions, OwnChrome, Screen, Teacher, read_certificates};
use bucle_core::{Allowance, Identity, Imposition, LimitOverrides, Limits, Span};
use bucle_guard::{SecretUse, Upstream};
use bucle_model::Model;
use bucle_sandbox::{Delegates, Plugin};
use secrecy::{ExposeSecret, SecretString};
use serde_json::{Map, Value};
use std::{path::PathBuf, sync::Arc, time::Duration};

/// One reply can plan several steps.
const STEPS_PER_MODEL_CALL: u64 = 10;
const MODEL_CALLS_WITH_RECIPE: Allowance = Allowance(30);
const TIME_WITH_TEACHER: Span = Span(Duration::from_secs(3600));
const STEPS_WITH_TEACHER: u64 = 1000;

/// Who gave a part of a run, which decides what that part may do.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Author {
    /// Whoever runs the program. Only they can open a private address, or have a file read.
    Operator,
    /// A run file, which may have come from anyone.
    SharedFile,
    Tenant,
    /// A value from a row, or from whoever calls a tool.
    Parameter,
}

#[derive(Clone)]
pub struct Given {
    pub text: String,
    pub by: Author,
}

impl Author {
    pub fn gives(self, text: impl Into<String>) -> Given {
        Given { text: text.into(), by: self }
    }
}

#[derive(Clone)]
pub enum Setting {
    Json(Value),
    /// Gets its type from the plugin's schema.
    Text(Given),
    /// Its `{{name}}` is not filled in.
    Verbatim(Value),
}

#[derive(Clone)]
pub enum PluginSource {
    /// A bundled name, a path or an `oci://` reference.
    Reference(Given),
    /// From a server's store, or from a trace.
    Loaded(Arc<Plugin>),
    /// What a reference led to, kept so that many runs get the same plugin.
    Pinned(String, Arc<Plugin>),
    /// No goal at all: a client drives the session.
    Client,
}

#[derive(Clone)]
pub struct PluginSpec {
    pub source: PluginSource,
    /// A later one replaces an earlier one of the same name.
    pub settings: Vec<(String, Setting)>,
    /// For a policy: its verdicts are recorded, and not enforced.
    pub monitor: bool,
    pub imposed: Option<Imposition>,
    /// For a goal: those of its delegates that are loaded already.
    pub delegates: Delegates,
}

impl PluginSpec {
    pub fn named(reference: impl Into<String>) -> Self {
        Self::given(Author::Operator.gives(reference))
    }

    pub fn given(reference: Given) -> Self {
        Self::of(PluginSource::Reference(reference))
    }

    pub fn of(source: PluginSource) -> Self {
        Self { source, settings: Vec::new(), monitor: false, imposed: None, delegates: Delegates::new() }
    }

    pub fn loaded(plugin: Arc<Plugin>, settings: Map<String, Value>, monitor: bool) -> Self {
        Self { monitor, ..Self::of(PluginSource::Loaded(plugin)) }.with_json(settings)
    }

    pub fn with_json(mut self, settings: Map<String, Value>) -> Self {
        self.settings.extend(settings.into_iter().map(|(key, value)| (key, Setting::Json(value))));
        self
    }
}

/// The operator's setting for whichever policies turn out to have this name.
#[derive(Clone)]
pub struct PolicySetting {
    pub policy: String,
    pub key: String,
    pub text: String,
}

#[derive(Clone, Default)]
pub struct PolicySpecs {
    pub list: Vec<PluginSpec>,
    pub settings: Vec<PolicySetting>,
    /// The names of those that the operator lets ask the model.
    pub model_users: Vec<String>,
}

#[derive(Clone)]
pub struct SecretSpec {
    pub name: String,
    pub origin: String,
    pub value: SecretString,
    pub purpose: SecretUse,
}

#[derive(Clone, Default)]
pub struct BrowserSpec {
    /// None to launch one. `chrome` or `chrome:PROFILE` is the one that the operator has open.
    pub endpoint: Option<String>,
    /// For the endpoint.
    pub headers: Vec<(String, SecretString)>,
    pub use_default_context: bool,
    pub viewport: Option<(u32, u32)>,
    pub identity: Identity,
    pub is_headed: bool,
    /// A person alone works the pages.
    pub is_for_person: bool,
    /// A person who can show the job in the browser's window.
    pub teacher: Option<Arc<dyn Teacher>>,
    /// Shows the pages to a person who is elsewhere.
    pub screen: Option<Screen>,
    /// Files of certificates to trust.
    pub trusted: Vec<PathBuf>,
    /// The URL of an upstream proxy.
    pub proxy: Option<SecretString>,
}

impl BrowserSpec {
    /// Which of the operator's own browsers is meant, if one is; empty for any.
    pub fn own_chrome(&self) -> Option<&str> {
        let rest = self.endpoint.as_deref()?.strip_prefix("chrome")?;
        if rest.is_empty() { Some(rest) } else { rest.strip_prefix(':') }
    }

    /// Reads files.
    pub fn source(&self) -> anyhow::Result<BrowserSource> {
        let identity = self.identity.checked().map_err(Error::msg)?;
        let Some(endpoint) = &self.endpoint else {
            ensure!(self.headers.is_empty(), "headers are for a remote browser, and this one is launched");
            let trusted = self.trusted.iter().map(|path| read_certificates(path)).collect::<Result<Vec<_>, _>>()?;
            return Ok(BrowserSource::Launch(LaunchOptions {
                is_headed: self.is_headed,
                identity,
                trusted: trusted.concat(),
            }));
        };
        ensure!(self.proxy.is_none(), "a remote browser cannot be given a proxy; set one with its provider");
        ensure!(self.trusted.is_empty(), "a remote browser cannot be made to trust a certificate");
        if let Some(wanted) = self.own_chrome() {
            ensure!(!self.use_default_context, "a run in your own browser always has a context of its own");
            return Ok(BrowserSource::Own(OwnChrome { wanted: wanted.into() }));
        }
        Ok(BrowserSource::Remote(Endpoint::new(endpoint, &self.headers)?))
    }

    pub fn upstream(&self) -> anyhow::Result<Option<Upstream>> {
        self.proxy
            .as_ref()
            .map(|url| Upstream::parse(url.expose_secret()).map_err(Error::msg))
            .transpose()
    }
}

/// Paths on this machine, which only the operator can name.
#[derive(Clone, Default)]
pub struct FileSpec {
    pub uploads: Vec<PathBuf>,
    /// Parameters may name files in it.
    pub upload_dir: Option<PathBuf>,
    /// Without a folder, downloads are not kept.
    pub downloads: Option<PathBuf>,
    pub reuse_downloads: bool,
    pub login: Option<PathBuf>,
    pub save_login: Option<PathBuf>,
    pub trace: Option<PathBuf>,
    /// The goal's memory.
    pub recipe: Option<PathBuf>,
}

/// What a server keeps for a tenant, in place of the files in a [`FileSpec`].
#[derive(Clone, Default)]
pub struct StoredInputs {
    pub login: Option<SecretString>,
    /// Empty if it is yet to be learnt.
    pub recipe: Option<String>,
}

/// What a run knows of the sheet that its parameters come from.
#[derive(Clone, Default)]
pub struct SheetSpec {
    /// Each row's own parameters, where the run stands for a group.
    pub rows: Vec<Vec<(String, String)>>,
    /// A blank value empties its field, where it would otherwise leave it.
    pub clears_blanks: bool,
}

#[derive(Clone)]
pub struct RunSpec {
    pub goal: PluginSpec,
    pub url: Given,
    /// Values for `{{name}}` in the URL and in settings.
    pub parameters: Vec<(String, String)>,
    pub sheet: SheetSpec,
    pub policies: PolicySpecs,
    pub permits: PermitSpec,
    /// Files of public keys. With any, a plugin that is not bundled must be signed by one of them.
    pub trusted_keys: Vec<PathBuf>,
    /// What policies are told in place of a goal's settings, where there is no goal.
    pub client_settings: Map<String, Value>,
    pub allow: Vec<Given>,
    /// The operator's alone.
    pub allow_private: Vec<String>,
    pub block: Vec<String>,
    pub strict_network: bool,
    /// Whether a start page is granted even where a parameter chose its origin.
    pub grants_chosen_start: bool,
    /// In a test case, takes the place of the origins that the goal declares.
    pub stand_in_origin: Option<String>,
    /// None for a run that is a job of its own.
    pub job_memory: Option<Arc<dyn JobMemory>>,
    pub secrets: Vec<SecretSpec>,
    pub limits: LimitOverrides,
    /// Where `limits` are a tenant's: the operator's, which are both the default and the most.
    pub ceiling: Option<Limits>,
    pub model: Option<Model>,
    pub browser: BrowserSpec,
    pub files: FileSpec,
    pub stored: StoredInputs,
    /// Takes a screenshot in steps where the goal takes none.
    pub screenshots: bool,
}

impl RunSpec {
    pub fn new(goal: PluginSpec, url: Given) -> Self {
        Self {
            goal,
            url,
            parameters: Vec::new(),
            sheet: SheetSpec::default(),
            policies: PolicySpecs::default(),
            permits: PermitSpec::default(),
            trusted_keys: Vec::new(),
            client_settings: Map::new(),
            allow: Vec::new(),
            allow_private: Vec::new(),
            block: Vec::new(),
            strict_network: false,
            grants_chosen_start: true,
            stand_in_origin: None,
            job_memory: None,
            secrets: Vec::new(),
            limits: LimitOverrides::default(),
            ceiling: None,
            model: None,
            browser: BrowserSpec::default(),
            files: FileSpec::default(),
            stored: StoredInputs::default(),
            screenshots: false,
        }
    }

    pub fn has_goal(&self) -> bool {
        !matches!(self.goal.source, PluginSource::Client)
    }

    /// `suggested_steps` is the goal's own step limit, which lowers the default.
    pub fn limits(&self, suggested_steps: Option<u32>) -> Limits {
        let mut defaults = self.ceiling.clone().unwrap_or_default();
        // A recipe's steps cost nothing, so such a run gets more of them, and about as many model calls as any other.
        if self.files.recipe.is_some() && self.ceiling.is_none() && self.limits.max_steps.is_none() {
            defaults.max_model_calls = Some(MODEL_CALLS_WITH_RECIPE);
            defaults.max_steps.0 *= STEPS_PER_MODEL_CALL;
        }
        if self.browser.teacher.is_some() {
            defaults.timeout = TIME_WITH_TEACHER;
            defaults.max_steps.0 = STEPS_WITH_TEACHER;
        }
        if let Some(calls) = self.limits.max_model_calls.filter(|calls| calls.0 > 0) {
            defaults.max_steps.0 = calls.0.saturating_mul(STEPS_PER_MODEL_CALL);
        }
        if let Some(steps) = suggested_steps {
            defaults.max_steps.0 = defaults.max_steps.0.min(steps.max(1).into());
        }
        let limits = self.limits.applied_to(&defaults);
        match &self.ceiling {
            Some(ceiling) => limits.within(ceiling),
            None => limits,
        }
    }
}
