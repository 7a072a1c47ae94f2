//! A run's spending on the model.

use bucle_core::{Allowance, Code, Count, Dollars, Ending, Fix, Limit, Limits, Message, Usage, lock};
use std::sync::Mutex;

/// What a run has spent, and may spend. A request's cost is known only afterwards, so the last one can overshoot.
pub struct Budget {
    max_cost: Option<Dollars>,
    max_tokens: Option<Count>,
    max_calls: Option<Allowance>,
    spent: Mutex<Usage>,
}

impl Budget {
    pub fn new(limits: &Limits) -> Self {
        Self {
            max_cost: limits.max_cost,
            max_tokens: limits.max_total_tokens,
            max_calls: limits.max_model_calls,
            spent: Mutex::default(),
        }
    }

    pub fn spent(&self) -> Usage {
        *lock(&self.spent)
    }

    pub(super) fn tokens_left(&self) -> Option<u64> {
        self.max_tokens.map(|most| most.0.saturating_sub(self.spent().tokens()))
    }

    /// Called before every request, retries included.
    pub(super) fn check(&self) -> Result<(), Ending> {
        let spent = self.spent();
        if let Some(most) = self.max_calls.filter(|most| spent.model_calls >= most.0) {
            return Err(
                Code::Budget.because(Message::at_limit(format!("made its {most} model calls"), Limit::MaxModelCalls))
            );
        }
        let cost = spent.cost_usd.unwrap_or(0.0);
        let tokens = spent.tokens();
        let message = match (self.max_cost, self.max_tokens) {
            (Some(most), _) if cost >= most.0 => Message::at_limit(format!("spent ${cost} of {most}"), Limit::MaxCost),
            (_, Some(most)) if tokens >= most.0 => {
                Message::at_limit(format!("used {tokens} of {most} tokens"), Limit::MaxTotalTokens)
            }
            _ => return Ok(()),
        };
        Err(Code::Budget.because(message))
    }

    pub(super) fn charge(&self, usage: &Usage) -> Result<(), Ending> {
        lock(&self.spent).add(usage);
        if self.max_cost.is_some() && usage.cost_usd.is_none() {
            let why = "the endpoint reports no cost, so the limit on spending cannot be enforced";
            return Err(Code::Model.because(Message::with_fix(why, Fix::GiveModelPrices)));
        }
        Ok(())
    }
}
