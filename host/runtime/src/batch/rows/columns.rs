//! Names the columns of a sheet for which nothing says what they are called.

use super::lines::SourceLine;
use anyhow::ensure;

/// As a parameter's name may be.
const MAX_NAME: usize = 64;

/// The first line that fills as many columns as most lines below it use. A title fills fewer.
pub fn likely_header(lines: &[SourceLine]) -> Option<&SourceLine> {
    let mut counts = Vec::from_iter(lines.iter().map(SourceLine::filled_count).filter(|count| *count > 0));
    counts.sort_unstable();
    let usual = *counts.get(counts.len() * 3 / 4)?;
    lines.iter().find(|line| line.filled_count() >= usual)
}

/// Marks that a parameter's name cannot have are left out, which finds the same heading again.
pub fn names_in(header: Option<&SourceLine>) -> anyhow::Result<Vec<String>> {
    let mut names = Vec::new();
    for (_, heading) in header.iter().flat_map(|line| line.filled()) {
        let words = heading.split(|letter: char| !letter.is_alphanumeric() && !"_-".contains(letter));
        let name = Vec::from_iter(words.filter(|word| !word.is_empty())).join(" ");
        ensure!(
            name.is_empty() || name.contains(char::is_alphabetic) && name.len() <= MAX_NAME,
            "line {} looks like its header, but {:?} is no column's name; add a header, or name the columns in an instruction",
            header.map_or(0, |line| line.number),
            bucle_core::text::clip(heading, 80)
        );
        names.extend((!name.is_empty()).then_some(name));
    }
    ensure!(!names.is_empty(), "it has no header");
    Ok(names)
}
