//! `bucle doctor`

use super::Exit;
use super::support::{browser_flags::BrowserFlags, flags::ModelFlags, output::say, wording::as_flag};
use bucle_browser::{Browser, BrowserSource, CERTUTIL_ADVICE, SNAP_ADVICE, find_program, is_snap, lacks_own_sandbox};
use bucle_core::files::blocking;
use bucle_core::text::one_line;
use bucle_core::{Fix, Limits, Message};
use bucle_os::browsers::{how_to_install, how_to_trust};
use bucle_sandbox::{Sandbox, default_cache_folder};
use std::path::Path;
use std::time::Duration;

const TOOL_PATIENCE: Duration = Duration::from_secs(20);
const OLDEST_NODE: u32 = 20;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    model: ModelFlags,
    #[command(flatten)]
    browser: BrowserFlags,
}

enum Finding {
    Sound(String),
    /// Only some uses need it, or it could not be told.
    Warning(Message),
    Broken(Message),
}

impl Finding {
    fn unless(lack: Option<&str>, sound: impl Into<String>) -> Self {
        lack.map_or_else(|| Self::Sound(sound.into()), |lack| Self::Warning(lack.into()))
    }
}

/// Exits with 1 if something is broken that every run needs.
pub async fn run(args: Args) -> Exit {
    let findings = [
        ("browser", check_browser(&args.browser).await.unwrap_or_else(Finding::Broken)),
        ("model", check_model(&args.model).await.unwrap_or_else(Finding::Broken)),
        ("cache", blocking(check_cache).await.unwrap_or_else(Finding::Broken)),
        ("window", check_window()),
        ("certificates", check_certificates().await),
        ("Rust plugins", check_rust().await),
        ("Python plugins", check_python().await),
        ("JavaScript plugins", check_node().await),
    ];
    let is_broken = findings.iter().any(|(_, finding)| matches!(finding, Finding::Broken(_)));
    for (subject, finding) in findings {
        let (label, text) = match finding {
            Finding::Sound(text) => ("ok", text),
            Finding::Warning(message) => ("warning", message.worded(as_flag)),
            Finding::Broken(message) => ("BROKEN", message.worded(as_flag)),
        };
        say(format!("{label:<8}{subject}: {}", one_line(&text, 1200)))?;
    }
    Ok(is_broken.into())
}

async fn check_browser(flags: &BrowserFlags) -> Result<Finding, Message> {
    let limits = Limits::default();
    let spec = flags.spec(limits.load_timeout)?;
    spec.upstream()?;
    let source = spec.source()?;
    let browser = Browser::start(&source, &limits).await.map_err(|ending| ending.message)?;
    let product = browser.make.product.clone();
    blocking(move || drop(browser)).await;
    if matches!(source, BrowserSource::Remote(_)) {
        return Ok(Finding::Sound(format!("the endpoint answers, as {product:?}")));
    }
    let program = find_program(false)?;
    let starts = format!("{} starts, as {product}", program.display());
    let as_root = lacks_own_sandbox().then_some("without its sandbox; do not run as root");
    let flaw = is_snap(&program)
        .then_some(SNAP_ADVICE)
        .or(as_root)
        .map(|flaw| format!("{starts}, but {flaw}"));
    Ok(Finding::unless(flaw.as_deref(), starts))
}

async fn check_model(flags: &ModelFlags) -> Result<Finding, Message> {
    let Some(model) = flags.model()? else {
        return Ok(Finding::Warning(Message::with_fix("none is set up, and `task` needs one", Fix::SetUpModel)));
    };
    if model.is_listed().await? {
        return Ok(Finding::Sound(format!("{model:?} is listed there; it was not asked anything")));
    }
    let doubt = format!("{model:?} is not listed there, although the endpoint answers");
    Ok(Finding::Warning(Message::with_fix(doubt, Fix::CheckModelAddress)))
}

fn check_cache() -> Result<Finding, Message> {
    let folder = default_cache_folder();
    if let Some(folder) = &folder
        && Sandbox::new(Some(folder.clone()))?.has_cache()
        && tempfile::tempfile_in(folder.join("compiled")).is_ok()
    {
        return Ok(Finding::Sound(format!("{} can be written", folder.display())));
    }
    let place =
        folder.map_or("no folder".into(), |folder| format!("{} cannot be used, and no other folder", folder.display()));
    let advice = "every run compiles its plugins again; set BUCLE_CACHE_DIR to a folder that only you can write to";
    Ok(Finding::Warning(format!("{place} is known, so {advice}").into()))
}

fn check_window() -> Finding {
    let has_display = bucle_os::System::THIS.has_display();
    match find_program(true) {
        Err(_) => Finding::Warning(
            format!("`login` and --headed take a whole browser; get one with {}", how_to_install()).into(),
        ),
        Ok(_) if !has_display => Finding::Warning("`login` and --headed take a display; set DISPLAY".into()),
        Ok(program) => Finding::Sound(format!("{} and a display are there", program.display())),
    }
}

async fn check_certificates() -> Finding {
    if let Some(advice) = how_to_trust() {
        return Finding::Sound(format!("the system's store is used. For one of your own, {advice}"));
    }
    let lack = output_of("certutil", &["--build-flags"]).await.is_none().then_some(CERTUTIL_ADVICE);
    Finding::unless(lack, "certutil is there")
}

/// None if the program is missing, fails or hangs.
async fn output_of(program: &str, arguments: &[&str]) -> Option<String> {
    let mut command = tokio::process::Command::new(program);
    let ran = tokio::time::timeout(TOOL_PATIENCE, command.args(arguments).kill_on_drop(true).output())
        .await
        .ok()?
        .ok()?;
    ran.status.success().then(|| String::from_utf8_lossy(&ran.stdout).trim().into())
}

async fn check_rust() -> Finding {
    let lack = match output_of("rustc", &["--print", "target-libdir", "--target", "wasm32-unknown-unknown"]).await {
        None => Some("install Rust from https://rustup.rs"),
        Some(folder) if !Path::new(&folder).is_dir() => Some("run `rustup target add wasm32-unknown-unknown`"),
        Some(_) => None,
    };
    Finding::unless(lack, "rustc has the wasm target")
}

async fn check_python() -> Finding {
    let version = output_of("componentize-py", &["--version"]).await.unwrap_or_default();
    Finding::unless((!version.contains(" 0.25.")).then_some("run `pip install \"componentize-py==0.25.*\"`"), version)
}

async fn check_node() -> Finding {
    let version = output_of("node", &["--version"]).await.unwrap_or_default();
    let major = version
        .trim_start_matches('v')
        .split('.')
        .next()
        .and_then(|major| major.parse().ok())
        .unwrap_or(0);
    let advice = format!("install Node.js {OLDEST_NODE} or later");
    Finding::unless((major < OLDEST_NODE).then_some(&advice), format!("Node.js {version}"))
}
