//! What a run may reach: origins, secrets and files.

use super::spec::{Author, Given, RunSpec};
use anyhow::{Context, Error, anyhow, bail, ensure};
use bucle_core::files::blocking;
use bucle_core::net::{is_loopback, take_userinfo};
use bucle_core::{Fix, Message};
use bucle_guard::{Grants, OriginRule, Secret, SecretUse, Secrets, parse_start_url};
use bucle_sandbox::Manifest;
use secrecy::ExposeSecret;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use url::Url;

/// The start URL, and where the run may go from there. Only a client's session can do without one.
pub fn grants(spec: &RunSpec, start: &Given) -> anyhow::Result<(Option<Url>, Grants)> {
    let has_start = spec.has_goal() || !start.text.is_empty();
    let url = has_start.then(|| parse_start_url(&start.text)).transpose().map_err(Error::msg)?;
    let mut grants = Grants::default();
    let mut grant = |rules: Vec<OriginRule>, author: Author| match author {
        Author::Operator => grants.allow_as_operator(rules),
        Author::SharedFile | Author::Tenant | Author::Parameter => grants.allow(rules),
    };
    if let Some(url) = url.as_ref().filter(|_| start.by != Author::Parameter || spec.grants_chosen_start) {
        grant(OriginRule::around(url), start.by);
    }
    for origin in &spec.allow {
        grant(vec![origin.text.parse().map_err(Error::msg)?], origin.by);
    }
    for origin in &spec.allow_private {
        grants.open_private(origin).map_err(Error::msg)?;
    }
    grants.blocked = spec
        .block
        .iter()
        .map(|origin| origin.parse())
        .collect::<Result<_, String>>()
        .map_err(Error::msg)?;
    grants.strict = spec.strict_network;
    let checked = url.iter().try_for_each(|url| grants.check_navigation(url));
    checked.map_err(|refusal: Message| match start.by {
        Author::SharedFile => refusal.after("a run file cannot open its own URL here: "),
        Author::Parameter => refusal.after("a parameter cannot open this URL: "),
        Author::Operator | Author::Tenant => refusal,
    })?;
    Ok((url, grants))
}

/// The sites whose login a run may take from the operator's own browser. A run file, a row or a client names none.
pub fn lent_sites(spec: &RunSpec, start: &Given) -> Vec<Url> {
    let named = [start].into_iter().chain(&spec.allow).filter(|given| given.by == Author::Operator);
    let url_of = |given: &Given| {
        let text = given.text.trim().replacen("*.", "", 1).replace(":*", "");
        let without_scheme = || {
            let plain = parse_start_url(&format!("http://{text}")).ok()?;
            if is_loopback(&plain) { Some(plain) } else { parse_start_url(&format!("https://{text}")).ok() }
        };
        let url = if text.contains("://") { parse_start_url(&text).ok() } else { without_scheme() };
        url.filter(|url| url.host_str() != Some("*"))
    };
    named.filter_map(url_of).collect()
}

/// Holds a goal to the origins that it declares, all of which the run must have been granted.
pub fn hold_to_manifest(grants: &mut Grants, goal: &Manifest, start: &Url, spec: &RunSpec) -> anyhow::Result<()> {
    let name = &goal.name;
    let stand_in = spec.stand_in_origin.as_ref().filter(|_| !goal.origins.is_empty());
    let mut rules = OriginRule::around(start);
    for origin in stand_in.map_or(&goal.origins[..], std::slice::from_ref) {
        rules.push(origin.parse().map_err(|why| anyhow!("{name} declares the origin {origin}: {why}"))?);
        let spellings = ["", "https://", "http://"].map(|scheme| parse_start_url(&format!("{scheme}{origin}")));
        if !origin.contains('*') && !spellings.iter().flatten().any(|url| grants.covers(url)) {
            bail!(Message::with_fix(
                format!("{name} needs the origin {origin}"),
                Fix::Allow { origin: origin.clone() }
            ));
        }
    }
    if goal.origins.iter().all(|origin| origin != "*") {
        grants.hold_goal_to(rules);
    }
    Ok(())
}

/// Takes a user and password out of the start URL, and makes them one more secret.
pub fn secrets(spec: &RunSpec, start: Option<&mut Url>) -> anyhow::Result<Secrets> {
    let mut secrets = Vec::new();
    for given in &spec.secrets {
        let value = given.value.expose_secret().to_owned();
        secrets.push(Secret::new(&given.name, &given.origin, value, given.purpose).map_err(Error::msg)?);
    }
    if let Some(url) = start
        && let Some(login) = take_userinfo(url)
    {
        let login = String::from_utf8_lossy(&login).into_owned();
        secrets.push(Secret::new("in_the_URL", url.as_str(), login, SecretUse::HttpAuth).map_err(Error::msg)?);
    }
    secrets.extend(spec.browser.upstream()?.and_then(|proxy| proxy.secret()));
    Ok(Secrets::new(secrets))
}

/// The files to upload, by the names that a goal knows them by.
pub async fn uploads(spec: &RunSpec) -> anyhow::Result<BTreeMap<String, PathBuf>> {
    let mut uploads = BTreeMap::new();
    if let Some(folder) = spec.files.upload_dir.clone() {
        let values = [spec.parameters.clone(), spec.sheet.rows.concat()].concat();
        uploads = blocking(move || named_files(&folder, &values)).await?;
    }
    for path in &spec.files.uploads {
        let is_file = tokio::fs::metadata(path).await.is_ok_and(|found| found.is_file());
        let name = path.file_name().filter(|_| is_file);
        let name = name.with_context(|| format!("cannot upload {}, which is not a file", path.display()))?;
        let earlier = uploads.insert(name.to_string_lossy().into_owned(), path.clone());
        let is_unique = earlier.is_none_or(|earlier| earlier == *path);
        ensure!(is_unique, "two files to upload are called {}; rename one", name.display());
    }
    Ok(uploads)
}

/// The files of a folder that a run's values name, alone or in a list. A row gets no other row's files.
fn named_files(folder: &Path, values: &[(String, String)]) -> anyhow::Result<BTreeMap<String, PathBuf>> {
    let root = folder.canonicalize().ok().filter(|root| root.is_dir());
    let root = root.with_context(|| format!("cannot upload from {}, which is not a folder", folder.display()))?;
    ensure!(
        !values.is_empty(),
        "files of a folder are named by parameters, and the run has none; name a file to upload"
    );
    let parts = values.iter().flat_map(|(_, value)| value.split([',', ';', '\n']).chain([value.as_str()]));
    let names = parts.map(|part| part.trim().trim_matches(['[', ']', '"']));
    // Links and `..` are followed first, so that neither leads out.
    let inside = |name: &str| {
        root.join(name)
            .canonicalize()
            .ok()
            .filter(|path| path.starts_with(&root) && path.is_file())
    };
    Ok(names.filter_map(|name| Some((name.to_owned(), inside(name)?))).collect())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::PluginSpec;

    #[test]
    fn only_sites_that_the_operator_names_lend_their_login() {
        let mut spec = RunSpec::new(PluginSpec::named("a"), Author::SharedFile.gives("https://bank.example/"));
        spec.allow = ["*", "*.shop.example", "localhost:81"]
            .map(|origin| Author::Operator.gives(origin))
            .into();
        spec.allow.push(Author::SharedFile.gives("mail.example"));
        let sites = Vec::from_iter(lent_sites(&spec, &spec.url).iter().map(Url::to_string));
        assert_eq!(sites, ["https://shop.example/", "http://localhost:81/"]);
    }

    #[test]
    fn a_manifest_narrows_the_grants_and_adds_none() {
        let manifest = serde_json::from_str(r#"{"name": "a", "origins": ["login.example"]}"#).unwrap();
        let held = |allowed: &[&str]| {
            let mut spec = RunSpec::new(PluginSpec::named("a"), Author::Operator.gives("https://shop.example/"));
            spec.allow = allowed.iter().map(|origin| Author::Operator.gives(*origin)).collect();
            let (start, mut grants) = grants(&spec, &spec.url).unwrap();
            hold_to_manifest(&mut grants, &manifest, &start.unwrap(), &spec).map(|()| grants)
        };
        assert!(
            held(&["other.example"])
                .unwrap_err()
                .to_string()
                .contains("needs the origin login.example")
        );
        let grants = held(&["*"]).unwrap();
        let goes =
            ["shop", "login", "other"].map(|name| grants.covers(&format!("https://{name}.example").parse().unwrap()));
        assert_eq!(goes, [true, true, false]);
    }
}
