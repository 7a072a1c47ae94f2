//! The command line: one file per subcommand, and what they share under `support`.

mod approvals;
mod batch;
mod browse;
mod confined;
mod demo;
mod doctor;
mod login;
mod mcp;
mod migrate;
mod plugin;
mod recipe;
mod record;
mod reference;
mod replay;
mod report;
mod run;
mod serve;
mod support;
mod tenant;
mod worker;

use bucle_core::{Code, Message};
use clap::{CommandFactory, Parser, Subcommand};
use confined::{compile, read_rows};
use std::{path::PathBuf, process::ExitCode, time::Duration};
use support::output::{self, OutputLost, say};
use support::{logging, wording::as_flag};

/// Runs browser agents that you don't have to trust.
#[derive(Parser)]
#[command(name = "bucle", version, max_term_width = 110)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Logs what the host does to standard error, with secrets masked; twice, each command to the browser too
    #[arg(short, long, global = true, action = clap::ArgAction::Count, help_heading = "Options")]
    verbose: u8,
}

#[derive(Subcommand)]
enum Command {
    /// Runs `first-author`, or a batch, on a small built-in site
    Demo(Box<demo::Args>),
    /// Runs a goal
    Run(Box<run::Args>),
    /// Runs a goal for each row of a file
    Batch(Box<batch::Args>),
    /// Opens a browser for you to do a job once, and saves that as a recipe
    Record(Box<record::Args>),
    /// Shows recipes
    #[command(subcommand)]
    Recipe(recipe::Command),
    /// Gives an MCP client a browser, behind the policies and guards of a run
    Mcp(Box<mcp::Args>),
    /// Drives a browser from a shell, with the tools of `mcp`
    Browse(Box<browse::Args>),
    /// Prints a SKILL.md that teaches `browse` to a coding agent
    Skill,
    /// Opens a browser for you to sign in, and saves the login
    Login(Box<login::Args>),
    /// Checks the browser, the model's endpoint, the cache and the plugin toolchains
    Doctor(Box<doctor::Args>),
    /// Runs a trace's plugins again, with no browser or model
    Replay(replay::Args),
    /// Turns a trace into one HTML file
    Report(report::Args),
    /// Creates, builds, tests, inspects and ships plugins
    #[command(subcommand)]
    Plugin(plugin::Command),
    /// Manages a server's tenants
    #[command(subcommand)]
    Tenant(tenant::Command),
    /// Answers what a server's imposed policies escalate
    #[command(subcommand)]
    Approvals(approvals::Command),
    /// Serves the API and its web page to many tenants
    Serve(Box<serve::Args>),
    /// Moves a server's data folder to PostgreSQL and object storage
    Migrate(migrate::Args),
    /// Performs a server's runs, which it gets through Temporal
    Worker(Box<worker::Args>),
    /// Prints a shell's completion script
    Completions {
        /// The shell to complete for
        shell: clap_complete::Shell,
    },
    /// Prints docs/cli.md
    #[command(hide = true)]
    Reference,
    /// Writes the manual pages into a folder
    #[command(hide = true)]
    Manual { folder: PathBuf },
    /// Compiles the plugin on standard input into a cache, for a process that will not do so itself
    #[command(hide = true)]
    Compile { cache: PathBuf },
    /// Prints these columns of the sheet on standard input, for a server that will not read it itself
    #[command(hide = true)]
    ReadRows { columns: Vec<String> },
}

/// The exit status; an error is a mistake in the input.
type Exit = anyhow::Result<u8>;

/// Parses the arguments and runs the subcommand.
pub fn main() -> ExitCode {
    bucle_os::with_large_stack(dispatch)
}

fn dispatch() -> ExitCode {
    let cli = match Cli::try_parse() {
        Ok(cli) => cli,
        Err(error)
            if error.use_stderr()
                && std::env::args_os().any(|argument| argument == "--json" || argument == "--events") =>
        {
            let message = error.to_string();
            let message = message
                .split("\n\nUsage")
                .next()
                .unwrap_or_default()
                .split("\n\nFor more")
                .next()
                .unwrap_or_default();
            let ending = Code::Invalid.because(bucle_core::text::squeeze(message.trim_start_matches("error: ")));
            return output::finish(&ending.into(), Vec::new(), true).into();
        }
        Err(error) => error.exit(),
    };
    let exit = match cli.command {
        Command::Compile { cache } => compile(cache),
        Command::ReadRows { columns } => read_rows(&columns),
        Command::Browse(args) if !browse::is_session() => browse::run(*args),
        command => on_runtime(command, cli.verbose),
    };
    exit.unwrap_or_else(report_error).into()
}

fn report_error(error: anyhow::Error) -> u8 {
    let code = match error.downcast_ref::<OutputLost>() {
        // A reader such as `head` has seen enough of a listing.
        Some(OutputLost(cause)) if cause.kind() == std::io::ErrorKind::BrokenPipe => {
            return Code::Interrupted.exit_status();
        }
        Some(_) => Code::Interrupted,
        None => Code::Invalid,
    };
    output::note(format!("error: {}", Message::from(error).worded(as_flag)));
    code.exit_status()
}

fn on_runtime(command: Command, verbosity: u8) -> Exit {
    let _log = logging::start(verbosity)?;
    bucle_sandbox::Sandbox::offer_child_compiler();
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .enable_all()
        .thread_stack_size(8 << 20)
        .build()?;
    let exit = runtime.block_on(async {
        match command {
            Command::Demo(args) => demo::run(*args).await,
            Command::Run(args) => run::run(*args).await,
            Command::Batch(args) => batch::run(*args).await,
            Command::Record(args) => record::run(*args).await,
            Command::Recipe(command) => recipe::run(command).await,
            Command::Mcp(args) => mcp::run(*args).await,
            Command::Browse(args) => browse::serve(*args).await,
            Command::Skill => browse::skill::run(),
            Command::Login(args) => login::run(*args).await,
            Command::Doctor(args) => doctor::run(*args).await,
            Command::Replay(args) => replay::run(args).await,
            Command::Report(args) => bucle_core::files::blocking(|| report::run(args)).await,
            Command::Plugin(command) => plugin::run(command).await,
            Command::Tenant(command) => tenant::run(command).await,
            Command::Approvals(command) => approvals::run(command).await,
            Command::Serve(args) => serve::run(*args).await,
            Command::Migrate(args) => migrate::run(args).await,
            Command::Worker(args) => worker::run(*args).await,
            Command::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Cli::command(), "bucle", &mut script);
                say(String::from_utf8(script)?)?;
                Ok(0)
            }
            Command::Manual { folder } => Ok(clap_mangen::generate_to(Cli::command(), folder).map(|()| 0)?),
            Command::Reference => {
                say(reference::markdown(Cli::command()))?;
                Ok(0)
            }
            Command::Compile { cache } => compile(cache),
            Command::ReadRows { columns } => read_rows(&columns),
        }
    });
    // A compiler that a hostile file has stalled cannot be stopped, and is not waited for.
    runtime.shutdown_timeout(Duration::from_millis(500));
    exit
}
