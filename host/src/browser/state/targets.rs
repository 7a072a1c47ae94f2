//! Tabs, frames and workers coming and going.

use super::{Session, State, Tab, WORLD, Watcher, text};
use serde_json::{Value, json};

const MAX_TABS: usize = 20;

/// Attaches to new targets, of one type or of all, and holds them until they are resumed.
pub fn auto_attach(only: Option<&str>) -> Value {
    let mut params = json!({"autoAttach": true, "waitForDebuggerOnStart": true, "flatten": true});
    if let Some(kind) = only {
        params["filter"] = json!([{"type": kind}]);
    }
    params
}

impl Watcher {
    pub(super) fn on_attached(&self, state: &mut State, parent: &str, event: &Value) {
        let (session, info) = (text(event, "sessionId"), &event["targetInfo"]);
        let (kind, target) = (text(info, "type"), text(info, "targetId").to_owned());
        let send = |method: &str, params: Value| _ = self.connection.send(session, method, params);
        match kind {
            "page" if state.tabs.len() >= MAX_TABS => {
                state.note(format!("a new tab was closed at once, since {MAX_TABS} are open"));
                self.connection.send("", "Target.closeTarget", json!({"targetId": target}));
            }
            "page" => {
                state.open_tab(session, target);
                let (width, height) = self.viewport;
                let metrics = json!({"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false});
                send("Emulation.setDeviceMetricsOverride", metrics);
                send("Emulation.setFocusEmulationEnabled", json!({"enabled": true}));
                // A prerendered page would be shown without a request to intercept.
                send("Page.setPrerenderingAllowed", json!({"isAllowed": false}));
            }
            "iframe" => {
                let tab = state.sessions.get(parent).map_or(0, |parent| parent.tab);
                state.sessions.insert(session.into(), Session { tab, frame: target, parent: Some(parent.into()) });
            }
            _ => {}
        }
        let documents = json!({"resourceType": "Document"});
        send(
            "Fetch.enable",
            json!({"patterns": [if self.has_proxy { documents } else { json!({"urlPattern": "*"}) }]}),
        );
        if matches!(kind, "page" | "iframe") {
            send("Page.enable", json!({}));
            send("Runtime.enable", json!({}));
            send("Runtime.addBinding", json!({"name": "bucleActivity", "executionContextName": WORLD}));
            let source = include_str!("../scripts/activity.js");
            send(
                "Page.addScriptToEvaluateOnNewDocument",
                json!({"source": source, "worldName": WORLD, "runImmediately": true}),
            );
            send(
                "Network.enable",
                json!({"maxTotalBufferSize": 0, "maxResourceBufferSize": 0, "maxPostDataSize": 2048}),
            );
            send("Page.setInterceptFileChooserDialog", json!({"enabled": true}));
        }
        send("Target.setAutoAttach", auto_attach(self.has_proxy.then_some("iframe")));
        send("Runtime.runIfWaitingForDebugger", json!({}));
    }
}

impl State {
    fn open_tab(&mut self, session: &str, target: String) {
        self.tabs_opened += 1;
        let id = self.tabs_opened;
        if !self.tabs.is_empty() {
            self.expect_navigation();
        }
        self.sessions.insert(session.into(), Session { tab: id, frame: target.clone(), parent: None });
        let (session, url) = (session.into(), "about:blank".into());
        self.tabs.push(Tab {
            id,
            target,
            session,
            url,
            dialog: None,
            navigating: false,
            is_dead_end: false,
            status: None,
            load_error: None,
        });
        self.current = id;
    }

    pub(super) fn on_detached(&mut self, session: &str) {
        if let Some(gone) = self.sessions.remove(session) {
            self.loading.remove(&gone.frame);
        }
        self.frames.retain(|_, frame| frame.session != session);
        self.traffic.forget(|request| request.session == session);
        if let Some(tab) = self.tabs.iter().find(|tab| tab.session == session) {
            self.remove_tab(tab.id);
        }
    }

    /// The newest of the others takes the place of the current one.
    pub fn remove_tab(&mut self, id: u32) {
        self.tabs.retain(|tab| tab.id != id);
        match self.tabs.last() {
            Some(newest) if self.current == id => self.current = newest.id,
            Some(_) => {}
            None => self.lost = Some("the page closed the last tab".into()),
        }
        self.touch();
    }
}
