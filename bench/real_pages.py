"""A scroll step on real pages, against a Playwright loop with an ARIA snapshot: real_pages.py [ROUNDS [SITE...]]."""

import json
import subprocess
import sys
from itertools import pairwise
from pathlib import Path
from statistics import geometric_mean, median

from stage import BUCLE, Json, Stage, spread, table, warm_browser
from tokens import PASSWORD, SIGN_IN, serving

PAGES = {
    "manual": [
        "/book/ch04-01-what-is-ownership.html",
        "/std/collections/struct.HashMap.html",
        "/std/vec/struct.Vec.html",
    ],
    "django": ["/admin/shop/invoice/"],
    "gitea": ["/ann/widgets/issues"],
    "datasette": ["/data/parcels"],
}
SCROLLS = 10


def scroll_steps(loop: str, site: str, origin: str, page: str) -> list[float]:
    sign_in = [("type", "Username", "ann"), ("type", "Password", PASSWORD), ("press", None, "Enter")]
    opening = [*sign_in, ("navigate", None, origin + page)] if site in SIGN_IN else []
    # The applications' pages are too short for more than a screen or two.
    ways = ["down"] * SCROLLS if site == "manual" else ["down", "up"] * (SCROLLS // 2)
    moves = [*opening, *(("scroll", None, way) for way in ways), ("done", None, None)]

    def script(number: int, _: Json) -> str:
        return json.dumps(dict(zip(["action", "target", "value"], moves[number], strict=True)))

    with warm_browser() as endpoint, Stage(script) as stage:
        start = origin + SIGN_IN.get(site, page)
        command = [sys.executable, str(Path(__file__).with_name("rivals.py")), loop, endpoint, start, f"{stage.url}/v1"]
        if loop == "task":
            flags = ["--set", "instruction=Look.", "--max-stalls", "20", "--browser", endpoint, *stage.model_flags]
            command = [BUCLE, "run", "task", "--url", start, *flags]
        ran = subprocess.run(command, capture_output=True, text=True)
        if ran.returncode or "does not scroll" in ran.stderr:
            raise RuntimeError(f"{loop} did not scroll {page}:\n{ran.stderr[-3000:]}")
    return [later.at - earlier.at for earlier, later in pairwise(stage.asks[len(opening) :])]


def compare(rounds: int, sites: list[str]) -> None:
    rows = []
    ratios: dict[str, list[float]] = {"the manual": [], "the applications": []}
    for site in sites:
        with serving(site) as origin:
            for page in PAGES[site]:
                steps: dict[str, list[float]] = {"aria": [], "task": []}
                for loop in list(steps) * rounds:
                    steps[loop] += scroll_steps(loop, site, origin, page)
                ratio = median(steps["task"]) / median(steps["aria"])
                ratios["the manual" if site == "manual" else "the applications"].append(ratio)
                rows.append([site, f"`{page}`", spread(steps["aria"]), spread(steps["task"]), f"{ratio:.2f}"])
    table(["Site", "Page", "Playwright, ms", "`task`, ms", "Ratio"], rows)
    for group, some in ratios.items():
        if some:
            print(f"The geometric mean over {group} is {geometric_mean(some):.2f}.")


if __name__ == "__main__":
    compare(int(sys.argv[1]) if sys.argv[1:] else 3, sys.argv[2:] or list(PAGES))
