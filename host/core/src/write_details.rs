//! What the host knows of a request that may write, beyond its bytes. The WIT describes each field.

use serde::{Deserialize, Serialize};
use std::ops::Not;

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum RequestRole {
    Job,
    SignIn,
    #[default]
    Side,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum InputKind {
    Typed,
    Chosen,
    Ticked,
    Key,
}

/// Something that the run has put into the page.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Input {
    pub kind: InputKind,
    pub text: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub parameters: Vec<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct RequestField {
    pub name: String,
    pub value: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub inputs: Vec<Input>,
    #[serde(skip_serializing_if = "Not::not")]
    pub is_own: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub parameters: Vec<String>,
    /// It says what the request does, as a submit button or a GraphQL document does. Only permits use this.
    #[serde(skip)]
    pub is_command: bool,
    /// Its value is a date or a number, which other rows may spell in other ways. Only permits use this.
    #[serde(skip)]
    pub is_figure: bool,
    /// Its name and value as they were sent, if masking has changed either. Only imposed policies use this.
    #[serde(skip)]
    pub unmasked: Option<(String, String)>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct WriteDetails {
    pub role: RequestRole,
    pub number: Option<u32>,
    pub is_redirected: bool,
    pub operation: String,
    /// None if its body cannot be read.
    pub fields: Option<Vec<RequestField>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unseen_inputs: Vec<Input>,
}
