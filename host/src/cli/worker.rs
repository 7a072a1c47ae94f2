//! `bucle worker`

use super::Exit;
use super::support::hosting::{HostingFlags, TemporalFlags};
use bucle_core::Count;

#[derive(clap::Args)]
pub struct Args {
    /// The server's URL, repeatable for replicas. All need the same BUCLE_WORKER_TOKEN
    #[arg(long = "server", value_name = "URL", required = true)]
    servers: Vec<url::Url>,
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
    use bucle_server::fleet::{WorkerSettings, work};

    bucle_server::raise_descriptor_limit();
    let stopped = super::support::stop_signal()?;
    let (cluster, token) = args.temporal.cluster()?;
    let runner = args.hosting.runner(None, &Default::default(), true)?;
    work(runner, WorkerSettings { cluster, servers: args.servers, token, slots: args.slots.0 as usize }, stopped)
        .await?;
    Ok(0)
}
