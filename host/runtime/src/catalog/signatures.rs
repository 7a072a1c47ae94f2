//! Signatures in cosign's two layouts. Both are read and written: cosign 3 has bundles, and cosign 2 a tag.

use super::keys::{SigningKey, TrustedKeys};
use super::registry::{Registry, digest_of};
use anyhow::bail;
use base64::{Engine, engine::general_purpose::STANDARD};
use bucle_core::sha256;
use oci_client::Reference;
use oci_client::manifest::{IMAGE_CONFIG_MEDIA_TYPE, OCI_IMAGE_MEDIA_TYPE, OciDescriptor, OciImageManifest};
use serde_json::{Value, json};

const CLAIM_LAYER: &str = "application/vnd.dev.cosign.simplesigning.v1+json";
const CLAIM_TYPE: &str = "cosign container image signature";
const SIGNATURE_KEY: &str = "dev.cosignproject.cosign/signature";
const BUNDLE_LAYER: &str = "application/vnd.dev.sigstore.bundle.v0.3+json";
const STATEMENT_TYPE: &str = "application/vnd.in-toto+json";
/// Any other predicate is an attestation, which vouches for something else.
const SIGNING_PREDICATE: &str = "https://sigstore.dev/cosign/sign/v1";
const MAX_LAYER: u64 = 1 << 20;
const MAX_SIGNATURES: usize = 100;

fn signature_tag(registry: &Registry, digest: &str) -> Reference {
    registry.tagged(format!("{}.sig", digest.replace(':', "-")))
}

async fn layers_at(registry: &Registry, place: &Reference) -> anyhow::Result<Vec<OciDescriptor>> {
    let manifest = registry.manifest(place).await?.unwrap_or_default();
    Ok(serde_json::from_slice::<OciImageManifest>(&manifest)
        .map(|manifest| manifest.layers)
        .unwrap_or_default())
}

fn parsed(json: &[u8]) -> Value {
    serde_json::from_slice(json).unwrap_or_default()
}

fn claim_holds(claim: &[u8], layer: &OciDescriptor, digest: &str, keys: &TrustedKeys) -> bool {
    let signature = layer.annotations.as_ref().and_then(|annotations| annotations.get(SIGNATURE_KEY));
    let critical = &parsed(claim)["critical"];
    signature.is_some_and(|signature| keys.have_signed(claim, signature))
        && critical["type"] == CLAIM_TYPE
        && critical["image"]["docker-manifest-digest"] == digest
}

/// What the signature of a DSSE envelope is over.
fn in_envelope(payload: &[u8]) -> Vec<u8> {
    let preamble = format!("DSSEv1 {} {STATEMENT_TYPE} {} ", STATEMENT_TYPE.len(), payload.len());
    [preamble.as_bytes(), payload].concat()
}

fn bundle_holds(bundle: &[u8], digest: &str, keys: &TrustedKeys) -> bool {
    let envelope = &parsed(bundle)["dsseEnvelope"];
    let payload = STANDARD.decode(envelope["payload"].as_str().unwrap_or_default()).unwrap_or_default();
    let signed = in_envelope(&payload);
    let entries = envelope["signatures"].as_array().into_iter().flatten().take(MAX_SIGNATURES);
    let statement = parsed(&payload);
    let mut subjects = statement["subject"].as_array().into_iter().flatten();
    entries
        .filter_map(|entry| entry["sig"].as_str())
        .any(|signature| keys.have_signed(&signed, signature))
        && envelope["payloadType"] == STATEMENT_TYPE
        && statement["predicateType"] == SIGNING_PREDICATE
        && subjects.any(|subject| subject["digest"]["sha256"].as_str() == digest.strip_prefix("sha256:"))
}

/// How a search for signatures stands.
#[derive(Default)]
struct Search {
    tried: usize,
    /// One that cannot be fetched must not hide a good one.
    trouble: Option<anyhow::Error>,
}

impl Search {
    fn note<T: Default>(&mut self, result: anyhow::Result<T>) -> T {
        result.unwrap_or_else(|error| {
            self.trouble = Some(error);
            T::default()
        })
    }

    async fn finds_one_at(&mut self, registry: &Registry, place: &Reference, digest: &str, keys: &TrustedKeys) -> bool {
        for layer in self.note(layers_at(registry, place).await) {
            let is_signature = [CLAIM_LAYER, BUNDLE_LAYER].contains(&layer.media_type.as_str());
            if !is_signature || layer.size as u64 > MAX_LAYER || self.tried >= MAX_SIGNATURES {
                continue;
            }
            self.tried += 1;
            let blob = self.note(registry.blob(&layer).await);
            let holds = match layer.media_type.as_str() {
                BUNDLE_LAYER => bundle_holds(&blob, digest, keys),
                _ => claim_holds(&blob, &layer, digest, keys),
            };
            if holds {
                return true;
            }
        }
        false
    }
}

/// `digest` is that of the manifest's bytes, as the host computed it.
pub async fn verify(registry: &Registry, digest: &str, keys: &TrustedKeys) -> anyhow::Result<()> {
    let mut search = Search::default();
    if search.finds_one_at(registry, &signature_tag(registry, digest), digest, keys).await {
        return Ok(());
    }
    for referrer in search.note(registry.referrers(digest).await).iter().take(MAX_SIGNATURES) {
        if search.finds_one_at(registry, referrer, digest, keys).await {
            return Ok(());
        }
    }
    match (search.trouble, search.tried) {
        (Some(trouble), _) => Err(trouble.context("its signatures cannot be checked")),
        (None, 0) => bail!("it is not signed, and a trusted key was given"),
        (None, _) => bail!("none of its signatures is a trusted key's for this content"),
    }
}

/// Adds to the signatures that a manifest has.
pub async fn sign(registry: &Registry, manifest: &[u8], key: &SigningKey) -> anyhow::Result<()> {
    sign_under_tag(registry, &digest_of(manifest), key).await?;
    sign_with_bundle(registry, manifest, key).await
}

pub(super) fn bundle_with(kind: &str, content: Value, key: &SigningKey) -> anyhow::Result<Value> {
    Ok(json!({"mediaType": BUNDLE_LAYER, "verificationMaterial": {"publicKey": {"hint": key.hint()?}}, kind: content}))
}

async fn sign_with_bundle(registry: &Registry, manifest: &[u8], key: &SigningKey) -> anyhow::Result<()> {
    let statement = serde_json::to_vec(&json!({
        "_type": "https://in-toto.io/Statement/v1",
        "subject": [{"digest": {"sha256": sha256(manifest)}, "annotations": {}}],
        "predicateType": SIGNING_PREDICATE,
        "predicate": {},
    }))?;
    let signatures = json!([{"sig": key.sign(&in_envelope(&statement))}]);
    let envelope =
        json!({"payload": STANDARD.encode(&statement), "payloadType": STATEMENT_TYPE, "signatures": signatures});
    let bundle = serde_json::to_vec(&bundle_with("dsseEnvelope", envelope, key)?)?;
    let referrer = json!({
        "schemaVersion": 2, "mediaType": OCI_IMAGE_MEDIA_TYPE, "artifactType": BUNDLE_LAYER,
        "config": registry.push_blob("application/vnd.oci.empty.v1+json", b"{}".into()).await?,
        "layers": [registry.push_blob(BUNDLE_LAYER, bundle).await?],
        "subject": {"mediaType": OCI_IMAGE_MEDIA_TYPE, "digest": digest_of(manifest), "size": manifest.len()},
        "annotations": {"dev.sigstore.bundle.content": "dsse-envelope", "dev.sigstore.bundle.predicateType": SIGNING_PREDICATE},
    });
    registry.push_referrer(&digest_of(manifest), referrer).await
}

async fn sign_under_tag(registry: &Registry, digest: &str, key: &SigningKey) -> anyhow::Result<()> {
    let repository = format!("{}/{}", registry.reference.registry(), registry.reference.repository());
    let critical = json!({
        "identity": {"docker-reference": repository},
        "image": {"docker-manifest-digest": digest},
        "type": CLAIM_TYPE,
    });
    let claim = serde_json::to_vec(&json!({"critical": critical, "optional": null}))?;
    let signature = key.sign(&claim);
    let mut layer = registry.push_blob(CLAIM_LAYER, claim).await?;
    layer["annotations"][SIGNATURE_KEY] = signature.into();

    let place = signature_tag(registry, digest);
    let mut layers: Vec<_> = layers_at(registry, &place).await?.iter().map(|layer| json!(layer)).collect();
    layers.push(layer);
    let digests: Vec<_> = layers.iter().map(|layer| &layer["digest"]).collect();
    let config = json!({"architecture": "", "os": "", "config": {}, "rootfs": {"type": "layers", "diff_ids": digests}});
    let config = registry.push_blob(IMAGE_CONFIG_MEDIA_TYPE, serde_json::to_vec(&config)?).await?;
    let manifest = json!({"schemaVersion": 2, "mediaType": OCI_IMAGE_MEDIA_TYPE, "config": config, "layers": layers});
    registry.push_manifest(&place, serde_json::to_vec(&manifest)?).await
}
