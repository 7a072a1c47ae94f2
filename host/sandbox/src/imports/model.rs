use super::{finite, getters};
use crate::bindings::{browser, model, run};
use crate::{NO_MODEL, PluginError, guest::Guest};
use bucle_core::{Limit, Prompt, PromptPart, Rect, Reply, Shot};
use std::sync::Arc;
use wasmtime::{Result, component::Resource};

type Page = Resource<browser::Page>;
pub(super) type Picture = Resource<model::Screenshot>;
type Conversation = Resource<model::Chat>;

/// Wider pages are cut as well, since the browser's memory goes with the area.
const MAX_WIDTH: f64 = 4000.0;
const MAX_ZOOM: f64 = 4.0;
const MAX_MAGNIFIED_SIDE: f64 = 2000.0;
/// How much of a rejected reply goes back to the model.
const ECHOED_CHARACTERS: usize = 4000;

struct Order {
    shot: Shot,
    is_cut: bool,
}

#[derive(Default)]
struct Chat {
    prompt: Prompt,
    last_reply: Option<String>,
    /// Why the schema could not be used; reported by `ask`.
    flaw: Option<String>,
}

impl Guest {
    fn order(&mut self, wanted: Rect, extent: Rect) -> Result<Picture> {
        let on_page = wanted.intersection(&extent).unwrap_or(Rect { width: 1.0, height: 1.0, ..extent });
        let tallest = self.limits.max_screenshot_height.0 as f64;
        let width = on_page.width.min(MAX_WIDTH).ceil();
        let height = on_page.height.min(tallest).ceil();
        let area = Rect { width, height, ..on_page };
        self.lend(Order { shot: Shot::of(area), is_cut: on_page.height > tallest })
    }

    /// The chat, once `added` more bytes of prompt are known to fit.
    fn chat_for(&mut self, chat: &Conversation, added: usize) -> Result<&mut Chat, PluginError> {
        self.count_prompt_text(added)?;
        self.get(chat)
    }

    pub(super) fn count_prompt_text(&mut self, added: usize) -> Result<(), PluginError> {
        // Even an empty part takes room.
        self.hold(size_of::<PromptPart>())?;
        self.step.prompt_bytes += added as u64;
        if self.step.prompt_bytes > self.limits.max_prompt_size.0 {
            return Err(PluginError::limit("prompt text", self.limits.max_prompt_size, Limit::MaxPromptSize));
        }
        Ok(())
    }

    /// Counts a picture that goes into a prompt.
    pub(super) fn shot_for_prompt(&mut self, picture: &Picture) -> Result<Shot, PluginError> {
        self.step.images += 1;
        if self.step.images > self.limits.max_images.0 {
            return Err(PluginError::limit("screenshots per step", self.limits.max_images, Limit::MaxImages));
        }
        Ok(self.get::<Order>(picture)?.shot)
    }

    pub(super) async fn ask_model(&mut self, prompt: Prompt) -> Result<Result<Reply, run::Failure>> {
        let access = self.access()?;
        if !self.may_ask_model {
            return Ok(Err(failure("denied", "it does not declare `asks_model`, and so cannot ask the model")));
        }
        self.step.asks += 1;
        if self.step.asks > self.limits.max_asks.0 {
            return Err(PluginError::limit("asks per step", self.limits.max_asks, Limit::MaxAsks).into());
        }
        let asked = self.stopwatch.excluding(access.ask_model(Arc::new(prompt))).await?;
        Ok(asked.map_err(|refusal| failure(&refusal.code.to_string(), &refusal.message.text)))
    }
}

pub(super) fn failure(code: &str, message: &str) -> run::Failure {
    run::Failure { code: code.into(), message: message.into() }
}

impl model::Host for Guest {
    async fn available(&mut self) -> Result<bool> {
        Ok(self.access()?.has_model() && self.may_ask_model)
    }

    async fn name(&mut self) -> Result<Option<String>> {
        Ok(self.access()?.provided().model.clone())
    }

    async fn api(&mut self) -> Result<String> {
        Ok(self.access()?.provided().model_api.to_string())
    }

    async fn asks_left(&mut self) -> Result<u32> {
        Ok(self.limits.max_asks.0.saturating_sub(self.step.asks).try_into().unwrap_or(u32::MAX))
    }
}

impl model::HostScreenshot for Guest {
    async fn full_page(&mut self, page: Page) -> Result<Picture> {
        let extent = self.overview_of(&page).await?.extent;
        self.order(extent, extent)
    }

    async fn viewport(&mut self, page: Page) -> Result<Picture> {
        let viewport = self.overview_of(&page).await?.viewport;
        self.order(viewport, viewport)
    }

    async fn region(&mut self, page: Page, area: browser::Rect) -> Result<Picture> {
        let [x, y, width, height] = [area.x, area.y, area.width, area.height].map(|number| finite(number).round());
        let extent = self.overview_of(&page).await?.extent;
        self.order(Rect { x, y, width, height }, extent)
    }

    async fn with_marks(&mut self, picture: Picture) -> Result<()> {
        self.get::<Order>(&picture)?.shot.marks = true;
        Ok(())
    }

    async fn magnify(&mut self, picture: Picture, factor: f64) -> Result<()> {
        let shot = &mut self.get::<Order>(&picture)?.shot;
        let room = MAX_MAGNIFIED_SIDE / shot.area.width.max(shot.area.height);
        shot.zoom = Some(finite(factor).min(MAX_ZOOM).min(room)).filter(|zoom| *zoom > 1.0);
        Ok(())
    }

    async fn size(&mut self, picture: Picture) -> Result<(u32, u32)> {
        let shot = self.get::<Order>(&picture)?.shot;
        Ok(self.access()?.provided().picture_size(&shot))
    }

    async fn locate(&mut self, picture: Picture, across: f64, down: f64) -> Result<Option<(f64, f64)>> {
        let area = self.get::<Order>(&picture)?.shot.area;
        let along =
            |fraction: f64, side: f64| (0.0..=1.0).contains(&fraction).then(|| (fraction * side).min(side - 1.0));
        Ok(along(across, area.width)
            .zip(along(down, area.height))
            .map(|(x, y)| (area.x + x, area.y + y)))
    }

    getters!(model::Screenshot, Order, |order| {
        area -> browser::Rect = super::rect_of(order.shot.area);
        is_cut -> bool = order.is_cut;
    });
}

impl model::HostChat for Guest {
    async fn new(&mut self) -> Result<Conversation> {
        self.lend(Chat::default())
    }

    async fn add_instructions(&mut self, chat: Conversation, text: String) -> Result<()> {
        let instructions = &mut self.chat_for(&chat, text.len() + 1)?.prompt.instructions;
        instructions.extend([if instructions.is_empty() { "" } else { "\n" }, &text]);
        Ok(())
    }

    async fn add_text(&mut self, chat: Conversation, text: String) -> Result<()> {
        self.chat_for(&chat, text.len())?
            .prompt
            .parts
            .extend((!text.is_empty()).then_some(PromptPart::Text(text)));
        Ok(())
    }

    async fn add_screenshot(&mut self, chat: Conversation, picture: Picture) -> Result<()> {
        let shot = self.shot_for_prompt(&picture)?;
        self.get::<Chat>(&chat)?.prompt.parts.push(PromptPart::Image(shot));
        Ok(())
    }

    async fn allow_text_only(&mut self, chat: Conversation) -> Result<()> {
        self.get::<Chat>(&chat)?.prompt.are_pictures_optional = true;
        Ok(())
    }

    async fn set_schema(&mut self, chat: Conversation, json: String) -> Result<()> {
        let parsed = self.parse_json(&json)?;
        let chat = self.chat_for(&chat, json.len())?;
        chat.flaw = parsed.as_ref().err().map(|error| format!("the schema is not JSON: {error}"));
        chat.prompt.schema = parsed.ok();
        Ok(())
    }

    async fn set_temperature(&mut self, chat: Conversation, temperature: f32) -> Result<()> {
        let temperature = (finite(temperature.into()).clamp(0.0, 2.0) * 1000.0).round() / 1000.0;
        self.get::<Chat>(&chat)?.prompt.temperature = Some(temperature);
        Ok(())
    }

    async fn set_max_reply_tokens(&mut self, chat: Conversation, tokens: u32) -> Result<()> {
        self.get::<Chat>(&chat)?.prompt.max_reply_tokens = Some(tokens);
        Ok(())
    }

    async fn ask(&mut self, handle: Conversation) -> Result<Result<Resource<model::Reply>, run::Failure>> {
        if !self.access()?.has_model() {
            return Ok(Err(failure("no-model", NO_MODEL)));
        }
        let Chat { prompt, flaw, .. } = self.get::<Chat>(&handle)?;
        let is_empty = prompt.instructions.is_empty() && prompt.parts.is_empty();
        if let Some(flaw) = flaw.as_deref().or(is_empty.then_some("the chat is empty")) {
            return Ok(Err(failure("invalid-prompt", flaw)));
        }
        let prompt = prompt.clone();
        let reply = match self.ask_model(prompt).await? {
            Ok(reply) => reply,
            Err(refusal) => return Ok(Err(refusal)),
        };
        self.get::<Chat>(&handle)?.last_reply = Some(bucle_core::text::clip(&reply.text, ECHOED_CHARACTERS));
        self.lend(reply).map(Ok)
    }

    async fn reject(&mut self, chat: Conversation, why: String) -> Result<()> {
        let chat = self.chat_for(&chat, why.len())?;
        let Some(reply) = chat.last_reply.take() else { return Ok(()) };
        chat.prompt.parts.extend([PromptPart::Reply(reply), PromptPart::Text(why.clone())]);
        Ok(self.access()?.reject_reply(why).await?)
    }

    async fn drop(&mut self, chat: Conversation) -> Result<()> {
        self.release(chat)
    }
}

impl model::HostReply for Guest {
    getters!(model::Reply, Reply, |reply| {
        text -> String = reply.text.clone();
        truncated -> bool = reply.truncated;
        was_text_only -> bool = reply.lacked_pictures;
    });
}
