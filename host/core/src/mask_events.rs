//! Keeps secrets out of what a run records, also where the operator, a plugin or the model wrote them.

use super::{Action, Event, Header, Masker, PageRequest, Prompt, PromptPart, Reply, RequiredValues, Verb, Verdict};
use std::sync::Arc;

impl Masker {
    pub fn mask_event(&self, event: &mut Event) {
        match event {
            _ if self.is_empty() => {}
            Event::Start(header) => self.mask_header(header),
            Event::Answer { question, answer, .. } => {
                self.mask_each(question.text_mut());
                self.mask_answer(answer);
            }
            Event::Prompt { prompt, .. } => self.mask_prompt(Arc::make_mut(prompt)),
            Event::Reply { reply, .. } => self.mask_reply(reply),
            Event::Rejection { why: text } | Event::Log { text, .. } | Event::Memory { content: text } => {
                self.mask_each([text]);
            }
            Event::JobMemory { documents, .. } => self.mask_each(documents.values_mut()),
            Event::Record { record } => self.mask_json(record),
            Event::Proposal { action, summary } => {
                self.mask_action(action);
                // The summary is cut, and half a secret would not be recognised.
                *summary = action.to_string();
            }
            Event::Verdict { verdict, .. } => self.mask_verdict(verdict),
            Event::Escalation { summary, origin, why, .. } => self.mask_each([summary, origin, why]),
            Event::Effect { effect, .. } => self.mask_effect(effect),
            // These hold no text, or are masked where they are made.
            Event::Step
            | Event::Screenshot { .. }
            | Event::Request { .. }
            | Event::Receipt { .. }
            | Event::Call { .. }
            | Event::Approval { .. }
            | Event::Intent
            | Event::Writing
            | Event::End { .. } => {}
        }
    }

    pub fn mask_request(&self, request: &mut PageRequest) {
        request.url = self.mask_url(&request.url);
        self.mask_in_place(&mut request.body);
        self.mask_each(request.headers.values_mut().chain(&mut request.follows));
    }

    pub fn mask_action(&self, action: &mut Action) {
        match &mut action.verb {
            Verb::Done { output, .. } => self.mask_json(output),
            // A secret's name is none, even where the two are spelt alike.
            Verb::Type { secret: Some(_), .. } => {}
            Verb::Type { text: Some(text), .. } => self.mask_in_place(text),
            verb => self.mask_each(verb.texts_mut()),
        }
        self.mask_each([&mut action.reason].into_iter().chain(&mut action.claims.download_name));
        for RequiredValues { method, path, operation, values } in &mut action.claims.required {
            self.mask_each([method, path, operation].into_iter().chain(values));
        }
    }

    fn mask_each<'a>(&self, texts: impl IntoIterator<Item = &'a mut String>) {
        for text in texts {
            self.mask_distinctive_in_place(text);
        }
    }

    fn mask_header(&self, header: &mut Header) {
        header.url = self.mask_url(&header.url);
        let plugins = header.policies.iter_mut().chain([&mut header.goal]);
        let all_settings = plugins.map(|plugin| &mut plugin.settings).chain(&mut header.provided.unfilled_settings);
        for setting in all_settings.flat_map(|settings| settings.values_mut()) {
            self.mask_json(setting);
        }
        self.mask_each(
            header
                .provided
                .parameters
                .iter_mut()
                .chain(header.provided.rows.iter_mut().flatten())
                .map(|(_, value)| value),
        );
        self.mask_each(&mut header.provided.recipe);
    }

    pub fn mask_prompt(&self, prompt: &mut Prompt) {
        self.mask_each([&mut prompt.instructions]);
        for part in &mut prompt.parts {
            match part {
                PromptPart::Text(text) | PromptPart::Reply(text) => self.mask_each([text]),
                PromptPart::Answer(answer) => self.mask_each([&mut answer.text]),
                PromptPart::Image(_) => {}
            }
        }
        if let Some(schema) = &mut prompt.schema {
            self.mask_json(schema);
        }
    }

    fn mask_reply(&self, reply: &mut Reply) {
        self.mask_each([&mut reply.text]);
        for call in &mut reply.calls {
            self.mask_json(&mut call.arguments);
            self.mask_each(&mut call.safety_check);
        }
    }

    pub fn mask_verdict(&self, verdict: &mut Verdict) {
        match verdict {
            Verdict::Allow => {}
            Verdict::Finish { output } => self.mask_json(output),
            Verdict::Escalate { why }
            | Verdict::Deny { why }
            | Verdict::Halt { why }
            | Verdict::Unanswerable { why } => {
                self.mask_each([why]);
            }
        }
    }
}
