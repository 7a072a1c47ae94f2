//! Once a run has read a named origin, whatever goes to another needs a person's approval.

mod rule;

use bucle_sdk::prelude::*;
use bucle_traffic::{Sent, origin_of};
use rule::Rule;

/// Among the origins read, it stands for those that were too many to list.
const ANY: &str = "*";

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Confine {
    /// The origins whose data must stay there, such as `https://mail.example.com` or `*.example.com`.
    origins: Vec<String>,
    /// Origins that anything may go to all the same, such as the servers of those pages' own scripts and pictures.
    #[serde(default)]
    trusted: Vec<String>,
}

impl Confine {
    fn concern(&self, destination: &str) -> Option<String> {
        let to = Rule::parse(destination);
        let mut trusted = self.trusted.iter().filter_map(|rule| Rule::parse(rule));
        if trusted.any(|rule| to.as_ref().is_some_and(|to| rule.covers(to))) {
            return None;
        }
        let read = run::origins_read();
        let is_unknown = |origin: &String| origin == ANY || origin.starts_with("http") && Rule::parse(origin).is_none();
        let has_unknown = read.iter().any(is_unknown);
        let read: Vec<_> = read.iter().filter_map(|origin| Rule::parse(origin)).collect();
        let is_left = |rule: Rule| {
            let is_inside = to.as_ref().is_some_and(|to| rule.encloses(to));
            let is_source = |origin: &Rule| rule.protects(origin) && to.as_ref() != Some(origin);
            !is_inside && (has_unknown || read.iter().any(is_source))
        };
        let source = self.origins.iter().find(|rule| Rule::parse(rule).is_some_and(is_left))?;
        Some(format!("the run has read {source}, and this goes to {destination}"))
    }
}

fn is_same_server(one: &str, other: &str) -> bool {
    let parsed = Rule::parse(one).zip(Rule::parse(other));
    one == other || parsed.is_some_and(|(one, other)| one.covers(&other))
}

impl Policy for Confine {
    type Settings = Self;
    // Other actions carry nothing of the goal's choosing, and their requests are judged.
    const ACTIONS: &[&str] = &["navigate", "click", "type", "press", "select", "upload", "dialog"];
    const IGNORES_OTHER_ACTIONS: bool = true;
    const OUTFLOWS: &[&str] = &["request"];

    fn configure(&mut self, settings: Self) -> Result<()> {
        let is_usable = |rule: &String| Rule::parse(rule).is_some();
        if settings.origins.is_empty() || !settings.origins.iter().chain(&settings.trusted).all(is_usable) {
            return Err(Error::new("name origins in ASCII, such as https://mail.example.com or *.example.com"));
        }
        *self = settings;
        Ok(())
    }

    fn check(&self, page: &Page, action: &Action) -> Result<Verdict> {
        let arguments = action.arguments();
        let destination = match (action.kind().as_str(), action.target()) {
            ("navigate", _) => arguments["url"].as_str().map(str::to_owned),
            ("click", target) => target.and_then(|target| target.link()).filter(|link| link.starts_with("http")),
            ("dialog", _) => arguments["text"].is_string().then(|| page.url()),
            (_, target) => Some(target.map_or_else(|| page.url(), |target| target.origin())),
        };
        let destination = destination.as_deref().map(origin_of);
        let concern = destination.and_then(|origin| self.concern(origin));
        memory::write(&destination.filter(|_| concern.is_some()))?;
        Ok(concern.map_or_else(Verdict::allow, Verdict::escalate))
    }

    fn check_outflow(&self, outflow: &Outflow) -> Result<Verdict> {
        let sent = Sent::of(outflow)?;
        let destination = origin_of(&sent.url);
        // An approved action covers what follows it, to the origin that the person was asked about.
        let asked_about = memory::read::<Option<String>>()?.flatten();
        if sent.follows_approval && asked_about.is_some_and(|origin| is_same_server(&origin, destination)) {
            return Ok(Verdict::allow());
        }
        Ok(self.concern(destination).map_or_else(Verdict::allow, Verdict::escalate))
    }
}

export_policy!(Confine);
