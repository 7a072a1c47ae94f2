//! `bucle worker`

use super::Exit;
use super::support::hosting::{HostingFlags, TemporalFlags};
use bucle_core::Count;

#[derive(clap::Args)]
pub struct Args {
    /// The server's URL. Both need the same BUCLE_WORKER_TOKEN
    #[arg(long, value_name = "URL")]
    server: url::Url,
    /// Runs at a time
    #[arg(long, value_name = "N", default_value = "4")]
    slots: Count,
    #[command(flatten)]
    hosting: HostingFlags,
    #[command(flatten)]
    temporal: TemporalFlags,
}

#[cfg(not(feature = "temporal"))]
pub async fn run(_: Args) -> Exit {
    anyhow::bail!(super::support::hosting::NO_TEMPORAL)
}

#[cfg(feature = "temporal")]
pub async fn run(args: Args) -> Exit {
    use anyhow::Context;
    use bucle_server::fleet::{WorkerSettings, work};

    bucle_server::raise_descriptor_limit();
    let stopped = super::support::stop_signal()?;
    let (cluster, token) = args.temporal.cluster()?;
    let cache =
        bucle_sandbox::default_cache_folder().context("set BUCLE_CACHE_DIR to a folder for compiled plugins")?;
    let runner = args.hosting.runner(cache, &Default::default(), true)?;
    work(runner, WorkerSettings { cluster, server: args.server, token, slots: args.slots.0 as usize }, stopped).await?;
    Ok(0)
}
