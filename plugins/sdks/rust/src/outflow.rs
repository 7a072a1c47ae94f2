use crate::bindings::outflows;

/// Something that is about to leave the run, and waits for a verdict.
#[derive(Debug)]
#[repr(transparent)]
pub struct Outflow(outflows::Outflow);

impl Outflow {
    pub(crate) fn borrowed(handle: &outflows::Outflow) -> &Self {
        // SAFETY: `Self` is a transparent wrapper around the handle.
        unsafe { &*std::ptr::from_ref(handle).cast() }
    }

    /// One of the policy's [`OUTFLOWS`](crate::Policy::OUTFLOWS).
    pub fn kind(&self) -> String {
        self.0.kind()
    }

    /// A request's body, a record or a memory as JSON, or the text of a prompt or log entry.
    pub fn content(&self) -> String {
        self.0.content()
    }

    /// The rest of it, if it is a request.
    pub fn request(&self) -> Option<Request> {
        self.0.request().map(Request)
    }
}

/// What a request does to its site, as far as it says. All but `Reads` count as writes.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Purpose {
    /// A GET, HEAD or OPTIONS, or a GraphQL query.
    Reads,
    /// Plainly a write, and of which kind.
    Writes(String),
    /// A script's POST, or a method of the site's own. Sites read that way too.
    Unclear,
    /// A WebSocket, whose messages nobody sees.
    Converses,
}

/// A request that a page, frame or worker wants to send. Secrets are masked.
#[derive(Debug)]
pub struct Request(outflows::Request);

impl Request {
    /// In upper case.
    pub fn method(&self) -> String {
        self.0.method()
    }

    /// Of a WebSocket, only the host and port are known.
    pub fn url(&self) -> String {
        self.0.url()
    }

    /// An open set: `document` for a page, frame or form, `xhr`, `fetch`, `ping`, `image`, `websocket`.
    pub fn resource_type(&self) -> String {
        self.0.resource_type()
    }

    /// A header that the page set, or the content type. Cookies and credentials are left out.
    pub fn header(&self, name: &str) -> Option<String> {
        self.0.header(name)
    }

    /// Whether it reads or writes, by the definition that the host's receipts go by too.
    pub fn purpose(&self) -> Purpose {
        match self.0.purpose().as_str() {
            "reads" => Purpose::Reads,
            "writes" => Purpose::Writes(self.0.write_kind().unwrap_or_default()),
            "converses" => Purpose::Converses,
            _ => Purpose::Unclear,
        }
    }

    /// False if part of the body is a file or a stream, or lies beyond 256 KiB.
    pub fn is_body_whole(&self) -> bool {
        self.0.is_body_whole()
    }

    /// The latest action that was performed, as in `click button "Save"`; none while the start page opens.
    pub fn follows(&self) -> Option<String> {
        self.0.follows()
    }

    /// Whether a person approved that action.
    pub fn follows_approval(&self) -> bool {
        self.0.follows_approval()
    }
}
