//! Matches headings to names.

/// What counts of a heading: not its letter case, nor spaces and what stands for them.
pub fn letters(text: &str) -> impl Iterator<Item = char> {
    text.chars().filter(|letter| letter.is_alphanumeric()).flat_map(char::to_lowercase)
}

pub fn is_called(cell: &str, name: &str) -> bool {
    cell.len() <= 4 * name.len() + 20 && letters(cell).eq(letters(name))
}
