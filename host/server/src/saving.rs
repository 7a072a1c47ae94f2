//! A run's files: what it uploads, and what it leaves for later. An error that is an `Ending` tells the run to stop.

use super::Server;
use super::job::check_item_name;
use super::store::{Claim, ItemKind, download_path, screenshot_path};
use super::vault::binding_for;
use anyhow::{Context, bail};
use bucle_core::{Code, sha256};

pub const MAX_LOGIN_SIZE: u64 = 16 << 20;

impl Server {
    pub(super) async fn upload(&self, claim: &Claim, name: &str) -> anyhow::Result<Vec<u8>> {
        let content = self.store.read_item(claim.tenant, ItemKind::File, name).await?;
        Ok(content.ok_or_else(|| Code::Invalid.because(format!("the file {name:?} has been deleted")))?)
    }

    /// Under the name that the run's job gives, so that no worker chooses one.
    pub(super) async fn keep(
        &self,
        claim: &Claim,
        kind: ItemKind,
        content: &str,
        replaces: Option<&str>,
    ) -> anyhow::Result<()> {
        let (tenant, id) = (claim.tenant, claim.id.clone());
        let job = self.store.read(move |db| db.run(tenant, &id)).await?.ok_or_else(Claim::lost)?.job;
        let name = match kind {
            ItemKind::Recipe => job.recipe,
            ItemKind::Login => job.save_login,
            ItemKind::File | ItemKind::Earlier => None,
        };
        let name = name.with_context(|| format!("it has no {kind} to save"))?;
        let bytes = match (kind, &self.vault) {
            (ItemKind::Login, _) if content.len() as u64 > MAX_LOGIN_SIZE => {
                bail!(Code::Budget.because("the site stores too much in the browser"));
            }
            (ItemKind::Login, None) => bail!(Code::Interrupted.because("the server has no key for secrets")),
            (ItemKind::Login, Some(vault)) => vault.seal(content, &binding_for(tenant, "login", &name))?,
            _ => content.into(),
        };
        let stored = self.store.put_item(tenant, kind, &name, bytes, replaces, Some(claim.clone())).await?;
        Ok(stored.map_err(|why| Code::Budget.because(why))?)
    }

    pub(super) async fn keep_screenshot(&self, claim: &Claim, png: &[u8]) -> anyhow::Result<()> {
        self.keep_file(claim, &screenshot_path(&claim.id, &format!("{}.png", sha256(png))), png, false)
            .await
    }

    pub(super) async fn keep_download(&self, claim: &Claim, name: &str, content: &[u8]) -> anyhow::Result<()> {
        check_item_name(name).map_err(anyhow::Error::msg)?;
        self.keep_file(claim, &download_path(&claim.id, name), content, true).await
    }

    /// A file that is sent again counts once.
    async fn keep_file(&self, claim: &Claim, path: &str, content: &[u8], must_fit: bool) -> anyhow::Result<()> {
        if self.store.files.has(path).await? {
            return Ok(());
        }
        let (claim, size) = (claim.clone(), content.len() as u64);
        self.store.transact(move |db| db.add_file_bytes(&claim, size, must_fit)).await?;
        self.store.files.write(path, content.into()).await
    }
}
