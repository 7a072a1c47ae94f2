//! A prompt's parts with their pictures, before any API spells them out.

use base64::{Engine, engine::general_purpose::STANDARD};
use bucle_core::{CallAnswer, PictureLimits, Prompt, PromptPart, Shot};
use image::{DynamicImage, ImageFormat, ImageReader, imageops::FilterType};
use std::io::Cursor;
use std::sync::Arc;

/// A PNG in base64.
pub type Png = Arc<str>;

#[derive(Clone)]
pub enum MessagePart {
    Text(String),
    Picture(Png),
    Answer(CallAnswer),
    /// Ends the user's turn, with what the model said to it.
    Reply(String),
}

impl MessagePart {
    pub fn picture(&self) -> Option<&Png> {
        match self {
            Self::Picture(picture) => Some(picture),
            Self::Answer(answer) => answer.picture.as_ref(),
            Self::Text(_) | Self::Reply(_) => None,
        }
    }

    pub fn text_bytes(&self) -> usize {
        match self {
            Self::Text(text) | Self::Reply(text) | Self::Answer(CallAnswer { text, .. }) => text.len(),
            Self::Picture(_) => 0,
        }
    }
}

pub fn data_url(picture: &str) -> String {
    format!("data:image/png;base64,{picture}")
}

fn encode(picture: &DynamicImage) -> anyhow::Result<Png> {
    let mut png = Cursor::new(Vec::new());
    picture.write_to(&mut png, ImageFormat::Png)?;
    Ok(STANDARD.encode(png.into_inner()).into())
}

/// For where an API requires a picture, and there is none.
pub fn blank_picture() -> Png {
    const SIDE: u32 = 32;
    encode(&DynamicImage::new_rgb8(SIDE, SIDE)).unwrap_or_default()
}

/// Gives a picture the size that the goal was told of, whatever the browser's own scale.
fn fitted(picture: &Png, shot: &Shot, limits: Option<PictureLimits>) -> anyhow::Result<Png> {
    let Some((width, height)) = limits.map(|limits| limits.fit(shot.size())) else { return Ok(picture.clone()) };
    let png = STANDARD.decode(&**picture)?;
    let reader = || ImageReader::with_format(Cursor::new(&png), ImageFormat::Png);
    if reader().into_dimensions()? == (width, height) {
        return Ok(picture.clone());
    }
    encode(&reader().decode()?.resize_exact(width, height, FilterType::CatmullRom))
}

/// `images` has an entry for each of the prompt's shots, which is empty where none could be taken.
pub fn contents(
    prompt: &Prompt,
    images: &[Option<Png>],
    limits: Option<PictureLimits>,
) -> anyhow::Result<Vec<MessagePart>> {
    let mut images = images.iter();
    let mut contents = Vec::new();
    for part in &prompt.parts {
        match part {
            PromptPart::Text(text) => contents.push(MessagePart::Text(text.clone())),
            PromptPart::Reply(text) => contents.push(MessagePart::Reply(text.clone())),
            PromptPart::Image(shot) => {
                if let Some(Some(picture)) = images.next() {
                    contents.push(MessagePart::Picture(fitted(picture, shot, limits)?));
                }
            }
            PromptPart::Answer(answer) => {
                let taken = answer.picture.as_ref().zip(answer.shot.as_ref());
                let picture = taken.map(|(picture, shot)| fitted(picture, shot, limits)).transpose()?;
                contents.push(MessagePart::Answer(CallAnswer { picture, ..answer.clone() }));
            }
        }
    }
    Ok(contents)
}
