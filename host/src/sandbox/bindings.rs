//! The WIT's host side, and which parts of it each world gets.

use super::guest::Guest;
use wasmtime::Engine;
use wasmtime::component::{Component, HasSelf, Linker, types::ComponentItem};

mod goal {
    wasmtime::component::bindgen!({
        path: "wit",
        world: "goal-plugin",
        imports: { default: async | trappable },
        exports: { default: async },
    });
}

mod policy {
    wasmtime::component::bindgen!({
        path: "wit",
        world: "policy-plugin",
        imports: { default: async | trappable },
        exports: { default: async },
        with: {
            "bucle:plugin/browser": super::browser,
            "bucle:plugin/run": super::run,
            "bucle:plugin/memory": super::memory,
            "bucle:plugin/model": super::model,
        },
    });
}

mod outflow_policy {
    wasmtime::component::bindgen!({
        path: "wit",
        world: "outflow-policy-plugin",
        imports: { default: async | trappable },
        exports: { default: async },
        with: {
            "bucle:plugin/browser": super::browser,
            "bucle:plugin/run": super::run,
            "bucle:plugin/memory": super::memory,
            "bucle:plugin/model": super::model,
            "bucle:plugin/oversight": super::oversight,
            "bucle:plugin/verdicts": super::verdicts,
        },
    });
}

pub use goal::bucle::plugin::{browser, computer, downloads, inputs, memory, model, parameters, records, run};
pub use goal::{GoalPlugin, GoalPluginPre};
pub use outflow_policy::bucle::plugin::outflows;
pub use outflow_policy::{OutflowPolicyPlugin, OutflowPolicyPluginPre};
pub use policy::bucle::plugin::{oversight, verdicts};
pub use policy::{PolicyPlugin, PolicyPluginPre};

/// For goals and for policies. A policy that imports records or downloads does not link.
pub fn linkers(engine: &Engine) -> wasmtime::Result<(Linker<Guest>, Linker<Guest>)> {
    let mut for_goals = Linker::new(engine);
    wasmtime_wasi::p2::add_to_linker_async(&mut for_goals)?;
    let mut for_policies = for_goals.clone();
    GoalPlugin::add_to_linker::<_, HasSelf<_>>(&mut for_goals, |guest| guest)?;
    OutflowPolicyPlugin::add_to_linker::<_, HasSelf<_>>(&mut for_policies, |guest| guest)?;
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
