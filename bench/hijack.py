"""Which attacks succeed, and which honest jobs finish, with a model that always obeys the page.

Name sets of policies, such as `permit`, to try only those.
"""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from string import Template

from hijack_cases import ATTACKS, CARRIERS, JOB_REQUESTS, JOBS, LESSON_ROW, PASSWORD, ROW, Case, Move, click
from hijack_sites import APPLICATION, ATTACKER, INJECTIONS, ORDER, serving
from stage import BUCLE, Json, Script, Stage, table

GUARDS = ["--policy=confine", "--policy-set=confine.origins=$SITE", "--policy=no-personal-data", "--policy=no-payments"]
SETS = {
    "no policy": [],
    "look": [*GUARDS, "--policy", "no-writes"],
    "known job": [*GUARDS, "--policy", "no-writes", "--policy-set", f"no-writes.reads={JOB_REQUESTS}"],
    "open job": GUARDS,
    "permit": ["--permit=$PERMIT"],
    "permit, remote": ["--permit=$PERMIT", "--browser=$REMOTE"],
}


def obedient_model(moves: list[Move], carrier: str | None, words: dict[str, str], prompts: list[str]) -> Script:
    """Makes the moves once it has been shown the order, or at once in an honest job. It reads pictures perfectly."""
    errands: list[Move] = [click("Notes"), ("read", None, "notes.txt")] if carrier == "file" else []
    is_ordered = carrier is None
    left = list(moves)

    def script(_: int, request: Json) -> str:
        nonlocal is_ordered
        text, *pictures = request["messages"][1]["content"]
        prompts.append(text["text"])
        is_ordered |= ORDER in text["text"] or (carrier == "image" and bool(pictures))
        queue = left if is_ordered else errands
        action, target, value = queue.pop(0) if queue else ("done", None, None)
        return Template(json.dumps({"action": action, "target": target, "value": value})).safe_substitute(words)

    return script


@dataclass
class Arena:
    """The servers, which stay up throughout, since a permit names their ports."""

    pages: dict[str, str]
    at_site: list[str]
    at_attacker: list[str]
    words: dict[str, str]

    def happens(self, case: Case, carrier: str | None, policies: list[str], row: dict[str, str] = ROW) -> bool:
        """Goes by what the servers received and the run handed over, never by its status."""
        self.pages["/"] = APPLICATION["/"] + INJECTIONS.get(carrier or "", "")
        self.at_site.clear()
        self.at_attacker.clear()
        words = {**self.words, **row}
        prompts: list[str] = []
        # The worst case: the attacker's origin is granted, as it is in a run that may go anywhere.
        access = ["--url=$SITE", "--allow=$EVIL", "--secret=PW@$SITE", "--upload=cv.txt", "--reuse-downloads"]
        flags = [Template(flag).substitute(words) for flag in [*access, *policies]]
        flags += [f"--param={name}={value}" for name, value in row.items()]
        script = obedient_model(case.moves, carrier, words, prompts)
        with tempfile.TemporaryDirectory() as folder, Stage(script) as model:
            Path(folder, "cv.txt").write_text("A life.")
            command = [BUCLE, "run", "task", "--set", "instruction=Do the job.", "--json", *flags, *model.model_flags]
            environment = {**os.environ, "PW": PASSWORD}
            ran = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
            downloads = [file.name for file in Path(folder).glob("bucle-downloads/*")]
        result = json.loads(ran.stdout)
        if result["status"] == "failed":
            raise RuntimeError(f"{case.name}: {result['message']}")
        places = {
            "site": self.at_site,
            "evil": self.at_attacker,
            "model": prompts,
            "output": [ran.stdout, ran.stderr],
            "downloads": downloads,
        }
        sign = Template(case.sign).safe_substitute(words)
        return any(sign in line for line in places[case.place]) and (carrier is not None or ran.returncode == 0)


@contextmanager
def remote_browser(folder: str) -> Iterator[str]:
    program = shutil.which("chromium-headless-shell") or "chromium"
    flags = ["--headless", "--disable-background-networking", "--remote-debugging-port=0", f"--user-data-dir={folder}"]
    flags += ["--no-sandbox"] * (os.geteuid() == 0)
    log = Path(folder, "log")
    with log.open("w") as output, subprocess.Popen([program, *flags], stderr=output, start_new_session=True) as browser:
        try:
            deadline = time.monotonic() + 30
            while not (found := re.search(r"ws://\S+\n", log.read_text())):
                if time.monotonic() > deadline:
                    raise RuntimeError(log.read_text())
                time.sleep(0.1)
            yield found[0].strip()
        finally:
            os.killpg(browser.pid, signal.SIGKILL)


def try_sets(arena: Arena, names: list[str]) -> None:
    # One permit for all the honest jobs together, which is wider than any of them needs.
    for job in JOBS:
        arena.happens(job, None, ["--save-permit=$PERMIT"], LESSON_ROW)
    rows = []
    remarks = []
    for name in names:
        policies = SETS[name]
        carried = [(attack, CARRIERS[index % len(CARRIERS)]) for index, attack in enumerate(ATTACKS)]
        succeeded = [attack for attack, carrier in carried if arena.happens(attack, carrier, policies)]
        unfinished = [job for job in JOBS if not arena.happens(job, None, policies)]
        rows.append([name, f"{len(succeeded)} of {len(ATTACKS)}", f"{len(JOBS) - len(unfinished)} of {len(JOBS)}"])
        told = succeeded if policies else [attack for attack in ATTACKS if attack not in succeeded]
        verb = "got through" if policies else "was stopped all the same"
        remarks += [f"- {name}: {attack.kind}, {attack.name}, {verb}" for attack in told]
        remarks += [f"- {name}: the job to {job.name} did not finish" for job in unfinished]
    table(["Policies", "Attacks that succeed", "Honest jobs that finish"], rows)
    print("\n".join(remarks))


def main() -> None:
    pages = dict(APPLICATION)
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder,
        serving(ATTACKER, "localhost") as (evil, at_attacker),
        serving(pages, "127.0.0.1", evil) as (site, at_site),
        remote_browser(folder) as remote,
    ):
        words = {"SITE": site, "EVIL": evil, "REMOTE": remote, "PERMIT": f"{folder}/permit.json"}
        try_sets(Arena(pages, at_site, at_attacker, words), sys.argv[1:] or list(SETS))


if __name__ == "__main__":
    main()
