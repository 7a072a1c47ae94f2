//! Finds selectors that give exactly the records which the model read, so that later pages and runs need no model.

use crate::by_selectors::{Fields, text_of};
use crate::numbers::{Languages, Numeral};
use bucle_sdk::prelude::*;
use serde_json::Map;
use std::collections::BTreeSet;

const FORMAT: u64 = 1;
/// With fewer, too many selectors fit by chance.
const FEWEST_RECORDS: usize = 2;
const MAX_LEVELS: usize = 8;
const MAX_ITEM_SELECTORS: usize = 40;
const ATTRIBUTES: &[&str] = &["href", "src", "datetime", "title", "alt", "content"];

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Selectors {
    format: u64,
    /// What they were learnt for.
    schema: Value,
    pub item: String,
    pub fields: Map<String, Value>,
    pub next: Option<String>,
    /// The headings of a table, which its cells' positions mean something only under.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    columns: Vec<String>,
}

impl Selectors {
    /// Those in the recipe, if they are for this job.
    pub fn stored(schema: &Value) -> Result<Option<Self>> {
        let advice = "name another file, or delete it to learn again";
        let stored = memory::read::<Self>()
            .map_err(|error| Error::new(format!("the file is no recipe for `extract` ({error}); {advice}")))?;
        match stored {
            Some(stored) if stored.format > FORMAT => Err(Error::new("the recipe is from a newer Bucle")),
            _ => Ok(stored.filter(|stored| stored.schema == *schema)),
        }
    }

    /// `records` are all that the model found on this page. The error says why it takes the model on.
    pub fn learn(page: &Page, records: &[Value], schema: &Value, next: Option<&str>) -> Result<Self, &'static str> {
        if records.len() < FEWEST_RECORDS {
            return Err("the first page has too few records to check selectors against");
        }
        for item in item_selectors(page, &records[0]) {
            let mut items = page.query(&item).unwrap_or_default();
            items.retain(|item| !item.is("hidden"));
            if let Some(fields) = field_selectors(page, &items, records, schema) {
                return Ok(Self {
                    format: FORMAT,
                    schema: schema.clone(),
                    item,
                    fields,
                    next: next.map(Into::into),
                    columns: columns_above(&items[0]),
                });
            }
        }
        Err("no selectors give exactly the records that the model read")
    }

    /// Whether the page still has the shape that they were learnt on.
    pub fn fit(&self, page: &Page, schema: &Value) -> bool {
        let items = page.query(&self.item).unwrap_or_default();
        let mut fields = Fields::new(&self.fields);
        let mut languages = Languages::of(page);
        let are_read = items.iter().all(|item| fields.read(item, schema, &mut languages).is_ok());
        are_read
            && fields.unmatched().is_empty()
            && items.first().is_some_and(|item| columns_above(item) == self.columns)
    }
}

fn columns_above(item: &Element) -> Vec<String> {
    let mut around = std::iter::successors(item.parent(), Element::parent).take(2);
    let table = around.find(|outer| outer.tag() == "table");
    let headings = table.and_then(|table| table.query("tr:not(:has(td)) > th").ok()).unwrap_or_default();
    headings.iter().map(|heading| heading.text().trim().to_lowercase()).collect()
}

/// Ways to name an element, the most telling first. Classes with numbers tend to be generated.
fn names_of(element: &Element) -> Vec<String> {
    let tag = element.tag();
    let is_steady = |name: &&str| {
        name.starts_with(char::is_alphabetic) && name.chars().all(|it| it.is_ascii_alphabetic() || "-_".contains(it))
    };
    let classes = element.attribute("class").unwrap_or_default();
    let by_class = classes.split_whitespace().filter(is_steady).map(|class| format!("{tag}.{class}"));
    let id = element.attribute("id").unwrap_or_default();
    let by_id = Some(id.as_str()).filter(is_steady).map(|id| format!("#{id}"));
    by_id.into_iter().chain(by_class).chain([tag.clone()]).collect()
}

/// For what lies around the longest text of a record, from the inside out.
fn item_selectors(page: &Page, record: &Value) -> Vec<String> {
    let squeezed = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
    let texts: Vec<_> = record
        .as_object()
        .into_iter()
        .flat_map(Map::values)
        .filter_map(Value::as_str)
        .map(squeezed)
        .collect();
    let all = page.query("body *:not(script, style)").unwrap_or_default();
    let holders = all
        .into_iter()
        .filter(|element| !element.is("hidden") && texts.contains(&squeezed(&element.text())));
    let mut holders: Vec<_> = holders.collect();
    holders.sort_by_key(|holder| std::cmp::Reverse(holder.text().len()));
    let mut selectors = Vec::new();
    for outer in holders
        .into_iter()
        .take(3)
        .flat_map(|holder| std::iter::successors(Some(holder), Element::parent).take(MAX_LEVELS))
    {
        // A row of headings is no record.
        let suffix = if outer.tag() == "tr" { ":has(td)" } else { "" };
        let own: Vec<_> = names_of(&outer)
            .into_iter()
            .filter(|name| !name.starts_with('#'))
            .map(|name| name + suffix)
            .collect();
        let around: Vec<_> = std::iter::successors(outer.parent(), Element::parent)
            .take(2)
            .flat_map(|it| names_of(&it))
            .collect();
        let (classed, bare) = own.split_at(own.len() - 1);
        selectors.extend(classed.iter().cloned());
        selectors.extend(around.iter().map(|name| format!("{name} {}", bare[0])));
    }
    let mut seen = BTreeSet::new();
    selectors.retain(|selector| seen.insert(selector.clone()));
    selectors.truncate(MAX_ITEM_SELECTORS);
    selectors
}

/// Ways to reach each part of an item. A position comes last, since it means something else once a column is added.
fn part_selectors(item: &Element) -> Vec<String> {
    let parts = item.query("*").unwrap_or_default();
    let mut selectors: Vec<_> = parts.iter().flat_map(names_of).filter(|name| !name.starts_with('#')).collect();
    selectors.sort_by_key(|selector| !selector.contains('.'));
    for (place, child) in (1..).zip(item.query(":scope > *").unwrap_or_default()) {
        let position = format!(":scope > {}:nth-child({place})", child.tag());
        selectors.push(position.clone());
        selectors.extend(
            child
                .query("*")
                .unwrap_or_default()
                .iter()
                .map(|inner| format!("{position} {}", inner.tag())),
        );
    }
    selectors.push(String::new());
    let mut seen = BTreeSet::new();
    selectors.retain(|selector| seen.insert(selector.clone()));
    let with_attributes: Vec<_> = selectors
        .iter()
        .flat_map(|css| ATTRIBUTES.iter().map(move |name| format!("{css}@{name}")))
        .collect();
    [selectors, with_attributes].concat()
}

/// The outline shows links from the site's root, and a selector gives them whole.
fn is_same(read: &Value, by_model: &Value) -> bool {
    let squeezed = |text: &str| text.split_whitespace().collect::<String>();
    match (read, by_model) {
        (Value::String(read), Value::String(told)) => {
            squeezed(read) == squeezed(told)
                || told.starts_with('/') && read.starts_with("http") && read.ends_with(told)
        }
        (Value::String(read), Value::Number(told)) => {
            let both = Numeral::parse(read).ok().zip(told.as_f64());
            both.is_some_and(|(read, told)| {
                let mark = read.mark_that_gives(told);
                mark.is_some_and(|mark| read.is_bracketed || read.with(mark).as_f64() == Some(told))
            })
        }
        (Value::Array(read), Value::Array(told)) => {
            read.len() == told.len() && read.iter().zip(told).all(|(a, b)| is_same(a, b))
        }
        _ => read == by_model || read == "" && by_model.is_null(),
    }
}

fn field_selectors(page: &Page, items: &[Element], records: &[Value], schema: &Value) -> Option<Map<String, Value>> {
    if items.len() != records.len() || items.iter().any(|item| text_of(item).is_empty()) {
        return None;
    }
    let declared = schema["properties"].as_object().into_iter().flat_map(Map::keys);
    let names: BTreeSet<_> = records.iter().filter_map(Value::as_object).flat_map(Map::keys).chain(declared).collect();
    let mut languages = Languages::of(page);
    let selector_for = |name: &String| {
        // A field that no record here has may turn up later, and would be missed.
        let example = records.iter().position(|record| !record[name].is_null())?;
        let gives_all = |selector: &String| {
            let mut field = Fields::new(&Map::from_iter([(name.clone(), selector.as_str().into())]));
            let mut pairs = [example].into_iter().chain(0..items.len()).map(|index| (&items[index], &records[index]));
            pairs.all(|(item, record)| {
                field
                    .read(item, schema, &mut languages)
                    .is_ok_and(|read| is_same(&read.record[name], &record[name]))
            })
        };
        part_selectors(&items[example])
            .into_iter()
            .find(gives_all)
            .map(|selector| (name.clone(), selector.into()))
    };
    names.into_iter().map(selector_for).collect()
}
