//! Where a run saves its recipe or its login.

use anyhow::{Context, ensure};
use bucle_browser::Login;
use bucle_core::files::{blocking, lock_folder_of, read_text_file, replace_file};
use bucle_core::{Code, Ending, sha256};
use std::path::{Path, PathBuf};

pub const CHANGED_MEANWHILE: &str = "it has been changed since this run began, and that version is kept";

#[async_trait::async_trait]
pub trait DocumentStore: Send + Sync {
    /// With `replaces`, it is saved only over content that still has that digest, so no other run's repair is lost.
    async fn put(&self, content: String, replaces: Option<&str>) -> Result<(), Ending>;
}

/// A recipe that is yet to be written counts as an empty one.
pub fn recipe_digest(recipe: &str) -> String {
    sha256(recipe.trim().as_bytes())
}

pub struct RecipeFile(pub PathBuf);

fn save_recipe(path: &Path, content: &str, replaces: Option<String>) -> anyhow::Result<()> {
    let _lock = lock_folder_of(path);
    let stored = recipe_digest(&if path.exists() { read_text_file(path)? } else { String::new() });
    ensure!(stored == recipe_digest(content) || replaces.is_none_or(|digest| digest == stored), CHANGED_MEANWHILE);
    replace_file(path, content.as_bytes()).with_context(|| format!("cannot write {}", path.display()))
}

#[async_trait::async_trait]
impl DocumentStore for RecipeFile {
    async fn put(&self, content: String, replaces: Option<&str>) -> Result<(), Ending> {
        let path = self.0.clone();
        let replaces = replaces.map(str::to_owned);
        let saved = blocking(move || save_recipe(&path, &content, replaces)).await;
        saved.map_err(|error| Code::Interrupted.because(error))
    }
}

pub struct LoginFile(pub PathBuf);

#[async_trait::async_trait]
impl DocumentStore for LoginFile {
    async fn put(&self, content: String, _: Option<&str>) -> Result<(), Ending> {
        let path = self.0.clone();
        blocking(move || Login::write(&content, &path))
            .await
            .map_err(|error| Code::Interrupted.because(error))
    }
}
