"""Runs on a server, as one of its tenants."""

import contextlib
import http.client
import json
import time
import urllib.error
import urllib.request
import uuid
from collections.abc import Iterator, Mapping
from typing import Any

from .client import BucleError, Call, Client, Event, RowLine
from .rows import as_file

_PAUSE = 0.2
#: Long enough to sit out a restart of the server.
_PATIENCE = 60


class _Refused(BucleError):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


def _refusal(error: urllib.error.HTTPError) -> _Refused:
    try:
        return _Refused(error.code, json.load(error)["detail"])
    except (ValueError, KeyError, TypeError, OSError):
        return _Refused(error.code, f"the server answered {error.code}")


class Server(Client):
    """Secrets, logins, recipes and uploads go by the names that they are stored under."""

    def __init__(self, url: str, token: str) -> None:
        self._url = url.rstrip("/")
        self._token = token.strip()
        self._has_answered = False

    def _send(self, method: str, path: str, body: bytes | None = None, headers: dict[str, str] | None = None) -> bytes:
        """All that this client sends can be repeated without harm."""
        request = urllib.request.Request(f"{self._url}/v1/{path}", body, headers or {}, method=method)
        request.add_unredirected_header("Authorization", f"Bearer {self._token}")
        deadline = time.monotonic() + _PATIENCE
        while True:
            try:
                with urllib.request.urlopen(request, timeout=_PATIENCE) as answer:
                    content: bytes = answer.read()
                self._has_answered = True
                return content
            except urllib.error.HTTPError as error:
                if error.code not in (502, 503, 504) or time.monotonic() > deadline:
                    raise _refusal(error) from None
            except (OSError, http.client.HTTPException) as error:
                if not self._has_answered or time.monotonic() > deadline:
                    raise BucleError(f"cannot reach {self._url}: {error}") from error
            time.sleep(1)

    def _get(self, path: str) -> Any:
        return json.loads(self._send("GET", path))

    @contextlib.contextmanager
    def _started(self, kind: str, request: object) -> Iterator[str]:
        """Cancels it if its caller does not see it through."""
        key = {"Idempotency-Key": str(uuid.uuid4())}
        started = json.loads(self._send("POST", kind, json.dumps(request).encode(), key))["id"]
        try:
            yield started
        except BaseException:
            with contextlib.suppress(BucleError):
                self._send("POST", f"{kind}/{started}/cancel")
            raise

    def _wait(self, call: Call, started: str) -> None:
        """Answers what the run or batch asks, and pauses."""
        for waiting in self._get("approvals")["approvals"] if call.approve else []:
            place = waiting["run"]["batch"] or {}
            if call.approve and started in (waiting["id"], place.get("id")):
                approve = bool(call.approve({**waiting, "for_operator": False}, place.get("row")))  # type: ignore[typeddict-item]
                decision = {"step": waiting["step"], "number": waiting["number"], "approve": approve}
                try:
                    self._send("POST", f"runs/{waiting['id']}/approval", json.dumps(decision).encode())
                except _Refused as refusal:
                    # It has timed out meanwhile, or was answered in the console.
                    if refusal.status != 409:
                        raise
        time.sleep(_PAUSE)

    def _follow(self, call: Call, started: str, run: str, row: int | None) -> dict[str, Any]:
        """Returns its outcome."""
        known = "0"
        while True:
            stream = self._send("GET", f"runs/{run}/events?follow=false", headers={"Last-Event-ID": known}).decode()
            blocks = [block for block in stream.split("\n\n") if "data: " in block]
            for block in blocks:
                fields = dict(line.split(": ", 1) for line in block.split("\n") if ": " in line)
                known, data = fields["id"], json.loads(fields["data"])
                if fields["event"] == "end":
                    return dict(data)
                if call.on_event:
                    call.on_event(Event(fields["event"], data["step"], data, row))
            if not blocks:
                self._wait(call, started)

    def _run(self, call: Call) -> dict[str, Any]:
        # A wrong address is told at once, and the request itself is then sent until it is answered.
        self._get("tenant")
        with self._started("runs", call.request) as run:
            outcome = self._follow(call, run, run, None)
        records = self._send("GET", f"runs/{run}/records").splitlines() if outcome["steps"] else []
        return {**outcome, "id": run, "records": [json.loads(line) for line in records]}

    def _sheet(self, batch: str) -> list[Any]:
        lines: list[Any] = []
        while page := self._get(f"batches/{batch}/sheet?limit=200&offset={len(lines)}")["rows"]:
            lines += page
        return lines

    def _batch(
        self, call: Call, rows: list[dict[str, str]], jobs: int, max_failures: int
    ) -> tuple[Mapping[int, RowLine], str]:
        file = f"rows-{uuid.uuid4().hex[:12]}.jsonl"
        self._send("PUT", f"files/{file}", as_file(rows))
        request = {"run": call.request, "rows": file, "jobs": jobs, "max_failures": max_failures}
        try:
            with self._started("batches", {**request, "skip_done": not call.request.get("again")}) as batch:
                for line in self._sheet(batch) if call.on_event else []:
                    self._follow(call, batch, line["run"], line["row"])
                while (view := self._get(f"batches/{batch}"))["rows"]["queued"] + view["rows"]["running"]:
                    self._wait(call, batch)
        finally:
            with contextlib.suppress(BucleError):
                self._send("DELETE", f"files/{file}")
        states = {line["row"]: line["state"] for line in self._sheet(batch)}
        lines = [json.loads(text) for text in self._send("GET", f"batches/{batch}/results").splitlines()]
        return {line["line"]: (states[line["row"]], line) for line in lines}, view.get("stop_reason") or ""
