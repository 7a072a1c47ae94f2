//! `bucle demo`

use super::Exit;
use super::support::flags::ModelFlags;
use super::support::limits::LimitFlags;
use super::support::{output, stop_signal};
use crate::demo::members::{self, Member};
use anyhow::Context;
use std::{net::SocketAddr, path::PathBuf};

#[derive(clap::Args)]
pub struct Args {
    /// Only serves the site, until Ctrl-C, and prints its URL
    #[arg(long)]
    serve: bool,
    /// Enters a sheet of club members, with a recipe that was learnt from its first row
    #[arg(long, conflicts_with = "serve")]
    batch: bool,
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

pub async fn run(Args { serve, batch, listen, trace, json, model, limits }: Args) -> Exit {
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
    let screenshots = trace.is_some();
    let flags = super::run::Args { trace, screenshots, json, model, limits, ..Default::default() };
    if batch { enter_members(url, flags).await } else { find_author(url, flags).await }
}

async fn find_author(url: String, flags: super::run::Args) -> Exit {
    output::note(format!("Looking for a page of {url} whose first quote is not by Albert Einstein."));
    if flags.model.model().is_ok_and(|model| model.is_none()) {
        output::note(
            "To see a model do this, set OPENROUTER_API_KEY, or name a local server with --model-url and --model.",
        );
    }
    super::run::run(super::run::Args { goal: Some("first-author".into()), url: Some(url), ..flags }).await
}

async fn enter_members(url: String, flags: super::run::Args) -> Exit {
    let files = tempfile::tempdir()?;
    let [rows, recipe, results] = ["members.csv", "recipe.json", "results.jsonl"].map(|name| files.path().join(name));
    tokio::fs::write(&rows, members::SHEET).await?;
    tokio::fs::write(&recipe, members::RECIPE).await?;
    output::note(format!("Entering this sheet at {url}members/add:"));
    members::SHEET.lines().for_each(|line| output::note(format!("  {line}")));
    let run = super::run::Args {
        goal: Some("task".into()),
        url: Some(url + "members/add"),
        settings: vec![("instruction".into(), members::INSTRUCTION.into())],
        recipe: Some(recipe),
        ..flags
    };
    let exit = super::batch::run(super::batch::Args::new(rows, results, run)).await;
    output::note("The site now has:");
    for Member { name, plan, start, newsletter } in members::all() {
        output::note(format!("  {name}, {plan}, {start}, {}", newsletter.map_or("no newsletter", |_| "newsletter")));
    }
    exit
}
