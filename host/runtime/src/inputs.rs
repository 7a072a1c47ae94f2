//! The recipe and the login that a run starts with, from a file or from a server's store.

use super::spec::RunSpec;
use anyhow::{Context, ensure};
use bucle_browser::Login;
use bucle_core::files::{blocking, check_creatable, read_text_file};
use bucle_core::{Limit, Limits, Message};
use secrecy::ExposeSecret;
use std::path::Path;

/// Empty if it is yet to be written.
pub async fn recipe(spec: &RunSpec, limits: &Limits) -> anyhow::Result<String> {
    let (text, name) = match spec.files.recipe.clone() {
        Some(path) => {
            let name = path.display().to_string();
            (blocking(move || read_recipe(&path)).await?, name)
        }
        None => (spec.stored.recipe.clone().unwrap_or_default(), "the recipe".into()),
    };
    let text = text.trim();
    let most = limits.max_recipe_size;
    ensure!(
        text.len() as u64 <= most.0,
        Message::at_limit(format!("{name} is larger than {most}"), Limit::MaxRecipeSize)
    );
    if !text.is_empty() {
        let mend = "mend it, or delete it to learn the job again";
        serde_json::from_str::<serde_json::Value>(text).with_context(|| format!("{name} is not JSON; {mend}"))?;
    }
    Ok(text.into())
}

fn read_recipe(path: &Path) -> anyhow::Result<String> {
    if path.exists() {
        return read_text_file(path);
    }
    check_creatable(path).with_context(|| format!("cannot save a recipe to {}", path.display()))?;
    Ok(String::new())
}

/// Also makes sure that the login could be saved, which would otherwise show only at the run's end.
pub async fn login(spec: &RunSpec) -> anyhow::Result<Option<Login>> {
    let files = spec.files.clone();
    let stored = spec.stored.login.clone();
    blocking(move || {
        if let Some(path) = &files.save_login {
            check_creatable(path).with_context(|| format!("cannot save the login to {}", path.display()))?;
        }
        let from_file = files.login.as_deref().map(Login::read);
        from_file.or_else(|| stored.map(|text| Login::parse(text.expose_secret()))).transpose()
    })
    .await
}
