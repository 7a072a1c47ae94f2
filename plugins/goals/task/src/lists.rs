//! Picks from a list that the page draws itself. That takes several actions, and policies see each.

use bucle_sdk::prelude::*;

const OPTION_ROLES: &[&str] = &["option", "menuitem", "menuitemradio", "menuitemcheckbox", "treeitem"];

pub struct Picking {
    list: u64,
    option: String,
    was_opened: bool,
    was_searched: bool,
    has_waited: bool,
}

impl Picking {
    /// None for what the host's own `select` should get.
    pub fn start(list: &Element, option: &str) -> Option<Self> {
        let opens_list = list.role() == "combobox" || list.attribute("aria-haspopup").is_some_and(|it| it != "false");
        (opens_list && list.tag() != "select").then(|| Self {
            list: list.id(),
            option: option.into(),
            was_opened: list.is("expanded"),
            was_searched: false,
            has_waited: false,
        })
    }

    /// The next action, and what is left to do after it.
    pub fn advance(mut self, page: &Page) -> (Action, Option<Self>) {
        let Some(list) = page.by_id(self.list) else { return (Action::skip("the list is gone"), None) };
        if !std::mem::replace(&mut self.was_opened, true) {
            return (Action::click(&list), Some(self));
        }
        let shown: Vec<_> = page.controls().into_iter().filter(|it| it.tag() != "option").collect();
        let options: Vec<_> = shown.iter().filter(|it| OPTION_ROLES.contains(&it.role().as_str())).collect();
        let is_wanted = |name: String| name.trim().to_lowercase() == self.option.trim().to_lowercase();
        let named = page.find(&self.option, "click");
        let mut wanted: Vec<_> = options.iter().copied().filter(|it| is_wanted(it.name())).collect();
        if wanted.is_empty() {
            // Some lists give their options no role.
            wanted = named.iter().filter(|it| it.role() == "clickable" && is_wanted(it.name())).collect();
        }
        match wanted[..] {
            [only] => (Action::click(only), None),
            // A long list holds only the options in sight.
            [] if list.is("editable") && !list.is("readonly") && !std::mem::replace(&mut self.was_searched, true) => {
                (Action::fill(&list, &self.option), Some(self))
            }
            [] if !std::mem::replace(&mut self.has_waited, true) => (Action::wait(0.5), Some(self)),
            _ => {
                let names: Vec<_> = options.iter().take(40).map(|option| option.name()).collect();
                let count = wanted.len();
                let option = &self.option;
                let names = names.join(" | ");
                (Action::skip(format!("the list is open, and {count} options are called {option:?}: {names}")), None)
            }
        }
    }
}
