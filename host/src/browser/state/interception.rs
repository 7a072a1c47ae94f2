//! Holds each navigation, and on a remote browser each request, against the grants.

use super::{State, Watcher, text};
use crate::domain::Failure;
use serde_json::{Value, json};
use url::Url;

impl Watcher {
    pub(super) fn on_request_paused(&self, state: &mut State, session: &str, event: &Value) {
        let (id, frame) = (text(event, "requestId"), text(event, "frameId"));
        let answer = |method: &str, params: Value| _ = self.connection.send(session, method, params);
        let is_navigation = event["resourceType"] == "Document" && state.tab_with_top_frame(frame).is_some();
        if is_navigation && state.stubbing {
            let headers = [json!({"name": "Content-Type", "value": "text/html"})];
            let blank = json!({"requestId": id, "responseCode": 200, "responseHeaders": headers, "body": ""});
            return answer("Fetch.fulfillRequest", blank);
        }
        let verdict = match Url::parse(text(&event["request"], "url")) {
            Ok(url) if is_navigation => self.grants.check_navigation(&url),
            Ok(url) => self.grants.check_request(&url),
            Err(_) => Err("a request with a malformed URL was stopped".into()),
        };
        let Err(why) = verdict else {
            if is_navigation {
                state.begin_navigation(frame);
            }
            return answer("Fetch.continueRequest", json!({"requestId": id}));
        };
        // "Aborted" leaves the tab on its page, where any other reason would show an error page.
        let reason = if is_navigation { "Aborted" } else { "BlockedByClient" };
        answer("Fetch.failRequest", json!({"requestId": id, "errorReason": reason}));
        if !is_navigation {
            return state.note(format!("a request was stopped: {why}"));
        }
        state.denial = Some(Failure::new("not-granted", why));
        state.expecting_until = None;
        self.close_if_blank(state, frame);
    }

    /// Done once the page has settled, since a download is announced only after its navigation has ended.
    pub fn close_dead_ends(&self) {
        let state = &mut *self.state();
        let dead: Vec<_> = state.tabs.iter().filter(|tab| tab.is_dead_end).map(|tab| tab.target.clone()).collect();
        dead.iter().for_each(|frame| self.close_if_blank(state, frame));
    }

    /// A new tab whose first page was stopped, or turned out to be a download, has nothing to show.
    pub(super) fn close_if_blank(&self, state: &mut State, frame: &str) {
        let blank = state.tab_with_top_frame(frame).filter(|tab| tab.url == "about:blank").map(|tab| tab.id);
        if let Some(tab) = blank.filter(|_| state.tabs.len() > 1) {
            self.connection.send("", "Target.closeTarget", json!({"targetId": frame}));
            state.loading.remove(frame);
            state.remove_tab(tab);
        }
    }
}
