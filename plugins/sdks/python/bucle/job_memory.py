"""A JSON document of up to 64 KiB that a policy shares with itself in every run of a job.

A job is all rows of a batch, or all calls to one MCP server. No other run reads the document between a check of an
outflow and the `observe` that says whether it was sent. It takes `job_memory = True` in the policy.
"""

import json
from typing import Any

from . import host


def read(default: Any = None) -> Any:
    """What was last written, or else `default`."""
    written = host.attempt(host.job_memory.read)
    return default if written is None else json.loads(written)


def write(content: object) -> None:
    """Replaces the document."""
    host.attempt(host.job_memory.write, host.to_json(content))
