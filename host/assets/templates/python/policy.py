from dataclasses import dataclass
from typing import Annotated

from bucle import Action, Page, Policy, Verdict, export


@dataclass
class Settings:
    word: Annotated[str, "No element with this word in its name may be used."] = "delete"


@export
class Avoid(Policy):
    settings: Settings
    # The host denies every kind of action that is not listed here.
    actions = ("click", "type", "select", "scroll", "back", "wait", "skip", "done", "give-up")

    def check(self, page: Page, action: Action) -> Verdict:
        target = action.target()
        name = target.name() if target else ""
        return Verdict.deny_if(self.settings.word.lower() in name.lower(), f'"{name}" is off limits')
