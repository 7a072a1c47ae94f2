"""A request as flags of the command line."""

import json
from pathlib import Path
from typing import Any

from .client import BucleError
from .schema import RunRequest

_FLAGS = {
    "url": "url",
    "allow": "allow",
    "strict_network": "strict-network",
    "secrets": "secret",
    "screenshots": "screenshots",
    "recipe": "recipe",
    "login": "login",
    "save_login": "save-login",
    "uploads": "upload",
    "reuse_downloads": "reuse-downloads",
    "rehearse": "rehearse",
    "hand_over": "headed",
}


def _text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value)


def _policy_flags(given: Any) -> list[str]:
    policy: Any = {"policy": given} if isinstance(given, str) else given
    # A file is taken to be called after its policy.
    name = Path(policy["policy"].split("@")[0]).stem
    settings = [f"--policy-set={name}.{key}={_text(value)}" for key, value in policy.get("settings", {}).items()]
    return [f"--{'monitor' if policy.get('monitor') else 'policy'}={policy['policy']}", *settings]


def flags_of(request: RunRequest, folder: Path) -> list[str]:
    """Permits go into the folder."""
    fields: dict[str, Any] = {name: value for name, value in request.items() if value not in (None, False)}
    goal = fields.pop("goal", None)
    flags = [f"--set={key}={_text(value)}" for key, value in fields.pop("settings", {}).items()]
    flags += [f"--param={key}={value}" for key, value in fields.pop("parameters", {}).items()]
    limits = fields.pop("limits", {}).items()
    flags += [f"--{key.replace('_', '-')}={value}" for key, value in limits if value is not None]
    flags += [flag for policy in fields.pop("policies", []) for flag in _policy_flags(policy)]
    if "permit" in fields:
        (folder / "permit.json").write_text(json.dumps(fields.pop("permit")))
        flags.append(f"--permit={folder / 'permit.json'}")
    if fields.pop("save_permit", False):
        flags.append(f"--save-permit={folder / 'saved.json'}")
    for name, value in fields.items():
        if name not in _FLAGS:
            raise BucleError(f"a run on this machine takes no `{name}`")
        values = value if isinstance(value, list | tuple) else [value]
        flags += [f"--{_FLAGS[name]}" if one is True else f"--{_FLAGS[name]}={one}" for one in values]
    return [*flags, "--", goal] if goal else flags
