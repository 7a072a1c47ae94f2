//! What a run has typed, chosen or uploaded.

use super::fields::Field;
use super::values::Comparable;
use bucle_core::{Element, HIDDEN, InputKind};

/// In the name or the markup of the field that says who signs in.
const USER_WORDS: &[&str] = &["user", "login", "mail", "account", "ident", "signin", "benutzer", "usuario", "utilis"];

pub struct Entered {
    /// For a secret, what masking leaves of it.
    pub text: String,
    /// What a form sends in its place, as for an option or a box.
    pub sent_as: Option<String>,
    /// The `name` of its control.
    pub control_name: Option<String>,
    pub kind: InputKind,
    pub control_id: Option<u64>,
    /// It takes the place of all that was entered into its control before.
    pub replaces: bool,
    /// For an option, the others of its list.
    pub alternatives: Vec<String>,
    /// A secret, or anything in a password field. No receipt shows it.
    pub is_hidden: bool,
    /// It is in a lone password or code field that is not marked as new.
    pub is_credential: bool,
    pub is_user_name: bool,
    pub(super) comparable: Comparable,
    /// Its page is still open, and nothing has taken its place.
    pub(super) is_standing: bool,
    /// One of the job's writes has had it.
    pub(super) was_carried: bool,
    /// It is a user's name, and a sign-in has had it.
    pub(super) has_signed_in: bool,
}

impl Entered {
    pub fn chosen(text: &str, control: Option<&Element>) -> Self {
        Self {
            text: text.into(),
            sent_as: None,
            control_name: control.and_then(|control| control.attributes.get("name").cloned()),
            kind: InputKind::Chosen,
            control_id: control.map(|control| control.id),
            replaces: false,
            alternatives: Vec::new(),
            is_hidden: false,
            is_credential: false,
            is_user_name: false,
            comparable: Comparable::of(text),
            is_standing: true,
            was_carried: false,
            has_signed_in: false,
        }
    }

    pub fn option(label: &str, value: &str, list: &Element) -> Self {
        Self { sent_as: Some(value.into()), ..Self::chosen(label, Some(list)) }
    }

    pub fn typed(text: &str, field: Option<&Element>) -> Self {
        let says_user = |field: &Element| {
            let marks = ["name", "id", "autocomplete", "type"]
                .iter()
                .filter_map(|name| field.attributes.get(*name));
            marks
                .chain([&field.name])
                .any(|mark| USER_WORDS.iter().any(|word| mark.to_lowercase().contains(word)))
        };
        Self {
            kind: InputKind::Typed,
            is_hidden: field.is_some_and(|field| field.is("password")),
            is_user_name: field.is_some_and(says_user),
            ..Self::chosen(text, field)
        }
    }

    pub fn secret(field: Option<&Element>) -> Self {
        Self { is_hidden: true, comparable: Comparable::of(""), ..Self::typed(HIDDEN, field) }
    }

    /// A box says nothing by its label, so it counts only in the field that has its name.
    pub fn ticked(control: &Element) -> Self {
        let sent_as = control.attributes.get("value").map_or("on", String::as_str);
        Self {
            kind: InputKind::Ticked,
            replaces: true,
            sent_as: Some(sent_as.into()),
            comparable: Comparable::of(""),
            ..Self::chosen(&control.name, Some(control))
        }
    }

    /// A key, or a box that is unticked. No field can be expected to hold its text.
    pub fn gesture(kind: InputKind, text: &str, control: &Element) -> Self {
        Self { kind, comparable: Comparable::of(""), ..Self::chosen(text, Some(control)) }
    }

    pub(super) fn is_gesture(&self) -> bool {
        self.sent_as.is_none()
            && (self.text.trim().is_empty() || matches!(self.kind, InputKind::Key | InputKind::Ticked))
    }

    pub(super) fn is_own(&self, field: &Field) -> bool {
        self.control_name.as_ref() == Some(&field.name)
    }

    pub(super) fn is_in(&self, field: &Field, content: &Comparable) -> bool {
        let is_sent_as = self.is_own(field) && self.sent_as.as_ref() == Some(&field.value);
        is_sent_as || self.is_hidden && field.value.contains(&self.text) || self.comparable.is_in(content)
    }
}
