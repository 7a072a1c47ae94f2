//! Pages, tabs, dialogs and time.

use super::{Acted, delivered};
use crate::browser::{Context, Trouble};
use crate::domain::{Action, Code, Deed, Ending};
use serde_json::{Value, json};
use std::time::Duration;
use url::Url;

impl Context {
    /// Opens the run's first page, and returns what happened on the way.
    pub async fn open_start_page(&mut self, url: &Url) -> Result<Vec<String>, Ending> {
        let deed = Deed::Navigate { url: url.to_string() };
        let effect = self
            .perform(&Action { deed, target: None, receiver: None, destination: None, reason: String::new() })
            .await?;
        match effect.failure {
            // The page may have tried to leave after it loaded.
            Some(failure) if failure.code == "not-granted" && self.url().is_some() => {
                Ok([effect.notes, vec![failure.message]].concat())
            }
            Some(failure) => Err(Code::Browser.because(format!("the start page did not open: {}", failure.message))),
            None => Ok(effect.notes),
        }
    }

    pub(super) async fn navigate(&self, url: &str) -> Acted {
        let session = self.tab_session()?;
        let navigating = self.send(&session, "Page.navigate", json!({"url": url}));
        match self.reply_within::<Value>(navigating, self.limits.load_timeout.0).await {
            Err(Trouble::Unresponsive) if self.state().tab().is_some_and(|tab| tab.navigating) => {
                Err(self.abandon_navigation(&session))
            }
            Err(Trouble::Refused(why)) => Err(Trouble::failed("load-failed", why)),
            other => delivered(other),
        }
    }

    pub(super) async fn back(&self) -> Acted {
        let session = self.tab_session()?;
        let history = self.call(&session, "Page.getNavigationHistory", json!({})).await?;
        let previous =
            history["currentIndex"].as_u64().and_then(|index| history["entries"].get(index.checked_sub(1)? as usize));
        let previous = previous.filter(|entry| entry["url"] != "about:blank");
        let previous = previous.ok_or_else(|| Trouble::failed("no-history", "this tab has no earlier page"))?;
        delivered(self.call(&session, "Page.navigateToHistoryEntry", json!({"entryId": previous["id"]})).await)
    }

    pub(super) async fn wait(&self, time: Duration) -> Acted {
        let interrupted =
            self.watcher.until(|state| (state.lost.is_some() || state.tab()?.dialog.is_some()).then_some(()));
        let _ = tokio::time::timeout(time, interrupted).await;
        Ok(())
    }

    pub(super) async fn answer_dialog(&self, accept: bool, text: Option<&str>) -> Acted {
        let session = self.tab_session()?;
        let open = self.state().tab_mut().and_then(|tab| tab.dialog.take());
        let Some(open) = open else { return Err(Trouble::failed("no-dialog", "no dialog is open")) };
        // The policies judged the step's page. If that could be read, this dialog came later.
        if self.view.as_ref().is_some_and(|view| view.root().is_some()) {
            self.state().tab_mut().into_iter().for_each(|tab| tab.dialog = Some(open.clone()));
            return Err(Trouble::failed("page-changed", "a dialog has only just opened; read it first"));
        }
        let mut answer = json!({"accept": accept});
        text.into_iter().for_each(|text| answer["promptText"] = text.into());
        delivered(self.call(&session, "Page.handleJavaScriptDialog", answer).await)
    }

    fn target_of_tab(&self, id: u32) -> Result<String, Trouble> {
        let target = self.state().tabs.iter().find(|tab| tab.id == id).map(|tab| tab.target.clone());
        target.ok_or_else(|| Trouble::failed("no-tab", format!("there is no tab {id}")))
    }

    pub(super) fn switch_tab(&self, id: u32) -> Acted {
        self.target_of_tab(id)?;
        self.state().current = id;
        Ok(())
    }

    pub(super) async fn close_tab(&self, id: u32) -> Acted {
        let target = self.target_of_tab(id)?;
        if self.state().tabs.len() == 1 {
            return Err(Trouble::failed("refused", "the last tab cannot be closed"));
        }
        self.state().remove_tab(id);
        delivered(self.call("", "Target.closeTarget", json!({"targetId": target})).await)
    }
}
