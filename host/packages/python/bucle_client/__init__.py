"""Runs goals and batches with Bucle, on this machine or on a server. Plugins are written with another library."""

from .client import BucleError, Client, Event, Result, Row
from .local import Local
from .schema import Escalation, Outcome, Receipt, RunRequest
from .server import Server

__all__ = [
    "BucleError",
    "Client",
    "Escalation",
    "Event",
    "Local",
    "Outcome",
    "Receipt",
    "Result",
    "Row",
    "RunRequest",
    "Server",
]
