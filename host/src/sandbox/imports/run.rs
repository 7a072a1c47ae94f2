use super::getters;
use crate::domain::Attempt;
use crate::sandbox::bindings::{inputs, records, run};
use crate::sandbox::guest::Guest;
use std::sync::Arc;
use wasmtime::{Result, component::Resource};

impl run::Host for Guest {
    async fn history(&mut self) -> Result<Vec<Resource<run::Attempt>>> {
        self.overview().await?;
        let history = self.access()?.history().await;
        self.lend_all(history)
    }

    async fn steps_left(&mut self) -> Result<u32> {
        Ok(self.access()?.steps_left())
    }

    async fn log(&mut self, message: String) -> Result<()> {
        Ok(self.log.append((message + "\n").as_bytes())?)
    }
}

impl run::HostAttempt for Guest {
    getters!(run::Attempt, Arc<Attempt>, |attempt| {
        kind -> String = attempt.kind.clone();
        summary -> String = attempt.summary.clone();
        url -> String = attempt.url.clone();
        failure -> Option<run::Failure> =
            attempt.effect.failure.as_ref().map(|failure| run::Failure {
                code: failure.code.to_string(),
                message: failure.message.to_string(),
            });
        changed_page -> bool = attempt.changed_page;
        notes -> Vec<String> = attempt.effect.notes.iter().map(ToString::to_string).collect();
    });
}

impl inputs::Host for Guest {
    async fn secret_names(&mut self) -> Result<Vec<String>> {
        Ok(self.access()?.provided().secret_names.clone())
    }

    async fn file_names(&mut self) -> Result<Vec<String>> {
        Ok(self.access()?.provided().file_names.clone())
    }
}

impl records::Host for Guest {
    async fn emit(&mut self, json: String) -> Result<Result<(), String>> {
        match self.parse_json(&json)? {
            Ok(record) if record.is_object() => Ok(Ok(self.access()?.emit(record).await?)),
            Ok(_) => Ok(Err("a record must be a JSON object".into())),
            Err(error) => Ok(Err(format!("a record must be JSON: {error}"))),
        }
    }
}
