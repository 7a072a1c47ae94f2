//! One connection to a browser, shared by all its sessions.

use crate::error::{BrowserError, Result};
use bucle_core::{Message, lock};
use chromiumoxide::Command;
use chromiumoxide::cdp::browser_protocol::fetch::EventRequestPaused;
use chromiumoxide::cdp::browser_protocol::inspector::EventTargetCrashed;
use chromiumoxide::cdp::browser_protocol::target::{
    DetachFromTargetParams, EventAttachedToTarget, EventDetachedFromTarget, SetAutoAttachParams, TargetInfo,
};
use chromiumoxide::cdp::js_protocol::runtime::RunIfWaitingForDebuggerParams;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::value::RawValue;
use std::collections::HashMap;
use std::marker::PhantomData;
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, ready};
use tokio::sync::{mpsc, oneshot};
use tokio_util::sync::CancellationToken;

/// The session of the browser itself.
pub const BROWSER: &str = "";
/// Events trigger commands, so a page could pile them up behind a slow socket.
const MAX_QUEUED: usize = 50_000;

/// Attaches to every new target, and holds it until it is resumed. A filter would leave the rest waiting for ever.
pub fn auto_attach() -> SetAutoAttachParams {
    SetAutoAttachParams { flatten: Some(true), ..SetAutoAttachParams::new(true, true) }
}

/// An event that has not been parsed yet. Most never are.
pub struct RawEvent<'a> {
    pub session: &'a str,
    pub method: &'a str,
    pub(super) params: &'a RawValue,
}

impl RawEvent<'_> {
    /// The generated types refuse values that they don't know, which must cost this one event and no more.
    pub fn parse<T: DeserializeOwned>(&self) -> Option<T> {
        let parsed = serde_json::from_str(self.params.get());
        // The parser's own message could quote the page.
        parsed
            .inspect_err(|_| tracing::debug!(method = self.method, "an event was not understood"))
            .ok()
    }
}

/// Hears a context's events. It is called on the reader's task, so it has seen every event that came before a reply.
pub trait Listener: Send + Sync {
    fn on_event(self: Arc<Self>, event: &RawEvent);
    /// Whether a new tab or worker of the context is the listener's own.
    fn claims(&self, target: &TargetInfo) -> bool;
    /// Whether a frame or worker is, or was, one of the context's.
    fn has_frame(&self, frame: &str) -> bool;
    fn on_close(&self, why: &Message);
}

struct Pending {
    session: String,
    reply: oneshot::Sender<Result<Box<RawValue>>>,
}

#[derive(Default)]
struct Routes {
    last_id: u64,
    pending: HashMap<u64, Pending>,
    contexts: HashMap<String, Arc<dyn Listener>>,
    /// The context of each session.
    sessions: HashMap<String, String>,
    closed: Option<Message>,
}

impl Routes {
    fn listener_of(&self, session: &str) -> Option<Arc<dyn Listener>> {
        self.contexts.get(self.sessions.get(session)?).cloned()
    }

    /// The browser never answers the calls of a session that is gone.
    fn fail_calls_of(&mut self, session: &str) {
        for (_, call) in self.pending.extract_if(|_, call| call.session == session) {
            let _ = call.reply.send(Err(session_gone()));
        }
    }
}

fn session_gone() -> BrowserError {
    BrowserError::Refused("the tab or frame has closed".into())
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Outgoing<'a, C> {
    id: u64,
    method: &'a str,
    params: C,
    #[serde(skip_serializing_if = "str::is_empty")]
    session_id: &'a str,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Incoming<'a> {
    id: Option<u64>,
    #[serde(default)]
    session_id: String,
    method: Option<String>,
    #[serde(borrow)]
    params: Option<&'a RawValue>,
    #[serde(borrow)]
    result: Option<&'a RawValue>,
    error: Option<serde_json::Value>,
}

#[derive(Clone)]
pub struct Connection {
    outgoing: mpsc::Sender<String>,
    routes: Arc<Mutex<Routes>>,
    pub(super) closing: CancellationToken,
    pub(super) pausing_users: Arc<Mutex<super::pausing::PausingUsers>>,
}

impl Connection {
    /// Also returns what the transport is to send.
    pub(super) fn new() -> (Self, mpsc::Receiver<String>) {
        let (outgoing, queue) = mpsc::channel(MAX_QUEUED);
        (
            Self { outgoing, routes: Arc::default(), closing: CancellationToken::new(), pausing_users: Arc::default() },
            queue,
        )
    }

    /// Sends at once, so calls that are made before the first await share a round trip.
    pub fn send<C: Command>(&self, session: &str, command: C) -> Call<C::Response> {
        let (sender, reply) = oneshot::channel();
        let mut routes = lock(&self.routes);
        let mut id = 0;
        if let Some(why) = &routes.closed {
            let _ = sender.send(Err(BrowserError::Lost(why.clone())));
        } else if session != BROWSER && !routes.sessions.contains_key(session) {
            let _ = sender.send(Err(session_gone()));
        } else if let Some(queued) = self.enqueue(&mut routes, session, command) {
            id = queued;
            routes.pending.insert(id, Pending { session: session.into(), reply: sender });
        }
        Call { ticket: PendingGuard { id, routes: self.routes.clone() }, reply, reads_as: PhantomData }
    }

    /// For a command whose failure changes nothing, such as an answer to a request that has been cancelled.
    pub fn send_and_forget(&self, session: &str, command: impl Command) {
        self.enqueue(&mut lock(&self.routes), session, command);
    }

    fn enqueue(&self, routes: &mut Routes, session: &str, command: impl Command) -> Option<u64> {
        routes.last_id += 1;
        let id = routes.last_id;
        let method = command.identifier();
        // Parameters hold secrets and cookies, and are never logged.
        tracing::trace!(id, "sending {method}");
        let message = serde_json::to_string(&Outgoing { id, method: &method, params: command, session_id: session });
        self.outgoing.try_send(message.ok()?).ok()?;
        Some(id)
    }

    pub fn listen(&self, context: &str, listener: Arc<dyn Listener>) {
        lock(&self.routes).contexts.insert(context.to_owned(), listener);
    }

    /// For a session that an earlier listener of the context has left attached.
    pub fn listen_to_session(&self, context: &str, session: &str) {
        lock(&self.routes).sessions.insert(session.to_owned(), context.to_owned());
    }

    pub fn stop_listening(&self, context: &str) {
        let mut routes = lock(&self.routes);
        let sessions: Vec<_> = routes.sessions.extract_if(|_, owner| owner == context).collect();
        for (session, _) in sessions {
            routes.fail_calls_of(&session);
        }
        routes.contexts.remove(context);
    }

    pub(super) fn listeners(&self) -> Vec<Arc<dyn Listener>> {
        lock(&self.routes).contexts.values().cloned().collect()
    }

    pub fn is_attached(&self, session: &str) -> bool {
        lock(&self.routes).sessions.contains_key(session)
    }

    pub fn is_open(&self) -> bool {
        lock(&self.routes).closed.is_none()
    }

    /// Fails every call in flight, and every later one.
    pub fn close(&self, why: Message) {
        let mut routes = lock(&self.routes);
        let why = routes.closed.get_or_insert(why).clone();
        for (_, call) in routes.pending.drain() {
            let _ = call.reply.send(Err(BrowserError::Lost(why.clone())));
        }
        let listeners = std::mem::take(&mut routes.contexts);
        drop(routes);
        for listener in listeners.values() {
            listener.on_close(&why);
        }
        self.closing.cancel();
    }

    pub(super) fn receive(&self, bytes: &[u8]) {
        // Checking is much faster than converting, and almost always enough.
        let text = std::str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Into::into);
        let text = bucle_core::net::mend_surrogates(&text);
        // Raw values are skipped without recursion, so a deep one fails only the call that reads it.
        let Ok(message) = serde_json::from_str::<Incoming>(&text) else { return };
        if let Some(method) = &message.method {
            let params = message.params.unwrap_or(RawValue::NULL);
            return self.route(&RawEvent { session: &message.session_id, method, params });
        }
        let Some(call) = message.id.and_then(|id| lock(&self.routes).pending.remove(&id)) else { return };
        let reply = message.result.map(ToOwned::to_owned).ok_or_else(|| {
            let error = message.error.unwrap_or_default();
            BrowserError::Refused(error["message"].as_str().unwrap_or("no reason given").into())
        });
        let _ = call.reply.send(reply);
    }

    fn route(&self, event: &RawEvent) {
        match event.method {
            EventAttachedToTarget::IDENTIFIER => self.on_attached(event),
            EventDetachedFromTarget::IDENTIFIER => self.on_detached(event),
            EventRequestPaused::IDENTIFIER if event.session == BROWSER => self.on_browser_request(event),
            // Downloads are told without their context.
            method if event.session == BROWSER && method.starts_with("Browser.") => {
                for listener in self.listeners() {
                    listener.on_event(event);
                }
            }
            method => {
                let listener = lock(&self.routes).listener_of(event.session);
                if let Some(listener) = listener {
                    listener.on_event(event);
                }
                if method == EventTargetCrashed::IDENTIFIER {
                    lock(&self.routes).fail_calls_of(event.session);
                }
            }
        }
    }

    fn on_attached(&self, event: &RawEvent) {
        let Some(attached) = event.parse::<EventAttachedToTarget>() else { return };
        let child = attached.session_id.inner();
        let context = match event.session {
            BROWSER => attached.target_info.browser_context_id.clone().map(String::from),
            parent => lock(&self.routes).sessions.get(parent).cloned(),
        };
        let listener = context.as_ref().and_then(|context| lock(&self.routes).contexts.get(context).cloned());
        let listener = listener.filter(|listener| event.session != BROWSER || listener.claims(&attached.target_info));
        let mut routes = lock(&self.routes);
        let Some((context, listener)) = context.zip(listener) else {
            // Someone else's target: let it go, untouched.
            self.enqueue(&mut routes, child, RunIfWaitingForDebuggerParams {});
            self.enqueue(&mut routes, event.session, DetachFromTargetParams { session_id: Some(attached.session_id) });
            return;
        };
        routes.sessions.insert(child.clone(), context);
        drop(routes);
        listener.on_event(event);
    }

    fn on_detached(&self, event: &RawEvent) {
        let Some(detached) = event.parse::<EventDetachedFromTarget>() else { return };
        let child = detached.session_id.inner();
        let listener = lock(&self.routes).listener_of(child);
        lock(&self.routes).sessions.remove(child);
        if let Some(listener) = listener {
            listener.on_event(event);
        }
        lock(&self.routes).fail_calls_of(child);
    }
}

/// Stops waiting for a reply when its call is dropped.
struct PendingGuard {
    id: u64,
    routes: Arc<Mutex<Routes>>,
}

impl Drop for PendingGuard {
    fn drop(&mut self) {
        lock(&self.routes).pending.remove(&self.id);
    }
}

/// A command that has been sent.
#[must_use = "use `send_and_forget` where the reply does not matter"]
pub struct Call<T> {
    ticket: PendingGuard,
    reply: oneshot::Receiver<Result<Box<RawValue>>>,
    reads_as: PhantomData<fn() -> T>,
}

impl<T> Call<T> {
    /// Reads the reply as a type of our own: one that is faster, or that refuses less, than the generated one.
    pub fn read_as<U>(self) -> Call<U> {
        Call { ticket: self.ticket, reply: self.reply, reads_as: PhantomData }
    }

    /// For a reply that only says that the command worked.
    pub fn into_receipt(self) -> Call<serde::de::IgnoredAny> {
        self.read_as()
    }
}

impl<T: DeserializeOwned> Future for Call<T> {
    type Output = Result<T>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Result<T>> {
        let reply = ready!(Pin::new(&mut self.reply).poll(context));
        let reply = reply.map_err(|_| BrowserError::Lost("the browser takes no more commands".into()))??;
        let parsed = serde_json::from_str(reply.get());
        Poll::Ready(parsed.map_err(|error| BrowserError::Refused(format!("an unreadable answer: {error}"))))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use chromiumoxide::cdp::browser_protocol::browser::EventDownloadProgress;
    use chromiumoxide::cdp::browser_protocol::browser::GetVersionParams;

    #[tokio::test]
    async fn awkward_replies_still_end_their_call() {
        let (connection, _queue) = Connection::new();
        let [deep, broken, unanswered] = [(); 3].map(|()| connection.send(BROWSER, GetVersionParams {}));
        connection.receive(format!(r#"{{"id":1,"result":{}{}}}"#, "[".repeat(5000), "]".repeat(5000)).as_bytes());
        connection.receive(b"{\"id\":2,\"result\":\"\\ud83c\xff\"}");
        connection.receive(br#"{"method":"Captcha.detected","params":7}"#);
        connection.close("gone".into());
        assert_eq!(deep.read_as::<Box<RawValue>>().await.unwrap().get().len(), 10_000);
        assert_eq!(broken.read_as::<String>().await.unwrap(), "\u{fffd}\u{fffd}");
        assert!(matches!(unanswered.await, Err(BrowserError::Lost(why)) if why.text == "gone"));
    }

    #[derive(Default)]
    struct Guids(Mutex<Vec<String>>);

    impl Listener for Guids {
        fn on_event(self: Arc<Self>, event: &RawEvent) {
            lock(&self.0).extend(event.parse::<EventDownloadProgress>().map(|progress| progress.guid));
        }

        fn claims(&self, _: &TargetInfo) -> bool {
            false
        }

        fn has_frame(&self, _: &str) -> bool {
            false
        }

        fn on_close(&self, _: &Message) {}
    }

    #[test]
    fn an_event_with_an_unknown_value_costs_only_itself() {
        let (connection, _queue) = Connection::new();
        let heard = Arc::new(Guids::default());
        connection.listen("context", heard.clone());
        for (guid, state) in [("a", "completed"), ("b", "teleported"), ("c", "canceled")] {
            let params = serde_json::json!({"guid": guid, "state": state, "totalBytes": 0, "receivedBytes": 0});
            connection.receive(format!(r#"{{"method":"Browser.downloadProgress","params":{params}}}"#).as_bytes());
        }
        assert_eq!(*lock(&heard.0), ["a", "c"]);
    }
}
