use super::{from, write};
use crate::recipe::cleaning::cleaned;
use crate::recipe::progress::Record;
use bucle_sdk::Write;
use bucle_sdk::prelude::*;

/// Each move is a step of its own, counted from 1.
fn kept(moves: &[(&str, &str)], writes: &[Write]) -> Result<Vec<(String, u32)>, String> {
    let record = |(at, (action, name)): (u32, &(&str, &str))| Record {
        step: from(json!({"action": action, "target": {"role": "button", "name": name}})),
        span: at..at + 1,
        is_models: true,
        has_changed_page: true,
        ..Record::default()
    };
    let records = cleaned((1..).zip(moves).map(record).collect(), writes)?;
    Ok(records.into_iter().map(|it| (it.step.target.unwrap().name, it.span.start)).collect())
}

fn refused(status: u16, wrote: &str) -> Write {
    write(json!({"outcome": "failed", "status": status, "wrote": wrote}))
}

#[test]
fn a_refused_try_and_the_value_that_was_corrected_are_left_out() {
    let moves = [("type", "Name"), ("click", "Save"), ("type", "Name"), ("click", "Save")];
    let writes = [refused(422, "no"), write(json!({"step": 4}))];
    assert_eq!(kept(&moves, &writes), Ok(vec![("Name".into(), 3), ("Save".into(), 4)]));
}

#[test]
fn a_second_click_that_sends_the_same_again_is_left_out() {
    let moves = [("type", "Name"), ("click", "Save"), ("click", "Save")];
    let writes = [write(json!({})), write(json!({"step": 3}))];
    assert_eq!(kept(&moves, &writes), Ok(vec![("Name".into(), 1), ("Save".into(), 2)]));
}

#[test]
fn nothing_is_learnt_from_a_failure_that_was_not_made_good() {
    let moves = [("type", "Name"), ("click", "Save"), ("click", "Close")];
    assert!(kept(&moves, &[refused(502, "maybe")]).is_err());
    assert!(kept(&moves[..2], &[refused(422, "no")]).is_err());
    assert!(kept(&moves, &[write(json!({}))]).is_ok());
}
