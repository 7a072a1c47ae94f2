//! Tells a field that has tidied what was typed from one that holds something else.

/// Allows for masks that add spaces, punctuation, a unit or a country code, or that change the case.
pub fn is_reformatted(typed: &str, held: &str) -> bool {
    has_same_letters(typed, held) || is_same_amount(typed, held) || has_country_code_added(typed, held)
}

fn letters(text: &str) -> String {
    text.chars()
        .filter(|letter| letter.is_alphanumeric())
        .flat_map(char::to_lowercase)
        .collect()
}

fn has_same_letters(typed: &str, held: &str) -> bool {
    // A lost decimal point or sign makes it another number.
    let keeps_marks = ['.', '-', '@']
        .iter()
        .all(|mark| !typed.contains(*mark) || held.contains(*mark) || letters(typed).len() > 6 && *mark == '-');
    letters(typed) == letters(held) && !letters(typed).is_empty() && keeps_marks && decimals(typed) == decimals(held)
}

/// How many digits follow the decimal mark of an amount. Three are taken for a group of thousands.
fn decimals(text: &str) -> usize {
    let amount = text.trim_matches(|letter: char| !letter.is_ascii_digit());
    let Some((whole, fraction)) = amount.rsplit_once(['.', ',']) else { return 0 };
    let is_date = whole.split(['.', ',']).skip(1).any(|group| group.len() != 3);
    let is_amount = !is_date && amount.chars().all(|letter| letter.is_ascii_digit() || "., ".contains(letter));
    if is_amount && fraction.len() != 3 { fraction.len() } else { 0 }
}

fn is_same_amount(typed: &str, held: &str) -> bool {
    // Leading zeros are those of a code, and long numbers are no amounts.
    let is_amount = typed.len() < 15 && (!typed.starts_with('0') || typed == "0" || typed.starts_with("0."));
    let number = held.trim_matches(|letter: char| !letter.is_ascii_digit() && !"-.".contains(letter));
    let number = number.replace([',', ' ', '$', '€', '£'], "").parse::<f64>().ok();
    is_amount && number.is_some() && number == typed.parse().ok() && letters(held).len() <= letters(typed).len() + 5
}

fn has_country_code_added(typed: &str, held: &str) -> bool {
    let number = letters(typed);
    let whole = letters(held);
    let has_code = whole.strip_suffix(&number).is_some_and(|code| code.len() <= 3);
    held.starts_with('+') && !typed.starts_with('+') && number.len() >= 7 && has_code
}

#[cfg(test)]
mod tests {
    use super::is_reformatted;

    #[test]
    fn formatting_is_no_mismatch() {
        for (typed, held) in [
            ("4242424242424242", "4242 4242 4242 4242"),
            ("ab1", "AB1"),
            ("25122030", "25.12.2030"),
            ("1234.5", "$1,234.50"),
            ("12", "12 kg"),
            ("5551234567", "+1 (555) 123-4567"),
        ] {
            assert!(is_reformatted(typed, held), "{typed} as {held}");
        }
    }

    #[test]
    fn a_lost_or_added_part_is_one() {
        for (typed, held) in [
            ("1.5", "15"),
            ("1250", "12.50"),
            ("12.5", "1.25"),
            ("1,50", "150"),
            ("-3", "3"),
            ("abc", "ab"),
            ("01234", "1234"),
            ("12", "$120"),
            ("5551234567", "+1 (555) 123"),
        ] {
            assert!(!is_reformatted(typed, held), "{typed} as {held}");
        }
    }
}
