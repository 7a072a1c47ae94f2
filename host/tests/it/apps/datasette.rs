use super::{App, doing, mark, rows, seeing};
use crate::support::*;

#[test]
fn filters_facets_and_reads_a_table_with_empty_cells() {
    let app = App::start("datasette");
    let filter = seeing(|prompt| {
        let column = mark(prompt, "- column -", "combobox");
        json!([
            ["select", column, "state"],
            ["type", mark(prompt, "- column -", "textbox"), "lost"],
            ["click", "Apply"]
        ])
    });
    let facet = seeing(|prompt| json!([["click", mark(prompt, "Suggested facets", "link \"kilos\"")]]));
    let narrow = seeing(|prompt| json!([["click", mark(prompt, "→ ?", "link \"30\"")]]));
    let copy = seeing(|prompt| {
        let record = |cells: Vec<String>| json!({"sender": cells[1], "city": cells[2], "remark": cells[4]});
        json!([["emit", null, Value::from_iter(rows(prompt, "| lost |").into_iter().map(record)).to_string()]])
    });
    let (ran, _) = app.job("/data/parcels", vec![filter, facet, narrow, copy]);
    let sql = "SELECT json_object('sender', sender, 'city', ifnull(city, ''), 'remark', ifnull(remark, '')) FROM parcels WHERE state = 'lost' AND kilos = 30";
    assert_eq!(ran.result["records"], app.query_json(sql));
}

#[test]
fn extracts_250_rows_and_exports_them() {
    let app = App::start("datasette");
    let schema = json!({"properties": {"id": {"type": "integer"}, "city": {"type": "string"}}});
    let settings = json!({"item": ".rows-and-columns tbody tr", "fields": {"id": ".col-id", "city": ".col-city"}, "schema": schema});
    assert_eq!(
        app.extract("/data/parcels", settings),
        app.query_json("SELECT json_object('id', id, 'city', ifnull(city, '')) FROM parcels")
    );

    let export = doing(json!([["check", "download file"], ["check", "stream all rows"], ["click", "Export CSV"]]));
    let (ran, _) = app.job("/data/parcels", vec![export]);
    let saved = std::fs::read_to_string(ran.result["downloads"][0]["path"].as_str().unwrap()).unwrap();
    let senders: Vec<_> = saved.lines().skip(1).map(|line| line.split(',').nth(1).unwrap()).collect();
    assert_eq!(senders, app.query("SELECT sender FROM parcels"));
}
