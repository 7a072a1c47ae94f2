//! `bucle plugin`

use super::Exit;
use super::support::output::{json_line, note, say};
use crate::catalog::{self, BUNDLED, oci};
use crate::domain::Limits;
use crate::files::blocking;
use crate::sandbox::{Plugin, PluginKind, Sandbox, default_cache_folder};
use crate::scaffold::{self, Language};
use crate::text::one_line;
use anyhow::Context;
use serde_json::{Value, json};
use std::{collections::BTreeMap, path::PathBuf};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Writes a working plugin project, named after its folder
    New {
        /// A folder that is empty or does not exist yet
        #[arg(value_name = "DIR")]
        folder: PathBuf,
        /// Writes a policy instead of a goal
        #[arg(long)]
        policy: bool,
        /// The language to write it in
        #[arg(long, value_name = "LANGUAGE", default_value = "rust", visible_alias = "lang")]
        language: Language,
    },
    /// Builds a plugin project to DIR/NAME.wasm
    Build {
        /// The project's folder
        #[arg(value_name = "DIR", default_value = ".")]
        folder: PathBuf,
    },
    /// Shows what a plugin is, what it takes and what it can ask of the host
    Inspect {
        /// A bundled name, a .wasm file or an oci:// reference
        #[arg(value_name = "PLUGIN")]
        plugin: String,
        /// Prints one JSON object
        #[arg(long)]
        json: bool,
    },
    /// Shows the bundled plugins
    List {
        /// Prints a JSON array
        #[arg(long)]
        json: bool,
    },
    /// Uploads a plugin to an OCI registry, and prints its reference with the digest
    Push {
        /// A .wasm file
        #[arg(value_name = "PLUGIN")]
        plugin: String,
        /// Such as oci://registry.example/team/name:1.0
        #[arg(value_name = "REFERENCE")]
        reference: String,
    },
    /// Downloads a plugin from an OCI registry, and prints its reference with the digest
    Pull {
        /// An oci:// reference with a tag or a digest
        #[arg(value_name = "REFERENCE")]
        reference: String,
        /// The file to write [default: NAME.wasm, unless another file has that name]
        #[arg(long, value_name = "FILE")]
        out: Option<PathBuf>,
    },
}

pub async fn run(command: Command) -> Exit {
    let sandbox = Sandbox::new(default_cache_folder())?;
    let limits = Limits::default();
    let load = async |reference: &str| catalog::load(&sandbox, reference, &limits).await;
    match command {
        Command::New { folder, policy, language } => {
            let kind = if policy { PluginKind::Policy } else { PluginKind::Goal };
            let project = folder.clone();
            blocking(move || scaffold::create(&project, kind, language)).await?;
            note(format!("Created {0}. Next: bucle plugin build {0}", folder.display()));
        }
        Command::Build { folder } => {
            let built = blocking(move || scaffold::build(&folder)).await?.display().to_string();
            // Loading it finds a wrong world now, and fills the cache for the first run.
            load(&built).await?;
            say(built)?;
        }
        Command::Inspect { plugin, json: true } => say(json_line(&facts(&*load(&plugin).await?)))?,
        Command::Inspect { plugin, json: false } => say(description(&*load(&plugin).await?))?,
        Command::List { json } => {
            let plugins = futures_util::future::try_join_all(BUNDLED.iter().map(|(name, _)| load(name))).await?;
            if json {
                say(json_line(&plugins.iter().map(|plugin| facts(plugin)).collect::<Vec<_>>()))?;
                return Ok(0);
            }
            for plugin in plugins {
                let manifest = &plugin.manifest;
                say(format!("{:<16}{:<8}{}", manifest.name, plugin.kind().to_string(), manifest.description))?;
            }
        }
        Command::Push { plugin, reference } => {
            let pushed = oci::push(&*load(&plugin).await?, &reference).await;
            say(pushed.with_context(|| format!("cannot push to {reference}"))?)?;
        }
        Command::Pull { reference, out } => {
            let pulled = oci::pull(&reference, limits.max_plugin_size, None)
                .await
                .with_context(|| format!("cannot pull {reference}"))?;
            let plugin = sandbox
                .load(pulled.bytes.into(), &limits)
                .await
                .with_context(|| format!("cannot use {reference}"))?;
            let path = out.clone().unwrap_or_else(|| format!("{}.wasm", plugin.manifest.name).into());
            // The plugin chooses its own name, and must not replace someone else's file with it.
            let is_free =
                out.is_some() || tokio::fs::read(&path).await.ok().is_none_or(|existing| existing == *plugin.bytes);
            anyhow::ensure!(is_free, "{} exists; --out names the file to write", path.display());
            tokio::fs::write(&path, &plugin.bytes)
                .await
                .with_context(|| format!("cannot write {}", path.display()))?;
            note(format!("Wrote {}", path.display()));
            say(pulled.pinned)?;
        }
    }
    Ok(0)
}

fn facts(plugin: &Plugin) -> Value {
    let mut facts = json!(plugin.manifest);
    facts["kind"] = json!(plugin.kind());
    facts["digest"] = json!(plugin.digest);
    facts["size"] = json!(plugin.bytes.len());
    facts["imports"] = json!(plugin.imports);
    facts["abilities"] = json!(plugin.abilities);
    facts
}

fn setting_line(name: &str, schema: &Value, is_required: bool) -> String {
    let kinds = schema.get("enum").or(schema.get("type")).map(Value::to_string).unwrap_or_default();
    let mut form = kinds.replace(['"', '[', ']'], "").replace(",null", "").replace(',', " | ");
    if is_required {
        form += ", required";
    }
    if let Some(default) = schema.get("default").filter(|default| !default.is_null()) {
        form += &format!(", default {default}");
    }
    one_line(&format!("{name} ({form}): {}", schema["description"].as_str().unwrap_or_default()), 400)
}

fn description(plugin: &Plugin) -> String {
    let manifest = &plugin.manifest;
    let mut lines = vec![
        format!("{} {} ({})", manifest.name, manifest.version, plugin.kind()),
        manifest.description.clone(),
        format!("\ndigest  {}", plugin.digest),
        format!("size    {} bytes", plugin.bytes.len()),
    ];
    if plugin.kind() == PluginKind::Policy {
        lines.push(format!("judges  {}", one_line(&manifest.actions.join(", "), 1000)));
    }

    lines.push("\nSettings".into());
    let required = manifest.settings["required"].as_array().map_or(&[][..], Vec::as_slice);
    for (name, schema) in manifest.settings["properties"].as_object().into_iter().flatten() {
        lines.push(format!("  {}", setting_line(name, schema, required.iter().any(|listed| listed == name))));
    }

    lines.push("\nImports from the host".into());
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for (group, name) in plugin.abilities.iter().filter_map(|ability| ability.split_once('.')) {
        groups.entry(group).or_default().push(name);
    }
    for (group, names) in groups {
        lines.push(format!("  {group:<12}{}", names.join(", ")));
    }
    if plugin.imports.iter().any(|name| name.starts_with("wasi:")) {
        lines.push("  WASI        clock, randomness and the log; it gets no files, environment or sockets".into());
    }
    lines.join("\n")
}
