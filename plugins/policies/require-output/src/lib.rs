//! Refuses a `done` whose result does not fit a JSON Schema.

use bucle_schema::Schema;
use bucle_sdk::prelude::*;
use serde_json::Map;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Settings {
    /// The JSON Schema that the result must fit.
    schema: Map<String, Value>,
}

#[derive(Default)]
struct RequireOutput {
    schema: Map<String, Value>,
}

impl Policy for RequireOutput {
    type Settings = Settings;
    const ACTIONS: &[&str] = &["*"];

    // Every check configures a fresh instance, so the schema is compiled only when there is a result to judge.
    fn configure(&mut self, settings: Settings) -> Result<()> {
        self.schema = settings.schema;
        Ok(())
    }

    fn check(&self, _: &Page, action: &Action) -> Result<Verdict> {
        if action.kind() != "done" {
            return Ok(Verdict::allow());
        }
        Ok(match Schema::new(self.schema.clone()).map(|schema| schema.check(&action.arguments()["output"])) {
            Ok(Ok(())) => Verdict::allow(),
            Ok(Err(fault)) => Verdict::deny(format!("the result does not fit {}: {fault}", json!(self.schema))),
            Err(invalid) => Verdict::halt(invalid),
        })
    }
}

export_policy!(RequireOutput);
