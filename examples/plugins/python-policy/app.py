"""A policy that keeps a goal away from elements with a word in their name."""

import json

from logic import mentions
from wit_world import exports
from wit_world.imports.browser import Action, Page
from wit_world.imports.verdicts import Verdict

MANIFEST = {
    "name": "example-plugin",
    "version": "0.1.0",
    "description": "Refuses elements with a word in their name",
    "settings": {
        "type": "object",
        "properties": {"word": {"type": "string", "default": "delete", "description": "The word to avoid."}},
    },
    # The host denies every kind of action that is not listed here.
    "actions": ["click", "type", "select", "scroll", "back", "wait", "skip", "done", "give-up"],
}

settings = {"word": "delete"}


class Lifecycle(exports.Lifecycle):
    def describe(self) -> str:
        return json.dumps(MANIFEST)

    def configure(self, given: str) -> None:
        settings.update(json.loads(given))


class Policy(exports.Policy):
    def check(self, page: Page, action: Action) -> Verdict:
        target = action.target()
        if target and mentions(target.name(), settings["word"]):
            return Verdict.deny(f'"{target.name()}" is off limits')
        return Verdict.allow()
