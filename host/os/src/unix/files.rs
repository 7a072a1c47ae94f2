//! File modes and locks.

use std::fs::{DirBuilder, File, Metadata, OpenOptions, Permissions, TryLockError};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::Path;

/// While a file is mapped into memory.
pub const CAN_REPLACE_MAPPED_FILES: bool = true;

/// Options that create a file which only its owner can read. What a run leaves behind holds its pages and values.
pub fn private_file() -> OpenOptions {
    let mut options = File::options();
    options.write(true).mode(0o600);
    options
}

/// Creates a folder, and any missing parent, for its owner alone. One that exists is left as it is.
pub fn create_private_folder(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

/// For a file or folder that exists.
pub fn make_private(path: &Path) -> io::Result<()> {
    std::fs::set_permissions(path, Permissions::from_mode(if path.is_dir() { 0o700 } else { 0o600 }))
}

pub(super) fn user() -> u32 {
    // SAFETY: geteuid has no preconditions.
    unsafe { libc::geteuid() }
}

/// Whether it is this user's, and nobody else can write to it.
pub fn is_own_folder(found: &Metadata) -> bool {
    found.is_dir() && found.uid() == user() && found.mode() & 0o022 == 0
}

/// Whether nobody else can even enter it.
pub fn is_private_folder(found: &Metadata) -> bool {
    is_own_folder(found) && found.mode() & 0o077 == 0
}

/// Keeps out other lockers, and no reader, until the file is closed. It has to be open for reading.
pub fn try_lock(file: &File) -> Result<(), TryLockError> {
    file.try_lock()
}

/// The same for a folder, until what is returned is dropped.
pub fn try_lock_folder(path: &Path) -> Result<File, TryLockError> {
    let folder = File::open(path).map_err(TryLockError::Error)?;
    folder.try_lock().map(|()| folder)
}

/// Also for a file that is open for appending.
pub fn truncate(file: &File, length: u64) -> io::Result<()> {
    file.set_len(length)
}

fn descriptor_limits() -> libc::rlimit {
    let mut limits = libc::rlimit { rlim_cur: 1024, rlim_max: 1024 };
    // SAFETY: the pointer is to a live value of the right type.
    unsafe { libc::getrlimit(libc::RLIMIT_NOFILE, &raw mut limits) };
    limits
}

/// Takes as many descriptors as the process may have, up to `wanted`. Returns how many that is.
pub fn raise_descriptor_limit(wanted: u64) -> u64 {
    // macOS names no ceiling, and refuses more than this.
    let wanted = if cfg!(target_os = "macos") { wanted.min(10_240) } else { wanted };
    let mut limits = descriptor_limits();
    limits.rlim_cur = limits.rlim_max.min(wanted).max(limits.rlim_cur);
    // SAFETY: as above.
    unsafe { libc::setrlimit(libc::RLIMIT_NOFILE, &raw const limits) };
    descriptor_limits().rlim_cur
}

/// How many are open, and how many may be.
pub fn descriptors() -> io::Result<(u64, u64)> {
    Ok((std::fs::read_dir("/dev/fd")?.count() as u64, descriptor_limits().rlim_cur))
}
