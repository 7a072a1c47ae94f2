//! What the OpenAPI document needs beyond the handlers' own descriptions.

use super::problem::{self, Problem};
use serde_json::{Map, Value, json};
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityScheme};
use utoipa::openapi::{Content, OpenApi, Ref, ResponseBuilder};

/// The bytes of a file.
#[derive(utoipa::ToSchema)]
#[schema(value_type = String, format = Binary)]
#[expect(dead_code, reason = "it is only a schema")]
pub struct Binary(Vec<u8>);

#[derive(utoipa::OpenApi)]
#[openapi(
    info(title = "Bucle", description = "Runs browser agents that you don't have to trust."),
    components(schemas(Problem)),
    security(("token" = []))
)]
pub struct Api;

/// Adds what all operations share: the token, and errors as problem+json.
pub fn complete(mut document: OpenApi) -> Value {
    let scheme = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
    document.components.get_or_insert_default().add_security_scheme("token", scheme);
    let content = Content::new(Some(Ref::from_schema_name("Problem")));
    let problem = ResponseBuilder::new()
        .description("What is wrong")
        .content(problem::MEDIA_TYPE, content)
        .build();
    for path in document.paths.paths.values_mut() {
        for operation in [&mut path.get, &mut path.post, &mut path.put, &mut path.delete].into_iter().flatten() {
            operation.responses.responses.insert("default".into(), problem.clone().into());
        }
    }
    let mut document = json!(document);
    let schemas = &mut document["components"]["schemas"];
    schemas["RunView"] = run_as_one_object(schemas);
    // Generators trip over an object that is nested in a choice and has no name.
    schemas["PluginSettings"] = json!({"type": "object", "description": "As the plugin's manifest describes them."});
    schemas["PolicyRequest"]["oneOf"][1]["properties"]["settings"]["$ref"] =
        "#/components/schemas/PluginSettings".into();
    document
}

/// A run has fields of its own, and those of one of two states. Generators of clients cannot combine them.
fn run_as_one_object(schemas: &Value) -> Value {
    let own = &schemas["RunView"]["allOf"][1];
    let states = [&schemas["Unfinished"], &schemas["Outcome"]];
    let list = |value: &Value| value.as_array().cloned().unwrap_or_default();
    let parts = [own].into_iter().chain(states);
    let mut properties: Map<_, _> =
        parts.filter_map(|part| part["properties"].as_object().cloned()).flatten().collect();
    let statuses = [list(&schemas["Phase"]["enum"]), list(&schemas["Status"]["enum"])].concat();
    properties.insert("status".into(), json!({"type": "string", "enum": statuses}));
    let mut always = list(&states[0]["required"]);
    always.retain(|name| list(&states[1]["required"]).contains(name));
    always.extend(list(&own["required"]));
    let description = "A run. Once it has ended, it has `code` and the other fields of an Outcome.";
    json!({"type": "object", "description": description, "required": always, "properties": properties})
}
