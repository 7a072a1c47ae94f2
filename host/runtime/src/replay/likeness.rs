//! Compares what a replay does with a trace from which secrets were masked.

use bucle_core::HIDDEN;
use serde::Serialize;
use serde_json::Value;

/// A plugin can spell a weak secret by chance, as in a prompt that says "password". The trace hides it, and the replay,
/// which has no secrets, does not. So a marker stands for any text.
pub fn is_alike(recorded: &impl Serialize, replayed: &impl Serialize) -> bool {
    values_are_alike(&serde_json::json!(recorded), &serde_json::json!(replayed))
}

fn values_are_alike(recorded: &Value, replayed: &Value) -> bool {
    match (recorded, replayed) {
        (Value::String(recorded), Value::String(replayed)) => texts_are_alike(recorded, replayed),
        (Value::Array(recorded), Value::Array(replayed)) => {
            recorded.len() == replayed.len() && recorded.iter().zip(replayed).all(|(a, b)| values_are_alike(a, b))
        }
        (Value::Object(recorded), Value::Object(replayed)) => {
            let has_like =
                |(key, value)| replayed.get::<String>(key).is_some_and(|other| values_are_alike(value, other));
            recorded.len() == replayed.len() && recorded.iter().all(has_like)
        }
        _ => recorded == replayed,
    }
}

fn texts_are_alike(recorded: &str, replayed: &str) -> bool {
    let pieces: Vec<_> = recorded.split(HIDDEN).collect();
    let [first, inner @ .., last] = &pieces[..] else { return recorded == replayed };
    let middle = replayed.strip_prefix(first).and_then(|rest| rest.strip_suffix(last));
    let rest = middle.and_then(|middle| inner.iter().try_fold(middle, |rest, piece| Some(rest.split_once(piece)?.1)));
    rest.is_some()
}

#[cfg(test)]
mod tests {
    use super::texts_are_alike;

    #[test]
    fn only_a_marker_stands_for_other_text() {
        assert!(texts_are_alike("a [hidden] b [hidden]", "a password b [hidden]"));
        assert!(!texts_are_alike("a [hidden] b", "a password c"));
        assert!(!texts_are_alike("a", "a "));
    }
}
