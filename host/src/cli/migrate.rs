//! `bucle migrate`

use super::Exit;
use super::support::output::note;
use anyhow::ensure;
use bucle_server::store::{Location, Store, move_installation};
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Args {
    /// The data folder, whose server has stopped
    #[arg(long, value_name = "DIR")]
    data: PathBuf,
    /// An empty database, as postgres://USER@HOST/NAME; its password may be in PGPASSWORD
    #[arg(long, value_name = "URL")]
    database: String,
    /// s3://BUCKET/PREFIX, with the usual AWS_ variables, or file:///PATH on a shared disk
    #[arg(long, value_name = "URL")]
    storage: String,
}

pub async fn run(Args { data, database, storage }: Args) -> Exit {
    ensure!(Store::exists(&data), "{} holds no server's data", data.display());
    let target = Store::open(&Location::Shared { database, storage: Some(storage) }).await?;
    let (rows, files) = move_installation(&Store::open(&Location::Folder(data)).await?, &target).await?;
    note(format!("Copied {rows} rows and {files} files. Start the servers with the same BUCLE_SECRETS_KEY as before."));
    Ok(0)
}
