//! What goes into a recipe, and when none is written.

use super::*;
use crate::assert_has;

#[test]
fn it_holds_no_value_no_secret_and_no_detour() {
    let job = Job::new(ADD);
    let page = form() + "<input type=password aria-label=PIN><a href=/help>Help</a><button disabled>Check</button>";
    let detours = vec![
        click("Nothing"),
        click("Check"),
        click("Help"),
        act("back", (), ()),
        act("type", "Name", "Acne"),
        act("type", "PIN", "{{PIN}}"),
    ];
    let site = Site::new(page).replies([detours, lesson()].concat());
    let mut command = job.command("run", &site.origin, ACME);
    Ran::of(
        site.with_model(&mut command)
            .args(["--secret", &format!("PIN@{}", site.origin)])
            .env("PIN", "s3cret-pin"),
    )
    .done();
    let recipe: Value = serde_json::from_str(&job.recipe()).unwrap();
    let steps = recipe["screens"][0]["steps"]
        .as_array()
        .unwrap()
        .iter()
        .map(|step| json!([step["target"]["name"], step["value"]]));
    assert_eq!(
        Value::from_iter(steps),
        json!([["PIN", "{{PIN}}"], ["Name", "{{name}}"], ["City", "{{city}}"], ["Save", null]])
    );
    assert_eq!(recipe["format"], 2);
    assert!(["Acme", "Oslo", "s3cret"].iter().all(|value| !job.recipe().contains(value)));
}

#[test]
fn a_run_that_fails_or_is_in_doubt_writes_none() {
    let typing = |name, city| vec![act("type", "Name", name), act("type", "City", city), click("Save")];
    for (parameters, replies, told) in [
        (["name=Oslo", "city=Oslo"], typing("Oslo in Oslo", "-"), "have the same value"),
        (
            ["name=Acme", "city=Oslo"],
            vec![act("type", "Name", "Acme"), click("Save")],
            "no step uses the value of city",
        ),
        (["name=customer", "city=Oslo"], typing("customer", "customer in Oslo"), "also a word of the instruction"),
        (["name=Acme", "city=Oslo"], Vec::new(), "took no step"),
        (["name=Acme", "city=Oslo"], [lesson(), vec![act("give-up", (), "no luck")]].concat(), "no luck"),
    ] {
        let job = Job::new(ADD);
        assert_has!(job.with_model(&Site::new(form()).replies(replies), &parameters).printed, told);
        assert_eq!(job.recipe(), "");
    }
}

#[test]
fn equal_values_are_told_apart_by_their_fields_names() {
    let moves = vec![act("type", "Name", "Oslo"), act("type", "City", "Oslo"), click("Save")];
    let job = Job::learnt(ADD, &form(), moves, &["name=Oslo", "city=Oslo"]);
    assert_eq!(job.repeat(&form(), BOREALIS).1, ["Borealis/Lyon"]);
}

#[test]
fn a_value_that_the_model_worked_out_is_never_typed_again() {
    let page = form() + "<p>Your code is K-4711</p><input aria-label=Code oninput=hit('code')>";
    for worked_out in ["K-4711", "ACME", "2031-02-03"] {
        let job = Job::learnt(ADD, &page, [vec![act("type", "Code", worked_out)], lesson()].concat(), ACME);
        assert!(!job.recipe().contains(worked_out));
        let (ran, hits) = job.repeat(&page, BOREALIS);
        assert_has!(ran.ended(1, "gave-up").message(), "it takes a model");
        assert_eq!(hits, [""; 0]);
    }
}

#[test]
fn a_rejected_try_is_left_out() {
    let save = "<label><input type=checkbox id=t>Terms</label><p id=e role=alert></p><button onclick=\"e.textContent = t.checked ? '' : 'Accept the terms';\
        if (t.checked) { m.textContent = 'Customer saved' } hit(t.checked)\">Save</button>";
    let page = format!("{FIELDS}{save}");
    let job = Job::learnt(ADD, &page, [lesson(), vec![act("check", "Terms", ()), click("Save")]].concat(), ACME);
    let (ran, hits) = job.repeat(&page, BOREALIS);
    ran.done();
    assert_eq!(hits, ["true"]);
}

#[test]
fn parameters_are_checked_before_the_run() {
    let site = Site::new("");
    for (flags, told) in [
        (&["--param", "a=1", "--set", "instruction={{b}}"][..], "no parameter is given for {{b}}"),
        (&["--param", "a=1", "--param", "a=2"], "given twice"),
        (&["--param", "HOME=1", "--secret", "HOME@$SITE"], "both a secret and a parameter"),
        (&["--param", "a={{HOME}}", "--secret", "HOME@$SITE"], "names the secret"),
        (&["--param", "a=$SITE", "--url", "{{a}}"], "a parameter cannot open this URL"),
    ] {
        assert_has!(site.task(flags).ended(2, "invalid").message(), told);
    }
    assert_eq!(site.visits(), 0);
    site.task(&["--param", "a=$SITE", "--url", "{{a}}", "--allow-private", "$SITE"]).done();
}

#[test]
fn a_choice_that_the_model_worked_out_is_left_to_it_and_an_instructed_one_is_not() {
    let list = "<select aria-label=Country onchange=hit(value)><option>Country<option>France<option>Norway</select>";
    let radios = "<p><label><input type=radio name=k>France</label><label><input type=radio name=k onclick=hit('Norway')>Norway</label></p>";
    let suggestion =
        "<ul id=l></ul><script>c.oninput = () => l.innerHTML = `<li onclick=hit('Norway')>Norway`</script>";
    let field = "<input aria-label=Country onchange=hit(value)>";
    for (control, choice) in [
        (list, act("select", "Country", "Norway")),
        (radios, click("Norway")),
        (suggestion, click("Norway")),
        (field, act("type", "Country", "Norway")),
    ] {
        let page = form() + control;
        let repeat = |rest: &str| {
            let mut moves = lesson();
            moves.insert(2, choice.clone());
            Job::learnt(&format!("{ADD} {rest}"), &page, moves, ACME).repeat(&page, BOREALIS)
        };
        let (ran, hits) = repeat("Give its country.");
        assert_eq!(hits, [""; 0], "{control}");
        // A suggestion belongs to the value that brought it, whatever the instruction says.
        if control == suggestion {
            assert_has!(ran.ended(1, "bad-value").message(), "has no option in the recipe yet");
            continue;
        }
        assert_has!(ran.ended(1, "gave-up").message(), "it takes a model");
        assert_eq!(repeat("Its country is Norway.").1, ["Norway", "Borealis/Lyon"], "{control}");
        if [list, radios].contains(&control) {
            assert_eq!(repeat("Choose France or Norway, as fits.").1, [""; 0], "{control}");
        }
    }
}

#[test]
fn a_value_in_text_without_spaces_is_a_parameter() {
    let page = "<input id=n aria-label=氏名><p id=m role=status></p>\
        <button onclick=\"hit(n.value); m.textContent = `会員${n.value}様を登録しました`\">登録</button>";
    let job =
        Job::learnt("会員{{name}}を登録する", page, vec![act("type", "氏名", "鈴木"), click("登録")], &["name=鈴木"]);
    assert_has!(job.recipe(), "会員{{name}}様を登録しました");
    let (ran, hits) = job.repeat(page, &["name=高橋"]);
    ran.done();
    assert_eq!(hits, ["高橋"]);
}

#[test]
fn twins_that_do_the_same_or_lie_in_tables_of_their_own_can_be_told_apart() {
    let edit = "<p><a href=/edit onclick='f.hidden = false; return false'>Edit</a></p>";
    let active = |id| format!("<table><tr><td><label>Active <input type=checkbox id={id}></label></table>");
    let page = format!(
        "{edit}{edit}<div id=f hidden>{}{}<button onclick='hit([a.checked, b.checked]); this.after(`Saved`)'>Save</button></div>",
        active("a"),
        active("b")
    );
    let lesson = vec![act("click", 1, ()), act("check", 4, ""), click("Save")];
    let job = Job::learnt("Edit it. Active: {{active}}.", &page, lesson, &["active=yes"]);
    let (ran, hits) = job.repeat(&page, &["active=x"]);
    ran.done();
    assert_eq!(hits, ["false,true"]);
}

#[test]
fn a_lesson_whose_page_dropped_a_value_makes_no_recipe() {
    for (on_input, is_learnt) in [("", true), ("c.value = ``", false)] {
        let page = format!(
            "<input id=c aria-label=City><input id=n aria-label=Name oninput='{on_input}'>\
            <button onclick='fetch(`/add`, {{method: `POST`, body: JSON.stringify([n.value, c.value])}})'>Save</button>"
        );
        let lesson = vec![act("type", "City", "Oslo"), act("type", "Name", "Acme"), click("Save")];
        let ran = Job::new(ADD).with_model(&Site::new(&page).page("/add", "").replies(lesson), ACME).done();
        assert_eq!(ran.result["recipe"]["saved"], is_learnt, "{}", ran.printed);
        assert_eq!(ran.printed.contains("had dropped the value of city"), !is_learnt);
    }
}

#[test]
fn a_complaint_with_a_button_to_close_it_is_not_learnt_as_success() {
    let page = format!(
        "{FIELDS}<div id=a role=alert hidden><button aria-label=Close style=float:right>×</button>A price is required.</div>\
        <button onclick='a.hidden = false'>Save</button>"
    );
    let ran = Job::new(ADD).with_model(&Site::new(&page).replies(lesson()), ACME);
    assert_has!(ran.printed, "the site did not take what the job sent");
}

#[test]
fn a_box_can_be_instructed_by_its_caption() {
    let page = form()
        + "<table><tr><th>Send notification<td><label><input type=checkbox checked onchange=hit(checked)>Mail them now</label></table>";
    for (rest, hits) in [("Send no notification.", &["false", "Borealis/Lyon"][..]), ("", &[])] {
        let mut moves = lesson();
        moves.insert(2, act("uncheck", "Mail them now", ()));
        assert_eq!(Job::learnt(&format!("{ADD} {rest}"), &page, moves, ACME).repeat(&page, BOREALIS).1, hits);
    }
}

#[test]
fn a_hover_that_brings_a_control_into_reach_is_kept() {
    let row = |name| {
        format!(
            "<tr><td><a href=/{name}>{name}</a> <button onclick=\"hit('{name}'); this.after('Archived')\">Archive</button>"
        )
    };
    let page = format!(
        "<style>button {{position: relative; left: -9999em}} tr:hover button {{position: static}}</style><table>{}{}</table>",
        row("Acme"),
        row("Borealis")
    );
    let job =
        Job::learnt("Archive {{name}}.", &page, vec![act("hover", "Acme", ()), act("click", 2, ())], &["name=Acme"]);
    assert_eq!(job.repeat(&page, &["name=Borealis"]).1, ["Borealis"]);
}

#[test]
fn a_heading_that_has_a_value_by_chance_is_not_expected_of_other_rows() {
    let page = format!("<h2>Weather in Oslo</h2>{}", form());
    assert_eq!(Job::learnt(ADD, &page, lesson(), ACME).repeat(&page, BOREALIS).1, ["Borealis/Lyon"]);
}

#[test]
fn a_lesson_that_ends_in_a_failed_step_with_nothing_sent_makes_no_recipe() {
    let page = form() + "<input aria-label=Price oninput='value = ``'>";
    let moves = vec![act("type", "Name", "Acme"), act("type", "City", "Oslo"), act("type", "Price", "1")];
    let ran = Job::new(ADD).with_model(&Site::new(&page).replies(moves), ACME);
    assert_has!(ran.printed, "its last step failed, and nothing was sent");
}

#[test]
fn a_search_that_is_open_already_and_a_blank_choice_of_buttons_need_no_click() {
    let page = |is_open: bool| {
        let [opener, field] = if is_open { ["hidden", ""] } else { ["", "hidden"] };
        format!(
            "<button {opener} onclick='hidden = true; q.hidden = false'>Find</button><input id=q type=search {field}>\
            <button onclick='l.hidden = false'>Tier</button><ul id=l hidden><li><button onclick=hit('Gold')>Gold</button></ul>\
            <button onclick='hit(q.value); this.after(`Saved`)'>Save</button>"
        )
    };
    let moves = vec![click("Find"), act("type", 4, "Acme"), click("Tier"), click("Gold"), click("Save")];
    let job = Job::learnt("Give {{name}} the tier {{tier}}.", &page(false), moves, &["name=Acme", "tier=Gold"]);
    assert_eq!(job.repeat(&page(true), &["name=Borealis", "tier="]).1, ["Borealis"]);
}

#[test]
fn a_row_is_known_by_one_cell_and_a_stored_search_is_no_part_of_the_job() {
    let page = |on_search| {
        let row = |name, city| format!("<tr onclick=\"chosen = '{name}'\"><td>{city}<td>{name}");
        let rows = [row("Acme", "Oslo"), row("Bolt", "Lyon"), row("Bolt Ltd", "Lyon")].concat();
        format!(
            "<input type=search aria-label=Search oninput='{on_search}'><table>{rows}</table>\
            <button onclick='hit(chosen); fetch(`/archive`, {{method: `POST`}})'>Archive</button>"
        )
    };
    let lesson = vec![act("type", "Search", "Acme"), act("click", 2, ()), click("Archive")];
    let job = Job::learnt(
        "Archive {{name}}.",
        &page("fetch(`/layout`, {method: `PUT`, body: value})"),
        lesson,
        &["name=Acme"],
    );
    let (ran, hits) = job.repeat(&page(""), &["name=Bolt"]);
    ran.done();
    assert_eq!(hits, ["Bolt"]);
}

#[test]
fn a_row_that_cannot_take_a_later_step_writes_nothing() {
    let add = "fetch(`/add`, {method: `POST`, body: c.value}); a.textContent = n.value; a.hidden = false";
    let welcome = "fetch(`/welcome`, {method: `POST`}); m.textContent = `Welcomed`; return false";
    let page = |tag| {
        format!("{FIELDS}<button onclick='{add}'>Save</button><p><{tag} id=a href=/x hidden onclick='{welcome}'>")
    };
    let learnt = |tag| Job::learnt(ADD, &page(tag), [lesson(), vec![act("click", 4, ())]].concat(), ACME);
    let job = learnt("a");
    assert_eq!(job.repeat(&page("a"), &["name=", "city=Lyon"]).0.ended(1, "bad-value").result["wrote"], "no");
    assert_eq!(job.repeat(&page("a"), BOREALIS).0.done().result["wrote"], "yes");
    // A button that is called like a value is the model's to judge.
    assert_eq!(learnt("button").repeat(&page("button"), BOREALIS).0.result["wrote"], "no");
}

#[test]
fn enter_in_a_search_field_searches_even_if_the_record_is_listed_already() {
    let page = "<form onsubmit='o.textContent = q.value; return false'><input id=q aria-label=Search></form>\
        <ul role=listbox><li role=option id=o onclick='chosen = textContent'>Acme</ul>\
        <button onclick='hit(chosen); this.after(`Archived`)'>Archive</button>";
    let lesson = vec![act("type", "Search", "Acme"), act("press", "Search", "Enter"), click("Acme"), click("Archive")];
    let job = Job::learnt("Archive {{name}}.", page, lesson, &["name=Acme"]);
    assert_eq!(job.repeat(page, &["name=Bolt"]).1, ["Bolt"]);
}
