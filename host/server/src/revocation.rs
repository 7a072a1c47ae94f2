//! Tenants are removed and tokens rotated by another process. What they had begun must end soon after.

use super::Server;
use super::active::ActiveRun;
use super::connections::Peer;
use bucle_core::{Code, lock};
use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

const INTERVAL: Duration = Duration::from_millis(400);
/// A worker may be slow to hear of it. It can record no action meanwhile, and so performs none.
const GRACE: Duration = Duration::from_secs(1);

impl Server {
    pub(super) async fn enforce_revocations(self: Arc<Self>) {
        loop {
            tokio::time::sleep(INTERVAL).await;
            // Taken first, so that a new tenant is never missing from the list that they are held against.
            let runs: Vec<_> = lock(&self.active).values().cloned().collect();
            let connections = self.connections.all();
            if runs.is_empty() && connections.is_empty() {
                continue;
            }
            let Ok(current) = self.store.call(|db| db.current_tokens()).await else { continue };
            let (tenants, tokens): (HashSet<_>, HashSet<_>) = current.into_iter().unzip();
            for (peer, connection) in connections {
                if matches!(&peer, Peer::Tenant { token_hash } if !tokens.contains(token_hash)) {
                    connection.close_if_serving(&peer);
                }
            }
            for run in runs.into_iter().filter(|run| !tenants.contains(&run.tenant)) {
                tokio::spawn(self.clone().evict(run));
            }
        }
    }

    async fn evict(self: Arc<Self>, run: Arc<ActiveRun>) {
        run.cancelled.cancel();
        if tokio::time::timeout(GRACE, run.finished.cancelled()).await.is_err() {
            self.finish(&run, run.lost(Code::Cancelled, "the tenant has been removed")).await;
        }
        let _ = tokio::fs::remove_dir_all(&run.folder).await;
    }
}
