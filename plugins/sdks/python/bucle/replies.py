"""Reads replies as models really write them."""

import contextlib
import json
import re
from typing import Any

from .host import PluginError

THINKING = "think|thinking|thought|reasoning"


def last_object(reply: str) -> Any:
    """Looks past fences, prose and thinking blocks. A model that corrects itself means its last object."""
    # A tag inside a string of a plain reply is no thinking.
    with contextlib.suppress(ValueError):
        if isinstance(whole := json.loads(reply), dict):
            return whole
    # Some chat templates put the opening tag in the prompt, so the closing one may stand alone.
    text = re.split(f"</(?:{THINKING})>", reply, flags=re.IGNORECASE)[-1]
    text = re.split(f"<(?:{THINKING})>", text, flags=re.IGNORECASE)[0]
    found = None
    while opening := re.search(r'\{\s*["}]', text):
        try:
            found, end = json.JSONDecoder().raw_decode(text, opening.start())
        except ValueError as error:
            # An object inside a broken one must not pass for the answer.
            raise PluginError(f"its JSON is malformed: {error}") from None
        text = text[end:]
    if found is None:
        raise PluginError("it holds no JSON object")
    return found
