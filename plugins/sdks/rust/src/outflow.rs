use crate::Write;
use crate::bindings::outflows;
use serde::Deserialize;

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

    /// A request's body, a download's name, a record or a memory as JSON, or the text of a prompt or log entry.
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
    /// A GET, HEAD or OPTIONS with no sign of a write, or a GraphQL query.
    Reads,
    /// Plainly a write, and of which kind.
    Writes(String),
    /// A script's POST, or a method of the site's own. Sites read that way too.
    Unclear,
    /// A WebSocket, whose messages nobody sees.
    Converses,
}

/// What came of an outflow.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Fate {
    /// It has left.
    Sent,
    /// It has left, after a person had agreed.
    Approved,
    /// It was kept from leaving.
    Refused,
    /// One of the job's writes has its answer, or will get none. This comes again if more is learnt of it.
    Ended(Box<Write>),
    /// A kind from a newer host.
    Unknown,
}

impl Fate {
    pub(crate) fn read(fate: &outflows::Fate) -> Self {
        match fate.kind().as_str() {
            "sent" => Self::Sent,
            "approved" => Self::Approved,
            "refused" => Self::Refused,
            _ => fate.receipt().map_or(Self::Unknown, |write| Self::Ended(Write::read(&write).into())),
        }
    }
}

/// Something that the run has put into the page.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Input {
    /// An open set: `typed`; `chosen` for an option or a file; `ticked` for a box, also when it is unticked; `key`.
    pub kind: String,
    /// The text, the option's or box's label, the file's name, or the key.
    pub text: String,
    /// The parameters whose value it is. Dates and numbers are compared by value, and text by its letters.
    pub parameters: Vec<String>,
}

impl Input {
    fn read(outflows::Input { kind, text, parameters }: outflows::Input) -> Self {
        Self { kind, text, parameters }
    }
}

/// A field of a request's query, form, multipart body or JSON.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Field {
    /// Inside JSON, the keys that lead to it, as in `customer.name`. A body with no parts is called `body`.
    pub name: String,
    /// For a file, its name. A box that the run has unticked is listed with an empty one.
    pub value: String,
    /// What it holds of the run's inputs.
    pub inputs: Vec<Input>,
    /// Whether one of those went into the control that has this field's name.
    pub is_own: bool,
    /// The parameters whose value it has, whoever put that there.
    pub parameters: Vec<String>,
}

impl Field {
    fn read(outflows::Field { name, value, inputs, is_own, parameters }: outflows::Field) -> Self {
        Self { name, value, inputs: inputs.into_iter().map(Input::read).collect(), is_own, parameters }
    }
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

    /// Unless it only reads, an open set: `job` for one of the job's writes, `sign-in`, or `side` for what a page sends
    /// besides, such as statistics or a search.
    pub fn role(&self) -> Option<String> {
        self.0.role()
    }

    /// For one of the job's writes, the number of its receipt.
    pub fn write_number(&self) -> Option<u32> {
        self.0.write_number()
    }

    /// Whether it is a write that was sent before, and that a 307 or 308 now sends on.
    pub fn is_redirected(&self) -> bool {
        self.0.is_redirected()
    }

    /// The call that it names, as GraphQL and JSON-RPC do; may be empty.
    pub fn operation(&self) -> String {
        self.0.operation()
    }

    /// None if it only reads, or if its body is a file, a stream, binary, or beyond 4 MiB or 10,000 fields.
    pub fn fields(&self) -> Option<Vec<Field>> {
        Some(self.0.fields()?.into_iter().map(Field::read).collect())
    }

    /// The run's inputs on this page that none of its fields shows, and no earlier write did. It may hold them as ids.
    pub fn unseen_inputs(&self) -> Vec<Input> {
        self.0.unseen_inputs().into_iter().map(Input::read).collect()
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
