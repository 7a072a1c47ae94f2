//! Shows how two JSON values differ.

use bucle_core::text::clip;
use serde_json::Value;
use similar::{Algorithm, DiffTag, capture_diff_slices};

const MAX_LINES: usize = 60;
const CONTEXT_LINES: usize = 3;

/// The order of keys does not count, nor whether a whole number is written with a fraction.
fn normal(value: &Value) -> Value {
    match value {
        Value::Number(number) if number.is_f64() => {
            let whole = number.as_f64().filter(|number| number.fract() == 0.0 && number.abs() < 1e15);
            whole.map_or(value.clone(), |whole| (whole as i64).into())
        }
        Value::Array(items) => items.iter().map(normal).collect(),
        Value::Object(fields) => {
            // TOML cannot say null, so such a field counts as left out.
            let given = fields.iter().filter(|(_, field)| !field.is_null());
            let mut fields: Value = given.map(|(name, field)| (name.clone(), normal(field))).collect();
            fields.sort_all_objects();
            fields
        }
        other => other.clone(),
    }
}

pub fn between(what: &str, expected: &Value, got: &Value) -> Option<String> {
    let [expected, got] = [expected, got].map(|value| format!("{:#}", normal(value)));
    if expected == got {
        return None;
    }
    let [old, new]: [Vec<_>; 2] = [&expected, &got].map(|text| text.lines().collect());
    let mut lines = Vec::new();
    for change in capture_diff_slices(Algorithm::Myers, &old, &new) {
        let (tag, removed, added) = change.as_tag_tuple();
        let marked =
            |sign: &str, lines: &[&str]| Vec::from_iter(lines.iter().map(|line| format!("{sign} {}", clip(line, 400))));
        if tag == DiffTag::Equal {
            let mut same = marked(" ", &old[removed]);
            if same.len() > 2 * CONTEXT_LINES + 1 {
                same.splice(CONTEXT_LINES..same.len() - CONTEXT_LINES, ["  …".into()]);
            }
            lines.extend(same);
        } else {
            lines.extend(marked("-", &old[removed]));
            lines.extend(marked("+", &new[added]));
        }
    }
    if lines.len() > MAX_LINES {
        lines.splice(MAX_LINES.., ["  …".into()]);
    }
    Some(format!("{what} (- expected, + got):\n{}", lines.join("\n")))
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn only_a_real_difference_is_shown() {
        assert_eq!(between("output", &json!({"a": 1, "b": 2}), &json!({"b": 2.0, "a": 1, "c": null})), None);
        let shown = between("output", &json!({"a": 1, "b": 2}), &json!({"a": 1, "b": "2"})).unwrap();
        assert!(shown.ends_with("    \"a\": 1,\n-   \"b\": 2\n+   \"b\": \"2\"\n  }"), "{shown}");
    }
}
