//! A policy that allows every request, and may break down as it counts one.

use bucle_sdk::prelude::*;

#[derive(Default, Deserialize, JsonSchema)]
struct Probe {
    on_write: String,
}

impl Policy for Probe {
    type Settings = Self;
    const ACTIONS: &[&str] = &[];
    const IGNORES_OTHER_ACTIONS: bool = true;
    const OUTFLOWS: &[&str] = &["request"];
    const OBSERVES: bool = true;
    const JOB_MEMORY: bool = true;

    fn configure(&mut self, settings: Self) -> Result<()> {
        *self = settings;
        Ok(())
    }

    fn check_outflow(&self, _: &Outflow) -> Result<Verdict> {
        Ok(Verdict::allow())
    }

    fn observe(&self, _: &Outflow, _: Fate) -> Result<()> {
        assert_ne!(self.on_write, "panic");
        job_memory::write(&1)
    }
}

export_policy!(Probe);
