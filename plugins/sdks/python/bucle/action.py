"""What a goal proposes, and a policy judges."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING, Any

from . import host
from .page import Element, element_of

if TYPE_CHECKING:
    from wit_world.imports import browser


class Action:
    """A proposal. Only the host performs one, after every policy has seen it."""

    def __init__(self, handle: browser.Action) -> None:
        self.handle = handle

    @staticmethod
    def click(target: Element) -> Action:
        """Clicks an element."""
        return Action(host.browser.Action.click(target.handle))

    @staticmethod
    def double_click(target: Element) -> Action:
        """Double-clicks an element."""
        return Action(host.browser.Action.double_click(target.handle))

    @staticmethod
    def right_click(target: Element) -> Action:
        """Clicks an element with the right button."""
        return Action(host.browser.Action.right_click(target.handle))

    @staticmethod
    def hover(target: Element) -> Action:
        """Moves the pointer over an element."""
        return Action(host.browser.Action.hover(target.handle))

    @staticmethod
    def click_at(x: float, y: float) -> Action:
        """Clicks a point of the page."""
        return Action(host.browser.Action.click_at(x, y))

    @staticmethod
    def double_click_at(x: float, y: float) -> Action:
        """Double-clicks a point."""
        return Action(host.browser.Action.double_click_at(x, y))

    @staticmethod
    def triple_click_at(x: float, y: float) -> Action:
        """Clicks a point three times, which selects a line."""
        return Action(host.browser.Action.triple_click_at(x, y))

    @staticmethod
    def right_click_at(x: float, y: float) -> Action:
        """Clicks a point with the right button."""
        return Action(host.browser.Action.right_click_at(x, y))

    @staticmethod
    def middle_click_at(x: float, y: float) -> Action:
        """Clicks a point with the middle button."""
        return Action(host.browser.Action.middle_click_at(x, y))

    @staticmethod
    def hover_at(x: float, y: float) -> Action:
        """Moves the pointer to a point."""
        return Action(host.browser.Action.hover_at(x, y))

    @staticmethod
    def set_checked(target: Element, checked: bool) -> Action:
        """Clicks a box or switch only if it is not as wanted."""
        return Action(host.browser.Action.set_checked(target.handle, checked))

    @staticmethod
    def drag(target: Element, onto: Element) -> Action:
        """Drops one element on another."""
        return Action(host.browser.Action.drag(target.handle, onto.handle))

    @staticmethod
    def drag_by(target: Element, dx: int, dy: int) -> Action:
        """Drags an element by a distance in pixels."""
        return Action(host.browser.Action.drag_by(target.handle, dx, dy))

    @staticmethod
    def drag_along(path: list[tuple[float, float]]) -> Action:
        """Presses at the first point, and lets go at the last."""
        return Action(host.browser.Action.drag_along(path))

    @staticmethod
    def fill(target: Element, text: str) -> Action:
        """Replaces a field's content."""
        return Action(host.browser.Action.fill(target.handle, text))

    @staticmethod
    def fill_secret(target: Element, name: str) -> Action:
        """Has the host type the secret of this name."""
        return Action(host.browser.Action.fill_secret(target.handle, name))

    @staticmethod
    def insert(target: Element | None, text: str) -> Action:
        """Puts text at the caret of the target, or else of the focused field."""
        return Action(host.browser.Action.insert(target and target.handle, text))

    @staticmethod
    def press(target: Element | None, key: str) -> Action:
        """Presses a key such as `Shift+Tab`, in the target or else in the focused element."""
        return Action(host.browser.Action.press(target and target.handle, key))

    @staticmethod
    def press_for(key: str, seconds: float) -> Action:
        """Keeps a key down in the focused element."""
        return Action(host.browser.Action.press_for(key, seconds))

    @staticmethod
    def select(target: Element, option: str) -> Action:
        """Picks an option of a list by its label or value."""
        return Action(host.browser.Action.select(target.handle, option))

    @staticmethod
    def select_only(target: Element, option: str) -> Action:
        """Makes an option a list's whole selection."""
        return Action(host.browser.Action.select_only(target.handle, option))

    @staticmethod
    def upload(target: Element, file: str) -> Action:
        """Hands one of the operator's files to a file field."""
        return Action(host.browser.Action.upload(target.handle, file))

    @staticmethod
    def scroll(dx: int, dy: int) -> Action:
        """Scrolls the page, or its main pane."""
        return Action(host.browser.Action.scroll(dx, dy))

    @staticmethod
    def scroll_within(target: Element, dx: int, dy: int) -> Action:
        """Scrolls an element, or the nearest pane around it."""
        return Action(host.browser.Action.scroll_within(target.handle, dx, dy))

    @staticmethod
    def scroll_screens(target: Element | None, across: float, down: float) -> Action:
        """Scrolls by shares of the pane's own size."""
        return Action(host.browser.Action.scroll_screens(target and target.handle, across, down))

    @staticmethod
    def scroll_at(x: float, y: float, dx: int, dy: int) -> Action:
        """Scrolls what a wheel would at this point."""
        return Action(host.browser.Action.scroll_at(x, y, dx, dy))

    @staticmethod
    def navigate(url: str) -> Action:
        """Loads a URL, which may be relative."""
        return Action(host.browser.Action.navigate(url))

    @staticmethod
    def back() -> Action:
        """Returns to the tab's previous page."""
        return Action(host.browser.Action.back())

    @staticmethod
    def forward() -> Action:
        """Undoes a `back`."""
        return Action(host.browser.Action.forward())

    @staticmethod
    def wait(seconds: float) -> Action:
        """Lets up to a minute pass."""
        return Action(host.browser.Action.wait(seconds))

    @staticmethod
    def wait_until_loaded(seconds: float) -> Action:
        """The same, but no longer than the page is loading."""
        return Action(host.browser.Action.wait_until_loaded(seconds))

    @staticmethod
    def wait_until_written(seconds: float) -> Action:
        """The same, but no longer than one of the job's writes is under way."""
        return Action(host.browser.Action.wait_until_written(seconds))

    @staticmethod
    def leave_field(target: Element) -> Action:
        """Takes the focus out of a field, and gives it to no other."""
        return Action(host.browser.Action.leave_field(target.handle))

    @staticmethod
    def answer_dialog(accept: bool, text: str | None = None) -> Action:
        """Accepts or dismisses the open dialog. `text` fills in a prompt."""
        return Action(host.browser.Action.answer_dialog(accept, text))

    @staticmethod
    def switch_tab(tab: int) -> Action:
        """Makes another tab the current one."""
        return Action(host.browser.Action.switch_tab(tab))

    @staticmethod
    def close_tab(tab: int) -> Action:
        """Closes a tab."""
        return Action(host.browser.Action.close_tab(tab))

    @staticmethod
    def hand_over(why: str) -> Action:
        """Asks the person to do something in the browser, and waits."""
        return Action(host.browser.Action.hand_over(why))

    @staticmethod
    def skip(why: str) -> Action:
        """Does nothing, and enters the history as a failure."""
        return Action(host.browser.Action.skip(why))

    @staticmethod
    def done(output: object) -> Action:
        """Ends the run with a result."""
        return Action(host.browser.Action.done(host.to_json(output)))

    @staticmethod
    def done_verified(output: object) -> Action:
        """The same, after a second look at the page."""
        return Action(host.browser.Action.done_verified(host.to_json(output)))

    @staticmethod
    def give_up(why: str) -> Action:
        """Ends the run as stopped."""
        return Action(host.browser.Action.give_up(why))

    @staticmethod
    def give_up_as(code: str, why: str) -> Action:
        """The same, as `rejected`, `unconfirmed`, `bad-value`, `not-found`, `signed-out` or `page-changed`."""
        return Action(host.browser.Action.give_up_as(code, why))

    def standing_for_write(self) -> Action:
        """Says that it may save something with no request that shows it, as on a site that saves by GET."""
        self.handle.mark_write()
        return self

    def saving_as(self, name: str) -> Action:
        """Names the file that it downloads. The host makes the name safe, and numbers it if it is taken."""
        self.handle.save_as(name)
        return self

    def after_rejection(self, write: int, is_certain: bool) -> Action:
        """Says that the site did not take an answered write."""
        self.handle.mark_rejected(write, is_certain)
        return self

    def forbidding_repeats(self) -> Action:
        """From here on, the host holds back any POST that repeats an earlier one which may have gone through."""
        self.handle.forbid_repeats()
        return self

    def requiring_values(self, method: str, path: str, operation: str, values: list[str]) -> Action:
        """Until the next input, the host holds back a write of this call that lacks one of these entered values."""
        self.handle.require_values(method, path, operation, values)
        return self

    def because(self, reason: str) -> Action:
        """Adds the reason that the step log shows."""
        self.handle.explain(reason)
        return self

    def holding(self, keys: str) -> Action:
        """Holds modifiers during a click, a drag or a scroll, such as `Control+Shift`."""
        self.handle.hold(keys)
        return self

    def remembered(self) -> Action:
        """Says that the goal took it from its memory. The run's result counts these."""
        self.handle.mark_remembered()
        return self

    def deferring_quiet(self) -> Action:
        """For typing that is followed by more: the page's timers are waited for only after that."""
        self.handle.defer_quiet()
        return self

    def arguments(self) -> dict[str, Any]:
        """Its other arguments. The WIT lists the keys of each kind."""
        return dict(json.loads(self.handle.arguments()))

    def kind(self) -> str:
        """Such as `click` or `type`. The set is open."""
        return self.handle.kind()

    def target(self) -> Element | None:
        """For a policy, the element that would really get the input."""
        return element_of(self.handle.target())

    def destination(self) -> Element | None:
        """The element that a drag ends on."""
        return element_of(self.handle.destination())
