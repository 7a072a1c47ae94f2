//! What leaves a run, and so comes before the policies that ask for it.

use crate::text::clip;
use crate::{Purpose, RequestRole, Write, WriteDetails};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::{fmt, sync::Arc};
use url::{Position, Url};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "kebab-case")]
pub enum OutflowKind {
    Request,
    Record,
    Prompt,
    Log,
    Memory,
    Download,
}

impl fmt::Display for OutflowKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// A request of a page's. The WIT describes each field.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct PageRequest {
    pub method: String,
    pub url: String,
    pub resource_type: String,
    /// By their names in lower case.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub headers: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub body: String,
    pub is_body_whole: bool,
    pub follows: Option<String>,
    pub follows_approval: bool,
    /// None for one that only reads, and in traces before version 3.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub details: Option<WriteDetails>,
    /// The same request as imposed policies get it, if the run has any.
    #[serde(skip)]
    pub for_imposed: Option<Arc<Self>>,
    /// Set where masking must not change what it is taken for.
    #[serde(skip)]
    pub purpose_as_sent: Option<Purpose>,
}

impl PageRequest {
    /// Only the host and port of a WebSocket are known before it connects.
    pub fn web_socket(host: impl fmt::Display, port: u16) -> Self {
        let url = format!("{}://{host}:{port}/", if port == 443 { "wss" } else { "ws" });
        Self { method: "GET".into(), url, resource_type: "websocket".into(), ..Self::default() }
    }

    /// A download waits in the same queue as requests do. Its content is its name.
    pub fn download(url: &str, name: String) -> Self {
        let resource_type = OutflowKind::Download.to_string();
        Self { method: "GET".into(), url: clip(url, 2000), resource_type, body: name, ..Self::default() }
    }

    pub fn is_download(&self) -> bool {
        self.resource_type == "download"
    }

    /// Its number, if it is one of the job's writes.
    pub fn write_number(&self) -> Option<u32> {
        self.details.as_ref().filter(|details| details.role == RequestRole::Job)?.number
    }

    pub fn origin(&self) -> String {
        Url::parse(&self.url).map_or_else(|_| clip(&self.url, 200), |url| url.origin().ascii_serialization())
    }

    /// Its method, origin and path. The query is left out, since that is where data travels.
    pub fn summary(&self) -> String {
        if self.is_download() {
            return format!("the download of {:?}", self.body);
        }
        let url = Url::parse(&self.url);
        let place = url.as_ref().map_or(self.url.as_str(), |url| &url[..Position::AfterPath]);
        clip(&format!("{} {place}", self.method), 300)
    }
}

#[derive(Debug, Clone)]
pub enum Outflow {
    Request(Arc<PageRequest>),
    Text(OutflowKind, Arc<str>),
}

impl Outflow {
    pub fn kind(&self) -> OutflowKind {
        match self {
            Self::Request(request) if request.is_download() => OutflowKind::Download,
            Self::Request(_) => OutflowKind::Request,
            Self::Text(kind, _) => *kind,
        }
    }

    pub fn content(&self) -> &str {
        match self {
            Self::Request(request) => &request.body,
            Self::Text(_, text) => text,
        }
    }

    /// Names it without its content, which may be the very thing that must not get out.
    pub fn summary(&self) -> String {
        match self {
            Self::Request(request) => request.summary(),
            Self::Text(OutflowKind::Log, _) => "a log entry".into(),
            Self::Text(OutflowKind::Memory, _) => "the recipe".into(),
            Self::Text(kind, _) => format!("a {kind}"),
        }
    }

    /// For the person who has to decide on it.
    pub fn in_full(&self) -> String {
        match self {
            Self::Request(request) if request.is_download() => format!("keep {}", request.summary()),
            Self::Request(request) => {
                let rest = if request.is_body_whole { "" } else { " and more that cannot be shown" };
                let body = if request.body.is_empty() { String::new() } else { format!(" with {}", request.body) };
                format!("send {} {}{body}{rest}", request.method, request.url)
            }
            Self::Text(_, text) => format!("send {}: {text}", self.summary()),
        }
    }
}

/// What came of an outflow.
#[derive(Debug, Clone)]
pub enum Fate {
    Sent,
    /// Sent, after a person had agreed.
    Approved,
    Refused,
    /// One of the job's writes has its answer, or will get none.
    Ended(Box<Write>),
}

/// What a verdict is about, where that is not the step's action.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Topic {
    /// Unique within a step, as in `request-12`.
    pub key: String,
    pub summary: String,
    /// None for another reading of the action, such as the click that an upload makes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub outflow: Option<OutflowKind>,
}

/// Names one call of a plugin within a step.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Caller {
    /// 0 is the goal; policies follow in order.
    pub slot: usize,
    /// The key of a [`Topic`].
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub topic: Option<String>,
}

impl Caller {
    pub const GOAL: Self = Self { slot: 0, topic: None };

    pub fn is_goal(&self) -> bool {
        self.slot == 0
    }
}
