//! What a run has entered, and whether it is still there when the form is about to be sent.

use super::format::{Locator, Sending};
use super::sight::Sight;
use super::values::is_same;
use super::wire::SentValue;
use super::words::{Words, has_whole, squeezed};
use super::{locating, values};
use bucle_sdk::prelude::*;

#[derive(Clone, PartialEq)]
pub enum Content {
    Text(String),
    /// The option of a native list.
    Choice(String),
    Tick(bool),
    /// It went in by way of a picker or a file chooser, so no field is known to hold it.
    Elsewhere(String),
}

#[derive(Clone)]
pub struct Entry {
    pub template: String,
    pub content: Content,
    pub locator: Option<Locator>,
    pub id: Option<u64>,
    pub field_name: String,
    /// The row of a group that it is from.
    pub line: usize,
    /// The field held it already, so a page that sends only changes leaves it out.
    pub is_unchanged: bool,
    /// A suggestion was picked for it. Typing it again would not pick that again.
    pub is_picked: bool,
    pub is_retyped: bool,
    /// Its field has been used for another value since.
    pub has_left: bool,
}

#[derive(Default)]
pub struct Entries {
    /// Since the last write.
    pub open: Vec<Entry>,
    /// In the whole run.
    pub all: Vec<Entry>,
}

/// An entry that is not as it was made, by its place among the open ones.
pub struct Loss {
    pub at: usize,
    /// With what it holds now.
    pub field: Option<(Element, String)>,
}

impl Entry {
    pub fn text(&self) -> &str {
        match &self.content {
            Content::Text(text) | Content::Choice(text) | Content::Elsewhere(text) => text,
            Content::Tick(_) => "",
        }
    }

    fn field(&self, page: &Page, words: &Words) -> Option<Element> {
        let again = || locating::find(page, self.locator.as_ref()?, &words.at_line(self.line)).ok();
        page.by_id(self.id?).or_else(again)
    }

    fn is_in(&self, field: &Element) -> bool {
        let held = field.value().unwrap_or_default();
        match &self.content {
            Content::Tick(is_ticked) => field.is("checked") == *is_ticked,
            Content::Choice(option) => {
                is_same(option, &held) || field.attribute("multiple").is_some() && held.contains(option)
            }
            Content::Text(text) => is_same(text, &held),
            Content::Elsewhere(_) => false,
        }
    }

    fn is_shown(&self, sight: &Sight) -> bool {
        let has_it = |text: &str, shown: &String| {
            is_same(text, shown) || has_whole(&shown.to_lowercase(), &squeezed(text).to_lowercase())
        };
        let mut shown = sight.lines.iter().chain(sight.fields.iter().map(|field| &field.value));
        !self.text().is_empty() && shown.any(|shown| has_it(self.text(), shown))
    }
}

impl Entries {
    pub fn add(&mut self, entry: Entry) {
        let is_same_field = |earlier: &Entry| earlier.id.is_some() && earlier.id == entry.id;
        // A correction takes the place of what it corrects, and another line's value comes after it.
        self.open
            .retain(|earlier| !is_same_field(earlier) || earlier.has_left || earlier.line != entry.line);
        self.open
            .iter_mut()
            .filter(|earlier| is_same_field(earlier))
            .for_each(|earlier| earlier.has_left = true);
        self.all.push(entry.clone());
        self.open.push(entry);
    }

    pub fn note_picked(&mut self) {
        self.open
            .last_mut()
            .into_iter()
            .chain(self.all.last_mut())
            .for_each(|entry| entry.is_picked = true);
    }

    /// The name and text of each field that was typed into.
    pub fn typed(&self) -> Vec<(String, String)> {
        let is_typed =
            |entry: &&Entry| matches!(entry.content, Content::Text(_)) && !entry.has_left && !entry.is_picked;
        self.open
            .iter()
            .filter(is_typed)
            .map(|entry| (entry.field_name.clone(), entry.text().into()))
            .collect()
    }

    /// Those that a write can be expected to carry. For a choice, many pages send an id.
    pub fn sent_values(entries: &[Entry]) -> Vec<SentValue> {
        let is_sent = |entry: &&Entry| !entry.is_unchanged && !entry.is_picked && entry.template.contains("{{");
        let texts = |entry: &Entry| match &entry.content {
            Content::Text(text) => vec![text.clone()],
            Content::Elsewhere(text) if entry.id.is_some() => values::parts_of(text),
            _ => Vec::new(),
        };
        let with_template = |entry: &Entry| {
            let template = entry.template.clone();
            texts(entry).into_iter().map(move |text| SentValue { template: template.clone(), text })
        };
        entries.iter().filter(is_sent).flat_map(with_template).collect()
    }

    /// In a lesson: which entries are no longer in their fields.
    pub fn survey(&self, page: &Page, sight: &Sight, is_same_page: bool, words: &Words) -> Sending {
        let mut sending = Sending::default();
        let mut latest: Vec<&Entry> = Vec::new();
        for entry in self.open.iter().rev() {
            latest.extend(latest.iter().all(|later| later.template != entry.template).then_some(entry));
        }
        for entry in latest
            .into_iter()
            .rev()
            .filter(|entry| entry.field(page, words).is_none_or(|it| !entry.is_in(&it)))
        {
            let fate = if is_same_page && entry.is_shown(sight) { &mut sending.moved } else { &mut sending.gone };
            fate.push(entry.template.clone());
        }
        sending
    }

    /// In a lesson: the values that their fields have dropped, and that the page shows nowhere else.
    pub fn dropped(&self, survey: &Sending, page: &Page) -> Vec<SentValue> {
        let is_dropped = |entry: &&Entry| {
            let field = entry.id.and_then(|id| page.by_id(id)).filter(|field| !field.is("hidden"));
            let is_plain = matches!(entry.content, Content::Text(_) | Content::Choice(_)) && !entry.is_picked;
            is_plain && !entry.has_left && field.is_some() && survey.gone.contains(&entry.template)
        };
        let value_of = |entry: &Entry| SentValue { template: entry.template.clone(), text: entry.text().into() };
        self.open.iter().filter(is_dropped).map(value_of).collect()
    }

    /// The first entry that is not where the lesson had it.
    pub fn first_loss(&self, sending: &Sending, page: &Page, sight: &Sight, words: &Words) -> Option<Loss> {
        self.open.iter().enumerate().find_map(|(at, entry)| {
            let is_moved = sending.moved.contains(&entry.template);
            if is_moved && !entry.text().is_empty() {
                return (!entry.is_shown(sight)).then_some(Loss { at, field: None });
            }
            let is_out_of_sight =
                sending.gone.contains(&entry.template) || matches!(entry.content, Content::Elsewhere(_));
            if is_moved || is_out_of_sight || entry.has_left {
                return None;
            }
            let field = entry.field(page, words);
            let held = |field: Element| (field.value().unwrap_or_default(), field);
            match field {
                Some(field) if entry.is_in(&field) => None,
                field => Some(Loss { at, field: field.map(held).map(|(text, field)| (field, text)) }),
            }
        })
    }
}
