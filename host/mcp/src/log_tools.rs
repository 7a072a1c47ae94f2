//! The tools that answer with a list of lines: the console, the requests, and a search by pattern.

use super::output::ToolResult;
use super::read_tools::{ReadTools, text_for};
use bucle_core::Question;
use bucle_core::text::{clip, one_line};
use regex::{Regex, RegexBuilder};

/// The gravest first.
const LEVELS: [&str; 4] = ["error", "warning", "info", "debug"];
const MAX_PATTERN_SIZE: usize = 1 << 20;
const MAX_LINE: usize = 1000;

/// Takes `/source/i` too, as Playwright does.
fn pattern_in(text: &str) -> ToolResult<Regex> {
    let literal = text.strip_prefix('/').and_then(|rest| rest.rsplit_once('/'));
    let literal = literal.filter(|(_, flags)| !flags.is_empty() && flags.chars().all(|flag| "gimsu".contains(flag)));
    let (source, flags) = literal.unwrap_or((text, ""));
    let built = RegexBuilder::new(source)
        .case_insensitive(flags.contains('i'))
        .size_limit(MAX_PATTERN_SIZE)
        .build();
    built.map_err(|error| format!("that pattern cannot be used: {}", one_line(&error.to_string(), 300)).into())
}

impl ReadTools<'_> {
    fn show_lines(&mut self, what: &str, lines: &[String], offset: usize) {
        let mut end = offset.min(lines.len());
        for line in &lines[end..] {
            if !self.output.content.is_empty() && self.output.content.len() + line.len() > self.budget as usize {
                break;
            }
            self.output.content.extend([line, "\n"]);
            end += 1;
        }
        let rest = if end < lines.len() { format!(" `offset` {end} gives more.") } else { String::new() };
        self.output.say(format!("{what}: {}.{rest}", lines.len()));
    }

    pub async fn console(&mut self, level: Option<&str>, all: bool, offset: usize) -> ToolResult {
        let wanted = LEVELS.iter().position(|known| Some(*known) == level).unwrap_or(2);
        let mut lines = self.session.answer(Question::Console { all }).await?.into_lines();
        lines.retain(|line| LEVELS[..=wanted].iter().any(|level| line.starts_with(&format!("[{level}]"))));
        self.show_lines("Messages", &lines, offset);
        Ok(())
    }

    /// The filter sees only what the client could, or it would test guesses at a token.
    pub async fn requests(&mut self, filter: Option<&str>, with_static: bool, all: bool, offset: usize) -> ToolResult {
        let filter = filter.map(pattern_in).transpose()?;
        let mut lines = self.session.answer(Question::Requests { all, with_static }).await?.into_lines();
        lines.retain(|line| {
            filter
                .as_ref()
                .is_none_or(|it| line.split(' ').nth(1).is_some_and(|url| it.is_match(url)))
        });
        self.show_lines("Requests", &lines, offset);
        Ok(())
    }

    pub async fn find(&mut self, text: Option<String>, regex: Option<String>, most: Option<usize>) -> ToolResult {
        let pattern = match (text, regex, most) {
            (Some(words), None, None) => {
                self.output.content =
                    text_for(self.session, Question::Search { words, budget: self.budget / 2 }).await?;
                return Ok(());
            }
            (Some(words), None, _) => pattern_in(&format!("(?i){}", regex::escape(&words)))?,
            (None, Some(regex), _) => pattern_in(&regex)?,
            _ => return Err("give `text` or `regex`".into()),
        };
        let outline = text_for(self.session, Question::Outline { budget: None }).await?;
        let around = |line: &str| {
            let start = pattern.find(line)?.start().saturating_sub(MAX_LINE / 2);
            Some(clip(&line[line.floor_char_boundary(start)..], MAX_LINE))
        };
        let found = Vec::from_iter(outline.lines().filter_map(around));
        let mut size = 0;
        let fits = |line: &&String| {
            size += line.len();
            size <= MAX_LINE.max(self.budget as usize)
        };
        let shown = Vec::from_iter(found.iter().take(most.unwrap_or(usize::MAX)).take_while(fits).cloned());
        let rest =
            if shown.len() < found.len() { format!(" The first {} follow.", shown.len()) } else { String::new() };
        self.output.say(format!("Lines that match: {}.{rest}", found.len()));
        self.output.content = shown.join("\n");
        Ok(())
    }
}
