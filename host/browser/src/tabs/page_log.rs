//! What the pages' consoles have shown, and what they have requested, for a client that debugs a site.

use crate::connection::RawEvent;
use crate::network::{RequestEnded, RequestSent, ResponseReceived};
use bucle_core::Masker;
use bucle_core::text::one_line;
use bucle_guard::without_credentials;
use serde_json::Value;
use std::collections::VecDeque;

const MAX_ENTRIES: usize = 500;
const MAX_LINE: usize = 1000;
/// A longer text is not kept in part, since half a secret would not be recognised.
const MAX_TEXT: usize = 20_000;
const DYNAMIC_TYPES: &[&str] = &["Document", "XHR", "Fetch", "Ping", "EventSource"];

struct Entry {
    /// Counts the pages that were loaded.
    page: u32,
    text: String,
}

struct Request {
    entry: Entry,
    id: String,
    is_static: bool,
    /// Its status, or why it failed.
    fate: Option<String>,
}

#[derive(Default)]
pub struct PageLog {
    page: u32,
    console: VecDeque<Entry>,
    requests: VecDeque<Request>,
}

fn push<T>(list: &mut VecDeque<T>, item: T) {
    list.drain(..list.len().saturating_sub(MAX_ENTRIES - 1));
    list.push_back(item);
}

/// A value as the console shows it before it is unfolded.
fn in_words(value: &Value) -> String {
    let is_error = value["subtype"] == "error";
    if let Some(properties) = value["preview"]["properties"].as_array().filter(|_| !is_error) {
        let told = |property: &Value| {
            // The browser cuts a long text in the middle.
            let shown = property["value"].as_str().filter(|text| !text.contains('…')).unwrap_or("…");
            let quoted = if property["type"] == "string" { format!("\"{shown}\"") } else { shown.into() };
            format!("{}: {quoted}", property["name"].as_str().unwrap_or_default())
        };
        return format!("{{{}}}", Vec::from_iter(properties.iter().map(told)).join(", "));
    }
    match (&value["value"], value["description"].as_str().or(value["type"].as_str())) {
        (Value::String(text), _) => text.clone(),
        (Value::Null, Some(description)) => description.into(),
        (other, _) => other.to_string(),
    }
}

impl PageLog {
    fn entry(&self, head: &str, text: &str) -> Entry {
        Entry {
            page: self.page,
            text: format!("{head} {}", if text.len() > MAX_TEXT { "(too long to show)" } else { text }),
        }
    }

    fn settle(&mut self, id: &str, fate: String) -> Option<()> {
        self.requests.iter_mut().rfind(|request| request.id == id)?.fate.get_or_insert(fate);
        Some(())
    }

    /// `is_top` says whether a frame is a tab's own.
    pub fn listen(&mut self, event: &RawEvent, is_top: impl Fn(&str) -> bool) -> Option<()> {
        match event.method {
            "Runtime.consoleAPICalled" => {
                let call: Value = event.parse()?;
                let level = match call["type"].as_str()? {
                    "error" | "assert" => "[error]",
                    "warning" => "[warning]",
                    "debug" | "trace" => "[debug]",
                    _ => "[info]",
                };
                let entry = self.entry(level, &Vec::from_iter(call["args"].as_array()?.iter().map(in_words)).join(" "));
                push(&mut self.console, entry);
            }
            "Runtime.exceptionThrown" => {
                let thrown: Value = event.parse()?;
                let entry = self.entry("[error] Uncaught", &in_words(&thrown["exceptionDetails"]["exception"]));
                push(&mut self.console, entry);
            }
            "Network.requestWillBeSent" => {
                let sent = event.parse::<RequestSent>().filter(|sent| sent.request.url.starts_with("http"))?;
                match sent.redirect_response {
                    Some(_) => drop(self.settle(&sent.request_id, "redirected".into())),
                    None => self.page += u32::from(sent.resource_type == "Document" && is_top(&sent.frame_id)),
                }
                let entry = self.entry(&one_line(&sent.request.method, 20), &sent.request.url);
                let is_static = !DYNAMIC_TYPES.contains(&sent.resource_type.as_str());
                push(&mut self.requests, Request { entry, id: sent.request_id, is_static, fate: None });
            }
            "Network.responseReceived" => {
                let received: ResponseReceived = event.parse()?;
                self.settle(&received.request_id, received.response.status.to_string());
            }
            "Network.loadingFailed" => {
                let ended: RequestEnded = event.parse()?;
                self.settle(&ended.request_id, ended.error_text?);
            }
            _ => {}
        }
        Some(())
    }

    fn line(&self, entry: &Entry, all: bool, masker: &Masker) -> Option<String> {
        (all || entry.page == self.page).then(|| one_line(&without_credentials(&masker.mask(&entry.text)), MAX_LINE))
    }

    pub fn console(&self, all: bool, masker: &Masker) -> Vec<String> {
        self.console.iter().filter_map(|entry| self.line(entry, all, masker)).collect()
    }

    /// A picture, font or script that failed is always listed.
    pub fn requests(&self, all: bool, with_static: bool, masker: &Masker) -> Vec<String> {
        let line = |request: &Request| {
            let fate = request.fate.as_deref().unwrap_or("no answer yet");
            let is_wanted = with_static || !request.is_static || !fate.starts_with(['2', '3', 'r']);
            Some(format!("{} => {fate}", self.line(&request.entry, all, masker).filter(|_| is_wanted)?))
        };
        self.requests.iter().filter_map(line).collect()
    }
}
