//! What a person types into a password field becomes a secret's name before anything else sees it.

use super::{Gesture, Node};
use crate::tabs::Tabs;
use bucle_core::Verb;
use serde::Deserialize;

/// For each different password of a lesson, and last for a one-time code.
pub const SECRET_NAMES: [&str; 4] = ["PASSWORD", "PASSWORD_2", "PASSWORD_3", "OTP"];
/// Masking a shorter beginning of a password would blank half the page.
const SHORTEST_PART: usize = 4;
const MAX_FIELDS: usize = 100;

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum SecretKind {
    Password,
    Code,
}

#[derive(Default)]
pub struct TypedSecrets {
    fields: Vec<(Node, SecretKind)>,
    /// In the order of their names, each with its field. A second try takes the place of the first.
    passwords: Vec<(String, Node)>,
}

impl TypedSecrets {
    pub fn add_field(&mut self, field: Node, kind: SecretKind) {
        self.fields.retain(|(known, _)| *known != field);
        self.fields.truncate(MAX_FIELDS);
        self.fields.insert(0, (field, kind));
    }

    pub(super) fn conceal(&mut self, gesture: &mut Gesture, tabs: &Tabs, is_whole: bool) {
        let Verb::Type { text: typed @ Some(_), secret, .. } = &mut gesture.verb else { return };
        let found = self.fields.iter().find(|(field, _)| Some(field) == gesture.node.as_ref());
        let Some((field, kind)) = found.cloned() else { return };
        // A sheet may have a column of first passwords.
        let mut cells = tabs.options.teaching.iter().flat_map(|teaching| &teaching.rows).flatten();
        let Some(text) = typed.take_if(|text| !text.is_empty() && cells.all(|(_, cell)| cell != text)) else { return };
        let secrets = &tabs.options.secrets;
        if is_whole || text.len() >= SHORTEST_PART {
            secrets.masker.add(&text);
            secrets.given.add(&text);
        }
        *secret = Some(match kind {
            _ if let Some(name) = secrets.name_of(&text) => name.into(),
            SecretKind::Code => SECRET_NAMES[3].into(),
            SecretKind::Password => SECRET_NAMES[self.place_of(text, field).min(2)].into(),
        });
    }

    fn place_of(&mut self, password: String, field: Node) -> usize {
        let is_known = self.passwords.iter().position(|(known, _)| *known == password);
        let place = is_known.or_else(|| self.passwords.iter().position(|(_, known)| *known == field));
        let place = place.unwrap_or(self.passwords.len());
        self.passwords.splice(place..(place + 1).min(self.passwords.len()), [(password, field)]);
        place
    }
}
