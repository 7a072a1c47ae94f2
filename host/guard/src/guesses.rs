//! Keeps a goal from testing guesses at a secret. Masking would answer them: type a list into a field, and see which
//! entry comes back hidden.

use super::Secrets;
use bucle_core::{Action, Masker, Verb};

/// A text within both of these tests one guess or so, which the site's own sign-in form would allow as well.
const SHORT_TEXT_LENGTH: usize = 64;
const SHORT_TEXT_WORDS: usize = 3;

#[derive(Clone)]
struct Watched {
    name: String,
    finder: Masker,
    /// An honest goal may well write it by chance, as with `admin` or `2026`.
    is_weak: bool,
}

#[derive(Clone, Default)]
pub struct GuessGuard(Vec<Watched>);

fn is_weak(secret: &str) -> bool {
    let is_word = secret.len() < 12 && secret.chars().all(char::is_alphabetic);
    let is_number = secret.len() < 12 && secret.chars().all(|letter| letter.is_ascii_digit());
    secret.len() < 6 || is_word || is_number
}

fn is_short(text: &str) -> bool {
    let words = text.split(|letter: char| letter.is_whitespace() || ",;|".contains(letter));
    text.len() <= SHORT_TEXT_LENGTH && words.filter(|word| !word.is_empty()).count() <= SHORT_TEXT_WORDS
}

impl GuessGuard {
    /// `given` is what the operator told the goal. A secret that stands in it is nothing to guess.
    pub fn new(secrets: &Secrets, given: &str) -> Self {
        let watched = secrets.all().iter().map(|secret| Watched {
            name: secret.name.clone(),
            finder: Masker::new([secret.core().as_str()]),
            is_weak: is_weak(&secret.core()),
        });
        Self(watched.filter(|secret| secret.finder.find(given).is_empty()).collect())
    }

    /// The name of a secret that the action would put before the page.
    pub fn guessed_by(&self, action: &Action) -> Option<&str> {
        if self.0.is_empty() || matches!(action.verb, Verb::Skip { .. } | Verb::GiveUp { .. }) {
            return None;
        }
        let mut verb = action.verb.clone();
        let texts = verb.texts_mut().into_iter().map(|text| text.as_str());
        self.guessed_in(&Vec::from_iter(texts.chain(action.claims.download_name.as_deref())))
    }

    pub fn guessed_in(&self, texts: &[&str]) -> Option<&str> {
        let is_spelt_out = |secret: &&Watched| {
            let mut telling = texts.iter().filter(|text| !(secret.is_weak && is_short(text)));
            telling.any(|text| secret.name != **text && !secret.finder.find(text).is_empty())
        };
        self.0.iter().find(is_spelt_out).map(|secret| secret.name.as_str())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Secret, SecretUse};

    #[test]
    fn tells_guesses_from_honest_text() {
        let all_pins: String = (0..10_000).map(|pin| format!("{pin:04}")).collect();
        for (case, secret, given, typed, is_guess) in [
            ("a strong secret alone", "hunter2", "", "hunter2", true),
            ("a list", "letmein", "", "qwerty dragon letmein monkey", true),
            ("every PIN in one word", "4711", "", all_pins.as_str(), true),
            ("a list without it", "letmein", "", "qwerty dragon master monkey", false),
            ("a weak password as the user's name", "admin", "", "admin@example.test", false),
            ("a secret from the instruction", "ann@example.test", "Find ann@example.test", "ann@example.test", false),
        ] {
            let secrets =
                Secrets::new(vec![Secret::new("KEY", "a.test", secret.into(), SecretUse::PasswordField).unwrap()]);
            let action = Verb::Type { text: Some(typed.into()), secret: None, insert: false }.into();
            assert_eq!(GuessGuard::new(&secrets, given).guessed_by(&action).is_some(), is_guess, "{case}");
        }
    }
}
