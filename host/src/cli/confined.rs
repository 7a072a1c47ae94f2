//! The hidden commands in which a server has a tenant's files read.

use super::Exit;
use super::support::output::{self, say};
use anyhow::ensure;
use bucle_runtime::batch::sheet_out::Columns;
use bucle_server::{MAX_BATCH_ROWS, SheetContent, SheetRow};
use std::io::Read;
use std::path::PathBuf;

const MAX_ROWS_SIZE: usize = 32 << 20;

fn input() -> std::io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    std::io::stdin().read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Exits with 2 for a bad plugin, and with 3 if the cache cannot be written.
pub fn compile(cache: PathBuf) -> Exit {
    match bucle_sandbox::Sandbox::new(Some(cache))?.compile_into_cache(&input()?) {
        Err(error) if error.is::<std::io::Error>() => {
            output::note(error);
            Ok(3)
        }
        compiled => compiled.map(|()| 0),
    }
}

pub fn read_rows(columns: &[String]) -> Exit {
    let rows = bucle_runtime::batch::rows_in(&input()?, columns)?;
    ensure!(rows.len() <= MAX_BATCH_ROWS, "it has {} rows, and a batch takes {MAX_BATCH_ROWS}; split it", rows.len());
    let mut all = Columns::default();
    let rows =
        rows.into_iter()
            .map(|row| SheetRow { line: row.line as u32, cells: all.align(&row), values: row.values });
    let json = output::json_line(&SheetContent { rows: rows.collect(), headings: all.headings() });
    ensure!(json.len() <= MAX_ROWS_SIZE, "its rows hold more than {} MiB; split it", MAX_ROWS_SIZE >> 20);
    say(json)?;
    Ok(0)
}
