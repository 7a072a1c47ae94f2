//! Cells as people fill them: choices, yes and no, dates, blanks, files and groups of rows.

use super::*;
use crate::assert_has;

const MEMBER: &str = "Add {{name}} on the plan {{plan}} from {{start}}. Newsletter: {{news}}.";
const MEMBER_FORM: &str = "<label>Name <input id=n></label><label>Start <input id=s value=today></label>\
    <label>Plan <select id=p><option>Basic<option>Pro Plus<option>Pro</select></label>\
    <label><input type=checkbox id=b>Newsletter</label><p id=m role=status></p>\
    <button onclick=\"hit([n.value, p.value, s.value, b.checked].join(' ')); m.textContent = 'Member saved'\">Save</button>";
const HEADER: &str = "name,plan,start,news\n";

fn members() -> Job {
    let moves = vec![
        act("type", "Name", "Ada"),
        act("select", "Plan", "Pro Plus"),
        act("type", "Start", "24.12.2031"),
        act("check", "Newsletter", ()),
        click("Save"),
    ];
    Job::learnt(MEMBER, MEMBER_FORM, moves, &["name=Ada", "plan=Pro Plus", "start=2031-12-24", "news=yes"])
}

#[test]
fn each_kind_of_cell_is_entered_as_the_site_wants_it() {
    let (job, site) = (members(), Site::new(MEMBER_FORM));
    let rows = format!("{HEADER}Bo,pro,2032-03-05,No\nCy,Basic,7 April 2032,x\nDi,,,\n");
    Ran::of(&mut job.batch(&site.origin, &rows, &[])).done();
    assert_eq!(site.hits(), ["Bo Pro 05.03.2032 false", "Cy Basic 07.04.2032 true", "Di Basic today false"]);
}

#[test]
fn a_blank_empties_its_field_only_if_asked() {
    let (job, site) = (members(), Site::new(MEMBER_FORM));
    Ran::of(&mut job.batch(&site.origin, &format!("{HEADER}Di,Pro,,no\n"), &["--blank", "clear"])).done();
    assert_eq!(site.hits(), ["Di Pro  false"]);
}

#[test]
fn a_cell_that_would_need_a_guess_stops_its_row_and_the_sheet_says_why() {
    let (job, site) = (members(), Site::new(MEMBER_FORM));
    let rows = format!("{HEADER}Bo,Pro,03/04/2032,no\nCy,Gold,2032-03-05,no\nDi,Pro,2032-03-05,perhaps\n");
    Ran::of(&mut job.batch(&site.origin, &rows, &["--sheet-out", &job.file("out.csv")]));
    let results = last_words(&job.file("results.jsonl"));
    let expected = [("start", "bad-value"), ("plan", "not-found"), ("news", "bad-value")];
    for (result, (column, code)) in results.iter().zip(expected) {
        assert_eq!(json!([result["code"], result["wrote"]]), json!([code, "no"]), "{result}");
        assert_has!(result["message"], column);
    }
    assert_eq!((results.len(), site.hits().len()), (3, 0));
    assert_has!(std::fs::read_to_string(job.file("out.csv")).unwrap(), "wrote", "03/04/2032", "can mean two days");
}

#[test]
fn a_field_that_the_page_has_changed_is_not_sent() {
    let meddling = MEMBER_FORM.to_owned() + "<script>s.onblur = () => s.value = '01.01.2000'</script>";
    let (ran, hits) = members().repeat(&meddling, &["name=Bo", "plan=Pro", "start=2032-03-05", "news=no"]);
    assert_has!(ran.ended(1, "bad-value").message(), "01.01.2000");
    assert_eq!(hits, [""; 0]);
}

#[test]
fn a_recipe_is_told_in_words() {
    let job = members();
    let told = Ran::of(&mut bucle(&["recipe", "show", &job.file("recipe.json")])).ok().printed;
    assert_has!(told, "Parameters: name, plan, start, news", "written as in 24.12.2031", "It runs with no model");
}

#[test]
fn a_file_comes_from_the_upload_folder_and_from_nowhere_else() {
    let page = "<label>Scan <input type=file id=f></label><p id=m role=status></p>\
        <button onclick=\"hit(f.files[0].name); m.textContent = 'Scan saved'\">Save</button>";
    let job = Job::new("Hand in {{file}}.");
    std::fs::create_dir(job.file("scans")).unwrap();
    for name in ["scans/a.txt", "scans/b.txt", "private.txt"] {
        std::fs::write(job.file(name), "text").unwrap();
    }
    let site = Site::new(page).replies([act("upload", "Scan", "a.txt"), click("Save")]);
    let flags = ["--upload-dir", &job.file("scans")];
    Ran::of(site.with_model(&mut job.command("run", &site.origin, &["file=a.txt"])).args(flags)).done();
    Ran::of(&mut job.batch(&site.origin, "file\nb.txt\n../private.txt\n", &flags));
    assert_eq!(job.statuses(), ["done", "stopped"]);
    assert_eq!(site.hits(), ["a.txt", "b.txt"]);
}

#[test]
fn the_rows_of_a_group_are_the_lines_of_one_run() {
    let page = "<label>Order <input id=o></label><label>Item <input id=i></label><ul id=l></ul><p id=m role=status></p>\
        <button onclick=\"l.innerHTML += '<li>' + i.value; i.value = ''\">Add line</button>\
        <button onclick=\"hit(o.value + ': ' + [...l.children].map((it) => it.innerText)); m.textContent = 'Order saved'\">Save</button>";
    let line = |item| [act("type", "Item", item), click("Add line")];
    let moves = [&[act("type", "Order", "A-1")][..], &line("Bolt"), &line("Nut"), &[click("Save")]].concat();
    let (job, site) = (Job::new("Enter the order {{order}} with {{item}}."), Site::new(page).replies(moves));
    let rows = "order,item\nA-1,Bolt\nA-1,Nut\nB-2,Gear\nC-3,Pin\nC-3,Cog\nC-3,Axle\n";
    let ran = Ran::of(site.with_model(&mut job.batch(&site.origin, rows, &["--group-by", "order"])));
    assert_eq!(site.hits(), ["A-1: Bolt,Nut", "B-2: Gear", "C-3: Pin,Cog,Axle"], "{}", ran.printed);
    assert_eq!(site.requests().len(), 7);
}

#[test]
fn the_demo_enters_its_sheet_with_no_model() {
    assert_has!(
        Ran::of(&mut bucle(&["demo", "--batch"])).ok().printed,
        "4 of 4 rows done, with 0 model calls",
        "Bruno Søndergård, Basic, 05.01.2032, no newsletter",
        "Chloé Martin, Student, 07.03.2032, newsletter"
    );
}

#[test]
fn the_demos_recipe_is_what_its_first_row_teaches() {
    let mut demo = Spawned::start(&mut bucle(&["demo", "--serve", "--listen", "127.0.0.1:0"]));
    let url = format!("http://{}members/add", demo.line_after("http://"));
    let job = Job::new("Add {{name}} on the plan {{plan}} from {{start}}. Newsletter: {{newsletter}}.");
    let model = Site::new("").replies([plan(json!([
        ["type", "Name", "Ada Quill"],
        ["select", "Plan", "Family"],
        ["type", "Start", "24.12.2031"],
        ["check", "Newsletter"],
        ["click", "Save"]
    ]))]);
    let row = ["name=Ada Quill", "plan=Family", "start=2031-12-24", "newsletter=yes"];
    Ran::of(model.with_model(&mut job.command("run", &url, &row))).done();
    let shipped = std::fs::read_to_string(root().join("host/src/demo/members.recipe.json")).unwrap();
    assert!(job.recipe() == shipped, "it is now:\n{}", job.recipe());
}
