//! Delivers pending webhook messages, signed as Standard Webhooks, through the network guard.

use super::Server;
use super::store::{DeliveryState, DueDelivery};
use super::vault::binding_for;
use super::wording::for_tenants;
use base64::{Engine, engine::general_purpose::STANDARD};
use bucle_core::text::{one_line, with_causes};
use bucle_guard::{Grants, Proxy, Route};
use hmac::{Hmac, KeyInit, Mac};
use reqwest::StatusCode;
use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, SystemTime};
use tokio::sync::OnceCell;
use tokio::task::JoinHandle;
use url::Url;

const SECRET_PREFIX: &str = "whsec_";
const PATIENCE: Duration = Duration::from_secs(20);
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

    async fn post(&self, delivery: &DueDelivery, secret: &str) -> Result<StatusCode, String> {
        let url = Url::parse(&delivery.url).map_err(|error| error.to_string())?;
        check_address(&self.grants, &url).await?;
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
        let signature = signature(secret, &delivery.id, now, &delivery.body).ok_or("its secret is damaged")?;
        let request = self
            .client
            .post(url)
            .header("content-type", "application/json")
            .header("webhook-id", &delivery.id)
            .header("webhook-timestamp", now)
            .header("webhook-signature", signature)
            .body(delivery.body.clone());
        request.send().await.map(|answer| answer.status()).map_err(explained)
    }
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
    /// One attempt at a time for each webhook, so that a slow receiver delays only itself.
    pub(super) async fn deliver_webhooks(self: Arc<Self>) {
        let courier = Arc::new(OnceCell::new());
        let mut attempts = HashMap::<String, JoinHandle<()>>::new();
        loop {
            // Before the query, so that one which is settled meanwhile cannot pass for due.
            attempts.retain(|_, attempt| !attempt.is_finished());
            for delivery in self.store.call(|db| db.due_deliveries()).await.unwrap_or_default() {
                let attempt = attempts.entry(delivery.webhook.clone());
                attempt.or_insert_with(|| tokio::spawn(self.clone().attempt(delivery, courier.clone())));
            }
            let pause = if attempts.is_empty() { Duration::from_secs(1) } else { Duration::from_millis(50) };
            let _ = tokio::time::timeout(pause, self.deliveries_owed.notified()).await;
        }
    }

    async fn attempt(self: Arc<Self>, delivery: DueDelivery, courier: Arc<OnceCell<WebhookSender>>) {
        let sending = async {
            let binding = binding_for(delivery.tenant, "webhook", &delivery.url);
            let secret = self.vault.as_ref().and_then(|vault| vault.open(&delivery.sealed_secret, &binding));
            let secret = secret.ok_or("the server no longer has the key that its secret was stored with")?;
            let courier = courier.get_or_try_init(async || WebhookSender::new(self.runner.route()?).await).await;
            courier.map_err(|error| error.to_string())?.post(&delivery, &secret).await
        };
        let answer = sending.await;
        let is_gone = answer == Ok(StatusCode::GONE);
        let pause = PAUSES.get(delivery.attempts).map(|seconds| Duration::from_secs(*seconds));
        let state = match &answer {
            Ok(status) if status.is_success() => DeliveryState::Delivered,
            _ if is_gone || pause.is_none() => DeliveryState::Failed,
            _ => DeliveryState::Pending,
        };
        let result = answer.map_or_else(|why| one_line(&why, 300), |status| format!("answered {status}"));
        let noting = self.store.call(move |db| {
            db.note_attempt(&delivery, state, &result, pause.unwrap_or_default())?;
            if is_gone { db.disable_webhook(&delivery.webhook) } else { Ok(()) }
        });
        if let Err(error) = noting.await {
            tracing::error!("cannot note a webhook's attempt, so it will be repeated: {error:#}");
            tokio::time::sleep(PATIENCE).await;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn signs_as_the_standard_says() {
        let secret = format!("whsec_{}", STANDARD.encode("0123456789abcdef01234567"));
        let signed = signature(&secret, "msg_1", 1_700_000_000, "{}");
        assert_eq!(signed.unwrap(), "v1,DjijpYnPcWcWSiPdvC93sCoKwGNWcH97A32JApk39OU=");
    }
}
