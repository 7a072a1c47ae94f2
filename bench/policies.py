"""What `no-writes` adds to a step on real pages. Each step loads a page, so all its requests are judged."""

import json
import os
import statistics
import subprocess
from itertools import pairwise

from stage import BUCLE, Json, Stage, table
from tokens import PAGES, PASSWORD, SIGN_IN, serving

ROUNDS = 4
LAPS = 4


def lap_times(name: str, origin: str, flags: list[str]) -> list[float]:
    """The mean step of each lap through an application's pages but the first, which fills the browser's cache."""
    pages = PAGES[name]
    sign_in = [("type", "Username", "ann"), ("type", "Password", "{{PW}}"), ("press", None, "Enter")]
    moves = [*sign_in * (name in SIGN_IN), *(("navigate", None, page) for page in pages * LAPS), ("done", None, None)]

    def script(number: int, _: Json) -> str:
        return json.dumps(dict(zip(["action", "target", "value"], moves[number], strict=True)))

    with Stage(script) as stage:
        access = ["--url", origin + SIGN_IN.get(name, "/"), "--secret", f"PW@{origin}", "--strict-network"]
        command = [BUCLE, "run", "task", "--set", "instruction=Look.", *access, *flags, *stage.model_flags]
        subprocess.run(command, env={**os.environ, "PW": PASSWORD}, check=True, capture_output=True)
    lap_ends = [ask.at for ask in stage.asks][-1 - len(pages) * (LAPS - 1) :: len(pages)]
    return [(end - start) / len(pages) for start, end in pairwise(lap_ends)]


def main() -> None:
    rows = []
    for name in PAGES:
        guarded = ["--policy", "no-writes", "--policy-set", f"no-writes.reads={SIGN_IN.get(name, '/')}"]
        plain: list[float] = []
        judged: list[float] = []
        with serving(name) as origin:
            for _ in range(ROUNDS):
                plain += lap_times(name, origin, [])
                judged += lap_times(name, origin, guarded)
        without, with_it = statistics.median(plain), statistics.median(judged)
        rows.append([name, f"{1000 * without:.0f} ms", f"{1000 * with_it:.0f} ms", f"{with_it / without - 1:+.0%}"])
    table(["Application", "Step with no policy", "With `no-writes`", "Cost"], rows)


if __name__ == "__main__":
    main()
