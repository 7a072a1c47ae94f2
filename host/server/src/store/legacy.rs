//! What the migrations cannot do in SQL for a data folder of 0.1 or 0.2, which kept each journal as a file.

use super::files::download_path;
use super::value::{first, params};
use super::{Db, NewRun, Store};
use bucle_core::{Entry, Event};
use bucle_runtime::trace::{JOURNAL, JournalReader};
use std::path::{Path, PathBuf};

const DONE: &str = "earlier releases are imported";
const PORTION: usize = 200;

impl Db {
    /// Fills the columns that repeat a job. Returns the last run that it did.
    fn index_jobs(&self, after: i64) -> anyhow::Result<Option<i64>> {
        let sql = "SELECT seq, job FROM runs WHERE seq > $1 ORDER BY seq LIMIT $2";
        let indexed = self.all(sql, params![after, PORTION], |row| {
            let (seq, NewRun { goal, words, work, .. }) = (row.get("seq")?, NewRun::of(&row.json("job")?, None));
            let sql =
                "UPDATE runs SET goal = $2, words = $3, work = CASE WHEN batch IS NOT NULL THEN $4 END WHERE seq = $1";
            self.change(sql, params![seq, goal, words, work]).map(|_| seq)
        })?;
        Ok(indexed.last().copied())
    }

    /// Returns whether the journal was whole. One that is damaged is kept as far as it can be read.
    fn import_journal(&self, run: i64, id: &str, path: &Path) -> anyhow::Result<bool> {
        let Ok(mut journal) = JournalReader::new(std::fs::File::open(path)?) else { return Ok(false) };
        self.change("UPDATE runs SET trace_version = $1 WHERE seq = $2", params![journal.version, run])?;
        self.change("DELETE FROM entries WHERE run = $1", params![run])?;
        let mut lease = self.lease(id)?;
        let (mut known, mut bytes) = (0, 0);
        let is_whole = loop {
            let read = journal.next_json().and_then(|body| {
                body.map(|body| anyhow::Ok((serde_json::from_str::<Entry>(&body)?, body))).transpose()
            });
            let Ok(Some((entry, body))) = read else { break read.is_ok() };
            if let Some(lease) = &mut lease {
                // The server that takes the run over writes its ending.
                if matches!(entry.event, Event::End { .. }) {
                    break true;
                }
                lease.progress.follow(&entry);
            }
            bytes += body.len() as u64;
            self.insert_entries(run, known, &[(entry, body)])?;
            known += 1;
        };
        lease
            .map(|lease| self.save_lease(&super::Lease { entries: known, bytes, ..lease }))
            .transpose()?;
        Ok(is_whole)
    }
}

fn files_in(folder: &Path) -> impl Iterator<Item = (String, PathBuf)> + use<> {
    let files = folder.read_dir().into_iter().flatten().flatten();
    files.map(|file| (file.file_name().to_string_lossy().into_owned(), file.path()))
}

impl Store {
    /// It can be cut short at any point, and goes on at the next start.
    pub(super) async fn import_earlier_release(&self) -> anyhow::Result<()> {
        let Some(folder) = &self.folder else { return Ok(()) };
        if self.read(|db| db.fact(DONE)).await?.is_some() {
            return Ok(());
        }
        let mut next = Some(0);
        while let Some(after) = next {
            next = self.transact(move |db| db.index_jobs(after)).await?;
        }
        for (count, (id, path)) in files_in(&folder.join("runs")).enumerate() {
            if count % 1000 == 0 {
                tracing::info!("moving the journals of an earlier release into the database: {count} so far");
            }
            self.import_run(folder, id, path).await?;
        }
        self.transact(|db| db.add_fact(DONE, "")).await
    }

    async fn import_run(&self, data: &Path, id: String, folder: PathBuf) -> anyhow::Result<()> {
        let wanted = params![id];
        let sql = "SELECT seq FROM runs WHERE id = $1 AND is_expired = 0";
        let Some(run) = self.read(move |db| db.one(sql, wanted, first)).await? else {
            let _ = std::fs::remove_dir_all(folder);
            return Ok(());
        };
        for (name, path) in files_in(&folder.join("downloads")) {
            let new = data.join(download_path(&id, &name));
            new.parent().map(std::fs::create_dir_all).transpose()?;
            std::fs::rename(path, new)?;
        }
        let _ = std::fs::remove_dir(folder.join("downloads"));
        let journal = folder.join(JOURNAL);
        if !journal.exists() {
            return Ok(());
        }
        let source = journal.clone();
        match self.transact(move |db| db.import_journal(run, &id, &source)).await? {
            true => std::fs::remove_file(journal)?,
            false => tracing::warn!("{} is damaged, and stays where it is", journal.display()),
        }
        let _ = std::fs::remove_dir(folder);
        Ok(())
    }
}
