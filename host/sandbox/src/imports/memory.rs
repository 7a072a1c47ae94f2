use crate::bindings::{memory, parameters};
use crate::guest::Guest;
use wasmtime::Result;

impl memory::Host for Guest {
    async fn available(&mut self) -> Result<bool> {
        Ok(self.access()?.recall().is_some())
    }

    async fn read(&mut self) -> Result<Option<String>> {
        Ok(self.access()?.recall().filter(|content| !content.is_empty()))
    }

    async fn write(&mut self, json: String) -> Result<Result<(), String>> {
        if let Err(error) = self.parse_json(&json)? {
            return Ok(Err(format!("a memory must be JSON: {error}")));
        }
        let written = self.stopwatch.excluding(self.access()?.remember(json)).await?;
        Ok(written.map_err(|refusal| refusal.message.text))
    }
}

impl parameters::Host for Guest {
    async fn all(&mut self) -> Result<Vec<(String, String)>> {
        Ok(self.access()?.provided().parameters.clone())
    }

    async fn rows(&mut self) -> Result<Vec<Vec<(String, String)>>> {
        let access = self.access()?;
        let provided = access.provided();
        Ok(if provided.rows.is_empty() { vec![provided.parameters.clone()] } else { provided.rows.clone() })
    }

    async fn clears_blanks(&mut self) -> Result<bool> {
        Ok(self.access()?.provided().clears_blanks)
    }

    async fn unfilled_settings(&mut self) -> Result<String> {
        let access = self.access()?;
        let unfilled = access.provided().unfilled_settings.as_ref();
        Ok(serde_json::to_string(unfilled.unwrap_or(access.goal_settings()))?)
    }
}
