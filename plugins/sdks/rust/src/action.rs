use crate::Element;
use crate::bindings::browser;
use serde::Serialize;
use serde_json::Value;
use std::fmt::Display;

/// A proposal. Only the host performs one, after every policy has seen it.
#[derive(Debug)]
#[repr(transparent)]
pub struct Action(pub(crate) browser::Action);

pub(crate) fn output_json(output: &(impl Serialize + ?Sized)) -> String {
    serde_json::to_string(output).expect("the output has a JSON form")
}

impl Action {
    pub(crate) fn borrowed(handle: &browser::Action) -> &Self {
        // SAFETY: `Self` is a transparent wrapper around the handle.
        unsafe { &*std::ptr::from_ref(handle).cast() }
    }

    /// Clicks an element.
    pub fn click(target: &Element) -> Self {
        Self(browser::Action::click(&target.0))
    }

    /// Clicks a point of the page, such as one from [`Screenshot::locate`](crate::Screenshot::locate).
    pub fn click_at(x: f64, y: f64) -> Self {
        Self(browser::Action::click_at(x, y))
    }

    /// Double-clicks an element.
    pub fn double_click(target: &Element) -> Self {
        Self(browser::Action::double_click(&target.0))
    }

    /// Clicks an element with the right button.
    pub fn right_click(target: &Element) -> Self {
        Self(browser::Action::right_click(&target.0))
    }

    /// Moves the pointer over an element.
    pub fn hover(target: &Element) -> Self {
        Self(browser::Action::hover(&target.0))
    }

    /// Double-clicks a point of the page.
    pub fn double_click_at(x: f64, y: f64) -> Self {
        Self(browser::Action::double_click_at(x, y))
    }

    /// Clicks a point of the page three times, which selects a line.
    pub fn triple_click_at(x: f64, y: f64) -> Self {
        Self(browser::Action::triple_click_at(x, y))
    }

    /// Clicks a point of the page with the middle button.
    pub fn middle_click_at(x: f64, y: f64) -> Self {
        Self(browser::Action::middle_click_at(x, y))
    }

    /// Clicks a point of the page with the right button.
    pub fn right_click_at(x: f64, y: f64) -> Self {
        Self(browser::Action::right_click_at(x, y))
    }

    /// Moves the pointer to a point of the page.
    pub fn hover_at(x: f64, y: f64) -> Self {
        Self(browser::Action::hover_at(x, y))
    }

    /// Clicks a box or switch only if it is not as wanted, and fails unless it then is.
    pub fn set_checked(target: &Element, checked: bool) -> Self {
        Self(browser::Action::set_checked(&target.0, checked))
    }

    /// Presses at the first point of the page, moves through the others, and lets go at the last.
    pub fn drag_along(path: &[(f64, f64)]) -> Self {
        Self(browser::Action::drag_along(path))
    }

    /// Drops one element on another.
    pub fn drag(target: &Element, onto: &Element) -> Self {
        Self(browser::Action::drag(&target.0, &onto.0))
    }

    /// Drags an element by a distance in pixels.
    pub fn drag_by(target: &Element, dx: i32, dy: i32) -> Self {
        Self(browser::Action::drag_by(&target.0, dx, dy))
    }

    /// Replaces a field's content.
    pub fn fill(target: &Element, text: &str) -> Self {
        Self(browser::Action::fill(&target.0, text))
    }

    /// Has the host type the secret of this name.
    pub fn fill_secret(target: &Element, name: &str) -> Self {
        Self(browser::Action::fill_secret(&target.0, name))
    }

    /// Puts text at the caret of the target, or else of the focused field.
    pub fn insert(target: Option<&Element>, text: &str) -> Self {
        Self(browser::Action::insert(target.map(|target| &target.0), text))
    }

    /// Presses a key, such as `Enter` or `Shift+Tab`, in the target or else in the focused element.
    pub fn press(target: Option<&Element>, key: &str) -> Self {
        Self(browser::Action::press(target.map(|target| &target.0), key))
    }

    /// Keeps a key down in the focused element, for up to a minute.
    pub fn press_for(key: &str, seconds: f64) -> Self {
        Self(browser::Action::press_for(key, seconds))
    }

    /// Picks an option of a list by its label or value.
    pub fn select(target: &Element, option: &str) -> Self {
        Self(browser::Action::select(&target.0, option))
    }

    /// Makes an option a list's whole selection. An empty one clears it.
    pub fn select_only(target: &Element, option: &str) -> Self {
        Self(browser::Action::select_only(&target.0, option))
    }

    /// Hands one of the operator's files to a file field, or to a button that asks for one.
    pub fn upload(target: &Element, file: &str) -> Self {
        Self(browser::Action::upload(&target.0, file))
    }

    /// Scrolls the page, or its main pane.
    pub fn scroll(dx: i32, dy: i32) -> Self {
        Self(browser::Action::scroll(dx, dy))
    }

    /// Scrolls an element, or the nearest pane around it.
    pub fn scroll_within(target: &Element, dx: i32, dy: i32) -> Self {
        Self(browser::Action::scroll_within(&target.0, dx, dy))
    }

    /// Scrolls by shares of the scrolled pane's own size: `0.9` down shows the next screenful, with some overlap.
    pub fn scroll_screens(target: Option<&Element>, across: f64, down: f64) -> Self {
        Self(browser::Action::scroll_screens(target.map(|target| &target.0), across, down))
    }

    /// Scrolls what a wheel would at this point of the page.
    pub fn scroll_at(x: f64, y: f64, dx: i32, dy: i32) -> Self {
        Self(browser::Action::scroll_at(x, y, dx, dy))
    }

    /// Loads a URL, which may be relative.
    pub fn navigate(url: &str) -> Self {
        Self(browser::Action::navigate(url))
    }

    /// Returns to the tab's previous page.
    pub fn back() -> Self {
        Self(browser::Action::back())
    }

    /// Undoes a [`back`](Self::back).
    pub fn forward() -> Self {
        Self(browser::Action::forward())
    }

    /// Lets up to a minute pass.
    pub fn wait(seconds: f64) -> Self {
        Self(browser::Action::wait(seconds))
    }

    /// Lets up to a minute pass, but no longer than the page is loading.
    pub fn wait_until_loaded(seconds: f64) -> Self {
        Self(browser::Action::wait_until_loaded(seconds))
    }

    /// The same, but no longer than one of the job's writes is under way, or typed text may still be saved by itself.
    pub fn wait_until_written(seconds: f64) -> Self {
        Self(browser::Action::wait_until_written(seconds))
    }

    /// Takes the focus out of a field, and gives it to no other.
    pub fn leave_field(target: &Element) -> Self {
        Self(browser::Action::leave_field(&target.0))
    }

    /// Accepts or dismisses the open dialog. `text` fills in a prompt.
    pub fn answer_dialog(accept: bool, text: Option<&str>) -> Self {
        Self(browser::Action::answer_dialog(accept, text))
    }

    /// Makes another tab the current one.
    pub fn switch_tab(tab: u32) -> Self {
        Self(browser::Action::switch_tab(tab))
    }

    /// Closes a tab.
    pub fn close_tab(tab: u32) -> Self {
        Self(browser::Action::close_tab(tab))
    }

    /// Asks the person to do something in the browser, and waits until they have. See [`crate::run::can_hand_over`].
    pub fn hand_over(why: impl Display) -> Self {
        Self(browser::Action::hand_over(&why.to_string()))
    }

    /// Asks the person to do the rest of the job, which [`Page::shown`](crate::Page::shown) then tells step by step.
    pub fn ask_teacher(why: impl Display) -> Self {
        Self(browser::Action::ask_teacher(&why.to_string()))
    }

    /// Does nothing, and enters the history as a failure, so that the next step can do better.
    pub fn skip(why: impl Display) -> Self {
        Self(browser::Action::skip(&why.to_string()))
    }

    /// Ends the run with a result.
    ///
    /// # Panics
    /// If `output` has no JSON form.
    pub fn done(output: &(impl Serialize + ?Sized)) -> Self {
        Self(browser::Action::done(&output_json(output)))
    }

    /// Like [`done`](Self::done), after a second look at the page. The result says so.
    pub fn done_verified(output: &(impl Serialize + ?Sized)) -> Self {
        Self(browser::Action::done_verified(&output_json(output)))
    }

    /// Ends the run as stopped.
    pub fn give_up(why: impl Display) -> Self {
        Self(browser::Action::give_up(&why.to_string()))
    }

    /// The same, as `rejected`, `unconfirmed`, `bad-value`, `not-found`, `signed-out` or `page-changed`.
    pub fn give_up_as(code: &str, why: impl Display) -> Self {
        Self(browser::Action::give_up_as(code, &why.to_string()))
    }

    /// Says that it may save something with no request that shows it, as on a site that saves by GET.
    pub fn standing_for_write(self) -> Self {
        self.0.mark_write();
        self
    }

    /// Names the file that it downloads. The host makes the name safe, and numbers it if it is taken.
    pub fn saving_as(self, name: &str) -> Self {
        self.0.save_as(name);
        self
    }

    /// Says that the site did not take an answered write. Unless that is certain, it may have been saved all the same.
    pub fn after_rejection(self, write: u32, is_certain: bool) -> Self {
        self.0.mark_rejected(write, is_certain);
        self
    }

    /// From here on, the host holds back any POST that repeats an earlier one which may have gone through.
    pub fn forbidding_repeats(self) -> Self {
        self.0.forbid_repeats();
        self
    }

    /// Until the next input, the host holds back a write of this call that lacks one of these entered values.
    /// A `*` in the path stands for one segment.
    pub fn requiring_values(self, method: &str, path: &str, operation: &str, values: &[String]) -> Self {
        self.0.require_values(method, path, operation, values);
        self
    }

    /// Adds the reason that the step log shows.
    pub fn because(self, reason: impl Display) -> Self {
        self.0.explain(&reason.to_string());
        self
    }

    /// Says that the goal took it from its [`memory`](crate::memory). The run's result counts these.
    pub fn remembered(self) -> Self {
        self.0.mark_remembered();
        self
    }

    /// For typing that is followed by more, or by leaving the field: the page's timers are waited for only after that.
    pub fn deferring_quiet(self) -> Self {
        self.0.defer_quiet();
        self
    }

    /// Holds modifiers during a click of any kind, a drag or a scroll, such as `Control` or `Control+Shift`.
    pub fn holding(self, keys: &str) -> Self {
        self.0.hold(keys);
        self
    }

    /// Its kind, such as `click` or `type`. The set is open.
    pub fn kind(&self) -> String {
        self.0.kind()
    }

    /// The element acted on. For a policy, it is the one that would really get the input.
    pub fn target(&self) -> Option<Element> {
        self.0.target().map(Element)
    }

    /// The element that a drag ends on.
    pub fn destination(&self) -> Option<Element> {
        self.0.destination().map(Element)
    }

    /// Its other arguments, as an object. The WIT lists the keys of each kind.
    pub fn arguments(&self) -> Value {
        serde_json::from_str(&self.0.arguments()).unwrap_or_default()
    }
}
