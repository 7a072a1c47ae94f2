//! What holds in each language. A Python or JavaScript plugin takes a minute to build, so each serves many checks.

use super::manual::write_listings;
use super::registries::Registry;
use super::{author, cases_pass_and_need_their_pages, copy, edit, write};
use crate::assert_has;
use crate::support::*;
use crate::traces::replay;
use axum::http::StatusCode;
use std::process::Command;

fn new(projects: &tempfile::TempDir, name: &str, flags: &[&str]) -> String {
    let project = path(projects, name);
    author(&[&["plugin", "new", &project], flags].concat()).ok();
    project
}

fn passes_the_type_checker_unless_mistaken(project: &str, language: &str) {
    let (checker, arguments, source, mistake) = match language {
        "python" => {
            ("mypy", ["--strict", "app.py"], "app.py", "import bucle\ndef f(p: bucle.Page) -> int: return p.title()")
        }
        "javascript" => (
            "tsc",
            ["-p", "jsconfig.json"],
            "plugin.js",
            "/** @type {(p: import('./bucle/index.js').Page) => number} */ const f = (p) => p.title();",
        ),
        _ => return,
    };
    let copies = folder();
    let checked = path(&copies, "checked");
    copy(project.as_ref(), &checked);
    let check = || Ran::of(Command::new(checker).args(arguments).current_dir(&checked));
    check().ok();
    let source = format!("{checked}/{source}");
    write(&source, &(std::fs::read_to_string(&source).unwrap() + mistake));
    let mistaken = check();
    assert_ne!(mistaken.exit, 0);
    assert_has!(mistaken.stdout, if checker == "mypy" { r#"got "str""# } else { "'string' is not assignable" });
}

fn templates_go_from_new_to_a_registry(language: &str) {
    let (projects, registry) = (folder(), Registry::start(true));
    let [goal, policy] = [("my-goal", &[][..]), ("my-policy", &["--policy"])].map(|(name, kind)| {
        let project = new(&projects, name, &[&["--language", language], kind].concat());
        let built = author(&["plugin", "build", &project]).ok().stdout.trim().to_owned();
        assert_eq!(built, format!("{project}/{name}.wasm"));
        cases_pass_and_need_their_pages(project.as_ref(), &built);
        passes_the_type_checker_unless_mistaken(&project, language);

        let bytes = std::fs::read(&built).unwrap();
        let mut text = String::from_utf8_lossy(&bytes).into_owned();
        if language != "rust" {
            // Those tools' own engines name the folder that their makers built them in.
            text = text.replace("/root/.cargo/", "").replace("/root/.rustup/", "");
        }
        for own in [format!("{}/", std::env::home_dir().unwrap().display()), path(&projects, "")] {
            let found = text.find(&own).map(|at| text[at..].chars().take(120).collect::<String>());
            assert_eq!(found, None, "{name} names a folder of its author's");
        }
        let tag = format!("oci://{}/team/{name}:1", registry.address);
        registry.bucle(&["plugin", "push", &built, &tag]).ok();
        let pinned = registry.bucle(&["plugin", "pull", &tag]).ok().stdout.trim().to_owned();
        assert!(std::fs::read(path(&registry.files, &format!("{name}.wasm"))).unwrap() == bytes);
        (project, pinned)
    });
    let site = Site::new("<title>One</title>Hello<p><a href=/two>On</a><a href=/two>Delete</a>")
        .page("/two", "<title>Two</title>");
    let run = |goal: &str, flags: &[&str]| {
        author(&[&["run", goal, "--url", &site.origin, "--json", "--policy", &policy.1], flags].concat())
    };
    assert_eq!(run(&goal.0, &[]).done().result["output"], json!({"title": "One", "first_line": "Hello"}));
    assert_has!(
        run(&goal.1, &["--set", "follow=Delete"]).ended(1, "gave-up").message(),
        "my-policy: \"Delete\" is off limits"
    );
    assert_has!(
        run(&goal.1, &["--set", "follow=Off"]).ended(3, "plugin").message(),
        "nothing on the page is called \"Off\""
    );
    let followed = run(&goal.1, &["--set", "follow=On", "--trace", &path(&projects, "trace")]).done();
    assert_eq!(followed.result["output"]["title"], "Two");
    replay(&path(&projects, "trace"), &[]).done();
}

/// `sabotage` adds to the goal's source. Returns that goal's project.
fn the_manuals_plugins_pass_its_cases(language: &str, sabotage: impl Fn(&str)) -> (String, tempfile::TempDir) {
    let projects = folder();
    let [goal, policy] = [("ask", &[][..]), ("once", &["--policy"])].map(|(name, kind)| {
        let project = new(&projects, name, &[&["--language", language], kind].concat());
        std::fs::remove_dir_all(format!("{project}/tests")).unwrap();
        write_listings(name, &project);
        write_listings(&format!("{name}-{language}"), &project);
        if name == "ask" {
            sabotage(&project);
        }
        assert_has!(author(&["plugin", "test", &project]).ok().stdout, "1 passed");
        project
    });
    let deleting = Site::new("<button onclick=\"fetch('/note', {method: 'DELETE'})\">Delete</button>")
        .route("/note", |earlier| if earlier == 0 { StatusCode::CONFLICT } else { StatusCode::OK })
        .replies(vec![click("Delete"); 3]);
    deleting.task(&["--policy", &format!("{policy}/once.wasm")]);
    assert_eq!(deleting.writes().len(), 2, "the one that failed does not count");
    let site = Site::new("").script(|_| "{\"link\": \"x".into());
    assert_has!(site.run(&format!("{goal}/ask.wasm"), &[]).ended(1, "gave-up").message(), "no usable reply");
    let site = Site::new("<a href=/tags>On &lt;/think></a>").script(|_| r#"{"link": "On </think>"}"#.into());
    assert_has!(site.run(&format!("{goal}/ask.wasm"), &[]).done().result["output"], "/tags");
    (goal, projects)
}

fn on_page_titled(title: &str, goal: &str, flags: &[&str]) -> Ran {
    Site::new(format!("<title>{title}</title>")).run(goal, flags)
}

fn reads_its_receipts(goal: &str) {
    let site = Site::new("<title>Writes</title><form method=post><button>Save</button></form>");
    assert_has!(site.run(goal, &[]).ended(1, "rejected").message(), "POST 200 yes");
}

#[test]
fn rust_templates() {
    templates_go_from_new_to_a_registry("rust");
}

#[test]
fn python_templates() {
    templates_go_from_new_to_a_registry("python");
}

#[test]
fn javascript_templates() {
    templates_go_from_new_to_a_registry("javascript");
}

#[test]
fn rust_in_the_manual_and_what_a_manifest_declares() {
    let (project, _projects) = the_manuals_plugins_pass_its_cases("rust", |_| {});
    let declared = "const SECRETS: &[&str] = &[\"PW\"]; const MAX_STEPS: Option<u32> = Some(40); const NEEDS_MODEL";
    edit(&format!("{project}/src/lib.rs"), "const NEEDS_MODEL", declared);
    edit(
        &format!("{project}/src/lib.rs"),
        "let chat",
        "if page.title() == \"Idle\" { return Ok(Action::wait(0.0)); } let chat",
    );
    assert_has!(author(&["plugin", "inspect", &project]).ok().stdout, "secrets PW", "--max-steps 40");
    let (goal, site) = (format!("{project}/ask.wasm"), Site::new("<title>Idle</title>"));
    assert_has!(
        site.run(&goal, &[]).ended(2, "invalid").message(),
        "needs the secret PW",
        site.fill("--secret PW@$SITE")
    );
    assert_eq!(site.visits(), 0);
    let ran = Ran::of(site.command(&goal, &["--secret", "PW@$SITE"]).env("PW", "s3cret-word")).ended(1, "max-steps");
    assert_has!(ran.printed, "25, although the goal asks for 40; --max-steps 40", "in 25 steps, and asks for 40");
}

#[test]
fn python_in_the_manual_its_imports_and_what_wasi_offers() {
    const PROBE: &str = r#"
        if page.title() == "Throws":
            return [][1]
        if page.title() == "Writes":
            writes = run.writes()
            if not writes:
                return Action.click(page.clickable("Save"))
            return Action.give_up_as("rejected", f"{writes[0].method} {writes[0].status} {writes[0].wrote}")
        if page.title() == "Computed":
            __import__("color" + "sys")
        if page.title() == "Imports":
            import fractions
            from datetime import datetime
            return Action.done([str(fractions.Fraction(2, 4)), datetime.strptime("2030", "%Y").year])
        if page.title() == "Escapes":
            import os, socket, time
            print("\x1b[31mprinted")
            for attempt in (lambda: os.listdir("/"), socket.socket, lambda: os.environ["PATH"]):
                try:
                    attempt()
                    return Action.give_up("it got out")
                except (OSError, KeyError):
                    pass
            time.sleep(0.01)
            return Action.done(f"{time.time_ns()}-{os.urandom(8).hex()}")
        chat ="#;
    let (goal, projects) = the_manuals_plugins_pass_its_cases("python", |project| {
        edit(&format!("{project}/app.py"), "\n        chat =", PROBE)
    });
    assert_has!(
        on_page_titled("Throws", &goal, &[]).ended(3, "plugin").message(),
        "IndexError: list index out of range (app.py, line"
    );
    assert_has!(
        on_page_titled("Computed", &goal, &[]).ended(3, "plugin").message(),
        "colorsys",
        "at the top of the file"
    );
    reads_its_receipts(&goal);
    assert_eq!(on_page_titled("Imports", &goal, &[]).done().result["output"], json!(["1/2", 2030]));
    assert_has!(
        on_page_titled("Escapes", &goal, &["--trace", &path(&projects, "trace")]).done().printed,
        "step 1  [ask] printed"
    );
    replay(&path(&projects, "trace"), &[]).done();
}

#[test]
fn javascript_in_the_manual_and_its_errors() {
    let probe = "if (page.title() === 'Throws') throw new RangeError('out of tea');
        if (page.title() === 'Forgets') return;
        if (page.title() === 'Writes') {
          const [write] = run.writes();
          if (!write) return Action.click(page.clickable('Save'));
          return Action.giveUpAs('rejected', `${write.method} ${write.status} ${write.wrote}`);
        }
        const chat";
    let (goal, _projects) = the_manuals_plugins_pass_its_cases("javascript", |project| {
        edit(&format!("{project}/plugin.js"), "const chat", probe)
    });
    reads_its_receipts(&goal);
    assert_has!(on_page_titled("Throws", &goal, &[]).ended(3, "plugin").message(), "RangeError: out of tea");
    assert_has!(
        on_page_titled("Forgets", &goal, &[]).ended(3, "plugin").message(),
        "returned undefined in place of Action"
    );
}
