//! Fixes, as flags and environment variables.

use bucle_core::{Fix, Limit, net::is_loopback};

pub fn flag_of(limit: Limit) -> String {
    limit.name().replace('_', "-")
}

pub fn as_flag(fix: &Fix) -> String {
    match fix {
        Fix::RaiseLimit(limit) => format!("--{} raises that", flag_of(*limit)),
        Fix::Allow { origin } => format!("--allow {origin} would allow it"),
        Fix::AllowPrivate { origin } => format!("--allow-private {origin} would open it"),
        Fix::AllowDespiteStrictNetwork { origin } => {
            format!("--strict-network rules it out, and --allow {origin} would allow it")
        }
        Fix::BindSecret { name, origin } => format!("--secret {name}@{origin} would allow it"),
        Fix::LetSecretIntoAnyField { name } => format!("--secret-any-field {name} would allow it"),
        Fix::GiveHttpAuth { origin } => format!("--http-auth NAME@{origin} would answer it"),
        Fix::TrustCertificate => "if its authority is your own, --trust-cert FILE would trust it".into(),
        Fix::ShowBrowser => "--headed would show it".into(),
        Fix::ProvideUpload => "--upload names one".into(),
        Fix::ReuseDownloads => "--reuse-downloads would allow it".into(),
        Fix::WriteRecordsToFile => "a run of its own can write them to a file with --out".into(),
        Fix::SetUpModel => "set OPENROUTER_API_KEY; or pass --model-api, and set OPENAI_API_KEY, ANTHROPIC_API_KEY or \
            GEMINI_API_KEY to match; or name a local server with --model-url and --model"
            .into(),
        Fix::ChooseModelApi => "pass --model-api openai, anthropic or gemini".into(),
        Fix::LetPolicyAskModel { policy } => format!("--policy-model {policy} would allow it"),
        Fix::CheckModelKey => "check the key in BUCLE_MODEL_KEY, or in the provider's own variable".into(),
        Fix::CheckModelAddress => "check --model, --model-url and --model-api".into(),
        Fix::GiveModelPrices => "give --model-prices IN,OUT".into(),
        Fix::ProvideBrowser => format!(
            "get one with {}. Or name its program in BUCLE_CHROMIUM, or pass --browser",
            bucle_os::browsers::how_to_install()
        ),
        Fix::UseDefaultContext => "try --default-context".into(),
    }
}

/// A client is most often refused its developer's own site.
pub fn as_flag_for_client(fix: &Fix) -> String {
    let is_local = |origin: &str| {
        let url = url::Url::parse(origin).ok().filter(url::Url::has_host);
        url.or_else(|| url::Url::parse(&format!("http://{origin}")).ok())
            .is_some_and(|url| is_loopback(&url))
    };
    match fix {
        Fix::Allow { origin } | Fix::AllowPrivate { origin } if is_local(origin) => {
            format!("{}, and --allow-localhost every port of this machine", as_flag(fix))
        }
        _ => as_flag(fix),
    }
}
