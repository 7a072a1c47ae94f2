//! One-time codes (TOTP).

use std::time::Duration;
use totp_rs::{Builder, Secret, Totp};
use url::Url;

/// A code with less time left than this may have expired by the time that its form is sent.
const LEAST_TIME_LEFT: Duration = Duration::from_secs(8);
const LONGEST_PERIOD: u64 = 600;

#[derive(Clone)]
pub struct CodeMaker(Totp);

impl CodeMaker {
    /// From an `otpauth://` address, or a key as sites show it. The library's errors could quote it.
    pub fn read(text: &str) -> Option<Self> {
        let plain = |text: &str| {
            text.to_uppercase()
                .replace(|letter: char| letter.is_whitespace() || "-=".contains(letter), "")
        };
        let totp = if text.contains("://") {
            // The library refuses a label that disagrees with the issuer, and neither matters for the code.
            let given = Url::parse(text.trim()).ok()?;
            let pairs = given.query_pairs().map(|(name, value)| (name.to_lowercase(), plain(&value)));
            let needed = pairs.filter(|(name, _)| matches!(&**name, "secret" | "digits" | "period" | "algorithm"));
            let address = format!("{}://{}/account", given.scheme(), given.host_str()?.to_lowercase());
            Totp::from_url_unchecked(Url::parse_with_params(&address, needed).ok()?.as_str()).ok()?
        } else {
            Builder::new()
                .with_secret(Secret::try_from_base32(plain(text)).ok()?)
                .build_noncompliant()
        };
        let is_usable = (6..=8).contains(&totp.digits()) && (1..=LONGEST_PERIOD).contains(&totp.step());
        (is_usable && !totp.secret().is_empty()).then_some(Self(totp))
    }

    pub fn key(&self) -> String {
        self.0.secret().to_base32()
    }

    /// How long to wait before typing, and the code to type then. `now` counts from 1970.
    pub fn code_after(&self, now: Duration) -> (Duration, String) {
        let period = Duration::from_secs(self.0.step());
        let left = Duration::from_secs(self.0.next_step(now.as_secs())) - now;
        let pause = if left < LEAST_TIME_LEFT.min(period / 2) { left } else { Duration::ZERO };
        (pause, self.0.generate((now + pause).as_secs()).to_string())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The key of RFC 6238's examples.
    const KEY: &str = "GEZDGNBVGY3TQOJQGEZDGNBVGY3TQOJQ";

    #[test]
    fn a_code_is_the_standard_one_however_its_key_is_written() {
        let at_40 = |text: &str| CodeMaker::read(text).map(|maker| maker.code_after(Duration::from_secs(40)).1);
        assert_eq!(at_40(&format!("otpauth://totp/Shop:ann?secret={KEY}&digits=8")).unwrap(), "94287082");
        assert_eq!(at_40("gezd gnbv gy3t qojq gezd gnbv gy3t qojq\n").unwrap(), "287082");
        let as_microsoft_writes = format!("otpauth://totp/Shop%20Ltd:ann?secret={}==&issuer=Other", KEY.to_lowercase());
        assert_eq!(at_40(&as_microsoft_writes).unwrap(), "287082");
        for unusable in
            ["", "not a key!", "otpauth://hotp/a?secret=GEZD", &format!("otpauth://totp/a?secret={KEY}&period=0")]
        {
            assert_eq!(at_40(unusable), None, "{unusable}");
        }
    }

    #[test]
    fn a_code_that_is_about_to_expire_is_waited_out() {
        let maker = CodeMaker::read(KEY).unwrap();
        assert_eq!(maker.code_after(Duration::from_secs(27)), (Duration::from_secs(3), "287082".into()));
        assert_eq!(maker.code_after(Duration::from_secs(50)), (Duration::ZERO, "287082".into()));
    }
}
