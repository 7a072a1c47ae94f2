//! Finds words in an outline.

use bucle_core::text::{clip, squeeze};
use std::collections::BTreeSet;

/// Of a longer line, only so many bytes on each side of the words are shown.
const REACH: usize = 600;
const MAX_NEIGHBOUR: usize = 200;

/// Each line that has the words, between its neighbours and under its table's header, in about `budget` characters.
pub fn search(outline: &str, words: &str, budget: usize) -> String {
    let lines: Vec<_> = outline.lines().collect();
    let lower: Vec<_> = lines.iter().map(|line| line.to_lowercase()).collect();
    let phrase = squeeze(&clip(words, 500)).to_lowercase();
    let having =
        |holds: &dyn Fn(&str) -> bool| (0..lines.len()).filter(|place| holds(&lower[*place])).collect::<Vec<_>>();
    let mut found = having(&|line| line.contains(&phrase));
    if found.is_empty() {
        found = having(&|line| phrase.split(' ').all(|word| line.contains(word)));
    }
    if found.is_empty() || phrase.is_empty() {
        return "No line of the page has these words.\n".into();
    }
    let mut text = String::new();
    let mut shown = BTreeSet::new();
    let mut count = 0;
    for &place in &found {
        if text.len() > budget {
            break;
        }
        count += 1;
        let is_row = |place: &usize| lines[*place].starts_with('|');
        let header = (0..=place).rev().take_while(is_row).last();
        let around = if header.is_some() { place..=place } else { place.saturating_sub(1)..=place + 1 };
        for other in header.into_iter().chain(around).filter(|other| *other < lines.len()) {
            if !shown.insert(other) {
                continue;
            }
            if !text.is_empty() && !shown.contains(&other.wrapping_sub(1)) {
                text += "…\n";
            }
            text += &match found.binary_search(&other) {
                Ok(_) => excerpts(lines[other], &lower[other], &phrase),
                Err(_) => clip(lines[other], if header.is_some() { 4 * REACH } else { MAX_NEIGHBOUR }),
            };
            text.push('\n');
        }
    }
    let left_out = if count < found.len() { format!(" The first {count} follow.") } else { String::new() };
    format!("Lines with these words: {}.{left_out}\n{text}", found.len())
}

fn excerpts(line: &str, lower: &str, phrase: &str) -> String {
    const MAX_PER_LINE: usize = 5;
    if line.len() <= 4 * REACH {
        return line.into();
    }
    let first_word = phrase.split(' ').next().unwrap_or(phrase);
    let mut places: Vec<_> = lower
        .match_indices(if lower.contains(phrase) { phrase } else { first_word })
        .map(|(at, _)| at)
        .collect();
    places.dedup_by(|later, earlier| *later - *earlier < REACH / 2);
    let around =
        |at: &usize| &line[line.floor_char_boundary(at.saturating_sub(REACH))..line.floor_char_boundary(at + REACH)];
    format!("…{}…", places.iter().take(MAX_PER_LINE).map(around).collect::<Vec<_>>().join("… …"))
}

#[cfg(test)]
mod tests {
    use super::search;

    #[test]
    fn a_row_comes_with_its_header_and_prose_with_its_neighbours() {
        let outline = "Intro\n| Name | Due |\n| Ann | 1 |\n| Bo | 2 |\nTerms\nAsk BO first.\nEnd\nLast\n";
        let expected = "Lines with these words: 2.\n| Name | Due |\n…\n| Bo | 2 |\nTerms\nAsk BO first.\nEnd\n";
        assert_eq!(search(outline, "bo", 1000), expected);
        assert!(search(outline, "bo", 5).starts_with("Lines with these words: 2. The first 1 follow."));
        assert!(search(outline, "first ask", 1000).contains("Ask BO first."));
        assert_eq!(search(outline, "Cy", 1000), "No line of the page has these words.\n");
    }
}
