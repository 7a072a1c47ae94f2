//! What a policy gets that a server's operator has imposed. A tenant chooses its secrets, and could hide any word from
//! a policy that saw only what the goal sees.

use super::PolicyEngine;
use bucle_core::{Action, Element, Ending, PageRequest, Question};
use std::sync::Arc;

impl PolicyEngine {
    /// With its elements as the page has them. None if that makes no difference to any policy.
    pub(super) async fn unmasked_action(&self, action: &Action) -> Result<Option<Action>, Ending> {
        let config = &self.parts.config;
        if config.masker.is_empty() || !config.has_imposed_policy() {
            return Ok(None);
        }
        let mut action = action.clone();
        for element in [&mut action.target, &mut action.receiver, &mut action.destination].into_iter().flatten() {
            let found = self.parts.boundary.answer_unmasked(Question::ById { id: element.id }).await?;
            let found: Option<Arc<Element>> = found.into_elements().pop();
            *element = found.unwrap_or(element.clone());
        }
        Ok(Some(action))
    }

    /// Only values lose the secrets that the page was given. Its path and the names of its fields stay whole.
    pub(super) fn request_for_imposed(&self, request: &PageRequest) -> PageRequest {
        let given = &self.parts.config.given_secrets;
        let mut request = PageRequest { purpose_as_sent: Some(request.purpose()), ..request.clone() };
        let (place, query) = request.url.split_at(request.url.find(['?', '#']).unwrap_or(request.url.len()));
        request.url = format!("{}{}", bucle_guard::without_userinfo(place), given.mask(query));
        let texts = request.headers.values_mut().chain([&mut request.body]);
        texts.for_each(|text| given.mask_in_place(text));
        for field in request.details.iter_mut().flat_map(|details| details.fields.iter_mut().flatten()) {
            if let Some((name, value)) = field.unmasked.take() {
                field.name = name;
                field.value = given.mask(&value).into_owned();
            }
        }
        request
    }
}
