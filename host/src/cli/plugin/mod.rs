//! `bucle plugin`

mod inspect;
mod test;

use super::Exit;
use super::support::flags::TrustFlags;
use super::support::output::{json_line, note, say};
use super::support::projects;
use crate::scaffold::{self, Language};
use anyhow::Context;
use bucle_core::Limits;
use bucle_core::files::blocking;
use bucle_runtime::catalog::{BUNDLED, Catalog, SigningKey, file_signatures, is_path, oci, split_pin};
use bucle_sandbox::{PluginKind, Sandbox, default_cache_folder};
use inspect::{description, facts};
use std::path::PathBuf;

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
    /// Builds a project, and runs the cases in its tests folder, in a real browser and with no key
    Test(test::Args),
    /// Shows what a plugin is, what it takes and what it may do
    Inspect {
        /// A bundled name, a .wasm file, a project or an oci:// reference
        #[arg(value_name = "PLUGIN")]
        plugin: String,
        /// Prints one JSON object
        #[arg(long)]
        json: bool,
        #[command(flatten)]
        trust: TrustFlags,
    },
    /// Shows the bundled plugins
    List {
        /// Prints a JSON array
        #[arg(long)]
        json: bool,
    },
    /// Uploads a plugin to an OCI registry, and prints its reference with the digest
    Push {
        /// A .wasm file, a project, or an oci:// reference to copy
        #[arg(value_name = "PLUGIN")]
        plugin: String,
        /// Such as oci://registry.example/team/name:1.0
        #[arg(value_name = "REFERENCE")]
        reference: String,
        /// Signs it with a private key, such as cosign.key, whose password is in COSIGN_PASSWORD
        #[arg(long, value_name = "KEY")]
        sign: Option<PathBuf>,
        #[command(flatten)]
        trust: TrustFlags,
    },
    /// Signs a file, and writes the signature beside it
    Sign {
        /// A .wasm file or a project
        #[arg(value_name = "PLUGIN")]
        plugin: String,
        /// A private key, such as cosign.key, whose password is in COSIGN_PASSWORD
        #[arg(long, value_name = "KEY")]
        key: PathBuf,
    },
    /// Downloads a plugin from an OCI registry, and prints its reference with the digest
    Pull {
        /// An oci:// reference with a tag or a digest
        #[arg(value_name = "REFERENCE")]
        reference: String,
        /// The file to write [default: NAME.wasm, unless another file has that name]
        #[arg(long, value_name = "FILE")]
        out: Option<PathBuf>,
        #[command(flatten)]
        trust: TrustFlags,
    },
}

fn signing_key(file: PathBuf) -> anyhow::Result<SigningKey> {
    SigningKey::read(&file, &std::env::var("COSIGN_PASSWORD").unwrap_or_default())
}

pub async fn run(command: Command) -> Exit {
    let sandbox = Sandbox::new(default_cache_folder())?;
    let limits = Limits::default();
    let trusted_keys = match &command {
        Command::Inspect { trust, .. } | Command::Push { trust, .. } | Command::Pull { trust, .. } => &trust.keys[..],
        _ => &[],
    };
    let catalog = Catalog::new(&sandbox, trusted_keys).await?;
    let load = async |reference: &str| catalog.load(&projects::built(reference).await?, &limits).await;
    match command {
        Command::New { folder, policy, language } => {
            let kind = if policy { PluginKind::Policy } else { PluginKind::Goal };
            let project = folder.clone();
            blocking(move || scaffold::create(&project, kind, language)).await?;
            note(format!("Created {0}. Next: bucle plugin test {0}", folder.display()));
        }
        Command::Build { folder } => {
            let built = blocking(move || scaffold::build(&folder)).await?.display().to_string();
            // Loading it finds a wrong world now, and fills the cache for the first run.
            load(&built).await?;
            say(built)?;
        }
        Command::Test(args) => return test::run(args).await,
        Command::Inspect { plugin, json: true, .. } => say(json_line(&facts(&*load(&plugin).await?)))?,
        Command::Inspect { plugin, json: false, .. } => say(description(&*load(&plugin).await?))?,
        Command::List { json } => {
            let plugins = futures_util::future::try_join_all(BUNDLED.iter().map(|(name, _)| load(name))).await?;
            if json {
                say(json_line(&plugins.iter().map(|plugin| facts(plugin)).collect::<Vec<_>>()))?;
                return Ok(0);
            }
            for plugin in plugins {
                let manifest = &plugin.manifest;
                say(format!("{:<18}{:<8}{}", manifest.name, plugin.kind().to_string(), manifest.description))?;
            }
        }
        Command::Push { plugin, reference, sign, .. } => {
            let key = blocking(move || sign.map(signing_key).transpose()).await?;
            let pushed = oci::push(&*load(&plugin).await?, &reference, key.as_ref()).await;
            say(pushed.with_context(|| format!("cannot push to {reference}"))?)?;
        }
        Command::Sign { plugin, key } => {
            let file = projects::built(&plugin).await?;
            anyhow::ensure!(is_path(&file), "only a file is signed so; `bucle plugin push --sign` signs in a registry");
            let plugin = load(&file).await?;
            let bundle = file_signatures::bundle_for(&plugin.bytes, &blocking(move || signing_key(key)).await?)?;
            let path = file_signatures::bundle_path(split_pin(&file).0.as_ref());
            tokio::fs::write(&path, bundle)
                .await
                .with_context(|| format!("cannot write {}", path.display()))?;
            say(path.display().to_string())?;
        }
        Command::Pull { reference, out, .. } => {
            let pulled = oci::pull(&reference, limits.max_plugin_size, None, &catalog.trusted)
                .await
                .with_context(|| format!("cannot pull {reference}"))?;
            let plugin = sandbox
                .load_strangers(pulled.bytes.into(), &limits)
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
