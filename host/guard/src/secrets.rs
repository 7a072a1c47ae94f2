//! Secrets, and where each may be typed.

use super::one_time::CodeMaker;
use bucle_core::{Element, Failure, FailureCode, Fix, Masker, Message};
use secrecy::{ExposeSecret, SecretString};
use url::Url;

const MAX_LENGTH: usize = 8192;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum SecretUse {
    PasswordField,
    AnyField,
    /// It holds `user:password`, and answers its origin's HTTP challenges.
    HttpAuth,
    /// It holds `user:password` too, and is only masked: a proxy's error page may show it.
    ProxyAuth,
    /// It holds a TOTP key, and the current code is typed.
    OneTimeCode,
}

impl SecretUse {
    pub fn is_typed(self) -> bool {
        !matches!(self, Self::HttpAuth | Self::ProxyAuth)
    }

    pub fn of_field(is_any: bool) -> Self {
        if is_any { Self::AnyField } else { Self::PasswordField }
    }
}

#[derive(Clone)]
pub struct Secret {
    pub name: String,
    pub origin: String,
    pub purpose: SecretUse,
    pub codes: Option<CodeMaker>,
    value: SecretString,
}

pub fn check_secret_name(name: &str) -> Result<(), String> {
    match (1..=64).contains(&name.len()) && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_') {
        true => Ok(()),
        false => Err("a secret's name is 1 to 64 letters, digits or underscores".into()),
    }
}

impl Secret {
    pub fn new(name: &str, origin: &str, value: String, purpose: SecretUse) -> Result<Self, String> {
        check_secret_name(name)?;
        let url = if origin.contains("://") { Url::parse(origin) } else { Url::parse(&format!("https://{origin}")) };
        let url = url.ok().filter(|url| matches!(url.scheme(), "http" | "https") && !origin.contains('*'));
        let url = url.ok_or(format!("the secret {name} needs one exact origin, such as https://example.com"))?;
        if value.trim().is_empty() || value.len() > MAX_LENGTH {
            return Err(format!("the secret {name} must hold 1 to {MAX_LENGTH} bytes"));
        }
        if purpose == SecretUse::HttpAuth && !value.contains(':') {
            return Err(format!("{name} must hold a user name and a password, as user:password"));
        }
        let unusable =
            || format!("{name} must hold an otpauth://totp address, or a key in letters and the digits 2 to 7");
        let codes = (purpose == SecretUse::OneTimeCode)
            .then(|| CodeMaker::read(&value).ok_or_else(unusable))
            .transpose()?;
        Ok(Self { name: name.into(), origin: url.origin().ascii_serialization(), purpose, codes, value: value.into() })
    }

    /// Of HTTP credentials.
    pub fn user_and_password(&self) -> (&str, &str) {
        self.expose().trim_end_matches(['\r', '\n']).split_once(':').unwrap_or_default()
    }

    /// The part of it that is secret by itself. Some services take a token as the user's name.
    pub(super) fn core(&self) -> String {
        match (&self.codes, self.user_and_password()) {
            (Some(codes), _) => codes.key(),
            _ if self.purpose.is_typed() => self.expose().into(),
            (_, (token, "") | (_, token)) => token.into(),
        }
    }

    pub fn expose(&self) -> &str {
        self.value.expose_secret()
    }
}

#[derive(Clone, Default)]
pub struct Secrets {
    bound: Vec<Secret>,
    pub masker: Masker,
    /// Knows only the secrets that a page has been given so far.
    pub given: Masker,
}

impl Secrets {
    pub fn new(bound: Vec<Secret>) -> Self {
        let cores: Vec<_> = bound.iter().map(Secret::core).collect();
        let untyped = bound.iter().filter(|secret| !secret.purpose.is_typed()).map(Secret::expose);
        Self {
            given: Masker::growing(untyped),
            masker: Masker::new(bound.iter().map(Secret::expose).chain(cores.iter().map(String::as_str))),
            bound,
        }
    }

    /// For a run in which a person may type further ones.
    pub fn taking_more(mut self) -> Self {
        if self.masker.is_empty() {
            self.masker = Masker::growing([]);
        }
        self
    }

    pub fn name_of(&self, value: &str) -> Option<&str> {
        self.typeable().find(|secret| secret.expose() == value).map(|secret| secret.name.as_str())
    }

    fn typeable(&self) -> impl Iterator<Item = &Secret> {
        self.bound.iter().filter(|secret| secret.purpose.is_typed())
    }

    pub fn http_credentials(&self) -> impl Iterator<Item = &Secret> {
        self.bound.iter().filter(|secret| secret.purpose == SecretUse::HttpAuth)
    }

    pub(super) fn all(&self) -> &[Secret] {
        &self.bound
    }

    pub fn names(&self) -> Vec<String> {
        let names: std::collections::BTreeSet<_> = self.typeable().map(|secret| secret.name.clone()).collect();
        names.into_iter().collect()
    }

    /// The secret of this name, if it may go into this field.
    pub fn for_field(&self, name: &str, field: &Element) -> Result<&Secret, Failure> {
        let refuse = |why: String, fix: Fix| Failure::new(FailureCode::SecretRefused, Message::with_fix(why, fix));
        let origin = &field.origin;
        let secret = self.typeable().find(|secret| secret.name == name && secret.origin == *origin);
        let name = bucle_core::text::clip(name, 64);
        let secret = secret.ok_or_else(|| {
            let fix = Fix::BindSecret { name: name.clone(), origin: origin.clone() };
            refuse(format!("no secret {name} is bound to {origin}"), fix)
        })?;
        if secret.purpose == SecretUse::PasswordField && !field.is("password") {
            return Err(refuse(format!("{field} is no password field"), Fix::LetSecretIntoAnyField { name }));
        }
        Ok(secret)
    }
}
