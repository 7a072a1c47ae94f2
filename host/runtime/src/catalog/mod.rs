//! Where plugins come from: the binary itself, a file, or a registry.

mod client;
mod guarding;
mod keys;
pub mod oci;
mod registry;
mod signatures;
mod tokens;

pub use keys::{SigningKey, TrustedKeys};

use anyhow::{Context, bail, ensure};
use bucle_core::Limits;
use bucle_core::files::{blocking, read_capped};
use bucle_core::text::suggest;
use bucle_guard::Grants;
use bucle_sandbox::{Plugin, Sandbox, too_large};
use std::{borrow::Cow, io::ErrorKind, path::PathBuf, sync::Arc};

macro_rules! bundled {
    ($($name:literal),*) => {
        &[$(($name, include_bytes!(concat!("../../assets/", $name, ".wasm")))),*]
    };
}

/// Built by `scripts/build-plugins` and committed, so that installing Bucle needs no wasm toolchain.
/// As a constant, it would be copied into the binary for each crate that uses it.
pub static BUNDLED: &[(&str, &[u8])] = bundled!(
    "first-author",
    "task",
    "extract",
    "computer-use",
    "read-only",
    "no-payments",
    "stop-when",
    "require-output",
    "no-writes",
    "no-personal-data",
    "confine",
    "on-task",
    "permit",
    "ask-first"
);

pub fn bundled(name: &str) -> Option<&'static [u8]> {
    BUNDLED.iter().find(|(known, _)| *known == name).map(|(_, bytes)| *bytes)
}

/// Whether a reference names a file, as opposed to a bundled plugin or one in a registry.
pub fn is_path(reference: &str) -> bool {
    !reference.starts_with(oci::SCHEME) && (reference.contains('/') || reference.ends_with(".wasm"))
}

pub struct Catalog<'a> {
    sandbox: &'a Sandbox,
    pub trusted: TrustedKeys,
}

impl<'a> Catalog<'a> {
    /// With files of public keys, whatever comes from a registry has to be signed by one of them.
    pub async fn new(sandbox: &'a Sandbox, trusted_keys: &[PathBuf]) -> anyhow::Result<Self> {
        let files = trusted_keys.to_vec();
        Ok(Self { sandbox, trusted: blocking(move || TrustedKeys::read(&files)).await? })
    }

    async fn fetch(
        &self,
        reference: &str,
        limits: &Limits,
        grants: Option<Grants>,
    ) -> anyhow::Result<Cow<'static, [u8]>> {
        let most = limits.max_plugin_size;
        if let Some(bytes) = bundled(reference) {
            return Ok(bytes.into());
        }
        if reference.starts_with(oci::SCHEME) {
            return Ok(oci::pull(reference, most, grants, &self.trusted).await?.bytes.into());
        }
        let path = PathBuf::from(reference);
        match blocking(move || read_capped(&path, most.0)).await {
            Err(error) if error.kind() == ErrorKind::FileTooLarge => Err(too_large(most).into()),
            Err(_) if !is_path(reference) => {
                let hint = suggest(reference, BUNDLED.iter().map(|(name, _)| *name));
                bail!("it is neither a bundled plugin nor a .wasm file; {hint}")
            }
            read => Ok(read?.into()),
        }
    }

    /// Loads a bundled name, a path or an `oci://` reference.
    pub async fn load(&self, reference: &str, limits: &Limits) -> anyhow::Result<Arc<Plugin>> {
        let loading = async { self.sandbox.load(self.fetch(reference, limits, None).await?, limits).await };
        loading.await.with_context(|| format!("cannot use the plugin {reference}"))
    }

    /// Loads what a stranger's file refers to. It reaches no private address beyond `grants`, and passes for no
    /// bundled plugin.
    pub async fn load_shared(&self, reference: &str, limits: &Limits, grants: Grants) -> anyhow::Result<Arc<Plugin>> {
        let loading = async {
            let is_file = bundled(reference).is_none() && !reference.starts_with(oci::SCHEME);
            let dodges_signing = is_file && !self.trusted.is_empty();
            ensure!(!dodges_signing, "a file has no signature; if you trust it, name it yourself");
            let plugin = self.sandbox.load(self.fetch(reference, limits, Some(grants)).await?, limits).await?;
            let name = &plugin.manifest.name;
            let letters = |name: &str| name.to_ascii_lowercase().replace(['-', '_'], "");
            let namesake = BUNDLED.iter().find(|(known, _)| letters(known) == letters(name));
            ensure!(
                namesake.is_none_or(|(_, bytes)| **bytes == *plugin.bytes),
                "it calls itself {name}, and is not the bundled plugin of that name; if you trust it, name it yourself"
            );
            Ok(plugin)
        };
        loading.await.with_context(|| format!("cannot use the plugin {reference}"))
    }
}
