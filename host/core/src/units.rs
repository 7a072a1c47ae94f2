//! Quantities that read the same from flags, run files and JSON.

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use std::{fmt, str::FromStr, time::Duration};

/// A whole number, such as `25` or `5e9`.
#[derive(Debug, Clone, Copy, PartialEq, PartialOrd, Serialize)]
pub struct Count(pub u64);

/// A whole number that may be 0.
#[derive(Debug, Clone, Copy, PartialEq, PartialOrd, Serialize)]
pub struct Allowance(pub u64);

/// A number of bytes, such as `4MiB`.
#[derive(Debug, Clone, Copy, PartialEq, PartialOrd, Serialize)]
pub struct Size(pub u64);

/// A time, such as `90s` or `10m`. A bare number is seconds.
#[derive(Debug, Clone, Copy, PartialEq, PartialOrd)]
pub struct Span(pub Duration);

/// An amount of US dollars.
#[derive(Debug, Clone, Copy, PartialEq, PartialOrd, Serialize)]
pub struct Dollars(pub f64);

/// A unit, and the plain Rust type that it wraps.
pub trait Quantity {
    type Plain;
}

impl Quantity for Count {
    type Plain = u64;
}

impl Quantity for Allowance {
    type Plain = u64;
}

impl Quantity for Size {
    type Plain = u64;
}

impl Quantity for Span {
    type Plain = Duration;
}

impl Quantity for Dollars {
    type Plain = f64;
}

impl Count {
    pub const PLACEHOLDER: &str = "N";
}

impl Allowance {
    pub const PLACEHOLDER: &str = "N";
}

impl Size {
    pub const PLACEHOLDER: &str = "SIZE";
}

impl Span {
    pub const PLACEHOLDER: &str = "TIME";
}

impl Dollars {
    pub const PLACEHOLDER: &str = "USD";
}

/// Bounded, so that later sums and products cannot overflow.
fn amount(text: &str) -> Option<f64> {
    text.trim().replace('_', "").parse().ok().filter(|amount| (0.0..=1e15).contains(amount))
}

/// Much of the world groups thousands with a dot or a comma. A fraction has no reason to end in a zero.
fn check_separators(text: &str) -> Result<(), String> {
    let number = text.trim().trim_start_matches('$').trim_end_matches(char::is_alphabetic).trim();
    let Some((first, last)) = number.split_once(['.', ',']) else { return Ok(()) };
    let are_digits = |group: &str| group.bytes().all(|byte| byte.is_ascii_digit());
    let opens_groups = (1..=3).contains(&first.len()) && are_digits(first) && !first.starts_with('0');
    if opens_groups && last.len() == 3 && are_digits(last) && (last.ends_with('0') || number.contains(',')) {
        let fraction = format!("{first}.{last}");
        let fraction = fraction.trim_end_matches('0').trim_end_matches('.');
        return Err(format!("`{text}` is ambiguous; write {first}{last} or {fraction}, whichever you mean"));
    }
    Ok(())
}

impl FromStr for Count {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        check_separators(text)?;
        let count = amount(text).filter(|count| count.fract() == 0.0 && *count >= 1.0);
        count
            .map(|count| Self(count as u64))
            .ok_or(format!("expected a whole number from 1 up, not `{text}`"))
    }
}

impl FromStr for Allowance {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        check_separators(text)?;
        let count = amount(text).filter(|count| count.fract() == 0.0);
        count
            .map(|count| Self(count as u64))
            .ok_or(format!("expected a whole number, not `{text}`"))
    }
}

impl FromStr for Size {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        check_separators(text)?;
        let (number, unit) = text.trim().split_at(text.trim().find(char::is_alphabetic).unwrap_or(text.trim().len()));
        let unit = match unit.to_lowercase().as_str() {
            "" | "b" => Some(0),
            "k" | "kb" | "kib" => Some(10),
            "m" | "mb" | "mib" => Some(20),
            "g" | "gb" | "gib" => Some(30),
            _ => None,
        };
        let bytes = amount(number).zip(unit).map(|(number, shift)| number * (1u64 << shift) as f64);
        let bytes = bytes.filter(|bytes| *bytes <= 1e15);
        bytes
            .map(|bytes| Self(bytes as u64))
            .ok_or(format!("expected a size such as 64KiB or 4MiB, not `{text}`"))
    }
}

impl FromStr for Span {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        const TEN_YEARS: Duration = Duration::from_secs(10 * 366 * 86_400);
        check_separators(text)?;
        if text.split(|letter: char| !letter.is_alphabetic()).any(|unit| unit == "M") {
            return Err(format!("`{text}` is ambiguous; write m for minutes, or month"));
        }
        let span = amount(text)
            .map(Duration::from_secs_f64)
            .or_else(|| humantime::parse_duration(text.trim()).ok());
        span.filter(|span| *span <= TEN_YEARS)
            .map(Self)
            .ok_or(format!("expected a time such as 90s or 10m, not `{text}`"))
    }
}

impl FromStr for Dollars {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        check_separators(text)?;
        amount(text.trim().trim_start_matches('$'))
            .map(Self)
            .ok_or(format!("expected dollars such as 0.25, not `{text}`"))
    }
}

impl fmt::Display for Count {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl fmt::Display for Allowance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let units = [(30, "GiB"), (20, "MiB"), (10, "KiB")];
        match units.into_iter().find(|(shift, _)| self.0 > 0 && self.0.trailing_zeros() >= *shift) {
            Some((shift, unit)) => write!(f, "{}{unit}", self.0 >> shift),
            None => write!(f, "{}B", self.0),
        }
    }
}

impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        humantime::format_duration(self.0).fmt(f)
    }
}

impl fmt::Display for Dollars {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "${}", self.0)
    }
}

impl Serialize for Span {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

macro_rules! deserialize_from_text_or_number {
    ($($unit:ty),*) => {$(
        impl<'de> Deserialize<'de> for $unit {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                let value = serde_json::Value::deserialize(deserializer)?;
                value.as_str().map_or_else(|| value.to_string().parse(), str::parse).map_err(serde::de::Error::custom)
            }
        }
    )*};
}

deserialize_from_text_or_number!(Count, Allowance, Size, Span, Dollars);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_what_people_type() {
        assert_eq!("5e9".parse(), Ok(Count(5_000_000_000)));
        assert_eq!("1.5 MiB".parse(), Ok(Size(3 << 19)));
        assert_eq!("1m 30s".parse(), "90".parse::<Span>());
        assert_eq!("$0.25".parse(), Ok(Dollars(0.25)));
    }

    #[test]
    fn an_ambiguous_spelling_is_refused_as_such() {
        for refusal in [
            "100.000".parse::<Count>().unwrap_err(),
            "100,000".parse::<Count>().unwrap_err(),
            "1.500 KiB".parse::<Size>().unwrap_err(),
            "$1.000".parse::<Dollars>().unwrap_err(),
            "1.500ms".parse::<Span>().unwrap_err(),
            "1M".parse::<Span>().unwrap_err(),
            "1h 30M".parse::<Span>().unwrap_err(),
        ] {
            assert!(refusal.contains("ambiguous"), "{refusal}");
        }
        assert_eq!(
            ("25.0".parse(), "0.250".parse(), "1.125".parse()),
            (Ok(Count(25)), Ok(Dollars(0.25)), Ok(Dollars(1.125)))
        );
        assert!("1month".parse::<Span>().is_ok() && "1M".parse::<Size>().is_ok());
    }

    #[test]
    fn refuses_what_would_switch_a_limit_off() {
        for text in ["-1", "NaN", "inf", "1e300", ""] {
            assert!(text.parse::<Count>().is_err() && text.parse::<Size>().is_err(), "{text}");
            assert!(text.parse::<Span>().is_err() && text.parse::<Dollars>().is_err(), "{text}");
        }
    }
}
