//! `bucle report`

use super::{Exit, support::output::say};
use anyhow::Context;
use std::{io::Write, path::PathBuf};

#[derive(clap::Args)]
pub struct Args {
    /// A trace's folder
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// The file to write [default: DIR/report.html]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
}

pub fn run(Args { folder, out }: Args) -> Exit {
    let html = crate::trace::report(&folder)?;
    let path = out.clone().unwrap_or_else(|| folder.join("report.html"));
    let write = || match out {
        Some(_) => std::fs::write(&path, &html),
        // A stranger's trace could hold a link under this name, which must be replaced and not followed.
        None => {
            let _ = std::fs::remove_file(&path);
            std::fs::File::create_new(&path)?.write_all(html.as_bytes())
        }
    };
    write().with_context(|| format!("cannot write {}; --out names another file", path.display()))?;
    say(path.display());
    Ok(0)
}
