//! The one number in a text such as "£1,299.50" or "12,5 €", as far as that text alone tells it.

use super::DecimalMark;
use crate::HIDDEN;
use bucle_sdk::prelude::*;

const CURRENCIES: &str = "$€£¥₹₩₽₺₴₪฿₫₦₱";
const DASHES: [char; 5] = ['-', '−', '–', '‐', '‑'];
/// These group digits in some places, and are a decimal mark in none.
const SPACERS: [char; 2] = [' ', '\''];
/// The zeros of Arabic, Persian, the Indic scripts, Thai, Lao, Tibetan, Burmese and Khmer.
const ZEROS: [u32; 16] =
    [0x660, 0x6f0, 0x966, 0x9e6, 0xa66, 0xae6, 0xb66, 0xbe6, 0xc66, 0xce6, 0xd66, 0xe50, 0xed0, 0xf20, 0x1040, 0x17e0];
/// Words after a number that scale it, or give it a sign that depends on whose books these are.
const QUALIFIERS: &[&str] = &[
    "k",
    "bn",
    "mn",
    "tn",
    "mio",
    "mrd",
    "tsd",
    "mil",
    "mill",
    "mln",
    "mld",
    "md",
    "mds",
    "mdr",
    "tys",
    "teur",
    "tkr",
    "mkr",
    "lakh",
    "lakhs",
    "crore",
    "crores",
    "cr",
    "dr",
    "тыс",
    "млн",
    "млрд",
    "ألف",
    "مليون",
];
const QUALIFIER_STEMS: &[&str] = &[
    "thousand", "tausend", "million", "millón", "millon", "milhã", "milhõ", "milion", "miljo", "milliard", "miliard",
    "billion", "trillion", "千", "万", "萬", "百万", "億", "亿", "兆", "천", "만", "억",
];

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Unread {
    NoDigits,
    /// A range, a rounded figure, or a number with a doubtful sign.
    Unclear,
    /// Part of it matched a secret.
    Masked,
}

#[derive(Debug, Clone)]
pub struct Numeral {
    /// With `mark` as the decimal mark.
    value: Value,
    /// For "1.250" and the like: the value if the mark only groups digits.
    grouped: Option<Value>,
    /// The decimal mark that it shows to be in use, or the mark that is in doubt.
    pub mark: Option<DecimalMark>,
    pub currency: Option<char>,
    /// Accountants write a loss so, and shops a count of reviews.
    pub is_bracketed: bool,
    pub looks_like_money: bool,
}

pub fn is_currency(letter: char) -> bool {
    CURRENCIES.contains(letter)
}

/// In ASCII digits and plain spaces, without the marks that steer the direction of writing.
fn normalized(text: &str) -> String {
    let plain = |letter: char| match letter {
        '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{61c}' | '\u{202a}'..='\u{202e}' | '\u{2060}'..='\u{2069}' => None,
        '！'..='～' => char::from_u32(letter as u32 - 0xfee0),
        '￥' => Some('¥'),
        '’' | 'ʼ' | '٬' => Some('\''),
        _ if letter.is_whitespace() => Some(' '),
        _ => ZEROS
            .iter()
            .find_map(|zero| char::from_digit((letter as u32).checked_sub(*zero)?, 10))
            .or(Some(letter)),
    };
    text.chars().filter_map(plain).collect()
}

/// Whether there are no words in it, but for a currency's code.
fn is_bare(text: &str) -> bool {
    let letters: Vec<_> = text.chars().filter(|letter| letter.is_alphabetic()).collect();
    letters.len() <= 3 && letters.iter().all(char::is_ascii_uppercase)
}

/// None where a dash may as well be a hyphen.
fn is_negative(before: &str, after: &str) -> Option<bool> {
    let is_filler = |letter: char| letter == ' ' || is_currency(letter);
    let lead = before.trim_end_matches(is_filler);
    let uncoded = lead.trim_end_matches(|letter: char| letter.is_ascii_uppercase());
    let lead = if lead.len() - uncoded.len() <= 3 { uncoded.trim_end() } else { lead };
    let Some(words) = lead.strip_suffix(DASHES) else {
        let unit = after.trim_start_matches(is_filler);
        let is_attached = !after[..after.len() - unit.len()].ends_with(' ');
        let is_trailing = is_attached && unit.strip_prefix(DASHES).is_some_and(is_bare);
        return (!before.contains(['▼', '▽', '△', '↓'])).then_some(is_trailing);
    };
    let is_spaced = before[lead.len()..].starts_with(' ');
    let is_sign = lead.ends_with('−')
        || !words.ends_with(char::is_alphanumeric) && (!is_spaced || is_bare(words) || words.trim_end().ends_with(':'));
    is_sign.then_some(true)
}

fn is_qualified(after: &str, is_money: bool) -> bool {
    let after = after.trim_start();
    let word = after.split(|letter: char| !letter.is_alphanumeric()).next().unwrap_or_default();
    let lower = word.to_lowercase();
    // Metres are no millions.
    let is_letter = matches!(word, "M" | "B") || is_money && matches!(lower.as_str(), "m" | "mm" | "b" | "t");
    is_letter
        || after.starts_with(char::is_numeric)
        || QUALIFIERS.contains(&lower.as_str())
        || QUALIFIER_STEMS.iter().any(|stem| lower.starts_with(stem))
}

/// The digits, if they are grouped by threes, or as in India.
fn ungrouped(whole: &str) -> Option<String> {
    let groups: Vec<_> = whole.split(['.', ',', ' ', '\'']).collect();
    let is_regular = match &groups[..] {
        [first, middle @ .., last] => {
            let are_all = |length: usize| middle.iter().all(|group| group.len() == length);
            let has_head = (1..=3).contains(&first.len()) && !first.starts_with('0');
            has_head && last.len() == 3 && (are_all(3) || are_all(2) && first.len() <= 2 && !whole.contains('.'))
        }
        _ => true,
    };
    Some(groups.concat()).filter(|digits| is_regular && digits.bytes().all(|byte| byte.is_ascii_digit()))
}

fn value_of(sign: &str, whole: &str, fraction: &str) -> Option<Value> {
    let whole = ungrouped(whole)?;
    if fraction.is_empty() {
        return format!("{sign}{whole}").parse::<i64>().ok().map(Value::from);
    }
    // It may end in an exponent.
    let number = format!("{sign}{whole}.{fraction}").parse::<f64>().ok()?;
    number.is_finite().then(|| number.into())
}

fn mark_of(separator: &str) -> DecimalMark {
    if separator == "," { DecimalMark::Comma } else { DecimalMark::Point }
}

impl Numeral {
    pub fn parse(text: &str) -> Result<Self, Unread> {
        if text.contains(HIDDEN) {
            return Err(Unread::Masked);
        }
        let text = normalized(text);
        let is_digit = |letter: char| letter.is_ascii_digit();
        let (start, last) = text.find(is_digit).zip(text.rfind(is_digit)).ok_or(Unread::NoDigits)?;
        // ".50" has a fraction, and "No.5" has none.
        let lead = text[..start].strip_suffix(['.', ',']);
        let lead = lead.filter(|lead| !lead.ends_with(|letter: char| letter.is_alphabetic() || letter == '.'));
        let start = lead.map_or(start, str::len);
        Self::of_parts(&text[..start], &text[start..=last], &text[last + 1..]).ok_or(Unread::Unclear)
    }

    fn of_parts(before: &str, digits: &str, after: &str) -> Option<Self> {
        let currency = before.chars().chain(after.chars()).find(|letter| is_currency(*letter));
        if is_qualified(after, currency.is_some()) {
            return None;
        }
        let sign = if is_negative(before, after)? { "-" } else { "" };
        let mut grouped = None;
        let mut decimals = 0;
        let (value, mark) = match digits.rmatch_indices(['.', ',', '٫']).next() {
            None => match digits.split_once(['e', 'E']) {
                Some((whole, power)) => (value_of(sign, whole, &format!("0e{power}"))?, None),
                None => (value_of(sign, digits, "")?, None),
            },
            Some((at, separator)) if digits[..at].contains(separator) => {
                let is_uniform = !digits.replace(separator, "").contains(['.', ',', ' ', '\'']);
                (value_of(sign, digits, "").filter(|_| is_uniform)?, Some(mark_of(separator).other()))
            }
            Some((at, separator)) => {
                let whole = &digits[..at];
                let fraction = &digits[at + separator.len()..];
                decimals = fraction.len();
                if !whole.contains(['.', ',']) && !whole.contains(SPACERS) {
                    grouped = value_of(sign, digits, "");
                }
                (value_of(sign, whole, fraction)?, Some(mark_of(separator)))
            }
        };
        let is_bracketed =
            sign.is_empty() && before.contains('(') && after.contains(')') && is_bare(&[before, after].concat());
        let looks_like_money = currency.is_some() || decimals == 2;
        Some(Self { value, grouped, mark, currency, is_bracketed, looks_like_money })
    }

    pub fn is_ambiguous(&self) -> bool {
        self.grouped.is_some()
    }

    pub fn with(&self, decimal: DecimalMark) -> &Value {
        self.grouped.as_ref().filter(|_| self.mark != Some(decimal)).unwrap_or(&self.value)
    }

    /// A decimal mark with which it has this size.
    pub fn mark_that_gives(&self, number: f64) -> Option<DecimalMark> {
        let gives = |mark: &DecimalMark| self.with(*mark).as_f64().map(f64::abs) == Some(number.abs());
        [DecimalMark::Point, DecimalMark::Comma].into_iter().find(gives)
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
            ("0.125", json!(0.125)),
            ("1234,567", json!(1234.567)),
            ("1 234\u{202f}567", json!(1234567)),
            ("1 250,500", json!(1250.5)),
            ("1.234.567", json!(1234567)),
            ("CHF 1’250.–", json!(1250)),
            ("₹12,34,567.50", json!(1234567.5)),
            ("١٬٢٥٠٫٥", json!(1250.5)),
            ("１２．５", json!(12.5)),
            ("$.50", json!(0.5)),
            ("No.5", json!(5)),
            ("1.5e-3", json!(0.0015)),
            ("12 m²", json!(12)),
            ("12,- €", json!(12)),
            ("T-shirt $3", json!(3)),
            ("-$3", json!(-3)),
            ("- 12,50 €", json!(-12.5)),
            ("–4", json!(-4)),
            ("-EUR 4", json!(-4)),
            ("Change: -3%", json!(-3)),
            ("12,50-", json!(-12.5)),
        ] {
            let numeral = Numeral::parse(text).expect(text);
            assert_eq!((numeral.value, numeral.grouped), (expected, None), "{text}");
        }
    }

    #[test]
    fn three_digits_after_a_lone_mark_have_two_readings() {
        for (text, with_point, with_comma) in
            [("1.250 €", json!(1.25), json!(1250)), ("-12,500", json!(-12500), json!(-12.5))]
        {
            let numeral = Numeral::parse(text).unwrap();
            assert_eq!(
                (numeral.with(DecimalMark::Point), numeral.with(DecimalMark::Comma)),
                (&with_point, &with_comma)
            );
        }
    }

    #[test]
    fn does_not_guess() {
        let texts = "3 of 5|10-20|1.2k|$5m|1,2 Mio. €|3万|1.2.3|31.12.2030|1½|12 50|Lamp - 3|SKU-12|9.50 CR|▼ 3";
        for text in texts.split('|') {
            assert_eq!(Numeral::parse(text).err(), Some(Unread::Unclear), "{text}");
        }
        assert_eq!(Numeral::parse("free").err(), Some(Unread::NoDigits));
        assert_eq!(Numeral::parse("[hidden].50").err(), Some(Unread::Masked));
    }
}
