//! What has been said so far. Nothing is stored at the vendor, so each request holds all of it.

use super::message::MessagePart;
use super::usage::estimate;
use super::wire::Wire;
use serde_json::Value;

/// What is left after a pruning. Pruning seldom and much keeps the vendor's cache of use in between.
const PICTURES_KEPT: usize = 3;
/// Well below the smallest request size that a vendor refuses, Anthropic's 32 MB.
const MAX_PICTURE_BYTES: usize = 20 << 20;

#[derive(Clone)]
enum DialogueMessage {
    /// With the calls that it answers, as they came.
    User { contents: Vec<MessagePart>, calls: Vec<Value> },
    /// As it came, with its reasoning.
    Model(Vec<Value>),
}

#[derive(Clone, Default)]
pub struct Dialogue {
    pub instructions: String,
    said: Vec<DialogueMessage>,
    open_calls: Vec<Value>,
    /// Whether an earlier message is no longer as it was first sent.
    pub is_pruned: bool,
}

impl Dialogue {
    pub fn new(instructions: &str) -> Self {
        Self { instructions: instructions.into(), ..Self::default() }
    }

    pub fn add(&mut self, contents: Vec<MessagePart>, wire: &dyn Wire) {
        let mut turn = Vec::new();
        for content in contents {
            match content {
                // Endpoints refuse an empty turn.
                MessagePart::Reply(text) if text.trim().is_empty() || turn.is_empty() => {}
                MessagePart::Reply(text) => {
                    self.add_user_turn(std::mem::take(&mut turn));
                    self.said.push(DialogueMessage::Model(vec![wire.model_message(&text)]));
                }
                content => turn.push(content),
            }
        }
        if turn.is_empty() && self.said.is_empty() {
            turn.push(MessagePart::Text(std::mem::take(&mut self.instructions)));
        }
        if !turn.is_empty() {
            self.add_user_turn(turn);
        }
    }

    fn add_user_turn(&mut self, contents: Vec<MessagePart>) {
        self.said
            .push(DialogueMessage::User { contents, calls: std::mem::take(&mut self.open_calls) });
    }

    pub fn add_model_turn(&mut self, echo: Vec<Value>, calls: Vec<Value>) {
        self.said.push(DialogueMessage::Model(echo));
        self.open_calls = calls;
    }

    fn contents(&self) -> impl Iterator<Item = &MessagePart> {
        self.said.iter().flat_map(|said| match said {
            DialogueMessage::User { contents, .. } => &contents[..],
            DialogueMessage::Model(_) => &[],
        })
    }

    pub fn estimated_tokens(&self) -> u64 {
        let text_bytes: usize = self.contents().map(MessagePart::text_bytes).sum();
        estimate(self.instructions.len() + text_bytes, self.contents().filter_map(MessagePart::picture).count())
    }

    /// Once there are more than `most` pictures, drops all but the last few. The newest message stays whole.
    pub fn prune(&mut self, most: usize) {
        let sizes: Vec<_> = self.contents().filter_map(MessagePart::picture).map(|picture| picture.len()).collect();
        if sizes.len() <= most && sizes.iter().sum::<usize>() <= MAX_PICTURE_BYTES {
            return;
        }
        let mut kept = 0;
        for said in self.said.iter_mut().rev() {
            let DialogueMessage::User { contents, .. } = said else { continue };
            if kept < PICTURES_KEPT {
                kept += contents.iter().filter_map(MessagePart::picture).count();
                continue;
            }
            self.is_pruned |= contents.iter().any(|content| content.picture().is_some());
            contents.retain(|content| !matches!(content, MessagePart::Picture(_)));
            for content in contents {
                if let MessagePart::Answer(answer) = content {
                    answer.picture = None;
                }
            }
        }
    }

    pub fn messages(&self, wire: &dyn Wire) -> Vec<Value> {
        let spelt_out = self.said.iter().flat_map(|said| match said {
            DialogueMessage::User { contents, calls } => wire.user_messages(contents, calls),
            DialogueMessage::Model(echo) => echo.clone(),
        });
        spelt_out.collect()
    }
}
