//! Runs plugins. A guest gets no files, environment or sockets, and learns of the world only through [`RunAccess`].

mod access;
mod bindings;
mod cache;
mod child;
mod documents;
mod error;
mod guest;
mod imports;
mod instance;
mod legacy;
mod manifest;
mod wasi;

pub use access::{MAX_POLICY_MEMORY, NO_MODEL, Refusable, RunAccess};
pub use cache::default_cache_folder;
pub use child::run_confined;
pub use error::PluginError;
pub use instance::{CallRecord, Delegates, Explanation, Instance};
pub use manifest::Manifest;

use anyhow::{Context, anyhow, bail};
use bucle_core::files::blocking;
use bucle_core::{Limit, Limits, Message, Size, sha256};
use cache::Cache;
use guest::Guest;
use instance::Linked;
use serde::Serialize;
use std::sync::atomic::{AtomicBool, Ordering};
use std::{borrow::Cow, path::PathBuf, sync::Arc, time::Duration};
use wasmtime::component::{Component, Linker};
use wasmtime::{Config, Engine};

/// How often running guests yield, which is when their deadlines are checked.
const TICK: Duration = Duration::from_millis(10);

static HAS_CHILD_COMPILER: AtomicBool = AtomicBool::new(false);

#[derive(Debug, Clone, Copy, PartialEq, Serialize, serde::Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "lowercase")]
#[schema(as = Kind)]
pub enum PluginKind {
    Goal,
    Policy,
}

impl std::fmt::Display for PluginKind {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

/// A compiled and linked plugin.
pub struct Plugin {
    pub bytes: Cow<'static, [u8]>,
    /// `sha256:` and the hash of its bytes.
    pub digest: String,
    pub manifest: Manifest,
    pub imports: Vec<String>,
    pub exports: Vec<String>,
    /// The functions that it imports from Bucle's own interfaces, and that its manifest lets it use.
    pub abilities: Vec<String>,
    linked: Linked,
}

impl Plugin {
    pub fn kind(&self) -> PluginKind {
        self.linked.kind()
    }
}

pub fn too_large(most: Size) -> Message {
    Message::at_limit(format!("it is larger than {most}"), Limit::MaxPluginSize)
}

#[derive(Clone)]
pub struct Sandbox {
    engine: Engine,
    cache: Option<Cache>,
    /// Compiles in a child process with limits, since a hostile file can stall the compiler.
    isolates_compiler: bool,
    linkers: Arc<(Linker<Guest>, Linker<Guest>)>,
    /// Compiled when the first document is read.
    document_reader: Arc<tokio::sync::OnceCell<wasmtime::Module>>,
}

impl Sandbox {
    pub fn new(cache_folder: Option<PathBuf>) -> anyhow::Result<Self> {
        let mut config = Config::new();
        config.consume_fuel(true).epoch_interruption(true);
        // A replay must compute the same on another processor.
        config.cranelift_nan_canonicalization(true).relaxed_simd_deterministic(true);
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
        Ok(Self {
            linkers: Arc::new(bindings::linkers(&engine)?),
            engine,
            cache,
            isolates_compiler: false,
            document_reader: Arc::default(),
        })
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

    /// Lets [`Self::load_strangers`] use a child process. The running program must be `bucle` itself.
    pub fn offer_child_compiler() {
        HAS_CHILD_COMPILER.store(true, Ordering::Relaxed);
    }

    /// Compiles within limits on time and memory, unless Bucle runs as a library.
    pub async fn load_strangers(&self, bytes: Cow<'static, [u8]>, limits: &Limits) -> anyhow::Result<Arc<Plugin>> {
        if !HAS_CHILD_COMPILER.load(Ordering::Relaxed) {
            return self.load(bytes, limits).await;
        }
        // The child hands its work over through a cache.
        let scratch = self.cache.is_none().then(tempfile::tempdir).transpose()?;
        let cache = self.cache.clone().or_else(|| Cache::open(scratch.as_ref()?.path().into(), &self.engine));
        Self { cache, isolates_compiler: true, ..self.clone() }.load(bytes, limits).await
    }

    /// What the child process of an isolated compiler does.
    pub fn compile_into_cache(&self, bytes: &[u8]) -> anyhow::Result<()> {
        let compiled = self.engine.precompile_component(bytes)?;
        Ok(self.cache.as_ref().context("the cache is not usable")?.store(&sha256(bytes), &compiled)?)
    }

    pub fn has_cache(&self) -> bool {
        self.cache.is_some()
    }

    /// Removes a plugin's compiled code.
    pub fn forget(&self, digest: &str) {
        self.cache.iter().for_each(|cache| cache.remove(digest.trim_start_matches("sha256:")));
    }

    pub async fn load(&self, bytes: Cow<'static, [u8]>, limits: &Limits) -> anyhow::Result<Arc<Plugin>> {
        match bytes.get(..8) {
            _ if bytes.len() as u64 > limits.max_plugin_size.0 => {
                bail!(too_large(limits.max_plugin_size))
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
        let link = |linker: &Linker<Guest>, world: PluginKind| {
            let hint =
                format!("it imports something that this host does not offer a {world}; it may need a newer Bucle");
            linker.instantiate_pre(&component).map_err(|error| anyhow!("{hint} ({error:#})"))
        };
        let linked = match (exported("bucle:plugin/goal@"), exported("bucle:plugin/policy@")) {
            (true, false) => Linked::new(link(&self.linkers.0, PluginKind::Goal)?, PluginKind::Goal)?,
            (false, true) => Linked::new(link(&self.linkers.1, PluginKind::Policy)?, PluginKind::Policy)?,
            _ => {
                bail!("it was built for another world: it must export either bucle:plugin/goal or bucle:plugin/policy")
            }
        };
        let described = Instance::describe(&linked, limits).await.map_err(|error| error.said_of("it"))?;
        let mut manifest = Manifest::parse(&described)?;
        if !manifest.outflows.is_empty() && !linked.judges_outflows() {
            bail!("its manifest lists `outflows`, and it does not export bucle:plugin/outflow-policy");
        }
        let mut abilities = bindings::abilities(&component);
        legacy::declare_by_imports(&mut manifest, &exports, &abilities);
        abilities.retain(|function| manifest.allows(function));
        Ok(Arc::new(Plugin { bytes, digest: format!("sha256:{hash}"), manifest, imports, exports, abilities, linked }))
    }

    async fn cached(&self, hash: &str) -> Option<Component> {
        let cache = self.cache.clone()?;
        let engine = self.engine.clone();
        let hash = hash.to_owned();
        blocking(move || cache.load(&hash, &engine)).await
    }

    async fn compile(&self, hash: &str, bytes: &[u8]) -> anyhow::Result<Component> {
        if let Some(component) = self.cached(hash).await {
            return Ok(component);
        }
        tracing::debug!(hash, bytes = bytes.len(), "compiling a plugin");
        if let Some(cache) = self.cache.as_ref().filter(|_| self.isolates_compiler) {
            cache.fill_by_child(bytes).await?;
            return self.cached(hash).await.context("the compiled plugin could not be read back");
        }
        let sandbox = self.clone();
        let hash = hash.to_owned();
        let bytes = bytes.to_vec();
        blocking(move || {
            let component =
                Component::new(&sandbox.engine, &bytes).map_err(|e| anyhow!("it does not compile: {e:#}"))?;
            // A cache that cannot be written costs only time.
            let _ = sandbox.cache.map(|cache| anyhow::Ok(cache.store(&hash, &component.serialize()?)?));
            Ok(component)
        })
        .await
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use wasmtime::{Module, Store};

    /// x86 takes lane 17 for lane 1, where other processors give 0.
    fn relaxed_lane(engine: &Engine) -> i32 {
        let module = r#"(module (func (export "pick") (param i32) (result i32) (i8x16.extract_lane_u 0
            (i8x16.relaxed_swizzle (v128.const i64x2 0x700 0) (i8x16.splat (local.get 0))))))"#;
        let module = Module::new(engine, wat::parse_str(module).unwrap()).unwrap();
        let mut store = Store::new(engine, ());
        let _ = store.set_fuel(1000);
        store.set_epoch_deadline(u32::MAX.into());
        let instance = wasmtime::Instance::new(&mut store, &module, &[]).unwrap();
        instance.get_typed_func(&mut store, "pick").unwrap().call(&mut store, 17).unwrap()
    }

    #[test]
    fn relaxed_simd_does_not_depend_on_the_processor() {
        assert_eq!(relaxed_lane(&Sandbox::new(None).unwrap().engine), 0);
        #[cfg(target_arch = "x86_64")]
        assert_eq!(relaxed_lane(&Engine::default()), 7);
    }
}
