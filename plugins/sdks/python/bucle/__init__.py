"""Write goals and policies for Bucle: subclass `Goal` or `Policy`, and mark the class with `@export`."""

from . import delegate, job_memory, memory, run
from .action import Action
from .chat import Chat, UnusableReplies
from .host import PluginError
from .outflow import Fate, Field, Input, Outflow, Request
from .page import Alert, Dialog, Element, Page, Rect, Screenshot, Tab
from .plugin import Goal, Policy, export
from .verdict import Verdict

__all__ = [
    "Action",
    "Alert",
    "Chat",
    "Dialog",
    "Element",
    "Fate",
    "Field",
    "Goal",
    "Input",
    "Outflow",
    "Page",
    "PluginError",
    "Policy",
    "Rect",
    "Request",
    "Screenshot",
    "Tab",
    "UnusableReplies",
    "Verdict",
    "delegate",
    "export",
    "job_memory",
    "memory",
    "run",
]
