//! `bucle plugin test`

use crate::cases::{self, CaseResult};
use crate::cli::Exit;
use crate::cli::support::flags::TrustFlags;
use crate::cli::support::junit::{self, TestFault, TestResult};
use crate::cli::support::output::say;
use crate::cli::support::{projects, stop_signal};
use crate::scaffold;
use anyhow::ensure;
use bucle_core::files::blocking;
use bucle_core::{Code, Limits, Message};
use bucle_runtime::Runtime;
use bucle_runtime::catalog::Catalog;
use std::{path::PathBuf, time::Instant};

#[derive(clap::Args)]
pub struct Args {
    /// The project's folder
    #[arg(value_name = "DIR", default_value = ".")]
    folder: PathBuf,
    /// Runs only the cases with this text in their name
    #[arg(long, value_name = "TEXT", default_value = "", hide_default_value = true)]
    only: String,
    /// Tests this plugin instead of building one: a bundled name, a .wasm file or an oci:// reference
    #[arg(long, value_name = "PLUGIN")]
    plugin: Option<String>,
    /// Writes a JUnit report
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    #[command(flatten)]
    trust: TrustFlags,
}

pub async fn run(args: Args) -> Exit {
    let Args { folder, only, plugin, junit: report, trust } = args;
    let project = folder.clone();
    let mut found = blocking(move || cases::find(&project)).await?;
    found.retain(|(name, _)| name.contains(&only));
    ensure!(!found.is_empty(), "no case has {only:?} in its name");
    let reference = match plugin {
        Some(reference) => projects::built(&reference).await?,
        None => blocking(move || scaffold::build_if_changed(&folder)).await?.display().to_string(),
    };
    let runtime = Runtime::new()?;
    let plugin = Catalog::new(&runtime.sandbox, &trust.keys)
        .await?
        .load(&reference, &Limits::default())
        .await?;

    let mut stopped = std::pin::pin!(stop_signal()?);
    let mut results = Vec::new();
    for (name, folder) in found {
        let started = Instant::now();
        let result = tokio::select! {
            result = cases::run(&runtime, &plugin, &folder) => result,
            () = &mut stopped => return Ok(Code::Cancelled.exit_status()),
        };
        let fault = match result {
            Ok(CaseResult { differences, .. }) if differences.is_empty() => None,
            Ok(result) => Some(TestFault::Failure(result.to_string())),
            Err(error) => Some(TestFault::Error(Message::from(error).worded(cases::in_case_file))),
        };
        match &fault {
            None => say(format!("ok      {name}"))?,
            Some(TestFault::Failure(why) | TestFault::Error(why)) => {
                say(format!("FAILED  {name}\n        {}", why.replace('\n', "\n        ")))?;
            }
        }
        results.push(TestResult { name, time: started.elapsed(), fault });
    }
    if let Some(path) = report {
        junit::write(&path, "plugin test", &results).await?;
    }
    let failed = results.iter().filter(|result| result.fault.is_some()).count();
    say(format!("{} passed, {failed} failed", results.len() - failed))?;
    Ok(u8::from(failed > 0))
}
