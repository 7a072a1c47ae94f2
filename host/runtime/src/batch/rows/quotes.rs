//! Finds stray quotes in separated text. The CSV reader accepts any, and so joins lines and drops quotes unseen.

use csv::StringRecord;

/// A column whose quote is at fault, and how.
pub type QuoteFault = (usize, &'static str);

/// What follows the quote that closes a value. Two quotes in a row stand for one.
fn after_closing(mut value: &str) -> Option<&str> {
    loop {
        let (_, rest) = value.split_once('"')?;
        match rest.strip_prefix('"') {
            Some(more) => value = more,
            None => return Some(rest),
        }
    }
}

/// By RFC 4180, a value that begins with a quote also ends with one.
pub fn malformed(mut record: &str, separator: char) -> Option<QuoteFault> {
    for column in 0.. {
        if let Some(value) = record.strip_prefix('"') {
            let Some(rest) = after_closing(value) else { return Some((column, "is never closed")) };
            if !rest.split(separator).next()?.trim().is_empty() {
                return Some((column, "is closed in the middle of a value"));
            }
            record = rest;
        }
        record = record.split_once(separator)?.1;
    }
    None
}

/// Two stray quotes can make a well-formed value. Each of its lines is then a whole row, unlike those of an address.
pub fn swallowing(record: &StringRecord, header: &StringRecord, separator: char) -> Option<QuoteFault> {
    let is_spaced = header.iter().skip(1).any(|heading| heading.starts_with(' '));
    let holds_rows = |column: usize, value: &str| {
        let last = value.matches('\n').count();
        let is_row = |(index, part): (usize, &str)| {
            let before = if index == 0 { column } else { 0 };
            let after = if index == last { record.len() - column - 1 } else { 0 };
            let is_empty_line = part.is_empty() && index != 0 && index != last;
            is_empty_line || before + part.split(separator).count() + after == header.len()
        };
        // In running text, a space follows each comma.
        let is_text = !is_spaced && value.split(separator).skip(1).all(|rest| rest.starts_with(' '));
        last > 0 && value.contains(separator) && !is_text && value.split('\n').enumerate().all(is_row)
    };
    let column = record.iter().enumerate().position(|(column, value)| holds_rows(column, value))?;
    Some((column, "takes in the rows below it"))
}
