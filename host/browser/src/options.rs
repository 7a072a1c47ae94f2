//! How one run's context is set up.

use super::lesson::Teaching;
use super::network::{Gate, WriteAhead};
use super::screen::Screen;
use super::tabs::SpareContexts;
use bucle_core::{Identity, Limits, References};
use bucle_guard::{Grants, Secrets, SharedLedger, Upstream};
use std::collections::BTreeMap;
use std::{path::PathBuf, sync::Arc};

#[derive(Clone)]
pub struct ContextOptions {
    pub limits: Limits,
    pub grants: Arc<Grants>,
    pub upstream: Option<Upstream>,
    pub secrets: Secrets,
    pub identity: Identity,
    /// Set if the session is to see each request and download before it goes on.
    pub gate: Option<Gate>,
    /// Whether it may refuse a request. Otherwise it only takes note, as for a permit.
    pub judges_requests: bool,
    /// The run's, which may outlast the context.
    pub ledger: SharedLedger,
    pub write_ahead: WriteAhead,
    /// Set if no mark may be given twice.
    pub references: Option<References>,
    pub viewport: (u32, u32),
    /// A person alone uses it, so pages fit their window and the browser shows its own dialogs.
    pub is_for_person: bool,
    /// Set if a person is ready to show the job.
    pub teaching: Option<Teaching>,
    /// Set if a person may watch from elsewhere.
    pub screen: Option<Screen>,
    /// Set for the rows of a batch.
    pub spares: Option<SpareContexts>,
    /// Some providers apply their proxy, profile and fingerprint to the default context only.
    pub use_default_context: bool,
    pub downloads: Option<PathBuf>,
    /// False if the goal does not declare that it downloads.
    pub may_download: bool,
    /// Lets a goal upload those too.
    pub reuse_downloads: bool,
    /// The files that a goal may upload, by name.
    pub uploads: BTreeMap<String, PathBuf>,
}

impl ContextOptions {
    /// Whether a person may come to work its pages.
    pub fn expects_person(&self) -> bool {
        self.teaching.is_some() || self.screen.as_ref().is_some_and(|screen| screen.takes_input)
    }

    /// Whether the run counts on nothing getting past its guard.
    pub(crate) fn is_strict(&self) -> bool {
        self.grants.strict || self.judges_requests
    }
}

/// The viewport that was asked for, or the usual one.
pub fn check_viewport(wanted: Option<(u32, u32)>) -> anyhow::Result<(u32, u32)> {
    let (width, height) = wanted.unwrap_or((1280, 900));
    let fits = |side: u32| (100..=4000).contains(&side);
    anyhow::ensure!(fits(width) && fits(height), "each side of the viewport must be from 100 to 4000 pixels");
    Ok((width, height))
}
