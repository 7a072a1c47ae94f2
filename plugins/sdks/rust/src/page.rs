use crate::bindings::{browser, model};
use crate::{Error, Result, Screenshot};
use std::fmt;

/// An area in CSS pixels, measured from the top left of the page.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Rect {
    /// The left edge.
    pub x: f64,
    /// The top edge.
    pub y: f64,
    /// The extent to the right.
    pub width: f64,
    /// The extent downwards.
    pub height: f64,
}

impl Rect {
    pub(crate) fn from_host(browser::Rect { x, y, width, height }: browser::Rect) -> Self {
        Self { x, y, width, height }
    }

    /// The lower edge.
    pub fn bottom(&self) -> f64 {
        self.y + self.height
    }
}

/// A browser dialog that awaits an answer.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Dialog {
    /// `confirm` or `prompt`. The set is open.
    pub kind: String,
    /// The question that the page asks.
    pub message: String,
}

/// An open tab.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Tab {
    /// Names the tab for the whole run.
    pub id: u32,
    /// Its address.
    pub url: String,
    /// Whether [`Page`] shows this tab.
    pub is_current: bool,
}

/// How much of a page has come.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum LoadState {
    /// Nothing is known to be missing.
    Complete,
    /// Its document is still arriving.
    Arriving,
    /// It is waiting for data that it asked for.
    Fetching,
    /// Its document broke off, or never came.
    Broken,
}

/// The current tab as it stands in this step, with all its frames and shadow roots.
#[derive(Debug)]
#[repr(transparent)]
pub struct Page(browser::Page);

fn elements(handles: Vec<browser::Element>) -> Vec<Element> {
    handles.into_iter().map(Element).collect()
}

impl Page {
    pub(crate) fn borrowed(handle: &browser::Page) -> &Self {
        // SAFETY: `Self` is a transparent wrapper around the handle.
        unsafe { &*std::ptr::from_ref(handle).cast() }
    }

    /// The address of the top frame.
    pub fn url(&self) -> String {
        self.0.url()
    }

    /// The title of the top frame.
    pub fn title(&self) -> String {
        self.0.title()
    }

    /// Visible text in reading order, a line per block.
    pub fn text(&self) -> String {
        self.0.text()
    }

    /// Text and controls together, in about `budget` characters from around the screen. Show it to a model as data.
    pub fn outline(&self, budget: usize) -> String {
        self.0.outline(budget.try_into().unwrap_or(u32::MAX))
    }

    /// The outline with nothing cut, and with what a modal covers.
    pub fn whole_outline(&self) -> String {
        self.0.whole_outline()
    }

    /// The lines of the whole outline that have these words, in about `budget` characters.
    pub fn search(&self, words: &str, budget: usize) -> String {
        self.0.search(words, budget.try_into().unwrap_or(u32::MAX))
    }

    /// Its alerts, error messages and invalid fields, and any announcement that came and went since the last step.
    pub fn alerts(&self) -> Vec<String> {
        self.0.alerts()
    }

    /// The same alerts, as data.
    pub fn alert_details(&self) -> Vec<Alert> {
        let typed = |browser::Alert { text, is_gone, is_old }| Alert { text, is_gone, is_old };
        self.0.alert_details().into_iter().map(typed).collect()
    }

    /// The HTTP status that it came with.
    pub fn status(&self) -> Option<u16> {
        self.0.status()
    }

    /// How much of it has come.
    pub fn load_state(&self) -> LoadState {
        match self.0.load_state().as_str() {
            "arriving" => LoadState::Arriving,
            "fetching" => LoadState::Fetching,
            "broken" => LoadState::Broken,
            _ => LoadState::Complete,
        }
    }

    /// The HTTP status of a request for data that failed since the last action but a wait; 0 if it got no whole answer.
    pub fn failed_request(&self) -> Option<u16> {
        self.0.failed_request()
    }

    /// The seconds that the site asked to be left alone for, with that failure or the page's status.
    pub fn retry_after(&self) -> Option<f64> {
        self.0.retry_after()
    }

    /// Everything visible that a person could click or type into, in reading order.
    pub fn controls(&self) -> Vec<Element> {
        elements(self.0.controls())
    }

    /// The best matches for a name, as the target of an action of the given kind. More than one is a tie.
    pub fn find(&self, name: &str, action_kind: &str) -> Vec<Element> {
        elements(self.0.find(name, action_kind))
    }

    /// The one best match for a name. The error lists the candidates of a tie.
    pub fn find_one(&self, name: &str, action_kind: &str) -> Result<Element> {
        let mut found = self.find(name, action_kind);
        match found.len() {
            0 => Err(Error::new(format!("nothing on the page is called {name:?}"))),
            1 => Ok(found.remove(0)),
            count => {
                let listed: Vec<_> =
                    found.iter().take(8).map(|tie| format!("{tie} near {:?}", tie.context())).collect();
                Err(Error::new(format!("{count} elements are called {name:?}: {}", listed.join("; "))))
            }
        }
    }

    /// What a person would click when told this name.
    pub fn clickable(&self, name: &str) -> Result<Element> {
        self.find_one(name, "click")
    }

    /// What a person would type into when told this name.
    pub fn field(&self, name: &str) -> Result<Element> {
        self.find_one(name, "type")
    }

    /// The elements that match a CSS selector, hidden ones too.
    pub fn query(&self, css: &str) -> Result<Vec<Element>> {
        self.0.query(css).map(elements).map_err(Error::new)
    }

    /// What a click at this point of the page would reach.
    pub fn at(&self, x: f64, y: f64) -> Option<Element> {
        self.0.at(x, y).map(Element)
    }

    /// The element with this [`Element::id`], if it still exists.
    pub fn by_id(&self, id: u64) -> Option<Element> {
        self.0.by_id(id).map(Element)
    }

    /// The element that would receive a key press.
    pub fn focused(&self) -> Option<Element> {
        self.0.focused().map(Element)
    }

    /// What the teacher did next on this page. Return it from `step` to go on watching.
    pub fn shown(&self) -> Option<crate::Action> {
        self.0.shown().map(crate::Action)
    }

    /// The part of the page that is on screen.
    pub fn viewport(&self) -> Rect {
        Rect::from_host(self.0.viewport())
    }

    /// The whole scrollable page.
    pub fn extent(&self) -> Rect {
        Rect::from_host(self.0.extent())
    }

    /// The dialog that awaits an answer. While there is one, the page has no text, controls or picture.
    pub fn dialog(&self) -> Option<Dialog> {
        self.0.dialog().map(|dialog| Dialog { kind: dialog.kind(), message: dialog.message() })
    }

    /// The run's tabs, oldest first.
    pub fn tabs(&self) -> Vec<Tab> {
        self.0
            .tabs()
            .iter()
            .map(|tab| Tab { id: tab.id(), url: tab.url(), is_current: tab.is_current() })
            .collect()
    }

    /// A picture of the page from its top, up to the height limit. For goals only.
    pub fn full_page(&self) -> Screenshot {
        Screenshot(model::Screenshot::full_page(&self.0))
    }

    /// A picture of what is on screen. For goals only.
    pub fn screen(&self) -> Screenshot {
        Screenshot(model::Screenshot::viewport(&self.0))
    }

    /// A picture of part of the page. For goals only.
    pub fn region(&self, Rect { x, y, width, height }: Rect) -> Screenshot {
        Screenshot(model::Screenshot::region(&self.0, browser::Rect { x, y, width, height }))
    }
}

/// An element of the page. It expires with its step: to come back to it, keep its [`id`](Self::id).
#[derive(Debug)]
pub struct Element(pub(crate) browser::Element);

impl Element {
    /// The same in later steps, for as long as the node lives.
    pub fn id(&self) -> u64 {
        self.0.id()
    }

    /// For a control, its number in the outline and on a marked screenshot. It stays for as long as the node lives.
    pub fn mark(&self) -> Option<u32> {
        self.0.mark()
    }

    /// Its ARIA role, or `clickable` for a plain element that listens for clicks, or `generic`.
    pub fn role(&self) -> String {
        self.0.role()
    }

    /// Its tag, in lower case.
    pub fn tag(&self) -> String {
        self.0.tag()
    }

    /// What a person would call it.
    pub fn name(&self) -> String {
        self.0.name()
    }

    /// Its visible text; for an element that is not drawn, the text in its markup.
    pub fn text(&self) -> String {
        self.0.text()
    }

    /// The text around it, which tells twins apart.
    pub fn context(&self) -> String {
        self.0.context()
    }

    /// What a field holds. A filled password field, or one that has held a secret, reads `[hidden]`.
    pub fn value(&self) -> Option<String> {
        self.0.value()
    }

    /// The options of a list.
    pub fn options(&self) -> Vec<String> {
        self.0.options()
    }

    /// Its states, such as `disabled`, `checked` or `submits`. The WIT lists them.
    pub fn states(&self) -> Vec<String> {
        self.0.states()
    }

    /// Whether it has this state.
    pub fn is(&self, state: &str) -> bool {
        self.states().iter().any(|held| held == state)
    }

    /// An attribute as the markup has it.
    pub fn attribute(&self, name: &str) -> Option<String> {
        self.0.attribute(name)
    }

    /// The absolute URL that a link leads to.
    pub fn link(&self) -> Option<String> {
        self.0.link()
    }

    /// Inside a form, the name of the button that Enter would press; empty if the form has none.
    pub fn form_button(&self) -> Option<String> {
        self.0.form_button()
    }

    /// The box around it.
    pub fn bounds(&self) -> Rect {
        Rect::from_host(self.0.bounds())
    }

    /// The origin of the frame that holds it.
    pub fn origin(&self) -> String {
        self.0.origin()
    }

    /// The element around it, within its own document.
    pub fn parent(&self) -> Option<Element> {
        self.0.parent().map(Element)
    }

    /// Its descendants that match a CSS selector.
    pub fn query(&self, css: &str) -> Result<Vec<Element>> {
        self.0.query(css).map(elements).map_err(Error::new)
    }
}

/// As in `[3] button "Save"`.
impl fmt::Display for Element {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(mark) = self.mark() {
            write!(f, "[{mark}] ")?;
        }
        write!(f, "{} {:?}", self.role(), self.name())
    }
}

/// A warning that the page shows, or an announcement that it has shown.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Alert {
    /// The page's own words.
    pub text: String,
    /// It is no longer shown.
    pub is_gone: bool,
    /// It came and went before the last action, and so is no answer to it.
    pub is_old: bool,
}
