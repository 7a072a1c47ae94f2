//! Masks and records a run's outcome.

use super::parts::SessionParts;
use bucle_core::text::clip;
use bucle_core::{Code, Event, Outcome};
use std::time::Duration;
use tokio::time::timeout;

/// How long the recorders get for the ending. One of them may be stuck on a pipe that nobody reads.
const LAST_ENTRY_TIME: Duration = Duration::from_secs(5);
const WITHHELD: &str = "[withheld by a policy]";

pub async fn record(parts: &SessionParts, mut outcome: Outcome) -> Outcome {
    let SessionParts { config, log, .. } = parts;
    config.masker.mask_json(&mut outcome.output);
    outcome.final_url = outcome.final_url.map(|url| clip(&config.masker.mask_url(&url), 16_000));
    let mut texts = Vec::from_iter([&mut outcome.message].into_iter().chain(&mut outcome.final_url));
    texts.extend(outcome.refused.iter_mut().flat_map(|refused| [&mut refused.what, &mut refused.why]));
    texts.extend(
        outcome
            .writes
            .iter_mut()
            .flat_map(|write| write.carries.values_mut().chain([&mut write.url])),
    );
    for text in texts {
        config.masker.mask_distinctive_in_place(text);
        // Before the run has begun, a message is about the operator's own settings.
        if log.has_begun() && !matches!(timeout(LAST_ENTRY_TIME, log.lets_pass(text)).await, Ok(Ok(true))) {
            *text = WITHHELD.into();
        }
    }
    if let Some(permit) = outcome.permit.as_ref().map(ToString::to_string)
        && !matches!(timeout(LAST_ENTRY_TIME, log.lets_pass(&permit)).await, Ok(Ok(true)))
    {
        outcome.permit = None;
        outcome.note_unsaved("permit", "a policy has withheld the permit");
    }
    if !log.has_begun() {
        return outcome;
    }
    let recorded = timeout(LAST_ENTRY_TIME, log.record(Event::End { outcome: outcome.clone() })).await;
    let recorded = recorded.unwrap_or_else(|_| Err(Code::Interrupted.because("the ending was not recorded")));
    // The work is done and its result stands, but the user has to learn that the record of it is short.
    if let (Err(fault), Code::Done) = (recorded, outcome.code) {
        outcome.message = fault.message.worded(config.wording);
    }
    outcome
}
