//! Browsers that are kept between runs, one per owner. Contexts share a clipboard and a process, so owners share none.

use super::browser::{Browser, BrowserSource};
use bucle_core::{Ending, Limits, lock};
use std::collections::HashMap;
use std::hash::Hash;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};
use tokio::sync::OnceCell;

/// A browser grows with use, so it is replaced after this many runs. Those in progress keep the old one.
const RUNS_PER_BROWSER: u32 = 100;

struct Slot {
    browser: Arc<OnceCell<Arc<Browser>>>,
    runs: u32,
    last_busy: Instant,
}

#[derive(Default)]
pub struct Browsers<Owner>(Mutex<HashMap<Owner, Slot>>);

impl<Owner: Eq + Hash> Browsers<Owner> {
    pub async fn get(&self, owner: Owner, source: &BrowserSource, limits: &Limits) -> Result<Arc<Browser>, Ending> {
        // One that froze while it was idle is closed by this, and so replaced below.
        let kept = lock(&self.0).get(&owner).and_then(|slot| slot.browser.get().cloned());
        if let Some(browser) = kept.filter(|browser| browser.takes_new_runs(limits)) {
            let _ = browser.check_responsive(limits).await;
        }
        let (cell, retired) = {
            let mut slots = lock(&self.0);
            let is_spent = |slot: &Slot| {
                slot.runs >= RUNS_PER_BROWSER || slot.browser.get().is_some_and(|it| !it.takes_new_runs(limits))
            };
            let retired = slots.get(&owner).is_some_and(is_spent).then(|| slots.remove(&owner));
            let slot = slots.entry(owner).or_insert_with(|| Slot {
                browser: Arc::default(),
                runs: 0,
                last_busy: Instant::now(),
            });
            slot.runs += 1;
            slot.last_busy = Instant::now();
            (slot.browser.clone(), retired)
        };
        // Ending a browser takes a moment, and must not hold the lock.
        if retired.is_some() {
            bucle_core::files::blocking(move || drop(retired)).await;
        }
        cell.get_or_try_init(|| async { Browser::start(source, limits).await.map(Arc::new) })
            .await
            .cloned()
    }

    /// Closes those that no run has used for this long.
    pub fn close_idle(&self, idle: Duration) {
        let is_idle = |_: &Owner, slot: &mut Slot| {
            if Arc::strong_count(&slot.browser) > 1 || slot.browser.get().is_some_and(|it| Arc::strong_count(it) > 1) {
                slot.last_busy = Instant::now();
            }
            slot.last_busy.elapsed() >= idle
        };
        let closing: Vec<_> = lock(&self.0).extract_if(is_idle).collect();
        drop(closing);
    }

    pub fn count(&self) -> usize {
        lock(&self.0).len()
    }
}
