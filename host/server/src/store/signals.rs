//! Wakes whoever waits for a change, on any replica. A signal can get lost, so each waiter also looks once a second.

use crate::job::TenantId;
use bucle_core::lock;
use sqlx::PgPool;
use sqlx::postgres::PgListener;
use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, Mutex};
use std::time::Duration;
use tokio::sync::{Notify, watch};

const CHANNEL: &str = "bucle";
const POLL: Duration = Duration::from_secs(1);
/// A notification holds 8,000 bytes.
const TOPICS_AT_ONCE: usize = 150;
const MAX_UNSENT: usize = 10_000;

pub enum Topic {
    /// A run may be able to start.
    Queue,
    Deliveries,
    Trash,
    /// This run has new entries, or has ended.
    Journal(String),
    /// This run was cancelled, answered, taken over or ended.
    Lease(String),
    /// This run's live view has a new frame.
    Frames(String),
    /// It has a viewer, or input from one.
    Viewers(String),
    /// This batch's memory is free.
    Memory(String),
    /// Something that this tenant can read may have changed.
    Tenant(TenantId),
}

impl Topic {
    fn key(&self) -> String {
        match self {
            Self::Queue => "queue".into(),
            Self::Deliveries => "deliveries".into(),
            Self::Trash => "trash".into(),
            Self::Journal(run) => format!("journal:{run}"),
            Self::Lease(run) => format!("lease:{run}"),
            Self::Frames(run) => format!("frames:{run}"),
            Self::Viewers(run) => format!("viewers:{run}"),
            Self::Memory(batch) => format!("memory:{batch}"),
            Self::Tenant(tenant) => format!("tenant:{tenant}"),
        }
    }
}

#[derive(Default)]
pub struct Signals {
    waiting: Mutex<HashMap<String, watch::Sender<()>>>,
    /// For the other replicas.
    unsent: Mutex<BTreeSet<String>>,
    has_unsent: Notify,
}

/// Hears of all that is signalled from its making on.
pub struct Listener {
    signals: Arc<Signals>,
    key: String,
    changes: Option<watch::Receiver<()>>,
}

impl Listener {
    pub async fn wait(&mut self) {
        let _ = tokio::time::timeout(POLL, self.signal()).await;
    }

    /// With no deadline, for a waiter that cannot look for itself.
    pub async fn signal(&mut self) {
        if let Some(changes) = &mut self.changes {
            let _ = changes.changed().await;
        }
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        let mut waiting = lock(&self.signals.waiting);
        self.changes = None;
        if waiting.get(&self.key).is_some_and(watch::Sender::is_closed) {
            waiting.remove(&self.key);
        }
    }
}

impl Signals {
    pub fn listen(self: &Arc<Self>, topic: Topic) -> Listener {
        let key = topic.key();
        let changes = lock(&self.waiting).entry(key.clone()).or_default().subscribe();
        Listener { signals: self.clone(), key, changes: Some(changes) }
    }

    fn wake(&self, key: &str) {
        lock(&self.waiting).get(key).inspect(|changes| changes.send_replace(()));
    }

    pub fn send(&self, topic: &Topic, is_shared: bool) {
        self.wake(&topic.key());
        let mut unsent = lock(&self.unsent);
        if is_shared && unsent.len() < MAX_UNSENT {
            unsent.insert(topic.key());
            self.has_unsent.notify_one();
        }
    }

    /// Outside the transactions that they tell of, since PostgreSQL commits those with a `NOTIFY` one at a time.
    pub async fn pass_on(self: Arc<Self>, pool: PgPool, replica: String) {
        loop {
            self.has_unsent.notified().await;
            let keys = Vec::from_iter(std::mem::take(&mut *lock(&self.unsent)));
            for keys in keys.chunks(TOPICS_AT_ONCE) {
                let payload = format!("{replica} {}", keys.join(" "));
                let sending = sqlx::query("SELECT pg_notify($1, $2)").bind(CHANNEL).bind(payload).execute(&pool);
                let _ = tokio::time::timeout(5 * POLL, sending).await;
            }
            // Under load, signals then go in bundles.
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    }

    pub async fn take_in(self: Arc<Self>, pool: PgPool, replica: String) {
        let listen = async || -> sqlx::Result<()> {
            let mut listener = PgListener::connect_with(&pool).await?;
            listener.listen(CHANNEL).await?;
            // What was signalled while this replica did not listen is lost.
            lock(&self.waiting).values().for_each(|changes| changes.send_replace(()));
            while let Some(heard) = listener.try_recv().await? {
                let mut words = heard.payload().split(' ');
                if words.next() != Some(&replica) {
                    words.for_each(|key| self.wake(key));
                }
            }
            Ok(())
        };
        loop {
            let _ = listen().await;
            tokio::time::sleep(POLL).await;
        }
    }
}
