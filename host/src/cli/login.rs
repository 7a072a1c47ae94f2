//! `bucle login`

use super::support::{
    access_flags::AccessFlags, browser_flags::BrowserFlags, flags::private_place, limits::LimitFlags,
};
use super::support::{approval::next_line, output, stop_signal, wording::as_flag};
use super::{Exit, run};
use bucle_core::{Code, Ending, Limit, Message, Verb};
use bucle_runtime::session::{DocumentStore, LoginFile, Session};
use bucle_runtime::{Hooks, PluginSource, RunPlan, Runtime};
use std::{convert::Infallible, path::PathBuf};

#[derive(clap::Args)]
pub struct Args {
    /// The page to sign in on
    #[arg(value_name = "URL")]
    url: String,
    /// The file to save the login to, for --login
    #[arg(long, value_name = "FILE")]
    save_login: PathBuf,
    /// Copies the login from the browser that you have open: chrome, chromium, edge, brave or a profile's folder
    #[arg(long, value_name = "PROFILE", num_args = 0..=1, default_missing_value = "", conflicts_with_all = ["login", "browser"])]
    from_chrome: Option<String>,
    /// With --from-chrome, copies the login of a further origin too; repeatable
    #[arg(long, value_name = "ORIGIN", requires = "from_chrome")]
    allow: Vec<String>,
    /// Starts from an earlier login, to add to it
    #[arg(long, value_name = "FILE")]
    login: Option<PathBuf>,
    /// Opens a further private origin or range, such as a company's sign-in service; repeatable
    #[arg(long, value_name = "ORIGIN", value_parser = private_place)]
    allow_private: Vec<String>,
    #[command(flatten)]
    browser: BrowserFlags,
    #[command(flatten)]
    limits: LimitFlags,
}

pub async fn run(args: Args) -> Exit {
    let Args { url, save_login, from_chrome, mut allow, login, allow_private, mut browser, limits } = args;
    match &from_chrome {
        Some(profile) => browser.browser = Some(format!("chrome:{profile}")),
        // Signing in can lead anywhere, and no goal is there to misuse that.
        None => allow.push("*".into()),
    }
    let access =
        AccessFlags { allow, allow_private, login, save_login: Some(save_login.clone()), ..Default::default() };
    let flags = run::Args {
        goal: Some(String::new()),
        url: Some(url),
        headed: true,
        browser,
        access,
        limits,
        ..Default::default()
    };
    let mut spec = run::read_spec(&flags).await?;
    spec.goal.source = PluginSource::Client;
    spec.browser.is_for_person = true;
    spec.files.downloads = None;
    let runtime = Runtime::new()?;
    let plan = runtime.plan(&spec, as_flag).await?;
    if from_chrome.is_some() {
        return copy_login(plan, save_login).await;
    }
    let stopped = stop_signal()?;
    let session = runtime.open(plan, Hooks::new(as_flag)).await?;
    let timeout = session.config().limits.timeout;
    let ending = tokio::select! {
        Err(ending) = let_person_sign_in(&session) => ending,
        () = stopped => Code::Cancelled.because("nothing was saved"),
        () = tokio::time::sleep(timeout.0) => {
            Code::Timeout.because(Message::at_limit(format!("nothing was saved within {timeout}"), Limit::Timeout))
        }
    };
    let outcome = session.finish(ending).await;
    // Saving the login is this command's whole job.
    let code = if outcome.unsaved.is_empty() { outcome.code } else { Code::Interrupted };
    if code != Code::Done {
        output::note(format!("error: {}", outcome.message));
        return Ok(code.exit_status());
    }
    if !outcome.message.is_empty() {
        output::note(format!("warning: {}", outcome.message));
    }
    output::say(format!("Saved what the browser held to {}. Give it to a run with --login.", save_login.display()))?;
    Ok(0)
}

async fn copy_login(plan: RunPlan, file: PathBuf) -> Exit {
    let login = match plan.borrow_login().await {
        Ok(login) => login,
        Err(ending) => {
            output::note(format!("error: {}", ending.message.worded(as_flag)));
            return Ok(ending.code.exit_status());
        }
    };
    anyhow::ensure!(!login.is_empty(), "your browser holds nothing of that site; sign in there first");
    if !login.gaps.is_empty() {
        output::note(format!("warning: the login lacks {}", bucle_core::text::one_line(&login.gaps.join("; "), 1000)));
    }
    LoginFile(file.clone()).put(login.to_json(), None).await?;
    output::say(format!("Saved the login to {}. Give it to a run with --login.", file.display()))?;
    Ok(0)
}

async fn let_person_sign_in(session: &Session) -> Result<Infallible, Ending> {
    session.start_blank().await?;
    session.begin_step().await?;
    let effect = session
        .propose(Verb::Navigate { url: session.config().url.clone(), in_new_tab: false }.into())
        .await?;
    // The person sees the same, and may know what to do about it.
    for told in effect
        .failure
        .iter()
        .map(|failure| &failure.message)
        .chain(effect.notes.iter().map(|note| &note.message))
    {
        output::note(format!("warning: {}", bucle_core::text::one_line(&told.text, 1000)));
    }
    output::note("Sign in in the browser's window. Then press Enter here to save the login.");
    if next_line().await.is_empty() {
        return Err(Code::Cancelled.because("the input ended before Enter was pressed, so nothing was saved"));
    }
    Err(Code::Done.because(""))
}
