//! Gives the steps of a cleaned lesson their parts: sign-ins, writes, the steps that a blank leaves out, and a loop.

use super::cleaning::writes_of;
use super::format::{ExpectedWrite, LineUse, ScreenKind};
use super::progress::Record;
use super::steps::OPTION_ROLES;
use super::values::Conversion;
use super::wire::SentValue;
use super::words::Words;
use crate::reply::Verb;
use bucle_sdk::Write;
use std::collections::BTreeSet;

fn uses_parameter(record: &Record, words: &Words) -> bool {
    record.step.parameters().iter().any(|name| words.value(name).is_some())
}

/// A password counts as a sign-in only before the job has begun, or where the recipe has stopped for want of one.
pub fn mark_sign_ins(records: &mut [Record], writes: &[Write], was_signed_out: bool, words: &Words) {
    let is_neutral = |it: &Record| it.is_models && !uses_parameter(it, words) && writes_of(it, writes).is_empty();
    for at in 0..records.len() {
        let is_early = was_signed_out || records[..at].iter().all(is_neutral);
        if !records[at].gives_credential || records[at].kind == ScreenKind::SignIn || !is_early {
            continue;
        }
        let is_filling = |it: &&Record| is_neutral(it) && it.step.enters_data() && it.kind != ScreenKind::SignIn;
        let first = at - records[..at].iter().rev().take_while(is_filling).count();
        let last = at + records[at..].iter().take_while(is_filling).count();
        if !records.get(last).is_some_and(|it| is_neutral(it) && it.step.can_send())
            || last + 1 == records.len() && !was_signed_out
        {
            continue;
        }
        records[first..=last].iter_mut().for_each(|it| it.kind = ScreenKind::SignIn);
        // A row that is signed in already has no need of the way to the sign-in, nor of the way back.
        let is_way_back = |it: &&mut Record| is_neutral(it) && it.step.effect.page.is_some();
        let (before, rest) = records.split_at_mut(first);
        let after = rest[last + 1 - first..].iter_mut().take_while(is_way_back);
        let ways = before.iter_mut().filter(|_| !was_signed_out).chain(after);
        ways.filter(|it| it.kind == ScreenKind::Page).for_each(|it| it.step.optional = true);
    }
}

/// A write that a later one takes in, such as an autosave or a check, is no part of the job. Nor is one that failed.
pub fn attach_writes(records: &mut [Record], writes: &[Write], values: &[SentValue], words: &Words) {
    let answered = || writes.iter().filter(|write| write.is_answered());
    for record in records.iter_mut().filter(|it| it.is_models) {
        let is_click = record.step.can_send();
        let is_superseded = |write: &Write| {
            let takes_in = |later: &Write| {
                let has_all = write.carries.iter().all(|(_, value)| later.carries.iter().any(|(_, own)| own == value));
                later.number > write.number
                    && has_all
                    && (!is_click || later.url == write.url && later.operation == write.operation)
            };
            !write.is_form && answered().any(takes_in)
        };
        let mut own = writes_of(record, writes);
        // A site may store a search, or not get round to it.
        own.retain(|write| write.is_answered() && !record.step.has_role(&["searchbox"]));
        if own.iter().any(|write| !write.carries.is_empty()) {
            own.retain(|write| !write.carries.is_empty() && !is_superseded(write));
        } else if !is_click {
            let is_choice = matches!(record.step.action, Verb::Check | Verb::Uncheck | Verb::Select);
            own.retain(|_| is_choice && answered().all(|write| write.step < record.span.end));
        }
        let words = words.at_line_or_first(record.line);
        for mut expected in own.iter().map(|write| ExpectedWrite::of(write, values, &words)) {
            let calls = writes_of(record, writes).into_iter().map(|write| ExpectedWrite::of(write, &[], &words));
            expected.is_repeated = calls.filter(|call| call.is_same_call(&expected)).count() > 1;
            let known = &mut record.step.effect.writes;
            known.retain(|earlier| !earlier.is_same_call(&expected));
            known.push(expected);
        }
    }
}

/// `has_writes` says that a request shows the job somewhere in the recipe.
pub fn mark_sending(records: &mut [Record], has_writes: bool) {
    let is_candidate = |it: &Record| it.step.can_send() && matches!(it.kind, ScreenKind::Page | ScreenKind::Dialog);
    if let Some(last) = records.iter().rposition(is_candidate).filter(|_| !has_writes) {
        records[last].step.saves = true;
        // The site may not always ask its question.
        if let Some(asking) = records[..last]
            .iter()
            .rposition(is_candidate)
            .filter(|_| records[last].step.action == Verb::Dialog)
        {
            records[asking].step.saves = true;
        }
    }
    for record in records.iter_mut().filter(|it| it.is_models) {
        let step = &mut record.step;
        let is_end_of_form = step.has_role(&["button"]) && step.effect.empties_form;
        if step.writes() || record.submits || is_end_of_form {
            step.sends = record.survey.clone().or_else(|| step.can_send().then(Default::default));
        }
        if record.waited > 0.0 {
            step.patience = (2.0 * record.waited).ceil() as u32 + 2;
        }
    }
}

/// The click that opens a list, and the key that confirms a tag, are left out along with their value.
pub fn join_helpers(records: &mut [Record]) {
    for at in 1..records.len() {
        let [before, record] = &mut records[at - 1..=at] else { continue };
        let is_minor = |it: &Record| {
            it.is_models && it.step.serves.is_empty() && !it.step.writes() && it.step.effect.page.is_none()
        };
        let is_option = record.step.has_role(OPTION_ROLES) || record.step.has_role(&["button"]);
        // A site may leave its search open for the next row.
        before.step.optional |= is_minor(before) && before.step.can_send() && record.is_in_new_search_box;
        let is_picked = is_option && record.was_brought || record.step.convert == Some(Conversion::Day);
        let is_for_same_field = before.step.target.is_some() && before.step.target == record.step.target;
        if is_minor(before) && before.step.can_send() && (is_picked || is_for_same_field && record.step.enters_data()) {
            before.step.serves = record.step.serves.clone();
        }
        let follows_entry = matches!(before.step.action, Verb::Type | Verb::Press) && record.step.action == Verb::Press;
        if is_minor(record) && follows_entry {
            record.step.serves = before.step.serves.clone();
        }
    }
}

/// Where a loop's last steps link back to.
pub struct Loop {
    /// The places of the last step of the first row, and of the first and last that repeat.
    pub first_end: usize,
    pub start: usize,
    pub end: usize,
}

/// A lesson with several rows is: its opening with the first row, then for each further row the steps between two rows
/// and its own, and then its ending. The second row stands for all further ones.
pub fn fold_lines(records: &mut Vec<Record>, words: &Words) -> Result<Option<Loop>, String> {
    if words.line_count() < 2 {
        return Ok(None);
    }
    let names_in_line =
        |line| BTreeSet::from_iter(records.iter().filter(|it| it.line == line).flat_map(|it| it.step.parameters()));
    let repeated = &names_in_line(0) & &names_in_line(1);
    let is_repeated = |it: &Record| it.step.parameters().iter().any(|name| repeated.contains(name));
    let last_of = |line| records.iter().rposition(|it| it.line == line && is_repeated(it));
    let ends = (0..words.line_count()).map(last_of).collect::<Option<Vec<_>>>();
    let ends = ends.ok_or("the lesson did not enter each row of the group in the same way")?;
    let (first_end, end) = (ends[0], ends[1]);
    records.drain(end + 1..=ends[ends.len() - 1]);
    let own_start = records.iter().position(|it| it.line == 1).unwrap_or(end);
    for (at, Record { step, .. }) in records[..=end].iter_mut().enumerate() {
        step.lines = LineUse {
            if_more: at == first_end + 1,
            advances: at == own_start,
            own_values: step.parameters().iter().any(|name| repeated.contains(name)),
        };
    }
    // Where each row gets fields of its own, they are twins, and the second row's are one further on.
    for record in &mut records[first_end + 1..=end] {
        if let Some(target) = record.step.target.as_mut().filter(|_| record.step.lines.own_values) {
            target.first_place = target.place.take().and_then(|(place, _)| place.checked_sub(1));
            if let Some(pattern) = Some(words.numbers_left_open(&target.name)).filter(|it| *it != target.name) {
                (target.name, target.first_place, target.key) = (pattern, Some(0), None);
            }
        }
    }
    Ok(Some(Loop { first_end, start: first_end + 1, end }))
}
