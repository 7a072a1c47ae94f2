use super::{App, doing, mark, rows, seeing};
use crate::assert_has;
use crate::support::*;

fn admin() -> App {
    App::start("django").sign_in("/admin/login/")
}

#[test]
fn creates_an_invoice_with_an_autocomplete_tags_and_a_line() {
    let app = admin();
    let fill = seeing(|prompt| {
        json!([
            ["type", "Number", "INV-9"],
            ["select", "Customer", "Kestrel Marine North"],
            ["type", "Due", "2031-02-03"],
            ["check", "Paid"],
            ["select", "Tags", r#"["export", "disputed"]"#],
            ["type", mark(prompt, "|", "textbox \"DESCRIPTION\""), "Rivets"],
            ["type", "Quantity", "12"],
            ["click", "Save"],
        ])
    });
    app.job("/admin/shop/invoice/add/", vec![fill]);
    let sql = "SELECT concat_ws(' ', c.name, due, paid, description, quantity, (SELECT group_concat(tag_id) FROM shop_invoice_tags WHERE invoice_id = i.id)) \
        FROM shop_invoice i JOIN shop_customer c ON c.id = customer_id JOIN shop_line l ON l.invoice_id = i.id WHERE number = 'INV-9'";
    assert_eq!(app.query(sql), ["Kestrel Marine North 2031-02-03 1 Rivets 12 2,3"]);
}

#[test]
fn deletes_the_second_inline_row_and_edits_a_note_in_the_list() {
    let app = admin();
    let delete = seeing(|prompt| json!([["check", mark(prompt, "Nuts", "checkbox \"DELETE?\"")], ["click", "Save"]]));
    let edit =
        seeing(|prompt| json!([["type", mark(prompt, "INV-5", "textbox \"NOTE\""), "call them"], ["click", "Save"]]));
    app.job("/admin/shop/invoice/2/change/", vec![delete, edit]);
    assert_eq!(app.query("SELECT description FROM shop_line WHERE invoice_id = 2"), ["Bolts", "Washers"]);
    assert_eq!(
        app.query("SELECT number || note FROM shop_invoice WHERE note != '' ORDER BY id"),
        ["INV-2reminded", "INV-5call them"]
    );
}

#[test]
fn adding_several_customers_stops_at_the_rejected_one() {
    let app = admin();
    let entry = |(name, email)| {
        [json!(["type", "Name", name]), json!(["type", "Email", email]), json!(["click", "Save and add another"])]
    };
    let entries = [("Ada", "ada@example.test"), ("Bo", "bo@example"), ("Cy", "cy@example.test")]
        .map(entry)
        .concat();
    let (_, prompt) = app.job("/admin/shop/customer/add/", vec![doing(entries.into())]);
    assert_eq!(app.query("SELECT name FROM shop_customer WHERE id > 241"), ["Ada"]);
    assert_has!(prompt, "Enter a valid email address", "NOT DONE", "type \"Name\" \"Cy\"");
}

#[test]
fn searches_filters_and_reads_empty_cells_and_icons() {
    let app = admin();
    let copy = seeing(|prompt| {
        let record = |cells: Vec<String>| json!({"email": cells[2], "city": cells[3], "active": cells[4]});
        json!([["emit", null, Value::from_iter(rows(prompt, "@example.test").into_iter().map(record)).to_string()]])
    });
    let search = doing(json!([["type", "Search", "Fjord"], ["press", null, "Enter"]]));
    let (ran, _) = app.job("/admin/shop/customer/", vec![search, doing(json!([["click", "No"]])), copy]);
    let sql = "SELECT json_object('email', email, 'city', city, 'active', 'False') FROM shop_customer WHERE name LIKE 'Fjord%' AND NOT active";
    assert_eq!(ran.result["records"], app.query_json(sql));
    assert_has!(ran.result["records"], r#""city":"""#);
}

#[test]
fn deletes_a_customer_and_exports_the_unpaid_invoices() {
    let app = admin();
    let confirm = doing(json!([["click", "Yes, I’m sure"]]));
    app.job("/admin/shop/customer/2/change/", vec![doing(json!([["click", "Delete"]])), confirm]);
    assert_eq!(app.query("SELECT name FROM shop_customer WHERE id <= 3"), ["Acme Metals", "Cobalt Metals"]);

    let export = doing(json!([
        ["check", "Select all objects"],
        ["select", "Action", "Export as CSV"],
        ["click", "Go"],
        ["read", null, "invoices.csv"]
    ]));
    let (ran, prompt) = app.job("/admin/shop/invoice/?paid__exact=0", vec![export]);
    let sql = "SELECT concat_ws(',', number, name, due) FROM shop_invoice i JOIN shop_customer c ON c.id = customer_id WHERE NOT paid ORDER BY i.id DESC";
    let saved = std::fs::read_to_string(ran.result["downloads"][0]["path"].as_str().unwrap()).unwrap();
    assert_eq!(saved.lines().collect::<Vec<_>>(), app.query(sql));
    assert_has!(prompt, app.query(sql).join("\n"));
}

#[test]
fn extracts_241_customers_through_a_numbered_pager_and_invoices_with_details() {
    let app = admin();
    let item = "#result_list tbody tr";
    let fields = json!({"name": ".field-name", "city": ".field-city", "active": ".field-active"});
    let sql =
        "SELECT json_object('name', name, 'city', city, 'active', iif(active, 'True', 'False')) FROM shop_customer";
    assert_eq!(app.extract("/admin/shop/customer/", json!({"item": item, "fields": fields})), app.query_json(sql));

    let settings = json!({"item": item, "fields": {"number": "th"}, "follow": "th a", "details": {"due": "#id_due"}});
    let sql = "SELECT json_object('number', number, 'due', due) FROM shop_invoice ORDER BY id DESC";
    assert_eq!(app.extract("/admin/shop/invoice/", settings), app.query_json(sql));
}
