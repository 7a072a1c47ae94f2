"""Rows per minute in three applications, against a Playwright script for each job, and memory over 1,000 small rows.

Name applications to run only those.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import psutil
from office import query, trac
from playwright.sync_api import expect, sync_playwright
from stage import BUCLE, CHROMIUM, Stage, memory, table
from tokens import PASSWORD, SIGN_IN, serving

ROWS = 30
ROUNDS = 3
JOBS = [1, 3]
MANY_ROWS = 1000

Row = dict[str, str]


@dataclass(frozen=True)
class Form:
    serve: Callable[[Path], AbstractContextManager[str]]
    path: str
    #: For each column, what a model calls its field, and the script's selector for it.
    fields: dict[str, tuple[str, str]]
    button: str
    #: Shows the row's name once it is saved.
    confirmation: str
    database: str
    names: str


FORMS = {
    "django": Form(
        lambda folder: serving("django", str(folder)),
        "/admin/shop/customer/add/",
        {"name": ("Name", "#id_name"), "email": ("Email", "#id_email"), "city": ("City", "#id_city")},
        "Save",
        ".messagelist",
        "data.db",
        "SELECT name FROM shop_customer",
    ),
    "gitea": Form(
        lambda folder: serving("gitea", str(folder)),
        "/ann/widgets/issues/new",
        {"name": ("Title", "#issue_title"), "text": ("Leave a comment", "textarea[name=content]")},
        "Create Issue",
        "#issue-title-display",
        "data.db",
        "SELECT name FROM issue",
    ),
    "trac": Form(
        trac.serving,
        "/newticket",
        {"name": ("Summary", "#field-summary"), "text": ("Description", "#field-description")},
        "Create ticket",
        "#ticket:not(.ticketdraft) .summary",
        "site/db/trac.db",
        "SELECT summary FROM ticket",
    ),
}


def new_rows(columns: list[str], count: int) -> list[Row]:
    tag = time.monotonic_ns()
    values = {"name": "Firm {} no {}", "email": "m{}.{}@example.test", "city": "Oslo", "text": "Call {}/{} back."}
    return [{column: values[column].format(tag, number) for column in columns} for number in range(count)]


def run_scripted(folder: Path, url: str, moves: list[tuple[str, str, str | None]], flags: list[str]) -> None:
    replies = [json.dumps({"action": action, "target": target, "value": value}) for action, target, value in moves]
    with Stage(lambda number, _: [*replies, '{"action": "done"}'][number]) as stage:
        command = [BUCLE, "run", "task", "--url", url, *flags, *stage.model_flags]
        subprocess.run(command, cwd=folder, env={**os.environ, "PW": PASSWORD}, check=True, capture_output=True)


def sign_in_and_learn(folder: Path, name: str, origin: str) -> list[str]:
    """Returns the job's flags."""
    form = FORMS[name]
    (folder / "login.json").write_text('{"cookies": [], "origins": []}')
    instruction = "Add " + ", ".join("{{" + column + "}}" for column in form.fields)
    job = [f"--set=instruction={instruction}.", *["--login=login.json"] * (name in SIGN_IN)]
    if name in SIGN_IN:
        signing_in = [("type", "Username", "ann"), ("type", "Password", "{{PW}}"), ("press", "Password", "Enter")]
        flags = ["--set=instruction=Sign in.", f"--secret=PW@{origin}", "--save-login=login.json"]
        run_scripted(folder, origin + SIGN_IN[name], list(signing_in), flags)
    [row] = new_rows(list(form.fields), 1)
    adding = [*(("type", form.fields[column][0], value) for column, value in row.items()), ("click", form.button, None)]
    parameters = [f"--param={column}={value}" for column, value in row.items()]
    run_scripted(folder, origin + form.path, adding, [*job, "--recipe=recipe.json", *parameters])
    return ["--url", origin + form.path, *job]


def start_batch(folder: Path, job: list[str], rows: list[Row], jobs: int) -> subprocess.Popen[bytes]:
    (folder / "rows.jsonl").write_text("\n".join(map(json.dumps, rows)))
    (folder / "results.jsonl").write_text("")
    files = ["--recipe=recipe.json", "--rows=rows.jsonl", "--results=results.jsonl"]
    command = [BUCLE, "batch", "task", *job, f"--jobs={jobs}", *files]
    return subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def finish_batch(batch: subprocess.Popen[bytes]) -> None:
    if batch.wait() != 0:
        raise RuntimeError("not every row is done")


def by_script(folder: Path, origin: str, form: Form, rows: list[Row]) -> None:
    """What a person would write: one page for all rows, and a look at each row's confirmation."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-background-networking"])
        page = browser.new_page(storage_state=folder / "login.json", viewport={"width": 1280, "height": 900})
        for row in rows:
            page.goto(origin + form.path)
            for column, value in row.items():
                page.locator(form.fields[column][1]).fill(value)
            page.get_by_role("button", name=form.button, exact=True).click()
            expect(page.locator(form.confirmation)).to_contain_text(row["name"])
        browser.close()


def by_batch(folder: Path, job: list[str], jobs: int, rows: list[Row]) -> None:
    finish_batch(start_batch(folder, job, rows, jobs))


def processor_time() -> float:
    """Of the whole machine, so with the application's."""
    times = psutil.cpu_times()
    return float(times.user + times.system)


def with_ratios(ways: list[list[float]]) -> list[str]:
    """Each ratio is the median of those within a round, since a shared machine's speed drifts."""
    script, *batches = ways
    cells = [f"{statistics.median(script):.0f}"]
    for batch in batches:
        ratio = statistics.median(ours / theirs for ours, theirs in zip(batch, script, strict=True))
        cells.append(f"{statistics.median(batch):.0f} ({ratio:.2f})")
    return cells


def compare_speed(name: str) -> list[str]:
    form = FORMS[name]
    with tempfile.TemporaryDirectory() as scratch, form.serve(folder := Path(scratch)) as origin:
        job = sign_in_and_learn(folder, name, origin)
        ways = [partial(by_script, folder, origin, form), *(partial(by_batch, folder, job, jobs) for jobs in JOBS)]
        rates: list[list[float]] = [[] for _ in ways]
        costs: list[list[float]] = [[] for _ in ways]
        for _ in range(ROUNDS):
            for enter, rate, cost in zip(ways, rates, costs, strict=True):
                rows = new_rows(list(form.fields), ROWS)
                began, spent = time.monotonic(), processor_time()
                enter(rows)
                rate.append(60 * ROWS / (time.monotonic() - began))
                cost.append(1000 * (processor_time() - spent) / ROWS)
                saved = [key for key, _ in query(folder, form.names, form.database)]
                if any(saved.count(row["name"]) != 1 for row in rows):
                    raise RuntimeError("a row is missing, or was entered twice")
    return [name, *with_ratios(rates), *with_ratios(costs)]


def watch_memory(folder: Path, origin: str) -> None:
    """The median of the samples within 50 rows of each mark, since contexts come and go."""
    instruction = "--set=instruction=Enter {{name}}."
    run_scripted(
        folder, origin + "/form", [("type", "Name", "Ada")], [instruction, "--param=name=Ada", "--recipe=recipe.json"]
    )
    marks = [100, MANY_ROWS // 2, MANY_ROWS]
    samples = []
    batch = start_batch(folder, ["--url", origin + "/form", instruction], new_rows(["name"], MANY_ROWS + 60), jobs=3)
    while (done := (folder / "results.jsonl").read_text().count('"status":"done"')) <= MANY_ROWS + 50:
        if batch.poll() is not None:
            break
        samples.append((done, memory(batch.pid), memory(batch.pid, browsers=True)))
        time.sleep(0.5)
    finish_batch(batch)
    rows = []
    for mark in marks:
        _, host, browser = zip(*(sample for sample in samples if abs(sample[0] - mark) <= 50), strict=True)
        rows.append([mark, f"{statistics.median(host):.0f}", f"{statistics.median(browser):.0f}"])
    table(["Rows done", "Host, MB", "Browser, MB"], rows)


def main() -> None:
    batches = [f"`--jobs {jobs}`" for jobs in JOBS]
    headings = ["Application", "Script, rows per minute", *batches, "Script, processor ms per row", *batches]
    table(headings, [compare_speed(name) for name in sys.argv[1:] or FORMS])
    if not sys.argv[1:]:
        with tempfile.TemporaryDirectory() as name, Stage(lambda *_: "") as stage:
            watch_memory(Path(name), stage.url)


if __name__ == "__main__":
    main()
