//! Tells the job's writes from the rest of a page's traffic, and follows each to its end.

use super::fields::{Field, fields_of, operation};
use super::values::Comparable;
use super::{Entered, WriteAnswer, roles};
use crate::Grants;
use bucle_core::text::clip;
use bucle_core::{
    Carried, Failure, FailureCode, HIDDEN, InputKind, Masker, PageRequest, Purpose, RequiredValues, Write,
    WriteOutcome, Wrote,
};
use std::collections::{BTreeSet, HashMap, HashSet};
use std::hash::{BuildHasher, RandomState};
use std::sync::{Arc, Mutex};
use tokio::time::Instant;
use url::{Position, Url};

const MAX_WRITES: usize = 1000;
const MAX_ENTERED: usize = 500;
const MAX_ADDRESSES: usize = 200;
const MAX_BODIES_PER_ADDRESS: usize = 4;
const MAX_CARRIED: usize = 200;
const MAX_CARRIED_TEXT: usize = 2000;
/// A page posts these on by itself, between the parts of a sign-in.
const SINGLE_SIGN_ON_FIELDS: &[&str] = &["SAMLResponse", "SAMLRequest", "id_token", "wresult"];

pub type SharedLedger = Arc<Mutex<Ledger>>;

/// What the ledger makes of a request that is about to leave.
#[derive(Debug, PartialEq)]
pub enum Admission {
    /// It is none of the job's writes.
    Unnoted,
    /// It is not the job's either.
    SignIn,
    /// Its number, under which its fate is to be told.
    Noted(u32),
    /// It must not leave.
    Refused(Failure),
}

fn refusal(code: FailureCode, why: &str) -> Admission {
    Admission::Refused(Failure::new(code, format!("the request was not sent: {why}")))
}

pub(super) struct Tracked {
    pub write: Write,
    /// Stands for its method, address and call, and the names of its fields.
    shape: u64,
    /// How many inputs the run had given.
    pub inputs: u64,
    /// An action was under way.
    pub is_prompted: bool,
    pub server: (String, u16),
    pub sent_at: Instant,
    /// A connection broke under it, so the browser is about to send it again.
    pub is_cut_off: bool,
    /// No repeat of it may leave.
    pub is_protected: bool,
    /// Its latest state is in an effect.
    pub is_told: bool,
    /// A `done` was sent back for it.
    pub was_objected: bool,
}

/// How often a body had each field and value, and how many values had been entered by then.
struct SentBody {
    entries: u64,
    counts: HashMap<u64, u32>,
}

#[derive(Default)]
pub struct Ledger {
    grants: Arc<Grants>,
    pub(super) masker: Masker,
    hasher: RandomState,
    pub step: u32,
    pub(super) inputs: u64,
    is_acting: bool,
    page_has_input: bool,
    entries: u64,
    /// Each with its number among the entries.
    pub(super) entered: Vec<(u64, Entered)>,
    pub(super) gestures: Vec<Entered>,
    /// The names of the current page's submit buttons.
    pub buttons: HashSet<String>,
    pub(super) parameters: Vec<(String, Comparable)>,
    /// How many entries there were at the job's last write.
    entries_at_write: u64,
    /// The last text that was typed, until a request has it.
    pub(super) unsent: Option<(Comparable, Instant)>,
    /// What was entered on the way to a password.
    pub(super) sign_in_texts: Option<Vec<String>>,
    bodies: HashMap<u64, Vec<SentBody>>,
    /// The shapes of what pages send when left alone.
    ambient: HashSet<u64>,
    pub(super) writes: Vec<Tracked>,
    noted: u32,
    /// What the writes came to that are no longer listed, and the frames of WebSockets.
    pub(super) unlisted: Option<Wrote>,
    /// The steps whose actions stand for a write.
    pub(super) assumed: BTreeSet<u32>,
    pub(super) required: Vec<RequiredValues>,
    pub retry_after: Option<f64>,
    /// The run's result is being made, and would not tell of a further write.
    pub is_closed: bool,
}

impl Ledger {
    pub fn shared(grants: Arc<Grants>, masker: Masker) -> SharedLedger {
        Arc::new(Mutex::new(Self { grants, masker, ..Self::default() }))
    }

    pub fn begin_action(&mut self, is_input: bool) {
        self.inputs += u64::from(is_input);
        self.page_has_input |= is_input;
        self.is_acting = is_input;
    }

    pub fn end_action(&mut self) {
        self.is_acting = false;
    }

    pub fn on_new_page(&mut self) {
        self.page_has_input = false;
        self.unsent = None;
        self.gestures.clear();
        self.entered.iter_mut().for_each(|(_, it)| it.is_standing = false);
    }

    pub fn page_has_input(&self) -> bool {
        self.page_has_input
    }

    /// To be called before the page gets it.
    pub fn enter(&mut self, entered: Entered) {
        if entered.replaces && entered.control_id.is_some() {
            self.gestures.retain(|it| it.control_id != entered.control_id);
            let replaced = self.entered.iter_mut().filter(|(_, it)| it.control_id == entered.control_id);
            replaced.for_each(|(_, it)| it.is_standing = false);
        }
        if entered.is_gesture() {
            self.gestures.drain(..self.gestures.len().saturating_sub(MAX_ENTERED - 1));
            return self.gestures.push(entered);
        }
        if entered.is_credential {
            let since_write = self.entered.iter().filter(|(number, _)| *number > self.entries_at_write);
            let texts = since_write.map(|(_, earlier)| earlier).chain([&entered]).map(|it| it.text.clone());
            self.sign_in_texts = Some(texts.collect());
        }
        if entered.kind == InputKind::Typed && !entered.is_hidden && entered.text.contains(char::is_alphanumeric) {
            self.unsent = Some((Comparable::of(&entered.text), Instant::now()));
        }
        // A value that is entered again is as old as it was, or a form that is sent again would not carry it.
        let is_same = |earlier: &Entered| earlier.text == entered.text && earlier.control_name == entered.control_name;
        match self.entered.iter_mut().find(|(_, earlier)| is_same(earlier)) {
            Some((_, earlier)) => *earlier = entered,
            None => {
                self.entries += 1;
                self.entered.drain(..self.entered.len().saturating_sub(MAX_ENTERED - 1));
                self.entered.push((self.entries, entered));
            }
        }
    }

    /// For any text that leaves, such as the address of a GET.
    pub fn see_sent(&mut self, text: &str) {
        let decoded = || Comparable::of(&percent_encoding::percent_decode_str(text).decode_utf8_lossy());
        self.unsent.take_if(|(typed, _)| typed.is_in(&decoded()));
    }

    pub fn on_socket_frame(&mut self, payload: &str) -> bool {
        let letters: String = payload.chars().take(40).filter(char::is_ascii_alphanumeric).collect();
        let keeps_alive = matches!(&*letters.to_lowercase(), "2" | "3" | "ping" | "pong" | "typeping" | "typepong");
        let may_write = self.page_has_input && !keeps_alive;
        if may_write {
            self.see_sent(payload);
            self.unlisted = self.unlisted.max(Some(Wrote::Maybe));
        }
        may_write
    }

    /// The request's body must not be masked yet.
    pub fn admit(&mut self, request: &PageRequest) -> Admission {
        let purpose = request.purpose();
        let Some(url) = Url::parse(&request.url).ok().filter(|_| purpose != Purpose::Reads) else {
            self.see_sent(&request.body);
            return Admission::Unnoted;
        };
        let fields = self.masked_fields(request);
        let (operation, address) = self.call_of(request, &url, &fields);
        let place = &url[..Position::AfterPath];
        let carried = self.carried_by(&fields, address);
        self.remember_body(&fields, address);
        let entered = Vec::from_iter(carried.iter().map(|(_, at)| &self.entered[*at].1));
        if entered
            .iter()
            .any(|it| self.unsent.as_ref().is_some_and(|(typed, _)| typed.is_same_as(&it.comparable)))
        {
            self.unsent = None;
        }

        let is_form = request.resource_type == "document";
        let only_reads = request.method == "POST" && (is_form || purpose == Purpose::Unclear);
        if only_reads && roles::says_reading(url.path(), operation) {
            return Admission::Unnoted;
        }
        if self.is_sign_in(&entered, &url, operation) {
            let names = Vec::from_iter(entered.iter().filter(|it| !it.is_hidden).map(|it| it.text.clone()));
            for (_, entered) in &mut self.entered {
                entered.has_signed_in |= names.contains(&entered.text);
                entered.was_carried |= entered.is_credential || entered.has_signed_in;
            }
            return Admission::SignIn;
        }
        let names: BTreeSet<_> = fields.iter().filter_map(|field| field.name.split('.').next()).collect();
        let shape = self.hasher.hash_one((address, names));
        let is_distinct = |(field, at): &(&Field, usize)| {
            let entered = &self.entered[*at].1;
            entered.comparable.is_distinctive()
                || entered.is_own(field)
                || entered.text == field.value && self.is_acting
        };
        let is_caused = match carried.iter().any(is_distinct) {
            true => true,
            false if !self.grants.covers_site(&url) => false,
            false if is_form => self.inputs > 0 && !fields.iter().any(|it| SINGLE_SIGN_ON_FIELDS.contains(&&*it.name)),
            false => {
                let is_report = request.resource_type == "ping" && request.is_body_whole;
                !is_report && !roles::says_reporting(url.path(), operation) && !self.is_ambient(shape)
            }
        };
        if !is_caused {
            return Admission::Unnoted;
        }
        let write = Write {
            number: self.noted + 1,
            step: self.step,
            method: clip(&request.method, 20),
            url: clip(&self.masker.mask_url(place), 500),
            operation: operation.into(),
            is_form,
            carries: carried.iter().map(|(field, at)| self.as_carried(field, &self.entered[*at].1)).collect(),
            is_pending: true,
            status: None,
            outcome: WriteOutcome::Unanswered,
            answer_kind: None,
            redirect: None,
            wrote: Wrote::Maybe,
        };
        carried.iter().for_each(|(_, at)| self.entered[*at].1.was_carried = true);
        let missing = request.is_body_whole.then(|| self.missing_value(&write, &url, &fields)).flatten();
        match (self.note(write, shape, &url), missing) {
            (Admission::Noted(number), Some(text)) => {
                self.hold(number);
                refusal(FailureCode::ValueMismatch, &format!("the page left out {:?}", clip(&text, 200)))
            }
            (admission, _) => admission,
        }
    }

    pub(super) fn masked_fields(&self, request: &PageRequest) -> Vec<Field> {
        let mut fields = fields_of(request);
        fields.iter_mut().for_each(|field| self.masker.mask_in_place(&mut field.value));
        fields
    }

    /// The call that a request names, and a number that stands for that call at that address.
    pub(super) fn call_of<'a>(&self, request: &PageRequest, url: &Url, fields: &'a [Field]) -> (&'a str, u64) {
        let operation = operation(fields, |field| self.entered.iter().any(|(_, it)| it.text == field.value));
        (operation, self.hasher.hash_one((&request.method, &url[..Position::AfterPath], operation)))
    }

    /// Each field that holds an entered value, with that value's place. Where the last body before the value was
    /// entered had the same, it is the page's own state.
    pub(super) fn carried_by<'a>(&self, fields: &'a [Field], address: u64) -> Vec<(&'a Field, usize)> {
        if self.entered.is_empty() {
            return Vec::new();
        }
        let counts = self.counts_of(fields);
        let contents: Vec<_> = fields.iter().map(|field| Comparable::of(&field.value)).collect();
        let earlier = self.bodies.get(&address).map(Vec::as_slice).unwrap_or_default();
        let mut carried = Vec::new();
        for (at, (number, entered)) in self.entered.iter().enumerate() {
            let before = earlier.iter().rfind(|body| body.entries < *number);
            let is_new = |field: &Field| {
                let key = self.hasher.hash_one((&field.name, &field.value));
                before.is_none_or(|body| body.counts.get(&key) < counts.get(&key))
            };
            let holding = fields.iter().zip(&contents).filter(|(field, content)| entered.is_in(field, content));
            let mut holding: Vec<_> = holding.map(|(field, _)| field).filter(|field| is_new(field)).collect();
            // Its control's own field decides, since a short value turns up in others by chance.
            if fields.iter().any(|field| entered.is_own(field)) && holding.iter().any(|field| entered.is_own(field)) {
                holding.retain(|field| entered.is_own(field));
            }
            holding.dedup_by(|one, other| one.name == other.name);
            carried.extend(holding.into_iter().take(8).map(|field| (field, at)));
        }
        // After a sign-in, pages send the user's name by themselves.
        let has_credential = carried.iter().any(|(_, at)| self.entered[*at].1.is_credential);
        carried.retain(|(_, at)| has_credential || !self.entered[*at].1.has_signed_in);
        carried.truncate(MAX_CARRIED);
        carried
    }

    fn counts_of(&self, fields: &[Field]) -> HashMap<u64, u32> {
        let mut counts = HashMap::new();
        for field in fields {
            *counts.entry(self.hasher.hash_one((&field.name, &field.value))).or_default() += 1;
        }
        counts
    }

    fn remember_body(&mut self, fields: &[Field], address: u64) {
        if self.bodies.len() >= MAX_ADDRESSES && !self.bodies.contains_key(&address) {
            return;
        }
        let body = SentBody { entries: self.entries, counts: self.counts_of(fields) };
        let bodies = self.bodies.entry(address).or_default();
        bodies.pop_if(|last| last.entries == body.entries);
        // The first is what the page began with.
        if bodies.len() >= MAX_BODIES_PER_ADDRESS {
            bodies.remove(1);
        }
        bodies.push(body);
    }

    fn as_carried(&self, field: &Field, entered: &Entered) -> Carried {
        let shown = |text: &str, most| clip(&self.masker.mask(text), most);
        let value = if entered.is_hidden { HIDDEN.into() } else { shown(&entered.text, MAX_CARRIED_TEXT) };
        Carried { field: shown(&field.name, 200), value }
    }

    fn is_sign_in(&self, carried: &[&Entered], url: &Url, operation: &str) -> bool {
        let says_so = roles::says_signing_in(url.path(), operation);
        // A box that keeps one signed in is no data.
        let is_data = |entered: &&&Entered| !entered.is_credential && entered.comparable.is_distinctive();
        let data: HashMap<_, _> = carried.iter().filter(is_data).map(|it| (&it.text, it)).collect();
        let has_only_user = data.len() <= 1 && data.values().all(|it| !it.is_hidden && (it.is_user_name || says_so));
        // A page may send the name first, or a hash in place of the password.
        let is_part = says_so && data.values().any(|it| it.is_user_name);
        has_only_user && (is_part || carried.iter().any(|entered| entered.is_credential))
    }

    /// Learns from this request too: what comes with a page, or twice with no input between, is the page's own.
    fn is_ambient(&mut self, shape: u64) -> bool {
        let is_bare = |it: &Tracked| it.shape == shape && it.write.carries.is_empty();
        let came_by_itself = |it: &Tracked| {
            is_bare(it) && it.inputs == self.inputs && !it.is_prompted && it.write.outcome == WriteOutcome::Answered
        };
        let is_polling = !self.is_acting && self.writes.iter().any(came_by_itself);
        if is_polling {
            self.writes.retain(|it| !is_bare(it));
        }
        if (is_polling || !self.page_has_input) && self.ambient.len() < MAX_WRITES {
            self.ambient.insert(shape);
        }
        !self.page_has_input || self.ambient.contains(&shape)
    }

    fn note(&mut self, write: Write, shape: u64, url: &Url) -> Admission {
        if self.is_closed {
            return refusal(FailureCode::Refused, "the run has ended");
        }
        let is_repeat = self.repeats(&write);
        if self.writes.len() >= MAX_WRITES {
            self.unlisted = self.unlisted.max(Some(self.writes.remove(0).write.wrote));
        }
        if !write.carries.is_empty() {
            self.unsent = None;
        }
        self.noted = write.number;
        self.entries_at_write = self.entries;
        let host = url.host_str().unwrap_or_default().trim_end_matches('.');
        self.writes.push(Tracked {
            write,
            shape,
            inputs: self.inputs,
            is_prompted: self.is_acting,
            server: (host.into(), url.port_or_known_default().unwrap_or_default()),
            sent_at: Instant::now(),
            is_cut_off: false,
            is_protected: false,
            is_told: false,
            was_objected: false,
        });
        if is_repeat {
            self.hold(self.noted);
            return refusal(
                FailureCode::Refused,
                "it repeats a write that may have gone through, and could enter it twice",
            );
        }
        Admission::Noted(self.noted)
    }

    /// Any other method can be sent twice with no harm.
    fn repeats(&self, new: &Write) -> bool {
        let is_repeat_of = |old: &Write| {
            let is_old = |carried: &Carried| old.carries.iter().any(|it| it.value == carried.value);
            let is_alike = match old.wrote {
                Wrote::No => false,
                Wrote::Maybe if !old.carries.is_empty() => new.carries.iter().any(is_old),
                _ => new.carries.iter().all(is_old) && new.carries.is_empty() == old.carries.is_empty(),
            };
            is_alike && (&old.method, &old.url, &old.operation) == (&new.method, &new.url, &new.operation)
        };
        new.method == "POST" && self.writes.iter().any(|it| it.is_protected && is_repeat_of(&it.write))
    }

    fn change(&mut self, number: u32, change: impl FnOnce(&mut Write)) {
        if let Some(tracked) = self.writes.iter_mut().rfind(|it| it.write.number == number) {
            tracked.write.is_pending = false;
            tracked.is_told = false;
            change(&mut tracked.write);
        }
    }

    pub fn hold(&mut self, number: u32) {
        self.change(number, |write| (write.outcome, write.wrote) = (WriteOutcome::Held, Wrote::No));
    }

    pub fn on_unanswered(&mut self, number: u32) {
        self.change(number, |write| {
            if write.outcome != WriteOutcome::Failed {
                (write.outcome, write.wrote) = (WriteOutcome::Unanswered, Wrote::Maybe);
            }
        });
    }

    /// A 307 or 308 has it sent on, and the answer to that counts.
    pub fn on_sent_on(&mut self, number: u32) {
        self.on_unanswered(number);
        self.change(number, |write| write.is_pending = true);
    }

    pub fn on_answer(&mut self, number: u32, answer: &WriteAnswer) {
        let (outcome, wrote, kind) = answer.meaning();
        let masker = self.masker.clone();
        self.change(number, |write| {
            let target = answer.location.as_ref().and_then(|to| Url::parse(&write.url).ok()?.join(to).ok());
            write.redirect = target.map(|url| clip(&masker.mask_url(&url[..Position::AfterPath]), 500));
            write.status = Some(answer.status);
            write.answer_kind = Some(kind);
            write.outcome = outcome;
            write.wrote = wrote;
        });
    }

    pub fn on_slow_down(&mut self, url: &str, retry_after: Option<f64>) {
        if Url::parse(url).is_ok_and(|url| self.grants.covers_site(&url)) {
            self.retry_after = Some(retry_after.unwrap_or(0.0).max(0.0));
        }
    }
}
