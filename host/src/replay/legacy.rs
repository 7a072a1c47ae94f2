//! Rules for replaying the traces of earlier releases.

use crate::domain::{Alert, AlertTiming, Answer};
use crate::session::Rules;

pub fn rules_of(trace_version: u64) -> Rules {
    if trace_version == 1 { Rules::FirstRelease } else { Rules::Current }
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
