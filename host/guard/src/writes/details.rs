//! Ties each field of a request to what the run entered, for policies and permits.

use super::fields::{Field, fields_of};
use super::values::Comparable;
use super::{Entered, Ledger};
use bucle_core::{HIDDEN, Input, InputKind, METHOD_HEADERS, PageRequest, Purpose, RequestField, WriteDetails};
use std::collections::HashSet;
use url::Url;

/// A request with more counts as one that cannot be read.
const MAX_FIELDS: usize = 10_000;
const MAX_BODY: usize = 4 << 20;

/// In a multipart body, the parts that are missing are files, which count by their names.
fn is_readable(request: &PageRequest) -> bool {
    match request.content_type().starts_with("multipart/") {
        true => request.body.len() < MAX_BODY && request.body.trim_end().ends_with("--"),
        false => request.is_body_whole && !request.body.contains([char::REPLACEMENT_CHARACTER, '\0']),
    }
}

impl Ledger {
    /// For a group, a name comes once for each row.
    pub fn set_parameters<'a>(&mut self, parameters: impl Iterator<Item = &'a (String, String)>) {
        self.parameters = parameters.map(|(name, value)| (name.clone(), Comparable::of(value))).collect();
    }

    fn parameters_where(&self, holds: impl Fn(&Comparable) -> bool) -> Vec<String> {
        let fitting = self.parameters.iter().filter(|(_, value)| holds(value));
        let mut names: Vec<_> = fitting.map(|(name, _)| name.clone()).collect();
        names.sort();
        names.dedup();
        names
    }

    fn input_of(&self, entered: &Entered) -> Input {
        let text = Comparable::of(&entered.text);
        // An option may say more than the cell does, as "Lyon (69)", unless another one says just that.
        let is_closest = |value: &Comparable| {
            let has_better = || entered.alternatives.iter().any(|other| value.is_same_as(&Comparable::of(other)));
            entered.kind == InputKind::Chosen && value.is_in(&text) && !has_better()
        };
        let parameters = match entered.kind {
            InputKind::Key => Vec::new(),
            _ => self.parameters_where(|value| value.is_same_as(&text) || is_closest(value)),
        };
        let text = if entered.is_hidden { HIDDEN.into() } else { self.masker.mask(&entered.text).into_owned() };
        Input { kind: entered.kind, text, parameters }
    }

    fn described(&self, field: &Field, sources: &[&Entered]) -> RequestField {
        let value = Comparable::of(&field.value);
        RequestField {
            name: self.masker.mask(&field.name).into_owned(),
            value: if sources.iter().any(|it| it.is_hidden) { HIDDEN.into() } else { field.value.clone() },
            inputs: sources.iter().map(|entered| self.input_of(entered)).collect(),
            is_own: sources.iter().any(|entered| entered.is_own(field)),
            parameters: self.parameters_where(|parameter| parameter.is_same_as(&value)),
            is_command: self.buttons.contains(&field.name),
            is_figure: value.is_figure(),
            unmasked: None,
        }
    }

    /// To be called before [`Self::admit`], which decides its role. None for a request that only reads.
    pub fn details_of(&self, request: &PageRequest) -> Option<WriteDetails> {
        let purpose = request.purpose();
        let url = Url::parse(&request.url).ok().filter(|_| purpose != Purpose::Reads)?;
        let mut fields = self.masked_fields(request);
        let overrides = METHOD_HEADERS.iter().filter_map(|name| request.headers.get_key_value(*name));
        fields.extend(overrides.map(|(name, value)| Field { name: name.clone(), value: value.clone() }));
        let (operation, address) = self.call_of(request, &url, &fields);
        let details = WriteDetails { operation: operation.into(), ..WriteDetails::default() };
        if fields.len() > MAX_FIELDS || !is_readable(request) {
            return Some(details);
        }
        // A form leaves out a box that is not ticked.
        let is_left_out = |name: &&String| fields.iter().all(|field| field.name != **name);
        let unticked = self.gestures.iter().filter(|it| it.kind == InputKind::Ticked);
        let left_out = unticked.filter_map(|it| it.control_name.as_ref().filter(is_left_out));
        let left_out: Vec<_> = left_out.map(|name| Field { name: name.clone(), value: String::new() }).collect();
        let carried = self.carried_by(&fields, address);
        let has_entries = !carried.is_empty() || request.resource_type == "document";
        let standing = self
            .entered
            .iter()
            .map(|(_, it)| it)
            .filter(|it| it.is_standing && !it.has_signed_in)
            .chain(&self.gestures);
        let mut seen = HashSet::new();
        let mut describe = |field: &Field| {
            let by_content = carried.iter().filter(|(holder, _)| std::ptr::eq(*holder, field));
            let mut sources: Vec<_> = by_content.map(|(_, at)| &self.entered[*at].1).collect();
            // The page may have changed a text beyond recognition.
            let is_found = |it: &Entered| carried.iter().any(|(_, at)| std::ptr::eq(&self.entered[*at].1, it));
            sources.extend(standing.clone().filter(|it| it.is_own(field) && it.sent_as.is_none() && !is_found(it)));
            seen.extend(sources.iter().map(|it| std::ptr::from_ref(*it)));
            let mut described = self.described(field, &sources);
            described.is_command |= field.name == "_method"
                || METHOD_HEADERS.contains(&field.name.as_str())
                || field.name == "query" && matches!(&purpose, Purpose::Writes(kind) if kind.contains("GraphQL"));
            described
        };
        let mut fields: Vec<_> =
            fields.iter().chain(left_out.iter().filter(|_| has_entries)).map(&mut describe).collect();
        if !self.masker.is_empty() {
            for (field, Field { name, value }) in fields.iter_mut().zip(fields_of(request)) {
                field.unmasked = (field.name != name || field.value != value).then_some((name, value));
            }
        }
        // A box shows in a yes/no field, whose value says all.
        let is_unseen =
            |it: &&Entered| !it.was_carried && it.kind != InputKind::Ticked && !seen.contains(&std::ptr::from_ref(*it));
        let unseen_inputs = standing.filter(is_unseen).map(|it| self.input_of(it)).collect();
        Some(WriteDetails { fields: Some(fields), unseen_inputs, ..details })
    }
}
