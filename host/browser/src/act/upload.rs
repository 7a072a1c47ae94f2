//! Hands files to a file field.

use super::aim::{Purpose, aim};
use super::drag::DragEvent;
use super::pointer::{Click, click};
use super::target::Target;
use crate::error::{BrowserError, Result, delivered};
use crate::observe::script::NodeHandle;
use crate::tabs::Tabs;
use base64::{Engine, engine::general_purpose::STANDARD};
use bucle_core::files::{blocking, read_capped};
use bucle_core::text::clip;
use bucle_core::{Element, FailureCode, Fix, Message};
use chromiumoxide::cdp::browser_protocol::dom::SetFileInputFilesParams;
use chromiumoxide::cdp::browser_protocol::input::{DispatchDragEventParams, DispatchDragEventType, DragData};
use serde_json::json;
use std::{io, path::PathBuf};

const MAX_FILES: usize = 100;
/// A remote browser gets the files inside one message.
const MAX_REMOTE_UPLOAD: u64 = 32 << 20;

/// One name, or a JSON list of them.
pub fn names_in(given: &str, tabs: &Tabs) -> Vec<String> {
    let list = serde_json::from_str::<Vec<String>>(given)
        .ok()
        .filter(|list| (1..=MAX_FILES).contains(&list.len()));
    list.filter(|_| !tabs.options.uploads.contains_key(given))
        .unwrap_or_else(|| vec![given.into()])
}

fn path_of(name: &str, tabs: &Tabs) -> Result<PathBuf> {
    let downloaded = tabs.state().downloads.path_of(name);
    let reusable = downloaded.clone().filter(|_| tabs.options.reuse_downloads);
    tabs.options.uploads.get(name).cloned().or(reusable).ok_or_else(|| {
        let why = match downloaded {
            Some(_) => Message::with_fix("this run may not upload its downloads", Fix::ReuseDownloads),
            None => {
                Message::with_fix(format!("{:?} is not one of this run's files", clip(name, 100)), Fix::ProvideUpload)
            }
        };
        BrowserError::failed(FailureCode::NotGranted, why)
    })
}

fn unreadable(given: &str, error: io::Error) -> BrowserError {
    BrowserError::failed(FailureCode::Invalid, format!("{given:?} cannot be sent: {error}"))
}

pub async fn whole_paths(paths: Vec<PathBuf>) -> io::Result<Vec<String>> {
    let whole = |path: PathBuf| dunce::canonicalize(path).map(|path| path.to_string_lossy().into_owned());
    blocking(move || paths.into_iter().map(whole).collect()).await
}

/// As if the files were dragged in from another window.
pub async fn drop_on(target: &Target<'_>, given: &str) -> Result<()> {
    const COPY: i64 = 1;
    let tabs = target.tabs;
    if !tabs.has_proxy {
        return Err(BrowserError::failed(
            FailureCode::Invalid,
            "only a launched browser takes a drop; use its file field",
        ));
    }
    let paths = names_in(given, tabs).iter().map(|name| path_of(name, tabs)).collect::<Result<_>>()?;
    let files = Some(whole_paths(paths).await.map_err(|error| unreadable(given, error))?);
    let ((x, y), _) = aim(target, Purpose::Press, None).await?;
    let data = DragData { items: Vec::new(), files, drag_operations_mask: COPY };
    for kind in [DispatchDragEventType::DragEnter, DispatchDragEventType::DragOver, DispatchDragEventType::Drop] {
        let event = DragEvent::from(DispatchDragEventParams::new(kind, x, y, data.clone()));
        delivered(tabs.call(&tabs.session()?, event).await)?;
    }
    Ok(())
}

pub async fn upload(target: &Target<'_>, given: &str) -> Result<()> {
    let tabs = target.tabs;
    let names = names_in(given, tabs);
    let paths = names.iter().map(|name| path_of(name, tabs)).collect::<Result<Vec<_>>>()?;
    let field = file_field(target).await?;
    if paths.len() > 1 && !field.run::<bool>("takesSeveralFiles", json!([])).await? {
        return Err(BrowserError::failed(FailureCode::Invalid, "the field takes only one file"));
    }
    let unreadable = |error| unreadable(given, error);
    if tabs.has_proxy {
        let files = whole_paths(paths).await.map_err(unreadable)?;
        let files = SetFileInputFilesParams { object_id: Some(field.id), ..SetFileInputFilesParams::new(files) };
        return tabs.call(&field.session, files).await.map(drop);
    }
    let most = MAX_REMOTE_UPLOAD / paths.len() as u64;
    let read = move |(name, path): (String, PathBuf)| {
        Ok((name.rsplit('/').next().map(str::to_owned), STANDARD.encode(read_capped(&path, most)?)))
    };
    let files = blocking(move || names.into_iter().zip(paths).map(read).collect::<io::Result<Vec<_>>>()).await;
    delivered(field.run::<()>("attachFiles", json!([files.map_err(unreadable)?])).await)
}

/// Styled uploaders keep their field hidden, so it need not be visible. Anything else has to ask for a file.
async fn file_field<'a>(target: &Target<'a>) -> Result<NodeHandle<'a>> {
    let tabs = target.tabs;
    let view = target.reader.snapshot().await?;
    let node = view.receiver(target.confirm(&view)?);
    let control = view.describe(node);
    if control.is("disabled") {
        return Err(BrowserError::failed(FailureCode::Disabled, format!("{control} is disabled")));
    }
    if control.is_file_field() {
        return target.handle(&view, node).await;
    }
    if leaves_page(&control) {
        return Err(BrowserError::failed(
            FailureCode::WrongKind,
            format!("{control} would leave the page; name the file field"),
        ));
    }
    click(target, Click::default()).await?;
    let opened = tabs.until(|state| state.file_chooser.take());
    match tokio::time::timeout(tabs.limits().target_timeout.0, opened).await {
        Ok(chooser) if chooser.session == view.document_of(node).session => {
            NodeHandle::beside(tabs, &view, node, chooser.backend_id).await
        }
        _ => Err(BrowserError::failed(FailureCode::WrongKind, format!("{control} was clicked, and asked for no file"))),
    }
}

fn leaves_page(control: &Element) -> bool {
    control.is("submits") || control.link.as_ref().is_some_and(|url| url.starts_with("http") && !url.contains('#'))
}
