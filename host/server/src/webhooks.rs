//! Delivers pending webhook messages, signed as Standard Webhooks, through the network guard.

use super::Server;
use super::job::TenantId;
use super::store::{Attempt, DeliveryState, DueDelivery, Topic};
use super::vault::binding_for;
use super::wording::for_tenants;
use base64::{Engine, engine::general_purpose::STANDARD};
use bucle_core::text::{one_line, with_causes};
use bucle_guard::{Grants, Proxy, Route};
use futures_util::future::join_all;
use hmac::{Hmac, KeyInit, Mac};
use reqwest::{StatusCode, header::RETRY_AFTER};
use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, SystemTime};
use tokio::sync::OnceCell;
use tokio::task::JoinHandle;
use url::Url;

const SECRET_PREFIX: &str = "whsec_";
const PATIENCE: Duration = Duration::from_secs(20);
/// Messages to one webhook, from one replica.
const AT_ONCE: u32 = 16;
const HOUR: u64 = 3600;
/// The seconds before each further attempt, as the standard suggests.
const PAUSES: [u64; 9] = [5, 300, 1800, 2 * HOUR, 5 * HOUR, 10 * HOUR, 14 * HOUR, 20 * HOUR, 24 * HOUR];

pub fn new_secret() -> String {
    format!("{SECRET_PREFIX}{}", STANDARD.encode(bucle_core::random_bytes::<32>()))
}

fn signature(secret: &str, id: &str, timestamp: u64, body: &str) -> Option<String> {
    let key = STANDARD.decode(secret.strip_prefix(SECRET_PREFIX)?).ok()?;
    let signer = Hmac::<sha2::Sha256>::new_from_slice(&key)
        .ok()?
        .chain_update(format!("{id}.{timestamp}.{body}"));
    Some(format!("v1,{}", STANDARD.encode(signer.finalize().into_bytes())))
}

/// Gives a clear reason early. The proxy decides, since a name can change its address.
pub async fn check_address(grants: &Grants, url: &Url) -> Result<(), String> {
    let checked = tokio::time::timeout(PATIENCE, grants.check_resolved(url)).await;
    checked
        .map_err(|_| "its name was not found in time")?
        .map_err(|refusal| refusal.worded(for_tenants))
}

/// Every connection of its client goes through the guard.
pub struct WebhookSender {
    client: reqwest::Client,
    grants: Arc<Grants>,
    _guard: Proxy,
}

impl WebhookSender {
    async fn new(route: Route) -> anyhow::Result<Self> {
        bucle_core::net::install_tls();
        let grants = route.grants.clone();
        let guard = Proxy::start(route, None, Arc::new(|_, _| {})).await?;
        let client = reqwest::Client::builder()
            .proxy(reqwest::Proxy::all(format!("socks5h://{}", guard.address))?)
            .redirect(reqwest::redirect::Policy::none())
            .pool_max_idle_per_host(0)
            .user_agent(concat!("bucle/", env!("CARGO_PKG_VERSION")))
            .timeout(PATIENCE);
        Ok(Self { client: client.build()?, grants, _guard: guard })
    }

    /// Returns the answer's status, and the wait that it asks for.
    async fn post(&self, delivery: &DueDelivery, secrets: &[String]) -> Result<(StatusCode, Option<Duration>), String> {
        let url = Url::parse(&delivery.url).map_err(|error| error.to_string())?;
        check_address(&self.grants, &url).await?;
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
        let signatures = secrets.iter().filter_map(|secret| signature(secret, &delivery.id, now, &delivery.body));
        let request = self
            .client
            .post(url)
            .header("content-type", "application/json")
            .header("webhook-id", &delivery.id)
            .header("webhook-timestamp", now)
            .header("webhook-signature", Vec::from_iter(signatures).join(" "))
            .body(delivery.body.clone());
        let answer = request.send().await.map_err(explained)?;
        let asked = answer.headers().get(RETRY_AFTER).and_then(|value| wait_in(value.to_str().ok()?));
        Ok((answer.status(), asked))
    }
}

fn wait_in(retry_after: &str) -> Option<Duration> {
    let until_date = || httpdate::parse_http_date(retry_after).ok()?.duration_since(SystemTime::now()).ok();
    retry_after.trim().parse().ok().map(Duration::from_secs).or_else(until_date)
}

/// None if that was the last attempt. Messages that failed together must not come back together.
fn pause_after(earlier_attempts: usize, asked: Option<Duration>) -> Option<Duration> {
    let usual = Duration::from_secs(*PAUSES.get(earlier_attempts)?);
    let jitter = f64::from(bucle_core::random_bytes::<1>()[0]) / 1024.0;
    Some(
        asked
            .unwrap_or_default()
            .clamp(usual, Duration::from_secs(24 * HOUR))
            .mul_f64(1.0 + jitter),
    )
}

/// The guard's own protocol would mean nothing to a tenant.
fn explained(error: reqwest::Error) -> String {
    if error.is_timeout() {
        return format!("no answer came within {} s", PATIENCE.as_secs());
    }
    let causes = with_causes(&error.without_url());
    if causes.contains("SOCKS") { "no connection could be made".into() } else { causes }
}

impl Server {
    /// Each webhook has a task of its own, so that a slow receiver delays only itself.
    pub(super) async fn deliver_webhooks(self: Arc<Self>) {
        let sender = Arc::new(OnceCell::new());
        let mut tasks = HashMap::<String, JoinHandle<()>>::new();
        let mut owed = self.store.listen(Topic::Deliveries);
        loop {
            tasks.retain(|_, task| !task.is_finished());
            for (tenant, webhook) in self.store.read(|db| db.due_webhooks()).await.unwrap_or_default() {
                let (server, sender) = (self.clone(), sender.clone());
                tasks.entry(webhook.clone()).or_insert_with(|| {
                    tokio::spawn(async move {
                        if let Err(error) = server.deliver_all(tenant, webhook, &sender).await {
                            tracing::error!("cannot note a webhook's attempts, so they will be repeated: {error:#}");
                        }
                    })
                });
            }
            tokio::time::sleep(Duration::from_millis(20)).await;
            owed.wait().await;
        }
    }

    async fn deliver_all(
        &self,
        tenant: TenantId,
        webhook: String,
        sender: &OnceCell<WebhookSender>,
    ) -> anyhow::Result<()> {
        let mut attempts = Vec::new();
        loop {
            let webhook = webhook.clone();
            let claiming = self.store.write(tenant, move |db| {
                db.note_attempts(&webhook, &attempts)?;
                db.claim_deliveries(&webhook, AT_ONCE)
            });
            let due = claiming.await?;
            if due.is_empty() {
                return Ok(());
            }
            attempts = join_all(due.into_iter().map(|delivery| self.attempt(tenant, delivery, sender))).await;
        }
    }

    async fn attempt(&self, tenant: TenantId, delivery: DueDelivery, sender: &OnceCell<WebhookSender>) -> Attempt {
        let sending = async {
            let binding = binding_for(tenant, "webhook", &delivery.url);
            let open = |sealed: &Vec<u8>| self.vault.as_ref()?.open(sealed, &binding);
            let secrets = Vec::from_iter(delivery.sealed_secrets.iter().filter_map(open));
            if secrets.is_empty() {
                return Err("the server no longer has the key that its secret was stored with".into());
            }
            let sender = sender.get_or_try_init(async || WebhookSender::new(self.runner.route()?).await).await;
            sender.map_err(|error| error.to_string())?.post(&delivery, &secrets).await
        };
        let answer = sending.await;
        let (status, asked) = answer.as_ref().ok().copied().unzip();
        let is_gone = status == Some(StatusCode::GONE);
        let pause = pause_after(delivery.attempts, asked.flatten());
        let state = match status {
            Some(status) if status.is_success() => DeliveryState::Delivered,
            _ if is_gone || pause.is_none() => DeliveryState::Failed,
            _ => DeliveryState::Pending,
        };
        let result = answer.map_or_else(|why| one_line(&why, 300), |(status, _)| format!("answered {status}"));
        Attempt { delivery: delivery.id, state, result, pause: pause.unwrap_or_default(), is_gone }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_receiver_can_ask_for_a_longer_wait() {
        let seconds = |attempts, asked: &str| pause_after(attempts, wait_in(asked)).map(|pause| pause.as_secs());
        assert!((Some(120)..=Some(150)).contains(&seconds(0, "120")));
        assert!((Some(300)..=Some(375)).contains(&seconds(1, "1")));
        assert!((Some(24 * HOUR)..=Some(30 * HOUR)).contains(&seconds(0, "Fri, 01 Jan 2100 00:00:00 GMT")));
        assert_eq!(seconds(PAUSES.len(), "1"), None);
        assert!((0..50).any(|_| seconds(2, "") != seconds(2, "")));
    }

    #[test]
    fn signs_as_the_standard_says() {
        let secret = format!("whsec_{}", STANDARD.encode("0123456789abcdef01234567"));
        let signed = signature(&secret, "msg_1", 1_700_000_000, "{}");
        assert_eq!(signed.unwrap(), "v1,DjijpYnPcWcWSiPdvC93sCoKwGNWcH97A32JApk39OU=");
    }
}
