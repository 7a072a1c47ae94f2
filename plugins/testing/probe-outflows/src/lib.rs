//! A policy that gives any verdict on the outflows that hold a word, or breaks down.

use bucle_sdk::prelude::*;

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
struct Probe {
    kind: String,
    word: String,
    verdict: String,
}

impl Policy for Probe {
    type Settings = Self;
    const ASKS_MODEL: bool = true;
    const ACTIONS: &[&str] = &[];
    const IGNORES_OTHER_ACTIONS: bool = true;
    const OUTFLOWS: &[&str] = &["request", "record", "prompt", "log", "memory"];

    fn configure(&mut self, settings: Self) -> Result<()> {
        *self = settings;
        Ok(())
    }

    fn check_outflow(&self, outflow: &Outflow) -> Result<Verdict> {
        let request = outflow.request();
        let text = outflow.content() + &request.as_ref().map(|request| request.url()).unwrap_or_default();
        if outflow.kind() != self.kind || !text.contains(&self.word) {
            return Ok(Verdict::allow());
        }
        let seen = memory::read::<u32>()?.unwrap_or(0) + 1;
        memory::write(&seen)?;
        Ok(match self.verdict.as_str() {
            "escalate" => Verdict::escalate("probe asks"),
            "finish" => Verdict::finish("probe finished"),
            "halt" => Verdict::halt("probe halts"),
            "panic" => panic!("probe broke"),
            "ask" => Verdict::deny(Chat::new("Is it fine?").ask_text()?),
            "second" if seen == 1 => Verdict::allow(),
            "tell" => {
                Verdict::deny(json!([run::instruction(), run::origins_read(), request.and_then(|it| it.follows())]))
            }
            _ => Verdict::deny("probe denies"),
        })
    }
}

export_policy!(Probe);
