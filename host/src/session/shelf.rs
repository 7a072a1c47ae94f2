//! Where a run saves its recipe or its login.

use crate::browser::Login;
use crate::domain::{Code, Ending};
use crate::files::{blocking, replace_file};
use std::path::PathBuf;

/// An error takes the place of the run's ending, since it has not done all that was asked.
#[async_trait::async_trait]
pub trait Shelf: Send + Sync {
    async fn put(&self, content: String) -> Result<(), Ending>;
}

pub struct RecipeFile(pub PathBuf);

#[async_trait::async_trait]
impl Shelf for RecipeFile {
    async fn put(&self, content: String) -> Result<(), Ending> {
        let path = self.0.clone();
        blocking(move || replace_file(&path, content.as_bytes())).await.map_err(|error| {
            Code::Interrupted.because(format!("the job was done, but {} cannot be saved: {error}", self.0.display()))
        })
    }
}

pub struct LoginFile(pub PathBuf);

#[async_trait::async_trait]
impl Shelf for LoginFile {
    async fn put(&self, content: String) -> Result<(), Ending> {
        let path = self.0.clone();
        blocking(move || Login::write(&content, &path))
            .await
            .map_err(|error| Code::Interrupted.because(error))
    }
}
