//! Hands a file to a file field.

use super::pointer::{Click, click};
use super::target::Target;
use crate::error::{BrowserError, Result, delivered};
use crate::observe::script::NodeHandle;
use base64::{Engine, engine::general_purpose::STANDARD};
use bucle_core::files::{blocking, read_capped};
use bucle_core::text::clip;
use bucle_core::{Element, FailureCode, Fix, Message};
use chromiumoxide::cdp::browser_protocol::dom::SetFileInputFilesParams;
use serde_json::json;

/// A remote browser gets the file inside one message.
const MAX_REMOTE_UPLOAD: u64 = 32 << 20;

pub async fn upload(target: &Target<'_>, name: &str) -> Result<()> {
    let tabs = target.tabs;
    let downloaded = tabs.state().downloads.path_of(name);
    let reusable = downloaded.clone().filter(|_| tabs.options.reuse_downloads);
    let Some(path) = tabs.options.uploads.get(name).cloned().or(reusable) else {
        let why = match downloaded {
            Some(_) => Message::with_fix("this run may not upload its downloads", Fix::ReuseDownloads),
            None => {
                Message::with_fix(format!("{:?} is not one of this run's files", clip(name, 100)), Fix::ProvideUpload)
            }
        };
        return Err(BrowserError::failed(FailureCode::NotGranted, why));
    };
    let field = file_field(target).await?;
    let unreadable =
        |error| BrowserError::failed(FailureCode::Invalid, format!("the file {name:?} cannot be sent: {error}"));
    if tabs.has_proxy {
        let path = tokio::fs::canonicalize(path).await.map_err(unreadable)?;
        let files = SetFileInputFilesParams::new(vec![path.to_string_lossy().into()]);
        return tabs
            .call(&field.session, SetFileInputFilesParams { object_id: Some(field.id), ..files })
            .await
            .map(drop);
    }
    let content = blocking(move || read_capped(&path, MAX_REMOTE_UPLOAD)).await.map_err(unreadable)?;
    delivered(field.run::<()>("attachFile", json!([name, STANDARD.encode(content)])).await)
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
