//! Flags that a server and its workers share.

use super::browser_flags::BrowserFlags;
#[cfg(feature = "temporal")]
use super::flags::variable;
use super::flags::{ModelFlags, private_place};
use super::output::note;
use anyhow::{Context, ensure};
use bucle_browser::lacks_own_sandbox;
use bucle_core::{Limits, Span};
use bucle_runtime::Runtime;
use bucle_sandbox::{Sandbox, default_cache_folder};
use bucle_server::Runner;
use std::{path::PathBuf, sync::Arc};

#[cfg(not(feature = "temporal"))]
pub const NO_TEMPORAL: &str =
    "this build has no Temporal support; install it with `cargo install --locked --path host --features temporal`";

#[derive(clap::Args)]
pub struct HostingFlags {
    /// Lets tenants' runs and webhooks reach an origin although its address is private; repeatable
    #[arg(long, value_name = "ORIGIN", value_parser = private_place)]
    allow_private: Vec<String>,
    #[command(flatten)]
    model: ModelFlags,
    #[command(flatten)]
    browser: BrowserFlags,
    /// Accepts that on a remote browser tenants can get past the network guard
    #[arg(long, requires = "browser")]
    allow_remote_browser: bool,
    /// Closes a tenant's browser once it has been idle for this long
    #[arg(long, value_name = "TIME", default_value = "30s")]
    browser_idle: Span,
}

impl HostingFlags {
    /// `cache` is where compiled plugins go, and the files of the runs in progress; by default the user's.
    pub fn runner(&self, cache: Option<PathBuf>, limits: &Limits, opens_pages: bool) -> anyhow::Result<Arc<Runner>> {
        let is_remote = self.browser.browser.is_some();
        ensure!(
            !is_remote || self.allow_remote_browser,
            "on a remote browser, WebSockets, WebRTC and prefetches get past the network guard, and names that lead to \
             private addresses are not caught; pass --allow-remote-browser to accept that"
        );
        if opens_pages && !is_remote && lacks_own_sandbox() {
            note("WARNING: CHROMIUM'S OWN SANDBOX IS OFF, because this runs as root.");
            note(
                "WARNING: A page that exploits Chromium gets this machine and every tenant's data. Run as another user.",
            );
        }
        if self.browser.default_context {
            note("WARNING: Tenants share the default context's cookies, unless each connection gets a new browser.");
        }
        let browser = self.browser.spec(limits.timeout)?;
        ensure!(browser.own_chrome().is_none(), "tenants cannot be given your own browser");
        browser.source()?;
        browser.upstream()?;
        let cache = cache
            .or_else(default_cache_folder)
            .context("set BUCLE_CACHE_DIR to a folder for compiled plugins")?;
        let work_folder = cache.join("work");
        let sandbox = Sandbox::with_isolated_compiler(cache).context("cannot set up the sandbox")?;
        let runner =
            Runner::new(Runtime { sandbox }, self.model.model()?, browser, self.allow_private.clone(), work_folder);
        tokio::spawn(runner.clone().reap_browsers(self.browser_idle.0));
        Ok(runner)
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Temporal")]
pub struct TemporalFlags {
    /// A Temporal server, as HOST:PORT. An API key goes in TEMPORAL_API_KEY, and turns TLS on
    #[arg(long, value_name = "ADDR")]
    pub temporal: Option<String>,
    /// The namespace to use
    #[arg(long, value_name = "NAME", default_value = "default")]
    temporal_namespace: String,
    /// The task queue; replicas share one, and each installation needs its own
    #[arg(long, value_name = "NAME", default_value = "bucle")]
    temporal_task_queue: String,
    /// Connects with TLS
    #[arg(long)]
    temporal_tls: bool,
    /// Trusts this authority's certificate, in PEM
    #[arg(long, value_name = "FILE")]
    temporal_ca: Option<PathBuf>,
    /// Presents this client certificate, in PEM
    #[arg(long, value_name = "FILE", requires = "temporal_key")]
    temporal_cert: Option<PathBuf>,
    /// The client certificate's key, in PEM
    #[arg(long, value_name = "FILE", requires = "temporal_cert")]
    temporal_key: Option<PathBuf>,
}

#[cfg(feature = "temporal")]
impl TemporalFlags {
    /// The cluster, and the token between server and workers.
    pub fn cluster(&self) -> anyhow::Result<(bucle_server::fleet::Cluster, String)> {
        let read = |path: &Option<PathBuf>| {
            path.as_deref()
                .map(|path| bucle_core::files::read_text_file(path).map(String::into_bytes))
                .transpose()
        };
        let cluster = bucle_server::fleet::Cluster {
            address: self.temporal.clone().context("give Temporal's address with --temporal")?,
            namespace: self.temporal_namespace.clone(),
            task_queue: self.temporal_task_queue.clone(),
            api_key: variable("TEMPORAL_API_KEY"),
            tls: self.temporal_tls,
            authority: read(&self.temporal_ca)?,
            certificate_and_key: read(&self.temporal_cert)?.zip(read(&self.temporal_key)?),
        };
        let hint = "set BUCLE_WORKER_TOKEN to one long random text, the same for the server and its workers";
        Ok((cluster, variable("BUCLE_WORKER_TOKEN").context(hint)?))
    }
}
