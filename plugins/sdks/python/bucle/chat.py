"""Asks the model. The host holds the key, the pixels and the budget."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar, overload

from . import host, replies, schemas
from .host import PluginError
from .page import Screenshot

T = TypeVar("T")
U = TypeVar("U")


class UnusableReplies(PluginError):
    """The step's asks are used up. Unless it is caught, the goal gives up."""


class Chat:
    """A question to the model. A policy needs the operator's leave to ask one."""

    def __init__(self, instructions: str, *, temperature: float = 0.0, max_reply_tokens: int = 2000) -> None:
        self.handle = host.model.Chat()
        self.handle.add_instructions(instructions)
        self.handle.set_temperature(temperature)
        self.handle.set_max_reply_tokens(max_reply_tokens)

    def text(self, text: str) -> Chat:
        """Adds text."""
        self.handle.add_text(text)
        return self

    def screenshot(self, image: Screenshot) -> Chat:
        """Adds a picture, and tells the model if the height limit cut it."""
        if image.handle.is_cut():
            self.text(f"The screenshot is cut after {image.area().height:.0f} px; the page goes on below it.")
        self.handle.add_screenshot(image.handle)
        return self

    def ask_text(self) -> str:
        """Asks once, for free text."""
        return str(host.attempt(self.handle.ask).text())

    @overload
    def ask(self, shape: type[T]) -> T: ...
    @overload
    def ask(self, shape: type[T], convert: Callable[[T], U]) -> U: ...
    @overload
    def ask(self, shape: schemas.Schema, convert: Callable[[Any], Any] | None = None) -> Any: ...

    def ask(self, shape: Any, convert: Callable[[Any], Any] | None = None) -> Any:
        """Asks for a dataclass, or for what fits a schema, until `convert` can make something of it.

        The model is told of a `PluginError` or `ValueError` that `convert` raises, and is asked again.
        """
        self.handle.set_schema(host.to_json(schemas.strict(schemas.schema_of(shape))))
        fault = "this step has no asks left"
        while host.model.asks_left() > 0:
            reply = host.attempt(self.handle.ask)
            try:
                if reply.truncated():
                    raise PluginError("the reply was cut off; keep it shorter")
                value = schemas.load(replies.last_object(reply.text()), shape, "the reply")
                return convert(value) if convert else value
            except (PluginError, ValueError) as error:
                fault = str(error)
            self.handle.reject(f"That reply cannot be used: {fault}. Answer again, with one JSON object.")
        raise UnusableReplies(f"the model gave no usable reply: {fault}")
