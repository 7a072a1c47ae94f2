"""Hands steps to one of the goals in `delegates`.

It runs under the same policies and budget, and can do only what your manifest declares.
"""

from collections.abc import Mapping

from . import host
from .action import Action


def begin(goal: str, settings: Mapping[str, object]) -> None:
    """Starts that goal with these settings, in place of any earlier one."""
    host.attempt(host.delegation.begin, goal, host.to_json(dict(settings)))


def step() -> Action:
    """What it proposes for this step. Return that, unless its kind is `done` and you want to go on."""
    return Action(host.attempt(host.delegation.step))
