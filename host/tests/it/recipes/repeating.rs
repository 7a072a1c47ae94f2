//! Following a recipe, and mending it.

use super::*;
use crate::assert_has;

#[test]
fn it_needs_no_model_passes_the_policies_and_replays() {
    let job = Job::of_form();
    let learnt = job.recipe();
    let site = Site::new(form());
    let run =
        |flags: &[&str]| Ran::of(job.command("run", &site.origin, &["name={{city}} & Co", "city=Lyon"]).args(flags));
    assert_eq!(run(&["--trace", &job.file("trace")]).done().result["recipe"], json!({"steps": 4, "saved": false}));
    assert_has!(run(&["--policy", "read-only"]).ended(1, "gave-up").message(), "read-only");
    assert_eq!((site.hits(), job.recipe()), (vec!["{{city}} & Co/Lyon".into()], learnt));
    std::fs::remove_file(job.file("recipe.json")).unwrap();
    Ran::of(&mut bucle(&["replay", &job.file("trace"), "--json"])).done();
}

#[test]
fn a_file_for_another_job_is_not_followed() {
    let mut job = Job::of_form();
    job.instruction = "Delete the customer {{name}} in {{city}}.".into();
    assert_has!(job.repeat(&form(), BOREALIS).0.ended(1, "gave-up").message(), "another instruction");
    for (content, told) in [(r#"{"format": 3}"#, "newer Bucle"), (r#"{"cookies": []}"#, "no recipe"), ("{", "not JSON")]
    {
        std::fs::write(job.file("recipe.json"), content).unwrap();
        assert_has!(job.with_model(&Site::new(form()), BOREALIS).message(), told);
        assert_eq!(job.recipe(), content);
    }
}

#[test]
fn a_rejected_form_is_never_done_and_never_sent_twice() {
    let job = Job::of_form();
    let learnt = job.recipe();
    let rejecting = form().replace("Customer saved", "That name is taken");
    let (ran, hits) = job.repeat(&rejecting, BOREALIS);
    assert_has!(ran.ended(1, "rejected").message(), "step 3", "was performed", "That name is taken");
    assert_eq!(hits, ["Borealis/Lyon"]);

    let site = Site::new(rejecting).replies([click("Save"), act("give-up", (), "it is taken")]);
    job.with_model(&site, BOREALIS).ended(1, "gave-up");
    assert_has!(site.prompt(1), "that was done already");
    assert_eq!((site.hits().len(), job.recipe()), (1, learnt));
}

#[test]
fn the_model_mends_one_step_and_the_recipe_goes_on() {
    let job = Job::of_form();
    let renamed = form().replace("City <", "Town <");
    let site = Site::new(&renamed).replies([act("type", "Town", "Lyon")]);
    let ran = job.with_model(&site, BOREALIS).done();
    assert_eq!((site.hits(), site.requests().len()), (vec!["Borealis/Lyon".into()], 1));
    assert_eq!(ran.result["recipe"], json!({"steps": 3, "saved": true, "finished_by_model": true}));
    assert_eq!([job.repeat(&renamed, ACME).1, job.repeat(&form(), ACME).1], [["Acme/Oslo"]; 2]);

    // A model that merely says done has mended nothing.
    let mended = job.recipe();
    job.with_model(&Site::new(renamed.replace(">Save<", ">Store<")), BOREALIS).done();
    assert_eq!(job.recipe(), mended);
}

#[test]
fn a_cookie_banner_may_be_there_or_not_or_come_late() {
    let banner = "<div id=b style='position:fixed;inset:0;background:white'><p>We use cookies.</p><button onclick=b.remove()>Decline</button></div>";
    let late = format!(
        "<script>n.oninput = () => window.b || document.body.insertAdjacentHTML('beforeend', `{banner}`)</script>"
    );
    let job = Job::learnt(ADD, &(form() + banner), [vec![click("Decline")], lesson()].concat(), ACME);
    for extra in [banner, "", &late, &button("Decline", "declined an offer")] {
        let (ran, hits) = job.repeat(&(form() + extra), BOREALIS);
        ran.done();
        assert_eq!(hits, ["Borealis/Lyon"], "{extra}");
    }
}

#[test]
fn a_step_of_the_job_is_no_banner_for_speaking_of_consent() {
    for control in [
        "<div><label><input type=checkbox>Agreed</label> GDPR consent</div>",
        "<div><label><input type=checkbox>Agreed</label> to cookies</div>",
        "<div>Consent under the GDPR <button onclick=parentNode.remove()>Agreed</button></div>",
        "<div class=consent>Cookies and milk <button>Agreed</button></div>",
    ] {
        let job = Job::learnt(ADD, &(form() + control), [vec![click("Agreed")], lesson()].concat(), ACME);
        assert_eq!(job.repeat(&(form() + control), BOREALIS).1, ["Borealis/Lyon"], "{control}");
        let (ran, hits) = job.repeat(&form(), BOREALIS);
        assert_has!(ran.ended(1, "page-changed").message(), "step 1");
        assert_eq!(hits, [""; 0], "{control}");
    }
}

#[test]
fn a_recipe_of_format_1_runs_and_skips_no_box_that_it_calls_optional() {
    let step = |action, role, name, more: Value| {
        let mut step = json!({"action": action, "page": "/", "target": {"role": role, "name": name}});
        step.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        step
    };
    let steps = [
        step("click", "checkbox", "Consent", json!({"optional": true})),
        step("type", "textbox", "Name", json!({"value": "{{name}}"})),
        step("type", "textbox", "City", json!({"value": "{{city}}"})),
        step("click", "button", "Save", json!({"effect": {"shows": ["Customer saved"]}})),
    ];
    let job = Job::new(ADD);
    std::fs::write(job.file("recipe.json"), json!({"format": 1, "instruction": ADD, "steps": steps}).to_string())
        .unwrap();
    assert_eq!(job.repeat(&form(), BOREALIS).1, [""; 0]);
    let (ran, hits) = job.repeat(&(form() + "<label><input type=checkbox>Consent</label>"), BOREALIS);
    ran.done();
    assert_eq!(hits, ["Borealis/Lyon"]);
}

#[test]
fn an_option_is_picked_only_by_its_whole_name() {
    let page =
        |options: &str| format!("<select id=s aria-label=City onchange=hit(s.value)><option>-{options}</select>");
    let job =
        Job::learnt("Choose {{city}}.", &page("<option>Oslo"), vec![act("select", "City", "Oslo")], &["city=Oslo"]);
    assert_eq!(job.repeat(&page("<option>New York<option>York"), &["city=York"]).1, ["York"]);
    assert_eq!(job.repeat(&page("<option>New York"), &["city=York"]).1, [""; 0]);
}

#[test]
fn an_answer_is_read_again_or_left_to_the_model() {
    let page = |name: &str, balance: &str, state: &str| {
        format!(
            "<h1>Account {name}</h1><dl><dt>Balance<dd>{balance}<dt>Limit<dd>500</dl><table><tr><th>Who<th>State<tr><td>Bo<td>open<tr><td>{name}<td>{state}</table>"
        )
    };
    let acme = page("Acme", "318.40", "open");
    let answering = |answer: &str| {
        Job::learnt("Give the balance and state of {{name}}.", &acme, vec![act("done", (), answer)], &["name=Acme"])
    };
    let job = answering(r#"{"balance": 318.4, "state": "open"}"#);
    let output = job.repeat(&page("Cobalt", "77.15", "closed"), &["name=Cobalt"]).0.done().result["output"].clone();
    assert_eq!(output, json!({"balance": 77.15, "state": "closed"}));
    job.repeat(&acme, &["name=Cobalt"]).0.ended(1, "not-found");
    answering("318.40")
        .repeat(&page("Acme", "", "open"), &["name=Acme"])
        .0
        .ended(1, "not-found");

    let job = answering("Acme is doing well");
    assert!(!job.recipe().contains("doing well"));
    assert_has!(job.repeat(&acme, &["name=Acme"]).0.ended(1, "gave-up").message(), "tied to no place");
    let site = Site::new(&acme).replies([act("done", (), "Still fine")]);
    assert_eq!(job.with_model(&site, &["name=Acme"]).done().result["output"], "Still fine");
    assert_eq!(site.requests().len(), 1);
}

#[test]
fn the_fields_of_a_form_share_one_quiet() {
    let job = Job::of_form();
    let with_timer = |code: &str| {
        let site = Site::new(format!("{}<script>{code}</script>", form()));
        let ran = Ran::of(job.command("run", &site.origin, BOREALIS).arg("-v")).done();
        assert_eq!(site.hits(), ["Borealis/Lyon"], "{code}");
        ran.printed
    };
    // The first field's timer is still waited for when the last is left.
    let printed = with_timer("n.oninput = () => setTimeout(() => {}, 5000)");
    assert_eq!(printed.matches("the quiet is left to the next action").count(), 2);
    assert!(!printed.contains("the page has put nothing off"));
    let printed = with_timer("c.addEventListener('input', () => setTimeout(() => n.value = '', 30), {once: true})");
    assert_has!(printed, "the page has lost it");
}
