//! Secrets, and where each may be typed.

use super::Masker;
use crate::domain::{Element, Failure, FailureCode, Fix, Message};
use secrecy::{ExposeSecret, SecretString};
use url::Url;

const MAX_LENGTH: usize = 8192;

#[derive(Debug, Clone)]
pub struct Secret {
    pub name: String,
    pub origin: String,
    /// Lets it into fields other than password fields.
    pub any_field: bool,
    value: SecretString,
}

pub fn check_secret_name(name: &str) -> Result<(), String> {
    match (1..=64).contains(&name.len()) && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_') {
        true => Ok(()),
        false => Err("a secret's name is 1 to 64 letters, digits or underscores".into()),
    }
}

impl Secret {
    pub fn new(name: &str, origin: &str, value: String, any_field: bool) -> Result<Self, String> {
        check_secret_name(name)?;
        let url = if origin.contains("://") { Url::parse(origin) } else { Url::parse(&format!("https://{origin}")) };
        let url = url.ok().filter(|url| matches!(url.scheme(), "http" | "https") && !origin.contains('*'));
        let url = url.ok_or(format!("the secret {name} needs one exact origin, such as https://example.com"))?;
        if value.trim().is_empty() || value.len() > MAX_LENGTH {
            return Err(format!("the secret {name} must hold 1 to {MAX_LENGTH} bytes"));
        }
        Ok(Self { name: name.into(), origin: url.origin().ascii_serialization(), any_field, value: value.into() })
    }

    pub fn expose(&self) -> &str {
        self.value.expose_secret()
    }
}

#[derive(Clone, Default)]
pub struct Secrets {
    bound: Vec<Secret>,
    pub masker: Masker,
}

impl Secrets {
    pub fn new(bound: Vec<Secret>) -> Self {
        Self { masker: Masker::new(bound.iter().map(Secret::expose)), bound }
    }

    pub(super) fn all(&self) -> &[Secret] {
        &self.bound
    }

    pub fn names(&self) -> Vec<String> {
        let names: std::collections::BTreeSet<_> = self.bound.iter().map(|secret| secret.name.clone()).collect();
        names.into_iter().collect()
    }

    /// The secret of this name, if it may go into this field.
    pub fn for_field(&self, name: &str, field: &Element) -> Result<&Secret, Failure> {
        let refuse = |why: String, fix: Fix| Failure::new(FailureCode::SecretRefused, Message::with_fix(why, fix));
        let origin = &field.origin;
        let secret = self.bound.iter().find(|secret| secret.name == name && secret.origin == *origin);
        let name = crate::text::clip(name, 64);
        let secret = secret.ok_or_else(|| {
            let fix = Fix::BindSecret { name: name.clone(), origin: origin.clone() };
            refuse(format!("no secret {name} is bound to {origin}"), fix)
        })?;
        if !secret.any_field && !field.is("password") {
            return Err(refuse(format!("{field} is no password field"), Fix::LetSecretIntoAnyField { name }));
        }
        Ok(secret)
    }
}
