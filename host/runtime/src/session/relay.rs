//! Hands the login on from one row of a batch to the next, so that a batch signs in once.

use bucle_browser::{Context, Login};
use bucle_core::{Code, lock};
use bucle_guard::SharedLedger;
use std::sync::{Arc, Mutex};

/// Clones share the login.
#[derive(Clone, Default)]
pub struct LoginRelay {
    latest: Arc<Mutex<Option<Login>>>,
    /// Those of the row that this clone is for.
    values: Vec<String>,
}

impl LoginRelay {
    pub fn for_row(&self, values: Vec<String>) -> Self {
        Self { latest: self.latest.clone(), values }
    }

    pub fn latest(&self) -> Option<Login> {
        lock(&self.latest).clone()
    }

    /// A row that stopped may have used up a token too. Rows that are not signed in share nothing.
    pub(super) async fn take_from(&self, context: &Context, ledger: &SharedLedger, earlier: Option<Login>, code: Code) {
        let is_shared = match lock(ledger).sign_in_texts() {
            // The next row is to sign in as someone else.
            Some(texts) => !texts.iter().any(|text| self.values.contains(text)),
            None => earlier.is_some(),
        };
        if !is_shared || matches!(code, Code::SignedOut | Code::Browser | Code::Cancelled | Code::Timeout) {
            return;
        }
        let earlier = earlier.unwrap_or_default();
        // Another row may have renewed it meanwhile, which one that has learnt nothing must not undo.
        let is_news = |login: &Login| login.to_json() != earlier.to_json();
        if let Some(login) = context.login_to_hand_on(&earlier).await.ok().filter(is_news) {
            *lock(&self.latest) = Some(login);
        }
    }
}
