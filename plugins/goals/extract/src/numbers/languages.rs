//! The decimal mark that goes with the language of a page, or of a part of it.

use super::DecimalMark;
use bucle_sdk::prelude::*;
use icu_decimal::{DecimalFormatter, input::Decimal};
use icu_locale_core::Locale;
use std::collections::HashMap;

pub fn mark_of(tag: &str) -> Option<DecimalMark> {
    let locale = Locale::try_from_str(&tag.trim().replace('_', "-")).ok()?;
    if matches!(locale.id.language.as_str(), "und" | "mul" | "zxx") {
        return None;
    }
    let formatter = DecimalFormatter::try_new(locale.into(), Default::default()).ok()?;
    let half = formatter.format(&"0.5".parse::<Decimal>().ok()?).to_string();
    Some(if half.contains(',') { DecimalMark::Comma } else { DecimalMark::Point })
}

/// Good for one step. It looks at the page only once it is asked.
pub struct Languages<'a> {
    page: &'a Page,
    survey: Option<Survey>,
    looks: usize,
}

struct Survey {
    of_page: Option<DecimalMark>,
    is_uniform: bool,
    /// The elements that state a language, and those that have been traced to one.
    by_id: HashMap<u64, Option<DecimalMark>>,
}

impl Survey {
    fn of(page: &Page) -> Self {
        let metas = page.query("meta[http-equiv=content-language i]").unwrap_or_default();
        let by_meta = metas.first().and_then(|meta| mark_of(&meta.attribute("content")?));
        let mark = |element: &Element| element.attribute("lang").map_or(by_meta, |tag| mark_of(&tag));
        let stating = page.query(":root, [lang]").unwrap_or_default();
        let of_page = stating.first().and_then(mark);
        let by_id: HashMap<_, _> = stating.iter().map(|element| (element.id(), mark(element))).collect();
        Self { of_page, is_uniform: by_id.values().all(|mark| *mark == of_page), by_id }
    }
}

impl<'a> Languages<'a> {
    pub fn of(page: &'a Page) -> Self {
        Self { page, survey: None, looks: 0 }
    }

    pub fn of_page(&mut self) -> Option<DecimalMark> {
        self.survey.get_or_insert_with(|| Survey::of(self.page)).of_page
    }

    pub fn around(&mut self, element: &Element) -> Option<DecimalMark> {
        let survey = self.survey.get_or_insert_with(|| Survey::of(self.page));
        if survey.is_uniform {
            return survey.of_page;
        }
        let outer = std::iter::successors(element.parent(), Element::parent).map(|outer| outer.id());
        let ids = [element.id()].into_iter().chain(outer);
        let mut passed = Vec::new();
        let found = ids.inspect(|id| passed.push(*id)).find_map(|id| survey.by_id.get(&id).copied());
        let mark = found.unwrap_or(survey.of_page);
        self.looks += 2 * passed.len();
        survey.by_id.extend(passed.into_iter().map(|id| (id, mark)));
        mark
    }

    /// The queries made and the elements found, since that was last asked.
    pub fn take_looks(&mut self) -> usize {
        std::mem::take(&mut self.looks)
    }
}

#[cfg(test)]
mod tests {
    use super::{DecimalMark, mark_of};

    #[test]
    fn a_region_can_differ_from_its_language() {
        for tag in ["de", "de_AT", "fr-CA", "pt-BR", "es", "tr", "id"] {
            assert_eq!(mark_of(tag), Some(DecimalMark::Comma), "{tag}");
        }
        for tag in ["en", "de-CH", "es-MX", "ja", "zh-Hant-TW"] {
            assert_eq!(mark_of(tag), Some(DecimalMark::Point), "{tag}");
        }
        assert!(["", "und", "{{lang}}"].iter().all(|tag| mark_of(tag).is_none()));
    }
}
