//! Works out what a proposal would really touch, so that policies judge that and not what the goal says of it.

use super::boundary::Boundary;
use bucle_core::{Action, Element, Ending, Question, Verb};
use bucle_guard::Chord;
use std::sync::Arc;
use url::Url;

pub async fn resolve(mut action: Action, boundary: &Boundary) -> Result<Action, Ending> {
    let page = boundary.answer(Question::Overview).await?.into_overview();
    let one =
        async |question| Ok::<Option<Arc<Element>>, Ending>(boundary.answer(question).await?.into_elements().pop());
    if let Some((x, y)) = action.verb.point() {
        action.target = one(Question::At { x, y }).await?;
    }
    match (&mut action.verb, action.target.clone()) {
        (Verb::Type { insert: true, .. }, None) => action.target = one(Question::Focused).await?,
        (Verb::Drag { path: Some(path), .. }, _) => {
            if let Some(&(x, y)) = path.last() {
                action.destination = one(Question::At { x, y }).await?;
            }
        }
        (&mut Verb::Drag { dx: Some(dx), dy: Some(dy), .. }, Some(target)) => {
            let (x, y) = target.bounds.centre();
            action.destination = one(Question::At { x: x + f64::from(dx), y: y + f64::from(dy) }).await?;
        }
        (Verb::Press { key, .. }, target) => {
            if let Ok(chord) = key.parse::<Chord>() {
                *key = chord.to_string();
            }
            if target.is_none() {
                action.receiver = one(Question::Focused).await?;
            }
        }
        (Verb::Navigate { url, .. }, _) => {
            if let Ok(absolute) = Url::options().base_url(Url::parse(&page.url).ok().as_ref()).parse(url) {
                *url = absolute.into();
            }
        }
        _ => {}
    }
    if let Some(id) = action.target.as_ref().map(|target| target.id) {
        action.receiver = one(Question::Receiver { id }).await?.filter(|receiver| receiver.id != id);
    }
    Ok(action)
}
