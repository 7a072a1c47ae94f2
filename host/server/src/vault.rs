//! Encrypts tenants' secrets for the store.

use super::job::TenantId;
use anyhow::{Context, anyhow, ensure};
use chacha20poly1305::aead::{Aead, Payload};
use chacha20poly1305::{KeyInit, XChaCha20Poly1305};
use sha2::{Digest, Sha256};

const NONCE_LENGTH: usize = 24;

pub struct Vault(XChaCha20Poly1305);

/// Sealed along with the value, so that someone who can write the database cannot move a secret to another owner or site.
pub fn binding(tenant: TenantId, name: &str, origin: &str) -> String {
    format!("{tenant} {name} {origin}")
}

/// For all else that is sealed. No secret's name has a colon, so this is never a secret's binding.
pub fn binding_for(tenant: TenantId, kind: &str, name: &str) -> String {
    format!("{tenant} {kind}: {name}")
}

impl Vault {
    pub fn new(key: &str) -> anyhow::Result<Self> {
        ensure!(
            key.trim().len() >= 32,
            "BUCLE_SECRETS_KEY needs 32 characters or more; `openssl rand -hex 32` makes one"
        );
        Ok(Self(XChaCha20Poly1305::new_from_slice(&Sha256::digest(key.trim()))?))
    }

    /// The nonce, then the ciphertext.
    pub fn seal(&self, value: &str, binding: &str) -> anyhow::Result<Vec<u8>> {
        let mut nonce = [0; NONCE_LENGTH];
        getrandom::fill(&mut nonce).map_err(|error| anyhow!("no randomness: {error}"))?;
        let sealed = self.0.encrypt(&nonce.into(), Payload { msg: value.as_bytes(), aad: binding.as_bytes() });
        Ok([&nonce[..], &sealed.ok().context("the secret cannot be encrypted")?].concat())
    }

    pub fn open(&self, sealed: &[u8], binding: &str) -> Option<String> {
        let (nonce, msg) = sealed.split_first_chunk::<NONCE_LENGTH>()?;
        String::from_utf8(self.0.decrypt(&(*nonce).into(), Payload { msg, aad: binding.as_bytes() }).ok()?).ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn opens_only_with_its_key_and_binding() {
        let vault = Vault::new(&"a".repeat(32)).unwrap();
        let other = Vault::new(&"b".repeat(32)).unwrap();
        let sealed = vault.seal("hunter2", "1 PW https://a.test").unwrap();
        assert_eq!(vault.open(&sealed, "1 PW https://a.test").as_deref(), Some("hunter2"));
        assert_eq!(vault.open(&sealed, "2 PW https://a.test"), None);
        assert_eq!(other.open(&sealed, "1 PW https://a.test"), None);
    }
}
