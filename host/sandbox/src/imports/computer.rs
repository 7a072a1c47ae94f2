use super::getters;
use super::model::{Picture, failure};
use crate::bindings::{computer, run};
use crate::guest::{Draft, Guest};
use crate::{NO_MODEL, PluginError};
use bucle_core::text::clip;
use bucle_core::{CallAnswer, ComputerTurn, Limit, ModelApi, Prompt, PromptPart, Reply, Shot};
use wasmtime::{Result, component::Resource};

const NOT_BEGUN: &str = "no conversation has begun";
const MAX_URL: usize = 2000;

fn invalid<T>(why: &str) -> Result<Result<T, run::Failure>> {
    Ok(Err(failure("invalid-prompt", why)))
}

impl computer::Host for Guest {
    async fn begin(&mut self, instructions: String, max_reply_tokens: u32) -> Result<()> {
        self.count_prompt_text(instructions.len())?;
        self.draft = Some(Draft { instructions: Some(instructions), max_reply_tokens, calls: 0, answers: Vec::new() });
        Ok(())
    }

    async fn answer(
        &mut self,
        text: String,
        failed: bool,
        picture: Option<Picture>,
    ) -> Result<Result<(), run::Failure>> {
        let url = clip(&self.overview().await?.url, MAX_URL);
        let shot = picture.map(|picture| self.shot_for_prompt(&picture)).transpose()?;
        let access = self.access()?;
        let Some(draft) = &mut self.draft else { return invalid(NOT_BEGUN) };
        if draft.answers.len() >= draft.calls {
            return invalid("no call is waiting for an answer");
        }
        let earlier_text: usize = draft.answers.iter().map(|answer| answer.text.len()).sum();
        if (earlier_text + text.len()) as u64 > self.limits.max_prompt_size.0 {
            return Err(PluginError::limit("prompt text", self.limits.max_prompt_size, Limit::MaxPromptSize).into());
        }
        let earlier_shots = draft.answers.iter().filter(|answer| answer.shot.is_some()).count();
        let picture = match shot {
            Some(_) if earlier_shots as u64 >= self.limits.max_images.0 => {
                return Ok(Err(failure("too-many-pictures", "this turn's answers have no room for another picture")));
            }
            Some(shot) => self.stopwatch.excluding(access.picture(shot)).await?,
            None => None,
        };
        draft.answers.push(CallAnswer { text, failed, url, shot, picture });
        Ok(Ok(()))
    }

    async fn send(
        &mut self,
        text: String,
        picture: Option<Picture>,
    ) -> Result<Result<Resource<computer::Turn>, run::Failure>> {
        let access = self.access()?;
        if !access.has_model() || access.provided().model_api == ModelApi::Chat {
            return Ok(Err(failure("no-model", NO_MODEL)));
        }
        self.count_prompt_text(text.len())?;
        let shot = picture.map(|picture| self.shot_for_prompt(&picture)).transpose()?;
        let screen = Shot::of(self.overview().await?.viewport).size();
        let Some(draft) = &mut self.draft else { return invalid(NOT_BEGUN) };
        if draft.answers.len() < draft.calls {
            return invalid("a call has no answer yet");
        }
        let mut parts: Vec<_> = draft.answers.drain(..).map(PromptPart::Answer).collect();
        if text.trim().is_empty() && parts.is_empty() {
            return invalid("a message that answers no call needs a text");
        }
        parts.extend((!text.trim().is_empty()).then_some(PromptPart::Text(text)));
        parts.extend(shot.map(PromptPart::Image));
        let prompt = Prompt {
            instructions: draft.instructions.clone().unwrap_or_default(),
            parts,
            max_reply_tokens: Some(draft.max_reply_tokens),
            computer: Some(ComputerTurn { is_first: draft.instructions.is_some(), screen }),
            ..Prompt::default()
        };
        let reply = match self.ask_model(prompt).await? {
            Ok(reply) => reply,
            Err(refusal) => return Ok(Err(refusal)),
        };
        if let Some(draft) = &mut self.draft {
            draft.instructions = None;
            draft.calls = reply.calls.len();
        }
        self.lend(reply).map(Ok)
    }
}

impl computer::HostTurn for Guest {
    getters!(computer::Turn, Reply, |turn| {
        text -> String = turn.text.clone();
        truncated -> bool = turn.truncated;
        calls -> Vec<(String, String)> =
            turn.calls.iter().map(|call| (call.name.clone(), call.arguments.to_string())).collect();
    });
}
