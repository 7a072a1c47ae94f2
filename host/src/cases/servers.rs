//! A case's site and model, on loopback, for as long as the case runs.

use super::file::{Origins, START_PAGE, as_text};
use axum::Router;
use axum::extract::DefaultBodyLimit;
use axum::http::{StatusCode, Uri, header};
use axum::response::{IntoResponse, Json, Response};
use bucle_core::files::{blocking, read_capped, read_text_file};
use bucle_core::{ModelApi, lock};
use mime_guess::mime;
use serde_json::{Value, json};
use std::collections::VecDeque;
use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, Mutex};
use tokio::net::TcpListener;
use tokio_util::task::AbortOnDropHandle;

const MAX_FILE: u64 = 64 << 20;

type Serving = AbortOnDropHandle<std::io::Result<()>>;

async fn listen() -> std::io::Result<(TcpListener, String)> {
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let origin = format!("http://{}", listener.local_addr()?);
    Ok((listener, origin))
}

fn serve(listener: TcpListener, router: Router) -> Serving {
    AbortOnDropHandle::new(tokio::spawn(axum::serve(listener, router.layer(DefaultBodyLimit::disable())).into_future()))
}

pub struct Pages {
    pub origins: Origins,
    _serving: [Serving; 2],
}

/// Any method gets the file, so that a form can lead to one.
fn file_at(folder: &Path, uri: &Uri, origins: &Origins) -> Option<Response> {
    let decoded = percent_encoding::percent_decode_str(uri.path()).decode_utf8().ok()?;
    let relative = PathBuf::from(decoded.trim_start_matches('/'));
    if !relative.components().all(|part| matches!(part, Component::Normal(_))) {
        return None;
    }
    let mut path = folder.join(relative);
    if path.is_dir() {
        path.push(START_PAGE);
    }
    let kind = mime_guess::from_path(&path).first_or_octet_stream();
    if kind.type_() == mime::TEXT {
        let text = origins.fill_in(&read_text_file(&path).ok()?);
        return Some(([(header::CONTENT_TYPE, format!("{kind}; charset=utf-8"))], text).into_response());
    }
    Some(([(header::CONTENT_TYPE, kind.to_string())], read_capped(&path, MAX_FILE).ok()?).into_response())
}

impl Pages {
    pub async fn serve(folder: &Path) -> std::io::Result<Self> {
        let (first, site) = listen().await?;
        let (second, other) = listen().await?;
        let origins = Origins { site, other };
        let folder = folder.to_owned();
        let served = origins.clone();
        let router = Router::new().fallback(async move |uri: Uri| {
            let found = blocking(move || file_at(&folder, &uri, &served)).await;
            found.unwrap_or_else(|| (StatusCode::NOT_FOUND, "The case has no such file.").into_response())
        });
        Ok(Self { origins, _serving: [serve(first, router.clone()), serve(second, router)] })
    }
}

pub struct ScriptedModel {
    pub url: String,
    replies: Arc<Mutex<VecDeque<Value>>>,
    _serving: Serving,
}

impl ScriptedModel {
    /// With a vendor's API, each reply is the whole body that the vendor would send.
    pub async fn serve(replies: Vec<Value>, api: ModelApi) -> std::io::Result<Self> {
        let (listener, url) = listen().await?;
        let replies = Arc::new(Mutex::new(VecDeque::from(replies)));
        let left = replies.clone();
        let router = Router::new().fallback(async move |_request: axum::body::Bytes| match lock(&left).pop_front() {
            Some(reply) if api == ModelApi::Chat => {
                Json(json!({"choices": [{"message": {"content": as_text(&reply)}}]})).into_response()
            }
            Some(body) => as_text(&body).into_response(),
            None => (StatusCode::GONE, "it was asked once more than the case has replies").into_response(),
        });
        Ok(Self { url, replies, _serving: serve(listener, router) })
    }

    pub fn replies_left(&self) -> usize {
        lock(&self.replies).len()
    }
}
