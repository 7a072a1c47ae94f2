//! The flags that say what a run may reach: origins, secrets and files.

use super::flags::{origin, private_place};
use anyhow::{Context, Error, ensure};
use bucle_guard::{SecretUse, check_secret_name};
use bucle_runtime::SecretSpec;
use std::path::PathBuf;

#[derive(Default, clap::Args)]
#[command(next_help_heading = "Access")]
pub struct AccessFlags {
    /// Lets the run navigate to, and type in, an origin or a wildcard such as *.example.com; repeatable
    #[arg(long, value_name = "ORIGIN", value_parser = origin)]
    pub allow: Vec<String>,
    /// Lets pages connect to an origin, or a range such as 10.1.0.0/16, although it is private; repeatable
    #[arg(long, value_name = "ORIGIN", value_parser = private_place)]
    pub allow_private: Vec<String>,
    /// Opens every port of this machine, as for a site that you are developing
    #[arg(long)]
    pub allow_localhost: bool,
    /// Stops every request to an origin or a wildcard, whatever else is granted; repeatable
    #[arg(long, alias = "blocked-origins", value_name = "ORIGIN", value_parser = origin, value_delimiter = ';')]
    pub block: Vec<String>,
    /// Limits subresources to the granted origins too
    #[arg(long)]
    pub strict_network: bool,
    /// Lets the value of the environment variable NAME be typed into password fields of an origin; repeatable
    #[arg(long = "secret", value_name = "NAME@ORIGIN")]
    pub secrets: Vec<String>,
    /// Lets that secret into other fields too; repeatable
    #[arg(long, value_name = "NAME")]
    pub secret_any_field: Vec<String>,
    /// Answers an origin's HTTP authentication with the user:password in the variable NAME; repeatable
    #[arg(long, value_name = "NAME@ORIGIN")]
    pub http_auth: Vec<String>,
    /// Makes {{NAME}} type the one-time code for the otpauth:// address or key in the variable NAME; repeatable
    #[arg(long, value_name = "NAME@ORIGIN")]
    pub totp: Vec<String>,
    /// A file that the goal may upload, known to it by its file name; repeatable
    #[arg(long = "upload", value_name = "FILE")]
    pub uploads: Vec<PathBuf>,
    /// A folder from which the goal may upload the files that parameters name
    #[arg(long, value_name = "DIR")]
    pub upload_dir: Option<PathBuf>,
    /// Where downloads go [default: downloads in the trace's folder, or else ./bucle-downloads]
    #[arg(long, alias = "output-dir", value_name = "DIR")]
    pub downloads: Option<PathBuf>,
    /// Lets the goal upload the files that the run has downloaded
    #[arg(long)]
    pub reuse_downloads: bool,
    /// Starts signed in, from a Playwright storage-state file, an extension's list of cookies or a cookies.txt
    #[arg(long, alias = "storage-state", value_name = "FILE")]
    pub login: Option<PathBuf>,
    /// Saves the login as a storage-state file, if the run ends as done
    #[arg(long, value_name = "FILE")]
    pub save_login: Option<PathBuf>,
}

fn secret_from(flag: &str, given: &str, purpose: SecretUse) -> anyhow::Result<SecretSpec> {
    let parts = given.split_once('@');
    let (name, origin) =
        parts.with_context(|| format!("{flag} takes NAME@ORIGIN, with the value in the variable NAME"))?;
    check_secret_name(name).map_err(Error::msg)?;
    let value = std::env::var(name).ok();
    let value = value.with_context(|| format!("set the environment variable {name} to the secret's value"))?;
    Ok(SecretSpec { name: name.into(), origin: origin.into(), value: value.into(), purpose })
}

impl AccessFlags {
    pub fn origins(&self) -> impl Iterator<Item = &str> {
        let local = ["localhost:*", "127.0.0.1:*", "[::1]:*"].into_iter().filter(|_| self.allow_localhost);
        self.allow.iter().map(String::as_str).chain(local)
    }

    pub fn secrets(&self) -> anyhow::Result<Vec<SecretSpec>> {
        let typed = self.secrets.iter().map(|given| secret_from("--secret", given, SecretUse::PasswordField));
        let mut secrets = typed.collect::<anyhow::Result<Vec<_>>>()?;
        for name in &self.secret_any_field {
            let is_bound = secrets.iter().any(|secret| secret.name == *name);
            ensure!(is_bound, "--secret-any-field {name} needs a --secret {name}@ORIGIN");
        }
        for secret in &mut secrets {
            secret.purpose = SecretUse::of_field(self.secret_any_field.contains(&secret.name));
        }
        for given in &self.http_auth {
            secrets.push(secret_from("--http-auth", given, SecretUse::HttpAuth)?);
        }
        for given in &self.totp {
            secrets.push(secret_from("--totp", given, SecretUse::OneTimeCode)?);
        }
        Ok(secrets)
    }
}
