//! Tells a client what changed in an outline, since its model still has the last one.

use bucle_core::text::clip;
use similar::{Algorithm, DiffTag, capture_diff_slices};

/// Beyond this, comparing takes longer than it is worth.
const MAX_LINES: usize = 3000;
/// A line that went need only be recognised.
const GONE_LENGTH: usize = 60;

/// None where the whole outline is hardly longer.
pub fn between(before: &str, after: &str) -> Option<String> {
    let before: Vec<_> = before.lines().collect();
    let lines: Vec<_> = after.lines().collect();
    if before.len().max(lines.len()) > MAX_LINES {
        return None;
    }
    let mut text = String::new();
    for edit in capture_diff_slices(Algorithm::Myers, &before, &lines) {
        let (tag, gone, come) = edit.as_tag_tuple();
        if tag == DiffTag::Equal {
            continue;
        }
        // Where nothing went, only the line before tells where the new ones stand.
        if tag == DiffTag::Insert && come.start > 0 {
            text += &format!("  {}\n", clip(lines[come.start - 1], GONE_LENGTH));
        }
        text.extend(before[gone].iter().map(|line| format!("- {}\n", clip(line, GONE_LENGTH))));
        text.extend(lines[come].iter().map(|line| format!("+ {line}\n")));
    }
    (text.len() <= after.len() / 2).then_some(text)
}

#[cfg(test)]
mod tests {
    use super::between;

    #[test]
    fn a_small_change_is_told_alone_and_a_new_order_is_a_change() {
        let rest = "a line that stays\n".repeat(10);
        let output = |before: &str, after: &str| between(&(before.to_owned() + &rest), &(after.to_owned() + &rest));
        assert_eq!(output("a\nb\n", "a\nb\n").unwrap(), "");
        assert_eq!(output("a\nb\n", "a\nc\n").unwrap(), "- b\n+ c\n");
        assert_eq!(output("a\n", "a\nb\n").unwrap(), "  a\n+ b\n");
        assert_ne!(output("a\nb\n", "b\na\n").unwrap(), "");
        assert_eq!(between(&rest, "another page\n"), None);
    }
}
