//! Saves the permit that a run has taught.

use crate::permit::{self, PermitDraft};
use bucle_core::files::blocking;
use bucle_core::{Outcome, Write};
use std::path::PathBuf;

pub struct PermitLesson {
    pub draft: PermitDraft,
    /// Without one, the permit goes into the outcome.
    pub file: Option<PathBuf>,
}

impl PermitLesson {
    pub async fn save(self, writes: &[Write], outcome: &mut Outcome) {
        let (permit, lack) = self.draft.finish(writes);
        lack.into_iter().for_each(|lack| outcome.remark(lack));
        let Some(path) = self.file else { return outcome.permit = Some(serde_json::json!(permit)) };
        if let Err(error) = blocking(move || permit::save(&path, permit)).await {
            outcome.note_unsaved("permit", format!("the permit was not saved: {error:#}"));
        }
    }
}
