//! Imports that earlier versions of the WIT had. Plugins in traces and data folders still need them.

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
