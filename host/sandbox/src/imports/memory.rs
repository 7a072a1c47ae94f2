use crate::MAX_POLICY_MEMORY;
use crate::bindings::{job_memory, memory, parameters};
use crate::guest::Guest;
use bucle_core::lock;
use wasmtime::Result;

const UNDECLARED: &str = "it does not declare `job_memory`";

impl memory::Host for Guest {
    async fn available(&mut self) -> Result<bool> {
        Ok(self.access()?.recall().is_some() && self.errand.is_none())
    }

    async fn read(&mut self) -> Result<Option<String>> {
        Ok(self.access()?.recall().filter(|content| !content.is_empty() && self.errand.is_none()))
    }

    async fn write(&mut self, json: String) -> Result<Result<(), String>> {
        if let Err(error) = self.parse_json(&json)? {
            return Ok(Err(format!("a memory must be JSON: {error}")));
        }
        if self.errand.is_some() {
            return Ok(Err("a delegate has no memory".into()));
        }
        let written = self.stopwatch.excluding(self.access()?.remember(json)).await?;
        Ok(written.map_err(|refusal| refusal.message.text))
    }
}

impl job_memory::Host for Guest {
    async fn read(&mut self) -> Result<Result<Option<String>, String>> {
        let document = self.access()?.job_memory().map(|document| lock(&document).clone());
        Ok(document.map(|json| Some(json).filter(|json| !json.is_empty())).ok_or(UNDECLARED.into()))
    }

    async fn write(&mut self, json: String) -> Result<Result<(), String>> {
        let Some(document) = self.access()?.job_memory() else { return Ok(Err(UNDECLARED.into())) };
        if json.len() > MAX_POLICY_MEMORY {
            return Ok(Err(format!("a job's memory holds {MAX_POLICY_MEMORY} bytes for a policy")));
        }
        if let Err(error) = self.parse_json(&json)? {
            return Ok(Err(format!("a memory must be JSON: {error}")));
        }
        *lock(&document) = json;
        Ok(Ok(()))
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
        let unfilled = self
            .errand
            .as_ref()
            .map(|errand| &errand.settings)
            .or(access.provided().unfilled_settings.as_ref());
        Ok(serde_json::to_string(unfilled.unwrap_or(access.goal_settings()))?)
    }
}
