//! Finds each conversation, and each run of a goal, a folder for its trace.

use anyhow::Context;
use bucle_core::files::create_private_folder;
use bucle_runtime::RunSpec;
use std::io;
use std::path::{Path, PathBuf};

/// Gives a run a folder of its own for its trace, and for the downloads that go with that.
pub fn claim_trace_folder(spec: &mut RunSpec, name: &str) -> anyhow::Result<()> {
    let Some(root) = spec.files.trace.take() else { return Ok(()) };
    let folder = claim(&root, name, !spec.has_goal());
    let folder = folder.with_context(|| format!("cannot create a trace in {}", root.display()))?;
    if spec.files.downloads == Some(root.join("downloads")) {
        spec.files.downloads = Some(folder.join("downloads"));
    }
    spec.files.trace = Some(folder);
    Ok(())
}

/// Clients start their server again and again with the same flags, and sometimes twice at once. Whoever creates the
/// folder for a trace's plugins has that trace.
fn claim(root: &Path, name: &str, may_be_root: bool) -> io::Result<PathBuf> {
    let mut folder = if may_be_root { root.into() } else { root.join(format!("{name}-1")) };
    for number in 2.. {
        create_private_folder(&folder)?;
        match std::fs::create_dir(folder.join("plugins")) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {
                folder = root.join(format!("{name}-{number}"))
            }
            created => return created.map(|()| folder),
        }
    }
    Ok(folder)
}
