"""Gives `task` the tasks of MiniWoB++ with a real model. Each page scores its own episode.

All arguments but these go to `bucle run`, as in `--model-url http://127.0.0.1:8080/v1 --model smol`:
  --practice   the tasks on which the prompt may be improved, in place of those that are reported
  --seeds=N    episodes for each task [default: 1]
  --only=A,B   just these tasks
  --goal=FILE  another build of `task`, or a goal of yours that takes an `instruction`
"""

import argparse
import importlib.util
import json
import subprocess
import sys
import threading
import time
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from queue import Empty, Queue
from urllib.parse import parse_qs, urlsplit

from stage import BUCLE, table

# Tasks that can be done from text alone. No kind of page is in both lists.
REPORTED = """
    button-delay buy-ticket choose-list click-button click-button-sequence click-checkboxes click-checkboxes-transfer
    click-collapsible click-dialog click-dialog-2 click-link click-scroll-list click-test click-test-2 click-widget
    copy-paste enter-date enter-password enter-time find-word focus-text focus-text-2 multi-layouts multi-orderings
    odd-or-even read-table search-engine sign-agreement simple-algebra simple-arithmetic use-autocomplete use-spinner
"""
PRACTICE = """
    click-option click-tab click-tab-2 email-inbox-delete enter-text enter-text-2 form-sequence-3 login-user
    navigate-tree phone-book scroll-text social-media text-transform
"""
MAX_CALLS = 4
# It starts the episode with its seed and no clock, hides the score board, and reports the score.
HOOK = """<style>#reward-display, #click-canvas { display: none }</style><script>
addEventListener("load", () => {
  Math.seedrandom(location.search);
  core.EPISODE_MAX_TIME = 3.6e6;
  core.startEpisodeReal();
  const end = core.endEpisode;
  core.endEpisode = (...given) => { end(...given); fetch("/score?raw=" + WOB_RAW_REWARD_GLOBAL) };
});
</script>"""

scores: Queue[float] = Queue()


class Pages(SimpleHTTPRequestHandler):
    def do_GET(self) -> None:
        address = urlsplit(self.path)
        if address.path == "/score":
            scores.put(float(parse_qs(address.query)["raw"][0]))
            self.send_error(410)
        elif address.path.endswith(".html"):
            self.send_response(200)
            self.send_header("Content-Type", "text/html; charset=utf-8")
            self.end_headers()
            self.wfile.write(Path(self.translate_path(address.path)).read_bytes() + HOOK.encode())
        else:
            super().do_GET()

    def log_message(self, *_: object) -> None:
        pass


def instruction_at(url: str) -> str:
    settings = ["--set=item=#wrap", '--set=fields={"text": "#query"}', "--set=max_records=1"]
    ran = subprocess.run([BUCLE, "run", "extract", "--url", url, "--json", *settings], capture_output=True, check=True)
    return str(json.loads(ran.stdout)["records"][0]["text"])


def episode(url: str, goal: str, flags: list[str]) -> bool:
    """It ends when the page gives a score, or when the run does. Only a full score counts."""
    instruction = instruction_at(url)
    print(f"\n{url}: {instruction}", file=sys.stderr, flush=True)
    command = [BUCLE, "run", goal, "--url", url, f"--set=instruction={instruction}", "--strict-network"]
    with subprocess.Popen([*command, f"--max-model-calls={MAX_CALLS}", *flags], stdout=sys.stderr) as run:
        while run.poll() is None and scores.empty():
            time.sleep(0.02)
        run.terminate()
    try:
        score = scores.get(timeout=0.3)
    except Empty:
        score = 0
    while not scores.empty():
        scores.get()
    print(f"score: {score}", file=sys.stderr, flush=True)
    return score == 1


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__, allow_abbrev=False)
    parser.add_argument("--practice", action="store_true")
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--only")
    parser.add_argument("--goal", default="task")
    own, flags = parser.parse_known_args()
    package = importlib.util.find_spec("miniwob")
    assert package and package.origin
    handler = partial(Pages, directory=str(Path(package.origin).parent / "html"))
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        solved = {}
        for task in own.only.split(",") if own.only else (PRACTICE if own.practice else REPORTED).split():
            page = f"http://127.0.0.1:{server.server_port}/miniwob/{task}.html"
            solved[task] = sum(episode(f"{page}?seed={seed}", own.goal, flags) for seed in range(own.seeds))
    rows = [[task, f"{count} of {own.seeds}"] for task, count in solved.items()]
    table(["Task", "Solved"], [*rows, ["all", f"{sum(solved.values())} of {len(solved) * own.seeds}"]])


if __name__ == "__main__":
    main()
