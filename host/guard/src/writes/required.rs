//! Finds a write that lacks a value which the goal has entered for it, so that no record is saved half filled in.

use super::Ledger;
use super::fields::Field;
use super::values::Comparable;
use bucle_core::{RequiredValues, Write};
use url::Url;

fn is_for(required: &RequiredValues, write: &Write, url: &Url) -> bool {
    let segments = |path| str::split(path, '/').filter(|segment| !segment.is_empty());
    let has_path = segments(&required.path).count() == segments(url.path()).count()
        && segments(&required.path)
            .zip(segments(url.path()))
            .all(|(wanted, own)| wanted == "*" || wanted == own);
    has_path && (&required.method, &required.operation) == (&write.method, &write.operation)
}

impl Ledger {
    /// To be called for each input. A write may leave well after it, so these stand until the next.
    pub fn require(&mut self, required: &[RequiredValues]) {
        self.required = required.to_vec();
    }

    /// The first write of a call that has all its values fulfils the requirement.
    pub(super) fn missing_value(&mut self, write: &Write, url: &Url, fields: &[Field]) -> Option<String> {
        let at = self.required.iter().position(|required| is_for(required, write, url))?;
        let contents = Vec::from_iter(fields.iter().map(|field| Comparable::of(&field.value)));
        // Any other text would let a goal test a body for what it cannot read.
        let entered = self.entered.iter().map(|(_, it)| it).filter(|it| !it.is_hidden);
        let mut due = entered.filter(|it| self.required[at].values.contains(&it.text));
        let missing = due.find(|it| !fields.iter().zip(&contents).any(|(field, content)| it.is_in(field, content)));
        if missing.is_none() {
            self.required.remove(at);
        }
        missing.map(|it| self.masker.mask(&it.text).to_string())
    }
}
