//! What the browser's events say about a page, which its snapshot does not.

use crate::tabs::State;
use bucle_core::text::clip;
use bucle_core::{Dialog, Loading, Masker, Overview, Rect, TabInfo};
use bucle_page::View;

#[derive(Clone)]
pub struct Surroundings {
    pub current: u32,
    pub dialog: Option<Dialog>,
    pub loading: Loading,
    /// Each with its address.
    pub(super) tabs: Vec<(u32, String)>,
    pub(super) origins: Vec<String>,
}

impl Surroundings {
    pub fn of(state: &State) -> Self {
        Self {
            current: state.current,
            dialog: state.tab().and_then(|tab| tab.dialog.clone()),
            loading: state.loading(),
            tabs: state.tabs.iter().map(|tab| (tab.id, tab.url.clone())).collect(),
            origins: state.origins_in_reach(),
        }
    }

    pub fn overview(self, view: &View, masker: &Masker, screen: Rect) -> Overview {
        let Self { current, mut dialog, loading, tabs, origins } = self;
        let info = |(id, url): (u32, String)| TabInfo {
            id,
            url: clip(&masker.mask_url(&url), 16_000),
            current: id == current,
        };
        let tabs = Vec::from_iter(tabs.into_iter().map(info));
        let url = tabs.iter().find(|tab| tab.current).map(|tab| tab.url.clone()).unwrap_or_default();
        if let Some(dialog) = &mut dialog {
            dialog.message = clip(&masker.mask(&dialog.message), 10_000);
        }
        let (viewport, extent) = view.viewport_and_extent(screen);
        let today = chrono::Local::now().date_naive().to_string();
        let question = dialog.as_ref().map(|dialog| &dialog.message);
        let fingerprint = view.fingerprint((&url, current, tabs.len(), question));
        Overview { url, title: view.title(), viewport, extent, dialog, tabs, loading, today, origins, fingerprint }
    }
}
