//! Where plugins come from: the binary itself, a file, or a registry.

pub mod oci;

use crate::domain::Limits;
use crate::sandbox::{Plugin, Sandbox};
use crate::text::{read_capped, suggest};
use anyhow::{Context, bail};
use std::{borrow::Cow, io::ErrorKind, path::Path, sync::Arc};

macro_rules! bundled {
    ($($name:literal),*) => {
        &[$(($name, include_bytes!(concat!("../../assets/plugins/", $name, ".wasm")))),*]
    };
}

/// Built by `scripts/build-plugins` and committed, so that installing Bucle needs no wasm toolchain.
pub const BUNDLED: &[(&str, &[u8])] =
    bundled!("first-author", "task", "extract", "read-only", "no-payments", "stop-when", "require-output");

pub fn bundled(name: &str) -> Option<&'static [u8]> {
    BUNDLED.iter().find(|(known, _)| *known == name).map(|(_, bytes)| *bytes)
}

/// Whether a reference names a file, as opposed to a bundled plugin or one in a registry.
pub fn is_path(reference: &str) -> bool {
    !reference.starts_with(oci::SCHEME) && (reference.contains('/') || reference.ends_with(".wasm"))
}

async fn fetch(reference: &str, limits: &Limits) -> anyhow::Result<Cow<'static, [u8]>> {
    let most = limits.max_plugin_size;
    if let Some(bytes) = bundled(reference) {
        return Ok(bytes.into());
    }
    if reference.starts_with(oci::SCHEME) {
        return Ok(oci::pull(reference, most).await?.bytes.into());
    }
    if !is_path(reference) && !Path::new(reference).is_file() {
        bail!(
            "it is neither a bundled plugin nor a .wasm file; {}",
            suggest(reference, BUNDLED.iter().map(|(name, _)| *name))
        );
    }
    match read_capped(reference.as_ref(), most.0) {
        Err(error) if error.kind() == ErrorKind::FileTooLarge => {
            bail!("it is larger than {most}; --max-plugin-size raises that")
        }
        read => Ok(read?.into()),
    }
}

/// Loads a bundled name, a path or an `oci://` reference.
pub async fn load(sandbox: &Sandbox, reference: &str, limits: &Limits) -> anyhow::Result<Arc<Plugin>> {
    let loading = async { sandbox.load(fetch(reference, limits).await?, limits).await };
    loading.await.with_context(|| format!("cannot use the plugin {reference}"))
}
