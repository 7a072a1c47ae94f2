//! Carries a live view between the replica that has the viewer and the one that has the run. It goes with the lease.

use super::value::{first, params};
use super::{Claim, Db, Topic};
use std::time::Duration;

/// A viewer that has not been noted for this long has left.
pub const WATCH_TIME: Duration = Duration::from_secs(6);
/// Older input that the run has not taken is dropped.
const MAX_WAITING_INPUTS: u64 = 200;
const OF_RUN: &str = "run = (SELECT run FROM leases WHERE id = $1)";

impl Db {
    /// Does nothing unless the run is in progress.
    pub fn note_viewer(&self, id: &str) -> anyhow::Result<()> {
        let Some(lease) = self.lock_lease(id)? else { return Ok(()) };
        let sql = "INSERT INTO screens (run, watched_at) VALUES ($1, unixepoch())
            ON CONFLICT (run) DO UPDATE SET watched_at = excluded.watched_at";
        self.signal(Topic::Viewers(id.into()));
        self.change(sql, params![lease.run]).map(drop)
    }

    pub fn is_watched(&self, id: &str) -> anyhow::Result<bool> {
        let sql = format!("SELECT 1 FROM screens WHERE {OF_RUN} AND watched_at > unixepoch() - $2");
        self.has(&sql, params![id, WATCH_TIME.as_secs()])
    }

    pub fn put_frame(&self, claim: &Claim, sealed: &[u8]) -> anyhow::Result<()> {
        let run = self.hold(claim)?.run;
        self.signal(Topic::Frames(claim.id.clone()));
        self.change("UPDATE screens SET frames = frames + 1, frame = $2 WHERE run = $1", params![run, sealed[..]])
            .map(drop)
    }

    /// With its number, unless that is `seen`.
    pub fn latest_frame(&self, id: &str, seen: u64) -> anyhow::Result<Option<(u64, Vec<u8>)>> {
        let sql = format!("SELECT frames, frame FROM screens WHERE {OF_RUN} AND frames != $2 AND frames > 0");
        self.one(&sql, params![id, seen], |row| Ok((row.get("frames")?, row.get("frame")?)))
    }

    pub fn add_input(&self, id: &str, sealed: &[u8]) -> anyhow::Result<()> {
        let Some(lease) = self.lock_lease(id)? else { return Ok(()) };
        let sql = "UPDATE screens SET inputs = inputs + 1 WHERE run = $1 RETURNING inputs";
        let Some(number) = self.one::<u64>(sql, params![lease.run], first)? else { return Ok(()) };
        let oldest = number.saturating_sub(MAX_WAITING_INPUTS);
        self.change("DELETE FROM screen_inputs WHERE run = $1 AND number <= $2", params![lease.run, oldest])?;
        self.signal(Topic::Viewers(id.into()));
        self.insert("screen_inputs (run, number, sealed)", [params![lease.run, number, sealed[..]]])
    }

    pub fn inputs_after(&self, id: &str, taken: u64) -> anyhow::Result<Vec<(u64, Vec<u8>)>> {
        let sql = format!("SELECT number, sealed FROM screen_inputs WHERE {OF_RUN} AND number > $2 ORDER BY number");
        self.all(&sql, params![id, taken], |row| Ok((row.get("number")?, row.get("sealed")?)))
    }
}
