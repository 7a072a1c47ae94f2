//! What has to hold before a form is sent, and before the job is called done.

use super::{Follower, not_yet};
use crate::recipe::entries::{Content, Entries, Loss};
use crate::recipe::evidence::{Evidence, Finding, Obstacle, Stop};
use crate::recipe::format::{ExpectedWrite, Reading, Step};
use crate::recipe::graph::Next;
use crate::recipe::learning::is_in_address;
use crate::recipe::progress::Progress;
use crate::recipe::steps::OPTION_ROLES;
use crate::recipe::values::key_of;
use crate::recipe::watch::Watch;
use crate::recipe::words::names_in;
use crate::recipe::{NextMove, answers, moves};
use crate::reply::Verb;
use bucle_sdk::prelude::*;

impl Follower {
    /// Nothing is sent while a value of the row has no step left that would enter it.
    pub(super) fn check_all_is_used(&self, from: &[Next], progress: &Progress) -> Finding {
        let later: Vec<_> = self.recipe.reachable(from).into_iter().collect();
        let is_needed = |(name, cell): &(String, String)| {
            let uses = |step: &Step| step.parameters().contains(name);
            let is_due = match self.recipe.job.unlearnt.get(name) {
                Some(usual) => *usual != key_of(cell) && !is_in_address(cell, &run::start_url()),
                None => self.recipe.steps().any(uses),
            };
            is_due && !cell.is_empty() && !later.iter().any(|node| uses(self.step(*node)))
        };
        if let Some((name, cell)) = progress.unused().into_iter().find(is_needed) {
            return Err(Obstacle::Final(Stop::new(
                "",
                format!("it takes a model, since no step enters {cell:?} from the column {name}"),
            )));
        }
        // A row that cannot be finished is better not begun.
        let is_needed =
            |node: &&usize| !run::has_model() && !self.is_blank(**node, progress) && !self.step(**node).optional;
        for node in later.iter().filter(is_needed).filter(|_| self.recipe.is_straight()) {
            if let Some(why) = &self.step(*node).needs_model {
                return Err(Obstacle::Final(Stop::new("", format!("a later step takes a model, since {why}"))));
            }
            moves::check_finds_record(self.step(*node), &self.words_for(*node, progress))?;
        }
        let mut unfit = later.iter().filter(|_| !run::has_model());
        unfit.try_for_each(|node| moves::converted(self.step(*node), &self.words_for(*node, progress)).map(drop))
    }

    /// Whether the page's timers can be waited for later. They can where only typing into fields that are there
    /// already leads to a click, before which the last field is left and all are read again.
    pub(super) fn can_defer_quiet(&self, node: usize, page: &Page, progress: &Progress) -> bool {
        let mut at = node;
        for _ in 0..self.recipe.nodes.len() {
            let step = self.step(at);
            let is_plain = step.action == Verb::Type && step.effect.writes.is_empty() && step.has_role(&["textbox"]);
            let [Some(next)] = self.recipe.nodes[at].next[..] else { return false };
            let following = self.step(next);
            if !is_plain || following.optional || at == node && !self.is_in_sight(next, page, progress) {
                return false;
            }
            if following.action == Verb::Click {
                return following.sends.is_some() && !following.has_role(OPTION_ROLES);
            }
            at = next;
        }
        false
    }

    /// A field can show a text that the page's script has not taken in, so the host looks at the write too.
    pub(super) fn required_values(&self, node: usize, progress: &Progress) -> Vec<(ExpectedWrite, Vec<String>)> {
        let step = self.step(node);
        let values = Entries::sent_values(&progress.entries.open);
        let writes = step.effect.writes.iter().filter(|_| !step.enters_data());
        let required = writes.map(|write| (write.clone(), write.required_values(&values)));
        required.filter(|(_, texts)| !texts.is_empty()).collect()
    }

    /// Returns the action that has to come first: leaving a field, or entering a value again.
    pub(super) fn look_before_sending(
        &mut self,
        node: usize,
        page: &Page,
        progress: &mut Progress,
    ) -> Finding<Option<Action>> {
        let step = &self.recipe.nodes[node].step;
        let Some(sending) = step.sends.as_ref().filter(|_| page.dialog().is_none()) else { return Ok(None) };
        let has_focus = progress
            .records
            .iter()
            .rfind(|it| it.span.start != run::step())
            .is_some_and(|it| it.step.action == Verb::Type);
        let is_click = step.action == Verb::Click && !step.has_role(OPTION_ROLES);
        let typed_last = progress.entries.open.last().filter(|_| has_focus).and_then(|entry| page.by_id(entry.id?));
        // A list, or a box that was right already, is set without taking the focus.
        let is_typed_into = |field: &Element| {
            let mut entries = progress.entries.open.iter();
            entries.any(|entry| entry.id == Some(field.id()) && matches!(entry.content, Content::Text(_)))
        };
        let focused = typed_last.or_else(|| page.focused().filter(is_typed_into));
        if let Some(field) = focused.filter(|_| is_click && !self.has_left_field) {
            self.has_left_field = true;
            return Ok(Some(Action::leave_field(&field).because("to see what the page makes of it")));
        }
        let sight = progress.sight(page);
        let Some(Loss { at, field }) = progress.entries.first_loss(sending, page, &sight, &progress.words) else {
            return Ok(None);
        };
        let entry = &mut progress.entries.open[at];
        let is_first_loss = !entry.is_picked && !std::mem::replace(&mut entry.is_retyped, true);
        let again = field.as_ref().filter(|_| is_first_loss).and_then(|(field, _)| match &entry.content {
            Content::Text(text) => Some(Action::fill(field, text)),
            Content::Choice(option) => Some(Action::select(field, option)),
            Content::Tick(is_ticked) => Some(Action::set_checked(field, *is_ticked)),
            Content::Elsewhere(_) => None,
        });
        if let Some(action) = again {
            self.has_left_field = false;
            let entry = progress.entries.open.remove(at);
            progress.entries.open.push(entry);
            return Ok(Some(action.because("the page has lost it")));
        }
        let column = names_in(&entry.template)
            .first()
            .map(|name| format!(" from the column {name}"))
            .unwrap_or_default();
        let holds = field
            .map(|(field, held)| format!("; {:?} holds {held:?}", field.name()))
            .unwrap_or_default();
        not_yet("bad-value", format!("nothing was sent, since the page has not kept {:?}{column}{holds}", entry.text()))
    }

    pub(super) fn finish(&self, page: &Page, progress: &Progress) -> Finding<NextMove> {
        self.check_all_is_used(&[], progress)?;
        let words = &progress.words;
        if !self.owed.is_empty() {
            let watch = Watch { first_step: 0, ..progress.watch.clone() };
            let values = Entries::sent_values(&progress.entries.all);
            let evidence = Evidence { watch: &watch, writes: &run::writes(), values: &values, words };
            self.owed.iter().try_for_each(|write| evidence.find_write(write).map(drop))?;
        }
        match &self.recipe.job.answer {
            None => Ok(NextMove::Finish(Value::Null)),
            Some(Reading::ByModel) => {
                let why = "all its steps were performed, but the answer is tied to no place on the page";
                Err(Obstacle::Final(Stop::new("", why)))
            }
            Some(reading) => answers::read(reading, page, words).map_or_else(
                || not_yet("not-found", "all its steps were performed, but the answer is not where it was"),
                |answer| Ok(NextMove::Finish(answer)),
            ),
        }
    }
}
