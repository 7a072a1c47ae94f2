"""How Bucle's memory grows with a run's length, and its time with a page's size."""

import json
import re
import subprocess
import tempfile
import time
from pathlib import Path
from statistics import median

from stage import BUCLE, Json, Stage, journal, memory, table, warm_browser
from websockets.sync.client import connect


def start(stage: Stage, goal: str, path: str, *flags: str) -> "subprocess.Popen[bytes]":
    command = [BUCLE, "run", goal, "--url", stage.url + path, *stage.model_flags, "--max-steps", "600", *flags]
    return subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def finish(process: "subprocess.Popen[bytes]") -> None:
    if process.wait(900):
        raise RuntimeError(f"{process.args!r} failed")


def memory_at(pages: tuple[int, int], goal: str, *flags: str) -> list[str]:
    def script(number: int, _: Json) -> str:
        return json.dumps({"action": "click" if number < pages[1] else "done", "target": "Next"})

    with Stage(script) as stage:
        process, readings = start(stage, goal, f"/quotes?last={pages[1] + 1}", *flags), []
        for page in pages:
            while len(stage.visits) < page and process.poll() is None:
                time.sleep(0.01)
            readings.append(f"{memory(process.pid):.1f} MB at step {page}")
        finish(process)
    return [goal, *readings]


def observing(path: str) -> float:
    """Milliseconds for the first reading of a page, with its outline."""
    return float(median(first_reading(path) for _ in range(5)))


def first_reading(path: str) -> float:
    with (
        tempfile.TemporaryDirectory() as trace,
        Stage(lambda *_: json.dumps({"action": "done"})) as stage,
    ):
        finish(start(stage, "task", path, "--set", "instruction=Look.", "--trace", trace))
        return float(sum(event["ms"] for event in journal(trace) if event["type"] == "answer" and event["step"] == 1))


def bare_snapshot(path: str) -> float:
    """Milliseconds until Chromium has handed over its snapshot of the page, with nothing done about it."""
    styles = "display visibility opacity cursor overflow position clip clip-path contain white-space-collapse color"
    order = {"computedStyles": [*styles.split(), "background-color", "background-image"], "includePaintOrder": True}
    with (
        Stage(lambda *_: "") as stage,
        warm_browser() as endpoint,
        connect(endpoint, max_size=None, compression=None) as socket,
    ):

        def call(method: str, params: Json, **session: str) -> str:
            socket.send(json.dumps({"id": 1, "method": method, "params": params, **session}))
            while not (text := str(socket.recv())).startswith('{"id":1,'):
                pass
            return text

        times = []
        for _ in range(3):
            target = json.loads(call("Target.createTarget", {"url": "about:blank"}))["result"]
            session = json.loads(call("Target.attachToTarget", {**target, "flatten": True}))["result"]
            call("Page.navigate", {"url": stage.url + path}, **session)
            loaded = (
                "new Promise((go) => { const look = () => document.readyState == 'complete' ? requestAnimationFrame("
            )
            loaded += "() => setTimeout(go)) : setTimeout(look, 20); look() })"
            call("Runtime.evaluate", {"expression": loaded, "awaitPromise": True}, **session)
            started = time.monotonic()
            call("DOMSnapshot.captureSnapshot", order, **session)
            times.append(1000 * (time.monotonic() - started))
            call("Target.closeTarget", target)
    return median(times)


def peak_memory(path: str) -> float:
    """The host's, in MB, over a run that reads the page once."""
    with Stage(lambda *_: json.dumps({"action": "done"})) as stage:
        process, peak = start(stage, "task", path, "--set", "instruction=Look."), 0
        while process.poll() is None:
            found = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())
            peak = int(found[1]) if found else peak
            time.sleep(0.05)
        finish(process)
    return peak / 1000


def extracting(rows: int) -> None:
    fields = {name: f"td:nth-child({column})" for column, name in enumerate(["id", "name", "street", "sum"], 1)}
    selectors = ["--set", "item=tr:has(td)", "--set", f"fields={json.dumps(fields)}"]
    with tempfile.TemporaryDirectory() as folder, Stage(lambda *_: "") as stage:
        out = Path(folder, "records.jsonl")
        started = time.monotonic()
        finish(start(stage, "extract", f"/table?rows={rows}", *selectors, "--out", str(out)))
        seconds = time.monotonic() - started
        if [json.loads(line)["id"] for line in out.read_text().splitlines()] != [str(row) for row in range(rows)]:
            raise RuntimeError("`extract` did not give every row")
    print(f"`extract` reads {rows} rows of {len(fields)} fields in {seconds:.0f} s.")


def main() -> None:
    subprocess.run([BUCLE, "plugin", "list"], check=True, stdout=subprocess.DEVNULL)
    selectors = ["--set", "item=.quote", "--set", 'fields={"text": ".text"}', "--out", "/dev/null"]
    rows = [memory_at((50, 500), "task", "--set", "instruction=Go on."), memory_at((5, 50), "extract", *selectors)]
    table(["Goal", "Host memory", "Later"], rows)
    rows = []
    pages = [("/app?controls=", 2000), ("/nested?depth=", 100), ("/table?rows=", 5000), ("/prose?kilobytes=", 800)]
    for path, size in pages:
        small, large = observing(f"{path}{size}"), observing(f"{path}{10 * size}")
        bare = [bare_snapshot(f"{path}{size}"), bare_snapshot(f"{path}{10 * size}")]
        rows.append(
            [f"{path}{size}", f"{small:.0f}", f"{large:.0f}", f"{large / small:.1f}", *(f"{ms:.0f}" for ms in bare)]
        )
    table(["Page", "Reading, ms", "With ten times as much", "Ratio", "Chromium alone", "With ten times as much"], rows)
    print(f"Reading 50,000 rows takes the host {peak_memory('/table?rows=50000'):.0f} MB.")
    extracting(50_000)
    with (
        tempfile.TemporaryDirectory() as trace,
        Stage(lambda n, _: json.dumps({"action": "click" if n < 24 else "done", "target": "Next"})) as stage,
    ):
        finish(
            start(stage, "task", "/quotes", "--set", "instruction=Go on.", "--policy", "read-only", "--trace", trace)
        )
        started = time.monotonic()
        subprocess.run([BUCLE, "replay", trace], check=True, stdout=subprocess.DEVNULL)
        print(f"A 25-step trace replays in {1000 * (time.monotonic() - started):.0f} ms.")


if __name__ == "__main__":
    main()
