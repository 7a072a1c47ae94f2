//! `bucle plugin`

use super::Exit;
use super::support::output::{json_line, note, say};
use crate::catalog::{self, BUNDLED, oci};
use crate::domain::Limits;
use crate::sandbox::{Kind, Plugin, Sandbox, default_cache_folder};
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
    let (sandbox, limits) = (Sandbox::new(default_cache_folder())?, Limits::default());
    let load = async |reference: &str| catalog::load(&sandbox, reference, &limits).await;
    match command {
        Command::New { folder, policy, language } => {
            scaffold::create(&folder, if policy { Kind::Policy } else { Kind::Goal }, language)?;
            note(format!("Created {0}. Next: bucle plugin build {0}", folder.display()));
        }
        Command::Build { folder } => {
            let built = scaffold::build(&folder)?.display().to_string();
            // Loading it finds a wrong world now, and fills the cache for the first run.
            load(&built).await?;
            say(built);
        }
        Command::Inspect { plugin, json: true } => say(json_line(&facts(&*load(&plugin).await?))),
        Command::Inspect { plugin, json: false } => inspect(&*load(&plugin).await?),
        Command::List { json } => {
            let plugins = futures_util::future::try_join_all(BUNDLED.iter().map(|(name, _)| load(name))).await?;
            let line = |it: &Plugin| {
                format!("{:<16}{:<8}{}", it.manifest.name, it.kind().to_string(), it.manifest.description)
            };
            match json {
                true => say(json_line(&plugins.iter().map(|plugin| facts(plugin)).collect::<Vec<_>>())),
                false => plugins.iter().for_each(|plugin| say(line(plugin))),
            }
        }
        Command::Push { plugin, reference } => {
            say(oci::push(&*load(&plugin).await?, &reference)
                .await
                .with_context(|| format!("cannot push to {reference}"))?);
        }
        Command::Pull { reference, out } => {
            let pulled = oci::pull(&reference, limits.max_plugin_size)
                .await
                .with_context(|| format!("cannot pull {reference}"))?;
            let plugin =
                sandbox.load(pulled.bytes.into(), &limits).await.with_context(|| format!("cannot use {reference}"))?;
            let path = out.clone().unwrap_or_else(|| format!("{}.wasm", plugin.manifest.name).into());
            // The plugin chooses its own name, and must not replace someone else's file with it.
            let is_free = out.is_some() || std::fs::read(&path).ok().is_none_or(|existing| existing == *plugin.bytes);
            anyhow::ensure!(is_free, "{} exists; --out names the file to write", path.display());
            std::fs::write(&path, &plugin.bytes).with_context(|| format!("cannot write {}", path.display()))?;
            note(format!("Wrote {}", path.display()));
            say(pulled.pinned);
        }
    }
    Ok(0)
}

fn facts(plugin: &Plugin) -> Value {
    let mut facts = json!(plugin.manifest);
    let more = json!({"kind": plugin.kind(), "digest": plugin.digest, "size": plugin.bytes.len(),
        "imports": plugin.imports, "abilities": plugin.abilities});
    more.as_object().into_iter().flatten().for_each(|(key, value)| facts[key] = value.clone());
    facts
}

fn inspect(plugin: &Plugin) {
    let manifest = &plugin.manifest;
    say(format!("{} {} ({})\n{}", manifest.name, manifest.version, plugin.kind(), manifest.description));
    say(format!("\ndigest  {}\nsize    {} bytes", plugin.digest, plugin.bytes.len()));
    if plugin.kind() == Kind::Policy {
        say(format!("judges  {}", one_line(&manifest.actions.join(", "), 1000)));
    }
    say("\nSettings");
    for (name, schema) in manifest.settings["properties"].as_object().into_iter().flatten() {
        let is_required =
            manifest.settings["required"].as_array().is_some_and(|names| names.iter().any(|it| it == name));
        let mut form = schema
            .get("enum")
            .or(schema.get("type"))
            .map(|form| form.to_string().replace(['"', '[', ']'], ""))
            .unwrap_or_default();
        form = form.replace(",null", "").replace(',', " | ");
        form.extend(is_required.then_some(", required"));
        form.extend(
            schema.get("default").filter(|default| !default.is_null()).map(|default| format!(", default {default}")),
        );
        say(format!(
            "  {}",
            one_line(&format!("{name} ({form}): {}", schema["description"].as_str().unwrap_or_default()), 400)
        ));
    }
    say("\nImports from the host");
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    plugin
        .abilities
        .iter()
        .filter_map(|it| it.split_once('.'))
        .for_each(|(group, name)| groups.entry(group).or_default().push(name));
    groups.iter().for_each(|(group, names)| say(format!("  {group:<12}{}", names.join(", "))));
    if plugin.imports.iter().any(|name| name.starts_with("wasi:")) {
        say("  WASI        clock, randomness and the log; it gets no files, environment or sockets");
    }
}
