//! A site, a scripted model and a forbidden server, all on loopback.

use super::process::MODEL_KEY;
use super::{Duration, RUNTIME, Ran, Value, act, bucle, json, plugin};
use axum::body::{Body, Bytes};
use axum::extract::{DefaultBodyLimit, Query, State};
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use base64::Engine;
use futures_util::StreamExt;
use std::collections::{HashMap, VecDeque};
use std::process::Command;
use std::sync::{Arc, Mutex};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, UdpSocket};

/// Pages report what happened to them through `hit`, which is synchronous so that the order holds.
const PRELUDE: &str = "<!doctype html><meta charset=utf-8><script>function hit(what) { const request = new XMLHttpRequest();\
    request.open('GET', '/hit?what=' + encodeURIComponent(what), false); request.send() }</script>";

#[derive(Clone)]
pub struct Answer {
    pub status: u16,
    pub body: String,
    pub delay: Duration,
}

impl Answer {
    pub fn raw(status: u16, body: impl ToString) -> Self {
        Self { status, body: body.to_string(), delay: Duration::ZERO }
    }

    pub fn completion(content: Value, finish: &str) -> Self {
        let usage = json!({"prompt_tokens": 100, "completion_tokens": 10, "cost": 0.01});
        Self::raw(200, json!({"choices": [{"finish_reason": finish, "message": {"content": content}}], "usage": usage}))
    }

    pub fn after(self, milliseconds: u64) -> Self {
        Self { delay: Duration::from_millis(milliseconds), ..self }
    }
}

impl<T: AsRef<str>> From<T> for Answer {
    fn from(content: T) -> Self {
        Self::completion(content.as_ref().into(), "stop")
    }
}

type Script = Box<dyn FnMut(&Value) -> Answer + Send>;

type Route = Box<dyn FnMut(usize) -> Response + Send>;

#[derive(Default)]
struct Seen {
    routes: HashMap<String, (usize, Route)>,
    pages: HashMap<String, String>,
    script: Option<Script>,
    hits: Vec<String>,
    requests: Vec<Value>,
    trespasses: Vec<String>,
    writes: Vec<String>,
    bodies: Vec<String>,
    visits: usize,
}

/// In pages, replies and flags, `$SITE`, `$OTHER` and `$FORBIDDEN` stand for origins. `$OTHER` is the same server
/// under another site's name.
#[derive(Clone)]
pub struct Site {
    pub origin: String,
    pub other: String,
    pub forbidden: String,
    seen: Arc<Mutex<Seen>>,
}

impl Site {
    pub fn new(front_page: impl ToString) -> Self {
        Self::on_port(0, front_page)
    }

    pub fn on_port(port: u16, front_page: impl ToString) -> Self {
        let bind = |port| RUNTIME.block_on(TcpListener::bind(("127.0.0.1", port))).unwrap();
        let listener = bind(port);
        let forbidden = bind(0);
        let (port, forbidden_address) = (listener.local_addr().unwrap().port(), forbidden.local_addr().unwrap());
        let (origin, other) = (format!("http://127.0.0.1:{port}"), format!("http://localhost:{port}"));
        let site = Self { origin, other, forbidden: format!("http://{forbidden_address}"), seen: Arc::default() };
        let router = axum::Router::new()
            .fallback(serve)
            .layer(DefaultBodyLimit::disable())
            .with_state(site.clone());
        RUNTIME.spawn(async { axum::serve(listener, router).await });
        RUNTIME.spawn(watch_forbidden(forbidden, site.clone()));
        site.page("/", front_page)
    }

    pub fn page(self, path: &str, content: impl ToString) -> Self {
        let content = self.fill(&content.to_string());
        self.seen.lock().unwrap().pages.insert(path.into(), content);
        self
    }

    /// `answer` is told how often the path has been asked for before.
    pub fn route<R: IntoResponse>(self, path: &str, mut answer: impl FnMut(usize) -> R + Send + 'static) -> Self {
        let route = Box::new(move |count| answer(count).into_response());
        self.seen.lock().unwrap().routes.insert(path.into(), (0, route));
        self
    }

    /// Served in order, and then `done`.
    pub fn replies(self, replies: impl IntoIterator<Item = Answer>) -> Self {
        let mut replies = VecDeque::from_iter(replies);
        self.script(move |_| replies.pop_front().unwrap_or_else(|| act("done", (), ())))
    }

    pub fn script(self, script: impl FnMut(&Value) -> Answer + Send + 'static) -> Self {
        self.seen.lock().unwrap().script = Some(Box::new(script));
        self
    }

    pub fn fill(&self, text: &str) -> String {
        let text = text.replace("$FORBIDDEN_HOST", self.forbidden.trim_start_matches("http://"));
        text.replace("$SITE", &self.origin)
            .replace("$OTHER", &self.other)
            .replace("$FORBIDDEN", &self.forbidden)
    }

    pub fn hits(&self) -> Vec<String> {
        self.seen.lock().unwrap().hits.clone()
    }

    pub fn requests(&self) -> Vec<Value> {
        self.seen.lock().unwrap().requests.clone()
    }

    pub fn trespasses(&self) -> Vec<String> {
        self.seen.lock().unwrap().trespasses.clone()
    }

    /// The method and path of each request but a GET, and of each WebSocket.
    pub fn writes(&self) -> Vec<String> {
        self.seen.lock().unwrap().writes.clone()
    }

    /// Of its writes.
    pub fn bodies(&self) -> Vec<String> {
        self.seen.lock().unwrap().bodies.clone()
    }

    pub fn visits(&self) -> usize {
        self.seen.lock().unwrap().visits
    }

    fn parts(&self, request: usize) -> Vec<Value> {
        let messages = self.requests()[request]["messages"].as_array().unwrap().clone();
        messages
            .iter()
            .flat_map(|it| it["content"].as_array().cloned().unwrap_or_else(|| vec![json!({"text": it["content"]})]))
            .collect()
    }

    pub fn prompt(&self, request: usize) -> String {
        self.parts(request)
            .iter()
            .filter_map(|part| part["text"].as_str())
            .collect::<Vec<_>>()
            .join("\n")
    }

    pub fn outline(&self, request: usize) -> String {
        self.prompt(request)
            .split_once("Outline:\n")
            .unwrap()
            .1
            .split("</page-data>")
            .next()
            .unwrap()
            .into()
    }

    pub fn last_prompt(&self) -> String {
        self.prompt(self.requests().len() - 1)
    }

    /// Width, height and pixels of a request's first image.
    pub fn image(&self, request: usize) -> (u32, u32, Vec<[u8; 3]>) {
        let url = self
            .parts(request)
            .iter()
            .find_map(|part| part["image_url"]["url"].as_str().map(str::to_owned))
            .unwrap();
        let png = base64::engine::general_purpose::STANDARD.decode(url.split_once(',').unwrap().1).unwrap();
        let mut reader = png::Decoder::new(std::io::Cursor::new(png)).read_info().unwrap();
        let mut bytes = vec![0; reader.output_buffer_size().unwrap()];
        let frame = reader.next_frame(&mut bytes).unwrap();
        (frame.width, frame.height, bytes.chunks(frame.color_type.samples()).map(|it| [it[0], it[1], it[2]]).collect())
    }

    pub fn model_url(&self) -> String {
        format!("{}/v1", self.origin)
    }

    pub fn with_model<'a>(&self, command: &'a mut Command) -> &'a mut Command {
        command
            .args(["--model-url", &self.model_url(), "--model", "scripted"])
            .env("BUCLE_MODEL_KEY", MODEL_KEY)
    }

    /// `bucle run` on the front page, with the scripted model.
    pub fn command(&self, goal: &str, flags: &[&str]) -> Command {
        let mut command = bucle(&["run", goal, "--json"]);
        if !flags.contains(&"--url") {
            command.args(["--url", &self.origin]);
        }
        self.with_model(&mut command).args(flags.iter().map(|flag| self.fill(flag)));
        command
    }

    pub fn run(&self, goal: &str, flags: &[&str]) -> Ran {
        Ran::of(&mut self.command(goal, flags))
    }

    pub fn task_command(&self, flags: &[&str]) -> Command {
        self.command(&plugin("task"), &[&["--set", "instruction=Do it."], flags].concat())
    }

    pub fn task(&self, flags: &[&str]) -> Ran {
        Ran::of(&mut self.task_command(flags))
    }

    pub fn probe_command(&self, script: Value, flags: &[&str]) -> Command {
        self.command(&plugin("probe-goal"), &[&["--set", &format!("script={script}")], flags].concat())
    }

    pub fn probe(&self, script: Value, flags: &[&str]) -> Ran {
        Ran::of(&mut self.probe_command(script, flags))
    }

    async fn complete(&self, headers: &HeaderMap, body: &[u8]) -> Response {
        if headers.get("authorization").is_none_or(|given| *given != format!("Bearer {MODEL_KEY}")) {
            return StatusCode::UNAUTHORIZED.into_response();
        }
        let request: Value = serde_json::from_slice(body).unwrap();
        let answer = {
            let seen = &mut *self.seen.lock().unwrap();
            seen.requests.push(request.clone());
            seen.script.as_mut().map_or_else(|| act("done", (), ()), |script| script(&request))
        };
        tokio::time::sleep(answer.delay).await;
        (StatusCode::from_u16(answer.status).unwrap(), [("retry-after", "0")], self.fill(&answer.body)).into_response()
    }
}

async fn serve(
    State(site): State<Site>,
    method: Method,
    uri: Uri,
    Query(query): Query<HashMap<String, String>>,
    headers: HeaderMap,
    body: Bytes,
) -> Response {
    tokio::time::sleep(Duration::from_millis(query.get("delay").map_or(0, |delay| delay.parse().unwrap()))).await;
    if uri.path() == "/v1/chat/completions" {
        return site.complete(&headers, &body).await;
    }
    let mut seen = site.seen.lock().unwrap();
    seen.visits += 1;
    if ![Method::GET, Method::OPTIONS].contains(&method) || headers.contains_key("upgrade") {
        seen.writes.push(format!("{method} {}", uri.path()));
        seen.bodies.push(String::from_utf8_lossy(&body).into());
    }
    if let Some((count, route)) = seen.routes.get_mut(uri.path()) {
        *count += 1;
        return route(*count - 1);
    }
    let page = seen.pages.get(uri.path()).cloned().unwrap_or_default();
    match (uri.path(), uri.path().rsplit('.').next().unwrap()) {
        ("/hit", _) => {
            seen.hits.push(query["what"].clone());
            StatusCode::OK.into_response()
        }
        ("/redirect", _) => (StatusCode::FOUND, [("location", query["to"].clone())]).into_response(),
        ("/stream", _) => {
            let endless = futures_util::stream::iter([Ok::<_, std::io::Error>("data: 1\n\n")])
                .chain(futures_util::stream::pending());
            ([("content-type", "text/event-stream")], Body::from_stream(endless)).into_response()
        }
        ("/file", _) => {
            ([("content-disposition", format!("attachment; filename=\"{}\"", query["name"]))], page).into_response()
        }
        (_, "js") => ([("content-type", "text/javascript")], page).into_response(),
        (_, "css") => ([("content-type", "text/css")], page).into_response(),
        _ => ([("content-type", "text/html")], format!("{PRELUDE}{page}")).into_response(),
    }
}

/// Notes the first line of whatever arrives, by TCP or UDP.
async fn watch_forbidden(listener: TcpListener, site: Site) {
    let (udp, seen) = (UdpSocket::bind(listener.local_addr().unwrap()).await, site.seen.clone());
    tokio::spawn(async move {
        while let Ok(udp) = &udp
            && udp.recv(&mut [0; 2048]).await.is_ok()
        {
            seen.lock().unwrap().trespasses.push("GET /webrtc ".into());
        }
    });
    while let Ok((mut client, _)) = listener.accept().await {
        let seen = site.seen.clone();
        tokio::spawn(async move {
            let mut sent = [0; 4096];
            if let Ok(length @ 1..) = client.read(&mut sent).await {
                seen.lock()
                    .unwrap()
                    .trespasses
                    .push(String::from_utf8_lossy(&sent[..length]).lines().next().unwrap().into());
                let _ = client.write_all(b"HTTP/1.1 204 No Content\r\nconnection: close\r\n\r\n").await;
            }
        });
    }
}
