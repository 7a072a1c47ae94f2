//! The packages, installed into empty folders with no Rust on the PATH, and the clients in them.

use crate::assert_has;
use crate::support::service::Service;
use crate::support::*;
use std::io::Write;
use std::process::{Command, Stdio};
use std::sync::LazyLock;

/// The folder of the packages, made from the binary under test.
static DIST: LazyLock<std::path::PathBuf> = LazyLock::new(|| {
    let dist = scratch().join("dist");
    let _ = std::fs::remove_dir_all(&dist);
    let binary = format!("{}-unknown-linux-gnu={}", std::env::consts::ARCH, env!("CARGO_BIN_EXE_bucle"));
    Ran::of(Command::new(root().join("scripts/package")).arg(binary).env("DIST", &dist)).ok();
    dist
});

fn packages(ending: &str) -> Vec<String> {
    let all = files_in(&DIST).into_iter().map(|file| file.display().to_string());
    all.filter(|file| file.ends_with(ending)).collect()
}

struct User(tempfile::TempDir);

impl User {
    /// The first word is the program.
    fn command(&self, words: &[&str]) -> Command {
        let all = std::env::var_os("PATH").unwrap();
        let without_rust = std::env::split_paths(&all).filter(|folder| !folder.join("cargo").exists());
        let mut command = Command::new(words[0]);
        command
            .args(&words[1..])
            .current_dir(&self.0)
            .env("PATH", std::env::join_paths(without_rust).unwrap());
        for (name, value) in bucle(&[]).get_envs() {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        command
            .env("UV_CACHE_DIR", path(&self.0, "uv"))
            .env("npm_config_update_notifier", "false");
        command.env("BUCLE_MODEL_KEY", process::MODEL_KEY);
        command
    }

    #[track_caller]
    fn does(&self, words: &[&str]) -> String {
        Ran::of(&mut self.command(words)).ok().stdout
    }

    fn tries_the_demo_and_mcp(&self, program: &[&str]) {
        let mut demo = self.command(&[program, &["demo", "--json"]].concat());
        Ran::of(demo.env_remove("BUCLE_MODEL_KEY")).done();
        let mut server = self.command(&[program, &["mcp"]].concat());
        let mut server = server.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let client =
            json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "a", "version": "1"}});
        let hello = json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": client});
        writeln!(server.stdin.take().unwrap(), "{hello}").unwrap();
        assert_has!(String::from_utf8(server.wait_with_output().unwrap().stdout).unwrap(), "serverInfo", "bucle");
    }

    /// Each is the start of a command. Both run on this machine, and then on a server.
    fn runs_programs(&self, example: &[&str], checks: &[&str]) {
        let form = "<label>Name <input name=name></label><label>City <input name=city></label><button>Save</button>";
        let site = Site::new(format!("<form method=post action=/save>{form}</form>"))
            .page("/save", "Saved")
            .page("/teas", "<ul><li><b>Assam</b> <i>4.20</i><li><b>Ceylon</b> <i>5.10</i></ul>")
            .replies([plan(json!([["type", "Name", "Eve"], ["type", "City", "Rome"], ["click", "Save"]]))]);
        let recipe = path(&self.0, "add.json");
        let lesson = ["--set=instruction=Add {{name}} in {{city}}.", "--param=name=Eve", "--param=city=Rome"];
        site.run("task", &[&lesson[..], &["--recipe", &recipe]].concat()).done();
        let site = site.script(|_| act("done", (), r#"{"name": "Assam", "price": 4.2}"#));
        let service = Service::start(&site, Setup::Alone, &[]);
        let ann = service.tenant("ann", &[]);
        ann.put("/v1/recipes/add.json", std::fs::read(recipe).unwrap()).is(204);

        for server in ["", &service.url] {
            let before = site.bodies().len();
            let run = |start: &[&str], arguments: &[&str]| {
                let mut command = self.command(&[start, arguments].concat());
                // The example names no model, so a key would choose a provider's.
                command.env("BUCLE_MODEL_KEY", if start == checks { process::MODEL_KEY } else { "" });
                Ran::of(command.env("BUCLE_URL", server).env("BUCLE_TOKEN", &ann.token)).ok().stdout
            };
            assert_has!(run(example, &[&site.origin]), "Ada done", "Bo done", "answered", "Lima");
            run(checks, &[&site.origin, &site.model_url()]);
            let mut saved = site.bodies().split_off(before);
            saved.sort();
            let expected = ["-C%C3%BD&city=4711", "Ada&city=Oslo", "Bo&city=Lima", "Di&city=", "Ed&city=0.00001"];
            assert_eq!(saved, expected.map(|fields| format!("name={fields}")));
            assert_has!(site.last_prompt(), "cheapest");
        }
        assert_has!(site.requests().last().unwrap(), r#"\"price\""#);
        until("no run is left waiting", || ann.get("/v1/approvals").json["approvals"] == json!([]));
        assert_eq!(ann.get("/v1/files").json["items"], json!([]));
    }

    fn copies(&self, file: &str, name: &str) {
        std::fs::copy(root().join(file), self.0.path().join(name)).unwrap();
    }
}

#[test]
fn the_wheel_installs_with_pip_and_uvx_and_its_client_works() {
    let (user, wheel) = (User(folder()), &packages(".whl")[0]);
    let uvx = format!("{}/uvx", std::env::var("PACKAGING").expect("scripts/test installs uv"));
    user.tries_the_demo_and_mcp(&[&uvx, "--no-python-downloads", "--from", wheel, "bucle"]);
    user.does(&["python3", "-m", "venv", "env"]);
    let [pip, python, program] = ["pip", "python", "bucle"].map(|name| path(&user.0, &format!("env/bin/{name}")));
    user.does(&[&pip, "install", "--disable-pip-version-check", wheel]);
    user.tries_the_demo_and_mcp(&[&program]);

    user.does(&[&pip, "install", "--disable-pip-version-check", "--no-compile", "pydantic==2.*", "pandas"]);
    user.copies("examples/clients/batch.py", "batch.py");
    user.copies("host/tests/it/packages/checks.py", "checks.py");
    user.does(&["mypy", "--strict", "--python-executable", &python, "batch.py"]);
    user.runs_programs(&[&python, "batch.py"], &[&python, "checks.py"]);
}

#[test]
fn the_npm_packages_run_with_npx_and_their_client_works() {
    let (user, packed) = (User(folder()), packages(".tgz"));
    let cache = format!("--cache={}", path(&user.0, "npm"));
    user.tries_the_demo_and_mcp(&["npx", "--yes", "--offline", &cache, "-p", &packed[0], "-p", &packed[1], "bucle"]);

    std::fs::write(user.0.path().join("package.json"), r#"{"type": "module"}"#).unwrap();
    user.does(&["npm", "install", "--no-audit", &cache, &packed[0], &packed[1], "zod@4", "@types/node@20"]);
    user.copies("examples/clients/batch.ts", "batch.ts");
    user.copies("host/tests/it/packages/checks.ts", "checks.ts");
    user.does(&[
        "tsc",
        "--strict",
        "--module",
        "nodenext",
        "--target",
        "es2023",
        "--types",
        "node",
        "batch.ts",
        "checks.ts",
    ]);
    user.runs_programs(&["node", "batch.js"], &["node", "checks.js"]);
}

#[test]
fn the_archive_has_completions_and_a_manual_and_all_checksums_fit() {
    let user = User(folder());
    let checked = Ran::of(Command::new("sha256sum").args(["--check", "SHA256SUMS"]).current_dir(&*DIST)).ok();
    assert_eq!(checked.stdout.lines().count(), 4);
    user.does(&["tar", "--extract", "--strip-components=1", "--file", &packages(".tar.gz")[0]]);
    assert_has!(user.does(&[&path(&user.0, "bucle"), "--version"]), env!("CARGO_PKG_VERSION"));
    assert_has!(user.does(&["cat", "man1/bucle-batch.1", "completions/bucle.fish"]), ".SH OPTIONS", "-l retry-rows");
}
