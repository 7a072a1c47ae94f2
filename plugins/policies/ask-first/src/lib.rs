//! Asks a person before each of the job's writes.

use bucle_sdk::prelude::*;
use bucle_sdk::{Field, Purpose};

const MAX_SHOWN: usize = 30;
const MAX_VALUE: usize = 200;

#[derive(Default)]
struct AskFirst;

impl Policy for AskFirst {
    type Settings = NoSettings;
    const ACTIONS: &[&str] = &[];
    const IGNORES_OTHER_ACTIONS: bool = true;
    const OUTFLOWS: &[&str] = &["request"];

    fn check_outflow(&self, outflow: &Outflow) -> Result<Verdict> {
        let request = outflow.request().ok_or_else(|| Error::new("it is no request"))?;
        if request.purpose() == Purpose::Converses {
            return Ok(Verdict::escalate("it opens a WebSocket, whose messages cannot be shown"));
        }
        if request.role().as_deref() != Some("job") || request.is_redirected() {
            return Ok(Verdict::allow());
        }
        Ok(Verdict::escalate(request.fields().map_or("it writes something that cannot be read".into(), listed)))
    }
}

/// What the run entered comes first. The host shows the whole request beside this.
fn listed(mut fields: Vec<Field>) -> String {
    fields.retain(|field| !field.value.is_empty() || !field.inputs.is_empty());
    fields.sort_by_key(|field| field.inputs.is_empty());
    let shown = |field: &Field| {
        let value: String = field.value.chars().take(MAX_VALUE).collect();
        let rest = if value.len() < field.value.len() { "…" } else { "" };
        // An option is sent as an id.
        let label = field.inputs.iter().find(|input| input.kind == "chosen" && input.text != field.value);
        let label = label.map(|input| format!(" ({:?})", input.text)).unwrap_or_default();
        format!("{} = {value:?}{rest}{label}", field.name)
    };
    let mut told: Vec<_> = fields.iter().take(MAX_SHOWN).map(shown).collect();
    told.extend((fields.len() > MAX_SHOWN).then(|| format!("and {} more", fields.len() - MAX_SHOWN)));
    if told.is_empty() { "it writes, with no fields".into() } else { format!("it writes {}", told.join(", ")) }
}

export_policy!(AskFirst);
