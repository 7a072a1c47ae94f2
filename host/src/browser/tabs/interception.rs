//! Holds each navigation, and on a remote browser each request, against the grants.

use super::state::State;
use super::{BLANK, Tabs};
use crate::browser::connection::BROWSER;
use crate::browser::network::{AuthRequired, RequestPaused};
use crate::domain::{Failure, FailureCode, Fix, Message};
use chromiumoxide::cdp::browser_protocol::fetch::{
    AuthChallengeResponse, AuthChallengeResponseResponse as AuthChoice, ContinueRequestParams, ContinueWithAuthParams,
    FailRequestParams, FulfillRequestParams, HeaderEntry,
};
use chromiumoxide::cdp::browser_protocol::network::ErrorReason;
use std::sync::Arc;
use url::Url;

const CHALLENGES_REMEMBERED: usize = 256;

impl Tabs {
    pub(super) fn is_navigation(&self, state: &mut State, paused: &RequestPaused) -> bool {
        paused.resource_type == "Document" && state.tab_with_top_frame(&paused.frame_id).is_some()
    }

    /// A launched browser pauses a navigation twice: in its tab for the grants, and as a whole for the policies.
    pub(super) fn on_request_paused(self: &Arc<Self>, state: &mut State, session: &str, paused: RequestPaused) {
        if session == BROWSER {
            return self.send_or_hold(state, session, paused);
        }
        let is_navigation = self.is_navigation(state, &paused);
        if is_navigation && state.is_stubbing {
            let blank_page = FulfillRequestParams {
                response_headers: Some(vec![HeaderEntry::new("Content-Type", "text/html")]),
                body: Some(String::new().into()),
                ..FulfillRequestParams::new(paused.request_id, 200)
            };
            return self.send_and_forget(session, blank_page);
        }
        let checked = match Url::parse(&paused.request.url) {
            Ok(url) if is_navigation => self.options.grants.check_navigation(&url),
            Ok(url) => self.options.grants.check_request(&url),
            Err(_) => Err("its URL is malformed".into()),
        };
        if is_navigation && checked.is_ok() {
            state.begin_navigation(&paused.frame_id);
            if let Some(host) = Url::parse(&paused.request.url).ok().as_ref().and_then(Url::host_str) {
                state.ownership.add_host(host);
            }
        }
        match checked {
            Ok(()) if self.has_proxy => self.send_and_forget(session, ContinueRequestParams::new(paused.request_id)),
            Ok(()) => self.send_or_hold(state, session, paused),
            Err(why) if is_navigation => {
                self.stop_navigation(state, session, paused, Failure::new(FailureCode::NotGranted, why));
            }
            Err(why) => {
                self.send_and_forget(session, FailRequestParams::new(paused.request_id, ErrorReason::BlockedByClient));
                state.note(why.after("a request was stopped: "));
            }
        }
    }

    pub(super) fn stop_navigation(&self, state: &mut State, session: &str, paused: RequestPaused, why: Failure) {
        // This leaves the tab on its page, where any other reason would show an error page.
        self.send_and_forget(session, FailRequestParams::new(paused.request_id, ErrorReason::Aborted));
        state.denial = Some(why);
        state.expecting_until = None;
        self.close_if_blank(state, &paused.frame_id);
    }

    /// The browser's own prompt for a password is in no snapshot or screenshot, and would hold the page up.
    pub(super) fn on_auth_required(&self, state: &mut State, session: &str, event: AuthRequired) {
        let origin = event.auth_challenge.origin;
        let mut credentials = self.options.secrets.http_credentials();
        let mut response = AuthChallengeResponse::new(AuthChoice::CancelAuth);
        match credentials.find(|secret| secret.origin == origin) {
            // A provider's proxy is the provider's to answer.
            _ if event.auth_challenge.source == "Proxy" => response.response = AuthChoice::Default,
            None if self.options.is_for_person => response.response = AuthChoice::Default,
            Some(_) if state.challenged.contains(&event.request_id) => {
                state.note(format!("{origin} refused the user name and password that were given for it"));
            }
            Some(secret) => {
                state.challenged.push_front(event.request_id.clone());
                state.challenged.truncate(CHALLENGES_REMEMBERED);
                let (user, password) = secret.user_and_password();
                response.response = AuthChoice::ProvideCredentials;
                response.username = Some(user.into());
                response.password = Some(password.into());
            }
            None => {
                let why = format!("{origin} asked for a user name and password in the browser's own dialog");
                state.note(Message::with_fix(why, Fix::GiveHttpAuth { origin }));
            }
        }
        self.send_and_forget(session, ContinueWithAuthParams::new(event.request_id, response));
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
