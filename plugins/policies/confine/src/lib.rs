//! Once a run has read a named origin, whatever goes to another needs a person's approval.

use bucle_sdk::prelude::*;
use bucle_traffic::{Sent, origin_of};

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

/// An origin without its scheme or a usual port, since a WebSocket's is known only so far.
fn server(origin: &str) -> String {
    let origin = origin_of(origin.trim()).to_lowercase();
    let server = origin.split_once("://").map_or(origin.as_str(), |(_, rest)| rest);
    let server = server.rsplit('@').next().unwrap_or_default();
    server.trim_end_matches(":443").trim_end_matches(":80").trim_end_matches('.').into()
}

fn covers(rule: &str, origin: &str) -> bool {
    let rule = server(rule);
    let origin = server(origin);
    let unprefixed = |name: &str| name.trim_start_matches("www.").to_owned();
    match rule.strip_prefix("*.") {
        Some(domain) => origin == domain || origin.ends_with(&format!(".{domain}")),
        None => unprefixed(&rule) == unprefixed(&origin),
    }
}

impl Confine {
    fn concern(&self, destination: &str) -> Option<String> {
        if self.trusted.iter().any(|rule| covers(rule, destination)) {
            return None;
        }
        let read = run::origins_read();
        let was_read = |rule: &&String| read.iter().any(|origin| origin == ANY || covers(rule, origin));
        let source = self.origins.iter().filter(was_read).find(|rule| !covers(rule, destination))?;
        Some(format!("the run has read {source}, and this goes to {destination}"))
    }
}

impl Policy for Confine {
    type Settings = Self;
    // Other actions carry nothing of the goal's choosing, and their requests are judged.
    const ACTIONS: &[&str] = &["navigate", "click", "type", "press", "select", "upload", "dialog"];
    const IGNORES_OTHER_ACTIONS: bool = true;
    const OUTFLOWS: &[&str] = &["request"];

    fn configure(&mut self, settings: Self) -> Result<()> {
        let is_usable = |rule: &String| {
            let server = server(rule);
            let name = server.trim_start_matches("*.");
            !name.is_empty() && name.chars().all(|letter| letter.is_ascii_alphanumeric() || "-_.:[]".contains(letter))
        };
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
        if sent.follows_approval && asked_about.is_some_and(|origin| covers(&origin, destination)) {
            return Ok(Verdict::allow());
        }
        Ok(self.concern(destination).map_or_else(Verdict::allow, Verdict::escalate))
    }
}

export_policy!(Confine);

#[cfg(test)]
mod tests {
    use super::covers;

    #[test]
    fn a_rule_covers_its_origin_however_it_is_typed() {
        assert!(covers(" HTTPS://Mail.example.com/inbox", "wss://mail.example.com:443"));
        assert!(covers("*.example.com", "https://a.b.example.com") && covers("example.com", "https://www.example.com"));
        assert!(!covers("*.example.com", "https://badexample.com") && !covers("a.test:81", "http://a.test:82"));
        assert!(!covers("a.test", "https://a.test@b.test"));
    }
}
