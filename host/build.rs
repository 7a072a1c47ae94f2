//! Fingerprints the sources, by which a server and its workers tell that they are the same release.

use std::path::Path;

/// FNV-1a, which unlike the standard hasher is the same with every compiler.
fn mix(hash: u64, byte: &u8) -> u64 {
    (hash ^ u64::from(*byte)).wrapping_mul(0x100_0000_01b3)
}

fn hash_tree(path: &Path, hash: u64) -> std::io::Result<u64> {
    if path.is_file() {
        return std::fs::read(path).map(|content| content.iter().fold(hash, mix));
    }
    let mut inner = path.read_dir()?.map(|entry| Ok(entry?.path())).collect::<std::io::Result<Vec<_>>>()?;
    inner.sort();
    inner.iter().try_fold(hash, |hash, path| hash_tree(path, hash))
}

fn main() -> std::io::Result<()> {
    println!("cargo::rerun-if-changed=src");
    println!("cargo::rustc-env=BUCLE_SOURCES={:016x}", hash_tree(Path::new("src"), 0xcbf2_9ce4_8422_2325)?);
    Ok(())
}
