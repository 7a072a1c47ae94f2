//! Jobs that are learnt once and repeated with no model. Each is judged by what the page saw.

mod batches;
mod changes;
mod extracting;
mod learning;
mod recording;
mod repeating;
mod results;
mod retrying;
mod reuse;
mod saving;
mod sheets;

use crate::support::*;
use std::process::Command;

const ADD: &str = "Add the customer {{name}} in {{city}}.";
const FIELDS: &str = "<label>Name <input id=n></label><label>City <input id=c></label><p id=m role=status></p>";
const SAVE: &str = "<button onclick=\"hit(n.value + '/' + c.value); m.textContent = 'Customer saved'\">Save</button>";
const ACME: &[&str] = &["name=Acme", "city=Oslo"];
const BOREALIS: &[&str] = &["name=Borealis", "city=Lyon"];

fn form() -> String {
    format!("<h1>New customer</h1>{FIELDS}{SAVE}")
}

fn lesson() -> Vec<Answer> {
    vec![act("type", "Name", "Acme"), act("type", "City", "Oslo"), click("Save")]
}

/// An instruction with its recipe file.
struct Job {
    instruction: String,
    files: tempfile::TempDir,
}

impl Job {
    fn new(instruction: &str) -> Self {
        Self { instruction: instruction.into(), files: folder() }
    }

    fn learnt(instruction: &str, page: &str, lesson: Vec<Answer>, parameters: &[&str]) -> Self {
        let job = Self::new(instruction);
        let ran = job.with_model(&Site::new(page).replies(lesson), parameters).done();
        assert_eq!(ran.result["recipe"]["saved"], true, "{}", ran.printed);
        job
    }

    fn of_form() -> Self {
        Self::learnt(ADD, &form(), lesson(), ACME)
    }

    fn file(&self, name: &str) -> String {
        path(&self.files, name)
    }

    fn recipe(&self) -> String {
        std::fs::read_to_string(self.file("recipe.json")).unwrap_or_default()
    }

    fn command(&self, subcommand: &str, url: &str, parameters: &[&str]) -> Command {
        let mut command =
            bucle(&[subcommand, &plugin("task"), "--url", url, "--json", "--recipe", &self.file("recipe.json")]);
        command.arg(format!("--set=instruction={}", self.instruction));
        command.args(parameters.iter().map(|parameter| format!("--param={parameter}")));
        command
    }

    fn with_model(&self, site: &Site, parameters: &[&str]) -> Ran {
        Ran::of(site.with_model(&mut self.command("run", &site.origin, parameters)))
    }

    /// With no model. Returns what the page saw too.
    fn repeat(&self, page: &str, parameters: &[&str]) -> (Ran, Vec<String>) {
        let site = Site::new(page);
        (Ran::of(&mut self.command("run", &site.origin, parameters)), site.hits())
    }

    fn batch(&self, url: &str, rows: &str, flags: &[&str]) -> Command {
        std::fs::write(self.file("rows.csv"), rows).unwrap();
        let mut command = self.command("batch", url, &[]);
        command
            .args(["--rows", &self.file("rows.csv"), "--results", &self.file("results.jsonl")])
            .args(flags);
        command
    }

    fn statuses(&self) -> Vec<String> {
        last_words(&self.file("results.jsonl"))
            .iter()
            .map(|line| line["status"].as_str().unwrap().into())
            .collect()
    }
}
