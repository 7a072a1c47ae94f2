//! Generated from the WIT. Public for the export macros only, and no part of the SDK's interface.
//!
//! Both worlds export `lifecycle`, which one crate can generate only once. So each export has a small world of its
//! own here, and the linker joins those that a plugin uses.
#![allow(missing_docs)]

pub mod lifecycle {
    wit_bindgen::generate!({
        path: "../../../wit",
        inline: "package bucle:sdk; world lifecycle-part { export bucle:plugin/lifecycle@1.2.0; }",
        world: "bucle:sdk/lifecycle-part",
        generate_all,
        pub_export_macro: true,
        export_macro_name: "export_lifecycle_bindings",
    });
}

pub mod goal {
    wit_bindgen::generate!({
        path: "../../../wit",
        inline: "package bucle:sdk; world goal-part {
            import bucle:plugin/run@1.2.0;
            import bucle:plugin/inputs@1.2.0;
            import bucle:plugin/parameters@1.2.0;
            import bucle:plugin/memory@1.2.0;
            import bucle:plugin/downloads@1.2.0;
            import bucle:plugin/records@1.2.0;
            import bucle:plugin/model@1.2.0;
            import bucle:plugin/computer@1.2.0;
            import bucle:plugin/delegation@1.2.0;
            export bucle:plugin/goal@1.2.0;
            export bucle:plugin/recipe-reader@1.2.0;
        }",
        world: "bucle:sdk/goal-part",
        generate_all,
        pub_export_macro: true,
        export_macro_name: "export_goal_bindings",
    });
}

pub mod policy {
    wit_bindgen::generate!({
        path: "../../../wit",
        inline: "package bucle:sdk; world policy-part {
            import bucle:plugin/job-memory@1.2.0;
            import bucle:plugin/oversight@1.2.0;
            export bucle:plugin/policy@1.2.0;
            export bucle:plugin/outflow-policy@1.2.0;
            export bucle:plugin/outflow-observer@1.2.0;
        }",
        world: "bucle:sdk/policy-part",
        with: { "bucle:plugin/browser@1.2.0": super::browser, "bucle:plugin/run@1.2.0": super::run },
        generate_all,
        pub_export_macro: true,
        export_macro_name: "export_policy_bindings",
    });
}

pub use goal::bucle::plugin::{
    browser, computer, delegation, downloads, inputs, memory, model, parameters, records, run,
};
pub use policy::bucle::plugin::{job_memory, outflows, oversight, verdicts};
