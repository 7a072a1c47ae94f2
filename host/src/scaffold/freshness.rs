//! Tells whether a component was built from the project as it is now.

use super::stubs;
use bucle_core::sha256;
use std::fmt::Write;
use std::io;
use std::path::{Path, PathBuf};

/// Lies beside the component, and holds the fingerprints of its sources and of itself.
pub const STAMP: &str = ".bucle-built";
/// What is in these does not go into a plugin.
const NO_SOURCES: &[&str] =
    &["tests", "__pycache__", "target", "bucle-downloads", ".git", ".cache", ".mypy_cache", STAMP, stubs::FOLDER];
const MAX_DEPTH: usize = 32;

/// The name, size and time of every file, installed packages included. None if they cannot be listed.
pub struct Sources(Option<String>);

fn list(folder: &Path, depth: usize, listing: &mut String) -> io::Result<()> {
    let mut paths = folder.read_dir()?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<PathBuf>>>()?;
    paths.sort();
    for path in paths {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        if depth == 0 && name.ends_with(".wasm") || NO_SOURCES.contains(&&*name) {
            continue;
        }
        // A broken link holds nothing.
        let Ok(file) = path.metadata() else { continue };
        if file.is_file() {
            let _ = writeln!(listing, "{depth} {name} {} {:?}", file.len(), file.modified()?);
        } else if depth < MAX_DEPTH {
            let _ = writeln!(listing, "{depth} {name}/");
            list(&path, depth + 1, listing)?;
        } else {
            return Err(io::Error::other("the folders are nested too deep"));
        }
    }
    Ok(())
}

impl Sources {
    /// Taken before a build, so that a file which is saved meanwhile counts as changed.
    pub fn of(folder: &Path) -> Self {
        let mut listing = String::new();
        Self(list(folder, 0, &mut listing).ok().map(|()| sha256(listing.as_bytes())))
    }

    fn stamp_for(&self, component: &Path) -> Option<String> {
        Some(format!("{} {}\n", self.0.as_ref()?, sha256(&std::fs::read(component).ok()?)))
    }

    /// A stamp that cannot be written costs only another build.
    pub fn note_built(&self, component: &Path) {
        let _ = std::fs::write(component.with_file_name(STAMP), self.stamp_for(component).unwrap_or_default());
    }

    pub fn have_built(&self, component: &Path) -> bool {
        let noted = std::fs::read_to_string(component.with_file_name(STAMP));
        noted.is_ok_and(|noted| Some(noted) == self.stamp_for(component))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_renamed_deleted_or_installed_file_is_a_change() {
        let project = tempfile::tempdir().unwrap();
        let at = |name: &str| project.path().join(name);
        std::fs::create_dir(at(".venv")).unwrap();
        std::fs::write(at("a.py"), "x").unwrap();
        std::fs::write(at("p.wasm"), "x").unwrap();
        let changes: [&dyn Fn() -> io::Result<()>; 4] = [
            &|| std::fs::rename(at("a.py"), at("b.py")),
            &|| std::fs::remove_file(at("b.py")),
            &|| std::fs::write(at(".venv/c.py"), "x"),
            &|| std::fs::write(at("p.wasm"), "y"),
        ];
        for change in changes {
            Sources::of(project.path()).note_built(&at("p.wasm"));
            assert!(Sources::of(project.path()).have_built(&at("p.wasm")));
            change().unwrap();
            assert!(!Sources::of(project.path()).have_built(&at("p.wasm")));
        }
    }
}
