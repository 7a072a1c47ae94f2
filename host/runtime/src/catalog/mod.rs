//! Where plugins come from: the binary itself, a file, or a registry.

mod client;
pub mod file_signatures;
mod guarding;
mod keys;
pub mod oci;
mod registry;
mod signatures;
mod tokens;

pub use keys::{SigningKey, TrustedKeys};

use anyhow::{Context, bail, ensure};
use bucle_core::files::{blocking, read_capped};
use bucle_core::text::suggest;
use bucle_core::{Limits, sha256};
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
    "sign-in",
    "read-only",
    "no-payments",
    "stop-when",
    "require-output",
    "no-writes",
    "no-personal-data",
    "confine",
    "on-task",
    "permit",
    "ask-first",
    "write-cap"
);

/// A reference without its `@sha256:`, and the hash that follows that.
pub fn split_pin(reference: &str) -> (&str, Option<&str>) {
    reference
        .rsplit_once("@sha256:")
        .map_or((reference, None), |(place, hash)| (place, Some(hash)))
}

pub fn bundled(reference: &str) -> Option<&'static [u8]> {
    let (name, _) = split_pin(reference);
    BUNDLED.iter().find(|(known, _)| *known == name).map(|(_, bytes)| *bytes)
}

/// Whether a reference names a file, as opposed to a bundled plugin or one in a registry.
pub fn is_path(reference: &str) -> bool {
    !reference.starts_with(oci::SCHEME) && (reference.contains('/') || split_pin(reference).0.ends_with(".wasm"))
}

pub struct Catalog<'a> {
    sandbox: &'a Sandbox,
    pub trusted: TrustedKeys,
}

impl<'a> Catalog<'a> {
    /// With files of public keys, whatever is not bundled has to be signed by one of them.
    pub async fn new(sandbox: &'a Sandbox, trusted_keys: &[PathBuf]) -> anyhow::Result<Self> {
        let files = trusted_keys.to_vec();
        Ok(Self { sandbox, trusted: blocking(move || TrustedKeys::read(&files)).await? })
    }

    async fn read(&self, reference: &str, limits: &Limits) -> anyhow::Result<Cow<'static, [u8]>> {
        let most = limits.max_plugin_size;
        let (place, pin) = split_pin(reference);
        let path = PathBuf::from(place);
        let bytes = match bundled(place) {
            Some(bytes) => Cow::Borrowed(bytes),
            None => match blocking(move || read_capped(&path, most.0)).await {
                Err(error) if error.kind() == ErrorKind::FileTooLarge => bail!(too_large(most)),
                Err(_) if !is_path(place) => {
                    let hint = suggest(place, BUNDLED.iter().map(|(name, _)| *name));
                    bail!("it is neither a bundled plugin nor a .wasm file; {hint}")
                }
                read => read?.into(),
            },
        };
        if let Some(wanted) = pin {
            let hash = sha256(&bytes);
            ensure!(hash.eq_ignore_ascii_case(wanted), "it is not what was pinned: its digest is sha256:{hash}");
        }
        if bundled(place).is_none() && !self.trusted.is_empty() {
            file_signatures::verify(place.as_ref(), &bytes, &self.trusted).await?;
        }
        Ok(bytes)
    }

    /// With `grants`, the reference is a stranger's, and reaches no private address beyond them.
    async fn fetch(&self, reference: &str, limits: &Limits, grants: Option<Grants>) -> anyhow::Result<Arc<Plugin>> {
        if reference.starts_with(oci::SCHEME) {
            let pulled = oci::pull(reference, limits.max_plugin_size, grants, &self.trusted).await?;
            return self.sandbox.load_strangers(pulled.bytes.into(), limits).await;
        }
        let bytes = self.read(reference, limits).await?;
        match grants.is_some() && bundled(reference).is_none() {
            true => self.sandbox.load_strangers(bytes, limits).await,
            false => self.sandbox.load(bytes, limits).await,
        }
    }

    /// Loads a bundled name, a path or an `oci://` reference. Each may end in `@sha256:HEX`.
    pub async fn load(&self, reference: &str, limits: &Limits) -> anyhow::Result<Arc<Plugin>> {
        self.fetch(reference, limits, None)
            .await
            .with_context(|| format!("cannot use the plugin {reference}"))
    }

    /// Loads what a stranger's file refers to. It reaches no private address beyond `grants`, and passes for no
    /// bundled plugin.
    pub async fn load_shared(&self, reference: &str, limits: &Limits, grants: Grants) -> anyhow::Result<Arc<Plugin>> {
        let loading = async {
            let plugin = self.fetch(reference, limits, Some(grants)).await?;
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
