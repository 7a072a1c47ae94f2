//! Saved logins, in Playwright's storage-state format.

use super::connection::BROWSER;
use super::error::{BrowserError, Result};
use super::tabs::Tabs;
use anyhow::Context as _;
use chromiumoxide::cdp::browser_protocol::network::{CookieParam, SetBypassServiceWorkerParams};
use chromiumoxide::cdp::browser_protocol::page::{NavigateParams, ResetNavigationHistoryParams};
use chromiumoxide::cdp::browser_protocol::storage::{GetCookiesParams, SetCookiesParams};
use chromiumoxide::cdp::js_protocol::runtime::EvaluateParams;
use serde::{Deserialize, Serialize};
use serde_json::json;
use std::{io::Write, path::Path};

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Cookie {
    name: String,
    value: String,
    domain: String,
    #[serde(default = "root_path")]
    path: String,
    /// Seconds since 1970, or -1 for the session.
    #[serde(default = "session_only")]
    expires: f64,
    #[serde(default)]
    http_only: bool,
    #[serde(default)]
    secure: bool,
    #[serde(default = "lax")]
    same_site: String,
}

fn root_path() -> String {
    "/".into()
}

fn session_only() -> f64 {
    -1.0
}

fn lax() -> String {
    "Lax".into()
}

#[derive(Clone, Serialize, Deserialize)]
struct StorageItem {
    name: String,
    value: String,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Storage {
    origin: String,
    #[serde(default)]
    local_storage: Vec<StorageItem>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Login {
    cookies: Vec<Cookie>,
    #[serde(default)]
    origins: Vec<Storage>,
}

impl Login {
    pub fn read(path: &Path) -> anyhow::Result<Self> {
        // The parser's own message could quote a cookie.
        serde_json::from_str(&crate::files::read_text_file(path)?).map_err(|error| {
            let file = path.display();
            let line = error.line();
            anyhow::anyhow!("{file} is no storage-state file (line {line}); it needs `cookies` and `origins`")
        })
    }

    /// Replaces the file whole, readable by its owner alone.
    pub fn write(&self, path: &Path) -> anyhow::Result<()> {
        let write = || {
            let path = std::path::absolute(path)?;
            let mut file = tempfile::NamedTempFile::new_in(path.parent().context("it is a folder")?)?;
            file.write_all(&serde_json::to_vec_pretty(self)?)?;
            anyhow::Ok(file.persist(path).map(drop)?)
        };
        write().with_context(|| format!("cannot save the login to {}", path.display()))
    }
}

pub async fn load(tabs: &Tabs, login: &Login) -> Result<()> {
    // A stored cookie is spelt as the browser takes it.
    let cookies = serde_json::from_value::<Vec<CookieParam>>(json!(login.cookies));
    let cookies =
        cookies.map_err(|_| BrowserError::Lost("a saved cookie's `sameSite` is not Strict, Lax or None".into()))?;
    // The generated type leaves an empty list out, which the browser refuses.
    if !cookies.is_empty() {
        tabs.call(BROWSER, SetCookiesParams { cookies, browser_context_id: tabs.context_id() })
            .await?;
    }
    for storage in login.origins.iter().filter(|storage| !storage.local_storage.is_empty()) {
        swap_storage(tabs, &storage.origin, &storage.local_storage).await?;
    }
    tabs.show_blank_page().await?;
    // At worst, `back` leads to a page of a granted origin.
    tabs.send_and_forget(&tabs.session()?, ResetNavigationHistoryParams {});
    Ok(())
}

/// Leaves the page: call it last.
pub async fn save(tabs: &Tabs) -> Result<Login> {
    let cookies = tabs.send(BROWSER, GetCookiesParams { browser_context_id: tabs.context_id() });
    let mut login: Login = tabs.reply(cookies.read_as()).await?;
    tabs.call(&tabs.session()?, SetBypassServiceWorkerParams::new(true)).await?;
    let visited = tabs.state().visited_origins.clone();
    for origin in visited {
        let local_storage = swap_storage(tabs, &origin, &[]).await?;
        if !local_storage.is_empty() {
            login.origins.push(Storage { origin, local_storage });
        }
    }
    Ok(login)
}

/// Adds to an origin's local storage and returns all of it, by way of a blank page that the host serves itself.
async fn swap_storage(tabs: &Tabs, origin: &str, added: &[StorageItem]) -> Result<Vec<StorageItem>> {
    let url =
        crate::guard::parse_start_url(origin).map_err(|_| BrowserError::Refused("a saved origin is no URL".into()))?;
    let session = tabs.session()?;
    tabs.state().is_stubbing = true;
    let opened = tabs.call(&session, NavigateParams::new(url)).await;
    tabs.state().is_stubbing = false;
    opened?;
    let expression = format!("{{ {}\nswapStorage({}) }}", include_str!("scripts/storage.js"), json!(added));
    let stored = tabs
        .call(&session, EvaluateParams { return_by_value: Some(true), ..EvaluateParams::new(expression) })
        .await?;
    let items = serde_json::from_value(stored.result.value.unwrap_or_default());
    items.map_err(|_| BrowserError::Refused("local storage is closed".into()))
}
