//! Records as rows of CSV that a spreadsheet can open safely.

use anyhow::ensure;
use serde_json::{Map, Value};

const MAX_COLUMNS: usize = 1000;
/// Excel reads a file without this in a legacy code page. A file in ASCII needs none, and scripts prefer that.
pub const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();
/// A plus before so many digits begins a phone number, which a spreadsheet would drop.
const PHONE_DIGITS: usize = 7;

/// As in `-12.50`, `-1.250,00 €` or `+3%`. With no operator, name or bracket, it can compute nothing.
fn is_signed_number(text: &str) -> bool {
    let Some(rest) = text.strip_prefix(['-', '+']) else { return false };
    let is_plain = |text: &str| text.chars().all(|it| it.is_ascii_digit() || ".,'’% \u{a0}\u{202f}$€£¥₹".contains(it));
    let is_exponent = |text: &str| text.parse::<i16>().is_ok();
    let mantissa = rest
        .split_once(['e', 'E'])
        .filter(|(_, power)| is_exponent(power))
        .map_or(rest, |(head, _)| head);
    let digits = mantissa.chars().filter(char::is_ascii_digit).count();
    is_plain(mantissa) && digits > 0 && (text.starts_with('-') || digits < PHONE_DIGITS)
}

/// A spreadsheet takes a cell for a formula by its first character, whatever the quotes around it.
fn cell(value: &Value) -> String {
    let text = match value {
        Value::Null => return String::new(),
        Value::Number(number) => return number.to_string(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    };
    let is_formula =
        text.starts_with(['\t', '\r']) || text.trim_start().starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']);
    if is_formula && !is_signed_number(&text) { format!("'{text}") } else { text }
}

pub fn csv_row(cells: impl IntoIterator<Item = String>) -> anyhow::Result<Vec<u8>> {
    // Where the list separator is a semicolon, an unquoted one would start a new cell.
    let mut row = csv::WriterBuilder::new().quote_style(csv::QuoteStyle::NonNumeric).from_writer(Vec::new());
    row.write_record(cells)?;
    Ok(row.into_inner()?)
}

/// A field that no earlier record had gets a new column.
pub fn add_columns(columns: &mut Vec<String>, record: &Map<String, Value>) -> anyhow::Result<()> {
    let added: Vec<_> = record
        .keys()
        .filter(|name| !columns.contains(name))
        .take(MAX_COLUMNS + 1)
        .cloned()
        .collect();
    columns.extend(added);
    ensure!(columns.len() <= MAX_COLUMNS, "the records have more than {MAX_COLUMNS} different fields");
    Ok(())
}

pub fn needs_byte_order_mark(record: &Map<String, Value>) -> bool {
    record.iter().any(|(name, value)| !name.is_ascii() || !cell(value).is_ascii())
}

pub fn header_row(columns: &[String]) -> anyhow::Result<Vec<u8>> {
    csv_row(columns.iter().map(|name| cell(&name.as_str().into())))
}

pub fn record_row(columns: &[String], record: &Map<String, Value>) -> anyhow::Result<Vec<u8>> {
    csv_row(columns.iter().map(|name| record.get(name).map(cell).unwrap_or_default()))
}

#[cfg(test)]
mod tests {
    use super::cell;

    #[test]
    fn a_signed_number_is_no_formula() {
        for number in ["-12.50", "-1.250,00 €", "-$3", "-1 234 567", "+3.5%", "-1.5e-3"] {
            assert_eq!(cell(&number.into()), number);
        }
        for formula in ["-1+1", "-2-3", "-A1", "-E1", "-$E$1", "-1e1+cmd|x", "+49 30 1234567", "=1", "-1\n=2", "\t-1"] {
            assert_eq!(cell(&formula.into()), format!("'{formula}"));
        }
    }
}
