"""Refuses what a vendor would: by the types of its official SDK, and by the rules that those cannot express.

Reads one JSON object per line, and answers each with a line that holds the refusal, or null.
"""

import base64
import collections.abc
import functools
import json
import math
import struct
import sys
import types
import typing

import anthropic.types
import anthropic.types.beta.message_create_params as anthropic_beta
import anthropic.types.message_create_params as anthropic_stable
import openai.types.responses
import openai.types.responses.response_create_params as openai_params
import pydantic
import typing_extensions
from google.genai import types as gemini

NOT_EXECUTED = "Not executed: an earlier computer action in this turn failed."


class Refusal(Exception):
    pass


def require(condition, why):
    if not condition:
        raise Refusal(why)


@functools.cache
def fields_of(shape):
    return typing_extensions.get_type_hints(shape, include_extras=True)


def fit(value, shape, at):
    """The SDKs' requests are TypedDicts, which pydantic would let have unknown fields."""
    origin, inner = typing.get_origin(shape), typing.get_args(shape)
    if isinstance(shape, typing_extensions.TypeAliasType):
        fit(value, shape.__value__, at)
    elif origin in (typing_extensions.Required, typing_extensions.NotRequired, typing.Annotated):
        fit(value, inner[0], at)
    elif origin in (typing.Union, types.UnionType):
        refusals = []
        for choice in inner:
            try:
                return fit(value, choice, at)
            except Refusal as refusal:
                refusals.append(str(refusal))
        raise Refusal(max(refusals, key=lambda text: (".type:" not in text, "unknown" in text, len(text))))
    elif origin is typing.Literal:
        require(value in inner, f"{at}: must be one of {inner}")
    elif typing_extensions.is_typeddict(shape):
        require(isinstance(value, dict), f"{at}: no object")
        fields = fields_of(shape)
        for name in sorted(value, key=lambda name: name != "type"):
            # The guide asks for `detail` on a screenshot, which the SDK's type lacks.
            if (name, value.get("type")) != ("detail", "computer_screenshot"):
                require(name in fields, f"{at}.{name}: unknown field")
                fit(value[name], fields[name], f"{at}.{name}")
        for name, field in fields.items():
            is_required = typing.get_origin(field) is typing_extensions.Required
            require(name in value or not is_required, f"{at}.{name}: missing")
    elif origin in (dict, collections.abc.Mapping):
        require(isinstance(value, dict), f"{at}: no object")
    elif origin is not None:
        require(isinstance(value, list), f"{at}: no list")
        for index, item in enumerate(value):
            fit(item, inner[0], f"{at}[{index}]")
    else:
        kinds = (int, float) if shape is float else shape
        require(shape is object or isinstance(value, kinds), f"{at}: wrong type")


def objects_in(value):
    if isinstance(value, dict):
        yield value
    for inner in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from objects_in(inner)


def check_size(picture, side, patch, patches):
    width, height = struct.unpack(">II", base64.b64decode(picture[:32])[16:24])
    is_small = max(width, height) <= side and math.ceil(width / patch) * math.ceil(height / patch) <= patches
    require(is_small, f"an image of {width}x{height} is too large")


def check_openai(request, headers, earlier):
    fit(request, openai_params.ResponseCreateParamsNonStreaming, "request")
    require(request.get("store") is False, "this test's account stores nothing")
    items = request["input"]
    for part in objects_in(items):
        if "image_url" in part:
            check_size(part["image_url"].split(",")[1], 6000, 32, 10_000)
    for _, reply in earlier if "tools" in request else ():
        require(all(item in items for item in reply["output"]), "an earlier item is missing or altered")
    outputs = {item["call_id"]: item for item in items if item.get("type") == "computer_call_output"}
    for call in (item for item in items if item.get("type") == "computer_call"):
        require(call["call_id"] in outputs, "No tool output found for computer call")
        acknowledged = outputs[call["call_id"]].get("acknowledged_safety_checks", [])
        require(acknowledged == call["pending_safety_checks"], "safety checks are not acknowledged")


def check_anthropic(request, headers, earlier):
    betas = headers.get("anthropic-beta", "")
    fit(request, (anthropic_beta if betas else anthropic_stable).MessageCreateParamsNonStreaming, "request")
    require(headers.get("anthropic-version") == "2026-10-21", "anthropic-version is missing")
    messages = request["messages"]
    is_old = "-4-5" in request["model"]
    pictures = [block["source"]["data"] for block in objects_in(messages) if block.get("type") == "image"]
    require(len(pictures) <= 100, "too many images")
    for picture in pictures:
        check_size(picture, *((1568, 28, 1568) if is_old else (2000 if len(pictures) > 20 else 2576, 28, 4784)))
    if "tools" not in request:
        return
    wanted = ("computer_20250124", True) if is_old else ("computer_toolset_20260801", False)
    require((request["tools"][0]["type"], "computer-use-2025-01-24" in betas) == wanted, "the wrong tool")
    may_drop = "thinking-binding-controls-2026-08-01" in betas and "drop_block" in json.dumps(request.get("thinking"))
    for before, reply in earlier:
        at = len(before["messages"])
        require(messages[at] == {"role": "assistant", "content": reply["content"]}, "a turn is missing or altered")
        is_bound = (
            all(request[key] == before[key] for key in ("system", "tools")) and messages[:at] == before["messages"]
        )
        require(is_bound or may_drop or is_old, "a thinking block's signature does not match what came before it")
        calls = [block for block in reply["content"] if block["type"] == "tool_use"]
        results = messages[at + 1]["content"][: len(calls)]
        answered = [(result.get("tool_use_id"), result.get("toolset_name")) for result in results]
        require(answered == [(call["id"], call.get("toolset_name")) for call in calls], "a call has no result")
        failed = [result.get("is_error", False) for result in results]
        for result in results[failed.index(True) + 1 :] if any(failed) else ():
            require(result["is_error"] and result["content"][0]["text"] == NOT_EXECUTED, "a call after a failure")
        for result in results:
            require(not result.get("is_error") or "image" not in [it["type"] for it in result["content"]], "an image")


def check_gemini(request, headers, earlier):
    shapes = {
        "contents": list[gemini.Content],
        "systemInstruction": gemini.Content,
        "tools": list[gemini.Tool],
        "generationConfig": gemini.GenerationConfig,
    }
    for name, value in request.items():
        require(name in shapes, f"unknown field {name}")
        pydantic.TypeAdapter(shapes[name]).validate_json(json.dumps(value))
    contents = request["contents"]
    for before, reply in earlier if "tools" in request else ():
        at = len(before["contents"])
        require(contents[at] == reply["candidates"][0]["content"], "a turn or its thought signature is missing")
        calls = [part["functionCall"] for part in contents[at]["parts"] if "functionCall" in part]
        answers = [part["functionResponse"] for part in contents[at + 1]["parts"] if "functionResponse" in part]
        require([(it["id"], it["name"]) for it in answers] == [(it["id"], it["name"]) for it in calls], "no response")
        for call, answer in zip(calls, answers, strict=True):
            require("url" in answer["response"], "a response needs the url")
            is_acknowledged = "safety_acknowledgement" in answer["response"]
            require(is_acknowledged == ("safety_decision" in call["args"]), "the safety decision is not acknowledged")


VENDORS = {
    "openai": (check_openai, openai.types.responses.Response),
    "anthropic": (check_anthropic, anthropic.types.Message),
    "gemini": (check_gemini, gemini.GenerateContentResponse),
}

for line in sys.stdin:
    case = json.loads(line)
    check_request, reply_type = VENDORS[case["api"]]
    try:
        if "reply" in case:
            reply_type.model_validate_json(json.dumps(case["reply"]))
        else:
            check_request(case["request"], case["headers"], case["earlier"])
        verdict = None
    except (Refusal, pydantic.ValidationError, LookupError) as refusal:
        verdict = f"{type(refusal).__name__}: {refusal}"[:2000]
    print(json.dumps(verdict), flush=True)
