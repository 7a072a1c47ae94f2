//! One connection to a browser, shared by all its sessions. The empty session is the browser itself.

mod transport;

pub use transport::{MAX_MESSAGE, over_pipe, over_websocket};

use crate::domain::lock;
use serde::Deserialize;
use serde_json::{Value, json, value::RawValue};
use std::collections::HashMap;
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll};
use tokio::sync::{mpsc, oneshot};
use tokio_util::sync::CancellationToken;

/// Events trigger commands, so a page could pile them up behind a slow socket.
const MAX_QUEUED: usize = 50_000;

#[derive(Debug, Clone, thiserror::Error)]
pub enum CdpError {
    #[error("{0}")]
    Refused(String),
    #[error("{0}")]
    Closed(String),
}

/// Hears a context's events. It is called on the reader's task, so it has seen every event that came before a reply.
pub trait Listener: Send + Sync {
    fn on_event(&self, session: &str, method: &str, params: &RawValue);
    fn on_close(&self, why: &str);
}

type Reply = Result<Box<RawValue>, CdpError>;

#[derive(Default)]
struct Routes {
    last_id: u64,
    pending: HashMap<u64, (String, oneshot::Sender<Reply>)>,
    contexts: HashMap<String, Arc<dyn Listener>>,
    /// The context of each session.
    sessions: HashMap<String, String>,
    closed: Option<String>,
}

#[derive(Clone)]
pub struct Connection {
    outgoing: mpsc::Sender<String>,
    routes: Arc<Mutex<Routes>>,
    closing: CancellationToken,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Message<'a> {
    id: Option<u64>,
    #[serde(default)]
    session_id: String,
    method: Option<String>,
    #[serde(borrow)]
    params: Option<&'a RawValue>,
    #[serde(borrow)]
    result: Option<&'a RawValue>,
    error: Option<Value>,
}

impl Connection {
    fn new() -> (Self, mpsc::Receiver<String>) {
        let (outgoing, queue) = mpsc::channel(MAX_QUEUED);
        (Self { outgoing, routes: Arc::default(), closing: CancellationToken::new() }, queue)
    }

    /// Sends at once, so calls that are made before the first await share a round trip. Drop it to ignore the reply.
    pub fn send(&self, session: &str, method: &str, params: Value) -> Call {
        let (sender, reply) = oneshot::channel();
        let mut routes = lock(&self.routes);
        routes.last_id += 1;
        let id = routes.last_id;
        let mut message = json!({"id": id, "method": method});
        message["params"] = params;
        if !session.is_empty() {
            message["sessionId"] = session.into();
        }
        if let Some(why) = &routes.closed {
            let _ = sender.send(Err(CdpError::Closed(why.clone())));
        } else if !session.is_empty() && !routes.sessions.contains_key(session) && !method.contains("runIfWaiting") {
            let _ = sender.send(Err(CdpError::Refused("the tab or frame has closed".into())));
        } else if self.outgoing.try_send(message.to_string()).is_ok() {
            routes.pending.insert(id, (session.to_owned(), sender));
        }
        Call { id, reply, routes: self.routes.clone() }
    }

    pub fn listen(&self, context: &str, listener: Arc<dyn Listener>) {
        lock(&self.routes).contexts.insert(context.to_owned(), listener);
    }

    pub fn stop_listening(&self, context: &str) {
        let mut routes = lock(&self.routes);
        routes.sessions.retain(|_, owner| owner != context);
        routes.contexts.remove(context);
    }

    pub fn why_closed(&self) -> Option<String> {
        lock(&self.routes).closed.clone()
    }

    /// Fails every call in flight, and every later one.
    pub fn close(&self, why: &str) {
        let mut routes = lock(&self.routes);
        let why = routes.closed.get_or_insert_with(|| why.to_owned()).clone();
        routes.pending.drain().for_each(|(_, (_, call))| _ = call.send(Err(CdpError::Closed(why.clone()))));
        let listeners = std::mem::take(&mut routes.contexts);
        drop(routes);
        listeners.values().for_each(|listener| listener.on_close(&why));
        self.closing.cancel();
    }

    fn receive(&self, bytes: &[u8]) {
        let text = std::str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Into::into);
        let text = crate::net::mend_surrogates(&text);
        // Raw values are skipped without recursion, so a deep one fails only the call that reads it.
        let Ok(message) = serde_json::from_str::<Message>(&text) else { return };
        if let Some((_, call)) = message.id.and_then(|id| lock(&self.routes).pending.remove(&id)) {
            let why = |error: Value| CdpError::Refused(error["message"].as_str().unwrap_or("no reason given").into());
            let _ =
                call.send(message.result.map(ToOwned::to_owned).ok_or_else(|| why(message.error.unwrap_or_default())));
        } else if let Some(method) = &message.method {
            self.route(&message.session_id, method, message.params.unwrap_or(RawValue::NULL));
        }
    }

    fn route(&self, session: &str, method: &str, params: &RawValue) {
        let is_about_target = method.starts_with("Target.");
        let about: Value =
            is_about_target.then(|| serde_json::from_str(params.get()).ok()).flatten().unwrap_or_default();
        let child = about["sessionId"].as_str().unwrap_or_default();
        let mut routes = lock(&self.routes);
        let context = match (method, session) {
            ("Target.attachedToTarget", "") => about["targetInfo"]["browserContextId"].as_str().map(str::to_owned),
            ("Target.detachedFromTarget", _) => routes.sessions.remove(child),
            _ => routes.sessions.get(session).cloned(),
        };
        let listeners: Vec<_> = match &context {
            Some(context) => routes.contexts.get(context).cloned().into_iter().collect(),
            None if method.starts_with("Browser.") => routes.contexts.values().cloned().collect(),
            None => Vec::new(),
        };
        if let Some(context) = context.filter(|_| method == "Target.attachedToTarget" && !listeners.is_empty()) {
            routes.sessions.insert(child.to_owned(), context);
        }
        // The browser never answers the calls of a session that is gone.
        let gone = match method {
            "Target.detachedFromTarget" => Some(child),
            "Inspector.targetCrashed" => Some(session),
            _ => None,
        };
        let unanswered: Vec<_> = match gone {
            Some(gone) => routes.pending.extract_if(|_, (session, _)| session == gone).collect(),
            None => Vec::new(),
        };
        drop(routes);
        listeners.iter().for_each(|listener| listener.on_event(session, method, params));
        for (_, (_, call)) in unanswered {
            let _ = call.send(Err(CdpError::Refused("the tab or frame has closed".into())));
        }
        // Someone else's target: let it go, untouched.
        if method == "Target.attachedToTarget" && listeners.is_empty() {
            self.send(child, "Runtime.runIfWaitingForDebugger", json!({}));
            self.send(session, "Target.detachFromTarget", json!({"sessionId": child}));
        }
    }
}

/// A command that has been sent.
pub struct Call {
    id: u64,
    reply: oneshot::Receiver<Reply>,
    routes: Arc<Mutex<Routes>>,
}

impl Future for Call {
    type Output = Reply;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Reply> {
        let unsent = |_| Err(CdpError::Closed("the browser takes no more commands".into()));
        Pin::new(&mut self.reply).poll(context).map(|reply| reply.unwrap_or_else(unsent))
    }
}

impl Drop for Call {
    fn drop(&mut self) {
        lock(&self.routes).pending.remove(&self.id);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn awkward_replies_still_end_their_call() {
        let (connection, _queue) = Connection::new();
        let [deep, broken, unanswered] = [(); 3].map(|()| connection.send("", "Any.method", json!({})));
        connection.receive(format!(r#"{{"id":1,"result":{}{}}}"#, "[".repeat(5000), "]".repeat(5000)).as_bytes());
        connection.receive(b"{\"id\":2,\"result\":\"\\ud83c\xff\"}");
        connection.receive(br#"{"method":"Captcha.detected","params":7}"#);
        connection.close("gone");
        assert_eq!(deep.await.unwrap().get().len(), 10_000);
        assert_eq!(serde_json::from_str::<String>(broken.await.unwrap().get()).unwrap(), "\u{fffd}\u{fffd}");
        assert!(matches!(unanswered.await, Err(CdpError::Closed(why)) if why == "gone"));
    }
}
