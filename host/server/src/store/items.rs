//! What a tenant keeps by name for its runs: recipes, saved logins and files.

use super::{Db, Store, TenantId, as_word, first, time, unsigned};
use bucle_core::files::replace_file;
use bucle_core::random_hex;
use bucle_runtime::session::{CHANGED_MEANWHILE, recipe_digest};
use rusqlite::params;
use serde::{Deserialize, Serialize};
use std::fmt;
use std::fs::File;
use std::path::PathBuf;

const MAX_PER_KIND: u32 = 1000;

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ItemKind {
    Recipe,
    Login,
    File,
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

impl Db {
    pub fn items(&self, tenant: TenantId, kind: ItemKind) -> anyhow::Result<Vec<StoredItem>> {
        let sql = "SELECT * FROM items WHERE tenant = ? AND kind = ? ORDER BY name";
        self.all(sql, params![tenant, as_word(kind)], |row| {
            Ok(StoredItem {
                name: row.get("name")?,
                bytes: unsigned(row, "bytes")?,
                stored_at: time(row, "stored_at")?,
            })
        })
    }

    /// Returns the name of its file, which the caller removes.
    fn unlist_item(&self, tenant: TenantId, kind: ItemKind, name: &str) -> anyhow::Result<Option<String>> {
        let sql = "DELETE FROM items WHERE tenant = ? AND kind = ? AND name = ? RETURNING file";
        self.one(sql, params![tenant, as_word(kind), name], first)
    }

    fn check_room(&self, tenant: TenantId, kind: ItemKind) -> anyhow::Result<Result<(), String>> {
        let sql = "SELECT count(*) FROM items WHERE tenant = ? AND kind = ?";
        if self.one(sql, params![tenant, as_word(kind)], first)? > Some(MAX_PER_KIND) {
            return Ok(Err(format!("you have {MAX_PER_KIND} {kind}s; delete some")));
        }
        let owner = self.tenant(tenant)?.ok_or("the tenant has been removed".to_owned());
        Ok(owner.and_then(|owner| owner.quotas.check_storage(owner.stored)))
    }
}

impl Store {
    pub(super) fn items_folder(&self) -> PathBuf {
        self.folder.join("items")
    }

    /// What is left behind is removed with the next tidying.
    fn discard_item_file(&self, file: &str) {
        let _ = std::fs::remove_file(self.items_folder().join(file));
    }

    /// With `replaces`, the item must still have that digest. The inner error says that it has not, or names the quota
    /// that this would pass; an earlier item of this name then stays.
    pub fn put_item(
        &self,
        tenant: TenantId,
        kind: ItemKind,
        name: &str,
        content: &[u8],
        replaces: Option<&str>,
    ) -> anyhow::Result<Result<(), String>> {
        let file = random_hex::<16>();
        std::fs::create_dir_all(self.items_folder())?;
        replace_file(&self.items_folder().join(&file), content)?;
        let listed = self.with(|db| {
            let transaction = db.0.unchecked_transaction()?;
            let replaced = db.unlist_item(tenant, kind, name)?;
            if let Some(expected) = replaces {
                let stored = replaced.as_ref().map(|file| std::fs::read(self.items_folder().join(file)));
                let stored = stored.transpose()?.unwrap_or_default();
                if stored != content && recipe_digest(&String::from_utf8_lossy(&stored)) != expected {
                    return Ok(Err(CHANGED_MEANWHILE.into()));
                }
            }
            let sql = "INSERT INTO items (tenant, kind, name, file, bytes) VALUES (?, ?, ?, ?, ?)";
            db.change(sql, params![tenant, as_word(kind), name, file, content.len() as i64])?;
            if let Err(why) = db.check_room(tenant, kind)? {
                return Ok(Err(why));
            }
            transaction.commit()?;
            Ok(Ok(replaced))
        });
        match &listed {
            Ok(Ok(Some(replaced))) => self.discard_item_file(replaced),
            Ok(Ok(None)) => {}
            _ => self.discard_item_file(&file),
        }
        listed.map(|stored| stored.map(drop))
    }

    /// An open file keeps its content, even if the item is replaced meanwhile.
    pub fn open_item(&self, tenant: TenantId, kind: ItemKind, name: &str) -> anyhow::Result<Option<File>> {
        self.with(|db| {
            let sql = "SELECT file FROM items WHERE tenant = ? AND kind = ? AND name = ?";
            let file: Option<String> = db.one(sql, params![tenant, as_word(kind), name], first)?;
            Ok(file.map(|file| File::open(self.items_folder().join(file))).transpose()?)
        })
    }

    pub async fn read_item(&self, tenant: TenantId, kind: ItemKind, name: &str) -> anyhow::Result<Option<Vec<u8>>> {
        let name = name.to_owned();
        self.on_disk(move |store| {
            let Some(mut file) = store.open_item(tenant, kind, &name)? else { return Ok(None) };
            let mut content = Vec::new();
            std::io::copy(&mut file, &mut content)?;
            Ok(Some(content))
        })
        .await
    }

    pub fn remove_item(&self, tenant: TenantId, kind: ItemKind, name: &str) -> anyhow::Result<bool> {
        let file = self.with(|db| db.unlist_item(tenant, kind, name))?;
        Ok(file.inspect(|file| self.discard_item_file(file)).is_some())
    }
}
