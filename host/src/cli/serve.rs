//! `bucle serve`

use super::Exit;
use super::support::flags::variable;
use super::support::hosting::{HostingFlags, TemporalFlags};
use super::support::limits::LimitFlags;
use super::support::store_flags::StoreFlags;
use super::support::{output::note, stop_signal};
use bucle_core::{Count, Limits, Size, Span};
use bucle_server::store::Store;
use bucle_server::{Runner, Server, Settings};
use futures_util::{FutureExt, future::BoxFuture};
use std::{net::SocketAddr, sync::Arc};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    store: StoreFlags,
    /// The address to listen on
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8080")]
    listen: SocketAddr,
    /// Runs at a time on this server; with workers, the sum of all their slots
    #[arg(long, value_name = "N", default_value = "16")]
    slots: Count,
    /// Open connections, over all clients; at the cap, whoever has the most loses the oldest
    #[arg(long, value_name = "N", default_value = "2048")]
    max_connections: Count,
    /// Size of a file that a tenant stores, to upload or as a batch's rows
    #[arg(long, value_name = "SIZE", default_value = "32MiB")]
    max_file_size: Size,
    /// How long traces, records and downloads are kept; results stay
    #[arg(long, value_name = "TIME", default_value = "30days")]
    keep: Span,
    /// How long SIGTERM waits for the runs in progress; a second signal ends them at once [default: --timeout]
    #[arg(long, value_name = "TIME")]
    drain_timeout: Option<Span>,
    #[command(flatten)]
    hosting: HostingFlags,
    #[command(flatten)]
    policies: super::tenant::ImposeFlags,
    #[command(flatten)]
    temporal: TemporalFlags,
    #[command(flatten)]
    limits: LimitFlags,
}

/// A server that is listening, and what resolves if it cannot go on.
type Started = (Arc<Server>, SocketAddr, BoxFuture<'static, anyhow::Error>);

pub async fn run(args: Args) -> Exit {
    #[cfg(not(feature = "temporal"))]
    anyhow::ensure!(args.temporal.temporal.is_none(), super::support::hosting::NO_TEMPORAL);
    let stopped = stop_signal()?;
    let has_files = args.store.data.is_some() || args.store.storage.is_some();
    anyhow::ensure!(has_files, "--database needs --storage, as s3://BUCKET/PREFIX or file:///PATH");
    let store = args.store.open().await?;
    let limits = args.limits.0.applied_to(&Limits::default());
    let runner = args.hosting.runner(
        args.store.data.as_ref().map(std::path::absolute).transpose()?,
        &limits,
        args.temporal.temporal.is_none(),
    )?;
    let drain_timeout = args.drain_timeout.unwrap_or(limits.timeout).0;
    let settings = Settings {
        policies: super::tenant::impose(&args.policies, &store, &limits).await?,
        slots: args.slots.0 as usize,
        max_connections: args.max_connections.0 as usize,
        max_file_size: args.max_file_size,
        limits,
        keep: args.keep.0,
        secrets_key: variable("BUCLE_SECRETS_KEY"),
        metrics_token: variable("BUCLE_METRICS_TOKEN"),
        operator_token: variable("BUCLE_OPERATOR_TOKEN").unwrap_or_else(bucle_core::random_hex::<32>),
        worker_token: None,
    };
    if settings.secrets_key.is_none() {
        note("note: tenants cannot have secrets, logins or webhooks, because BUCLE_SECRETS_KEY is not set");
    }
    let (server, address, broken) = start(&args, store, runner, settings).await?;
    note(format!("listening on http://{address}"));
    tokio::select! {
        () = stopped => note("draining"),
        error = broken => return Err(error),
    }
    let again = stop_signal()?;
    server.drain(tokio::time::timeout(drain_timeout, again).map(drop)).await;
    Ok(0)
}

async fn start(args: &Args, store: Store, runner: Arc<Runner>, settings: Settings) -> anyhow::Result<Started> {
    #[cfg(feature = "temporal")]
    if args.temporal.temporal.is_some() {
        let (cluster, token) = args.temporal.cluster()?;
        let temporal = bucle_server::fleet::Temporal::connect(&cluster).await?;
        let server = Server::new(store, runner, Settings { worker_token: Some(token), ..settings }).await?;
        // The runs from before a restart must be known again before their workflows ask about them.
        let address = server.start(args.listen, temporal.clone()).await?;
        let broken = temporal.host(server.clone()).await?;
        return Ok((server, address, Box::pin(broken)));
    }
    let server = Server::new(store, runner.clone(), settings).await?;
    let address = server.start(args.listen, runner).await?;
    Ok((server, address, Box::pin(std::future::pending())))
}
