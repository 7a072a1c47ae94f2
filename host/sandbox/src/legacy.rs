//! What plugins of earlier versions of the WIT need. Traces and data folders still hold them.

use super::Manifest;
use super::bindings::run;
use super::guest::Guest;
use wasmtime::component::Linker;

pub fn add_to_linker(linker: &mut Linker<Guest>) -> wasmtime::Result<()> {
    // A plugin of any version 1.x is linked with this one.
    let mut run = linker.instance("bucle:plugin/run@1.2.0")?;
    run.func_wrap_async("history", |mut store, (): ()| {
        Box::new(async move { Ok((run::Host::latest(store.data_mut(), u32::MAX).await?,)) })
    })
}

/// Before 1.2.0 a manifest declared none of this, so it goes by the functions that the plugin imports.
pub fn declare_by_imports(manifest: &mut Manifest, exports: &[String], functions: &[String]) {
    let exports_any = |prefix: &str| exports.iter().any(|name| name.starts_with(prefix));
    if !exports_any("bucle:plugin/lifecycle@1.0.") && !exports_any("bucle:plugin/lifecycle@1.1.") {
        return;
    }
    let imports = |wanted: &str| functions.iter().any(|function| function == wanted);
    manifest.asks_model |= imports("chat.ask") || imports("computer.send");
    if exports_any("bucle:plugin/goal@") {
        manifest.uploads = imports("action.upload");
        // Any click can start a download, or follow a link.
        manifest.downloads = true;
        manifest.origins = vec!["*".into()];
    }
}
