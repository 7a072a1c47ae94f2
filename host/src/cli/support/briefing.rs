//! Prints what will run, before it does.

use super::output::note;
use bucle_core::text::one_line;
use bucle_runtime::Briefing;
use std::collections::BTreeMap;

/// Enough of a digest to tell two files apart at a glance.
const SHORT_DIGEST: usize = "sha256:".len() + 16;

pub fn announce(briefing: &Briefing) {
    note(lines(briefing, false).join("\n"));
}

/// `in_full` adds whole digests, and the plugins' settings.
pub fn lines(briefing: &Briefing, in_full: bool) -> Vec<String> {
    let mut rows = Vec::new();
    for plugin in &briefing.plugins {
        let digest = if in_full { &plugin.digest } else { &plugin.digest[..SHORT_DIGEST] };
        // The plugin chooses its version, so that comes last, where it can pass for nothing else.
        rows.push((plugin.role, format!("{} ({}, {digest}) version {:?}", plugin.name, plugin.source, plugin.version)));
        let settings = plugin.settings.as_object().into_iter().flatten().filter(|_| in_full);
        rows.extend(settings.map(|(key, value)| ("", format!("with {key} = {value}"))));
    }
    rows.extend((!briefing.url.is_empty()).then(|| ("url", briefing.url.clone())));
    rows.extend(briefing.allow.iter().map(|origin| ("allow", origin.clone())));
    rows.extend(briefing.allow_private.iter().map(|origin| ("private", origin.clone())));
    rows.extend(briefing.strict_network.then(|| ("network", "only the granted origins".into())));
    rows.extend(briefing.proxy.iter().map(|proxy| ("proxy", proxy.clone())));
    rows.extend(briefing.secrets.iter().map(|secret| ("secret", secret.clone())));
    rows.extend(briefing.files.iter().cloned());
    rows.extend(briefing.permits.iter().map(|line| ("permit", line.clone())));
    rows.extend(briefing.is_rehearsal.then(|| ("writes", "none: this is a rehearsal".into())));
    let listed = |limits: &BTreeMap<&str, String>| {
        let each: Vec<_> = limits.iter().map(|(name, value)| format!("{name} = {value}")).collect();
        (!each.is_empty()).then(|| each.join(", "))
    };
    rows.extend(listed(&briefing.raised_limits).map(|limits| ("raised", limits)));
    rows.extend(listed(&briefing.budgets).map(|limits| ("budget", limits)));
    if let Some((asked, granted)) = briefing.steps_withheld {
        rows.push(("steps", format!("{granted}, although the goal asks for {asked}; --max-steps {asked} grants that")));
    }
    rows.into_iter()
        .map(|(label, text)| format!("{label:<8}{}", one_line(&text, 4000)))
        .collect()
}
