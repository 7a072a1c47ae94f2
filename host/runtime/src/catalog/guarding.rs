//! Keeps a stranger's registry reference away from private addresses.

use bucle_guard::{Grants, Proxy, Route};
use std::{sync::Arc, time::Duration};
use url::Url;

const LOOKUP_TIME: Duration = Duration::from_secs(30);

pub struct RegistryGuard(Option<Proxy>);

impl RegistryGuard {
    /// The registry's own name is checked at once, for a clear message. The proxy covers redirects, token services and
    /// a name that changes its address.
    pub async fn start(registry: &str, grants: Grants) -> anyhow::Result<Self> {
        let url = Url::parse(&format!("https://{registry}"))?;
        tokio::time::timeout(LOOKUP_TIME, grants.check_resolved(&url)).await??;
        // Where all traffic has to go through the machine's own proxy, that one decides what can be reached.
        if ["HTTPS_PROXY", "https_proxy"].iter().any(|name| std::env::var_os(name).is_some()) {
            return Ok(Self(None));
        }
        Ok(Self(Some(
            Proxy::start(
                Route {
                    grants: Arc::new(grants),
                    upstream: None,
                    client: std::process::id(),
                    ledger: Default::default(),
                },
                None,
                Arc::new(|_, _| {}),
            )
            .await?,
        )))
    }

    pub fn proxy_url(&self) -> Option<String> {
        self.0.as_ref().map(|proxy| format!("socks5h://{}", proxy.address))
    }
}
