//! One repository of an OCI registry, with the credentials that `docker login` stored.

use super::guarding::RegistryGuard;
use super::tokens;
use crate::domain::{Message, sha256};
use crate::files::blocking;
use crate::guard::Grants;
use crate::text::{one_line, with_causes};
use anyhow::{Context, ensure};
use docker_credential::DockerCredential;
use futures_util::TryStreamExt;
use oci_client::client::{ClientConfig, ClientProtocol};
use oci_client::errors::{OciDistributionError, OciErrorCode};
use oci_client::manifest::{OCI_IMAGE_MEDIA_TYPE, OciDescriptor};
use oci_client::{Client, Reference, RegistryOperation, secrets::RegistryAuth};
use serde_json::{Value, json};
use std::time::Duration;
use url::Url;

const PATIENCE: Duration = Duration::from_secs(30);
const TOTAL_TIME: Duration = Duration::from_secs(600);

pub fn digest_of(bytes: &[u8]) -> String {
    format!("sha256:{}", sha256(bytes))
}

pub struct Registry {
    pub reference: Reference,
    client: Client,
    auth: RegistryAuth,
    _guard: Option<RegistryGuard>,
}

/// Gives a whole exchange with a registry its deadline, and its errors their advice.
pub async fn exchanging<T>(
    reference: &Reference,
    exchange: impl Future<Output = anyhow::Result<T>>,
) -> anyhow::Result<T> {
    let result = tokio::time::timeout(TOTAL_TIME, exchange).await.context("the registry is too slow")?;
    result.map_err(|error| {
        if error.is::<Message>() {
            return error;
        }
        let said = one_line(&with_causes(&*error), 600);
        let is_about_login = said.to_lowercase().contains("authori") || said.contains("401");
        let advice = is_about_login.then(|| format!("; try `docker login {}`", reference.registry()));
        anyhow::anyhow!("{said}{}", advice.unwrap_or_default())
    })
}

fn is_not_found(error: &OciDistributionError) -> bool {
    match error {
        OciDistributionError::RegistryError { envelope, .. } => {
            let mut codes = envelope.errors.iter().map(|error| &error.code);
            codes.any(|code| matches!(code, OciErrorCode::ManifestUnknown | OciErrorCode::NotFound))
        }
        OciDistributionError::ServerError { code, .. } => *code == 404,
        other => matches!(other, OciDistributionError::ImageManifestNotFoundError(_)),
    }
}

impl Registry {
    /// With `grants`, private addresses are closed but for those that they open. Plain HTTP is for loopback only.
    pub async fn open(
        reference: &Reference,
        operation: RegistryOperation,
        grants: Option<Grants>,
    ) -> anyhow::Result<Self> {
        crate::net::install_tls();
        let host = reference.resolve_registry();
        let guard = match grants {
            Some(grants) => Some(RegistryGuard::start(host, grants).await?),
            None => None,
        };
        let proxy = guard.as_ref().and_then(RegistryGuard::proxy_url);
        let plain = Url::parse(&format!("http://{host}"))?;
        let is_local = crate::net::is_loopback(&plain);
        let is_push = operation == RegistryOperation::Push;
        let config = ClientConfig {
            protocol: if is_local { ClientProtocol::HttpsExcept(vec![host.into()]) } else { ClientProtocol::Https },
            connect_timeout: Some(PATIENCE),
            // Nothing comes back while a large file goes up.
            read_timeout: (!is_push).then_some(PATIENCE),
            // Several large registries refuse or garble an upload in chunks.
            use_monolithic_push: true,
            http_proxy: proxy.clone(),
            https_proxy: proxy.clone(),
            ..ClientConfig::default()
        };
        let server = if host == "index.docker.io" { "https://index.docker.io/v1/" } else { host }.to_owned();
        let auth = match blocking(move || docker_credential::get_credential(&server)).await {
            Ok(DockerCredential::UsernamePassword(user, password)) => RegistryAuth::Basic(user, password),
            Ok(DockerCredential::IdentityToken(token)) => {
                let address = if is_local { plain } else { Url::parse(&format!("https://{host}"))? };
                let scope =
                    format!("repository:{}:{}", reference.repository(), if is_push { "pull,push" } else { "pull" });
                let access = tokens::exchange(&address, proxy.as_deref(), &token, &scope).await?;
                access.map_or(RegistryAuth::Basic("<token>".into(), token), RegistryAuth::Bearer)
            }
            Err(_) => RegistryAuth::Anonymous,
        };
        let client = Client::try_from(config)?;
        client.auth(reference, &auth, operation).await?;
        Ok(Self { reference: reference.clone(), client, auth, _guard: guard })
    }

    pub fn tagged(&self, tag: String) -> Reference {
        Reference::with_tag(self.reference.registry().into(), self.reference.repository().into(), tag)
    }

    /// None if the registry has no such manifest.
    pub async fn manifest(&self, wanted: &Reference) -> anyhow::Result<Option<Vec<u8>>> {
        let manifest = match self.client.pull_manifest_raw(wanted, &self.auth, &[OCI_IMAGE_MEDIA_TYPE]).await {
            Err(error) if is_not_found(&error) => return Ok(None),
            pulled => pulled?.0,
        };
        let is_as_named = wanted.digest().is_none_or(|digest| digest == digest_of(&manifest));
        ensure!(is_as_named, "the registry's manifest does not have that digest");
        Ok(Some(manifest.to_vec()))
    }

    /// The manifests that say they are about this one.
    pub async fn referrers(&self, digest: &str) -> anyhow::Result<Vec<Reference>> {
        let at = |digest: String| self.reference.clone_with_digest(digest);
        let index = self.client.pull_referrers(&at(digest.into()), None).await?;
        Ok(index.manifests.into_iter().map(|entry| at(entry.digest)).collect())
    }

    /// Callers check the layer's size first.
    pub async fn blob(&self, layer: &OciDescriptor) -> anyhow::Result<Vec<u8>> {
        // A layer may list other places to fetch it from, which a registry must not send us to.
        let layer = OciDescriptor { urls: None, ..layer.clone() };
        let mut bytes = Vec::new();
        let mut chunks = self.client.pull_blob_stream(&self.reference, &layer).await?.stream;
        while let Some(chunk) = chunks.try_next().await? {
            bytes.extend_from_slice(&chunk);
            ensure!(bytes.len() as u64 <= layer.size as u64, "the registry sends more than its manifest says");
        }
        ensure!(digest_of(&bytes) == layer.digest, "the registry's file does not have the digest in its manifest");
        Ok(bytes)
    }

    /// Returns what a manifest says of it.
    pub async fn push_blob(&self, media_type: &str, bytes: Vec<u8>) -> anyhow::Result<Value> {
        let digest = digest_of(&bytes);
        let descriptor = json!({"mediaType": media_type, "digest": digest, "size": bytes.len()});
        self.client.push_blob(&self.reference, bytes, &digest).await?;
        Ok(descriptor)
    }

    pub async fn push_manifest(&self, at: &Reference, manifest: Vec<u8>) -> anyhow::Result<()> {
        self.client.push_manifest_raw(at, manifest, OCI_IMAGE_MEDIA_TYPE.parse()?).await?;
        Ok(())
    }
}
