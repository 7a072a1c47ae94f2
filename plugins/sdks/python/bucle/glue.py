"""Connects the exported class to the WIT. `bucle plugin build` uses this; a plugin does not."""

import ast
import contextlib
import importlib
import json
import sys
import traceback
import typing
from collections.abc import Callable
from pathlib import Path
from typing import Any

from componentize_py_types import Err

from . import host, plugin, schemas
from .action import Action
from .chat import UnusableReplies
from .host import PluginError
from .outflow import Fate, Outflow
from .page import Page
from .run import Write
from .verdict import Verdict

# The standard library imports these only when they are first needed.
LAZY_MODULES = [
    "_strptime",
    "encodings.ascii",
    "encodings.cp1252",
    "encodings.idna",
    "encodings.latin_1",
    "encodings.utf_8_sig",
]
NO_SETTINGS = {"type": "object", "properties": {}}

manifest: dict[str, Any] = {}
instances: list[Any] = []


def settings_shape() -> Any:
    exported = plugin.exported[0]
    annotated = typing.get_type_hints(exported)["settings"]
    return exported.settings_schema or (NO_SETTINGS if annotated is Any else annotated)


def imports_in(source: Path, package: str | None) -> None:
    for node in ast.walk(ast.parse(source.read_bytes())):
        names = []
        if isinstance(node, ast.Import):
            names = [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            parent = "." * node.level + (node.module or "")
            names = [parent, *(f"{parent}{'.' if node.module else ''}{alias.name}" for alias in node.names)]
        for name in names:
            with contextlib.suppress(ImportError):
                importlib.import_module(name, package)


def import_ahead(project: Path) -> None:
    """A running plugin has no files, so what the project's functions import has to be loaded by the build."""
    for name in LAZY_MODULES:
        importlib.import_module(name)
    seen = {name for name in sys.modules if name.partition(".")[0] == __package__}
    while fresh := {name: module for name, module in sys.modules.items() if name not in seen}:
        seen |= fresh.keys()
        for module in fresh.values():
            source = Path(getattr(module, "__file__", None) or "")
            if source.suffix == ".py" and source.is_relative_to(project):
                imports_in(source, module.__package__)


def prepare(kind: str, package: dict[str, str]) -> None:
    """Runs during the build, so that a mistake in the manifest shows there."""
    import_ahead(Path(str(importlib.import_module("app").__file__)).parent)
    base = plugin.Goal if kind == "goal" else plugin.Policy
    if len(plugin.exported) != 1 or not issubclass(plugin.exported[0], base):
        raise PluginError(f"pyproject.toml says {kind}, so app.py must mark one {base.__name__} with @export")
    exported = plugin.exported[0]
    manifest.update(package, settings=schemas.schema_of(settings_shape()), needs_model=exported.needs_model)
    manifest.update(asks_model=exported.asks_model)
    if issubclass(exported, plugin.Goal):
        manifest.update(uploads=exported.uploads, downloads=exported.downloads)
        manifest.update(origins=exported.origins, delegates=exported.delegates)
        output = exported.output and schemas.schema_of(exported.output)
        manifest.update(max_steps=exported.max_steps, secrets=exported.secrets, output=output)
    if issubclass(exported, plugin.Policy):
        manifest.update(actions=exported.actions, outflows=exported.outflows, job_memory=exported.job_memory)
        manifest.update(ignores_other_actions=exported.ignores_other_actions)
        manifest.update(observes=exported.observe is not plugin.Policy.observe)


def guarded(call: Callable[[], Any], wanted: type | None = None) -> Any:
    """The host gets an exception as the call's error, with the line that raised it."""
    try:
        result = call()
        if wanted and not isinstance(result, wanted):
            raise PluginError(f"it returned {type(result).__name__} in place of {wanted.__name__}")
        return wanted and result.handle
    except PluginError as error:
        raise Err(str(error)) from None
    except Exception as error:
        places = [(Path(frame.f_code.co_filename), line) for frame, line in traceback.walk_tb(error.__traceback__)]
        own = [f" ({file.name}, line {line})" for file, line in places if file.parent.name != __package__]
        raise Err(f"{type(error).__name__}: {error}{''.join(own[-1:])}") from None
    finally:
        sys.stdout.flush()


class Lifecycle:
    def describe(self) -> str:
        return host.to_json(manifest)

    def configure(self, settings: str) -> None:
        def create() -> None:
            instance = plugin.exported[0]()
            instance.settings = schemas.load(json.loads(settings), settings_shape(), "settings")
            instance.configure()
            instances.append(instance)

        guarded(create)


class Goal:
    def step(self, page: Any) -> Any:
        def propose() -> Any:
            try:
                return instances[0].step(Page(page))
            except UnusableReplies as error:
                return Action.give_up(str(error))

        return guarded(propose, Action)


class Policy:
    def check(self, page: Any, action: Any) -> Any:
        return guarded(lambda: instances[0].check(Page(page), Action(action)), Verdict)


class OutflowPolicy:
    def check_outflow(self, outflow: Any) -> Any:
        return guarded(lambda: instances[0].check_outflow(Outflow(outflow)), Verdict)


class OutflowObserver:
    def observe(self, outflow: Any, fate: Any) -> None:
        receipt = fate.receipt()
        guarded(lambda: instances[0].observe(Outflow(outflow), Fate(fate.kind(), receipt and Write.of(receipt))))
