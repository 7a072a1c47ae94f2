//! Reads records with CSS selectors.

use bucle_sdk::prelude::*;
use serde_json::Map;

pub fn read(items: &[Element], fields: &Map<String, Value>, schema: &Value) -> Result<Vec<Value>> {
    let shown = items.iter().filter(|item| !item.is("hidden"));
    shown.map(|item| record(item, fields, schema)).collect()
}

fn record(item: &Element, fields: &Map<String, Value>, schema: &Value) -> Result<Value> {
    let mut record = Map::new();
    for (name, selector) in fields {
        let wanted = &schema["properties"][name];
        let texts = texts(item, selector.as_str().unwrap_or_default())?;
        let value = match texts.first() {
            _ if allows(wanted, "array") => texts.iter().map(|text| typed(text, &wanted["items"])).collect(),
            Some(text) => typed(text, wanted),
            None if wanted.is_null() || allows(wanted, "null") => Value::Null,
            None => continue,
        };
        record.insert(name.clone(), value);
    }
    Ok(record.into())
}

fn texts(item: &Element, selector: &str) -> Result<Vec<String>> {
    let is_name = |name: &str| name.chars().all(|letter| letter.is_alphanumeric() || "-_:".contains(letter));
    let (css, attribute) = match selector.trim().rsplit_once('@') {
        Some((css, attribute)) if is_name(attribute) => (css.trim(), Some(attribute)),
        _ => (selector.trim(), None),
    };
    let read = |element: &Element| match attribute {
        Some("href") => element.link().or_else(|| element.attribute("href")),
        Some(name) => element.attribute(name),
        None => element.value().or_else(|| Some(element.text())),
    };
    if css.is_empty() {
        return Ok(read(item).into_iter().collect());
    }
    let mut matches = item.query(css)?;
    if matches.iter().any(|element| !element.is("hidden")) {
        matches.retain(|element| !element.is("hidden"));
    }
    Ok(matches.iter().filter_map(read).collect())
}

fn allows(schema: &Value, kind: &str) -> bool {
    schema["type"] == kind || schema["type"].as_array().is_some_and(|kinds| kinds.iter().any(|listed| listed == kind))
}

/// Text that is not clearly of the wanted type stays text, so that the schema check reports it.
fn typed(text: &str, schema: &Value) -> Value {
    let converted = match text.trim().to_lowercase().as_str() {
        _ if allows(schema, "string") => None,
        "" if allows(schema, "null") => Some(Value::Null),
        "true" | "yes" if allows(schema, "boolean") => Some(true.into()),
        "false" | "no" if allows(schema, "boolean") => Some(false.into()),
        _ if allows(schema, "number") || allows(schema, "integer") => number(text),
        _ => None,
    };
    converted.unwrap_or_else(|| text.into())
}

/// The one number in a text such as "£1,299.50" or "12,5 €". A lone point is a decimal point.
fn number(text: &str) -> Option<Value> {
    let start = text.find(|letter: char| letter.is_ascii_digit())?;
    let end = text.rfind(|letter: char| letter.is_ascii_digit())? + 1;
    let before = &text[..start];
    let digits = &text[start..end];
    let after = &text[end..];
    let is_scaled = after
        .split_whitespace()
        .next()
        .is_some_and(|unit| ["k", "K", "M", "B", "bn"].contains(&unit));
    let (whole, fraction) = match digits.rfind(['.', ',']) {
        _ if is_scaled => return None,
        None if before.ends_with('.') && !before.trim_end_matches('.').ends_with(char::is_alphabetic) => ("0", digits),
        Some(at) => {
            let head = &digits[..at];
            let mark = &digits[at..=at];
            let tail = &digits[at + 1..];
            let groups = head.contains(mark) || (mark == "," && tail.len() == 3 && !head.contains('.') && head != "0");
            if groups { (digits, "") } else { (head, tail) }
        }
        None => (digits, ""),
    };
    let groups: Vec<_> = whole.split([',', '.', ' ', '\u{a0}', '\u{202f}', '\'']).collect();
    if groups[1..].iter().any(|group| group.len() != 3) {
        return None;
    }
    let sign = if before.contains(['-', '−']) && !before.ends_with(' ') { "-" } else { "" };
    let whole = format!("{sign}{}", groups.concat());
    match fraction {
        "" => whole.parse::<i64>().ok().map(Value::from),
        _ => format!("{whole}.{fraction}").parse::<f64>().ok().map(Value::from),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_numbers_as_sites_write_them() {
        for (text, expected) in [
            ("£1,299.50", json!(1299.5)),
            ("1.299,50 €", json!(1299.5)),
            ("12,5", json!(12.5)),
            ("1,000 sold", json!(1000)),
            ("1 234 567", json!(1234567)),
            ("-$3", json!(-3)),
            ("$.50", json!(0.5)),
        ] {
            assert_eq!(number(text), Some(expected), "{text}");
        }
    }

    #[test]
    fn does_not_guess() {
        for text in ["3 of 5", "10-20", "1.2k", "1.2.3", "free"] {
            assert_eq!(number(text), None, "{text}");
        }
    }
}
