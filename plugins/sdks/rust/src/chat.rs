use crate::bindings::model;
use crate::{Error, Rect, Result, reply};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::Value;
use std::sync::atomic::{AtomicBool, Ordering};

static IS_TEXT_ONLY: AtomicBool = AtomicBool::new(false);

/// An order for a picture. The host takes it when the chat is sent, and keeps the pixels.
#[derive(Debug)]
pub struct Screenshot(pub(crate) model::Screenshot);

impl Screenshot {
    /// Draws each control's number on the picture.
    pub fn with_marks(self) -> Self {
        self.0.with_marks();
        self
    }

    /// Has it drawn up to four times as large, within 2,000 pixels a side.
    pub fn magnified(self, factor: f64) -> Self {
        self.0.magnify(factor);
        self
    }

    /// Its width and height in the pixels that the model gets. The host shrinks one beyond a vendor's limits.
    pub fn size(&self) -> (u32, u32) {
        self.0.size()
    }

    /// The part of the page that it shows.
    pub fn area(&self) -> Rect {
        Rect::from_host(self.0.area())
    }

    /// The point of the page at these fractions of the picture's width and height; none outside 0 to 1.
    pub fn locate(&self, across: f64, down: f64) -> Option<(f64, f64)> {
        self.0.locate(across, down)
    }
}

/// A question to the model. A policy needs the operator's leave to ask one.
#[derive(Debug)]
pub struct Chat(model::Chat);

impl Chat {
    /// Starts with these instructions, at temperature 0 and with a cap of 2,000 tokens.
    pub fn new(instructions: &str) -> Self {
        let chat = model::Chat::new();
        chat.add_instructions(instructions);
        // Reasoning shares the cap, so a tight one can leave no room for the answer.
        Self(chat).temperature(0.0).max_reply_tokens(2000)
    }

    /// Adds text.
    pub fn text(self, text: &str) -> Self {
        self.0.add_text(text);
        self
    }

    /// Adds a picture, and tells the model if the height limit cut it.
    pub fn screenshot(self, image: Screenshot) -> Self {
        if image.0.is_cut() {
            let height = image.area().height;
            self.0
                .add_text(&format!("The screenshot is cut after {height} px; the page goes on below it."));
        }
        self.0.add_screenshot(&image.0);
        self
    }

    /// Adds a picture that a model without eyes can do without. Once one has refused it, none is taken any more.
    pub fn screenshot_if_taken(self, image: Screenshot) -> Self {
        if !Self::takes_pictures() {
            return self;
        }
        self.0.allow_text_only();
        self.screenshot(image)
    }

    /// False once the model has turned out to take none.
    pub fn takes_pictures() -> bool {
        !IS_TEXT_ONLY.load(Ordering::Relaxed)
    }

    /// Sets the sampling temperature.
    pub fn temperature(self, temperature: f32) -> Self {
        self.0.set_temperature(temperature);
        self
    }

    /// Caps the reply, reasoning included. The host raises the cap if the reasoning alone uses it up.
    pub fn max_reply_tokens(self, tokens: u32) -> Self {
        self.0.set_max_reply_tokens(tokens);
        self
    }

    /// Asks once, for free text.
    pub fn ask_text(self) -> Result<String> {
        Ok(self.send()?.text())
    }

    /// Asks for a `T`, again if need be.
    pub fn ask<T: DeserializeOwned + JsonSchema>(self) -> Result<T> {
        self.ask_until(|_| Ok(()))
    }

    /// Asks for a `T` until `check` accepts it. The model is told what `check` objects to.
    pub fn ask_until<T: DeserializeOwned + JsonSchema>(self, mut check: impl FnMut(&T) -> Result<()>) -> Result<T> {
        self.ask_into(|reply| check(&reply).map(|()| reply))
    }

    /// Asks for a `T` until `convert` can make something of it.
    pub fn ask_into<T: DeserializeOwned + JsonSchema, U>(self, convert: impl FnMut(T) -> Result<U>) -> Result<U> {
        self.ask_with_schema(&reply::schema_for::<T>(), convert)
    }

    /// Like [`ask_into`](Self::ask_into), for a schema that is known only at run time.
    pub fn ask_with_schema<T: DeserializeOwned, U>(
        self,
        schema: &Value,
        mut convert: impl FnMut(T) -> Result<U>,
    ) -> Result<U> {
        self.0.set_schema(&schema.to_string());
        let mut fault = "this step has no asks left".to_owned();
        while model::asks_left() > 0 {
            let reply = self.send()?;
            let parsed = match reply.truncated() {
                true => Err(Error::new("the reply was cut off; keep it shorter")),
                false => reply::parse_with_schema(&reply.text(), schema),
            };
            match parsed.and_then(&mut convert) {
                Ok(accepted) => return Ok(accepted),
                Err(error) => fault = error.to_string(),
            }
            self.0
                .reject(&format!("That reply cannot be used: {fault}. Answer again, with one JSON object."));
        }
        Err(Error::unusable_replies(&fault))
    }

    fn send(&self) -> Result<model::Reply> {
        let reply = self.0.ask().map_err(|failure| Error::new(failure.message))?;
        IS_TEXT_ONLY.fetch_or(reply.was_text_only(), Ordering::Relaxed);
        Ok(reply)
    }
}
