//! The WIT's host side, and which parts of it each world gets.

use super::guest::Guest;
use super::legacy;
use wasmtime::Engine;
use wasmtime::component::{Component, HasSelf, Linker, types::ComponentItem};

pub use bucle_wit::bucle::plugin::*;
pub use bucle_wit::exports::bucle::plugin as exports;

macro_rules! link {
    ($linker:expr, $($interface:ident),*) => {
        $($interface::add_to_linker::<_, HasSelf<_>>(&mut $linker, |guest| guest)?;)*
    };
}

/// For goals and for policies. A policy that imports records or downloads does not link.
pub fn linkers(engine: &Engine) -> wasmtime::Result<(Linker<Guest>, Linker<Guest>)> {
    let mut for_goals = Linker::new(engine);
    wasmtime_wasi::p2::add_to_linker_async(&mut for_goals)?;
    link!(for_goals, browser, run, memory, model);
    legacy::add_to_linker(&mut for_goals)?;
    let mut for_policies = for_goals.clone();
    link!(for_goals, inputs, parameters, downloads, records, computer, delegation);
    link!(for_policies, job_memory, oversight, verdicts, outflows);
    Ok((for_goals, for_policies))
}

/// The functions that a component imports from this WIT, as in `action.click`.
pub fn abilities(component: &Component) -> Vec<String> {
    let engine = component.engine();
    let shape = component.component_type();
    let mut found = Vec::new();
    for (name, import) in shape.imports(engine) {
        let interface = name.strip_prefix("bucle:plugin/").and_then(|rest| rest.split('@').next());
        let (Some(interface), ComponentItem::ComponentInstance(instance)) = (interface, import.ty) else { continue };
        let functions = instance
            .exports(engine)
            .filter(|(_, item)| matches!(item.ty, ComponentItem::ComponentFunc(_)));
        found.extend(functions.map(|(function, _)| match function.split_once(']') {
            Some(("[constructor", resource)) => format!("{resource}.new"),
            Some((_, method)) => method.to_owned(),
            None => format!("{interface}.{function}"),
        }));
    }
    found.sort();
    found
}
