"""Signs in, and downloads every invoice under its number. A page that it does not know goes to `task`."""

from dataclasses import dataclass
from typing import Annotated

from bucle import Action, Goal, Page, delegate, export, run

ERRAND = "Get past this page to the list of invoices. Agree to nothing, and change nothing."


@dataclass
class Settings:
    user: Annotated[str, "Who signs in, with the secret PASSWORD."]


@export
class Invoices(Goal):
    settings: Settings
    secrets = ("PASSWORD",)
    downloads = True
    delegates = ("task",)
    asks_model = True

    def configure(self) -> None:
        self.sign_in_steps = 0
        self.has_delegated = False
        self.is_delegating = False
        self.files: list[str] = []

    def step(self, page: Page) -> Action:
        if self.is_delegating and not page.query("#invoices"):
            action = delegate.step()
            # Its "done" would end the run as done, with no invoice.
            return Action.give_up("the list of invoices was not found") if action.kind() == "done" else action
        self.is_delegating = False
        if (last := run.last_attempt()) and last.failure:
            return Action.give_up(last.failure.message)
        if page.query("#invoices"):
            return self.download(page)
        if page.query("input[type=password]"):
            return self.sign_in(page)
        if self.has_delegated:
            return Action.give_up("this page has no invoices")
        delegate.begin("task", {"instruction": ERRAND})
        self.has_delegated = self.is_delegating = True
        return self.step(page)

    def sign_in(self, page: Page) -> Action:
        self.sign_in_steps += 1
        match self.sign_in_steps:
            case 1:
                return Action.fill(page.field("User"), self.settings.user)
            case 2:
                return Action.fill_secret(page.field("Password"), "PASSWORD")
            case 3:
                return Action.click(page.clickable("Sign in"))
        return Action.give_up("the site did not take the password")

    def download(self, page: Page) -> Action:
        for row in page.query("#invoices tbody tr"):
            name = f"{row.query('td')[0].text()}.csv"
            if name not in self.files:
                self.files.append(name)
                return Action.click(row.query("a")[0]).saving_as(name)
        if following := page.query("a[rel=next]"):
            return Action.click(following[0])
        if missing := sorted(set(self.files) - set(run.download_names())):
            return Action.wait(1).because(f"{missing[0]} has not arrived")
        return Action.done({"files": self.files})
