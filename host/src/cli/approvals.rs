//! `bucle approvals`: the operator answers what a server's imposed policies escalate.

use super::Exit;
use super::support::flags::variable;
use super::support::output::{json_line, note, say};
use anyhow::{Context, bail};
use bucle_core::files::{blocking, read_text_file};
use bucle_core::net::{http_client, read_body};
use bucle_core::text::one_line;
use bucle_server::OperatorAccess;
use serde_json::{Value, json};
use std::{path::PathBuf, time::Duration};
use url::Url;

const MAX_ANSWER: u64 = 64 << 20;

#[derive(clap::Args)]
#[group(required = true, multiple = false)]
pub struct ServerFlags {
    /// The data folder of a server on this machine
    #[arg(long, value_name = "DIR")]
    data: Option<PathBuf>,
    /// The server's address, with its token in BUCLE_OPERATOR_TOKEN
    #[arg(long, value_name = "URL")]
    server: Option<Url>,
}

#[derive(clap::Args)]
pub struct Answer {
    /// As the list shows it
    #[arg(value_name = "ID")]
    id: String,
    #[command(flatten)]
    server: ServerFlags,
}

#[derive(clap::Subcommand)]
pub enum Command {
    /// Shows what waits for you, the most urgent first
    List {
        #[command(flatten)]
        server: ServerFlags,
        /// Prints a JSON array
        #[arg(long)]
        json: bool,
    },
    /// Lets a run do what it waits for
    Allow(Answer),
    /// Refuses it; the run goes on
    Deny(Answer),
}

impl ServerFlags {
    async fn access(self) -> anyhow::Result<OperatorAccess> {
        if let Some(url) = self.server {
            let token = variable("BUCLE_OPERATOR_TOKEN").context("set BUCLE_OPERATOR_TOKEN as the server has it")?;
            return Ok(OperatorAccess { url: url.into(), token });
        }
        let file = self.data.unwrap_or_default().join(OperatorAccess::FILE);
        let text = blocking(move || read_text_file(&file))
            .await
            .context("no server has run on that folder")?;
        Ok(serde_json::from_str(&text)?)
    }

    /// With a body, it is a POST.
    async fn ask(self, path: &str, body: Option<Value>) -> anyhow::Result<Value> {
        let OperatorAccess { url, token } = self.access().await?;
        let route: Url = format!("{}/operator/{path}", url.trim_end_matches('/')).parse()?;
        let client = http_client(&route)?;
        let request = match body {
            Some(body) => client.post(route).body(body.to_string()),
            None => client.get(route),
        };
        let sent = request.bearer_auth(token).timeout(Duration::from_secs(30)).send().await;
        let mut answer = sent.with_context(|| format!("the server at {url} does not answer; is it running?"))?;
        let body = read_body(&mut answer, MAX_ANSWER).await?.unwrap_or_default();
        let body: Value = serde_json::from_slice(&body).unwrap_or_default();
        if !answer.status().is_success() {
            bail!("the server says: {}", one_line(body["detail"].as_str().unwrap_or(answer.status().as_str()), 500));
        }
        Ok(body)
    }
}

fn described(approval: &Value) -> String {
    let text = |value: &Value| one_line(value.as_str().unwrap_or_default(), usize::MAX);
    let run = &approval["run"];
    [
        format!(
            "{}-{}-{}  ({} s left)",
            text(&approval["id"]),
            approval["step"],
            approval["number"],
            approval["seconds_left"]
        ),
        format!("  tenant  {}, running {} on {}", text(&run["tenant"]), text(&run["goal"]), text(&run["url"])),
        format!("  wants   {}", text(&approval["action"])),
        format!("  at      {}", text(&approval["origin"])),
        format!("  why     {}", text(&approval["why"])),
    ]
    .join("\n")
}

async fn answer(Answer { id, server }: Answer, approve: bool) -> anyhow::Result<()> {
    let parsed = match id.trim().split('-').collect::<Vec<_>>()[..] {
        [run, step, number] if run.bytes().all(|digit| digit.is_ascii_hexdigit()) => {
            step.parse::<u32>().ok().zip(number.parse::<u32>().ok()).map(|place| (run, place))
        }
        _ => None,
    };
    let (run, (step, number)) = parsed.context("that is no approval's id; `bucle approvals list` shows them")?;
    let decision = json!({"step": step, "number": number, "approve": approve});
    server.ask(&format!("runs/{run}/approval"), Some(decision)).await?;
    note(if approve { "Allowed." } else { "Denied." });
    Ok(())
}

pub async fn run(command: Command) -> Exit {
    match command {
        Command::List { server, json } => {
            let listed = server.ask("approvals", None).await?;
            let approvals = listed["approvals"].as_array().context("that is no Bucle server")?;
            match (json, approvals.is_empty()) {
                (true, _) => say(json_line(approvals))?,
                (false, true) => note("Nothing waits for you."),
                (false, false) => say(Vec::from_iter(approvals.iter().map(described)).join("\n"))?,
            }
        }
        Command::Allow(given) => answer(given, true).await?,
        Command::Deny(given) => answer(given, false).await?,
    }
    Ok(0)
}
