//! The moves that take no action in the browser: `find`, `read` and `emit`. Each returns its line for the history.

use crate::reply::unpacked;
use bucle_sdk::prelude::*;

#[derive(Default)]
pub struct Lookups {
    /// For the next prompt.
    findings: String,
    document: Option<Document>,
}

/// The download that was read last.
struct Document {
    name: String,
    text: String,
    shown_up_to: usize,
}

impl Lookups {
    pub fn take_findings(&mut self) -> String {
        std::mem::take(&mut self.findings)
    }

    pub fn find(&mut self, page: &Page, words: &str, budget: usize) -> Result<String> {
        self.findings += &format!("Found for {words:?} on the page:\n{}", page.search(words, budget / 2));
        if let Some(Document { name, text, .. }) = &self.document {
            let wanted = words.to_lowercase();
            let lines: Vec<_> = text.lines().filter(|line| line.to_lowercase().contains(&wanted)).collect();
            let shown = crate::journal::clip(&lines.join("\n"), budget / 2);
            self.findings += &format!("Lines of {name:?} with these words: {}.\n{shown}\n", lines.len());
        }
        Ok(format!("find {words:?}: shown once, in the turn after it"))
    }

    pub fn read(&mut self, name: &str, budget: usize) -> Result<String> {
        let unfinished = self
            .document
            .take()
            .filter(|last| last.name == name && last.shown_up_to < last.text.len());
        let mut document = match unfinished {
            Some(document) => document,
            None => {
                let text =
                    run::read_download(name).map_err(|why| Error::new(format!("cannot read {name:?}: {why}")))?;
                Document { name: name.into(), text, shown_up_to: 0 }
            }
        };
        let rest = &document.text[document.shown_up_to..];
        let mut part = &rest[..rest.ceil_char_boundary(budget)];
        if part.len() < rest.len() {
            part = part.rfind('\n').filter(|end| *end > budget / 2).map_or(part, |end| &part[..=end]);
        }
        let start = document.shown_up_to;
        let end = start + part.len();
        let extent = match document.text.len() {
            length if part.len() == length => "all of it".into(),
            length if end == length => format!("bytes {start} to {end}, its end"),
            length => format!("bytes {start} to {end} of {length}; read it again for more, or find words in it"),
        };
        self.findings += &format!("Text of {name:?} ({extent}):\n{part}\n");
        document.shown_up_to = end;
        self.document = Some(document);
        Ok(format!("read {name:?} ({extent}): shown once, in the turn after it"))
    }
}

/// The outer error rejects the reply, and comes before any record is handed over.
pub fn emit(value: &Value) -> Result<Result<String>> {
    let records = match unpacked(value) {
        Value::Array(records) => records,
        single => vec![single],
    };
    if !records.iter().all(Value::is_object) {
        return Err(Error::new("emit takes a JSON list of objects"));
    }
    let refusals = (1..).zip(&records).filter_map(|(place, record)| Some((place, run::emit(record).err()?)));
    let (places, reasons): (Vec<usize>, Vec<_>) = refusals.unzip();
    if let Some(why) = reasons.first() {
        return Ok(Err(Error::new(format!(
            "the records at {places:?} were refused, and any others handed over: {why}"
        ))));
    }
    Ok(Ok(format!("emit: handed over {} records", records.len())))
}
