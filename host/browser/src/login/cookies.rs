//! Cookies, from each kind of file that people have them in, as Playwright writes them.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use url::Url;

const SESSION_ONLY: f64 = -1.0;
/// A time after this, which is in the year 9999, counts milliseconds.
const LAST_SECOND: f64 = 253_402_300_799.0;

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Cookie {
    pub name: String,
    pub(super) value: String,
    /// With a leading dot if subdomains get it too.
    pub domain: String,
    path: String,
    /// Seconds since 1970, or -1 for the session.
    expires: f64,
    http_only: bool,
    secure: bool,
    same_site: String,
    /// The site that it was set under.
    #[serde(skip_serializing_if = "Option::is_none")]
    partition_key: Option<String>,
    #[serde(rename = "_crHasCrossSiteAncestor", skip_serializing_if = "Option::is_none")]
    has_cross_site_ancestor: Option<bool>,
}

fn seconds(time: Option<f64>) -> f64 {
    match time {
        Some(time) if time > LAST_SECOND => time / 1000.0,
        Some(time) if time > 0.0 => time,
        _ => SESSION_ONLY,
    }
}

impl Cookie {
    /// As Playwright, the browser or an extension spells it. None if it lacks a name, a value or a place.
    pub fn from_json(fields: &Value) -> Option<Self> {
        let text = |key: &str| fields[key].as_str().map(str::to_owned);
        let url = text("url").and_then(|url| Url::parse(&url).ok());
        let domain = text("domain").or_else(|| Some(url.as_ref()?.host_str()?.into()))?;
        let time = ["expires", "expirationDate", "expiry"].into_iter().find_map(|key| fields[key].as_f64());
        let same_site = match text("sameSite").unwrap_or_default().to_lowercase().as_str() {
            "strict" => "Strict",
            "none" | "no_restriction" => "None",
            _ => "Lax",
        };
        let partition = &fields["partitionKey"];
        Some(Self {
            name: text("name")?,
            value: text("value")?,
            domain: scoped(&domain, fields["hostOnly"].as_bool()),
            path: text("path").unwrap_or("/".into()),
            expires: seconds(time),
            http_only: fields["httpOnly"] == true,
            secure: fields["secure"] == true || url.is_some_and(|url| url.scheme() == "https"),
            same_site: same_site.into(),
            partition_key: partition.as_str().or(partition["topLevelSite"].as_str()).map(Into::into),
            has_cross_site_ancestor: fields["_crHasCrossSiteAncestor"]
                .as_bool()
                .or(partition["hasCrossSiteAncestor"].as_bool()),
        })
    }

    /// From a line of `cookies.txt`. An editor may have turned its tabs into spaces, cut an empty value or added
    /// white space, which no cookie's name or value begins or ends with.
    pub fn from_line(line: &str) -> Option<Self> {
        let unmarked = line.strip_prefix("#HttpOnly_");
        let line = unmarked.unwrap_or(line).trim_end();
        let cells: Vec<_> = if line.contains('\t') {
            line.split('\t').map(str::trim).collect()
        } else {
            line.split_whitespace().collect()
        };
        let [domain, has_subdomains, path, secure, expires, name, value @ ..] = &cells[..] else { return None };
        let flag = |cell: &str| cell.to_lowercase().parse::<bool>().ok();
        Self::from_json(&json!({
            "name": name, "value": value.join(" ").trim(), "domain": domain, "hostOnly": !flag(has_subdomains)?, "path": path,
            "secure": flag(secure)?, "httpOnly": unmarked.is_some(), "expires": expires.parse::<f64>().ok(),
        }))
    }

    /// `now` is in seconds since 1970.
    pub fn has_expired(&self, now: f64) -> bool {
        self.expires != SESSION_ONLY && self.expires <= now
    }

    /// Equal for a cookie and what the browser made of it.
    pub fn identity(&self) -> (&str, String, &str, bool) {
        (&self.name, self.domain.trim_start_matches('.').to_lowercase(), &self.path, self.partition_key.is_some())
    }

    pub fn for_browser(&self) -> Value {
        let mut fields = json!(self);
        if let Some(site) = &self.partition_key {
            let is_embedded = self.has_cross_site_ancestor.unwrap_or(true);
            fields["partitionKey"] = json!({"topLevelSite": site, "hasCrossSiteAncestor": is_embedded});
        }
        fields
    }
}

fn scoped(domain: &str, is_host_only: Option<bool>) -> String {
    let bare = domain.trim_start_matches('.');
    match is_host_only {
        None => domain.into(),
        Some(false) if bare.contains('.') && bare.parse::<std::net::IpAddr>().is_err() => format!(".{bare}"),
        Some(_) => bare.into(),
    }
}
