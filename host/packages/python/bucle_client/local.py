"""Runs the program that is installed with this package."""

import contextlib
import hashlib
import importlib.metadata
import json
import os
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from .client import BucleError, Call, Client, Event, RowLine
from .flags import flags_of
from .rows import as_file
from .schema import RowState

_SECONDS_TO_STOP = 30


def _installed_program() -> str:
    with contextlib.suppress(importlib.metadata.PackageNotFoundError):
        for file in importlib.metadata.files("bucle") or []:
            if file.name in ("bucle", "bucle.exe"):
                return str(file.locate())
    return "bucle"


def _state(line: dict[str, Any]) -> RowState:
    if line["status"] == "done":
        return "done"
    if line.get("wrote") != "no":
        return "in-doubt"
    return "rehearsed" if line.get("code") == "rehearsed" else "not-done"


def _follow(child: subprocess.Popen[bytes], call: Call) -> Any:
    """Returns the line that is no event, which is the result."""
    assert child.stdin and child.stdout
    result = None
    for text in child.stdout:
        line = json.loads(text)
        if "event" not in line:
            result = line
            continue
        if call.on_event:
            call.on_event(Event(line["event"], line["step"], line["data"], line["row"]))
        if line["event"] == "escalation":
            approve = bool(call.approve and call.approve(line["data"], line["row"]))
            _tell(
                child, {"row": line["row"], "step": line["step"], "number": line["data"]["number"], "approve": approve}
            )
    return result


def _tell(child: subprocess.Popen[bytes], command: dict[str, Any]) -> None:
    # A run that has ended meanwhile needs no answer.
    with contextlib.suppress(OSError):
        assert child.stdin
        os.write(child.stdin.fileno(), json.dumps(command).encode() + b"\n")


class Local(Client):
    """`flags` are further ones of `bucle run`. `results` is the file in which a batch notes what it has done."""

    def __init__(
        self,
        flags: Sequence[str] = (),
        *,
        results: str | os.PathLike[str] | None = None,
        program: str | os.PathLike[str] | None = None,
    ) -> None:
        self._flags = list(flags)
        self._results = results
        self._program = os.fspath(program or _installed_program())

    def _execute(self, command: list[str], call: Call, folder: Path) -> Any:
        arguments = [self._program, *command, "--events", *self._flags, *flags_of(call.request, folder)]
        with tempfile.TemporaryFile() as log:
            try:
                child = subprocess.Popen(arguments, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log)
            except OSError as error:
                raise BucleError(f"cannot start {self._program}: {error}") from error
            with child:
                try:
                    result = _follow(child, call)
                except BaseException:
                    _tell(child, {"cancel": True})
                    with contextlib.suppress(subprocess.TimeoutExpired):
                        child.communicate(timeout=_SECONDS_TO_STOP)
                    child.kill()
                    raise
            if result is None:
                log.seek(0)
                said = log.read().decode(errors="replace")[-2000:]
                raise BucleError(f"bucle ended with no result, and may have written to the site: {said}")
        if result.get("code") == "invalid" and result["steps"] == 0:
            raise BucleError(result["message"])
        return result

    def _run(self, call: Call) -> dict[str, Any]:
        with tempfile.TemporaryDirectory() as folder:
            result: dict[str, Any] = self._execute(["run"], call, Path(folder))
            if (permit := Path(folder, "saved.json")).exists():
                result["permit"] = json.loads(permit.read_bytes())
        return result

    def _batch(
        self, call: Call, rows: list[dict[str, str]], jobs: int, max_failures: int
    ) -> tuple[Mapping[int, RowLine], str]:
        if call.request.get("save_permit"):
            raise BucleError("save the permit from one run, and give it to the batch")
        if any(flag.startswith("--group-by") for flag in self._flags):
            raise BucleError("a batch here has no groups; run `bucle batch --group-by` itself")
        # With another wording or schema it must be the same file, which refuses, and not a new one, which starts over.
        job = json.dumps([call.request.get("goal"), call.request.get("url")], separators=(",", ":"), ensure_ascii=False)
        results = self._results or f"bucle-{hashlib.sha256(job.encode()).hexdigest()[:12]}.results.jsonl"
        with tempfile.TemporaryDirectory() as folder:
            sheet = Path(folder, "rows.jsonl")
            sheet.write_bytes(as_file(rows))
            command = ["batch", "--retry", f"--rows={sheet}", f"--results={os.fspath(results)}"]
            summary = self._execute([*command, f"--jobs={jobs}", f"--max-failures={max_failures}"], call, Path(folder))
        lines = [json.loads(text) for text in Path(summary.get("results", results)).read_bytes().splitlines()]
        latest = {line["row"]: line for line in lines}
        return {line["line"]: (_state(line), line) for line in latest.values()}, summary["message"]
