//! The command that repeats a recording.

use bucle_core::{Answer, Event, Verb, lock};
use std::collections::BTreeSet;
use std::path::Path;
use std::sync::{Arc, Mutex};
use url::Url;

const MAX_FLAGS: usize = 50;

/// The flags for what the person had and a run has not: their secrets, and the other sites that they went to.
#[derive(Clone, Default)]
pub struct Needs(Arc<Mutex<Seen>>);

#[derive(Default)]
struct Seen {
    start: Option<String>,
    flags: BTreeSet<(&'static str, String)>,
}

fn origin_of(url: &str) -> Option<String> {
    Url::parse(url)
        .ok()
        .filter(|url| url.scheme().starts_with("http"))
        .map(|url| url.origin().ascii_serialization())
}

impl Needs {
    pub fn note(&self, event: &Event) {
        let seen = &mut *lock(&self.0);
        let mut flags = Vec::new();
        match event {
            Event::Start(header) => seen.start = origin_of(&header.url),
            Event::Answer { answer: Answer::Overview(page), .. } => {
                flags.extend(origin_of(&page.url).map(|origin| ("--allow", origin)));
            }
            Event::Proposal { action, .. } => {
                let Some(origin) = action.target.as_ref().and_then(|target| origin_of(&target.origin)) else { return };
                match &action.verb {
                    Verb::Type { secret: Some(name), .. } => {
                        flags.push((if name == "OTP" { "--totp" } else { "--secret" }, format!("{name}@{origin}")));
                    }
                    Verb::Upload { .. } => flags.push(("--upload-dir", ".".into())),
                    _ => {}
                }
                flags.push(("--allow", origin));
            }
            _ => {}
        }
        flags.retain(|(_, value)| Some(value) != seen.start.as_ref() && seen.flags.len() < MAX_FLAGS);
        seen.flags.extend(flags);
    }

    /// `given` are the arguments of `bucle record`. What a recording saves, its repeats use.
    pub fn command(&self, given: impl Iterator<Item = String>, results: Option<&Path>) -> String {
        let mut words = Vec::<String>::new();
        for word in given {
            let (flag, value) = word.split_once('=').filter(|_| word.starts_with("--")).unzip();
            words.push(flag.unwrap_or(&word).replace("--save-permit", "--permit"));
            words.extend(value.map(String::from));
        }
        if let Some(at) = words.iter().position(|word| word == "record") {
            words.splice(at..=at, [if results.is_some() { "batch" } else { "run" }, super::GOAL].map(String::from));
        }
        if let Some(at) = words.iter().position(|word| word == "--trace") {
            words.drain(at..=at + 1);
        }
        if !words.iter().any(|word| word == "--login") {
            words
                .iter_mut()
                .filter(|word| *word == "--save-login")
                .for_each(|word| *word = "--login".into());
        }
        let has = |flag: &str| words.iter().any(|word| word == flag);
        let results = results.map(|path| ("--results", path.display().to_string()));
        let is_lacking = |(flag, value): &(&str, String)| match *flag {
            "--upload-dir" => !has(flag) && !has("--upload"),
            "--results" => !has(flag),
            "--secret" | "--totp" if has("--login") => false,
            _ => !words.windows(2).any(|pair| pair[0] == *flag && pair[1] == *value),
        };
        let lacking = Vec::from_iter(results.into_iter().chain(lock(&self.0).flags.clone()).filter(is_lacking));
        let secrets = lacking.iter().filter(|(flag, _)| matches!(*flag, "--secret" | "--totp"));
        let variables =
            BTreeSet::from_iter(secrets.filter_map(|(_, value)| Some(format!("{}=… ", value.split_once('@')?.0))));
        words.extend(lacking.into_iter().flat_map(|(flag, value)| [flag.to_owned(), value]));
        let quoted = shlex::try_join(words.iter().map(String::as_str)).unwrap_or_default();
        format!("{}bucle {quoted}", String::from_iter(variables))
    }
}
