//! The host's side of `plugin.wit`. It is a crate of its own so that its package holds that file.

// One world with every interface. The sandbox links and looks up interfaces one by one, by the kind of plugin.
wasmtime::component::bindgen!({
    path: ".",
    inline: "package bucle:host; world any-plugin {
        include bucle:plugin/goal-plugin@1.2.0;
        include bucle:plugin/outflow-policy-plugin@1.2.0;
        export bucle:plugin/recipe-reader@1.2.0;
    }",
    world: "bucle:host/any-plugin",
    imports: { default: async | trappable },
    exports: { default: async },
});
