//! Finds out which GraphQL operation a request would run.

use super::FORM_TYPE;
use crate::PageRequest;
use apollo_parser::Parser;
use apollo_parser::cst::{Definition, OperationDefinition};
use serde::{Deserialize, de::IgnoredAny};
use serde_json::Value;

const KEYS: &[&str] = &["query", "operationName", "variables", "extensions"];
const MAX_NESTING: usize = 100;

#[derive(Clone, Copy, PartialEq)]
pub enum Operation {
    Query,
    Mutation,
}

/// A body with GraphQL's keys, each at most once, and no others.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
#[expect(dead_code, reason = "only its shape matters")]
struct StrictCall {
    query: String,
    #[serde(rename = "operationName")]
    operation_name: Option<String>,
    variables: Option<IgnoredAny>,
    extensions: Option<IgnoredAny>,
}

/// All that a part of a request says of GraphQL. Servers differ in which of two values they take.
#[derive(Default)]
struct Call {
    documents: Vec<String>,
    names: Vec<String>,
}

impl Call {
    fn in_fields(fields: &[(String, String)]) -> Self {
        let all = |key: &str| fields.iter().filter(|(name, _)| name == key).map(|(_, value)| value.clone()).collect();
        Self { documents: all("query"), names: all("operationName") }
    }

    fn in_json(call: &Value) -> Self {
        let all = |key: &str| call[key].as_str().map(str::to_owned).into_iter().collect();
        Self { documents: all("query"), names: all("operationName") }
    }
}

/// A mutation if any reading of the request finds one, a query if it is nothing but queries, and else none.
pub fn operation(sent: &PageRequest) -> Option<Operation> {
    let in_url = Call::in_fields(&sent.query_fields());
    let (in_body, is_only_graphql) = calls_in_body(sent);
    let mut found = Vec::new();
    for call in in_body.iter().chain([&in_url]) {
        let names = [&call.names[..], &in_url.names].concat();
        found.extend(call.documents.iter().map(|document| operation_in(document, &names)));
    }
    if found.contains(&Some(Operation::Mutation)) {
        return Some(Operation::Mutation);
    }
    let are_all_queries = !found.is_empty() && found.iter().all(Option::is_some);
    (are_all_queries && is_only_graphql && sent.is_body_whole).then_some(Operation::Query)
}

/// Also says whether the body holds nothing else.
fn calls_in_body(sent: &PageRequest) -> (Vec<Call>, bool) {
    let content_type = sent.content_type();
    if content_type == "application/graphql" {
        return (vec![Call { documents: vec![sent.body.clone()], names: Vec::new() }], true);
    }
    let is_json = content_type.ends_with("json") || content_type == "text/plain";
    match serde_json::from_str(&sent.body) {
        Ok(Value::Array(batch)) => {
            let is_strict = serde_json::from_str::<Vec<StrictCall>>(&sent.body).is_ok();
            let are_objects = !batch.is_empty() && batch.iter().all(Value::is_object);
            (batch.iter().map(Call::in_json).collect(), is_json && is_strict && are_objects)
        }
        Ok(single) => (vec![Call::in_json(&single)], is_json && serde_json::from_str::<StrictCall>(&sent.body).is_ok()),
        Err(_) => {
            let fields = sent.form_fields();
            let call = Call::in_fields(&fields);
            let is_strict = !call.documents.is_empty() && fields.iter().all(|(name, _)| KEYS.contains(&name.as_str()));
            (vec![call], content_type == FORM_TYPE && is_strict)
        }
    }
}

/// Without a name that picks one out, any of a document's operations may run.
fn operation_in(document: &str, names: &[String]) -> Option<Operation> {
    let tree = Parser::new(document).recursion_limit(MAX_NESTING).parse();
    let is_well_formed = tree.errors().len() == 0;
    let mut operations: Vec<_> = (tree.document().definitions())
        .filter_map(|definition| match definition {
            Definition::OperationDefinition(operation) => Some(operation),
            _ => None,
        })
        .collect();
    let is_named = |operation: &OperationDefinition| {
        operation
            .name()
            .is_some_and(|name| names.iter().any(|wanted| wanted == name.text().as_str()))
    };
    if is_well_formed && operations.iter().any(is_named) {
        operations.retain(is_named);
    }
    // A search for "mutation testing" selects no fields.
    let is_mutation = |operation: &OperationDefinition| {
        let says_so = operation.operation_type().is_some_and(|kind| kind.mutation_token().is_some());
        says_so && operation.selection_set().is_some()
    };
    // What lies beyond the parser's limit has not been read.
    let may_hide_one = tree.errors().any(|error| error.is_limit()) && document.contains("mutation");
    if may_hide_one || operations.iter().any(is_mutation) {
        return Some(Operation::Mutation);
    }
    (is_well_formed && !operations.is_empty()).then_some(Operation::Query)
}
