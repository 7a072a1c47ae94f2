//! What judges and learns, on pages and writes as plain data.

mod cleaning;
mod evidence;
mod formats;

use bucle_sdk::Write;
use bucle_sdk::prelude::*;

fn from<T: serde::de::DeserializeOwned>(value: Value) -> T {
    serde_json::from_value(value).unwrap()
}

/// A form's POST with the name Bo, which was redirected to the list, unless `changes` say otherwise.
fn write(changes: Value) -> Write {
    let mut write = json!({"number": 1, "step": 2, "method": "POST", "url": "https://shop.test/add", "is_form": true,
        "carries": [["name", "Bo"]], "status": 302, "outcome": "answered", "answer_kind": "redirect",
        "redirect": "https://shop.test/list", "wrote": "yes"});
    write.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    from(write)
}
