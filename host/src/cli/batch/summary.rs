//! Where a batch stands, and what to do about each kind of row that is not done.

use crate::cli::Exit;
use crate::cli::support::output::{json_line, say};
use bucle_core::{Code, Wrote};
use bucle_runtime::batch::{EarlyStop, Results, RowState, RowStatus};
use serde_json::json;
use std::path::Path;

const ROWS_NAMED: usize = 20;

fn named(numbers: &[usize]) -> String {
    let first: Vec<_> = numbers.iter().take(ROWS_NAMED).map(ToString::to_string).collect();
    format!("{}{}", first.join(", "), if numbers.len() > ROWS_NAMED { ", …" } else { "" })
}

fn cause_of(stop: EarlyStop) -> (Code, String) {
    match stop {
        EarlyStop::Failures(count) => {
            (Code::Stuck, format!("{count} rows in a row did not end as done; --max-failures raises that"))
        }
        EarlyStop::Budget(why) => (Code::Budget, why),
        EarlyStop::Timeout(time) => (Code::Timeout, format!("the batch took its {time}")),
        EarlyStop::Asked => (Code::Cancelled, "the batch was told to stop".into()),
    }
}

pub fn print(
    results: &Results,
    rows: usize,
    ran: anyhow::Result<Option<(EarlyStop, Vec<usize>)>>,
    as_json: bool,
) -> Exit {
    let rows_where = |holds: &dyn Fn(RowState) -> bool| {
        Vec::from_iter((1..=rows).filter(|number| results.state_of(*number).is_some_and(holds)))
    };
    let count = |status: RowStatus| rows_where(&|state| state.status == status).len();
    let done = count(RowStatus::Done);
    let wrote_nothing = rows_where(&|state| state.status != RowStatus::Done && state.wrote == Wrote::No);
    let in_doubt = rows_where(&|state| state.status != RowStatus::Done && state.wrote != Wrote::No);
    let by_model = rows_where(&|state| state.is_finished_by_model);
    let ((code, cause), untried) = match ran {
        Err(fault) => ((Code::Interrupted, format!("{fault:#}")), Vec::new()),
        Ok(Some((stop, untried))) => (cause_of(stop), untried),
        Ok(None) if done == rows => ((Code::Done, String::new()), Vec::new()),
        Ok(None) => ((Code::GaveUp, "not every row is done".into()), Vec::new()),
    };
    if as_json {
        let counts = json!({
            "all": rows, "not_run": rows - rows_where(&|_| true).len(), "done": done,
            "stopped": count(RowStatus::Stopped), "failed": count(RowStatus::Failed),
            "interrupted": count(RowStatus::Interrupted),
        });
        say(json_line(&json!({
            "status": code.status(), "code": code, "message": cause, "rows": counts, "wrote_nothing": wrote_nothing,
            "in_doubt": in_doubt, "finished_by_model": by_model, "untried": untried, "usage": results.usage,
        })))?;
        return Ok(code.exit_status());
    }
    say(format!("{done} of {rows} rows done, with {} model calls", results.usage.model_calls))?;
    let example = in_doubt.first().copied().unwrap_or_default();
    for (numbers, kind, advice) in [
        (by_model, "finished by the model", String::new()),
        (wrote_nothing, "not done, and nothing saved", ". Correct them if need be; --retry runs them again".into()),
        (in_doubt, "not done, but perhaps saved", format!(". Look at the site; --retry-rows {example} runs one again")),
        (untried, "left untried", format!(", because {cause}. The same command goes on")),
    ] {
        if !numbers.is_empty() {
            say(format!("{} {kind}: {}{advice}", numbers.len(), named(&numbers)))?;
        }
    }
    if code == Code::Interrupted {
        say(format!("{cause}. The same command goes on"))?;
    }
    Ok(code.exit_status())
}

/// `rehearsed` are those of the `due` rows that got as far as their first write, or that had nothing to write.
pub fn print_rehearsal(
    due: &[usize],
    rehearsed: &[usize],
    file: &Path,
    ran: anyhow::Result<Option<(EarlyStop, Vec<usize>)>>,
    as_json: bool,
) -> Exit {
    let (cause, untried) = ran?.map(|(stop, untried)| (cause_of(stop).1, untried)).unwrap_or_default();
    let stopped = Vec::from_iter(due.iter().copied().filter(|row| !rehearsed.contains(row) && !untried.contains(row)));
    let is_whole = rehearsed.len() == due.len();
    let message =
        format!("{} of {} rows got as far as their first write; nothing was saved", rehearsed.len(), due.len());
    if as_json {
        let code = if is_whole { Code::Rehearsed } else { Code::GaveUp };
        say(json_line(&json!({
            "status": code.status(), "code": code, "message": message, "rehearsed": rehearsed, "would_stop": stopped,
            "untried": untried, "results": file.to_string_lossy(),
        })))?;
        return Ok((!is_whole).into());
    }
    say(format!("{message}. {} has each row's write", file.display()))?;
    if !stopped.is_empty() {
        say(format!("{} would stop: {}", stopped.len(), named(&stopped)))?;
    }
    if !untried.is_empty() {
        say(format!("{} left untried, because {cause}: {}", untried.len(), named(&untried)))?;
    }
    Ok((!is_whole).into())
}
