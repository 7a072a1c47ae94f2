//! What a goal is told about a page that a snapshot of it does not show.

use bucle_core::text::{clip, squeeze, without_invisible_letters};
use bucle_core::{Alert, AlertTiming, LoadState, Loading, Rect};
use bucle_page::View;

const MAX_ANNOUNCEMENT: usize = 300;

/// The lines that open an outline.
pub fn on_loading(loading: Loading, view: &View) -> String {
    let mut text = String::new();
    if let Some(status @ 400..) = loading.status {
        text += &format!("(the site answered with HTTP status {status})\n");
    }
    match loading.state {
        LoadState::Broken => text += "(the page did not arrive whole)\n",
        LoadState::Complete if view.is_yet_to_draw() => text += "(the page shows nothing, and may still be loading)\n",
        LoadState::Complete if !view.is_busy() => {}
        _ => text += "(the page is still loading)\n",
    }
    text
}

/// The line that may close an outline.
pub fn on_fading(view: &View, viewport: Rect) -> &'static str {
    if view.may_fade_in_below(viewport) { "(more text may fade in as the page is scrolled)\n" } else { "" }
}

/// A toast, or a change to a live region.
pub struct Announcement {
    pub text: String,
    /// It came before the last action, and so is no answer to it.
    pub is_old: bool,
}

/// The page's alerts, and those of its announcements that it no longer shows.
pub fn alerts(view: &View, announcements: &[Announcement]) -> Vec<Alert> {
    let mut alerts = Vec::from_iter(view.alerts().into_iter().map(|text| Alert { text, timing: AlertTiming::Shown }));
    if announcements.is_empty() {
        return alerts;
    }
    let shown = squeeze(&view.whole_outline());
    for Announcement { text: announced, is_old } in announcements {
        let text = clip(&squeeze(&without_invisible_letters(announced)), MAX_ANNOUNCEMENT);
        let is_shown = announced.lines().all(|line| shown.contains(&squeeze(line)))
            || alerts.iter().any(|it| it.timing == AlertTiming::Shown && it.text == text);
        let alert = Alert { text, timing: if *is_old { AlertTiming::Earlier } else { AlertTiming::Fleeting } };
        if !is_shown && !alerts.contains(&alert) {
            alerts.push(alert);
        }
    }
    alerts
}
