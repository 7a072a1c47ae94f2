//! Lets a goal do anything on a page, and stops whatever the page would send to change something.

use bucle_sdk::prelude::*;
use bucle_traffic::{Sent, reads};

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct NoWrites {
    /// Further requests that only read, such as `POST /search`, `POST https://api.example.com/v1/*/query` or
    /// `WEBSOCKET wss://example.com`.
    reads: Vec<String>,
}

impl Policy for NoWrites {
    type Settings = Self;
    const ACTIONS: &[&str] = &[];
    const IGNORES_OTHER_ACTIONS: bool = true;
    const OUTFLOWS: &[&str] = &["request"];

    fn configure(&mut self, settings: Self) -> Result<()> {
        reads::check(&settings.reads)?;
        *self = settings;
        Ok(())
    }

    fn check_outflow(&self, outflow: &Outflow) -> Result<Verdict> {
        let rule_out = |what| Verdict::deny(format!("this run may change nothing, which rules out {what}"));
        Ok(reads::possible_write(&self.reads, &Sent::of(outflow)?).map_or_else(Verdict::allow, rule_out))
    }
}

export_policy!(NoWrites);
