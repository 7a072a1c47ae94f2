//! The end of a results file that a crash or a power cut has left as part of a line, or as zero bytes.
//!
//! The file is synced before a row writes, so normally only endings are lost, and lines of rows that wrote nothing. A
//! disk that only claims to sync can lose more, which the length of the loss shows.

const LINE_START: &[u8] = br#"{"row":"#;
/// The line that a row begins with has about 210 bytes.
const SHORTEST_BEGINNING: usize = 170;
const LONGEST_BEGINNING: usize = 256;
/// For a file that has no ending to go by.
const USUAL_ENDINGS: (usize, usize) = (350, 700);
const BLOCK: usize = 512;

#[derive(Default)]
pub struct LostTail {
    length: usize,
    /// The lengths of the shortest and the longest ending in the file.
    endings: Option<(usize, usize)>,
}

impl LostTail {
    pub fn note_ending(&mut self, length: usize) {
        let (shortest, longest) = self.endings.unwrap_or((length, length));
        self.endings = Some((shortest.min(length), longest.max(length)));
    }

    /// Whether the file's last line is such a loss, and no stranger's text.
    pub fn take(&mut self, line: &[u8], is_only_line: bool) -> bool {
        let (kept, lost) = line.split_at(line.iter().position(|byte| *byte == 0).unwrap_or(line.len()));
        let is_all_zeros = lost.iter().all(|byte| *byte == 0);
        let is_ours = LINE_START.iter().zip(kept).all(|(one, other)| one == other) && (is_all_zeros || !is_only_line);
        // Whole blocks after a whole line are space that was allotted, and never held lines.
        let is_padding = kept.is_empty() && is_all_zeros && lost.len().is_multiple_of(BLOCK);
        self.length = if lost.is_empty() || is_padding { 0 } else { line.len() };
        is_ours && !kept.ends_with(b"\n")
    }

    pub fn has_lost_lines(&self) -> bool {
        self.length > 0
    }

    /// How many rows may have run, with no line left of them. `open` rows have begun and not ended.
    pub fn most_rows_begun(&self, open: usize, jobs: usize) -> usize {
        let (shortest, longest) = self.endings.unwrap_or(USUAL_ENDINGS);
        match self.length.saturating_sub(open.min(jobs) * longest + LONGEST_BEGINNING) {
            0 => 0,
            unexplained => unexplained.div_ceil(SHORTEST_BEGINNING + shortest) + jobs - 1,
        }
    }
}
