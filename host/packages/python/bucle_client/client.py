"""What running here and on a server have in common."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Generic, Protocol

from typing_extensions import Self, TypeVar, Unpack

from .rows import Rows, as_texts
from .schema import Escalation, Outcome, Receipt, RowState, RunRequest, Status, Wrote


class BucleError(Exception):
    """The request was refused, or Bucle could not be reached. A run that fails gives a result instead."""


class Model(Protocol):
    """A Pydantic model."""

    @classmethod
    def model_json_schema(cls) -> dict[str, Any]: ...

    @classmethod
    def model_validate(cls, obj: Any) -> Self: ...


Output = TypeVar("Output", bound=Model, default=Any)
Record = TypeVar("Record", bound=Model, default=Any)


@dataclass(frozen=True)
class Event:
    #: An open set, such as `page`, `proposal`, `effect` or `record`.
    kind: str
    step: int
    data: dict[str, Any]
    #: In a batch, counted from 1.
    row: int | None


OnEvent = Callable[[Event], object]
#: Gets the row too, or None outside a batch.
Approve = Callable[[Escalation, int | None], bool]


@dataclass(frozen=True)
class Result(Generic[Output, Record]):
    """Values are checked as they are read, so that one which does not fit hides nothing of what the run wrote."""

    outcome: Outcome
    raw_records: list[Any]
    _output: type[Output] | None = field(repr=False)
    _record: type[Record] | None = field(repr=False)

    @property
    def status(self) -> Status:
        return self.outcome["status"]

    @property
    def wrote(self) -> Wrote:
        return self.outcome.get("wrote", "maybe")

    @property
    def writes(self) -> list[Receipt]:
        return self.outcome.get("writes", [])

    @property
    def output(self) -> Output:
        """The answer. Raises unless the run is done."""
        if self.status != "done":
            raise BucleError(f"the run has no answer: {self.outcome['code']}: {self.outcome['message']}")
        answer: Any = self.outcome["output"]
        return self._output.model_validate(answer) if self._output else answer

    @property
    def records(self) -> list[Record]:
        return [self._record.model_validate(raw) if self._record else raw for raw in self.raw_records]


@dataclass(frozen=True)
class Row(Generic[Output, Record]):
    values: dict[str, str]
    #: `in-doubt` may be at the site, and is not run again. `skipped` is so, or done, by an earlier call.
    state: RowState
    message: str
    #: None for a row that was not begun, or was cut off.
    result: Result[Output, Record] | None


@dataclass(frozen=True)
class Call:
    request: RunRequest
    on_event: OnEvent | None
    approve: Approve | None


#: A row's state, and its line of the results.
RowLine = tuple[RowState, dict[str, Any]]


def _result(line: Any, output: type[Output] | None, record: type[Record] | None) -> Result[Output, Record]:
    records = line.pop("records", None) or []
    return Result(line, records, output, record)


def _with_schema(request: RunRequest, output: type[Model] | None) -> RunRequest:
    """`task` tells its model the shape of the answer."""
    if not output or request.get("goal") != "task":
        return request
    return {**request, "settings": {"result_schema": output.model_json_schema(), **request.get("settings", {})}}


class Client(ABC):
    def run(
        self,
        *,
        output: type[Output] | None = None,
        record: type[Record] | None = None,
        on_event: OnEvent | None = None,
        approve: Approve | None = None,
        **request: Unpack[RunRequest],
    ) -> Result[Output, Record]:
        """Waits for the run. An exception in a callback, or Ctrl-C, cancels it."""
        return _result(self._run(Call(_with_schema(request, output), on_event, approve)), output, record)

    def batch(
        self,
        rows: Rows,
        *,
        jobs: int = 1,
        max_failures: int = 5,
        output: type[Output] | None = None,
        record: type[Record] | None = None,
        on_event: OnEvent | None = None,
        approve: Approve | None = None,
        **request: Unpack[RunRequest],
    ) -> list[Row[Output, Record]]:
        """Runs the goal for each row. The same call again runs only the rows that wrote nothing."""
        texts = as_texts(rows)
        call = Call(_with_schema(request, output), on_event, approve)
        lines, why_left = self._batch(call, texts, jobs, max_failures) if texts else ({}, "")
        found: list[Row[Output, Record]] = []
        for number, values in enumerate(texts, 1):
            state, line = lines.get(number, ("left", {"message": why_left or "it was not run"}))
            has_run = "code" in line and state not in ("left", "skipped")
            found.append(Row(values, state, line["message"], _result(line, output, record) if has_run else None))
        return found

    @abstractmethod
    def _run(self, call: Call) -> dict[str, Any]:
        """The outcome, with its records."""

    @abstractmethod
    def _batch(
        self, call: Call, rows: list[dict[str, str]], jobs: int, max_failures: int
    ) -> tuple[Mapping[int, RowLine], str]:
        """Each row by its place in the list, and why any was left."""
