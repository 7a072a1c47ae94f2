//! `bucle demo`

use super::Exit;
use super::support::flags::ModelFlags;
use super::support::limits::LimitFlags;
use super::support::{output, stop_signal};
use anyhow::Context;
use std::{net::SocketAddr, path::PathBuf};

#[derive(clap::Args)]
pub struct Args {
    /// Only serves the site, until Ctrl-C, and prints its URL
    #[arg(long)]
    serve: bool,
    /// The site's address [default: 127.0.0.1:8000 with --serve, or else any free port]
    #[arg(long, value_name = "ADDR")]
    listen: Option<SocketAddr>,
    /// Records the run in a folder, with screenshots
    #[arg(long, value_name = "DIR")]
    trace: Option<PathBuf>,
    /// Prints the result as one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    model: ModelFlags,
    #[command(flatten)]
    limits: LimitFlags,
}

pub async fn run(Args { serve, listen, trace, json, model, limits }: Args) -> Exit {
    let address = listen.unwrap_or(([127, 0, 0, 1], if serve { 8000 } else { 0 }).into());
    let address = crate::demo::serve(address)
        .await
        .with_context(|| format!("cannot serve on {address}; --listen names another"))?;
    let url = format!("http://{address}/");
    if serve {
        let stopped = stop_signal()?;
        output::say(url)?;
        stopped.await;
        return Ok(0);
    }
    output::note(format!("Looking for a page of {url} whose first quote is not by Albert Einstein."));
    if model.model().is_ok_and(|model| model.is_none()) {
        output::note(
            "To see a model do this, set OPENROUTER_API_KEY, or name a local server with --model-url and --model.",
        );
    }
    let goal = Some("first-author".into());
    let screenshots = trace.is_some();
    super::run::run(super::run::Args {
        goal,
        url: Some(url),
        trace,
        screenshots,
        json,
        model,
        limits,
        ..Default::default()
    })
    .await
}
