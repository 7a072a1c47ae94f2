use super::getters;
use crate::bindings::{downloads, inputs, records, run};
use crate::guest::Guest;
use bucle_core::{Answer, Attempt, Note, Question, Write};
use std::sync::Arc;
use wasmtime::{Result, component::Resource};

impl Guest {
    async fn own_history(&mut self) -> Result<Vec<Arc<Attempt>>> {
        let history = self.access()?.history().await;
        let Some(errand) = &self.errand else { return Ok(history) };
        Ok(errand.own_steps.iter().filter_map(|place| history.get(*place).cloned()).collect())
    }
}

impl run::Host for Guest {
    async fn attempt_count(&mut self) -> Result<u32> {
        Ok(self.own_history().await?.len().try_into()?)
    }

    async fn latest(&mut self, count: u32) -> Result<Vec<Resource<run::Attempt>>> {
        self.overview().await?;
        let mut history = self.own_history().await?;
        let latest = history.split_off(history.len().saturating_sub(count as usize));
        self.lend_all(latest)
    }

    async fn writes(&mut self) -> Result<Vec<Resource<run::Write>>> {
        let Answer::Writes(writes) = self.ask_page(Question::Writes).await? else { return Ok(Vec::new()) };
        self.lend_all(writes)
    }

    async fn steps_left(&mut self) -> Result<u32> {
        Ok(self.access()?.steps_left())
    }

    async fn today(&mut self) -> Result<String> {
        Ok(self.overview().await?.today.clone())
    }

    async fn log(&mut self, message: String) -> Result<()> {
        Ok(self.log.append((message + "\n").as_bytes())?)
    }
}

fn fact_of(note: &Note) -> run::Fact {
    run::Fact { kind: note.kind.to_string(), subject: note.subject.clone(), message: note.to_string() }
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
        facts -> Vec<run::Fact> = attempt.effect.notes.iter().map(fact_of).collect();
    });
}

impl run::HostWrite for Guest {
    getters!(run::Write, Write, |write| {
        number -> u32 = write.number;
        step -> u32 = write.step;
        method -> String = write.method.clone();
        url -> String = write.url.clone();
        operation -> String = write.operation.clone();
        is_form -> bool = write.is_form;
        carries -> Vec<(String, String)> = write.carries.iter().map(|it| (it.field.clone(), it.value.clone())).collect();
        is_pending -> bool = write.is_pending;
        status -> Option<u16> = write.status;
        outcome -> String = write.outcome.to_string();
        answer_kind -> Option<String> = write.answer_kind.map(|kind| kind.to_string());
        redirect -> Option<String> = write.redirect.clone();
        wrote -> String = write.wrote.to_string();
    });
}

impl inputs::Host for Guest {
    async fn start_url(&mut self) -> Result<String> {
        Ok(self.access()?.provided().start_url.clone())
    }

    async fn secret_names(&mut self) -> Result<Vec<String>> {
        Ok(self.access()?.provided().secret_names.clone())
    }

    async fn can_hand_over(&mut self) -> Result<bool> {
        Ok(self.access()?.provided().can_hand_over)
    }

    async fn has_teacher(&mut self) -> Result<bool> {
        Ok(self.access()?.provided().has_teacher)
    }

    async fn locale(&mut self) -> Result<Option<String>> {
        Ok(self.access()?.provided().locale.clone())
    }

    async fn file_names(&mut self) -> Result<Vec<String>> {
        Ok(self.access()?.provided().file_names.clone())
    }
}

impl downloads::Host for Guest {
    async fn names(&mut self) -> Result<Vec<String>> {
        Ok(self.ask_page(Question::Downloads).await?.into_lines())
    }

    async fn read(&mut self, name: String) -> Result<Result<String, String>> {
        Ok(match self.ask_page(Question::DownloadText { name }).await? {
            Answer::Text(text) => Ok(self.passable_and_told(&text)),
            Answer::Refused(why) => Err(why),
            _ => Err("it has no text".into()),
        })
    }
}

impl records::Host for Guest {
    async fn emit(&mut self, json: String) -> Result<Result<(), String>> {
        match self.parse_json(&json)? {
            Ok(record) if record.is_object() => {
                let emitted = self.stopwatch.excluding(self.access()?.emit(record)).await?;
                Ok(emitted.map_err(|refusal| refusal.message.text))
            }
            Ok(_) => Ok(Err("a record must be a JSON object".into())),
            Err(error) => Ok(Err(format!("a record must be JSON: {error}"))),
        }
    }
}
