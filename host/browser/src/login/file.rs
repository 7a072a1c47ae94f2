//! A saved login: Playwright's storage state, with session storage added. Lists of cookies load too.

use super::cookies::Cookie;
use anyhow::{Context, bail, ensure};
use bucle_core::files::read_text_file;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::{io::Write, path::Path};

#[derive(Clone, Serialize, Deserialize)]
pub struct StorageItem {
    name: String,
    value: String,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Storage {
    pub origin: String,
    #[serde(default)]
    local_storage: Vec<StorageItem>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    session_storage: Vec<StorageItem>,
    /// Only the page's script looks into these.
    #[serde(rename = "indexedDB", default, skip_serializing_if = "Vec::is_empty")]
    databases: Vec<Value>,
}

impl Storage {
    pub fn empty_at(origin: String) -> Self {
        Self { origin, ..Self::default() }
    }

    pub fn is_empty(&self) -> bool {
        self.local_storage.is_empty() && self.session_storage.is_empty() && self.databases.is_empty()
    }

    /// An item that is not clean goes back to what it was. One that is new stays only if `keeps_new`.
    pub(super) fn keep_for_next_row(&mut self, old: Self, keeps_new: bool, is_clean: impl Fn(&str) -> bool) {
        for (items, old) in
            [(&mut self.local_storage, old.local_storage), (&mut self.session_storage, old.session_storage)]
        {
            let kept = |item: StorageItem| match old.iter().find(|old| old.name == item.name) {
                Some(old) if !is_clean(&item.value) => Some(old.clone()),
                Some(_) => Some(item),
                None => (keeps_new && is_clean(&item.value)).then_some(item),
            };
            *items = std::mem::take(items).into_iter().filter_map(kept).collect();
        }
        let is_kept = keeps_new || !old.databases.is_empty();
        if !is_kept || !is_clean(&Value::from(self.databases.clone()).to_string()) {
            self.databases = old.databases;
        }
    }
}

#[derive(Clone, Default, Serialize)]
pub struct Login {
    pub(super) cookies: Vec<Cookie>,
    pub(super) origins: Vec<Storage>,
    /// What could not be read or saved.
    #[serde(skip)]
    pub gaps: Vec<String>,
}

impl Login {
    pub fn is_empty(&self) -> bool {
        self.cookies.is_empty() && self.origins.is_empty()
    }

    pub fn read(path: &Path) -> anyhow::Result<Self> {
        Self::parse(&read_text_file(path)?).with_context(|| format!("{} is no saved login", path.display()))
    }

    /// No error quotes the text.
    pub fn parse(text: &str) -> anyhow::Result<Self> {
        let mut login = Self::default();
        if !text.trim_start().starts_with(['{', '[']) {
            let lines = (1..).zip(text.lines().map(str::trim_start));
            for (number, line) in
                lines.filter(|(_, line)| line.starts_with("#HttpOnly_") || !line.is_empty() && !line.starts_with('#'))
            {
                login.add(Cookie::from_line(line), format!("line {number} holds no cookie"));
            }
            ensure!(!login.cookies.is_empty(), "it is neither JSON nor a cookies.txt with a cookie in it");
            return Ok(login);
        }
        let state: Value = match serde_json::from_str(text) {
            Ok(state) => state,
            Err(error) => bail!("its JSON breaks off in line {}", error.line()),
        };
        let cookies = state.as_array().or(state["cookies"].as_array());
        for (number, fields) in (1..).zip(cookies.context("it needs `cookies` and `origins`, or a list of cookies")?) {
            let name = fields["name"]
                .as_str()
                .map_or(format!("number {number}"), |name| bucle_core::text::clip(name, 100));
            login.add(Cookie::from_json(fields), format!("the cookie {name} lacks a name, a value or a domain"));
        }
        let origins = serde_json::from_value::<Option<_>>(state["origins"].clone()).ok();
        login.origins = origins.context("its `origins` are not as Playwright writes them")?.unwrap_or_default();
        Ok(login)
    }

    fn add(&mut self, cookie: Option<Cookie>, gap: String) {
        match cookie {
            Some(cookie) => self.cookies.push(cookie),
            None => self.gaps.push(gap),
        }
    }

    pub fn to_json(&self) -> String {
        format!("{:#}", serde_json::json!(self))
    }

    /// Replaces the file whole, readable by its owner alone.
    pub fn write(json: &str, path: &Path) -> anyhow::Result<()> {
        let write = || {
            let path = std::path::absolute(path)?;
            let mut file = tempfile::NamedTempFile::new_in(path.parent().context("it is a folder")?)?;
            file.write_all(json.as_bytes())?;
            anyhow::Ok(file.persist(path).map(drop)?)
        };
        write().with_context(|| format!("cannot save the login to {}", path.display()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn every_kind_of_file_gives_the_same_cookie() {
        let saved = json!({"cookies": [{"name": "sid", "value": "a b", "domain": ".a.test", "path": "/", "expires": 4e9,
            "httpOnly": true, "secure": true, "sameSite": "Lax"}], "origins": []});
        let exported = json!([{"name": "sid", "value": "a b", "domain": "a.test", "hostOnly": false, "path": "/",
            "expirationDate": 4e12, "httpOnly": true, "secure": true, "sameSite": null, "storeId": "0"}]);
        for text in [
            &saved.to_string(),
            &exported.to_string(),
            "# Netscape HTTP Cookie File\r\n\r\n#HttpOnly_.a.test\tTRUE\t/\tTRUE\t4000000000\tsid\ta b\r\n",
            "#HttpOnly_.a.test\tTRUE\t/\tTRUE\t4000000000\tsid\ta b  \n \n",
            "#HttpOnly_.a.test \tTRUE \t/ \tTRUE \t4000000000 \tsid \ta b\t\u{a0}\t\n",
            "#HttpOnly_a.test  true  /  true  4000000000  sid  a b\t",
            "#HttpOnly_a.test  true  /  true  4000000000  sid  a b",
        ] {
            assert_eq!(json!(Login::parse(text).unwrap()), saved, "{text}");
        }
    }

    #[test]
    fn a_bad_entry_is_named_and_no_error_quotes_a_value() {
        let login = Login::parse("a.test\tFALSE\t/\tFALSE\t0\tsid\t1\nsid=c4nary").unwrap();
        assert_eq!((login.cookies.len(), login.gaps), (1, vec!["line 2 holds no cookie".to_owned()]));
        for text in ["sid=c4nary", "{\"cookies\": \"c4nary\"}", "{\"cookies\": [], \"origins\": \"c4nary\"}", "[c4nary"]
        {
            assert!(!format!("{:#}", Login::parse(text).err().unwrap()).contains("c4nary"));
        }
    }
}
