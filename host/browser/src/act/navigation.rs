//! Pages, tabs, dialogs and time.

use crate::connection::BROWSER;
use crate::error::{BrowserError, Result, delivered};
use crate::tabs::{BLANK, Tabs};
use bucle_core::{FailureCode, LoadState};
use bucle_page::View;
use chromiumoxide::cdp::browser_protocol::page::{
    GetNavigationHistoryParams, HandleJavaScriptDialogParams, NavigateParams, NavigateToHistoryEntryParams,
};
use chromiumoxide::cdp::browser_protocol::target::CloseTargetParams;
use std::time::Duration;

pub async fn navigate(tabs: &Tabs, url: &str) -> Result<()> {
    let session = tabs.session()?;
    let navigating = tabs.send(&session, NavigateParams::new(url));
    match tabs.reply_within(navigating, tabs.limits().load_timeout.0).await {
        Err(BrowserError::Unresponsive) if tabs.state().is_navigating() => Err(tabs.abandon_navigation(&session)),
        Err(BrowserError::Refused(why)) => Err(BrowserError::failed(FailureCode::LoadFailed, why)),
        other => delivered(other),
    }
}

/// Goes one page back or forward in the tab's history.
pub async fn turn_page(tabs: &Tabs, forward: bool) -> Result<()> {
    let session = tabs.session()?;
    let history = tabs.call(&session, GetNavigationHistoryParams {}).await?;
    let (shift, lack) = if forward { (1, "this tab has no later page") } else { (-1, "this tab has no earlier page") };
    let wanted = usize::try_from(history.current_index + shift)
        .ok()
        .and_then(|index| history.entries.get(index));
    let Some(wanted) = wanted.filter(|entry| entry.url != BLANK) else {
        return Err(BrowserError::failed(FailureCode::NoHistory, lack));
    };
    delivered(tabs.call(&session, NavigateToHistoryEntryParams::new(wanted.id)).await)
}

pub async fn wait(tabs: &Tabs, time: Duration, until_loaded: bool) -> Result<()> {
    let interrupted = tabs.until(|state| {
        let has_loaded = until_loaded && !matches!(state.loading().state, LoadState::Arriving | LoadState::Fetching);
        (has_loaded || state.lost.is_some() || state.is_blocked()).then_some(())
    });
    let _ = tokio::time::timeout(time, interrupted).await;
    Ok(())
}

/// `seen` is the page that the policies judged.
pub async fn answer_dialog(tabs: &Tabs, seen: &View, accept: bool, prompt_text: Option<String>) -> Result<()> {
    let session = tabs.session()?;
    if !tabs.state().is_blocked() {
        return Err(BrowserError::failed(FailureCode::NoDialog, "no dialog is open"));
    }
    // If the page could be read, this dialog came later.
    if seen.root().is_some() {
        return Err(BrowserError::failed(FailureCode::PageChanged, "a dialog has only just opened; read it first"));
    }
    if let Some(tab) = tabs.state().tab_mut() {
        tab.dialog = None;
    }
    delivered(tabs.call(&session, HandleJavaScriptDialogParams { accept, prompt_text }).await)
}

fn target_of_tab(tabs: &Tabs, id: u32) -> Result<String> {
    let target = tabs.state().tabs.iter().find(|tab| tab.id == id).map(|tab| tab.target.clone());
    target.ok_or_else(|| BrowserError::failed(FailureCode::NoTab, format!("there is no tab {id}")))
}

pub fn switch_tab(tabs: &Tabs, id: u32) -> Result<()> {
    target_of_tab(tabs, id)?;
    tabs.state().current = id;
    Ok(())
}

pub async fn close_tab(tabs: &Tabs, id: u32) -> Result<()> {
    let target = target_of_tab(tabs, id)?;
    if tabs.state().tabs.len() == 1 {
        return Err(BrowserError::failed(FailureCode::Refused, "the last tab cannot be closed"));
    }
    tabs.state().remove_tab(id);
    delivered(tabs.call(BROWSER, CloseTargetParams::new(target)).await)
}
