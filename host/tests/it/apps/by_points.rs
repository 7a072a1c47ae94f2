//! A job in Django's admin through each vendor's API, with clicks at points and nothing else.

use super::{App, PASSWORD};
use crate::assert_has;
use crate::support::*;
use crate::vendors::endpoint::*;

impl App {
    /// A point in each element, which a real model would read off the screenshot.
    fn points<const N: usize>(&self, page: &str, selectors: [&str; N]) -> [(u32, u32); N] {
        let script = Value::from_iter(selectors.map(|css| json!(["query", css])));
        let ran = self.run(&Site::new(""), "probe-goal", page, &["--set", &format!("script={script}")]);
        let inside = |index: usize, side| ran.result["output"]["seen"][index][0][side].as_f64().unwrap() as u32 + 10;
        std::array::from_fn(|index| (inside(index, "x"), inside(index, "y")))
    }
}

#[test]
fn signs_in_and_adds_a_customer_unless_writes_are_refused() {
    const FORM: &str = "/admin/shop/customer/add/";
    let app = App::start("django");
    let [user, password] = app.points("/admin/login/", ["#id_username", "#id_password"]);
    let app = app.sign_in("/admin/login/");
    let [name, email, save] = app.points(FORM, ["#id_name", "#id_email", "[name=_save]"]);
    let url = format!("{}{FORM}", app.origin);
    for api in APIS {
        let at = |(x, y)| click_at(api, x, y);
        let adding = calls([at(name), typing(api), at(email), typing("new@example.test"), at(save)]);
        let run = |turns: Vec<Turn>, flags: &[&str], code: &str| {
            let endpoint = Endpoint::new(api, turns);
            let mut command = endpoint.command("computer-use", &url, flags);
            command.args(["--strict-network", "--settle-timeout", "20s", "--secret", &format!("PW@{}", app.origin)]);
            Ran::of(command.env("PW", PASSWORD)).ended(i32::from(code != "done"), code);
            endpoint.told()
        };
        let before = app.dump();
        let told =
            run(vec![adding.clone()], &["--policy", "no-writes", "--login", &path(&app.data, "login.json")], "gave-up");
        assert_has!(told, "POST", "was not sent: no-writes");
        assert_eq!(app.changed_tables(&before), [""; 0]);

        run(vec![calls([at(user), typing("ann"), at(password), typing("{{PW}}\n")]), adding], &[], "done");
        assert_eq!(app.query(&format!("SELECT email FROM shop_customer WHERE name = '{api}'")), ["new@example.test"]);
    }
}
