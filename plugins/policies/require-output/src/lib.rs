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
    schema: Option<Schema>,
}

impl Policy for RequireOutput {
    type Settings = Settings;
    const ACTIONS: &[&str] = &["done"];
    const IGNORES_OTHER_ACTIONS: bool = true;

    fn configure(&mut self, settings: Settings) -> Result<()> {
        self.schema = Some(Schema::new(settings.schema)?);
        Ok(())
    }

    fn check(&self, _: &Page, action: &Action) -> Result<Verdict> {
        let schema = self.schema.as_ref().ok_or_else(|| Error::new("it has no schema"))?;
        Ok(match schema.check(&action.arguments()["output"]) {
            Ok(()) => Verdict::allow(),
            Err(fault) => Verdict::deny(format!("the result does not fit {}: {fault}", schema.source())),
        })
    }
}

export_policy!(RequireOutput);
