//! What differs between the records of two runs.

use serde::Serialize;
use serde_json::{Value, json};
use std::collections::{BTreeMap, VecDeque};

/// Of the records in one message.
const MAX_BYTES: usize = 256 << 10;

#[derive(Default, Serialize, PartialEq, Debug)]
pub struct Changes {
    added: Vec<Value>,
    removed: Vec<Value>,
    /// Each with `before` and `after`.
    changed: Vec<Value>,
}

fn canonical(value: &Value) -> String {
    let mut value = value.clone();
    value.sort_all_objects();
    value.to_string()
}

/// Pairs off the records that `name` calls the same. Returns the pairs, and the rest of each side.
fn pair_off(
    before: Vec<Value>,
    after: Vec<Value>,
    name: impl Fn(&Value) -> Option<String>,
) -> (Vec<(Value, Value)>, Vec<Value>, Vec<Value>) {
    let mut places = BTreeMap::<_, VecDeque<_>>::new();
    for (place, record) in before.iter().enumerate() {
        places.entry(name(record)).or_default().push_back(place);
    }
    places.remove(&None);
    let mut before = Vec::from_iter(before.into_iter().map(Some));
    let (mut pairs, mut unpaired) = (Vec::new(), Vec::new());
    for record in after {
        match places.get_mut(&name(&record)).and_then(|places| before[places.pop_front()?].take()) {
            Some(earlier) => pairs.push((earlier, record)),
            None => unpaired.push(record),
        }
    }
    (pairs, before.into_iter().flatten().collect(), unpaired)
}

impl Changes {
    /// Their order does not matter. Without a `key`, a record that has changed is one removed and one added.
    pub fn between(before: Vec<Value>, after: Vec<Value>, key: &[String]) -> Self {
        let (_, before, after) = pair_off(before, after, |record| Some(canonical(record)));
        let key_of = |record: &Value| {
            let parts = Vec::from_iter(key.iter().map(|field| record[field].clone()));
            parts.iter().any(|part| !part.is_null()).then(|| canonical(&parts.into()))
        };
        let (pairs, removed, added) = pair_off(before, after, key_of);
        let changed = pairs
            .into_iter()
            .map(|(before, after)| json!({"before": before, "after": after}))
            .collect();
        Self { added, removed, changed }
    }

    /// None if there are none. The counts are whole, also where the lists are cut.
    pub fn message(mut self) -> Option<Value> {
        let counts = json!({"added": self.added.len(), "removed": self.removed.len(), "changed": self.changed.len()});
        let is_empty = self == Self::default();
        let mut is_cut = false;
        for list in [&mut self.added, &mut self.removed, &mut self.changed] {
            let mut bytes = 0;
            list.retain(|record| {
                bytes += record.to_string().len();
                bytes <= MAX_BYTES / 3
            });
            is_cut |= bytes > MAX_BYTES / 3;
        }
        let mut message = json!(self);
        message["counts"] = counts;
        message["truncated"] = is_cut.into();
        (!is_empty).then_some(message)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn between(before: Value, after: Value, key: &[&str]) -> Option<Value> {
        let list = |value| serde_json::from_value(value).unwrap();
        Changes::between(list(before), list(after), &Vec::from_iter(key.iter().map(ToString::to_string))).message()
    }

    #[test]
    fn order_is_no_change_and_a_double_is_one() {
        assert_eq!(between(json!([{"a": 1, "b": 2}, {"a": 2}]), json!([{"a": 2}, {"b": 2, "a": 1}]), &[]), None);
        assert_eq!(
            between(json!([{"a": 1}]), json!([{"a": 1}, {"a": 1}]), &["a"]).unwrap()["added"],
            json!([{"a": 1}])
        );
    }

    #[test]
    fn a_key_tells_a_changed_record_from_a_new_one() {
        let (before, after) = (json!([{"id": 1, "n": 5}, {"n": 7}]), json!([{"id": 1, "n": 6}, {"n": 8}]));
        let counts = |key| between(before.clone(), after.clone(), key).unwrap()["counts"].clone();
        assert_eq!(counts(&["id"]), json!({"added": 1, "removed": 1, "changed": 1}));
        assert_eq!(counts(&[]), json!({"added": 2, "removed": 2, "changed": 0}));
    }

    #[test]
    fn a_long_list_is_cut_and_counted_whole() {
        let message = between(json!([]), json!(vec!["x".repeat(1000); 500]), &[]).unwrap();
        assert!(message.to_string().len() < MAX_BYTES);
        assert_eq!((&message["counts"]["added"], &message["truncated"]), (&json!(500), &json!(true)));
    }
}
