//! Runs plugins. A guest gets no files, environment or sockets, and learns of the world only through an [`Oracle`].

mod bindings;
mod cache;
mod fault;
mod guest;
mod imports;
mod instance;
mod manifest;
mod wasi;

pub use cache::default_cache_folder;
pub use fault::Fault;
pub use instance::{CallRecord, Instance};
pub use manifest::Manifest;

use crate::domain::{Answer, Attempt, Ending, Event, Limits, Prompt, Provided, Question, Reply, sha256};
use anyhow::{Context, anyhow, bail};
use bindings::{GoalPluginPre, PolicyPluginPre};
use cache::Cache;
use guest::Guest;
use serde::Serialize;
use std::{borrow::Cow, path::PathBuf, sync::Arc, time::Duration};
use wasmtime::component::{Component, Linker};
use wasmtime::{Config, Engine};

/// How often running guests yield, which is when their deadlines are checked.
const TICK: Duration = Duration::from_millis(10);

/// Where a guest's questions go during a step.
#[async_trait::async_trait]
pub trait Oracle: Send + Sync {
    async fn answer(&self, question: Question) -> Result<Answer, Ending>;
    async fn ask_model(&self, prompt: Arc<Prompt>) -> Result<Reply, Ending>;
    async fn history(&self) -> Result<Vec<Arc<Attempt>>, Ending>;
    /// Takes a record or a rejection.
    async fn tell(&self, event: Event) -> Result<(), Ending>;
    fn steps_left(&self) -> u32;
    fn provided(&self) -> &Provided;
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, serde::Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Goal,
    Policy,
}

impl std::fmt::Display for Kind {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

#[derive(Clone)]
enum Linked {
    Goal(GoalPluginPre<Guest>),
    Policy(PolicyPluginPre<Guest>),
}

/// A compiled and linked plugin.
pub struct Plugin {
    pub bytes: Cow<'static, [u8]>,
    /// `sha256:` and the hash of its bytes.
    pub digest: String,
    pub manifest: Manifest,
    pub imports: Vec<String>,
    pub exports: Vec<String>,
    /// The functions that it imports from Bucle's own interfaces.
    pub abilities: Vec<String>,
    linked: Linked,
}

impl Plugin {
    pub fn kind(&self) -> Kind {
        match self.linked {
            Linked::Goal(_) => Kind::Goal,
            Linked::Policy(_) => Kind::Policy,
        }
    }
}

#[derive(Clone)]
pub struct Sandbox {
    engine: Engine,
    cache: Option<Cache>,
    /// Compiles in a child process with limits, since a hostile file can stall the compiler.
    isolates_compiler: bool,
    linkers: Arc<(Linker<Guest>, Linker<Guest>)>,
}

impl Sandbox {
    pub fn new(cache_folder: Option<PathBuf>) -> anyhow::Result<Self> {
        let mut config = Config::new();
        config.consume_fuel(true).epoch_interruption(true).cranelift_nan_canonicalization(true);
        let engine = Engine::new(&config)?;
        let ticking = engine.weak();
        std::thread::Builder::new().name("epoch".into()).spawn(move || {
            while let Some(engine) = ticking.upgrade() {
                engine.increment_epoch();
                drop(engine);
                std::thread::sleep(TICK);
            }
        })?;
        let cache = cache_folder.and_then(|folder| Cache::open(folder, &engine));
        Ok(Self { linkers: Arc::new(bindings::linkers(&engine)?), engine, cache, isolates_compiler: false })
    }

    /// For a process that loads strangers' plugins. The running program must be `bucle` itself.
    pub fn with_isolated_compiler(cache_folder: PathBuf) -> anyhow::Result<Self> {
        let sandbox = Self::new(Some(cache_folder.clone()))?;
        sandbox
            .cache
            .as_ref()
            .with_context(|| format!("{} must be writable by this user alone", cache_folder.display()))?;
        Ok(Self { isolates_compiler: true, ..sandbox })
    }

    /// What the child process of an isolated compiler does.
    pub fn compile_into_cache(&self, bytes: &[u8]) -> anyhow::Result<()> {
        let compiled = self.engine.precompile_component(bytes)?;
        Ok(self.cache.as_ref().context("the cache is not usable")?.store(&sha256(bytes), &compiled)?)
    }

    /// Removes a plugin's compiled code.
    pub fn forget(&self, digest: &str) {
        self.cache.iter().for_each(|cache| cache.remove(digest.trim_start_matches("sha256:")));
    }

    pub async fn load(&self, bytes: Cow<'static, [u8]>, limits: &Limits) -> anyhow::Result<Arc<Plugin>> {
        match bytes.get(..8) {
            _ if bytes.len() as u64 > limits.max_plugin_size.0 => {
                bail!("it is larger than {}; --max-plugin-size raises that", limits.max_plugin_size)
            }
            Some(b"\0asm\x01\0\0\0") => {
                bail!("it is a core module, not a component; build it with `bucle plugin build`")
            }
            Some([0, b'a', b's', b'm', ..]) => {}
            _ => bail!("it is not a WebAssembly file"),
        }
        let hash = sha256(&bytes);
        let component = self.compile(&hash, &bytes).await?;
        let shape = component.component_type();
        let imports = shape.imports(&self.engine).map(|(name, _)| name.to_owned()).collect();
        let exports: Vec<_> = shape.exports(&self.engine).map(|(name, _)| name.to_owned()).collect();
        let exported = |interface: &str| exports.iter().any(|name| name.starts_with(interface));
        let link = |linker: &Linker<Guest>, world: Kind| {
            let hint =
                format!("it imports something that this host does not offer a {world}; it may need a newer Bucle");
            linker.instantiate_pre(&component).map_err(|error| anyhow!("{hint} ({error:#})"))
        };
        let linked = match (exported("bucle:plugin/goal@"), exported("bucle:plugin/policy@")) {
            (true, false) => Linked::Goal(GoalPluginPre::new(link(&self.linkers.0, Kind::Goal)?)?),
            (false, true) => Linked::Policy(PolicyPluginPre::new(link(&self.linkers.1, Kind::Policy)?)?),
            _ => {
                bail!("it was built for another world: it must export either bucle:plugin/goal or bucle:plugin/policy")
            }
        };
        let described = Instance::describe(&linked, limits).await.map_err(|fault| anyhow!("it {fault}"))?;
        let (manifest, abilities) = (Manifest::parse(&described)?, bindings::abilities(&component));
        Ok(Arc::new(Plugin { bytes, digest: format!("sha256:{hash}"), manifest, imports, exports, abilities, linked }))
    }

    async fn compile(&self, hash: &str, bytes: &[u8]) -> anyhow::Result<Component> {
        let cached = || self.cache.as_ref()?.load(hash, &self.engine);
        if let Some(component) = cached() {
            return Ok(component);
        }
        if let Some(cache) = self.cache.as_ref().filter(|_| self.isolates_compiler) {
            cache.fill_by_child(bytes).await?;
            return cached().context("the compiled plugin could not be read back");
        }
        let (sandbox, hash, bytes) = (self.clone(), hash.to_owned(), bytes.to_vec());
        tokio::task::spawn_blocking(move || {
            let component =
                Component::new(&sandbox.engine, &bytes).map_err(|e| anyhow!("it does not compile: {e:#}"))?;
            // A cache that cannot be written costs only time.
            let _ = sandbox.cache.map(|cache| anyhow::Ok(cache.store(&hash, &component.serialize()?)?));
            Ok(component)
        })
        .await?
    }
}
