//! Finds personal data in text. It goes by form, so it finds no names, and nothing that was disguised on purpose.

mod numbers;

pub use numbers::{card_numbers, phone_numbers};

use iban::Iban;
use linkify::{LinkFinder, LinkKind};

const IBAN_LENGTHS: std::ops::RangeInclusive<usize> = 15..=34;
/// As in `logo@2x.png`.
const PICTURE_ENDINGS: &[&str] = &[".png", ".jpg", ".jpeg", ".gif", ".webp", ".svg", ".avif"];

pub fn email_addresses(text: &str) -> Vec<String> {
    let text = text.replace("%40", "@");
    let mut finder = LinkFinder::new();
    let addresses = finder.kinds(&[LinkKind::Email]).links(&text).map(|link| link.as_str().to_lowercase());
    // As in `left-pad@1.3.0`.
    let has_domain = |address: &String| address.ends_with(char::is_alphabetic);
    let is_picture = |address: &String| PICTURE_ENDINGS.iter().any(|ending| address.ends_with(ending));
    addresses.filter(|address| has_domain(address) && !is_picture(address)).collect()
}

/// IBANs with a valid check sum, written whole or in groups.
pub fn bank_numbers(text: &str) -> Vec<String> {
    let bytes = text.as_bytes();
    let begins_one = |at: &usize| {
        let is_word_start = *at == 0 || !bytes[at - 1].is_ascii_alphanumeric();
        let Some([first, second, third, fourth]) = bytes[*at..].first_chunk() else { return false };
        let has_country = first.is_ascii_alphabetic() && second.is_ascii_alphabetic();
        is_word_start && has_country && third.is_ascii_digit() && fourth.is_ascii_digit()
    };
    let read_from = |at: usize| {
        let unspaced = text[at..]
            .chars()
            .take(2 * IBAN_LENGTHS.end())
            .filter(|letter| !" -\u{a0}".contains(*letter));
        let letters = unspaced.take_while(char::is_ascii_alphanumeric).collect::<String>().to_uppercase();
        let mut candidates = IBAN_LENGTHS.filter_map(|length| letters.get(..length));
        candidates.find(|candidate| candidate.parse::<Iban>().is_ok()).map(str::to_owned)
    };
    (0..bytes.len()).filter(begins_one).filter_map(read_from).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_each_kind_and_not_its_look_alikes() {
        type Find = fn(&str) -> Vec<String>;
        let kinds: [(Find, &[&str], &[&str]); 4] = [
            (
                email_addresses,
                &["Write to Ann@example.test.", "/?to=ann%40example.test"],
                &["logo@2x.png", "pad@1.3.0", "@ann"],
            ),
            (
                bank_numbers,
                &["DE89 3704 0044 0532 0130 00 at the bank", "iban=gb82west12345698765432"],
                &["DE89 3704 0044 0532 0130 01"],
            ),
            (
                card_numbers,
                &["4242 4242 4242 4242", "n=378282246310005&", "12 4242-4242-4242-4242 12"],
                &["4242 4242 4242 4241", "t=1766732400007", "0.4242424242424242"],
            ),
            (
                phone_numbers,
                &["+34 612 345 678", "(415) 555-2671", "Call 415-555-2671.", "020 7946 0958", "06.12.34.56.78"],
                &[
                    "2026-12-25",
                    "01.02.2026 10:30",
                    "1 234 567 890",
                    "978-3-16-148410-0",
                    "+1.5",
                    "0.123456789",
                    "192.168.100.200",
                ],
            ),
        ];
        for (find, found, not_found) in kinds {
            for text in found {
                assert_eq!(find(text).len(), 1, "{text}");
            }
            for text in not_found {
                assert_eq!(find(text), [""; 0], "{text}");
            }
        }
    }
}
