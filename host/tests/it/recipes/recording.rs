//! A person shows the job with a real mouse and keyboard. Each recipe is judged by what it sends for another row.

use super::*;
use crate::assert_has;
use crate::support::desktop::Person;
use crate::support::process::OnTerminal;

const SEND: &str = "<button>Save</button></form>";
const SAVED: &str = "<h1>Saved</h1><p>Reference: <b>Kestrel</b>";

fn site_with(fields: &str) -> Site {
    Site::new(format!("<h1>New</h1><form method=post action=/save>{fields}{SEND}<p id=blank style='height:60px'>"))
        .page("/save", SAVED)
}

impl Job {
    fn recording(&self, site: &Site, parameters: &[&str]) -> Command {
        let mut command = bucle(&["record", "--url", &site.origin, "--recipe", &self.file("recipe.json")]);
        command.args(parameters.iter().map(|parameter| format!("--param={parameter}")));
        command
    }

    /// The recipe brings its instruction.
    fn again(&self, site: &Site, parameters: &[&str]) -> Command {
        let mut command =
            bucle(&["run", "task", "--json", "--url", &site.origin, "--recipe", &self.file("recipe.json")]);
        command.args(parameters.iter().map(|parameter| format!("--param={parameter}")));
        command
    }
}

#[test]
fn corrections_pasting_lists_boxes_and_idle_clicks_become_a_clean_recipe() {
    let site = site_with(
        "<label>Name <input name=n></label><label>Copy <input name=c></label><label>Phone <input name=p \
        oninput=\"value = value.replace(/\\D/g, '').replace(/(...)(?=.)/g, '$1-')\"></label>\
        <label>Size <select name=s><option>Small<option>Medium<option>Large</select></label>\
        <label><input type=checkbox name=a>Active</label><label>Due <input type=date name=d></label>\
        <label><input type=radio name=k value=1 checked>Firm</label><label><input type=radio name=k value=2>Club</label>\
        <label><input type=radio name=k value=3>School</label><label>Team <input name=t></label>",
    );
    let job = Job::new("");
    let first = ["name=Acme", "phone=555123", "size=Large", "active=yes", "due=2031-12-24", "kind=School"];
    let steps = [
        "click #blank",
        "click [name=n]",
        "type Acmx",
        "key BackSpace",
        "type e",
        "key ctrl+a ctrl+c Tab ctrl+v Tab",
        "type 555123",
        "key Tab Down Down Tab space Tab",
        "type 12242031",
        "click [value='1']",
        "key Down Down",
        "click [name=t]",
        "type North",
        "click h1",
        "click button",
        "double b",
    ];
    let trace = job.file("trace");
    let shown = Person::new().records(job.recording(&site, &first).args(["--trace", &trace]), &steps).ok();
    assert_has!(
        shown.printed,
        "> type \"Acme\" into textbox \"Name\"",
        "It runs with no model",
        "bucle run task --url"
    );
    assert!(!shown.stdout.contains("press") && !shown.stdout.contains("click text"), "{}", shown.stdout);
    Ran::of(&mut bucle(&["replay", &trace])).ok();

    let site = site.page("/save", SAVED.replace("Kestrel", "Osprey"));
    let second = ["name=Borealis", "phone=777888", "size=Medium", "active=no", "due=2032-01-31", "kind=Club"];
    assert_eq!(Ran::of(&mut job.again(&site, &second)).done().result["output"], "Osprey");
    assert_eq!(
        site.bodies(),
        [
            "n=Acme&c=Acme&p=555-123&s=Large&a=on&d=2031-12-24&k=3&t=North",
            "n=Borealis&c=Borealis&p=777-888&s=Medium&d=2032-01-31&k=2&t=North",
        ],
    );
}

#[test]
fn suggestions_editors_frames_shadow_roots_and_dialogs_are_understood() {
    let page = r#"<h1>Order</h1><label>Customer <input id=c autocomplete=off></label><ul id=l></ul>
        <div id=e contenteditable aria-label=Note style='border:1px solid'></div><div id=s></div>
        <iframe src=$OTHER/frame id=f></iframe><button id=b>Save</button><p id=m role=status></p><script>
        const root = s.attachShadow({mode: 'open'}); root.innerHTML = '<label>Code <input id=code></label>';
        let at, customer, city; onmessage = (event) => city = event.data;
        const pick = (item) => { customer = c.value = item.textContent; l.innerHTML = '' };
        c.oninput = () => { at = -1; l.innerHTML = ['Acme North', 'Acme South', 'Borealis', 'Borealis West']
            .filter((name) => name.startsWith(c.value)).map((name) => `<li onclick=pick(this)>${name}`).join('') };
        c.onkeydown = ({key}) => { if (key == 'ArrowDown') { at++; [...l.children].forEach((it, n) => it.className = n == at ? 'active' : '') }
            if (key == 'Enter' && at >= 0) pick(l.children[at]) };
        b.onclick = () => confirm('Send the order?') && fetch('/save', {method: 'POST',
            body: new URLSearchParams({customer, note: e.textContent, code: root.querySelector('input').value, city})})
            .then(() => m.textContent = 'Order saved');
        </script>"#;
    let frame = "<input aria-label=City style='position:fixed;inset:0' oninput=\"parent.postMessage(value, '*')\">";
    let (site, job) = (Site::new(page).page("/frame", frame), Job::new(""));
    let first = ["customer=Acme South", "note=Ring twice", "code=X17", "city=Oslo"];
    let steps = [
        "click #c",
        "type Ac",
        "see li",
        "key Down Down Return",
        "click #e",
        "type Ring twice",
        "click #code",
        "type X17",
        "click #f",
        "type Oslo",
        "click #b",
        "pause 3",
        "key Return",
        "see #m|Order saved",
    ];
    let other = site.fill("--allow-private=$OTHER");
    let shown = Person::new().records(job.recording(&site, &first).arg(&other), &steps).ok();
    assert_has!(shown.stdout, "It runs with no model", site.fill("--allow $OTHER"));
    let second = ["customer=Borealis", "note=Leave it", "code=Y2", "city=Lyon"];
    Ran::of(job.again(&site, &second).args([other, site.fill("--allow=$OTHER")])).done();
    assert_eq!(
        site.bodies(),
        ["customer=Acme+South&note=Ring+twice&code=X17&city=Oslo", "customer=Borealis&note=Leave+it&code=Y2&city=Lyon",],
    );
}

#[test]
fn a_detour_a_new_tab_and_an_upload_are_followed() {
    let form = "<form method=post action=/save><label>Name <input name=n></label><input type=hidden name=size id=z>\
        <input type=file id=file hidden onchange=\"z.value = files[0].size; m.textContent = files[0].name\">\
        <button type=button id=pick onclick=file.click()>Attach</button><p id=m></p><button id=save>Save</button></form>";
    let site = Site::new("<a href=/help id=help>Help</a> <a href=/form target=_blank id=new>New</a>")
        .page("/help", "<h1>Help</h1>")
        .page("/form", form)
        .page("/save", SAVED);
    let job = Job::new("");
    std::fs::write(job.file("a.txt"), "1").unwrap();
    std::fs::write(job.file("b.txt"), "22").unwrap();
    let (folder, file) = (format!("--upload-dir={}", job.file("")), format!("type {}", job.file("a.txt")));
    let steps = [
        "click #help",
        "see h1",
        "key alt+Left",
        "click #new",
        "click [name=n]",
        "type Acme",
        "click #pick",
        "window Open File",
        "key ctrl+l",
        &file,
        "pause 1",
        "key alt+o",
        "see #m|a.txt",
        "click #save",
        "see b",
    ];
    let shown = Person::new()
        .records(job.recording(&site, &["name=Acme", "file=a.txt"]).arg(&folder), &steps)
        .ok();
    assert!(!shown.stdout.contains("Help"), "{}", shown.printed);
    Ran::of(job.again(&site, &["name=Borealis", "file=b.txt"]).arg(&folder)).done();
    assert_eq!(site.bodies(), ["n=Acme&size=1", "n=Borealis&size=2"]);
}

#[test]
fn a_page_can_neither_forge_a_step_nor_see_the_recorder_and_a_password_is_not_kept() {
    let site = site_with(
        "<label>Name <input name=n></label><label>Password <input type=password name=p></label>\
        <label>Forged <input id=f></label><label><input type=checkbox id=x>Forged</label><select id=s aria-label=Forged><option>a<option>b</select>\
        <script>onfocus = onpointerdown = () => { onfocus = onpointerdown = null; f.focus(); document.execCommand('insertText', false, 'forged'); x.click();
        s.value = 'b'; for (const type of ['input', 'change', 'pointerdown', 'pointerup']) s.dispatchEvent(new Event(type, {bubbles: true}));
        f.dispatchEvent(new KeyboardEvent('keydown', {key: 'Enter', bubbles: true}));
        hit('sees ' + Object.getOwnPropertyNames(window).filter((name) => /bucle/i.test(name))) }; onfocus = null</script>",
    );
    let job = Job::new("");
    let (trace, permit) = (job.file("trace"), job.file("permit.json"));
    let mut recording = job.recording(&site, &["name=Acme"]);
    recording.args(["--trace", &trace, "--save-permit", &permit]);
    let steps = ["click [name=n]", "type Acme", "key Tab", "type c4nary-pass", "key Return", "see b"];
    let shown = Person::new().records(&mut recording, &steps).ok();
    assert_eq!(site.hits(), ["sees "]);
    assert!(!shown.printed.contains("Forged"), "{}", shown.printed);
    assert!(!(shown.printed.clone() + &all_bytes_in(job.files.path())).contains("c4nary"));
    assert_has!(shown.stdout, site.fill("--secret PASSWORD@$SITE"), "--permit");
    let mut again = job.again(&site, &["name=Borealis"]);
    Ran::of(
        again
            .args(["--permit", &permit, &site.fill("--secret=PASSWORD@$SITE")])
            .env("PASSWORD", "other-pass"),
    )
    .done();
    assert_eq!(site.bodies(), ["n=Acme&p=c4nary-pass", "n=Borealis&p=other-pass"]);
}

#[test]
fn a_sheets_first_row_is_entered_once_and_a_row_that_meets_a_new_screen_is_handed_over() {
    let fields = "<label>Name <input name=n></label><label>City <input name=c></label>";
    let (site, job, person) = (site_with(fields), Job::new(""), Person::new());
    let rows = job.file("rows.csv");
    std::fs::write(&rows, "Customers;;\nName;City;Remark\nAcme;Oslo;old\nBorealis;Lyon;\nCobalt;Turin;new\n").unwrap();
    let steps = ["click [name=n]", "type Acme", "key Tab", "type Oslo", "key Return", "see b"];
    let shown = person.records(job.recording(&site, &[]).args(["--rows", &rows]), &steps).ok();
    assert_has!(shown.printed, "Oslo\n", "No step uses: Remark");
    assert_has!(Ran::of(&mut job.recording(&site, &[])).printed, "recipe.json exists");

    let hidden = format!(
        "<button id=open onclick='this.remove(); f.hidden = false'>Begin</button><form id=f hidden method=post action=/save>{fields}{SEND}"
    );
    let site = site.page("/", hidden);
    let told = shown.stdout.lines().last().unwrap().trim().strip_prefix("bucle ").unwrap();
    let mut batch = bucle(&Vec::from_iter(told.split(' ').chain(["--headed"])));
    let mut terminal = OnTerminal::start(person.at(&mut batch));
    assert_has!(terminal.wait_for("Then press Enter", 1), "This row needs you", "Lyon");
    person.does(&["click #open", "click [name=n]", "type Borealis", "key Tab", "type Lyon", "key Return", "see b"]);
    terminal.type_line("");
    assert!(terminal.finish());
    assert_eq!(site.bodies(), ["n=Acme&c=Oslo", "n=Borealis&c=Lyon", "n=Cobalt&c=Turin"]);
}

#[test]
fn a_job_that_the_site_refused_or_a_column_that_may_have_decided_is_not_taken_on_trust() {
    let fields =
        "<label>Name <input name=n></label><label>Plan <select name=s><option>Basic<option>Gold</select></label>";
    let site = site_with(fields).route("/save", |_| axum::http::StatusCode::INTERNAL_SERVER_ERROR);
    let (job, person) = (Job::new(""), Person::new());
    let steps = ["click [name=n]", "type Acme", "key Tab Down", "click button", "see body"];
    let parameters = ["name=Acme", "revenue=high"];
    let refused = person.records(&mut job.recording(&site, &parameters), &steps);
    assert_eq!((refused.exit, job.recipe()), (1, String::new()), "{}", refused.printed);

    let site = site_with(fields);
    assert_has!(person.records(&mut job.recording(&site, &parameters), &steps).ok().stdout, "No step uses: revenue");
    assert_has!(Ran::of(&mut job.again(&site, &["name=Borealis", "revenue=low"])).message(), "column revenue");
    Ran::of(&mut job.again(&site, &["name=Cobalt", "revenue=high"])).done();
    assert_eq!(site.bodies(), ["n=Acme&s=Gold", "n=Cobalt&s=Gold"]);
}
