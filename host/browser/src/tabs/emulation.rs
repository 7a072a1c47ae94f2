//! The screen that pages see.

use super::{State, Tabs};
use crate::connection::Call;
use crate::error::Result;
use chromiumoxide::cdp::browser_protocol::emulation::{
    MediaFeature, SetDeviceMetricsOverrideParams, SetEmulatedMediaParams,
};
use serde::de::IgnoredAny;
use std::collections::BTreeMap;

/// What a client has changed of it.
#[derive(Clone, Default)]
pub struct Emulation {
    pub viewport: Option<(u32, u32)>,
    /// `print` or `screen`.
    pub media: Option<String>,
    /// By their names in CSS, such as `prefers-color-scheme`.
    pub features: BTreeMap<String, String>,
}

impl Tabs {
    pub fn viewport(&self) -> (u32, u32) {
        bucle_core::lock(&self.emulation).viewport.unwrap_or(self.options.viewport)
    }

    /// A person's pages fit their window.
    pub(super) fn emulate_in(&self, state: &State, session: &str) -> Option<Call<IgnoredAny>> {
        let Emulation { media, features, .. } = bucle_core::lock(&self.emulation).clone();
        if media.is_some() || !features.is_empty() {
            let features = Some(features.into_iter().map(|(name, value)| MediaFeature { name, value }).collect());
            self.send_and_forget(session, SetEmulatedMediaParams { media, features });
        }
        let (width, height) = self.viewport();
        let screen = SetDeviceMetricsOverrideParams::new(width, height, 1.0, false);
        (!self.options.is_for_person && !self.is_window_in_use(state))
            .then(|| self.send(session, screen).into_receipt())
    }

    /// For the open tabs and all later ones.
    pub async fn emulate(&self, emulation: Emulation) -> Result<()> {
        *bucle_core::lock(&self.emulation) = emulation;
        let calls = {
            let state = self.state();
            Vec::from_iter(state.tabs.iter().filter_map(|tab| self.emulate_in(&state, &tab.session)))
        };
        self.reply(futures_util::future::try_join_all(calls)).await.map(drop)
    }
}
