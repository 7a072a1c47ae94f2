//! Where the operator names a plugin, a project's folder will do.

use crate::scaffold;
use bucle_core::files::blocking;
use bucle_runtime::catalog;
use std::path::PathBuf;

/// Any other reference comes back as it is.
pub async fn built(reference: &str) -> anyhow::Result<String> {
    let folder = PathBuf::from(reference);
    if catalog::bundled(reference).is_some() || !folder.is_dir() {
        return Ok(reference.into());
    }
    Ok(blocking(move || scaffold::build_if_changed(&folder)).await?.display().to_string())
}
