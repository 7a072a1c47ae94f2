"""Teaches three jobs in each application, runs their sheets with no model, and judges each row by the database.

Name applications to run only those. With `--serve`, the one that is named is only served, to teach a new job in.
With `--permits`, each sheet runs under the permit that its first row taught.
"""

import importlib
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from office import PASSWORD, Job, Record
from stage import BUCLE, Json, Stage, table

APPLICATIONS = ["trac", "wagtail", "roundcube", "redmine", "tryton", "wordpress", "directus", "roundup"]
COLUMNS = ["right", "stopped", "refused", "wrong", "seconds"]


def with_marks(reply: Json, request: Json) -> str:
    """Marks depend on how far a page had drawn itself, so a target may quote the outline in their place.

    `[] link "Edit"` is the first such link, and `City…[] textbox` the first field after that word.
    """
    prompt = json.dumps(request["messages"][-1], ensure_ascii=False).partition("Outline:")[2]

    def mark(target: re.Match[str]) -> str:
        pattern = re.escape(target[1]).replace("…", ".*?").replace(r"\[\]", r"\[(\d+)\]")
        found = re.search(pattern, prompt)
        return f'"target": {found[1]}' if found else target[0]

    text = json.dumps(reply, ensure_ascii=False)
    return re.sub(r'"target": "((?:[^"\\]|\\.)*\[\] (?:[^"\\]|\\.)*)"', mark, text)


def taught(lesson: Sequence[Json], command: list[str], folder: Path) -> str:
    replies = [*lesson, {"action": "done"}]
    with Stage(lambda number, request: with_marks(replies[min(number, len(lesson))], request)) as stage:
        env = {**os.environ, "PW": PASSWORD}
        ran = subprocess.run([*command, *stage.model_flags], cwd=folder, env=env, capture_output=True, text=True)
    if ran.returncode != 0:
        raise RuntimeError(ran.stderr + ran.stdout)
    return ran.stderr


def signed_in(sign_in: tuple[str, Sequence[Json]] | None, origin: str, folder: Path) -> list[str]:
    """The flags for a fresh login. Some sites change their token as it is used, so a saved one serves one batch."""
    if not sign_in:
        return []
    page, lesson = sign_in
    flags = ["--set=instruction=Sign in.", f"--secret=PW@{origin}", "--save-login=login.json"]
    taught(lesson, [BUCLE, "run", "task", "--url", origin + page, "--strict-network", *flags], folder)
    return [f"--login={folder}/login.json"]


def verdict(expected: Record | None, before: list[Record], after: list[Record], result: Json) -> str:
    """A row is wrong if the data is, or if its result says something untrue of the data."""
    is_done = result["status"] == "done"
    if after == before:
        return "wrong" if is_done else "stopped" if expected else "refused"
    if is_done:
        return "right" if after == [expected] else "wrong"
    return "wrong" if result["wrote"] == "no" or len(after) > 1 or not expected else "stopped"


def run_job(job: Job, origin: str, folder: Path, sign_in: Callable[[], list[str]]) -> Counter[str]:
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
        ]
        command += ["--strict-network", "--recipe=recipe.json", "--rows=rows.csv", "--results=results.jsonl"]
        lines = [job.header, *(line for line, _, _ in job.rows)]
        (files / "rows.csv").write_text("\n".join(lines[:2]))
        told = taught(job.lesson, [*command, *sign_in(), "--save-permit=permit.json"], files)
        if not (files / "recipe.json").exists():
            raise RuntimeError(told)
        (files / "rows.csv").write_text("\n".join(lines))
        command += [*sign_in(), "--max-failures=99", *["--permit=permit.json"] * ("--permits" in sys.argv)]
        began = time.monotonic()
        ran = subprocess.run(command, cwd=files, capture_output=True, text=True)
        counts = Counter({"seconds": round(time.monotonic() - began)})
        if ran.returncode > 1:
            raise RuntimeError(ran.stderr)
        return counts + judged(job, before, job.read(folder), files / "results.jsonl")


def judged(job: Job, before: list[tuple[str, Record]], after: list[tuple[str, Record]], file: Path) -> Counter[str]:
    """The first row is the lesson, and is not counted."""
    results = {line["row"]: line for line in map(json.loads, file.read_text().splitlines())}
    counts: Counter[str] = Counter()
    for number, (line, key, expected) in enumerate(job.rows[1:], start=2):
        was, now = ([record for own, record in records if own == key] for records in (before, after))
        found = verdict(expected, was, now, results[number])
        counts[found] += 1
        for refusal in results[number].get("refused", []):
            print(f"not sent: {line}: {refusal['what']}: {refusal['why']}", file=sys.stderr)
        if found != "right":
            print(f"{found}: {line}: {now}: {results[number]['message']}", file=sys.stderr)
    keys = {key for _, key, _ in job.rows}
    counts["wrong"] += len({key for key, _ in set(before) ^ set(after)} - keys)
    return counts


def main() -> None:
    names = [name for name in sys.argv[1:] if not name.startswith("--")] or APPLICATIONS
    rows = []
    for name in names:
        application = importlib.import_module(f"office.{name}")
        with tempfile.TemporaryDirectory() as data, application.serving(folder := Path(data)) as origin:
            sign_in = partial(signed_in, application.SIGN_IN, origin, folder)
            if "--serve" in sys.argv:
                input(f"{origin} {' '.join(sign_in())}\nEnter ends it.")
                return
            for job in application.JOBS:
                counts = run_job(job, origin, folder, sign_in)
                rows.append([name, job.name, *(counts[found] for found in COLUMNS)])
    table(["Application", "Job", "Right", "Stopped", "Rightly refused", "Wrong", "Seconds"], rows)


if __name__ == "__main__":
    main()
