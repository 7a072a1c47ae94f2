"""Office jobs in real applications. Each module serves one application, and says what its data should become."""

import csv
import socket
import sqlite3
import subprocess
import time
import urllib.error
import urllib.request
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from stage import Json

PASSWORD = "correct-horse-9"

Record = tuple[str, ...]


@dataclass(frozen=True)
class Job:
    """`lesson` has the replies that a model gave for the sheet's first row.

    `read` gives every record that the job could touch, by its key. `rows` has each line of the sheet with the key and
    the record that it should lead to, or with None if the site or Bucle has to refuse it.
    """

    name: str
    page: str
    instruction: str
    header: str
    rows: Sequence[tuple[str, str, Record | None]]
    lesson: Sequence[Json]
    read: Callable[[Path], list[tuple[str, Record]]]


def row(line: str, record: str | None, key: str | None = None) -> tuple[str, str, Record | None]:
    """Bars part the record's fields. The key is the line's first cell, unless it is given."""
    return line, key or next(csv.reader([line]))[0], None if record is None else tuple(record.split("|"))


def query(folder: Path, sql: str, file: str = "data.db") -> list[tuple[str, Record]]:
    """Each record of an SQLite database as text, with its first column as the key."""
    with closing(sqlite3.connect(folder / file)) as database:
        found = database.execute(sql)
        return [(key, tuple("" if cell is None else str(cell) for cell in cells)) for key, *cells in found]


def reply(*moves: Sequence[object]) -> Json:
    """Each move is an action, with its target and value if it has them."""
    first, *rest = (dict(zip(("action", "target", "value"), move, strict=False)) for move in moves)
    return {**first, "then": rest}


WAIT = reply(("wait", None, "2"))


def one_by_one(*moves: Sequence[object]) -> list[Json]:
    return [reply(move) for move in moves]


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


@contextmanager
def listening(
    command: Sequence[str | Path], port: int, folder: Path, env: dict[str, str] | None = None
) -> Iterator[str]:
    """Starts a server, and gives its origin once it answers."""
    origin = f"http://127.0.0.1:{port}"
    log = folder / "server.log"
    with (
        log.open("w") as output,
        subprocess.Popen(
            command, cwd=folder, env=env, stdin=subprocess.DEVNULL, stdout=output, stderr=output
        ) as server,
    ):
        try:
            deadline = time.monotonic() + 120
            while not answers(origin):
                if server.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError(log.read_text())
                time.sleep(0.2)
            yield origin
        finally:
            server.terminate()


def answers(origin: str) -> bool:
    try:
        urllib.request.urlopen(origin, timeout=30).close()
    except urllib.error.HTTPError:
        return True
    except OSError:
        return False
    return True
