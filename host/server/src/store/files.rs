//! The files beside the database: in a folder, or in a bucket.

use anyhow::{Context, bail};
use bucle_core::sha256;
use futures_util::{StreamExt, TryStreamExt};
use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey};
use object_store::path::Path as ObjectPath;
use object_store::{ClientConfigKey, GetResult, ObjectMeta, ObjectStore, ObjectStoreExt, RetryConfig};
use object_store::{local::LocalFileSystem, prefix::PrefixStore};
use std::{path::Path, sync::Arc, time::Duration};
use url::Url;

pub fn run_path(run: &str) -> String {
    format!("runs/{run}")
}

/// `file` is the picture's hash, with `.png`.
pub fn screenshot_path(run: &str, file: &str) -> String {
    format!("runs/{run}/screenshots/{file}")
}

/// A page chose the name, and each kind of storage refuses some.
pub fn download_path(run: &str, name: &str) -> String {
    format!("runs/{run}/files/{}", sha256(name.as_bytes()))
}

/// By default there are none, for a command that needs only the database.
#[derive(Clone, Default)]
pub struct Files(Option<Arc<dyn ObjectStore>>);

fn if_found<T>(result: object_store::Result<T>) -> anyhow::Result<Option<T>> {
    match result {
        Err(object_store::Error::NotFound { .. }) => Ok(None),
        other => Ok(Some(other?)),
    }
}

impl Files {
    pub fn in_folder(folder: &Path) -> anyhow::Result<Self> {
        bucle_core::files::create_private_folder(folder)?;
        let objects = LocalFileSystem::new_with_prefix(folder)?.with_automatic_cleanup(true).with_fsync(true);
        Ok(Self(Some(Arc::new(objects))))
    }

    pub fn at(address: &str) -> anyhow::Result<Self> {
        match Url::parse(address) {
            Ok(url) if url.scheme() == "s3" => Self::in_bucket(&url),
            Ok(url) if url.scheme() == "file" => {
                Self::in_folder(&url.to_file_path().ok().context("write a folder as file:///PATH, with three slashes")?)
            }
            _ => bail!("write it as s3://BUCKET/PREFIX or file:///PATH"),
        }
    }

    fn in_bucket(url: &Url) -> anyhow::Result<Self> {
        bucle_core::net::install_tls();
        let builder = AmazonS3Builder::from_env().with_url(url.as_str());
        let endpoints = [AmazonS3ConfigKey::Endpoint, AmazonS3ConfigKey::S3Endpoint];
        let mut endpoints = endpoints.iter().filter_map(|key| builder.get_config_value(key));
        let is_plain = endpoints.any(|endpoint| endpoint.starts_with("http://"));
        // Callers try again for as long as they can wait.
        let retries = RetryConfig { max_retries: 3, retry_timeout: Duration::from_secs(5), ..RetryConfig::default() };
        let bucket = builder
            .with_allow_http(is_plain)
            .with_retry(retries)
            .with_config(AmazonS3ConfigKey::Client(ClientConfigKey::Timeout), "10m")
            .with_config(AmazonS3ConfigKey::Client(ClientConfigKey::ReadTimeout), "2m")
            .build()?;
        Ok(Self(Some(Arc::new(PrefixStore::new(bucket, ObjectPath::from_url_path(url.path())?)))))
    }

    pub fn is_set(&self) -> bool {
        self.0.is_some()
    }

    fn objects(&self) -> anyhow::Result<&dyn ObjectStore> {
        self.0.as_deref().context("this needs the server's files; name its storage too")
    }

    pub async fn write(&self, path: &str, content: Vec<u8>) -> anyhow::Result<()> {
        Ok(self.objects()?.put(&path.into(), content.into()).await.map(drop)?)
    }

    /// Once it is open, it keeps its content even if it is deleted.
    pub async fn open(&self, path: &str) -> anyhow::Result<Option<GetResult>> {
        if_found(self.objects()?.get(&path.into()).await)
    }

    pub async fn read(&self, path: &str) -> anyhow::Result<Option<Vec<u8>>> {
        let Some(file) = self.open(path).await? else { return Ok(None) };
        Ok(Some(file.bytes().await?.into()))
    }

    pub async fn has(&self, path: &str) -> anyhow::Result<bool> {
        Ok(if_found(self.objects()?.head(&path.into()).await)?.is_some())
    }

    pub async fn list(&self, folder: &str) -> anyhow::Result<Vec<ObjectMeta>> {
        Ok(self.objects()?.list(Some(&folder.into())).try_collect().await?)
    }

    pub async fn remove(&self, path: &str) -> anyhow::Result<()> {
        if_found(self.objects()?.delete(&path.into()).await).map(drop)
    }

    pub async fn remove_folder(&self, folder: &str) -> anyhow::Result<()> {
        let paths = self.list(folder).await?.into_iter().map(|file| Ok(file.location));
        let mut removals = self.objects()?.delete_stream(futures_util::stream::iter(paths).boxed());
        while let Some(removal) = removals.next().await {
            if_found(removal)?;
        }
        Ok(())
    }
}
