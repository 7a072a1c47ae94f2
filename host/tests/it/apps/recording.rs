//! A person records a job, and the command that they are given runs the rest of their sheet.

use super::{App, PASSWORD};
use crate::support::desktop::Person;
use crate::support::*;

#[test]
fn a_person_signs_in_and_enters_an_invoice_and_the_sheet_follows() {
    let app = App::start("django");
    let rows = path(&app.data, "invoices.csv");
    let sheet = "Number,Customer,Due,Paid\nINV-9,Kestrel Marine North,2031-02-03,yes\n\
        INV-10,Acme Metals,2031-12-24,no\nINV-11,Kestrel Marine,4 May 2032,x\n";
    std::fs::write(&rows, sheet).unwrap();
    let url = format!("{}/admin/shop/invoice/", app.origin);
    let mut command = bucle(&["record", "--url", &url, "--rows", &rows, "--recipe", &path(&app.data, "recipe.json")]);
    // The application shares two cores with the other tests.
    command.args(["--strict-network", "--settle-timeout", "20s", "--target-timeout", "10s"]);
    let password = format!("type {PASSWORD}");
    let steps = [
        "click #id_username",
        "type ann",
        "key Tab",
        &password,
        "key Return",
        "click .object-tools .addlink",
        "click #id_number",
        "type INV-9",
        "click .select2-selection",
        "see .select2-search__field",
        "type Kestrel Marine N",
        "see .select2-results__option|Kestrel Marine North",
        "key Return",
        "click #id_due",
        "type 2031-02-03",
        "click label|Paid",
        "click [name=_save]",
        "see .success",
    ];
    let shown = Person::new().records(&mut command, &steps).ok();
    let told = shown.stdout.lines().last().unwrap().split_once("PASSWORD=… bucle ").unwrap().1;
    let ran = Ran::of(bucle(&Vec::from_iter(told.split(' '))).env("PASSWORD", PASSWORD));
    let sql = "SELECT concat_ws(',', number, name, due, paid) FROM shop_invoice i JOIN shop_customer c ON c.id = customer_id \
        WHERE number IN ('INV-9', 'INV-10', 'INV-11') ORDER BY i.id";
    let expected = [
        "INV-9,Kestrel Marine North,2031-02-03,1",
        "INV-10,Acme Metals,2031-12-24,0",
        "INV-11,Kestrel Marine,2032-05-04,1",
    ];
    assert_eq!(app.query(sql), expected, "{}{}", shown.printed, ran.printed);
    ran.ok();
}

#[test]
fn a_tenant_teaches_a_job_in_the_console_and_each_row_is_entered_once() {
    let app = App::start("django");
    let flags = ["--allow-private", &app.origin, "--settle-timeout", "20s", "--target-timeout", "10s"];
    let service =
        service::Service::start(&Site::new(""), Setup::Alone, &[&flags[..], &["--max-model-calls=0"]].concat());
    crate::server::console::play_on("teaching", &service, &app.origin);
    let entered = app.query("SELECT name || ' ' || email FROM shop_customer WHERE id > 241 ORDER BY name");
    let expected = ["Ada", "Bo", "Cy", "Di", "Eve"].map(|name| format!("{name} {}@example.test", name.to_lowercase()));
    assert_eq!(entered, expected);
    assert!(!service.all_stored().contains(PASSWORD));
}
