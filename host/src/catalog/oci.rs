//! Plugins in OCI registries, in the standard Wasm layout: one `application/wasm` layer and a Wasm config.

use super::guarding::RegistryGuard;
use crate::domain::{Size, sha256};
use crate::files::{blocking, read_capped, write_new};
use crate::guard::Grants;
use crate::sandbox::{Plugin, default_cache_folder, too_large};
use anyhow::{Context, bail, ensure};
use docker_credential::DockerCredential;
use futures_util::TryStreamExt;
use oci_client::client::{ClientConfig, ClientProtocol};
use oci_client::manifest::{OCI_IMAGE_MEDIA_TYPE, OciDescriptor, OciImageManifest};
use oci_client::{Client, Reference, RegistryOperation, secrets::RegistryAuth};
use serde_json::json;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

pub const SCHEME: &str = "oci://";
const CONFIG_TYPE: &str = "application/vnd.wasm.config.v0+json";
const LAYER_TYPE: &str = "application/wasm";
const MAX_MANIFEST: u64 = 4 << 20;
const PATIENCE: Duration = Duration::from_secs(30);
const TOTAL_TIME: Duration = Duration::from_secs(600);

pub struct Pulled {
    pub bytes: Vec<u8>,
    /// A reference that always means these bytes.
    pub pinned: String,
}

pub fn parse(reference: &str) -> anyhow::Result<Reference> {
    let parsed = reference.strip_prefix(SCHEME).unwrap_or(reference).parse::<Reference>();
    parsed.context("a reference looks like oci://registry.example/team/name:tag, or ends in @sha256:…")
}

fn digest_of(bytes: &[u8]) -> String {
    format!("sha256:{}", sha256(bytes))
}

fn pinned(reference: &Reference, manifest: &[u8]) -> String {
    format!("{SCHEME}{}/{}@{}", reference.registry(), reference.repository(), digest_of(manifest))
}

/// Plain HTTP is for registries on this machine only. Credentials are those that `docker login` stored.
async fn client(reference: &Reference, guard: Option<&RegistryGuard>) -> anyhow::Result<(Client, RegistryAuth)> {
    crate::net::install_tls();
    let registry = reference.resolve_registry();
    let is_local = format!("http://{registry}").parse().is_ok_and(|url| crate::net::is_loopback(&url));
    let protocol = if is_local { ClientProtocol::HttpsExcept(vec![registry.into()]) } else { ClientProtocol::Https };
    let config = ClientConfig {
        protocol,
        connect_timeout: Some(PATIENCE),
        read_timeout: Some(PATIENCE),
        http_proxy: guard.and_then(RegistryGuard::proxy_url),
        https_proxy: guard.and_then(RegistryGuard::proxy_url),
        ..ClientConfig::default()
    };
    let server = if registry == "index.docker.io" { "https://index.docker.io/v1/" } else { registry }.to_owned();
    let auth = match blocking(move || docker_credential::get_credential(&server)).await {
        Ok(DockerCredential::UsernamePassword(user, password)) => RegistryAuth::Basic(user, password),
        Ok(DockerCredential::IdentityToken(token)) => RegistryAuth::Basic("<token>".into(), token),
        Err(_) => RegistryAuth::Anonymous,
    };
    Ok((Client::try_from(config)?, auth))
}

async fn with_registry<T>(
    reference: &Reference,
    exchange: impl Future<Output = anyhow::Result<T>>,
) -> anyhow::Result<T> {
    let result = tokio::time::timeout(TOTAL_TIME, exchange).await.context("the registry is too slow")?;
    result.map_err(|error| {
        if error.is::<crate::domain::Message>() {
            return error;
        }
        let said = crate::text::one_line(&crate::text::with_causes(&*error), 600);
        let is_about_login = said.to_lowercase().contains("authori") || said.contains("401");
        let advice =
            if is_about_login { format!("; try `docker login {}`", reference.registry()) } else { String::new() };
        anyhow::anyhow!("{said}{advice}")
    })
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
    // A layer may list other places to fetch it from, which a registry must not send us to.
    Ok(OciDescriptor { urls: None, ..layer.clone() })
}

fn from_cache(reference: &Reference, most: Size) -> anyhow::Result<Option<Pulled>> {
    let Some(manifest) = reference.digest().and_then(|digest| cached(digest, MAX_MANIFEST)) else {
        return Ok(None);
    };
    let bytes = cached(&only_layer(&manifest, most)?.digest, most.0);
    Ok(bytes.map(|bytes| Pulled { bytes, pinned: pinned(reference, &manifest) }))
}

/// A cache that cannot be written costs only time.
fn add_to_cache(blob: &[u8]) {
    if let Some(path) = cache_path(&digest_of(blob)) {
        let _ = write_new(&path, blob);
    }
}

/// A reference with a digest is checked against it, and served from the cache from then on.
/// With `grants`, private addresses are closed but for those that they open.
pub async fn pull(reference: &str, most: Size, grants: Option<Grants>) -> anyhow::Result<Pulled> {
    let reference = parse(reference)?;
    let wanted = reference.clone();
    if let Some(pulled) = blocking(move || from_cache(&wanted, most)).await? {
        return Ok(pulled);
    }
    let guard = match grants {
        Some(grants) => Some(RegistryGuard::start(reference.resolve_registry(), grants).await?),
        None => None,
    };
    let (client, auth) = client(&reference, guard.as_ref()).await?;
    with_registry(&reference, async {
        let (manifest, _) = client.pull_manifest_raw(&reference, &auth, &[OCI_IMAGE_MEDIA_TYPE]).await?;
        ensure!(
            reference.digest().is_none_or(|digest| digest == digest_of(&manifest)),
            "the registry's manifest does not have that digest"
        );
        let layer = only_layer(&manifest, most)?;
        let mut bytes = Vec::new();
        let mut chunks = client.pull_blob_stream(&reference, &layer).await?.stream;
        while let Some(chunk) = chunks.try_next().await? {
            bytes.extend_from_slice(&chunk);
            ensure!(bytes.len() as u64 <= layer.size as u64, "the registry sends more than its manifest says");
        }
        ensure!(digest_of(&bytes) == layer.digest, "the registry's file does not have the digest in its manifest");
        let pulled = Pulled { bytes, pinned: pinned(&reference, &manifest) };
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
pub async fn push(plugin: &Plugin, reference: &str) -> anyhow::Result<String> {
    let reference = parse(reference)?;
    ensure!(reference.digest().is_none(), "push to a tag; the digest follows from the content");
    let built_against = plugin.exports.iter().find_map(|name| name.strip_prefix("bucle:plugin/lifecycle@"));
    let target = format!("bucle:plugin/{}-plugin@{}", plugin.kind(), built_against.unwrap_or("1.0.0"));
    let config = json!({
        "created": humantime::format_rfc3339_seconds(SystemTime::now()).to_string(),
        "architecture": "wasm", "os": "wasip2", "layerDigests": [plugin.digest],
        "component": {"exports": plugin.exports, "imports": plugin.imports, "target": target},
    });
    let config = serde_json::to_vec(&config)?;
    let describe =
        |kind: &str, bytes: &[u8]| json!({"mediaType": kind, "digest": digest_of(bytes), "size": bytes.len()});
    let manifest = serde_json::to_vec(&json!({
        "schemaVersion": 2, "mediaType": OCI_IMAGE_MEDIA_TYPE,
        "config": describe(CONFIG_TYPE, &config), "layers": [describe(LAYER_TYPE, &plugin.bytes)],
        "annotations": {
            "org.opencontainers.image.title": plugin.manifest.name,
            "org.opencontainers.image.version": plugin.manifest.version,
            "org.opencontainers.image.description": plugin.manifest.description,
        },
    }))?;
    let (client, auth) = client(&reference, None).await?;
    with_registry(&reference, async {
        client.auth(&reference, &auth, RegistryOperation::Push).await?;
        for blob in [plugin.bytes.to_vec(), config] {
            let digest = digest_of(&blob);
            client.push_blob(&reference, blob, &digest).await?;
        }
        client
            .push_manifest_raw(&reference, manifest.clone(), OCI_IMAGE_MEDIA_TYPE.parse()?)
            .await?;
        Ok(pinned(&reference, &manifest))
    })
    .await
}
