//! Rows and cards: the parts of a page that belong to one record.

use super::format::{Cell, Container};
use super::words::{Slack, Words, plain, squeezed};
use bucle_sdk::prelude::*;
use std::collections::HashSet;

pub const MAX_LEVELS: usize = 12;
/// Anything longer is a section of the page, and no card.
pub const MAX_CARD_LINES: usize = 12;
/// These are one record by their very tag.
const RECORD_TAGS: &[&str] = &["tr", "li", "article", "fieldset"];
pub const PAGE_TAGS: &[&str] = &["body", "html", "main", "table", "tbody", "ul", "ol"];
const TEXT_FIELDS: &str = "input:not([type]), [type=text], [type=search], textarea";
const CELLS: &str = ":scope > td, :scope > th, :scope > [role$=cell], :scope > [role$=header]";

pub fn ancestors(element: &Element) -> impl Iterator<Item = Element> + use<> {
    std::iter::successors(element.parent(), Element::parent)
}

pub fn line_count(element: &Element) -> usize {
    element.text().lines().filter(|line| !line.trim().is_empty()).count()
}

pub fn is_row(element: &Element) -> bool {
    element.tag() == "tr" || element.role() == "row"
}

pub fn is_in_dialog(element: &Element) -> bool {
    let is_styled_so =
        |outer: &Element| outer.attribute("class").is_some_and(|all| all.split(' ').any(|class| class == "modal"));
    ancestors(element).any(|outer| outer.tag() == "dialog" || outer.role().ends_with("dialog") || is_styled_so(&outer))
}

/// A row's cells, each with its column's heading, or its number where there is none.
pub fn cells_of(row: &Element) -> Vec<(String, Element)> {
    let is_table =
        |outer: &Element| outer.tag() == "table" || matches!(outer.role().as_str(), "table" | "grid" | "treegrid");
    let heading_row = ancestors(row).find(is_table).and_then(|table| {
        let first = table.query("tr:first-child, [role=row]:first-child").ok()?.into_iter().next()?;
        let cells = first.query(CELLS).ok()?;
        let is_heading = |cell: &Element| cell.tag() == "th" || cell.role() == "columnheader" || cell.text().is_empty();
        (first.id() != row.id() && cells.iter().all(is_heading)).then_some(cells)
    });
    let cells = row.query(CELLS).unwrap_or_default();
    let headings = heading_row.filter(|headings| headings.len() == cells.len()).unwrap_or_default();
    let column = |index: usize| {
        let heading = headings.get(index).map(|heading| plain(&heading.text())).filter(|text| !text.is_empty());
        heading.unwrap_or_else(|| format!("column {}", index + 1))
    };
    cells.into_iter().enumerate().map(|(index, cell)| (column(index), cell)).collect()
}

/// The texts in a container that are a whole of their own, each with its place.
fn wholes(container: &Element) -> Vec<(String, String)> {
    // What a closed list or menu holds says nothing of the record.
    let inside = |outer: &Element| {
        let mut parts = outer.query(":not(select, option)").unwrap_or_default();
        parts.retain(|part| !part.is("hidden"));
        parts
    };
    let mut wholes = Vec::new();
    if is_row(container) {
        for (column, cell) in cells_of(container) {
            let texts = inside(&cell).iter().chain([&cell]).map(Element::text).collect::<Vec<_>>();
            wholes.extend(texts.iter().map(|text| (column.clone(), squeezed(text))));
        }
    } else {
        wholes.extend(
            inside(container)
                .iter()
                .chain([container])
                .map(|part| (part.tag(), squeezed(&part.text()))),
        );
    }
    wholes.retain(|(_, text)| !text.is_empty());
    wholes
}

/// What tells which record a container is for: the shortest whole with each parameter, or else, with `or_instructed`,
/// one that the instruction spells out.
pub fn marks_of(container: &Element, words: &Words, or_instructed: Option<&str>) -> Vec<Cell> {
    let mut wholes = wholes(container);
    wholes.sort_by_key(|(_, text)| text.len());
    let mut marks: Vec<Cell> = Vec::new();
    for (place, text) in &wholes {
        let is_known = marks.iter().any(|mark| text.contains(&words.fill(&mark.text)));
        let template = words.name_template(text);
        if !is_known && words.has_parameter(&template) {
            marks.push(Cell { text: template, place: place.clone() });
        }
    }
    if let (Some(own_name), []) = (or_instructed, &marks[..]) {
        let is_telling = |(place, text): &&(String, String)| {
            plain(text) != plain(own_name) && (place == "legend" || words.is_instructed(text))
        };
        marks.extend(
            wholes
                .iter()
                .rev()
                .find(is_telling)
                .map(|(place, text)| Cell { text: text.clone(), place: place.clone() }),
        );
    }
    marks
}

pub fn holds(container: &Element, marks: &[Cell], words: &Words) -> bool {
    closeness_of(container, marks, words).is_some()
}

fn closeness_of(container: &Element, marks: &[Cell], words: &Words) -> Option<u8> {
    // Most rows are ruled out without a look at their cells.
    let all_text = container.text();
    if !marks.iter().all(|mark| words.has_values_of(&mark.text, &all_text)) {
        return None;
    }
    let wholes = wholes(container);
    let closest = |mark: &Cell| {
        let placed = wholes.iter().filter(|(place, _)| *place == mark.place);
        placed.filter_map(|(_, text)| words.closeness(&mark.text, text)).max()
    };
    marks.iter().map(closest).min().flatten()
}

/// The smallest row or card around a control that says whose it is, and has none of its twins.
pub fn container_of(control: &Element, twins: &[Element], words: &Words) -> Option<Container> {
    let shared: HashSet<_> = twins
        .iter()
        .flat_map(|twin| ancestors(twin).take(2 * MAX_LEVELS))
        .map(|outer| outer.id())
        .collect();
    let is_own = |outer: &Element| {
        let tag = outer.tag();
        let is_small = RECORD_TAGS.contains(&tag.as_str()) || is_row(outer) || line_count(outer) <= MAX_CARD_LINES;
        is_small && !shared.contains(&outer.id()) && !PAGE_TAGS.contains(&tag.as_str())
    };
    let around: Vec<_> = ancestors(control).take(MAX_LEVELS).take_while(is_own).collect();
    // Within a row, it is the row that counts, since only that knows its columns.
    let row = around.iter().position(is_row);
    let name = control.name();
    let is_one_of_many = row.is_some() || !twins.is_empty();
    let mut candidates = (1..).zip(&around).skip(row.unwrap_or(0));
    let describe = |(levels, outer): (usize, &Element), or_instructed: Option<&str>| {
        let mut holds = Some(marks_of(outer, words, or_instructed)).filter(|marks| !marks.is_empty())?;
        // A form shows the values that it is being filled with, which do not say whose it is.
        let is_form = || {
            outer
                .query(TEXT_FIELDS)
                .is_ok_and(|fields| fields.iter().any(|field| !field.is("hidden")))
        };
        if !is_one_of_many && is_form() {
            return None;
        }
        // The rest of a title is the record's own, unless every other has it too.
        let neighbours: Vec<_> = twins
            .iter()
            .filter_map(|twin| ancestors(twin).nth(levels - 1))
            .map(|it| it.text())
            .collect();
        for mark in &mut holds {
            let rest = words.constant_part(&mark.text);
            if neighbours.is_empty()
                || !neighbours.iter().all(|text| rest.split_whitespace().all(|it| text.contains(it)))
            {
                mark.text = words.loosened(&mark.text, Slack::Any, Slack::Any);
            }
        }
        Some(Container { tag: outer.tag(), levels, lines: line_count(outer), holds })
    };
    let by_parameter = candidates.clone().find_map(|candidate| describe(candidate, None));
    by_parameter.or_else(|| {
        candidates
            .find_map(|candidate| describe(candidate, Some(&name)))
            .filter(|_| is_one_of_many)
    })
}

/// None unless the control lies in such a row or card.
pub fn closeness_in(control: &Element, wanted: &Container, words: &Words) -> Option<u8> {
    let around = (1..)
        .zip(ancestors(control).take(MAX_LEVELS))
        .filter(|(_, outer)| outer.tag() == wanted.tag);
    let is_one_record = |levels: usize, outer: &Element| match RECORD_TAGS.contains(&wanted.tag.as_str()) {
        true => levels <= wanted.levels || outer.query(&wanted.tag).is_ok_and(|inner| inner.is_empty()),
        false => levels <= wanted.levels + 1 && line_count(outer) <= wanted.lines + wanted.lines / 2,
    };
    let mut records = around.filter(|(levels, outer)| is_one_record(*levels, outer));
    records.find_map(|(_, outer)| closeness_of(&outer, &wanted.holds, words))
}
