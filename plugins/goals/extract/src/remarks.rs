//! What a list says about its own length.

const LONGEST: usize = 100;

/// Whether a line such as "Showing 1–100 of 241" or "Page 1 of 12" says that there is more than the rows that were read.
pub fn tells_of_more(line: &str, rows: usize) -> bool {
    if line.len() > LONGEST || !line.contains(" of ") {
        return false;
    }
    let plain = line.to_lowercase().replace([',', '(', ')', '.'], "").replace(['-', '–', '—'], " to ");
    let words: Vec<_> = plain.split_whitespace().collect();
    words.windows(4).any(|window| {
        match (window[0], window[1].parse::<usize>(), window[2], window[3].parse::<usize>()) {
            ("page", Ok(current), "of", Ok(pages)) => current < pages,
            // A remark that the page does not keep up to date is outgrown.
            ("to" | "showing" | "viewing" | "viewed", Ok(shown), "of", Ok(total)) => shown.max(rows) < total,
            _ => false,
        }
    })
}

#[cfg(test)]
mod tests {
    use super::tells_of_more;

    #[test]
    fn a_remark_tells_of_records_to_come() {
        for line in [
            "Showing 1 to 10 of 57 entries",
            "1–100 of 1,241",
            "Rows (11-20 of 21)",
            "Page 1 of 12",
            "Showing 20 of 241",
        ] {
            assert!(tells_of_more(line, 20), "{line}");
        }
        for line in ["201–241 of 241", "3 of 50 stars", "0 of 100 selected", "Page 12 of 12", "Showing 1–5 of 20"] {
            assert!(!tells_of_more(line, 20), "{line}");
        }
    }
}
