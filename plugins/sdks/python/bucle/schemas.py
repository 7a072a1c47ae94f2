"""JSON Schemas for Python types, and values checked against them."""

import dataclasses
import enum
import json
import re
import types
import typing
from collections.abc import Callable
from typing import Any

from .host import PluginError, to_json

Schema = dict[str, Any]

NAMES = {
    str: "string",
    int: "integer",
    float: "number",
    bool: "boolean",
    list: "array",
    dict: "object",
    type(None): "null",
}
UNIONS = (typing.Union, types.UnionType)
KEPT_WHEN_STRICT = ("type", "description", "properties", "items", "enum", "const", "anyOf")

# Each keyword with the type that it applies to, its test, and what it asks for.
BOUNDS: list[tuple[str, type | tuple[type, ...], Callable[[Any, Any], object], str]] = [
    ("minimum", (int, float), lambda value, bound: value >= bound, "be at least {}"),
    ("maximum", (int, float), lambda value, bound: value <= bound, "be at most {}"),
    ("minLength", str, lambda value, bound: len(value) >= bound, "have at least {} characters"),
    ("maxLength", str, lambda value, bound: len(value) <= bound, "have at most {} characters"),
    ("pattern", str, lambda value, bound: re.search(bound, value), "match {}"),
    ("minItems", list, lambda value, bound: len(value) >= bound, "have at least {} items"),
    ("maxItems", list, lambda value, bound: len(value) <= bound, "have at most {} items"),
]


def schema_of(shape: Any) -> Schema:
    """`shape` is a schema already, or a type. In `Annotated`, a text is the description and a dict adds keywords."""
    origin = typing.get_origin(shape)
    inner = typing.get_args(shape)
    if isinstance(shape, dict):
        return shape
    if origin is typing.Annotated:
        schema = schema_of(inner[0])
        for note in inner[1:]:
            schema |= note if isinstance(note, dict) else {"description": str(note)}
        return schema
    if origin in UNIONS:
        return {"anyOf": [schema_of(choice) for choice in inner]}
    if origin is typing.Literal:
        return choice_among(list(inner))
    if origin is list:
        return {"type": "array", "items": schema_of(inner[0])}
    if origin is dict:
        return {"type": "object", "additionalProperties": schema_of(inner[1])}
    if isinstance(shape, enum.EnumMeta):
        return choice_among([member.value for member in typing.cast(Any, shape)])
    if dataclasses.is_dataclass(shape):
        return schema_of_dataclass(shape)
    if shape in NAMES:
        return {"type": NAMES[shape]}
    if shape in (Any, object):
        return {}
    raise PluginError(f"{shape} has no JSON Schema; use a dataclass, list, dict, Literal, str, int, float or bool")


def choice_among(values: list[Any]) -> Schema:
    kinds = sorted({NAMES[type(value)] for value in values})
    return {"type": kinds[0] if len(kinds) == 1 else kinds, "enum": values}


def schema_of_dataclass(shape: Any) -> Schema:
    hints = typing.get_type_hints(shape, include_extras=True)
    properties = {}
    required = []
    for field in dataclasses.fields(shape):
        properties[field.name] = schema_of(hints[field.name])
        default = field.default if field.default_factory is dataclasses.MISSING else field.default_factory()
        if default is dataclasses.MISSING:
            required.append(field.name)
        else:
            properties[field.name]["default"] = json.loads(to_json(default))
    return {"type": "object", "properties": properties, "required": required, "additionalProperties": False}


def strict(schema: Schema) -> Schema:
    """What strict endpoints accept: closed objects, every property required, no bounds."""
    kept = {keyword: value for keyword, value in schema.items() if keyword in KEPT_WHEN_STRICT}
    if "items" in kept:
        kept["items"] = strict(kept["items"])
    if "anyOf" in kept:
        kept["anyOf"] = [strict(choice) for choice in kept["anyOf"]]
    if "properties" in kept:
        kept["properties"] = {name: strict(inner) for name, inner in kept["properties"].items()}
        kept |= {"required": list(kept["properties"]), "additionalProperties": False}
    return kept


def has_type(value: Any, kinds: str | list[str]) -> bool:
    own = [NAMES[type(value)], "number"] if type(value) is int else [NAMES[type(value)]]
    return any(kind in own for kind in ([kinds] if isinstance(kinds, str) else kinds))


def fault_in(value: Any, schema: Schema, place: str) -> str | None:
    """The first way in which a JSON value does not fit."""
    if "type" in schema and not has_type(value, schema["type"]):
        return f"{place} must be of type {schema['type']}"
    if value not in schema.get("enum", [schema.get("const", value)]):
        return f"{place} must be one of {to_json(schema.get('enum', [schema.get('const')]))}"
    faults = [fault_in(value, choice, place) for choice in schema.get("anyOf", [])]
    if faults and all(faults):
        return faults[0]
    for keyword, kind, holds, wish in BOUNDS:
        if keyword in schema and isinstance(value, kind) and not holds(value, schema[keyword]):
            return f"{place} must {wish.format(schema[keyword])}"
    parts = []
    if isinstance(value, list):
        parts = [(item, schema.get("items", {}), f"{place}[{index}]") for index, item in enumerate(value)]
    if isinstance(value, dict):
        if missing := [name for name in schema.get("required", []) if name not in value]:
            return f"{place} lacks `{missing[0]}`"
        others = schema.get("additionalProperties", True)
        for name, item in value.items():
            inner = schema.get("properties", {}).get(name, others)
            if inner is False:
                return f"{place} cannot have `{name}`"
            parts.append((item, {} if inner is True else inner, f"{place}.{name}"))
    return next(filter(None, (fault_in(*part) for part in parts)), None)


def load(value: Any, shape: Any, place: str) -> Any:
    """Checks a JSON value, and gives it the type that `shape` names."""
    if fault := fault_in(value, schema_of(shape), place):
        raise PluginError(fault)
    return typed(value, shape)


def typed(value: Any, shape: Any) -> Any:
    origin = typing.get_origin(shape)
    inner = typing.get_args(shape)
    if origin is typing.Annotated:
        return typed(value, inner[0])
    if origin in UNIONS:
        return typed(value, next(choice for choice in inner if not fault_in(value, schema_of(choice), "")))
    if origin is list:
        return [typed(item, inner[0]) for item in value]
    if origin is dict:
        return {name: typed(item, inner[1]) for name, item in value.items()}
    if isinstance(shape, type) and dataclasses.is_dataclass(shape):
        hints = typing.get_type_hints(shape, include_extras=True)
        return shape(**{name: typed(item, hints[name]) for name, item in value.items()})
    return shape(value) if isinstance(shape, enum.EnumMeta) or shape is float else value
