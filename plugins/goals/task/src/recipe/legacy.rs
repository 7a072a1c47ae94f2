//! Reads a recipe of format 1, which is one line of steps and knows no writes.

use super::banners::can_answer;
use super::format::{Job, ScreenKind, Sending, Step};
use super::graph::{Node, Recipe};
use super::words::names_in;
use bucle_sdk::prelude::*;
use serde_json::Map;

#[derive(Deserialize)]
pub struct FirstFormat {
    #[serde(flatten)]
    job: Job,
    steps: Vec<Map<String, Value>>,
}

impl FirstFormat {
    pub fn upgraded(self) -> serde_json::Result<Recipe> {
        let mut recipe = Recipe { job: self.job, ..Recipe::default() };
        let mut previous = None;
        for mut fields in self.steps {
            let page = serde_json::from_value(fields.remove("page").unwrap_or_default())?;
            let mut step: Step = serde_json::from_value(fields.into())?;
            // It took any box near the word "consent" for a banner's.
            let answers = step.target.as_ref().is_some_and(|target| can_answer(&target.role));
            let kind = match std::mem::take(&mut step.optional) && answers {
                true => ScreenKind::Banner,
                false if step.is_in_dialog() => ScreenKind::Dialog,
                false => ScreenKind::Page,
            };
            if step.enters_data() {
                step.serves = step.value.as_deref().map(names_in).unwrap_or_default();
            }
            let node = recipe.add(Node { step, kind, page, next: Vec::new() });
            if kind != ScreenKind::Banner {
                recipe.link(previous, Some(node));
                previous = Some(node);
            }
        }
        recipe.link(previous, None);
        // Its last click stands for the write. What it knows to be in the form then is what was entered just before.
        let mut steps: Vec<_> = recipe
            .nodes
            .iter_mut()
            .filter(|node| !node.is_aside())
            .map(|node| &mut node.step)
            .collect();
        if let Some(last) = steps.iter().rposition(|step| step.can_send()) {
            let form_start = steps[..last].iter().rposition(|step| !step.enters_data()).unwrap_or(0);
            let gone = steps[..form_start].iter().filter_map(|step| step.value.clone()).collect();
            steps[last].sends = Some(Sending { gone, ..Sending::default() });
            steps[last].saves = true;
        }
        Ok(recipe)
    }
}
