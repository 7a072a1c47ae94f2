//! Caps what a whole batch spends, by the amount that each of its writes carries.

use bucle_sdk::prelude::*;
use bucle_sdk::{Purpose, Request};
use std::collections::BTreeSet;

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Settings {
    /// The most that the job may spend, such as 99.50.
    limit: f64,
    /// The field of a write that holds its amount.
    field: String,
}

#[derive(Default)]
struct SpendingCap {
    limit: u64,
    field: String,
}

/// Whole cents add up exactly. A sign, a comma or a third decimal makes it no amount.
fn cents(text: &str) -> Option<u64> {
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    let digits = format!("{whole}{fraction:0<2}");
    let is_plain = !whole.is_empty() && fraction.len() <= 2 && digits.bytes().all(|digit| digit.is_ascii_digit());
    digits.parse().ok().filter(|_| is_plain)
}

fn shown(cents: u64) -> String {
    format!("{}.{:02}", cents / 100, cents % 100)
}

impl SpendingCap {
    /// None if the request spends nothing. The error denies it.
    fn cost_of(&self, request: &Request) -> Result<Option<u64>> {
        // A 307 or 308 sends the same write on.
        if request.purpose() == Purpose::Reads || request.is_redirected() {
            return Ok(None);
        }
        let fields = request.fields().ok_or(Error::new("what this request sends cannot be read"))?;
        let amounts: Vec<_> = fields.iter().filter(|field| field.name == self.field).collect();
        match amounts[..] {
            [] if request.write_number().is_none() => Ok(None),
            [amount] => cents(amount.value.trim()).map(Some).ok_or(Error::new("its amount is no plain number")),
            _ => Err(Error::new(format!("a write needs the field {}, once", self.field))),
        }
    }
}

impl Policy for SpendingCap {
    type Settings = Settings;
    const ACTIONS: &[&str] = &[];
    const IGNORES_OTHER_ACTIONS: bool = true;
    const OUTFLOWS: &[&str] = &["request"];
    const OBSERVES: bool = true;
    const JOB_MEMORY: bool = true;

    fn configure(&mut self, Settings { limit, field }: Settings) -> Result<()> {
        self.limit = cents(&limit.to_string()).ok_or(Error::new("`limit` is an amount such as 99.50"))?;
        self.field = field;
        Ok(())
    }

    fn check_outflow(&self, outflow: &Outflow) -> Result<Verdict> {
        let request = outflow.request().ok_or(Error::new("it is no request"))?;
        let left = self.limit.saturating_sub(job_memory::read()?.unwrap_or(0));
        Ok(match self.cost_of(&request) {
            Ok(Some(cost)) if cost > left => {
                Verdict::deny(format!("it costs {}, and {} is left", shown(cost), shown(left)))
            }
            Ok(_) => Verdict::allow(),
            Err(why) => Verdict::deny(why),
        })
    }

    fn observe(&self, outflow: &Outflow, fate: Fate) -> Result<()> {
        let request = outflow.request().ok_or(Error::new("it is no request"))?;
        let Ok(Some(cost)) = self.cost_of(&request) else { return Ok(()) };
        let spent: u64 = job_memory::read()?.unwrap_or(0);
        // A receipt comes again if more is learnt of it, so the run keeps which of its writes it has taken back.
        let mut refunded: BTreeSet<u32> = memory::read()?.unwrap_or_default();
        let spent = match fate {
            Fate::Sent | Fate::Approved => spent + cost,
            Fate::Ended(receipt) if receipt.wrote == "no" && refunded.insert(receipt.number) => spent - cost,
            Fate::Ended(receipt) if receipt.wrote != "no" && refunded.remove(&receipt.number) => spent + cost,
            _ => spent,
        };
        memory::write(&refunded)?;
        job_memory::write(&spent)
    }
}

export_policy!(SpendingCap);
