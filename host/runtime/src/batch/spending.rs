//! The budget of a whole batch, which its rows draw on together.

use crate::session::Recorder;
use bucle_core::{Code, Count, Dollars, Ending, Entry, Event, Usage, lock};
use std::sync::{Arc, Mutex};

#[derive(Clone, Copy, Default)]
pub struct BatchBudget {
    pub max_cost: Option<Dollars>,
    pub max_total_tokens: Option<Count>,
    pub max_model_calls: Option<Count>,
}

#[derive(Clone)]
pub struct SharedSpending {
    budget: BatchBudget,
    spent: Arc<Mutex<Usage>>,
}

impl SharedSpending {
    pub fn new(budget: BatchBudget, already: Usage) -> Self {
        Self { budget, spent: Arc::new(Mutex::new(already)) }
    }

    /// Says which part of the budget is used up, if one is.
    pub fn exhausted(&self) -> Option<String> {
        let spent = *lock(&self.spent);
        let BatchBudget { max_cost, max_total_tokens, max_model_calls } = self.budget;
        let cost = max_cost
            .filter(|most| spent.cost_usd.unwrap_or(0.0) >= most.0)
            .map(|most| most.to_string());
        let tokens = max_total_tokens
            .filter(|most| spent.tokens() >= most.0)
            .map(|most| format!("{most} tokens"));
        let calls = max_model_calls
            .filter(|most| spent.model_calls >= most.0)
            .map(|most| format!("{most} model calls"));
        cost.or(tokens).or(calls).map(|budget| format!("the batch has used its {budget}"))
    }
}

#[async_trait::async_trait]
impl Recorder for SharedSpending {
    async fn record(&mut self, entry: &Entry) -> Result<(), Ending> {
        match &entry.event {
            Event::Prompt { .. } => return self.exhausted().map_or(Ok(()), |why| Err(Code::Budget.because(why))),
            Event::Reply { reply, .. } => lock(&self.spent).add(&reply.usage),
            _ => {}
        }
        Ok(())
    }
}
