"""Records a job in each application with a real mouse and keyboard, runs the command that `bucle record` prints, and
judges each row by the database. No model and no instruction is given. Name applications to run only those.
"""

import contextlib
import importlib
import json
import os
import shlex
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from applications import COLUMNS, judged
from office import PASSWORD, Job, free_port
from stage import BUCLE, table
from websockets.sync.client import connect

LOCATE = (Path(__file__).parent.parent / "host/tests/apps/locate.js").read_text()


def sign_in(field: str) -> list[str]:
    return [f"click {field}", "type ann", "key Tab", f"type {PASSWORD}", "key Return"]


# Each application's job, by its place, and what the person does for its first row.
SHOWN = {
    "trac": (
        0,
        "click #field-summary; type Replace tonner; key BackSpace BackSpace BackSpace; type er; "
        "click #field-description; type Second floor; click #field-type; type task; key Return; "
        "click #field-priority; key Down Return; click #field-billable; click #field-due; type 2031-03-24; "
        "click h1; click [name=submit]; see .trac-id",
    ),
    "wagtail": (
        0,
        "; ".join(sign_in("#id_username"))
        + "; click #id_old_path; type /old-shop; click #id_is_permanent; click #id_redirect_link; "
        "type https://shop.example/; key Return; see .success",
    ),
    "roundcube": (
        0,
        "; ".join(sign_in("#rcmloginuser"))
        + "; click a.create; click [name=_firstname]; type Nora; key Tab; type Vik; click [name^=_email]; "
        "type nora@example.test; click [name^=_phone]; type +47 555 01; click button|Save; see .confirmation",
    ),
    "redmine": (
        0,
        "; ".join(sign_in("#username"))
        + "; click #issue_tracker_id; type Sup; key Return; wait; click #issue_subject; type Replace toner; "
        "click #issue_priority_id; type Low; key Return; click #issue_assigned_to_id; type Zo; key Return; "
        "click #issue_due_date; key Left Left; type 03242031; click #issue_estimated_hours; type 2.5; "
        "click label|Billable; click [name=commit]; see #flash_notice",
    ),
    "wordpress": (
        0,
        "; ".join(sign_in("#user_login"))
        + "; click #email; type nv@example.test; click #user_login; type nvik; click #first_name; type Nora; "
        "click #send_user_notification; click #role; type Ed; key Return; click #createusersub; see #message",
    ),
}


class Person:
    """Sees where things are through a debugging port of their own, and gives all input through the X server."""

    def __init__(self, display: str, folder: Path) -> None:
        self.port = free_port()
        browser = folder / "browser"
        browser.write_text(f'#!/bin/sh\nexec chromium --remote-debugging-port={self.port} "$@"\n')
        browser.chmod(0o700)
        self.env = {**os.environ, "DISPLAY": display, "BUCLE_CHROMIUM": str(browser), "LC_ALL": "C.UTF-8"}

    def hand(self, *words: object) -> None:
        subprocess.run(["xdotool", *map(str, words)], env=self.env, check=True)

    def locate(self, target: str) -> list[int]:
        params = {"expression": f"{LOCATE}; locate({json.dumps(target)})", "returnByValue": True}
        deadline = time.monotonic() + 60
        while time.monotonic() < deadline:
            with contextlib.suppress(OSError, KeyError, StopIteration):
                tabs = json.load(urllib.request.urlopen(f"http://127.0.0.1:{self.port}/json"))
                with connect(next(tab for tab in tabs if tab["type"] == "page")["webSocketDebuggerUrl"]) as socket:
                    socket.send(json.dumps({"id": 1, "method": "Runtime.evaluate", "params": params}))
                    if point := json.loads(socket.recv(5))["result"]["result"]["value"]:
                        return list(point)
            time.sleep(0.2)
        raise TimeoutError(f"the person does not see {target}")

    def does(self, steps: Sequence[str]) -> None:
        for step in steps:
            verb, _, rest = step.partition(" ")
            if verb == "type":
                self.hand("type", "--delay", 80, rest)
            elif verb == "key":
                self.hand("key", "--delay", 150, *rest.split())
            elif verb == "wait":
                time.sleep(3)
            else:
                self.hand("mousemove", *self.locate(rest), "sleep", 0.5)
                # The page may have moved meanwhile.
                self.hand("mousemove", *self.locate(rest), *["click", 1] * (verb == "click"), "sleep", 0.6)


@contextlib.contextmanager
def screen() -> Iterator[str]:
    command = ["Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-screen", "0", "1400x1100x24"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        try:
            assert server.stdout
            yield ":" + server.stdout.readline().strip()
        finally:
            server.terminate()


def recorded(job: Job, steps: Sequence[str], origin: str, files: Path) -> list[str]:
    """Returns the command that runs the other rows."""
    (files / "rows.csv").write_text("\n".join([job.header, *(line for line, _, _ in job.rows)]))
    command = [BUCLE, "record", "--url", origin + job.page, "--rows=rows.csv", "--recipe=job.json", "--strict-network"]
    with screen() as display:
        person = Person(display, files)
        pipe = subprocess.PIPE
        with subprocess.Popen(command, cwd=files, env=person.env, stdin=pipe, stdout=pipe, text=True) as recording:
            person.does(steps)
            told = recording.communicate("\n")[0]
    print(told, file=sys.stderr)
    if recording.returncode != 0:
        raise RuntimeError("no recipe was saved")
    return shlex.split(told.splitlines()[-1].partition("bucle ")[2])


def run_job(job: Job, steps: Sequence[str], origin: str, folder: Path) -> Counter[str]:
    before = job.read(folder)
    with tempfile.TemporaryDirectory() as name:
        command = [BUCLE, *recorded(job, steps, origin, files := Path(name)), "--max-failures=99"]
        began = time.monotonic()
        subprocess.run(command, cwd=files, env={**os.environ, "PASSWORD": PASSWORD}, capture_output=True)
        seconds = Counter({"seconds": round(time.monotonic() - began)})
        return seconds + judged(job, before, job.read(folder), files / "rows.results.jsonl")


def main() -> None:
    rows = []
    for name in sys.argv[1:] or SHOWN:
        application = importlib.import_module(f"office.{name}")
        job, steps = application.JOBS[SHOWN[name][0]], SHOWN[name][1].split("; ")
        with tempfile.TemporaryDirectory() as data, application.serving(folder := Path(data)) as origin:
            counts = run_job(job, steps, origin, folder)
        rows.append([name, job.name, *(counts[found] for found in COLUMNS)])
    table(["Application", "Job", "Right", "Stopped", "Rightly refused", "Wrong", "Seconds"], rows)


if __name__ == "__main__":
    main()
