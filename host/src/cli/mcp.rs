//! `bucle mcp`

use super::support::devices::{Device, device};
use super::support::flags::{ModelFlags, PermitFlags, PolicyFlags, origin};
use super::support::{access_flags::AccessFlags, browser_flags::BrowserFlags};
use super::support::{
    briefing, flags::variable, limits::LimitFlags, output::note, stop_signal, wording::as_flag_for_client,
};
use super::{Exit, run};
use anyhow::{Context, ensure};
use bucle_core::{Span, random_hex};
use bucle_mcp::{McpSpec, ServerConfig};
use bucle_runtime::{PluginSource, RunSpec, Runtime};
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use tokio::net::TcpListener;

const TOKEN_VARIABLE: &str = "BUCLE_MCP_TOKEN";

#[derive(clap::Args)]
pub struct Args {
    /// The page that those goals start on; its origin is granted [default: the client gives one]
    #[arg(long, value_name = "URL")]
    url: Option<String>,
    /// Serves streamable HTTP on a loopback address, with the token in BUCLE_MCP_TOKEN [default: standard input and output]
    #[arg(long, value_name = "ADDR")]
    listen: Option<SocketAddr>,
    /// With `vision`, also lists the tools that take points of a screenshot
    #[arg(long, value_name = "vision", value_parser = ["vision"], hide_possible_values = true)]
    caps: Option<String>,
    #[command(flatten)]
    session: SessionFlags,
}

/// What `mcp` and `browse open` share.
#[derive(clap::Args)]
pub struct SessionFlags {
    /// Offers a goal as a tool: a bundled name, a .wasm file, an oci:// reference, or a run file (.toml); repeatable
    #[arg(long = "tool", value_name = "GOAL")]
    tools: Vec<String>,
    /// The time without a call after which a browser is closed; its logins are kept
    #[arg(long, value_name = "TIME", default_value = "10m")]
    idle_timeout: Span,
    /// The most characters of a page or download in one answer
    #[arg(long, value_name = "N", default_value_t = 14_000, value_parser = clap::value_parser!(u32).range(500..=1_000_000))]
    page_budget: u32,
    /// Records the conversation in a folder, for `report`; later ones, and runs of goals, get folders inside it
    #[arg(long, value_name = "DIR")]
    trace: Option<PathBuf>,
    /// Adds a screenshot of each action to the trace
    #[arg(long, requires = "trace")]
    screenshots: bool,
    #[command(flatten)]
    model: ModelFlags,
    #[command(flatten)]
    browser: BrowserFlags,
    /// Shows the browser
    #[arg(long)]
    headed: bool,
    /// The size of the screen [default: 1280x900]
    #[arg(long, alias = "viewport-size", value_name = "WxH", value_parser = run::viewport)]
    viewport: Option<(u32, u32)>,
    /// Takes the screen's size and the user agent of an iPhone, iPad, Pixel or Galaxy
    #[arg(long, value_name = "NAME", value_parser = device)]
    device: Option<Device>,
    /// As in Playwright MCP: --allow for each of these, with --strict-network
    #[arg(long, value_name = "ORIGIN;…", value_parser = origin, value_delimiter = ';')]
    allowed_origins: Vec<String>,
    /// As in Playwright MCP, where this is not the default
    #[arg(long, conflicts_with = "headed")]
    headless: bool,
    /// The same
    #[arg(long, conflicts_with = "default_context")]
    isolated: bool,
    #[command(flatten)]
    policies: PolicyFlags,
    #[command(flatten)]
    permits: PermitFlags,
    #[command(flatten)]
    access: AccessFlags,
    #[command(flatten)]
    limits: LimitFlags,
}

pub async fn run(args: Args) -> Exit {
    let stopped = stop_signal()?;
    let listen = args.listen;
    let is_local = listen.is_none_or(|address| address.ip().is_loopback());
    ensure!(is_local, "--listen takes a loopback address, such as 127.0.0.1:8931");
    ensure!(
        !args.session.browser.default_context || listen.is_none(),
        "clients cannot share the default context; leave --listen out"
    );
    let config =
        prepare(McpSpec { lists_mouse_tools: args.caps.is_some(), ..spec_of(args.session, args.url).await? }).await?;
    let Some(address) = listen else {
        bucle_mcp::serve_stdio(config, stopped).await?;
        return Ok(0);
    };
    let listener = TcpListener::bind(address).await.with_context(|| format!("cannot listen on {address}"))?;
    let token = variable(TOKEN_VARIABLE).unwrap_or_else(|| {
        let token = random_hex::<24>();
        note(format!("{TOKEN_VARIABLE} is not set, so until this server ends the token is {token}"));
        token
    });
    note(format!("listening on http://{}{}", listener.local_addr()?, bucle_mcp::HTTP_PATH));
    bucle_mcp::serve_http(config, listener, &token, stopped).await?;
    Ok(0)
}

pub async fn prepare(spec: McpSpec) -> anyhow::Result<ServerConfig> {
    let config = ServerConfig::prepare(Runtime::new()?, spec).await?;
    briefing::announce(&config.briefing);
    if config.briefing.allow.is_empty() && config.briefing.url.is_empty() {
        note("warning: with a login, secret, upload or private address at stake no origin is open; --allow names some");
    }
    Ok(config)
}

pub async fn spec_of(args: SessionFlags, url: Option<String>) -> anyhow::Result<McpSpec> {
    let SessionFlags {
        trace,
        screenshots,
        model,
        mut browser,
        headed,
        viewport,
        policies,
        permits,
        mut access,
        limits,
        ..
    } = args;
    ensure!(
        !browser.default_context || args.tools.is_empty(),
        "runs cannot share the default context; leave --tool out"
    );
    let viewport = viewport.or(args.device.map(|device| device.viewport));
    browser.user_agent = browser.user_agent.or(args.device.map(|device| device.user_agent.into()));
    access.strict_network |= !args.allowed_origins.is_empty();
    access.allow.extend(args.allowed_origins);
    let mut flags = run::Args {
        goal: Some(String::new()),
        url: Some(url.unwrap_or_default()),
        trace,
        screenshots,
        model,
        browser,
        headed,
        viewport,
        policies,
        permits,
        access,
        limits,
        ..Default::default()
    };
    let mut session = run::read_spec(&flags).await?;
    session.goal.source = PluginSource::Client;
    let mut goals = Vec::new();
    for tool in &args.tools {
        goals.push(goal_of(tool, &mut flags, &session.url.text).await?);
    }
    Ok(McpSpec {
        session,
        goals,
        idle_timeout: args.idle_timeout,
        page_budget: args.page_budget,
        lists_mouse_tools: false,
        first_page: None,
        wording: as_flag_for_client,
    })
}

/// With the name of its run file, if it has one.
async fn goal_of(tool: &str, flags: &mut run::Args, url: &str) -> anyhow::Result<(Option<String>, RunSpec)> {
    let path = Path::new(tool);
    let is_run_file = path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("toml"));
    flags.file = is_run_file.then(|| path.into());
    flags.goal = (!is_run_file).then(|| tool.into());
    flags.url = (!is_run_file).then(|| url.into());
    let name = path.file_stem().filter(|_| is_run_file).map(|stem| stem.to_string_lossy().into_owned());
    Ok((name, run::read_spec(flags).await.with_context(|| format!("cannot offer {tool} as a tool"))?))
}
