//! A run's end of its live view, and the server's part between it and the store.

use super::Server;
use super::link::Link;
use super::protocol::{ViewerNews, Viewers};
use super::store::{Claim, Db, Topic};
use super::vault::{Vault, binding_for};
use anyhow::Context;
use bucle_browser::Screen;
use std::{sync::Arc, time::Duration};
use tokio::sync::watch;
use tokio::time::{Instant, sleep};

/// A short run is spared the question whether anyone watches.
const FIRST_LOOK: Duration = Duration::from_secs(1);
const SHORTEST_PAUSE: Duration = Duration::from_millis(100);
const RETRY: Duration = Duration::from_secs(1);

/// Runs beside a run. Pictures are taken only while someone watches.
pub async fn show(screen: Screen, link: Arc<dyn Link>) {
    sleep(FIRST_LOOK).await;
    let (told, is_watched) = watch::channel(false);
    tokio::join!(take_input(&screen, &*link, told), send_frames(&screen, &*link, is_watched));
}

async fn take_input(screen: &Screen, link: &dyn Link, is_watched: watch::Sender<bool>) {
    let mut known = Viewers::default();
    loop {
        let Ok(ViewerNews { viewers, inputs }) = link.viewer_news(known).await else {
            sleep(RETRY).await;
            continue;
        };
        known = viewers;
        is_watched.send_replace(viewers.is_watched);
        for input in inputs {
            screen.take(input).await;
        }
    }
}

async fn send_frames(screen: &Screen, link: &dyn Link, mut is_watched: watch::Receiver<bool>) {
    let mut sent = None;
    while is_watched.wait_for(|is_watched| *is_watched).await.is_ok() {
        let began = Instant::now();
        let frame = Some(screen.frame().await);
        if frame != sent && link.show_frame(serde_json::to_string(&frame).unwrap_or_default()).await.is_ok() {
            sent = frame;
        }
        // The page stands still while it is pictured, so it gets about as long for itself.
        sleep(began.elapsed().clamp(SHORTEST_PAUSE, RETRY)).await;
        screen.wait_for_change(began).await;
    }
}

impl Server {
    /// Input holds the passwords that a person types, so none of a live view is stored in the clear.
    pub(super) fn live_vault(&self) -> Option<&Vault> {
        self.vault.as_ref().or(self.own_vault.as_ref())
    }

    pub(super) async fn keep_frame(&self, claim: &Claim, frame: &str) -> anyhow::Result<()> {
        let vault = self.live_vault().context("the server has no key for secrets")?;
        let (sealed, claim) = (vault.seal(frame, &binding_for(claim.tenant, "frame", &claim.id))?, claim.clone());
        self.store.transact(move |db| db.put_frame(&claim, &sealed)).await
    }

    /// Waits until there is some.
    pub(super) async fn viewer_news(&self, claim: &Claim, known: Viewers) -> ViewerNews {
        let id = claim.id.clone();
        let look = move |db: &Db| {
            let is_watched = db.is_watched(&id)?;
            let sealed = if is_watched { db.inputs_after(&id, known.taken)? } else { Vec::new() };
            let viewers = Viewers { is_watched, taken: sealed.last().map_or(known.taken, |(number, _)| *number) };
            Ok((viewers != known).then_some((viewers, sealed)))
        };
        let (viewers, sealed) = self.store.wait_for(Topic::Viewers(claim.id.clone()), look).await;
        let binding = binding_for(claim.tenant, "input", &claim.id);
        let open = |(_, sealed): (u64, Vec<u8>)| {
            serde_json::from_str::<Vec<_>>(&self.live_vault()?.open(&sealed, &binding)?).ok()
        };
        ViewerNews { viewers, inputs: sealed.into_iter().filter_map(open).flatten().collect() }
    }
}
