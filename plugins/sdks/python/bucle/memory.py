"""A JSON document that outlasts a call.

A goal's is the operator's recipe file, which is saved only when the run ends as done. A policy's holds up to 64 KiB,
and lasts for the run.
"""

import json
from typing import Any

from . import host


def is_available() -> bool:
    """False for a goal that was given no recipe file."""
    return bool(host.memory.available())


def read(default: Any = None) -> Any:
    """What was last written, or else `default`."""
    written = host.memory.read()
    return default if written is None else json.loads(written)


def write(content: object) -> None:
    """Replaces the document."""
    host.attempt(host.memory.write, host.to_json(content, indent=2))
