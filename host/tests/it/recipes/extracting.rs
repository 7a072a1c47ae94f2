//! `extract` learns selectors from the model's first page.

use crate::assert_has;
use crate::support::*;

const SCHEMA: &str =
    r#"schema={"type": "object", "properties": {"name": {"type": "string"}, "price": {"type": "number"}}}"#;

fn table(header: &str, rows: &[(&str, &str)]) -> String {
    let rows: String = rows.iter().map(|(first, second)| format!("<tr><td>{first}<td>{second}")).collect();
    format!("<ul><li>Home<li>Shop</ul><table><tr>{header}{rows}</table>")
}

fn extract(site: &Site, files: &tempfile::TempDir, records: Option<Value>) -> Ran {
    let mut command = bucle(&[
        "run",
        &plugin("extract"),
        "--url",
        &site.origin,
        "--json",
        "--set",
        SCHEMA,
        "--recipe",
        &path(files, "r.json"),
    ]);
    if let Some(records) = records {
        site.clone()
            .replies([json!({"records": records, "next": "Onwards"}).to_string().into()])
            .with_model(&mut command);
    }
    Ran::of(&mut command)
}

#[test]
fn later_pages_and_runs_need_no_model() {
    let files = folder();
    let header = "<th>Name<th>Price";
    let site = Site::new(table(header, &[("Lamp", "$12.50"), ("Desk", "$80")]) + "<a href=/more>Onwards</a>")
        .page("/more", table(header, &[("Rug", "$7")]));
    let all = json!([{"name": "Lamp", "price": 12.5}, {"name": "Desk", "price": 80}, {"name": "Rug", "price": 7}]);
    assert_eq!(extract(&site, &files, Some(json!([all[0], all[1]]))).done().result["records"], all);
    assert_eq!(site.requests().len(), 1);
    assert_eq!(extract(&site, &files, None).done().result["records"], all);

    let swapped = Site::new(table("<th>Price<th>Name", &[("1", "2"), ("3", "4")]));
    assert_has!(extract(&swapped, &files, None).ended(1, "gave-up").message(), "do not fit this page");
}

#[test]
fn selectors_that_would_give_other_records_are_not_kept() {
    let files = folder();
    let card = |name: &str, price: u32| format!("<div class=card><h3>{name}</h3><span class=cost>{price}</span></div>");
    let site = Site::new(card("Lamp", 12) + &card("Desk", 80));
    let read = |price| Some(json!([{"name": "Lamp", "price": 12}, {"name": "Desk", "price": price}]));
    assert_has!(extract(&site, &files, read(81)).done().printed, "no selectors give exactly");
    assert!(!files.path().join("r.json").exists());
    extract(&site, &files, read(80)).done();
    assert_has!(std::fs::read_to_string(path(&files, "r.json")).unwrap(), "div.card", "span.cost");
}
