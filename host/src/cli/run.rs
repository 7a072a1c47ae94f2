//! `bucle run`

use super::Exit;
use super::support::flags::{BrowserFlags, ModelFlags, PolicyFlags, key_and_value};
use super::support::{
    approval::Terminal, output, progress::Progress, records::Records, run_file::RunFile, stop_signal,
};
use crate::browser::{ContextOptions, Login};
use crate::catalog;
use crate::domain::{Code, LimitOverrides, Limits, lock};
use crate::guard::{Grants, OriginRule, Secret, Secrets, parse_start_url};
use crate::run::{self, Live, Part, Plan, Recorder};
use crate::sandbox::{Plugin, Sandbox, default_cache_folder};
use crate::trace::TraceWriter;
use anyhow::{Context, Error, ensure};
use serde_json::{Map, Value};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use url::Url;

#[derive(Default, clap::Args)]
pub struct Args {
    /// A bundled name, a .wasm file or an oci:// reference
    #[arg(value_name = "GOAL")]
    pub goal: Option<String>,
    /// The page to start on
    #[arg(long, value_name = "URL")]
    pub url: Option<String>,
    /// Sets one of the goal's settings; a list or an object is JSON, or @FILE; repeatable
    #[arg(long = "set", value_name = "KEY=VALUE", value_parser = key_and_value)]
    pub settings: Vec<(String, String)>,
    /// A run file, which flags override
    #[arg(long, value_name = "RUN.toml")]
    pub file: Option<PathBuf>,
    /// Writes the goal's records to a file: CSV if it ends in .csv, else JSON Lines
    #[arg(long, value_name = "RECORDS")]
    pub out: Option<PathBuf>,
    /// Records the run in a folder, for `replay` and `report`
    #[arg(long, value_name = "DIR")]
    pub trace: Option<PathBuf>,
    /// Adds a screenshot to the trace in steps where the goal takes none
    #[arg(long, requires = "trace")]
    pub screenshots: bool,
    /// Prints the result as one JSON object
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub model: ModelFlags,
    #[command(flatten)]
    pub browser: BrowserFlags,
    /// Uses a remote browser's default context instead of a new one
    #[arg(long, requires = "browser")]
    pub default_context: bool,
    /// The size of the screen [default: 1280x900]
    #[arg(long, value_name = "WxH", value_parser = viewport)]
    pub viewport: Option<(u32, u32)>,
    #[command(flatten)]
    pub policies: PolicyFlags,
    #[command(flatten)]
    pub access: Access,
    #[command(flatten)]
    pub limits: LimitOverrides,
}

#[derive(Default, clap::Args)]
#[command(next_help_heading = "Access")]
pub struct Access {
    /// Lets the run navigate to, and type in, an origin or a wildcard such as *.example.com; repeatable
    #[arg(long, value_name = "ORIGIN")]
    allow: Vec<OriginRule>,
    /// Lets pages connect to an origin although its address is private; repeatable
    #[arg(long, value_name = "ORIGIN")]
    allow_private: Vec<OriginRule>,
    /// Limits subresources to the granted origins too
    #[arg(long)]
    strict_network: bool,
    /// Lets the value of the environment variable NAME be typed into password fields of an origin; repeatable
    #[arg(long = "secret", value_name = "NAME@ORIGIN")]
    secrets: Vec<String>,
    /// Lets that secret into other fields too; repeatable
    #[arg(long, value_name = "NAME")]
    secret_any_field: Vec<String>,
    /// A file that the goal may upload, known to it by its file name; repeatable
    #[arg(long = "upload", value_name = "FILE")]
    uploads: Vec<PathBuf>,
    /// Where downloads go [default: downloads in the trace's folder, or else ./bucle-downloads]
    #[arg(long, value_name = "DIR")]
    downloads: Option<PathBuf>,
    /// Starts with the cookies and local storage in a Playwright storage-state file
    #[arg(long, value_name = "FILE")]
    login: Option<PathBuf>,
    /// Saves them to such a file, if the run ends as done
    #[arg(long, value_name = "FILE")]
    save_login: Option<PathBuf>,
}

fn viewport(text: &str) -> Result<(u32, u32), String> {
    let side = |side: &str| side.trim().parse().ok().filter(|pixels| (100..=4000).contains(pixels));
    let sides = text.split_once(['x', 'X', '×']).and_then(|(width, height)| side(width).zip(side(height)));
    sides.ok_or("expected WIDTHxHEIGHT, each from 100 to 4000".into())
}

type Prepared = (Plan, Live, Vec<Box<dyn Recorder>>);

pub async fn run(args: Args) -> Exit {
    let stopped = stop_signal()?;
    let mut stopped = std::pin::pin!(async {
        stopped.await;
        Code::Cancelled.because("the run was told to stop")
    });
    let held = Arc::<Mutex<Vec<Value>>>::default();
    // Loading counts as part of the run: a hostile file can stall the compiler.
    let patience = args.limits.applied_to(&Limits::default()).timeout;
    let prepared = tokio::select! {
        prepared = prepare(&args, &held) => prepared.map_err(|error| Code::Invalid.because(error)),
        () = tokio::time::sleep(patience.0.max(std::time::Duration::from_secs(60))) => {
            Err(Code::Timeout.because("the plugins did not load in time; --timeout raises that"))
        }
        ending = &mut stopped => Err(ending),
    };
    let outcome = match prepared {
        Ok((plan, live, recorders)) => run::execute(plan, Box::new(live), recorders, stopped).await,
        Err(ending) => ending.into(),
    };
    Ok(output::finish(&outcome, Some(std::mem::take(&mut *lock(&held))), args.json))
}

async fn prepare(args: &Args, held: &Arc<Mutex<Vec<Value>>>) -> anyhow::Result<Prepared> {
    let file = args.file.as_deref().map(RunFile::read).transpose()?.unwrap_or_default();
    let goal = args
        .goal
        .as_ref()
        .or(file.goal.as_ref())
        .context("name a goal, or give a run file that does; `bucle plugin list` shows some")?;
    let url = args.url.as_ref().or(file.url.as_ref()).context("give the page to start on with --url")?;
    let url = parse_start_url(url).map_err(Error::msg)?;
    let grants = grants(args, &file, &url)?;

    let (sandbox, overrides) = (Sandbox::new(default_cache_folder())?, args.limits.or(&file.limits));
    let plugin = catalog::load(&sandbox, goal, &overrides.applied_to(&Limits::default())).await?;
    let limits = overrides.applied_to(&Plan::default_limits(&plugin, Limits::default()));
    let mut goal = Part { settings: from_file(&plugin, &file.settings)?, plugin, monitor: false };
    for (key, text) in &args.settings {
        goal.settings.insert(key.clone(), goal.plugin.manifest.setting_from_text(key, text)?);
    }
    let mut policies = Vec::new();
    for entry in &file.policies {
        let plugin = catalog::load(&sandbox, &entry.policy, &limits).await?;
        policies.push(Part { settings: from_file(&plugin, &entry.settings)?, plugin, monitor: entry.monitor });
    }
    let policies = args.policies.load(policies, &sandbox, &limits).await?;

    let mut live = Live::new(url, grants, &limits, args.browser.source(&limits)?.supply(&limits));
    (live.model, live.secrets, live.approver) = (args.model.model()?, args.access.secrets()?, Terminal::if_present());
    (live.options, live.login) = (context_options(args)?, args.access.login.as_deref().map(Login::read).transpose()?);
    if let Some(path) = &args.access.save_login {
        let folder = std::path::absolute(path)?.parent().map(Path::to_owned).unwrap_or_default();
        tempfile::tempfile_in(folder).with_context(|| format!("cannot save the login to {}", path.display()))?;
        live.save_login = Some(path.clone());
    }
    let can_ask = goal.plugin.abilities.iter().any(|ability| ability == "chat.ask");
    if live.model.is_none() && can_ask && !goal.plugin.manifest.needs_model {
        output::note(format!("note: {}", crate::model::HOW_TO_SET_UP));
    }
    let plan = Plan { screenshots: args.screenshots, ..live.plan(goal, policies) };

    let trace = args.trace.as_ref().map(|folder| TraceWriter::new(folder, &plan)).transpose()?;
    let records = match &args.out {
        Some(path) => Records::to_file(path)?,
        None if args.json => Records::Held(held.clone(), 0),
        None => Records::Printed,
    };
    let mut recorders: Vec<Box<dyn Recorder>> = vec![Box::new(records), Box::new(Progress::default())];
    recorders.extend(trace.map(|trace| Box::new(trace) as _));
    Ok((plan, live, recorders))
}

/// People paste schemas into run files as JSON text. `@FILE` is not followed: that takes a flag.
fn from_file(plugin: &Plugin, settings: &Map<String, Value>) -> anyhow::Result<Map<String, Value>> {
    let typed = |(key, value): (&String, &Value)| match value.as_str().filter(|text| !text.starts_with('@')) {
        Some(text) if plugin.manifest.is_typed(key) => Ok((key.clone(), plugin.manifest.setting_from_text(key, text)?)),
        _ => Ok((key.clone(), value.clone())),
    };
    settings.iter().map(typed).collect()
}

fn grants(args: &Args, file: &RunFile, url: &Url) -> anyhow::Result<Grants> {
    let mut grants = Grants::default();
    match args.url {
        Some(_) => grants.allow_as_operator(OriginRule::around(url)),
        None => grants.allow(OriginRule::around(url)),
    }
    grants.allow(file.allow.clone());
    grants.allow_as_operator(args.access.allow.clone());
    grants.allow_private(args.access.allow_private.clone());
    grants.strict = args.access.strict_network || file.strict_network;
    grants.check_navigation(url).map_err(|why| anyhow::anyhow!("a run file cannot open its own URL here: {why}"))?;
    Ok(grants)
}

fn context_options(args: &Args) -> anyhow::Result<ContextOptions> {
    let mut options = ContextOptions { use_default_context: args.default_context, ..ContextOptions::default() };
    options.viewport = args.viewport.unwrap_or(options.viewport);
    let beside_trace = || args.trace.as_ref().map_or("bucle-downloads".into(), |trace| trace.join("downloads"));
    options.downloads = Some(args.access.downloads.clone().unwrap_or_else(beside_trace));
    for path in &args.access.uploads {
        let name = path
            .file_name()
            .filter(|_| path.is_file())
            .with_context(|| format!("--upload {} is not a file", path.display()))?;
        let earlier = options.uploads.insert(name.to_string_lossy().into(), path.clone());
        ensure!(
            earlier.is_none_or(|earlier| earlier == *path),
            "two files to upload are called {}; rename one",
            name.display()
        );
    }
    Ok(options)
}

impl Access {
    fn secrets(&self) -> anyhow::Result<Secrets> {
        let bind = |flag: &String| {
            let (name, origin) =
                flag.split_once('@').context("--secret takes NAME@ORIGIN, with the value in the variable NAME")?;
            crate::guard::check_secret_name(name).map_err(Error::msg)?;
            let value = std::env::var(name)
                .ok()
                .with_context(|| format!("set the environment variable {name} to the secret's value"))?;
            Secret::new(name, origin, value, self.secret_any_field.iter().any(|free| free == name)).map_err(Error::msg)
        };
        let secrets = Secrets::new(self.secrets.iter().map(bind).collect::<anyhow::Result<_>>()?);
        let unbound = self.secret_any_field.iter().find(|name| !secrets.names().contains(name));
        unbound.map_or(Ok(secrets), |name| {
            Err(anyhow::anyhow!("--secret-any-field {name} needs a --secret {name}@ORIGIN"))
        })
    }
}
