//! Finds what leads to the following page.

use crate::outside;
use bucle_sdk::Rect;
use bucle_sdk::prelude::*;

const NEXT_NAMES: &[&str] = &[
    "next",
    "next page",
    "go to next page",
    "go to the next page",
    "next results",
    "older",
    "older posts",
    "older entries",
    "weiter",
    "nächste",
    "nächste seite",
    "suivant",
    "suivante",
    "page suivante",
    "siguiente",
    "página siguiente",
    "próxima",
    "próximo",
    "successivo",
    "successiva",
    "volgende",
    "następna",
    "далее",
    "次へ",
    "下一页",
    "다음",
];
/// How the name of a button begins that makes the list longer.
const MORE_NAMES: &[&str] =
    &["load more", "show more", "view more", "see more", "more results", "load older", "mehr laden"];
/// A double arrow may lead to the last page, so it counts only where no numbers say otherwise.
const ARROWS: &[&str] = &["›", ">", "→", "❯", "»"];
const SWITCHED_OFF: &str = "a.disabled, button.disabled, .disabled > a, .disabled > button";
const CURRENT: &str = "[aria-current]:not([aria-current=false]), .active, .current, .selected, .this-page";
/// Controls whose edges are this near stand in one row or column.
const ALIGNED: f64 = 4.0;

pub enum Found {
    Next(Element),
    /// It makes the list longer.
    More(Element),
    /// There are later pages, and nothing leads to the next one.
    OutOfReach(u32),
    Nothing,
}

/// The page's controls that are outside its items.
pub struct Pagers<'a> {
    page: &'a Page,
    controls: Vec<Element>,
    switched_off: Vec<u64>,
    dead: Vec<String>,
}

fn words(element: &Element) -> String {
    element
        .name()
        .to_lowercase()
        .trim_matches(|letter: char| !letter.is_alphanumeric())
        .into()
}

/// As in "2", "Page 2" or "Go to page 2".
fn page_number(element: &Element) -> Option<u32> {
    let name = words(element);
    let stated = name.rsplit_once("page ").and_then(|(_, number)| number.parse().ok());
    stated.or_else(|| element.text().trim().trim_matches(['[', ']']).replace(',', "").parse().ok())
}

impl<'a> Pagers<'a> {
    /// `selector` is that of the items. `dead` names controls that have been found to bring nothing.
    pub fn of(page: &'a Page, items: &[Element], selector: Option<&str>, dead: &[String]) -> Self {
        const LONGEST_NAME: usize = 40;
        // A selector such as `li` or `tr` takes in the pager too, but a record has more to say than a pager's entry.
        let is_record = |item: &&Element| {
            let text = item.text();
            text.chars().count() > 3
                && !(text.len() < LONGEST_NAME && NEXT_NAMES.iter().any(|name| text.to_lowercase().contains(name)))
        };
        let (records, entries): (Vec<_>, Vec<_>) = items.iter().partition(is_record);
        let mut controls = outside::controls(page, &records, &entries, selector);
        controls.retain(|control| control.name().len() < LONGEST_NAME && !control.is("editable"));
        let switched_off = page.query(SWITCHED_OFF).unwrap_or_default().iter().map(Element::id).collect();
        Self { page, controls, switched_off, dead: dead.into() }
    }

    fn is_usable(&self, element: &Element) -> bool {
        !element.is("hidden")
            && !element.is("disabled")
            && !self.switched_off.contains(&element.id())
            && !self.dead.contains(&element.name())
    }

    fn last_that(&self, fits: impl Fn(&Element) -> bool) -> Option<Element> {
        let found = self.controls.iter().rfind(|control| fits(control) && self.is_usable(control))?;
        self.page.by_id(found.id())
    }

    /// By a selector or a name that the operator or the model gave.
    pub fn named(&self, next: &str) -> Option<Element> {
        let by_css = || self.page.query(next).unwrap_or_default().into_iter().find(|found| self.is_usable(found));
        let by_name = || {
            self.page
                .find(next, "click")
                .into_iter()
                .rfind(|found| self.is_usable(found) && found.mark().is_some())
        };
        match next.contains(['.', '#', '[', ':', '>']) {
            true => by_css().or_else(|| next.contains(' ').then(by_name)?),
            false => by_name().or_else(by_css),
        }
    }

    /// `counted` is the page's number, by the pages that have been turned.
    pub fn find(&self, counted: u32) -> Found {
        let by_name = || {
            // As in "Next 20".
            let is_next = |name: &str| {
                NEXT_NAMES.contains(&name.trim_end_matches(|letter: char| letter.is_ascii_digit() || letter == ' '))
            };
            self.last_that(|control| {
                is_next(&words(control))
                    || control.name().is_empty()
                        && control.attribute("class").is_some_and(|class| class.contains("next"))
            })
        };
        if let Some(link) = self.named("a[rel~=next]").or_else(by_name) {
            return Found::Next(link);
        }
        let numbers = self.numbers();
        let current = self.current(&numbers).unwrap_or(counted);
        if let Some(link) = numbers
            .iter()
            .rfind(|(number, _)| *number == current + 1)
            .and_then(|(_, link)| self.page.by_id(link.id()))
        {
            return Found::Next(link);
        }
        let highest = numbers.iter().map(|(number, _)| *number).max().filter(|highest| *highest > current);
        let is_in_pager = |control: &Element| {
            numbers
                .iter()
                .any(|(_, link)| (link.bounds().y - control.bounds().y).abs() < 5.0 * ALIGNED)
        };
        let arrow = ARROWS.iter().filter(|arrow| **arrow != "»" || highest.is_none()).find_map(|arrow| {
            self.last_that(|control| control.text().trim() == *arrow && (numbers.is_empty() || is_in_pager(control)))
        });
        // A pager that shows a few numbers at a time goes on behind its last ellipsis.
        let after = numbers.last().map_or(f64::MAX, |(_, link)| link.bounds().x);
        let ellipsis = || {
            self.last_that(|control| {
                matches!(control.text().trim(), "…" | "...") && is_in_pager(control) && control.bounds().x > after
            })
        };
        if let Some(link) = arrow.or_else(ellipsis) {
            return Found::Next(link);
        }
        if let Some(button) = self.last_that(|control| {
            MORE_NAMES.iter().any(|start| words(control).starts_with(start))
                || words(control) == "more" && control.link().is_some_and(|link| link.contains('?'))
        }) {
            return Found::More(button);
        }
        highest.map_or(Found::Nothing, Found::OutOfReach)
    }

    pub fn has_later_page(&self, counted: u32) -> bool {
        let numbers = self.numbers();
        let current = self.current(&numbers).unwrap_or(counted);
        numbers.iter().any(|(number, _)| *number > current)
    }

    /// Whether the page has what the last one of a list has: a way back, or numbers.
    pub fn is_on_show(&self) -> bool {
        !self.numbers().is_empty()
            || self
                .controls
                .iter()
                .any(|control| words(control).starts_with("prev") || NEXT_NAMES.contains(&words(control).as_str()))
    }

    /// The numbers of a pager stand in a row that counts up. Those of a table or a calendar stand in columns.
    fn numbers(&self) -> Vec<(u32, &Element)> {
        const MAX_COMPARED: usize = 300;
        let numbered = self
            .controls
            .iter()
            .filter(|control| control.tag() != "option")
            .filter_map(|control| Some((page_number(control)?, control, control.bounds())));
        let all: Vec<_> = numbered.collect();
        let all = &all[all.len().saturating_sub(MAX_COMPARED)..];
        let is_in_column = |number: u32, area: Rect| {
            let is_aligned = |other: Rect| {
                (other.x - area.x).abs() < ALIGNED || (other.x + other.width - area.x - area.width).abs() < ALIGNED
            };
            all.iter().any(|(another, _, other)| {
                *another != number && is_aligned(*other) && (ALIGNED..120.0).contains(&(other.y - area.y).abs())
            })
        };
        let in_rows: Vec<_> = all.iter().filter(|(number, _, area)| !is_in_column(*number, *area)).collect();
        let counts_up = |(number, control, area): &(u32, &Element, Rect)| {
            let is_beside = |(another, _, other): &&(u32, &Element, Rect)| {
                another.abs_diff(*number) == 1 && (other.y - area.y).abs() < ALIGNED
            };
            let told = numbers_in(&control.context());
            in_rows.iter().any(is_beside) || told.windows(2).any(|pair| pair[0] + 1 == pair[1] && pair.contains(number))
        };
        let rows: Vec<_> = in_rows.iter().filter(|entry| counts_up(entry)).map(|(_, _, area)| area.y).collect();
        let in_pager = in_rows
            .into_iter()
            .filter(|(_, _, area)| rows.iter().any(|y| (y - area.y).abs() < ALIGNED));
        in_pager.map(|(number, control, _)| (*number, *control)).collect()
    }

    /// The number that the pager marks, or else the one among its numbers that leads nowhere.
    fn current(&self, numbers: &[(u32, &Element)]) -> Option<u32> {
        let is_in_pager = |element: &Element| {
            numbers
                .iter()
                .any(|(_, link)| (link.bounds().y - element.bounds().y).abs() < 5.0 * ALIGNED)
        };
        let marked = self
            .page
            .query(CURRENT)
            .unwrap_or_default()
            .into_iter()
            .filter(is_in_pager)
            .find_map(|element| page_number(&element));
        let switched_off = || numbers.iter().find(|(_, link)| !self.is_usable(link)).map(|(number, _)| *number);
        let is_linked = |wanted: u32| numbers.iter().any(|(number, _)| *number == wanted);
        let unlinked = || {
            numbers.iter().find_map(|(number, link)| {
                numbers_in(&link.context())
                    .into_iter()
                    .find(|told| told.abs_diff(*number) == 1 && !is_linked(*told))
            })
        };
        marked.or_else(switched_off).or_else(unlinked)
    }
}

fn numbers_in(text: &str) -> Vec<u32> {
    text.split(|letter: char| !letter.is_ascii_digit())
        .filter_map(|digits| digits.parse::<u16>().ok())
        .map(u32::from)
        .collect()
}
