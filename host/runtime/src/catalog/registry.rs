//! The manifests and files in one repository of an OCI registry.

use super::client::{RegistryClient, successful};
use anyhow::{Context, ensure};
use bucle_core::net::read_body;
use bucle_core::text::{one_line, with_causes};
use bucle_core::{Message, sha256};
use bucle_guard::Grants;
use oci_client::manifest::{OCI_IMAGE_INDEX_MEDIA_TYPE, OCI_IMAGE_MEDIA_TYPE, OciDescriptor};
use oci_client::{Reference, RegistryOperation};
use reqwest::StatusCode;
use reqwest::header::{ACCEPT, CONTENT_LENGTH, CONTENT_TYPE, LOCATION};
use serde_json::{Value, json};
use std::time::Duration;
use url::Url;

const TOTAL_TIME: Duration = Duration::from_secs(600);
/// What the distribution specification asks registries to take.
pub const MAX_MANIFEST: u64 = 4 << 20;

pub fn digest_of(bytes: &[u8]) -> String {
    format!("sha256:{}", sha256(bytes))
}

pub struct Registry {
    pub reference: Reference,
    client: RegistryClient,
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

fn tag_or_digest(reference: &Reference) -> &str {
    reference.digest().or(reference.tag()).unwrap_or("latest")
}

impl Registry {
    /// With `grants`, private addresses are closed but for those that they open.
    pub async fn open(
        reference: &Reference,
        operation: RegistryOperation,
        grants: Option<Grants>,
    ) -> anyhow::Result<Self> {
        Ok(Self { reference: reference.clone(), client: RegistryClient::open(reference, operation, grants).await? })
    }

    pub fn tagged(&self, tag: String) -> Reference {
        Reference::with_tag(self.reference.registry().into(), self.reference.repository().into(), tag)
    }

    /// A digest comes from the registry, and must not lead to another path.
    fn url(&self, collection: &str, name: &str) -> anyhow::Result<Url> {
        let is_plain = name.chars().all(|letter| letter.is_ascii_alphanumeric() || ":._-".contains(letter));
        ensure!(is_plain, "the registry names a digest that is none");
        Ok(self.client.base.join(&format!("{collection}/{name}"))?)
    }

    /// A manifest or an index. None if the registry has no such thing.
    async fn document(&self, url: Url, media_type: &str) -> anyhow::Result<Option<Vec<u8>>> {
        let answer = self.client.send(self.client.http.get(url).header(ACCEPT, media_type)).await?;
        if answer.status() == StatusCode::NOT_FOUND {
            return Ok(None);
        }
        let body = read_body(&mut successful(answer).await?, MAX_MANIFEST).await?;
        body.with_context(|| format!("the registry's manifest is larger than {} MiB", MAX_MANIFEST >> 20))
            .map(Some)
    }

    /// None if the registry has no such manifest.
    pub async fn manifest(&self, wanted: &Reference) -> anyhow::Result<Option<Vec<u8>>> {
        let manifest = self.document(self.url("manifests", tag_or_digest(wanted))?, OCI_IMAGE_MEDIA_TYPE).await?;
        let is_as_named = wanted
            .digest()
            .zip(manifest.as_ref())
            .is_none_or(|(digest, bytes)| digest == digest_of(bytes));
        ensure!(is_as_named, "the registry's manifest does not have that digest");
        Ok(manifest)
    }

    /// The manifests that say they are about this one. A registry without that API has their index under a tag.
    pub async fn referrers(&self, digest: &str) -> anyhow::Result<Vec<Reference>> {
        for url in [self.url("referrers", digest)?, self.url("manifests", &digest.replace(':', "-"))?] {
            if let Some(index) = self.document(url, OCI_IMAGE_INDEX_MEDIA_TYPE).await? {
                let index: Value = serde_json::from_slice(&index).context("the registry's index is not JSON")?;
                let digests =
                    index["manifests"].as_array().into_iter().flatten().filter_map(|it| it["digest"].as_str());
                return Ok(digests.map(|digest| self.reference.clone_with_digest(digest.into())).collect());
            }
        }
        Ok(Vec::new())
    }

    /// Callers check the layer's size first. Other places that a layer lists are never asked.
    pub async fn blob(&self, layer: &OciDescriptor) -> anyhow::Result<Vec<u8>> {
        let answer = self.client.send(self.client.http.get(self.url("blobs", &layer.digest)?)).await?;
        let bytes = read_body(&mut successful(answer).await?, layer.size as u64).await?;
        let bytes = bytes.context("the registry sends more than its manifest says")?;
        ensure!(digest_of(&bytes) == layer.digest, "the registry's file does not have the digest in its manifest");
        Ok(bytes)
    }

    /// Returns what a manifest says of it. It goes up whole, since several large registries refuse or garble chunks.
    pub async fn push_blob(&self, media_type: &str, bytes: Vec<u8>) -> anyhow::Result<Value> {
        let digest = digest_of(&bytes);
        let descriptor = json!({"mediaType": media_type, "digest": digest, "size": bytes.len()});
        let opening = self.client.http.post(self.url("blobs/uploads", "")?).header(CONTENT_LENGTH, 0);
        let opened = successful(self.client.send(opening).await?).await?;
        let location = opened
            .headers()
            .get(LOCATION)
            .and_then(|place| opened.url().join(place.to_str().ok()?).ok());
        let mut location = location.context("the registry names no place for the upload")?;
        location.query_pairs_mut().append_pair("digest", &digest);
        self.put(location, "application/octet-stream", bytes).await?;
        Ok(descriptor)
    }

    pub async fn push_manifest(&self, at: &Reference, manifest: Vec<u8>) -> anyhow::Result<()> {
        self.put(self.url("manifests", tag_or_digest(at))?, OCI_IMAGE_MEDIA_TYPE, manifest)
            .await
            .map(drop)
    }

    /// Pushes a manifest that is about `subject`. A registry that takes no note of that gets an index under a tag.
    pub async fn push_referrer(&self, subject: &str, referrer: Value) -> anyhow::Result<()> {
        let bytes = serde_json::to_vec(&referrer)?;
        let digest = digest_of(&bytes);
        let entry = json!({
            "mediaType": OCI_IMAGE_MEDIA_TYPE, "digest": digest, "size": bytes.len(),
            "artifactType": referrer["artifactType"], "annotations": referrer["annotations"],
        });
        let answer = self.put(self.url("manifests", &digest)?, OCI_IMAGE_MEDIA_TYPE, bytes).await?;
        if answer.headers().contains_key("oci-subject") {
            return Ok(());
        }
        let place = self.url("manifests", &subject.replace(':', "-"))?;
        let earlier = self.document(place.clone(), OCI_IMAGE_INDEX_MEDIA_TYPE).await?.unwrap_or_default();
        let earlier: Value = serde_json::from_slice(&earlier).unwrap_or_default();
        let others = earlier["manifests"].as_array().into_iter().flatten().filter(|it| it["digest"] != digest);
        let manifests: Vec<_> = others.chain([&entry]).collect();
        let index = json!({"schemaVersion": 2, "mediaType": OCI_IMAGE_INDEX_MEDIA_TYPE, "manifests": manifests});
        self.put(place, OCI_IMAGE_INDEX_MEDIA_TYPE, serde_json::to_vec(&index)?).await.map(drop)
    }

    async fn put(&self, url: Url, media_type: &str, bytes: Vec<u8>) -> anyhow::Result<reqwest::Response> {
        let request = self.client.http.put(url).header(CONTENT_TYPE, media_type).body(bytes);
        successful(self.client.send(request).await?).await
    }
}
