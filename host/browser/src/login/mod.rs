//! Puts a saved login into a context, and takes one out.

mod borrowing;
mod cookies;
mod file;

pub use borrowing::borrow;
pub use file::Login;

use super::connection::BROWSER;
use super::error::{BrowserError, Result};
use super::tabs::Tabs;
use bucle_core::text::{clip, one_line};
use chromiumoxide::cdp::browser_protocol::network::SetBypassServiceWorkerParams;
use chromiumoxide::cdp::browser_protocol::page::{HandleJavaScriptDialogParams, StopLoadingParams};
use chromiumoxide::cdp::browser_protocol::storage::{GetCookiesParams, SetCookiesParams};
use chromiumoxide::cdp::js_protocol::runtime::{EvaluateParams, TerminateExecutionParams};
use cookies::Cookie;
use file::Storage;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use std::collections::HashSet;
use std::time::{Duration, UNIX_EPOCH};

/// How long a script of the page may hold up the saving of a login.
const SCRIPT_GRACE: Duration = Duration::from_secs(2);
const SCRIPTS: [&str; 2] = [include_str!("../scripts/stored_values.js"), include_str!("../scripts/storage.js")];

/// What does not load is told in a note, and spoils nothing else.
pub async fn load(tabs: &Tabs, login: &Login) -> Result<()> {
    tabs.state().has_given_login = true;
    let mut gaps = login.gaps.clone();
    gaps.extend(load_cookies(tabs, &login.cookies).await?);
    for storage in login.origins.iter().filter(|storage| !storage.is_empty()) {
        match run_at::<Vec<String>>(tabs, "loadStorage", storage).await {
            Ok(faults) => gaps.extend(faults),
            Err(BrowserError::Refused(why)) => {
                gaps.push(format!("the storage of {}: {why}", clip(&storage.origin, 100)))
            }
            Err(error) => return Err(error),
        }
    }
    if !gaps.is_empty() {
        tabs.state()
            .note(one_line(&format!("part of the login was not loaded: {}", gaps.join("; ")), 1000));
    }
    // Leaving the origin would end the process that the rows of a batch keep warm.
    if tabs.options.spares.is_none() {
        tabs.show_blank_page().await?;
        // At worst, `back` leads to a page of a granted origin.
        tabs.forget_history();
    }
    Ok(())
}

async fn load_cookies(tabs: &Tabs, cookies: &[Cookie]) -> Result<Vec<String>> {
    for cookie in cookies {
        tabs.state().ownership.add_host(&cookie.domain);
    }
    let now = UNIX_EPOCH.elapsed().unwrap_or_default().as_secs_f64();
    let (expired, live): (Vec<_>, Vec<_>) = cookies.iter().partition(|cookie| cookie.has_expired(now));
    // The browser refuses a whole list for one malformed cookie, and drops others without a word.
    let setting = live.iter().filter_map(|cookie| {
        let cookies = vec![serde_json::from_value(cookie.for_browser()).ok()?];
        Some(tabs.send(BROWSER, SetCookiesParams { cookies, browser_context_id: tabs.context_id() }))
    });
    for set in setting.collect::<Vec<_>>() {
        match tabs.reply(set).await {
            Ok(_) | Err(BrowserError::Refused(_)) => {}
            Err(error) => return Err(error),
        }
    }
    let held = cookies_of(tabs).await?;
    let held: HashSet<_> = held.iter().map(Cookie::identity).collect();
    let refused = live.into_iter().filter(|cookie| !held.contains(&cookie.identity())).collect();
    let told = [("refused by the browser", refused), ("expired", expired)].map(|(fate, cookies): (_, Vec<&Cookie>)| {
        let names: Vec<_> = cookies.iter().map(|cookie| format!("{} of {}", cookie.name, cookie.domain)).collect();
        (!names.is_empty()).then(|| format!("cookies {fate}: {}", clip(&names.join(", "), 400)))
    });
    Ok(told.into_iter().flatten().collect())
}

async fn cookies_of(tabs: &Tabs) -> Result<Vec<Cookie>> {
    let asking = tabs.send(BROWSER, GetCookiesParams { browser_context_id: tabs.context_id() });
    let answer: Value = tabs.reply(asking.read_as()).await?;
    Ok(answer["cookies"].as_array().into_iter().flatten().filter_map(Cookie::from_json).collect())
}

/// Leaves the page: call it last.
pub async fn save(tabs: &Tabs) -> Result<Login> {
    tabs.reopen_if_closed().await?;
    if tabs.state().tab_mut().and_then(|tab| tab.dialog.take()).is_some() {
        tabs.send_and_forget(&tabs.session()?, HandleJavaScriptDialogParams::new(false));
    }
    let mut login = Login { cookies: cookies_of(tabs).await?, ..Login::default() };
    if tabs.options.use_default_context {
        login.cookies.retain(|cookie| tabs.state().ownership.covers(&cookie.domain));
    }
    // An action may have been cut off. A pending navigation or a spinning script would hold every command back.
    let session = tabs.session()?;
    tabs.send_and_forget(&session, StopLoadingParams {});
    let bypass = tabs.send(&session, SetBypassServiceWorkerParams::new(true));
    if matches!(tabs.reply_within(bypass, SCRIPT_GRACE).await, Err(BrowserError::Unresponsive)) {
        tabs.send_and_forget(&session, TerminateExecutionParams {});
    }
    let visited = tabs.state().visited_origins.clone();
    for origin in visited {
        match run_at::<(Storage, Vec<String>)>(tabs, "saveStorage", &Storage::empty_at(origin.clone())).await {
            Ok((storage, gaps)) => {
                login.origins.extend((!storage.is_empty()).then_some(storage));
                login.gaps.extend(gaps);
            }
            Err(error @ BrowserError::Lost(_)) => return Err(error),
            Err(_) => login.gaps.push(format!("the storage of {origin}, which could not be read")),
        }
    }
    Ok(login)
}

/// Takes only what a sign-in needs, so that no draft or basket of one row reaches the next. Unless the row has signed
/// in, that is the cookies, and the new values of what the earlier login had in its storage.
pub async fn to_hand_on(tabs: &Tabs, earlier: &Login) -> Result<Login> {
    let has_signed_in = tabs.ledger().sign_in_texts().is_some();
    let mut login = match has_signed_in || !earlier.origins.is_empty() {
        true => save(tabs).await?,
        false => Login { cookies: cookies_of(tabs).await?, ..Login::default() },
    };
    let visited = tabs.state().visited_origins.clone();
    let ledger = tabs.ledger();
    let is_clean = |value: &str| !ledger.is_entered_in(value);
    let old_cookie = |cookie: &Cookie| earlier.cookies.iter().find(|old| old.identity() == cookie.identity()).cloned();
    let clean_cookie = |cookie: Cookie| if is_clean(&cookie.value) { Some(cookie) } else { old_cookie(&cookie) };
    login.cookies = login.cookies.into_iter().filter_map(clean_cookie).collect();
    for storage in &mut login.origins {
        let old = earlier
            .origins
            .iter()
            .find(|old| old.origin == storage.origin)
            .cloned()
            .unwrap_or_default();
        storage.keep_for_next_row(old, has_signed_in, is_clean);
    }
    let is_unvisited = |old: &&Storage| !visited.contains(&old.origin);
    login.origins.extend(earlier.origins.iter().filter(is_unvisited).cloned());
    login.origins.retain(|storage| !storage.is_empty());
    login.gaps.clear();
    Ok(login)
}

/// Calls a function of `storage.js` in the storage's origin, on a blank page that the host serves itself.
async fn run_at<T: DeserializeOwned>(tabs: &Tabs, function: &str, storage: &Storage) -> Result<T> {
    tabs.show_stub(&storage.origin).await?;
    let session = tabs.session()?;
    // As text both ways, since the protocol limits how deep a value may be nested.
    let argument = json!(json!(storage).to_string());
    let expression = format!(
        "(async () => {{ {}\nreturn JSON.stringify(await {function}(JSON.parse({argument}))) }})()",
        SCRIPTS.concat()
    );
    let evaluation = EvaluateParams { await_promise: Some(true), ..EvaluateParams::new(expression) };
    let returned = tabs.call(&session, evaluation).await?.result.value.unwrap_or_default();
    let json = bucle_core::net::mend_surrogates(returned.as_str().unwrap_or_default());
    serde_json::from_str(&json).map_err(|_| BrowserError::Refused("its storage is closed".into()))
}
