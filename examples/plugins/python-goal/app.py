"""A goal that reports a page's title and first line."""

import json

from componentize_py_types import Err
from logic import first_line
from wit_world import exports
from wit_world.imports.browser import Action, Page

MANIFEST = {
    "name": "example-plugin",
    "version": "0.1.0",
    "description": "Reports a page's title and first line",
    "settings": {
        "type": "object",
        "properties": {"follow": {"type": "string", "description": "A link to follow before reporting."}},
    },
}

settings: dict[str, str] = {}


class Lifecycle(exports.Lifecycle):
    def describe(self) -> str:
        return json.dumps(MANIFEST)

    def configure(self, given: str) -> None:
        settings.update(json.loads(given))


class Goal(exports.Goal):
    def step(self, page: Page) -> Action:
        if link := settings.pop("follow", None):
            found = page.find(link, "click")
            if len(found) != 1:
                raise Err(f"{len(found)} elements are called {link!r}")
            return Action.click(found[0])
        return Action.done(json.dumps({"title": page.title(), "first_line": first_line(page.text())}))
