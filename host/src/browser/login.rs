//! Saved logins, in Playwright's storage-state format.

use super::{Context, Trouble};
use crate::domain::Ending;
use anyhow::Context as _;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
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
struct Entry {
    name: String,
    value: String,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Storage {
    origin: String,
    #[serde(default)]
    local_storage: Vec<Entry>,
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
        serde_json::from_str(&crate::text::read_text_file(path)?).map_err(|error| {
            let (file, line) = (path.display(), error.line());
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

impl Context {
    pub async fn load_login(&self, login: &Login) -> Result<(), Ending> {
        let loading = async {
            self.reply::<Value>(self.send_for_context("Storage.setCookies", json!({"cookies": login.cookies}))).await?;
            for storage in login.origins.iter().filter(|storage| !storage.local_storage.is_empty()) {
                self.swap_storage(&storage.origin, &storage.local_storage).await?;
            }
            let session = self.tab_session()?;
            self.call(&session, "Page.navigate", json!({"url": "about:blank"})).await?;
            self.send(&session, "Page.resetNavigationHistory", json!({}));
            Ok(())
        };
        loading.await.map_err(|trouble: Trouble| trouble.ending(&self.limits))
    }

    /// Leaves the page: call it last.
    pub async fn save_login(&self) -> Result<Login, Ending> {
        let saving = async {
            let mut login: Login = self.reply(self.send_for_context("Storage.getCookies", json!({}))).await?;
            self.send(&self.tab_session()?, "Network.setBypassServiceWorker", json!({"bypass": true}));
            let visited = self.state().visited_origins.clone();
            for origin in visited {
                let local_storage = self.swap_storage(&origin, &[]).await?;
                login.origins.extend((!local_storage.is_empty()).then_some(Storage { origin, local_storage }));
            }
            Ok(login)
        };
        saving.await.map_err(|trouble: Trouble| trouble.ending(&self.limits))
    }

    /// Adds to an origin's local storage and returns all of it, by way of a blank page that the host serves itself.
    async fn swap_storage(&self, origin: &str, added: &[Entry]) -> Result<Vec<Entry>, Trouble> {
        let url =
            crate::guard::parse_start_url(origin).map_err(|_| Trouble::Refused("a saved origin is no URL".into()))?;
        let session = self.tab_session()?;
        self.state().stubbing = true;
        let opened = self.call(&session, "Page.navigate", json!({"url": url})).await;
        self.state().stubbing = false;
        opened?;
        let expression = format!("{{ {}\nswapStorage({}) }}", include_str!("scripts/storage.js"), json!(added));
        let stored =
            self.call(&session, "Runtime.evaluate", json!({"expression": expression, "returnByValue": true})).await?;
        serde_json::from_value(stored["result"]["value"].clone())
            .map_err(|_| Trouble::Refused("local storage is closed".into()))
    }
}
