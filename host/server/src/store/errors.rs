//! What a store's error means for the caller.

use std::io::ErrorKind::{QuotaExceeded, StorageFull};

fn code_of(error: &anyhow::Error) -> Option<String> {
    Some(error.downcast_ref::<sqlx::Error>()?.as_database_error()?.code()?.into_owned())
}

/// Whether an error comes down to a disk without room.
pub fn is_disk_full(error: &anyhow::Error) -> bool {
    let mut causes = error.chain().filter_map(|cause| cause.downcast_ref::<std::io::Error>());
    // SQLite's code, and PostgreSQL's.
    matches!(code_of(error).as_deref(), Some("13" | "53100"))
        || causes.any(|cause| matches!(cause.kind(), StorageFull | QuotaExceeded))
}

pub fn is_lock_taken(error: &anyhow::Error) -> bool {
    code_of(error).as_deref() == Some("55P03")
}

/// Whether the database or the storage is away or busy, so that the same may work later.
pub fn is_transient(error: &anyhow::Error) -> bool {
    use sqlx::Error::{Io, PoolTimedOut, Protocol, Tls};
    // SQLite is busy; PostgreSQL has lost the connection, undone a transaction, is shutting down or has a new primary.
    let is_passing = |code: String| {
        ["5", "25006", "25P03", "53300"].contains(&code.as_str())
            || code.len() == 5 && ["08", "40", "57"].contains(&&code[..2])
    };
    code_of(error).is_some_and(is_passing)
        || error.is::<tokio::time::error::Elapsed>()
        || matches!(error.downcast_ref(), Some(Io(_) | PoolTimedOut | Protocol(_) | Tls(_)))
        || matches!(error.downcast_ref(), Some(object_store::Error::Generic { store: "S3", .. }))
}
