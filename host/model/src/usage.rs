//! What a request cost.

use bucle_core::Usage;
use serde_json::Value;

const BYTES_PER_TOKEN: usize = 3;
const TOKENS_PER_PICTURE: usize = 1500;

/// Dollars per million tokens.
#[derive(Clone, Copy, Default)]
pub struct Prices {
    pub input_and_output: Option<(f64, f64)>,
    pub cached: Option<f64>,
}

/// What the endpoint says that a request used.
#[derive(Debug, Default)]
pub struct Reported {
    /// With the cached ones.
    pub input: Option<u64>,
    pub cached: Option<u64>,
    /// With the reasoning.
    pub output: Option<u64>,
    pub cost: Option<f64>,
}

pub fn count(value: &Value) -> Option<u64> {
    value.as_f64().filter(|count| *count >= 0.0).map(|count| count as u64)
}

/// None if none of them is reported.
pub fn total<'a>(counts: impl IntoIterator<Item = &'a Value>) -> Option<u64> {
    counts.into_iter().filter_map(count).reduce(u64::saturating_add)
}

pub fn estimate(text_bytes: usize, pictures: usize) -> u64 {
    (text_bytes / BYTES_PER_TOKEN + pictures * TOKENS_PER_PICTURE) as u64
}

impl Reported {
    /// Tokens that the endpoint does not report are estimated, so that a cap on them still holds.
    pub fn usage(&self, estimated_input: u64, reply: &str, prices: Prices) -> Usage {
        let input_tokens = self.input.unwrap_or(estimated_input);
        let cached_tokens = self.cached.unwrap_or(0).min(input_tokens);
        let output_tokens = self.output.unwrap_or(estimate(reply.len(), 0));
        let priced = prices.input_and_output.map(|(input, output)| {
            let fresh = input * (input_tokens - cached_tokens) as f64;
            let cached = prices.cached.unwrap_or(input) * cached_tokens as f64;
            (fresh + cached + output * output_tokens as f64) / 1e6
        });
        let cost_usd = self.cost.filter(|cost| (0.0..1e9).contains(cost)).or(priced);
        Usage::of_one_call(input_tokens, cached_tokens, output_tokens, cost_usd)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn unreported_usage_is_estimated_and_priced() {
        let prices = Prices { input_and_output: Some((1.0, 50.0)), cached: None };
        let usage = Reported::default().usage(estimate(300, 0), "abcdef", prices);
        assert_eq!((usage.input_tokens, usage.output_tokens, usage.cost_usd), (100, 2, Some(0.0002)));
        assert_eq!(Reported::default().usage(100, "", Prices::default()).cost_usd, None);
    }
}
