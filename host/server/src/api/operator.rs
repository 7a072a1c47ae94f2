//! Health and metrics.

use super::extract::require_token;
use super::{ApiResult, Shared, problem::Problem};
use crate::store::{Spending, Tenant};
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use bucle_core::lock;

struct Standing {
    tenant: Tenant,
    spent: Spending,
    /// Its runs that are queued, and those in progress.
    load: (u64, u64),
}

/// Answers 200 while the server starts runs, and 503 while it drains.
#[utoipa::path(get, path = "/healthz", security(()), responses((status = 200, description = "Healthy", content_type = "text/plain", body = String)))]
pub async fn health(State(server): Shared) -> ApiResult<&'static str> {
    if server.draining.is_cancelled() {
        return Err(Problem::new(StatusCode::SERVICE_UNAVAILABLE, "the server is draining"));
    }
    server.store.read(|db| db.tenant(0)).await?;
    Ok("ok\n")
}

/// Prometheus' text format. Tenant names and codes are plain words, so labels need no escaping.
pub async fn metrics(State(server): Shared, headers: HeaderMap) -> ApiResult<String> {
    require_token(&headers, server.settings.metrics_token.as_deref(), "BUCLE_METRICS_TOKEN")?;
    let read = server.store.read(|db| {
        let standing =
            |tenant: Tenant| Ok(Standing { spent: db.spent_today(tenant.id)?, load: db.load_of(tenant.id)?, tenant });
        db.tenants()?.into_iter().map(standing).collect::<anyhow::Result<Vec<_>>>()
    });
    let tenants = read.await?;
    let mut text = String::new();
    let mut add = |name: &str, kind: &str, help: &str, samples: Vec<(String, f64)>| {
        text += &format!("# HELP bucle_{name} {help}\n# TYPE bucle_{name} {kind}\n");
        samples
            .iter()
            .for_each(|(labels, value)| text += &format!("bucle_{name}{labels} {value}\n"));
    };
    let per_tenant = |value: fn(&Standing) -> f64| {
        tenants
            .iter()
            .map(|it| (format!("{{tenant=\"{}\"}}", it.tenant.name), value(it)))
            .collect()
    };
    let endings = lock(&server.endings)
        .iter()
        .map(|(code, count)| (format!("{{code=\"{code}\"}}"), *count as f64))
        .collect();
    add("runs_queued", "gauge", "Runs that wait for a slot.", per_tenant(|it| it.load.0 as f64));
    add("runs_running", "gauge", "Runs in progress.", per_tenant(|it| it.load.1 as f64));
    add("runs_ended_total", "counter", "Runs that this replica ended after they left the queue.", endings);
    add("stored_bytes", "gauge", "Storage in use.", per_tenant(|it| it.tenant.stored as f64));
    add("spent_today_usd", "gauge", "Spending since midnight UTC.", per_tenant(|it| it.spent.cost_usd));
    add("tokens_today", "gauge", "Tokens since midnight UTC.", per_tenant(|it| it.spent.tokens as f64));
    add("connections", "gauge", "Open connections.", vec![(String::new(), server.connections.all().len() as f64)]);
    add("slots", "gauge", "Runs that may be in progress.", vec![(String::new(), server.settings.slots as f64)]);
    add(
        "browsers",
        "gauge",
        "Tenants that have a browser open.",
        vec![(String::new(), server.runner.browsers.count() as f64)],
    );
    Ok(text)
}
