"""Teaches three jobs in each application, runs their sheets with no model, and judges each row by the database.

Name applications to run only those. With `--serve`, the one that is named is only served, to teach a new job in.
"""

import importlib
import json
import os
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from office import PASSWORD, Job, Record
from stage import BUCLE, Json, Stage, table

APPLICATIONS = ["trac", "wagtail", "roundcube"]
VERDICTS = ["right", "stopped", "refused", "wrong"]


def taught(lesson: Sequence[Json], command: list[str], folder: Path) -> str:
    replies = [*lesson, {"action": "done"}]
    with Stage(lambda number, _: json.dumps(replies[min(number, len(lesson))])) as stage:
        env = {**os.environ, "PW": PASSWORD}
        ran = subprocess.run([*command, *stage.model_flags], cwd=folder, env=env, capture_output=True, text=True)
    if ran.returncode != 0:
        raise RuntimeError(ran.stderr + ran.stdout)
    return ran.stderr


def verdict(expected: Record | None, before: list[Record], after: list[Record], result: Json) -> str:
    """A row is wrong if the data is, or if its result says something untrue of the data."""
    is_done = result["status"] == "done"
    if after == before:
        return "wrong" if is_done else "stopped" if expected else "refused"
    if is_done:
        return "right" if after == [expected] else "wrong"
    return "wrong" if result["wrote"] == "no" or len(after) > 1 or not expected else "stopped"


def run_job(job: Job, origin: str, folder: Path, login: list[str]) -> Counter[str]:
    """The first row is the lesson, and is not counted."""
    before = job.read(folder)
    with tempfile.TemporaryDirectory() as name:
        files = Path(name)
        command = [
            BUCLE,
            "batch",
            "task",
            "--url",
            origin + job.page,
            "--set",
            f"instruction={job.instruction}",
            *login,
        ]
        command += ["--strict-network", "--recipe=recipe.json", "--rows=rows.csv", "--results=results.jsonl"]
        lines = [job.header, *(line for line, _, _ in job.rows)]
        (files / "rows.csv").write_text("\n".join(lines[:2]))
        told = taught(job.lesson, command, files)
        if not (files / "recipe.json").exists():
            raise RuntimeError(told)
        (files / "rows.csv").write_text("\n".join(lines))
        ran = subprocess.run([*command, "--max-failures=99"], cwd=files, capture_output=True, text=True)
        if ran.returncode > 1:
            raise RuntimeError(ran.stderr)
        results = {line["row"]: line for line in map(json.loads, (files / "results.jsonl").read_text().splitlines())}
    after = job.read(folder)
    counts: Counter[str] = Counter()
    for number, (line, key, expected) in enumerate(job.rows[1:], start=2):
        was, now = ([record for own, record in records if own == key] for records in (before, after))
        found = verdict(expected, was, now, results[number])
        counts[found] += 1
        if found != "right":
            print(f"{found}: {line}: {now}: {results[number]['message']}", file=sys.stderr)
    keys = {key for _, key, _ in job.rows}
    counts["wrong"] += len({key for key, _ in set(before) ^ set(after)} - keys)
    return counts


def main() -> None:
    names = [name for name in sys.argv[1:] if name != "--serve"] or APPLICATIONS
    rows = []
    for name in names:
        application = importlib.import_module(f"office.{name}")
        with tempfile.TemporaryDirectory() as data, application.serving(folder := Path(data)) as origin:
            login = []
            if application.SIGN_IN:
                page, lesson = application.SIGN_IN
                login = [f"--login={folder}/login.json"]
                flags = ["--set=instruction=Sign in.", f"--secret=PW@{origin}", "--save-login=login.json"]
                taught(lesson, [BUCLE, "run", "task", "--url", origin + page, "--strict-network", *flags], folder)
            if "--serve" in sys.argv:
                input(f"{origin} {' '.join(login)}\nEnter ends it.")
                return
            for job in application.JOBS:
                counts = run_job(job, origin, folder, login)
                rows.append([name, job.name, *(counts[found] for found in VERDICTS)])
    table(["Application", "Job", "Right", "Stopped", "Rightly refused", "Wrong"], rows)


if __name__ == "__main__":
    main()
