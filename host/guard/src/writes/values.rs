//! Finds an entered value in a field, however the page has tidied it.

use chrono::{DateTime, NaiveDate, TimeDelta, Timelike};
use unicode_normalization::UnicodeNormalization;

const DATE_FORMATS: &[&str] = &["%Y %m %d", "%d %m %Y", "%m %d %Y", "%d %B %Y", "%B %d %Y", "%d %m %y", "%m %d %y"];
const MAX_DATE: usize = 40;
const ENTITIES: &[(&str, &str)] =
    &[("&nbsp;", " "), ("&lt;", "<"), ("&gt;", ">"), ("&quot;", "\""), ("&#39;", "'"), ("&#x27;", "'"), ("&amp;", "&")];

/// A text in the forms by which it is compared.
pub struct Comparable {
    /// In lower case, each between spaces.
    words: String,
    /// The same, if the text is taken for HTML.
    shown_words: Option<String>,
    numbers: Vec<f64>,
    dates: Vec<NaiveDate>,
}

/// Scripts from Thai onwards mostly put no space between words, so each of their letters counts as one.
fn words_of(text: &str) -> String {
    let mut words = String::from(" ");
    for letter in text.nfc().flat_map(char::to_lowercase) {
        let stands_alone = matches!(letter, '\u{e00}'..='\u{17ff}' | '\u{2e80}'..);
        if (stands_alone || !letter.is_alphanumeric()) && !words.ends_with(' ') {
            words.push(' ');
        }
        if letter.is_alphanumeric() {
            words.push(letter);
            words.extend(stands_alone.then_some(' '));
        }
    }
    if words.ends_with(' ') { words } else { words + " " }
}

fn without_markup(html: &str) -> String {
    let texts = html.split('<').map(|piece| piece.split_once('>').map_or(piece, |(_, text)| text));
    let text = Vec::from_iter(texts).join(" ");
    ENTITIES.iter().fold(text, |text, (entity, letter)| text.replace(entity, letter))
}

/// "1,250" has two readings.
fn numbers_in(text: &str) -> Vec<f64> {
    let figure = text.trim_matches(|letter: char| "$€£¥%".contains(letter) || letter.is_whitespace());
    let is_figure = figure
        .chars()
        .all(|letter| letter.is_ascii_digit() || "-.,' \u{a0}\u{202f}".contains(letter));
    // A leading zero makes it a code, and so does its length.
    let is_code = figure.len() > 15 || figure.starts_with('0') && figure[1..].starts_with(char::is_numeric);
    if !is_figure || is_code {
        return Vec::new();
    }
    let read = |mark: char| {
        let (whole, fraction) = figure.split_once(mark).unwrap_or((figure, "0"));
        let groups: Vec<_> = whole.split(|letter: char| !letter.is_ascii_digit() && letter != '-').collect();
        let is_grouped = groups[1..].iter().all(|group| group.len() == 3);
        format!("{}.{fraction}", groups.concat()).parse().ok().filter(|_| is_grouped)
    };
    ['.', ','].into_iter().filter_map(read).collect()
}

/// A moment in UTC may be the day before or after, where the page is.
fn dates_in(text: &str) -> Vec<NaiveDate> {
    let text = text.trim();
    if text.len() > MAX_DATE || !text.contains(|letter: char| letter.is_ascii_digit()) {
        return Vec::new();
    }
    let stamp = text.parse::<i64>().ok().and_then(|count| match text.len() {
        10 => DateTime::from_timestamp(count, 0),
        12 | 13 => DateTime::from_timestamp_millis(count),
        _ => None,
    });
    let moment = DateTime::parse_from_rfc3339(text).ok().map(|moment| moment.naive_local());
    if let Some(moment) = moment.or(stamp.map(|stamp| stamp.naive_utc())) {
        let nearest_midnight = moment.checked_add_signed(TimeDelta::hours(12)).filter(|_| moment.minute() % 15 == 0);
        return [moment].into_iter().chain(nearest_midnight).map(|moment| moment.date()).collect();
    }
    let parts: Vec<_> = text
        .split(['-', '.', '/', ',', ' ', 'T'])
        .filter(|part| !part.is_empty())
        .take(3)
        .collect();
    let read = |format: &&str| NaiveDate::parse_from_str(&parts.join(" "), format).ok();
    DATE_FORMATS
        .iter()
        .filter_map(read)
        .filter(|date| chrono::Datelike::year(date) >= 1000)
        .collect()
}

impl Comparable {
    pub fn of(text: &str) -> Self {
        Self {
            words: words_of(text),
            shown_words: text.contains(['<', '&']).then(|| words_of(&without_markup(text))),
            numbers: numbers_in(text),
            dates: dates_in(text),
        }
    }

    fn letters(&self) -> impl Iterator<Item = char> {
        self.words.chars().filter(|letter| *letter != ' ')
    }

    /// Whether it would hardly be in a request by chance.
    pub fn is_distinctive(&self) -> bool {
        self.letters().map(char::len_utf8).sum::<usize>() > 3
    }

    pub fn is_figure(&self) -> bool {
        !self.numbers.is_empty() || !self.dates.is_empty()
    }

    pub fn is_same_as(&self, field: &Self) -> bool {
        if self.dates.iter().any(|date| field.dates.contains(date)) {
            return true;
        }
        if !self.numbers.is_empty() && !field.numbers.is_empty() {
            return self.numbers.iter().any(|number| field.numbers.contains(number));
        }
        self.letters().next().is_some() && self.letters().eq(field.letters())
    }

    /// As the whole field, or as whole words of it.
    pub fn is_in(&self, field: &Self) -> bool {
        let is_part = field.numbers.is_empty()
            && self.letters().next().is_some()
            && field.shown_words.iter().chain([&field.words]).any(|words| words.contains(&self.words));
        is_part || self.is_same_as(field)
    }
}

#[cfg(test)]
mod tests {
    use super::Comparable;

    fn is_in(entered: &str, field: &str) -> bool {
        Comparable::of(entered).is_in(&Comparable::of(field))
    }

    #[test]
    fn a_tidied_value_is_found() {
        for (entered, field) in [
            ("Lyon", "LYON"),
            ("Müller  & Söhne", "<p>Müller &amp; Söhne</p>"),
            ("555 0100", "(555)-0100"),
            ("1,250.5", "1250.50"),
            ("12,5", "12.5"),
            ("24/12/2031", "2031-12-24"),
            ("2031-12-24", "2031-12-23T23:00:00.000Z"),
            ("Dec 24, 2031", "2031-12-24 00:00"),
            ("Pins", "Rods*4;Pins*9;"),
            ("山田", "顧客山田を"),
        ] {
            assert!(is_in(entered, field), "{entered} in {field}");
        }
    }

    #[test]
    fn a_cut_or_changed_one_is_not() {
        for (entered, field) in [
            ("Borealis", "Borea"),
            ("Ann", "Annika"),
            ("1.5", "15"),
            ("12", "12.5"),
            ("-3", "3"),
            ("01234", "1234"),
            ("2031-12-24", "2031-12-25"),
            ("…", ""),
        ] {
            assert!(!is_in(entered, field), "{entered} in {field}");
        }
    }
}
