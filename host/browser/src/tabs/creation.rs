//! Creates a context behind its network guard, and disposes of it.

use super::reuse::SpareTab;
use super::targets::MAX_TABS;
use super::{BLANK, State, Tabs};
use crate::connection::{BROWSER, Browser, Call, Connection};
use crate::error::{BrowserError, Result};
use crate::network::{Checkpoint, Downloads};
use crate::options::ContextOptions;
use bucle_core::{Failure, FailureCode, Fix, Message, NoteKind, lock};
use bucle_guard::{ConnectionCheck, Proxy, ProxyPort, Route};
use chromiumoxide::cdp::browser_protocol::browser::SetDownloadBehaviorParams;
use chromiumoxide::cdp::browser_protocol::page::GetFrameTreeParams;
use chromiumoxide::cdp::browser_protocol::target::{
    AttachToTargetParams, CloseTargetParams, CreateBrowserContextParams, CreateTargetParams,
    DisposeBrowserContextParams, GetTargetInfoParams,
};
use serde::de::IgnoredAny;
use std::mem::take;
use std::sync::{Arc, Mutex};
use std::time::Duration;

impl Tabs {
    /// A context with no tab yet, but for that of a spare one. A browser on this machine gets proxies, which must
    /// be kept for as long as the context.
    pub async fn create(
        browser: &Arc<Browser>,
        mut options: ContextOptions,
    ) -> Result<(Arc<Self>, Vec<Proxy>, Option<SpareTab>)> {
        let mut spare = options.spares.as_ref().and_then(|spares| spares.take(browser));
        let ports = spare.as_mut().map(|spare| take(&mut spare.ports)).unwrap_or_default();
        options.use_default_context &= !browser.is_local();
        let folder = options.downloads.as_ref().and_then(|folder| std::path::absolute(folder).ok());
        let downloads = Downloads::new(folder, options.limits.max_download_size, options.secrets.masker.clone());
        let state = Arc::new(Mutex::new(State::new(downloads)));
        let checkpoint = options.gate.clone().map(Checkpoint::new);
        let has_proxy = browser.is_local();
        let proxies = match browser.process_id().filter(|_| !options.use_default_context) {
            Some(client) => {
                let ContextOptions { grants, upstream, ledger, .. } = options.clone();
                let route = Route { grants, upstream, client, ledger };
                // Pausing all requests of a person's own browser would hold up their tabs, so it is judged as a remote one is.
                start_proxies(route, ports, checkpoint.as_ref().filter(|_| has_proxy), &state).await?
            }
            None => Vec::new(),
        };
        let connection = browser.connection.clone();
        let context_id = if let Some(spare) = &mut spare {
            let mut state = lock(&state);
            state.stub_origin = spare.stub_origin.take();
            // A login may be put there with no navigation.
            let origin = state.stub_origin.clone();
            state.visited_origins.extend(origin);
            take(&mut spare.context_id)
        } else if options.use_default_context {
            default_context(&connection).await?
        } else {
            new_context(&connection, &proxies).await?
        };
        let tabs = Arc::new(Self {
            options,
            connection,
            make: browser.make.clone(),
            context_id,
            has_proxy,
            checkpoint,
            state,
            emulation: Default::default(),
            tainted: Default::default(),
            camera_turn: Default::default(),
            changed: Default::default(),
        });
        tabs.connection.listen(&tabs.context_id, tabs.clone());
        Ok((tabs, proxies, spare.map(|mut spare| take(&mut spare.tab))))
    }

    pub async fn open_first_tab(&self, kept: Option<SpareTab>) -> Result<()> {
        let behaviour = self.state().downloads.behaviour(self.has_proxy);
        let downloads =
            self.send(BROWSER, SetDownloadBehaviorParams { browser_context_id: self.context_id(), ..behaviour });
        let target = match kept {
            Some(tab) => self.take_over(tab),
            None => self.create_tab().await?,
        };
        match downloads.await {
            // What the provider keeps of them does not reach this machine.
            Err(BrowserError::Refused(why)) if !self.has_proxy => tracing::warn!("downloads cannot be stopped: {why}"),
            Err(error) => return Err(error),
            Ok(_) => {}
        }
        self.wait_until_ready(&target).await
    }

    /// The context outlives its last tab.
    pub async fn reopen_if_closed(&self) -> Result<()> {
        if !self.state().tabs.is_empty() {
            return Ok(());
        }
        self.state().lost = None;
        self.open_further_tab().await
    }

    /// It becomes the current one.
    pub async fn open_further_tab(&self) -> Result<()> {
        if self.state().tabs.len() >= MAX_TABS {
            return Err(BrowserError::failed(FailureCode::Refused, format!("{MAX_TABS} tabs are open; close one")));
        }
        let opening = async { self.wait_until_ready(&self.create_tab().await?).await };
        tokio::time::timeout(self.limits().load_timeout.0, opening)
            .await
            .unwrap_or(Err(BrowserError::Unresponsive))
    }

    async fn create_tab(&self) -> Result<String> {
        let tab = CreateTargetParams { browser_context_id: self.context_id(), ..CreateTargetParams::new(BLANK) };
        let target = String::from(self.send(BROWSER, tab).await?.target_id);
        // The tab appeared before its id was known, and so was let go like any of the person's.
        let is_unclaimed = self.options.use_default_context && !self.state().holds.has_sender(&target);
        if is_unclaimed {
            self.state().ownership.created.insert(target.clone());
            let attach = AttachToTargetParams { flatten: Some(true), ..AttachToTargetParams::new(target.clone()) };
            self.send(BROWSER, attach).await?;
        }
        Ok(target)
    }

    /// Until the tab is guarded and reports its events.
    async fn wait_until_ready(&self, target: &str) -> Result<()> {
        let is_guarded = |state: &State| state.tabs.iter().any(|tab| tab.target == target && tab.is_guarded);
        self.until(|state| (is_guarded(state) || state.lost.is_some()).then_some(())).await;
        // A navigation that overtook the tab's set-up would go unreported.
        let ready = self.send(&self.session()?, GetFrameTreeParams {}).into_receipt();
        self.reply_within(ready, self.limits().load_timeout.0).await.map(drop)
    }

    /// Chromium acknowledges a close at once, and drops it if the tab is just changing its process.
    pub async fn confirm_closed(&self) {
        const ASK_EVERY: Duration = Duration::from_millis(25);
        if !self.options.use_default_context {
            return;
        }
        let targets: Vec<_> = self.state().tabs.iter().map(|tab| tab.target.clone()).collect();
        for target in targets {
            while self.send(BROWSER, CloseTargetParams::new(target.clone())).await.is_ok() {
                tokio::time::sleep(ASK_EVERY).await;
            }
        }
    }

    /// The calls that close the context's tabs, for a caller that wants to wait for them.
    pub fn dispose(&self) -> Vec<Call<IgnoredAny>> {
        self.connection.stop_listening(&self.context_id);
        if let Some(id) = self.context_id() {
            return vec![self.send(BROWSER, DisposeBrowserContextParams::new(id)).into_receipt()];
        }
        let targets: Vec<_> = self.state().tabs.iter().map(|tab| tab.target.clone()).collect();
        targets
            .into_iter()
            .map(|target| self.send(BROWSER, CloseTargetParams::new(target)).into_receipt())
            .collect()
    }
}

/// One for everything, or where policies judge requests, a second one for WebSockets.
async fn start_proxies(
    route: Route,
    ports: Vec<ProxyPort>,
    checkpoint: Option<&Checkpoint>,
    state: &Arc<Mutex<State>>,
) -> Result<Vec<Proxy>> {
    let mut ports = ports.into_iter();
    let mut proxies =
        vec![start_proxy(route.clone(), ports.next(), checkpoint.map(Checkpoint::for_requests), state.clone()).await?];
    if let Some(checkpoint) = checkpoint {
        let to_tell = state.clone();
        let check = checkpoint.for_web_sockets(move |refusal: Failure| {
            lock(&to_tell).note(NoteKind::RequestBlocked.note(refusal.message))
        });
        proxies.push(start_proxy(route, ports.next(), Some(check), state.clone()).await?);
    }
    Ok(proxies)
}

async fn start_proxy(
    route: Route,
    port: Option<ProxyPort>,
    check: Option<ConnectionCheck>,
    state: Arc<Mutex<State>>,
) -> Result<Proxy> {
    let on_unreachable = move |host: &url::Host, error: std::io::Error| {
        let mut state = lock(&state);
        let refusal = error.get_ref().and_then(|cause| cause.downcast_ref::<Message>()).cloned();
        if let Some(refusal) = refusal.clone() {
            state.note(NoteKind::RequestBlocked.note(refusal.after("a request was stopped: ")));
        }
        state.remember_unreachable(host.to_string(), refusal.unwrap_or_else(|| error.to_string().into()));
    };
    let started = match port {
        Some(port) => Ok(Proxy::resume(port, route, check, Arc::new(on_unreachable))),
        None => Proxy::start(route, check, Arc::new(on_unreachable)).await,
    };
    started.map_err(|error| BrowserError::Lost(format!("the network guard did not start: {error}").into()))
}

async fn new_context(connection: &Connection, proxies: &[Proxy]) -> Result<String> {
    let addresses: Vec<_> = proxies.iter().map(|proxy| format!("socks5://{}", proxy.address)).collect();
    let rules = match &addresses[..] {
        // Where the rules name schemes, WebSockets follow the entry `socks`.
        [requests, web_sockets] => Some(format!("http={requests};https={requests};socks={web_sockets}")),
        _ => addresses.first().cloned(),
    };
    let params = CreateBrowserContextParams {
        dispose_on_detach: Some(true),
        // Without this, loopback goes round the proxy.
        proxy_bypass_list: rules.as_ref().map(|_| "<-loopback>".into()),
        proxy_server: rules,
        ..Default::default()
    };
    match connection.send(BROWSER, params).await {
        Ok(created) => Ok(created.browser_context_id.into()),
        Err(BrowserError::Refused(why)) => {
            let why = format!("the browser opens no context ({why})");
            Err(BrowserError::Lost(Message::with_fix(why, Fix::UseDefaultContext)))
        }
        Err(error) => Err(error),
    }
}

/// Only a target tells which context is the default one.
async fn default_context(connection: &Connection) -> Result<String> {
    let probe = connection.send(BROWSER, CreateTargetParams::new(BLANK)).await?.target_id;
    let info = connection
        .send(BROWSER, GetTargetInfoParams { target_id: Some(probe.clone()) })
        .await?
        .target_info;
    connection.send(BROWSER, CloseTargetParams::new(probe)).await?;
    info.browser_context_id
        .map(String::from)
        .ok_or(BrowserError::Refused("it named no context".into()))
}
