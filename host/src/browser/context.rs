//! One run's share of a browser: its own cookies, tabs and network guard.

use super::cdp::Call;
use super::downloads::Downloads;
use super::page::View;
use super::state::{State, Watcher};
use super::{Browser, Trouble};
use crate::domain::{Ending, Limits, lock};
use crate::guard::{Grants, Proxy, Secrets};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use std::collections::{BTreeMap, HashSet};
use std::sync::{Arc, Mutex, MutexGuard};
use std::{io::ErrorKind, path::PathBuf, time::Duration};
use tokio::time::{Instant, timeout};

#[derive(Clone)]
pub struct ContextOptions {
    pub viewport: (u32, u32),
    /// Some providers apply their proxy, profile and fingerprint to the default context only.
    pub use_default_context: bool,
    pub downloads: Option<PathBuf>,
    /// The files that a goal may upload, by name.
    pub uploads: BTreeMap<String, PathBuf>,
}

impl Default for ContextOptions {
    fn default() -> Self {
        Self { viewport: (1280, 900), use_default_context: false, downloads: None, uploads: BTreeMap::new() }
    }
}

pub struct Context {
    pub(super) watcher: Arc<Watcher>,
    pub(super) limits: Limits,
    pub(super) options: ContextOptions,
    pub(super) secrets: Secrets,
    /// Fields that have held a secret, by element id.
    pub(super) tainted: HashSet<u64>,
    /// The page as this step saw it.
    pub(super) view: Option<Arc<View>>,
    pub(super) early_capture: super::early_capture::Early,
    /// Until when the last action's consequences are waited for.
    pub(super) settle_cap: Instant,
    pub(super) front_tab: u32,
    /// Since the last click.
    pub(super) has_typed: bool,
    is_closed: bool,
    _proxy: Option<Proxy>,
    _browser: Arc<Browser>,
}

impl Context {
    pub async fn open(
        browser: Arc<Browser>,
        options: ContextOptions,
        grants: Arc<Grants>,
        secrets: Secrets,
        limits: &Limits,
    ) -> Result<Self, Ending> {
        let opening = timeout(limits.load_timeout.0, Self::create(browser, options, grants, secrets, limits)).await;
        opening.unwrap_or(Err(Trouble::Unresponsive)).map_err(|trouble| trouble.ending(limits))
    }

    async fn create(
        browser: Arc<Browser>,
        mut options: ContextOptions,
        grants: Arc<Grants>,
        secrets: Secrets,
        limits: &Limits,
    ) -> Result<Self, Trouble> {
        options.use_default_context &= !browser.is_local();
        let folder =
            options.downloads.as_ref().filter(|_| browser.is_local()).and_then(|it| std::path::absolute(it).ok());
        let downloads = Downloads::new(folder, limits.max_download_size, secrets.masker.clone());
        let behaviour = downloads.behaviour();
        let state = Arc::new(Mutex::new(State::new(downloads)));
        let proxy = if browser.is_local() { Some(start_proxy(&grants, &state).await?) } else { None };
        let connection = browser.connection.clone();
        let context_id = context_id(&browser, &options, proxy.as_ref()).await?;
        let (has_proxy, viewport, changed) = (proxy.is_some(), options.viewport, Default::default());
        let watcher = Arc::new(Watcher { connection, context_id, grants, has_proxy, viewport, state, changed });
        watcher.connection.listen(&watcher.context_id, watcher.clone());
        let context = Self {
            watcher,
            limits: limits.clone(),
            options,
            secrets,
            tainted: HashSet::new(),
            view: None,
            early_capture: Default::default(),
            settle_cap: Instant::now(),
            front_tab: 1,
            has_typed: false,
            is_closed: false,
            _proxy: proxy,
            _browser: browser,
        };
        context.send_for_context("Browser.setDownloadBehavior", behaviour);
        context.send_for_context("Target.createTarget", json!({"url": "about:blank"})).await?;
        context.watcher.until(|state| (state.tab().is_some() || state.lost.is_some()).then_some(())).await;
        // A navigation that overtook the tab's set-up would go unreported.
        let ready = context.send(&context.tab_session()?, "Page.getFrameTree", json!({}));
        context.reply_within::<Value>(ready, limits.load_timeout.0).await?;
        Ok(context)
    }

    pub fn network_guard(&self) -> &'static str {
        if self.watcher.has_proxy { "proxy" } else { "interception" }
    }

    /// The current tab's address, unless no page has been opened.
    pub fn url(&self) -> Option<String> {
        self.state().tab().map(|tab| tab.url.clone()).filter(|url| url != "about:blank")
    }

    pub(super) fn state(&self) -> MutexGuard<'_, State> {
        self.watcher.state()
    }

    pub(super) fn tab_session(&self) -> Result<String, Trouble> {
        let state = self.state();
        match (&state.lost, state.tab()) {
            (None, Some(tab)) => Ok(tab.session.clone()),
            (lost, _) => Err(Trouble::Lost(lost.clone().unwrap_or_else(|| "no tab is open".into()))),
        }
    }

    pub(super) fn send(&self, session: &str, method: &str, params: Value) -> Call {
        self.watcher.connection.send(session, method, params)
    }

    pub(super) fn send_for_context(&self, method: &str, mut params: Value) -> Call {
        if !self.options.use_default_context {
            params["browserContextId"] = self.watcher.context_id.as_str().into();
        }
        self.send("", method, params)
    }

    pub(super) async fn call(&self, session: &str, method: &str, params: Value) -> Result<Value, Trouble> {
        self.reply(self.send(session, method, params)).await
    }

    pub(super) async fn reply<T: DeserializeOwned>(&self, call: Call) -> Result<T, Trouble> {
        self.reply_within(call, self.limits.browser_timeout.0).await
    }

    /// A dialog ends the wait, since the page answers nothing until it is closed.
    pub(super) async fn reply_within<T: DeserializeOwned>(&self, call: Call, patience: Duration) -> Result<T, Trouble> {
        let interruption = self.watcher.until(|state| match &state.lost {
            Some(why) => Some(Trouble::Lost(why.clone())),
            None => state.tab()?.dialog.as_ref().map(|_| Trouble::Dialog),
        });
        let reply = tokio::select! {
            biased;
            reply = call => reply.map_err(|error| self.state().lost.clone().map_or(error.into(), Trouble::Lost))?,
            trouble = interruption => return Err(trouble),
            () = tokio::time::sleep(patience) => return Err(Trouble::Unresponsive),
        };
        serde_json::from_str(reply.get()).map_err(|error| Trouble::Refused(format!("an unreadable answer: {error}")))
    }

    fn dispose(&mut self) -> Vec<Call> {
        self.is_closed = true;
        self.watcher.connection.stop_listening(&self.watcher.context_id);
        if !self.options.use_default_context {
            return vec![self.send_for_context("Target.disposeBrowserContext", json!({}))];
        }
        let targets: Vec<_> = self.state().tabs.iter().map(|tab| json!({"targetId": tab.target})).collect();
        targets.into_iter().map(|target| self.send("", "Target.closeTarget", target)).collect()
    }

    /// Waits a moment for the browser to close the tabs, unless the browser is about to end anyway.
    pub async fn close(mut self) {
        let closing = futures_util::future::join_all(self.dispose());
        if !self._browser.is_local() || Arc::strong_count(&self._browser) > 1 {
            let _ = timeout(Duration::from_secs(2), closing).await;
        }
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        if !self.is_closed {
            self.dispose();
        }
    }
}

async fn start_proxy(grants: &Arc<Grants>, state: &Arc<Mutex<State>>) -> Result<Proxy, Trouble> {
    const MAX_REMEMBERED: usize = 200;
    let state = state.clone();
    let report = move |host: &url::Host, error: std::io::Error| {
        let mut state = lock(&state);
        if error.kind() == ErrorKind::PermissionDenied {
            state.note(format!("a request was stopped: {error}"));
        }
        if state.unreachable.len() >= MAX_REMEMBERED {
            state.unreachable.clear();
        }
        state.unreachable.insert(host.to_string(), error.to_string());
    };
    let proxy = Proxy::start(grants.clone(), Arc::new(report)).await;
    proxy.map_err(|error| Trouble::Lost(format!("the network guard did not start: {error}")))
}

async fn context_id(browser: &Browser, options: &ContextOptions, proxy: Option<&Proxy>) -> Result<String, Trouble> {
    let call = async |method: &str, params: Value| {
        let reply = browser.connection.send("", method, params).await?;
        Ok::<Value, Trouble>(serde_json::from_str(reply.get()).unwrap_or_default())
    };
    let holder = if options.use_default_context {
        // Only a target tells which context is the default one.
        let probe = call("Target.createTarget", json!({"url": "about:blank"})).await?;
        let mut info = call("Target.getTargetInfo", probe.clone()).await?;
        call("Target.closeTarget", probe).await?;
        info.get_mut("targetInfo").map(Value::take).unwrap_or_default()
    } else {
        let mut params = json!({"disposeOnDetach": true});
        if let Some(proxy) = proxy {
            params["proxyServer"] = format!("socks5://{}", proxy.address).into();
            // Without this, loopback goes round the proxy.
            params["proxyBypassList"] = "<-loopback>".into();
        }
        call("Target.createBrowserContext", params).await.map_err(|trouble| match trouble {
            Trouble::Refused(why) => {
                Trouble::Lost(format!("the browser opens no context ({why}); try --default-context"))
            }
            other => other,
        })?
    };
    holder["browserContextId"].as_str().map(str::to_owned).ok_or(Trouble::Refused("it named no context".into()))
}
