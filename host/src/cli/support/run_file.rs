//! Run files. People share them, so one can choose no endpoint, secret, local file or private address.

use anyhow::{Context, bail, ensure};
use bucle_core::files::{read_text_file, toml_file};
use bucle_core::text::suggest;
use bucle_core::{Identity, Limit, LimitOverrides};
use bucle_runtime::catalog::{self, oci};
use bucle_runtime::{Author, PluginSpec, Setting};
use serde::Deserialize;
use serde_json::{Map, Value};
use std::path::{Path, PathBuf};
use url::Url;

const KEYS: &[&str] = &[
    "goal",
    "url",
    "allow",
    "strict_network",
    "settings",
    "policies",
    "limits",
    "recipe",
    "permit",
    "user_agent",
    "locale",
    "timezone",
];
const POLICY_KEYS: &[&str] = &["policy", "settings", "monitor"];
const FLAGS_ONLY: &[&str] = &[
    "model",
    "model_url",
    "model_api",
    "model_header",
    "reasoning_effort",
    "browser",
    "secret",
    "allow_private",
    "upload",
    "upload_dir",
    "out",
    "trace",
    "downloads",
    "reuse_downloads",
    "login",
    "save_login",
    "save_permit",
    "rehearse",
    "policy_model",
    "http_auth",
    "totp",
    "trust_cert",
    "trust_key",
    "proxy",
    "headed",
    "browser_header",
];

#[derive(Default, Deserialize)]
#[serde(default)]
struct PolicyEntry {
    policy: String,
    settings: Map<String, Value>,
    monitor: bool,
}

#[derive(Default)]
pub struct RunFile {
    pub goal: Option<String>,
    pub url: Option<String>,
    pub allow: Vec<String>,
    pub strict_network: bool,
    pub settings: Vec<(String, Setting)>,
    pub policies: Vec<PluginSpec>,
    pub limits: LimitOverrides,
    pub recipe: Option<PathBuf>,
    pub permit: Option<PathBuf>,
    pub identity: Identity,
}

/// Spells a table's keys with underscores, and refuses those that are not `known`.
fn checked(table: Value, known: &[&str]) -> anyhow::Result<Map<String, Value>> {
    let Value::Object(table) = table else { bail!("expected a table with the keys {}", known.join(", ")) };
    let mut respelt = Map::new();
    for (key, value) in table {
        let key = key.replace('-', "_");
        ensure!(respelt.insert(key.clone(), value).is_none(), "`{key}` is given twice; keep one");
    }
    let table = respelt;
    if let Some(key) = table.keys().find(|key| !known.contains(&key.as_str())) {
        if let Some(flag) = FLAGS_ONLY.iter().find(|flag| *flag == key || key.strip_suffix('s') == Some(flag)) {
            bail!("a run file cannot set `{key}`, since people share run files; pass --{}", flag.replace('_', "-"));
        }
        ensure!(Limit::named(key).is_none(), "`{key}` belongs under [limits]");
        bail!("unknown key `{key}`; {}", suggest(key, known.iter().copied()));
    }
    Ok(table)
}

/// A path is relative to the run file.
fn locate(reference: &str, folder: &Path) -> anyhow::Result<String> {
    let reference = reference.trim();
    if reference.starts_with(oci::SCHEME) {
        let registry = Url::parse(&format!("https://{}", oci::parse(reference)?.registry()))?;
        let is_literal = registry.domain().is_none_or(|name| name == "localhost");
        ensure!(!is_literal, "a run file cannot name a registry by its address; give {reference} on the command line");
    }
    Ok(if catalog::is_path(reference) {
        Path::new(".").join(folder).join(reference).display().to_string()
    } else {
        reference.into()
    })
}

fn is_beside(name: &str) -> bool {
    !name.contains('\\') && bucle_os::System::THIS.is_file_name(name)
}

/// The goal reads and replaces its recipe, so a run file can name none but its own.
fn recipe_beside(run_file: &Path, name: &str) -> anyhow::Result<PathBuf> {
    let own = run_file.with_extension("json");
    let own_name = own.file_name().unwrap_or_default();
    let name = name.trim().trim_start_matches("./");
    let is_named_a_recipe = name.ends_with("recipe.json") && is_beside(name);
    ensure!(
        own_name == name || is_named_a_recipe,
        "its recipe must lie beside it, and be called {} or end in recipe.json; pass --recipe for another",
        own_name.display()
    );
    let path = run_file.with_file_name(name);
    ensure!(!path.is_symlink(), "its recipe is a link to another file; pass --recipe for that one");
    Ok(path)
}

/// A file that is no permit is quoted in the error, so a run file cannot name just any.
fn permit_beside(run_file: &Path, name: &str) -> anyhow::Result<PathBuf> {
    let name = name.trim().trim_start_matches("./");
    let path = run_file.with_file_name(name);
    let is_own = name.ends_with("permit.json") && is_beside(name) && !path.is_symlink();
    ensure!(is_own, "its permit must lie beside it, and end in permit.json; pass --permit for another");
    Ok(path)
}

/// People paste schemas into run files as JSON text, so text gets its type from the plugin.
fn shared_settings(settings: Map<String, Value>) -> Vec<(String, Setting)> {
    let setting = |value| match value {
        Value::String(text) => Setting::Text(Author::SharedFile.gives(text)),
        other => Setting::Json(other),
    };
    settings.into_iter().map(|(key, value)| (key, setting(value))).collect()
}

fn take<T: serde::de::DeserializeOwned + Default>(table: &mut Map<String, Value>, key: &str) -> anyhow::Result<T> {
    let Some(value) = table.remove(key) else { return Ok(T::default()) };
    serde_json::from_value(value).with_context(|| format!("`{key}` has the wrong form"))
}

impl RunFile {
    pub fn read(path: &Path) -> anyhow::Result<Self> {
        let text = read_text_file(path)?;
        Self::parse(&text, path).with_context(|| format!("cannot use the run file {}", path.display()))
    }

    fn parse(text: &str, path: &Path) -> anyhow::Result<Self> {
        let folder = path.parent().unwrap_or(path);
        let mut table = checked(toml_file::parse(text)?.into(), KEYS)?;
        let mut policies = Vec::new();
        for entry in take::<Vec<Value>>(&mut table, "policies")? {
            let entry = if entry.is_string() { serde_json::json!({"policy": entry}) } else { entry };
            let entry: PolicyEntry =
                serde_json::from_value(checked(entry, POLICY_KEYS)?.into()).context("a policy has the wrong form")?;
            ensure!(!entry.policy.is_empty(), "each of `policies` needs a `policy`");
            let policy = PluginSpec::given(Author::SharedFile.gives(locate(&entry.policy, folder)?));
            policies.push(PluginSpec { settings: shared_settings(entry.settings), monitor: entry.monitor, ..policy });
        }
        Ok(Self {
            goal: take::<Option<String>>(&mut table, "goal")?
                .map(|goal| locate(&goal, folder))
                .transpose()?,
            url: take(&mut table, "url")?,
            allow: take(&mut table, "allow")?,
            strict_network: take(&mut table, "strict_network")?,
            settings: shared_settings(take(&mut table, "settings")?),
            limits: LimitOverrides::from_map(take(&mut table, "limits")?)?,
            recipe: take::<Option<String>>(&mut table, "recipe")?
                .map(|name| recipe_beside(path, &name))
                .transpose()?,
            permit: take::<Option<String>>(&mut table, "permit")?
                .map(|name| permit_beside(path, &name))
                .transpose()?,
            policies,
            identity: Identity {
                user_agent: take(&mut table, "user_agent")?,
                locale: take(&mut table, "locale")?,
                timezone: take(&mut table, "timezone")?,
            },
        })
    }
}
