//! `bucle serve`, alone or with Temporal and workers.

use super::process::MODEL_KEY;
use super::{
    Duration, RUNTIME, Ran, Site, Spawned, Value, bucle, eventually, folder, free_port, json, path, plugin, scratch,
    stores,
};
use std::process::Command;

pub const WORKER_TOKEN: &str = "worker-token-0123456789";
pub const METRICS_TOKEN: &str = "metrics-token-0123456789";

#[cfg_attr(not(feature = "temporal"), expect(dead_code))]
pub struct Temporal {
    pub address: String,
    pub process: Spawned,
    state: tempfile::TempDir,
}

impl Temporal {
    pub const NAMESPACE: &str = "agents";

    fn spawn(address: &str, state: &tempfile::TempDir) -> Spawned {
        let mut command = Command::new("temporal");
        command.args(["server", "start-dev", "--headless", "--ip", "127.0.0.1", "--namespace", Self::NAMESPACE]);
        let mut process = Spawned::start(command.args([
            "--port",
            address.split_once(':').unwrap().1,
            "--db-filename",
            &path(state, "db"),
        ]));
        process.line_after("Server:");
        process
    }

    pub fn start() -> Self {
        let (address, state) = (format!("127.0.0.1:{}", free_port()), folder());
        Self { process: Self::spawn(&address, &state), address, state }
    }

    #[cfg(feature = "temporal")]
    pub fn restart(&mut self) {
        self.process.kill();
        self.process = Self::spawn(&self.address, &self.state);
    }
}

pub struct Reply {
    pub status: u16,
    pub headers: reqwest::header::HeaderMap,
    pub bytes: Vec<u8>,
    pub json: Value,
}

impl Reply {
    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.bytes).into()
    }

    #[track_caller]
    pub fn is(self, status: u16) -> Self {
        assert_eq!(self.status, status, "{}", self.text());
        assert!(status < 400 || self.headers["content-type"] == "application/problem+json", "{:?}", self.headers);
        self
    }
}

#[derive(Clone)]
pub struct Client {
    pub url: String,
    pub token: String,
    pub site: Site,
}

impl Client {
    pub fn at(&self, url: &str) -> Self {
        Self { url: url.into(), ..self.clone() }
    }

    pub fn post(&self, path: &str) -> Reply {
        self.send("POST", path, &[], Vec::new())
    }

    pub fn send(&self, method: &str, path: &str, headers: &[(&str, &str)], body: Vec<u8>) -> Reply {
        RUNTIME.block_on(async {
            let http = reqwest::Client::builder()
                .no_proxy()
                .tls_certs_only([])
                .timeout(Duration::from_secs(200))
                .build()
                .unwrap();
            let mut request = http.request(method.parse().unwrap(), format!("{}{path}", self.url)).body(body);
            if !self.token.is_empty() {
                request = request.bearer_auth(&self.token);
            }
            let answer = headers
                .iter()
                .fold(request, |request, (name, value)| request.header(*name, *value))
                .send()
                .await
                .unwrap();
            let (status, headers, bytes) =
                (answer.status().as_u16(), answer.headers().clone(), answer.bytes().await.unwrap().to_vec());
            Reply { status, headers, json: serde_json::from_slice(&bytes).unwrap_or_default(), bytes }
        })
    }

    pub fn get(&self, path: &str) -> Reply {
        self.send("GET", path, &[], Vec::new())
    }

    pub fn call(&self, method: &str, path: &str, body: Value) -> Reply {
        self.send(method, path, &[], self.site.fill(&body.to_string()).into())
    }

    pub fn upload(&self, name: &str) -> String {
        self.send("POST", "/v1/plugins", &[], std::fs::read(plugin(name)).unwrap()).is(201).json["digest"]
            .as_str()
            .unwrap()
            .into()
    }

    #[track_caller]
    pub fn start(&self, request: Value) -> String {
        self.call("POST", "/v1/runs", request).is(202).json["id"].as_str().unwrap().into()
    }

    #[track_caller]
    pub fn batch(&self, request: Value) -> String {
        self.call("POST", "/v1/batches", request).is(202).json["id"].as_str().unwrap().into()
    }

    pub fn put(&self, path: &str, content: impl Into<Vec<u8>>) -> Reply {
        self.send("PUT", path, &[], content.into())
    }

    /// A run of the probe goal, with `more` added to its request.
    pub fn probe(&self, script: Value, more: Value) -> String {
        let mut request = json!({"goal": self.upload("probe-goal"), "url": "$SITE/", "settings": {"script": script}});
        request.as_object_mut().unwrap().extend(more.as_object().cloned().unwrap());
        self.start(request)
    }

    pub fn run(&self, id: &str) -> Value {
        self.get(&format!("/v1/runs/{id}")).is(200).json
    }

    pub fn trace(&self, id: &str) -> String {
        let unpacked = folder();
        tar::Archive::new(&self.get(&format!("/v1/runs/{id}/trace")).is(200).bytes[..])
            .unpack(&unpacked)
            .unwrap();
        // What the plugins' own code says did not come from the run.
        std::fs::remove_dir_all(unpacked.path().join("plugins")).unwrap();
        super::all_bytes_in(unpacked.path())
    }

    pub fn when(&self, id: &str, status: &str) -> Value {
        eventually(status, || Some(self.run(id)).filter(|run| run["status"] == status))
    }

    #[track_caller]
    pub fn ends(&self, id: &str, code: &str) -> Value {
        let run = eventually("the run ends", || Some(self.run(id)).filter(|run| run["code"].is_string()));
        assert_eq!(run["code"], code, "{run}");
        run
    }
}

#[derive(Clone, Copy, PartialEq)]
#[cfg_attr(not(feature = "temporal"), expect(dead_code))]
pub enum Setup {
    /// A data folder.
    Alone,
    WithWorkers,
    /// With its files in a folder.
    OnPostgres,
    /// PostgreSQL, S3 and workers.
    Cluster,
}

impl Setup {
    pub fn has_workers(self) -> bool {
        matches!(self, Self::WithWorkers | Self::Cluster)
    }
}

pub struct Service {
    /// Its URL, and that of the files.
    pub shared: Option<(String, String)>,
    pub workers: Vec<Spawned>,
    pub server: Option<Spawned>,
    pub temporal: Option<Temporal>,
    pub url: String,
    pub data: tempfile::TempDir,
    pub secrets_key: String,
    pub model_flags: Vec<String>,
    pub variables: Vec<(&'static str, String)>,
    site: Site,
    flags: Vec<String>,
}

impl Service {
    pub fn stopped(site: &Site, setup: Setup, flags: &[&str]) -> Self {
        let (data, url) = (folder(), format!("http://127.0.0.1:{}", free_port()));
        // Shared, so that each server need not compile the bundled plugins again.
        std::fs::create_dir_all(scratch().join("cache/compiled")).unwrap();
        std::os::unix::fs::symlink(scratch().join("cache/compiled"), data.path().join("compiled")).unwrap();
        let (flags, temporal) =
            (flags.iter().map(|flag| site.fill(flag)).collect(), setup.has_workers().then(Temporal::start));
        let (storage, variables) = match setup {
            Setup::Cluster => stores::new_bucket(),
            _ => (format!("file://{}", path(&data, "")), Vec::new()),
        };
        Self {
            shared: matches!(setup, Setup::OnPostgres | Setup::Cluster).then(|| (stores::new_database(), storage)),
            workers: Vec::new(),
            server: None,
            temporal,
            url,
            data,
            secrets_key: "k".repeat(32),
            model_flags: vec!["--model-url".into(), site.model_url()],
            variables,
            site: site.clone(),
            flags,
        }
    }

    pub fn start(site: &Site, setup: Setup, flags: &[&str]) -> Self {
        let mut service = Self::stopped(site, setup, flags);
        service.restart();
        if setup.has_workers() {
            service.add_worker(&["--slots", "8"]);
        }
        service
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = bucle(arguments);
        command.args(&self.model_flags).args(["--allow-private", &self.site.origin]);
        if let Some(temporal) = self.temporal.as_ref().filter(|_| !arguments.contains(&"--temporal")) {
            command.args(["--temporal", &temporal.address]);
        }
        command
            .args(["--temporal-namespace", Temporal::NAMESPACE])
            .env("BUCLE_WORKER_TOKEN", WORKER_TOKEN);
        command
            .env("BUCLE_MODEL_KEY", MODEL_KEY)
            .env("BUCLE_SECRETS_KEY", &self.secrets_key)
            .env("BUCLE_METRICS_TOKEN", METRICS_TOKEN)
            .envs(self.variables.clone());
        command
    }

    /// Kills the server outright, if it is running, and starts it again.
    pub fn restart(&mut self) {
        self.server = None;
        self.server = Some(self.serve_at(&self.url));
    }

    fn serve_at(&self, url: &str) -> Spawned {
        let mut command = self.command(&["serve", "--listen", url.trim_start_matches("http://")]);
        let mut server = Spawned::start(command.args(self.store_flags()).args(&self.flags));
        server.line_after("listening on");
        server
    }

    /// Another server on the same store, and its address.
    pub fn replica(&self) -> (Spawned, String) {
        let url = format!("http://127.0.0.1:{}", free_port());
        (self.serve_at(&url), url)
    }

    pub fn store_flags(&self) -> Vec<String> {
        match self.shared.clone() {
            Some((database, storage)) => vec!["--database".into(), database, "--storage".into(), storage],
            None => vec!["--data".into(), path(&self.data, "")],
        }
    }

    pub fn query(&self, sql: &str) -> Vec<String> {
        stores::query(&self.shared.clone().map_or(path(&self.data, "bucle.db"), |(database, _)| database), sql)
    }

    /// Its database, and its files unless they are in a bucket.
    pub fn all_stored(&self) -> String {
        let _ = std::fs::remove_file(self.data.path().join("compiled"));
        let dump = self
            .shared
            .as_ref()
            .map(|(database, _)| Ran::of(Command::new("pg_dump").arg(database)).ok().stdout);
        super::all_bytes_in(self.data.path()) + &dump.unwrap_or_default()
    }

    /// Has `bucle migrate` move its data folder to PostgreSQL and S3, and serves it from there.
    pub fn migrate(&mut self) {
        self.server = None;
        let ((storage, variables), folder) = (stores::new_bucket(), self.store_flags());
        self.shared = Some((stores::new_database(), storage));
        self.variables.extend(variables);
        Ran::of(bucle(&["migrate"]).args(folder).args(self.store_flags()).envs(self.variables.clone())).ok();
        self.restart();
    }

    pub fn server(&mut self) -> &mut Spawned {
        self.server.as_mut().unwrap()
    }

    pub fn add_worker(&mut self, flags: &[&str]) {
        let mut worker = Spawned::start(&mut self.command(&[&["worker", "--server", &self.url], flags].concat()));
        worker.line_after("working");
        self.workers.push(worker);
    }

    /// The process that the browsers belong to.
    pub fn performer(&mut self) -> u32 {
        self.workers.first().or(self.server.as_ref()).unwrap().child.id()
    }

    pub fn manage(&self, arguments: &[&str]) -> String {
        Ran::of(bucle(&["tenant"]).args(arguments).args(self.store_flags()).envs(self.variables.clone()))
            .ok()
            .stdout
            .trim_end_matches('\n')
            .into()
    }

    pub fn with_token(&self, token: &str) -> Client {
        Client { url: self.url.clone(), token: token.into(), site: self.site.clone() }
    }

    pub fn tenant(&self, name: &str, quotas: &[&str]) -> Client {
        self.with_token(&self.manage(&[&["add", name], quotas].concat()))
    }
}
