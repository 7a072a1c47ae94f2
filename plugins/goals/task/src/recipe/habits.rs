//! Takes out of a person's lesson what hands do and a recipe needs not: clicks that only give the focus or lead nowhere,
//! Tab, passing over options, and the first letters of a name.

use super::cleaning::writes_of;
use super::entries::{Content, Entries, Entry};
use super::format::Step;
use super::progress::Record;
use super::values::Conversion;
use super::words::{Words, placeholder};
use crate::reply::Verb;
use bucle_sdk::Write;

/// A search's result may come after a click on its button.
const STEPS_TO_RESULT: usize = 2;

/// What is known only of a person's step.
#[derive(Clone, Default)]
pub struct Habit {
    pub is_on_text_field: bool,
    /// The name of its group of radio buttons.
    pub group: Option<String>,
    /// The parameters whose values have the typed text in them.
    pub part_of: Vec<String>,
}

pub fn without_habits(mut records: Vec<Record>, writes: &[Write]) -> Vec<Record> {
    let mut at = records.len();
    while at > 0 {
        at -= 1;
        let (earlier, rest) = records.split_at_mut(at);
        let Some((record, later)) = rest.split_first_mut().filter(|(it, _)| it.habit.is_some()) else { continue };
        let has_written = writes_of(record, writes)
            .iter()
            .any(|write| !write.carries.is_empty() || !is_vague(&record.step));
        if has_written {
            leave_field_by_key(record, earlier.last());
        }
        if !has_written && is_idle(record, later.first()) {
            records.remove(at);
        }
    }
    records
}

/// Its target is plain text, or nothing that could be found again.
fn is_vague(step: &Step) -> bool {
    let is_click = matches!(step.action, Verb::Click | Verb::DoubleClick | Verb::Drag);
    is_click && step.convert.is_none() && (step.target.is_none() || step.has_role(&["text", "clickable"]))
}

/// People click beside a field to have it saved.
fn leave_field_by_key(record: &mut Record, before: Option<&Record>) {
    let is_beside =
        is_vague(&record.step) && !record.step.has_role(&["clickable"]) && record.step.parameters().is_empty();
    if let Some(typed) = before.filter(|it| it.step.action == Verb::Type && is_beside) {
        let (target, effect) = (typed.step.target.clone(), record.step.effect.clone());
        record.step = Step { action: Verb::Press, target, value: Some("Tab".into()), effect, ..Step::default() };
    }
}

/// A person types until what they look for is offered, and then picks it with `pick`. The recipe types the whole value.
pub fn complete_text(records: &mut [Record], entries: &mut Entries, pick: &Step, words: &Words) -> Option<()> {
    let typed = records.iter_mut().rev().take(STEPS_TO_RESULT).find(|it| it.step.action == Verb::Type)?;
    let part_of = &typed.habit.as_ref().filter(|_| typed.step.parameters().is_empty())?.part_of;
    let name = pick.target.as_ref()?.parameters().into_iter().find(|name| part_of.contains(name))?;
    let whole = words.value(&name)?;
    let is_its = |entry: &&mut Entry| entry.locator == typed.step.target;
    for entry in entries.open.last_mut().into_iter().chain(entries.all.last_mut()).filter(is_its) {
        (entry.template, entry.content, entry.is_picked) = (placeholder(&name), Content::Text(whole.into()), true);
    }
    let step = &mut typed.step;
    (step.value, step.needs_model, step.serves) = (Some(placeholder(&name)), None, vec![name]);
    Some(())
}

fn is_idle(record: &Record, next: Option<&Record>) -> bool {
    let (step, Some(habit)) = (&record.step, &record.habit) else { return false };
    let opens_next = next.is_some_and(|next| next.was_brought || next.is_in_calendar);
    let has_led_on = step.effect.page.is_some() || step.effect.downloads;
    let is_replaced = |next: &Record| next.line == record.line && next.step.action == step.action;
    match (step.action, step.value.as_deref()) {
        _ if has_led_on => false,
        (Verb::Press, Some("Tab")) => !step.picks && !step.has_role(&["combobox"]),
        (Verb::Press, Some("Enter")) => false,
        (Verb::Press, _) => !record.has_changed_page,
        (Verb::Select, _) => {
            let is_single = step.selection.is_none() && step.convert != Some(Conversion::List);
            is_single && next.is_some_and(|next| is_replaced(next) && next.step.is_same_move(step))
        }
        (Verb::Click, _) if habit.group.is_some() => {
            next.is_some_and(|next| is_replaced(next) && next.habit.as_ref().is_some_and(|it| it.group == habit.group))
        }
        (Verb::Click | Verb::DoubleClick, _) if habit.is_on_text_field => !opens_next,
        _ if !is_vague(step) => false,
        _ if step.has_role(&["clickable"]) => !record.has_changed_page && step.parameters().is_empty(),
        _ => {
            let has_picked = record.has_changed_page && record.was_brought && !step.parameters().is_empty();
            !has_picked && (next.is_none() || !record.has_shown_more)
        }
    }
}
