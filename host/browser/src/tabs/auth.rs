//! Answers HTTP authentication challenges with the operator's credentials.

use super::{State, Tabs};
use crate::network::AuthRequired;
use bucle_core::{Fix, Message};
use chromiumoxide::cdp::browser_protocol::fetch::{
    AuthChallengeResponse, AuthChallengeResponseResponse as AuthChoice, ContinueWithAuthParams,
};

const CHALLENGES_REMEMBERED: usize = 256;

impl Tabs {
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
}
