//! What the model cannot see in a screenshot.

use bucle_sdk::prelude::*;

#[derive(Default)]
pub struct News {
    last_place: String,
}

impl News {
    /// Only what has changed is told, apart from a dialog.
    pub fn since_last_time(&mut self, page: &Page) -> Vec<String> {
        let tabs = page.tabs();
        let mut place = format!("The address is {:.500}", page.url());
        if let Some(current) = tabs.iter().position(|tab| tab.is_current).filter(|_| tabs.len() > 1) {
            place += &format!(" (tab {} of {})", current + 1, tabs.len());
        }
        if let Some(status) = page.status().filter(|status| *status >= 400) {
            place += &format!(" (HTTP status {status})");
        }
        let mut news = Vec::new();
        if place != self.last_place {
            news.push(place.clone());
            self.last_place = place;
        }
        if let Some(dialog) = page.dialog() {
            let question = Value::from(format!("{:.2000}", dialog.message));
            let typing = if dialog.kind == "prompt" { "Type your answer first. " } else { "" };
            news.push(format!(
                "There is no screenshot, since the page asks in a dialog: {question} {typing}Enter accepts it, and \
                 Escape dismisses it."
            ));
        }
        news
    }
}
