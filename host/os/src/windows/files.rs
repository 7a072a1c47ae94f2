//! A file takes its access rights from its folder, and a user's profile is that user's alone. So no mode is set here.

use super::checked;
use std::fs::{File, Metadata, OpenOptions, TryLockError};
use std::io;
use std::os::windows::fs::OpenOptionsExt;
use std::os::windows::io::{AsRawHandle, HandleOrInvalid, OwnedHandle};
use std::path::Path;
use windows_sys::Win32::Foundation::{ERROR_LOCK_VIOLATION, ERROR_SHARING_VIOLATION, GENERIC_WRITE};
use windows_sys::Win32::Storage::FileSystem::{
    FILE_FLAG_DELETE_ON_CLOSE, FILE_SHARE_DELETE, FILE_SHARE_READ, FILE_SHARE_WRITE, LockFile, ReOpenFile,
};

pub const CAN_REPLACE_MAPPED_FILES: bool = false;

pub fn private_file() -> OpenOptions {
    let mut options = File::options();
    options.write(true);
    options
}

pub fn create_private_folder(path: &Path) -> io::Result<()> {
    std::fs::create_dir_all(path)
}

pub fn make_private(_: &Path) -> io::Result<()> {
    Ok(())
}

pub fn is_own_folder(found: &Metadata) -> bool {
    found.is_dir()
}

pub fn is_private_folder(found: &Metadata) -> bool {
    found.is_dir()
}

fn refusal(error: io::Error) -> TryLockError {
    match error.raw_os_error().map(i32::cast_unsigned) {
        Some(ERROR_LOCK_VIOLATION | ERROR_SHARING_VIOLATION) => TryLockError::WouldBlock,
        _ => TryLockError::Error(error),
    }
}

/// Locked bytes cannot be read, so this locks one that lies beyond the end of any file.
pub fn try_lock(file: &File) -> Result<(), TryLockError> {
    // SAFETY: the handle is open.
    checked(unsafe { LockFile(file.as_raw_handle(), 0, 1 << 30, 1, 0) }).map_err(refusal)
}

/// A folder has no bytes to lock. A file that is shared with nobody stands for it, and goes when it is closed.
pub fn try_lock_folder(path: &Path) -> Result<File, TryLockError> {
    let mut options = private_file();
    options.create(true).share_mode(0).custom_flags(FILE_FLAG_DELETE_ON_CLOSE);
    options.open(path.join(".bucle-lock")).map_err(refusal)
}

/// A handle that appends may not shorten its file.
pub fn truncate(file: &File, length: u64) -> io::Result<()> {
    let shared = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE;
    // SAFETY: the handle is open, and the new one is ours alone.
    let reopened =
        unsafe { HandleOrInvalid::from_raw_handle(ReOpenFile(file.as_raw_handle(), GENERIC_WRITE, shared, 0)) };
    File::from(OwnedHandle::try_from(reopened).map_err(|_| io::Error::last_os_error())?).set_len(length)
}

/// A process may have millions of handles.
pub fn raise_descriptor_limit(wanted: u64) -> u64 {
    wanted
}

pub fn descriptors() -> io::Result<(u64, u64)> {
    Ok((0, u64::MAX))
}
