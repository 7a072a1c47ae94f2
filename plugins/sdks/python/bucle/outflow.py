"""What is about to leave a run, and waits for a verdict."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from .run import Write

if TYPE_CHECKING:
    from wit_world.imports import outflows


@dataclass(frozen=True)
class Input:
    """Something that the run has put into the page. The WIT describes each field."""

    kind: str
    text: str
    parameters: list[str]


@dataclass(frozen=True)
class Field:
    """A field of a request's query, form, multipart body or JSON. The WIT describes each of these."""

    name: str
    value: str
    inputs: list[Input]
    is_own: bool
    parameters: list[str]


@dataclass(frozen=True)
class Fate:
    """What came of an outflow: `sent`, `approved` or `refused`; for a job's write later `ended`, with a receipt."""

    kind: str
    receipt: Write | None


def _inputs(given: list[outflows.Input]) -> list[Input]:
    return [Input(one.kind, one.text, one.parameters) for one in given]


class Request:
    """A request that a page, frame or worker wants to send. Secrets are masked."""

    def __init__(self, handle: outflows.Request) -> None:
        self.handle = handle

    def method(self) -> str:
        """In upper case."""
        return self.handle.method()

    def url(self) -> str:
        """Of a WebSocket, only the host and port are known."""
        return self.handle.url()

    def resource_type(self) -> str:
        """Such as `document`, `xhr`, `fetch`, `image` or `websocket`."""
        return self.handle.resource_type()

    def header(self, name: str) -> str | None:
        """A header that the page set. Cookies and credentials are left out."""
        return self.handle.header(name)

    def purpose(self) -> str:
        """One of `reads`, `writes`, `unclear` and `converses`. All but the first count as writes."""
        return self.handle.purpose()

    def role(self) -> str | None:
        """Unless it only reads: `job` for a job's write, `sign-in`, or `side` for what a page sends besides."""
        return self.handle.role()

    def write_number(self) -> int | None:
        """For one of the job's writes, the number of its receipt."""
        return self.handle.write_number()

    def is_redirected(self) -> bool:
        """Whether it is a write that was sent before, and that a 307 or 308 now sends on."""
        return self.handle.is_redirected()

    def operation(self) -> str:
        """The call that it names, as GraphQL and JSON-RPC do; may be empty."""
        return self.handle.operation()

    def fields(self) -> list[Field] | None:
        """None if it only reads, or if its body cannot be read."""
        given = self.handle.fields()
        if given is None:
            return None
        return [Field(one.name, one.value, _inputs(one.inputs), one.is_own, one.parameters) for one in given]

    def unseen_inputs(self) -> list[Input]:
        """The run's inputs on this page that none of its fields shows, and no earlier write did."""
        return _inputs(self.handle.unseen_inputs())

    def is_body_whole(self) -> bool:
        """False if part of the body is a file or a stream, or lies beyond 256 KiB."""
        return self.handle.is_body_whole()

    def follows(self) -> str | None:
        """The latest action that was performed."""
        return self.handle.follows()

    def follows_approval(self) -> bool:
        """Whether a person approved that action."""
        return self.handle.follows_approval()


class Outflow:
    def __init__(self, handle: outflows.Outflow) -> None:
        self.handle = handle

    def kind(self) -> str:
        """One of `request`, `download`, `record`, `prompt`, `log` and `memory`."""
        return self.handle.kind()

    def content(self) -> str:
        """A request's body, a download's name, a record or a memory as JSON, or the text of a prompt or log entry."""
        return self.handle.content()

    def request(self) -> Request | None:
        """The rest of it, if it is a request."""
        request = self.handle.request()
        return None if request is None else Request(request)
