//! Keys as cosign makes them: ECDSA over P-256, with signatures in DER.

use anyhow::{Context, anyhow, bail, ensure};
use base64::{Engine, engine::general_purpose::STANDARD};
use bucle_core::files::read_text_file;
use crypto_secretbox::{KeyInit, XSalsa20Poly1305, aead::Aead};
use p256::ecdsa::signature::{Signer, Verifier};
use p256::ecdsa::{self, Signature, VerifyingKey};
use p256::pkcs8::{DecodePrivateKey, DecodePublicKey, EncodePublicKey};
use serde::Deserialize;
use std::path::{Path, PathBuf};

const NOT_P256: &str = "it is no ECDSA P-256 key; `cosign generate-key-pair` makes one";
const NONCE_LENGTH: usize = 24;
/// Eight times what cosign's strongest setting takes.
const MAX_SCRYPT_COST: u64 = 1 << 23;

fn blocks_in(path: &Path) -> anyhow::Result<Vec<pem::Pem>> {
    let blocks = pem::parse_many(read_text_file(path)?)?;
    ensure!(!blocks.is_empty(), "it holds no key in PEM");
    Ok(blocks)
}

#[derive(Default)]
pub struct TrustedKeys(Vec<VerifyingKey>);

impl TrustedKeys {
    pub fn read(files: &[PathBuf]) -> anyhow::Result<Self> {
        let key_in = |block: &pem::Pem| {
            ensure!(block.tag() == "PUBLIC KEY", "it holds no public key; give the .pub file");
            VerifyingKey::from_public_key_der(block.contents()).context(NOT_P256)
        };
        let mut keys = Vec::new();
        for file in files {
            let read = blocks_in(file).and_then(|blocks| blocks.iter().map(key_in).collect::<Result<Vec<_>, _>>());
            keys.extend(read.with_context(|| format!("cannot trust the key in {}", file.display()))?);
        }
        Ok(Self(keys))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// `signature` is in base64.
    pub fn have_signed(&self, message: &[u8], signature: &str) -> bool {
        let signature = STANDARD.decode(signature).ok().and_then(|der| Signature::from_der(&der).ok());
        signature.is_some_and(|signature| self.0.iter().any(|key| key.verify(message, &signature).is_ok()))
    }
}

/// What a `cosign.key` holds.
#[derive(Deserialize)]
struct SealedKey {
    kdf: KeyDerivation,
    cipher: KeyCipher,
    ciphertext: String,
}

#[derive(Deserialize)]
struct KeyDerivation {
    params: ScryptCosts,
    salt: String,
}

#[derive(Deserialize)]
struct ScryptCosts {
    #[serde(rename = "N")]
    n: u32,
    r: u16,
    p: u8,
}

#[derive(Deserialize)]
struct KeyCipher {
    nonce: String,
}

impl SealedKey {
    fn open(&self, password: &str) -> anyhow::Result<Vec<u8>> {
        let ScryptCosts { n, r, p } = self.kdf.params;
        let nonce = STANDARD.decode(&self.cipher.nonce)?;
        let cost = u64::from(n) * u64::from(r) * u64::from(p);
        ensure!(n.is_power_of_two() && cost <= MAX_SCRYPT_COST && nonce.len() == NONCE_LENGTH, "it is damaged");
        let params = scrypt::Params::new(n.ilog2() as u8, r.into(), p.into()).map_err(|_| anyhow!("it is damaged"))?;
        let mut key = [0; 32];
        scrypt::scrypt(password.as_bytes(), &STANDARD.decode(&self.kdf.salt)?, &params, &mut key)
            .map_err(|_| anyhow!("it is damaged"))?;
        let sealed = STANDARD.decode(&self.ciphertext)?;
        let opened = XSalsa20Poly1305::new(&key.into()).decrypt(nonce[..].into(), &sealed[..]);
        opened.map_err(|_| anyhow!("the password does not open it; put the right one in COSIGN_PASSWORD"))
    }
}

pub struct SigningKey(ecdsa::SigningKey);

impl SigningKey {
    /// Takes cosign's own file, or a key that OpenSSL wrote without a password.
    pub fn read(path: &Path, password: &str) -> anyhow::Result<Self> {
        let reading = || {
            let blocks = blocks_in(path)?;
            let private = blocks.iter().find(|block| block.tag().ends_with("PRIVATE KEY"));
            let block = private.context("it holds no private key; give the .key file")?;
            let key = match block.tag() {
                "ENCRYPTED SIGSTORE PRIVATE KEY" | "ENCRYPTED COSIGN PRIVATE KEY" => {
                    let sealed: SealedKey = serde_json::from_slice(block.contents()).context("it is damaged")?;
                    ecdsa::SigningKey::from_pkcs8_der(&sealed.open(password)?).ok()
                }
                "PRIVATE KEY" => ecdsa::SigningKey::from_pkcs8_der(block.contents()).ok(),
                "EC PRIVATE KEY" => p256::SecretKey::from_sec1_der(block.contents()).ok().map(Into::into),
                _ => bail!("its form is not known; `cosign import-key-pair` converts a key"),
            };
            key.map(Self).context(NOT_P256)
        };
        reading().with_context(|| format!("cannot sign with {}", path.display()))
    }

    /// How a bundle names the key: the hash of its public half, in base64.
    pub fn hint(&self) -> anyhow::Result<String> {
        let public = self.0.verifying_key().to_public_key_der()?;
        Ok(STANDARD.encode(hex::decode(bucle_core::sha256(public.as_bytes()))?))
    }

    /// In base64.
    pub fn sign(&self, message: &[u8]) -> String {
        let signature: Signature = self.0.sign(message);
        STANDARD.encode(signature.to_der())
    }
}
