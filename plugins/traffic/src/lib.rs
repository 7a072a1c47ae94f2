//! Reads a page's requests for the bundled policies.

pub mod reads;

use bucle_sdk::{Error, Field, Outflow, Purpose, Result};

const FORM_TYPE: &str = "application/x-www-form-urlencoded";

/// A request, as plain data.
#[derive(Debug)]
pub struct Sent {
    pub method: String,
    pub url: String,
    pub content_type: String,
    pub purpose: Purpose,
    pub body: String,
    pub follows_approval: bool,
    /// Of a request that may write.
    pub fields: Vec<Field>,
}

impl Sent {
    pub fn of(outflow: &Outflow) -> Result<Self> {
        let request = outflow.request().ok_or_else(|| Error::new("it is no request"))?;
        let content_type = request.header("content-type").unwrap_or_default();
        Ok(Self {
            method: request.method(),
            url: request.url(),
            content_type: content_type.split(';').next().unwrap_or_default().trim().to_lowercase(),
            purpose: request.purpose(),
            body: outflow.content(),
            follows_approval: request.follows_approval(),
            fields: request.fields().unwrap_or_default(),
        })
    }

    pub fn path(&self) -> &str {
        let rest = &self.url[origin_of(&self.url).len()..];
        rest.split(['?', '#']).next().unwrap_or_default()
    }

    pub fn query_fields(&self) -> Vec<(String, String)> {
        fields(self.url.split_once('?').map_or("", |(_, query)| query))
    }

    pub fn form_fields(&self) -> Vec<(String, String)> {
        if self.content_type == FORM_TYPE { fields(&self.body) } else { Vec::new() }
    }
}

fn fields(encoded: &str) -> Vec<(String, String)> {
    form_urlencoded::parse(encoded.as_bytes()).into_owned().collect()
}

/// The start of a URL that the host or the browser has put in order, up to its path.
pub fn origin_of(url: &str) -> &str {
    let host_start = url.find("://").map_or(0, |at| at + 3);
    &url[..url[host_start..].find(['/', '?', '#']).map_or(url.len(), |at| host_start + at)]
}
