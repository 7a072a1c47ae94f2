use super::getters;
use crate::domain::{Attempt, Event, Failure};
use crate::sandbox::bindings::{inputs, records, run};
use crate::sandbox::guest::Guest;
use std::sync::Arc;
use wasmtime::{Result, component::Resource};

impl run::Host for Guest {
    async fn history(&mut self) -> Result<Vec<Resource<run::Attempt>>> {
        self.overview().await?;
        let history = self.oracle()?.history().await?;
        self.lend_all(history)
    }

    async fn steps_left(&mut self) -> Result<u32> {
        Ok(self.oracle()?.steps_left())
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
            attempt.effect.failure.clone().map(|Failure { code, message }| run::Failure { code, message });
        changed_page -> bool = attempt.changed_page;
        notes -> Vec<String> = attempt.effect.notes.clone();
    });
}

impl inputs::Host for Guest {
    async fn secret_names(&mut self) -> Result<Vec<String>> {
        Ok(self.oracle()?.provided().secret_names.clone())
    }

    async fn file_names(&mut self) -> Result<Vec<String>> {
        Ok(self.oracle()?.provided().file_names.clone())
    }
}

impl records::Host for Guest {
    async fn emit(&mut self, json: String) -> Result<Result<(), String>> {
        match self.parse_json(&json)? {
            Ok(record) if record.is_object() => Ok(Ok(self.oracle()?.tell(Event::Record { record }).await?)),
            Ok(_) => Ok(Err("a record must be a JSON object".into())),
            Err(error) => Ok(Err(format!("a record must be JSON: {error}"))),
        }
    }
}
