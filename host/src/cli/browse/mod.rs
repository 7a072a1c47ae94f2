//! `bucle browse`. A command is one call to its session, and starts no runtime of its own, since each millisecond counts.

mod commands;
mod place;
mod session;
pub mod skill;

use super::support::approval::Terminal;
use super::support::output::say;
use super::{Exit, mcp};
use anyhow::{Context, bail, ensure};
use base64::{Engine, engine::general_purpose::STANDARD};
use bucle_core::Escalation;
use bucle_mcp::{PREFIX, ShellCall, ShellUpdate};
use bucle_os::{LocalClient, connect_locally};
use clap::{ArgMatches, FromArgMatches, parser::ValueSource};
use place::Place;
use serde_json::{Map, json};
use std::io::{BufRead, BufReader, Write};

#[derive(clap::Args)]
pub struct Args {
    /// The session; each has a browser of its own
    #[arg(long, global = true, value_name = "NAME", default_value = "default")]
    session: String,
    #[command(subcommand)]
    step: Step,
}

#[derive(clap::Args)]
pub struct Open {
    /// The first page; its origin is granted
    #[arg(value_name = "URL")]
    page: String,
    #[command(flatten)]
    flags: mcp::SessionFlags,
}

#[derive(clap::Args)]
struct Call {
    /// The name of a goal that `open` got with --tool, or read_result
    #[arg(value_name = "TOOL")]
    tool: String,
    /// Its arguments
    #[arg(value_name = "KEY=VALUE", value_parser = super::support::flags::key_and_value)]
    arguments: Vec<(String, String)>,
}

enum Step {
    /// With whether any flag is given.
    Open(Box<Open>, bool),
    Call(ShellCall),
}

impl clap::Subcommand for Step {
    fn augment_subcommands(command: clap::Command) -> clap::Command {
        use clap::{Args, Command};
        let open = Open::augment_args(Command::new("open"))
            .about("Start a session, and open a page. Its flags hold until it ends");
        let call = Call::augment_args(Command::new("call")).about("Call a goal");
        command.subcommand(open).subcommands(commands::all()).subcommand(call)
    }

    fn augment_subcommands_for_update(command: clap::Command) -> clap::Command {
        Self::augment_subcommands(command)
    }

    fn has_subcommand(_: &str) -> bool {
        true
    }
}

impl FromArgMatches for Step {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let missing = || clap::Error::new(clap::error::ErrorKind::MissingSubcommand);
        Ok(match matches.subcommand().ok_or_else(missing)? {
            ("open", given) => {
                let is_flag = |id: &&clap::Id| !["page", "session", "verbose", "Open"].contains(&id.as_str());
                let has_flags = given
                    .ids()
                    .filter(is_flag)
                    .any(|id| given.value_source(id.as_str()) == Some(ValueSource::CommandLine));
                Self::Open(Open::from_arg_matches(given)?.into(), has_flags)
            }
            ("call", given) => {
                let Call { tool, arguments } = Call::from_arg_matches(given)?;
                Self::Call(ShellCall {
                    tool,
                    arguments: arguments.into_iter().map(|(key, text)| (key, text.into())).collect(),
                })
            }
            (name, given) => Self::Call(commands::call_of(name, given).ok_or_else(missing)?),
        })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|step| *self = step)
    }
}

/// Whether this process is to be the session, which takes a runtime.
pub fn is_session() -> bool {
    std::env::var_os(session::VARIABLE).is_some()
}

pub async fn serve(Args { session, step }: Args) -> Exit {
    let Step::Open(open, _) = step else { bail!("only `open` starts a session") };
    session::serve(*open, Place::of(&session)?).await
}

pub fn run(Args { session, step }: Args) -> Exit {
    let place = Place::of(&session)?;
    let call = match step {
        Step::Call(call) => call,
        Step::Open(open, has_flags) => {
            if connect_locally(&place.socket()).is_ok() {
                ensure!(
                    !has_flags,
                    "the session {session} is open, and its flags are fixed; close it, or name another with --session"
                );
            } else if let Some(status) = session::start(&place)? {
                return Ok(status);
            }
            let url = bucle_guard::without_userinfo(&open.page);
            ShellCall { tool: format!("{PREFIX}navigate"), arguments: Map::from_iter([("url".into(), url.into())]) }
        }
    };
    let stream = connect_locally(&place.socket()).ok();
    let advice =
        || format!("the session {session} is not open, or has ended for being idle; `bucle browse open URL` starts it");
    exchange(&stream.with_context(advice)?, &call, &place)
}

/// The session has a deadline for every call.
fn exchange(mut stream: &LocalClient, call: &ShellCall, place: &Place) -> Exit {
    stream.write_all(format!("{}\n", json!(call)).as_bytes())?;
    let mut status = None;
    for line in BufReader::new(stream).lines().map_while(Result::ok) {
        match serde_json::from_str(&line).context("the session is of another version of Bucle; end its process")? {
            ShellUpdate::Question(escalation) => drop(writeln!(stream, "{}", is_approved(&escalation)?)),
            ShellUpdate::Finished { texts, picture, is_error } => {
                // An empty line parts the host's words from the page's.
                if !texts.is_empty() {
                    say(texts.join("\n\n").trim_end())?;
                }
                if let Some(png) = picture {
                    bucle_core::files::replace_file(&place.file("png"), &STANDARD.decode(&*png)?)?;
                    say(place.file("png").display())?;
                }
                status = Some(is_error.into());
            }
        }
    }
    status.context("the session ended during the call, which may or may not have had its effect")
}

fn is_approved(escalation: &Escalation) -> anyhow::Result<bool> {
    let Some(mut terminal) = Terminal::if_present() else { return Ok(false) };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build()?;
    Ok(runtime.block_on(terminal.approve(escalation)).unwrap_or(false))
}
