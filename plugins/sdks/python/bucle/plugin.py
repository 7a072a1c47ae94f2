"""The two kinds of plugin."""

from collections.abc import Sequence
from typing import Any, ClassVar, TypeVar

from .action import Action
from .host import PluginError
from .outflow import Fate, Outflow
from .page import Page
from .verdict import Verdict


class Plugin:
    """Annotate `settings` with a dataclass, or give a `settings_schema` to get them as a dict."""

    settings: Any
    settings_schema: ClassVar[dict[str, Any] | None] = None
    needs_model: ClassVar[bool] = False
    """Makes a run without a model fail before any page opens."""
    asks_model: ClassVar[bool] = False
    """Lets it ask the model. A plugin that needs one may do so anyway."""

    def configure(self) -> None:
        """Called once `settings` is set. An exception refuses them."""


class Goal(Plugin):
    """Pursues something, one action at a time. One instance lives for the whole run, so it can keep state."""

    max_steps: ClassVar[int | None] = None
    """Lowers the default step limit. Only the operator can raise it."""
    uploads: ClassVar[bool] = False
    """Lets it upload the files that a run is given."""
    downloads: ClassVar[bool] = False
    """Has its downloads kept."""
    origins: ClassVar[Sequence[str]] = ()
    """The origins that it needs besides the start page's, or `*` for all that a run is granted."""
    delegates: ClassVar[Sequence[str]] = ()
    """The goals that it may hand steps to: bundled names, or `oci://` references with a digest."""
    secrets: ClassVar[Sequence[str]] = ()
    """The names of the secrets that it cannot do without."""
    output: ClassVar[Any] = None
    """A type or a JSON Schema for its result, which `bucle plugin inspect` shows."""

    def step(self, page: Page) -> Action:
        """Looks at the page and proposes an action."""
        raise PluginError("it has no `step`")


class Policy(Plugin):
    """Judges a goal's actions, and what leaves a run. Each check gets a fresh instance; `memory` lasts."""

    actions: ClassVar[Sequence[str]] = ()
    """The kinds of action that it understands, or `*`. The host denies all others."""
    ignores_other_actions: ClassVar[bool] = False
    """Lets other kinds pass unasked, instead of having them denied."""
    outflows: ClassVar[Sequence[str]] = ()
    """The kinds of outflow that it judges: `request`, `download`, `record`, `prompt`, `log`, `memory`."""
    job_memory: ClassVar[bool] = False
    """Gives it a memory that all runs of a job share."""

    def check(self, page: Page, action: Action) -> Verdict:
        """Judges one proposal. An exception denies it."""
        raise PluginError("it lists `actions`, and has no `check`")

    def check_outflow(self, outflow: Outflow) -> Verdict:
        """Judges one outflow. An exception denies it."""
        raise PluginError("it lists `outflows`, and has no `check_outflow`")

    def observe(self, outflow: Outflow, fate: Fate) -> None:
        """A policy that has this is told what came of each outflow. After an exception, it denies everything."""


P = TypeVar("P", bound=type[Plugin])

exported: list[type[Plugin]] = []


def export(plugin: P) -> P:
    """Makes this class the project's plugin. Its name, version and description are those in pyproject.toml."""
    exported.append(plugin)
    return plugin
