//! How a planned move knows its control again, once the page has drawn that anew.

use bucle_sdk::prelude::*;

const FIELD_ROLES: &[&str] =
    &["textbox", "searchbox", "spinbutton", "combobox", "slider", "checkbox", "radio", "switch"];

/// What tells a control from all others on its page.
pub struct Likeness {
    role: String,
    name: String,
    link: Option<String>,
    /// The text around it, unless its name is enough.
    context: Option<String>,
    /// For a button that is the only one of its name, which may belong to another record by then.
    heading: Option<String>,
}

/// The nearest heading over a control.
fn heading_over(control: &Element, page: &Page) -> String {
    let headings = page.query("h1, h2, h3, h4, h5, h6, [role=heading]").unwrap_or_default();
    let top = control.bounds().y;
    let nearest = headings.iter().rfind(|heading| !heading.is("hidden") && heading.bounds().y <= top);
    nearest.map(Element::text).unwrap_or_default()
}

impl Likeness {
    /// None if another control is just like it.
    pub fn of(control: &Element, page: &Page) -> Option<Self> {
        let mut likeness =
            Self { role: control.role(), name: control.name(), link: control.link(), context: None, heading: None };
        let is_only_one = !likeness.name.is_empty() && likeness.find(page).is_some();
        // A form that was loaded again can be filled again.
        if is_only_one && (control.form_button().is_some() || FIELD_ROLES.contains(&likeness.role.as_str())) {
            return Some(likeness);
        }
        likeness.context = Some(control.context());
        likeness.heading = is_only_one.then(|| heading_over(control, page));
        likeness.find(page).is_some().then_some(likeness)
    }

    /// The one control that fits.
    pub fn find(&self, page: &Page) -> Option<Element> {
        let fits = |control: &Element| {
            control.name() == self.name
                && control.role() == self.role
                && control.link() == self.link
                && self.context.as_ref().is_none_or(|context| control.context() == *context)
                && self.heading.as_ref().is_none_or(|heading| heading_over(control, page) == *heading)
        };
        let mut fitting = page.controls().into_iter().filter(fits);
        fitting.next().filter(|_| fitting.next().is_none())
    }
}
