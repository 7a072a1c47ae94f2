//! A file's signature lies beside it: the bundle that `cosign sign-blob` writes, or a bare signature.

use super::keys::{SigningKey, TrustedKeys};
use super::signatures::bundle_with;
use anyhow::{bail, ensure};
use base64::{Engine, engine::general_purpose::STANDARD};
use bucle_core::files::{blocking, read_capped};
use bucle_core::sha256;
use serde_json::{Value, json};
use std::path::{Path, PathBuf};

const BUNDLE: &str = "sigstore.json";
const BARE: &str = "sig";
const MAX_SIZE: u64 = 1 << 20;

pub fn bundle_path(file: &Path) -> PathBuf {
    file.with_added_extension(BUNDLE)
}

pub fn bundle_for(bytes: &[u8], key: &SigningKey) -> anyhow::Result<String> {
    let digest = json!({"algorithm": "SHA2_256", "digest": STANDARD.encode(hex::decode(sha256(bytes))?)});
    let signature = json!({"messageDigest": digest, "signature": key.sign(bytes)});
    Ok(bundle_with("messageSignature", signature, key)?.to_string())
}

/// In base64. OpenSSL writes a bare one as DER, and cosign as text.
fn signatures_beside(file: &Path) -> Vec<String> {
    let read = |extension| read_capped(&file.with_added_extension(extension), MAX_SIZE).ok();
    let bundle = read(BUNDLE).map(|json| serde_json::from_slice::<Value>(&json).unwrap_or_default());
    let in_bundle = bundle.map(|bundle| bundle["messageSignature"]["signature"].as_str().unwrap_or_default().into());
    let bare = read(BARE).map(|bytes| [STANDARD.encode(&bytes), String::from_utf8_lossy(&bytes).trim().into()]);
    in_bundle.into_iter().chain(bare.into_iter().flatten()).collect()
}

pub(super) async fn verify(file: &Path, bytes: &[u8], keys: &TrustedKeys) -> anyhow::Result<()> {
    let path = file.to_owned();
    let signatures = blocking(move || signatures_beside(&path)).await;
    if signatures.is_empty() {
        let bundle = bundle_path(file);
        bail!("it is not signed, and a trusted key was given; `bucle plugin sign` writes {}", bundle.display());
    }
    let is_signed = signatures.iter().any(|signature| keys.have_signed(bytes, signature));
    ensure!(is_signed, "the signature beside it is not a trusted key's for this content");
    Ok(())
}
