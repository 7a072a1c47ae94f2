//! Stores what a run leaves for later: its recipe, its login and its downloads.

use super::Server;
use super::active::{ActiveRun, DOWNLOADS, unrecordable};
use super::job::check_item_name;
use super::store::ItemKind;
use super::vault::binding_for;
use bucle_core::{Code, Ending};
use std::sync::Arc;

pub const MAX_LOGIN_SIZE: u64 = 16 << 20;

impl Server {
    /// Under the name that the run's job gives, so that no worker chooses one.
    pub(super) async fn keep(
        &self,
        run: &ActiveRun,
        kind: ItemKind,
        content: String,
        replaces: Option<String>,
    ) -> Result<(), Ending> {
        let id = run.id.clone();
        let tenant = run.tenant;
        let job = self
            .store
            .call(move |db| db.run(tenant, &id))
            .await
            .map_err(unrecordable)?
            .map(|row| row.job);
        let name = job.and_then(|job| match kind {
            ItemKind::Recipe => job.recipe,
            ItemKind::Login => job.save_login,
            ItemKind::File => None,
        });
        let name = name.ok_or_else(|| unrecordable(format!("it has no {kind} to save")))?;
        let bytes = match (kind, &self.vault) {
            (ItemKind::Login, _) if content.len() as u64 > MAX_LOGIN_SIZE => {
                return Err(Code::Budget.because("the site stores too much in the browser"));
            }
            (ItemKind::Login, None) => return Err(Code::Interrupted.because("the server has no key for secrets")),
            (ItemKind::Login, Some(vault)) => {
                vault.seal(&content, &binding_for(tenant, "login", &name)).map_err(unrecordable)?
            }
            _ => content.into_bytes(),
        };
        let stored = self
            .store
            .on_disk(move |store| store.put_item(tenant, kind, &name, &bytes, replaces.as_deref()))
            .await;
        stored.map_err(unrecordable)?.map_err(|why| Code::Budget.because(why))
    }

    pub(super) async fn keep_download(&self, run: &Arc<ActiveRun>, name: &str, bytes: Vec<u8>) -> Result<(), Ending> {
        check_item_name(name).map_err(unrecordable)?;
        self.check_storage(run, bytes.len() as u64).await?;
        run.store_file(format!("{DOWNLOADS}/{name}"), bytes).await
    }
}
