//! Keeps a start URL's user and password out of the store, whether the URL spells them out or a parameter brings them.

use super::job::{Job, TenantId};
use super::vault::{Vault, binding_for};
use bucle_guard::without_userinfo;
use std::collections::BTreeMap;
use url::Url;

/// None if it has no login. A browser also finds one in `https:ann:secret@host`.
fn without_login(url: &str) -> Option<String> {
    let parsed = Url::parse(url)
        .ok()
        .and_then(|mut url| bucle_core::net::take_userinfo(&mut url).map(|_| url.into()));
    Some(without_userinfo(url)).filter(|plain| plain != url).or(parsed)
}

/// Whether the URL has `{{name}}` in the place of its password, or of a user that stands alone as a token does.
fn is_password_in(url: &str, name: &str) -> bool {
    let authority = url.split_once("://").and_then(|(_, rest)| rest.split(['/', '?', '#']).next());
    let Some((login, _)) = authority.and_then(|authority| authority.rsplit_once('@')) else { return false };
    let password = login.split_once(':').map_or(login, |(_, password)| password);
    password
        .split("{{")
        .skip(1)
        .any(|rest| rest.split_once("}}").is_some_and(|(inner, _)| inner.trim() == name))
}

/// What was taken out of a job.
pub struct UrlLogin {
    url: Option<String>,
    parameters: BTreeMap<String, String>,
}

impl UrlLogin {
    /// `given_url` is as the tenant wrote it. None if the job holds no login.
    pub fn take_from(job: &mut Job, given_url: &str) -> Option<Self> {
        let url = without_login(&job.url).map(|plain| std::mem::replace(&mut job.url, plain));
        let mut parameters = BTreeMap::new();
        for (name, value) in &mut job.parameters {
            let leads_url = given_url.trim_start().strip_prefix("{{").and_then(|rest| rest.split_once("}}"));
            let plain = match leads_url.is_some_and(|(inner, _)| inner.trim() == name) {
                true => without_login(value),
                false => is_password_in(given_url, name).then(String::new),
            };
            parameters.extend(plain.map(|plain| (name.clone(), std::mem::replace(value, plain))));
        }
        (url.is_some() || !parameters.is_empty()).then_some(Self { url, parameters })
    }

    pub fn seal_into(self, job: &mut Job, vault: &Vault, tenant: TenantId) -> anyhow::Result<()> {
        let seal = |value: &str, kind| vault.seal(value, &binding_for(tenant, kind, &job.url)).map(hex::encode);
        if let Some(url) = self.url {
            job.sealed_url = Some(seal(&url, "url")?);
        }
        for (name, value) in self.parameters {
            job.sealed_parameters.insert(name, seal(&value, "parameter")?);
        }
        Ok(())
    }
}
