//! Clears up after old runs, deleted plugins and revoked tokens.

use super::Server;
use super::connections::Peer;
use super::job::TenantId;
use super::store::Topic;
use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

impl Server {
    fn forget_compiled(&self, digests: &[String]) {
        digests.iter().for_each(|digest| self.runner.runtime.sandbox.forget(digest));
    }

    /// After a plugin or a run has been deleted.
    pub(super) async fn release_plugins(&self, tenant: TenantId) -> anyhow::Result<()> {
        self.forget_compiled(&self.store.release_deleted_plugins(tenant).await?);
        Ok(())
    }

    pub(super) async fn keep_own_plugins(&self) -> anyhow::Result<()> {
        self.store
            .keep_server_plugins(self.settings.policies.iter().map(|policy| policy.digest.clone()).collect())
            .await
    }

    /// Expires old traces, and removes what nothing refers to any more.
    pub(super) async fn tidy(self: Arc<Self>) {
        let keep = self.settings.keep;
        loop {
            let tidying = async {
                self.keep_own_plugins().await?;
                self.store.tidy(keep).await
            };
            match tidying.await {
                Ok(removed) => self.forget_compiled(&removed),
                Err(error) => tracing::error!("cannot tidy the store: {error:#}"),
            }
            tokio::time::sleep((keep / 2).clamp(Duration::from_secs(1), Duration::from_secs(600))).await;
        }
    }

    /// What fails here is told by the next tidying.
    pub(super) async fn empty_trash(self: Arc<Self>) {
        let mut trash = self.store.listen(Topic::Trash);
        loop {
            trash.wait().await;
            let _ = self.store.empty_trash().await;
        }
    }

    /// Tenants are removed and tokens rotated by another process.
    pub(super) async fn close_revoked_connections(self: Arc<Self>) {
        loop {
            tokio::time::sleep(Duration::from_millis(400)).await;
            // Taken first, so that a new token is never missing from the list that they are held against.
            let connections = self.connections.all();
            if connections.is_empty() {
                continue;
            }
            let Ok(tokens) = self.store.read(|db| db.token_hashes().map(HashSet::<_>::from_iter)).await else {
                continue;
            };
            for (peer, connection) in connections {
                if matches!(&peer, Peer::Tenant { token_hash } if !tokens.contains(token_hash)) {
                    connection.close_if_serving(&peer);
                }
            }
        }
    }
}
