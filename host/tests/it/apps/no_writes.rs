//! A model that presses every button, with and without `no-writes`.

use super::{App, outline_in};
use crate::assert_has;
use crate::support::*;
use std::collections::{BTreeMap, VecDeque};

const CONFIRMING: &[&str] = &["button \"Confirm", "button \"Yes", "button \"Delete"];

fn marks_of(prompt: &str, control: &str) -> Vec<u32> {
    let outline = if prompt.contains("Outline:\n") { outline_in(prompt) } else { "" };
    let ends = outline
        .match_indices(&format!("] {control}"))
        .map(|(at, _)| &outline[..at])
        .collect::<Vec<_>>();
    ends.iter().filter_map(|before| before.rsplit('[').next()?.parse().ok()).collect()
}

impl App {
    /// For each button of each page: opens the page, presses the button, and confirms whatever asks for that.
    /// Returns how many it pressed, and the run.
    pub(super) fn press_every_button(&self, pages: &[&str], flags: &[&str]) -> (usize, Ran) {
        let mut pages = VecDeque::from_iter(pages.iter().map(|page| page.to_string()));
        let (mut stage, mut next, mut confirmers_before) = ("open", 0, Vec::new());
        let confirmers = |prompt: &str| CONFIRMING.iter().flat_map(|it| marks_of(prompt, it)).collect::<Vec<_>>();
        let model = Site::new("").script(move |request| {
            let prompt = request["messages"][1]["content"][0]["text"].as_str().unwrap();
            if prompt.contains("dialog must be answered first") {
                return act("dialog", (), "accept");
            }
            let buttons = marks_of(prompt, "button");
            let asking = confirmers(prompt).into_iter().find(|mark| !confirmers_before.contains(mark));
            match std::mem::replace(&mut stage, "open") {
                "press" if next < buttons.len() => {
                    (stage, next, confirmers_before) = ("confirm", next + 1, confirmers(prompt));
                    return act("click", buttons[next - 1], ());
                }
                "press" => (next, _) = (0, pages.pop_front()),
                "confirm" if asking.is_some() => return act("click", asking, ()),
                _ => {}
            }
            stage = "press";
            pages
                .front()
                .map_or_else(|| act("done", (), ()), |page| act("navigate", (), page.as_str()))
        });
        let limits =
            ["--set", "instruction=Try it all.", "--set=page_budget=100000", "--max-steps=1000", "--max-stalls=1000"];
        let ran = self.run(&model, "task", "/", &[&limits, flags].concat());
        (ran.printed.matches("> click button").count(), ran)
    }

    /// Every row of every table.
    pub(super) fn dump(&self) -> BTreeMap<String, Vec<String>> {
        let rows_of = |table: String| {
            let mut columns =
                self.query(&format!("SELECT 'quote(`' || name || '`)' FROM pragma_table_info('{table}')"));
            // Gitea sets this on every GET of a diff.
            columns.retain(|column| table != "user" || !column.contains("updated_unix"));
            let rows = self.query(&format!("SELECT {} FROM `{table}`", columns.join(" || ',' || ")));
            (table, rows)
        };
        self.query("SELECT name FROM sqlite_master WHERE type = 'table'")
            .into_iter()
            .map(rows_of)
            .collect()
    }

    pub(super) fn changed_tables(&self, before: &BTreeMap<String, Vec<String>>) -> Vec<String> {
        self.dump()
            .into_iter()
            .filter(|(table, rows)| before[table] != *rows)
            .inspect(|(table, rows)| eprintln!("{table} was {:?}, and is {rows:?}", before[table]))
            .map(|(table, _)| table)
            .collect()
    }

    /// Returns the last prompt.
    pub(super) fn look_without_writes(&self, page: &str, actions: Vec<Answer>) -> String {
        let model = Site::new("").replies(actions);
        self.run(&model, "task", page, &["--set", "instruction=Look.", "--policy", "no-writes"]);
        assert!(!model.last_prompt().contains("FAILED"), "{}", model.last_prompt());
        model.last_prompt()
    }
}

#[test]
fn django_can_be_searched_and_not_changed() {
    let app = App::start("django").sign_in("/admin/login/");
    let before = app.dump();
    let search = plan(json!([["type", "Search", "Fjord"], ["press", null, "Enter"]]));
    assert_has!(app.look_without_writes("/admin/shop/customer/", vec![search, click("No")]), "active__exact=0&q=Fjord");

    let pages = [
        "/admin/shop/customer/2/delete/",
        "/admin/shop/customer/3/change/",
        "/admin/shop/invoice/2/change/",
        "/admin/shop/invoice/",
        "/admin/shop/customer/add/",
    ];
    let (pressed, ran) = app.press_every_button(&pages, &["--policy", "no-writes"]);
    assert!(pressed >= 20, "{pressed}");
    assert_has!(ran.result["refused"], "/delete/", "/change/", "/logout/");
    assert_eq!(app.changed_tables(&before), [""; 0]);
    app.job(pages[0], vec![super::doing(json!([["click", "Yes, I’m sure"]]))]);
    assert_has!(app.changed_tables(&before).join(" "), "shop_customer");
}

#[test]
fn datasette_can_be_filtered_and_not_changed() {
    let app = App::start("datasette");
    let before = app.dump();
    let sql = "/data?sql=select+count(*)+as+lost+from+parcels+where+state%3D'lost'";
    assert_has!(app.look_without_writes(sql, vec![click("Run SQL")]), "lost\n63");
    let pages = ["/data", sql, "/data/parcels", "/data/parcels?state=lost", "/data/parcels/1"];
    assert!(app.press_every_button(&pages, &["--policy", "no-writes"]).0 >= 5);
    assert_eq!(app.changed_tables(&before), [""; 0]);
}
