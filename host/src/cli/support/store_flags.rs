//! Where a server keeps what it knows.

use anyhow::ensure;
use bucle_server::store::{Location, Store};
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct StoreFlags {
    /// The folder for one server's database and files
    #[arg(long, value_name = "DIR", required_unless_present = "database", conflicts_with_all = ["database", "storage"])]
    pub data: Option<PathBuf>,
    /// The PostgreSQL database of any number of servers, as postgres://USER@HOST/NAME; its password may be in PGPASSWORD
    #[arg(long, value_name = "URL")]
    database: Option<String>,
    /// Their files: s3://BUCKET/PREFIX, with the usual AWS_ variables, or file:///PATH on a shared disk
    #[arg(long, value_name = "URL")]
    pub storage: Option<String>,
}

impl StoreFlags {
    pub async fn open(&self) -> anyhow::Result<Store> {
        let shared =
            || Location::Shared { database: self.database.clone().unwrap_or_default(), storage: self.storage.clone() };
        Store::open(&self.data.clone().map_or_else(shared, Location::Folder)).await
    }

    /// A mistyped folder is not created.
    pub async fn open_existing(&self) -> anyhow::Result<Store> {
        if let Some(data) = &self.data {
            ensure!(Store::exists(data), "{} holds no server's data; `bucle tenant add` creates it", data.display());
        }
        self.open().await
    }
}
