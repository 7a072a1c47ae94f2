//! Moves through a list, and tells its end from whatever else stops it.

use crate::health::{Health, Readiness, asks_to_sign_in};
use crate::pagers::{Found, Pagers};
use crate::remarks::tells_of_more;
use crate::scrolling::Scroller;
use crate::settings::{PagingMode, Settings};
use bucle_sdk::LoadState;
use bucle_sdk::prelude::*;
use bucle_sdk::run::Attempt;

const LONGEST_FETCH: f64 = 45.0;
/// In seconds. A timer may bring records, and nothing shows that one is running.
const WAITS: [f64; 3] = [1.0, 3.0, 8.0];
const MAX_FRUITLESS_TURNS: u32 = 3;
const END_WORDS: &[&str] =
    &["no more", "no results", "no items", "no records", "no matching", "nothing found", "end of"];

pub enum Onward {
    By(Action),
    Ended,
    Blocked(String),
}

/// What a step has read.
pub struct PageReading<'a> {
    /// None where a model reads the page.
    pub items: Option<&'a [Element]>,
    pub has_more_rows: bool,
    pub is_empty: bool,
    /// How many rows have been read so far.
    pub total: usize,
    /// Whether the page may show more as it is scrolled, without getting longer.
    pub fades_in: bool,
    /// The steps just before this one that only went on reading.
    pub pauses: usize,
}

impl PageReading<'_> {
    /// The one that led to this page.
    fn last_attempt(&self) -> Option<Attempt> {
        run::latest(self.pauses + 1).into_iter().next()
    }
}

#[derive(Default, Clone, Copy, PartialEq)]
enum Move {
    #[default]
    Opened,
    Turned,
    Lengthened,
    Scrolled,
}

struct Pressed {
    id: u64,
    name: String,
    /// The text around it then.
    context: String,
}

#[derive(Default)]
pub struct Paging {
    last_move: Move,
    is_by_script: bool,
    last_control: Option<Pressed>,
    /// The names of those that brought nothing.
    dead_controls: Vec<String>,
    /// Whether turning a page has ever brought rows.
    has_pages: bool,
    /// Whether the pager has been used, and has brought no row yet.
    has_turned: bool,
    turns: u32,
    /// Whether the last move has brought any row.
    is_fruitful: bool,
    /// Uses of the pager in a row that brought nothing new.
    fruitless_turns: u32,
    has_found: bool,
    /// How often the last move has been waited for.
    waits: usize,
    /// What makes the end of the list less than certain.
    pub doubt: Option<String>,
    has_waited_for_fetch: bool,
    scroller: Scroller,
    must_rewind: bool,
    has_rewound: bool,
}

fn says_loading(page: &Page) -> bool {
    page.text()
        .lines()
        .any(|line| line.len() < 30 && line.to_lowercase().starts_with("loading"))
}

impl Paging {
    /// Whether an address led to this page, and no script or form.
    pub fn came_by_address(&self) -> bool {
        !self.is_by_script
    }

    /// Whether new rows may take the very places of the old ones.
    pub fn awaits_page(&self) -> bool {
        matches!(self.last_move, Move::Turned | Move::Lengthened) && !self.is_fruitful
    }

    pub fn has_turned(&self) -> bool {
        self.has_turned
    }

    /// Whether the list is being gone through a screen at a time.
    pub fn is_gradual(&self) -> bool {
        self.scroller.is_gradual
    }

    pub fn take_has_rewound(&mut self) -> bool {
        std::mem::take(&mut self.has_rewound)
    }

    /// `is_unchanged` says that the rows are those of the last reading, whatever has ticked in them.
    pub fn rewind_if_rows_were_skipped(
        &mut self,
        page: &Page,
        items: Option<&[Element]>,
        is_unchanged: bool,
    ) -> Option<Action> {
        if !self.scroller.has_skipped_rows(page, items) || is_unchanged {
            return None;
        }
        self.moved(Move::Opened);
        self.is_fruitful = true;
        Some(self.scroller.start_at_top(items))
    }

    pub fn take_note(&mut self, page_reading: &PageReading) {
        self.is_fruitful |= page_reading.has_more_rows;
        self.has_turned &= !page_reading.has_more_rows;
        self.has_found |= page_reading.has_more_rows;
        self.has_pages |= page_reading.has_more_rows && self.last_move == Move::Turned;
        let is_at_end = page_reading
            .last_attempt()
            .and_then(|last| last.failure)
            .is_some_and(|failure| failure.code == "at-end");
        self.scroller.is_at_bottom |= is_at_end && self.last_move == Move::Scrolled;
        self.scroller.is_at_bottom &= !page_reading.has_more_rows;
        if page_reading.has_more_rows {
            self.fruitless_turns = 0;
        }
    }

    fn moved(&mut self, how: Move) {
        self.last_move = how;
        self.has_turned = how == Move::Turned;
        self.is_fruitful = false;
        self.waits = 0;
        self.has_waited_for_fetch = false;
    }

    /// `suggested` is what the model takes for the link to the following page.
    pub fn advance(
        &mut self,
        page: &Page,
        settings: &Settings,
        suggested: Option<&str>,
        page_reading: &PageReading,
        health: &mut Health,
    ) -> Onward {
        self.take_note(page_reading);
        if page_reading.has_more_rows {
            health.recover();
        }
        let last = page_reading.last_attempt();
        if last.as_ref().is_some_and(|last| last.kind == "back") {
            self.take_turn_back();
        }
        match last.and_then(|last| last.failure) {
            Some(failure) if failure.code == "at-end" => {}
            // The pager was drawn anew before it was pressed.
            Some(failure) if failure.code == "page-changed" => self.take_turn_back(),
            Some(failure) => {
                return Onward::Blocked(format!("could not reach the rest of the list: {}", failure.message));
            }
            None => {}
        }
        if let Some(onward) = self.await_rows(page, page_reading, health) {
            return onward;
        }
        self.scroller.is_gradual |= page_reading.fades_in;
        if settings.paging == PagingMode::None && !self.scroller.is_gradual {
            return Onward::Ended;
        }
        if std::mem::take(&mut self.must_rewind) {
            self.has_rewound = true;
            return Onward::By(self.scroller.start_at_top(page_reading.items));
        }
        if self.scroller.is_midway() {
            let onward = self.scroller.onward(page_reading.items, self.is_fruitful);
            self.moved(Move::Scrolled);
            return Onward::By(onward);
        }
        self.leave_page(page, settings, suggested, page_reading)
    }

    /// For when all that this page shows has been read.
    fn leave_page(
        &mut self,
        page: &Page,
        settings: &Settings,
        suggested: Option<&str>,
        page_reading: &PageReading,
    ) -> Onward {
        let items = page_reading.items.unwrap_or_default();
        let selector = settings.item.as_deref();
        if let Some(blocked) = self.drop_dead_control(page, items, selector) {
            return blocked;
        }
        let pagers = Pagers::of(page, items, selector, &self.dead_controls);
        if page_reading.is_empty && self.last_move == Move::Turned && !self.is_fruitful {
            let text = page.text().to_lowercase();
            if !pagers.is_on_show() && !END_WORDS.iter().any(|words| text.contains(words)) {
                return Onward::Blocked(format!(
                    "{:.200} ({:.80}) has no records, and does not look like the list's end",
                    page.url(),
                    page.title()
                ));
            }
        }
        let found = match (settings.paging, &settings.next) {
            (PagingMode::Scroll | PagingMode::None, _) => Found::Nothing,
            (_, Some(next)) => pagers.named(next).map_or(Found::Nothing, Found::Next),
            // A model may take the last page's number, or "Previous", for the way on.
            (_, None) => match pagers.find(self.turns + 1) {
                found @ (Found::Nothing | Found::OutOfReach(_)) => {
                    suggested.and_then(|name| pagers.named(name)).map_or(found, Found::Next)
                }
                found => found,
            },
        };
        let scrolls = settings.paging == PagingMode::Scroll || settings.paging == PagingMode::Auto && !self.has_pages;
        match found {
            Found::Next(_) if self.scroller.wants_probe(page) => self.jump(page, page_reading),
            Found::Next(link) => self.turn(page, &link, Move::Turned),
            Found::More(button) => self.turn(page, &button, Move::Lengthened),
            Found::OutOfReach(highest) => Onward::Blocked(format!(
                "the pager goes up to page {highest}, and no link to the next one was found; set `next`"
            )),
            Found::Nothing
                if scrolls && !self.scroller.is_at_bottom && (self.is_fruitful || self.last_move != Move::Scrolled) =>
            {
                self.jump(page, page_reading)
            }
            Found::Nothing if settings.paging == PagingMode::None => Onward::Ended,
            Found::Nothing => end(page, page_reading),
        }
    }

    /// For a use of the pager that is to be made again, and says nothing of the list's end.
    fn take_turn_back(&mut self) {
        if matches!(self.last_move, Move::Turned | Move::Lengthened) {
            self.turns = self.turns.saturating_sub(1);
            self.fruitless_turns = self.fruitless_turns.saturating_sub(1);
        }
        self.last_move = Move::Opened;
        self.is_fruitful = true;
    }

    /// Many last pages keep a button that does nothing, and a slide show has a "Next" too. Another way on may be left.
    fn drop_dead_control(&mut self, page: &Page, items: &[Element], selector: Option<&str>) -> Option<Onward> {
        let name = self.last_control.take_if(|_| self.fruitless_turns >= MAX_FRUITLESS_TURNS)?.name;
        self.turns = self.turns.saturating_sub(std::mem::take(&mut self.fruitless_turns));
        if Pagers::of(page, items, selector, &[]).has_later_page(self.turns + 1) {
            return Some(Onward::Blocked(format!("{name:?} brings no new records, though the pager has later pages")));
        }
        self.doubt = Some(format!("{name:?} is still offered, but brought no new records"));
        self.dead_controls.push(name);
        None
    }

    /// Paging on before the last move's records have come would lose them unseen.
    fn await_rows(&mut self, page: &Page, page_reading: &PageReading, health: &mut Health) -> Option<Onward> {
        let is_fetching = page.load_state() == LoadState::Fetching;
        let is_midway =
            self.scroller.is_midway() && !page_reading.is_empty && !is_fetching && page.failed_request().is_none();
        if self.is_fruitful || is_midway {
            return None;
        }
        if is_fetching {
            return Some(match std::mem::replace(&mut self.has_waited_for_fetch, true) {
                false => Onward::By(Action::wait_until_loaded(LONGEST_FETCH).because("the page is still fetching")),
                true => Onward::Blocked(format!("the page was still waiting for records after {LONGEST_FETCH} s")),
            });
        }
        if let Some(status) = page.failed_request() {
            return Some(match health.check_request(page, status) {
                Readiness::After(action) => Onward::By(action),
                Readiness::Never(why) => Onward::Blocked(why),
                Readiness::Ready => self.try_again(page, page_reading),
            });
        }
        let is_busy = page
            .query("[aria-busy=true]")
            .is_ok_and(|busy| busy.iter().any(|part| !part.is("hidden")));
        let is_signing_in = page_reading.is_empty && asks_to_sign_in(page);
        let patience = match self.last_move {
            _ if is_signing_in => 1,
            _ if is_busy || says_loading(page) => WAITS.len(),
            // A button that has gone or been switched off has been heard.
            Move::Lengthened if !self.is_last_control_usable(page) => WAITS.len(),
            Move::Turned | Move::Lengthened if self.fruitless_turns <= 1 => 2,
            _ if !self.has_found => 2,
            _ => 1,
        };
        if self.waits < patience {
            self.waits += 1;
            return Some(Onward::By(Action::wait(WAITS[self.waits - 1]).because("no new record yet")));
        }
        if is_busy {
            return Some(Onward::Blocked("the page says that it is still loading, and nothing comes".into()));
        }
        is_signing_in.then(|| Onward::Blocked(format!("{:.200} asks to sign in", page.url())))
    }

    fn is_last_control_usable(&self, page: &Page) -> bool {
        let control = self.last_control.as_ref().and_then(|pressed| page.by_id(pressed.id));
        control.is_some_and(|control| !control.is("hidden") && !control.is("disabled"))
    }

    fn try_again(&mut self, page: &Page, page_reading: &PageReading) -> Onward {
        let retry = match self.last_move {
            Move::Opened => Action::navigate(page.url().split('#').next().unwrap_or_default()),
            // Leaving the end and coming back asks again.
            Move::Scrolled => {
                self.last_move = Move::Opened;
                self.is_fruitful = true;
                self.scroller.back_a_screen(page_reading.items)
            }
            Move::Turned | Move::Lengthened => {
                let Some(control) = self.control_to_retry(page) else {
                    return Onward::Blocked(
                        "the page's request for more records failed, and it offers no way to try again".into(),
                    );
                };
                self.moved(self.last_move);
                Action::click(&control)
            }
        };
        Onward::By(retry.because("trying again"))
    }

    /// A pager that counted on regardless would skip the page that failed, so it is pressed again only if unchanged.
    fn control_to_retry(&self, page: &Page) -> Option<Element> {
        let usable = |control: &Element| !control.is("hidden") && !control.is("disabled");
        let offered = ["Retry", "Try again"]
            .into_iter()
            .flat_map(|name| page.find(name, "click"))
            .find(|found| usable(found) && found.mark().is_some());
        let Pressed { id, context, .. } = self.last_control.as_ref()?;
        let is_as_it_was = |control: &Element| self.last_move == Move::Lengthened || control.context() == *context;
        offered.or_else(|| page.by_id(*id).filter(|control| usable(control) && is_as_it_was(control)))
    }

    fn jump(&mut self, page: &Page, page_reading: &PageReading) -> Onward {
        self.moved(Move::Scrolled);
        Onward::By(self.scroller.jump(page, page_reading.items))
    }

    fn turn(&mut self, page: &Page, control: &Element, how: Move) -> Onward {
        let url = page.url();
        let address = |url: &str| url.trim_end_matches('#').to_owned();
        let link = control.link().filter(|link| link.starts_with("http") && address(link) != address(&url));
        self.fruitless_turns += 1;
        self.turns += 1;
        self.must_rewind = self.scroller.is_gradual && how == Move::Turned;
        self.scroller.is_at_bottom = false;
        self.is_by_script = link.is_none();
        self.last_control = Some(Pressed { id: control.id(), name: control.name(), context: control.context() });
        self.moved(how);
        Onward::By(Action::click(control).because("on to the following page"))
    }
}

/// The list has ended, unless the page itself says otherwise.
fn end(page: &Page, page_reading: &PageReading) -> Onward {
    let is_in_item = |line: &str| page_reading.items.into_iter().flatten().any(|item| item.text().contains(line));
    match page
        .text()
        .lines()
        .find(|line| tells_of_more(line, page_reading.total) && !is_in_item(line))
    {
        Some(remark) => {
            Onward::Blocked(format!("the page says {remark:?}, and no way to the rest was found; set `next`"))
        }
        None => Onward::Ended,
    }
}
