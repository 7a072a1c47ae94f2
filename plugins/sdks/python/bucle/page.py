"""The page as it stands in one step. Secrets are masked in every answer."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from . import host
from .host import PluginError

if TYPE_CHECKING:
    from wit_world.imports import browser, model

TIES_LISTED = 8


@dataclass(frozen=True)
class Alert:
    """A warning or an announcement. An old one came and went before the last action."""

    text: str
    is_gone: bool
    is_old: bool


@dataclass(frozen=True)
class Rect:
    """An area in CSS pixels, measured from the top left of the page."""

    x: float
    y: float
    width: float
    height: float


@dataclass(frozen=True)
class Dialog:
    """A `confirm` or `prompt` that awaits an answer."""

    kind: str
    message: str


@dataclass(frozen=True)
class Tab:
    id: int
    url: str
    is_current: bool


def rect_of(area: Any) -> Rect:
    return Rect(area.x, area.y, area.width, area.height)


def element_of(handle: browser.Element | None) -> Element | None:
    return None if handle is None else Element(handle)


class Element:
    """It expires with its step: to come back to it, keep its `id()`."""

    def __init__(self, handle: browser.Element) -> None:
        self.handle = handle

    def __str__(self) -> str:
        return f'{self.role()} "{self.name()}"'

    def id(self) -> int:
        """The same in later steps, for as long as the node lives."""
        return self.handle.id()

    def mark(self) -> int | None:
        """For a control, its number in the outline and on a marked screenshot."""
        return self.handle.mark()

    def role(self) -> str:
        """Its ARIA role, or `clickable` for a plain element that listens for clicks, or `generic`."""
        return self.handle.role()

    def tag(self) -> str:
        """Its tag, in lower case."""
        return self.handle.tag()

    def name(self) -> str:
        """What a person would call it."""
        return self.handle.name()

    def text(self) -> str:
        """Its visible text."""
        return self.handle.text()

    def context(self) -> str:
        """The text around it, which tells twins apart."""
        return self.handle.context()

    def value(self) -> str | None:
        """What a field holds. A password or a secret reads `[hidden]`."""
        return self.handle.value()

    def options(self) -> list[str]:
        """The options of a list."""
        return self.handle.options()

    def states(self) -> list[str]:
        """Such as `disabled`, `checked` or `submits`."""
        return self.handle.states()

    def attribute(self, name: str) -> str | None:
        """An attribute as the markup has it."""
        return self.handle.attribute(name)

    def link(self) -> str | None:
        """The absolute URL that a link leads to."""
        return self.handle.link()

    def form_button(self) -> str | None:
        """Inside a form, the name of the button that Enter would press."""
        return self.handle.form_button()

    def origin(self) -> str:
        """The origin of the frame that holds it."""
        return self.handle.origin()

    def bounds(self) -> Rect:
        """The box around it."""
        return rect_of(self.handle.bounds())

    def parent(self) -> Element | None:
        """The element around it."""
        return element_of(self.handle.parent())

    def query(self, css: str) -> list[Element]:
        """Its descendants that match a CSS selector."""
        return [Element(found) for found in host.attempt(self.handle.query, css)]


class Screenshot:
    """An order for a picture. The host takes it when the chat is sent, and keeps the pixels."""

    def __init__(self, handle: model.Screenshot) -> None:
        self.handle = handle

    def with_marks(self) -> Screenshot:
        """Draws each control's number on the picture."""
        self.handle.with_marks()
        return self

    def area(self) -> Rect:
        """The part of the page that it shows."""
        return rect_of(self.handle.area())

    def size(self) -> tuple[int, int]:
        """Its width and height in the pixels that the model gets."""
        return self.handle.size()

    def locate(self, across: float, down: float) -> tuple[float, float] | None:
        """The point of the page at these fractions of its width and height."""
        return self.handle.locate(across, down)


class Page:
    """The current tab, with all its frames and shadow roots."""

    def __init__(self, handle: browser.Page) -> None:
        self.handle = handle

    def url(self) -> str:
        """The address of the top frame."""
        return self.handle.url()

    def title(self) -> str:
        """The title of the top frame."""
        return self.handle.title()

    def text(self) -> str:
        """Visible text in reading order, a line per block."""
        return self.handle.text()

    def outline(self, budget: int = 14_000) -> str:
        """Text and controls together, in about `budget` characters from around the screen."""
        return self.handle.outline(budget)

    def whole_outline(self) -> str:
        """The outline with nothing cut."""
        return self.handle.whole_outline()

    def search(self, words: str, budget: int = 14_000) -> str:
        """The lines of the whole outline that have these words."""
        return self.handle.search(words, budget)

    def alerts(self) -> list[str]:
        """Its alerts, error messages and invalid fields."""
        return self.handle.alerts()

    def alert_details(self) -> list[Alert]:
        """The same alerts, as data."""
        return [Alert(alert.text, alert.is_gone, alert.is_old) for alert in self.handle.alert_details()]

    def status(self) -> int | None:
        """The HTTP status that it came with."""
        return self.handle.status()

    def load_state(self) -> str:
        """One of `complete`, `arriving`, `fetching` and `broken`."""
        return self.handle.load_state()

    def failed_request(self) -> int | None:
        """The HTTP status of a request for data that failed since the last action."""
        return self.handle.failed_request()

    def retry_after(self) -> float | None:
        """The seconds that the site asked to be left alone for."""
        return self.handle.retry_after()

    def controls(self) -> list[Element]:
        """Everything visible that a person could click or type into."""
        return [Element(found) for found in self.handle.controls()]

    def find(self, name: str, action_kind: str = "click") -> list[Element]:
        """The best matches for a name. More than one is a tie."""
        return [Element(found) for found in self.handle.find(name, action_kind)]

    def find_one(self, name: str, action_kind: str) -> Element:
        """The one best match for a name. The error lists the candidates of a tie."""
        found = self.find(name, action_kind)
        if not found:
            raise PluginError(f'nothing on the page is called "{name}"')
        if len(found) > 1:
            ties = "; ".join(f'{tie} near "{tie.context()}"' for tie in found[:TIES_LISTED])
            raise PluginError(f'{len(found)} elements are called "{name}": {ties}')
        return found[0]

    def dialog(self) -> Dialog | None:
        """While there is one, the page has no text, controls or picture."""
        dialog = self.handle.dialog()
        return None if dialog is None else Dialog(dialog.kind(), dialog.message())

    def clickable(self, name: str) -> Element:
        """What a person would click when told this name."""
        return self.find_one(name, "click")

    def field(self, name: str) -> Element:
        """What a person would type into when told this name."""
        return self.find_one(name, "type")

    def query(self, css: str) -> list[Element]:
        """The elements that match a CSS selector, hidden ones too."""
        return [Element(found) for found in host.attempt(self.handle.query, css)]

    def at(self, x: float, y: float) -> Element | None:
        """What a click at this point of the page would reach."""
        return element_of(self.handle.at(x, y))

    def by_id(self, element_id: int) -> Element | None:
        """The element with this `id()`, if it still exists."""
        return element_of(self.handle.by_id(element_id))

    def focused(self) -> Element | None:
        """The element that would receive a key press."""
        return element_of(self.handle.focused())

    def viewport(self) -> Rect:
        """The part of the page that is on screen."""
        return rect_of(self.handle.viewport())

    def extent(self) -> Rect:
        """The whole scrollable page."""
        return rect_of(self.handle.extent())

    def tabs(self) -> list[Tab]:
        """The run's tabs, oldest first."""
        return [Tab(tab.id(), tab.url(), tab.is_current()) for tab in self.handle.tabs()]

    def screen(self) -> Screenshot:
        """A picture of what is on screen."""
        return Screenshot(host.model.Screenshot.viewport(self.handle))

    def full_page(self) -> Screenshot:
        """A picture of the page from its top, up to the height limit."""
        return Screenshot(host.model.Screenshot.full_page(self.handle))

    def region(self, area: Rect) -> Screenshot:
        """A picture of part of the page."""
        rect = host.browser.Rect(area.x, area.y, area.width, area.height)
        return Screenshot(host.model.Screenshot.region(self.handle, rect))
