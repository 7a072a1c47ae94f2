//! What the operator can set.

use crate::numbers::DecimalMark;
use bucle_sdk::prelude::*;
use serde_json::Map;

#[derive(Default, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum PagingMode {
    #[default]
    Auto,
    Next,
    Scroll,
    None,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// A JSON Schema for one record. It may be left out when `fields` is given.
    pub schema: Option<Map<String, Value>>,
    /// A CSS selector for the element that holds one record. With it, no model is needed.
    pub item: Option<String>,
    /// For each field, a selector inside the item: "css" takes the text, "css@name" an attribute.
    pub fields: Map<String, Value>,
    /// A selector for a link in each item, which leads to the page that has its `details`.
    pub follow: Option<String>,
    /// Further fields, as selectors on that page.
    pub details: Map<String, Value>,
    /// The link to the following page, as a CSS selector or by name. By default it is looked for.
    pub next: Option<String>,
    /// How the list goes on.
    pub paging: PagingMode,
    /// What stands before the fraction in a number such as 1.250. By default, its column and the page's language tell.
    pub decimal_mark: Option<DecimalMark>,
    /// Fields that identify a record. Of those that agree in them, only the first is kept.
    pub key: Vec<String>,
    /// Keeps a record even if its `key` has come before, or the page before ended with it.
    pub keep_equal: bool,
    /// Stops after this many records.
    pub max_records: Option<usize>,
    /// Tells the model which records are wanted.
    pub instruction: Option<String>,
}

impl Settings {
    pub fn check(&self) -> Result<()> {
        if self.item.is_some() == self.fields.is_empty() {
            return Err(Error::new("`item` and `fields` go together: set both, or neither to use a model"));
        }
        if self.item.is_none() && self.schema.is_none() {
            return Err(Error::new("set `schema` to extract with a model, or `item` and `fields` to use selectors"));
        }
        if self.follow.is_some() == self.details.is_empty() || self.follow.is_some() && self.item.is_none() {
            return Err(Error::new("`follow` and `details` go together, and need `item` and `fields`"));
        }
        if let Some((name, _)) = self.fields.iter().chain(&self.details).find(|(_, selector)| !selector.is_string()) {
            return Err(Error::new(format!("the field {name:?} needs a CSS selector, as a string")));
        }
        if let Some(name) = self.details.keys().find(|name| self.fields.contains_key(*name)) {
            return Err(Error::new(format!("{name:?} is in both `fields` and `details`; rename one")));
        }
        let in_schema =
            |name: &str| self.schema.as_ref().and_then(|schema| schema.get("properties")?.get(name)).is_some();
        let is_declared =
            |name: &&String| self.fields.contains_key(*name) || self.details.contains_key(*name) || in_schema(name);
        match self.key.iter().find(|name| !is_declared(name)) {
            Some(name) => Err(Error::new(format!("`key` names {name:?}, which is no field of the record"))),
            None => Ok(()),
        }
    }
}
