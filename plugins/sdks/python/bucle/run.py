"""The run so far, and what it was given."""

from dataclasses import dataclass, fields
from typing import Any, cast

from . import host


@dataclass(frozen=True)
class Failure:
    """Why an action did not happen. The codes are an open set, such as `covered` or `denied`."""

    code: str
    message: str


@dataclass(frozen=True)
class Fact:
    """Something that happened beside an action. The WIT lists the kinds, such as `download`, and their subjects."""

    kind: str
    subject: str
    message: str


@dataclass(frozen=True)
class Attempt:
    """An earlier step: what was proposed, and what came of it."""

    kind: str
    summary: str
    url: str
    failure: Failure | None
    changed_page: bool
    notes: list[str]
    facts: list[Fact]


@dataclass(frozen=True)
class Write:
    """The receipt of one of the job's writes. The WIT describes each field."""

    number: int
    step: int
    method: str
    url: str
    operation: str
    is_form: bool
    carries: list[tuple[str, str]]
    is_pending: bool
    status: int | None
    outcome: str
    answer_kind: str | None
    redirect: str | None
    wrote: str

    @classmethod
    def of(cls, handle: Any) -> "Write":
        return cls(*(getattr(handle, field.name)() for field in fields(cls)))


_known: list[Attempt] = []


def _read(attempt: Any) -> Attempt:
    failed = attempt.failure()
    failure = None if failed is None else Failure(failed.code, failed.message)
    return Attempt(
        kind=attempt.kind(),
        summary=attempt.summary(),
        url=attempt.url(),
        failure=failure,
        changed_page=attempt.changed_page(),
        notes=attempt.notes(),
        facts=[Fact(fact.kind, fact.subject, fact.message) for fact in attempt.facts()],
    )


def latest(count: int) -> list[Attempt]:
    """The last `count` steps, oldest first."""
    return [_read(attempt) for attempt in host.run.latest(count)]


def history() -> list[Attempt]:
    """Earlier steps, oldest first. A goal fetches each from the host once."""
    _known.extend(latest(host.run.attempt_count() - len(_known)))
    return list(_known)


def last_attempt() -> Attempt | None:
    """The step before this one."""
    return next(iter(latest(1)), None)


def writes() -> list[Write]:
    """The job's writes as they stand in this step, oldest first."""
    return [Write.of(write) for write in host.run.writes()]


def log(message: object) -> None:
    """Writes a line to the run's log, as `print` does too."""
    host.run.log(str(message))


def emit(record: object) -> None:
    """Hands over a dict or a dataclass, which is kept however the run ends. A policy may refuse it. For goals only."""
    host.attempt(host.records.emit, host.to_json(record))


def read_download(name: str) -> str:
    """The text of a downloaded PDF, spreadsheet or text file. For goals only."""
    return str(host.attempt(host.downloads.read, name))


def parameters() -> dict[str, str]:
    """The values that the operator filled in for `{{name}}`. For goals only."""
    return dict(host.parameters.all())


def rows() -> list[dict[str, str]]:
    """For a run that stands for a group of rows, the parameters of each; otherwise one dict. For goals only."""
    return [dict(row) for row in host.parameters.rows()]


def clears_blanks() -> bool:
    """Whether a blank value is to empty its field, and not to leave it. For goals only."""
    return cast(bool, host.parameters.clears_blanks())


def start_url() -> str:
    """The page that the run began on, before any redirect. For goals only."""
    return cast(str, host.inputs.start_url())


def steps_left() -> int:
    """How many steps may follow this one."""
    return cast(int, host.run.steps_left())


def today() -> str:
    """The date where the host runs, as in `2030-12-31`."""
    return cast(str, host.run.today())


def locale() -> str | None:
    """The browser's locale, as in `de-DE`, if the operator has chosen one. For goals only."""
    return cast(str | None, host.inputs.locale())


def has_model() -> bool:
    """Whether the operator has set up a model, and for a policy, lets it ask."""
    return cast(bool, host.model.available())


def model_name() -> str | None:
    """The model's name, as the operator gave it."""
    return cast(str | None, host.model.name())


def secret_names() -> list[str]:
    """The names that `fill_secret` takes. For goals only."""
    return cast(list[str], host.inputs.secret_names())


def file_names() -> list[str]:
    """The names that `upload` takes. For goals only."""
    return cast(list[str], host.inputs.file_names())


def can_hand_over() -> bool:
    """Whether the browser is visible, and a person can be asked. For goals only."""
    return cast(bool, host.inputs.can_hand_over())


def download_names() -> list[str]:
    """The files that the run has downloaded, oldest first. For goals only."""
    return cast(list[str], host.downloads.names())


def origins_read() -> list[str]:
    """The origins that the goal could have read so far. For policies only."""
    return cast(list[str], host.oversight.origins_read())


def instruction() -> str | None:
    """The goal's `instruction` setting. For policies only."""
    return cast(str | None, host.oversight.instruction())
