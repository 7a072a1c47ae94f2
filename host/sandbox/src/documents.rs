//! Gets the text out of a download. A page chose its bytes, so the parsers run in a module that can reach nothing.

use super::Sandbox;
use bucle_core::files::{blocking, read_capped};
use bucle_core::text::{one_line, without_invisible_letters};
use bucle_core::{Limit, Limits, Message, sha256};
use std::path::PathBuf;
use wasmtime::{Linker, Module, Store, StoreLimits, StoreLimitsBuilder, UpdateDeadline};

/// Built from `plugins/documents`, which describes its exports.
const READER: &[u8] = include_bytes!("../assets/documents.wasm");
const MAX_MEMORY: usize = 512 << 20;
/// How PDF, xlsx and xls files begin.
const PARSED_FORMATS: [&[u8]; 3] = [b"%PDF", b"PK\x03\x04", b"\xd0\xcf\x11\xe0"];

impl Sandbox {
    pub async fn read_document(&self, path: PathBuf, limits: &Limits) -> Result<String, Message> {
        let most = limits.max_read_size;
        if tokio::fs::metadata(&path).await.is_ok_and(|file| file.len() > most.0) {
            return Err(Message::at_limit(format!("it is larger than {most}"), Limit::MaxReadSize));
        }
        let bytes = blocking(move || read_capped(&path, most.0))
            .await
            .map_err(|error| format!("it cannot be read: {error}"))?;
        let text = match PARSED_FORMATS.iter().any(|start| bytes.starts_with(start)) {
            true => self.parse(&bytes, limits).await?,
            false => encoding_rs::UTF_8.decode(&bytes).0.into_owned(),
        };
        if text.contains('\0') && !bytes.starts_with(PARSED_FORMATS[0]) {
            return Err("it is no PDF, spreadsheet or text file".into());
        }
        Ok(without_invisible_letters(&text))
    }

    async fn parse(&self, bytes: &[u8], limits: &Limits) -> Result<String, Message> {
        let module = self.document_reader.get_or_try_init(|| self.compile_reader()).await;
        let module = module.map_err(|error| format!("the reader of documents does not compile: {error}"))?;
        let time = limits.read_timeout;
        match tokio::time::timeout(time.0, call_reader(module, bytes)).await {
            Ok(Ok(parsed)) => parsed.map_err(|why| one_line(&why, 300).into()),
            Ok(Err(_)) => Err("it is damaged, or too complex to read".into()),
            Err(_) => Err(Message::at_limit(format!("it was not read within {time}"), Limit::ReadTimeout)),
        }
    }

    async fn compile_reader(&self) -> wasmtime::Result<Module> {
        let engine = self.engine.clone();
        let cache = self.cache.clone();
        blocking(move || {
            let hash = sha256(READER);
            if let Some(module) = cache.as_ref().and_then(|cache| cache.load_module(&hash, &engine)) {
                return Ok(module);
            }
            let module = Module::new(&engine, READER)?;
            if let Some(cache) = cache {
                // A cache that cannot be written costs only time.
                let _ = cache.store(&hash, &module.serialize()?);
            }
            Ok(module)
        })
        .await
    }
}

/// The inner error is the reader's own explanation.
async fn call_reader(module: &Module, bytes: &[u8]) -> wasmtime::Result<Result<String, String>> {
    let mut store = Store::new(module.engine(), StoreLimitsBuilder::new().memory_size(MAX_MEMORY).build());
    store.limiter(|limits: &mut StoreLimits| limits);
    store.set_fuel(u64::MAX)?;
    store.set_epoch_deadline(1);
    store.epoch_deadline_callback(|_| Ok(UpdateDeadline::YieldCustom(1, Box::pin(tokio::task::yield_now()))));
    // Its libraries declare a few imports for browsers, and call none of them while reading.
    let mut linker = Linker::new(module.engine());
    linker.define_unknown_imports_as_traps(module)?;
    let instance = linker.instantiate_async(&mut store, module).await?;
    let memory = instance
        .get_memory(&mut store, "memory")
        .ok_or_else(|| wasmtime::format_err!("it has no memory"))?;

    let reserve = instance.get_typed_func::<u32, u32>(&mut store, "reserve")?;
    let input = reserve.call_async(&mut store, u32::try_from(bytes.len())?).await?;
    memory.write(&mut store, input as usize, bytes)?;
    let is_read = instance
        .get_typed_func::<(), u32>(&mut store, "read_document")?
        .call_async(&mut store, ())
        .await?
        == 1;
    let start = instance
        .get_typed_func::<(), u32>(&mut store, "buffer_start")?
        .call_async(&mut store, ())
        .await?;
    let length = instance
        .get_typed_func::<(), u32>(&mut store, "buffer_length")?
        .call_async(&mut store, ())
        .await?;
    let output = memory
        .data(&store)
        .get(start as usize..start as usize + length as usize)
        .unwrap_or_default();
    let text = String::from_utf8_lossy(output).into_owned();
    Ok(if is_read { Ok(text) } else { Err(text) })
}
