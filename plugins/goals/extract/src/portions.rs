//! The host holds each element that a step has looked at, within a limit. So a huge page is read over several steps.

use crate::rows::Row;
use bucle_sdk::prelude::*;

/// So many elements and queries stay within the default limit, unless their texts are long.
const LOOKS_PER_STEP: usize = 100_000;
const FEWEST_LOOKS: usize = 10_000;

#[derive(Default)]
pub struct Portions {
    rows: Vec<Row>,
    /// The item that each row is from.
    ids: Vec<u64>,
    /// How many steps have gone into this reading without ending it.
    pauses: usize,
}

impl Portions {
    pub fn is_midway(&self) -> bool {
        self.pauses > 0
    }

    pub fn take_pauses(&mut self) -> usize {
        std::mem::take(&mut self.pauses)
    }

    /// A row for each item, or None until the last has been read. `read` also says how many looks a row took.
    pub fn read(
        &mut self,
        items: &[Element],
        mut read: impl FnMut(&Element) -> Result<(Row, usize)>,
    ) -> Result<Option<Vec<Row>>> {
        let still_there = self.ids.iter().zip(items).take_while(|(id, item)| **id == item.id()).count();
        self.ids.truncate(still_there);
        self.rows.truncate(still_there);
        let mut looks_left = LOOKS_PER_STEP.saturating_sub(items.len()).max(FEWEST_LOOKS);
        for item in &items[still_there..] {
            if looks_left == 0 {
                self.pauses += 1;
                return Ok(None);
            }
            let (row, looks) = read(item)?;
            looks_left = looks_left.saturating_sub(looks);
            self.rows.push(row);
            self.ids.push(item.id());
        }
        self.ids.clear();
        Ok(Some(std::mem::take(&mut self.rows)))
    }
}
