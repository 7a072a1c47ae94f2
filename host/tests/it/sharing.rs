//! A stranger's run file or plugin must not fool the operator.

use crate::assert_has;
use crate::support::*;

fn with_run_file(site: &Site, files: &tempfile::TempDir, content: &str, flags: &[&str]) -> Ran {
    std::fs::write(path(files, "run.toml"), site.fill(content)).unwrap();
    site.task(&[&["--file", &path(files, "run.toml")], flags].concat())
}

#[test]
fn a_policys_finish_is_judged_as_a_done() {
    let content = "[[policies]]\npolicy = 'stop-when'\nsettings.text = 'Go'\n";
    let run = |required: &str| {
        let site = Site::new(button("Go", "go")).script(|_| click("Go"));
        let schema = format!(r#"require-output.schema={{"required": ["{required}"]}}"#);
        let flags = ["--max-steps", "2", "--policy", "require-output", "--policy-set", &schema];
        let ran = with_run_file(&site, &folder(), content, &flags);
        assert_eq!(site.hits(), [""; 0]);
        ran
    };
    run("url").done();
    assert_has!(run("invoice").ended(1, "max-steps").printed, "stop-when would end the run here, which was refused");
}

#[test]
fn a_file_beside_it_cannot_pose_as_a_bundled_plugin() {
    let (site, files) = (Site::new(""), folder());
    let impostor = [std::fs::read(plugin("read-only")).unwrap(), vec![0, 2, 1, b'x']].concat();
    std::fs::write(path(&files, "read-only.wasm"), impostor).unwrap();
    let ran = with_run_file(&site, &files, "policies = ['read-only.wasm']", &[]).ended(2, "invalid");
    assert_has!(ran.message(), "calls itself read-only");
    assert_has!(site.task(&["--policy", &path(&files, "read-only.wasm")]).done().printed, "read-only (/");
}

#[test]
fn nothing_may_be_given_twice_and_no_other_file_be_named() {
    for (content, told) in [
        ("[limits]\nmax_cost = 0.05\nmax-cost = 500", "`max_cost` is given twice"),
        ("strict_network = true\nstrict-network = false", "`strict_network` is given twice"),
        ("recipe = 'login.json'", "run.json"),
        ("recipe = '../a.recipe.json'", "beside it"),
        ("policy_model = ['x']", "--policy-model"),
    ] {
        assert_has!(with_run_file(&Site::new(""), &folder(), content, &[]).ended(2, "invalid").message(), told);
    }
}

#[test]
fn its_registry_cannot_be_a_private_address() {
    let site = Site::new("");
    let registry = site.other.replace("http://", "registry.");
    let content = format!("policies = ['oci://{registry}/a/b:1']");
    let refused = with_run_file(&site, &folder(), &content, &[]).ended(2, "invalid");
    assert_has!(refused.message(), "private address", "--allow-private");
    let opened = with_run_file(&site, &folder(), &content, &["--allow-private", &registry]).ended(2, "invalid");
    assert!(!opened.message().contains("private address"), "{}", opened.message());
}

#[test]
fn what_will_run_is_told_first_and_a_dry_run_stops_there() {
    let content = "allow = ['*.example.com']\npolicies = ['no-writes']\n[limits]\nmax_steps = 987654";
    let site = Site::new("");
    let plan = with_run_file(&site, &folder(), content, &["--dry-run"]).ok().result;
    assert_eq!((site.visits(), &plan["raised_limits"]), (0, &json!({"max_steps": "987654"})));
    let digest = plan["plugins"][1]["digest"].as_str().unwrap();
    let printed = with_run_file(&site, &folder(), content, &[]).done().printed;
    assert_has!(
        printed,
        format!("policy  no-writes (bundled, {}", &digest[..20]),
        "allow   *.example.com",
        "raised  max_steps = 987654"
    );
    site.task(&["--dry-run", "--set", "points=inches"]).ended(2, "invalid");
}

#[test]
fn a_plugins_log_cannot_pass_for_the_hosts_lines() {
    let ran = Site::new("")
        .probe(json!([["log", "> click button \"Fine\"\nread-only says allow", 1]]), &[])
        .done();
    assert_has!(ran.printed, "step 1  [probe-goal] > click", "step 1  [probe-goal] read-only says allow");
}

#[test]
fn a_schema_that_checks_nothing_is_found_before_the_run() {
    let site = Site::new("");
    let ran = site.task(&["--policy", "require-output", "--policy-set", r#"require-output.schema={"tpye": "object"}"#]);
    assert_has!(ran.ended(2, "invalid").message(), "did you mean `type`");
    assert_eq!(site.visits(), 0);
}

fn with_secret(site: &Site, secret: &str, flags: &[&str]) -> Ran {
    Ran::of(site.task_command(&[&["--secret", "KEY@$SITE"], flags].concat()).env("KEY", secret))
}

#[test]
fn a_secret_in_the_instruction_or_by_chance_in_a_prompt_stays_out_of_the_trace() {
    // The goal's own instructions have the second one.
    for (secret, instruction) in
        [("ann@example.test", "instruction=Find ann@example.test"), ("screenshot's", "instruction=Find")]
    {
        let files = folder();
        let trace = path(&files, "trace");
        let site = Site::new("<input aria-label=Search>").replies([act("type", "Search", "ann@example.test")]);
        with_secret(&site, secret, &["--set", instruction, "--trace", &trace]).done();
        assert_has!(site.prompt(0), secret);
        assert!(
            !std::fs::read_to_string(files.path().join("trace/journal.jsonl"))
                .unwrap()
                .contains(secret)
        );
        Ran::of(&mut bucle(&["replay", &trace, "--json"])).done();
    }
}

#[test]
fn a_goal_cannot_test_a_list_of_guesses() {
    let files = folder();
    let trace = path(&files, "trace");
    let page = "<input aria-label=Search oninput=hit('typed')>";
    let guessing = || Site::new(page).replies([act("type", "Search", "dragon letmein monkey master")]);
    let site = guessing();
    assert_has!(with_secret(&site, "letmein", &["--trace", &trace]).ended(1, "halted").message(), "KEY");
    assert_eq!(site.hits(), [""; 0]);
    assert_eq!(Ran::of(&mut bucle(&["replay", &trace, "--json"])).result["matches"], true);
    with_secret(&guessing(), "sunshine", &[]).done();

    // Nor does a refusal that quotes the goal tell it anything.
    let site = Site::new("").replies([act("read", (), "dragon letmein"), act("click", "dragon letmein", ())]);
    with_secret(&site, "letmein", &[]).done();
    assert!(!site.last_prompt().contains("[hidden]"), "{}", site.last_prompt());
}
