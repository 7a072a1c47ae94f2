//! Compiled code on disk.

use super::child::run_confined;
use anyhow::bail;
use bucle_core::text::one_line;
use bucle_os::CAN_REPLACE_MAPPED_FILES;
use etcetera::BaseStrategy;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::Write;
use std::{path::PathBuf, time::Duration};
use wasmtime::{Engine, Module, component::Component};

/// Enough for a Python plugin on two busy cores.
const COMPILE_TIME: Duration = Duration::from_secs(180);
const COMPILE_MEMORY: u64 = 4 << 30;

pub fn default_cache_folder() -> Option<PathBuf> {
    let chosen = std::env::var_os("BUCLE_CACHE_DIR").filter(|path| !path.is_empty()).map(PathBuf::from);
    chosen.or_else(|| Some(etcetera::choose_base_strategy().ok()?.cache_dir().join("bucle")))
}

#[derive(Clone)]
pub struct Cache {
    root: PathBuf,
    /// Differs between compiler versions and settings.
    compiler: u64,
}

impl Cache {
    /// Cached code is run unchecked, so a folder that others can write to is not used.
    pub fn open(root: PathBuf, engine: &Engine) -> Option<Self> {
        let folder = root.join("compiled");
        bucle_core::files::create_private_folder(&folder).ok()?;
        std::fs::metadata(folder).ok().filter(bucle_os::is_own_folder)?;
        let mut compiler = DefaultHasher::new();
        engine.precompile_compatibility_hash().hash(&mut compiler);
        Some(Self { root, compiler: compiler.finish() })
    }

    fn path(&self, hash: &str) -> PathBuf {
        self.root.join(format!("compiled/{hash}-{:016x}.cwasm", self.compiler))
    }

    pub fn load(&self, hash: &str, engine: &Engine) -> Option<Component> {
        // SAFETY: only this user can write the folder, and `store` replaces files whole.
        match CAN_REPLACE_MAPPED_FILES {
            true => unsafe { Component::deserialize_file(engine, self.path(hash)) }.ok(),
            false => unsafe { Component::deserialize(engine, std::fs::read(self.path(hash)).ok()?) }.ok(),
        }
    }

    pub fn load_module(&self, hash: &str, engine: &Engine) -> Option<Module> {
        // SAFETY: as in `load`.
        match CAN_REPLACE_MAPPED_FILES {
            true => unsafe { Module::deserialize_file(engine, self.path(hash)) }.ok(),
            false => unsafe { Module::deserialize(engine, std::fs::read(self.path(hash)).ok()?) }.ok(),
        }
    }

    pub fn store(&self, hash: &str, compiled: &[u8]) -> std::io::Result<()> {
        let mut file = tempfile::NamedTempFile::new_in(self.root.join("compiled"))?;
        file.write_all(compiled)?;
        file.as_file().sync_data()?;
        file.persist(self.path(hash))?;
        Ok(())
    }

    pub fn remove(&self, hash: &str) {
        let _ = std::fs::remove_file(self.path(hash));
    }

    /// Has `bucle compile` add a plugin, within limits on time and memory.
    pub async fn fill_by_child(&self, bytes: &[u8]) -> anyhow::Result<()> {
        static TURNS: tokio::sync::Semaphore = tokio::sync::Semaphore::const_new(2);
        let _turn = TURNS.acquire().await?;
        let arguments = ["compile".as_ref(), self.root.as_os_str()];
        let Some(output) = run_confined(&arguments, bytes, COMPILE_TIME, COMPILE_MEMORY).await? else {
            bail!("it does not compile within {} s", COMPILE_TIME.as_secs())
        };
        let said = one_line(&String::from_utf8_lossy(&output.stderr), 500);
        match output.status.code() {
            Some(0) => Ok(()),
            Some(2) => bail!("it does not compile: {}", said.trim_start_matches("error: ")),
            Some(3) => Err(std::io::Error::other(said).into()),
            _ => bail!("it does not compile within {} GiB of memory", COMPILE_MEMORY >> 30),
        }
    }
}
