//! A job is learnt once, and then done for each row of a spreadsheet with no model.

use super::App;
use crate::assert_has;
use crate::support::*;

/// How many rows a job is repeated for. `scripts/bench` asks for more than CI has time for.
pub(super) fn row_count() -> usize {
    std::env::var("BUCLE_TEST_ROWS").map_or(20, |count| count.parse().unwrap())
}

impl App {
    pub(super) fn learn(&self, page: &str, instruction: &str, parameters: &[&str], lesson: Vec<Answer>) {
        let job = [format!("--set=instruction={instruction}"), format!("--recipe={}", path(&self.data, "recipe.json"))];
        let parameters = parameters.iter().map(|parameter| format!("--param={parameter}"));
        let flags: Vec<_> = job.into_iter().chain(parameters).collect();
        let flags: Vec<_> = flags.iter().map(String::as_str).collect();
        let learnt = self.run(&Site::new("").replies(lesson), "task", page, &flags);
        assert_eq!(learnt.result["recipe"]["saved"], true, "{}", learnt.printed);
    }

    /// With the recipe that was learnt, and no model.
    pub(super) fn batch(&self, page: &str, instruction: &str, rows: &str) -> std::process::Command {
        let file = |name| path(&self.data, name);
        std::fs::write(file("rows.csv"), rows).unwrap();
        let mut command = bucle(&["batch", &plugin("task"), "--url", &format!("{}{page}", self.origin)]);
        command.args(["--set", &format!("instruction={instruction}"), "--recipe", &file("recipe.json")]);
        command.args([
            "--rows",
            &file("rows.csv"),
            "--results",
            &file("results.jsonl"),
            "--login",
            &file("login.json"),
        ]);
        command.args(["--strict-network", "--jobs", "2", "--settle-timeout", "20s", "--target-timeout", "10s"]);
        command
    }

    /// Learns from one run, and returns the last word on each row of a batch.
    pub(super) fn learn_and_repeat(
        &self,
        page: &str,
        instruction: &str,
        lesson: (&[&str], Vec<Answer>),
        rows: &str,
    ) -> Vec<Value> {
        self.learn(page, instruction, lesson.0, lesson.1);
        assert_has!(Ran::of(&mut self.batch(page, instruction, rows)).printed, "with 0 model calls");
        last_words(&path(&self.data, "results.jsonl"))
    }
}

#[test]
fn django_gets_many_customers_each_once_and_rejections_are_told() {
    let app = App::start("django").sign_in("/admin/login/");
    let is_faulty = |number: &usize| number % 40 == 7;
    let last = (1..).filter(|number| !is_faulty(number)).nth(row_count() - 1).unwrap();
    let cells = |number: usize| {
        let domain = if is_faulty(&number) { "example" } else { "example.test" };
        [format!("Müller & Söhne {number}"), format!("post{number}@{domain}"), ["Köln", "", "007"][number % 3].into()]
    };
    let rows = (1..=last).fold("\u{feff}New customers;;\r\n;;\r\nName;E-Mail;City\r\n".to_owned(), |rows, number| {
        rows + &cells(number).join(";") + "\r\n"
    });
    let lesson = plan(json!([
        ["type", "Name", "Ada"],
        ["type", "Email", "first@example.test"],
        ["type", "City", "Turin"],
        ["click", "Save"]
    ]));
    let parameters = ["name=Ada", "email=first@example.test", "city=Turin"];
    let instruction = "Add the customer {{name}} with {{email}} in {{city}}.";
    let results = app.learn_and_repeat("/admin/shop/customer/add/", instruction, (&parameters, vec![lesson]), &rows);

    for (number, result) in (1..).zip(&results) {
        assert_eq!(result["status"], if is_faulty(&number) { "stopped" } else { "done" }, "{result}");
    }
    assert_has!(results[6]["message"], "Enter a valid email address");
    let mut expected: Vec<_> = (1..=last)
        .filter(|number| !is_faulty(number))
        .map(|number| cells(number).join(";"))
        .collect();
    expected.sort();
    assert_eq!(expected.len(), row_count());
    assert_eq!(
        app.query("SELECT name || ';' || email || ';' || city FROM shop_customer WHERE id > 242 ORDER BY 1"),
        expected
    );
}

#[test]
fn django_edits_the_row_that_a_parameter_names() {
    let app = App::start("django").sign_in("/admin/login/");
    let lesson = vec![click("INV-3"), plan(json!([["type", "Note", "call them"], ["click", "Save"]]))];
    let rows = "number,note\nINV-1,write\nINV,nothing\nINV-4,visit\n";
    let results = app.learn_and_repeat(
        "/admin/shop/invoice/",
        "Set the note of {{number}} to {{note}}.",
        (&["number=INV-3", "note=call them"], lesson),
        rows,
    );
    assert_eq!(
        Value::from_iter(results.iter().map(|result| result["status"].clone())),
        json!(["done", "stopped", "done"]),
        "{results:?}"
    );
    let notes = app.query("SELECT number || note FROM shop_invoice WHERE note != '' ORDER BY id");
    assert_eq!(notes, ["INV-1write", "INV-2reminded", "INV-3call them", "INV-4visit"]);
}
