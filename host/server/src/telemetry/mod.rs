//! Exports each run as an OpenTelemetry trace, once it has ended.

mod spans;

use super::store::{Claim, Store};
use anyhow::{Context, ensure};
use bucle_core::Outcome;
use opentelemetry::trace::TracerProvider;
use opentelemetry_http::{Bytes, HttpClient, HttpError, Request, Response};
use opentelemetry_otlp::{Protocol, SpanExporter, WithExportConfig, WithHttpConfig};
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::trace::{BatchConfigBuilder, BatchSpanProcessor, SdkTracerProvider};
use std::time::Duration;
use tokio::runtime::Handle;
use tokio_util::task::TaskTracker;

const MAX_ANSWER: u64 = 1 << 20;
/// All of a run's spans come at once.
const QUEUED_SPANS: usize = 20_000;

fn variable(name: &str) -> Option<String> {
    std::env::var(name)
        .ok()
        .map(|value| value.trim().to_owned())
        .filter(|value| !value.is_empty())
}

/// The form for traces wins over the general one.
fn otlp_setting(name: &str) -> Option<String> {
    variable(&format!("OTEL_EXPORTER_OTLP_TRACES_{name}")).or_else(|| variable(&format!("OTEL_EXPORTER_OTLP_{name}")))
}

/// The exporter has a thread of its own, without a runtime.
#[derive(Debug)]
struct CollectorClient {
    http: reqwest::Client,
    runtime: Handle,
    patience: Duration,
}

#[async_trait::async_trait]
impl HttpClient for CollectorClient {
    async fn send_bytes(&self, request: Request<Bytes>) -> Result<Response<Bytes>, HttpError> {
        let mut request = reqwest::Request::try_from(request)?;
        *request.timeout_mut() = Some(self.patience);
        let http = self.http.clone();
        let exchange = self.runtime.spawn(async move {
            let warn = |why: &dyn std::fmt::Display| tracing::warn!("the trace collector did not take spans: {why}");
            let mut answer = http
                .execute(request)
                .await
                .map_err(reqwest::Error::without_url)
                .inspect_err(|why| warn(why))?;
            if !answer.status().is_success() {
                warn(&answer.status());
            }
            let mut response =
                Response::new(bucle_core::net::read_body(&mut answer, MAX_ANSWER).await?.unwrap_or_default().into());
            *response.status_mut() = answer.status();
            *response.headers_mut() = answer.headers().clone();
            Ok(response)
        });
        exchange.await?
    }
}

pub struct Telemetry {
    provider: SdkTracerProvider,
    exports: TaskTracker,
}

impl Telemetry {
    /// None unless the usual variables ask for it.
    pub fn from_environment() -> anyhow::Result<Option<Self>> {
        let is = |name: &str, wanted: &str| variable(name).is_some_and(|value| value.eq_ignore_ascii_case(wanted));
        let endpoint =
            otlp_setting("ENDPOINT").or(is("OTEL_TRACES_EXPORTER", "otlp").then(|| "http://localhost:4318".into()));
        let is_off = is("OTEL_SDK_DISABLED", "true") || is("OTEL_TRACES_EXPORTER", "none");
        let Some(endpoint) = endpoint.filter(|_| !is_off) else { return Ok(None) };
        let endpoint = url::Url::parse(&endpoint).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let endpoint =
            endpoint.context("OTEL_EXPORTER_OTLP_ENDPOINT must be an address such as http://localhost:4318")?;
        let protocol = otlp_setting("PROTOCOL").unwrap_or("http/protobuf".into()).to_lowercase();
        ensure!(
            ["http/protobuf", "http/json"].contains(&protocol.as_str()),
            "OTEL_EXPORTER_OTLP_PROTOCOL must be http/protobuf or http/json; collectors take them on port 4318"
        );
        let patience = Duration::from_millis(otlp_setting("TIMEOUT").and_then(|ms| ms.parse().ok()).unwrap_or(10_000));
        let client =
            CollectorClient { http: bucle_core::net::http_client(&endpoint)?, runtime: Handle::current(), patience };
        let exporter = SpanExporter::builder()
            .with_http()
            .with_protocol(if protocol == "http/json" { Protocol::HttpJson } else { Protocol::HttpBinary })
            .with_http_client(client)
            .build()
            .context("the OTEL_EXPORTER_OTLP variables cannot be used")?;
        let mut batching = BatchConfigBuilder::default();
        if variable("OTEL_BSP_MAX_QUEUE_SIZE").is_none() {
            batching = batching.with_max_queue_size(QUEUED_SPANS);
        }
        let mut resource = Resource::builder();
        let is_named =
            variable("OTEL_RESOURCE_ATTRIBUTES").is_some_and(|attributes| attributes.contains("service.name="));
        if variable("OTEL_SERVICE_NAME").is_none() && !is_named {
            resource = resource.with_service_name("bucle");
        }
        let provider = SdkTracerProvider::builder()
            .with_span_processor(BatchSpanProcessor::builder(exporter).with_batch_config(batching.build()).build())
            .with_resource(resource.build());
        Ok(Some(Self { provider: provider.build(), exports: TaskTracker::new() }))
    }

    /// From the run's journal, so it makes no difference who performed it or whether the server was restarted.
    pub fn export(&self, store: Store, claim: Claim, run: i64, outcome: Outcome) {
        let tracer = self.provider.tracer("bucle");
        self.exports.spawn_blocking(move || spans::emit(&tracer, &store, &claim, run, &outcome));
    }

    pub async fn flush(&self) {
        self.exports.close();
        self.exports.wait().await;
        let provider = self.provider.clone();
        let _ = bucle_core::files::blocking(move || provider.shutdown()).await;
    }
}
