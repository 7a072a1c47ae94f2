//! What a tenant keeps by name for its runs: recipes, saved logins and files. A stored file is never changed.

use super::value::{as_word, first, params};
use super::{Claim, Db, Store, TenantId};
use anyhow::bail;
use bucle_core::random_hex;
use bucle_runtime::session::{CHANGED_MEANWHILE, recipe_digest};
use object_store::GetResult;
use serde::{Deserialize, Serialize};
use std::{cmp::Reverse, fmt};

const MAX_PER_KIND: u32 = 1000;
const MAX_EARLIER: usize = 10;

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ItemKind {
    Recipe,
    Login,
    File,
    /// A recipe that has been replaced, under its name, a slash and a number.
    Earlier,
}

impl fmt::Display for ItemKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

#[derive(Serialize, utoipa::ToSchema)]
pub struct StoredItem {
    pub name: String,
    pub bytes: u64,
    /// In RFC 3339.
    pub stored_at: String,
}

pub fn item_path(file: &str) -> String {
    format!("items/{file}")
}

impl Db {
    pub fn items(&self, tenant: TenantId, kind: ItemKind) -> anyhow::Result<Vec<StoredItem>> {
        let sql = "SELECT * FROM items WHERE tenant = $1 AND kind = $2 ORDER BY name";
        self.all(sql, params![tenant, as_word(kind)], |row| {
            Ok(StoredItem { name: row.get("name")?, bytes: row.get("bytes")?, stored_at: row.time("stored_at")? })
        })
    }

    /// Returns the name of its file, which goes into the trash.
    fn unlist_item(&self, tenant: TenantId, kind: ItemKind, name: &str) -> anyhow::Result<Option<String>> {
        let sql = "DELETE FROM items WHERE tenant = $1 AND kind = $2 AND name = $3 RETURNING file";
        let file: Option<String> = self.one(sql, params![tenant, as_word(kind), name], first)?;
        self.insert("trash (path)", file.iter().map(|file| params![item_path(file)]))?;
        Ok(file)
    }

    /// A recipe's earlier versions, the latest first. Each has its number for a name.
    pub fn earlier_recipes(&self, tenant: TenantId, name: &str) -> anyhow::Result<Vec<StoredItem>> {
        let mut all = self.items(tenant, ItemKind::Earlier)?;
        all.retain_mut(|item| match item.name.strip_prefix(name).and_then(|rest| rest.strip_prefix('/')) {
            Some(number) => {
                item.name = number.into();
                true
            }
            None => false,
        });
        all.sort_by_key(|item| Reverse(item.name.parse::<u64>().ok()));
        Ok(all)
    }

    fn drop_earlier(&self, tenant: TenantId, name: &str, kept: usize) -> anyhow::Result<()> {
        for item in self.earlier_recipes(tenant, name)?.into_iter().skip(kept) {
            self.unlist_item(tenant, ItemKind::Earlier, &format!("{name}/{}", item.name))?;
        }
        Ok(())
    }

    /// Makes a recipe an earlier version. Returns the name of its file.
    fn retire_recipe(&self, tenant: TenantId, name: &str) -> anyhow::Result<Option<String>> {
        let last = self.earlier_recipes(tenant, name)?.first().and_then(|item| item.name.parse::<u64>().ok());
        let sql = "UPDATE items SET kind = 'earlier', name = $3 WHERE tenant = $1 AND kind = 'recipe' AND name = $2 RETURNING file";
        let file = self.one(sql, params![tenant, name, format!("{name}/{}", last.unwrap_or(0) + 1)], first)?;
        self.drop_earlier(tenant, name, MAX_EARLIER).map(|()| file)
    }

    fn check_room(&self, tenant: TenantId, kind: ItemKind) -> anyhow::Result<Result<(), String>> {
        let sql = "SELECT count(*) FROM items WHERE tenant = $1 AND kind = $2";
        if self.one(sql, params![tenant, as_word(kind)], first)? > Some(MAX_PER_KIND) {
            return Ok(Err(format!("you have {MAX_PER_KIND} {kind}s; delete some")));
        }
        let owner = self.tenant(tenant)?.ok_or("the tenant has been removed".to_owned());
        Ok(owner.and_then(|owner| owner.quotas.check_storage(owner.stored)))
    }
}

impl Store {
    /// With `replaces`, the item must still have that digest. The inner error says that it has not, or names the quota
    /// that this would pass; an earlier item of this name then stays.
    pub(crate) async fn put_item(
        &self,
        tenant: TenantId,
        kind: ItemKind,
        name: &str,
        content: Vec<u8>,
        replaces: Option<&str>,
        saved_by: Option<Claim>,
    ) -> anyhow::Result<Result<(), String>> {
        let mut expected_file = None;
        if let Some(digest) = replaces {
            let (file, opened) = self.open_item(tenant, kind, name).await?.unzip();
            let stored = if let Some(opened) = opened { opened.bytes().await? } else { Default::default() };
            if stored != content && recipe_digest(&String::from_utf8_lossy(&stored)) != digest {
                return Ok(Err(CHANGED_MEANWHILE.into()));
            }
            expected_file = Some(file);
        }
        let (file, name, size) = (random_hex::<16>(), name.to_owned(), content.len());
        let path = item_path(&file);
        // If it never gets its row, it goes by itself.
        let doomed = params![path];
        self.transact(|db| db.change("INSERT INTO trash (path, due_at) VALUES ($1, unixepoch() + 3600)", doomed))
            .await?;
        self.files.write(&path, content).await?;
        let listing = self.write(tenant, move |db| {
            saved_by.map(|claim| db.hold(&claim)).transpose()?;
            let is_kept = kind == ItemKind::Recipe;
            let replaced = if is_kept { db.retire_recipe(tenant, &name) } else { db.unlist_item(tenant, kind, &name) }?;
            if expected_file.is_some_and(|expected| expected != replaced) {
                return db.undo(Err(CHANGED_MEANWHILE.into()));
            }
            db.change("DELETE FROM trash WHERE path = $1", params![item_path(&file)])?;
            db.insert("items (tenant, kind, name, file, bytes)", [params![tenant, as_word(kind), name, file, size]])?;
            db.check_room(tenant, kind)?
                .map_or_else(|why| db.undo(Err(why)), |()| Ok(Ok(replaced.filter(|_| !is_kept))))
        });
        let listed = listing.await?;
        self.discard(listed.as_ref().map_or(Some(path), |replaced| replaced.as_deref().map(item_path)))
            .await;
        Ok(listed.map(drop))
    }

    /// What is left behind goes with the trash.
    async fn discard(&self, path: Option<String>) {
        if let Some(path) = path {
            let _ = self.files.remove(&path).await;
        }
    }

    /// With the name of its file.
    pub(crate) async fn open_item(
        &self,
        tenant: TenantId,
        kind: ItemKind,
        name: &str,
    ) -> anyhow::Result<Option<(String, GetResult)>> {
        // It can be replaced between the two steps.
        for _ in 0..5 {
            let sql = "SELECT file FROM items WHERE tenant = $1 AND kind = $2 AND name = $3";
            let wanted = params![tenant, as_word(kind), name];
            let Some(file) = self.read(move |db| db.one(sql, wanted, first::<String>)).await? else { return Ok(None) };
            if let Some(opened) = self.files.open(&item_path(&file)).await? {
                return Ok(Some((file, opened)));
            }
        }
        bail!("the storage has lost a {kind}")
    }

    pub(crate) async fn read_item(
        &self,
        tenant: TenantId,
        kind: ItemKind,
        name: &str,
    ) -> anyhow::Result<Option<Vec<u8>>> {
        let Some((_, opened)) = self.open_item(tenant, kind, name).await? else { return Ok(None) };
        Ok(Some(opened.bytes().await?.into()))
    }

    pub(crate) async fn remove_item(&self, tenant: TenantId, kind: ItemKind, name: String) -> anyhow::Result<bool> {
        let removing = self.write(tenant, move |db| {
            if kind == ItemKind::Recipe {
                db.drop_earlier(tenant, &name, 0)?;
            }
            db.unlist_item(tenant, kind, &name)
        });
        let file = removing.await?;
        self.discard(file.as_deref().map(item_path)).await;
        Ok(file.is_some())
    }
}
