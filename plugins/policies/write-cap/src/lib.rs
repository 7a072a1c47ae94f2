//! Limits the writes of a whole job.

use bucle_sdk::Purpose;
use bucle_sdk::prelude::*;
use std::collections::BTreeSet;

/// The host tells nothing more of earlier writes than these.
const MAX_FOLLOWED: usize = 200;

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct WriteCap {
    /// How many of the job's writes may go through. One that the site has refused does not count.
    writes: u32,
}

/// The number of its receipt, unless it is none of the job's writes, or the same write sent on by a redirect.
fn number_of(outflow: &Outflow) -> Option<u32> {
    outflow.request().filter(|request| !request.is_redirected())?.write_number()
}

impl Policy for WriteCap {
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

    fn check_outflow(&self, outflow: &Outflow) -> Result<Verdict> {
        if outflow.request().is_some_and(|request| request.purpose() == Purpose::Converses) {
            return Ok(Verdict::deny("it opens a WebSocket, whose messages cannot be counted"));
        }
        let is_spent = job_memory::read::<u32>()?.unwrap_or(0) >= self.writes;
        let why = format!("the job has sent the {} that its setting `writes` allows", self.writes);
        Ok(Verdict::deny_if(number_of(outflow).is_some() && is_spent, why))
    }

    fn observe(&self, outflow: &Outflow, fate: Fate) -> Result<()> {
        let Some(number) = number_of(outflow) else { return Ok(()) };
        // Those of this run's writes that are part of the total.
        let mut counted: BTreeSet<u32> = memory::read()?.unwrap_or_default();
        let change = match fate {
            Fate::Ended(receipt) if receipt.wrote == "no" => -i32::from(counted.remove(&number)),
            Fate::Sent | Fate::Approved | Fate::Ended(_) => i32::from(counted.insert(number)),
            _ => 0,
        };
        if counted.len() > MAX_FOLLOWED {
            counted.pop_first();
        }
        memory::write(&counted)?;
        job_memory::write(&job_memory::read::<u32>()?.unwrap_or(0).saturating_add_signed(change))
    }
}

export_policy!(WriteCap);
