//! From `plugin new` to a registry, in three languages.

use crate::assert_has;
use crate::support::*;
use crate::traces::replay;
use std::process::Command;

/// Creates a project, runs its own test and builds it. `edit` may change its source first.
fn built(
    projects: &tempfile::TempDir,
    name: &str,
    flags: &[&str],
    test: &[&str],
    edit: impl Fn(&std::path::Path),
) -> String {
    let project = projects.path().join(name);
    Ran::of(bucle(&["plugin", "new", project.to_str().unwrap()]).args(flags)).ok();
    edit(&project);
    let mut own_test = Command::new(test[0]);
    own_test.args(&test[1..]).current_dir(&project);
    let mut build = bucle(&["plugin", "build", project.to_str().unwrap()]);
    build.env("PATH", std::env::var_os("WASM_PATH").or(std::env::var_os("PATH")).unwrap());
    let [tested, built] =
        [own_test, build].map(|mut it| Ran::of(it.env("CARGO_TARGET_DIR", scratch().join("projects"))).ok());
    assert!(
        ["1 passed", "Ran 1 test", "pass 1"].iter().any(|count| tested.printed.contains(count)),
        "{}",
        tested.printed
    );
    assert_eq!(built.stdout.trim(), project.join(format!("{name}.wasm")).to_str().unwrap());
    built.stdout.trim().into()
}

/// The templates of one language behave like those of the others, within the default limits.
fn templates_work(language: &str, test: &[&str], edit_goal: impl Fn(&std::path::Path)) -> (Ran, tempfile::TempDir) {
    let projects = folder();
    let goal = built(&projects, "my-goal", &["--language", language], test, edit_goal);
    let policy = built(&projects, "my-policy", &["--language", language, "--policy"], test, |_| {});
    let site = Site::new("<title>One</title>Hello<p><a href=/two>On</a><a href=/two>Delete</a>")
        .page("/two", "<title>Two</title>");
    let run = |flags: &[&str]| {
        Ran::of(bucle(&["run", &goal, "--url", &site.origin, "--json", "--policy", &policy]).args(flags)).done()
    };
    assert_eq!(run(&[]).result["output"], json!({"title": "One", "first_line": "Hello"}));
    assert_has!(run(&["--set", "follow=Delete"]).printed, "my-policy says deny", "\"title\":\"One\"");
    let followed = run(&["--set", "follow=On", "--trace", &path(&projects, "trace")]);
    assert_eq!(followed.result["output"]["title"], "Two");
    replay(&path(&projects, "trace"), &[]).done();
    (followed, projects)
}

#[test]
fn rust_templates() {
    templates_work("rust", &["cargo", "test"], |_| {});
}

#[test]
fn javascript_templates() {
    templates_work("javascript", &["npm", "test"], |_| {});
}

#[test]
fn python_templates_and_what_wasi_offers() {
    // Asked to follow "On", the goal tries WASI, and makes what it got part of its action.
    let edit = |project: &std::path::Path| {
        let tries = "if link == 'On' and not tried:\n                return probe()\n            found =";
        let probe = "\nimport os, socket, time\ntried = []\n\ndef probe():\n    tried.append(1)\n    settings['follow'] = 'On'\n    print('\\x1b[31mprinted', flush=True)\n    \
            for attempt in (lambda: os.listdir('/'), lambda: socket.socket(), lambda: os.environ['PATH']):\n        try:\n            attempt()\n            raise Err('it got out')\n        \
            except (OSError, KeyError):\n            pass\n    time.sleep(0.01)\n    return Action.navigate(f'#{time.time_ns()}-{os.urandom(8).hex()}')\n";
        let source = std::fs::read_to_string(project.join("app.py")).unwrap();
        std::fs::write(project.join("app.py"), source.replace("found =", tries) + probe).unwrap();
    };
    let (ran, _projects) = templates_work("python", &["python3", "-m", "unittest"], edit);
    assert_has!(ran.printed, "step 1  [my-goal] printed", "> navigate url=");
}

#[test]
fn the_smallest_plugins_in_the_manual_are_short_and_build() {
    let (manual, projects) = (std::fs::read_to_string(root().join("docs/writing-plugins.md")).unwrap(), folder());
    let listings: Vec<_> = manual.split("```rust\n").skip(1).map(|rest| rest.split("```").next().unwrap()).collect();
    for (name, export, most) in [("small-goal", "export_goal!", 15), ("small-policy", "export_policy!", 12)] {
        let source = listings.iter().find(|listing| listing.contains(export)).unwrap();
        assert!(source.lines().count() <= most, "{source}");
        let with_test = format!("{source}\n#[test]\nfn it_links() {{}}");
        built(&projects, name, &[], &["cargo", "test"], |project| {
            std::fs::write(project.join("src/lib.rs"), &with_test).unwrap()
        });
    }
}

#[test]
fn missing_tools_and_used_folders_are_explained() {
    let projects = folder();
    for (language, told) in [("rust", "rustup.rs"), ("python", "pip install"), ("javascript", "npm install")] {
        let project = path(&projects, language);
        Ran::of(&mut bucle(&["plugin", "new", &project, "--language", language])).ok();
        assert_has!(Ran::of(bucle(&["plugin", "build", &project]).env("PATH", "/nowhere")).printed, told);
        assert_has!(Ran::of(&mut bucle(&["plugin", "new", &project])).printed, "not empty");
    }
}

#[test]
fn inspect_list_completions_and_the_reference() {
    let facts = Ran::of(&mut bucle(&["plugin", "inspect", "first-author", "--json"])).ok().result;
    assert_eq!(
        (&facts["name"], &facts["settings"]["properties"]["author"]["default"]),
        (&json!("first-author"), &json!("Albert Einstein"))
    );
    assert!(
        facts["abilities"].to_string().contains("chat.ask") && !facts["abilities"].to_string().contains("fill-secret")
    );
    assert_eq!(Ran::of(&mut bucle(&["plugin", "list"])).ok().stdout.lines().count(), 12);
    assert_has!(Ran::of(&mut bucle(&["completions", "bash"])).ok().stdout, "--max-steps");
    let reference = Ran::of(&mut bucle(&["reference"])).ok().stdout;
    assert!(
        reference == std::fs::read_to_string(root().join("docs/cli.md")).unwrap(),
        "run `bucle reference > docs/cli.md`"
    );
}

#[test]
fn ships_through_a_registry_with_dockers_credentials() {
    let (files, address) = (folder(), format!("127.0.0.1:{}", free_port()));
    // The user `ann` with the password `secret`.
    std::fs::write(path(&files, "htpasswd"), "ann:$2b$04$x3TIYIJQbLYAaCAPS0D3ieS8Dly8ZIWeDO0hrZSo7T3SpYOnLMlza\n")
        .unwrap();
    std::fs::write(path(&files, "config.json"), json!({"auths": {&address: {"auth": "YW5uOnNlY3JldA=="}}}).to_string())
        .unwrap();
    let config = json!({"version": "0.1", "storage": {"filesystem": {"rootdirectory": path(&files, "blobs")}}, "http": {"addr": address},
        "auth": {"htpasswd": {"realm": "test", "path": path(&files, "htpasswd")}}});
    std::fs::write(path(&files, "registry.yml"), config.to_string().replace("\":", "\": ")).unwrap();
    let mut registry = Spawned::start(Command::new("docker-registry").args(["serve", &path(&files, "registry.yml")]));
    until("the registry listens", || std::net::TcpStream::connect(&address).is_ok());

    let with = |docker: &str, arguments: &[&str]| {
        Ran::of(bucle(arguments).env("DOCKER_CONFIG", docker).current_dir(files.path()))
    };
    let (logged_in, tag, original) = (path(&files, ""), format!("oci://{address}/team/probe:1"), plugin("probe-goal"));
    assert_has!(with("/nowhere", &["plugin", "push", &original, &tag]).printed, "docker login");
    let pinned = with(&logged_in, &["plugin", "push", &original, &tag]).ok().stdout.trim().to_owned();
    assert_eq!(with(&logged_in, &["plugin", "pull", &tag]).ok().stdout.trim(), pinned);
    assert!(std::fs::read(path(&files, "probe-goal.wasm")).unwrap() == std::fs::read(&original).unwrap());
    assert_has!(
        all_bytes_in(&files.path().join("blobs")),
        "application/vnd.wasm.config.v0+json",
        "\"os\":\"wasip2\"",
        "application/wasm"
    );

    // A registry that serves other bytes under that digest is caught.
    let hash = pinned.rsplit(':').next().unwrap();
    let stored = files
        .path()
        .join(format!("blobs/docker/registry/v2/blobs/sha256/{}/{hash}/data", &hash[..2]));
    std::fs::write(&stored, std::fs::read_to_string(&stored).unwrap().replace("probe-goal", "other-goal")).unwrap();
    let fresh = Ran::of(
        bucle(&["plugin", "inspect", &pinned])
            .env("DOCKER_CONFIG", &logged_in)
            .env("BUCLE_CACHE_DIR", path(&files, "fresh")),
    );
    assert!(fresh.exit == 2 && fresh.printed.to_lowercase().contains("digest"), "{}", fresh.printed);
    registry.kill();
    Site::new("").run(&pinned, &[]).done();
}
