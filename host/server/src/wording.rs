//! Fixes, for a tenant: a field of the API, or else whom to ask.

use bucle_core::Fix;

pub fn for_tenants(fix: &Fix) -> String {
    match fix {
        Fix::RaiseLimit(limit) => format!("`{}` in `limits` sets that, up to the server's own", limit.name()),
        Fix::Allow { origin } => format!("{origin} in `allow` would allow it"),
        Fix::AllowPrivate { .. } => "only the operator can open it".into(),
        Fix::AllowDespiteStrictNetwork { origin } => {
            format!("`strict_network` rules it out, and {origin} in `allow` would allow it")
        }
        Fix::BindSecret { name, origin } => format!("store {name} for {origin}, and list it in `secrets`"),
        Fix::LetSecretIntoAnyField { name } => format!("storing {name} with `any_field` would allow it"),
        Fix::ReuseDownloads => "`reuse_downloads` would allow it".into(),
        Fix::ProvideUpload => "store a file, and list it in `uploads`".into(),
        Fix::WriteRecordsToFile => "the run's records have a route of their own".into(),
        Fix::GiveHttpAuth { origin } => {
            format!("store a secret of the kind `http_auth` for {origin}, and list it in `secrets`")
        }
        Fix::ShowBrowser => "`hand_over` would let you take it over in the console".into(),
        Fix::SetUpModel
        | Fix::ChooseModelApi
        | Fix::TrustCertificate
        | Fix::LetPolicyAskModel { .. }
        | Fix::CheckModelKey
        | Fix::CheckModelAddress
        | Fix::GiveModelPrices
        | Fix::ProvideBrowser
        | Fix::UseDefaultContext => "tell the server's operator".into(),
    }
}
