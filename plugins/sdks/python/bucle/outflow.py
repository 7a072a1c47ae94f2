"""What is about to leave a run, and waits for a verdict."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from wit_world.imports import outflows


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
        """One of `request`, `record`, `prompt`, `log` and `memory`."""
        return self.handle.kind()

    def content(self) -> str:
        """A request's body, a record or a memory as JSON, or the text of a prompt or log entry."""
        return self.handle.content()

    def request(self) -> Request | None:
        """The rest of it, if it is a request."""
        request = self.handle.request()
        return None if request is None else Request(request)
