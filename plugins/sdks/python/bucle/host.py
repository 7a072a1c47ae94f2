"""The host's interfaces. They exist only inside Bucle, and some only for one kind of plugin."""

import dataclasses
import enum
import importlib
import json
from collections.abc import Callable
from typing import Any, TypeVar

T = TypeVar("T")


class PluginError(Exception):
    """Why something cannot be done. Unless it is caught, it fails a goal's run, or denies what a policy judges."""


class Absent:
    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, function: str) -> Any:
        raise PluginError(f"{self._name}.{function} is not offered to this kind of plugin, nor outside Bucle")


def interface(name: str) -> Any:
    try:
        return importlib.import_module(f"wit_world.imports.{name}")
    except ModuleNotFoundError:
        return Absent(name)


browser = interface("browser")
delegation = interface("delegation")
downloads = interface("downloads")
inputs = interface("inputs")
job_memory = interface("job_memory")
memory = interface("memory")
model = interface("model")
oversight = interface("oversight")
parameters = interface("parameters")
records = interface("records")
run = interface("run")
verdicts = interface("verdicts")


def attempt(function: Callable[..., T], *arguments: object) -> T:
    """Calls a function that the host may refuse."""
    try:
        return function(*arguments)
    except Exception as error:
        # The bindings raise an `Err`, whose value is a text or a failure.
        if not hasattr(error, "value"):
            raise
        raise PluginError(getattr(error.value, "message", error.value)) from None


def plain(value: object) -> object:
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return dataclasses.asdict(value)
    if isinstance(value, enum.Enum):
        return value.value
    raise TypeError(f"a {type(value).__name__} has no JSON form")


def to_json(value: object, indent: int | None = None) -> str:
    return json.dumps(value, default=plain, ensure_ascii=False, allow_nan=False, indent=indent)
