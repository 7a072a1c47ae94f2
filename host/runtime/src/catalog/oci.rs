//! Plugins in OCI registries, in the standard Wasm layout: one `application/wasm` layer and a Wasm config.

use super::keys::{SigningKey, TrustedKeys};
use super::registry::{MAX_MANIFEST, Registry, digest_of, exchanging};
use super::signatures;
use anyhow::{Context, bail, ensure};
use bucle_core::Size;
use bucle_core::files::{blocking, read_capped, write_new};
use bucle_guard::Grants;
use bucle_sandbox::{Plugin, default_cache_folder, too_large};
use oci_client::manifest::{OCI_IMAGE_MEDIA_TYPE, OciDescriptor, OciImageManifest};
use oci_client::{Reference, RegistryOperation};
use serde_json::json;
use std::path::PathBuf;
use std::time::SystemTime;

pub const SCHEME: &str = "oci://";
const CONFIG_TYPE: &str = "application/vnd.wasm.config.v0+json";
const LAYER_TYPE: &str = "application/wasm";

pub struct Pulled {
    pub bytes: Vec<u8>,
    /// A reference that always means these bytes.
    pub pinned: String,
}

pub fn parse(reference: &str) -> anyhow::Result<Reference> {
    const FORM: &str = "a reference looks like oci://registry.example/team/name:tag, or ends in @sha256:…";
    let reference = reference.strip_prefix(SCHEME).unwrap_or(reference);
    // The parser would take a name without one for a public registry's, where anyone can publish.
    let host = reference.split_once('/').map(|(host, _)| host);
    ensure!(host.is_some_and(|host| host.contains(['.', ':']) || host == "localhost"), "it names no registry; {FORM}");
    reference.parse().context(FORM)
}

fn pinned(reference: &Reference, manifest: &[u8]) -> String {
    format!("{SCHEME}{}/{}@{}", reference.registry(), reference.repository(), digest_of(manifest))
}

fn cache_path(digest: &str) -> Option<PathBuf> {
    let hash = digest
        .strip_prefix("sha256:")
        .filter(|hash| hash.bytes().all(|digit| digit.is_ascii_hexdigit()))?;
    Some(default_cache_folder()?.join("oci").join(hash))
}

/// A damaged copy is removed, so that it can be fetched again.
fn cached(digest: &str, most: u64) -> Option<Vec<u8>> {
    let path = cache_path(digest)?;
    let bytes = Some(read_capped(&path, most).ok()?).filter(|bytes| digest_of(bytes) == digest);
    if bytes.is_none() {
        let _ = std::fs::remove_file(path);
    }
    bytes
}

fn only_layer(manifest: &[u8], most: Size) -> anyhow::Result<OciDescriptor> {
    let manifest: OciImageManifest =
        serde_json::from_slice(manifest).context("its manifest is not that of a Wasm artifact")?;
    let [layer] = &manifest.layers[..] else {
        bail!("it has {} layers, and a Wasm artifact has one", manifest.layers.len())
    };
    ensure!(manifest.config.media_type == CONFIG_TYPE && layer.media_type == LAYER_TYPE, "it is not a Wasm artifact");
    ensure!(layer.size as u64 <= most.0, too_large(most));
    Ok(layer.clone())
}

/// The digest may be the manifest's, or the plugin's own.
fn from_cache(reference: &Reference, most: Size) -> anyhow::Result<Option<Pulled>> {
    let Some(manifest) = reference.digest().and_then(|digest| cached(digest, most.0.max(MAX_MANIFEST))) else {
        return Ok(None);
    };
    if manifest.starts_with(b"\0asm") {
        return Ok(Some(Pulled { pinned: format!("{SCHEME}{}", reference.whole()), bytes: manifest }));
    }
    let bytes = cached(&only_layer(&manifest, most)?.digest, most.0);
    Ok(bytes.map(|bytes| Pulled { bytes, pinned: pinned(reference, &manifest) }))
}

/// Where the digest is the plugin's own, the tag leads to its manifest.
async fn manifest_of(registry: &Registry, reference: &Reference, most: Size) -> anyhow::Result<Vec<u8>> {
    const MISSING: &str = "the registry has no such tag or digest";
    // Some registries answer 500 when they are asked for a file as if it were a manifest.
    let found = registry.manifest(reference).await.and_then(|found| found.context(MISSING));
    let (Err(trouble), Some(digest)) = (&found, reference.digest()) else { return found };
    let tag = reference.tag().unwrap_or("latest");
    let manifest = registry.manifest(&registry.tagged(tag.into())).await?;
    let manifest = manifest
        .with_context(|| format!("{trouble:#}; a plugin's own digest takes its tag too, as in name:1.0@sha256:…"))?;
    let now = only_layer(&manifest, most)?.digest;
    ensure!(now == digest, "it is not what was pinned: the tag {tag} now has the plugin {now}");
    Ok(manifest)
}

/// A cache that cannot be written costs only time.
fn add_to_cache(blob: &[u8]) {
    if let Some(path) = cache_path(&digest_of(blob)) {
        let _ = write_new(&path, blob);
    }
}

/// A reference with a digest is checked against it, and served from the cache from then on. Signatures are looked up
/// each time, before the plugin itself is fetched. With `grants`, private addresses are closed but for those they open.
pub async fn pull(
    reference: &str,
    most: Size,
    grants: Option<Grants>,
    trusted: &TrustedKeys,
) -> anyhow::Result<Pulled> {
    let reference = parse(reference)?;
    let wanted = reference.clone();
    let known = match blocking(move || from_cache(&wanted, most)).await? {
        Some(pulled) if trusted.is_empty() => return Ok(pulled),
        known => known,
    };
    exchanging(&reference, async {
        let registry = Registry::open(&reference, RegistryOperation::Pull, grants).await?;
        let manifest = manifest_of(&registry, &reference, most).await?;
        let layer = only_layer(&manifest, most)?;
        if !trusted.is_empty() {
            signatures::verify(&registry, &digest_of(&manifest), trusted).await?;
        }
        if let Some(pulled) = known {
            return Ok(pulled);
        }
        let pulled = Pulled { bytes: registry.blob(&layer).await?, pinned: pinned(&reference, &manifest) };
        let caching = blocking(move || {
            add_to_cache(&manifest);
            add_to_cache(&pulled.bytes);
            pulled
        });
        Ok(caching.await)
    })
    .await
}

/// Returns the reference with its digest.
pub async fn push(plugin: &Plugin, reference: &str, key: Option<&SigningKey>) -> anyhow::Result<String> {
    let reference = parse(reference)?;
    ensure!(reference.digest().is_none(), "push to a tag; the digest follows from the content");
    let built_against = plugin.exports.iter().find_map(|name| name.strip_prefix("bucle:plugin/lifecycle@"));
    let target = format!("bucle:plugin/{}-plugin@{}", plugin.kind(), built_against.unwrap_or("1.0.0"));
    let config = json!({
        "created": humantime::format_rfc3339_seconds(SystemTime::now()).to_string(),
        "architecture": "wasm", "os": "wasip2", "layerDigests": [plugin.digest],
        "component": {"exports": plugin.exports, "imports": plugin.imports, "target": target},
    });
    exchanging(&reference, async {
        let registry = Registry::open(&reference, RegistryOperation::Push, None).await?;
        let layer = registry.push_blob(LAYER_TYPE, plugin.bytes.to_vec()).await?;
        let config = registry.push_blob(CONFIG_TYPE, serde_json::to_vec(&config)?).await?;
        let manifest = serde_json::to_vec(&json!({
            "schemaVersion": 2, "mediaType": OCI_IMAGE_MEDIA_TYPE, "config": config, "layers": [layer],
            "annotations": {
                "org.opencontainers.image.title": plugin.manifest.name,
                "org.opencontainers.image.version": plugin.manifest.version,
                "org.opencontainers.image.description": plugin.manifest.description,
            },
        }))?;
        // The signature goes first, so that the tag never names something unsigned.
        if let Some(key) = key {
            signatures::sign(&registry, &manifest, key).await?;
        }
        registry.push_manifest(&reference, manifest.clone()).await?;
        Ok(pinned(&reference, &manifest))
    })
    .await
}
