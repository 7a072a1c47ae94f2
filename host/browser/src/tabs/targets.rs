//! Sets up each new tab, frame and worker, and lets it run only once it is guarded.

use super::state::{State, TargetSession};
use super::{Tabs, WORLD};
use crate::connection::{Call, auto_attach};
use crate::error::BrowserError;
use chromiumoxide::cdp::browser_protocol::emulation::{
    ClearDeviceMetricsOverrideParams, SetFocusEmulationEnabledParams,
};
use chromiumoxide::cdp::browser_protocol::page::{
    AddScriptToEvaluateOnNewDocumentParams, SetInterceptFileChooserDialogParams, SetPrerenderingAllowedParams,
};
use chromiumoxide::cdp::browser_protocol::target::{EventAttachedToTarget, TargetInfo};
use chromiumoxide::cdp::browser_protocol::{fetch, network, page};
use chromiumoxide::cdp::js_protocol::runtime::{self, AddBindingParams, RunIfWaitingForDebuggerParams};
use serde::de::IgnoredAny;
use std::{sync::Arc, time::Duration};
use tokio::time::Instant;
use url::Url;

pub(super) const MAX_TABS: usize = 20;
/// A target that is on its way out refuses commands a moment before it is reported as gone.
const DETACH_TIME: Duration = Duration::from_millis(500);

type Receipt = Call<IgnoredAny>;

fn without_bodies() -> network::EnableParams {
    network::EnableParams {
        max_total_buffer_size: Some(0),
        max_resource_buffer_size: Some(0),
        max_post_data_size: Some(2048),
        ..Default::default()
    }
}

impl Tabs {
    pub(super) fn on_attached(self: &Arc<Self>, state: &mut State, parent: &str, event: EventAttachedToTarget) {
        let session = String::from(event.session_id);
        let target = String::from(event.target_info.target_id);
        let kind = event.target_info.r#type.as_str();
        state.holds.add_sender(&target);
        let mut set_up = Vec::new();
        match kind {
            "page" if state.tabs.len() >= MAX_TABS => {
                state.note(format!("a new tab was closed at once, since {MAX_TABS} are open"));
                self.close_target(&target);
            }
            "page" => {
                state.add_tab(&session, target);
                set_up.extend(self.emulate_screen(state, &session));
            }
            "iframe" => {
                let tab = state.sessions.get(parent).map_or(0, |parent| parent.tab);
                state
                    .sessions
                    .insert(session.clone(), TargetSession { tab, frame: target, parent: Some(parent.into()) });
            }
            "service_worker" => (state.has_had_worker, state.has_residue) = (true, true),
            "worker" | "shared_worker" => {
                state.has_had_worker = true;
                // What it fetches may stay in the cache too.
                if self.options.spares.is_some() {
                    self.send_and_forget(&session, without_bodies());
                }
            }
            _ => {}
        }
        self.present_identity(&session);
        // The requests of dedicated workers and worklets count as their page's. Behind a proxy, no worker needs more.
        let has_document = matches!(kind, "page" | "iframe");
        let fetches_alone = matches!(kind, "service_worker" | "shared_worker") && !self.has_proxy;
        let guard = (has_document || fetches_alone).then(|| self.intercept(&session));
        let children = self.send(&session, auto_attach()).into_receipt();
        if has_document {
            set_up.push(children);
            set_up.extend(self.follow_documents(&session, self.is_window_in_use(state)));
        }
        tokio::spawn(self.clone().let_run(session, guard, set_up));
    }

    fn emulate_screen(&self, state: &State, session: &str) -> Option<Receipt> {
        // Older browsers lack these two, and do without them. A prerendered page is also left before it is read.
        self.send_and_forget(session, SetFocusEmulationEnabledParams::new(true));
        self.send_and_forget(session, SetPrerenderingAllowedParams::new(false));
        self.emulate_in(state, session)
    }

    fn intercept(&self, session: &str) -> Receipt {
        let pattern = fetch::RequestPattern {
            url_pattern: Some("*".into()),
            resource_type: self.has_proxy.then_some(network::ResourceType::Document),
            request_stage: None,
        };
        // Only the challenge to an intercepted request can be answered.
        let guarded = self.options.secrets.http_credentials().map(|secret| fetch::RequestPattern {
            url_pattern: Some(format!("{}/*", secret.origin)),
            ..Default::default()
        });
        let patterns = Some(guarded.chain([pattern]).collect());
        self.send(session, fetch::EnableParams { patterns, handle_auth_requests: Some(true) })
            .into_receipt()
    }

    fn follow_documents(&self, session: &str, person_leads: bool) -> [Receipt; 6] {
        let binding = AddBindingParams { name: "bucleActivity".into(), execution_context_name: Some(WORLD.into()) };
        let remote = if self.has_proxy { "" } else { include_str!("../scripts/remote.js") };
        let teacher = if self.options.expects_person() { include_str!("../scripts/teacher.js") } else { "" };
        if !self.has_proxy && self.options.is_strict() {
            // A page that a service worker makes up would come with none of the guard's headers.
            self.send_and_forget(session, network::SetBypassServiceWorkerParams::new(true));
        }
        let script = AddScriptToEvaluateOnNewDocumentParams {
            world_name: Some(WORLD.into()),
            run_immediately: Some(true),
            ..AddScriptToEvaluateOnNewDocumentParams::new(
                [include_str!("../scripts/idle.js"), include_str!("../scripts/activity.js"), remote, teacher].concat(),
            )
        };
        [
            self.send(session, page::EnableParams::default()).into_receipt(),
            self.send(session, runtime::EnableParams {}).into_receipt(),
            self.send(session, binding).into_receipt(),
            self.send(session, script).into_receipt(),
            self.send(session, without_bodies()).into_receipt(),
            self.send(session, SetInterceptFileChooserDialogParams::new(!person_leads)).into_receipt(),
        ]
    }

    /// Whether a person leads who sees the browser's own window, and not just pictures of its pages.
    pub(super) fn is_window_in_use(&self, state: &State) -> bool {
        state.lesson.is_some() && self.options.screen.is_none()
    }

    /// A person picks files in the browser's own dialog, and needs pages that fit the window.
    pub fn set_up_for_person(&self, state: &State) {
        let person_leads = self.is_window_in_use(state);
        for session in state.sessions.keys() {
            self.send_and_forget(session, SetInterceptFileChooserDialogParams::new(!person_leads));
        }
        for tab in state.tabs.iter().filter(|_| person_leads) {
            self.send_and_forget(&tab.session, ClearDeviceMetricsOverrideParams {});
        }
    }

    /// A target whose guard fails never runs. The rest of its set-up may be answered only once it does run.
    async fn let_run(self: Arc<Self>, session: String, guard: Option<Receipt>, set_up: Vec<Receipt>) {
        if let Some(guard) = guard
            && let Err(error) = guard.await
        {
            return self.give_up(&session, "the network guard", error).await;
        }
        self.send_and_forget(&session, RunIfWaitingForDebuggerParams {});
        if let Some(tab) = self.state().tab_of(&session) {
            tab.is_guarded = true;
        }
        self.changed.notify_waiters();
        if let Err(error) = futures_util::future::try_join_all(set_up).await {
            self.give_up(&session, "a tab or frame", error).await;
        }
    }

    async fn give_up(&self, session: &str, what: &str, error: BrowserError) {
        let BrowserError::Refused(why) = error else { return };
        tokio::time::sleep(DETACH_TIME).await;
        if self.connection.is_attached(session) {
            self.state()
                .lost
                .get_or_insert(format!("the browser refused to set up {what}: {why}").into());
            self.changed.notify_waiters();
        }
    }
}

impl State {
    pub(super) fn on_detached(&mut self, session: &str) {
        if let Some(gone) = self.sessions.remove(session) {
            self.loading.remove(&gone.frame);
            self.traffic.fetches.forget_frame(&gone.frame);
        }
        self.frames.retain(|_, frame| frame.session != session);
        self.traffic.forget(|request| request.session == session);
        if let Some(tab) = self.tabs.iter().find(|tab| tab.session == session) {
            self.remove_tab(tab.id);
        }
    }
}

impl Tabs {
    /// For a target that has just appeared in the context.
    pub(super) fn owns(&self, state: &mut State, target: &TargetInfo) -> bool {
        if !self.options.use_default_context || state.ownership.created.remove(target.target_id.inner()) {
            return true;
        }
        if target.r#type == "page" {
            let is_announced = state.expecting_until.is_some_and(|until| until > Instant::now());
            return match &target.opener_id {
                Some(opener) => state.holds.has_sender(opener.inner()),
                None => state.ownership.may_open_tab || is_announced,
            };
        }
        let Ok(url) = Url::parse(&target.url) else { return false };
        let origin = Some(url.origin().ascii_serialization());
        let is_of_frame = state.frames.values().any(|frame| frame.origin == origin);
        is_of_frame || url.host_str().is_some_and(|host| state.ownership.hosts.contains(host))
    }
}
