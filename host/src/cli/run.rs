//! `bucle run`

use super::Exit;
use super::support::events::Caller;
use super::support::flags::{ModelFlags, PermitFlags, PolicyFlags, key_and_value, typed_settings};
use super::support::records::Records;
use super::support::{access_flags::AccessFlags, browser_flags::BrowserFlags};
use super::support::{
    approval::Terminal, briefing, limits::LimitFlags, output, progress::ProgressLines, projects, run_file::RunFile,
    stop_signal, wording::as_flag,
};
use anyhow::Context;
use bucle_core::files::{blocking, read_text_file};
use bucle_core::{Code, Limits, Outcome};
use bucle_runtime::session::{HeldRecords, Recorder};
use bucle_runtime::{Author, Briefing, BrowserSpec, FileSpec, Hooks, PluginSpec, RunSpec, Runtime, Setting, SheetSpec};
use serde_json::Value;
use std::path::{Path, PathBuf};
use std::time::Duration;
use tokio::time::Instant;

/// How long the result may take to print once the run's time is up, or it has been told to stop.
const LAST_WORDS_TIME: Duration = Duration::from_secs(2);
pub const INSTRUCTION: &str = "instruction";

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
pub enum Blank {
    /// Leaves it as it is
    #[default]
    Keep,
    /// Empties it
    Clear,
}

#[derive(Default, clap::Args)]
pub struct Args {
    /// A bundled name, a .wasm file, an oci:// reference, or a project's folder, which is built first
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
    /// Fills in {{NAME}} in the URL and in settings; repeatable
    #[arg(long = "param", value_name = "NAME=VALUE", value_parser = key_and_value)]
    pub parameters: Vec<(String, String)>,
    /// What a blank parameter does to its field
    #[arg(long, value_enum, default_value_t)]
    pub blank: Blank,
    /// Follows the recipe in this file, with no model where it fits; a run that ends as done writes or mends it
    #[arg(long, value_name = "RECIPE.json")]
    pub recipe: Option<PathBuf>,
    /// Does the job up to its first write, shows that, and sends nothing of it
    #[arg(long)]
    pub rehearse: bool,
    /// Checks everything and prints what would run, without opening a page
    #[arg(long)]
    pub dry_run: bool,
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
    #[arg(long, default_value_if("events", "true", "true"))]
    pub json: bool,
    /// Also prints each event as a line of JSON before that, and reads approvals from standard input
    #[arg(long)]
    pub events: bool,
    #[command(flatten)]
    pub model: ModelFlags,
    #[command(flatten)]
    pub browser: BrowserFlags,
    /// Shows the browser, and lets the goal hand it over to you for a CAPTCHA or a second factor
    #[arg(long)]
    pub headed: bool,
    /// The size of the screen [default: 1280x900]
    #[arg(long, value_name = "WxH", value_parser = viewport)]
    pub viewport: Option<(u32, u32)>,
    #[command(flatten)]
    pub policies: PolicyFlags,
    #[command(flatten)]
    pub permits: PermitFlags,
    #[command(flatten)]
    pub access: AccessFlags,
    #[command(flatten)]
    pub limits: LimitFlags,
}

pub fn viewport(text: &str) -> Result<(u32, u32), String> {
    let side = |side: &str| side.trim().parse().ok();
    let sides = text.split_once(['x', 'X', '×']).and_then(|(width, height)| side(width).zip(side(height)));
    sides.ok_or("expected WIDTHxHEIGHT, such as 1280x900".into())
}

pub async fn run(args: Args) -> Exit {
    if args.dry_run {
        return dry_run(&args).await;
    }
    let stopped = stop_signal()?;
    let stopped_again = stop_signal()?;
    let held = HeldRecords::default();
    let mut deadline = Instant::now();
    let caller = args.events.then(Caller::listen);
    let cancelling = caller.as_ref().map(|caller| caller.cancelling.clone()).unwrap_or_default();
    let outcome = match prepare(&args, &held, caller).await {
        Ok((spec, hooks)) => {
            deadline += spec.limits.applied_to(&Limits::default()).timeout.0;
            let interruption = async {
                cancelling.run_until_cancelled(stopped).await;
                Code::Cancelled.because("the run was told to stop")
            };
            Runtime::new()?.run_goal(spec, hooks, interruption).await
        }
        Err(error) => Code::Invalid.because(error).worded(as_flag).into(),
    };
    let records = held.take();
    let impatience = async {
        let _ = tokio::time::timeout_at(deadline, stopped_again).await;
        tokio::time::sleep(LAST_WORDS_TIME).await;
    };
    Ok(print_result(outcome, records, args.json, impatience).await)
}

async fn dry_run(args: &Args) -> Exit {
    let checking = async {
        let spec = read_spec(args).await?;
        Ok(Runtime::new()?.plan(&spec, as_flag).await?.dry_run(spec.model.is_some()).await?)
    };
    let checked: anyhow::Result<Briefing> = checking.await;
    match checked {
        Ok(briefing) if args.json => output::say(output::json_line(&briefing))?,
        Ok(briefing) => output::say(briefing::lines(&briefing, true).join("\n"))?,
        Err(error) => {
            return Ok(output::finish(&Code::Invalid.because(error).worded(as_flag).into(), Vec::new(), args.json));
        }
    }
    Ok(0)
}

/// A slow reader is waited for, but a pipe that nobody reads must not keep the process alive.
async fn print_result(
    outcome: Outcome,
    records: Vec<Value>,
    as_json: bool,
    impatience: impl Future<Output = ()>,
) -> u8 {
    tokio::select! {
        status = blocking(move || output::finish(&outcome, records, as_json)) => status,
        () = impatience => Code::Interrupted.exit_status(),
    }
}

pub async fn read_spec(args: &Args) -> anyhow::Result<RunSpec> {
    let file = match args.file.clone() {
        Some(path) => blocking(move || RunFile::read(&path)).await?,
        None => RunFile::default(),
    };
    let mut spec = spec_of(args, file).await?;
    if let Some(recipe) = spec.files.recipe.clone().filter(|_| !has_instruction(&spec)) {
        let instruction = blocking(move || instruction_in(&recipe)).await;
        spec.goal
            .settings
            .extend(instruction.map(|text| (INSTRUCTION.into(), Setting::Json(text))));
    }
    Ok(spec)
}

fn has_instruction(spec: &RunSpec) -> bool {
    spec.goal.settings.iter().any(|(key, _)| key == INSTRUCTION)
}

/// A file that cannot be read is reported when the run is planned.
fn instruction_in(recipe: &Path) -> Option<Value> {
    let recipe: Value = serde_json::from_str(&read_text_file(recipe).ok()?).ok()?;
    recipe.get(INSTRUCTION).filter(|text| text.is_string()).cloned()
}

async fn prepare(args: &Args, held: &HeldRecords, caller: Option<Caller>) -> anyhow::Result<(RunSpec, Hooks)> {
    let spec = read_spec(args).await?;
    let records: Box<dyn Recorder> = match args.out.clone() {
        Some(path) => Box::new(Records::to_file(path).await?),
        None if args.json => Box::new(held.clone()),
        None => Box::new(Records::Printed),
    };
    let mut hooks = Hooks::new(as_flag);
    (hooks.recorders, hooks.approver) = match caller {
        Some(caller) => (vec![records, Box::new(caller.clone())], Some(Box::new(caller) as _)),
        None => (vec![records, Box::new(ProgressLines::default())], Terminal::if_present()),
    };
    hooks.on_briefing = Some(briefing::announce);
    Ok((spec, hooks))
}

/// The flags, over the run file.
async fn spec_of(args: &Args, file: RunFile) -> anyhow::Result<RunSpec> {
    let access = &args.access;
    if let Some(run_file) = args.goal.as_ref().filter(|goal| goal.to_lowercase().ends_with(".toml")) {
        anyhow::bail!("{run_file} is a run file, and no goal; give it with --file");
    }
    let from_flag = match &args.goal {
        Some(goal) => Some(Author::Operator.gives(projects::built(goal).await?)),
        None => None,
    };
    let goal = from_flag.or(file.goal.map(|goal| Author::SharedFile.gives(goal)));
    let mut goal =
        PluginSpec::given(goal.context("name a goal, or give a run file that does; `bucle plugin list` shows some")?);
    goal.settings = [file.settings, typed_settings(&args.settings)].concat();

    let from_flag = args.url.as_ref().map(|url| Author::Operator.gives(url));
    let from_file = file.url.map(|url| Author::SharedFile.gives(url));
    let url = from_flag.or(from_file).context("give the page to start on with --url")?;

    let mut policies = args.policies.specs().await?;
    policies.list.splice(..0, file.policies);
    let allowed_by_file = file.allow.iter().map(|origin| Author::SharedFile.gives(origin));
    let allowed_by_flags = access.origins().map(|origin| Author::Operator.gives(origin));
    let limits = args.limits.0.or(&file.limits);
    let browser = args.browser.spec(limits.applied_to(&Limits::default()).timeout)?;
    let beside_trace = args.trace.as_ref().map(|trace| trace.join("downloads"));

    Ok(RunSpec {
        goal,
        url,
        parameters: args.parameters.clone(),
        sheet: SheetSpec { rows: Vec::new(), clears_blanks: args.blank == Blank::Clear },
        policies,
        permits: args.permits.spec(file.permit, args.rehearse),
        trusted_keys: args.policies.trust.keys.clone(),
        client_settings: Default::default(),
        allow: allowed_by_file.chain(allowed_by_flags).collect(),
        allow_private: access.allow_private.clone(),
        block: access.block.clone(),
        strict_network: access.strict_network || file.strict_network,
        grants_chosen_start: true,
        stand_in_origin: None,
        job_memory: None,
        secrets: access.secrets()?,
        model: args.model.model()?,
        browser: BrowserSpec {
            viewport: args.viewport,
            is_headed: args.headed,
            identity: browser.identity.clone().or(file.identity),
            ..browser
        },
        limits,
        ceiling: None,
        stored: Default::default(),
        files: FileSpec {
            uploads: access.uploads.clone(),
            upload_dir: access.upload_dir.clone(),
            reuse_downloads: access.reuse_downloads,
            downloads: access.downloads.clone().or(beside_trace).or(Some("bucle-downloads".into())),
            login: access.login.clone(),
            save_login: access.save_login.clone(),
            trace: args.trace.clone(),
            recipe: args.recipe.clone().or(file.recipe),
        },
        screenshots: args.screenshots,
    })
}
