//! The mouse. A press and its release are one action, so that policies see where a drag ends before it begins.

use super::{Hands, Motion, Unseen, on_page};
use crate::gesture::{Clicks, Spot};
use bucle_sdk::prelude::*;

const OPTIONS_LISTED: usize = 100;

/// Its options open in a window of their own, which is not part of the page.
fn is_drop_down(element: &Element) -> bool {
    let rows = element.attribute("size").and_then(|rows| rows.trim().parse().ok()).unwrap_or(1);
    element.tag() == "select" && element.attribute("multiple").is_none() && rows <= 1 && !element.is("disabled")
}

impl Hands {
    fn holding(&self, action: Action, keys: &[String]) -> Motion {
        match self.chord(keys).as_str() {
            "" => action.into(),
            chord => action.holding(chord).into(),
        }
    }

    fn go_to(&mut self, spot: Option<Spot>, page: &Page) -> (f64, f64) {
        self.pointer = spot.unwrap_or(self.pointer);
        on_page(self.pointer, page)
    }

    pub(super) fn click(&mut self, at: Option<Spot>, clicks: Clicks, keys: &[String], page: &Page) -> Motion {
        let (x, y) = self.go_to(at, page);
        let under = page.at(x, y);
        self.unseen = None;
        self.stroke = None;
        self.last_clicked = under.as_ref().map(Element::id);
        if let Some(list) = under.filter(|element| clicks == Clicks::Left && is_drop_down(element)) {
            self.unseen = Some(Unseen::List { id: list.id(), has_choice: false });
            let options = list.options();
            let shown = Value::from(&options[..options.len().min(OPTIONS_LISTED)]);
            let remark = format!("That is a native list of {} options. Type one to choose it: {shown}", options.len());
            return Motion { remark: Some(remark), ..Action::hover_at(x, y).into() };
        }
        let action = match clicks {
            Clicks::Left => Action::click_at(x, y),
            Clicks::Double => Action::double_click_at(x, y),
            Clicks::Triple => Action::triple_click_at(x, y),
            Clicks::Right => Action::right_click_at(x, y),
            Clicks::Middle => Action::middle_click_at(x, y),
        };
        self.holding(action, keys)
    }

    pub(super) fn move_to(&mut self, to: Spot, page: &Page) -> Motion {
        let (x, y) = self.go_to(Some(to), page);
        let Some(stroke) = &mut self.stroke else { return Action::hover_at(x, y).into() };
        stroke.push(to);
        Motion::saying("The page gets this movement when the button is released.")
    }

    pub(super) fn drag(&mut self, path: &[Spot], keys: &[String], page: &Page) -> Motion {
        self.go_to(path.last().copied(), page);
        self.unseen = None;
        let points: Vec<_> = path.iter().map(|spot| on_page(*spot, page)).collect();
        self.holding(Action::drag_along(&points), keys)
    }

    pub(super) fn press_button(&mut self, at: Option<Spot>) -> Motion {
        self.pointer = at.unwrap_or(self.pointer);
        self.stroke = Some(vec![self.pointer]);
        Motion::saying("The page gets this press when the button is released.")
    }

    pub(super) fn release_button(&mut self, at: Option<Spot>, page: &Page) -> Result<Motion> {
        let mut path = self.stroke.take().ok_or(Error::new("the button is not down"))?;
        path.extend(at);
        path.dedup();
        Ok(match path[..] {
            [only] => self.click(Some(only), Clicks::Left, &[], page),
            _ => self.drag(&path, &[], page),
        })
    }

    pub(super) fn scroll(&mut self, at: Option<Spot>, by: (f64, f64), keys: &[String], page: &Page) -> Motion {
        let (x, y) = self.go_to(at, page);
        let screen = page.viewport();
        let dx = (by.0 * screen.width).round() as i32;
        let dy = (by.1 * screen.height).round() as i32;
        self.holding(Action::scroll_at(x, y, dx, dy), keys)
    }
}
