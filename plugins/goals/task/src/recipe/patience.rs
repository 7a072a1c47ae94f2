//! How long a recipe waits for a control or an effect that comes late.

use super::evidence::Obstacle;
use bucle_sdk::LoadState;
use bucle_sdk::prelude::*;

/// In seconds. The last is repeated for as long as a step has patience left.
const PAUSES: [f64; 3] = [0.2, 0.8, 2.0];
const LOADING_TIME: f64 = 20.0;
const WRITING_TIME: f64 = 60.0;
const MAX_WAITS_FOR_WRITES: usize = 10;

#[derive(Default)]
pub struct Patience {
    node: Option<usize>,
    /// The seconds that the last step has beyond the usual pauses.
    spare: f64,
    pauses: usize,
    waits_for_writes: usize,
}

impl Patience {
    /// A step that is tried again gets no new patience.
    pub fn begin_step(&mut self, node: Option<usize>, seconds: u32) {
        if node != self.node {
            *self = Self { node, spare: seconds.into(), ..Self::default() };
        }
    }

    /// None once it is used up.
    pub fn pause(&mut self, obstacle: &Obstacle, page: &Page) -> Option<Action> {
        match obstacle {
            Obstacle::Final(_) => return None,
            Obstacle::Writing => {
                self.waits_for_writes += 1;
                let wait = || Action::wait_until_written(WRITING_TIME).because("the site has not answered yet");
                return (self.waits_for_writes <= MAX_WAITS_FOR_WRITES).then(wait);
            }
            Obstacle::NotYet(_) => {}
        }
        let seconds = PAUSES.get(self.pauses).copied().or_else(|| {
            self.spare -= PAUSES[1];
            (self.spare > 0.0).then_some(PAUSES[1])
        })?;
        self.pauses += 1;
        // Each pause for a loading page is long, so only the usual few are.
        let is_loading =
            self.pauses <= PAUSES.len() && matches!(page.load_state(), LoadState::Arriving | LoadState::Fetching);
        let wait = if is_loading { Action::wait_until_loaded(LOADING_TIME) } else { Action::wait(seconds) };
        Some(wait.because("the page is not yet as the recipe knows it"))
    }
}
