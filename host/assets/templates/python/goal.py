from dataclasses import dataclass
from typing import Annotated

from bucle import Action, Goal, Page, export, run


@dataclass
class Settings:
    follow: Annotated[str, "A link to follow before reporting."] = ""


@export
class Title(Goal):
    settings: Settings

    def step(self, page: Page) -> Action:
        last = run.last_attempt()
        if self.settings.follow and not last:
            return Action.click(page.clickable(self.settings.follow))
        if last and last.failure:
            return Action.give_up(last.failure.message)
        first_line = page.text().strip().partition("\n")[0]
        return Action.done({"title": page.title(), "first_line": first_line})
