//! Finds the controls that are no part of a record.

use bucle_sdk::Rect;
use bucle_sdk::prelude::*;

/// Beyond this, listing the records' own controls too might take more than the host holds for a step.
const MANY_RECORDS: usize = 10_000;

/// `selector` matches the records, and also `entries`, which may be a pager's.
pub fn controls(page: &Page, records: &[&Element], entries: &[&Element], selector: Option<&str>) -> Vec<Element> {
    let by_selector = selector.filter(|_| records.len() > MANY_RECORDS);
    let by_selector = by_selector.and_then(|selector| controls_around(page, entries, selector).ok());
    let mut controls = by_selector.unwrap_or_else(|| page.controls());
    let areas = Areas::of(records);
    controls.retain(|control| !areas.hold_middle_of(control.bounds()));
    controls
}

fn controls_around(page: &Page, entries: &[&Element], selector: &str) -> Result<Vec<Element>> {
    let mut found = page.query(&format!(":not(:is({selector}), :is({selector}) *)"))?;
    for entry in entries {
        found.extend(page.by_id(entry.id()));
        found.extend(entry.query("*")?);
    }
    found.retain(|element| element.mark().is_some());
    Ok(found)
}

struct Areas {
    top_down: Vec<Rect>,
    tallest: f64,
}

impl Areas {
    fn of(records: &[&Element]) -> Self {
        let mut top_down: Vec<_> = records.iter().map(|record| record.bounds()).collect();
        top_down.sort_by(|one, other| one.y.total_cmp(&other.y));
        let tallest = top_down.iter().map(|area| area.height).fold(0.0, f64::max);
        Self { top_down, tallest }
    }

    fn hold_middle_of(&self, inner: Rect) -> bool {
        let x = inner.x + inner.width / 2.0;
        let y = inner.y + inner.height / 2.0;
        let too_high = self.top_down.partition_point(|area| area.y + self.tallest <= y);
        let mut near = self.top_down[too_high..].iter().take_while(|area| area.y <= y);
        near.any(|area| (area.x..area.x + area.width).contains(&x) && y < area.bottom())
    }
}
