"""Turns a list or a data frame into the texts that a person would have typed."""

import datetime
import decimal
import json
from collections.abc import Iterable, Mapping
from typing import Any, Protocol


class DataFrame(Protocol):
    """Of pandas or Polars."""

    @property
    def columns(self) -> Any: ...


Rows = Iterable[Mapping[str, object]] | DataFrame


def _text(value: object) -> str:
    # Of the missing values, NaN and NaT differ from themselves, and pandas's NA cannot be compared at all.
    if value is None or type(value).__name__ == "NAType" or value != value:
        return ""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        # A column of whole numbers becomes one of floats as soon as a cell is blank.
        return format(decimal.Decimal(str(value)), "f").removesuffix(".0")
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value.date().isoformat()
    return json.dumps(value, ensure_ascii=False) if isinstance(value, list | dict) else str(value)


def as_texts(rows: Any) -> list[dict[str, str]]:
    if hasattr(rows, "to_dicts"):
        rows = rows.to_dicts()
    elif hasattr(rows, "columns"):
        rows = rows.to_dict("records")
    listed = list(rows)
    if not all(isinstance(row, Mapping) for row in listed):
        raise TypeError("rows are a list of dictionaries, or a data frame")
    # A key that a row lacks is a blank cell.
    columns = dict.fromkeys(name for row in listed for name in row)
    return [{str(name): _text(row.get(name)) for name in columns} for row in listed]


def as_file(rows: list[dict[str, str]]) -> bytes:
    return "".join(json.dumps(row) + "\n" for row in rows).encode()
