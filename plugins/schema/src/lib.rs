//! JSON Schema checks for the bundled plugins. They run in the sandbox, where a costly schema meets its limits.

mod sense;

use boon::{Compiler, SchemaIndex, Schemas, SchemeUrlLoader, ValidationError};
use bucle_sdk::{Error, Result};
use serde_json::{Map, Value};

/// A compiled schema.
pub struct Schema {
    source: Value,
    compiled: Schemas,
    root: SchemaIndex,
}

impl Schema {
    /// Compiles a schema. It can refer to nothing outside itself, and has to check something.
    pub fn new(source: Map<String, Value>) -> Result<Self> {
        const LOCATION: &str = "bucle:///schema.json";
        let invalid = |error| Error::new(format!("the schema is not valid: {error:#}"));
        let source = Value::Object(sense::unwrapped(source));
        sense::check(&source).map_err(|why| Error::new(format!("the schema would not do what it seems to: {why}")))?;
        let mut compiled = Schemas::new();
        let mut compiler = Compiler::new();
        compiler.use_loader(Box::new(SchemeUrlLoader::new()));
        compiler.add_resource(LOCATION, source.clone()).map_err(invalid)?;
        let root = compiler.compile(LOCATION, &mut compiled).map_err(invalid)?;
        Ok(Self { source, compiled, root })
    }

    /// The schema as it was given, without a vendor's wrapper.
    pub fn source(&self) -> &Value {
        &self.source
    }

    /// Says where and how a value fails to fit.
    pub fn check(&self, value: &Value) -> Result<()> {
        self.compiled.validate(value, self.root).map_err(|error| {
            let mut faults = Vec::new();
            collect_faults(&error, &mut faults);
            faults.truncate(5);
            Error::new(faults.join("; "))
        })
    }
}

fn collect_faults(error: &ValidationError, faults: &mut Vec<String>) {
    if error.causes.is_empty() {
        faults.push(error.to_string());
    }
    error.causes.iter().for_each(|cause| collect_faults(cause, faults));
}

/// The validator wants entropy only to seed its hash maps, and this target has none to give.
#[cfg(target_family = "wasm")]
#[unsafe(no_mangle)]
unsafe extern "Rust" fn __getrandom_v03_custom(buffer: *mut u8, length: usize) -> Result<(), getrandom::Error> {
    // SAFETY: getrandom passes a writable buffer of this length.
    unsafe { buffer.write_bytes(0x5a, length) };
    Ok(())
}
