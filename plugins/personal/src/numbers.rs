//! Card and phone numbers. Each is returned as its digits.

const SEPARATORS: &str = " \u{a0}-–.()/";
/// As in `) `.
const LONGEST_GAP: usize = 2;
const MOST_CARD_GROUPS: usize = 5;

/// Groups of digits with separators between them.
struct Figure<'a> {
    groups: Vec<&'a str>,
    gaps: Vec<&'a str>,
    before: Option<char>,
}

fn figures(text: &str) -> Vec<Figure<'_>> {
    let mut figures: Vec<Figure> = Vec::new();
    let mut done = 0;
    while let Some(start) = text[done..].find(|letter: char| letter.is_ascii_digit()).map(|at| done + at) {
        let end = text[start..]
            .find(|letter: char| !letter.is_ascii_digit())
            .map_or(text.len(), |at| start + at);
        let gap = &text[done..start];
        let goes_on = gap.chars().count() <= LONGEST_GAP && gap.chars().all(|letter| SEPARATORS.contains(letter));
        match figures.last_mut() {
            Some(figure) if goes_on => {
                figure.groups.push(&text[start..end]);
                figure.gaps.push(gap);
            }
            _ => figures.push(Figure { groups: vec![&text[start..end]], gaps: Vec::new(), before: gap.chars().last() }),
        }
        done = end;
    }
    // Such digits are part of a code.
    figures.retain(|figure| !figure.before.is_some_and(char::is_alphabetic));
    figures
}

/// Whether digits have an issuer's start and length, and pass the Luhn check. Chance alone passes that once in ten.
fn is_card_number(digits: &str) -> bool {
    let has_issuer = matches!(
        (digits.as_bytes(), digits.len()),
        ([b'4', ..], 13 | 16 | 19)
            | ([b'6', ..], 16..=19)
            | ([b'5', b'0'..=b'8', ..] | [b'2', b'2'..=b'7', ..] | [b'3', b'5', ..], 16)
            | ([b'3', b'4' | b'7', ..], 15)
            | ([b'3', b'0' | b'6' | b'8', ..], 14)
    );
    let weigh = |(place, digit): (usize, u32)| if place % 2 == 1 { digit * 2 / 10 + digit * 2 % 10 } else { digit };
    has_issuer
        && digits
            .chars()
            .rev()
            .filter_map(|digit| digit.to_digit(10))
            .enumerate()
            .map(weigh)
            .sum::<u32>()
            % 10
            == 0
}

pub fn card_numbers(text: &str) -> Vec<String> {
    let mut found = Vec::new();
    for Figure { groups, gaps, .. } in figures(text) {
        let is_fraction = |first: usize| first > 0 && gaps[first - 1] == ".";
        for first in (0..groups.len()).filter(|first| groups[*first].len() >= 4 && !is_fraction(*first)) {
            let mut spans = (1..=MOST_CARD_GROUPS).filter_map(|count| groups.get(first..first + count));
            found.extend(spans.find(|span| is_card_number(&span.concat())).map(<[&str]>::concat));
        }
    }
    found
}

impl Figure<'_> {
    /// International with a plus, national with a leading zero, or grouped as in North America.
    fn is_phone_number(&self) -> bool {
        let lengths: Vec<_> = self.groups.iter().map(|group| group.len()).collect();
        let digits: usize = lengths.iter().sum();
        let is_decimal = self.gaps == ["."];
        let is_date = matches!(lengths[..], [2, 2, 4, ..]);
        let has_trunk_prefix = self.groups[0].starts_with('0') && !self.groups[0].starts_with("000");
        let is_international = self.before == Some('+') && (8..=15).contains(&digits);
        let is_national =
            has_trunk_prefix && (9..=14).contains(&digits) && !is_date && (digits <= 11 || lengths.len() > 1);
        !is_decimal && (is_international || is_national || matches!(lengths[..], [3, 3, 4] | [1, 3, 3, 4]))
    }
}

pub fn phone_numbers(text: &str) -> Vec<String> {
    figures(text)
        .iter()
        .filter(|figure| figure.is_phone_number())
        .map(|figure| figure.groups.concat())
        .collect()
}
