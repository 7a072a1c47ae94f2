//! `bucle report`

use super::{Exit, support::output::say};
use anyhow::Context;
use bucle_core::files::private_file;
use bucle_runtime::trace::{Trace, write_report};
use std::io::{BufWriter, Write};
use std::path::PathBuf;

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
    let trace = Trace::open(&folder)?;
    let path = out.clone().unwrap_or_else(|| folder.join("report.html"));
    let write = || {
        // A stranger's trace could hold a link under this name, which must be replaced and not followed.
        let file = match out {
            Some(_) => private_file().create(true).truncate(true).open(&path)?,
            None => {
                let _ = std::fs::remove_file(&path);
                private_file().create_new(true).open(&path)?
            }
        };
        let mut file = BufWriter::new(file);
        write_report(&trace, &mut file)?;
        anyhow::Ok(file.flush()?)
    };
    write().with_context(|| format!("cannot write {}; --out names another file", path.display()))?;
    say(path.display())?;
    Ok(0)
}
