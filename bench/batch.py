"""Rows per minute in Django admin, against a Playwright script for that job, and memory over 1,000 small rows."""

import json
import os
import re
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from playwright.sync_api import expect, sync_playwright
from stage import BUCLE, CHROMIUM, Stage, memory, table
from tokens import PASSWORD, SIGN_IN, serving

FORM = "/admin/shop/customer/add/"
INSTRUCTION = "instruction=Add the customer {{name}} with {{email}} in {{city}}."
ROWS = 60
ROUNDS = 3
MANY_ROWS = 1000

Row = dict[str, str]


def new_rows(count: int) -> list[Row]:
    tag = time.monotonic_ns()
    return [{"name": f"Firm {tag} no {n}", "email": f"m{tag}.{n}@example.test", "city": "Oslo"} for n in range(count)]


def run_scripted(folder: Path, url: str, moves: list[tuple[str, str, str | None]], flags: list[str]) -> None:
    replies = [json.dumps({"action": action, "target": target, "value": value}) for action, target, value in moves]
    with Stage(lambda number, _: [*replies, '{"action": "done"}'][number]) as stage:
        command = [BUCLE, "run", "task", "--url", url, *flags, *stage.model_flags]
        subprocess.run(command, cwd=folder, env={**os.environ, "PW": PASSWORD}, check=True, capture_output=True)


def sign_in_and_learn(folder: Path, origin: str) -> None:
    signing_in = [("type", "Username", "ann"), ("type", "Password", "{{PW}}"), ("click", "Log in", None)]
    flags = ["--set=instruction=Sign in.", f"--secret=PW@{origin}", "--save-login=login.json"]
    run_scripted(folder, origin + SIGN_IN["django"], signing_in, flags)
    row = {"name": "Ada", "email": "first@example.test", "city": "Turin"}
    adding = [*(("type", name.title(), value) for name, value in row.items()), ("click", "Save", None)]
    parameters = [f"--param={name}={value}" for name, value in row.items()]
    flags = ["--set", INSTRUCTION, "--login=login.json", "--recipe=recipe.json", *parameters]
    run_scripted(folder, origin + FORM, adding, flags)


def start_batch(folder: Path, job: list[str], rows: list[Row], jobs: int) -> subprocess.Popen[bytes]:
    (folder / "rows.jsonl").write_text("\n".join(map(json.dumps, rows)))
    (folder / "results.jsonl").write_text("")
    files = ["--recipe=recipe.json", "--rows=rows.jsonl", "--results=results.jsonl"]
    command = [BUCLE, "batch", "task", *job, f"--jobs={jobs}", *files]
    return subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def finish_batch(batch: subprocess.Popen[bytes]) -> None:
    if batch.wait() != 0:
        raise RuntimeError("not every row is done")


def by_script(folder: Path, origin: str, rows: list[Row], isolates: bool) -> None:
    """What a person would write. With `isolates`, each row has a context of its own, as in a batch."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM)
        page = None
        for row in rows:
            page = page or browser.new_page(storage_state=folder / "login.json")
            page.goto(origin + FORM)
            for name, value in row.items():
                page.get_by_label(name.title()).fill(value)
            page.get_by_role("button", name="Save", exact=True).click()
            expect(page.locator(".messagelist")).to_contain_text(re.compile("was added successfully"))
            if isolates:
                page.close()
                page = None
        browser.close()


def compare_speed(folder: Path, origin: str) -> None:
    job = ["--url", origin + FORM, "--set", INSTRUCTION, "--login=login.json"]
    ways: dict[str, Callable[[list[Row]], None]] = {
        "Playwright, a context per row": lambda rows: by_script(folder, origin, rows, isolates=True),
        "Playwright, one page for all rows": lambda rows: by_script(folder, origin, rows, isolates=False),
        "`bucle batch`": lambda rows: finish_batch(start_batch(folder, job, rows, jobs=1)),
        "`bucle batch --jobs 3`": lambda rows: finish_batch(start_batch(folder, job, rows, jobs=3)),
    }
    rates: dict[str, list[float]] = {name: [] for name in ways}
    for _ in range(ROUNDS):
        for name, enter in ways.items():
            began = time.monotonic()
            enter(new_rows(ROWS))
            rates[name].append(60 * ROWS / (time.monotonic() - began))
    medians = {name: statistics.median(each) for name, each in rates.items()}
    base = next(iter(medians.values()))
    table(["Way", "Rows per minute", "Ratio"], [[name, f"{r:.0f}", f"{r / base:.2f}"] for name, r in medians.items()])


def watch_memory(folder: Path, origin: str) -> None:
    """The median of the samples within 50 rows of each mark, since contexts come and go."""
    instruction = "--set=instruction=Enter {{name}}."
    run_scripted(
        folder, origin + "/form", [("type", "Name", "Ada")], [instruction, "--param=name=Ada", "--recipe=recipe.json"]
    )
    marks = [100, MANY_ROWS // 2, MANY_ROWS]
    samples = []
    batch = start_batch(folder, ["--url", origin + "/form", instruction], new_rows(MANY_ROWS + 60), jobs=3)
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
    with tempfile.TemporaryDirectory() as name, serving("django") as origin:
        folder = Path(name)
        sign_in_and_learn(folder, origin)
        compare_speed(folder, origin)
    with tempfile.TemporaryDirectory() as name, Stage(lambda *_: "") as stage:
        watch_memory(Path(name), stage.url)


if __name__ == "__main__":
    main()
