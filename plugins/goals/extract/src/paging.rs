//! Moves through a list, and tells when it has ended.

use bucle_sdk::prelude::*;

const USUAL_NAMES: &[&str] = &["next", "next page", "load more", "show more", "more results", "older", "older posts"];

#[derive(Default, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Paging {
    #[default]
    Auto,
    Next,
    Scroll,
    None,
}

#[derive(Default)]
pub struct Pager {
    /// Moves in a row that brought no new record.
    fruitless: u32,
    has_clicked: bool,
    has_waited: bool,
    has_found: bool,
}

impl Pager {
    /// The action that shows more of the list, or none at its end.
    pub fn advance(
        &mut self,
        page: &Page,
        paging: Paging,
        next: Option<&str>,
        last_item: Option<&Element>,
        found_new: bool,
    ) -> Option<Action> {
        let last = run::last_attempt();
        if found_new {
            self.fruitless = 0;
            self.has_waited = false;
            self.has_found = true;
        }
        let failure = last.as_ref().and_then(|last| last.failure.as_ref());
        if let Some(failure) = failure.filter(|failure| !matches!(failure.code.as_str(), "at-end" | "page-changed")) {
            return Some(Action::give_up(format!("could not reach the rest of the list: {}", failure.message)));
        }
        // A timer may still bring the records, and paging past them would lose them unseen.
        if !found_new && !self.has_waited {
            self.has_waited = true;
            return Some(Action::wait(if self.has_found { 1.0 } else { 3.0 }).because("no new record yet"));
        }
        self.fruitless += u32::from(!found_new);
        if paging == Paging::None {
            return None;
        }
        if let Some(link) = (paging != Paging::Scroll).then(|| next_link(page, next)).flatten() {
            self.has_clicked = true;
            return (self.fruitless < 3).then(|| Action::click(&link).because("on to the following page"));
        }
        let scrolls = paging == Paging::Scroll || (paging == Paging::Auto && !self.has_clicked);
        (scrolls && self.fruitless < 2).then(|| self.scroll(page, last_item).because("looking for more records"))
    }

    /// A list may draw only the rows near the screen, so the last one goes to the top before any jump to the end.
    fn scroll(&self, page: &Page, last_item: Option<&Element>) -> Action {
        let Some(item) = last_item else { return Action::scroll(0, i32::MAX) };
        let distance =
            if self.fruitless == 0 { (item.bounds().y - page.viewport().y).max(1.0) as i32 } else { i32::MAX };
        Action::scroll_within(item, 0, distance)
    }
}

fn next_link(page: &Page, next: Option<&str>) -> Option<Element> {
    let usable = |element: &Element| !element.is("hidden") && !element.is("disabled");
    let by_css = |css: &str| page.query(css).unwrap_or_default().into_iter().find(usable);
    let Some(next) = next else {
        let is_usual = |control: &Element| {
            let name = control.name().to_lowercase();
            USUAL_NAMES.contains(&name.trim_matches(|letter: char| !letter.is_alphanumeric()))
        };
        return by_css("a[rel~=next]").or_else(|| page.controls().into_iter().filter(usable).rfind(is_usual));
    };
    let by_name = || {
        page.find(next, "click")
            .into_iter()
            .rfind(|found| usable(found) && found.mark().is_some())
    };
    let is_selector = next.contains(['.', '#', '[', ':', '>']);
    if is_selector {
        by_css(next).or_else(|| next.contains(' ').then(by_name)?)
    } else {
        by_name().or_else(|| by_css(next))
    }
}
