//! Cuts an outline to its budget, nearest to the screen last, and says what was cut.

use super::lines::Line;
use bucle_core::Rect;

/// Room for one remark about a cut.
const REMARK: usize = 60;

/// A line, or part of a long one.
struct Piece {
    line: Line,
    continues: bool,
}

fn cost(line: &Line) -> usize {
    line.text.chars().count() + 1
}

pub fn cost_of_all(lines: &[Line]) -> usize {
    lines.iter().map(cost).sum()
}

/// Splits long lines, before a control where there is one, so that part of them can be kept.
fn pieces(lines: Vec<Line>, longest: usize) -> Vec<Piece> {
    let mut pieces = Vec::with_capacity(lines.len());
    let mut places = Vec::with_capacity(lines.len());
    for line in lines {
        let header = line.header.and_then(|header| places.get(header).copied());
        places.push(pieces.len());
        if line.text.is_empty() {
            pieces.push(Piece { line, continues: false });
            continue;
        }
        let height_at = |offset: usize| line.top + (line.bottom - line.top) * offset as f64 / line.text.len() as f64;
        let mut start = 0;
        while start < line.text.len() {
            let rest = &line.text[start..];
            let head = &rest[..rest.floor_char_boundary(longest)];
            let boundary = head
                .rfind(" [")
                .or_else(|| head.rfind(' '))
                .filter(|boundary| *boundary > 0 && head.len() < rest.len());
            let end = start + boundary.unwrap_or(head.len());
            let part =
                Line { text: line.text[start..end].into(), top: height_at(start), bottom: height_at(end), header };
            pieces.push(Piece { line: part, continues: start > 0 });
            start = end;
        }
    }
    pieces
}

fn choose(pieces: &[Piece], budget: usize, viewport: Rect) -> Vec<bool> {
    // What is above the screen has mostly been read.
    let distance = |line: &Line| (2.0 * (viewport.y - line.bottom)).max(line.top - viewport.bottom()).max(0.0) as u64;
    let mut order: Vec<_> = (0..pieces.len()).collect();
    order.sort_by_key(|place| distance(&pieces[*place].line));
    let mut kept = vec![false; pieces.len()];
    let mut spent = REMARK;
    for place in order.into_iter().flat_map(|place| pieces[place].line.header.into_iter().chain([place])) {
        if kept[place] {
            continue;
        }
        let neighbours = [place.wrapping_sub(1), place + 1].map(|other| kept.get(other) == Some(&true));
        let spent_then = match neighbours {
            [false, false] => spent + REMARK,
            [true, true] => spent - REMARK,
            _ => spent,
        };
        spent = spent_then + cost(&pieces[place].line);
        if spent > budget {
            break;
        }
        kept[place] = true;
    }
    kept
}

pub fn fit(lines: Vec<Line>, budget: usize, viewport: Rect) -> String {
    if cost_of_all(&lines) <= budget {
        return lines.into_iter().map(|line| line.text + "\n").collect();
    }
    let pieces = pieces(lines, (budget / 8).clamp(40, 4000));
    let kept = choose(&pieces, budget, viewport);
    let paired: Vec<_> = kept.into_iter().zip(pieces).collect();
    let mut text = String::new();
    for run in paired.chunk_by(|one, next| one.0 == next.0) {
        if !run[0].0 {
            let length: usize = run.iter().map(|(_, piece)| cost(&piece.line)).sum();
            text += &format!("(cut to fit the budget: {length} characters)\n");
            continue;
        }
        for (place, (_, piece)) in run.iter().enumerate() {
            if piece.continues && place > 0 {
                text.pop();
            }
            text.extend([&piece.line.text, "\n"]);
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    fn screen_at(y: f64) -> Rect {
        Rect { x: 0.0, y, width: 100.0, height: 30.0 }
    }

    #[test]
    fn the_screen_and_its_header_are_kept() {
        let row = |n: usize| Line {
            text: format!("| row {n} |"),
            top: n as f64 * 10.0,
            bottom: n as f64 * 10.0 + 9.0,
            header: (n > 0).then_some(0),
        };
        let text = fit((0..1000).map(row).collect(), 300, screen_at(5000.0));
        assert!(text.starts_with("| row 0 |\n(cut to fit"), "{text}");
        assert!(text.contains("| row 500 |\n| row 501 |\n| row 502 |\n"), "{text}");
        assert!(text.ends_with("characters)\n"), "{text}");
    }

    proptest! {
        #[test]
        fn the_budget_holds(texts in prop::collection::vec(("[a é\\[]{1,300}", 0.0..999.0), 0..60), budget in REMARK..3000) {
            let lines = texts.into_iter().map(|(text, top)| Line { text, top, bottom: top + 9.0, header: None }).collect();
            prop_assert!(fit(lines, budget, screen_at(500.0)).chars().count() <= budget);
        }
    }
}
