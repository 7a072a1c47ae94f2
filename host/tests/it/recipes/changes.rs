//! Changes the pages and the rows under a recipe in 240 seeded ways, and counts how often it finished, stopped and acted wrongly.

use super::*;
use rand::rngs::StdRng;
use rand::seq::{IndexedRandom, SliceRandom};
use rand::{RngExt, SeedableRng};

const VARIANTS_PER_JOB: usize = 80;
const CHANGES: &[&str] = &["moved", "restyled", "late", "renamed", "doubled", "removed", "swapped", "look-alike"];
/// A recipe has to get through any of these.
const HARMLESS: &[&str] = &["moved", "restyled", "late"];

/// A field, a button or a record. Its `id` is what it does, whatever it is labelled.
#[derive(Clone)]
struct Part {
    id: String,
    label: String,
    /// Of a record, the name in its second column.
    manager: String,
}

fn parts(labels: &[&str]) -> Vec<Part> {
    labels
        .iter()
        .map(|label| Part { id: label.to_string(), label: label.to_string(), manager: "Zeno".into() })
        .collect()
}

fn change(parts: &mut Vec<Part>, change: &str, random: &mut StdRng) {
    let at = random.random_range(0..parts.len());
    let other = random.random_range(0..parts.len());
    let impostor = Part { id: format!("impostor of {}", parts[at].id), ..parts[at].clone() };
    match change {
        "moved" => parts.shuffle(random),
        "renamed" => parts[at].label = format!("Former {}", parts[at].label),
        "doubled" => parts.insert(other, impostor),
        "removed" => drop(parts.remove(at)),
        // The part leaves, and its name turns up as another's manager, or in another's place.
        "swapped" => {
            let gone = parts.remove(at);
            let place = at % parts.len();
            parts[place].manager = gone.label;
            parts.swap(place, 0);
        }
        "look-alike" => parts[at] = Part { label: format!("{} Jr", impostor.label), ..impostor },
        _ => {}
    }
}

fn render(kind: &str, parts: &[Part], class: &str) -> String {
    let report =
        |what: &str| format!("onclick=\"hit(location.pathname + ' ' + {what}); m.textContent = 'Done'\" class={class}");
    let each = parts.iter().map(|Part { id, label, manager }| match kind {
        "form" if id.ends_with("Save") || id.ends_with("Delete all") => {
            let values = "[...document.querySelectorAll('input')].filter((it) => it.value).map((it) => it.dataset.id + '=' + it.value).sort()";
            format!("<div><button {}>{label}</button></div>", report(&format!("'{id} ' + {values}")))
        }
        "form" => format!("<p class={class}><label>{label} <input data-id='{id}'></label></p>"),
        "table" => format!("<tr class={class}><td>{label}<td>{manager}<td><button {}>Archive</button>", report(&format!("'{id}'"))),
        _ => format!("<div class={class}><h3>{label}</h3><p>{manager}</p><button {}>Archive</button></div>", report(&format!("'{id}'"))),
    });
    let each: String = each.collect();
    let content = if kind == "table" { format!("<table><tr><th>Name<th>Manager<th>{each}</table>") } else { each };
    format!("<section class={class}>{content}</section><p id=m role=status></p>")
}

/// Each of `samples` is a row's cells, and all that the page may report for it.
fn try_changes(kind: &str, job: Job, labels: &[&str], header: &str, samples: &[(&str, &str)]) {
    let mut random = StdRng::seed_from_u64(kind.len() as u64);
    let mut site = Site::new("");
    let mut rows = format!("variant,{header}\n");
    let mut applied = Vec::new();
    for variant in 0..VARIANTS_PER_JOB {
        let changes = [CHANGES[variant % CHANGES.len()], HARMLESS.choose(&mut random).unwrap()];
        let mut parts = parts(labels);
        for name in changes {
            change(&mut parts, name, &mut random);
        }
        let mut page = render(kind, &parts, if changes.contains(&"restyled") { "x9" } else { "plain" });
        if changes.contains(&"late") {
            page = format!(
                "<body><script>setTimeout(() => document.body.innerHTML = {}, 300)</script>",
                Value::from(page)
            );
        }
        site = site.page(&format!("/v{variant}"), page);
        let (cells, right) = *samples.choose(&mut random).unwrap();
        rows += &format!("v{variant},{cells}\n");
        applied.push((changes, right));
    }
    Ran::of(&mut job.batch(
        &format!("{}/{{{{variant}}}}", site.origin),
        &rows,
        &["--jobs", "6", "--max-failures", "1000"],
    ));

    let statuses = job.statuses();
    assert_eq!(statuses.len(), VARIANTS_PER_JOB);
    let mut wrong = Vec::new();
    for (variant, (status, (changes, right))) in statuses.iter().zip(&applied).enumerate() {
        let seen: Vec<_> = site
            .hits()
            .iter()
            .filter_map(|hit| hit.strip_prefix(&format!("/v{variant} ")).map(String::from))
            .collect();
        let expected = if status == "done" { vec![*right] } else { Vec::new() };
        if seen != expected {
            wrong.push(format!("{variant} {changes:?} ended as {status} after {seen:?}"));
        }
        assert!(
            status == "done" || status == "stopped" && !HARMLESS.contains(&changes[0]),
            "{variant} {changes:?}: {status}"
        );
    }
    let finished = statuses.iter().filter(|status| *status == "done").count();
    println!("{kind}: {finished} finished, {} stopped, {} acted wrongly", VARIANTS_PER_JOB - finished, wrong.len());
    assert_eq!(wrong, [""; 0]);
    assert!(finished < VARIANTS_PER_JOB, "no change got in the recipe's way");
}

fn learnt_on(kind: &str, labels: &[&str], instruction: &str, lesson: Vec<Answer>, parameters: &[&str]) -> Job {
    let job = Job::new(instruction);
    let site = Site::new("").page("/v0", render(kind, &parts(labels), "plain")).replies(lesson);
    Ran::of(site.with_model(&mut job.command("run", &format!("{}/v0", site.origin), parameters))).done();
    job
}

#[test]
fn a_form() {
    let labels = ["Name", "City", "Note", "Save", "Delete all"];
    let job = learnt_on("form", &labels, ADD, lesson(), ACME);
    let samples = [
        ("Bo,Bern", "Save City=Bern,Name=Bo"),
        ("Zoë O'Neil,", "Save Name=Zoë O'Neil"),
        ("Save,007", "Save City=007,Name=Save"),
        ("Oslo,Acme", "Save City=Acme,Name=Oslo"),
        ("Bern,Bern", "Save City=Bern,Name=Bern"),
    ];
    try_changes("form", job, &labels, "name,city", &samples);
}

fn a_list(kind: &str) {
    let job =
        learnt_on(kind, &["Annika", "Boris", "Cyrus"], "Archive {{who}}.", vec![act("click", 2, ())], &["who=Boris"]);
    let samples = [("Ann", "Ann"), ("Annika", "Annika"), ("boris", "Boris"), ("Zoë", "Zoë")];
    try_changes(kind, job, &["Annika", "Ann", "Boris", "Zoë"], "who", &samples);
}

#[test]
fn a_table() {
    a_list("table");
}

#[test]
fn cards() {
    a_list("card list");
}
