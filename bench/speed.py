"""Time per step for Bucle and its rivals: speed.py [ROUNDS [LOOP...]].

A step runs from one model request to the next.
"""

import json
import re
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from statistics import mean, median

from real_pages import PAGES, compare
from stage import BUCLE, FIELDS, Json, Stage, delayed, journal, memory, spread, table, warm_browser

Move = tuple[str, str]

ROUND_TRIP = 0.05
NEXT: Move = ("click", "Next")
WORKLOADS: dict[str, tuple[str, list[Move]]] = {
    "paging": ("/quotes?last=9", [NEXT] * 8),
    "form": ("/form", [*(("type", name) for name in FIELDS), ("click", "Send")]),
    "app": ("/app", [NEXT] * 3),
}
RIVALS = ["baseline", "browser-use", "bare CDP"]
POLICIES = "--policy read-only --policy no-payments --policy stop-when --policy-set stop-when.text=Never"
# `task` in these forms is measured on paging only.
VARIANTS = {"task, traced": "", "task, 3 policies": POLICIES, "task, own browser": ""}


@dataclass
class Samples:
    steps: list[float] = field(default_factory=list)
    starts: list[float] = field(default_factory=list)
    sizes: list[int] = field(default_factory=list)
    memories: list[float] = field(default_factory=list)
    calls: int = 0
    events: list[Json] = field(default_factory=list)


def browser_use_reply(move: Move | None, request: Json) -> str:
    """Finds the element's number in the prompt, as a model would, and scrolls if it is not listed."""
    action: Json = {"done": {"text": "done", "success": True}}
    if move:
        verb, name = move
        contents = [message["content"] for message in request["messages"][1:]]
        prompt = "".join(it if isinstance(it, str) else "".join(part.get("text", "") for part in it) for it in contents)
        found = re.search(
            rf"\[(\d+)\]<input[^>]*name={name}" if verb == "type" else rf"\[(\d+)\]<[^>]*>\s*{name}\b", prompt
        )
        if not found:
            action = {"scroll": {"down": True, "pages": 2}}
        elif verb == "type":
            action = {"input": {"index": int(found[1]), "text": "value"}}
        else:
            action = {"click": {"index": int(found[1])}}
    return json.dumps({"evaluation_previous_goal": "", "memory": "", "next_goal": "", "action": [action]})


def reply(loop: str, move: Move | None, request: Json) -> str:
    if loop == "browser-use":
        return browser_use_reply(move, request)
    verb, name = move or ("done", None)
    author = "Albert Einstein" if move else "Ada Lovelace"
    return json.dumps({"first_quote_author": author, "action": verb, "target": name, "value": "value"})


def command(loop: str, endpoint: str, stage: Stage, url: str, trace: str) -> list[str]:
    if loop in RIVALS:
        return [sys.executable, str(Path(__file__).with_name("rivals.py")), loop, endpoint, url, f"{stage.url}/v1"]
    flags = [*stage.model_flags, "--max-steps", "50", *VARIANTS.get(loop, "").split()]
    flags += ["--set", "instruction=Go on."] * loop.startswith("task")
    flags += ["--browser", endpoint] * (loop != "task, own browser")
    flags += ["--trace", trace] * (loop in ("task, traced", "task, 3 policies"))
    return [BUCLE, "run", loop.split(",")[0], "--url", url, *flags]


def measure(loop: str, workload: str, endpoint: str, samples: Samples) -> None:
    path, moves = WORKLOADS[workload]
    left = list(moves)
    scrolls: set[int] = set()

    def script(number: int, request: Json) -> str:
        if not left:
            samples.memories.append(memory(process.pid))
        answer = reply(loop, left[0] if left else None, request)
        if '"scroll"' in answer:
            scrolls.add(number)
        elif left:
            left.pop(0)
        return answer

    with Stage(script) as stage, tempfile.TemporaryDirectory() as trace, tempfile.TemporaryFile("w+") as log:
        started = time.monotonic()
        process = subprocess.Popen(command(loop, endpoint, stage, stage.url + path, trace), stdout=log, stderr=log)
        exit_status = process.wait(600)
        proof = {"paging": "page=9", "form": "Phone=value", "app": "/seen"}[workload]
        if exit_status or sum(proof in visit for visit in stage.visits) < (4 if workload == "app" else 1):
            log.seek(0)
            raise RuntimeError(f"{loop} did not do the {workload} workload:\n{log.read()[-3000:]}")
        # A step that only scrolls is left out of the timing, which favours the loop that needs it.
        samples.steps += [b.at - a.at for n, (a, b) in enumerate(pairwise(stage.asks)) if n not in scrolls]
        samples.starts.append(stage.asks[0].at - started)
        samples.sizes += [ask.size for ask in stage.asks]
        samples.calls = len(stage.asks)
        if Path(trace, "journal.jsonl").exists():
            samples.events += [event for event in journal(trace) if 1 < event["step"] <= len(moves)]


def report(results: dict[tuple[str, str, str], Samples]) -> None:
    def step(workload: str, place: str, loop: str) -> float:
        return median(results[workload, place, loop].steps or [float("nan")])

    rows = []
    for (workload, place, loop), it in list(results.items()):
        if place == "local":
            cells = [workload, loop]
            for where in ("local", "relay"):
                steps = results[workload, where, loop].steps
                ratio = step(workload, where, loop) / step(workload, where, "baseline")
                cells += [spread(steps), f"{ratio:.2f}"] if steps else ["", ""]
            rows.append([*cells, str(it.calls), f"{median(it.sizes) / 1000:.0f}"])
    table(["Workload", "Loop", "Step, ms", "Ratio", "With 50 ms relay", "Ratio", "Model calls", "kB per call"], rows)

    paging = {loop: it for (workload, place, loop), it in results.items() if (workload, place) == ("paging", "local")}
    rows = [
        [loop, f"{1000 * median(it.starts):.0f}", f"{median(it.memories):.0f}"]
        for loop, it in paging.items()
        if it.steps
    ]
    table(["Loop", "Start to first model request, ms", "Driver memory, MB"], rows)

    if events := results["paging", "local", "task, 3 policies"].events:
        count = sum(event["type"] == "step" for event in events)
        parts = {"Act and settle": "effect", "Read the page": "answer", "Screenshot and marks": "screenshot"}
        parts |= {"Model request": "reply", "Sandbox: goal and three policies": "call"}
        times = {name: sum(it["ms"] for it in events if it["type"] == kind) / count for name, kind in parts.items()}
        # The goal's own time includes the host's search by name, which is counted as reading.
        finding = sum(it["ms"] for it in events if it.get("question", {}).get("about") == "find")
        times["Sandbox: goal and three policies"] -= finding / count
        whole = 1000 * mean(results["paging", "local", "task, 3 policies"].steps)
        table(
            ["Part of a paging step", "ms", "Share"],
            [[name, f"{ms:.1f}", f"{ms / whole:.1%}"] for name, ms in times.items()],
        )
    for loop in ("first-author", "task"):
        added = step("paging", "relay", loop) - step("paging", "local", loop)
        print(f"{loop}: the relay adds {added / ROUND_TRIP:.1f} round trips to a click step")
    print(f"task against browser-use: {step('paging', 'local', 'task') / step('paging', 'local', 'browser-use'):.2f}")


def trace_overhead(pairs: int) -> float:
    """It is small beside the noise between browsers, so runs with and without a trace alternate on one."""
    plain, traced = Samples(), Samples()
    with warm_browser() as endpoint:
        for _ in range(pairs):
            measure("task", "paging", endpoint, plain)
            measure("task, traced", "paging", endpoint, traced)
    return mean(traced.steps) / mean(plain.steps) - 1


def main() -> None:
    rounds = int(sys.argv[1]) if sys.argv[1:] else 3
    loops = sys.argv[2:] or [*RIVALS, "first-author", "task", *VARIANTS]
    results: dict[tuple[str, str, str], Samples] = defaultdict(Samples)
    subprocess.run([BUCLE, "plugin", "list"], check=True, stdout=subprocess.DEVNULL)
    for workload in list(WORKLOADS) * rounds:
        for loop in (loop for loop in loops if workload == "paging" or loop in (*RIVALS, "task")):
            print(workload, loop, file=sys.stderr)
            # A fresh browser each, since some loops leave their tabs open. One page load warms it.
            with warm_browser() as endpoint:
                measure("bare CDP", "form", endpoint, Samples())
                measure(loop, workload, endpoint, results[workload, "local", loop])
                if loop not in VARIANTS:
                    measure(loop, workload, delayed(endpoint, ROUND_TRIP), results[workload, "relay", loop])
    report(results)
    print(f"a trace adds {trace_overhead(8 * rounds):.1%} to the mean step")
    if not sys.argv[2:]:
        compare(rounds, list(PAGES))


if __name__ == "__main__":
    main()
