//! What a request does to its site, as far as it says. Receipts and policies both go by this one definition.

mod graphql;
mod links;

use crate::PageRequest;
use graphql::Operation;

const READING_METHODS: &[&str] = &["GET", "HEAD", "OPTIONS"];
const WRITING_METHODS: &[&str] = &["PUT", "PATCH", "DELETE"];
/// Frameworks let these name another method than the request's own.
pub const METHOD_HEADERS: &[&str] = &["x-http-method-override", "x-http-method", "x-method-override"];
const METHOD_FIELD: &str = "_method";
const FORM_TYPE: &str = "application/x-www-form-urlencoded";

#[derive(Debug, Clone, PartialEq)]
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

fn fields(encoded: &str) -> Vec<(String, String)> {
    url::form_urlencoded::parse(encoded.as_bytes()).into_owned().collect()
}

impl PageRequest {
    /// In lower case, without its parameters.
    pub fn content_type(&self) -> String {
        let stated = self.headers.get("content-type").and_then(|stated| stated.split(';').next());
        stated.unwrap_or_default().trim().to_lowercase()
    }

    pub fn query_fields(&self) -> Vec<(String, String)> {
        fields(self.url.split_once('?').map_or("", |(_, query)| query))
    }

    pub fn form_fields(&self) -> Vec<(String, String)> {
        if self.content_type() == FORM_TYPE { fields(&self.body) } else { Vec::new() }
    }

    pub fn purpose(&self) -> Purpose {
        if let Some(purpose) = &self.purpose_as_sent {
            return purpose.clone();
        }
        if self.resource_type == "websocket" {
            return Purpose::Converses;
        }
        let in_fields = [self.query_fields(), self.form_fields()].concat();
        let in_fields = in_fields.iter().filter(|(name, _)| name == METHOD_FIELD).map(|(_, method)| method);
        let in_headers = METHOD_HEADERS.iter().filter_map(|name| self.headers.get(*name));
        let stated = in_headers.chain(in_fields).map(|method| method.trim().to_uppercase());
        let methods: Vec<_> = stated.chain([self.method.clone()]).collect();
        if let Some(method) = methods.iter().find(|method| WRITING_METHODS.contains(&method.as_str())) {
            return Purpose::Writes(format!("a {method}"));
        }
        match graphql::operation(self) {
            Some(Operation::Mutation) => Purpose::Writes("a GraphQL mutation".into()),
            _ if methods.iter().all(|method| READING_METHODS.contains(&method.as_str())) => links::sign_of_write(self)
                .filter(|_| self.method == "GET")
                .map_or(Purpose::Reads, Purpose::Writes),
            Some(Operation::Query) if self.method == "POST" => Purpose::Reads,
            _ if self.resource_type == "document" => Purpose::Writes("a form's POST".into()),
            _ => Purpose::Unclear,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn purpose(method: &str, query: &str, content_type: &str, body: &str) -> &'static str {
        let sent = PageRequest {
            method: method.into(),
            url: format!("https://a.test/api?{query}"),
            headers: [("content-type".into(), content_type.into())].into(),
            body: body.into(),
            is_body_whole: true,
            ..PageRequest::default()
        };
        match sent.purpose() {
            Purpose::Reads => "reads",
            Purpose::Writes(_) => "writes",
            _ => "unclear",
        }
    }

    #[test]
    fn a_graphql_body_is_read_as_its_server_would() {
        for (body, expected) in [
            (r#"{"query": "{ orders { id } }"}"#, "reads"),
            (r#"{"query": "query Q { a(b: \"mutation { c }\") }", "variables": {}, "operationName": null}"#, "reads"),
            (r##"{"query": "# query\nmutation { wipe }"}"##, "writes"),
            (r#"{"query": "query A { a } mutation B { b }", "operationName": "A"}"#, "reads"),
            (r#"{"query": "query A { a } mutation B { b }", "operationName": "B"}"#, "writes"),
            (r#"{"query": "query A { a } mutation B { b }"}"#, "writes"),
            (r#"{"query": "query A { a } mutation A { b }", "operationName": "A"}"#, "writes"),
            (r#"[{"query": "{ a }"}, {"query": "{ b }"}]"#, "reads"),
            (r#"[{"query": "{ a }"}, {"query": "mutation { b }"}]"#, "writes"),
            (r#"{"query": "{ a }", "delete": 7}"#, "unclear"),
            (r#"{"query": "mutation { b }", "query": "{ a }"}"#, "unclear"),
            (r#"{"extensions": {"persistedQuery": {"sha256Hash": "00"}}}"#, "unclear"),
            (r#"{"query": "red shoes"}"#, "unclear"),
            ("[]", "unclear"),
        ] {
            assert_eq!(purpose("POST", "", "application/json", body), expected, "{body}");
        }
    }

    #[test]
    fn an_address_or_a_form_can_hold_a_write_too() {
        let both = r#"{"query": "query A { a } mutation B { b }", "operationName": "A"}"#;
        for (method, query, content_type, body, expected) in [
            ("GET", "query=mutation+testing", "", "", "reads"),
            ("GET", "query=mutation%7Bwipe%7D", "", "", "writes"),
            ("GET", "_method=delete", "", "", "writes"),
            ("POST", "query=mutation%7Bwipe%7D", "application/json", r#"{"query": "{ a }"}"#, "writes"),
            ("POST", "operationName=B", "application/json", both, "writes"),
            ("POST", "", "application/graphql", "{ a }", "reads"),
            ("POST", "", FORM_TYPE, "query=%7Ba%7D", "reads"),
            ("POST", "", FORM_TYPE, r#"{"query": "{ a }", "variables": "&wipe=1&"}"#, "unclear"),
            ("PUT", "", "application/json", r#"{"query": "{ a }"}"#, "writes"),
        ] {
            assert_eq!(purpose(method, query, content_type, body), expected, "{method} {query} {body}");
        }
    }
}
