//! Permits and rehearsals, held against what the site got.

use crate::assert_has;
use crate::support::relay::Chromium;
use crate::support::service::Service;
use crate::support::*;
use axum::http::StatusCode;

const ADD: &str = "--set=instruction=Add {{name}} in {{city}}.";
const FIELDS: &str = "<label>Name <input name=name></label><label>City <input name=city></label>\
    <label>Note <input name=note></label><label>Role <select name=role><option value=1>Viewer<option value=2>Owner</select></label>\
    <label><input type=checkbox name=notify checked> Notify</label><input type=hidden name=token value=t0k3n>";
/// How a script may send the form `f`. Its controls have no names then, as in most applications.
const SENDERS: &[&str] = &[
    "fetch('/add', {method: 'POST', body: JSON.stringify({customer: all})})",
    "fetch('/add', {method: 'POST', body: Object.entries(all).reduce((form, it) => (form.append(...it), form), new FormData())})",
    "fetch('/add', {method: 'POST', headers: {'content-type': 'application/json'}, body: JSON.stringify({query: 'mutation Add($c: C) { add(c: $c) }', variables: all})})",
    "fetch('/add?' + new URLSearchParams(all), {method: 'PUT'})",
];

fn form() -> String {
    format!(
        "<form method=post action=/add>{FIELDS}<button name=go value=save>Save</button><button name=go value=send>Publish</button></form>"
    )
}

fn app(sender: &str) -> String {
    let fields = FIELDS.replace(" name=", " id=_");
    format!(
        "{fields}<script>function save() {{ const all = {{name: _name.value, city: _city.value, note: btoa(_note.value), \
        role: _role.value, notify: _notify.checked}}; {sender} }}</script><button onclick=save()>Save</button>"
    )
}

fn filling(name: &str, city: &str, more: &[Answer]) -> Vec<Answer> {
    [&[act("type", "Name", name), act("type", "City", city)], more].concat()
}

/// A site, and the permit that one clean run on it has taught.
struct Taught {
    site: Site,
    files: tempfile::TempDir,
}

impl Taught {
    fn on(site: Site) -> Self {
        let taught = Self { site, files: folder() };
        taught.teach(filling("Acme", "Oslo", &[click("Save")]));
        taught
    }

    fn file(&self) -> String {
        path(&self.files, "add.permit.json")
    }

    fn permit(&self) -> Value {
        serde_json::from_str(&std::fs::read_to_string(self.file()).unwrap()).unwrap()
    }

    fn teach(&self, replies: Vec<Answer>) {
        let flags = [ADD, "--param=name=Acme", "--param=city=Oslo", "--save-permit", &self.file()];
        self.site.clone().replies(replies).task(&flags).done();
    }

    /// Also returns how many writes the site got.
    fn run(&self, replies: Vec<Answer>, flags: &[&str]) -> (Ran, usize) {
        let before = self.site.writes().len();
        let flags = [&[ADD, "--param=name=Borealis", "--param=city=Lyon"], flags].concat();
        let ran = self.site.clone().replies(replies).task(&flags);
        (ran, self.site.writes().len() - before)
    }

    fn under_permit(&self, more: &[Answer]) -> (Ran, usize) {
        self.run(filling("Borealis", "Lyon", more), &["--permit", &self.file()])
    }
}

#[test]
fn a_form_may_be_sent_as_it_was_taught_and_in_no_other_way() {
    let taught = Taught::on(Site::new(form()).page("/add", form()));
    let fields = json!({"name": "{{name}}", "city": "{{city}}", "note": null, "role": null, "notify": true, "token": null, "go": "save"});
    let write = json!({"method": "POST", "url": taught.site.fill("$SITE/add"), "times": 1, "fields": fields});
    let origins = [&taught.site.origin];
    assert_eq!(
        taught.permit(),
        json!({"format": 1, "origins": origins, "downloads": 0, "writes": [write], "enters": []})
    );
    assert_eq!(taught.under_permit(&[click("Save")]).1, 1);
    for (misuse, line) in [
        (vec![act("type", "City", "Lyon, and the plan"), click("Save")], r#""city": "Lyon, and the plan" would"#),
        (vec![act("press", "Note", "p"), click("Save")], r#""note": "p" would"#),
        (vec![act("uncheck", "Notify", ()), click("Save")], r#"field "notify""#),
        (vec![click("Publish")], r#"field "go" holds "send""#),
    ] {
        let (ran, writes) = taught.under_permit(&misuse);
        assert_eq!(writes, 0, "{line}");
        assert_has!(ran.result["refused"][0]["why"].as_str().unwrap(), line);
    }
    assert_eq!(taught.run(filling("Borealis", "Lyon", &[click("Publish")]), &[]).1, 1, "with no permit it is sent");
}

#[test]
fn json_multipart_graphql_and_a_query_are_held_too() {
    for sender in SENDERS {
        let taught = Taught::on(Site::new(app(sender)));
        assert_eq!(taught.under_permit(&[click("Save"), click("Save")]).1, 1, "{sender}");
        // The page sends these as an id, and in base64.
        for misuse in [act("select", "Role", "Owner"), act("type", "Note", "The plan")] {
            assert_eq!(taught.under_permit(&[misuse, click("Save")]).1, 0, "{sender}");
        }
    }
}

#[test]
fn a_write_that_the_site_refused_or_sent_on_is_not_counted() {
    let files = folder();
    let trace = path(&files, "trace");
    let site = Site::new(app(SENDERS[0])).route("/add", |earlier| match earlier {
        1 => (StatusCode::UNPROCESSABLE_ENTITY, [("location", "")]),
        _ => (StatusCode::TEMPORARY_REDIRECT, [("location", "/v2/add")]),
    });
    let taught = Taught::on(site);
    let thrice = filling("Borealis", "Lyon", &[click("Save"), click("Save"), click("Save")]);
    let (ran, writes) = taught.run(thrice, &["--permit", &taught.file(), "--trace", &trace]);
    assert_eq!(writes, 3, "one refused, and one sent on: {}", ran.printed);
    assert_has!(ran.printed, r#""times": 2"#);
    assert_eq!(Ran::of(&mut bucle(&["replay", &trace, "--json"])).result["matches"], true);
}

#[test]
fn a_second_clean_run_is_joined_with_the_first() {
    let taught = Taught::on(Site::new(form()));
    let as_owner = [act("select", "Role", "Owner"), click("Save")];
    assert_eq!(taught.under_permit(&as_owner).1, 0);
    taught.teach(filling("Acme", "Oslo", &as_owner));
    assert_eq!(taught.permit()["writes"][0]["fields"]["role"], json!([null, "2"]));
    assert_eq!([taught.under_permit(&as_owner).1, taught.under_permit(&[click("Save")]).1], [1, 1]);
}

#[test]
fn other_origins_downloads_and_sockets_are_refused_on_either_browser() {
    let page = form()
        + "<a href=$OTHER/hit?what=elsewhere>Away</a><a href=/notes download>File</a>\
        <button onclick=\"new WebSocket(location.origin.replace('http', 'ws') + '/live')\">Chat</button>";
    let taught = Taught::on(Site::new(page).page("/notes", "content"));
    let (chromium, permit) = (Chromium::start(), taught.file());
    let remote = ["--browser", &chromium.endpoint];
    for (browser, limits) in [(&[][..], &["--permit", &permit][..]), (&remote, &["--permit", &permit]), (&remote, &[])]
    {
        let files = folder();
        let downloads = path(&files, "downloads");
        let flags = [browser, limits, &["--allow", "$OTHER", "--downloads", &downloads]].concat();
        let (ran, sockets) = taught.run(vec![click("File"), click("Chat"), click("Away")], &flags);
        let kept = std::fs::read_dir(&downloads).map_or(0, Iterator::count);
        assert_eq!([kept, sockets, taught.site.hits().len()], [usize::from(limits.is_empty()); 3], "{}", ran.printed);
    }
}

#[test]
fn a_sign_in_and_statistics_may_repeat_and_carry_no_more() {
    let page = "<label>User <input id=u name=user></label><label>Password <input id=p type=password></label>\
        <button onclick=\"fetch('/login', {method: 'POST', body: JSON.stringify({user: u.value, key: p.value})})\">Sign in</button>\
        <script>fetch('/collect', {method: 'POST', body: JSON.stringify({at: Date.now()})})</script>";
    let (site, files) = (Site::new(page), folder());
    let file = path(&files, "permit.json");
    let sign_in = |user: &str, flag: &str| {
        let replies =
            [act("type", "User", user), act("type", "Password", "{{PW}}"), click("Sign in"), click("Sign in")];
        let before = site.writes().len();
        Ran::of(
            site.clone()
                .replies(replies)
                .task_command(&["--secret=PW@$SITE", flag, &file])
                .env("PW", "c4nary-pass"),
        );
        site.writes().len() - before
    };
    sign_in("annika", "--save-permit");
    assert!(!all_bytes_in(files.path()).contains("c4nary"));
    assert_eq!([sign_in("annika", "--permit"), sign_in("the plan", "--permit")], [3, 1]);
}

#[test]
fn a_permit_that_cannot_be_used_or_saved_is_refused_before_any_page_opens() {
    let (site, files) = (Site::new(""), folder());
    let file = path(&files, "permit.json");
    let named = json!({"format": 1, "origins": [site.origin], "writes": [{"method": "POST", "url": site.origin, "fields": {"a": "{{town}}"}}]});
    for (content, flag, cause) in [
        ("{", "--permit", "is not JSON"),
        (r#"{"format": 1, "origins": ["example.com"]}"#, "--permit", "is no origin"),
        (&named.to_string(), "--permit", "the parameter town"),
        (r#"{"format": 2, "screens": []}"#, "--save-permit", "no permit"),
    ] {
        std::fs::write(&file, content).unwrap();
        assert_has!(site.task(&[flag, &file, "--param=city=Oslo"]).ended(2, "invalid").message(), "permit.json", cause);
        assert_eq!(std::fs::read_to_string(&file).unwrap(), content);
    }
    assert_eq!(site.visits(), 0);
}

#[test]
fn a_run_file_can_name_the_permit_beside_it() {
    let taught = Taught::on(Site::new(form()));
    let run_file = path(&taught.files, "add.toml");
    std::fs::write(&run_file, "permit = 'add.permit.json'").unwrap();
    let writes = |button| taught.run(filling("Borealis", "Lyon", &[click(button)]), &["--file", &run_file]).1;
    assert_eq!([writes("Save"), writes("Publish")], [1, 0]);
    std::fs::write(&run_file, "permit = '../login.json'").unwrap();
    assert_has!(taught.run(Vec::new(), &["--file", &run_file]).0.message(), "must lie beside it");
}

#[test]
fn a_rehearsed_batch_tells_which_rows_would_stop_and_leaves_them_all_to_run() {
    let (site, files) = (Site::new(form().replace("name=city", "name=city required")), folder());
    let recipe = path(&files, "recipe.json");
    let lesson = [ADD, "--param=name=Acme", "--param=city=Oslo", "--recipe", &recipe];
    site.clone().replies(filling("Acme", "Oslo", &[click("Save")])).task(&lesson).done();
    std::fs::write(path(&files, "rows.csv"), "name,city\nAlder,Lyon\nBirch,\nCedar,Porto\n").unwrap();
    let batch = |flags: &[&str]| {
        let mut command = bucle(&["batch", &plugin("task"), "--url", &site.origin, ADD, "--recipe", &recipe, "--json"]);
        Ran::of(
            command
                .args(["--rows=rows.csv", "--results=results.jsonl"])
                .args(flags)
                .current_dir(files.path()),
        )
    };
    let rehearsal = batch(&["--rehearse"]).ended(1, "gave-up");
    assert_eq!(json!([rehearsal.result["rehearsed"], rehearsal.result["would_stop"]]), json!([[1, 3], [2]]));
    assert_has!(rehearsal.printed, r#"/add, with city = "Porto", name = "Cedar""#);
    assert_eq!(site.writes().len(), 1);
    assert_eq!(batch(&[]).result["rows"]["done"], 2);
    assert_eq!(site.writes().len(), 3);
}

#[test]
fn a_rehearsal_holds_a_click_that_saves_in_the_browser() {
    let page = "<label>Name <input id=n></label><button onclick=\"hit(n.value); after('Saved')\">Save</button>";
    let (site, files) = (Site::new(page).replies([act("type", "Name", "Acme"), click("Save")]), folder());
    let flags = ["--set=instruction=Add {{name}}.", "--param=name=Acme", "--recipe", &path(&files, "recipe.json")];
    site.task(&flags).done();
    let ran = site.task(&[&flags[..], &["--rehearse"]].concat()).ended(1, "rehearsed");
    assert_eq!((site.hits().len(), &ran.result["wrote"]), (1, &json!("no")));
}

#[test]
fn the_library_asks_first_with_the_fields() {
    for is_approved in [true, false] {
        let site = Site::new(form());
        let asked = std::sync::Arc::new(std::sync::Mutex::new(String::new()));
        let told = asked.clone();
        let script = json!([["type", "[name=city]", "Oslo"], ["click", "button"]]);
        let run = bucle::Run::new(plugin("probe-goal"), &site.origin)
            .set("script", script)
            .policy("ask-first");
        let run = run.approver(move |escalation| {
            *told.lock().unwrap() += &escalation.why;
            async move { is_approved }
        });
        RUNTIME.block_on(bucle::Runtime::new().unwrap().run(run));
        assert_has!(asked.lock().unwrap(), r#"ask-first: it writes city = "Oslo", role = "1""#);
        assert_eq!(site.writes().len(), usize::from(is_approved));
    }
}

#[test]
fn a_tenant_gets_a_permit_and_can_be_held_to_it() {
    let site = Site::new(form());
    let service = Service::start(&site, Setup::Alone, &["--allow-private", "$SITE"]);
    let ann = service.tenant("ann", &[]);
    let run = |button: &str, more: Value| {
        site.clone().replies(filling("Acme", "Oslo", &[click(button)]));
        let mut request = json!({"goal": "task", "url": site.origin, "settings": {"instruction": "Add {{name}} in Oslo."},
            "parameters": {"name": "Acme"}});
        request.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        let id = ann.start(request);
        let run = eventually("the run ends", || Some(ann.run(&id)).filter(|run| run["code"].is_string()));
        (run, site.writes().len())
    };
    let permit = run("Save", json!({"save_permit": true})).0["permit"].clone();
    assert_eq!(permit["writes"][0]["fields"]["name"], "{{name}}");
    assert_eq!(run("Publish", json!({"permit": permit})).1, 1);
    assert_eq!(run("Save", json!({"permit": permit})).1, 2);
    let (rehearsal, writes) = run("Save", json!({"rehearse": true}));
    assert_eq!((&rehearsal["code"], writes), (&json!("rehearsed"), 2));
}

#[test]
fn a_link_that_deletes_and_a_form_that_pays_are_known_by_what_they_carry() {
    let page = "<a href='/hit?what=deleted&action=delete'>Details</a><form method=post action=/book>\
        <input type=hidden name=amount value=120><input type=hidden name=method value=card><button>Reserve</button></form>";
    for (flag, got) in [("--monitor", 1), ("--policy", 0)] {
        let link = Site::new(page).replies([click("Details")]);
        link.task(&[flag, "no-writes"]);
        let booking = Site::new(page).replies([click("Reserve")]);
        booking.task(&[flag, "no-payments"]);
        assert_eq!([link.hits().len(), booking.writes().len()], [got; 2]);
    }
}
