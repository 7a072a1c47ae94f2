//! Picks from a list that the page draws itself. That takes several actions, and policies see each.

use crate::reply::Move;
use bucle_sdk::prelude::*;
use std::collections::HashSet;

const OPTION_ROLES: &[&str] = &["option", "menuitem", "menuitemradio", "menuitemcheckbox", "treeitem"];
const CHOSEN: &str = "[aria-multiselectable=true] [aria-selected=true], [role=menuitemcheckbox][aria-checked=true], \
    [role=option][aria-checked=true]";

pub struct Picking {
    list: u64,
    option: String,
    /// All that is to be selected in the end, if the rest is to be unselected.
    selection: Option<Vec<String>>,
    unselected: HashSet<String>,
    /// The controls that were there before the list was opened. None until it has been.
    known: Option<HashSet<u64>>,
    was_searched: bool,
    has_waited: bool,
    is_over: bool,
    /// Some lists stay open after a choice, and apply it only when they close.
    must_close: bool,
    is_last: bool,
    is_exact: bool,
}

fn plain(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ").to_lowercase()
}

fn ids(elements: &[Element]) -> HashSet<u64> {
    elements.iter().map(Element::id).collect()
}

/// An option often has a description under its title.
fn is_called(option: &Element, wanted: &str) -> bool {
    let wanted = plain(wanted);
    plain(&option.name()) == wanted || option.text().lines().next().is_some_and(|title| plain(title) == wanted)
}

fn opens_list(element: &Element) -> bool {
    let has = |name: &str| element.attribute(name).is_some();
    let is_styled_so = element.attribute("class").is_some_and(|class| class.contains("dropdown"));
    matches!(element.role().as_str(), "combobox" | "listbox" | "menu")
        || element.attribute("aria-haspopup").is_some_and(|popup| popup != "false")
        || has("aria-expanded")
        || has("aria-autocomplete")
        || element.tag() == "summary"
        || is_styled_so && element.link().is_none_or(|link| link.ends_with('#'))
}

/// A drawn list that fetches its options leaves the native one behind it empty.
fn replacement(page: &Page, native: &Element, wanted: &str) -> Option<Element> {
    if native.options().iter().any(|option| plain(option) == plain(wanted)) || wanted.is_empty() {
        return None;
    }
    let is_it =
        |drawn: &Element| drawn.role() == "combobox" && drawn.tag() != "select" && drawn.name() == native.name();
    let mut following = page.controls().into_iter().skip_while(|control| control.id() != native.id()).skip(1);
    following.next().filter(is_it)
}

impl Picking {
    /// None for what the host's own `select` should get. `is_last` says that no further option of this list is planned.
    pub fn start(page: &Page, list: &Element, chosen: &Move, is_last: bool) -> Result<Option<Self>> {
        let option = chosen.text()?;
        let list = match list.tag().as_str() {
            "select" => replacement(page, list, &option).map(|drawn| drawn.id()),
            _ => opens_list(list).then(|| list.id()),
        };
        Ok(list.map(|list| Self {
            list,
            option,
            selection: chosen.selection.clone(),
            unselected: HashSet::new(),
            known: None,
            was_searched: false,
            has_waited: false,
            is_over: false,
            must_close: is_last,
            is_last,
            is_exact: chosen.is_exact,
        }))
    }

    /// The next action, or none once the option is chosen.
    pub fn advance(&mut self, page: &Page) -> Option<Action> {
        if self.is_over {
            return self.close(page);
        }
        let Some(list) = page.by_id(self.list) else { return Some(Action::skip("the list is gone")) };
        let controls = page.controls();
        let is_open =
            list.is("expanded") || matches!(list.role().as_str(), "listbox" | "menu") && !list.is("collapsed");
        if self.known.is_none() && !is_open {
            self.known = Some(ids(&controls));
            return Some(Action::click(&list));
        }
        let options = self.options(page, &list, &controls);
        let chosen = ids(&page.query(CHOSEN).unwrap_or_default());
        if let Some(unwanted) = options.iter().find(|option| chosen.contains(&option.id()) && self.is_unwanted(option))
        {
            self.unselected.insert(unwanted.name());
            self.known = None;
            return Some(Action::click(unwanted));
        }
        if self.option.is_empty() {
            self.is_over = true;
            return self.close(page);
        }
        let mut wanted: Vec<_> = options.iter().copied().filter(|option| is_called(option, &self.option)).collect();
        // A long list holds only the options in sight.
        if wanted.is_empty()
            && !self.was_searched
            && let Some(field) = self.search_field(page, list)
        {
            self.was_searched = true;
            return Some(Action::fill(&field, &self.option));
        }
        if wanted.is_empty() && !std::mem::replace(&mut self.has_waited, true) {
            let is_loading = page.load_state() == bucle_sdk::LoadState::Fetching;
            return Some(if is_loading { Action::wait_until_loaded(20.0) } else { Action::wait(0.5) });
        }
        if wanted.is_empty() && !self.is_exact {
            let start = plain(&self.option) + " ";
            wanted.extend(options.iter().filter(|option| plain(&option.name()).starts_with(&start)));
        }
        self.is_over = true;
        match wanted[..] {
            [only] if chosen.contains(&only.id()) => self.close(page),
            [only] => Some(Action::click(only)),
            _ => {
                let names: Vec<_> = options.iter().take(40).map(|option| option.name()).collect();
                let count = wanted.len();
                Some(Action::skip(format!(
                    "the list is open, and {count} options are called {:?}: {}",
                    self.option,
                    names.join(" | ")
                )))
            }
        }
    }

    fn close(&mut self, page: &Page) -> Option<Action> {
        let list = page.by_id(self.list).filter(|list| list.is("expanded") && !list.is("editable"));
        list.filter(|_| std::mem::take(&mut self.must_close)).map(|list| Action::click(&list))
    }

    /// What the model has to know once the picking is over.
    pub fn remark(&self, page: &Page) -> Option<String> {
        let is_open = self.is_last && page.by_id(self.list).is_some_and(|list| list.is("expanded"));
        let open = is_open.then_some("the list is still open, and may apply the choice only once it is closed");
        let whole = self
            .selection
            .as_ref()
            .map(|_| "the page draws this list itself, so check that it holds no earlier choice");
        Some(open.into_iter().chain(whole).collect::<Vec<_>>().join("; ")).filter(|remark| !remark.is_empty())
    }

    fn is_unwanted(&self, option: &Element) -> bool {
        let is_left_out = |all: &Vec<String>| !all.iter().any(|wanted| is_called(option, wanted));
        self.selection.as_ref().is_some_and(is_left_out) && !self.unselected.contains(&option.name())
    }

    /// What is inside the list, is named as its popup, or came with it. Failing that, whatever calls itself an option.
    fn options<'a>(&self, page: &Page, list: &Element, controls: &'a [Element]) -> Vec<&'a Element> {
        let mut own = ids(&list.query("*").unwrap_or_default());
        for popup in ["aria-controls", "aria-owns"].into_iter().filter_map(|name| list.attribute(name)) {
            own.extend(ids(&page.query(&format!("[id={}] *", Value::from(popup))).unwrap_or_default()));
        }
        let is_own = |id: u64| own.contains(&id) || self.known.as_ref().is_some_and(|known| !known.contains(&id));
        let usable = controls
            .iter()
            .filter(|control| control.tag() != "option" && !control.is("editable") && control.id() != self.list);
        let has_role = |control: &&Element| OPTION_ROLES.contains(&control.role().as_str());
        let (mut options, others): (Vec<_>, Vec<_>) = usable.partition(|control| is_own(control.id()));
        // A list shows its choices as well, and an option may have a link or a box in it.
        if options.iter().any(has_role) {
            options.retain(has_role);
        } else if !options.iter().any(|option| is_called(option, &self.option)) {
            options.extend(
                others
                    .into_iter()
                    .filter(|other| has_role(other) || self.known.is_none() && other.role() == "clickable"),
            );
        }
        options
    }

    fn search_field(&self, page: &Page, list: Element) -> Option<Element> {
        let takes_text = |field: &Element| field.is("editable") && !field.is("readonly") && !field.is("hidden");
        if takes_text(&list) {
            return Some(list);
        }
        let is_new = |field: &Element| self.known.as_ref().is_some_and(|known| !known.contains(&field.id()));
        let inside = list.query("input, textarea").unwrap_or_default().into_iter().find(takes_text);
        let with_focus = || page.focused().filter(|field| takes_text(field) && field.role() != "textbox");
        inside
            .or_else(|| page.controls().into_iter().find(|field| takes_text(field) && is_new(field)))
            .or_else(with_focus)
    }
}
