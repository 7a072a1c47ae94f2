//! Plugins and their names. One file serves all tenants who have uploaded the same.

use super::value::{first, params};
use super::{Db, Store, TenantId};
use anyhow::{Context, ensure};
use bucle_core::sha256;
use bucle_runtime::{catalog::BUNDLED, trace::plugin_file};
use serde::de::DeserializeOwned;
use std::collections::BTreeMap;
use std::sync::LazyLock;
use std::time::{Duration, SystemTime};

/// A file is written before its row, so a young one may be about to get an owner.
const ORPHAN_AGE: Duration = Duration::from_secs(600);
/// A server renews that with each tidying.
const NEEDED_FOR: u64 = 86_400;

static BUNDLED_FILES: LazyLock<BTreeMap<String, &[u8]>> =
    LazyLock::new(|| BUNDLED.iter().map(|(_, bytes)| (format!("sha256:{}", sha256(bytes)), *bytes)).collect());

impl Db {
    pub fn plugins<T: DeserializeOwned>(&self, tenant: TenantId) -> anyhow::Result<Vec<T>> {
        let sql = "SELECT info FROM plugins WHERE tenant = $1 AND is_deleted = 0 ORDER BY position DESC";
        self.all(sql, params![tenant], |row| row.json("info"))
    }

    pub fn plugin_digests(&self, tenant: TenantId) -> anyhow::Result<Vec<String>> {
        self.all("SELECT digest FROM plugins WHERE tenant = $1 AND is_deleted = 0", params![tenant], first)
    }

    pub fn remove_plugin(&self, tenant: TenantId, digest: &str) -> anyhow::Result<bool> {
        self.change("DELETE FROM plugin_names WHERE tenant = $1 AND digest = $2", params![tenant, digest])?;
        let sql = "UPDATE plugins SET is_deleted = 1 WHERE tenant = $1 AND digest = $2 AND is_deleted = 0";
        self.change(sql, params![tenant, digest])
    }

    /// The digest for each of the tenant's names.
    pub fn plugin_names(&self, tenant: TenantId) -> anyhow::Result<BTreeMap<String, String>> {
        let sql = "SELECT name, digest FROM plugin_names WHERE tenant = $1";
        Ok(self
            .all(sql, params![tenant], |row| Ok((row.get("name")?, row.get("digest")?)))?
            .into_iter()
            .collect())
    }

    /// False if the tenant has no such plugin.
    pub fn name_plugin(&self, tenant: TenantId, name: &str, digest: &str) -> anyhow::Result<bool> {
        let sql = "INSERT INTO plugin_names
            SELECT tenant, $1, digest FROM plugins WHERE tenant = $2 AND digest = $3 AND is_deleted = 0
            ON CONFLICT (tenant, name) DO UPDATE SET digest = excluded.digest";
        self.change(sql, params![name, tenant, digest])
    }

    pub fn remove_plugin_name(&self, tenant: TenantId, name: &str) -> anyhow::Result<bool> {
        self.change("DELETE FROM plugin_names WHERE tenant = $1 AND name = $2", params![tenant, name])
    }

    fn needs_plugin(&self, digest: &str) -> anyhow::Result<bool> {
        let sql = "SELECT digest FROM plugins WHERE digest = $1
            UNION ALL SELECT digest FROM server_plugins WHERE digest = $1 AND needed_until > unixepoch()
            UNION ALL SELECT digest FROM run_plugins WHERE digest = $1";
        let is_imposed = || {
            let mut imposed = self.tenants()?.into_iter().flat_map(|tenant| tenant.policies);
            anyhow::Ok(imposed.any(|policy| policy.digest == digest))
        };
        Ok(self.has(sql, params![digest])? || is_imposed()?)
    }
}

impl Store {
    pub async fn keep_plugin_file(&self, bytes: &[u8]) -> anyhow::Result<()> {
        self.files.write(&plugin_file(&sha256(bytes)), bytes.into()).await
    }

    pub(crate) async fn read_plugin_file(&self, digest: &str) -> anyhow::Result<Vec<u8>> {
        let hash = digest.strip_prefix("sha256:");
        ensure!(hash.is_some_and(|hash| hash.bytes().all(|digit| digit.is_ascii_hexdigit())), "that is no digest");
        match BUNDLED_FILES.get(digest) {
            Some(bytes) => Ok(bytes.to_vec()),
            None => self.files.read(&plugin_file(digest)).await?.context("its file is gone"),
        }
    }

    pub(crate) async fn add_plugin(&self, tenant: TenantId, bytes: &[u8], info: String) -> anyhow::Result<()> {
        let (digest, size) = (format!("sha256:{}", sha256(bytes)), bytes.len());
        let path = plugin_file(&digest);
        self.keep_plugin_file(bytes).await?;
        let adding = self.write(tenant, move |db| {
            db.lock_common()?;
            let sql = "INSERT INTO plugins (tenant, digest, info, bytes, position)
                SELECT $1, $2, $3, $4, coalesce(max(position), 0) + 1 FROM plugins WHERE tenant = $1
                ON CONFLICT (tenant, digest) DO UPDATE SET is_deleted = 0";
            db.change(sql, params![tenant, digest, info, size])
        });
        adding.await?;
        // Another tenant may have deleted the same plugin between those two.
        if self.files.has(&path).await? { Ok(()) } else { self.keep_plugin_file(bytes).await }
    }

    /// Keeps what this server bundles and imposes, since its runs and traces outlast it.
    pub(crate) async fn keep_server_plugins(&self, mut digests: Vec<String>) -> anyhow::Result<()> {
        digests.extend(BUNDLED_FILES.keys().cloned());
        let renewing = self.transact(move |db| {
            db.lock_common()?;
            let sql = "INSERT INTO server_plugins VALUES ($1, unixepoch() + $2)
                ON CONFLICT (digest) DO UPDATE SET needed_until = excluded.needed_until";
            digests
                .iter()
                .try_for_each(|digest| db.change(sql, params![digest, NEEDED_FOR]).map(drop))
        });
        renewing.await?;
        for (digest, bytes) in &*BUNDLED_FILES {
            if !self.files.has(&plugin_file(digest)).await? {
                self.keep_plugin_file(bytes).await?;
            }
        }
        Ok(())
    }

    /// A deleted plugin stops counting once none of its tenant's runs needs it. Returns those whose files went too.
    pub(crate) async fn release_deleted_plugins(&self, tenant: TenantId) -> anyhow::Result<Vec<String>> {
        let sql = "DELETE FROM plugins WHERE tenant = $1 AND is_deleted = 1 AND NOT EXISTS (
            SELECT 1 FROM run_plugins CROSS JOIN runs
            WHERE runs.seq = run_plugins.run AND run_plugins.digest = plugins.digest AND runs.tenant = $1
        ) RETURNING digest";
        self.remove_unneeded(self.write(tenant, move |db| db.all(sql, params![tenant], first)).await?)
            .await
    }

    pub(super) async fn remove_orphan_plugins(&self) -> anyhow::Result<Vec<String>> {
        let files = self.files.list("plugins").await?.into_iter();
        let old = files.filter(|file| SystemTime::from(file.last_modified) + ORPHAN_AGE < SystemTime::now());
        let digests =
            old.filter_map(|file| Some(format!("sha256:{}", file.location.filename()?.strip_suffix(".wasm")?)));
        let digests = Vec::from_iter(digests);
        self.remove_unneeded(digests).await
    }

    async fn remove_unneeded(&self, digests: Vec<String>) -> anyhow::Result<Vec<String>> {
        let mut removed = Vec::new();
        for digest in digests {
            let store = self.clone();
            // The file goes under the lock, so that no upload of the same can come between.
            let removing = self.transact(move |db| {
                db.lock_common()?;
                if db.needs_plugin(&digest)? {
                    return Ok(None);
                }
                store.runtime.block_on(store.files.remove(&plugin_file(&digest)))?;
                Ok(Some(digest))
            });
            removed.extend(removing.await?);
        }
        Ok(removed)
    }
}
