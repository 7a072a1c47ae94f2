//! Rules for replaying the traces of earlier releases.

use crate::session::{Rules, SessionConfig};
use crate::trace::Trace;
use bucle_core::{Alert, AlertTiming, Answer};

/// Under version 1 a first try counted as a stall, and the host filled in no defaults for the recorded plugins.
pub fn apply_rules(config: &mut SessionConfig, trace: &Trace) {
    if trace.version > 1 {
        return;
    }
    config.rules = Rules::FirstRelease;
    let recorded = || trace.header.policies.iter().chain([&trace.header.goal]);
    for setup in config.goal.iter_mut().chain(&mut config.policies) {
        setup.gets_defaults = recorded().all(|used| used.digest != setup.plugin.digest);
    }
}

/// Version 2 recorded alerts as sentences only. A newer goal that is tried on such a trace asks for them as data.
pub fn alert_details(sentences: Answer) -> Answer {
    let lead_ins =
        [("shown for a moment: ", AlertTiming::Fleeting), ("shown before the last action: ", AlertTiming::Earlier)];
    let parse = |sentence: String| {
        let found = lead_ins
            .iter()
            .find_map(|(lead_in, timing)| Some((sentence.strip_prefix(lead_in)?, *timing)));
        let (text, timing) = found.unwrap_or((&sentence, AlertTiming::Shown));
        Alert { text: text.into(), timing }
    };
    Answer::Alerts(sentences.into_lines().into_iter().map(parse).collect())
}
