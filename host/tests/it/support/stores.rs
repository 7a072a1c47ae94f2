//! PostgreSQL and an S3 server, and a way to look into a database.

use super::{RUNTIME, Spawned, folder, free_port, path, root, scratch, until};
use sqlx::{AssertSqlSafe, Connection, PgConnection, Row, SqliteConnection};
use std::net::TcpListener;
use std::process::{Command, Stdio};
use std::sync::LazyLock;

const KEYS: [(&str, &str); 2] = [("AWS_ACCESS_KEY_ID", "tests"), ("AWS_SECRET_ACCESS_KEY", "key-of-the-tests")];

/// The first column of each row, which the query has to make text. `database` is a URL, or SQLite's file.
pub fn query(database: &str, sql: &str) -> Vec<String> {
    try_query(database, sql).unwrap()
}

fn try_query(database: &str, sql: &str) -> sqlx::Result<Vec<String>> {
    let sql = sqlx::raw_sql(AssertSqlSafe(sql));
    RUNTIME.block_on(async {
        if database.starts_with("postgres:") {
            let rows = sql.fetch_all(&mut PgConnection::connect(database).await?).await?;
            return rows.iter().map(|row| row.try_get(0)).collect();
        }
        let mut connection = SqliteConnection::connect(&format!("sqlite:{database}")).await?;
        let rows = sql.fetch_all(&mut connection).await?;
        connection.close().await?;
        rows.iter().map(|row| row.try_get(0)).collect()
    })
}

/// It ends with its standard input, and so with the tests however they end.
fn start_shared(kind: &str, port: u16, flags: &[&str]) -> Spawned {
    let data = scratch().join(format!("{kind}-{port}"));
    let mut command = Command::new("bash");
    command
        .args(["-c", r#""$0" "$@" & read; kill -QUIT $!; wait; rm -r "$2""#])
        .arg(root().join("scripts/store"));
    Spawned::with_input(command.arg(kind).arg(data).arg(port.to_string()).args(flags).envs(KEYS), Stdio::piped())
}

fn wait_for_postgres(port: u16) -> String {
    let url = format!("postgres://bucle@127.0.0.1:{port}/postgres");
    until("PostgreSQL answers", || try_query(&url, "SELECT 'up'").is_ok());
    url
}

/// The URL of an empty one.
pub fn new_database() -> String {
    static SERVER: LazyLock<(Spawned, String)> = LazyLock::new(|| {
        let port = free_port();
        (start_shared("postgres", port, &["-c", "fsync=off", "-c", "max_connections=1000"]), wait_for_postgres(port))
    });
    let name = format!("d{}", bucle_core::random_hex::<8>());
    query(&SERVER.1, &format!("CREATE DATABASE {name}"));
    format!("{}{name}", SERVER.1.trim_end_matches("postgres"))
}

/// The URL of an empty prefix, and the variables that reach it.
pub fn new_bucket() -> (String, Vec<(&'static str, String)>) {
    static SERVER: LazyLock<(Spawned, u16)> = LazyLock::new(|| {
        // Below the ports that the system hands out.
        let is_free = |first: &u16| (*first..first + 8).all(|port| TcpListener::bind(("127.0.0.1", port)).is_ok());
        let port = (20_000 + std::process::id() as u16 % 1000 * 8..).step_by(8).find(is_free).unwrap();
        let server = start_shared("s3", port, &[]);
        let client = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
        let succeeds = |request: reqwest::RequestBuilder| RUNTIME.block_on(async { request.send().await });
        until("the bucket is made", || {
            let made = succeeds(client.post(format!("http://127.0.0.1:{}/buckets/bucle/", port + 6)));
            made.is_ok() && succeeds(client.get(format!("http://127.0.0.1:{port}/status"))).is_ok()
        });
        (server, port)
    });
    LazyLock::force(&RUNTIME);
    let mut variables = Vec::from(KEYS.map(|(name, value)| (name, value.to_owned())));
    variables.push(("AWS_ENDPOINT_URL", format!("http://127.0.0.1:{}", SERVER.1)));
    (format!("s3://bucle/{}", bucle_core::random_hex::<8>()), variables)
}

/// One for a test to stop and start.
pub struct Postgres {
    process: Option<Spawned>,
    port: u16,
    data: tempfile::TempDir,
}

impl Postgres {
    pub fn stopped() -> Self {
        Self { process: None, port: free_port(), data: folder() }
    }

    pub fn start(&mut self) -> String {
        let mut command = Command::new(root().join("scripts/store"));
        command.args(["postgres", &path(&self.data, "data"), &self.port.to_string(), "-c", "fsync=off"]);
        self.process = Some(Spawned::start(&mut command));
        wait_for_postgres(self.port)
    }

    /// As in a crash.
    pub fn stop(&mut self) {
        if let Some(mut process) = self.process.take() {
            process.signal(libc::SIGQUIT);
            process.wait();
        }
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        self.stop();
    }
}
