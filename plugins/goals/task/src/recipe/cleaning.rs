//! Takes out of a lesson what is no part of the job: failed tries, second clicks, detours and corrections.

use super::format::ScreenKind;
use super::progress::Record;
use super::values::Conversion;
use super::words::names_in;
use crate::reply::Verb;
use bucle_sdk::Write;

pub fn writes_of<'a>(record: &Record, writes: &'a [Write]) -> Vec<&'a Write> {
    writes.iter().filter(|write| record.span.contains(&write.step)).collect()
}

/// The wire outranks what the page seemed to say, unless its answer is a page too.
fn is_rejected(record: &Record, writes: &[Write]) -> bool {
    let own = writes_of(record, writes);
    let carrying: Vec<_> = own.iter().filter(|write| !write.carries.is_empty()).collect();
    match carrying.last() {
        _ if !record.step.can_send() => false,
        Some(last) if !last.is_answered() => true,
        Some(last) => record.seems_rejected && last.answer_kind.as_deref() == Some("page"),
        None => {
            record.seems_rejected || !own.is_empty() && own.iter().all(|write| !write.is_answered()) && record.submits
        }
    }
}

fn is_same_move(one: &Record, other: &Record) -> bool {
    one.line == other.line && one.step.is_same_move(&other.step)
}

/// The error says why nothing can be learnt.
pub fn cleaned(mut records: Vec<Record>, writes: &[Write]) -> Result<Vec<Record>, String> {
    let has_written = writes.iter().any(Write::is_answered);
    if !has_written && records.last().is_some_and(|last| last.has_failed) {
        return Err("its last step failed, and nothing was sent".into());
    }
    records.retain(|it| !it.has_failed);
    // A hover may have brought the next control into reach, with no change to the page's text.
    for at in 1..records.len() {
        let [hover, next] = &mut records[at - 1..=at] else { continue };
        let is_quiet = hover.is_models && hover.step.action == Verb::Hover && !hover.has_changed_page;
        hover.step.optional |= is_quiet && next.step.action == Verb::Click && hover.step.needs_model.is_none();
    }
    let only_looked =
        |it: &Record| matches!(it.step.action, Verb::Scroll | Verb::Hover) && !it.has_changed_page && !it.step.optional;
    records.retain(|it| !(it.is_models && only_looked(it)));
    drop_rejected_tries(&mut records, writes)?;
    let mut kept = Vec::<Record>::new();
    for record in records {
        if !record.is_models || !is_absorbed(&record, &mut kept, writes) {
            kept.push(record);
        }
    }
    Ok(kept)
}

/// A value that neither its field, the page nor a write had when the form was sent would be lost in every row.
pub fn check_nothing_is_lost(records: &[Record], writes: &[Write]) -> Result<(), String> {
    let carries_values = |it: &&Record| it.step.effect.writes.iter().any(|write| !write.carries.is_empty());
    let dropped = records.iter().filter(carries_values).flat_map(|it| &it.dropped);
    let mut lost = dropped.filter(|value| writes.iter().all(|write| value.fields_in(write).is_empty()));
    match lost.find_map(|value| names_in(&value.template).pop()) {
        Some(name) => Err(format!("the page had dropped the value of {name} when the form was sent")),
        None => Ok(()),
    }
}

/// Clicks between a rejected try and the next, such as closing the complaint, are needed only after a rejection.
fn drop_rejected_tries(records: &mut Vec<Record>, writes: &[Write]) -> Result<(), String> {
    let mut at = 0;
    while at < records.len() {
        if !is_rejected(&records[at], writes) {
            at += 1;
            continue;
        }
        let is_in_doubt = writes_of(&records[at], writes).iter().any(|write| write.wrote == "maybe");
        match (at + 1..records.len()).find(|later| is_same_move(&records[at], &records[*later])) {
            Some(again) => {
                let implied = records[at].implied.clone();
                records[again].implied.extend(implied);
                records[at + 1..again]
                    .iter_mut()
                    .for_each(|it| it.step.optional |= !it.step.enters_data());
                let between = records
                    .drain(at..again)
                    .skip(1)
                    .filter(|it| it.step.action != Verb::Navigate && it.step.action != Verb::Back);
                let between: Vec<_> = between.collect();
                records.splice(at..at, between);
            }
            // What the site asked for next, such as "Save anyway", has made it good.
            None if !is_in_doubt && records[at + 1..].iter().any(|later| later.step.can_send()) => at += 1,
            None => return Err("the site did not take what the job sent".into()),
        }
    }
    Ok(())
}

/// Whether a move of the model's needs no record of its own. It may also take earlier ones away.
fn is_absorbed(record: &Record, kept: &mut Vec<Record>, writes: &[Write]) -> bool {
    let step = &record.step;
    let is_detour = |it: &Record| {
        let is_link = it.step.has_role(&["link"]) || it.step.action == Verb::Navigate;
        it.is_models
            && it.origin.is_none()
            && is_link
            && it.step.effect.page.is_some()
            && writes_of(it, writes).is_empty()
    };
    if step.action == Verb::Back && kept.last().is_some_and(|last| is_detour(last) && last.step.effect.shows.len() <= 1)
    {
        kept.pop();
        return true;
    }
    if record.led_to_error && is_detour(record) {
        return true;
    }
    if step.convert == Some(Conversion::Day) {
        while kept
            .pop_if(|it| it.is_models && it.is_in_calendar && it.step.convert != Some(Conversion::Day))
            .is_some()
        {}
        return false;
    }
    // One move for each further option of a cell that lists several.
    let is_listing = |last: &Record| last.step.convert == Some(Conversion::List) && last.step.target == step.target;
    if step.action == Verb::Select && kept.last().is_some_and(is_listing) {
        return true;
    }
    if let Some(last) = kept.last_mut().filter(|last| step.can_send() && is_same_move(last, record)) {
        let has_written = |it: &Record| writes_of(it, writes).iter().any(|write| write.is_answered());
        let is_resent = has_written(last) && has_written(record) && last.step.effect.page.is_none();
        if !last.has_changed_page || !record.has_changed_page || is_resent {
            if !last.has_changed_page && last.is_models {
                last.step.effect = record.step.effect.clone();
                last.waited += record.waited + 1.0;
            }
            if !has_written(last) {
                last.span.end = record.span.end;
            }
            last.has_changed_page |= record.has_changed_page;
            return true;
        }
    }
    if step.action == Verb::Type || matches!(step.action, Verb::Check | Verb::Uncheck) {
        let is_filling = |it: &&Record| it.step.enters_data() || it.step.optional || it.kind == ScreenKind::Banner;
        let form_start = kept.len() - kept.iter().rev().take_while(is_filling).count();
        if let Some(earlier) = (form_start..kept.len()).find(|at| is_same_move(&kept[*at], record)) {
            // A correction of the recipe's own step is this row's alone.
            if !kept[earlier].is_models {
                return true;
            }
            kept.remove(earlier);
        }
    }
    false
}
