//! Holds each navigation, and on a remote browser each request, against the grants.

use super::state::State;
use super::{BLANK, Tabs};
use crate::browser::network::{AuthRequired, RequestPaused};
use crate::domain::{Failure, FailureCode};
use chromiumoxide::cdp::browser_protocol::fetch::{
    AuthChallengeResponse, AuthChallengeResponseResponse as AuthChoice, ContinueRequestParams, ContinueWithAuthParams,
    FailRequestParams, FulfillRequestParams, HeaderEntry,
};
use chromiumoxide::cdp::browser_protocol::network::ErrorReason;
use url::Url;

impl Tabs {
    pub(super) fn on_request_paused(&self, state: &mut State, session: &str, paused: RequestPaused) {
        let RequestPaused { request_id, frame_id, resource_type, request } = paused;
        let is_navigation = resource_type == "Document" && state.tab_with_top_frame(&frame_id).is_some();
        if is_navigation && state.is_stubbing {
            let blank_page = FulfillRequestParams {
                response_headers: Some(vec![HeaderEntry::new("Content-Type", "text/html")]),
                body: Some(String::new().into()),
                ..FulfillRequestParams::new(request_id, 200)
            };
            return self.send_and_forget(session, blank_page);
        }
        let checked = match Url::parse(&request.url) {
            Ok(url) if is_navigation => self.options.grants.check_navigation(&url),
            Ok(url) => self.options.grants.check_request(&url),
            Err(_) => Err("its URL is malformed".into()),
        };
        match checked {
            Ok(()) => {
                if is_navigation {
                    state.begin_navigation(&frame_id);
                }
                self.send_and_forget(session, ContinueRequestParams::new(request_id));
            }
            Err(why) if is_navigation => {
                // This leaves the tab on its page, where any other reason would show an error page.
                self.send_and_forget(session, FailRequestParams::new(request_id, ErrorReason::Aborted));
                state.denial = Some(Failure::new(FailureCode::NotGranted, why));
                state.expecting_until = None;
                self.close_if_blank(state, &frame_id);
            }
            Err(why) => {
                self.send_and_forget(session, FailRequestParams::new(request_id, ErrorReason::BlockedByClient));
                state.note(why.after("a request was stopped: "));
            }
        }
    }

    /// The browser's own prompt for a password is in no snapshot or screenshot, and would hold the page up.
    pub(super) fn on_auth_required(&self, state: &mut State, session: &str, event: AuthRequired) {
        // A provider's proxy is the provider's to answer.
        let mut choice = AuthChoice::Default;
        if event.auth_challenge.source != "Proxy" {
            choice = AuthChoice::CancelAuth;
            let origin = event.auth_challenge.origin;
            state.note(format!(
                "{origin} asked for a user name and password in the browser's own dialog, which cannot be filled"
            ));
        }
        self.send_and_forget(
            session,
            ContinueWithAuthParams::new(event.request_id, AuthChallengeResponse::new(choice)),
        );
    }

    /// A new tab whose first page was stopped, or turned out to be a download, has nothing to show.
    pub(super) fn close_if_blank(&self, state: &mut State, frame: &str) {
        let blank = state.tab_with_top_frame(frame).filter(|tab| tab.url == BLANK).map(|tab| tab.id);
        if let Some(tab) = blank.filter(|_| state.tabs.len() > 1) {
            self.close_target(frame);
            state.loading.remove(frame);
            state.remove_tab(tab);
        }
    }
}

impl State {
    fn begin_navigation(&mut self, frame: &str) {
        let Some(tab) = self.tab_with_top_frame(frame) else { return };
        tab.is_navigating = true;
        tab.status = None;
        tab.load_error = None;
        if tab.id == self.current {
            self.loading.insert(frame.into());
            self.expecting_until = None;
        }
    }
}
