//! How the browser presents itself to sites.

const MAX_LENGTH: usize = 1000;

#[derive(Debug, Clone, Default)]
pub struct Identity {
    pub user_agent: Option<String>,
    pub locale: Option<String>,
    pub timezone: Option<String>,
}

/// Takes a system's spelling too, as in `de_de.UTF-8`.
fn language_tag(text: &str) -> Option<String> {
    let parts: Vec<_> = text.trim().split('.').next()?.split(['-', '_']).collect();
    let is_part = |part: &&str| (2..=8).contains(&part.len()) && part.bytes().all(|byte| byte.is_ascii_alphanumeric());
    let is_language = parts[0].len() <= 3 && parts[0].bytes().all(|byte| byte.is_ascii_alphabetic());
    let cased = |(place, part): (usize, &&str)| match part.len() {
        _ if place == 0 => part.to_lowercase(),
        2 => part.to_uppercase(),
        _ => (*part).to_owned(),
    };
    let is_tag = is_language && parts.len() <= 4 && parts.iter().all(is_part);
    is_tag.then(|| parts.iter().enumerate().map(cased).collect::<Vec<_>>().join("-"))
}

impl Identity {
    /// Only the browser knows which time zones there are.
    pub fn checked(&self) -> Result<Self, String> {
        let is_header = |text: &String| {
            (1..=MAX_LENGTH).contains(&text.len()) && text.bytes().all(|byte| (32..127).contains(&byte))
        };
        if !self.user_agent.iter().all(is_header) {
            return Err(format!("a user agent is one line of 1 to {MAX_LENGTH} ASCII characters"));
        }
        let timezone = self.timezone.as_ref().map(|zone| zone.trim().replace(' ', "_"));
        let is_zone = |zone: &String| {
            let is_plain = zone.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"/_+-".contains(&byte));
            is_plain && zone.len() <= 64 && zone.starts_with(char::is_alphabetic)
        };
        if !timezone.iter().all(is_zone) {
            return Err("a time zone is written like Europe/Berlin or UTC".into());
        }
        let locale = self
            .locale
            .as_ref()
            .map(|text| language_tag(text).ok_or("a locale is written like de-DE or fr"));
        Ok(Self { user_agent: self.user_agent.clone(), locale: locale.transpose()?, timezone })
    }

    /// For `Accept-Language`: the locale, and then its language alone.
    pub fn languages(&self) -> String {
        let locale = self.locale.as_deref().unwrap_or("en-US");
        locale
            .split_once('-')
            .map_or(locale.into(), |(language, _)| format!("{locale},{language}"))
    }

    pub fn or(self, fallback: Self) -> Self {
        Self {
            user_agent: self.user_agent.or(fallback.user_agent),
            locale: self.locale.or(fallback.locale),
            timezone: self.timezone.or(fallback.timezone),
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_locale_is_taken_as_people_write_it() {
        for (text, tag) in [
            ("de_de.UTF-8", Some("de-DE")),
            (" FR", Some("fr")),
            ("zh-Hant-TW", Some("zh-Hant-TW")),
            ("German", None),
            ("de,en", None),
            ("", None),
        ] {
            assert_eq!(super::language_tag(text).as_deref(), tag, "{text}");
        }
    }
}
